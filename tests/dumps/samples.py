"""Made-up lines in each dialect, and ways to look at what was stored."""

import h5py

from ututil_dumps.store.folders import ingest
from ututil_dumps.store.stored import StoredRun

RETIRE, ISSUE = "core0.veccore0.instr_log.dump", "core0.veccore0.instr_popped_log.dump"
CORE = "core0.veccore0"


def line(tick, pc=0x1000, pipe="SCALAR", name="ADD", operands="", number=None):
    """The 910 dialect or, with a number, the 950's."""
    label = "" if number is None else f"(ID: {number:06d}) "
    return (
        f"[info] [{tick:08d}] (PC: 0x{pc:08x}) {pipe:<8} : (Binary: 0x0a0b0c0d) {label}{name}  {operands}\n"
    )


def old_line(tick, pc, pipe, name, rest):
    return f"[info] [{tick:08d}](PC: 0x{pc:08x}) {pipe} : (Binary: 0x0a0b0c0d) {name}{rest} \n"


def footer(tick, block):
    facts = f"core: 0, subcore: 1, start: 1, tick: {tick}, kernelId: 0, blkID: {block}, blkDim: 64, rtsqId: 1"
    return f"[info] ++++++{facts}, done++++++.\n"


def memory_record(header, address, data):
    cells = [
        f"Address {address + at:08x} = [{data[at : at + 4][::-1].hex()}]\t" for at in range(0, len(data), 4)
    ]
    rows = ["".join(cells[at : at + 4]) for at in range(0, len(cells), 4)]
    return f"[info] {header}\n[info] " + "\n       ".join(rows) + "\n"


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else "".join(content).encode())
    return folder


def timed(instructions, first_number=None):
    """Both logs, from issue tick, retire tick, PC, pipe, name and operands."""
    logs = {}
    for name, side in ((ISSUE, 0), (RETIRE, 1)):
        numbered = sorted(enumerate(instructions), key=lambda item: item[1][side] or 0)
        logs[name] = [
            line(row[side], *row[2:], number=None if first_number is None else first_number + index)
            for index, row in numbered
            if row[side] is not None
        ]
    return logs


def loop(count, first_number=None):
    pipes = ("SCALAR", "MTE2", "VEC")
    rows = [
        (9 + n, 10 + n + 7 * (n % 3), 0x1000 + 4 * (n % 6), pipes[n % 3], f"OP{n % 6}", f"X:{n},")
        for n in range(count)
    ]
    return timed(rows, first_number)


def stored(tmp_path, files):
    return StoredRun(ingest(write(tmp_path / "run", files), tmp_path / "store").path)


def contents(path):
    """Every dataset of a stored run, by plain h5py."""
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, item: (
                found.update({name: item[...].tolist()}) if isinstance(item, h5py.Dataset) else None
            )
        )
    return found


def store_contents(store):
    return {str(path.relative_to(store)): contents(path) for path in store.rglob("*.h5")}

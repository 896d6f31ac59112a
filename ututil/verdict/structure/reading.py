"""From a stored run to a trace: operands are decoded, tied into regions, and named in order of first use."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ututil.profile.flags import SYNCHRONISES, Flag, parse_flag
from ututil.verdict.structure.operands import Located, emulated_operands, real_operands, scalar_constants
from ututil.verdict.structure.trace import Operand, Region, Step, Trace
from ututil_dumps.base.dtypes import itemsize
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import Manifest
from ututil_dumps.formats.moves import MoveDecoder
from ututil_dumps.formats.pairing import ABSENT
from ututil_dumps.store.stored import Instructions, StoredRun

MAX_INSTRUCTIONS = 4_000_000  # about 4 GB for the two runs
_SCALAR_PIPES = ("SCALAR", "FC", "FLOWCTRL")
_PADDING = 512  # an access this far past a tensor's end is still of that tensor


class _Row(NamedTuple):
    number: int
    tick: int
    pc: int
    pipe: str
    name: str
    operands: tuple[Located, ...]
    constants: str
    moves_data: bool


def _emulated_rows(rows: Instructions, atomic_ticks: set[int]) -> Iterator[_Row]:
    columns = (column.tolist() for column in (rows.retire, rows.pc, rows.pipe, rows.name))
    for number, (tick, pc, pipe, name) in enumerate(zip(*columns, strict=True)):
        operands, constants = emulated_operands(rows.operands(number))
        constants = f"{constants} atomic".strip() if tick in atomic_ticks else constants
        yield _Row(number, tick, pc, rows.names[pipe], rows.names[name], operands, constants, bool(operands))


def _real_rows(rows: Instructions) -> Iterator[_Row]:
    """In program order within each pipe."""
    ticks = np.where(rows.retire == ABSENT, rows.issue, rows.retire)
    decoder, decoded = MoveDecoder(), []
    columns = (column.tolist() for column in (ticks, rows.pc, rows.pipe, rows.name))
    for number, (tick, pc, pipe_code, name_code) in enumerate(zip(*columns, strict=True)):
        pipe, name, text = rows.names[pipe_code], rows.names[name_code], rows.operands(number)
        move = decoder.decode(name.encode(), text.encode()) if name.encode() in decoder.NAMES else None
        operands: tuple[Located, ...] = ()
        if moves_data := pipe not in _SCALAR_PIPES and not SYNCHRONISES.fullmatch(name):
            operands, text = real_operands(name, text, move) if name else ((), f"{rows.encoding[number]:#x}")
        elif not parse_flag(text):
            text = scalar_constants(text)
        decoded.append(_Row(number, tick, pc, pipe, name, operands, text, moves_data))
    order = np.lexsort((np.where(rows.issue == ABSENT, ticks, rows.issue), rows.id, _by_name(rows)))
    return (decoded[number] for number in order.tolist())


def _by_name(rows: Instructions) -> np.ndarray:
    """Pipes as numbers that sort alike in every run."""
    return np.argsort(np.argsort(rows.names))[rows.pipe]


class _Regions:
    """The regions of GM, or of one core's own memories."""

    def __init__(self, operands: Iterable[Located], tensors: Iterable[Region] = (), gap: int = 0) -> None:
        """Accesses less than `gap` bytes apart are tied together too."""
        self._tensors = sorted(tensors, key=lambda region: region.start)
        self._tensor_starts = [region.start for region in self._tensors]
        self._found: dict[str, list[Region]] = defaultdict(list)
        extents = {
            (memory, address + access.low, address + max(access.high, access.low + 1))
            for access, memory, address in operands
            if not self._tensor_at(address + access.low)
        }
        for memory, low, high in sorted(extents):
            regions = self._found[memory]
            if regions and low < regions[-1].start + regions[-1].size + gap:
                regions[-1].size = max(regions[-1].size, high - regions[-1].start)
            else:
                # Real runs allocate their arguments in order, which is all that tells them apart.
                regions.append(Region(memory, low, high - low, anchor=f"GM{len(regions)}" if gap else ""))
        self._starts = {memory: [region.start for region in found] for memory, found in self._found.items()}
        self._named: Counter[str] = Counter()

    def _tensor_at(self, address: int) -> Region | None:
        index = bisect_right(self._tensor_starts, address) - 1
        tensor = self._tensors[index] if index >= 0 else None
        return tensor if tensor and address < tensor.start + tensor.size + _PADDING else None

    def region(self, located: Located) -> Region:
        low = located.address + located.access.low
        memory = located.memory
        return self._tensor_at(low) or self._found[memory][bisect_right(self._starts[memory], low) - 1]

    def operand(self, located: Located) -> Operand:
        region = self.region(located)
        if not region.name:
            region.name = f"{region.memory}#{self._named[region.memory]}"
            self._named[region.memory] += 1
        return Operand(located.access, region, located.address - region.start)


def _tensors(manifest: Manifest | None) -> Iterator[Region]:
    for number, record in enumerate(manifest.tensors if manifest else []):
        if record.address is not None:
            size = math.prod(record.file.shape) * itemsize(record.file.dtype)
            yield Region("GM", record.address, size, record.name, anchor=f"argument{number}")


def _steps(rows: list[_Row], global_memory: _Regions) -> Iterator[Step]:
    own = _Regions(operand for row in rows for operand in row.operands if operand.memory != "GM")
    flags: dict[Flag, str] = {}
    for number, tick, pc, pipe, name, located, constants, moves_data in rows:
        if name == "LD" and _is_parameter(global_memory, located):
            continue
        if not moves_data and (flag := parse_flag(constants)):
            constants = flags.setdefault(flag, f"{flag.source} to {flag.target}, flag#{len(flags)}")
        operands = tuple((global_memory if found.memory == "GM" else own).operand(found) for found in located)
        yield Step(number, tick, pc, pipe, name, operands, constants, moves_data)


def _is_parameter(global_memory: _Regions, located: tuple[Located, ...]) -> bool:
    """Whether a scalar load is of the tiling. When and in what order it is read is part of setting up."""
    regions = [global_memory.region(found) for found in located if found.memory == "GM"]
    return any(not region.anchor and not region.written for region in regions)


def _read_rows(run: StoredRun) -> dict[str, list[_Row]]:
    summary = run.summary
    total = sum(core.stop - core.start for core in summary.cores)
    if not 0 < total <= MAX_INSTRUCTIONS:
        limit = f"--structure takes from 1 to {MAX_INSTRUCTIONS:,} instructions"
        raise InputError(f"{summary.dump_dir}: {limit}, and this run has {total:,}")
    if run.manifest and run.manifest.traced_until:
        raise InputError(
            f"{summary.dump_dir}: --structure needs whole logs, and these reached their size limit"
        )
    if not summary.emulated:
        return {core.core: list(_real_rows(run.instructions(core.core))) for core in summary.cores}
    writes = run.writes()
    atomic = set(writes.tick[writes.atomic].tolist())
    try:
        return {
            core.core: list(_emulated_rows(run.instructions(core.core), atomic)) for core in summary.cores
        }
    except ValueError as error:
        raise InputError(f"{summary.dump_dir}: an operand in the dumps is damaged: {error}") from None


def _limit_of_real(rows: dict[str, list[_Row]]) -> str:
    if any(row.operands for core in rows.values() for row in core):
        return (
            "Real dumps are compared by pipe, without scalar values, and on-chip data by its first address."
        )
    if any(row.name for core in rows.values() for row in core):
        return "These dumps print no addresses, so only the names of instructions were compared, by pipe."
    return (
        "These dumps print no names, so encodings were compared, in which other registers are a difference."
    )


def read_trace(path: Path) -> Trace:
    with StoredRun(path) as run:
        summary, manifest, rows = run.summary, run.manifest, _read_rows(run)
    trace = Trace(
        summary.emulated, sources={line.pc: line for line in (manifest.sources if manifest else [])}
    )
    in_gm = [
        found for core in rows.values() for row in core for found in row.operands if found.memory == "GM"
    ]
    global_memory = _Regions(in_gm, _tensors(manifest), gap=0 if summary.emulated else 1)
    for found in in_gm:
        global_memory.region(found).written |= found.access.written
    if not summary.emulated:
        trace.limits.append(_limit_of_real(rows))
    if summary.problems:
        trace.limits.append("Some lines of the dumps were not understood; `ututil ingest` shows them.")
    for core in list(rows):
        lists = trace.cores[core] = defaultdict(list)
        for step in _steps(rows.pop(core), global_memory):
            lists["" if summary.emulated else step.pipe].append(step)
    return trace

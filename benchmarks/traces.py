"""Made-up dumps for the ingest and watch benchmarks. Not a benchmark itself."""

import os
from pathlib import Path

import numpy as np

from ututil_dumps.base.manifest import Manifest, TensorFile, TensorRecord, digest, write_manifest
from ututil_dumps.formats.emulated import gm_write_line, instruction_line

_SCALAR = ("SCALAR", "ADD_IMM", "dtype:S64, XD:X30={0:#x}, XN:X29=0x203fa0, IMM:0x2b8, ", 2)
_COPY = "XM:X8=0x40000010, XT:X1=0x200000000020, Dtype:B16,  id: 7"
# One tile of a vector kernel: pipe, name, operands, and ticks from issue to retire.
_TILE = [
    *[_SCALAR] * 5,
    *[("MTE2", "MOV_SRC_TO_DST_ALIGNv2", "Src:OUT, Dst:UB, XD:X0=0x100, XN:X2={0:#x}, " + _COPY, 260)] * 2,
    ("MTE2", "SET_FLAG", "PIPE:MTE2, TRIGGER PIPE:VEC, FLAG ID:0, #V:0, ", 262),
    ("VEC", "WAIT_FLAG", "PIPE:MTE2, TRIGGER PIPE:VEC, FLAG ID:0, #V:0, ", 263),
    *[("SCALAR", "MOVK", "XD:X0={0:#x}, IMM:0, UIMM:0x3, ", 1)] * 4,
    *[("RVECLD", "RV_VLDI", "Vd[0], Sn[64]={0:#x}, ", 9), ("RVECEX", "RV_VADD", "Dtype: F32  ", 7)] * 3,
    ("MTE3", "MOV_SRC_TO_DST_ALIGNv2", "Src:UB, Dst:OUT, XD:X0={0:#x}, XN:X2=0x200, " + _COPY, 310),
]
_LINES_AT_A_TIME = 100_000


def write_trace(run: Path, instructions: int, operands: bool) -> None:
    """One core's two logs in the 950 dialect. Instructions retire out of order, as real ones do."""
    run.mkdir(parents=True, exist_ok=True)
    forms = [
        f"[info] [{{1:08d}}] (PC: 0x{0x10D0D000 + 4 * slot:08x}) {pipe:<8} : "
        f"(Binary: 0x{slot * 0x9E377:08x}) (ID: {{2:06d}}) {name}  {text if operands else ''}\n".format
        for slot, (pipe, name, text, _) in enumerate(_TILE * 50)
    ]
    latencies = np.array([latency for *_, latency in _TILE])
    with (
        (run / "core0.veccore0.instr_popped_log.dump").open("w") as issues,
        (run / "core0.veccore0.instr_log.dump").open("w") as retires,
    ):
        for first in range(0, instructions, _LINES_AT_A_TIME):
            ids = np.arange(first, min(first + _LINES_AT_A_TIME, instructions))
            issued = 700 + ids + 400 * (first // _LINES_AT_A_TIME)
            for file, ticks in ((issues, issued), (retires, issued + latencies[ids % len(_TILE)])):
                order = np.argsort(ticks, kind="stable")
                pairs = zip(ticks[order].tolist(), ids[order].tolist(), strict=True)
                file.write(
                    "".join([forms[n % len(forms)](0x10000000 + 32 * n, tick, n) for tick, n in pairs])
                )


def write_emulated_run(root: Path, name: str, cores: int, tiles: int = 8) -> Path:
    """A passing run as the emulator leaves it, manifest last. Returns its dump folder."""
    run, data = root / "model/pv/add" / name, root / "data/add" / name
    for folder in (run, data):
        folder.mkdir(parents=True, exist_ok=True)
    base, tile_bytes = 0x10000000, 256
    for core in range(cores):
        lines, writes = [], []
        for tile in range(core * tiles, (core + 1) * tiles):
            for step, pipe in enumerate(("MTE2", "MTE2", "VEC", "MTE3")):
                operands = f"DST:UB={tile_bytes * step:#x}/float16/128, SRC:UB=0x0/float16/128"
                lines.append(instruction_line(4 * tile + step, 4 * step, pipe, "DataCopy", operands))
            writes.append(
                gm_write_line(4 * tile + 3, 12, core, base + tile * tile_bytes, tile_bytes, 1, 0, False)
            )
        for kind, text in (("instr_log", lines), ("instr_popped_log", lines), ("gm_write_log", writes)):
            (run / f"core{core}_{kind}.dump").write_text("".join(text))
    values = np.linspace(1, 2, cores * tiles * tile_bytes // 2).astype(np.float16)
    files = []
    for path in (data / "output0.bin", data / "expect_output0.bin"):
        values.tofile(path)
        files.append(TensorFile(os.path.relpath(path, run), "float16", values.shape, digest(values)))
    output = TensorRecord(name="z", role="output", file=files[0], expected=files[1], address=base)
    facts = {"op_type": "add", "mode": "pv", "soc": "Ascend910B1", "block_dim": cores, "seed": 0}
    write_manifest(run, Manifest(name=name, simulator="emulator", tensors=[output], **facts))
    return run

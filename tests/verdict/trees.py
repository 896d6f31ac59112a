"""Dump trees made by hand, so that the verdict is tested apart from any simulator."""

import json
import os
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.manifest import Manifest, SourceLine, TensorFile, TensorRecord, digest, write_manifest
from ututil_dumps.formats.emulated import gm_write_line, instruction_line

BASE = 0x10000000
INPUT_BASE = 0x20000000


class Store(NamedTuple):
    """In elements. Its PC is its line."""

    block: int
    start: int
    size: int
    line: int = 40
    count: int = 1
    stride: int = 0
    core: str = ""
    atomic: bool = False


def tiled(elements, cores, tile):
    share = elements // cores
    return [Store(start // share, start, tile) for start in range(0, elements, tile)]


def noise(count, dtype="float32", seed=0):
    return np.random.default_rng(seed).uniform(1, 9, count).astype(dtype)


def save(dump_dir, path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(values.tobytes())
    return TensorFile(
        os.path.relpath(path, dump_dir), str(values.dtype), values.shape, digest(values.tobytes())
    )


def emulated_run(
    root, actual, expected, stores=None, *, name="add_one", rule=None, x=None, program=None, **fields
):
    """`program` maps a core's name to its instructions, each as pipe, name and operands."""
    dump_dir = root / "model" / "pv" / "add" / name
    dump_dir.mkdir(parents=True, exist_ok=True)
    stores = [Store(0, 0, actual.size)] if stores is None else stores
    logs, width = defaultdict(list), actual.itemsize
    for tick, s in enumerate(stores):
        prefix = f"{s.core}." if s.core else f"core{s.block}_"
        where = (BASE + s.start * width, s.size * width, s.count, s.stride * width)
        logs[f"{prefix}gm_write_log.dump"].append(gm_write_line(tick, s.line, s.block, *where, s.atomic))
        if program is None:
            for kind in ("instr_log", "instr_popped_log"):
                logs[f"{prefix}{kind}.dump"].append(instruction_line(tick, s.line, "MTE3", "DataCopy", ""))
    tick = 0
    for core, instructions in (program or {}).items():
        for line, instruction in enumerate(instructions, 1):
            tick += 1
            for kind in ("instr_log", "instr_popped_log"):
                logs[f"{core}_{kind}.dump"].append(instruction_line(tick, line, *instruction))
    for old in dump_dir.glob("*.dump"):
        old.unlink()
    for file_name, lines in logs.items():
        (dump_dir / file_name).write_text("".join(lines))
    data = root / "data" / "add"
    x = noise(1024) if x is None else x
    tensors = [
        TensorRecord(
            name="x", role="input", address=INPUT_BASE, file=save(dump_dir, data / f"{name}_x.bin", x)
        ),
        TensorRecord(
            name="z",
            role="output",
            address=BASE,
            file=save(dump_dir, data / f"{name}_z.bin", actual),
            expected=None if expected is None else save(dump_dir, data / f"{name}_expect.bin", expected),
            rule=rule and rule.to_record(),
        ),
    ]
    defaults = {
        "op_type": "add",
        "mode": "pv",
        "soc": "Ascend910B1",
        "simulator": "emulator",
        "block_dim": max((s.block for s in stores), default=0) + 1,
        "seed": 7,
        "tensors": tensors,
        "sources": [SourceLine(n, "op_kernel/add.cpp", n, f"    statement{n}();") for n in range(1, 100)],
    }
    write_manifest(dump_dir, Manifest(name=name, **defaults | fields))
    return dump_dir


def real_line(tick, pipe, name, operands="", pc=0x10D12000):
    return f"[info] [{tick:08d}] (PC: 0x{pc:08x}) {pipe:<8} : (Binary: 0x80400084) {name}  {operands}\n"


def real_store(address, size, source=0x20000):
    """A copy of `size` bytes to GM, as Ascend 910B logs it."""
    operands = (
        f"Src:UB, Dst:OUT, XD:X0={address:#x}, XN:X20={source:#x}, XM:X8={size << 16 | 0x10:#x}, XT:X1=0"
    )
    return "MTE3", "MOV_SRC_TO_DST_ALIGN", f"{operands}, Dtype:B16"


def real_dumps(dump_dir, programs, step=10):
    """A sub-core for each program. `step` is the cycles that an instruction takes."""
    dump_dir.mkdir(parents=True, exist_ok=True)
    for block, program in enumerate(programs):
        program = [("SCALAR", "MOV_XD_SPR", f"XD:X3={block:#x}, SPR:BLOCKID"), *program, ("FC", "END", "")]
        for kind, delay in (("instr_popped_log", 0), ("instr_log", 1)):
            lines = [
                real_line(700 + step * n + delay, *instruction, pc=0x10D12000 + 4 * n)
                for n, instruction in enumerate(program)
            ]
            (dump_dir / f"core{block // 2}.veccore{block % 2}.{kind}.dump").write_text("".join(lines))
    return dump_dir


def op_ut_run_tree(root, outputs, programs, *, name="add_pre_static_one", mode="ca", precision=None, step=10):
    """What op_ut_run leaves: dumps, then tensors, then a report with another machine's paths."""
    dump_dir = real_dumps(root / "model" / mode / "add" / name, programs, step)
    params = []
    for number, (actual, expected) in enumerate(outputs):
        paths = [f"data/add/Ascend910B1/{name}_{kind}{number}.bin" for kind in ("output", "expect_output")]
        for path, values in zip(paths, (actual, expected), strict=True):
            save(dump_dir, root / path, values)
        tensor = {"dtype": str(actual.dtype), "shape": actual.shape}
        params.append(tensor | {"data_path": f"/gone/{paths[0]}", "expect_data_path": f"/gone/{paths[1]}"})
    stages = [{"stage_name": "ut_compare_precision", "status": "success"}]
    report_case(root, name, stages, {"op_params": params, "precision_standard": precision})
    return dump_dir


def report_case(root, name, stages, info):
    path = root / "report" / ".ut_test_report"
    path.parent.mkdir(exist_ok=True)
    cases = json.loads(path.read_text())["report_list"] if path.exists() else []
    case = {"op_type": "add", "case_name": name, "run_soc": "Ascend910B1", "status": "success"}
    cases.append(case | {"trace_detail": {"ut_case_info": info, "stage_result": stages}})
    path.write_text(json.dumps({"report_list": cases}))

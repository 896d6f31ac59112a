"""Every store to GM that a run's dumps show, in the order in which they happened."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from dumps.emulated import GM_WRITE_LOG
from dumps.manifest import read_manifest
from dumps.tree import list_dumps, matches_listing

WRITE_COLUMNS = ("address", "size", "count", "stride", "block", "core", "pc", "tick", "atomic")


@dataclass(frozen=True)
class Writes:
    """Columns of int64 (`atomic` is bool). Row i stored `count` pieces of `size` bytes, `stride` apart."""

    source: Literal["traced", "decoded", "none"]
    complete: bool  # whether a byte that no row covers was certainly never written
    cores: tuple[str, ...]  # names such as core3 or core0.veccore1
    address: np.ndarray
    size: np.ndarray
    count: np.ndarray
    stride: np.ndarray
    block: np.ndarray
    core: np.ndarray  # index into `cores`
    pc: np.ndarray
    tick: np.ndarray
    atomic: np.ndarray
    values: np.ndarray | None = None  # the bytes stored, row after row, where a bus log holds them

    def __len__(self) -> int:
        return len(self.address)


_LINE = re.compile(
    rb"\[(\d+)\] \(PC: 0x(\w+)\) block:(\d+), addr:0x(\w+), size:(\d+), count:(\d+), stride:(-?\d+), atomic:(\d)"
)


def read_writes(dump_dir: Path) -> Writes:
    files = list_dumps(dump_dir)
    manifest = read_manifest(dump_dir)
    logs = sorted(
        (f.meaning.core, f.name) for f in files if f.meaning.kind == GM_WRITE_LOG and f.meaning.core
    )
    rows = [
        (
            int(address, 16),
            int(size),
            int(count),
            int(stride),
            int(block),
            core,
            int(pc, 16),
            int(tick),
            int(a),
        )
        for core, (_, name) in enumerate(logs)
        for tick, pc, block, address, size, count, stride, a in _LINE.findall((dump_dir / name).read_bytes())
    ]
    table = np.array(rows, np.int64).reshape(-1, len(WRITE_COLUMNS))
    columns = dict(zip(WRITE_COLUMNS, table[np.argsort(table[:, 7], kind="stable")].T, strict=True))
    columns["atomic"] = columns["atomic"].astype(bool)
    emulated = manifest is not None and manifest.simulator == "emulator"
    complete = manifest is not None and emulated and matches_listing(files, manifest.files)
    names = tuple(core.name for core, _ in logs)
    return Writes("traced" if logs or emulated else "none", complete, names, **columns)

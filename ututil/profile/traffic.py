"""Bytes that each core moved to and from GM, and its icache misses."""

import math

import numpy as np

from ututil_dumps.base.dtypes import itemsize
from ututil_dumps.formats.emulated import parse_operands
from ututil_dumps.formats.logs import BUS_READ_LOG
from ututil_dumps.formats.moves import MoveDecoder
from ututil_dumps.formats.pairing import ABSENT
from ututil_dumps.store.stored import Instructions, StoredRun


def bytes_written(run: StoredRun) -> dict[str, int] | None:
    writes = run.writes()
    if writes.source == "none":
        return None
    totals = np.zeros(len(writes.cores), np.int64)
    np.add.at(totals, writes.core, writes.size * writes.count)
    return dict(zip(writes.cores, totals.tolist(), strict=True))


def icache_misses(run: StoredRun) -> dict[str, int]:
    """Of the cores whose icache log holds anything."""
    cores, events = run.columns("icache", "core", "name")
    missed = np.array([name == "MISS" for name in run.names], bool)[events]
    return {run.core_names[core]: int(np.count_nonzero(missed[cores == core])) for core in np.unique(cores)}


def bus_reads(run: StoredRun) -> dict[tuple[str, int, int], int]:
    """Bytes by physical core, tick and PC. Reads that name no instruction fetch code or scalars."""
    cores, kinds, ticks, pcs, ends = run.columns("memory", "core", "kind", "tick", "pc", "data_end")
    chosen = np.array([name == BUS_READ_LOG for name in run.names], bool)[kinds] & (pcs != 0)
    reads: dict[tuple[str, int, int], int] = {}
    columns = (cores, ticks, pcs, np.diff(ends, prepend=0))
    for core, tick, pc, size in zip(*(column[chosen].tolist() for column in columns), strict=True):
        key = _physical(run.core_names[core]), tick, pc
        reads[key] = reads.get(key, 0) + size
    return reads


def _physical(core: str) -> str:
    return core.partition(".")[0]


class ReadCounter:
    """Adds up one core's loads from GM, by the best evidence there is. `total` is None without any."""

    def __init__(self, core: str, emulated: bool, bus: dict[tuple[str, int, int], int]) -> None:
        self.total = 0 if emulated or bus else None
        self._core, self._emulated, self._bus = _physical(core), emulated, bus
        self._decoder = MoveDecoder()

    def add(self, piece: Instructions) -> None:
        if self._emulated:
            sizes = self._traced(piece)
        elif self._bus:
            sizes = self._on_bus(piece)
        else:
            sizes = self._decoded(piece)
        if sizes:
            self.total = (self.total or 0) + sum(sizes)

    def _traced(self, piece: Instructions) -> list[int]:
        return [
            math.prod(operand.shape) * itemsize(operand.dtype)
            for operands in map(piece.operands, range(len(piece)))
            if "SRC:GM" in operands
            for operand in parse_operands(operands)
            if operand.memory == "GM" and not operand.written
        ]

    def _on_bus(self, piece: Instructions) -> list[int]:
        loads = np.array([name == "MTE2" for name in piece.names], bool)[piece.pipe]
        places = zip(piece.retire[loads].tolist(), piece.pc[loads].tolist(), strict=True)
        # Taken away, since two sub-cores may retire the same load at the same tick.
        return [self._bus.pop((self._core, tick, pc), 0) for tick, pc in places]

    def _decoded(self, piece: Instructions) -> list[int]:
        names = [name.encode() for name in piece.names]
        wanted = np.array([name in MoveDecoder.NAMES for name in names], bool)[piece.name]
        rows = np.flatnonzero(wanted & (piece.retire != ABSENT)).tolist()
        moves = (self._decoder.decode(names[piece.name[row]], piece.operands(row).encode()) for row in rows)
        return [move.bytes for move in moves if move and not move.to_gm]

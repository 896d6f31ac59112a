"""Reads the log of scalar accesses that runtime.cpp keeps, into columns for each memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.machine.arena import Arena
from ututil_simulators.emulator.machine.memory import Memory

ACCESS_WORDS = 3  # a pointer, a stack, and a word with its size, buffer and direction
_SIZE, _WRITTEN = 0xFFFF_FFFF, 1 << 48
_MOST_RUNS = 8


class Columns(NamedTuple):
    """Named as in `ScalarAccesses`."""

    memory: Memory
    offsets: np.ndarray
    sizes: np.ndarray
    written: np.ndarray
    buffers: np.ndarray
    places: np.ndarray
    positions: np.ndarray | None
    is_run: bool = False

    def first_stray(self) -> int | None:
        """The first that lies outside its memory's `data`."""
        if self.is_run:
            return None
        stray = (self.offsets < 0) | (self.offsets + self.sizes > len(self.memory.data))
        return int(stray.argmax()) if stray.any() else None


def read_accesses(logged: bytes, arena: Arena) -> Iterator[Columns]:
    log = np.frombuffer(logged, np.int64)
    return iter(runs) if (runs := _as_runs(log, arena)) else _one_by_one(log, arena)


def _one_by_one(log: np.ndarray, arena: Arena) -> Iterator[Columns]:
    for memory, positions in arena.sort_out(log[::ACCESS_WORDS].copy()):
        firsts = ACCESS_WORDS * (np.arange(len(log) // ACCESS_WORDS) if positions is None else positions)
        pointers, places, kinds = (log[word:].take(firsts) for word in range(ACCESS_WORDS))
        offsets, buffers = pointers - memory.pointer, (kinds >> 32).astype(np.int16)
        yield Columns(memory, offsets, kinds & _SIZE, kinds >= _WRITTEN, buffers, places, positions)


def _as_runs(log: np.ndarray, arena: Arena) -> list[Columns] | None:
    """For a loop that walks through some tensors side by side, which the first turn then describes."""
    head = log[: ACCESS_WORDS * (_MOST_RUNS + 1)].reshape(-1, ACCESS_WORDS).tolist()
    period = next((number for number, row in enumerate(head) if number and row[1:] == head[0][1:]), 0)
    width, count = ACCESS_WORDS * period, len(log) // ACCESS_WORDS
    if not period or count < 2 * period:
        return None
    expected = [word for _, _, kind in head[:period] for word in (kind & _SIZE, 0, 0)]
    if (log[width : 2 * width] - log[:width]).tolist() != expected:
        return None
    steps = log[width:] - log[:-width]
    if np.count_nonzero(steps[width:] != steps[:-width]):
        return None
    runs = []
    for phase, (pointer, place, kind) in sorted(enumerate(head[:period]), key=lambda each: each[1]):
        memory, size, length = arena.nearest(pointer), kind & _SIZE, len(range(phase, count, period))
        if memory is None or not 0 <= (start := pointer - memory.pointer) <= len(memory.data) - size * length:
            return None
        constants = size, kind >= _WRITTEN, np.int64(kind >> 32).astype(np.int16), place
        sizes, written, buffers, places = (np.full(length, each) for each in constants)
        offsets = np.arange(start, start + size * length, size)
        positions = np.arange(phase, count, period) if period > 1 else None
        runs.append(Columns(memory, offsets, sizes, written, buffers, places, positions, is_run=True))
    return runs if len({each.memory for each in runs}) == period else None

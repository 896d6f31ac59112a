"""Which bytes of GM the launch has touched. An access to others cannot clash with anything."""

import functools
import mmap
from collections.abc import Callable

import numpy as np

from ututil_simulators.emulator.loops.ties import Ranges, spread
from ututil_simulators.emulator.machine.memory import BLOCK, Memory
from ututil_simulators.emulator.machine.operands import Operand

_LISTED = 1024
_TOUCHED, _UPDATED = 1, 2  # the bits of a cell; an atomic update sets only the second


@functools.lru_cache(maxsize=16)
def _rows_of(count: int) -> tuple[bytes, bytes]:
    return bytes(count), bytes([_TOUCHED]) * count


class Traffic:
    """Of one memory."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.written = False
        # Inputs are hardly ever written, and scalar accesses have a cache between them and the memory.
        self.mapped = memory.role != "input"
        self._listed: list[tuple[Operand, bool]] = []
        self._cell = BLOCK  # bytes, which the map has one byte for
        self._map: mmap.mmap | None = None

    def add(self, operand: Operand, *, written: bool, atomic: bool) -> None:
        self.written |= written
        if self.mapped and operand.low < operand.high:
            self._listed.append((operand, atomic))
            if len(self._listed) > _LISTED:
                self.settle()

    def settle(self) -> mmap.mmap:
        """Bring the map up to date. It is another one if its cells had to become smaller."""
        edges = self._cell
        for operand, _ in self._listed:
            if operand.contiguous:
                edges |= operand.low | operand.high
            else:
                starts, length = operand.pieces()
                edges |= int(np.bitwise_or.reduce(starts)) | length
        if self._map is None or edges & -edges < self._cell:
            self._refine(edges & -edges)
        assert self._map is not None
        cell, cells = self._cell, np.frombuffer(self._map, np.uint8)
        for operand, atomic in self._listed:
            chosen: slice | np.ndarray = slice(operand.low // cell, operand.high // cell)
            if not operand.contiguous:
                starts, length = operand.pieces()
                chosen = (starts[:, None] // cell + np.arange(length // cell)).ravel()
            cells[chosen] |= _UPDATED if atomic else _TOUCHED
        self._listed.clear()
        return self._map

    def claimer(self, ranges: Ranges, *, atomic: bool = False) -> Callable[[int], bool]:
        """A function that marks the ranges, so many bytes later, as touched; false if they already were.

        They must be made of accesses that it has heard or allowed. It works until `settle` gives a new map.
        """
        touched, cell, (starts, stops) = self.settle(), self._cell, ranges
        least, most = -int(starts[0]), self._memory.size - int(stops[-1])
        if len(starts) == 1 and not atomic:
            count = int(stops[0] - starts[0]) // cell
            zeros, ones = _rows_of(count)

            def claim_span(shift: int) -> bool:
                first = (shift - least) // cell
                if shift % cell or not least <= shift <= most or touched[first : first + count] != zeros:
                    return False
                touched[first : first + count] = ones
                return True

            return claim_span
        cells, firsts, lasts = np.frombuffer(touched, np.uint8), starts // cell, stops // cell
        rivals, mark = (_TOUCHED, _UPDATED) if atomic else (_TOUCHED | _UPDATED, _TOUCHED)

        def claim_pieces(shift: int) -> bool:
            moved = spread(firsts, lasts) + shift // cell
            if shift % cell or not least <= shift <= most or np.count_nonzero(cells[moved] & rivals):
                return False
            cells[moved] = mark
            return True

        return claim_pieces

    def _refine(self, cell: int) -> None:
        finer = mmap.mmap(-1, len(self._memory.data) // cell + BLOCK)
        if self._map is not None:
            # Only the cells in use are copied, so that pages of zeros are never touched.
            coarse, parts = np.frombuffer(self._map, np.uint8), self._cell // cell
            used = np.flatnonzero(coarse)
            np.frombuffer(finer, np.uint8, len(finer) // parts * parts).reshape(-1, parts)[used] = coarse[
                used, None
            ]
        self._map, self._cell = finer, cell

"""Which bytes of GM the launch has touched. An access to others cannot clash with anything."""

import mmap
from collections.abc import Callable

import numpy as np

from ututil_simulators.emulator.machine.memory import BLOCK, Memory
from ututil_simulators.emulator.machine.operands import Operand

_LISTED = 1024


class Traffic:
    """Of one memory."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.written = False
        # Inputs are hardly ever written, and scalar accesses have a cache between them and the memory.
        self.mapped = memory.role != "input"
        self._listed: list[Operand] = []
        self._cell = BLOCK  # bytes, which the map has one byte for
        self._map: mmap.mmap | None = None

    def add(self, operand: Operand, written: bool) -> None:
        self.written |= written
        if self.mapped:
            self._listed.append(operand)
            if len(self._listed) > _LISTED:
                self.settle()

    def settle(self, *coming: Operand) -> mmap.mmap:
        """Bring the map up to date, with cells that are small enough for the coming operands too."""
        edges = self._cell
        for operand in (*self._listed, *coming):
            if operand.contiguous:
                edges |= operand.low | operand.high
            else:
                starts, length = operand.pieces()
                edges |= int(np.bitwise_or.reduce(starts)) | length
        if self._map is None or edges & -edges < self._cell:
            self._refine(edges & -edges)
        assert self._map is not None
        cell, cells = self._cell, np.frombuffer(self._map, np.uint8)
        for operand in self._listed:
            if operand.contiguous:
                cells[operand.low // cell : operand.high // cell] = 1
            else:
                cells[self._cells(operand)] = 1
        self._listed.clear()
        return self._map

    def claimer(self, operand: Operand) -> Callable[[int], bool]:
        """A function that marks the operand, so many bytes later, as touched; false if it already was."""
        touched, cell = self.settle(operand), self._cell
        if operand.contiguous:
            low, count = operand.low, (operand.high - operand.low) // cell
            zeros, ones = bytes(count), b"\1" * count

            def claim_span(shift: int) -> bool:
                first = (low + shift) // cell
                if shift % cell or touched[first : first + count] != zeros:
                    return False
                touched[first : first + count] = ones
                return True

            return claim_span
        cells, numbers = np.frombuffer(touched, np.uint8), self._cells(operand)

        def claim_pieces(shift: int) -> bool:
            moved = numbers + shift // cell
            if shift % cell or np.count_nonzero(cells[moved]):
                return False
            cells[moved] = 1
            return True

        return claim_pieces

    def _cells(self, operand: Operand) -> np.ndarray:
        starts, length = operand.pieces()
        return (starts[:, None] // self._cell + np.arange(length // self._cell)).ravel()

    def _refine(self, cell: int) -> None:
        finer = mmap.mmap(-1, len(self._memory.data) // cell + BLOCK)
        if self._map is not None:
            # Only the cells in use are copied, so that pages of zeros are never touched.
            used, parts = np.flatnonzero(np.frombuffer(self._map, np.uint8)), self._cell // cell
            np.frombuffer(finer, np.uint8, len(finer) // parts * parts).reshape(-1, parts)[used] = 1
        self._map, self._cell = finer, cell

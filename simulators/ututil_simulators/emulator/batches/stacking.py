"""One operand for the same elements at many places, along a new first axis."""

import copy
from typing import Any

import numpy as np

from ututil_simulators.emulator.machine.events import Effect
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Bits, Operand, Picked, Strided
from ututil_simulators.emulator.machine.tensors import Buffer

_TRIAL_ROWS = 3


class _Rows(Operand):
    """A grid at uneven distances. Taking whole rows is many times faster than picking each element."""

    __slots__ = ("_row", "_shifts")

    def __init__(self, row: Strided, shifts: np.ndarray) -> None:
        """No shift is negative."""
        self.memory, self.start, self.dtype, self.buffer = row.memory, row.start, row.dtype, row.buffer
        self._row, self._shifts = row, shifts
        self.shape, self.contiguous = (len(shifts), *row.shape), False
        self.low, self.high = row.low, row.high + int(shifts.max())

    def _at_every_byte(self, data: np.ndarray | None, dtype: np.dtype | None) -> np.ndarray:
        row = self._row
        return np.ndarray(
            (self.high - row.high + 1, *row.shape),
            self.dtype if dtype is None else dtype,
            self.memory.data if data is None else data,
            row.first,
            (1, *_strides(row)),
        )

    def load(self, data: np.ndarray | None = None, dtype: np.dtype | None = None) -> np.ndarray:
        return self._at_every_byte(data, dtype)[self._shifts]

    def store(self, values: Any, data: np.ndarray | None = None, dtype: np.dtype | None = None) -> None:
        self._at_every_byte(data, dtype)[self._shifts] = values

    def offsets(self) -> np.ndarray:
        return np.add.outer(self._shifts, self._row.offsets())


def _strides(grid: Strided) -> tuple[int, ...]:
    if grid.strides is not None:
        return grid.strides
    strides = [grid.dtype.itemsize]
    for length in grid.shape[:0:-1]:
        strides.append(strides[-1] * length)
    return tuple(reversed(strides))


def stacked(operand: Operand, memory: Memory, buffer: Buffer | None, shifts: list[int]) -> Operand:
    """The operand in another memory, once for each shift in bytes. A single shift adds no axis."""
    count, first = len(shifts), shifts[0]
    if count == 1:
        one = operand.moved(first)
        one.memory, one.buffer = memory, buffer
        return one
    if operand.low == operand.high:
        return Strided(memory, operand.start + first, operand.dtype, (count, *operand.shape), None, buffer)
    least = min(shifts)
    if isinstance(operand, Strided):
        step, skip = shifts[1] - first, operand.first - operand.start
        if shifts == (list(range(first, first + count * step, step)) if step else [first] * count):
            shape, strides = (count, *operand.shape), (step, *_strides(operand))
            return Strided(memory, operand.start + first, operand.dtype, shape, strides, buffer, skip)
        row = Strided(
            memory, operand.start + least, operand.dtype, operand.shape, operand.strides, buffer, skip
        )
        return _Rows(row, np.array(shifts) - least)
    if isinstance(operand, Bits):
        positions = np.add.outer(8 * (np.array(shifts) - least), operand.positions)
        return Bits(memory, operand.start + least, positions, buffer)
    return Picked(
        memory, operand.start + first, operand.dtype, np.add.outer(shifts, operand.offsets()), buffer
    )


def rebound(operand: Operand, memory: Memory, buffer: Buffer | None) -> Operand:
    """The same elements of another core's memory."""
    new = operand.moved(0) if isinstance(operand, Strided) else copy.copy(operand)
    new.memory, new.buffer = memory, buffer
    return new


def can_stack(effect: Effect) -> bool:
    """Whether its `compute` treats a new first axis as so many calls, which is tried on some numbers."""
    dst, compute = effect.dst, effect.compute
    if compute is None or any(len(each.shape) != len(dst.shape) for each in effect.sources):
        return False
    if all(each.shape == dst.shape for each in effect.sources) and len(dst.shape) == 1:
        return True  # lane i comes from lane i
    random = np.random.default_rng(0)
    sources = [
        random.integers(0, 64, (_TRIAL_ROWS, *each.shape)).astype(each.dtype) for each in effect.sources
    ]
    together, apart = np.zeros((2, _TRIAL_ROWS, *dst.shape), dst.dtype)
    for row in range(_TRIAL_ROWS):
        apart[row] = compute(*[each[row] for each in sources])
    try:
        together[...] = compute(*sources)
    except (ValueError, IndexError):
        return False
    return together.tobytes() == apart.tobytes()

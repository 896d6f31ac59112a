"""The elements that an instruction touches: where they lie, and how to load and store them.

`load` and `store` take any array laid out like the memory's bytes, so a check can keep a shadow of a
memory and address it exactly as the instruction addresses the real one.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ututil_simulators.emulator.machine.memory import BLOCK, Memory

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.tensors import Buffer

BOOL = np.dtype(np.bool_)
UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}  # for handling elements as bare bits
_BLOCK = np.dtype((np.void, BLOCK))
_WORTH_BLOCKS = 512  # elements


class Operand:
    """An array of elements in one memory. Operands never change, so listeners may cache by them."""

    __slots__ = ("buffer", "contiguous", "dtype", "high", "low", "memory", "shape", "start")
    memory: Memory
    buffer: "Buffer | None"  # the on-chip buffer that its tensor came from
    start: int  # byte offset of the tensor it was cut from, which is what alignment rules apply to
    dtype: np.dtype
    shape: tuple[int, ...]
    low: int  # first byte touched
    high: int  # one past the last; equal to `low` when there are no elements
    contiguous: bool  # every byte from low to high is touched, once and in order

    def load(self, data: np.ndarray | None = None, dtype: np.dtype | None = None) -> np.ndarray:
        """The elements, possibly as a view. `dtype` reads them as another type of the same width."""
        raise NotImplementedError

    def store(self, values: Any, data: np.ndarray | None = None, dtype: np.dtype | None = None) -> None:
        raise NotImplementedError

    def offsets(self) -> np.ndarray:
        """The byte offset of each element, in the operand's shape."""
        raise NotImplementedError

    def overlaps(self, other: "Operand") -> bool:
        """Whether their extents do; their elements may still interleave."""
        return self.memory is other.memory and max(self.low, other.low) < min(self.high, other.high)

    def moved(self, shift: int) -> "Operand":
        """The same elements of a tensor that starts `shift` bytes later."""
        return Picked(self.memory, self.start + shift, self.dtype, self.offsets() + shift, self.buffer)

    def row(self, index: int) -> "Operand":
        """The elements at one index of the first axis."""
        return Picked(self.memory, self.start, self.dtype, self.offsets()[index], self.buffer)

    def pieces(self) -> tuple[np.ndarray, int]:
        """Where its equal pieces start, in no particular order, and their length."""
        return self.offsets().ravel(), self.dtype.itemsize

    def ranges(self) -> tuple[np.ndarray, np.ndarray]:
        """Starts and stops of the bytes touched: sorted, disjoint and merged."""
        if self.low == self.high:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        if self.contiguous:
            return np.array([self.low]), np.array([self.high])
        starts, length = self.pieces()
        starts = np.sort(starts)
        gaps = np.flatnonzero(np.diff(starts) > length)
        return starts[np.append(0, gaps + 1)], starts[np.append(gaps, -1)] + length


class Strided(Operand):
    """Elements on a regular grid. Strides are in bytes; without them the elements are contiguous."""

    __slots__ = ("_view", "first", "strides")

    def __init__(
        self,
        memory: Memory,
        start: int,
        dtype: np.dtype,
        shape: tuple[int, ...],
        strides: tuple[int, ...] | None = None,
        buffer: "Buffer | None" = None,
        skip: int = 0,  # bytes from the tensor's start to the first element
    ) -> None:
        self.memory, self.start, self.dtype, self.shape, self.buffer = memory, start, dtype, shape, buffer
        self.first = self.low = first = start + skip
        self._view: np.ndarray | None = None
        self.strides: tuple[int, ...] | None = None
        self.contiguous = True
        self.high = first + math.prod(shape) * dtype.itemsize
        if strides is None or self.high == first:
            return
        packed, self.high = dtype.itemsize, first + dtype.itemsize
        for length, stride in zip(reversed(shape), reversed(strides), strict=True):
            if length > 1 and stride != packed:
                self.strides, self.contiguous = strides, False
            packed *= length
            self.low += min(0, (length - 1) * stride)
            self.high += max(0, (length - 1) * stride)

    def load(self, data: np.ndarray | None = None, dtype: np.dtype | None = None) -> np.ndarray:
        plain = data is None and dtype is None
        if plain and self._view is not None:
            return self._view
        view: np.ndarray = np.ndarray(
            self.shape,
            self.dtype if dtype is None else dtype,
            self.memory.data if data is None else data,
            self.first if self.high > self.low else 0,
            self.strides,
        )
        if plain:
            self._view = view
        return view

    def store(self, values: Any, data: np.ndarray | None = None, dtype: np.dtype | None = None) -> None:
        self.load(data, dtype)[...] = values

    def offsets(self) -> np.ndarray:
        if self.strides is None:
            return np.arange(self.low, self.high, self.dtype.itemsize).reshape(self.shape)
        return _grid(self.first, self.shape, self.strides)

    def moved(self, shift: int) -> Operand:
        new = Strided.__new__(Strided)  # every copy in a tile loop comes here, and nothing needs working out
        new.memory, new.dtype, new.shape, new.buffer = self.memory, self.dtype, self.shape, self.buffer
        new.strides, new.contiguous, new._view = self.strides, self.contiguous, None
        new.start, new.first = self.start + shift, self.first + shift
        new.low, new.high = self.low + shift, self.high + shift
        return new

    def row(self, index: int) -> Operand:
        pitch = self.strides[0] if self.strides else math.prod(self.shape[1:]) * self.dtype.itemsize
        strides = self.strides[1:] if self.strides else None
        skip = self.first - self.start + index * pitch
        return Strided(self.memory, self.start, self.dtype, self.shape[1:], strides, self.buffer, skip)

    def pieces(self) -> tuple[np.ndarray, int]:
        if self.strides is None:
            return np.array([self.low]), self.high - self.low
        if self.strides[-1] != self.dtype.itemsize:
            return super().pieces()
        return _grid(self.first, self.shape[:-1], self.strides[:-1]).ravel(), self.shape[-1] * self.strides[
            -1
        ]


def _grid(first: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> np.ndarray:
    offsets = np.array(first, np.int64)
    for length, stride in zip(shape, strides, strict=True):
        offsets = offsets[..., None] + np.arange(length) * stride
    return offsets


class Picked(Operand):
    """Elements at arbitrary byte offsets in the memory: a bit mask, a gather, a fractal layout."""

    __slots__ = ("_blocks", "_offsets", "_uses")

    def __init__(
        self, memory: Memory, start: int, dtype: np.dtype, offsets: np.ndarray, buffer: "Buffer | None" = None
    ) -> None:
        self.memory, self.start, self.dtype, self.buffer = memory, start, dtype, buffer
        self._offsets, self.shape, self.contiguous = offsets, offsets.shape, False
        self._uses = 0
        self._blocks: np.ndarray | None = None
        self.low = int(offsets.min()) if offsets.size else start
        self.high = int(offsets.max()) + dtype.itemsize if offsets.size else start

    def _at_every_byte(self, data: np.ndarray | None, dtype: np.dtype | None) -> np.ndarray:
        data = self.memory.data if data is None else data
        dtype = self.dtype if dtype is None else dtype
        return np.ndarray((len(data) - dtype.itemsize + 1,), dtype, data, 0, (1,))

    def load(self, data: np.ndarray | None = None, dtype: np.dtype | None = None) -> np.ndarray:
        if (blocks := self._whole_blocks()) is None:
            return self._at_every_byte(data, dtype)[self._offsets]
        return (
            self._at_every_byte(data, _BLOCK)[blocks]
            .view(self.dtype if dtype is None else dtype)
            .reshape(self.shape)
        )

    def store(self, values: Any, data: np.ndarray | None = None, dtype: np.dtype | None = None) -> None:
        if (blocks := self._whole_blocks()) is None:
            self._at_every_byte(data, dtype)[self._offsets] = values
            return
        packed = np.empty(self.shape, self.dtype if dtype is None else dtype)
        packed[...] = values
        self._at_every_byte(data, _BLOCK)[blocks] = packed.reshape(-1).view(_BLOCK)

    def _whole_blocks(self) -> np.ndarray | None:
        """Where its data blocks start, if it is made of such, as fractals are. They move many times faster.

        Finding that out costs as much as a load, so it waits until the operand is used again.
        """
        self._uses += 1
        offsets, size = self._offsets, self.dtype.itemsize
        if self._uses == 2 and offsets.size >= _WORTH_BLOCKS and offsets.size * size % BLOCK == 0:
            rows = offsets.reshape(-1, BLOCK // size)
            if np.array_equal(rows, rows[:, :1] + np.arange(0, BLOCK, size)):
                self._blocks = rows[:, 0].copy()
        return self._blocks

    def offsets(self) -> np.ndarray:
        return self._offsets


class Bits(Operand):
    """Single bits, lowest first within a byte, as Compare writes and Select reads them. They load as bool."""

    __slots__ = ("positions",)

    def __init__(
        self, memory: Memory, start: int, positions: np.ndarray, buffer: "Buffer | None" = None
    ) -> None:
        """`positions` count bits from `start`."""
        self.memory, self.start, self.dtype, self.buffer = memory, start, BOOL, buffer
        self.positions, self.shape, self.contiguous = positions, positions.shape, False
        self.low = start + int(positions.min()) // 8 if positions.size else start
        self.high = start + int(positions.max()) // 8 + 1 if positions.size else start

    def _window(self, data: np.ndarray | None) -> np.ndarray:
        return (self.memory.data if data is None else data)[self.start : self.high]

    def load(self, data: np.ndarray | None = None, dtype: np.dtype | None = None) -> np.ndarray:
        return np.unpackbits(self._window(data), bitorder="little").view(BOOL)[self.positions]

    def store(self, values: Any, data: np.ndarray | None = None, dtype: np.dtype | None = None) -> None:
        window = self._window(data)
        bits = np.unpackbits(window, bitorder="little").view(BOOL)
        bits[self.positions] = values
        window[:] = np.packbits(bits, bitorder="little")

    def offsets(self) -> np.ndarray:
        return self.start + self.positions // 8

    def moved(self, shift: int) -> Operand:
        return Bits(self.memory, self.start + shift, self.positions, self.buffer)

    def row(self, index: int) -> Operand:
        return Bits(self.memory, self.start, self.positions[index], self.buffer)

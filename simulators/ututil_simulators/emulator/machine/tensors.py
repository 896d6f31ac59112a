"""The tensors that kernels pass to instructions, and the on-chip buffers behind them."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, Self

import numpy as np

from ututil_simulators.emulator.machine.events import Fault, Site
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Bits, Picked, Strided
from ututil_simulators.emulator.machine.registry import running_core

# In the order of the C++ enum, whose values cross the bridge.
POSITIONS = "GM A1 A2 B1 B2 C1 C2 CO1 CO2 VECIN VECOUT VECCALC SPM TSCM C2PIPE2GM C2PIPE2LOCAL MAX".split()  # noqa: SIM905
TPosition = StrEnum("TPosition", {name: name for name in POSITIONS})  # type: ignore[misc]

SPACES = {"VECIN": "UB", "VECOUT": "UB", "VECCALC": "UB", "CO2": "UB", "A1": "L1", "B1": "L1", "C1": "L1"}
SPACES |= {"TSCM": "L1", "SPM": "L1", "A2": "L0A", "B2": "L0B", "CO1": "L0C", "C2": "BT", "C2PIPE2GM": "FB"}


@dataclass(eq=False, slots=True)
class Buffer:
    """A stretch of on-chip memory that InitBuffer handed out."""

    index: int  # among its core's buffers
    memory: Memory
    position: str
    start: int
    size: int  # rounded up to whole blocks
    site: Site  # of its InitBuffer
    # A TBuf's is "plain"; a queue's goes free, allocated, queued, dequeued and free again.
    state: Literal["plain", "free", "allocated", "queued", "dequeued"]
    handed_on: Site | None = None  # its last AllocTensor, EnQue or FreeTensor
    flag: tuple[str, str, int] | None = None  # the pipes and id of the flag that its queue has set for it
    given_up: Site | None = None  # the Reset, or the new TPipe, that took its memory back
    tensors: dict[Any, "LocalTensor"] = field(default_factory=dict)  # the whole of it, by dtype

    def whole(self, dtype: Any) -> "LocalTensor":
        tensor = self.tensors.get(dtype)
        if tensor is None:
            tensor = self.tensors[dtype] = self.part(dtype, 0, self.size)
        return tensor

    def part(self, dtype: Any, offset: int, length: int) -> "LocalTensor":
        return LocalTensor(self.memory, self.start + offset, np.dtype(dtype), length, self.position, self)

    def overlaps(self, other: "Buffer") -> bool:
        first, last = sorted((self, other), key=lambda each: each.start)
        return self.memory is other.memory and last.start < first.start + first.size

    @property
    def name(self) -> str:
        return f"{self.position} buffer of line {self.site.line}"

    @property
    def is_variable(self) -> bool:
        """Whether the kernel declares it, as in `__cbuf__ half a[256]`. Its position is the qualifier."""
        return self.position.startswith("__")


class Tensor:
    """A typed place in a memory. Instructions cut operands from it."""

    __slots__ = ("buffer", "dtype", "length", "memory", "position", "start")

    def __init__(
        self,
        memory: Memory,
        start: int,
        dtype: np.dtype,
        length: int,
        position: str = "GM",
        buffer: Buffer | None = None,
    ) -> None:
        self.memory, self.start, self.dtype = memory, start, dtype
        self.length = length  # bytes
        self.position, self.buffer = position, buffer

    def span(self, count: int) -> Strided:
        """The first `count` elements."""
        if count < 0:
            raise _negative(count)
        return Strided(self.memory, self.start, self.dtype, (count,), None, self.buffer)

    def strided(
        self, shape: tuple[int, ...], strides: tuple[int, ...] | None = None, skip: int = 0
    ) -> Strided:
        """A grid of elements; `strides` and `skip` are in bytes."""
        if min(shape, default=0) < 0:
            raise _negative(min(shape))
        return Strided(self.memory, self.start, self.dtype, shape, strides, self.buffer, skip)

    def picked(self, offsets: np.ndarray) -> Picked:
        """The elements at these byte offsets from the tensor's start."""
        return Picked(self.memory, self.start, self.dtype, offsets + np.int64(self.start), self.buffer)

    def bits(self, positions: np.ndarray) -> Bits:
        return Bits(self.memory, self.start, positions, self.buffer)

    # The rest is Ascend C's own tensor interface, which C++ kernels have in their header.

    def __getitem__(self, offset: int) -> Self:
        skip = int(offset) * self.dtype.itemsize
        length = max(self.length - skip, 0)
        return type(self)(self.memory, self.start + skip, self.dtype, length, self.position, self.buffer)

    def ReinterpretCast(self, dtype: Any) -> Self:
        return type(self)(self.memory, self.start, np.dtype(dtype), self.length, self.position, self.buffer)

    def GetSize(self) -> int:
        return self.length // self.dtype.itemsize

    def GetValue(self, index: int) -> Any:
        element = self[index].span(1)
        running_core().touch_scalar(element, written=False)
        return element.load()[0]

    def SetValue(self, index: int, value: Any) -> None:
        element = self[index].span(1)
        running_core().touch_scalar(element, written=True)
        element.store(value)


def _negative(count: int) -> Fault:
    return Fault("invalid-argument", f"a negative element count ({count})")


class GlobalTensor(Tensor):
    __slots__ = ()


class LocalTensor(Tensor):
    __slots__ = ("_spans",)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._spans: dict[Any, Strided] = {}

    def span(self, count: int) -> Strided:
        # Tile loops ask for the same span again and again, and listeners cache their work by operand.
        operand = self._spans.get(count)
        if operand is None:
            operand = self._spans[count] = self.strided((count,))
        return operand

    def strided(
        self, shape: tuple[int, ...], strides: tuple[int, ...] | None = None, skip: int = 0
    ) -> Strided:
        key = shape, strides, skip
        return self._spans.get(key) or self._spans.setdefault(key, super().strided(shape, strides, skip))

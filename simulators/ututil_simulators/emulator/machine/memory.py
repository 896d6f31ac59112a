"""GM and on-chip memories as byte arrays, laid out so that a C++ kernel can share them."""

import bisect
import contextlib
import ctypes
import mmap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import KIB, MIB

BLOCK = 32  # bytes: the unit of every on-chip address and of most lengths
# Memory that nothing has written holds this byte: NaN in every floating type, so it cannot pass for data.
POISON = 0xFF
# A copy may run this far past a GM tensor and go on, since the chip would; checks judge the harm.
GM_SLACK = 256 * KIB
GM_BASE = 0x1_0000_0000
_GUARD = 16 * MIB
_HUGE_PAGE = 2 * MIB

Role = Literal["input", "output", "workspace", "system", "argument", "local"]


def align_up(value: int, unit: int = BLOCK) -> int:
    return -(-value // unit) * unit


@dataclass(eq=False, slots=True)
class Memory:
    """One allocation in GM, or one on-chip memory of one core."""

    space: str  # GM, UB, L1, L0A, L0B, L0C, BT, FB or REG
    name: str  # the tensor's name in GM, else the space
    role: Role
    size: int  # bytes that belong to it; in GM, `data` goes on for GM_SLACK more
    data: np.ndarray
    address: int = 0  # of its first byte, as dumps show it
    pointer: int = 0  # of its first byte in this process, or 0 if C++ cannot reach it
    notes: dict[type, Any] = field(default_factory=dict, init=False)  # what each listener keeps about it


def local_memory(space: str, size: int) -> Memory:
    return Memory(space, space, "local", size, np.full(size, POISON, np.uint8))


class Arena:
    """One mapping for all that a kernel can point at, with gaps that turn wild pointers into faults."""

    def __init__(self, regions: Sequence[tuple[str, int]]) -> None:
        """Reserve room for regions, given as space and size; each is then claimed with `carve`."""
        self.size = _GUARD + sum(self._footprint(*region) for region in regions)
        try:
            self._map = mmap.mmap(-1, self.size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        except OSError as error:
            raise InputError(
                f"cannot reserve {self.size // MIB} MiB for the tensors: {error.strerror}"
            ) from None
        self._bytes = np.frombuffer(self._map, np.uint8)
        self.pointer = self._bytes.ctypes.data
        self._protect(0, self.size, 0)
        self._next = _GUARD
        self.memories: list[Memory] = []
        self._starts: list[int] = []

    @staticmethod
    def _footprint(space: str, size: int) -> int:
        # The gap grows with the region, so that an offset that is off by a factor misses the next one too.
        return align_up(2 * size + GM_SLACK + (_GUARD if space == "GM" else _GUARD // 8), _HUGE_PAGE)

    def _protect(self, start: int, length: int, access: int) -> None:
        libc = ctypes.CDLL(None, use_errno=True)
        if libc.mprotect(ctypes.c_void_p(self.pointer + start), ctypes.c_size_t(length), access):
            raise OSError(ctypes.get_errno(), "mprotect failed")

    def carve(self, space: str, name: str, role: Role, size: int) -> Memory:
        """The next region, zero-filled."""
        start, length = self._next, size + (GM_SLACK if space == "GM" else 0)
        self._next += self._footprint(space, size)
        self._protect(start, align_up(length, mmap.PAGESIZE), mmap.PROT_READ | mmap.PROT_WRITE)
        if role in ("input", "output") and size >= _HUGE_PAGE and hasattr(mmap, "MADV_HUGEPAGE"):
            with contextlib.suppress(OSError):  # only a hint, which some kernels do not take
                self._map.madvise(mmap.MADV_HUGEPAGE, start, length)
        address = GM_BASE + start if space == "GM" else 0
        memory = Memory(
            space, name, role, size, self._bytes[start : start + length], address, self.pointer + start
        )
        memory.data[size:] = POISON
        self.memories.append(memory)
        # A pointer just before a region is more likely its underflow than the last one's overflow.
        self._starts.append(memory.pointer - _GUARD // 16)
        return memory

    def nearest(self, pointer: int) -> Memory | None:
        """The memory that a pointer is in or strayed from; None if it is nowhere near any."""
        index = bisect.bisect_right(self._starts, pointer) - 1
        return self.memories[index] if index >= 0 and pointer < self.pointer + self.size else None

    def sort_out(self, pointers: np.ndarray) -> Iterator[tuple[Memory, np.ndarray | None]]:
        """For pointers within the arena: each memory that some are nearest to, and which; None for all."""
        rest: np.ndarray | None = None
        while True:
            index = max(bisect.bisect_right(self._starts, int(pointers.min())) - 1, 0)
            beyond = pointers >= self._starts[index + 1] if index + 1 < len(self._starts) else None
            if beyond is None or not beyond.any():
                yield self.memories[index], rest
                return
            within, others = np.flatnonzero(~beyond), np.flatnonzero(beyond)
            yield self.memories[index], within if rest is None else rest[within]
            pointers, rest = pointers[others], others if rest is None else rest[others]

"""One mapping for all that a kernel can point at, with gaps that turn wild pointers into faults."""

import bisect
import ctypes
import math
import mmap
import os
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import MIB
from ututil_simulators.emulator.machine.memory import GM_SLACK, POISON, Memory, Role, align_up

GM_BASE = 0x1_0000_0000
FREED = " (freed)"  # ends the name of such a memory
GUARD = 16 * MIB
# A pointer just before a region is more likely its underflow than the last one's overflow.
_UNDERFLOW = GUARD // 16
_HUGE_PAGE = 2 * MIB
_PRIVATE, _FIXED = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, 0x10
NO_RESERVE = 0x4000  # MAP_NORESERVE
_MOST_MAPPINGS = 256
_NO_BYTES = np.zeros(0, np.uint8)

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mprotect.argtypes = _libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
_libc.mmap.restype = ctypes.c_void_p
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


def footprint(space: str, size: int) -> int:
    # The gap grows with the region, so that an offset that is off by a factor misses the next one too.
    return align_up(2 * size + GM_SLACK + (GUARD if space == "GM" else GUARD // 8), _HUGE_PAGE)


def fill_repeating(target: np.ndarray, pattern: np.ndarray) -> None:
    """Both are bytes, and `target` begins a mapping. A large one gets the same pages again and again."""
    whole = math.lcm(len(pattern), mmap.PAGESIZE)
    length = align_up(max(len(target) // _MOST_MAPPINGS, _HUGE_PAGE), whole)
    mapped = len(target) // length * length if len(target) >= 2 * length else 0
    if mapped:
        with open(os.memfd_create("repeated"), "wb") as file:  # noqa: PTH123 - a descriptor
            file.write(np.tile(pattern, length // len(pattern)).data)
            file.flush()
            access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _FIXED | NO_RESERVE
            for pointer in range(target.ctypes.data, target.ctypes.data + mapped, length):
                if _libc.mmap(pointer, length, access, flags, file.fileno(), 0) != pointer:
                    raise InputError(f"cannot map {len(target):,} bytes: {os.strerror(ctypes.get_errno())}")
    rest = target[mapped:]
    count, tail = divmod(len(rest), len(pattern))
    rest[: len(rest) - tail].reshape(count, len(pattern))[...] = pattern
    rest[len(rest) - tail :] = pattern[:tail]


@dataclass(eq=False, slots=True)
class _Region:
    start: int
    stop: int
    mapped: bool = True


class _Pages:
    def __init__(self, pointer: int, length: int) -> None:
        self.__array_interface__ = {
            "data": (pointer, False),
            "shape": (length,),
            "typestr": "|u1",
            "version": 3,
        }


class _Reservation:
    """Addresses with no memory behind them, for as long as this object lives."""

    def __init__(self, size: int, near: int) -> None:
        self.size, self.pointer = size, _libc.mmap(near, size, 0, _PRIVATE, -1, 0)
        if self.pointer == ctypes.c_void_p(-1).value:
            cause = os.strerror(ctypes.get_errno())
            raise InputError(f"cannot reserve {size // MIB} MiB for the tensors: {cause}")
        weakref.finalize(self, _libc.munmap, self.pointer, size).atexit = False


def _unmap(region: _Region, pointer: int, _kept: _Reservation) -> None:
    _libc.mmap(pointer, region.stop - region.start, 0, _PRIVATE | _FIXED, -1, 0)
    region.mapped = False


class Arena:
    """Regions follow one another, so an address is used again only when all later ones have been."""

    def __init__(self, capacity: int, near: int = 0) -> None:
        """It begins at `near` if those addresses are free."""
        self._map = _Reservation(capacity, near)
        self.pointer: int = self._map.pointer
        self.capacity = capacity
        self.size = self._next = GUARD  # `size` is as far as any region has reached
        self._in_use: dict[int, Memory] = {}  # by pointer
        # Three lists, each in the order of addresses.
        self._regions: list[_Region] = []
        self._memories: list[Memory] = []
        self._starts: list[int] = []

    def carve(self, space: str, name: str, role: Role, size: int) -> Memory:
        """The next region, zero-filled."""
        length = size + (GM_SLACK if space == "GM" else 0)
        region, replaced = self._find_room(name, footprint(space, size))
        pointer = self.pointer + region.start
        if _libc.mprotect(pointer, align_up(length, mmap.PAGESIZE), mmap.PROT_READ | mmap.PROT_WRITE):
            raise InputError(f"the system has no memory for the {size:,} bytes of {name}")
        if role in ("input", "output") and size >= _HUGE_PAGE and hasattr(mmap, "MADV_HUGEPAGE"):
            _libc.madvise(pointer, length, mmap.MADV_HUGEPAGE)  # only a hint, which some kernels do not take
        data = np.asarray(_Pages(pointer, length))
        # The pages go when the last view of them does, so no array is ever left over unmapped memory.
        weakref.finalize(data, _unmap, region, pointer, self._map).atexit = False
        data[size:] = POISON
        memory = Memory(
            space, name, role, size, data, GM_BASE + region.start if space == "GM" else 0, pointer
        )
        self._regions[replaced], self._memories[replaced] = [region], [memory]
        self._starts[replaced] = [pointer - _UNDERFLOW]
        self._in_use[pointer] = memory
        self._next, self.size = region.stop, max(self.size, region.stop)
        return memory

    def _find_room(self, name: str, length: int) -> tuple[_Region, slice]:
        """A place with nothing mapped, and the earlier regions that it overlaps."""
        regions = self._regions
        for start in (self._next, GUARD):
            first = last = bisect.bisect_right(regions, start, key=lambda region: region.stop)
            while last < len(regions) and regions[last].start < start + length:
                last += 1
                if regions[last - 1].mapped:
                    start, first = regions[last - 1].stop, last
            if start + length <= self.capacity:
                return _Region(start, start + length), slice(first, last)
        raise InputError(
            f"the device is full, with {len(self._in_use):,} allocations, and has no room for {name}"
        )

    def in_use(self) -> list[Memory]:
        return list(self._in_use.values())

    def renew(self, memory: Memory) -> Memory:
        """A new Memory over the same bytes, of which listeners know nothing."""
        renewed = self._memories[self._index(memory.pointer)] = self._in_use[memory.pointer] = replace(memory)
        return renewed

    def release(self, memory: Memory, role: Literal["freed", "unallocated"]) -> None:
        """Leave a memory of no bytes in its place, so that any use of it is a fault."""
        del self._in_use[memory.pointer]
        name = memory.name + FREED if role == "freed" else "unallocated memory"
        self._memories[self._index(memory.pointer)] = Memory(
            "GM", name, role, 0, _NO_BYTES, memory.address, memory.pointer
        )

    def _index(self, pointer: int) -> int:
        return bisect.bisect_right(self._starts, pointer) - 1

    def nearest(self, pointer: int) -> Memory | None:
        """The memory that a pointer is in or strayed from; None if it is nowhere near any."""
        index = bisect.bisect_right(self._starts, pointer) - 1
        return self._memories[index] if index >= 0 and pointer < self.pointer + self.size else None

    def sort_out(self, pointers: np.ndarray) -> Iterator[tuple[Memory, np.ndarray | None]]:
        """For pointers within the arena: each memory that some are nearest to, and which; None for all."""
        rest: np.ndarray | None = None
        while True:
            index = max(self._index(int(pointers.min())), 0)
            beyond = pointers >= self._starts[index + 1] if index + 1 < len(self._starts) else None
            if beyond is None or not beyond.any():
                yield self._memories[index], rest
                return
            within, others = np.flatnonzero(~beyond), np.flatnonzero(beyond)
            yield self._memories[index], within if rest is None else rest[within]
            pointers, rest = pointers[others], others if rest is None else rest[others]

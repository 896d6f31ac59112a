"""A program's allocations on the device and on the host, and its copies between them."""

import bisect
import mmap
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Kind, Party, Severity
from ututil_simulators.device.allocation import DeviceError
from ututil_simulators.device.device import Device
from ututil_simulators.emulator.machine.memory import align_up
from ututil_simulators.runtime.mistakes import Mistakes, party, source_at
from ututil_simulators.runtime.process import HostProcess, Order, Stack
from ututil_simulators.runtime.streams import Streams, Task, Use

MAX_ALLOCATION = 16 << 30
_VARIABLE = re.compile(r"Malloc\w*\s*\(.*?&\s*\(?\s*([\w.\[\]]+(?:->[\w.\[\]]+)*)")
_SYNCHRONIZE = (
    "Call aclrtSynchronizeStream first. aclrtMemcpy, aclrtMemset and aclrtFree do not wait for a stream."
)
_ORDER_STREAMS = "Put both on one stream, or order them with aclrtRecordEvent and aclrtStreamWaitEvent."


@dataclass(eq=False)
class Block:
    """One allocation."""

    name: str
    pointer: int
    size: int
    on_device: bool
    freed_at: Stack | None = None
    is_filled: bool = False  # something has written to it
    number: int = -1  # its place in `Memory.allocated`, the same in each run of the program

    @property
    def freed_by(self) -> Party | None:
        return None if self.freed_at is None else party("it was freed", self.freed_at)


def name_allocation(stack: Stack) -> str:
    """By its line, and by that of the first caller in the program, which tells apart a helper's."""
    if not stack:
        return "an allocation"
    variable = _VARIABLE.search(source_at(stack[0]))
    places = [f"{PurePath(caller.file).name}:{caller.line}" for caller in stack[:2]]
    return f"{variable[1] if variable else 'the memory'} (allocated at {', from '.join(places)})"


class Memory:
    def __init__(self, device: Device, host: HostProcess, streams: Streams, mistakes: Mistakes) -> None:
        self._device, self._host, self._streams, self._mistakes = device, host, streams, mistakes
        self.on_copy_back: Callable[[Block, int, int], None] = lambda block, start, size: None
        self.allocated: list[Block] = []  # on the device, freed ones included
        self._device_blocks: dict[int, Block] = {}  # by pointer
        self._host_blocks: list[Block] = []  # in the order of addresses
        # Pages of host memory that a stream is still to fill. The program faults if it touches them.
        self._awaited: list[tuple[Task, Block, range]] = []
        self._freed_early: list[tuple[Task, Block]] = []  # on the device, with the work that still uses it

    def allocate(self, size: int, name: str, *, on_device: bool = True) -> Block:
        if size > MAX_ALLOCATION:
            raise DeviceError(
                "capacity", f"{size:,} bytes are more than the emulator's {MAX_ALLOCATION >> 30} GiB"
            )
        if on_device:
            try:
                block = Block(name, self._device.allocate(size, name), size, on_device)
            except InputError as error:
                raise DeviceError("capacity", str(error)) from None
            self._device_blocks[block.pointer], block.number = block, len(self.allocated)
            self.allocated.append(block)
            return block
        length = align_up(size, mmap.PAGESIZE)
        if (pointer := self._host.map(Order.MAP, 0, length + mmap.PAGESIZE)) is None:
            raise DeviceError("capacity", f"the system has no memory for {size:,} bytes")
        self._host.order(Order.PROTECT, pointer + length, mmap.PAGESIZE)
        block = Block(name, pointer, size, on_device)
        bisect.insort(self._host_blocks, block, key=lambda each: each.pointer)
        return block

    def check_reuse(self, task: Task) -> None:
        """Before an allocation on the device, which may be given what was freed too early."""
        for user, block in self._freed_early:
            if not self._streams.has_ended(user):
                self._mistakes.add(
                    "stream-race",
                    f"{task.what} may give out {block.name} again, which {user.what} may still be using",
                    task.stack,
                    buffer=block.name,
                    other=block.freed_by,
                    fix=_SYNCHRONIZE,
                )
        self._freed_early.clear()

    def find(self, pointer: int) -> Block | None:
        """The allocation that a pointer is in, or has strayed from."""
        if found := self._device.find(pointer):
            return self._device_blocks.get(found.pointer)
        index = bisect.bisect_right(self._host_blocks, pointer, key=lambda each: each.pointer) - 1
        block = self._host_blocks[index] if index >= 0 else None
        is_near = block and pointer < block.pointer + align_up(block.size, mmap.PAGESIZE) + mmap.PAGESIZE
        return block if is_near else None

    def free(self, task: Task, pointer: int, *, on_device: bool) -> None:
        block = self.find(pointer)
        if block is None or block.on_device != on_device:
            maker = "aclrtMalloc" if on_device else "aclrtMallocHost"
            what = block.name if block else "this pointer"
            raise DeviceError("invalid-argument", f"{what} did not come from {maker}")
        self._check(block, pointer, 0)
        if pointer != block.pointer:
            raise DeviceError(
                "invalid-argument", f"the pointer is {pointer - block.pointer} bytes into {block.name}"
            )
        # The vendor's samples free device memory early, so that is an error only once it may be reused.
        whole = Use(0, block.size, True)
        self.use(task, block, whole, verb="frees", is_exact=not on_device)
        block.freed_at = task.stack
        if on_device:
            self._freed_early += [(user, block) for user, _ in self._streams.races(task, pointer, whole)]
            self._device.free(pointer)
        else:
            self._awaited = [each for each in self._awaited if each[1] is not block]
            self._host.order(Order.DISCARD, pointer, align_up(block.size, mmap.PAGESIZE))

    def copy(self, task: Task, target: int, source: int, size: int) -> None:
        """The runtime tells the direction from the addresses."""
        to, start = self._locate(target, size)
        origin, skip = self._locate(source, size)
        if origin:
            self.use(task, origin, Use(skip, skip + size, False))
        if to:
            self.use(task, to, Use(start, start + size, True))
            to.is_filled = True
        self._protect(Order.UNPROTECT)
        if to and to.on_device and origin and origin.on_device:
            self._device.copy(target, source, size)
        elif to and to.on_device:
            self._device.copy_in(target, self._host.read(source, size))
        elif origin and origin.on_device:
            self._check_filled(task, origin, skip, size)
            self._host.write(target, self._device.copy_out(source, size))
            self.on_copy_back(origin, skip, size)
        else:
            self._host.write(target, self._host.read(source, size))
        # Only with memory from aclrtMallocHost does an asynchronous copy return before it is done.
        if task.stream is not None and not (to and origin):
            self._streams.wait_for_stream(task.stream)
        elif task.stream is not None and to and not to.on_device:
            end = align_up(target + size, mmap.PAGESIZE) if start + size == to.size else target + size
            self._awaited.append(
                (task, to, range(align_up(target, mmap.PAGESIZE), end - end % mmap.PAGESIZE))
            )
        self._protect(Order.PROTECT)

    def fill(self, task: Task, target: int, size: int, byte: int) -> None:
        block, start = self._locate(target, size)
        if block:
            self.use(task, block, Use(start, start + size, True))
            block.is_filled = True
        if block and block.on_device:
            self._device.fill(target, size, byte)
        else:
            self._protect(Order.UNPROTECT)
            self._host.write(target, np.full(size, byte, np.uint8))
            self._protect(Order.PROTECT)

    def use(self, task: Task, block: Block, use: Use, verb: str = "", *, is_exact: bool = True) -> None:
        """Report what nothing puts before this use. If it is not exact, the use may have gaps."""
        for earlier, other in self._streams.races(task, block.pointer, use):
            does = verb or ("writes" if use.written else "reads")
            doing = "writing" if other.written else "reading"
            severity: Severity = "error" if is_exact else "warning"
            self._mistakes.add(
                "stream-race",
                f"{task.what} {does} {block.name} while {earlier.what} may still be {doing} it",
                task.stack,
                severity,
                buffer=block.name,
                other=party(f"{earlier.what} was put on the stream", earlier.stack),
                fix=_SYNCHRONIZE if task.stream is None else _ORDER_STREAMS,
            )
        self._streams.note(task, block.pointer, use)

    def reach(
        self, task: Task, pointer: int, size: int, what: str, *, written: bool, is_exact: bool = True
    ) -> None:
        """A task of the runtime's own uses device memory. Raises DeviceError if it is not there."""
        block = self.find(pointer)
        if block is None or not block.on_device:
            raise DeviceError("invalid-argument", f"{what} is not in device memory")
        self._check(block, pointer, size)
        start = pointer - block.pointer
        self.use(task, block, Use(start, start + size, written), is_exact=is_exact)
        block.is_filled |= written

    def release_awaited(self) -> None:
        """After the host has waited."""
        if any(self._streams.has_ended(task) for task, _, _ in self._awaited):
            self._protect(Order.UNPROTECT)
            self._awaited = [each for each in self._awaited if not self._streams.has_ended(each[0])]
            self._protect(Order.PROTECT)

    def explain_fault(self, address: int, stack: Stack) -> bool:
        """Report a fault of host code, if it is at memory that we know."""
        block = self.find(address)
        if block is None:
            return False
        at = f"byte {address - block.pointer} of {block.name}"
        copy = next((task for task, _, pages in self._awaited if address in pages), None)
        if block.on_device:
            fix = "The host cannot reach device memory. Copy the data with aclrtMemcpy."
            message = f"host code uses a device pointer, at {at}"
            self._mistakes.add(
                "host-access", message, stack, buffer=block.name, other=block.freed_by, fix=fix
            )
        elif block.freed_at is not None:
            message = f"host code uses {at}, which has been freed"
            self._mistakes.add("use-after-free", message, stack, buffer=block.name, other=block.freed_by)
        elif copy:
            message = f"host code uses {at} while {copy.what} may still be writing it"
            other = party(f"{copy.what} was put on the stream", copy.stack)
            self._mistakes.add(
                "stream-race", message, stack, buffer=block.name, other=other, fix=_SYNCHRONIZE
            )
        else:
            message = f"host code uses {at}, which has {block.size}"
            self._mistakes.add("out-of-bounds", message, stack, buffer=block.name)
        return True

    def _protect(self, order: Order) -> None:
        for _, _, pages in self._awaited:
            self._host.order(order, pages.start, len(pages))

    def _locate(self, pointer: int, size: int) -> tuple[Block | None, int]:
        if not pointer:
            raise DeviceError("invalid-argument", "a pointer is null")
        if block := self.find(pointer):
            self._check(block, pointer, size)
        return block, pointer - block.pointer if block else 0

    def _check(self, block: Block, pointer: int, size: int) -> None:
        if block.freed_at is not None:
            raise Misuse("use-after-free", f"{block.name} has been freed", block)
        start = pointer - block.pointer
        if not 0 <= start <= start + size <= block.size:
            message = f"bytes {start} to {start + size} are not all in {block.name}, which has {block.size}"
            raise Misuse("out-of-bounds", message, block)

    def _check_filled(self, task: Task, block: Block, start: int, size: int) -> None:
        written = self._device.written(block.pointer + start, size)
        if missing := size - np.count_nonzero(written):
            # Programs often copy a result together with its padding.
            part = (
                f"{missing:,} of the {size:,} bytes that it copies, from byte {start + written.argmin()} on"
            )
            part = part if missing < size else "those bytes"
            self._mistakes.add(
                "uninitialized",
                f"{task.what} reads {block.name}, but nothing has written {part}",
                task.stack,
                "warning" if missing < size else "error",
                buffer=block.name,
                fix="Device memory starts with arbitrary contents. Write it in a kernel, or use aclrtMemset.",
            )


class Misuse(DeviceError):
    def __init__(self, kind: Kind, message: str, block: Block) -> None:
        super().__init__(kind, message)
        self.block = block

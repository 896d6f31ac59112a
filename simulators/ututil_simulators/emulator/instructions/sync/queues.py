"""TPipe, TQue and TBuf: handing out on-chip memory, and passing buffers between pipes."""

from collections import deque
from typing import Any

import numpy as np

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.memory import align_up
from ututil_simulators.emulator.machine.registry import Handle, instruction
from ututil_simulators.emulator.machine.tensors import SPACES, Buffer, LocalTensor

MAX_BUFFERS = 64

# The data path that a TQue at each position stands for.
_PATHS = {
    "VECIN": ("GM", "VECIN"),
    "VECOUT": ("VECOUT", "GM"),
    "VECCALC": ("VECCALC", "VECCALC"),
    "A1": ("GM", "A1"),
    "B1": ("GM", "B1"),
    "C1": ("GM", "C1"),
    "A2": ("A1", "A2"),
    "B2": ("B1", "B2"),
    "C2": ("C1", "C2"),
    "CO1": ("CO1", "CO2"),
    "CO2": ("CO2", "GM"),
    "C2PIPE2GM": ("C1", "C2PIPE2GM"),
}


def _route(core: Core, source: str, target: str) -> tuple[str, str, str]:
    """Where a path's buffers lie, the pipe that fills them and the pipe that reads them."""
    match SPACES.get(source, "GM"), SPACES.get(target, "GM"):
        case "GM", "UB":
            return target, "MTE2", "V"
        case "UB", "GM":
            return source, "V", "MTE3"
        case "UB", "UB":
            return (source, "MTE2", "MTE3") if (source, target) == ("VECIN", "VECOUT") else (target, "V", "V")
        case "GM", "L1":
            return target, "MTE2", "MTE1"
        case "UB", "L1":
            return target, "MTE3", "MTE1"
        case "L1", "L0A" | "L0B" | "BT":
            return target, "MTE1", "M"
        case "L1", "FB":
            return target, "FIX", "FIX"
        case "L0C", _:
            return source, "M", "FIX" if core.chip.split_cores else "V"
    raise Fault("unsupported", f"a queue from {source} to {target} is not emulated")


class Pipe(Handle):
    """Hands out memory from the bottom up: a TPipe all of it, a TBufPool the stretch it was given."""

    api_class = "TPipe"

    def __init__(self, limit: int = MAX_BUFFERS) -> None:
        self.used: dict[str, int] = {}  # by space
        self.count, self.limit = 0, limit  # of buffers
        self.stretch: Buffer | None = None

    def take(self, core: Core, position: str, length: int, queued: bool) -> Buffer:
        memory = self.stretch.memory if self.stretch else core.memory(SPACES[position])
        base, room = (self.stretch.start, self.stretch.size) if self.stretch else (0, memory.size)
        used, size = self.used.get(memory.space, 0), align_up(length)
        if used + size > room:
            where = "the pool" if self.stretch else f"{memory.space} on {core.chip.name}"
            raise Fault(
                "capacity",
                f"{core.call} needs {size} more bytes, {used + size} in all, but {where} holds {room}",
                buffer=memory.space,
                fix="Use smaller tiles or fewer buffers.",
            )
        self.used[memory.space] = used + size
        self.count += 1
        if self.count > self.limit:
            owner, fix = "a kernel", "Put several tensors into one buffer."
            if self.stretch:
                owner, fix = "this pool", "Raise the second template argument of its TBufPool, up to 16."
            core.report(
                "capacity", f"{owner} may hold {self.limit} buffers, and this is number {self.count}", fix=fix
            )
        state: Any = "free" if queued else "plain"
        core.buffers.append(Buffer(len(core.buffers), memory, position, base + used, size, core.site, state))
        return core.buffers[-1]


class Queue(Handle):
    api_class = "TQue"

    def __init__(self, position: str, producer: str, consumer: str, depth: int) -> None:
        self.position, self.producer, self.consumer, self.depth = position, producer, consumer, depth
        self.buffers: list[Buffer] = []
        self.turn = 0  # buffers are handed out in rotation
        self.queued: deque[tuple[Buffer, str, str]] = deque()
        self.freed: dict[Buffer, tuple[str, str]] = {}  # the pipes between which each was last handed back


class Plain(Handle):
    api_class = "TBuf"

    def __init__(self, position: str) -> None:
        self.position = position
        self.buffer: Buffer | None = None


def _no_memory(core: Core) -> Fault:
    return Fault("queue-misuse", f"{core.call} before InitBuffer", fix="Call InitBuffer for it first.")


@instruction("TPipe")
def new_pipe(core: Core) -> Pipe:
    """Each TPipe starts from empty memory, which the one before it gave back when it was destroyed."""
    pipe = core.state(Pipe)
    if pipe.count:
        reset(core, pipe)
    return pipe


@instruction("GetTPipePtr")
def the_pipe(core: Core) -> Pipe:
    return core.state(Pipe)


@instruction("TBufPool")
def new_pool(core: Core, bufIDSize: int = 4) -> Pipe:
    return Pipe(bufIDSize)


@instruction("TQue")
def new_queue(core: Core, position: str, depth: int) -> Queue:
    if position not in _PATHS:
        raise Fault("unsupported", f"a TQue at {position} is not emulated")
    return new_bound_queue(core, *_PATHS[position], depth)


@instruction("TQueBind")
def new_bound_queue(core: Core, source: str, target: str, depth: int) -> Queue:
    return Queue(*_route(core, str(source), str(target)), depth)


@instruction("TBuf")
def new_plain(core: Core, position: str = "VECCALC") -> Plain:
    return Plain(str(position))


@instruction("TPipe.InitBuffer")
def init_buffer(core: Core, pipe: Pipe, owner: Queue | Plain, *sizes: int) -> bool:
    if isinstance(owner, Plain):
        (length,) = sizes
        owner.buffer = pipe.take(core, owner.position, length, queued=False)
    else:
        count, length = sizes
        owner.buffers = [pipe.take(core, owner.position, length, queued=True) for _ in range(count)]
        owner.turn = 0
    return True


@instruction("TPipe.InitBufPool")
def init_pool(
    core: Core, pipe: Pipe, pool: Pipe, position: str, length: int, shared: Pipe | None = None
) -> bool:
    pool.stretch = shared.stretch if shared else pipe.take(core, str(position), length, queued=False)
    return True


@instruction("TPipe.Reset", "TPipe.Destroy")
def reset(core: Core, pipe: Pipe) -> None:
    """Give all memory back, once the work in flight is done."""
    pipe.used, pipe.count = {}, 0
    core.barrier("ALL")


@instruction("TBuf.Get")
def get(core: Core, plain: Plain | None, dtype: Any, count: int | None = None) -> LocalTensor:
    return get_with_offset(core, plain, dtype, count, 0)


@instruction("TBuf.GetWithOffset")
def get_with_offset(
    core: Core, plain: Plain | None, dtype: Any, count: int | None, offset: int
) -> LocalTensor:
    if plain is None or plain.buffer is None:
        # Kernels often fetch a tensor that only another dtype's branch uses. This one lies nowhere, so
        # any use of it is an error.
        core.report(
            "queue-misuse",
            f"{core.call} before InitBuffer gives a tensor without memory",
            "warning",
            fix="Call InitBuffer for it first, or move this into the branch that uses it.",
        )
        ub = core.memory("UB")
        return LocalTensor(ub, ub.size, np.dtype(dtype), 0, "MAX", None)
    if count is None:
        return plain.buffer.whole(dtype)
    return plain.buffer.part(dtype, offset, count * np.dtype(dtype).itemsize)


@instruction("TQue.AllocTensor")
def alloc_tensor(core: Core, queue: Queue | None, dtype: Any) -> LocalTensor:
    if queue is None or not queue.buffers:
        raise _no_memory(core)
    buffers = queue.buffers
    for _ in buffers:
        buffer = buffers[queue.turn]
        queue.turn = (queue.turn + 1) % len(buffers)
        if buffer.state == "free":
            if pipes := queue.freed.get(buffer):
                for hook in core.hooks.on_buffer_wait:
                    hook(core, buffer, *pipes)
            buffer.state = "allocated"
            for hook in core.hooks.on_alloc:
                hook(core, buffer)
            return buffer.whole(dtype)
    raise Fault(
        "deadlock",
        f"AllocTensor waits forever: none of the queue's {len(buffers)} buffers is free",
        buffer=buffers[0].name,
        fix="Call FreeTensor when a tensor is done with, or give the queue more buffers.",
    )


def _own_buffer(core: Core, queue: Queue | None, tensor: LocalTensor) -> tuple[Queue, Buffer]:
    if queue is None or not queue.buffers:
        raise _no_memory(core)
    if tensor.buffer is None or tensor.buffer.state == "plain":
        raise Fault(
            "queue-misuse",
            f"{core.call} is given a tensor that no queue allocated",
            fix="Pass a tensor from this queue's AllocTensor or DeQue.",
        )
    return queue, tensor.buffer


@instruction("TQue.EnQue")
def enqueue(core: Core, queue: Queue | None, tensor: LocalTensor, *path: str) -> bool:
    """`path` is the source and target position, where a TQueBind's buffer passes through the vector unit."""
    queue, buffer = _own_buffer(core, queue, tensor)
    producer, consumer = _route(core, *path)[1:] if path else (queue.producer, queue.consumer)
    for hook in core.hooks.on_buffer_set:
        hook(core, buffer, producer, consumer)
    buffer.state, buffer.handed_on = "queued", core.site
    queue.queued.append((buffer, producer, consumer))
    return True


@instruction("TQue.DeQue")
def dequeue(core: Core, queue: Queue | None, dtype: Any) -> LocalTensor:
    if queue is None or not queue.buffers:
        raise _no_memory(core)
    if not queue.queued:
        raise Fault(
            "deadlock",
            "DeQue waits forever: nothing was put into this queue",
            buffer=queue.buffers[0].name,
            fix="Call EnQue on this queue before each DeQue.",
        )
    buffer, producer, consumer = queue.queued.popleft()
    for hook in core.hooks.on_buffer_wait:
        hook(core, buffer, producer, consumer)
    buffer.state = "dequeued"
    return buffer.whole(dtype)


@instruction("TQue.FreeTensor")
def free_tensor(core: Core, queue: Queue | None, tensor: LocalTensor) -> None:
    queue, buffer = _own_buffer(core, queue, tensor)
    for hook in core.hooks.on_buffer_set:
        hook(core, buffer, queue.consumer, queue.producer)
    buffer.state, buffer.handed_on = "free", core.site
    queue.freed[buffer] = (queue.consumer, queue.producer)


@instruction("TQue.FreeAllEvent")
def free_all_events(core: Core, queue: Queue | None) -> None:
    while queue and queue.freed:
        buffer, pipes = queue.freed.popitem()
        for hook in core.hooks.on_buffer_wait:
            hook(core, buffer, *pipes)


@instruction("TQue.GetTensorCountInQue")
def count_queued(core: Core, queue: Queue | None) -> int:
    return len(queue.queued) if queue else 0


@instruction("TQue.HasTensorInQue")
def has_queued(core: Core, queue: Queue | None) -> bool:
    return count_queued(core, queue) > 0


@instruction("TQue.VacantInQue")
def has_vacancy(core: Core, queue: Queue | None) -> bool:
    return queue is None or len(queue.queued) < queue.depth


@instruction("TQue.HasIdleBuffer")
def has_idle_buffer(core: Core, queue: Queue | None) -> bool:
    return queue is not None and any(buffer.state == "free" for buffer in queue.buffers)


@instruction("LocalMemAllocator")
def new_allocator(core: Core) -> Pipe:
    allocator = Pipe()
    allocator.api_class = "LocalMemAllocator"
    return allocator


@instruction("LocalMemAllocator.Alloc")
def allocate(core: Core, allocator: Pipe, dtype: Any, count: int, position: str = "VECCALC") -> LocalTensor:
    allocator.count = 0  # the limit on buffers is TPipe's
    length = count * np.dtype(dtype).itemsize
    return allocator.take(core, str(position), length, queued=False).part(dtype, 0, length)


@instruction("LocalMemAllocator.GetCurAddr")
def allocated(core: Core, allocator: Pipe) -> int:
    return sum(allocator.used.values())


@instruction("PopStackBuffer")
def pop_stack_buffer(core: Core, dtype: Any, position: str = "VECCALC") -> LocalTensor:
    """All the memory that TPipe has not handed out."""
    memory = core.memory(SPACES[position])
    used = core.state(Pipe).used.get(memory.space, 0)
    return LocalTensor(memory, used, np.dtype(dtype), memory.size - used, str(position), None)

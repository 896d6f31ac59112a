"""TPipe, TQue and TBuf: handing out on-chip memory, and passing buffers between pipes."""

from typing import Any

import numpy as np

from ututil_dumps.base.findings import Party
from ututil_simulators.emulator.instructions.declarations import FRESH_STATE, SYNC
from ututil_simulators.emulator.machine.buffers import Allocator, Queue, SingleBuffer, usable_size
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.event_ids import LOCKS, USERS_LOCKS, EventIds, Pipes
from ututil_simulators.emulator.machine.events import Fault, Site
from ututil_simulators.emulator.machine.modes import StackUse
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.rules import Wait
from ututil_simulators.emulator.machine.tensors import SPACES, Buffer, LocalTensor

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


_KEPT_FOR_MATMUL = 0b111  # event ids


def _route(core: Core, source: str, target: str) -> tuple[str, str, str]:
    """Where a path's buffers lie, the pipe that fills them and the pipe that reads them."""
    match SPACES.get(source, "GM"), SPACES.get(target, "GM"):
        case "GM", "UB":
            return target, "MTE2", "V"
        case "UB", "GM":
            return source, "V", "MTE3"
        case "UB", "UB":
            return source, "MTE2", "MTE3"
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


def _path_pipes(core: Core, source: str, target: str) -> tuple[str, str]:
    """For an EnQue that names its own path."""
    if core.chip.queues_by_mutex and "GM" not in (source, target):
        pipes = {"VECIN": "MTE2", "VECOUT": "MTE3"}
        return pipes.get(source, "V"), pipes.get(target, "V")
    return _route(core, source, target)[1:]


def _by_mutex(core: Core) -> bool:
    return core.chip.queues_by_mutex and core.core_id.unit == "vector"


def _hand_over(core: Core, queue: Queue, buffer: Buffer, pipes: Pipes) -> None:
    if queue.event_ids:
        if buffer.flag:  # a misused queue, which has its own finding
            queue.event_ids.release(buffer.flag[:2], buffer.flag[2])
        buffer.flag = *pipes, queue.event_ids.take(pipes)
    for hook in core.hooks.on_buffer_set:
        hook(core, buffer, *pipes)
    buffer.handed_on = core.site


def _take_over(core: Core, queue: Queue, buffer: Buffer, pipes: Pipes) -> None:
    for hook in core.hooks.on_buffer_wait:
        hook(core, buffer, *pipes)
    if queue.event_ids and buffer.flag:
        queue.event_ids.release(pipes, buffer.flag[2])
        buffer.flag = None


def _check_current(core: Core, buffer: Buffer, site: Site) -> None:
    """Until InitBuffer is called again, what TPipe knew of the buffer is still there."""
    if any(other.overlaps(buffer) for other in core.buffers[buffer.index :] if not other.given_up):
        core.report(
            "queue-misuse",
            f"{core.call} uses the {buffer.name}, whose memory was taken back and handed out again",
            "warning",
            buffer=buffer.name,
            other=Party("the memory is taken back", core.core_id.block, None, *site),
            fix="Call InitBuffer again after Reset, and keep only one TPipe at a time.",
        )


def _no_memory(core: Core) -> Fault:
    return Fault("queue-misuse", f"{core.call} before InitBuffer", fix="Call InitBuffer for it first.")


@instruction("TPipe", leaves=FRESH_STATE)
def new_pipe(core: Core, another_lives: bool = False) -> Allocator:
    """Each TPipe starts from empty memory. The one before it waited for all work when it was destroyed."""
    pipe = core.state(Allocator)
    if pipe.count:
        _take_back(core, pipe)
        if not another_lives:
            core.barrier("ALL")
    core.state(EventIds).taken.clear()
    if core.core_id.unit == "cube":
        core.state(EventIds).taken["M", "MTE1"] = _KEPT_FOR_MATMUL
    return pipe


@instruction("GetTPipePtr")
def the_pipe(core: Core) -> Allocator:
    return core.state(Allocator)


@instruction("TBufPool")
def new_pool(core: Core, bufIDSize: int = 4) -> Allocator:
    return Allocator(bufIDSize)


@instruction("TQue")
def new_queue(core: Core, position: str, depth: int) -> Queue:
    if position not in _PATHS:
        raise Fault("unsupported", f"a TQue at {position} is not emulated")
    return new_bound_queue(core, *_PATHS[position], depth)


@instruction("TQueBind")
def new_bound_queue(core: Core, source: str, target: str, depth: int) -> Queue:
    return Queue(*_route(core, str(source), str(target)), depth)


@instruction("TBuf")
def new_single(core: Core, position: str = "VECCALC") -> SingleBuffer:
    return SingleBuffer(str(position))


@instruction("TPipe.InitBuffer", rest="[count] length")
def init_buffer(core: Core, pipe: Allocator, owner: Queue | SingleBuffer, *sizes: int) -> bool:
    if pipe.stretch is None:
        core.state(StackUse).start = None
    if isinstance(owner, SingleBuffer):
        (length,) = sizes
        owner.buffer = pipe.take(core, owner.position, length, queued=False)
    else:
        count, length = sizes
        owner.buffers = [pipe.take(core, owner.position, length, queued=True) for _ in range(count)]
        owner.turn = 0
        pipe.queues.append(owner)
        _give_event_ids(core, pipe, owner)
    return True


def _give_event_ids(core: Core, pipe: Allocator, queue: Queue) -> None:
    event_ids = core.state(EventIds)
    if _by_mutex(core):
        locks = [event_ids.take(LOCKS) for _ in queue.buffers if pipe.stretch is None]
        if max(locks, default=0) >= USERS_LOCKS:
            core.report(
                "capacity",
                f"{core.call} needs lock {max(locks)}, and the last is {USERS_LOCKS - 1}: "
                "each buffer of a queue holds one",
                "warning",
                fix=f"Give the queues at most {USERS_LOCKS} buffers in all.",
            )
        # The new buffers get the locks of the old ones, so their first use waits for the work before Reset.
        for buffer in queue.buffers if pipe.was_reset else ():
            queue.freed[buffer] = "MTE3", queue.producer
            _hand_over(core, queue, buffer, queue.freed[buffer])
    elif queue.depth == 0:  # each buffer keeps one for each direction
        for _ in queue.buffers:
            event_ids.take((queue.producer, queue.consumer))
            event_ids.take((queue.consumer, queue.producer))
    elif queue.position != "TSCM" and queue.producer != queue.consumer:
        queue.event_ids = event_ids


def _initialised(pool: Allocator | None) -> Allocator:
    if pool is None:
        raise Fault(
            "queue-misuse", "the pool is used before its Init", fix="Call Init in the pool's constructor."
        )
    return pool


@instruction("TPipe.InitBufPool")
def init_pool(
    core: Core,
    pipe: Allocator,
    pool: Allocator | None,
    position: str,
    length: int,
    shared: Allocator | None = None,
) -> bool:
    pool = _initialised(pool)
    pool.stretch = shared.stretch if shared else pipe.take(core, str(position), length, queued=False)
    return True


@instruction("TBufPool.Start")
def start_of(core: Core, pool: Allocator | None) -> int:
    pool = _initialised(pool)
    if pool.stretch is None:
        raise Fault("queue-misuse", "the pool has no memory", fix="Call InitBufPool for it first.")
    return pool.stretch.start


@instruction("TBufPool.InitBufHandle")
def place_buffer(core: Core, pool: Allocator, owner: Queue | SingleBuffer, address: int, length: int) -> None:
    """One buffer, where the kernel's own pool puts it."""
    pool.used[SPACES[owner.position]] = (address - start_of(core, pool)) & 0xFFFF_FFFF
    buffer = pool.take(core, owner.position, length, queued=isinstance(owner, Queue))
    if isinstance(owner, SingleBuffer):
        owner.buffer = buffer
        return
    owner.buffers.append(buffer)
    if owner not in pool.queues:
        pool.queues.append(owner)
        _give_event_ids(core, pool, owner)


def _take_back(core: Core, pipe: Allocator) -> None:
    for buffer in pipe.buffers:
        buffer.given_up, buffer.flag = core.site, None
    pipe.used, pipe.count, pipe.buffers, pipe.queues = {}, 0, [], []


@instruction("TPipe.Destroy", like=SYNC, waits=(Wait("ALL"),))
def destroy(core: Core, pipe: Allocator) -> None:
    _take_back(core, pipe)


@instruction("TPipe.Reset", like=SYNC)
def reset(core: Core, pipe: Allocator) -> None:
    """No barrier: each freed buffer's producer waits for its consumer, as the next AllocTensor would have."""
    if _by_mutex(core):
        core.imply_wait("V", "MTE3")
        for each in ("V", "MTE2", "MTE3"):
            core.barrier(each)
    else:
        for queue in pipe.queues:
            free_all_events(core, queue)
    if pipe.stretch is None:  # a pool's Reset leaves these alone
        for mode, fields, _ in FRESH_STATE:
            vars(core.state(mode)).update(fields)
        core.state(EventIds).taken.clear()
    pipe.was_reset = True
    _take_back(core, pipe)


@instruction("TBuf.Get")
def get(core: Core, single: SingleBuffer | None, dtype: Any, count: int | None = None) -> LocalTensor:
    return get_with_offset(core, single, dtype, count, 0)


@instruction("TBuf.GetWithOffset")
def get_with_offset(
    core: Core, single: SingleBuffer | None, dtype: Any, count: int | None, offset: int
) -> LocalTensor:
    if single is None or single.buffer is None:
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
    buffer = single.buffer
    if buffer.given_up:
        _check_current(core, buffer, buffer.given_up)
    if count is None:
        return buffer.whole(dtype)
    length = count * np.dtype(dtype).itemsize
    if offset + length > buffer.size:
        message = f"{core.call} asks for bytes {offset} to {offset + length} of a TBuf that has {buffer.size}"
        fix = "Give the length in elements and the offset in bytes, within what InitBuffer was given."
        core.report("out-of-bounds", message, "warning", buffer=buffer.name, fix=fix)
    return buffer.part(dtype, offset, length)


@instruction("TQue.AllocTensor", like=SYNC)
def alloc_tensor(core: Core, queue: Queue | None, dtype: Any) -> LocalTensor:
    if queue is None or not queue.buffers:
        raise _no_memory(core)
    buffers = queue.buffers
    for _ in buffers:
        buffer = buffers[queue.turn]
        queue.turn = (queue.turn + 1) % len(buffers)
        if buffer.state == "free":
            if pipes := queue.freed.get(buffer):
                _take_over(core, queue, buffer, pipes)
            if buffer.given_up:
                _check_current(core, buffer, buffer.given_up)
            buffer.state, buffer.handed_on = "allocated", core.site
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
        fault = Fault(
            "queue-misuse",
            f"{core.call} is given a tensor that no queue allocated",
            fix="Pass a tensor from this queue's AllocTensor or DeQue.",
        )
        if tensor.buffer is None:
            raise fault
        core.stop_unless_waived(fault)  # the queue takes a TBuf's buffer as it would one of its own
    return queue, tensor.buffer


@instruction("TQue.EnQue", like=SYNC, rest="[source target]")
def enqueue(core: Core, queue: Queue | None, tensor: LocalTensor, *path: str) -> bool:
    """`path` is the source and target position, where a TQueBind's buffer passes through the vector unit."""
    queue, buffer = _own_buffer(core, queue, tensor)
    producer, consumer = _path_pipes(core, *path) if path else (queue.producer, queue.consumer)
    if queue.depth == 1 and _by_mutex(core):
        if queue.queued and queue.queued[0][0].state in ("free", "allocated"):  # freed without DeQue
            queue.queued.clear()
        queue.kept = buffer, producer, consumer
    for hook in core.hooks.on_queue_return:
        hook(core, queue, buffer, True)
    _hand_over(core, queue, buffer, (producer, consumer))
    if buffer.state != "plain":
        buffer.state = "queued"
    queue.queued.append((buffer, producer, consumer))
    return True


@instruction("TQue.DeQue", like=SYNC)
def dequeue(core: Core, queue: Queue | None, dtype: Any, tensor: LocalTensor | None = None) -> LocalTensor:
    """A queue of depth 0 keeps no order: it is given the tensor to wait for."""
    if queue is None or not queue.buffers:
        raise _no_memory(core)
    fix = "Call EnQue on this queue before each DeQue."
    if not queue.queued and queue.kept:
        message = "DeQue on an empty queue gives the last tensor again"
        core.report("queue-misuse", message, "warning", buffer=queue.kept[0].name, fix=fix)
        queue.queued.append(queue.kept)
    wanted = [entry for entry in queue.queued if entry[0] is tensor.buffer] if tensor else queue.queued
    if not wanted:
        raise Fault(
            "deadlock",
            f"DeQue waits forever: {'this tensor was not' if tensor else 'nothing was'} put into this queue",
            buffer=queue.buffers[0].name,
            fix=fix,
        )
    buffer, producer, consumer = wanted[0]
    queue.queued.remove(wanted[0])
    _take_over(core, queue, buffer, (producer, consumer))
    if buffer.state != "plain":
        buffer.state = "dequeued"
    return buffer.whole(dtype)


@instruction("TQue.FreeTensor", like=SYNC)
def free_tensor(core: Core, queue: Queue | None, tensor: LocalTensor) -> None:
    queue, buffer = _own_buffer(core, queue, tensor)
    if buffer.state == "plain":  # no AllocTensor will wait for it
        return
    for hook in core.hooks.on_queue_return:
        hook(core, queue, buffer, False)
    pipes = queue.freed[buffer] = queue.consumer, queue.producer
    _hand_over(core, queue, buffer, pipes)
    buffer.state = "free"


@instruction("TQue.FreeAllEvent", like=SYNC)
def free_all_events(core: Core, queue: Queue | None) -> None:
    while queue and queue.freed:
        buffer, pipes = queue.freed.popitem()
        if buffer.state == "free":
            _take_over(core, queue, buffer, pipes)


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
def new_allocator(core: Core) -> Allocator:
    allocator = Allocator()
    allocator.api_class, allocator.may_take_reserve = "LocalMemAllocator", True
    return allocator


@instruction("LocalMemAllocator.Alloc")
def allocate(
    core: Core, allocator: Allocator, dtype: Any, count: int, position: str = "VECCALC"
) -> LocalTensor:
    allocator.count = 0  # the limit on buffers is TPipe's
    length = count * np.dtype(dtype).itemsize
    return allocator.take(core, str(position), length, queued=False).part(dtype, 0, length)


@instruction("LocalMemAllocator.GetCurAddr")
def allocated(core: Core, allocator: Allocator) -> int:
    return sum(allocator.used.values())


@instruction("PopStackBuffer")
def pop_stack_buffer(core: Core, dtype: Any, position: str = "VECCALC") -> LocalTensor:
    """All the memory that TPipe has not handed out."""
    memory = core.memory(SPACES[position])
    used = core.state(Allocator).used.get(memory.space, 0)
    if memory.space == "UB":
        core.state(StackUse).start = used
    return LocalTensor(memory, used, np.dtype(dtype), usable_size(core, memory) - used, str(position), None)

"""SIMT: starting threads, and variables in UB. The threads themselves are native code."""

import math

import numpy as np

from ututil_simulators.chips import KIB
from ututil_simulators.emulator.machine.buffers import Allocator
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import BOUNDS_FIX, Fault
from ututil_simulators.emulator.machine.memory import POISON, align_up
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.tensors import Buffer
from ututil_simulators.emulator.machine.threads import UB_VARIABLE, Places, Team, how_it_waits, thread_party

MOST_THREADS, MOST_BLOCKS = 2048, 65535
_DATA_CACHE = 32 * KIB  # the least that threads need of UB for their cache
# Variables lie at the top of UB, below the library's scratch space and apart, so that an overrun shows.
_SCRATCH, _GAP = 8 * KIB, 128


class _Variables:
    total = 0
    lowest: int | None = None
    dynamic: Buffer | None = None


def _variable(core: Core, start: int, size: int) -> Buffer:
    buffer = Buffer(len(core.buffers), core.memory("UB"), UB_VARIABLE, start, size, core.site, "plain")
    core.buffers.append(buffer)
    return buffer


@instruction("StaticUb")
def static_ub(core: Core, size: int) -> int:
    variables, launch = core.state(_Variables), core.machine.launch
    variables.total += align_up(size)
    dynamic = max(launch.dynamic_ub or 0, core.state(Allocator).used.get("UB", 0))
    if variables.total + dynamic > core.chip.ub:
        raise Fault(
            "capacity",
            f"the __ubuf__ variables and the buffers need {variables.total + dynamic} bytes, "
            f"but UB on {core.chip.name} holds {core.chip.ub}",
            buffer="UB",
            fix="Use smaller arrays.",
        )
    top = variables.lowest or core.chip.ub
    for spare in (_GAP + _SCRATCH * (variables.lowest is None), 0):
        if (start := top - spare - align_up(size)) >= max(dynamic, 1):
            variables.lowest = start
            if core.state(Team).running() is not None:
                _check_room(core)
            return _variable(core, start, size).start
    raise Fault("unsupported", "__ubuf__ variables that leave almost nothing of UB free are not emulated")


@instruction("DynamicUb")
def dynamic_ub(core: Core) -> None:
    variables, size = core.state(_Variables), core.machine.launch.dynamic_ub
    if size is None:
        size = core.chip.ub - _DATA_CACHE - variables.total
    variables.dynamic = variables.dynamic or _variable(core, 0, size)


def _check_room(core: Core) -> None:
    dynamic = max(core.machine.launch.dynamic_ub or 0, core.state(Allocator).used.get("UB", 0))
    used, room = core.state(_Variables).total + dynamic, core.chip.ub - _DATA_CACHE
    if used > room:
        # The chip checks only what the launch declares. InitBuffer beyond that does harm once it is written.
        total = core.state(_Variables).total
        is_declared = total + (core.machine.launch.dynamic_ub or 0) > room
        is_written = (core.memory("UB").data[max(room - total, 0) : dynamic] != POISON).any()
        core.report(
            "capacity",
            f"the kernel takes {used} bytes of UB, but may take {room} when it has threads: "
            f"they need {_DATA_CACHE // KIB} KiB as their cache",
            "error" if is_declared or is_written else "warning",
            buffer="UB",
            fix="Use smaller buffers, and take the cache's size from UB's in the tiling function.",
        )


def _check_shape(shape: tuple[int, int, int]) -> None:
    if not 0 < math.prod(shape) <= MOST_THREADS:
        raise Fault(
            "invalid-argument",
            f"a block of {' x '.join(map(str, shape))} threads is started; it may have 1 to {MOST_THREADS}",
            fix="Start fewer threads and let each loop; skip the call when there is no work.",
        )


@instruction("Simt.Shape")
def whole_kernel_shape(core: Core) -> int:
    launch = core.machine.launch
    if launch.threads is None:
        return 0
    _check_shape(launch.threads)
    if launch.block_dim > MOST_BLOCKS:
        raise Fault("invalid-argument", f"the grid has {launch.block_dim} blocks, but may have {MOST_BLOCKS}")
    x, y, z = launch.threads
    return x | y << 16 | z << 32


@instruction("Simt.Begin", shown_as="SIMT", cost="sync")
def begin(core: Core, log: int, x: int, y: int, z: int, pointers: list[int]) -> np.ndarray:
    """Returns blockIdx and gridDim."""
    core.regular = False  # a loop that starts threads is heard turn by turn
    _check_shape((x, y, z))
    _check_room(core)
    team = core.state(Team)
    team.begin(core, log, (x, y, z), list(pointers))
    core.running_thread = team.running
    core.arguments = (x, y, z)  # for the dumps, in which an address of this process has no place
    core.execute("V")
    core_id, launch = core.core_id, core.machine.launch
    grid = launch.grid or (launch.block_dim * core_id.ratio, 1, 1)
    row, column = divmod(core_id.block * core_id.ratio + core_id.sub_block, grid[0])
    return np.array([column, row % grid[1], row // grid[1], *grid], np.uint32)


@instruction("Simt.Place")
def place(core: Core, number: int) -> None:
    core.draft = None
    core.machine.state(Places)[number] = core.site


@instruction("Simt.Batch", shown_as="SIMT", cost="sync")
def batch(core: Core) -> None:
    done = core.state(Team).read_batch(core)
    for each in done.accesses:
        memory, operand = each.memory, each.operand
        if operand.low < 0 or operand.high > len(memory.data):
            first = ((each.offsets < 0) | (each.offsets + each.size > len(memory.data))).argmax()
            core.site, thread = each.event.site, int(each.threads[first])
            raise Fault(
                "out-of-bounds",
                f"thread {thread} {each.verb} byte {each.offsets[first]} of {memory.name}, "
                f"which has {memory.size}",
                buffer=memory.name,
                thread=thread,
                fix=BOUNDS_FIX,
            )
    for hook in core.hooks.on_threads:
        hook(core, done)
    for each in done.accesses:
        for hook in () if each.is_poll and each.memory.space == "UB" else core.hooks.on_thread_event:
            hook(each.event)


@instruction("Simt.End", shown_as="SIMT", cost="sync")
def end(core: Core) -> None:
    core.draft = None
    _check_room(core)
    for hook in core.hooks.on_threads_end:
        hook(core)


@instruction("Simt.Resume")
def resume(core: Core) -> None:
    """The threads have waited for the scalar code, and so for all that it has waited for."""
    core.regular = False
    core.imply_wait("S", "V")


@instruction("Simt.Waiting")
def waiting(core: Core) -> int:
    core.draft = None
    return how_it_waits(core, core.site)


class _Stalls:
    def __init__(self) -> None:
        self.ticks = 0  # that threads have spent on polling in vain
        self.resumed: dict[Core, int] = {}


@instruction("Simt.Pause")
def pause(core: Core, is_stalled: bool) -> None:
    """Stalled threads can do nothing until another core has done something."""
    core.draft = None
    machine, stalls = core.machine, core.machine.state(_Stalls)
    if is_stalled:
        stalls.ticks += machine.tick - stalls.resumed[core]
        useful = machine.tick - stalls.ticks
        core.wait_until(
            lambda: machine.tick - stalls.ticks != useful, lambda: "a value in GM that no core changes"
        )
    else:
        core.pause()
    stalls.resumed[core] = machine.tick


@instruction("Simt.Stuck")
def stuck(core: Core, thread: int) -> None:
    raise Fault(
        "deadlock",
        f"thread {thread} keeps reading UB, which nothing will change",
        thread=thread,
        fix="Check who should set the value. If it is the scalar code, it must do so before any call that "
        "uses the vector pipe or waits for it.",
    )


@instruction("Simt.Diverged")
def diverged(core: Core, thread: int, absent: int, count: int, in_warp: bool, elsewhere: int = 0) -> None:
    others = f"thread {absent}" + (f" and {count - 1} more" if count > 1 else "")
    other = None
    if elsewhere:
        site = core.machine.state(Places)[elsewhere]
        other = thread_party(core, site, absent, "waits at this one")
    core.report(
        "deadlock",
        f"thread {thread} waits {'for its group' if in_warp else 'at a barrier'}, which {others} "
        f"of the {'group' if in_warp else 'block'} never {'reach' if count > 1 else 'reaches'}",
        thread=thread,
        other=other,
        fix="Let every thread come to the same barrier the same number of times: put the condition around "
        "the work, and not around the barrier or a return.",
    )


@instruction("Simt.Spins")
def spins(core: Core, thread: int, holder: int, unlock: int) -> None:
    core.report(
        "deadlock",
        f"thread {thread} spins for a lock that thread {holder} of its own warp holds; the lanes of a warp "
        "leave a loop together, so the lock is never given back",
        thread=thread,
        other=thread_party(core, core.machine.state(Places)[unlock], holder, "would give it back"),
        fix="Let only one lane of each warp take the lock, or do the work and give the lock back inside "
        "the loop.",
    )


@instruction("Simt.DividedByZero")
def divided_by_zero(core: Core, thread: int) -> None:
    core.report(
        "invalid-argument",
        f"thread {thread} divides an integer by zero, which gives a result with all bits set",
        "warning",
        thread=thread,
        fix="Test the divisor before the division.",
    )


@instruction("Simt.Misaligned")
def misaligned(core: Core, type_name: str, alignment: int) -> None:
    core.report(
        "misaligned",
        f"thread {core.running_thread()} uses a {type_name} at an address that is no multiple of {alignment}",
        fix="Align the address to the type, or use a narrower type for the first and last elements.",
    )


@instruction("Simt.Misuse")
def misuse(core: Core, what: str, value: int) -> None:
    if what == "width":
        message = f"the width is {value}, but must be 1, 2, 4, 8, 16 or 32"
        core.report("invalid-argument", message, fix="Use a power of two up to warpSize.")
    elif what == "bound":
        threads = math.prod(core.state(Team).shape)
        message = f"{threads} threads are started, but the function is compiled for at most {value}"
        if value > MOST_THREADS:
            message = f"__launch_bounds__ is {value}, but may be at most {MOST_THREADS}"
        fix = "Make __launch_bounds__ (1024 if there is none) agree with the number of threads."
        core.report("invalid-argument", message, fix=fix, thread=None)
    else:
        raise Fault("invalid-argument", _MISUSES[what][0], fix=_MISUSES[what][1])


_MISUSES = {
    "outside": ("SIMT code runs outside any thread", "Start the __simt_vf__ function with asc_vf_call."),
    "nested": ("a thread starts threads", "Call asc_vf_call from the kernel's scalar code only."),
    "atomic": (
        "an atomic operation is given an address that is in neither GM nor UB",
        "Give it a __gm__ or __ubuf__ address, and not that of a local variable.",
    ),
    "no threads": (
        "the entry is a SIMT kernel, but the launch does not say how many threads a block has",
        "Give the case `threads`, such as `threads = 256`.",
    ),
}

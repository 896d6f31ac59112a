"""CrossCoreSetFlag and CrossCoreWaitFlag.

Each core has a counter for each flag. It rises once every sender of the mode has set the flag, and a wait
takes one off.
"""

from collections import deque

from ututil_simulators.emulator.instructions.declarations import SYNC
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.cross_flags import Counter, Flags, Route
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.scheduler import name_some

MAX_COUNT = 15
FLAGS = 16


def _route(core: Core, mode: int, flag: int) -> Route:
    machine, core_id = core.machine, core.core_id
    blocks = range(machine.launch.block_dim) if mode == 0 else [core_id.block]
    core_ids = [each for block in blocks for each in machine.program.core_ids(block)]
    peers = tuple(each.label for each in core_ids if each.unit == core_id.unit)
    others = [each.label for each in core_ids if each.unit != core_id.unit]
    if mode not in core.chip.cross_core_modes:
        raise Fault("invalid-argument", f"{core.chip.name} has no mode {mode} of {core.call}")
    if mode and (not others or (mode == 4 and len(core_ids) < 3)):
        raise Fault(
            "invalid-argument",
            f"mode {mode} of {core.call} needs a block of cube and vector cores, which this launch lacks",
            fix="Declare the entry __mix__(1, 2), or its type KERNEL_TYPE_MIX_AIC_1_2.",
        )
    if mode == 4:
        # The cube core's flags 16 to 31 are the second vector core's 0 to 15.
        receiver = others[flag // FLAGS % 2] if core_id.unit == "cube" else others[0]
        return Route((core_id.label,), (Counter(receiver, flag % FLAGS + FLAGS * core_id.sub_block, True),))
    receivers = others if mode == 2 else peers
    return Route(peers, tuple(Counter(label, flag % FLAGS, False) for label in receivers))


def _require_flags(core: Core) -> None:
    if not core.chip.split_cores:
        raise Fault(
            "invalid-argument",
            f"{core.chip.name} has no {core.call}",
            fix="Use SyncAll with its two workspaces, or IBSet and IBWait.",
        )


@instruction("CrossCoreSetFlag", like=SYNC)
def set_flag(core: Core, mode: int, pipe: str, flag: int) -> None:
    _require_flags(core)
    if pipe == "PIPE_ALL" or (pipe == "PIPE_S" and mode != 4):
        fix = "Name the pipe whose work the other core needs, such as PIPE_MTE3 or PIPE_FIX."
        core.report("invalid-argument", f"mode {mode} of {core.call} does not take {pipe}", fix=fix)
    flags, route = core.machine.state(Flags), _route(core, mode, flag)
    core.regular &= mode != 0  # which gathers all blocks
    gathered = flags.gathering.setdefault(route, {label: deque() for label in route.senders})
    own = gathered[core.core_id.label]
    while len(own) + max(len(flags.counts[counter]) for counter in route.counters) >= MAX_COUNT:
        _let_others_catch_up(core, flag)
    own.append(core.send_signal(pipe.removeprefix("PIPE_")))
    if all(gathered.values()):
        signals = [sets.popleft() for sets in gathered.values()]
        for counter in route.counters:
            flags.counts[counter].append(signals)


def _let_others_catch_up(core: Core, flag: int) -> None:
    """On the chip the receivers may keep pace. That is luck, but overflow is certain only if they cannot."""
    fix = f"Have the receiver answer with another flag, and wait for that at least every {MAX_COUNT} sets."
    before = core.machine.tick
    core.pause()
    if core.machine.tick == before:
        message = (
            f"flag {flag} is set {MAX_COUNT + 1} times before any wait, and its counter holds {MAX_COUNT}"
        )
        raise Fault("capacity", message, fix=fix)
    core.report(
        "capacity",
        f"nothing keeps flag {flag} from being set more than {MAX_COUNT} times ahead of its waits, "
        "which overflows its counter",
        "warning",
        fix=fix,
    )


@instruction("CrossCoreWaitFlag", like=SYNC)
def wait_flag(core: Core, flag: int, mode: int = 0, pipe: str = "PIPE_S") -> None:
    """Only the 950 heeds the mode and the pipe; on other chips the whole core waits."""
    _require_flags(core)
    heeded = core.chip.cross_core_wait_by_pipe
    paired = heeded and mode == 4
    flags, counter = (
        core.machine.state(Flags),
        Counter(core.core_id.label, flag if paired else flag % FLAGS, paired),
    )
    count = flags.counts[counter]

    def absent() -> str:
        for route, gathered in flags.gathering.items():
            if counter in route.counters and any(gathered.values()):
                late = [label for label, sets in gathered.items() if not sets]
                return f"{name_some(late)} to set flag {flag} too"
        return f"flag {flag}, which no core has set"

    core.wait_until(lambda: bool(count), absent, in_block=True)
    signals = count.popleft()
    core.receive_signals(pipe.removeprefix("PIPE_") if heeded and pipe != "PIPE_S" else "ALL", signals)

"""Ordering between pipes and between cores.

Instructions run in program order here, so flags and barriers change no value. They are announced, and the
checks work out from them what the chip would have been free to reorder.
"""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from ututil_simulators.emulator.instructions.declarations import SYNC
from ututil_simulators.emulator.machine.block_cores import Qualifiers
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.cross_flags import Flags
from ututil_simulators.emulator.machine.event_ids import EventIds
from ututil_simulators.emulator.machine.events import PIPES, Effect, Fault, Signal
from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.polling import give_way
from ututil_simulators.emulator.machine.registry import api_enum, instruction
from ututil_simulators.emulator.machine.scheduler import name_some
from ututil_simulators.emulator.machine.tensors import Tensor

_EVENTS = {f"{source}_{target}": (source, target) for source in PIPES for target in PIPES}
api_enum("HardEvent", " ".join(_EVENTS))


@instruction("SetFlag", like=SYNC)
def set_flag(core: Core, event: str, flag: int) -> None:
    for hook in core.hooks.on_set_flag:
        hook(core, *_EVENTS[event], flag)


@instruction("WaitFlag", like=SYNC)
def wait_flag(core: Core, event: str, flag: int) -> None:
    for hook in core.hooks.on_wait_flag:
        hook(core, *_EVENTS[event], flag)
    if event == "MTE2_S":
        give_way(core)


@instruction("set_flag", like=SYNC)
def set_flag_between(core: Core, source: str, target: str, flag: int) -> None:
    set_flag(core, f"{source}_{target}".replace("PIPE_", ""), flag)


@instruction("wait_flag", like=SYNC)
def wait_flag_between(core: Core, source: str, target: str, flag: int) -> None:
    wait_flag(core, f"{source}_{target}".replace("PIPE_", ""), flag)


@instruction("PipeBarrier", like=SYNC)
def pipe_barrier(core: Core, pipe: str) -> None:
    if pipe == "PIPE_S":
        fix = "Remove it: the scalar pipe keeps its own order."
        core.report("invalid-argument", "PipeBarrier does not take PIPE_S", fix=fix)
    core.barrier(pipe.removeprefix("PIPE_"))
    if pipe == "PIPE_ALL":
        give_way(core)


@instruction("TPipe.FetchEventID")
def fetch_event_id(core: Core, pipe: Any, event: str) -> int:
    """The lowest free id, which stays free."""
    flag = core.state(EventIds).lowest_free(_EVENTS[event])
    if flag >= core.chip.event_ids:
        if not any(each.flag and each.flag[:2] == _EVENTS[event] for each in core.buffers):
            fix = "Call ReleaseEventID when done with one."
            core.stop_unless_waived(Fault("capacity", f"every event id of {event} is taken", fix=fix))
            return flag % core.chip.event_ids
        message = f"queues hold every event id of {event}, so {core.call} gives one that is in use"
        core.report(
            "capacity", message, "warning", fix="Use fewer buffers, or call FreeAllEvent before this."
        )
    return flag % core.chip.event_ids


@instruction("TPipe.AllocEventID")
def alloc_event_id(core: Core, pipe: Any, event: str) -> int:
    flag = fetch_event_id(core, pipe, event)
    if flag == core.state(EventIds).lowest_free(_EVENTS[event]):
        core.state(EventIds).take(_EVENTS[event])
    return flag


@instruction("TPipe.ReleaseEventID")
def release_event_id(core: Core, pipe: Any, event: str, flag: int) -> None:
    core.state(EventIds).release(_EVENTS[event], flag)


@dataclass
class Meetings:
    """The SyncAll that is gathering, for each set of cores that can meet: who has come, with what signal."""

    open: dict[tuple[bool, int], dict[str, Signal]] = field(default_factory=dict)


@instruction("SyncAll", like=SYNC)
def sync_all(
    core: Core,
    gm: Tensor | None = None,
    ub: Tensor | None = None,
    used_cores: int = 0,
    isAIVOnly: bool = True,
) -> None:
    machine = core.machine
    if isAIVOnly and core.core_id.unit == "cube":
        return
    if gm is not None and not isAIVOnly:
        raise Fault("unsupported", "SyncAll<false> with a workspace is not emulated")
    if (
        not isAIVOnly
        and core.chip.split_cores
        and len(machine.core_ids) == 1
        and core.core_id.unit == "vector"
    ):
        raise Fault(
            "deadlock",
            "SyncAll<false> waits forever: the launch has no cube cores",
            fix="Call SyncAll(), or declare the entry __mix__(1, 2).",
        )
    if machine.launch.block_dim > 1:
        _check_scheduling(core, in_hardware=gm is None)
    per_block = sum(core_id.unit == "vector" or not isAIVOnly for core_id in machine.core_ids)
    expected = used_cores or machine.launch.block_dim * per_block
    meetings, key = machine.state(Meetings).open, (isAIVOnly, expected)
    arrived = meetings.setdefault(key, {})
    arrived[core.core_id.label] = core.send_signal("ALL")
    if len(arrived) == expected:
        del meetings[key]
        if gm is None:
            _check_flags_free(core, arrived, isAIVOnly)

    def absent() -> str:
        core_ids = (
            core_id
            for block in range(machine.launch.block_dim)
            for core_id in machine.program.core_ids(block)
        )
        wanted = [core_id.label for core_id in core_ids if core_id.unit == "vector" or not isAIVOnly]
        return f"{name_some([label for label in wanted if label not in arrived])} to reach SyncAll"

    core.wait_until(lambda: len(arrived) == expected, absent)
    core.receive_signals("ALL", list(arrived.values()))
    if gm is not None and ub is not None:
        _poll(core, gm, ub, 0, expected)


def _check_flags_free(core: Core, labels: Container[str], vector_only: bool) -> None:
    """The cores meet by cross-core flags, and would take a set that is meant for the kernel's own wait."""
    numbers = (14,) if vector_only else (11, 12, 13)
    flags = core.machine.state(Flags)
    counters = [counter for counter, count in flags.counts.items() if count]
    counters += [
        each for route, sets in flags.gathering.items() if any(sets.values()) for each in route.counters
    ]
    for counter in counters:
        if counter.label in labels and counter.flag in numbers and not counter.paired:
            core.report(
                "deadlock",
                f"SyncAll uses cross-core flag {counter.flag}, which is set for {counter.label} and not yet "
                "awaited; the two take each other's sets",
                fix="Give CrossCoreSetFlag a flag below 11.",
            )
            return


def _check_scheduling(core: Core, *, in_hardware: bool) -> None:
    """Warnings: the documents ask for both, but the vendor's own operators and samples do without."""
    if not core.machine.launch.starts_together:
        message = (
            "SyncAll can hang when other streams hold some of the cores, since all need not start together"
        )
        core.report("deadlock", message, "warning", fix="Call SetScheduleMode(1) in the tiling function.")
    if in_hardware and core.state(Qualifiers).vector_only:
        message = "SyncAll is not documented to work in an entry that is declared __vector__"
        core.report("invalid-argument", message, "warning", fix="Declare the entry __mix__(0, 1).")


def _poll(core: Core, gm: Tensor, ub: Tensor, first: int, slots: int) -> None:
    """The chip waits by copying slots of 32 bytes from `gm`, which must have been cleared, to `ub`.

    The machine keeps the counts itself, so the slots stay as the kernel or its caller left them.
    """
    words = BLOCK // gm.dtype.itemsize
    found = core.read_addresses(gm.strided((slots, words), skip=first * BLOCK))[:, 0]
    if found.any() and (slots == 1 or (found != found[0]).any() or found[0] < 0):
        core.report(
            "invalid-argument",
            f"{core.call} finds {found[found != 0][0]} in its workspace, so it ends too soon or never",
            buffer=gm.memory.name,
            fix="Clear the workspace in GM before the first call, on the host or on every core.",
        )
    core.execute("MTE2", Effect(ub.span(slots * words), (), None))
    core.barrier("ALL")


@dataclass
class Mailboxes:
    signals: dict[tuple[int, int], Signal] = field(default_factory=dict)  # by block and event


@instruction("IBSet", like=SYNC)
def signal_block(core: Core, gm: Tensor, ub: Tensor, block: int, event: int) -> None:
    signals = core.machine.state(Mailboxes).signals
    core.wait_until(lambda: (block, event) not in signals, lambda: f"IBWait to take its last event {event}")
    signals[block, event] = core.send_signal("ALL")


@instruction("IBWait", like=SYNC)
def await_block(core: Core, gm: Tensor, ub: Tensor, block: int, event: int) -> None:
    signals = core.machine.state(Mailboxes).signals
    core.wait_until(lambda: (block, event) in signals, lambda: f"IBSet of block {block}, event {event}")
    signal = signals.pop((block, event))
    core.receive_signals("ALL", [signal])
    _poll(core, gm, ub, event * core.machine.launch.block_dim + block, 1)


@instruction("DataCacheCleanAndInvalid", like=SYNC)
def flush_cache(core: Core, tensor: Tensor | None, extent: str = "SINGLE_CACHE_LINE") -> None:
    line = tensor if extent == "SINGLE_CACHE_LINE" else None
    for hook in core.hooks.on_cache_flush:
        hook(core, line and line.memory, line.start if line else 0)
    give_way(core)

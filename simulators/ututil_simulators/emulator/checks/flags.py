"""SetFlag and WaitFlag that do not pair up.

A wait stalls only its own pipe, so one that comes before its set in the program is no deadlock yet. It is one
as soon as the set is stuck behind it, the scalar pipe has to wait for it, or the kernel ends.
"""

from typing import NoReturn

from ututil_dumps.base.findings import Party
from ututil_simulators.emulator.machine.buffers import MAX_BUFFERS
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.event_ids import EventIds, Flag
from ututil_simulators.emulator.machine.events import Fault, Listener, Signal, Site
from ututil_simulators.emulator.machine.tensors import Buffer

_PAIR = "Pair each WaitFlag with one SetFlag of the same event and id"


class _Flags:
    def __init__(self) -> None:
        # Each set flag's line, and the unanswered waits that its set is stuck behind.
        self.raised: dict[Flag, tuple[Site, frozenset[Flag]]] = {}
        self.repeats: dict[Flag, int] = {}  # how often each was set again
        self.unanswered: dict[Flag, Site] = {}
        self.stalled: dict[str, frozenset[Flag]] = {}  # by pipe: the unanswered waits that hold it up


class FlagCheck(Listener):
    def on_set_flag(self, core: Core, source: str, target: str, flag: int) -> None:
        _check_id(core, flag)
        if source == target:  # only a barrier
            return
        flags, key = core.state(_Flags), (source, target, flag)
        behind = flags.stalled.get(source, frozenset())
        if key in behind:
            _hang(core, key, f"its SetFlag at line {core.site.line} comes only after the wait")
        if key in flags.unanswered:
            _answer(flags, key, behind)
            return
        if key in flags.raised:
            flags.repeats[key] = flags.repeats.get(key, 0) + 1
            _set_twice(core, key, "SetFlag", flags.raised[key][0])
        elif core.state(EventIds).taken.get(key[:2], 0) >> max(flag, 0) & 1:
            for buffer in core.buffers[-MAX_BUFFERS:]:
                if buffer.flag == key and buffer.handed_on:
                    _set_twice(core, key, f"the queue of the {buffer.name}", buffer.handed_on)
        flags.raised[key] = core.site, behind

    def on_buffer_set(self, core: Core, buffer: Buffer, source: str, target: str) -> None:
        if not (key := buffer.flag):
            return
        if key[2] >= core.chip.event_ids:
            core.report(
                "capacity",
                f"{core.call} needs event id {key[2]} of {source}_{target}, and the last is "
                f"{core.chip.event_ids - 1}: each freed or queued buffer holds one",
                "warning",
                fix=f"Give the queues at {buffer.position} at most {core.chip.event_ids} buffers in all, "
                "or call FreeAllEvent on those that are done.",
            )
        elif key in (raised := core.state(_Flags).raised):
            _set_twice(core, key, "SetFlag", raised[key][0])

    def on_wait_flag(self, core: Core, source: str, target: str, flag: int) -> None:
        _check_id(core, flag)
        if source == target:
            return
        flags, key = core.state(_Flags), (source, target, flag)
        if flags.repeats.get(key):
            flags.repeats[key] -= 1
            _, behind = flags.raised[key]
        elif key in flags.raised:
            _, behind = flags.raised.pop(key)
        elif key in flags.unanswered:
            _hang(core, key, "nothing has set it")
        else:
            flags.unanswered[key], behind = core.site, frozenset([key])
        if behind:
            if target == "S":
                _hang(core, min(behind), "nothing has set it")
            flags.stalled[target] = flags.stalled.get(target, frozenset()) | behind

    def on_barrier(self, core: Core, pipe: str) -> None:
        if pipe == "ALL":
            _require_all_answered(core)

    def on_cross_set(self, core: Core, pipe: str, signal: Signal) -> None:
        self.on_barrier(core, pipe)

    def on_core_end(self, core: Core) -> None:
        _require_all_answered(core)
        for key, (site, _) in core.state(_Flags).raised.items():
            self.machine.findings.add(
                "deadlock",
                f"{_name(key)} is set and never awaited; it stays set for the next kernel on this core",
                core.core_id.block,
                site,
                pipe=key[0],
                fix=f"{_PAIR}. After a loop, wait for the flags that its last turn set.",
            )


def _set_twice(core: Core, key: Flag, first: str, site: Site) -> None:
    """The documents forbid it, but shipped operators do it. So each set is taken to answer one wait."""
    core.report(
        "deadlock",
        f"{core.call} sets {_name(key)}, which {first} has set and nothing has awaited; a wait may hang",
        "warning",
        pipe=key[0],
        other=Party("it is set first", core.core_id.block, key[0], *site),
        fix="Take the id from AllocEventID, and release it after the wait: flags in flight, "
        "those of queues too, need different ids.",
    )


def _answer(flags: _Flags, key: Flag, behind: frozenset[Flag]) -> None:
    """Whatever waited for this flag now waits for what its set is stuck behind."""

    def replaced(waits: frozenset[Flag]) -> frozenset[Flag]:
        return waits - {key} | behind if key in waits else waits

    del flags.unanswered[key]
    flags.stalled = {pipe: replaced(waits) for pipe, waits in flags.stalled.items()}
    flags.raised = {each: (site, replaced(waits)) for each, (site, waits) in flags.raised.items()}


def _require_all_answered(core: Core) -> None:
    for key in core.state(_Flags).unanswered:
        _hang(core, key, "nothing sets it")


def _hang(core: Core, key: Flag, reason: str) -> NoReturn:
    flags = core.state(_Flags)
    core.site = flags.unanswered[key]
    others = ", ".join(map(_name, flags.raised))
    raise Fault(
        "deadlock",
        f"{key[1]} on {core.core_id.label} waits forever for {_name(key)}: {reason}"
        + (f" (set and not awaited: {others})" if others else ""),
        pipe=key[1],
        fix=f"{_PAIR}. A loop that waits at its top needs a SetFlag before it.",
    )


def _name(key: Flag) -> str:
    return "flag {}_{} {}".format(*key)


def _check_id(core: Core, flag: int) -> None:
    if not 0 <= flag < core.chip.event_ids:
        core.report(
            "invalid-argument",
            f"the event id is {flag}; {core.chip.name} has ids 0 to {core.chip.event_ids - 1}",
            fix="Take ids from FetchEventID or AllocEventID.",
        )

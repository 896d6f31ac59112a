"""SetFlag and WaitFlag that do not pair up.

A wait stalls only its own pipe, so one that comes before its set in the program is no deadlock yet. It is one
as soon as the set is stuck behind it, the scalar pipe has to wait for it, or the kernel ends.
"""

from typing import NoReturn

from ututil_dumps.base.findings import Party
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault, Listener, Signal, Site

_Flag = tuple[str, str, int]  # source, target and id
_PAIR = "Pair each WaitFlag with one SetFlag of the same event and id"


class _Flags:
    def __init__(self) -> None:
        # Each set flag's line, and the unanswered waits that its set is stuck behind.
        self.raised: dict[_Flag, tuple[Site, frozenset[_Flag]]] = {}
        self.unanswered: dict[_Flag, Site] = {}
        self.stalled: dict[str, frozenset[_Flag]] = {}  # by pipe: the unanswered waits that hold it up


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
            core.report(
                "deadlock",
                f"{_name(key)} is set again before it was awaited; a flag is one bit, so a wait will hang",
                pipe=source,
                other=Party("SetFlag sets it first", core.core_id.block, source, *flags.raised[key][0]),
                fix=f"{_PAIR}. Flags in flight together need different ids: AllocEventID gives those.",
            )
        flags.raised[key] = core.site, behind

    def on_wait_flag(self, core: Core, source: str, target: str, flag: int) -> None:
        _check_id(core, flag)
        if source == target:
            return
        flags, key = core.state(_Flags), (source, target, flag)
        if key in flags.raised:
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


def _answer(flags: _Flags, key: _Flag, behind: frozenset[_Flag]) -> None:
    """Whatever waited for this flag now waits for what its set is stuck behind."""

    def replaced(waits: frozenset[_Flag]) -> frozenset[_Flag]:
        return waits - {key} | behind if key in waits else waits

    del flags.unanswered[key]
    flags.stalled = {pipe: replaced(waits) for pipe, waits in flags.stalled.items()}
    flags.raised = {each: (site, replaced(waits)) for each, (site, waits) in flags.raised.items()}


def _require_all_answered(core: Core) -> None:
    for key in core.state(_Flags).unanswered:
        _hang(core, key, "nothing sets it")


def _hang(core: Core, key: _Flag, reason: str) -> NoReturn:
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


def _name(key: _Flag) -> str:
    return "flag {}_{} {}".format(*key)


def _check_id(core: Core, flag: int) -> None:
    if not 0 <= flag < core.chip.event_ids:
        core.report(
            "invalid-argument",
            f"the event id is {flag}; {core.chip.name} has ids 0 to {core.chip.event_ids - 1}",
            fix="Take ids from FetchEventID or AllocEventID.",
        )

"""A block's cube core and a vector core touch the same bytes of UB, L1 or SSBUF, and no flag orders them.

The pipe check records each core's accesses. This one reads those records, once a memory has been reached by
a core that does not own it.
"""

from collections.abc import Iterator

from ututil_simulators.emulator.checks.state.clocks import PIPE, SCALAR, VECTOR, Clocks
from ututil_simulators.emulator.checks.state.history import READ, WRITE, History, rewrites_same
from ututil_simulators.emulator.checks.state.places import describe, name_of
from ututil_simulators.emulator.checks.state.scalars import scalar_groups
from ututil_simulators.emulator.checks.state.visits import Visit, surely_used, visits_to
from ututil_simulators.emulator.machine.batch import Batch
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.partners import Reached
from ututil_simulators.emulator.machine.turns import Repeats


class _Scalars(dict[tuple[Memory, str], History]):
    """A core's scalar accesses to UB and SSBUF, by kind. The pipe check has no use for most of them."""

    def steady_state(self) -> object:
        return len(self)


class BlockRaceCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._shares = machine.launch.chip.cores_share and len(machine.core_ids) > 1

    def on_instruction(self, event: Event) -> None:
        for effect in event.effects if self._shares else ():
            if Reached in effect.dst.memory.notes:
                _check(event, effect.dst, WRITE, effect)
            for source in effect.sources:
                if Reached in source.memory.notes:
                    _check(event, surely_used(source) if effect.dst.memory.space == "REG" else source, READ)

    on_thread_event = on_instruction

    def on_batch_offered(self, core: Core, batch: Batch) -> bool:
        ub = core.memory("UB")
        return Reached not in ub.notes or not any(
            visit.history.find_since(span, known)
            for kind, spans in ((READ, batch.loaded), (WRITE, batch.stored))
            for visit, known in _unordered(core, VECTOR, ub, kind)
            for span in spans
        )

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        memory = accesses.memory
        if not self._shares or memory.space == "GM":
            return
        own = core.state(_Scalars)
        for event, operand, written, _ in scalar_groups(core, accesses):
            kind = WRITE if written else READ
            if Reached in memory.notes:
                _check(event, operand, kind)
            if (memory, kind) not in own:
                own[memory, kind] = History(memory)
                visits_to(memory).append(Visit(core.core_id, SCALAR, kind, own[memory, kind]))
            own[memory, kind].add(event, operand)

    def on_repeats(self, core: Core, repeats: Repeats) -> None:
        for history in core.state(_Scalars).values() if self._shares and not repeats.core_offset else ():
            history.move_on(repeats)


def _unordered(core: Core, pipe: int, memory: Memory, kind: str) -> Iterator[tuple[Visit, int]]:
    """Other cores' visits that may clash, each with the last of its ticks that this pipe has waited for."""
    clocks = core.state(Clocks)
    for visit in visits_to(memory):
        if visit.core_id is not core.core_id and (kind != READ or visit.kind != READ):
            known = clocks.known_of(pipe, visit.core_id, visit.pipe)
            if visit.history.tick > known:
                yield visit, known


def _check(event: Event, operand: Operand, kind: str, effect: Effect | None = None) -> None:
    if operand.low == operand.high:
        return
    races = [
        (clash, visit.kind)
        for visit, known in _unordered(event.core, PIPE[event.pipe], operand.memory, kind)
        if (clash := visit.history.find_since(operand, known))
    ]
    if not races:
        return
    event.core.regular = False
    clash, other_kind = max(races, key=lambda race: race[0].tick)
    earlier = clash.actor
    harmless = effect and all(other == WRITE and rewrites_same(effect, each) for each, other in races)
    event.report(
        "core-race",
        f"{event.name} on {event.core.core_id.label} {kind} {describe(operand, *clash.extent(operand))}, "
        f"which {earlier.core_id.label} {'also ' * (kind == other_kind)}{other_kind}; nothing orders the two"
        + "; both write the same values here"
        * bool(harmless),
        "warning" if harmless else "error",
        buffer=name_of(operand),
        other=earlier.party(f"{other_kind} them"),
        fix="Order the two with CrossCoreSetFlag on the pipe of the access that must come first, "
        "and CrossCoreWaitFlag on the pipe of the other.",
    )

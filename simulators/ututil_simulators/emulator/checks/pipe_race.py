"""Two pipes of one core, or two instructions of one pipe, touch the same bytes and nothing orders them.

The compiler's auto-sync orders vector after vector, and the scalar pipe against the others. It never orders
the copy pipes against the vector pipe or against themselves.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.findings import Severity
from ututil_simulators.emulator.checks.state.clocks import ALWAYS, PIPE, SCALAR, VECTOR, Clocks
from ututil_simulators.emulator.checks.state.history import (
    READ,
    UPDATE,
    WRITE,
    Clash,
    History,
    kind_of,
    rewrites_same,
)
from ututil_simulators.emulator.checks.state.places import describe, name_of
from ututil_simulators.emulator.checks.state.scalars import UnusedLoads, scalar_groups
from ututil_simulators.emulator.checks.state.visits import Visit, surely_used, visits_to
from ututil_simulators.emulator.machine.batch import Batch, Several, Single, Stream, buffer_number, span_of
from ututil_simulators.emulator.machine.core import Core, CoreId
from ututil_simulators.emulator.machine.events import Effect, Event, Listener, ScalarAccesses, Site
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.turns import Move, Repeats

_REFILL = "fills"  # with the value that is there already
_DONE = {READ: "read", WRITE: "written", UPDATE: "updated", _REFILL: "filled"}
# The documents ask for a barrier or a flag in these cases too, but shipped operators do without.
_LONGER_THAN_PIPE = 32 * 256  # bytes: a result takes some 22 cycles, and a repeat is issued in each
_SETTLING_CALLS = 2
# The pairs of pipes for which HardEvent has no member.
_WITHOUT_EVENT = ("S_M", "S_MTE1", "S_FIX", "M_MTE3", "MTE1_S", "MTE3_M", "MTE3_FIX")
_QUEUES = {
    ("MTE2", "V"): "Pass the tensor through EnQue and DeQue of a VECIN queue",
    ("V", "MTE3"): "Pass the tensor through EnQue and DeQue of a VECOUT queue",
    ("V", "MTE2"): "Free the tensor after its last use and take the next from AllocTensor of a VECIN queue",
    ("MTE3", "V"): "Free the tensor after its last use and take the next from AllocTensor of a VECOUT queue",
    ("MTE2", "MTE3"): "Pass the tensor through a TQueBind from VECIN to VECOUT",
}


class _Route(NamedTuple):
    """For one pipe's accesses of one kind to one memory: their history, and those they can race with."""

    own: History
    rivals: list[tuple[History, int, str]]  # each with its pipe and kind


class _Routes(dict[tuple[Memory, int, str], _Route]):
    """One core's, by memory, pipe and kind."""

    def __init__(self, clocks: Clocks, core_id: CoreId) -> None:
        self.clocks, self._core_id = clocks, core_id
        self._by_memory: dict[Memory, list[tuple[_Route, int, str]]] = {}

    def steady_state(self) -> object:
        """Its histories follow from the calls."""
        return len(self)

    def __missing__(self, key: tuple[Memory, int, str]) -> _Route:
        memory, pipe, kind = key
        route = self[key] = _Route(History(memory), [])
        if memory.space in ("UB", "L1"):
            visits_to(memory).append(Visit(self._core_id, pipe, kind, route.own))
        siblings = self._by_memory.setdefault(memory, [])
        siblings.append((route, pipe, kind))
        for other, other_pipe, other_kind in siblings:
            in_order = other_pipe == pipe and self.clocks.keeps_order(pipe)
            if (other_kind != kind or kind == WRITE) and not in_order:
                route.rivals.append((other.own, other_pipe, other_kind))
                if other is not route:
                    other.rivals.append((route.own, pipe, kind))
        return route


class PipeRaceCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._cores: dict[Core, _Routes] = {}
        self._hears_threads = False
        self._first_rivals: dict[tuple[Site, str, Severity], Site] = {}

    def on_core_start(self, core: Core) -> None:
        self._cores[core] = _Routes(core.state(Clocks), core.core_id)

    def on_core_end(self, core: Core) -> None:
        del self._cores[core]

    def on_instruction(self, event: Event) -> None:
        pipe, routes = PIPE[event.pipe], self._cores[event.core]
        known = routes.clocks.local[pipe]
        touched = []
        for effect in event.effects:
            if effect.atomic:  # which lists its destination as its first source too
                kind, operands = UPDATE, effect.sources
            elif effect.dst.memory.space == "REG":
                kind, operands = READ, tuple(map(surely_used, effect.sources))
            elif not effect.sources and effect.compute and event.core.observe(partial(_refills, effect)):
                kind, operands = _REFILL, (effect.dst,)
            else:
                kind, operands = WRITE, (effect.dst, *effect.sources)
            for operand in operands:
                low, high = operand.low, operand.high
                if low < high and operand.memory.space != "REG":
                    own, rivals = routes[operand.memory, pipe, kind]
                    for history, other, _ in rivals:
                        if (
                            low < history.high
                            and history.low < high
                            and history.tick > known[other]
                            and history.near_since(operand, known[other])
                        ):
                            self._check(event, effect, operand, kind)
                            break
                    touched.append((own, operand))
                kind = READ
        for history, operand in touched:
            history.add(event, operand)

    def on_batch_offered(self, core: Core, batch: Batch) -> bool:
        routes, ub = self._cores[core], core.memory("UB")
        known = routes.clocks.local[VECTOR]
        return routes.clocks.keeps_order(VECTOR) and not any(
            history.find_since(span, known[other])
            for kind, spans in ((READ, batch.stream.note(_read_spans)), (WRITE, batch.stored))
            for history, other, _ in routes[ub, VECTOR, kind].rivals
            for span in spans
        )

    def on_batch(self, core: Core, batch: Batch) -> None:
        routes, event = self._cores[core], Event(core, self.machine.tick, core.site, "V", core.call, (), ())
        for kind, accesses in batch.stream.note(_by_buffer):
            routes[core.memory("UB"), VECTOR, kind].own.add(event, accesses)

    def on_repeats(self, core: Core, repeats: Repeats) -> None:
        if repeats.core_offset:
            return
        routes = self._cores[core]
        in_gm: dict[History, list[Move]] = {}
        for move in repeats.turn.moves:
            if not move.scalar and (kind := kind_of(move)):  # a load is over at once
                in_gm.setdefault(routes[move.operand.memory, PIPE[move.event.pipe], kind].own, []).append(
                    move
                )
        for (memory, _, _), (history, _) in routes.items():
            if memory.space == "GM":
                history.add_repeats(repeats, in_gm.get(history, ()))
            else:
                history.move_on(repeats)

    def on_thread_event(self, event: Event) -> None:
        self._hears_threads = True
        self.on_instruction(event)
        self._hears_threads = False

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        routes = self._cores[core]
        clocks, automatic = routes.clocks, self.machine.launch.auto_sync or core.core_id.unit == "cube"
        for event, operand, written, _ in scalar_groups(core, accesses):
            kind = WRITE if written else READ
            own, rivals = routes[accesses.memory, SCALAR, kind]
            if automatic:
                # The flag that the compiler puts before the access orders everything after it too.
                for history, other, _ in rivals:
                    known = clocks.local[SCALAR][other]
                    if history.tick > known and history.near_since(operand, known):
                        clocks.join(SCALAR, clocks.stamp(other, accesses.tick))
                continue
            self._check(event, None, operand, kind)
            # A load is over before the next instruction is issued, so only stores can be overtaken.
            if written:
                own.add(event, operand)

    def _check(self, event: Event, effect: Effect | None, operand: Operand, kind: str) -> None:
        """Of several rivals only the latest is reported, since waiting for it mostly settles the others."""
        pipe, routes = PIPE[event.pipe], self._cores[event.core]
        known, races = routes.clocks.local[pipe], []
        for history, other, other_kind in routes[operand.memory, pipe, kind].rivals:
            if clash := history.find_since(operand, known[other]):
                excuse = ""
                if event.pipe == clash.actor.pipe == "V" and kind != READ:
                    excuse = "; in practice the vector pipe writes in order"
                elif event.pipe == clash.actor.pipe == "V" and _trails_far(history, operand, clash):
                    excuse = "; at this length the start is written long before it is read"
                elif event.pipe == clash.actor.pipe == "V" and _waited_since(known, clash.tick):
                    excuse = "; here the vector pipe waits for a copy pipe between the two"
                elif pipe == SCALAR and kind == READ and _is_unused(event):
                    excuse = "; nothing seems to use this value"
                elif other == SCALAR and self._hears_threads and operand.memory.space == "UB":
                    excuse = "; in practice the store is done by the time that threads start"
                elif other == SCALAR and _has_settled(routes, operand, clash, known[VECTOR]):
                    excuse = "; here the vector calls between the two give the store time"
                elif _REFILL in (kind, other_kind) and (kind, other_kind) != (WRITE, _REFILL):
                    excuse = "; the fill changes no byte here"
                elif effect and kind == WRITE and other_kind != READ and rewrites_same(effect, clash):
                    excuse = "; both write the same values here"
                elif effect and kind == WRITE and _reloads(effect, clash):
                    excuse = "; the copy changes no byte here"
                races.append((clash, other_kind, excuse))
        if not races:
            return
        event.core.regular = False  # the excuses depend on values
        clash, other_kind, excuse = max(races, key=lambda race: (not race[2], race[0].tick))
        earlier, name = clash.actor, name_of(operand)
        severity: Severity = "warning" if excuse else "error"
        # One missing flag leaves every later use unordered too; the first says it all.
        if self._first_rivals.setdefault((earlier.site, name, severity), event.site) == event.site:
            event.report(
                "pipe-race",
                f"{event.name} on {event.pipe} {kind} {describe(operand, *clash.extent(operand))}, which "
                f"{earlier.name} on {earlier.pipe} may not have {_DONE[other_kind]} yet{excuse}",
                severity,
                buffer=name,
                other=earlier.party(f"{other_kind} them"),
                fix=_fix(earlier.pipe, event.pipe, operand),
            )


def _is_unused(load: Event) -> bool:
    return (load.site.file, load.site.line) in load.core.state(UnusedLoads).lines


def _trails_far(writes: History, read: Operand, clash: Clash) -> bool:
    """Whether a vector call reads from the start of a result that is longer than the pipe is deep."""
    last = writes.find(read, lambda _, tick: tick == clash.tick)
    return read.contiguous and last is not None and len(last.offsets) >= _LONGER_THAN_PIPE


def _waited_since(known: list[int], tick: int) -> bool:
    """Whether the pipe has waited for a flag that a copy pipe was told to set after this tick."""
    return max(known[PIPE["MTE2"]], known[PIPE["MTE3"]]) >= tick


def _has_settled(routes: _Routes, operand: Operand, store: Clash, vector_done: int) -> bool:
    """Whether this instruction waits for several vector calls that were issued after a scalar store."""
    if operand.memory.space != "UB" or vector_done == ALWAYS:
        return False
    return routes[operand.memory, VECTOR, WRITE].own.count_between(store.tick, vector_done) >= _SETTLING_CALLS


def _refills(fill: Effect) -> bool:
    """Not in GM, where an output holds zeros only here."""
    dst = fill.dst
    if fill.compute is None or dst.memory.space != "UB" or not dst.contiguous or dst.low == dst.high:
        return False
    value, held = np.asarray(fill.compute()), dst.memory.data[dst.low : dst.high]
    if value.size != 1:
        return False
    element = value.astype(dst.dtype).tobytes()
    return held[: len(element)].tobytes() == element and held.tobytes() == element * (
        len(held) // len(element)
    )


def _reloads(effect: Effect, clash: Clash) -> bool:
    """Whether a copy brings the same data again. Data of one value proves nothing."""
    if effect.flow != "bits" or effect.dst.memory.space == "GM" or not rewrites_same(effect, clash):
        return False
    values = effect.dst.load()
    return bool((values != values.flat[0]).any())


def _by_buffer(stream: Stream) -> list[tuple[str, Several]]:
    parts: dict[tuple[str, object], list[tuple[int, Single, Operand]]] = {}
    for position, single, operand, written, _ in stream.accesses:
        part = len(stream.singles) - 1 - position, single, operand if written else surely_used(operand)
        parts.setdefault((WRITE if written else READ, buffer_number(operand)), []).append(part)
    return [(kind, Several(each)) for (kind, _), each in parts.items()]


def _read_spans(stream: Stream) -> list[Operand]:
    return [span_of([accesses]) for kind, accesses in stream.note(_by_buffer) if kind == READ]


def _fix(first: str, second: str, operand: Operand) -> str:
    if first == second:
        return f"Put PipeBarrier<PIPE_{first}>() between the two."
    if f"{first}_{second}" in _WITHOUT_EVENT:
        return "Put PipeBarrier<PIPE_ALL>() between the two."
    flags = f"SetFlag and WaitFlag<HardEvent::{first}_{second}> between the two."
    by_queue = operand.memory.space == "UB" and _QUEUES.get((first, second))
    return f"{by_queue}, or put {flags}" if by_queue else f"Put {flags}"

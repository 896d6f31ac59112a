"""Decides whether the listeners need hear calls again that repeat ones which they have heard."""

import functools
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ututil_simulators.emulator.loops.snapshot import snapshot
from ututil_simulators.emulator.loops.traffic import Traffic
from ututil_simulators.emulator.machine.batch import Batch
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses, Signal
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.turns import Move, Turn

# Hooks that tell only of a core's own state. Calls in which any other is heard are not repeated.
_OWN_STATE = {
    "on_address",  # the core notes it itself
    "on_alloc",
    "on_barrier",
    "on_buffer_set",
    "on_buffer_wait",
    "on_implied_wait",
    "on_queue_return",
    "on_set_flag",
    "on_wait_flag",
}
# A skipped turn would not have called these; a skipped core would have, or have had more to show at its end.
_ONCE_A_CORE = {"on_core_end", "on_new_call", "on_new_effects"}
_NOT_OF_CALLS = {
    "on_core_start",
    "on_finish",
    "on_unreachable",
    "on_batch_offered",
    "on_turn",
    "on_turn_end",
    "on_repeats",
}
_EVERY_TURN = {name for name in vars(Listener) if name.startswith("on_")} - _ONCE_A_CORE - _NOT_OF_CALLS
_MOST_LOADS = 256  # of GM in one batch


@dataclass(slots=True)
class Heard:
    """What a core has done since someone last emptied this."""

    events: list[Event] = field(default_factory=list)
    loads: list[ScalarAccesses] = field(default_factory=list)  # from inputs
    of_block: bool = False  # registers or signals had a part in it, which only a whole block repeats


class TurnWatcher(Listener):
    """The launch's last listener, if repeated calls may be skipped."""

    ignores_registers = True

    def __init__(self, machine: Machine, checks: Sequence[type[Listener]]) -> None:
        """`checks` need not say that they can do without repeated calls; other listeners must."""
        super().__init__(machine)
        self._checks = tuple(checks)
        self.traffic: dict[Memory, Traffic] = {}
        self.heard: dict[Core, Heard] = {}
        self._model: tuple[list[Core], list[Any]] | None = None  # a block, and how it found the launch
        self._signals: set[Signal] = set()  # that it has sent
        self._last_findings: dict[Core, list[Hashable]] = {}
        # If that block has ended and left the launch as it was: the findings of each core's end.
        self.ended: tuple[list[Core], dict[Core, list[Hashable]]] | None = None

    @functools.cached_property
    def skips_turns(self) -> bool:
        return not any(_overrides(each, _EVERY_TURN) for each in self._strangers)

    @functools.cached_property
    def skips_cores(self) -> bool:
        return not any(_overrides(each, _ONCE_A_CORE) for each in self._strangers)

    @property
    def _strangers(self) -> list[Listener]:
        """The listeners that know nothing of skipping."""
        return [
            each
            for each in self.machine.listeners[:-1]
            if not isinstance(each, self._checks) and not _overrides(each, {"on_repeats"})
        ]

    @functools.cached_property
    def _hearing(self) -> list[Listener]:
        hooks = _EVERY_TURN | _ONCE_A_CORE
        return [each for each in self.machine.listeners[:-1] if _overrides(each, hooks)]

    def begin_turn(self, core: Core, handles: Iterable[object]) -> Turn:
        """`handles` are the objects that the kernel holds, such as its queues."""
        turn = Turn(self.machine.tick)
        for hook in core.hooks.on_turn:
            hook(core, turn)
        turn.notes[TurnWatcher] = self._snapshot(core, handles)
        return turn

    def is_steady(self, core: Core, turn: Turn, handles: Iterable[object]) -> bool:
        """Whether a loop's turn has left all as it found it, so that the next would be heard as it was."""
        before = turn.notes.pop(TurnWatcher)
        return self.end_turn(core, turn) and self._snapshot(core, handles) == before

    def end_turn(self, core: Core, turn: Turn) -> bool:
        turn.ticks = self.machine.tick - turn.start
        for hook in core.hooks.on_turn_end:
            hook(core, turn)
        return turn.steady

    def allows(self, core: Core, moves: Sequence[Move]) -> bool:
        """Whether they are harmless in bounds, if they keep to untouched bytes of what they write."""
        written = {move.operand.memory for move in moves if move.written}
        read = {move.operand.memory for move in moves} - written
        return (
            all(move.operand.low >= 0 and move.operand.high <= move.operand.memory.size for move in moves)
            and all(self.traffic[memory].mapped for memory in written)
            and not any(self.traffic[memory].written for memory in read)
            and not any(move.scalar and move.operand.memory in written for move in moves)
            and all(each.allows_moves(core, moves) for each in self._hearing)
        )

    def begin_model(self, cores: list[Core]) -> None:
        """Later blocks may repeat this one, if it changes nothing that they would see."""
        self._model, self._signals, self._last_findings = (cores, self._snapshot(None, ())), set(), {}

    def drop_model(self, cores: list[Core]) -> None:
        if self._model and self._model[0] is cores:
            self._model, self._signals = None, set()

    def on_core_end(self, core: Core) -> None:
        self.heard.pop(core, None)
        findings = self.machine.findings.take_journal()
        if self._model and core.is_model:
            cores, before = self._model
            self._last_findings[core] = findings
            if len(self._last_findings) == len(cores):
                if all(each.regular for each in cores) and self._snapshot(None, ()) == before:
                    self.ended = cores, self._last_findings
                self.drop_model(cores)

    def _snapshot(self, core: Core | None, handles: Iterable[object]) -> list[Any]:
        """Without a core, of what all cores share."""
        machine = self.machine
        memories = [*self.traffic, *(core.memories() if core else ())]
        roots = [
            *machine.states(),
            *self._hearing,
            *(note for each in memories for note in each.notes.values()),
        ]
        if core:
            roots += *core.states(), core.buffers, len(machine.printed[core.core_id.label]), *handles
        return snapshot(core, roots)

    def on_instruction(self, event: Event) -> None:
        if heard := self.heard.get(event.core.client or event.core):
            heard.events.append(event)
        if event.pipe != "V":
            for effect in event.effects:
                for operand in (effect.dst, *effect.sources):
                    if operand.memory.space == "GM":
                        self._traffic(operand.memory).add(
                            operand,
                            written=operand is effect.dst,
                            atomic=effect.atomic and operand is effect.dst,
                        )

    def on_batch(self, core: Core, batch: Batch) -> None:
        if heard := self._of_block(core):
            heard.events.append(Event(core, self.machine.tick, core.site, "V", "", (), batch.effects))

    def on_vector_function(self, core: Core, mark: str) -> None:
        self._of_block(core)

    def on_cross_set(self, core: Core, pipe: str, signal: Signal) -> None:
        self._of_block(core)
        if core.is_model:
            self._signals.add(signal)

    def on_cross_wait(self, core: Core, pipe: str, signals: Sequence[Signal]) -> None:
        self._of_block(core)
        core.regular &= not core.is_model or self._signals.issuperset(signals)

    def _of_block(self, core: Core) -> Heard | None:
        if heard := self.heard.get(core.client or core):
            heard.of_block = True
        return heard

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        memory = accesses.memory
        if memory.space != "GM":
            core.regular &= memory.space == "UB"
            return
        traffic = self._traffic(memory)
        traffic.mapped = False
        traffic.written = traffic.written or bool(np.count_nonzero(accesses.written))
        if traffic.written or (memory.role != "argument" and len(accesses.offsets) > _MOST_LOADS):
            core.regular = False
        elif memory.role == "input" and (heard := self.heard.get(core)):
            heard.loads.append(accesses)
        elif memory.role != "argument":
            core.regular = False

    def on_thread_event(self, event: Event) -> None:
        (effect,) = event.effects
        if (memory := effect.dst.memory).space == "GM":
            traffic = self._traffic(memory)
            traffic.mapped, traffic.written = False, traffic.written or effect.dst.low < effect.dst.high

    def _traffic(self, memory: Memory) -> Traffic:
        return self.traffic.get(memory) or self.traffic.setdefault(memory, Traffic(memory))


def watcher_of(machine: Machine) -> TurnWatcher | None:
    """None if every call must be heard."""
    last = machine.listeners[-1] if machine.listeners else None
    return last if isinstance(last, TurnWatcher) and last.skips_turns else None


def _irregular(self: TurnWatcher, core: Core, *_: Any) -> None:
    core.regular = False


for _name in _EVERY_TURN - _OWN_STATE - {"on_effect", *vars(TurnWatcher)}:
    setattr(TurnWatcher, _name, _irregular)


def _overrides(listener: Listener, names: set[str]) -> bool:
    kinds = type(listener).__mro__
    return any(not names.isdisjoint(vars(kind)) for kind in kinds if kind is not Listener)

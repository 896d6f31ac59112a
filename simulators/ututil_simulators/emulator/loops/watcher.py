"""Watches one turn of a loop, and decides whether the listeners need hear the turns that repeat it."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from ututil_simulators.emulator.loops.snapshot import snapshot
from ututil_simulators.emulator.loops.traffic import Traffic
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.turns import Turn

# Hooks that tell only of a core's own state. A turn in which any other is heard is not repeated.
_OWN_STATE = {
    "on_alloc",
    "on_barrier",
    "on_buffer_set",
    "on_buffer_wait",
    "on_implied_wait",
    "on_queue_return",
    "on_set_flag",
    "on_wait_flag",
}
# Hooks that a skipped turn would not have called.
_ONCE = {
    "on_core_start",
    "on_core_end",
    "on_finish",
    "on_new_call",
    "on_new_effects",
    "on_unreachable",
    "on_batch_offered",
}
_ABOUT_TURNS = {"on_turn", "on_repeats"}
_EVERY_TURN = {name for name in vars(Listener) if name.startswith("on_")} - _ONCE - _ABOUT_TURNS


class TurnWatcher(Listener):
    """The launch's last listener, if its loops may be skipped."""

    ignores_registers = True

    def __init__(self, machine: Machine, checks: Sequence[type[Listener]]) -> None:
        """`checks` need not say that they can do without repeated turns; other listeners must."""
        super().__init__(machine)
        self._checks = tuple(checks)
        self.traffic: dict[Memory, Traffic] = {}
        # For the cores that are being watched: their latest instructions, and how the turn found things.
        self._events: dict[Core, list[Event]] = {}
        self._before: dict[Core, list[Any]] = {}

    @functools.cached_property
    def can_skip(self) -> bool:
        return all(
            each is self or isinstance(each, self._checks) or not _hears_every_turn(each)
            for each in self.machine.listeners
        )

    def begin(self, core: Core, handles: Iterable[object]) -> Turn:
        """`handles` are the objects that the kernel holds, such as its queues."""
        turn = Turn(self.machine.tick)
        for hook in core.hooks.on_turn:
            hook(core, turn)
        self._events[core], self._before[core], core.regular = [], self._snapshot(core, handles), True
        return turn

    def take_events(self, core: Core) -> list[Event]:
        events, self._events[core] = self._events[core], []
        return events

    def forget(self, core: Core) -> None:
        self._events.pop(core, None)
        self._before.pop(core, None)

    def on_core_end(self, core: Core) -> None:
        self.forget(core)

    def end(self, core: Core, turn: Turn, handles: Iterable[object]) -> bool:
        """Whether the turn has left all as it found it, so that the next would be heard just as it was."""
        turn.ticks = self.machine.tick - turn.start
        written = {move.operand.memory for move in turn.moves if move.written}
        for move in turn.moves:
            memory = move.operand.memory
            traffic = self.traffic[memory]
            if move.written:
                if not traffic.mapped:
                    return False
            elif traffic.written or memory in written:
                return False
        return (
            core.regular
            and all(each.allows_repeats(core, turn) for each in self.machine.listeners)
            and self._snapshot(core, handles) == self._before[core]
        )

    def _snapshot(self, core: Core, handles: Iterable[object]) -> list[Any]:
        machine = self.machine
        others = [each for each in machine.listeners if each is not self and _hears_any_turn(each)]
        notes = [memory.notes for memory in (*core.memories(), *self.traffic) if memory.notes]
        counts = machine.findings.added, len(machine.printed[core.core_id.label])
        return snapshot(
            core, [counts, core.states(), core.buffers, machine.states(), *handles, *others, *notes]
        )

    def on_instruction(self, event: Event) -> None:
        if event.core in self._events:
            self._events[event.core].append(event)
        if event.pipe != "V":
            for effect in event.effects:
                for operand in (effect.dst, *effect.sources):
                    if operand.memory.space == "GM":
                        self._traffic(operand.memory).add(operand, operand is effect.dst)

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        memory = accesses.memory
        if memory.space == "GM":
            traffic = self._traffic(memory)
            traffic.mapped, traffic.written = False, traffic.written or bool(accesses.written.any())
            if memory.role != "argument" or traffic.written:
                core.regular = False

    def on_thread_event(self, event: Event) -> None:
        (effect,) = event.effects
        if (memory := effect.dst.memory).space == "GM":
            traffic = self._traffic(memory)
            traffic.mapped, traffic.written = False, traffic.written or effect.dst.low < effect.dst.high

    def _traffic(self, memory: Memory) -> Traffic:
        return self.traffic.get(memory) or self.traffic.setdefault(memory, Traffic(memory))


def watcher_of(machine: Machine) -> TurnWatcher | None:
    """None if every turn must be heard."""
    last = machine.listeners[-1] if machine.listeners else None
    return last if isinstance(last, TurnWatcher) and last.can_skip else None


def _irregular(self: TurnWatcher, core: Core, *_: Any) -> None:
    core.regular = False


for _name in _EVERY_TURN - _OWN_STATE - {"on_effect", *vars(TurnWatcher)}:
    setattr(TurnWatcher, _name, _irregular)


def _overrides(listener: Listener, name: str) -> bool:
    return getattr(type(listener), name) is not getattr(Listener, name)


def _hears_any_turn(listener: Listener) -> bool:
    return any(_overrides(listener, name) for name in _EVERY_TURN)


def _hears_every_turn(listener: Listener) -> bool:
    return _hears_any_turn(listener) and not _overrides(listener, "on_repeats")

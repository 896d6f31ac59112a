"""Two cores touch the same bytes of GM, at least one of them writing, and nothing orders them."""

import functools
from collections.abc import Sequence

import numpy as np

from ututil_simulators.emulator.checks.state.clocks import ALWAYS, PIPE, SCALAR, Clocks, Stamp
from ututil_simulators.emulator.checks.state.history import (
    READ,
    UPDATE,
    WRITE,
    Clash,
    History,
    kind_of,
    rewrites_same,
)
from ututil_simulators.emulator.checks.state.places import describe
from ututil_simulators.emulator.checks.state.scalars import scalar_groups
from ututil_simulators.emulator.machine.core import Core, CoreId
from ututil_simulators.emulator.machine.events import Effect, Event, Listener, ScalarAccesses
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.polling import Polls
from ututil_simulators.emulator.machine.turns import Move, Repeats, Turn

_FLAG_BYTES = 64  # the most that a write may have to count as a flag
POLLED_BYTES = 128 * _FLAG_BYTES  # a flag for each core
_OWN_PART = (
    "Give each core its own part: check that the offset includes the core's, and that a length rounded up "
    "to 32 bytes does not reach into the next core's."
)


class SharedTraffic:
    """Every core's accesses to one memory."""

    def __init__(self, memory: Memory) -> None:
        self._length = len(memory.data)
        self.writes = History(memory)
        self.own = {WRITE: self.writes} | {kind: History(memory, shared=True) for kind in (READ, UPDATE)}
        self.rivals = {
            kind: [(history, other) for other, history in self.own.items() if other != kind or kind == WRITE]
            for kind in self.own
        }
        # The last small writes, by their place: for each core and first byte, the end, tick, pipe and stamp.
        self.flags: dict[int, dict[tuple[CoreId, int], tuple[int, int, str, Stamp]]] = {}

    def steady_state(self) -> None:
        """A loop's turns are skipped only while they touch bytes that have no part in it."""

    @functools.cached_property
    def stored(self) -> np.ndarray:
        """What scalar stores last wrote. They are heard of too late to read the old values from memory."""
        return np.zeros(self._length, np.uint8)


def shared_traffic(memory: Memory) -> SharedTraffic:
    return memory.notes.get(SharedTraffic) or memory.notes.setdefault(SharedTraffic, SharedTraffic(memory))


def find_unordered(event: Event, history: History, operand: Operand) -> Clash | None:
    """Other cores' accesses to the operand's bytes that may not be over when the event starts."""
    core_id = event.core.core_id
    if not history.near_others(operand, core_id):
        return None
    clocks, polls = event.core.state(Clocks), event.core.machine.state(Polls).sites
    return history.find(
        operand,
        lambda actor, tick: (
            actor.core_id is not core_id
            and not clocks.knows(event.pipe, actor.core_id, actor.pipe, tick)
            and tick not in clocks.polled
            and actor.site not in polls  # its first turns came before it was seen to poll
        ),
    )


class CoreRaceCheck(Listener):
    ignores_registers = True

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._alone = machine.launch.block_dim * len(machine.core_ids) == 1

    def on_instruction(self, event: Event) -> None:
        if self._alone or event.pipe == "V":
            return
        for effect in event.effects:
            # An atomic update lists its destination as its first source too.
            for source in effect.sources[1:] if effect.atomic else effect.sources:
                if source.memory.space == "GM":
                    _access(event, effect, source, READ)
            if effect.dst.memory.space == "GM":
                _access(event, effect, effect.dst, UPDATE if effect.atomic else WRITE)

    def allows_moves(self, core: Core, moves: Sequence[Move]) -> bool:
        """Not the reads of a loop that may be waiting for another core."""
        return self.machine.state(Polls).sites.isdisjoint(move.event.site for move in moves)

    def on_turn_end(self, core: Core, turn: Turn) -> None:
        """The stamps of its small writes. Of those to one place, the last overwrites the others anyway."""
        turn.notes[CoreRaceCheck] = stamps = {}
        for move in () if self._alone else turn.moves:
            memory, low, high = move.operand.memory, move.operand.low, move.operand.high
            if move.written and high - low <= _FLAG_BYTES and move.event.pipe != "V":
                stamps[move] = shared_traffic(memory).flags[low // _FLAG_BYTES][move.event.core.core_id, low][
                    -1
                ]

    def on_repeats(self, core: Core, repeats: Repeats) -> None:
        alike: dict[History, list[Move]] = {}
        for move in () if self._alone else repeats.turn.moves:
            if move.event.pipe != "V" and (kind := kind_of(move)):
                alike.setdefault(shared_traffic(move.operand.memory).own[kind], []).append(move)
        for history, moves in alike.items():
            history.add_repeats(repeats, moves)
        for move, stamp in repeats.turn.notes[CoreRaceCheck].items():
            _publish_repeats(repeats, move, stamp)

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        if self._alone or accesses.memory.space != "GM":
            return
        groups = scalar_groups(core, accesses)
        for event, operand, written, _ in groups:
            _access(event, None, operand, WRITE if written else READ)
        for _, operand, written, _ in groups:
            if written:
                operand.store(operand.load(), shared_traffic(accesses.memory).stored)


def _access(event: Event, effect: Effect | None, operand: Operand, kind: str) -> None:
    if operand.low == operand.high:
        return
    traffic = operand.memory.notes.get(SharedTraffic) or shared_traffic(operand.memory)
    if kind == READ:
        if operand.high - operand.low <= POLLED_BYTES and event.site in event.core.machine.state(Polls).sites:
            learn_from_flags(event, operand, traffic)
            return
    elif operand.high - operand.low <= _FLAG_BYTES:
        _publish(event, operand, traffic)
    for history, other_kind in traffic.rivals[kind]:
        if history.tick and (clash := find_unordered(event, history, operand)):
            _report(event, effect, operand, kind, clash, other_kind)
    traffic.own[kind].add(event, operand)


def unheard_flags(core: Core, pipe: str, memory: Memory, low: int, high: int) -> list[np.ndarray]:
    """The bytes of other cores' small writes to this span, which the pipe does not know to be done."""
    traffic, clocks = memory.notes.get(SharedTraffic), core.state(Clocks)
    if not traffic or not traffic.flags:
        return []
    cells = range(low // _FLAG_BYTES - 1, high // _FLAG_BYTES + 1)
    spans = {
        (start, end)
        for cell in (cells if len(cells) < len(traffic.flags) else traffic.flags)
        for (core_id, start), (end, tick, writer, _) in traffic.flags.get(cell, {}).items()
        if start < high and low < end and core_id is not core.core_id
        if tick not in clocks.polled and not clocks.knows(pipe, core_id, writer, tick)
    }
    return [memory.data[start:end] for start, end in spans]


def _publish(event: Event, operand: Operand, traffic: SharedTraffic) -> None:
    """A small write may be a flag. It vouches for what its pipe had waited for."""
    clocks, pipe = event.core.state(Clocks), PIPE[event.pipe]
    stamp = clocks.stamp(pipe, event.tick) if pipe == SCALAR else (clocks.local[pipe], clocks.remote[pipe])
    writes = traffic.flags.setdefault(operand.low // _FLAG_BYTES, {})
    writes[event.core.core_id, operand.low] = operand.high, event.tick, event.pipe, stamp


def _publish_repeats(repeats: Repeats, move: Move, heard: Stamp) -> None:
    """Each is stamped as the heard one was, so many ticks later."""
    event, first, flags = move.event, move.operand, shared_traffic(move.operand.memory).flags
    (known, remote), core = heard, repeats.cores[event.core]
    if repeats.core_offset and remote is not None:
        remote = core.state(Clocks).for_repeats(remote, repeats)
    known = [tick + repeats.core_offset if 0 < tick < ALWAYS else tick for tick in known]
    still, heard_at = repeats.turn.still + repeats.core_offset, event.tick + repeats.core_offset
    for shift, tick in zip(repeats.shifts[move], repeats.ticks_of(move), strict=True):
        stamp = [each + tick - heard_at if still < each < ALWAYS else each for each in known]
        writes = flags.setdefault((first.low + shift) // _FLAG_BYTES, {})
        writes[core.core_id, first.low + shift] = first.high + shift, tick, event.pipe, (stamp, remote)


def learn_from_flags(event: Event, operand: Operand, traffic: SharedTraffic) -> None:
    clocks = event.core.state(Clocks)
    for cell in range(operand.low // _FLAG_BYTES - 1, operand.high // _FLAG_BYTES + 1):
        for (core_id, low), (high, tick, _, stamp) in traffic.flags.get(cell, {}).items():
            if low < operand.high and operand.low < high and tick not in clocks.polled:
                clocks.polled.add(tick)
                clocks.learn(PIPE[event.pipe], core_id.label, stamp)


def _report(
    event: Event, effect: Effect | None, operand: Operand, kind: str, clash: Clash, other_kind: str
) -> None:
    memory, earlier = operand.memory, clash.actor
    message = (
        f"{event.name} on {event.core.core_id.label} {kind} {describe(operand, *clash.extent(operand))}, "
        f"which {earlier.core_id.label} {'also ' * (kind == other_kind)}{other_kind}; nothing orders the two"
    )
    both_write = kind == other_kind == WRITE
    traffic = shared_traffic(memory)
    # Each core builds the same table and reads it back. A read before the first store has its own finding.
    stores_again = effect is None and (kind, other_kind) == (WRITE, READ) and traffic.writes.covers(operand)
    if stores_again or (both_write and effect is None):
        stored = traffic.stored[clash.offsets]
        harmless = earlier.pipe == "S" and np.array_equal(stored, memory.data[clash.offsets])
    else:
        again = both_write or ((kind, other_kind) == (WRITE, READ) and traffic.writes.covers(operand))
        harmless = again and effect is not None and rewrites_same(effect, clash)
        # The documents have every core clear the whole workspace of SyncAll and IBSet.
        if harmless and both_write and memory.role != "output" and not memory.data[clash.offsets].any():
            return
    event.report(
        "core-race",
        message + "; both write the same values here" * harmless,
        "warning" if harmless else "error",
        buffer=memory.name,
        other=earlier.party(f"{other_kind} them"),
        fix=_OWN_PART if both_write else _order_fix(event, earlier.core_id.unit, earlier.pipe),
    )


def _order_fix(event: Event, earlier_unit: str, earlier_pipe: str) -> str:
    if not event.core.chip.split_cores:
        return "Put SyncAll, with its two workspaces, between the two."
    call = "SyncAll<false>()" if "cube" in (earlier_unit, event.core.core_id.unit) else "SyncAll()"
    # The scalar pipe sets no flag of its own; whatever it issues later follows its accesses.
    pipe = "MTE3" if earlier_pipe == "S" else earlier_pipe
    return f"Put {call} between the two, or a cross-core flag that is set on PIPE_{pipe}."

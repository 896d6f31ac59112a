"""Happens-before: for each pipe of each core, how much of every other pipe's work is certainly done.

Each pipe has a vector clock of ticks. Setting a flag takes a stamp of the source's clock, and waiting for it
joins that stamp into the target's. The order in which the emulator happened to run things plays no part.
"""

import sys
from collections import deque
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ututil_simulators.emulator.machine.core import Core, CoreId
from ututil_simulators.emulator.machine.events import PIPES, Listener, Signal
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.tensors import Buffer
from ututil_simulators.emulator.machine.turns import Repeats, Turn, attributes_but

PIPE = {name: index for index, name in enumerate(PIPES)}
SCALAR, VECTOR = PIPE["S"], PIPE["V"]
_EVERY_PIPE = range(len(PIPES))
ALWAYS = sys.maxsize

# A tick for each pipe of this core; and for other cores, if any was heard from, a row of them each.
Stamp = tuple[list[int], np.ndarray | None]


class Clocks:
    """One core's clocks. Their lists and arrays are shared, so they are replaced and never changed."""

    def __init__(self) -> None:
        self.local = [[0] * len(PIPES) for _ in PIPES]
        self.remote: list[np.ndarray | None] = [None] * len(PIPES)
        self.rows: dict[str, int] = {}  # each core's row in `remote`, by label
        self.polled: set[int] = set()  # the ticks of other cores' writes that it has waited for by polling

    def steady_state(self) -> object:
        """`Ordering.on_turn_end` compares the rest."""
        return attributes_but(self, "local", "remote", "rows")

    def stamp(self, pipe: int, now: int) -> Stamp:
        ticks = self.local[pipe].copy()
        ticks[pipe] = now
        return ticks, self.remote[pipe]

    def join(self, pipe: int, stamp: Stamp) -> None:
        """The scalar pipe issues all instructions, so whatever it waits for, every pipe waits for."""
        (a, b, c, d, e, f, g), remote = stamp
        before, joined = None, remote
        for each in _EVERY_PIPE if pipe == SCALAR else (pipe,):
            # Spelled out: this runs for every DeQue and AllocTensor, and map(max) is four times slower.
            h, i, j, k, m, n, o = self.local[each]
            self.local[each] = [
                a if a > h else h, b if b > i else i, c if c > j else j, d if d > k else k,
                e if e > m else m, f if f > n else n, g if g > o else o,
            ]  # fmt: skip
            if remote is not None:
                if self.remote[each] is not before:  # most pipes share one array
                    before, joined = self.remote[each], _joined(self.remote[each], remote)
                self.remote[each] = joined

    def learn(self, pipe: int, label: str, stamp: Stamp) -> None:
        """The pipe has seen a write that another core made with this stamp."""
        row, (ticks, remote) = self.rows.setdefault(label, len(self.rows)), stamp
        heard = np.zeros((len(self.rows), len(PIPES)), np.int32)
        heard[row] = ticks
        self.join(pipe, ([0] * len(PIPES), heard if remote is None else _joined(remote, heard)))

    def for_repeats(self, remote: np.ndarray, repeats: Repeats) -> np.ndarray:
        """What a model block's core knew of that block, as the repeating core knows it of its own."""
        rows = self.rows
        pairs = [
            (rows[heard.core_id.label], rows.setdefault(core.core_id.label, len(rows)))
            for heard, core in repeats.cores.items()
            if rows.get(heard.core_id.label, ALWAYS) < len(remote)
        ]
        own = np.zeros((len(rows), len(PIPES)), remote.dtype)
        for old, new in pairs:
            own[new] = np.where(remote[old] > 0, remote[old] + repeats.core_offset, remote[old])
        return own

    def keeps_order(self, pipe: int) -> bool:
        """Whether the pipe's own instructions need no barriers between them."""
        return self.local[pipe][pipe] == ALWAYS

    def knows(self, pipe: str, core_id: CoreId, other_pipe: str, tick: int) -> bool:
        """Whether another core's instruction is done before this pipe's next one starts."""
        return self.known_of(PIPE[pipe], core_id, PIPE[other_pipe]) >= tick

    def known_of(self, pipe: int, core_id: CoreId, other_pipe: int) -> int:
        """The last tick of another core's pipe that this pipe has waited for."""
        remote, row = self.remote[pipe], self.rows.get(core_id.label, ALWAYS)
        return int(remote[row, other_pipe]) if remote is not None and row < len(remote) else 0


def _joined(mine: np.ndarray | None, theirs: np.ndarray) -> np.ndarray:
    if mine is None or mine is theirs:
        return theirs
    short, long = (mine, theirs) if len(mine) <= len(theirs) else (theirs, mine)
    if not np.count_nonzero(short > long[: len(short)]):
        return long
    return np.concatenate([np.maximum(short, long[: len(short)]), long[len(short) :]])


class _Pending:
    def __init__(self) -> None:
        self.stamps: dict[Buffer, Stamp] = {}
        self.flags: dict[object, deque[Stamp]] = {}
        self.awaited: set[object] = set()  # flags whose wait was issued before their set

    def steady_state(self) -> object:
        waiting = {flag: len(stamps) for flag, stamps in self.flags.items()}
        return list(self.stamps), waiting, attributes_but(self, "stamps", "flags")


class Ordering(Listener):
    """Keeps `core.state(Clocks)` up to date. It reports nothing itself."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._cores: dict[Core, tuple[Clocks, _Pending]] = {}
        self._rows: dict[str, int] = {}
        self._signals: WeakKeyDictionary[Signal, tuple[int, Stamp]] = WeakKeyDictionary()
        self._last_meeting: tuple[Sequence[Signal], np.ndarray] | None = None

    def on_core_start(self, core: Core) -> None:
        clocks = core.state(Clocks)
        clocks.rows = self._rows
        self._cores[core] = clocks, _Pending()
        ordered_vector = self.machine.launch.auto_sync or core.chip.vector_in_order
        for pipe in (SCALAR, *([VECTOR] * ordered_vector)):
            clocks.local[pipe][pipe] = ALWAYS

    def on_core_end(self, core: Core) -> None:
        del self._cores[core]

    def steady_state(self) -> object:
        return attributes_but(self, "_rows", "_signals", "_last_meeting")

    def on_turn(self, core: Core, turn: Turn) -> None:
        turn.notes[Ordering] = self._all_stamps(core)

    def on_turn_end(self, core: Core, turn: Turn) -> None:
        if before := turn.notes.pop(Ordering, None):
            turn.steady &= self._have_moved_on(before, self._all_stamps(core), turn)

    @staticmethod
    def _have_moved_on(before: list[Stamp], now: list[Stamp], turn: Turn) -> bool:
        """Whether each tick has moved on by one turn, or is so old that it orders nothing in the loop."""
        if len(now) != len(before):
            return False
        still, moving = 0, ALWAYS
        for (earlier, earlier_remote), (later, remote) in zip(before, now, strict=True):
            if remote is not earlier_remote:
                return False
            for old, new in zip(earlier, later, strict=True):
                if new == old + turn.ticks:
                    moving = min(moving, old)
                elif new != old:
                    return False
                elif new != ALWAYS:
                    still = max(still, new)
        turn.still = still
        return still <= min(moving, turn.start - turn.ticks)

    def on_repeats(self, core: Core, repeats: Repeats) -> None:
        if repeats.core_offset:
            return
        (clocks, pending), still = self._cores[core], repeats.turn.still

        def later(ticks: list[int]) -> list[int]:
            return [tick + repeats.ticks if still < tick < ALWAYS else tick for tick in ticks]

        clocks.local[:] = map(later, clocks.local)
        pending.stamps = {key: (later(ticks), remote) for key, (ticks, remote) in pending.stamps.items()}
        for key, stamps in pending.flags.items():
            pending.flags[key] = deque((later(ticks), remote) for ticks, remote in stamps)

    def _all_stamps(self, core: Core) -> list[Stamp]:
        clocks, pending = self._cores[core]
        flags = [stamp for stamps in pending.flags.values() for stamp in stamps]
        return [*zip(clocks.local, clocks.remote, strict=True), *pending.stamps.values(), *flags]

    def on_set_flag(self, core: Core, source: str, target: str, flag: int) -> None:
        clocks, pending = self._cores[core]
        stamp, key = clocks.stamp(PIPE[source], self.machine.tick), (source, target, flag)
        if key in pending.awaited or source == target:
            pending.awaited.discard(key)
            clocks.join(PIPE[target], stamp)
        else:
            pending.flags.setdefault(key, deque()).append(stamp)

    def on_wait_flag(self, core: Core, source: str, target: str, flag: int) -> None:
        clocks, pending = self._cores[core]
        if stamps := pending.flags.get((source, target, flag)):
            clocks.join(PIPE[target], stamps.popleft())
        else:
            pending.awaited.add((source, target, flag))

    def on_buffer_set(self, core: Core, buffer: Buffer, source: str, target: str) -> None:
        clocks, pending = self._cores[core]
        pending.stamps[buffer] = clocks.stamp(PIPE[source], self.machine.tick)

    def on_buffer_wait(self, core: Core, buffer: Buffer, source: str, target: str) -> None:
        clocks, pending = self._cores[core]
        if stamp := pending.stamps.get(buffer):
            clocks.join(PIPE[target], stamp)

    def on_implied_wait(self, core: Core, source: str, target: str) -> None:
        clocks, _ = self._cores[core]
        clocks.join(PIPE[target], clocks.stamp(PIPE[source], self.machine.tick))

    def on_barrier(self, core: Core, pipe: str) -> None:
        clocks, _ = self._cores[core]
        if pipe == "ALL":
            clocks.join(SCALAR, self._stamp_all(clocks))
        elif not clocks.keeps_order(PIPE[pipe]):
            clocks.local[PIPE[pipe]], _ = clocks.stamp(PIPE[pipe], self.machine.tick)

    def on_cross_set(self, core: Core, pipe: str, signal: Signal) -> None:
        clocks, _ = self._cores[core]
        stamp = self._stamp_all(clocks) if pipe == "ALL" else clocks.stamp(PIPE[pipe], self.machine.tick)
        stamp[0][SCALAR] = self.machine.tick  # whether scalar stores have left the cache is another check
        self._signals[signal] = self._rows.setdefault(core.core_id.label, len(self._rows)), stamp

    def on_cross_wait(self, core: Core, pipe: str, signals: Sequence[Signal]) -> None:
        clocks, _ = self._cores[core]
        heard, row = self._heard_from(signals), self._rows.get(core.core_id.label, ALWAYS)
        own = heard[row].tolist() if row < len(heard) else [0] * len(PIPES)
        clocks.join(SCALAR if pipe == "ALL" else PIPE[pipe], (own, heard))

    def _heard_from(self, signals: Sequence[Signal]) -> np.ndarray:
        # Every core of a SyncAll gets the same signals.
        if self._last_meeting is None or self._last_meeting[0] != signals:
            heard = np.zeros((len(self._rows), len(PIPES)), np.int32)
            for signal in signals:
                row, (ticks, remote) = self._signals[signal]
                if remote is not None:
                    np.maximum(heard[: len(remote)], remote, out=heard[: len(remote)])
                heard[row] = np.maximum(heard[row], ticks)
            self._last_meeting = list(signals), heard
        return self._last_meeting[1]

    def _stamp_all(self, clocks: Clocks) -> Stamp:
        remote = None
        for each in clocks.remote:
            remote = remote if each is None else _joined(remote, each)
        return [self.machine.tick] * len(PIPES), remote

"""Who last touched each byte of a memory.

Accesses are first only listed, which is all that a tile loop needs: its questions are answered by the extent
of the whole history or by the last few entries. The list is folded into a shadow of the memory when it grows
long, or when a question needs an exact answer.
"""

import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.findings import Party
from ututil_simulators.emulator.checks.state.places import bounds_of
from ututil_simulators.emulator.machine.batch import Several
from ututil_simulators.emulator.machine.core import CoreId
from ututil_simulators.emulator.machine.events import Effect, Event, Site
from ututil_simulators.emulator.machine.memory import BLOCK, Memory
from ututil_simulators.emulator.machine.operands import Operand, Strided
from ututil_simulators.emulator.machine.turns import Move, Repeats

# The kinds of access, worded as findings tell them. An update is atomic.
READ, WRITE, UPDATE = "reads", "writes", "updates"
_LISTED = 2048
_CHEAP_SCAN = 16


def kind_of(move: Move) -> str | None:
    """None for the reading half of an update, which is no access of its own."""
    if move.atomic:
        return UPDATE if move.written else None
    return WRITE if move.written else READ


class Actor(NamedTuple):
    core_id: CoreId
    pipe: str
    site: Site
    name: str

    def party(self, did: str) -> Party:
        return Party(f"{self.name} {did}", self.core_id.block, self.pipe, *self.site)


class Clash(NamedTuple):
    actor: Actor  # of the latest access that clashes
    tick: int
    offsets: np.ndarray  # of the bytes at which any does

    def extent(self, operand: Operand) -> tuple[int, int]:
        return max(int(self.offsets.min()), operand.low), min(int(self.offsets.max()) + 1, operand.high)


_Entry = tuple[int, int, int, CoreId, str, Site, str]  # tick, low, high and the fields of an Actor


class _Repeated(Operand):
    """Stands in a history's list for the accesses to GM of many turns of a loop."""

    __slots__ = ("_core_ids", "_series", "tick")

    def __init__(self, repeats: Repeats, moves: Sequence[Move]) -> None:
        self.memory, self.buffer, self.contiguous = moves[0].operand.memory, None, False
        self._series = [(move, repeats.shifts[move], repeats.ticks_of(move)) for move in moves]
        self._core_ids = {heard: core.core_id for heard, core in repeats.cores.items()}
        self.low, self.high, self.tick = sys.maxsize, 0, 0
        for move, shifts, ticks in self._series:
            ends = (shifts[0], shifts[-1]) if type(shifts) is range else shifts
            self.low = min(self.low, move.operand.low + min(ends))
            self.high = max(self.high, move.operand.high + max(ends))
            self.tick = max(self.tick, ticks[-1])

    def near_since(self, low: int, high: int, known: int) -> bool:
        return any(
            _any_between(
                shifts[bisect_right(ticks, known) :], low - move.operand.high, high - move.operand.low
            )
            for move, shifts, ticks in self._series
        )

    @property
    def length(self) -> int:
        """What it costs to ask, against one plain entry."""
        return sum(1 if type(shifts) is range else len(shifts) for _, shifts, _ in self._series)

    def accesses(self) -> Iterator[tuple[int, Operand, CoreId, str, Site, str]]:
        for move, shifts, ticks in self._series:
            last = dict(zip(shifts, ticks, strict=True))  # of the accesses to one place, only that counts
            event = move.event
            actor = self._core_ids[event.core], event.pipe, event.site, event.name
            yield from ((tick, move.operand.moved(shift), *actor) for shift, tick in last.items())


def _any_between(shifts: Sequence[int], above: int, below: int) -> bool:
    if type(shifts) is range and shifts.step > 0:
        first = bisect_right(shifts, above)
        return first < len(shifts) and shifts[first] < below
    return any(above < shift < below for shift in shifts)


class History:
    """Accesses of one kind, such as the writes of one pipe."""

    def __init__(self, memory: Memory, *, shared: bool = False) -> None:
        """A `shared` history also keeps the last access by another core: readers do not replace readers."""
        self.tick = 0  # of the latest access
        self.low, self.high = sys.maxsize, 0
        self._size, self._shared = memory.size, shared
        # The core that made the latest accesses, and the extent of the history before it began.
        self._core_id: CoreId | None = None
        self._earlier = self.low, self.high
        # In order of time. A tile loop uses the same on-chip operands again, and only the last use counts.
        self._listed: dict[Operand, _Entry] = {}
        self._scanned = 0
        self._unfolded = 0  # what folding the skipped turns would cost, less what has been spent to avoid it
        # The shadow has a cell for each 2**shift bytes, which holds an index into `_ticks` and `_actors`.
        self._shift = BLOCK.bit_length() - 1
        self._shadows: list[np.ndarray] = []
        self._ticks = [0]
        self._actors: list[Actor] = []
        self._known_actors: dict[tuple[int, str, Site, str], Actor] = {}
        self._streak = 0  # the first index of the latest core's folded accesses

    def add(self, event: Event, operand: Operand) -> None:
        core_id, low, high, listed = event.core.core_id, operand.low, operand.high, self._listed
        self.tick = tick = event.tick
        if operand in listed:
            del listed[operand]
        else:
            if core_id is not self._core_id:
                self._core_id, self._earlier = core_id, (self.low, self.high)
            if low < self.low:
                self.low = low
            if high > self.high:
                self.high = high
            if len(listed) > _LISTED:
                self._prune(operand.memory)
                listed = self._listed
        listed[operand] = tick, low, high, core_id, event.pipe, event.site, event.name

    def add_repeats(self, repeats: Repeats, moves: Sequence[Move]) -> None:
        """The skipped turns' accesses to GM."""
        if moves:
            repeated, core = _Repeated(repeats, moves), repeats.cores[moves[0].event.core]
            self.add(Event(core, repeated.tick, core.site, "", "", (), ()), repeated)
            self._unfolded += 2 * repeats.count * len(moves)
            if len(repeats.cores) > 1:
                self._core_id = None  # several may have made them

    def move_on(self, repeats: Repeats) -> None:
        """On chip, the last turn's accesses have been made again."""
        since, by = repeats.start - repeats.turn.ticks, repeats.ticks
        if self.tick > since:
            self.tick += by
            for operand, entry in self._listed.items():
                if entry[0] > since:
                    self._listed[operand] = (entry[0] + by, *entry[1:])
            first = bisect_right(self._ticks, since)
            self._ticks[first:] = [tick + by for tick in self._ticks[first:]]

    def near_since(self, operand: Operand, known: int) -> bool:
        """False if no access after this tick overlaps the operand; true if one may."""
        low, high = operand.low, operand.high
        if low >= self.high or high <= self.low:
            return False
        scanned = 0
        for listed, entry in reversed(self._listed.items()):
            if entry[0] <= known:
                break
            if (
                entry[1] < high
                and low < entry[2]
                and (type(listed) is not Several or listed.touches(low, high))
                and (type(listed) is not _Repeated or listed.near_since(low, high, known))
            ):
                return True
            scanned += 1
        near = self._ticks[-1] > known
        if near:  # the answer must not depend on when the list was folded
            near = self._ticks[self._shadows[0][self._cells(operand)].max(initial=0)] > known
        if scanned > _CHEAP_SCAN:
            self._scanned += scanned
            if self._scanned > 32 * len(self._listed):  # by now the shadow would have been cheaper
                self._fold()
        return near

    def near_others(self, operand: Operand, core_id: CoreId) -> bool:
        """False if no access by another core overlaps the operand; true if one may."""
        low, high = self._earlier if core_id is self._core_id else (self.low, self.high)
        return operand.low < high and low < operand.high

    def find(self, operand: Operand, clashes: Callable[[Actor, int], bool]) -> Clash | None:
        """Among the last accesses to the operand's bytes, those for which `clashes(actor, tick)`."""
        # Skipped turns are many, and it is quicker to ask them than to fold them.
        if self._unfolded > 0:
            self._unfolded -= sum(each.length if type(each) is _Repeated else 1 for each in self._listed)
            if not self.near_since(operand, 0):
                return None
        self._fold()
        cells = self._cells(operand)
        for shadow in self._shadows:
            held = shadow[cells]
            heads = set(held[:1].tolist() + held[1:][held[1:] != held[:-1]].tolist()) - {0}
            if found := [index for index in heads if clashes(self._actors[index - 1], self._ticks[index])]:
                numbers = np.arange(cells.start, cells.stop) if isinstance(cells, slice) else cells
                starts = numbers[held == found[0] if len(found) == 1 else np.isin(held, found)] << self._shift
                offsets = (starts[:, None] + np.arange(1 << self._shift)).ravel()
                return Clash(self._actors[max(found) - 1], self._ticks[max(found)], offsets)
        return None

    def find_since(self, operand: Operand, known: int) -> Clash | None:
        """Among the last accesses to the operand's bytes, those after this tick."""
        if self.tick <= known or not self.near_since(operand, known):
            return None
        return self.find(operand, lambda _, tick: tick > known)

    def count_between(self, after: int, until: int) -> int:
        """How many instructions made an access in these ticks; fewer, where one was made again later."""
        folded = self._ticks[bisect_right(self._ticks, after) : bisect_right(self._ticks, until)]
        return len({*folded, *(entry[0] for entry in self._listed.values() if after < entry[0] <= until)})

    def covers(self, operand: Operand) -> bool:
        """Whether every byte of the operand that is in bounds has been touched."""
        self._fold()
        return bool(self._shadows[0][self._cells(operand)].all())

    def untouched(self, operand: Operand) -> np.ndarray:
        """The offsets of the operand's bytes that nothing has touched, and of some such bytes beside them."""
        self._fold()
        cells = self._cells(operand)
        numbers = np.arange(cells.start, cells.stop) if isinstance(cells, slice) else np.unique(cells)
        starts = numbers[self._shadows[0][numbers] == 0] << self._shift
        offsets = (starts[:, None] + np.arange(1 << self._shift)).ravel()
        return offsets[offsets < self._size]

    def _prune(self, memory: Memory) -> None:
        """Masked calls make their operands anew each time, so those are matched by what they touch."""
        if memory.space != "GM":
            latest = set({_footprint(operand): operand for operand in self._listed}.values())
            self._listed = {operand: entry for operand, entry in self._listed.items() if operand in latest}
        if len(self._listed) > _LISTED // 2:
            self._fold()

    def _fold(self) -> None:
        if not self._shadows:
            cells = (self._size >> self._shift) + 1
            self._shadows = [np.zeros(cells, np.int32) for _ in range(1 + self._shared)]
        for tick, operand, core_id, pipe, site, name in self._one_by_one():
            key = id(core_id), pipe, site, name
            actor = self._known_actors.get(key) or self._known_actors.setdefault(
                key, Actor(core_id, pipe, site, name)
            )
            if self._actors and core_id is not self._actors[-1].core_id:
                self._streak = len(self._ticks)
            chosen = self._cells(operand, refine=True)
            if self._shared and self._streak:
                held, before = self._shadows[0][chosen], self._shadows[1]
                if np.count_nonzero(held):
                    before[chosen] = np.where((held > 0) & (held < self._streak), held, before[chosen])
            self._shadows[0][chosen] = len(self._ticks)
            self._ticks.append(tick)
            self._actors.append(actor)
        self._listed.clear()
        self._scanned = self._unfolded = 0

    def _one_by_one(self) -> list[tuple[int, Operand, CoreId, str, Site, str]]:
        accesses = []
        for operand, (tick, _, _, core_id, pipe, site, name) in self._listed.items():
            if type(operand) is Several:
                accesses += [
                    (tick - earlier, part, core_id, pipe, single.site, single.call.name)
                    for earlier, single, part in operand.parts
                ]
            elif type(operand) is _Repeated:
                accesses += operand.accesses()
            else:
                accesses.append((tick, operand, core_id, pipe, site, name))
        return sorted(accesses, key=itemgetter(0))

    def _cells(self, operand: Operand, *, refine: bool = False) -> slice | np.ndarray:
        """The cells that an operand touches. What lies outside its tensor or buffer is another check's."""
        low, high = bounds_of(operand)
        if operand.contiguous:
            low, high = max(low, operand.low), min(high, operand.high)
            if low >= high:
                return slice(0, 0)
            if refine:
                self._refine(operand.low | operand.high)
            return slice(low >> self._shift, ((high - 1) >> self._shift) + 1)
        starts, length = operand.pieces()
        if refine:
            self._refine(int(np.bitwise_or.reduce(starts)) | length)
        shift = self._shift
        cells = starts >> shift
        if not refine or length >> shift > 1:
            steps = np.arange(((length - 1) >> shift) + (1 if refine else 2))
            cells = np.minimum(cells[:, None] + steps, ((starts + (length - 1)) >> shift)[:, None]).ravel()
        if operand.low < low or operand.high > high:
            cells = cells[(cells >= low >> shift) & (cells <= (high - 1) >> shift)]
        return cells

    def _refine(self, edges: int) -> None:
        """Make cells small enough that offsets with these bits fall between them."""
        if edges & ((1 << self._shift) - 1):
            shift = (edges & -edges).bit_length() - 1
            parts = 1 << (self._shift - shift)
            for index, coarse in enumerate(self._shadows):
                # Only the cells in use are copied, so that pages of zeros are never touched.
                fine, used = np.zeros((len(coarse), parts), np.int32), np.flatnonzero(coarse)
                fine[used] = coarse[used, None]
                self._shadows[index] = fine.ravel()
            self._shift = shift


def _footprint(operand: Operand) -> object:
    if operand.contiguous:
        return operand.low, operand.high, operand.buffer
    if isinstance(operand, Strided):
        return operand.first, operand.shape, operand.strides, operand.high, operand.buffer
    return operand


def rewrites_same(effect: Effect, clash: Clash) -> bool:
    """Whether an effect that is about to happen leaves the contested bytes as they are."""
    if effect.compute is None or effect.atomic:
        return False
    data = effect.dst.memory.data
    after = np.empty_like(data)
    after[clash.offsets] = data[clash.offsets]
    effect.dst.store(effect.compute(*[source.load() for source in effect.sources]), after)
    return np.array_equal(after[clash.offsets], data[clash.offsets])

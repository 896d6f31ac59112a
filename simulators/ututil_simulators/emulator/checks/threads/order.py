"""Happens-before between threads: barriers, meetings of lanes, and fences with their flags.

A thread hands its work to another in three steps: a fence, a write to a flag, and the other's look at that
same flag. A time is an access's place among all that the launch's threads did.
"""

import functools
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.checks.state.history import Actor
from ututil_simulators.emulator.machine.core import Core, CoreId
from ututil_simulators.emulator.machine.events import Listener, Site
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.threads import (
    ATOMICS,
    LOADS,
    STORES,
    WARP,
    Kind,
    Marks,
    ThreadAccesses,
    ThreadBatch,
    Waiting,
    how_it_waits,
)

LATE = 1 << 40  # later than any access
_THREADS = 1 << 12  # more than a block has
_EVERY_WARP = -1
_MOST_KEPT = 8 << 20  # accesses of a block before its first fence
_FENCES = (Kind.FENCE, Kind.BLOCK_FENCE)


class Moments(NamedTuple):
    """Some threads of one block, and a time for each."""

    threads: np.ndarray
    times: np.ndarray

    def at(self, rows: np.ndarray) -> "Moments":
        return Moments(self.threads[rows].astype(np.int64), self.times[rows])


class Touches(NamedTuple):
    """Accesses of one size to one memory."""

    offsets: np.ndarray
    size: int
    moments: Moments


class _Kept(NamedTuple):
    site: Site
    name: str
    memory: Memory
    touches: Touches


class _Times:
    """For each thread or warp, when it did something."""

    def __init__(self, owners: Sequence[np.ndarray], times: Sequence[np.ndarray]) -> None:
        keys = [each.astype(np.int64) * LATE + when for each, when in zip(owners, times, strict=True)]
        self._keys = np.sort(np.concatenate([[-1, LATE << 20], *keys]))

    def after(self, owners: np.ndarray, times: np.ndarray) -> np.ndarray:
        """LATE where there is none."""
        found = self._keys[np.searchsorted(self._keys, owners * LATE + times, "right")]
        return np.minimum(found - owners * LATE, LATE)

    def before(self, owners: np.ndarray, times: np.ndarray) -> np.ndarray:
        """-1 where there is none."""
        found = self._keys[np.searchsorted(self._keys, owners * LATE + times) - 1]
        return np.maximum(found - owners * LATE, -1)


class _Gatherings(_Times):
    """The meetings or the steps of a block's warps."""

    def __init__(self, marks: list[Marks]) -> None:
        none = Marks(Kind.MEETING, Site("", 0), *np.array([[_THREADS], [LATE], [0]]))
        threads, times, lanes = (np.concatenate([each[i] for each in (*marks, none)]) for i in (2, 3, 4))
        rows = times.argsort()
        self._warps, self._times, self._lanes = threads[rows] // WARP, times[rows], lanes[rows]
        rows, lanes = np.nonzero(self._lanes[:, None] >> np.arange(WARP) & 1)
        super().__init__([self._warps[rows] * WARP + lanes], [self._times[rows]])

    def include(self, times: np.ndarray, threads: np.ndarray) -> np.ndarray:
        rows = np.searchsorted(self._times, times)
        found = (self._times[rows] == times) & (self._warps[rows] == threads // WARP)
        return found & (self._lanes[rows] >> threads % WARP & 1 != 0)

    def chain(self, first: int, start: int, second: int, stop: int) -> bool:
        """Whether lanes that met the first lane then met the second, between these times."""
        span = slice(*np.searchsorted(self._times, [start, stop + 1]))
        reached = 1 << first % WARP
        for lanes in self._lanes[span][self._warps[span] == first // WARP].tolist():
            reached |= lanes if lanes & reached else 0
            if reached >> second % WARP & 1:
                return True
        return False


class Timeline:
    """What one block's threads have done to order their work."""

    def __init__(self) -> None:
        self.marks: list[Marks] = []
        self.ends: list[int] = []  # of its calls, which run one after another
        self.has_fenced = False
        # By warp: the time and address of each write that may set a flag. Then the times of all looks.
        self.flags: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self.looks: list[np.ndarray] = []
        self.releases: list[
            np.ndarray
        ] = []  # the times of writes that directly follow a thread's fence, or unlock
        self.just_fenced = {space: np.zeros(0, np.int64) for space in ("GM", "UB")}  # threads
        self.swaps: deque[ThreadAccesses] = deque(maxlen=8)  # the latest
        self.is_between_calls = False
        # Its accesses to GM, by their tick, for blocks that come later.
        self.accesses: dict[int, list[_Kept]] = {}
        self.kept = 0

    def changed(self) -> None:
        for name in ("barriers", "meetings", "steps", "news", "_fences"):
            self.__dict__.pop(name, None)

    def _marks(self, *kinds: Kind) -> list[Marks]:
        return [each for each in self.marks if each.kind in kinds]

    @functools.cached_property
    def barriers(self) -> np.ndarray:
        times = [each.orders for each in self._marks(Kind.BARRIER)]
        return np.sort(np.concatenate([[-1, *self.ends, LATE], *times]))

    @functools.cached_property
    def news(self) -> np.ndarray:
        """A thread learns nothing between one look or barrier and the next."""
        return np.sort(np.concatenate([self.barriers, *self.looks]))

    @functools.cached_property
    def meetings(self) -> _Gatherings:
        return _Gatherings(self._marks(Kind.MEETING))

    @functools.cached_property
    def steps(self) -> _Gatherings:
        return _Gatherings(self._marks(Kind.STEP))

    @functools.cached_property
    def _fences(self) -> dict[bool, tuple[_Times, _Times]]:
        return {}

    def fences(self, far: bool) -> tuple[_Times, _Times]:
        """By thread and by warp. Only asc_threadfence reaches `far`, to other blocks."""
        if far not in self._fences:
            marks = self._marks(Kind.FENCE) if far else self._marks(*_FENCES)
            times = [each.orders for each in marks]
            self._fences[far] = (
                _Times([each.threads for each in marks], times),
                _Times([each.threads // WARP for each in marks], times),
            )
        return self._fences[far]

    def is_release(self, times: np.ndarray) -> np.ndarray:
        return np.isin(times, np.concatenate([[-1], *self.releases]))

    def have_met(self, early: Moments, late: Moments) -> np.ndarray:
        """Whether a meeting of lanes, or a chain of them, lies between the two."""
        meetings = self.meetings
        start, stop = meetings.after(*early), meetings.before(*late)
        possible = (early.threads // WARP == late.threads // WARP) & (start <= stop)
        met = possible & (meetings.include(start, late.threads) | meetings.include(stop, early.threads))
        rows = np.flatnonzero(possible & ~met & (start < stop))
        if len(rows):
            table = np.stack([early.threads[rows], start[rows], late.threads[rows], stop[rows]], 1)
            distinct, back = np.unique(table, axis=0, return_inverse=True)
            met[rows] = np.array([meetings.chain(*each) for each in distinct.tolist()])[back.ravel()]
        return met


_Warp = tuple[Timeline, int]


class ThreadOrder:
    """The launch's timelines, and its flags."""

    def __init__(self) -> None:
        self.timelines: dict[CoreId, Timeline] = defaultdict(Timeline)
        self.peeks: set[Site] = set()  # loads of a value that an atomic operation is then to replace
        self.unlocking: set[Site] = set()  # volatile stores that give a lock back
        # For each flag, the blocks that have looked at it since it was set: the time and the warp.
        self._looks: dict[int, dict[Timeline, list[tuple[int, int]]]] = {}

    @property
    def has_flags(self) -> bool:
        return bool(self._looks)

    def steady_state(self) -> None:
        """A loop that starts threads is never skipped."""

    def is_handed_over(
        self, actor: Actor, tick: int, memory: Memory, core: Core, late: Touches, *, are_looks: bool = False
    ) -> bool:
        """Whether fences and flags put what another block's threads did to these bytes before these moments.

        A look needs no order against the write that sets its flag.
        """
        source = self.timelines.get(actor.core_id)
        if actor.pipe != "V" or not source or not source.has_fenced or tick not in source.accesses:
            return False
        target = self.timelines[core.core_id]
        for kept in source.accesses[tick]:
            if kept[:3] == (actor.site, actor.name, memory):
                early = kept.touches
                firsts, seconds = _overlapping(early, late)
                if are_looks:
                    data = ~source.is_release(early.moments.times[firsts])
                    firsts, seconds = firsts[data], seconds[data]
                pairs = source, early.moments.at(firsts), target, late.moments.at(seconds)
                if self.first_unordered(*pairs) is not None:
                    return False
        return True

    def first_unordered(
        self, source: Timeline, early: Moments, target: Timeline, late: Moments
    ) -> int | None:
        """A row in which no fence and flag put the early access before the late one."""
        if not len(early.times):
            return None
        if not source.has_fenced:
            return 0
        by_thread, by_warp = source.fences(source is not target)
        warps = early.threads // WARP
        fenced = np.minimum(by_thread.after(*early), by_warp.after(warps, source.meetings.after(*early)))
        barrier = source.barriers[np.searchsorted(source.barriers, early.times, "right")]
        informed = target.news[np.searchsorted(target.news, late.times, "right") - 1] + 1
        table = np.stack([warps, fenced, barrier, late.threads // WARP, informed], 1)
        distinct, firsts = np.unique(table, axis=0, return_index=True)
        every = np.arange(_THREADS // WARP)
        for (warp, fence, passed, reader, before), row in zip(
            distinct.tolist(), firsts.tolist(), strict=True
        ):
            if self._reaches([((source, warp), fence)], (target, reader), before):
                continue
            fences = by_warp.after(every, np.full(len(every), passed)).tolist()
            if not self._reaches([((source, i), t) for i, t in enumerate(fences)], (target, reader), before):
                return int(row)
        return None

    def _reaches(self, told: list[tuple[_Warp, int]], target: _Warp, before: int) -> bool:
        """Whether news that these warps may pass on from these times comes to the target in time."""
        known: dict[_Warp, int] = {}
        set_at: dict[int, int] = {}
        unfollowed: list[int] = []
        last_barrier = target[0].barriers[np.searchsorted(target[0].barriers, before) - 1]
        while told or unfollowed:
            if not told:
                # Mostly the target has looked for itself, so other blocks are tried last.
                flag = unfollowed.pop()
                for timeline, looks in self._looks[flag].items():
                    later = looks[bisect_left(looks, (set_at[flag] + 1,)) :]
                    told += [((timeline, warp), time) for time, warp in reversed(later)]
                continue
            (timeline, warp), since = told.pop()
            if since >= min(before, known.get((timeline, warp), LATE)):
                continue
            known[timeline, warp] = since
            if warp != _EVERY_WARP:
                barrier = timeline.barriers[np.searchsorted(timeline.barriers, since, "right")]
                told.append(((timeline, _EVERY_WARP), int(barrier)))
            for time, flag in _flags_between(timeline, warp, since, before):
                if time < set_at.get(flag, LATE):
                    set_at[flag] = time
                    unfollowed.append(flag)
                    looks = self._looks[flag].get(target[0], [])
                    for index in range(bisect_left(looks, (time + 1,)), bisect_left(looks, (before,))):
                        if looks[index][1] == target[1] or looks[index][0] < last_barrier:
                            return True
        return False

    def add(self, core: Core, batch: ThreadBatch) -> None:
        timeline = self.timelines[core.core_id]
        if timeline.is_between_calls and not timeline.has_fenced:
            timeline.marks, timeline.ends = [], timeline.ends[-1:]
        timeline.is_between_calls = False
        timeline.marks += batch.marks
        timeline.changed()
        for each in batch.accesses:
            if each.memory.space == "GM" and (each.writes or each.memory.role not in ("input", "argument")):
                kept = _Kept(each.event.site, each.event.name, each.memory, touches_of(each))
                timeline.accesses.setdefault(each.event.tick, []).append(kept)
                timeline.kept += len(each.offsets)
        while timeline.kept > _MOST_KEPT and not timeline.has_fenced:
            oldest = timeline.accesses.pop(next(iter(timeline.accesses)))
            timeline.kept -= sum(len(each.touches.offsets) for each in oldest)
        for swaps in batch.accesses:
            if swaps.kind in (Kind.COMPARE, Kind.EXCHANGE):
                self.peeks.update(each.event.site for each in batch.accesses if self._peeks(each, swaps))
                if swaps.kind == Kind.COMPARE:
                    timeline.swaps.append(swaps)
        for each in batch.accesses if timeline.swaps else ():
            if each.kind == Kind.VOLATILE_STORE and self._unlocks(timeline, each):
                timeline.releases.append(each.orders)
        fences = [each for each in batch.marks if each.kind in _FENCES]
        timeline.has_fenced |= bool(fences)
        if timeline.has_fenced:
            self._add_flags(core, timeline, batch, fences)
        if self._looks:
            self._add_looks(core, timeline, batch)

    def _peeks(self, loads: ThreadAccesses, swaps: ThreadAccesses) -> bool:
        if (
            loads.kind not in LOADS
            or loads.event.site in self.peeks
            or not loads.operand.overlaps(swaps.operand)
        ):
            return False
        keys, firsts = np.unique(swaps.offsets * _THREADS + swaps.threads, return_index=True)
        loaded = loads.offsets * _THREADS + loads.threads
        rows = np.minimum(np.searchsorted(keys, loaded), len(keys) - 1)
        # After a swap that failed, a loop may wait for the lock. Its first load stands on the line before it.
        core, site = loads.event.core, loads.event.site
        waits = any(how_it_waits(core, Site(site.file, site.line + i)) == Waiting.FOR_EVER for i in (0, 1))
        return bool(((keys[rows] == loaded) & (waits | (loads.orders < swaps.orders[firsts[rows]]))).any())

    def _unlocks(self, timeline: Timeline, stores: ThreadAccesses) -> bool:
        """Whether volatile stores give back locks that their block has taken with a swap."""
        for each in () if stores.event.site in self.unlocking else timeline.swaps:
            if each.memory is stores.memory:
                taken, firsts = np.unique(each.offsets, return_index=True)
                rows = np.minimum(np.searchsorted(taken, stores.offsets), len(taken) - 1)
                if ((taken[rows] == stores.offsets) & (each.orders[firsts[rows]] < stores.orders)).all():
                    self.unlocking.add(stores.event.site)
        return stores.event.site in self.unlocking

    def _add_flags(self, core: Core, timeline: Timeline, batch: ThreadBatch, fences: list[Marks]) -> None:
        found: list[tuple[int, int, int]] = []
        for space, waiting in timeline.just_fenced.items():
            writes = [each for each in batch.accesses if each.writes and each.memory.space == space]
            stores = [each for each in writes if each.kind in STORES]
            fenced = _Times(
                [waiting, *(each.threads for each in fences)],
                [waiting * 0, *(each.orders for each in fences)],
            )
            stored = _Times([each.threads for each in stores], [each.orders for each in stores])
            for each in writes:
                threads = each.threads.astype(np.int64)
                follows = fenced.before(threads, each.orders) > stored.before(threads, each.orders)
                timeline.releases.append(each.orders[follows])
                rows = follows if each.kind == Kind.STORE else slice(None)
                columns = each.orders[rows], threads[rows] // WARP, _addresses(core, each)[rows]
                found += zip(*(column.tolist() for column in columns), strict=True)
            threads = np.unique(np.concatenate([waiting, *(each.threads for each in fences)]))
            end = np.full(len(threads), LATE - 1)
            timeline.just_fenced[space] = threads[fenced.before(threads, end) > stored.before(threads, end)]
        for time, warp, flag in sorted(found):
            timeline.flags[warp].append((time, flag))
            self._looks.setdefault(flag, {})

    def _add_looks(self, core: Core, timeline: Timeline, batch: ThreadBatch) -> None:
        found: list[tuple[int, int, int]] = []
        for each in batch.accesses:
            if each.kind in (*ATOMICS, Kind.VOLATILE_LOAD) or each.is_poll:
                flags, back = np.unique(_addresses(core, each), return_inverse=True)
                rows = np.array([flag in self._looks for flag in flags.tolist()])[back]
                timeline.looks.append(each.orders[rows])
                columns = each.orders[rows], each.threads[rows] // WARP, flags[back[rows]]
                found += zip(*(column.tolist() for column in columns), strict=True)
        for time, warp, flag in sorted(found):
            self._looks[flag].setdefault(timeline, []).append((time, warp))


def touches_of(each: ThreadAccesses) -> Touches:
    return Touches(each.offsets, each.size, Moments(each.threads, each.orders))


def _overlapping(early: Touches, late: Touches) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows that share a byte. At each place, only a thread's last and a warp's first count."""
    near = np.flatnonzero(
        (early.offsets > late.offsets.min() - early.size) & (early.offsets < late.offsets.max() + late.size)
    )[::-1]
    firsts = near[np.unique(early.offsets[near] * _THREADS + early.moments.threads[near], True)[1]]
    seconds = np.unique(late.offsets * _THREADS + late.moments.threads // WARP, True)[1]
    lows = np.searchsorted(early.offsets[firsts], late.offsets[seconds] - early.size, "right")
    counts = np.searchsorted(early.offsets[firsts], late.offsets[seconds] + late.size) - lows
    rows = np.repeat(lows - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return firsts[rows], seconds.repeat(counts)


def _flags_between(timeline: Timeline, warp: int, since: int, before: int) -> Iterator[tuple[int, int]]:
    for flags in timeline.flags.values() if warp == _EVERY_WARP else [timeline.flags.get(warp, [])]:
        for index in range(bisect_right(flags, (since, LATE << 20)), bisect_left(flags, (before,))):
            yield flags[index]


def _addresses(core: Core, each: ThreadAccesses) -> np.ndarray:
    """Blocks that run one after another have their UB at one address, so it is told apart."""
    if each.memory.space == "GM":
        return each.offsets + each.memory.pointer
    return -1 - each.offsets - ((core.core_id.block * 2 + core.core_id.sub_block) << 20)


class ThreadOrdering(Listener):
    """Keeps `machine.state(ThreadOrder)` up to date. It reports nothing itself."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._order = machine.state(ThreadOrder)
        self._now = 0

    def on_threads(self, core: Core, batch: ThreadBatch) -> None:
        self._order.add(core, batch)
        self._now = max([self._now, *(int(each.orders[-1]) for each in (*batch.accesses, *batch.marks))])

    def on_threads_end(self, core: Core) -> None:
        timeline = self._order.timelines[core.core_id]
        timeline.ends.append(self._now + 1)
        timeline.is_between_calls = True
        timeline.changed()

    def on_core_end(self, core: Core) -> None:
        timeline = self._order.timelines.get(core.core_id)
        if timeline and not timeline.has_fenced:
            del self._order.timelines[core.core_id]

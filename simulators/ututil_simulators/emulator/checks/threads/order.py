"""Happens-before between threads: barriers, meetings of lanes, and fences with their flags.

A thread hands its work to another in three steps: a fence, a write to a flag, and the other's look at that
same flag.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ututil_simulators.emulator.checks.state.history import Actor
from ututil_simulators.emulator.checks.threads.timeline import (
    FENCES,
    LATE,
    THREADS,
    Kept,
    Moments,
    Timeline,
    Times,
    Touches,
)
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

_EVERY_WARP = -1
_MOST_KEPT = 8 << 20  # accesses of a block before its first fence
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
        every = np.arange(THREADS // WARP)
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
                kept = Kept(each.event.site, each.event.name, each.memory, touches_of(each))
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
        fences = [each for each in batch.marks if each.kind in FENCES]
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
        keys, firsts = np.unique(swaps.offsets * THREADS + swaps.threads, return_index=True)
        loaded = loads.offsets * THREADS + loads.threads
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
            fenced = Times(
                [waiting, *(each.threads for each in fences)],
                [waiting * 0, *(each.orders for each in fences)],
            )
            stored = Times([each.threads for each in stores], [each.orders for each in stores])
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
    firsts = near[np.unique(early.offsets[near] * THREADS + early.moments.threads[near], True)[1]]
    seconds = np.unique(late.offsets * THREADS + late.moments.threads // WARP, True)[1]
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
        orders = [each.orders for each in batch.accesses] + [each.orders for each in batch.marks]
        self._now = max([self._now, *(int(each[-1]) for each in orders)])

    def on_threads_end(self, core: Core) -> None:
        timeline = self._order.timelines[core.core_id]
        timeline.ends.append(self._now + 1)
        timeline.is_between_calls = True
        timeline.changed()

    def on_core_end(self, core: Core) -> None:
        timeline = self._order.timelines.get(core.core_id)
        if timeline and not timeline.has_fenced:
            del self._order.timelines[core.core_id]

"""Two threads of a block touch the same bytes, at least one of them writing, and nothing orders them.

Accesses are compared only by what lies between them: a barrier, a meeting of their lanes, or a fence with its
flag. The order in which the threads happened to run decides nothing.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ututil_dumps.base.findings import Severity
from ututil_simulators.emulator.checks.state.places import bounds_of, describe, name_of
from ututil_simulators.emulator.checks.threads.order import ThreadOrder
from ututil_simulators.emulator.checks.threads.timeline import THREADS, Moments, Timeline
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.threads import (
    ATOMICS,
    LOADS,
    STORES,
    WARP,
    Kind,
    ThreadAccesses,
    ThreadBatch,
    thread_party,
)

MOST_KEPT = 8 << 20  # accesses; more are judged in parts
_SAME_BYTES = "Give each thread its own elements, or combine their values with an atomic operation."
_EXCUSES = (
    "",
    "; both write the same values here",
    "; they are lanes of one warp, which the chip runs in step here, but the documents forbid relying on it",
)


class _Run:
    """What a core's threads have done since they started."""

    def __init__(self) -> None:
        self.accesses: dict[Memory, list[ThreadAccesses]] = defaultdict(list)
        self.kept = 0


def _numbered(cells: list[np.ndarray]) -> tuple[list[np.ndarray], int]:
    """Small numbers for the cells, and how many there are: a block often touches little of a large tensor."""
    low, high = min(map(np.min, cells)), max(map(np.max, cells))
    if high - low < 8 * sum(map(len, cells)):
        return [each - low for each in cells], high - low + 1
    joined = np.concatenate(cells)
    order, numbers = joined.argsort(kind="stable"), np.empty_like(joined)
    numbers[order] = np.cumsum(np.diff(joined[order], prepend=low) != 0)
    return np.split(numbers, np.cumsum([len(each) for each in cells[:-1]], dtype=int)), len(joined)


class _Cells:
    """One memory's accesses, cut into equal cells, with a row for each. Only contested cells are kept."""

    def __init__(self, accesses: list[ThreadAccesses], timeline: Timeline) -> None:
        self.is_on_chip = accesses[0].memory.space == "UB"
        edges = functools.reduce(
            int.__or__, (int(np.bitwise_or.reduce(each.offsets)) | each.size for each in accesses)
        )
        self.size = edges & -edges
        shift = self.size.bit_length() - 1
        widths = [each.size >> shift for each in accesses]
        cells = [
            ((each.offsets >> shift)[:, None] + np.arange(width)).ravel()
            for each, width in zip(accesses, widths, strict=True)
        ]
        threads = [each.threads.repeat(width) for each, width in zip(accesses, widths, strict=True)]
        # Most cells have one writer, who is also their only reader.
        slots, count = _numbered(cells)
        writer, contested = np.zeros(count, np.uint16), np.zeros(count, bool)
        for each, where, who in zip(accesses, slots, threads, strict=True):
            if each.writes:
                writer[where] = who + 1
        self.any = False
        for where, who in zip(slots, threads, strict=True):
            other = writer[where]
            if len(shared := where[(other != who + 1) & (other != 0)]):
                contested[shared] = self.any = True
        if not self.any:
            return
        columns = []
        for number, (each, width) in enumerate(zip(accesses, widths, strict=True)):
            low, high = bounds_of(each.operand)
            where = cells[number]
            rows = np.flatnonzero(
                contested[slots[number]] & (where >= low >> shift) & (where < high >> shift)
            )
            index = rows // width
            values = np.zeros(len(rows), np.uint64) if each.values is None else each.values[index]
            source = np.full(len(rows), number)
            columns.append((where[rows], each.threads[index], each.orders[index], source, values))
        cell, thread, order, source, value = map(np.concatenate, zip(*columns, strict=True))
        by_time = np.argsort(order, kind="stable")
        place = np.searchsorted(timeline.barriers, order[by_time]) * (cell.max(initial=0) + 1) + cell[by_time]
        by_place = np.argsort(place, kind="stable")
        rows = by_time[by_place]
        self.place = place[by_place]  # equal for one cell between the same two barriers
        self.cell, self.order, self.source, self.value = cell[rows], order[rows], source[rows], value[rows]
        self.thread = thread[rows].astype(np.int64)
        self.kind = np.array([each.kind for each in accesses])[self.source]

    @functools.cached_property
    def own_stores(self) -> np.ndarray:
        """For each row, that of its thread's last store to the place, or -1."""
        keys = self.place * THREADS + self.thread
        rows = keys.argsort(kind="stable")
        last = np.maximum.accumulate(np.where(np.isin(self.kind[rows], STORES), np.arange(len(rows)), -1))
        found = np.empty_like(rows)
        found[rows] = np.where((last >= 0) & (keys[rows[last]] == keys[rows]), rows[last], -1)
        return found

    def pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rows of different threads in one place that conflict: the earlier ones, and the later."""
        loads, stores, atomics = (
            np.flatnonzero(np.isin(self.kind, each)) for each in (LOADS, STORES, ATOMICS)
        )
        yield self._nearest(self.thread, stores, stores, -1)
        # A neighbour in the same warp must not hide a thread of another.
        for owners in (self.thread // WARP, self.thread):
            for rows, others in ((loads, stores), (atomics, stores), (loads, atomics)):
                yield self._nearest(owners, rows, others, -1)
                yield self._nearest(owners, rows, others, 1)[::-1]

    def _nearest(
        self, owners: np.ndarray, rows: np.ndarray, others: np.ndarray, step: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nearest of `others` before or after each row that has another owner, and those rows."""
        if not len(rows) or not len(others):
            return rows[:0], rows[:0]
        others = np.concatenate([[-1], others, [len(self.thread)]])
        threads = np.concatenate([[-1], owners[others[1:-1]], [-1]])
        at = np.searchsorted(others, rows, "left" if step < 0 else "right") - (step < 0)
        changes = np.flatnonzero(threads[1:] != threads[:-1])
        own = threads[at] == owners[rows]
        following = np.searchsorted(changes, at[own])
        at[own] = changes[following - 1] if step < 0 else changes[following] + 1
        found = threads[at] >= 0
        rows, nearest = rows[found], others[at[found]]
        found = self.place[rows] == self.place[nearest]
        return nearest[found], rows[found]


class ThreadRaceCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._runs: dict[Core, _Run] = defaultdict(_Run)

    def on_threads(self, core: Core, batch: ThreadBatch) -> None:
        run = self._runs[core]
        written = {each.memory for each in batch.accesses if each.writes}
        for each in batch.accesses:
            memory = each.memory
            if memory.role not in ("input", "argument") or memory in written or memory in run.accesses:
                run.accesses[memory].append(each)
                run.kept += len(each.offsets)
        if run.kept > MOST_KEPT:
            self.on_threads_end(core)

    def on_threads_end(self, core: Core) -> None:
        run = self._runs.pop(core, None)
        for accesses in run.accesses.values() if run else ():
            if any(each.writes for each in accesses) and not _lie_apart(accesses):
                _judge(core, accesses)

    def on_finish(self, completed: bool) -> None:
        for core in list(self._runs):
            self.on_threads_end(core)


def _lie_apart(accesses: list[ThreadAccesses]) -> bool:
    """Whether it is plain from their ranges that no byte is touched twice."""
    operands = sorted((each.operand for each in accesses), key=lambda operand: operand.low)
    return all(each.contiguous for each in operands) and all(a.high <= b.low for a, b in pairwise(operands))


def _judge(core: Core, accesses: list[ThreadAccesses]) -> None:
    order = core.machine.state(ThreadOrder)
    timeline = order.timelines[core.core_id]
    cells = _Cells(accesses, timeline)
    if not cells.any:
        return
    moments, sites = Moments(cells.thread, cells.order), [each.event.site for each in accesses]
    lines = np.array([sites.index(site) for site in sites])[cells.source]
    polls = np.array([each.is_poll for each in accesses])[cells.source]
    peeks = np.array([each.kind in LOADS and each.event.site in order.peeks for each in accesses])
    unlocks = np.array([each.writes and each.event.site in order.unlocking for each in accesses])[
        cells.source
    ]
    loads, atomic = np.isin(cells.kind, LOADS), np.isin(cells.kind, ATOMICS)
    uncached, releases = cells.kind == Kind.VOLATILE_LOAD, timeline.is_release(cells.order)

    def expects(look: np.ndarray, write: np.ndarray) -> np.ndarray:
        """Whether the one is there to see the other come, as for a flag or a lock."""
        replaces = atomic[write] & (cells.kind[write] != Kind.UPDATE)
        return (
            polls[look]
            | (unlocks[look] & unlocks[write])
            | (peeks[cells.source[look]] & atomic[write])
            | (uncached[look] & replaces)
            | ((uncached[look] | atomic[look] | peeks[cells.source[look]]) & releases[write])
        )

    reported: set[int] = set()
    for early, late in cells.pairs():
        racing = ~(expects(early, late) | expects(late, early))
        if racing.any():
            racing &= ~timeline.have_met(moments.at(early), moments.at(late))
        if not racing.any():
            continue
        early, late = early[racing], late[racing]
        same = ~(atomic | loads)[early] & ~(atomic | loads)[late] & (cells.value[early] == cells.value[late])
        # A thread that reads back its own store gets the same, whichever of the equal stores was last.
        for load, store in ((early, late), (late, early)):
            own = cells.own_stores[load]
            same |= loads[load] & ~atomic[store] & (own >= 0) & (cells.value[own] == cells.value[store])
        in_step = (uncached[early] | uncached[late]) & _in_step(timeline, cells, early, late)
        excuses = np.where(same, 1, 2 * in_step)
        keys = (lines[early] * len(sites) + lines[late]) * len(_EXCUSES) + excuses
        for key in [key for key in np.unique(keys).tolist() if key not in reported]:
            firsts, seconds = early[keys == key], late[keys == key]
            row = order.first_unordered(timeline, moments.at(firsts), timeline, moments.at(seconds))
            if row is not None:
                reported.add(key)
                _report(cells, accesses, firsts[row], seconds[row], _EXCUSES[key % len(_EXCUSES)])


def _in_step(timeline: Timeline, cells: _Cells, early: np.ndarray, late: np.ndarray) -> np.ndarray:
    """Whether the two lanes came to one of the accesses together, which the chip then runs in order."""
    together, steps = np.zeros(len(early), bool), timeline.steps
    for own, other in ((early, late), (late, early)):
        step = steps.before(cells.thread[own], cells.order[own])
        is_volatile = np.isin(cells.kind[own], (Kind.VOLATILE_LOAD, Kind.VOLATILE_STORE))
        is_between = own is early or step > cells.order[early]
        together |= is_volatile & is_between & steps.include(step, cells.thread[other])
    return together & cells.is_on_chip


def _report(cells: _Cells, accesses: list[ThreadAccesses], early: int, late: int, excuse: str) -> None:
    # The finding stands at the load, whichever ran first.
    here, there = (late, early) if accesses[cells.source[early]].writes else (early, late)
    own, other = accesses[cells.source[here]], accesses[cells.source[there]]
    thread, rival, start = (
        int(cells.thread[here]),
        int(cells.thread[there]),
        int(cells.cell[here]) * cells.size,
    )
    severity: Severity = "warning" if excuse else "error"
    own.event.report(
        "thread-race",
        f"thread {thread} {own.verb} {describe(own.operand, start, start + cells.size)}, "
        f"which thread {rival} "
        f"{'also ' * (own.verb == other.verb)}{other.verb}; no barrier lies between the two{excuse}",
        severity,
        buffer=name_of(own.operand),
        thread=thread,
        other=thread_party(own.event.core, other.event.site, rival, f"{other.verb} them"),
        fix=_SAME_BYTES if own.event.site is other.event.site else "Put asc_syncthreads() between the two.",
    )

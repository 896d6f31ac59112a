"""Two threads of a block touch the same bytes, at least one of them writing, and nothing orders them.

Accesses are compared only by what lies between them: a barrier, a meeting of their lanes, or a fence that an
atomic operation follows. The order in which the threads happened to run decides nothing.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ututil_dumps.base.findings import Severity
from ututil_simulators.emulator.checks.state.places import bounds_of, describe, name_of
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
    Marks,
    ThreadAccesses,
    ThreadBatch,
    thread_party,
)

MOST_KEPT = 8 << 20  # accesses; more are judged in parts
_LATE = 1 << 40  # later than any access
_SAME_BYTES = "Give each thread its own elements, or combine their values with an atomic operation."
_EXCUSES = (
    "",
    "; both write the same values here",
    "; they are lanes of one warp, which the chip runs in step unless they branch apart",
)


class _Times:
    """For each thread or warp, when it did something."""

    def __init__(self, owners: Sequence[np.ndarray], orders: Sequence[np.ndarray]) -> None:
        keys = [each.astype(np.int64) * _LATE + when for each, when in zip(owners, orders, strict=True)]
        self._keys = np.sort(np.concatenate([[-1, _LATE << 20], *keys]))

    def after(self, owners: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """_LATE or more where there is none."""
        return self._keys[np.searchsorted(self._keys, owners * _LATE + orders, "right")] - owners * _LATE

    def before(self, owners: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """Negative where there is none."""
        return self._keys[np.searchsorted(self._keys, owners * _LATE + orders) - 1] - owners * _LATE


class _Run:
    """What a core's threads have done since they started."""

    def __init__(self) -> None:
        self.accesses: dict[Memory, list[ThreadAccesses]] = defaultdict(list)
        self.marks: list[Marks] = []
        self.kept = 0

    def _marks(self, *kinds: Kind) -> list[Marks]:
        return [each for each in self.marks if each.kind in kinds]

    @functools.cached_property
    def barriers(self) -> np.ndarray:
        return np.sort(np.concatenate([[-1], *(each.orders for each in self._marks(Kind.BARRIER))]))

    @functools.cached_property
    def meetings(self) -> _Times:
        threads, orders = [], []
        for each in self._marks(Kind.MEETING):
            rows, lanes = np.nonzero(each.lanes[:, None] >> np.arange(WARP) & 1)
            threads.append(each.threads[rows] // WARP * WARP + lanes)
            orders.append(each.orders[rows])
        return _Times(threads, orders)

    @functools.cached_property
    def fences(self) -> _Times:
        fences = self._marks(Kind.FENCE, Kind.BLOCK_FENCE)
        return _Times([each.threads for each in fences], [each.orders for each in fences])

    @functools.cached_property
    def looks(self) -> _Times:
        """When a warp looked at what may be a flag. One lane often does so for all."""
        kinds = (*ATOMICS, Kind.VOLATILE_LOAD)
        found = [each for listed in self.accesses.values() for each in listed if each.kind in kinds]
        return _Times([each.threads // WARP for each in found], [each.orders for each in found])

    def orders(
        self, first: np.ndarray, early: np.ndarray, second: np.ndarray, late: np.ndarray
    ) -> np.ndarray:
        """Whether what the `first` threads did `early` is over before the `second` do something `late`."""
        ordered = first // WARP == second // WARP
        ordered &= self.meetings.after(first, early) <= self.meetings.before(second, late)
        if self._marks(Kind.FENCE, Kind.BLOCK_FENCE):
            ordered |= self.fences.after(first, early) < self.looks.before(second // WARP, late)
        return ordered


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

    def __init__(self, accesses: list[ThreadAccesses], barriers: np.ndarray) -> None:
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
        place = np.searchsorted(barriers, order[by_time]) * (cell.max(initial=0) + 1) + cell[by_time]
        by_place = np.argsort(place, kind="stable")
        rows = by_time[by_place]
        self.place = place[by_place]  # equal for one cell between the same two barriers
        self.cell, self.order, self.source, self.value = cell[rows], order[rows], source[rows], value[rows]
        self.thread = thread[rows].astype(np.int64)
        self.kind = np.array([each.kind for each in accesses])[self.source]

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

    def starts_an_update(self, rows: np.ndarray) -> np.ndarray:
        """Whether the thread also updates the cell atomically, as a compare-and-swap loop does."""
        keys = self.place * (1 << 12) + self.thread
        return np.isin(keys[rows], keys[np.isin(self.kind, ATOMICS)])


class ThreadRaceCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._runs: dict[Core, _Run] = defaultdict(_Run)

    def on_threads(self, core: Core, batch: ThreadBatch) -> None:
        run = self._runs[core]
        run.marks += batch.marks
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
            if run and any(each.writes for each in accesses):
                _judge(run, accesses)

    def on_finish(self, completed: bool) -> None:
        for core in list(self._runs):
            self.on_threads_end(core)


def _judge(run: _Run, accesses: list[ThreadAccesses]) -> None:
    cells = _Cells(accesses, run.barriers)
    for early, late in cells.pairs() if cells.any else ():
        if not len(early):
            continue
        racing = ~run.orders(cells.thread[early], cells.order[early], cells.thread[late], cells.order[late])
        kinds = cells.kind[early], cells.kind[late]
        atomic = np.isin(kinds[0], ATOMICS) | np.isin(kinds[1], ATOMICS)
        polls = (kinds[0] == Kind.VOLATILE_LOAD) | (kinds[1] == Kind.VOLATILE_LOAD)
        loads = np.isin(kinds[0], LOADS), np.isin(kinds[1], LOADS)
        if (atomic & (loads[0] | loads[1])).any():
            racing &= ~(polls | cells.starts_an_update(np.where(loads[0], early, late)))
        # A volatile flag that a fence goes with is a way to synchronise.
        flags = polls & ((kinds[0] == Kind.VOLATILE_STORE) | (kinds[1] == Kind.VOLATILE_STORE))
        if any(each.kind in (Kind.FENCE, Kind.BLOCK_FENCE) for each in run.marks):
            racing &= ~flags
        same = ~atomic & ~loads[0] & ~loads[1] & (cells.value[early] == cells.value[late])
        in_step = (cells.thread[early] // WARP == cells.thread[late] // WARP) & (atomic | loads[0] | loads[1])
        excuses = same + 2 * in_step
        keys = (cells.source[early] * len(accesses) + cells.source[late]) * len(_EXCUSES) + excuses
        racing = np.flatnonzero(racing)
        for row in racing[np.unique(keys[racing], return_index=True)[1]].tolist():
            _report(cells, accesses, early[row], late[row], _EXCUSES[excuses[row]])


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

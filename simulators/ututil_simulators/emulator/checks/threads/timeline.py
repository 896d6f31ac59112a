"""What one block's threads have done to order their work, indexed by thread and time.

A time is an access's place among all that the launch's threads did.
"""

import functools
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ututil_simulators.emulator.machine.events import Site
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.threads import (
    WARP,
    Kind,
    Marks,
    ThreadAccesses,
)

LATE = 1 << 40  # later than any access
THREADS = 1 << 12  # more than a block has
FENCES = (Kind.FENCE, Kind.BLOCK_FENCE)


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


class Kept(NamedTuple):
    site: Site
    name: str
    memory: Memory
    touches: Touches


class Times:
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


class _Gatherings(Times):
    """The meetings or the steps of a block's warps."""

    def __init__(self, marks: list[Marks]) -> None:
        none = Marks(Kind.MEETING, Site("", 0), *np.array([[THREADS], [LATE], [0]]))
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
        self.accesses: dict[int, list[Kept]] = {}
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
    def _fences(self) -> dict[bool, tuple[Times, Times]]:
        return {}

    def fences(self, far: bool) -> tuple[Times, Times]:
        """By thread and by warp. Only asc_threadfence reaches `far`, to other blocks."""
        if far not in self._fences:
            marks = self._marks(Kind.FENCE) if far else self._marks(*FENCES)
            times = [each.orders for each in marks]
            self._fences[far] = (
                Times([each.threads for each in marks], times),
                Times([each.threads // WARP for each in marks], times),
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

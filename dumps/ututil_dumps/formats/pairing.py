"""Pairs each retired instruction with its issue.

Lines belong together if they agree in ID, PC and pipe or, in dialects without IDs, in PC. Each retire
takes the oldest such issue that is still free, unless that one is later than the retire itself. So no
duration is negative, and a line without a partner stays without one.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.names import Core
from ututil_dumps.formats.emulated import ISSUE_LOG, RETIRE_LOG
from ututil_dumps.formats.instructions import INSTRUCTION
from ututil_dumps.formats.parsed import blob_of
from ututil_dumps.formats.reader import RunReader

ABSENT = -1
_LEAST_WINDOW, _GREATEST_WINDOW = 1 << 14, 1 << 18  # retire lines paired at a time
# The old dialect logs a copy twice: with these words as it joins its pipe's queue, and again as it starts.
_QUEUED = b"poped from IQ"


class Paired(NamedTuple):
    rows: np.ndarray  # the retire lines, or the issue lines where nothing retired
    operands: bytes
    issue: np.ndarray  # ticks, or ABSENT
    retire: np.ndarray


def keys_of(rows: np.ndarray) -> np.ndarray:
    """One number for ID, PC and pipe, which sorts several times faster than the three."""
    mixed = rows["id"].view(np.uint64) * 0x9E3779B97F4A7C15 + rows["pipe"] * np.uint64(0xC2B2AE3D27D4EB4F)
    return np.where(rows["id"] < 0, rows["pc"], rows["pc"] + mixed)


def _ranks(sorted_keys: np.ndarray) -> np.ndarray:
    """How many equal keys precede each."""
    return np.arange(len(sorted_keys)) - np.searchsorted(sorted_keys, sorted_keys)


def match_in_order(
    issue_keys: np.ndarray, issue_ticks: np.ndarray, retire_keys: np.ndarray, retire_ticks: np.ndarray
) -> np.ndarray:
    """For each retire, the index of its issue, or ABSENT."""
    count = len(retire_keys)
    if np.array_equal(issue_keys[:count], retire_keys) and (issue_ticks[:count] <= retire_ticks).all():
        return np.arange(count)
    if not len(issue_keys):
        return np.full(count, ABSENT)
    issue_order, retire_order = np.argsort(issue_keys, kind="stable"), np.argsort(retire_keys, kind="stable")
    issue_keys, issue_ticks = issue_keys[issue_order], issue_ticks[issue_order]
    retire_keys, retire_ticks = retire_keys[retire_order], retire_ticks[retire_order]
    first, stop = (np.searchsorted(issue_keys, retire_keys, side) for side in ("left", "right"))
    partner = first + _ranks(retire_keys)
    partner[partner >= stop] = ABSENT

    # The k-th with the k-th is right unless it runs backwards. The keys where it does are walked one by one.
    backwards = (partner != ABSENT) & (issue_ticks[partner] > retire_ticks)
    taken: Counter[int] = Counter()
    for index in np.flatnonzero(np.isin(retire_keys, retire_keys[backwards])).tolist():
        oldest = first[index] + taken[first[index]]
        fits = oldest < stop[index] and issue_ticks[oldest] <= retire_ticks[index]
        partner[index] = oldest if fits else ABSENT
        taken[first[index]] += int(fits)
    result = np.empty(count, np.int64)
    result[retire_order] = np.where(partner == ABSENT, ABSENT, issue_order[partner])
    return result


class _Issues:
    """A core's issue log, read as far as the retires need it."""

    def __init__(self, reader: RunReader, core: Core) -> None:
        self.reader = reader
        self.segments = reader.segments(core, ISSUE_LOG)
        self.bounds = np.cumsum([0, *(segment.rows for segment in self.segments)]).tolist()
        # Ticks may go backwards, so what matters is the least tick of all that is still unread.
        self.least_ahead = np.minimum.accumulate([s.least_tick for s in reversed(self.segments)])[::-1]
        self.free = np.ones(self.bounds[-1] + 1, bool)  # the last is for the stand-ins of lost lines
        self.loaded = 0
        # The issues that were read and are still waiting.
        self.keys: np.ndarray = np.empty(0, np.uint64)
        self.ticks: np.ndarray = np.empty(0, np.int64)
        self.lines: np.ndarray = np.empty(0, np.int64)

    def load(self, index: int) -> tuple[np.ndarray, bytes, np.ndarray]:
        """A segment's rows, its operands, and a view of which rows are still free."""
        rows, operands = self.reader.load(self.segments[index], INSTRUCTION)
        free = self.free[self.bounds[index] : self.bounds[index + 1]]
        if _QUEUED in operands:
            places = np.cumsum([len(piece) + len(_QUEUED) for piece in operands.split(_QUEUED)[:-1]])
            free[np.searchsorted(np.cumsum(rows["length"], dtype=np.int64), places)] = False
        return rows, operands, free

    def load_until(self, tick: int) -> None:
        keys, ticks, lines = [self.keys], [self.ticks], [self.lines]
        while self.loaded < len(self.segments) and self.least_ahead[self.loaded] <= tick:
            rows, _, free = self.load(self.loaded)
            keys.append(keys_of(rows)[free])
            ticks.append(rows["tick"][free])
            lines.append(self.bounds[self.loaded] + free.nonzero()[0])
            self.loaded += 1
        self.keys, self.ticks, self.lines = (np.concatenate(part) for part in (keys, ticks, lines))

    def keep(self, chosen: np.ndarray) -> None:
        self.keys, self.ticks, self.lines = self.keys[chosen], self.ticks[chosen], self.lines[chosen]

    def take(self, retires: np.ndarray) -> np.ndarray:
        """The issue tick of each retire."""
        self.load_until(retires["tick"].max())
        partner = match_in_order(self.keys, self.ticks, keys_of(retires), retires["tick"])
        ticks = np.append(self.ticks, ABSENT)[partner]
        waiting = np.ones(len(self.keys), bool)
        waiting[partner[partner != ABSENT]] = False
        self.free[self.lines[~waiting]] = False
        self.keep(waiting)
        return ticks

    def align(self, core: Core, first_retire: int) -> None:
        """Allow for what rotation deleted from one log but not the other, or all later pairs would shift."""
        surplus: Counter[int] = Counter()
        for index in range(len(self.segments)):
            rows, _, free = self.load(index)
            surplus.update(_count_pcs(rows[free]))
        for rows, _ in self.reader.rows(core, RETIRE_LOG):
            surplus.subtract({pc: count for pc, count in _count_pcs(rows).items() if pc in surplus})
        self.load_until(first_retire)
        order = np.argsort(self.keys, kind="stable")
        distinct, groups = np.unique(self.keys[order], return_inverse=True)
        spare = np.array([surplus[key] for key in distinct.tolist()], np.int64)[groups]
        kept = np.ones(len(order), bool)
        kept[order] = (_ranks(self.keys[order]) >= spare) | (self.ticks[order] > first_retire)
        self.keep(kept)
        lost = -surplus
        stand_ins = np.repeat(np.array(list(lost), np.uint64), np.array(list(lost.values()), np.int64))
        self.keys = np.concatenate([stand_ins, self.keys])
        self.ticks, self.lines = (
            np.append(np.full(len(stand_ins), ABSENT), a) for a in (self.ticks, self.lines)
        )

    def never_retired(self) -> Iterator[Paired]:
        for index in range(len(self.segments)):
            if self.free[self.bounds[index] : self.bounds[index + 1]].any():
                rows, operands, free = self.load(index)
                left = rows[free]
                yield Paired(left, blob_of(rows, operands, free), left["tick"], np.full(len(left), ABSENT))


def _count_pcs(rows: np.ndarray) -> dict[int, int]:
    pcs, counts = np.unique(rows["pc"][rows["id"] < 0], return_counts=True)
    return dict(zip(pcs.tolist(), counts.tolist(), strict=True))


def pair(reader: RunReader, core: Core) -> Iterator[Paired]:
    """A core's instructions in the order they retired, then those that never did; piece by piece."""
    issues = _Issues(reader, core)
    segments = reader.segments(core, RETIRE_LOG)
    logs = reader.parts(core, RETIRE_LOG) + reader.parts(core, ISSUE_LOG)
    if segments and any(log.file.meaning.part for log in logs):
        issues.align(core, min(segment.least_tick for segment in segments))
    window: list[tuple[np.ndarray, bytes]] = []
    count = 0
    for number, segment in enumerate(segments, 1):
        window.append(reader.load(segment, INSTRUCTION))
        count += segment.rows
        # Waiting issues are sorted anew for each window, so the window grows with them.
        if number == len(segments) or count >= min(
            max(_LEAST_WINDOW, len(issues.keys) // 2), _GREATEST_WINDOW
        ):
            rows = window[0][0] if len(window) == 1 else np.concatenate([rows for rows, _ in window])
            yield Paired(rows, b"".join(text for _, text in window), issues.take(rows), rows["tick"])
            window, count = [], 0
    yield from issues.never_retired()

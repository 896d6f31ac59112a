"""A run's instructions by core and pipe, as bars that never overlap, so that a point has one meaning."""

from collections import defaultdict
from pathlib import PurePath
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from ututil.profile.estimates import timed_launch
from ututil.profile.flags import SYNCHRONISES, named
from ututil.reports.html.hangs import emulated_hang, unended_wait
from ututil.verdict.compare.ownership import NO_STORE, paint
from ututil.words import count_of
from ututil_dumps.formats.pairing import ABSENT
from ututil_dumps.store.stored import CoreSummary, Instructions, StoredRun

if TYPE_CHECKING:
    from ututil_simulators.emulator.estimate.launch import Bar, TimedLaunch

_MOST_CORES = 128
_MOST_ESTIMATED = 200_000  # instructions; more would make the page slow to write
# As data flows; any other pipe comes after these.
_PIPE_RANKS = {
    pipe: rank for rank, pipe in enumerate(("SCALAR", "MTE2", "MTE1", "CUBE", "FIXP", "VEC", "MTE3"))
}
NO_RETIRE, NO_ISSUE = -1, -2  # in place of an instruction's cycles


class Lane(msgspec.Struct):
    """One pipe of one core. A bar is a stretch of one instruction. Merged bars take the longest's label."""

    core: str
    pipe: str
    gaps: list[int]  # from the end of the bar before, which packs better than starts do
    lengths: list[int]
    labels: list[int]
    leads: list[int]  # how long before the bar's start its instruction was issued
    cycles: list[int]  # from that issue to the retire, as `profile` counts them
    others: list[int]  # further instructions that end within the bar


class Stop(msgspec.Struct):
    """From `at` on, a pipe runs nothing more. With no `pipe`, that holds for the whole core."""

    core: str
    pipe: str | None
    at: int
    caption: str
    tip: str


class Timeline(msgspec.Struct):
    is_timed: bool  # if not, an instruction's place is its number on its core
    merged: bool
    cores_left_out: int
    lanes: list[Lane]
    stops: list[Stop]
    labels: list[str]
    waits: list[bool]  # by label: whether it synchronises instead of working
    estimate: str = ""  # the caption, if the times are an estimate


def _bars(start: np.ndarray, stop: np.ndarray, layer: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each bar's start, stop and instruction. A tick goes to the top layer's next one to retire."""
    order = np.lexsort((start, -stop, layer))
    edges, rank = paint(start[order], stop[order], np.arange(len(order)), int(stop.max()))
    filled = rank != NO_STORE
    return edges[filled], np.append(edges[1:], stop.max())[filled], order[rank[filled]]


def _merge(begin: np.ndarray, end: np.ndarray, owner: np.ndarray, most: int) -> tuple[np.ndarray, ...]:
    """Join the short bars that start in one slot of time. A long one stays as it is."""
    slot = 2 * int(end[-1] - begin[0]) // most + 1
    is_first = np.append(True, np.diff(begin // slot) != 0) | (end - begin > slot)
    firsts = np.flatnonzero(is_first)
    longest = np.lexsort((begin - end, np.cumsum(is_first)))[firsts]
    return begin[firsts], np.maximum.reduceat(end, firsts), owner[longest]


class _Builder:
    def __init__(self, run: StoredRun, bars_per_instruction: float) -> None:
        self.run, self.bars_per_instruction = run, bars_per_instruction
        sources = run.manifest.sources if run.manifest else []
        self.lines = {line.pc: f"{PurePath(line.file).name}:{line.line}" for line in sources}
        self.labels: dict[tuple[str, int], int] = {}
        self.lanes: list[Lane] = []
        self.stops: list[Stop] = []
        self.merged = False

    def label(self, name: str, pc: int) -> str:
        return f"{name} at {self.lines.get(pc) or f'PC {pc:#x}'}"

    def label_of(self, rows: Instructions, row: int) -> str:
        return self.label(rows.names[rows.name[row]], int(rows.pc[row]))

    def add_core(self, core: CoreSummary) -> None:
        rows, names = self.run.instructions(core.core), self.run.names
        if self.run.summary.emulated:
            # Its cores run one after another, which on one axis would look like time.
            start, cycles = np.arange(len(rows)), np.ones(len(rows), np.int64)
            pipes = rows.pipe[: self.emulated_reach(core, rows)]
        else:
            start = np.where(rows.issue == ABSENT, rows.retire, rows.issue)
            lone = [rows.retire == ABSENT, rows.issue == ABSENT]
            cycles, pipes = np.select(lone, [NO_RETIRE, NO_ISSUE], rows.retire - start), rows.pipe
        # Work lies over waits. What took no time gets one tick, where no other work is.
        layer = np.where(named(rows, SYNCHRONISES), 0, 1 + (cycles > 0))
        codes = np.unique(pipes).tolist()
        for code in sorted(codes, key=lambda code: (_PIPE_RANKS.get(names[code], 99), names[code])):
            own = np.flatnonzero(pipes == code)
            called = np.array(names, object)[rows.name[own]]
            self.add_lane(core.core, names[code], called, rows.pc[own], start[own], cycles[own], layer[own])
            # With no retire log at all, nothing tells which waits ended.
            if core.instructions and (hung := unended_wait(rows, own)) is not None:
                tip = f"{self.label_of(rows, hung)} never ended\n{core.core} {names[code]}"
                tip += f", waiting from tick {start[hung]:,} until the log stops"
                self.stops.append(Stop(core.core, names[code], int(start[hung]), "never ended", tip))

    def add_estimate(self, launch: "TimedLaunch") -> None:
        for core in launch.work.cores[:_MOST_CORES]:
            by_pipe: dict[str, list[Bar]] = defaultdict(list)
            for bar in launch.bars(core):
                by_pipe[bar.pipe].append(bar)
            for pipe in sorted(by_pipe, key=lambda pipe: _PIPE_RANKS.get(pipe, 99)):
                _, _, names, pcs, starts, ends, waits = map(np.array, zip(*by_pipe[pipe], strict=True))
                start, end = starts.round().astype(np.int64), ends.round().astype(np.int64)
                self.add_lane(core.name, pipe, names, pcs, start, end - start, np.where(waits, 0, 1))

    def emulated_reach(self, core: CoreSummary, rows: Instructions) -> int:
        """How many of the core's instructions to draw. It notes the stop of a core that did not finish."""
        if self.run.manifest and (hung := emulated_hang(rows, self.run.manifest)) is not None:
            tip = f"deadlock: {self.label_of(rows, hung)} never ends\n{core.core}, instruction {hung:,}"
            if later := len(rows) - hung - 1:
                tip += f"\nNot drawn: {count_of(later, 'later instruction')}, which the emulator went on to."
            self.stops.append(Stop(core.core, None, hung + 1, "hangs", tip))
            return hung + 1
        if not core.ended:
            tip = f"{core.core} did not finish\nIts last instruction is {self.label_of(rows, len(rows) - 1)}."
            self.stops.append(Stop(core.core, None, len(rows), "did not finish", tip))
        return len(rows)

    def add_lane(
        self,
        core: str,
        pipe: str,
        names: np.ndarray,
        pcs: np.ndarray,
        start: np.ndarray,
        cycles: np.ndarray,
        layer: np.ndarray,
    ) -> None:
        stop = start + np.maximum(cycles, 1)
        begin, end, owner = _bars(start, stop, layer)
        if len(begin) > (most := max(int(len(start) * self.bars_per_instruction), 8)):
            begin, end, owner = _merge(begin, end, owner, most)
            self.merged = True
        endings = np.bincount(begin.searchsorted(stop) - 1, minlength=len(begin))
        kinds = zip(names[owner].tolist(), pcs[owner].tolist(), strict=True)
        lane = Lane(
            core,
            pipe,
            gaps=(begin - np.append(0, end[:-1])).tolist(),
            lengths=(end - begin).tolist(),
            labels=[self.labels.setdefault(kind, len(self.labels)) for kind in kinds],
            leads=(begin - start[owner]).tolist(),
            cycles=cycles[owner].tolist(),
            others=(endings - (stop[owner] <= end)).tolist(),
        )
        self.lanes.append(lane)


def timeline(run: StoredRun, most_bars: int) -> Timeline | None:
    cores = run.summary.cores[:_MOST_CORES]
    total = sum(core.stop - core.start for core in cores)
    if not total:
        return None
    # An instruction that splits another's bar makes two bars at most, so a run that fits is never merged.
    builder = _Builder(run, 2 if total <= most_bars else most_bars / total)
    launch, caption = timed_launch(run, _MOST_ESTIMATED) if run.summary.emulated else "", ""
    if isinstance(launch, str):
        for core in cores:
            builder.add_core(core)
    else:
        builder.add_estimate(launch)
        estimate = launch.estimate()
        caption = f"an estimate, in cycles: about {estimate.microseconds:,.1f} µs, bound by {estimate.bound}"
    if not builder.lanes:
        return None
    return Timeline(
        is_timed=bool(caption) or not run.summary.emulated,
        estimate=caption,
        merged=builder.merged,
        cores_left_out=len(run.summary.cores) - len(cores),
        lanes=builder.lanes,
        stops=builder.stops,
        labels=[builder.label(*kind) for kind in builder.labels],
        waits=[bool(SYNCHRONISES.fullmatch(name)) for name, _ in builder.labels],
    )

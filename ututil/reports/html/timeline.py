"""A run's instructions by core and pipe, merged where there are more than a page can hold."""

from pathlib import PurePath

import msgspec
import numpy as np

from ututil.profile.flags import SYNCHRONISES
from ututil_dumps.formats.pairing import ABSENT
from ututil_dumps.store.stored import StoredRun

_MOST_CORES = 128
# As data flows; any other pipe comes after these.
_PIPE_RANKS = {
    pipe: rank for rank, pipe in enumerate(("SCALAR", "MTE2", "MTE1", "CUBE", "FIXP", "VEC", "MTE3"))
}


class Lane(msgspec.Struct):
    """One pipe of one core. A span is an instruction, or several neighbours under the first one's label."""

    core: str
    pipe: str
    steps: list[int]  # from each span's start to the next one's, which packs better than the starts
    lengths: list[int]
    counts: list[int]
    labels: list[int]


class Timeline(msgspec.Struct):
    is_timed: bool  # if not, an instruction's place is its number on its core
    merged: bool
    cores_left_out: int
    lanes: list[Lane]
    labels: list[str]
    waits: list[bool]  # by label: whether it synchronises instead of working


def _merge(start: np.ndarray, is_wait: np.ndarray, share: int) -> tuple[np.ndarray, np.ndarray]:
    """A lane's order, with waits first so that work is drawn over them, and where each span begins in it."""
    order = np.lexsort((start, ~is_wait))
    if len(order) <= share:
        return order, np.arange(len(order))
    slot = (start[order] - start.min()) // (2 * np.ptp(start) // share + 1)
    return order, np.flatnonzero(np.append(True, (np.diff(slot) != 0) | np.diff(is_wait[order])))


def timeline(run: StoredRun, most_spans: int) -> Timeline | None:
    cores = run.summary.cores[:_MOST_CORES]
    total = sum(core.stop - core.start for core in cores)
    if not total:
        return None
    issue, retire, pcs, pipes, names = run.columns("instructions", "issue", "retire", "pc", "pipe", "name")
    starts = np.where(issue == ABSENT, retire, issue)
    stops = np.maximum(retire, starts + 1)
    synchronises = np.array([bool(SYNCHRONISES.fullmatch(name)) for name in run.names])
    labels: dict[tuple[int, int], int] = {}
    lanes = []
    for core in cores:
        own = np.arange(core.start, core.stop)
        if run.summary.emulated:
            # Its cores run one after another, which on one axis would look like time.
            starts[own], stops[own] = own - core.start, own - core.start + 1
        for pipe in sorted(
            np.unique(pipes[own]).tolist(),
            key=lambda code: (_PIPE_RANKS.get(run.names[code], 99), run.names[code]),
        ):
            rows = own[pipes[own] == pipe]
            order, firsts = _merge(
                starts[rows], synchronises[names[rows]], max(len(rows) * most_spans // total, 8)
            )
            rows = rows[order]
            begin = starts[rows[firsts]]
            kinds = zip(names[rows[firsts]].tolist(), pcs[rows[firsts]].tolist(), strict=True)
            lane = Lane(
                core.core,
                run.names[pipe],
                steps=np.diff(begin, prepend=0).tolist(),
                lengths=(np.maximum.reduceat(stops[rows], firsts) - begin).tolist(),
                counts=np.diff(firsts, append=len(rows)).tolist(),
                labels=[labels.setdefault(kind, len(labels)) for kind in kinds],
            )
            lanes.append(lane)
    lines = (
        {line.pc: f"{PurePath(line.file).name}:{line.line}" for line in run.manifest.sources}
        if run.manifest
        else {}
    )
    return Timeline(
        is_timed=not run.summary.emulated,
        merged=any(max(lane.counts) > 1 for lane in lanes),
        cores_left_out=len(run.summary.cores) - len(cores),
        lanes=lanes,
        labels=[f"{run.names[name]} at {lines.get(pc) or f'PC {pc:#x}'}" for name, pc in labels],
        waits=[bool(synchronises[name]) for name, _ in labels],
    )

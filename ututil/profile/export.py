"""The files that `profile` writes on request: CSV tables, and a timeline in Chrome's trace format."""

import csv
import heapq
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import msgspec
import numpy as np

from ututil.profile.estimates import timed_launch
from ututil.profile.flags import link_flags
from ututil.profile.records import RunProfile
from ututil.words import printable
from ututil_dumps.base.errors import InputError, located
from ututil_dumps.base.files import check_replaceable, replacing, writing
from ututil_dumps.base.json_text import encode_json
from ututil_dumps.formats.pairing import ABSENT
from ututil_dumps.store.stored import Instructions, StoredRun

if TYPE_CHECKING:
    from ututil_simulators.emulator.estimate.launch import TimedLaunch

MAX_TRACE_INSTRUCTIONS = 10_000_000  # about 2 GB of JSON
_TRACE_START = '{"otherData":{"generator":"ututil"},"traceEvents":[\n'
_CSV_START = "dump_dir,"


@contextmanager
def _exporting(path: Path, start: str, flag: str) -> Iterator[TextIO]:
    """Write a file whole or not at all, and only over one that starts as ours do."""
    with located(flag), writing(path):
        check_replaceable(path, rf"\A{re.escape(start)}")
        with (
            replacing(path.resolve()) as aside,  # resolved, so that a link stays a link
            aside.open("w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            yield file


def write_tables(target: Path, profiles: Sequence[RunProfile]) -> list[Path]:
    """Into a folder; or, for `name.csv`, the pipes into that file and the other tables beside it."""
    tables = {
        "pipes": "core pipe instructions busy utilisation",
        "cores": "core instructions first_tick last_tick cycles gm_bytes_read gm_bytes_written icache_misses",
        "hot_pcs": "pc pipe name count cycles file line",
        "flag_waits": "core pc pipe waits_for flag issue cycles ended",
    }
    paths = []
    for name, header in tables.items():
        path = target / f"{name}.csv"
        if target.suffix.lower() == ".csv":
            path = target if name == "pipes" else target.with_suffix(f".{name}.csv")
        with _exporting(path, _CSV_START, "--csv") as file:
            writer = csv.writer(file)
            writer.writerow(["dump_dir", *header.split()])
            for profile in profiles:
                for row in _rows(profile, name):
                    writer.writerow(
                        [_cell(profile.dump_dir), *(_cell(row[key], key) for key in header.split())]
                    )
        paths.append(path)
    return paths


def _rows(profile: RunProfile, table: str) -> list[dict[str, Any]]:
    if table != "pipes":
        return [msgspec.structs.asdict(record) for record in getattr(profile, table)]
    return [
        {"core": core.core, "pipe": pipe, **msgspec.structs.asdict(figures)}
        for core in profile.cores
        for pipe, figures in core.pipes.items()
    ]


def _cell(value: Any, column: str = "") -> Any:
    if column == "pc":
        return hex(value)
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def write_trace(path: Path, profiles: dict[Path, RunProfile]) -> None:
    """The profiled cores of those stored runs: a process for each, with a track for each pipe.

    One tick is drawn as one microsecond. An estimate is drawn in its own microseconds.
    """
    total = sum(core.instructions for profile in profiles.values() for core in profile.cores)
    if total > MAX_TRACE_INSTRUCTIONS:
        raise InputError(
            f"--trace: {total:,} instructions are over the limit of {MAX_TRACE_INSTRUCTIONS:,}; "
            "choose one case's folder, or some cores with --core"
        )
    pids, arrows, separator = itertools.count(1), itertools.count(1), ""
    with _exporting(path, _TRACE_START, "--trace") as file:
        file.write(_TRACE_START)
        for stored, profile in profiles.items():
            with StoredRun(stored) as run:
                launch = timed_launch(run) if profile.estimate else ""
                for core, pid in zip(profile.cores, pids, strict=False):
                    title = f"{printable(profile.dump_dir)}: " * (len(profiles) > 1) + core.core
                    if isinstance(launch, str):
                        title += " (emulated: order, not time)" * run.summary.emulated
                        events = _events(run, run.instructions(core.core), title, arrows)
                    else:
                        events = _estimated_events(launch, core.core, f"{title} (estimate)", arrows)
                    for event in events:
                        file.write(separator + encode_json(event | {"pid": pid}).decode())
                        separator = ",\n"
        file.write("\n]}\n")


def _estimated_events(
    launch: "TimedLaunch", name: str, title: str, arrows: Iterator[int]
) -> Iterator[dict[str, Any]]:
    yield {"ph": "M", "name": "process_name", "args": {"name": title}}
    core = next(each for each in launch.work.cores if each.name == name)
    scale, bars = launch.timing.cycles_per_microsecond, {bar.step: bar for bar in launch.bars(core)}
    tids = {pipe: tid for tid, pipe in enumerate(sorted({bar.pipe for bar in bars.values()}), 1)}
    for pipe, tid in tids.items():
        yield {"ph": "M", "name": "thread_name", "tid": tid, "args": {"name": pipe}}
    for bar in bars.values():
        # Viewers keep whole nanoseconds, and misdraw slices that rounding makes overlap.
        start, end = round(bar.start / scale, 3), round(bar.end / scale, 3)
        source, tid = launch.source(bar.pc), tids[bar.pipe]
        yield {
            "ph": "X",
            "name": bar.name,
            "cat": bar.pipe,
            "tid": tid,
            "ts": start,
            "dur": round(end - start, 3),
            "args": {
                "source": f"{source.file}:{source.line}",
                "estimated cycles": round(bar.end - bar.start),
            },
        }
        if bar.is_wait and (awaited := bars.get(launch.times.causes[bar.step])) and awaited.pipe != bar.pipe:
            arrow = {
                "name": "flag",
                "cat": "flag",
                "id": next(arrows),
                "ts": max(round(end - 0.001, 3), start),
            }
            yield arrow | {"ph": "s", "tid": tids[awaited.pipe]}
            yield arrow | {"ph": "f", "bp": "e", "tid": tid}


def _lanes(pipes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Viewers misdraw slices that overlap on one track, so a pipe gets as many tracks as it has in flight."""
    lanes = np.zeros(len(pipes), np.int64)
    in_flight: dict[int, list[tuple[int, int]]] = defaultdict(list)
    free: dict[int, list[int]] = defaultdict(list)
    order = np.lexsort((ends, starts))
    for row, pipe, start, end in zip(
        order.tolist(), *(a[order].tolist() for a in (pipes, starts, ends)), strict=True
    ):
        busy = in_flight[pipe]
        while busy and busy[0][0] <= start:
            heapq.heappush(free[pipe], heapq.heappop(busy)[1])
        lanes[row] = lane = heapq.heappop(free[pipe]) if free[pipe] else len(busy)
        heapq.heappush(busy, (end, lane))
    return lanes


def _events(
    run: StoredRun, rows: Instructions, title: str, arrows: Iterator[int]
) -> Iterator[dict[str, Any]]:
    retired = int(np.count_nonzero(rows.retire != ABSENT))  # those come first
    starts = np.where(rows.issue == ABSENT, rows.retire, rows.issue)[:retired]
    ends = rows.retire[:retired] + run.summary.emulated
    lanes = _lanes(rows.pipe[:retired], starts, ends)
    tracks, tids = np.unique(rows.pipe[:retired].astype(np.int64) << 32 | lanes, return_inverse=True)
    tids += 1
    yield {"ph": "M", "name": "process_name", "args": {"name": title}}
    for tid, track in enumerate(tracks.tolist(), 1):
        pipe, lane = divmod(track, 1 << 32)
        name = f"{rows.names[pipe]} #{lane + 1}" if lane else rows.names[pipe]
        yield {"ph": "M", "name": "thread_name", "tid": tid, "args": {"name": name}}
        yield {"ph": "M", "name": "thread_sort_index", "tid": tid, "args": {"sort_index": tid}}

    sources = {s.pc: f"{s.file}:{s.line}" for s in run.manifest.sources} if run.manifest else {}
    for row in range(retired):
        pc, start = int(rows.pc[row]), int(starts[row])
        details = {"pc": hex(pc), "operands": rows.operands(row), "source": sources.get(pc)}
        yield {
            "ph": "X",
            "name": rows.names[rows.name[row]] or hex(pc),
            "cat": rows.names[rows.pipe[row]],
            "tid": int(tids[row]),
            "ts": start,
            "dur": int(ends[row]) - start,
            "args": {key: value for key, value in details.items() if value},
        }
    for setter, waiter in link_flags(rows):
        arrow = {"name": "flag", "cat": "flag", "id": next(arrows)}
        # Each end binds to the slice around it, so it lies just inside that slice's end.
        leaves, arrives = (max(float(starts[row]), float(ends[row]) - 0.5) for row in (setter, waiter))
        yield arrow | {"ph": "s", "tid": int(tids[setter]), "ts": leaves}
        yield arrow | {"ph": "f", "bp": "e", "tid": int(tids[waiter]), "ts": max(leaves, arrives)}

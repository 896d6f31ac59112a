"""A worker's part of `tune`."""

from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_dumps.store.folders import ingest_tree
from ututil_dumps.store.stored import StoredRun
from ututil_simulators.emulator.estimate.launch import TimedLaunch
from ututil_simulators.emulator.estimate.records import NoEstimate


def estimate_tree(root: Path, store: Path) -> tuple[float, str]:
    """The microseconds of all its runs together, and the pipe that bounds the longest."""
    runs, errors = ingest_tree(root, store)
    if errors:
        raise InputError(errors[0])
    times = []
    for run in runs:
        with StoredRun(run.path) as stored:
            try:
                estimate = TimedLaunch(stored).estimate()
            except NoEstimate as reason:
                raise InputError(f"no estimate: {reason}") from None
        times.append((estimate.microseconds, estimate.bound))
    return round(sum(time for time, _ in times), 3), max(times)[1]

"""Text to finished HDF5, against cannlog's parser; memory at ten million lines; a small emulated run.

The baseline needs `pip install cannlog` (no dependencies), or PYTHONPATH set to a folder that holds it.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from table import best_of, row
from traces import write_emulated_run, write_trace

from ututil_dumps.store.folders import ingest

MILLION = 1_000_000

_MEASURE_CHILD = """
import sys, time, h5py
from pathlib import Path
from ututil_dumps.store.folders import ingest
started = time.perf_counter()
ingest(Path(sys.argv[1]), Path(sys.argv[2]))
seconds = time.perf_counter() - started
# Unlike ru_maxrss, this does not inherit the parent's peak.
print(seconds, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000)
"""


def ingest_afresh(run: Path, store: Path, lines: int | None = None) -> None:
    shutil.rmtree(store, ignore_errors=True)
    summary = ingest(run, store).summary
    assert not summary.problems
    assert lines is None or sum(core.instructions + core.issued for core in summary.cores) == lines
    assert not any(core.retired_without_issue or core.issued_without_retire for core in summary.cores)


def cannlog_seconds(run: Path) -> float | None:
    try:
        from cann_log_parser.parser import LogParser
    except ImportError:
        return None

    def parse() -> None:
        # Its public calls return a page at a time; this is the parser behind them.
        events = [list(LogParser(run)._iter_instruction_events(path)) for path in run.iterdir()]
        assert sum(map(len, events)) == MILLION

    return best_of(parse, 1)


def against_cannlog(scratch: Path, operands: bool) -> None:
    run = scratch / "run"
    write_trace(run, MILLION // 2, operands)
    ours = best_of(lambda: ingest_afresh(run, scratch / "store", MILLION), 2)
    work = f"Ingest 1M lines {'with' if operands else 'without'} operands, pairing included"
    if theirs := cannlog_seconds(run):
        measured = f"{1 / ours:.2f}M lines/s ({theirs / ours:.1f}×)"
        row(work, measured, f"cannlog {1000 / theirs:.0f}k lines/s", "5×", theirs / ours >= 5)
    else:
        row(work, f"{1 / ours:.2f}M lines/s", "not measured: `pip install cannlog`", "5×", False)


def in_own_process(scratch: Path, lines: int) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    write_trace(scratch / "run", lines // 2, operands=True)
    shutil.rmtree(scratch / "store", ignore_errors=True)
    command = [sys.executable, "-c", _MEASURE_CHILD, scratch / "run", scratch / "store"]
    seconds, megabytes = subprocess.run(command, capture_output=True, check=True).stdout.split()
    return float(seconds), float(megabytes)


def main(scratch: Path) -> None:
    for operands in (False, True):
        against_cannlog(scratch, operands)

    (short, small), (long, large) = in_own_process(scratch, MILLION), in_own_process(scratch, 10 * MILLION)
    work = "Ingest 10M lines of one core"
    row(f"{work}: peak memory", f"{large:.0f} MB", f"{small:.0f} MB at 1M", "under 400 MB", large < 400)
    row(
        f"{work}: time",
        f"{long:.1f} s ({long / short:.1f}×)",
        f"{short:.2f} s at 1M",
        "linear",
        long < 13 * short,
    )

    for cores in (8, 48):
        run = write_emulated_run(scratch / f"emulated{cores}", "add", cores)
        seconds = best_of(lambda run=run: ingest_afresh(run, scratch / "small"), 10)
        row(
            f"Ingest a small emulated run on {cores} cores",
            f"{seconds * 1000:.0f} ms",
            "",
            "under 50 ms",
            seconds < 0.05,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

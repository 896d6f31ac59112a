"""The watcher: write to verdict, save to verdict, a burst of files, idle CPU, and growth over 1,000 runs."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from released import RELEASE, command_environments
from table import row
from traces import write_emulated_run

from ututil_dumps.base.manifest import read_manifest, write_manifest

EXAMPLE = Path(__file__).parent.parent / "examples/add"
KERNEL, CASE = "add_custom.cpp", "add_custom_pre_static_one"
UTUTIL = [sys.executable, "-m", "ututil"]


@contextmanager
def watching(folder: Path, *options: str, env: dict[str, str] | None = None) -> Iterator[psutil.Popen]:
    folder.mkdir(exist_ok=True)
    command = [*UTUTIL, "watch", "model", "--json", *options]
    with psutil.Popen(
        command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as watcher:
        try:
            watcher.stderr.readline()
            yield watcher
        finally:
            watcher.terminate()


def seconds_until(watcher: psutil.Popen, name: str, status: str = "passed") -> float:
    started = time.perf_counter()
    while [(record := json.loads(watcher.stdout.readline()))["name"], record["status"]] != [name, status]:
        pass
    return time.perf_counter() - started


def seconds_of(folder: Path, *arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([*UTUTIL, *arguments], cwd=folder, capture_output=True, check=False)
    return time.perf_counter() - started


def timing_row(work: str, times: Sequence[float], baseline: str) -> None:
    measured = f"{statistics.median(times):.2f} s" + f", at worst {max(times):.2f} s" * (len(times) > 1)
    row(work, measured, baseline, "under 1 s", max(times) < 1)


def write_to_verdict(folder: Path, *options: str) -> None:
    with watching(folder, *options) as watcher:
        times = []
        for number in range(6):
            write_emulated_run(folder, f"case{number}", 8)
            times.append(seconds_until(watcher, f"case{number}"))
            time.sleep(0.1 * number)
    baseline = f"`ututil diff` {seconds_of(folder, 'diff', 'model/pv/add/case0'):.2f} s"
    timing_row(" ".join(["Watch: last write to verdict", *options]), times, baseline)


def save_to_verdict(scratch: Path) -> None:
    def save(folder: Path) -> None:
        # Code that was never compiled before, so that no cache can answer.
        edit = f"int edit_{os.urandom(8).hex()}() {{ return 1; }}"
        (folder / "add" / KERNEL).write_text(f"{(EXAMPLE / KERNEL).read_text()}\n{edit}\n")

    def seconds(folder: Path, watcher: psutil.Popen) -> float:
        time.sleep(0.5)
        save(folder)
        return seconds_until(watcher, CASE)

    with ExitStack() as stack:
        sides = []
        for name, env in zip(("here", "released"), command_environments(scratch), strict=True):
            folder = shutil.copytree(EXAMPLE, scratch / name / "add").parent
            watcher = stack.enter_context(watching(folder, "--run", "add", "--block-dim", "8", env=env))
            seconds_until(watcher, CASE)
            sides.append((folder, watcher))
        # They take turns, so that the machine's slow spells fall on both alike.
        times, released = zip(*([seconds(*side) for side in sides] for _ in range(9)), strict=True)
        folder, watcher = sides[0]
        idle(watcher, "with `--run`")
    save(folder)
    work = "Watch: save to verdict for the add example, compile included"
    timing_row(work, times, f"`ututil run` {seconds_of(folder, 'run', 'add', '--block-dim', '8'):.2f} s")
    ours, theirs = map(statistics.median, (times, released))
    row(
        work, f"{ours:.3f} s, {ours / theirs:.2f}×", f"{RELEASE}, {theirs:.3f} s", "no slower", ours <= theirs
    )


def idle(watcher: psutil.Popen, when: str, seconds: float = 8) -> None:
    def cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in [watcher, *watcher.children(recursive=True)])

    time.sleep(1)
    before = cpu_seconds()
    time.sleep(seconds)
    share = (cpu_seconds() - before) / seconds
    row(f"Watch: idle CPU {when}", f"{share:.1%}", "", "under 1%", share < 0.01)


def burst(watcher: psutil.Popen, folder: Path) -> None:
    """Like a 950 run: thousands of empty files around the few that matter."""
    staged = write_emulated_run(folder / "staged", "burst", 8)
    shutil.copytree(folder / "staged/data", folder / "data", dirs_exist_ok=True)
    run = shutil.copytree(staged, folder / "model/pv/add/burst", ignore=shutil.ignore_patterns("*.json"))
    for number in range(7000):
        (run / f"core{number % 32}.veccore0.kind{number // 32}.dump").touch()
    write_manifest(run, read_manifest(staged))
    seconds = seconds_until(watcher, "burst")
    baseline = f"`ututil ingest` {seconds_of(folder, 'ingest', str(run), '--store', 'other'):.2f} s"
    timing_row("Watch: last of a burst of 7,000 files to verdict", [seconds], baseline)


def thousand_runs(watcher: psutil.Popen, folder: Path) -> None:
    """Fifty cases, run twenty times each."""
    readings = []
    for _ in range(20):
        names = {write_emulated_run(folder, f"case{number}", 2).name for number in range(50)}
        while names:
            if (record := json.loads(watcher.stdout.readline()))["status"] == "passed":
                names.discard(record["name"])
        readings.append((watcher.memory_info().rss / 1e6, watcher.num_fds()))
    # Watches are set up afresh after a flood of events, so the count of files goes up and down.
    (early_memory, early_files), (memory, files) = (
        map(max, zip(*part, strict=True)) for part in (readings[:4], readings[-4:])
    )
    measured, baseline = (
        f"{memory:.0f} MB, {files} files",
        f"{early_memory:.0f} MB, {early_files} files after 200",
    )
    flat = memory < 1.05 * early_memory and files <= early_files + 4
    row("Watch: memory and open files after 1,000 runs", measured, baseline, "flat", flat)


def main(scratch: Path) -> None:
    write_to_verdict(scratch / "events")
    write_to_verdict(scratch / "polling", "--poll")
    save_to_verdict(scratch / "saving")
    with watching(scratch / "day") as watcher:
        thousand_runs(watcher, scratch / "day")
        time.sleep(5)  # for events to be in use again
        burst(watcher, scratch / "day")
        time.sleep(5)
        idle(watcher, "over 51 runs and 7,000 files")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

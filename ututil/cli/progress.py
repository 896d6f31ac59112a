"""Shows how far the cases have come, and the cores of a kernel that takes long."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ututil.running.core_progress import CoreProgress
    from ututil.running.job import Job
    from ututil.running.session import Session

_SECONDS_BETWEEN_LINES = 10


class ProgressLines:
    """For a log, which cannot redraw a line, and for a terminal that a program writes to as well."""

    def __init__(self) -> None:
        self._due: dict[str, float] = {}

    def show(self, name: str, progress: "CoreProgress | None", key: str = "") -> None:
        if progress and time.monotonic() >= self._due.get(key, 0):
            self._due[key] = time.monotonic() + _SECONDS_BETWEEN_LINES
            print(f"{name}: {progress}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress_bar(session: "Session", console: Any) -> Iterator[Callable[[], None]]:
    if not console.is_terminal or session.settings.debugger:
        lines = ProgressLines()
        session.on_progress = lambda job, progress: lines.show(job.name, progress, job.key)
        yield lambda: None
        return
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        SpinnerColumn,
        TextColumn,
        TimeElapsedColumn,
    )

    columns = (
        SpinnerColumn(),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=None)
        session.on_start = lambda total: bar.update(task, total=total)
        rows = {}  # of the cases that take long

        def show(job: "Job", progress: "CoreProgress | None") -> None:
            if progress:
                if job.key not in rows:
                    rows[job.key] = bar.add_task("", total=progress.cores)
                bar.update(rows[job.key], completed=progress.done, description=f"{job.name}: {progress}")
            elif job.key in rows:
                bar.remove_task(rows.pop(job.key))

        session.on_progress = show
        yield lambda: bar.advance(task)

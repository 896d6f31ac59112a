"""Running jobs over a pool. One job's crash, hang or exit costs that job alone."""

import contextlib
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from ututil.results import CaseResult
from ututil.running.calls import covering, tasks
from ututil.running.core_progress import CoreProgress
from ututil.running.job import DEFAULT_TIMEOUTS, Job
from ututil.settings import Settings
from ututil.workers.pool import Pool, WorkerLost
from ututil_dumps.base.errors import InputError


async def record_failure(
    pool: Pool, job: Job, settings: Settings, message: str, note: dict[str, Any], crashed: bool = False
) -> CaseResult:
    with contextlib.suppress(WorkerLost, InputError):
        task = partial(tasks.record_failure, job, settings, message, note, crashed)
        return await pool.call(task, timeout=DEFAULT_TIMEOUTS["pv"])
    return job.result("error", message)


def ran_wild(result: CaseResult) -> bool:
    """Such a kernel may have written over the worker's own memory, or been stopped with a lock held."""
    return any(finding.kind in ("crash", "timeout") for finding in result.findings)


async def run_job(
    pool: Pool,
    job: Job,
    settings: Settings,
    on_progress: Callable[[Job, CoreProgress | None], None] | None = None,
) -> CaseResult:
    """Run one job to its verdict, whatever becomes of the worker."""
    started = time.perf_counter()

    def on_note(note: dict[str, Any]) -> None:
        if on_progress:
            on_progress(job, CoreProgress.noted(note))

    try:
        task = partial(covering.run if settings.coverage_dir else tasks.run, job, settings)
        return await pool.call(
            task,
            timeout=job.timeout(settings),
            spoils=lambda result: job.case.spoils_worker or ran_wild(result),
            on_note=on_progress and on_note,
        )
    except WorkerLost as lost:
        message = f"{lost.note.get('stage', 'the case')} {lost}"
        message += "; --timeout allows more" if lost.timed_out else ""
        result = await record_failure(pool, job, settings, message, lost.note, crashed=not lost.timed_out)
    except InputError as error:
        result = await record_failure(pool, job, settings, str(error), {})
    result.seconds = time.perf_counter() - started
    return result


async def job_sources(pool: Pool, job: Job, settings: Settings) -> set[Path]:
    """The files that a job reads: case file, goldens, data, kernel, includes, host code and settings."""
    with contextlib.suppress(WorkerLost, InputError):
        return await pool.call(partial(tasks.sources, job, settings), timeout=job.timeout(settings))
    return {job.case.file}


async def run_jobs(
    jobs: Iterable[Job],
    run: Callable[[Job], Awaitable[CaseResult]],
    width: int,
    on_result: Callable[[Job, CaseResult], None],
    fail_fast: bool = False,
) -> None:
    """Start the jobs in order, `width` at a time, and report each as it ends."""
    waiting = iter(jobs)

    async def lane() -> None:
        for job in waiting:
            result = await run(job)
            on_result(job, result)
            if fail_fast and result.status in ("failed", "error"):
                group.cancel_scope.cancel()
                return

    async with anyio.create_task_group() as group:
        for _ in range(width):
            group.start_soon(lane)

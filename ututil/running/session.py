"""One `ututil run`: plan, run, and keep what has finished if the user interrupts."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import anyio
from msgspec.structs import replace

from ututil.results import CaseResult
from ututil.running import PRELOAD, last_failed
from ututil.running.core_progress import CoreProgress
from ututil.running.job import Job
from ututil.running.plan import make_plan
from ututil.running.schedule import run_job, run_jobs
from ututil.running.stale import remove_outdated_runs
from ututil.settings import Settings
from ututil.workers.pool import Loop, Pool, work_over
from ututil_dumps.base.errors import InputError


@dataclass
class Session:
    settings: Settings
    paths: Sequence[Path] = ()
    names: Sequence[str] = ()
    fail_fast: bool = False
    only_failed: bool = False
    on_start: Callable[[int], None] = lambda total: None
    on_result: Callable[[CaseResult], None] = lambda result: None
    # For a kernel that has run for some seconds, and with None when its case is over.
    on_progress: Callable[[Job, CoreProgress | None], None] = lambda job, progress: None
    loop: Loop = anyio.run  # the command line's stops on a signal
    while_debugging: Callable[[], AbstractContextManager[None]] = nullcontext

    interrupted_by: int | None = field(default=None, init=False)  # the signal
    _jobs: list[Job] = field(default_factory=list, init=False)
    _settled: list[CaseResult] = field(default_factory=list, init=False)
    _finished: dict[str, CaseResult] = field(default_factory=dict, init=False)

    @property
    def not_run(self) -> int:
        return len(self._jobs) - len(self._finished)

    @property
    def cut_short(self) -> list[CaseResult]:
        """A result for each run that a signal or `fail_fast` left undone."""
        undone = [job for job in self._jobs if job.key not in self._finished]
        if self.interrupted_by:
            return [job.result("error", "interrupted before it finished") for job in undone]
        return [job.result("skipped", "not run, after an earlier failure") for job in undone]

    def run(self) -> list[CaseResult]:
        """The results in the order of the case files, whichever finished first."""
        self.interrupted_by = work_over(Pool(self.settings.jobs, PRELOAD), self._run, self.loop)
        finished = [(job, self._finished[job.key]) for job in self._jobs if job.key in self._finished]
        last_failed.remember([*finished, *((None, result) for result in self._settled)])
        return [*self._settled, *(result for _, result in finished)]

    def _finish(self, job: Job, result: CaseResult) -> None:
        self._finished[job.key] = result
        self.on_progress(job, None)
        self.on_result(result)

    async def _run(self, pool: Pool) -> None:
        settings = self.settings
        plan = await make_plan(pool, self.paths, settings, self.names)
        remove_outdated_runs(plan, settings)
        self._jobs, self._settled = plan.jobs, plan.settled
        if self.only_failed:
            failed = last_failed.only_failed(plan.jobs)
            self._settled = [result for result in plan.settled if result.status == "error"]
            self._jobs = failed if failed or self._settled else plan.jobs
        if settings.debugger and len(self._jobs) > 1:
            names = ", ".join(dict.fromkeys(job.name for job in self._jobs[:5]))
            raise InputError(
                f"--{settings.debugger} takes one run, but there are {len(self._jobs)}. "
                f"Choose one chip, one mode and one --case, such as: {names}"
            )
        self.on_start(len(self._jobs) + len(self._settled))
        for result in self._settled:
            self.on_result(result)
        if not self._jobs or (self.fail_fast and any(result.status == "error" for result in self._settled)):
            return

        if settings.debugger:
            from ututil.running.debug import debug_job

            with self.while_debugging():
                result = debug_job(self._jobs[0], settings)
            self._finish(self._jobs[0], result)
        elif settings.scheduler:
            from ututil.running.cluster import open_cluster

            async with open_cluster(pool, settings) as cluster:
                await run_jobs(self._jobs, cluster.run_job, cluster.width, self._finish, self.fail_fast)
        else:
            await run_jobs(self._jobs, partial(self._run_here, pool), pool.size, self._finish, self.fail_fast)

    async def _run_here(self, pool: Pool, job: Job) -> CaseResult:
        """When fewer runs are left than workers, each may take its share of the idle ones' processors."""
        job = replace(job, processes=max(pool.size // self.not_run, 1))
        return await run_job(pool, job, self.settings, self.on_progress)

"""One `ututil tune`. Each variant runs in a scratch folder, so the user's own runs stay as they are."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from msgspec.structs import replace

from ututil.results import CaseResult
from ututil.running import PRELOAD
from ututil.running.plan import make_plan
from ututil.running.schedule import run_job
from ututil.settings import Settings
from ututil.tune.variants import Candidate
from ututil.workers.calls import WorkerModule
from ututil.workers.pool import Loop, Pool, WorkerLost, work_over
from ututil_dumps.base.errors import InputError

if TYPE_CHECKING:
    from ututil.tune import timing
else:
    timing = WorkerModule("ututil.tune.timing")

_ESTIMATE_SECONDS = 900


def _settings_of(variant: Candidate, settings: Settings, folder: Path) -> Settings:
    flags = {f"defines.{name}" for name in variant.defines} | ({"block_dim"} if variant.block_dim else set())
    return replace(
        settings,
        defines=settings.defines | variant.defines,
        block_dim=variant.block_dim or settings.block_dim,
        tiling_changes=variant.tiling,
        from_flags=settings.from_flags | flags,
        model_dir=folder / "model",
        data_dir=folder / "data",
        store=folder / "store",
        keep_runs=0,
    )


def _objection(result: CaseResult) -> str:
    errors = (each.message for each in result.findings if each.fails_case)
    reasons = (f"{each.name}: {reason}" for each in result.outputs for reason in each.reasons)
    return f"{result.name}: {next(errors, '') or result.message or next(reasons, result.status)}"


@dataclass
class Tuning:
    settings: Settings
    paths: Sequence[Path]
    names: Sequence[str]
    variants: Sequence[Candidate]
    loop: Loop = anyio.run
    on_done: Callable[[int], None] = lambda count: None
    done: list[Candidate] = field(default_factory=list, init=False)

    def run(self) -> int | None:
        """Returns the signal that interrupted it."""
        return work_over(Pool(self.settings.jobs, PRELOAD), self._run, self.loop)

    async def _run(self, pool: Pool) -> None:
        waiting = iter(self.variants)

        async def lane() -> None:
            for variant in waiting:
                with tempfile.TemporaryDirectory(prefix="ututil-tune-") as folder:
                    await self._try(pool, variant, _settings_of(variant, self.settings, Path(folder)))
                self.done.append(variant)
                self.on_done(len(self.done))

        async with anyio.create_task_group() as group:
            for _ in range(pool.size):
                group.start_soon(lane)

    async def _try(self, pool: Pool, variant: Candidate, settings: Settings) -> None:
        plan = await make_plan(pool, self.paths, settings, self.names)
        if broken := next((each for each in plan.settled if each.status == "error"), None):
            variant.message = _objection(broken)
            return
        variant.message = "no case compares an output"
        for job in (each for each in plan.jobs if each.case.compares):
            result = await run_job(pool, job, settings)
            if result.status == "passed":
                variant.message = ""
            elif result.status != "skipped":
                variant.message = _objection(result)
                return
        if variant.message:
            return
        try:
            task = partial(timing.estimate_tree, settings.model_dir, settings.store)
            variant.microseconds, variant.bound = await pool.call(task, timeout=_ESTIMATE_SECONDS)
            variant.status = "passed"
        except (InputError, WorkerLost) as error:
            variant.status, variant.message = "not estimated", str(error)

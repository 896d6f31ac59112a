"""One `ututil sweep`: choose the cases to vary, and sweep each in turn."""

import shutil
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import anyio
import msgspec

from ututil.results import CaseResult
from ututil.running import PRELOAD
from ututil.running.job import Job, file_name
from ututil.running.plan import make_plan
from ututil.running.schedule import ran_wild
from ututil.settings import Settings
from ututil.sweep.plan import Learnt, plan_variants
from ututil.sweep.records import GROUPS, Coverage, Failure, Group, Overrides, Subject, Sweep, Trial, Variant
from ututil.sweep.search import MOST_TRIED, Search, hints_from, is_complete
from ututil.sweep.shrink import Shrinker, errors_of, symptom
from ututil.sweep.survey import Survey
from ututil.verdict.coverage import summarise
from ututil.workers import progress
from ututil.workers.calls import WorkerModule
from ututil.workers.pool import Loop, Pool, WorkerLost, work_over
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.reach import Reach

if TYPE_CHECKING:
    from ututil.sweep import paste as pasting
    from ututil.sweep import subject as studying
    from ututil.sweep import trial as trying
else:
    pasting = WorkerModule("ututil.sweep.paste")
    studying = WorkerModule("ututil.sweep.subject")
    trying = WorkerModule("ututil.sweep.trial")

_Answer = TypeVar("_Answer")
FOLDER = Path(".ututil/sweep")
MOST_SHRUNK = 5  # failures of one case
SHRINK_SECONDS = 20.0  # for each
_LEAST_TIMEOUT = 60.0  # room to compile another dtype
_ELEMENTS_IN_TIMEOUT = 1 << 17  # a larger variant gets more time, in proportion


@dataclass
class Session:
    settings: Settings
    paths: Sequence[Path] = ()
    names: Sequence[str] = ()
    overrides: Overrides = field(default_factory=Overrides)
    budget: float | None = None  # seconds for each case; None runs the whole plan
    groups: Sequence[Group] = GROUPS
    covers: bool = False  # measure coverage, and search for what is missed
    on_progress: Callable[[str], None] = lambda doing: None
    on_sweep: Callable[[Sweep, list[CaseResult]], None] = lambda sweep, results: None
    loop: Loop = anyio.run  # the command line's stops on a signal

    results: list[CaseResult] = field(default_factory=list, init=False)
    sweeps: list[Sweep] = field(default_factory=list, init=False)
    unswept: list[CaseResult] = field(default_factory=list, init=False)  # broken files and skipped cases
    interrupted_by: int | None = field(default=None, init=False)

    def run(self) -> None:
        self.interrupted_by = work_over(Pool(self.settings.jobs, PRELOAD), self._run, self.loop)

    async def _run(self, pool: Pool) -> None:
        plan = await make_plan(pool, self.paths, self.settings, self.names)
        reason = "it expects to fail, or makes its own checks, so there is nothing to vary"
        others = [job.result("skipped", reason) for job in plan.jobs if not job.case.compares]
        by_operator: dict[Hashable, list[Job]] = {}
        for job in plan.jobs:
            if job.case.compares:
                key = job.key if self.names else (job.case.file, job.case.op_type, job.soc)
                by_operator.setdefault(key, []).append(job)
        self.unswept = plan.settled + (others if self.names or not by_operator else [])
        self.results += self.unswept
        for first, *rest in by_operator.values():
            derive = partial(trying.override, overrides=self.overrides)
            sweep = _CaseSweep(self, pool, msgspec.structs.replace(first, derive=derive))
            if rest:
                sweep.report.notes.append("this is its file's first case; --case chooses another, or `all`")
            try:
                await sweep.run()
            finally:
                results = sweep.finish()
                self.results += results
                self.sweeps.append(sweep.report)
                self.on_sweep(sweep.report, results)


class _CaseSweep:
    def __init__(self, session: Session, pool: Pool, job: Job) -> None:
        self._session, self._pool, self._job, self._settings = session, pool, job, session.settings
        gradient = session.overrides.gradient
        self.report = Sweep(
            case=job.name,
            soc=job.soc,
            seed=job.seed(self._settings),
            budget=session.budget,
            gradient=str(gradient) if gradient else None,
        )
        self._folder = FOLDER / "runs" / file_name(job.case.op_type) / job.stem
        self._timeout = job.timeout(self._settings)
        self._timeout_is_ours = False
        self._written: CaseResult | None = None
        self._own: Variant | None = None
        self._plan: list[Variant] = []
        self._trials: dict[int, Trial] = {}  # by place in the plan
        self._reach = Reach()
        self._gainers: list[Variant] = []  # that reached something new, and have not yet been varied

    async def run(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._show("running it as written")
        written = self._written = await self._result(trying.run_as_written)
        if written.status == "error" or written.refused_by:
            self.report.notes.append("it does not run as written, so it was not varied")
            return
        if not self._settings.pick("timeout", self._job.case.timeout):
            self._timeout, self._timeout_is_ours = max(_LEAST_TIMEOUT, 10 * written.seconds), True
        try:
            subject = await self._call(studying.study)
        except (WorkerLost, InputError) as error:
            self._written = self._job.result("error", f"the case cannot be varied: {error}")
            return

        self._show("running each dtype")
        survey = Survey(subject, self._attempt)
        await survey.run(written.status == "passed")
        self.report.notes[:0] = survey.notes
        if survey.learnt.resizable:
            self.report.tile_sizes = {d[0].name: list(sizes) for d, sizes in survey.learnt.tiles.items()}
        groups = self._session.groups
        if "layouts" in groups and len(groups) < len(GROUPS) and subject.keeps_layout:
            self.report.notes.append(f"no layouts: {subject.keeps_layout}")
        self._trials = dict(enumerate(trial for trial in survey.trials if trial.variant.group in groups))
        unique = {trial.variant.key: trial.variant for trial in self._trials.values()}
        for variant in plan_variants(subject, survey.learnt, groups):
            unique.setdefault(variant.key, variant)
        self._plan, self._own = list(unique.values()), subject.own
        await self._spend_budget()
        if self._session.covers:
            await self._search(Search(subject, survey.learnt))
        await self._shrink_failures(subject, survey.learnt)

    def _show(self, doing: str) -> None:
        self._session.on_progress(f"{self._job.name}: {doing}")

    async def _call(
        self, task: Callable[[Job, Settings], _Answer], variant: Variant | None = None
    ) -> _Answer:
        def spoils(reply: Any) -> bool:
            reply = reply[0] if self._session.covers else reply
            result = reply.result if isinstance(reply, Trial) else reply
            return isinstance(result, CaseResult) and ran_wild(result)

        timeout = self._timeout
        if self._timeout_is_ours and variant:
            timeout *= max(1, *(tensor.size / _ELEMENTS_IN_TIMEOUT for tensor in variant.tensors))
        call = partial(task, self._job, self._settings)
        if not self._session.covers:
            return await self._pool.call(call, timeout=timeout, spoils=spoils)
        answer, reach = await self._pool.call(
            partial(trying.with_reach, call), timeout=timeout, spoils=spoils
        )
        for _, key in reach.reached_keys - self._reach.reached_keys:
            self.report.key_calls[key] = str(variant or "the case as written")
        if variant and self._reach.gains_from(reach):
            self._gainers.append(variant)
        self._reach.add(reach)
        return answer

    async def _result(
        self, task: Callable[[Job, Settings], _Answer], variant: Variant | None = None
    ) -> _Answer | CaseResult:
        """The task's answer, or a result that says why there is none."""
        try:
            return await self._call(task, variant)
        except InputError as error:
            return self._job.result("error", str(error))
        except WorkerLost as lost:
            result = self._job.result("error", f"{lost.note.get('stage', 'the case')} {lost}")
            if lost.note.get("stage") == progress.KERNEL and not lost.timed_out:
                result.findings = [Finding(kind="crash", message=result.message)]
            return result

    async def _attempt(self, variant: Variant, measure: bool = False) -> Trial:
        answer = await self._result(partial(trying.run_variant, variant=variant, measure=measure), variant)
        return answer if isinstance(answer, Trial) else Trial(variant, answer)

    async def _spend_budget(self) -> None:
        """Variants start in the plan's order. Past the budget, only those of a group with no verdict yet."""
        budget, started = self._session.budget, time.monotonic()
        waiting = iter(list(enumerate(self._plan))[len(self._trials) :])

        def is_due(variant: Variant) -> bool:
            if budget is None or time.monotonic() - started < budget:
                return True
            judged = (trial.variant.group for trial in self._trials.values() if trial.passed or trial.failed)
            return variant.group not in judged

        async def lane() -> None:
            for index, variant in waiting:
                if is_due(variant):
                    self._trials[index] = await self._attempt(variant)
                    self._show(f"{len(self._trials)} of {len(self._plan)} variants")

        async with anyio.create_task_group() as group:
            for _ in range(self._pool.size):
                group.start_soon(lane)

    async def _search(self, search: Search) -> None:
        """It has a budget of its own. Only a variant that reaches something new, or fails, joins the plan."""
        budget, started = self._session.budget, time.monotonic()
        tried = {trial.variant.key for trial in self._trials.values()}
        waiting: list[Variant] | None = None
        while True:
            if self._gainers or waiting is None:
                if is_complete(coverage := summarise(self._reach)):
                    return
                while self._gainers:
                    search.start_from(self._gainers.pop(0))
                waiting = list(search.candidates(hints_from(coverage)))
            if not (waiting := [each for each in waiting if each.key not in tried]):
                return
            is_late = budget is not None and time.monotonic() - started >= budget
            if is_late or self.report.searched >= MOST_TRIED:
                why = "its budget ran out; --all goes on" if is_late else "that is its limit"
                self.report.notes.append(f"the search stopped with {len(waiting)} calls untried: {why}")
                return
            tried.add(waiting[0].key)
            self.report.searched += 1
            self._show(f"searching for what is not covered, call {self.report.searched}")
            trial = await self._attempt(waiting[0])
            if self._gainers or trial.failed:
                self._trials[len(self._plan)] = trial
                self._plan.append(trial.variant)

    def _name(self, index: int) -> str:
        variant = self._trials[index].variant
        return f"{self._job.name}[{index + 1}: {variant}: {variant.purpose}]"

    async def _shrink_failures(self, subject: Subject, learnt: Learnt) -> None:
        alike: dict[tuple[Hashable, str], list[int]] = {}
        for index, trial in sorted(self._trials.items()):
            if trial.failed:
                # Wrong values have one symptom, but those of NaN and those of a tail have two causes.
                by_value = trial.variant.group == "values" and not errors_of(trial.result)
                alike.setdefault((symptom(trial.result), trial.variant.purpose * by_value), []).append(index)
        by_symptom: dict[Hashable, Failure] = {}  # of those that ordinary data shows
        by_smallest: dict[Hashable, Failure] = {}
        for number, (sign, values) in enumerate(sorted(alike, key=lambda kind: bool(kind[1]))):
            indices = alike[sign, values]
            shrinker = Shrinker(self._trials[indices[0]], subject, learnt, self._attempt)
            self._show(f"shrinking failure {number + 1} of {len(alike)}")
            if sign in by_symptom and await shrinker.drop_values():
                by_symptom[sign].found_in += map(self._name, indices)
                continue
            with anyio.move_on_after(SHRINK_SECONDS if len(by_smallest) < MOST_SHRUNK else 0) as scope:
                await shrinker.run()
            if (key := (shrinker.best.variant.key, sign)) not in by_smallest:
                by_smallest[key] = await self._describe(shrinker.best, shrunk=not scope.cancelled_caught)
                self.report.failures.append(by_smallest[key])
            by_smallest[key].found_in += map(self._name, indices)
            if not values:
                by_symptom[sign] = by_smallest[key]

    async def _describe(self, trial: Trial, shrunk: bool) -> Failure:
        variant, result = trial.variant, msgspec.structs.replace(trial.result)
        failure = Failure(found_in=[], smallest=variant.in_full(), shrunk=shrunk, result=result)
        paste = await self._result(
            partial(pasting.write_paste, variant=variant, data_folder=FOLDER / "data"), variant
        )
        if isinstance(paste, CaseResult):
            self.report.notes.append(f"no case to paste could be written for {variant}: {paste.message}")
            return failure
        proof = await self._result(partial(pasting.run_paste, paste=paste, folder=self._folder))
        failure.paste = paste
        # A call that should have been refused has outputs only as pasted, where it keeps its golden.
        alike = symptom(proof) == symptom(result) or proof.message == result.message
        failure.reproduced = proof.status == result.status and alike
        failure.result = proof if failure.reproduced else result
        failure.result.name = paste.name
        return failure

    def finish(self) -> list[CaseResult]:
        """Complete the report with whatever has run. Returns the results in the plan's order."""
        report = self.report
        report.code_coverage = summarise(self._reach) if self._session.covers else None
        groups: tuple[Group, ...] = (*GROUPS, "search")
        coverage = {group: Coverage(group) for group in groups}
        for index, variant in enumerate(self._plan):
            row = coverage[variant.group]
            row.planned += 1
            if trial := self._trials.get(index):
                trial.result.name = self._name(index)
                row.passed += trial.passed
                row.failed += trial.failed
                row.skipped += not trial.passed and not trial.failed
                if (trial.passed or trial.failed) and self._own:
                    report.compared += variant.key != self._own.key
        tried = {trial.variant.dtypes for trial in self._trials.values()}
        untried = (each for each in self._plan if each.group == "dtypes" and each.dtypes not in tried)
        report.untried_dtypes = list(dict.fromkeys(variant.dtype_names for variant in untried))
        report.coverage = [row for row in coverage.values() if row.planned]
        report.planned, report.ran = len(self._plan), len(self._trials)
        return [*filter(None, [self._written]), *(trial.result for _, trial in sorted(self._trials.items()))]

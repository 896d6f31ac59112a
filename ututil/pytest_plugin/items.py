"""A case file as a collector, and each run of a case as a test."""

import shutil
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import pytest

from ututil.cases.discovery import distinct_names, is_inferred, nearest_op_kernel
from ututil.reports import phrases
from ututil.reports.layout import plain
from ututil.reports.terminal.verdicts import full, printed
from ututil.results import CaseResult
from ututil.running import PRELOAD
from ututil.running.job import Job
from ututil.running.plan import Plan, make_plan
from ututil.running.schedule import run_job
from ututil.settings import Settings, load_settings
from ututil.workers.blocking import BlockingPool
from ututil_dumps.base.errors import InputError


class _Runner(NamedTuple):
    pool: BlockingPool
    settings: Settings
    plans: dict[Path, Plan]


_RUNNER = pytest.StashKey[_Runner]()


def _runner(config: pytest.Config) -> _Runner:
    if _RUNNER not in config.stash:
        if hasattr(config, "cache"):
            folder = config.cache.mkdir("ututil")
        else:
            folder = Path(tempfile.mkdtemp(prefix="ututil-"))
            config.add_cleanup(lambda: shutil.rmtree(folder))
        settings = load_settings(
            config.option.ututil_config,
            soc=config.option.ututil_soc,
            block_dim=config.option.ututil_block_dim,
            all_cases=config.option.ututil_all or None,
        )
        places = {"model_dir": folder / "model", "data_dir": folder / "data", "store": folder / "store"}
        pool = BlockingPool(1, PRELOAD)
        config.add_cleanup(pool.close)
        config.stash[_RUNNER] = _Runner(pool, msgspec.structs.replace(settings, keep_runs=0, **places), {})
    return config.stash[_RUNNER]


class CaseFile(pytest.File):
    def _plan(self) -> Plan:
        pool, settings, plans = _runner(self.config)
        root = self.path
        if is_inferred(root) and not self.session.isinitpath(root):
            # Written cases of the same operator take its place, as they do in a search.
            root = (nearest_op_kernel(root.parent) or root).parent
            root = root.parent if root.name == "scripts" else root
        if root not in plans:
            plans[root] = pool.run(lambda workers: make_plan(workers, [root], settings))
        return plans[root]

    def collect(self) -> Iterator[pytest.Item]:
        try:
            plan = self._plan()
        except InputError as error:
            raise self.CollectError(str(error)) from None
        runs: list[tuple[str, Job | CaseResult]] = []
        for job in plan.jobs:
            if job.case.file == self.path:
                marks = [job.soc] * job.several_chips + [job.mode] * (job.mode != "pv")
                runs.append((job.case.name + f"[{'-'.join(marks)}]" * bool(marks), job))
        runs += [(result.name, result) for result in plan.settled if result.case_file == str(self.path)]
        names = distinct_names(("", name.replace("::", ":")) for name, _ in runs)
        for name, (_, run) in zip(names, runs, strict=True):
            yield CaseItem.from_parent(self, name=name, run=run)


class CaseItem(pytest.Item):
    def __init__(self, *, run: Job | CaseResult, **node: Any) -> None:
        """A result is for what is known without running: a skip, or a file that does not load."""
        super().__init__(**node)
        self._run = run

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

    def runtest(self) -> None:
        pool, settings, _ = _runner(self.config)
        run = self._run
        result = pool.run(lambda workers: run_job(workers, run, settings)) if isinstance(run, Job) else run
        if result.status in ("failed", "error"):
            raise _NotPassed(result)
        if result.printed:
            self.add_report_section("call", "stdout", plain(printed(result)))
        for finding in phrases.warnings(result):
            from ututil.api.errors import KernelWarning

            file = finding.file or str(self.path)
            warnings.warn_explicit(KernelWarning(finding), KernelWarning, file, finding.line or 1)
        if result.status != "passed":
            raise pytest.skip.Exception(result.message or result.status, _use_item_location=True)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if not isinstance(excinfo.value, _NotPassed):
            return super().repr_failure(excinfo, style)
        result = excinfo.value.result
        if not (result.outputs or result.findings or result.printed or result.notes):
            return result.message
        report = plain(full(result), max(shutil.get_terminal_size().columns, 80))
        # The first line is what pytest's closing summary shows.
        return f"{result.message.splitlines()[0] if result.message else result.status}\n\n{report.rstrip()}"


class _NotPassed(Exception):
    def __init__(self, result: CaseResult) -> None:
        super().__init__(result.message)
        self.result = result

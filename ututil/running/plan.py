"""From paths and settings to the list of runs."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import anyio

from ututil.cases.discovery import find_case_files, find_data_scripts
from ututil.results import CaseResult
from ututil.running.calls import tasks
from ututil.running.job import DEFAULT_TIMEOUTS, Job, Listed
from ututil.settings import Settings, resolve_path, split_commas
from ututil.workers.pool import Pool, WorkerLost
from ututil_dumps.base.errors import InputError, did_you_mean


@dataclass
class Plan:
    files: list[Path]
    jobs: list[Job] = field(default_factory=list)
    settled: list[CaseResult] = field(default_factory=list)  # files that did not load, and skipped cases


def case_files(paths: Sequence[Path], settings: Settings) -> list[Path]:
    """The files under the paths given, else under the settings' paths, else under the current folder."""
    roots = [resolve_path(Path.cwd(), str(path)) for path in paths or settings.paths or [Path.cwd()]]
    files = [settings.file] if settings.file and settings.has_cases and not paths else []
    for root in roots:
        files += find_case_files(root) or ([] if files and not paths else find_data_scripts(root))
    if not files:
        raise InputError(
            f"nothing to run: no test_*_impl.py, msopst .json, [[case]] or gen_data.py "
            f"under {', '.join(map(str, roots))}. `ututil init` writes a first case file"
        )
    return list({file.resolve(): file for file in files}.values())


def _check_folders(settings: Settings) -> None:
    for folder in (settings.model_dir, settings.data_dir, settings.store):
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            cause = "read-only" if nearest.is_dir() else "not a folder"
            raise InputError(f"cannot write to {folder}: {nearest} is {cause}")


async def _check_simulator(pool: Pool, settings: Settings) -> None:
    if "ca" in settings.mode and settings.simulator == "emulator":
        raise InputError("--mode ca needs CANN: the emulator is functional (pv) and counts no cycles")
    if not settings.scheduler and settings.cann_needed_by:
        await pool.call(partial(tasks.require_cann, settings, settings.cann_needed_by))


async def _list_file(
    pool: Pool, path: Path, settings: Settings, generation: str
) -> list[Listed] | CaseResult:
    try:
        timeout = settings.timeout or DEFAULT_TIMEOUTS["pv"]
        return await pool.call(partial(tasks.list_cases, path, settings, generation), timeout=timeout)
    except WorkerLost as lost:
        message = f"loading {path} {lost}"
    except InputError as error:
        message = str(error)
    with contextlib.suppress(WorkerLost, InputError):
        await pool.call(partial(tasks.record_broken_file, path, settings, message))
    return CaseResult(name=path.name, status="error", message=message, case_file=str(path))


def _distinct_names(cases: Iterable[Listed]) -> list[str]:
    """Two files may name a case alike, and would then share a dump folder."""
    repeats: Counter[tuple[str, str]] = Counter()
    names = []
    for case in cases:
        name = case.name
        while count := repeats[key := (case.op_type.casefold(), name.casefold())]:
            repeats[key] += 1
            name = f"{name}__{count}"
        repeats[key] += 1
        names.append(name)
    return names


def _unsupported(case: Listed, soc: str) -> str | None:
    """op_ut_run wants exact names, but Ascend910 is Ascend910A, and Ascend950 is each of its models."""
    first_generation = ("Ascend910", "Ascend910A")
    if (
        case.socs is None
        or soc in case.socs
        or (soc.startswith("Ascend950") and "Ascend950" in case.socs)
        or (soc in first_generation and set(first_generation) & {*case.socs})
    ):
        return None
    return f"it supports {', '.join(case.socs)}, not {soc}; choose a chip with --soc"


def _select(
    named: list[tuple[str, Listed]], wanted: Sequence[str], broken: bool
) -> list[tuple[str, Listed]] | None:
    """The cases of those names. None if one is unknown and may be in a file that did not load."""
    known = {spelling for name, case in named for spelling in (name, case.short_name)}
    # A flag's value may be a comma list, and a name may have a comma of its own.
    wanted = [name for words in wanted for name in ([words] if words in known else split_commas(words))]
    if "all" in wanted and "all" not in known:
        return named
    if unknown := next((name for name in wanted if name not in known), None):
        if broken:
            return None
        raise InputError(f"no case is named {unknown!r}.{did_you_mean(unknown, known)}")
    return [(name, case) for name, case in named if name in wanted or case.short_name in wanted]


async def make_plan(pool: Pool, paths: Sequence[Path], settings: Settings, names: Sequence[str] = ()) -> Plan:
    """Load the case files in workers, as they are now, and cross the chosen cases with chips and modes."""
    plan = Plan(case_files(paths, settings))
    _check_folders(settings)
    await _check_simulator(pool, settings)
    generation = os.urandom(8).hex()
    listings: dict[Path, list[Listed] | CaseResult] = dict.fromkeys(plan.files, [])  # noqa: RUF024

    async def list_file(path: Path) -> None:
        listings[path] = await _list_file(pool, path, settings, generation)

    async with anyio.create_task_group() as group:
        for path in plan.files:
            group.start_soon(list_file, path)

    plan.settled = [listing for listing in listings.values() if isinstance(listing, CaseResult)]
    cases = [case for listing in listings.values() if isinstance(listing, list) for case in listing]
    named = list(zip(_distinct_names(cases), cases, strict=True))
    if names:
        named = _select(named, names, broken=bool(plan.settled)) or []
        # A file that did not load may have a case of the same short name.
        if named and set(split_commas(names)) <= {name for name, _ in named}:
            plan.settled.clear()
    if not named and not plan.settled:
        raise InputError(f"nothing to run: there are no cases in {', '.join(map(str, plan.files))}")
    plan.settled += [
        CaseResult(name=path.name, status="skipped", message="it has no cases", case_file=str(path))
        for path, listing in listings.items()
        if listing == [] and not names
    ]

    several = len(settings.soc) > 1
    for name, case in named:
        for soc in settings.soc:
            for mode in settings.mode:
                job = Job(
                    case=case, name=name, soc=soc, mode=mode, several_chips=several, generation=generation
                )
                if reason := case.skip or _unsupported(case, soc):
                    plan.settled.append(job.result("skipped", reason))
                else:
                    plan.jobs.append(job)
    return plan

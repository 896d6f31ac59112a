"""From paths and settings to the list of runs."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path

import anyio

from ututil.cases.discovery import Found, LeftOut, distinct_names, is_inferred, named_format, search
from ututil.cases.formats import format_labels
from ututil.results import CaseResult
from ututil.running.calls import tasks
from ututil.running.job import DEFAULT_TIMEOUTS, Job, Listed
from ututil.running.supported import why_unsupported
from ututil.settings import Settings, resolve_path, split_commas, stated_chips
from ututil.words import count_of
from ututil.workers.pool import Pool, WorkerLost
from ututil_dumps.base.errors import InputError, did_you_mean

# Starts the error that replaces the earlier runs of a case file that no longer loads.
DID_NOT_LOAD = "its case file did not load: "

Listings = dict[Path, list[Listed] | CaseResult]  # for each file, its cases or why it has none


@dataclass
class Plan:
    files: list[Path]
    jobs: list[Job] = field(default_factory=list)
    settled: list[CaseResult] = field(default_factory=list)  # all that is not run, with the reason
    roots: list[Path] = field(default_factory=list)  # where the files were looked for
    # Every case of each file that loaded, chosen or not, by operator and name.
    loaded: dict[Path, dict[tuple[str, str], Listed]] = field(default_factory=dict)


def _roots(paths: Sequence[Path], settings: Settings) -> list[Path]:
    return [resolve_path(Path.cwd(), str(path)) for path in paths or settings.paths or [Path.cwd()]]


def _find(paths: Sequence[Path], settings: Settings) -> Found:
    roots = _roots(paths, settings)
    files = [settings.file] if settings.file and settings.has_cases and not paths else []
    left_out = []
    for root in roots:
        found = search(root)
        files += found.files
        left_out += found.left_out
        if len(roots) > 1 and not found.files and not found.left_out:
            left_out.append(LeftOut(root, f"there is no case file under {root}"))
    if not files:
        reasons = "".join(f"\n{each.reason}" for each in left_out if each.path not in roots or each.is_error)
        raise InputError(
            f"nothing to run: no {format_labels()} under {', '.join(map(str, roots))}. "
            f"`ututil init` writes a first case file{reasons}"
        )
    # A file that is linked into two folders tests the kernel of each.
    files = list({(file.parent.resolve(), file.name): file for file in files}.values())
    return Found(
        files, [each for each in dict.fromkeys(left_out) if each.path not in {*files, settings.file}]
    )


def case_files(paths: Sequence[Path], settings: Settings) -> list[Path]:
    """The files under the paths given, else under the settings' paths, else under the current folder."""
    return _find(paths, settings).files


def _not_run(path: Path, reason: str, is_error: bool = False) -> CaseResult:
    return CaseResult(
        name=path.name, status="error" if is_error else "skipped", message=reason, case_file=str(path)
    )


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
        await pool.call(partial(tasks.record_broken_file, path, settings, DID_NOT_LOAD + message))
    return _not_run(path, message, is_error=True)


def _cases_of(listings: Listings, files: Iterable[Path]) -> list[Listed]:
    return [case for file in files if isinstance(listing := listings[file], list) for case in listing]


def _prefer_written(listings: Listings, named: Sequence[Path]) -> None:
    """Inferred cases give way to written ones for the same kernel, unless the user has named their file."""
    formats = {file: named_format(file) for file in listings}
    written = _cases_of(
        listings, (file for file, its in formats.items() if not (its.is_inferred or its.is_program))
    )
    used = {file for case in written for file in case.reads}
    tested = {case.kernel: case.file for case in written if case.kernel and not case.skip}
    certain = {case.kernel for case in written if not case.skip and not case.may_be_skipped}
    operators = {_operator_folder(kernel): file for kernel, file in tested.items()}
    for file in [file for file in listings if formats[file].is_inferred and file not in named]:
        listing, real = listings[file], file.resolve()
        if real in used:
            del listings[file]
            continue
        if isinstance(listing, list) and listing and (kernel := listing[0].kernel):
            other = tested.get(kernel) or tested.get(_operator_folder(kernel))
            if file.name == "golden.py" and kernel not in certain:
                continue
        else:  # its kernel is not known
            other = next((operators[folder] for folder in real.parents if folder in operators), None)
        if other:
            listings[file] = _not_run(file, f"{other} has cases for this operator; name {file} to run it too")


def _operator_folder(kernel: Path) -> Path:
    folder = kernel if kernel.is_dir() else kernel.parent
    return folder.parent if folder.name == "op_kernel" else folder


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


def _left_out(cases: Sequence[Listed], seed: int) -> Iterator[CaseResult]:
    """One line for each file's rows outside its selection, and one for each reason to skip some."""
    totals = Counter(case.file for case in cases)
    for (file, reason), count in Counter((case.file, case.skip) for case in cases if case.is_extra).items():
        selection = (
            f"not in the selection, which has the smallest of each dtype and others drawn by seed {seed}; "
            "--all runs every one"
        )
        yield _not_run(file, f"{count:,} of its {count_of(totals[file], 'case')}: {reason or selection}")


async def make_plan(pool: Pool, paths: Sequence[Path], settings: Settings, names: Sequence[str] = ()) -> Plan:
    """Load the case files in workers, as they are now, and cross the chosen cases with chips and modes."""
    found = _find(paths, settings)
    plan = Plan(found.files, roots=_roots(paths, settings))
    _check_folders(settings)
    await _check_simulator(pool, settings)
    generation = os.urandom(8).hex()
    listings: Listings = dict.fromkeys(plan.files, [])  # noqa: RUF024

    async def list_file(path: Path) -> None:
        listings[path] = await _list_file(pool, path, settings, generation)

    async with anyio.create_task_group() as group:
        for path in plan.files:
            group.start_soon(list_file, path)

    _prefer_written(listings, plan.roots)
    cases = _cases_of(listings, listings)
    named = list(zip(distinct_names((case.op_type, case.name) for case in cases), cases, strict=True))
    plan.loaded = {file: {} for file, listing in listings.items() if isinstance(listing, list)}
    for name, case in named:
        plan.loaded[case.file][case.op_type, name] = case
    if "kernel" in settings.from_flags:  # inferred cases are named after it, and the others still exist
        plan.loaded = {file: known for file, known in plan.loaded.items() if not is_inferred(file)}

    plan.settled = [listing for listing in listings.values() if isinstance(listing, CaseResult)]
    used = {file for case in cases if not is_inferred(case.file) for file in case.reads}
    plan.settled += [_not_run(*each) for each in found.left_out if each.path.resolve() not in used]
    if names:
        plan.settled = [result for result in plan.settled if result.status == "error"]
        named = _select(named, names, broken=bool(plan.settled)) or []
        # A file that did not load may have a case of the same short name.
        if named and set(split_commas(names)) <= {name for name, _ in named}:
            plan.settled.clear()
    if not named and not plan.settled:
        raise InputError(f"nothing to run: there are no cases in {', '.join(map(str, plan.files))}")
    if not names:
        plan.settled += [
            _not_run(path, "it has no cases") for path, listing in listings.items() if listing == []
        ]

    if not names and not settings.all_cases:
        plan.settled += _left_out([case for _, case in named], settings.seed)
        named = [(name, case) for name, case in named if not case.is_extra]

    kept = frozenset(file for case in cases for file in case.reads if file.suffix != ".py")
    stated = {file: stated_chips(file, settings) for file in {case.file for _, case in named}}
    for name, case in named:
        chips = stated[case.file] or ((case.default_soc,) if case.default_soc else settings.soc)
        several = len(chips) > 1
        for soc, mode in product(chips, settings.mode):
            job = Job(
                case=case,
                name=name,
                soc=soc,
                mode=mode,
                several_chips=several,
                kept=kept,
                generation=generation,
            )
            _add(plan, job)
    return plan


def _add(plan: Plan, job: Job) -> None:
    try:
        if reason := job.case.skip or why_unsupported(job.case.socs, job.soc):
            plan.settled.append(job.result("skipped", reason))
        else:
            plan.jobs.append(job)
    except InputError as error:
        plan.settled.append(job.result("error", f"{job.case.file}: {error}"))

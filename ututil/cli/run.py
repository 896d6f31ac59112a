"""`ututil run`."""

import contextlib
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ututil.cli.common import (
    DEFAULT_STORE,
    BriefOption,
    JsonOption,
    StoreOption,
    Words,
    make_console,
    option,
    print_brief,
    print_error,
    print_json,
)
from ututil.cli.launch_options import (
    BlockDimOption,
    CaseOption,
    ConfigOption,
    DataDirOption,
    DefineOption,
    EntryOption,
    IncludeOption,
    JobsOption,
    KernelOption,
    LibraryOption,
    ModeOption,
    PathsArgument,
    SeedOption,
    SimulatorOption,
    SocOption,
    StrictOption,
    TimeoutOption,
    ToolkitOption,
)
from ututil_dumps.base.errors import InputError

if TYPE_CHECKING:
    from ututil.results import CaseResult
    from ututil.running.session import Session
    from ututil.verdict.coverage import CodeCoverage

    _Outcome = tuple[list[CaseResult], CodeCoverage | None]


def _vendor(*names: str) -> Any:
    """A spelling of op_ut_run's or msopst's, which `--help` leaves to the docs."""
    return typer.Option(*names, hidden=True)


_CASES, _LAUNCH, _RUNNING, _REPORTS = "Cases", "Launch", "Running", "Reports and files"


def command(
    paths: PathsArgument = None,
    case: CaseOption = None,
    last_failed: Annotated[
        bool, option(_CASES, "--last-failed", help="Only those that failed last time; all if none did.")
    ] = False,
    all_cases: Annotated[
        bool, option(_CASES, "--all", help="Every row of a TTK or ATK file, not only a selection.")
    ] = False,
    seed: SeedOption = None,
    config: ConfigOption = None,
    mode: ModeOption = None,
    soc: SocOption = None,
    block_dim: BlockDimOption = None,
    only_blocks: Annotated[
        str | None,
        option(_LAUNCH, "--only-blocks", metavar="0,47", help="Run and judge only these; -1 is the last."),
    ] = None,
    kernel: KernelOption = None,
    entry: EntryOption = None,
    include: IncludeOption = None,
    library: LibraryOption = None,
    define: DefineOption = None,
    simulator: SimulatorOption = None,
    toolkit: ToolkitOption = None,
    jobs: JobsOption = None,
    timeout: TimeoutOption = None,
    strict: StrictOption = False,
    fail_fast: Annotated[
        bool, option(_RUNNING, "--fail-fast", "-x", help="Stop at the first case that does not pass.")
    ] = False,
    scheduler: Annotated[
        str | None, option(_RUNNING, "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    pdb: Annotated[bool, option(_RUNNING, "--pdb", help="Stop in one case's Python kernel.")] = False,
    gdb: Annotated[bool, option(_RUNNING, "--gdb", help="Stop in one case's C++ kernel.")] = False,
    verbose: Annotated[
        bool, option(_REPORTS, "--verbose", "-v", help="Show passed cases in full too.")
    ] = False,
    junit: Annotated[
        Path | None, option(_REPORTS, "--junit", metavar="FILE", help="Write JUnit XML.")
    ] = None,
    html: Annotated[
        Path | None, option(_REPORTS, "--html", metavar="FILE", help="Write the HTML report.")
    ] = None,
    cov: Annotated[
        bool, option(_REPORTS, "--cov", help="Show the lines, branches and tiling keys that no case reached.")
    ] = False,
    lcov: Annotated[
        Path | None, option(_REPORTS, "--lcov", metavar="FILE", help="Also write that coverage for lcov.")
    ] = None,
    st_report: Annotated[
        Path | None, option(_REPORTS, "--st-report", metavar="FILE", help="Write msopst's st_report.json.")
    ] = None,
    model_dir: Annotated[
        Path | None, option(_REPORTS, "--model-dir", metavar="DIR", help="For the dumps (model).")
    ] = None,
    data_dir: DataDirOption = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
    as_brief: BriefOption = False,
    case_files: Annotated[Words, _vendor("--case_files", "-i", "--input")] = None,
    case_name: Annotated[Words, _vendor("--case_name")] = None,
    soc_version: Annotated[Words, _vendor("--soc_version", "-soc")] = None,
    simulator_mode: Annotated[Words, _vendor("--simulator_mode")] = None,
    simulator_lib_path: Annotated[Path | None, _vendor("--simulator_lib_path")] = None,
    ascendc_op_path: Annotated[Path | None, _vendor("--ascendc_op_path")] = None,
    vendor_block_dim: Annotated[int | None, _vendor("--block_dim")] = None,
    data_path: Annotated[Path | None, _vendor("--data_path")] = None,
    simulator_data_path: Annotated[Path | None, _vendor("--simulator_data_path")] = None,
    process_num: Annotated[int | None, _vendor("--process_num")] = None,
    error_threshold: Annotated[str | None, _vendor("-err_thr", "--error_threshold", "--err-thr")] = None,
    out: Annotated[Path | None, _vendor("-out", "--output")] = None,
    cov_report: Annotated[str | None, _vendor("--cov_report")] = None,
    cov_report_path: Annotated[Path, _vendor("--cov_report_path")] = Path("cov_report"),
    without_effect: Annotated[
        Words,
        _vendor(
            "--test_report",
            "--test_report_path",
            "-d",
            "--device_id",
            "-err_report",
            "--error_report",
            "-conf",
            "--config_file",
        ),
    ] = None,
) -> None:
    """Run cases on CANN's simulators or on the emulator, and judge them.

    The flags of op_ut_run (--case_files, --soc_version, ...) and msopst (-i, -soc, -err_thr, -out) work too.
    """
    started = time.perf_counter()
    from ututil.cli.interrupt import ctrl_c_for_debugger, run_until_interrupted
    from ututil.results import exit_status
    from ututil.running.session import Session
    from ututil.settings import load_settings, split_commas
    from ututil.workers.pool import available_cpus

    if without_effect:
        print(
            "note: the vendor's report and device flags have no effect; see --junit",
            file=sys.stderr,
        )
    if pdb and gdb:
        raise InputError("choose one of --pdb and --gdb")
    if (pdb or gdb) and simulator not in (None, "auto", "emulator"):
        raise InputError("--pdb and --gdb work on the emulator only")
    cov = cov or bool(lcov)
    if cov and (pdb or gdb):
        raise InputError("--cov does not work with --pdb or --gdb")
    prefers_emulator = (only_blocks or cov) and simulator in (None, "auto")
    if process_num == 0:
        process_num = max(1, available_cpus() - 1)
    settings = load_settings(
        config,
        soc=soc or soc_version or None,
        mode=mode or simulator_mode or None,
        block_dim=vendor_block_dim if block_dim is None else block_dim,
        only_blocks=None if only_blocks is None else _parse_blocks(only_blocks),
        kernel=kernel or ascendc_op_path,
        entry=entry,
        include_dirs=include or None,
        libraries=library or None,
        defines=define or None,
        simulator="emulator" if pdb or gdb or prefers_emulator else simulator,
        toolkit=toolkit,
        simulator_lib_path=simulator_lib_path,
        seed=seed,
        all_cases=all_cases or None,
        timeout=timeout,
        strict=strict or None,
        jobs=process_num if jobs is None else jobs,
        scheduler=scheduler,
        model_dir=model_dir or simulator_data_path,
        data_dir=data_dir or data_path,
        store=store,
        error_threshold=_parse_threshold(error_threshold) if error_threshold else None,
        debugger="pdb" if pdb else "gdb" if gdb else None,
    )
    if settings.only_blocks and settings.cann_needed_by:
        raise InputError(
            f"--only-blocks works on the emulator only, and so not with {settings.cann_needed_by}"
        )
    asked = {"--junit": junit, "--html": html, "--st-report": st_report or (out and out / "st_report.json")}
    if cov and (other := settings.cann_needed_by or (settings.scheduler and "a cluster")):
        raise InputError(f"--cov works on this machine's emulator only, and so not with {other}")
    if cov_report and not (pdb or gdb or settings.scheduler):  # it leaves the choice of simulator alone
        asked["--lcov"] = cov_report_path / "coverage.info"
    if lcov:
        asked["--lcov"] = lcov
    reports = {flag: path for flag, path in asked.items() if path}
    if len({path.resolve() for path in reports.values()}) < len(reports):
        raise InputError(f"{' and '.join(reports)} each need a file of their own")
    for flag, path in reports.items():
        from ututil.reports.files import check_report_path, empty_report

        check_report_path(flag, path)
        empty_report(path)

    session = Session(
        settings,
        [*(paths or []), *map(Path, split_commas(case_files or []))],
        [*(case or []), *(case_name or [])],
        fail_fast,
        last_failed,
        loop=run_until_interrupted,
        while_debugging=ctrl_c_for_debugger,
    )
    run = partial(_run_measured, session) if cov or "--lcov" in reports else lambda: (session.run(), None)
    if as_brief:
        results, coverage = run()
        print_brief(results + session.cut_short)
    elif as_json:
        results, coverage = run()
        print_json({"cases": results} | ({"coverage": coverage} if coverage else {}))
    else:
        results, coverage = _run_in_view(session, run, verbose, started)
    for flag, path in reports.items():
        from ututil.reports.files import write_report

        # A CI server reads the report alone, and must not take a run that was cut short for a clean one.
        write_report(flag, path, results + session.cut_short, settings.store, coverage)

    status = exit_status(results)
    if session.interrupted_by or session.not_run:
        from ututil.words import count_of

        why = "interrupted" if session.interrupted_by else "stopped at the first failure"
        print(f"{why}; {count_of(session.not_run, 'case')} did not run", file=sys.stderr)
    elif status == 2 and any(result.status == "not compared" for result in results):
        print_error("no case compared any values, so a wrong result would go unseen; add a case that does")
    elif status == 2:
        print_error("nothing to run: every case was skipped")
    raise typer.Exit(128 + session.interrupted_by if session.interrupted_by else status)


def _run_measured(session: "Session") -> "_Outcome":
    import tempfile

    import msgspec

    from ututil.verdict.coverage import gathered, summarise, was_stopped

    with tempfile.TemporaryDirectory(prefix="ututil-coverage-") as folder:
        session.settings = msgspec.structs.replace(session.settings, coverage_dir=Path(folder))
        results = session.run()
        if any(result.simulator == "cann" for result in results):
            print("note: kernels that ran on CANN add no coverage; --cov uses the emulator", file=sys.stderr)
        if any(map(was_stopped, results)):
            print("note: a kernel that an error stopped adds no coverage", file=sys.stderr)
        return results, summarise(gathered(Path(folder)))


def _parse_blocks(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.replace("\N{FULLWIDTH COMMA}", ",").split(",")))
    except ValueError:
        raise InputError(
            f"--only-blocks takes numbers of blocks, such as 0,47 or 0,-1, not {text!r}"
        ) from None


def _parse_threshold(text: str) -> tuple[float, float]:
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        error, share = map(float, json.loads(text))
        if 0 <= error <= 1 and 0 <= share <= 1:
            return error, share
    raise InputError(f'-err_thr takes two numbers from 0 to 1, such as "[0.01,0.05]", not {text!r}')


def _run_in_view(
    session: "Session", run: "Callable[[], _Outcome]", verbose: bool, started: float
) -> "_Outcome":
    """Print a line for each case as it ends; then those with more to tell, in full; then the summary."""
    from ututil.cli.progress import progress_bar
    from ututil.reports.layout import text
    from ututil.reports.terminal.verdicts import Told, brief, full, summary

    console, in_brief, in_full = make_console(), Told(), Told()
    with progress_bar(session, console) as advance:

        def show(result: "CaseResult") -> None:
            console.print(brief(result, in_brief))
            advance()

        session.on_result = show
        results, coverage = run()
    console.print()
    for result in results:
        if (
            verbose
            or result.status in ("failed", "error")
            or result.findings
            or result.printed
            or result.notes
        ):
            console.print(full(result, None if verbose else in_full))
    if coverage:
        from ututil.reports.terminal.coverage import coverage_report

        console.print(coverage_report(coverage))
    for simulator, reason in dict.fromkeys((result.simulator, result.simulator_reason) for result in results):
        if reason:
            console.print(text((f"simulator: {simulator} ({reason})", "dim")))
    console.print(summary(results, time.perf_counter() - started))
    return results, coverage

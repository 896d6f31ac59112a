"""`ututil sweep`."""

import contextlib
import math
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ututil.cli.common import JsonOption, Words, make_console, option, print_error, print_json
from ututil.cli.launch_options import (
    ConfigOption,
    DefineOption,
    EntryOption,
    IncludeOption,
    JobsOption,
    KernelOption,
    LibraryOption,
    PathsArgument,
    SocOption,
)
from ututil_dumps.base.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from ututil.sweep.session import Session

DEFAULT_BUDGET = 5.0
_SWEEP = "Sweep"


def command(
    paths: PathsArgument = None,
    case: Annotated[
        Words,
        option(_SWEEP, "--case", "-c", metavar="NAME", help="The cases to vary, or all (each file's first)."),
    ] = None,
    budget: Annotated[
        float,
        option(
            _SWEEP,
            "--budget",
            metavar="SECS",
            help="For each case, after its first runs. Every group is tried (5).",
        ),
    ] = DEFAULT_BUDGET,
    whole: Annotated[
        bool, option(_SWEEP, "--all", help="Run the whole plan, however long it takes.")
    ] = False,
    only: Annotated[
        Words,
        option(
            _SWEEP,
            "--only",
            metavar="GROUPS",
            help="Of dtypes, shapes, broadcast, values, cores, optional, layouts and invalid.",
        ),
    ] = None,
    cov: Annotated[
        bool, option(_SWEEP, "--cov", help="Search for unreached tiling keys and branches; list the rest.")
    ] = False,
    seed: Annotated[
        int | None, option(_SWEEP, "--seed", metavar="N", help="Of the plan and its data (0).")
    ] = None,
    golden: Annotated[
        str | None,
        option(_SWEEP, "--golden", metavar="NAME", help="In place of the case's: numpy.expm1, golden.py:f."),
    ] = None,
    gradient: Annotated[
        Path | None,
        option(
            _SWEEP,
            "--gradient",
            metavar="BACKWARD",
            help="Check this backward kernel, operator folder or case file against finite differences.",
        ),
    ] = None,
    verbose: Annotated[bool, option(_SWEEP, "--verbose", "-v", help="List every variant.")] = False,
    config: ConfigOption = None,
    soc: SocOption = None,
    block_dim: Annotated[
        int | None, option("Launch", "--block-dim", metavar="N", help="Keep to this many cores.")
    ] = None,
    kernel: KernelOption = None,
    entry: EntryOption = None,
    include: IncludeOption = None,
    library: LibraryOption = None,
    define: DefineOption = None,
    jobs: JobsOption = None,
    timeout: Annotated[
        float | None, option("Running", "--timeout", metavar="SECS", help="For each variant (60).")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Vary a case's dtypes, shapes, values and cores on the emulator, and shrink what fails."""
    started = time.perf_counter()

    from ututil.cli.interrupt import run_until_interrupted
    from ututil.results import exit_status
    from ututil.settings import load_settings, split_commas
    from ututil.sweep.records import GROUPS, Overrides
    from ututil.sweep.session import Session

    if not 0 <= budget < math.inf:
        raise InputError(f"--budget takes seconds, not {budget}; --all has no limit")
    asked = split_commas(only or GROUPS)
    for word in asked:
        if word not in GROUPS:
            raise InputError(
                f"--only: {word!r} is not one of {', '.join(GROUPS)}.{did_you_mean(word, GROUPS)}"
            )
    if gradient and not gradient.exists():
        raise InputError(f"--gradient: {gradient} does not exist")
    settings = load_settings(
        config,
        soc=soc or None,
        mode="pv",
        simulator="emulator",
        block_dim=block_dim,
        kernel=kernel,
        entry=entry,
        include_dirs=include or None,
        libraries=library or None,
        defines=define or None,
        seed=seed,
        timeout=timeout,
        jobs=jobs,
    )
    session = Session(
        settings,
        paths or [],
        case or [],
        Overrides(golden, gradient and gradient.resolve()),
        None if whole else budget,
        [group for group in GROUPS if group in asked],
        covers=cov,
        loop=run_until_interrupted,
    )
    if as_json:
        session.run()
        print_json({"cases": session.results, "sweeps": session.sweeps})
    else:
        _run_in_view(session, verbose, started)

    if session.interrupted_by:
        print("interrupted", file=sys.stderr)
        raise typer.Exit(128 + session.interrupted_by)
    if (status := exit_status(session.results)) == 2:
        print_error("nothing to sweep: every case was skipped")
    elif status == 0 and (unvaried := [sweep.case for sweep in session.sweeps if not sweep.compared]):
        print_error(f"nothing was varied and compared in {', '.join(unvaried)}")
        status = 2
    raise typer.Exit(status)


def _run_in_view(session: "Session", verbose: bool, started: float) -> None:
    from ututil.reports.layout import text
    from ututil.reports.terminal.sweep import sweep_report, sweep_summary
    from ututil.reports.terminal.verdicts import brief

    console = make_console()
    session.on_sweep = lambda sweep, results: console.print(sweep_report(sweep, results, verbose), crop=False)
    with console.status("") if console.is_terminal else contextlib.nullcontext() as status:
        if status:
            session.on_progress = lambda doing: status.update(text(doing))
        session.run()
    for result in session.unswept:
        console.print(brief(result))
    console.print(sweep_summary(session.sweeps, session.results, time.perf_counter() - started))

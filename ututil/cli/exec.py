"""`ututil exec`."""

import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ututil.cli.common import (
    BriefOption,
    JsonOption,
    chip_names,
    make_console,
    option,
    print_brief,
    print_json,
)
from ututil.cli.launch_options import (
    ConfigOption,
    DataDirOption,
    DefineOption,
    IncludeOption,
    LibraryOption,
    StrictOption,
)

if TYPE_CHECKING:
    from ututil.results import CaseResult

_MOST_LISTED = 20  # of the launches that have nothing to tell


def command(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE... [-- ARG...]",
            help="The program's .asc and .cpp files; after --, its arguments.",
            show_default=False,
        ),
    ],
    soc: Annotated[
        str | None,
        option("Launch", "--soc", metavar="CHIP", help="The chip (Ascend910B1).", complete=chip_names),
    ] = None,
    operators: Annotated[
        list[Path] | None,
        option(
            "Launch",
            "--op",
            metavar="DIR",
            help="An operator for its aclnn calls (the one above the source).",
        ),
    ] = None,
    config: ConfigOption = None,
    include: IncludeOption = None,
    library: LibraryOption = None,
    define: DefineOption = None,
    timeout: Annotated[
        float | None, option("Running", "--timeout", metavar="SECS", help="For the whole program (300).")
    ] = None,
    strict: StrictOption = False,
    model_dir: Annotated[
        Path | None, option("Reports and files", "--model-dir", metavar="DIR", help="For the dumps (model).")
    ] = None,
    data_dir: DataDirOption = None,
    as_json: JsonOption = False,
    as_brief: BriefOption = False,
) -> None:
    """Build a program with its own main() against the emulator, and run it with every check."""
    started = time.perf_counter()
    from ututil.cli.interrupt import run_until_interrupted
    from ututil.cli.progress import ProgressLines
    from ututil.running.programs.executing import execute
    from ututil.settings import load_settings

    settings = load_settings(
        config,
        soc=soc,
        include_dirs=include or None,
        libraries=library or None,
        defines=define or None,
        timeout=timeout,
        strict=strict or None,
        model_dir=model_dir,
        data_dir=data_dir,
    )
    # The parser drops the --, and puts what follows it among the sources.
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    sources = list(map(Path, words[: len(words) - len(arguments)]))
    if not sources:
        raise typer.BadParameter("name the program's sources before --")
    executed, signal = execute(
        sources,
        arguments,
        settings,
        (0, 2 if as_json or as_brief else 1, 2),
        run_until_interrupted,
        operators or (),
        partial(ProgressLines().show, sources[0].stem),
    )
    if as_brief:
        print_brief(executed.cases)
    elif as_json:
        print_json(executed)
    elif not signal:
        _show(executed.cases, time.perf_counter() - started)
    has_passed = executed.exit == 0 and all(result.status == "passed" for result in executed.cases)
    raise typer.Exit(128 + signal if signal else int(not has_passed))


def _show(results: "list[CaseResult]", seconds: float) -> None:
    from ututil.reports.layout import text
    from ututil.reports.terminal.verdicts import brief, full, summary

    console = make_console()
    telling = [
        each for each in results if each.status in ("failed", "error") or each.findings or each.printed
    ]
    console.print()
    for result in results[:_MOST_LISTED]:
        console.print(brief(result))
    if len(results) > _MOST_LISTED:
        console.print(text((f"and {len(results) - _MOST_LISTED:,} more launches", "dim")))
    console.print()
    # A kernel that is launched in a loop has the same findings each time.
    distinct = {
        (
            result.message,
            *((each.kind, each.file, each.line) for each in result.findings),
            *result.printed,
        ): result
        for result in reversed(telling)
    }
    for result in sorted(distinct.values(), key=results.index):
        console.print(full(result))
    console.print(summary(results, seconds))

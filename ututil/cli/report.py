"""`ututil report`."""

from pathlib import Path
from typing import Annotated

import typer

from ututil.cli.common import (
    DEFAULT_STORE,
    JsonOption,
    RootArgument,
    RunsOption,
    StoreOption,
    make_console,
    print_json,
)
from ututil.results import exit_status


def command(
    root: RootArgument = Path("model"),
    output: Annotated[
        Path, typer.Option("--output", "-o", "--html", metavar="FILE", help="The page to write.")
    ] = Path("report.html"),
    cases: RunsOption = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
) -> None:
    """Write the runs of a dump tree as one HTML page that works offline."""
    from ututil.reports.html import check_target, write_report
    from ututil.reports.layout import text
    from ututil.reports.terminal.verdicts import summary
    from ututil.verdict.case import judge
    from ututil.verdict.run_pairs import stored_file
    from ututil.verdict.tree import select_runs
    from ututil.verdict.uncompared import by_dumps_alone, lacks_tensors
    from ututil_dumps.store.stored import StoredRun

    check_target(output)
    results = []
    for run in select_runs(root, cases or ()):
        if lacks_tensors(result := judge(run)):
            with StoredRun(stored_file(run, store)) as stored:
                result = by_dumps_alone(result, stored.summary)
        results.append(result)
    write_report(output, results, store)
    if as_json:
        print_json({"report": output, "cases": results})
    else:
        make_console().print(text(f"wrote {output}: ") + summary(results), soft_wrap=True)
    # A page of dumps alone is what was asked for.
    status, has_uncompared = exit_status(results), any(result.status == "not compared" for result in results)
    raise typer.Exit(0 if status == 2 and has_uncompared else status)

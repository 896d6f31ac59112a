"""`ututil ingest`."""

from pathlib import Path
from typing import Annotated

import typer

from ututil.cli.common import (
    DEFAULT_STORE,
    JsonOption,
    KeepOption,
    StoreOption,
    make_console,
    print_error,
    print_json,
)


def command(
    root: Annotated[
        Path, typer.Argument(metavar="ROOT", help="A dump tree, such as model/ or msprof's dump/.")
    ] = Path("model"),
    keep: KeepOption = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List every kind of file.")] = False,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
) -> None:
    """Read dumps into the store, one HDF5 file for each run."""
    from ututil.settings import load_settings
    from ututil_dumps.store.folders import ingest_tree

    runs, errors = ingest_tree(root, store, load_settings(keep_runs=keep).keep_runs)
    if as_json:
        print_json({"runs": runs, "errors": errors})
    else:
        from ututil.reports.terminal.ingest import ingested

        console = make_console()
        for run in runs:
            console.print(ingested(run, verbose))
        for error in errors:
            print_error(error)
    raise typer.Exit(int(bool(errors) or any(run.summary.incomplete for run in runs)))

import sys
from pathlib import Path
from typing import Annotated

import typer

from ututil.cli.common import DEFAULT_STORE, JsonOption, StoreOption, make_console, print_json

KeepOption = Annotated[
    int | None,
    typer.Option(
        "--keep", min=1, metavar="N", help="Runs to keep of each case (keep_runs in ututil.toml, or 5)."
    ),
]


def command(
    root: Annotated[Path, typer.Argument(help="A dump tree, such as model/ or msprof's dump/.")] = Path(
        "model"
    ),
    keep: KeepOption = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List every kind of file.")] = False,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
) -> None:
    """Read dumps into the store, one HDF5 file for each run."""
    from dumps.store import ingest_tree
    from ututil.settings import load_settings

    runs, errors = ingest_tree(root, store, load_settings(keep_runs=keep).keep_runs)
    if as_json:
        print_json({"runs": runs, "errors": errors})
    else:
        from ututil.profile.render import ingested

        console = make_console()
        for run in runs:
            console.print(ingested(run, verbose))
        print_errors(errors)
    raise typer.Exit(int(bool(errors) or any(run.summary.incomplete for run in runs)))


def print_errors(errors: list[str]) -> None:
    from ututil.render.layout import printable

    for error in errors:
        print(f"error: {printable(error)}", file=sys.stderr)

"""`ututil profile`."""

from pathlib import Path
from typing import Annotated

import typer

from ututil.cli.common import DEFAULT_STORE, JsonOption, StoreOption, make_console, print_error, print_json


def command(
    root: Annotated[
        Path, typer.Argument(metavar="ROOT", help="A dump tree, or a stored run's .h5 file.")
    ] = Path("model"),
    core: Annotated[
        list[str] | None,
        typer.Option(
            "--core", metavar="NAME", help="Only these, each with its pipes: 3, core0.veccore1, all."
        ),
    ] = None,
    top: Annotated[
        int, typer.Option("--top", min=1, metavar="N", help="Hot PCs and flag waits to list.")
    ] = 10,
    trace: Annotated[
        Path | None, typer.Option("--trace", metavar="FILE", help="Write a timeline for Perfetto or Chrome.")
    ] = None,
    csv: Annotated[Path | None, typer.Option("--csv", metavar="DIR", help="Write the tables as CSV.")] = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
) -> None:
    """Show where each core and pipe spent its time."""
    from ututil.profile import export, figures
    from ututil.settings import load_settings, split_commas
    from ututil_dumps.store.folders import ingest_tree
    from ututil_dumps.store.stored import StoredRun

    errors: list[str] = []
    if root.is_file():
        sources: dict[Path, str | None] = {root: None}
    else:
        ingested, errors = ingest_tree(root, store, load_settings().keep_runs)
        sources = {run.path: run.dump_dir for run in ingested}
    cores = [] if "all" in (core or []) else split_commas(core or [])
    profiles, incomplete = [], bool(errors)
    # One at a time: a tree may hold more runs than a process may have files open.
    for path, dump_dir in sources.items():
        with StoredRun(path) as run:
            profiles.append(figures.profile_run(run, dump_dir or run.summary.dump_dir, cores, top))
            incomplete |= run.summary.incomplete
    figures.check_cores(profiles, cores)
    written = export.write_tables(csv, profiles) if csv else []
    if trace:
        export.write_trace(trace, dict(zip(sources, profiles, strict=True)))
        written.append(trace)

    if as_json:
        print_json({"runs": profiles, "errors": errors})
    else:
        from ututil.reports.layout import text
        from ututil.reports.terminal.profile import profiled

        console = make_console()
        for profile in profiles:
            console.print(profiled(profile, every_core=bool(core)))
        for path in written:
            console.print(text(f"wrote {path}"))
        for error in errors:
            print_error(error)
    raise typer.Exit(int(incomplete))

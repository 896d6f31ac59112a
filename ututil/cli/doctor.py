"""`ututil doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from ututil.cli.common import JsonOption, make_console, print_json


def command(
    toolkit: Annotated[Path | None, typer.Option(metavar="DIR", help="Folder of the CANN toolkit.")] = None,
    simulator_lib_path: Annotated[
        Path | None,
        typer.Option("--simulator_lib_path", metavar="DIR", help="CANN's tools/simulator folder."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show what is installed (compiler, CANN, chips) and how to fix what is missing."""
    from ututil.doctor import diagnose
    from ututil.settings import load_settings

    diagnosis = diagnose(load_settings(toolkit=toolkit, simulator_lib_path=simulator_lib_path))
    if as_json:
        print_json(diagnosis)
    else:
        from ututil.reports.terminal.doctor import installed

        make_console().print(installed(diagnosis))
    raise typer.Exit(0 if diagnosis.ready else 1)

"""`ututil init`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from ututil.cli.common import JsonOption, chip_names, make_console, option, print_json


def command(
    operator: Annotated[
        Path,
        typer.Argument(
            metavar="OPERATOR", help="The operator's folder (with op_host/ and op_kernel/), or a file in it."
        ),
    ] = Path(),
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-out", metavar="DIR", help="Folder to write to. Default: the operator's tests/st."
        ),
    ] = None,
    soc: Annotated[
        str | None,
        option(None, metavar="CHIP", help="The chip whose dtypes and formats to cover.", complete=chip_names),
    ] = None,
    kernel: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The kernel file, in a folder of several operators.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a first case file from an operator's OpDef, with a golden to fill in. Never overwrites."""
    from ututil.cases.scaffold import write_scaffold
    from ututil.settings import load_settings
    from ututil.words import count_of

    scaffold = write_scaffold(kernel or operator, load_settings(soc=soc), out)
    if as_json:
        print_json(scaffold)
        return
    console = make_console()
    case_file = os.path.relpath(scaffold.case_file)
    console.print(f"Wrote {case_file} ({count_of(scaffold.sub_cases, 'case')})", soft_wrap=True)
    console.print(f"Wrote {os.path.relpath(scaffold.golden_file)}\n\nLeft to do:", soft_wrap=True)
    for item in scaffold.todo:
        console.print(f"  - {item}", soft_wrap=True)
    run = ["ututil", "run", case_file, *(["--soc", soc] if soc else [])]
    if scaffold.kernel:
        run += ["--kernel", os.path.relpath(scaffold.kernel)]
    console.print(f"\nThen: {shlex.join(run)}", soft_wrap=True)

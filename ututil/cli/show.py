"""`ututil show`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from ututil.cli.common import JsonOption, RootArgument, RunsOption, make_console, print_json
from ututil_dumps.base.errors import InputError


def command(
    line: Annotated[
        str, typer.Argument(metavar="FILE:LINE", help="A line of the kernel, such as add.cpp:39.")
    ],
    root: RootArgument = Path("model"),
    cases: RunsOption = None,
    core: Annotated[
        str | None,
        typer.Option("--core", metavar="N", help="A block, or a core such as 3.veccore1 (the first)."),
    ] = None,
    iteration: Annotated[
        int,
        typer.Option("--iteration", metavar="N", min=-1, help="Of the line on that core; -1 is the last."),
    ] = 0,
    whole: Annotated[bool, typer.Option("--all", help="Print every value.")] = False,
    folder: Annotated[
        Path | None, typer.Option("--save", metavar="DIR", help="Write each tensor as a .npy file.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show what the tensors of a kernel's line held in an emulated run."""
    from ututil.verdict.compare.numbers import plain_value
    from ututil.verdict.looking import look_at, save
    from ututil_dumps.base.looks import Question

    if not (match := re.fullmatch(r"(.+)[:\uff1a](\d{1,9})", line.strip())):
        raise InputError(f"give a file and a line, such as add.cpp:39, not {line!r}")
    question = Question(match[1], str(Path(match[1]).resolve()), int(match[2]), core, iteration)
    look = look_at(root, cases or (), question)
    if folder:
        save(look, folder)
    if as_json:
        import numpy as np

        for held in (each for call in look.calls for each in call.tensors):
            plain = np.array(list(map(plain_value, held.values.flat)), object)
            held.values = plain.reshape(held.values.shape).tolist()
        print_json(look)
    else:
        from ututil.reports.terminal.look import look_report

        console = make_console()
        console.print(look_report(look, whole, console.width))

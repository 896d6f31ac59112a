"""The options that `run` and `sweep` share."""

from pathlib import Path
from typing import Annotated, Any

import typer

Words = list[str] | None


def option(panel: str, *names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


PathsArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="PATH", help="Case files, or folders to search.", show_default=False),
]
ConfigOption = Annotated[
    Path | None, option("Launch", "--config", metavar="FILE", help="Settings, in place of ututil.toml.")
]
SocOption = Annotated[
    Words, option("Launch", "--soc", metavar="CHIP", help="One chip or a comma list (Ascend910B1).")
]
KernelOption = Annotated[
    Path | None, option("Launch", "--kernel", metavar="FILE", help="A .cpp, .asc or .py kernel.")
]
EntryOption = Annotated[
    str | None,
    option("Launch", "--entry", metavar="NAME", help="The kernel function, where its file has several."),
]
IncludeOption = Annotated[
    list[Path] | None, option("Launch", "--include", "-I", metavar="DIR", help="An include folder.")
]
DefineOption = Annotated[Words, option("Launch", "--define", "-D", metavar="NAME=X", help="A macro.")]
JobsOption = Annotated[
    int | None, option("Running", "--jobs", "-j", metavar="N", help="Worker processes (the CPUs available).")
]

"""The options that `run`, `sweep` and `watch --run` share."""

from pathlib import Path
from typing import Annotated

import typer

from ututil.cli.common import Words, chip_names, option

PathsArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="PATH", help="Case files, or folders to search.", show_default=False),
]
ConfigOption = Annotated[
    Path | None, option("Launch", "--config", metavar="FILE", help="Settings, in place of ututil.toml.")
]
SocOption = Annotated[
    Words,
    option(
        "Launch", "--soc", metavar="CHIP", help="One chip or a comma list (Ascend910B1).", complete=chip_names
    ),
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
LibraryOption = Annotated[
    list[Path] | None,
    option("Launch", "--library", metavar="DIR", help="A checkout that the operator builds on."),
]
DefineOption = Annotated[Words, option("Launch", "--define", "-D", metavar="NAME=X", help="A macro.")]
JobsOption = Annotated[
    int | None, option("Running", "--jobs", "-j", metavar="N", help="Worker processes (the CPUs available).")
]

# A sweep gives these a meaning of its own, or has no use for them.
CaseOption = Annotated[
    Words, option("Cases", "--case", "-c", metavar="NAME", help="Only these, by short or full name.")
]
SeedOption = Annotated[int | None, option("Cases", "--seed", metavar="N", help="For the random inputs (0).")]
ModeOption = Annotated[
    Words,
    option(
        "Launch",
        "--mode",
        metavar="MODE",
        help="pv (the default), ca, or pv,ca. ca needs CANN.",
        complete=lambda: ["pv", "ca"],
    ),
]
BlockDimOption = Annotated[
    int | None,
    option(
        "Launch",
        "--block-dim",
        metavar="N",
        help="Cores to launch (1), or that a host tiling function is told of (all).",
    ),
]
SimulatorOption = Annotated[
    str | None,
    option(
        "Launch",
        "--simulator",
        metavar="WHICH",
        help="auto (the default), cann or emulator.",
        complete=lambda: ["auto", "cann", "emulator"],
    ),
]
ToolkitOption = Annotated[
    Path | None, option("Launch", "--toolkit", metavar="DIR", help="Where CANN is installed.")
]
TimeoutOption = Annotated[
    float | None,
    option("Running", "--timeout", metavar="SECS", help="For each case (300 in pv, 7200 in ca)."),
]
StrictOption = Annotated[bool, option("Running", "--strict", help="Fail a case for a warning too.")]
DataDirOption = Annotated[
    Path | None, option("Reports and files", "--data-dir", metavar="DIR", help="For the tensors (data).")
]

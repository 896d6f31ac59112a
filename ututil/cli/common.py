"""Options and output that several commands share."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ututil_dumps.base.json_text import encode_json

if TYPE_CHECKING:
    from rich.console import Console

    from ututil.results import CaseResult

DEFAULT_STORE = Path(".ututil/store")

Words = list[str] | None


def option(
    panel: str | None,
    *names: str,
    help: str,
    metavar: str | None = None,
    complete: Callable[[], list[str]] | None = None,
) -> Any:
    """An option whose help gives its default in words. `complete` lists its values for the shell."""
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False, autocompletion=complete
    )


def chip_names() -> list[str]:
    from ututil_simulators.chips import CHIPS

    return list(CHIPS)


def dtype_names() -> list[str]:
    from ututil_dumps.base.dtypes import DTYPES

    return list(DTYPES)


def rule_names() -> list[str]:
    from ututil.verdict.compare.rules import RULE_NAMES

    return list(RULE_NAMES)


JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
BriefOption = Annotated[bool, typer.Option("--brief", help="Print JSON of a few kB, with the causes first.")]
StoreOption = Annotated[Path, typer.Option("--store", metavar="DIR", help="Folder of the HDF5 runs.")]
KeepOption = Annotated[
    int | None,
    typer.Option(
        "--keep", min=1, metavar="N", help="Runs to keep of each case (keep_runs in ututil.toml, or 5)."
    ),
]
RootArgument = Annotated[Path, typer.Argument(metavar="ROOT", help="A dump tree, or one run's folder.")]
RunsOption = Annotated[
    Words, option(None, "--case", metavar="NAME", help="Only this case: a full or short name, or a pattern.")
]

_has_printed_json = False


def print_json(document: Any) -> None:
    """Write records as one line of JSON; paths become strings."""
    global _has_printed_json
    _has_printed_json = True
    sys.stdout.buffer.write(encode_json(document) + b"\n")
    sys.stdout.buffer.flush()


def print_brief(results: "list[CaseResult]") -> None:
    from ututil.reports.brief import brief

    print_json(brief(results))


def print_json_error(message: str) -> None:
    """The document of a command that ends before it has printed its own."""
    if not _has_printed_json:
        print_json({"error": message})


def print_error(message: str) -> None:
    from ututil.words import printable

    print(f"error: {printable(message)}", file=sys.stderr)


def discard_stdout() -> None:
    """For when the reader has had enough, as `| head -1` has after one line."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def make_console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup or emoji codes, so that users' text stays text."""
    from rich.console import Console

    class Undeterred(Console):
        """Goes on when its reader has gone, so that reports are written and the exit status is true."""

        def on_broken_pipe(self) -> None:
            self.quiet = True
            discard_stdout()

    return Undeterred(stderr=stderr, markup=False, emoji=False, highlight=False)

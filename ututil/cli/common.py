"""Options and output that several commands share."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

if TYPE_CHECKING:
    from rich.console import Console

DEFAULT_STORE = Path(".ututil/store")

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
StoreOption = Annotated[Path, typer.Option("--store", help="Folder of the HDF5 runs.")]


def print_json(document: Any) -> None:
    """Write records as one line of JSON; paths become strings."""
    try:
        line = msgspec.json.encode(document, enc_hook=str)
    except UnicodeEncodeError:  # a file name that is not UTF-8, which only escapes can spell
        line = json.dumps(msgspec.to_builtins(document, enc_hook=str)).encode()
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()


def make_console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup or emoji codes, so that users' text stays text."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)

"""The command line. Each command is the function `command` of the module that bears its name."""

import gc
import importlib
import sys
from typing import TYPE_CHECKING

from dumps.errors import InputError

if TYPE_CHECKING:
    import typer

COMMANDS = ("run", "diff", "watch", "sweep", "compare", "ingest", "profile", "report", "init", "doctor")


def build_app(arguments: list[str]) -> "typer.Typer":
    import typer

    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback()
    def ututil() -> None:
        """Test Ascend C operators with or without CANN, and learn which core and line went wrong."""

    # Start-up time is most of a small run, so only the command that was asked for is imported.
    asked = [name for name in COMMANDS if arguments[:1] == [name]]
    for name in asked or COMMANDS:
        app.command(name)(importlib.import_module(f"ututil.cli.{name}").command)
    return app


def main() -> None:
    # Imports make no garbage worth collecting, and workers can do theirs while we do ours.
    gc.disable()
    if sys.argv[1:2] in (["run"], ["sweep"]):
        from ututil.running.spawner import start_early

        start_early()
    app = build_app(sys.argv[1:])
    gc.freeze()
    gc.enable()
    try:
        app(prog_name="ututil")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)

"""The command line. Each command is the function `command` of the module that bears its name."""

import importlib
import sys

import typer

from dumps.errors import InputError

COMMANDS = ("run", "diff", "watch", "sweep", "compare", "ingest", "profile", "report", "init", "doctor")


def build_app(arguments: list[str]) -> typer.Typer:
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
    try:
        build_app(sys.argv[1:])(prog_name="ututil")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)

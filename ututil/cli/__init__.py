"""The command line. Each command is the function `command` of the module that bears its name."""

import atexit
import gc
import importlib
import io
import sys
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from ututil_dumps.base.errors import describe_error, first_error

if TYPE_CHECKING:
    import typer

COMMANDS = (
    "run",
    "exec",
    "check",
    "diff",
    "show",
    "watch",
    "sweep",
    "tune",
    "compare",
    "ingest",
    "profile",
    "report",
    "init",
    "doctor",
    "schema",
)


def build_app(arguments: list[str]) -> "typer.Typer":
    import typer
    from typer.core import TyperGroup

    class Commands(TyperGroup):
        def invoke(self, context: Any) -> Any:
            try:
                return super().invoke(context)
            except Exception as error:
                # Typer shows a usage error itself, and exports no class that they all share.
                if hasattr(error, "format_message"):
                    _tell_programs(arguments, error.format_message())
                raise

    def show_version(asked: bool) -> None:
        if asked:
            from importlib.metadata import version

            print(f"ututil {version('ututil')}")
            raise typer.Exit

    app = typer.Typer(
        cls=Commands,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback()
    def ututil(
        version: bool = typer.Option(False, "--version", callback=show_version, help="Show the version."),
    ) -> None:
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
        from ututil.running import PRELOAD
        from ututil.workers.early import start_early

        start_early(PRELOAD)
    # A name that the terminal's encoding lacks must not end the command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app = build_app(sys.argv[1:])
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)  # or Python would search all modules for garbage as it exits
    try:
        app(prog_name="ututil")
    except* Exception as group:
        _fail(first_error(group))
    sys.exit(2)  # the app itself exits in every other way


def _fail(error: BaseException) -> None:
    from ututil.cli.common import print_error

    message = describe_error(error)
    print_error(message)
    _tell_programs(sys.argv[1:], message)


def _tell_programs(arguments: list[str], message: str) -> None:
    """Put the error where a script or a CI server looks for the results."""
    from ututil.cli.common import print_json_error

    if {"--json", "--brief"} & set(takewhile(lambda word: word != "--", arguments)):
        print_json_error(message)
    if arguments[:1] == ["run"]:
        from ututil.reports.files import report_failure

        report_failure(arguments, message)

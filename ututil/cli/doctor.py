"""`ututil doctor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ututil.cli.common import JsonOption, make_console, print_json

if TYPE_CHECKING:
    from rich.table import Table

    from ututil.doctor import Diagnosis


def command(
    toolkit: Annotated[Path | None, typer.Option(help="Folder of the CANN toolkit.")] = None,
    simulator_lib_path: Annotated[
        Path | None, typer.Option("--simulator_lib_path", help="CANN's tools/simulator folder.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Show what is installed (compiler, CANN, chips) and how to mend what is missing."""
    from ututil.doctor import diagnose
    from ututil.settings import load_settings

    diagnosis = diagnose(load_settings(toolkit=toolkit, simulator_lib_path=simulator_lib_path))
    if json:
        print_json(diagnosis)
    else:
        make_console().print(_table(diagnosis))
    raise typer.Exit(0 if diagnosis.ready else 1)


def _table(diagnosis: "Diagnosis") -> "Table":
    from rich.table import Column, Table
    from rich.text import Text

    table = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))

    def section(title: str, state: str, rows: dict[str, object], problems: list) -> None:
        colour = "yellow" if problems else "green"
        table.add_row()
        table.add_row(Text(title, "bold"), Text(state, colour))
        for label, value in rows.items():
            if value:
                table.add_row(f"  {label}", Text(str(value)))
        for problem in problems:
            table.add_row(Text("  problem", colour), Text(problem.what))
            table.add_row("  fix", Text(problem.fix))

    compiler, cann = diagnosis.compiler, diagnosis.cann
    table.add_row(Text("ututil", "bold"), f"{diagnosis.version} on Python {diagnosis.python}")
    table.add_row("  settings", Text(str(diagnosis.settings or "defaults (no ututil.toml here)")))
    chips = " ".join(chip.removeprefix("Ascend") for chip in diagnosis.emulator_chips)
    section("Emulator", "ready (pv mode)", {"chips": f"Ascend {chips}"}, [])
    section(
        "C++ compiler",
        _state(compiler.command, compiler.problems),
        {"command": compiler.command, "found by": compiler.origin, "cache": compiler.cache},
        compiler.problems,
    )
    rows: dict[str, object] = {
        "toolkit": cann.home,
        "found by": cann.origin,
        "op_ut_run": cann.op_ut_run,
        "set_env.sh": cann.set_env and f"{cann.set_env} (applied by ututil)",
        "ccec": cann.ccec,
        "chips": ", ".join(f"{chip} ({' '.join(modes)})" for chip, modes in cann.chips.items()),
    }
    section("CANN", _state(cann.home, cann.problems), rows, cann.problems)
    if not diagnosis.ready:
        table.add_row()
        table.add_row(Text("Not ready", "bold red"), "no C++ kernel can run with these settings")
    return table


def _state(found: object, problems: list) -> str:
    return "not found" if not found else "found, with problems" if problems else "ready"

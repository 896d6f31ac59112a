"""What `doctor` found, for the terminal."""

from rich.table import Column, Table
from rich.text import Text

from ututil.doctor import Diagnosis
from ututil_simulators.cann.toolkit import Problem


def installed(diagnosis: Diagnosis) -> Table:
    table = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))

    def section(title: str, state: str, rows: dict[str, object], problems: list[Problem]) -> None:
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
        {
            "command": compiler.command,
            "found by": compiler.origin,
            "cache": compiler.cache,
            "nlohmann": compiler.json,
            "gtest": compiler.googletest,
        },
        compiler.problems,
    )
    rows: dict[str, object] = {
        "toolkit": cann.home,
        "found by": cann.origin,
        "op_ut_run": cann.op_ut_run,
        "set_env.sh": cann.set_env and f"{cann.set_env} (applied by ututil)",
        "msprof": cann.msprof,
        "compiler": cann.ccec,
        "chips": ", ".join(f"{chip} ({' '.join(modes)})" for chip, modes in cann.chips.items()),
    }
    section("CANN", _state(cann.home, cann.problems), rows, cann.problems)
    if not diagnosis.ready:
        table.add_row()
        table.add_row(Text("Not ready", "bold red"), "no C++ kernel can run with these settings")
    return table


def _state(found: object, problems: list[Problem]) -> str:
    return "not found" if not found else "found, with problems" if problems else "ready"

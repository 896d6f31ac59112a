"""A run's profile, for the terminal."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from rich.console import Group, RenderableType

from ututil.profile.records import CoreProfile, RunProfile
from ututil.reports.layout import Columns, Hanging, place, size_text, text
from ututil.reports.phrases import caller_chain
from ututil.reports.terminal.estimate import estimated
from ututil.words import count_of
from ututil_dumps.formats.reader import Problem

_MOST_PROBLEMS = 10
_BAR_WIDTH = 16
_SPARE_COLUMNS = ("", "from", "icache misses", "called from")  # left out in this order when short of room


def _number(value: int | None) -> str:
    return "" if value is None else f"{value:,}"


def known_columns(columns: dict[str, list[str]], left: Sequence[str]) -> RenderableType:
    """A table without the columns of which nothing is known."""
    known = {header: cells for header, cells in columns.items() if any(cells)}
    rows = [(row, "") for row in zip(*known.values(), strict=True)]
    return Columns(list(known), rows, left, [header for header in _SPARE_COLUMNS if header in known])


def problem_lines(problems: list[Problem]) -> Iterator[RenderableType]:
    for problem in sorted(problems, key=lambda problem: not problem.refused)[:_MOST_PROBLEMS]:
        label = ("refused ", "bold red") if problem.refused else ("warning ", "yellow")
        yield Hanging(text(label), text(str(problem)))
    if len(problems) > _MOST_PROBLEMS:
        yield text(
            (f"and {count_of(len(problems) - _MOST_PROBLEMS, 'more file')}, which --json lists", "dim")
        )


def profiled(run: RunProfile, every_core: bool) -> RenderableType:
    """Pipes are shown for the slowest core, or for `every_core`."""
    timed = run.ticks == "cycles"
    body: list[RenderableType] = [*(text((note, "dim")) for note in run.notes), *problem_lines(run.problems)]
    if run.estimate:
        body += estimated(run.estimate, run.advice)
    if not run.cores:
        body.append(text("No core ran an instruction."))
    else:
        body += ["", _cores(run)]
    if len(run.cores) > 1 and run.imbalance:
        worst, measure = ("slowest", "cycles") if timed else ("busiest", "instructions")
        body += [
            "",
            text(f"{worst}: ", (f"{run.slowest_core}", "bold"), f", {run.imbalance:.2f}× the mean {measure}"),
        ]
    for core in run.cores:
        if core.pipes and (every_core or core.core == run.slowest_core):
            hint = "  (--core shows others)" * (len(run.cores) > 1 and not every_core)
            body += ["", text((f"pipes of {core.core}", "bold"), (hint, "dim")), _pipes(core, run)]
    if run.hot_pcs:
        body += ["", text((f"hot {'PCs' if timed else 'lines'}", "bold")), _hot_pcs(run)]
    if run.flag_waits:
        body += ["", text(("longest flag waits", "bold")), _waits(run)]
    return Group(text((run.dump_dir, "bold")), Hanging(2, *body), "")


def _cores(run: RunProfile) -> RenderableType:
    cores = run.cores
    estimates = {each.core: each.cycles for each in run.estimate.cores} if run.estimate else {}
    columns = {
        "core": [core.core for core in cores],
        "instrs": [_number(core.instructions) for core in cores],
        "cycles": [_number(core.cycles) for core in cores],
        "cycles (estimate)": [_number(estimates.get(core.core)) for core in cores],
        "GM read": [size_text(core.gm_bytes_read) for core in cores],
        "GM written": [size_text(core.gm_bytes_written) for core in cores],
        "icache misses": [_number(core.icache_misses) for core in cores],
    }
    return known_columns(columns, ["core"])


def _pipes(core: CoreProfile, run: RunProfile) -> RenderableType:
    pipes = dict(sorted(core.pipes.items(), key=lambda item: (-(item[1].busy or 0), -item[1].instructions)))
    shares = [pipe.utilisation for pipe in pipes.values()]
    estimates = run.estimate.cores if run.estimate else []
    guess = next((each.busy for each in estimates if each.core == core.core), {})
    columns = {
        "pipe": list(pipes),
        "instrs": [_number(pipe.instructions) for pipe in pipes.values()],
        "busy": [_number(pipe.busy) for pipe in pipes.values()],
        "busy (estimate)": [f"{guess[pipe]:.1%}" if pipe in guess else "" for pipe in pipes],
        "utilisation": ["" if share is None else f"{share:.1%}" for share in shares],
        "": ["#" * round((share or 0) * _BAR_WIDTH) for share in shares],
    }
    return known_columns(columns, ["pipe", ""])


def _hot_pcs(run: RunProfile) -> RenderableType:
    pcs = run.hot_pcs
    columns = {
        "at": [place(PurePath(pc.file).name, pc.line) if pc.file else f"{pc.pc:#x}" for pc in pcs],
        "pipe": [pc.pipe for pc in pcs],
        "instruction": [pc.name for pc in pcs],
        "count": [_number(pc.count) for pc in pcs],
        "cycles": [_number(pc.cycles) for pc in pcs],
        "called from": [caller_chain(pc.callers[:2]) + " < ..." * (len(pc.callers) > 2) for pc in pcs],
    }
    return known_columns(columns, ["at", "pipe", "instruction", "called from"])


def _waits(run: RunProfile) -> RenderableType:
    waits = run.flag_waits
    columns = {
        "core": [wait.core if len(run.cores) > 1 else "" for wait in waits],
        "at": [f"{wait.pc:#x}" for wait in waits],
        "flag": [f"{w.waits_for}→{w.pipe} {w.flag}" if w.waits_for else w.pipe for w in waits],
        "from": [_number(wait.issue) for wait in waits],
        "cycles": [_number(wait.cycles) if wait.ended else "never ended" for wait in waits],
    }
    return known_columns(columns, ["core", "at", "flag"])

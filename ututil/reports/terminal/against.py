"""Two runs side by side, for the terminal."""

from collections.abc import Iterator
from itertools import groupby, zip_longest

from rich.console import Group, RenderableType
from rich.table import Table

from ututil.reports.layout import Columns, Hanging, place, text
from ututil.results import Against, ShownInstruction, StructureResult


def _change(now: int | None, before: int | None) -> str:
    return "" if not now or not before or now == before else f"{100 * (now - before) / before:+.1f}%"


def work(against: Against) -> RenderableType:
    timed = any(cycles is not None for core in against.cores for cycles in core.cycles)
    rows = []
    for (instructions, cycles), group in groupby(
        against.cores, lambda core: (core.instructions, core.cycles)
    ):
        names = [core.core for core in group]
        cells = [names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"]
        for pair in (instructions, cycles)[: 1 + timed]:
            cells += ["-" if figure is None else f"{figure:,}" for figure in pair]
            cells.append(_change(*pair) if against.measure else "")
        rows.append((cells, ""))
    headers = ["core", "instructions", "other", "change", *(["cycles", "other", "change"] * timed)]
    if against.slowdown is None:
        remark = "The counts are not of one kind: the emulator's instructions are calls of the API."
        remark *= all(any(core.instructions[side] for core in against.cores) for side in (0, 1))
    elif against.estimated_microseconds:
        now, before = against.estimated_microseconds
        remark = f"The estimated time is {now:,.2f} µs, against {before:,.2f} µs: {against.slowdown:+.1f}%."
    elif against.slowdown:
        more = "more" if against.slowdown > 0 else "fewer"
        remark = f"The busiest core now takes {abs(against.slowdown):.1f}% {more} {against.measure}."
    else:
        remark = f"The busiest core takes as many {against.measure} as in the other run."
    if against.why_no_estimate:
        remark += f" There is no estimate of time: {against.why_no_estimate}."
    return Group(
        text(("work", "bold")),
        Hanging(2, Columns(headers, rows, left=["core"], spare=["change"]), text(remark)),
    )


def _cell(shown: ShownInstruction | None) -> RenderableType:
    if shown is None:
        return ""
    label = text((f"{'>' if shown.differs else ' '} {shown.number} ", "bold red" if shown.differs else "dim"))
    lines = [text((shown.text, "red" if shown.differs else ""))]
    if shown.differs and shown.file:
        lines += [
            text((place(shown.file, shown.line).rpartition("/")[2], "dim")),
            text((shown.source.strip(), "cyan")),
        ]
    return Hanging(label, *lines)


def _structure_lines(result: StructureResult) -> Iterator[RenderableType]:
    yield text((result.message, "green" if result.same else "red"))
    if result.limits:
        yield text((result.limits, "dim"))
    if result.this or result.other:
        grid = Table(box=None, pad_edge=False, expand=True, header_style="dim")
        for header in ("this run", "the other run"):
            grid.add_column(header, ratio=1, overflow="fold")
        for ours, theirs in zip_longest(result.this, result.other):
            grid.add_row(_cell(ours), _cell(theirs))
        yield Group("", grid)


def structure(result: StructureResult) -> RenderableType:
    return Group(text(("structure", "bold"), f"  {result.kind}"), Hanging(2, *_structure_lines(result)))

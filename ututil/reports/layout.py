"""The pieces that terminal reports are made of. Users' text passes through `text`, and so stays text."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment
from rich.text import Text

from ututil.words import printable


def text(*parts: str | tuple[str, str]) -> Text:
    """A line from strings, each plain or paired with its style."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text.assemble(*((printable(string), style) for string, style in styled), overflow="fold")


class Hanging:
    """Content after a label or an indent. Lines that wrap stay clear of the label, and none is padded."""

    def __init__(self, label: Text | int, *content: RenderableType, then: str = "") -> None:
        """`then` stands under the label on later lines, and may reach further in."""
        self.then = then
        self.label = Text(" " * label) if isinstance(label, int) else label
        self.content = Group(*content)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        indent = max(self.label.cell_len, len(self.then))
        inner = options.update(width=max(options.max_width - indent, 8), height=None)
        for number, line in enumerate(console.render_lines(self.content, inner, pad=False)):
            if number == 0:
                yield from self.label.render(console)
            elif any(segment.text for segment in line):
                yield Segment(self.then.ljust(indent), console.get_style("dim") if self.then else None)
            yield from line
            yield Segment.line()


def labelled(label: str, *content: RenderableType, width: int = 0) -> Hanging:
    return Hanging(text((f"{label:<{width}} ", "dim")), *content)


@dataclass(frozen=True)
class Columns:
    """A table that never breaks a number. Short of room, it closes up and then drops its `spare` columns."""

    headers: Sequence[str]
    rows: Sequence[tuple[Sequence[str], str]]  # cells, and the row's style
    left: Sequence[str] = ()  # the others are aligned right
    spare: Sequence[str] = ()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = [([printable(cell) for cell in cells], style) for cells, style in self.rows]
        rows.insert(0, (list(self.headers), "dim"))
        widths = {n: max(cell_len(cells[n]) for cells, _ in rows) for n in range(len(self.headers))}
        for header in self.spare:
            if sum(widths.values()) + len(widths) - 1 > options.max_width:
                widths = {n: width for n, width in widths.items() if self.headers[n] != header}
        gap = "  " if sum(widths.values()) + 2 * (len(widths) - 1) <= options.max_width else " "
        for cells, style in rows:
            pads = {n: " " * (width - cell_len(cells[n])) for n, width in widths.items()}
            line = [
                cells[n] + pad if self.headers[n] in self.left else pad + cells[n] for n, pad in pads.items()
            ]
            yield text((gap.join(line).rstrip(), style))


def source_line(line: int | None, source: str) -> Hanging:
    return Hanging(text((f"{line or '':>4} | ", "dim")), text((source.strip(), "cyan")))


def place(file: str | None, line: int | None = None) -> str:
    """`file:line`, which terminals and editors can follow, from the current folder if under it."""
    shown = (file or "").removeprefix(os.getcwd() + os.sep)  # noqa: PTH109
    return f"{shown}:{line}" if shown and line else shown


def plain(renderable: RenderableType, width: int = 110) -> str:
    """As text without colour, for files and exceptions."""
    file = io.StringIO()
    Console(file=file, width=width, color_system=None, force_terminal=False, force_jupyter=False).print(
        renderable
    )
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def size_text(size: int | None) -> str:
    if size is None:
        return ""
    power = min((max(size, 1).bit_length() - 1) // 10, 3)
    return f"{size / 1024**power:.1f} {'KMG'[power - 1]}iB" if power else f"{size} B"

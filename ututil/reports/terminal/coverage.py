"""Coverage for the terminal: a row for each file, and then what was missed."""

from rich.console import Group, RenderableType

from ututil.reports.coverage import NOTHING, missed_ranges, partial_lines, shares
from ututil.reports.layout import Columns, Hanging, labelled, place, text
from ututil.verdict.coverage import CodeCoverage

_MOST_LISTED = 24
_LABEL_WIDTH = 20


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + f", and {more} more" * (more > 0)


def coverage_report(coverage: CodeCoverage) -> RenderableType:
    if not coverage.files:
        return text((NOTHING, "yellow"))
    rows = [([*shares(file), file.part, place(file.file)], "") for file in coverage.files]
    rows += [([*shares(*coverage.files), "", "in all"], "bold")] * (len(rows) > 1)
    blocks: list[RenderableType] = [
        Columns(["lines", "branches", "part", "file"], rows, left=["part", "file"])
    ]
    for file in coverage.files:
        gaps = {
            "keys never reached": list(map(str, file.missed_tiling_keys)),
            "lines never run": missed_ranges(file),
            "branches never taken": [way for ways in partial_lines(file).values() for way in ways],
        }
        lines = [
            labelled(label, text(_listed(gap)), width=_LABEL_WIDTH) for label, gap in gaps.items() if gap
        ]
        if lines:
            blocks += ["", text((place(file.file), "yellow")), Hanging(2, *lines)]
    return Group(text(("Coverage", "bold")), Hanging(2, *blocks), "")

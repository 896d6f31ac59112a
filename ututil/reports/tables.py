"""The tables of an output's report as cells of text, alike in the terminal and on the page."""

from collections import Counter
from itertools import groupby
from typing import NamedTuple

from ututil.reports import phrases
from ututil.results import CoreResult, Errors, Mismatch, OutputResult

# With more cores than this, neighbours that have nothing wrong share a row.
_MOST_ROWS = 16
_FEWEST_FOLDED = 5  # neighbours that are wrong alike
_GROSS = 0.1  # a relative error that no rounding explains


class Cells(NamedTuple):
    headers: list[str]
    rows: list[tuple[list[str], bool]]  # each with whether something in it is wrong


def _labels(output: OutputResult) -> dict[tuple[int | None, str], str]:
    """The block index, with the sub-core only where several of them share an index."""
    is_shared = max(Counter(core.core for core in output.cores).values(), default=0) > 1
    return {
        (core.core, core.unit): f"{core.core} {core.unit.replace('core', '') * is_shared}".strip()
        for core in output.cores
    }


def by_core(output: OutputResult) -> Cells:
    is_many = len(output.cores) > _MOST_ROWS
    is_all_clean = not output.passed and not any(core.mismatches for core in output.cores)

    def row_key(core: CoreResult) -> object:
        if not core.mismatches:
            return "clean" if is_many or is_all_clean else core
        # Among many, those are alike that have about the same share wrong, and errors of the same size.
        share = round(10 * core.mismatches / core.elements) if is_many else (core.mismatches, core.elements)
        return share, core.worst.relative > _GROSS

    groups: list[list[CoreResult]] = []
    for _, group in groupby(output.cores, row_key):
        cores = list(group)
        is_folded = len(cores) >= _FEWEST_FOLDED or not cores[0].mismatches
        groups += [cores] if is_folded else [[core] for core in cores]
    rows, labels = [], _labels(output)
    for cores in groups:
        first, last = cores[0], cores[-1]
        label = labels[first.core, first.unit] if first is last else f"{first.core}-{last.core}"
        worst = Errors(*(max(getattr(c.worst, name) for c in cores) for name in Errors.__struct_fields__))
        counts = [f"{sum(core.elements for core in cores):,}", f"{sum(core.mismatches for core in cores):,}"]
        rows.append(([label, *counts, *phrases.error_cells(worst)], bool(first.mismatches)))
    if nobody := output.unwritten + output.unattributed:
        wrong = output.mismatches - sum(core.mismatches for core in output.cores)
        cells = [
            "none" if output.attribution == "traced" else "unknown",
            f"{nobody:,}",
            f"{wrong:,}",
            "",
            "",
            "",
        ]
        rows.append((cells, bool(wrong or output.unwritten)))
    return Cells(["core", "elements", "mismatches", "max abs", "max rel", "max ULP"], rows)


def shown_mismatches(output: OutputResult) -> list[Mismatch]:
    """The first few, and the one that fails the output if those are only allowed outliers."""
    first, culprit = output.first_mismatches, output.culprit
    return [*first, culprit] if culprit and culprit.index > first[-1].index else first


def first_mismatches(output: OutputResult, with_cores: bool = True) -> Cells:
    shown, labels = shown_mismatches(output), _labels(output) if with_cores else {}
    columns = {
        "index": [str(m.index) for m in shown],
        "position": [str(list(m.position)).replace(" ", "") * (len(m.position) > 1) for m in shown],
        "actual": [phrases.value(m.actual, output.dtype) for m in shown],
        "expected": [phrases.value(m.expected, output.dtype) for m in shown],
        "core": [labels.get((m.core, m.unit), "") for m in shown],
        "thread": ["" if m.thread is None else str(m.thread) for m in shown],
        "stored at": [phrases.stored_at(m).rpartition("/")[2] for m in shown],
    }
    columns = {header: cells for header, cells in columns.items() if any(cells)}
    return Cells(list(columns), [(list(row), False) for row in zip(*columns.values(), strict=True)])

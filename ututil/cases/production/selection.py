"""Which rows of a large file run without `--all`."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ututil.cases.case import Case

USUAL_COUNT = 8
MOST_TO_COVER = 1 << 24  # elements of a row that is taken for its dtype
MOST_TO_DRAW = 1 << 20  # of one that is drawn by the seed


class Row(NamedTuple):
    case: Case
    elements: int = 0  # of all its tensors
    dtypes: tuple[str, ...] = ()  # of its tensors, in order
    is_plain: bool = True  # False if a tensor is empty, or holds only one value, so that little is tested


def _traits(row: Row) -> set[str]:
    """The first input's dtype counts by itself, so that an int32 index does not stand for int32 data."""
    return {*row.dtypes, *(f"first {name}" for name in row.dtypes[:1])}


def select(rows: Sequence[Row], seed: int) -> list[Case]:
    """Every row's case, smallest first. Those outside the selection are marked as extra.

    It has the smallest row of each dtype, and rows drawn by the seed up to the usual count.
    """
    rows = sorted(rows, key=lambda row: row.elements)
    usable = [index for index, row in enumerate(rows) if not row.case.skip and not row.case.error]
    chosen: set[int] = set()
    covered: set[str] = set()
    for index in sorted(usable, key=lambda index: not rows[index].is_plain):
        if rows[index].elements <= MOST_TO_COVER and not _traits(rows[index]) <= covered:
            chosen.add(index)
            covered |= _traits(rows[index])
    others = [index for index in usable if index not in chosen and rows[index].elements <= MOST_TO_DRAW]
    random.Random(seed).shuffle(others)
    chosen.update(others[: max(USUAL_COUNT - len(chosen), 0)])
    chosen = chosen or set(usable[:1])
    return [
        replace(row.case, is_extra=index not in chosen and not row.case.error)
        for index, row in enumerate(rows)
    ]

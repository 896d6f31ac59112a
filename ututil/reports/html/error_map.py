"""An output's errors reduced to a picture's worth: a map over the tensor, and a histogram."""

import math
from itertools import groupby
from pathlib import PurePath

import msgspec
import numpy as np

from ututil.reports import phrases
from ututil.verdict.compare.numbers import chunks, differs, is_integral, measure, plain_value, round_golden
from ututil.verdict.compare.ownership import Ownership
from ututil.verdict.compare.tensors import compare
from ututil.verdict.outputs import Places
from ututil.verdict.records import Output
from ututil.words import core_name, count_of
from ututil_dumps.base.dtypes import is_bool

# The most rows and columns. Every cell has a tooltip, so only a map that shows a failure gets many.
FINE, COARSE = (64, 128), (16, 32)
_SHARE_GRID = (200, 256)  # about a point for each pixel
_FEW_CELLS, _MOST_MARKS = 8, 64
# A level tells how bad an element is. Bucket k has the errors under 2^k ULP, so 0 has the exact ones.
_BUCKETS = 34
NOT_FINITE = _BUCKETS - 1
WRONG = 64  # added to the bucket of a mismatch
UNWRITTEN = 255


class Label(msgspec.Struct):
    """A core that wrote most of each row from `top` to `bottom`, which are fractions of the map's height."""

    text: str
    top: float
    bottom: float


class ErrorMap(msgspec.Struct):
    """Element i lies in row i // width. A cell covers `cell_rows` by `cell_columns` elements."""

    elements: int
    width: int
    columns: int
    cell_rows: int
    cell_columns: int
    cells: list[int]  # the level of each one's worst element
    tips: list[str]  # about that same element; empty for a cell past the tensor's end
    marks: list[tuple[int, int]]  # bad cells that are easy to overlook, each with its worst element's index
    shares: list[list[int]]  # a finer grid, with a number for each core and -1 past the tensor's end
    labels: list[Label]
    unit: str
    within: list[int]  # by bucket, the elements that are within the tolerance
    wrong: list[int]


def _width(shape: tuple[int, ...]) -> int:
    """The last dimension, if that makes a picture; otherwise a power of two, which tiles tend to divide."""
    size = math.prod(shape)
    if len(shape) > 1 and shape[-1] >= 16 and size >= 4 * shape[-1]:
        return shape[-1]
    return min(size, 1 << math.ceil(math.log2(2 * math.sqrt(size))))


class _Cells:
    """Finds each cell's worst element: by its level, then by its error, then the first."""

    def __init__(self, shape: tuple[int, ...], most: tuple[int, int]) -> None:
        self.width = _width(shape)
        self.height = -(-math.prod(shape) // self.width)
        self.cell_rows, self.cell_columns = -(-self.height // most[0]), -(-self.width // most[1])
        self.rows, self.columns = -(-self.height // self.cell_rows), -(-self.width // self.cell_columns)
        tops = np.arange(self.rows) * self.cell_rows * self.width
        self.worst = (tops[:, None] + np.arange(self.columns) * self.cell_columns).ravel()
        self.bad = np.zeros(self.worst.size, np.int64)  # mismatches and unwritten elements
        self._scores = np.zeros(self.worst.size, np.int64)

    @property
    def levels(self) -> np.ndarray:
        return self._scores >> 32

    def add(self, index: np.ndarray, levels: np.ndarray, errors: np.ndarray) -> None:
        row = index // self.width
        cell = row // self.cell_rows * self.columns + (index - row * self.width) // self.cell_columns
        self.bad += np.bincount(cell[levels >= WRONG], minlength=self.bad.size)
        # The bits of a positive float sort as the float does.
        scores = levels.astype(np.int64) << 32 | errors.astype(np.float32).view(np.uint32)
        worse = (scores > self._scores[cell]).nonzero()[0]
        np.maximum.at(self._scores, cell[worse], scores[worse])
        winners = worse[scores[worse] == self._scores[cell[worse]]][::-1]
        self.worst[cell[winners]] = index[winners]

    def marks(self) -> list[tuple[int, int]]:
        """All the bad cells if they are few, and otherwise those with no bad neighbour."""
        is_bad = (self.bad > 0).reshape(self.rows, self.columns)
        if is_bad.sum() > _FEW_CELLS:
            around = np.lib.stride_tricks.sliding_window_view(np.pad(is_bad, 1), (3, 3)).sum(axis=(2, 3))
            is_bad &= around == 1
        cells = np.flatnonzero(is_bad).tolist()
        return [(cell, int(self.worst[cell])) for cell in cells] if len(cells) <= _MOST_MARKS else []


def _survey(output: Output, expected: np.ndarray, owners: Ownership, cells: _Cells) -> np.ndarray:
    """Fill the cells, and count the elements at each level."""
    is_wrong = compare(output.actual, expected, output.rule).wrong
    actual, expected = output.actual.reshape(-1), expected.reshape(-1)
    counts, groups = np.zeros(256, np.int64), owners.groups
    for part in chunks(actual.size):
        golden = round_golden(expected[part], actual.dtype)
        is_picked = is_unequal = differs(actual[part], golden)
        starts, group = groups.within(part)
        is_gap = (group == len(owners.writers)) & owners.complete
        if is_gap.any():
            is_gap = np.repeat(is_gap, np.diff(starts, append=part.stop - part.start))
            is_picked = is_unequal | is_gap
        picked = is_picked.nonzero()[0]
        gaps = measure(actual[part][picked], golden[picked])
        errors = gaps.ulps.astype(np.float64)
        levels = np.minimum(np.frexp(np.ceil(errors))[1], NOT_FINITE - 1)
        if gaps.special is not None:
            levels[gaps.special] = NOT_FINITE
        levels += is_wrong[part][picked] * WRONG
        counts += np.bincount(levels, minlength=256)
        if is_gap.any():
            levels[is_gap[picked]], errors[is_gap[picked]] = UNWRITTEN, 0
        cells.add(picked + part.start, levels, errors)
    counts[0] += actual.size - counts.sum()
    return counts


def _stored_by(owners: Ownership, places: Places, run: int) -> str:
    if owners.writer[run] == len(owners.writers):
        return "no core wrote it" if owners.complete else "the dumps do not show its core"
    core = core_name(*owners.writers[owners.writer[run]])
    if line := places.line(owners.store[run]):
        return f"{core}, stored at {PurePath(line.file).name}:{line.line}"
    if pc := places.pc(owners.store[run]):
        return f"{core}, stored at PC {pc:#x}"
    return core + ", assumed from an even split" * (owners.attribution == "assumed")


def _tips(
    output: Output, expected: np.ndarray, owners: Ownership, places: Places, cells: _Cells
) -> list[str]:
    shape, dtype = output.actual.shape or (1,), output.actual.dtype
    shown = np.flatnonzero(cells.worst < output.actual.size)
    index = cells.worst[shown]
    positions = np.column_stack(np.unravel_index(index, shape)).tolist()
    actual = output.actual.reshape(-1)[index]
    actual = actual.view(np.uint8) if is_bool(dtype) else actual  # A stray byte is not True.
    golden = round_golden(expected.reshape(-1)[index], dtype)
    runs, levels, dtype_name = owners.run_of(index).tolist(), cells.levels.tolist(), str(dtype)
    stored = {run: _stored_by(owners, places, run) for run in set(runs)}
    tips = [""] * cells.worst.size
    for n, cell in enumerate(shown.tolist()):
        level, bad = levels[cell], int(cells.bad[cell])
        state = "a mismatch" if level >= WRONG else "within tolerance" if level else "exact"
        lines = [
            f"{output.name[:80]}{positions[n]}"
            + f", index {index[n]}" * (len(shape) > 1)
            + f": {'never written' if level == UNWRITTEN else state}"
        ]
        if level:
            values = (phrases.value(plain_value(side[n]), dtype_name) for side in (actual, golden))
            lines.append("actual {}, expected {}".format(*values))
        lines.append(stored[runs[n]])
        if cells.cell_rows * cells.cell_columns > 1:
            others = f", which has {count_of(bad, 'bad element')}" * bool(bad)
            lines.append(f"the worst of this cell{others}" if level else "all of this cell is exact")
        tips[cell] = "\n".join(lines)
    return tips


def _shares(owners: Ownership, cells: _Cells) -> np.ndarray:
    """The writer of the element at the middle of each point of a grid."""
    rows, columns = (
        (2 * np.arange(min(size, most)) + 1) * size // (2 * min(size, most))
        for size, most in zip((cells.height, cells.width), _SHARE_GRID, strict=True)
    )
    index = rows[:, None] * cells.width + columns
    return np.where(index < owners.elements, owners.writer[owners.run_of(index)], -1)


def _labels(owners: Ownership, shares: np.ndarray) -> list[Label]:
    """A row that no core has most of gets no label, since any would mislead."""
    is_shared = len({writer.core for writer in owners.writers}) < len(owners.writers)
    # Sub-cores that share a block are told apart as in the table.
    names = [
        f"{core} {unit.replace('core', '')}" if is_shared else core_name(core)
        for core, unit in owners.writers
    ]

    def main_writer(row: np.ndarray) -> int | None:
        counts = np.bincount(row[row >= 0], minlength=len(names) + 1)[: len(names)]
        return int(counts.argmax()) if 2 * counts.max(initial=0) > np.count_nonzero(row >= 0) else None

    labels, top = [], 0
    for writer, rows in groupby(shares, main_writer):
        bottom = top + len(list(rows))
        if writer is not None:
            labels.append(Label(names[writer], top / len(shares), bottom / len(shares)))
        top = bottom
    return labels


def error_map(
    output: Output, owners: Ownership, places: Places, most: tuple[int, int] = FINE
) -> ErrorMap | None:
    if output.expected is None or output.expected.shape != output.actual.shape or not output.actual.size:
        return None
    cells = _Cells(output.actual.shape, most)
    with np.errstate(all="ignore"):
        counts = _survey(output, output.expected, owners, cells)
    shares = _shares(owners, cells)
    return ErrorMap(
        elements=output.actual.size,
        width=cells.width,
        columns=cells.columns,
        cell_rows=cells.cell_rows,
        cell_columns=cells.cell_columns,
        cells=cells.levels.tolist(),
        tips=_tips(output, output.expected, owners, places, cells),
        marks=cells.marks(),
        shares=shares.tolist(),
        labels=_labels(owners, shares),
        unit="" if is_integral(output.actual.dtype) else "ULP",
        within=counts[:_BUCKETS].tolist(),
        wrong=counts[WRONG : WRONG + _BUCKETS].tolist(),
    )

"""An output's errors reduced to a picture's worth: a map over the tensor, and a histogram."""

import math

import msgspec
import numpy as np

from ututil.verdict.compare.numbers import chunks, differs, is_integral, measure, round_golden
from ututil.verdict.compare.ownership import Ownership
from ututil.verdict.compare.tensors import compare
from ututil.verdict.records import Output
from ututil.words import core_name

_MOST_COLUMNS, _MOST_ROWS = 256, 128
# A cell holds the worst of its elements. Bucket k has the errors under 2^k ULP, so 0 has the exact ones.
_BUCKETS = 34
NOT_FINITE = _BUCKETS - 1
WRONG = 64  # added to the bucket of a mismatch
UNWRITTEN = 255


class ErrorMap(msgspec.Struct):
    """Element i lies in row i // width. A cell covers `cell_rows` by `cell_columns` elements."""

    elements: int
    width: int
    columns: int
    cell_rows: int
    cell_columns: int
    cells: list[int]
    owners: list[int]  # of each cell's first element: an index into `cores`, or past its end
    cores: list[str]
    unit: str
    within: list[int]  # by bucket, the elements that are within the tolerance
    wrong: list[int]


def _width(shape: tuple[int, ...]) -> int:
    """The last dimension, if that makes a picture; otherwise a power of two, which tiles tend to divide."""
    size = math.prod(shape)
    if len(shape) > 1 and shape[-1] >= 16 and size >= 4 * shape[-1]:
        return shape[-1]
    return min(size, 1 << math.ceil(math.log2(2 * math.sqrt(size))))


def error_map(output: Output, owners: Ownership) -> ErrorMap | None:
    if output.expected is None or output.expected.shape != output.actual.shape or not output.actual.size:
        return None
    is_wrong = compare(output.actual, output.expected, output.rule).wrong
    actual, expected = output.actual.reshape(-1), output.expected.reshape(-1)
    width = _width(output.actual.shape)
    height = -(-actual.size // width)
    cell_columns, cell_rows = -(-width // _MOST_COLUMNS), -(-height // _MOST_ROWS)
    columns, rows = -(-width // cell_columns), -(-height // cell_rows)
    cells, counts = np.zeros(rows * columns, np.uint8), np.zeros(256, np.int64)

    def mark(index: np.ndarray, levels: np.ndarray | int) -> None:
        row = index // width
        np.maximum.at(cells, row // cell_rows * columns + (index - row * width) // cell_columns, levels)

    groups = owners.groups
    for part in chunks(actual.size):
        with np.errstate(all="ignore"):
            golden = round_golden(expected[part], actual.dtype)
            picked = differs(actual[part], golden).nonzero()[0]
            gaps = measure(actual[part][picked], golden[picked])
        levels = np.minimum(np.frexp(np.ceil(gaps.ulps.astype(np.float64)))[1], NOT_FINITE - 1).astype(
            np.uint8
        )
        if gaps.special is not None:
            levels[gaps.special] = NOT_FINITE
        levels += is_wrong[part][picked] * np.uint8(WRONG)
        counts += np.bincount(levels, minlength=256)
        mark(picked + part.start, levels)
        starts, group = groups.within(part)
        if owners.complete and (is_gap := group == len(owners.writers)).any():
            lengths = np.diff(starts, append=part.stop - part.start)
            mark(np.repeat(is_gap, lengths).nonzero()[0] + part.start, UNWRITTEN)
    counts[0] += actual.size - counts.sum()

    firsts = np.arange(rows)[:, None] * cell_rows * width + np.arange(columns) * cell_columns
    return ErrorMap(
        elements=actual.size,
        width=width,
        columns=columns,
        cell_rows=cell_rows,
        cell_columns=cell_columns,
        cells=cells.tolist(),
        owners=owners.writer[owners.run_of(firsts.ravel())].tolist(),
        cores=[core_name(*writer) for writer in owners.writers],
        unit="" if is_integral(actual.dtype) else "ULP",
        within=counts[:_BUCKETS].tolist(),
        wrong=counts[WRONG : WRONG + _BUCKETS].tolist(),
    )

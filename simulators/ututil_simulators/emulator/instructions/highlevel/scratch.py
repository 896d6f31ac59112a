"""The least scratch space with which library calls work, on chips that do not keep their steps in registers.

These are the sizes below which a call is certain to break. The host's Get...MinTmpSize gives these or more.
"""

from collections.abc import Callable

import numpy as np

from ututil_dumps.base.dtypes import is_floating
from ututil_simulators.emulator.machine.lanes import REPEAT_BYTES
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.prepared import PreparedCall

_PIECE = 32  # elements: an elementwise call works in pieces of a multiple of this
_ROWS_AT_ONCE = 248
# How many temporaries of the tensor's type an elementwise call keeps, for half and for float.
TEMPORARIES = {
    "Acos": (6, 2),
    "Acosh": (2, 1),
    "Asin": (6, 2),
    "Asinh": (3, 3),
    "Atan": (12, 5),
    "Atanh": (4, 1),
    "Ceil": (2, 0),
    "Cos": (8, 3),
    "Cosh": (6, 2),
    "Digamma": (16, 7),
    "Erf": (8, 3),
    "Erfc": (12, 5),
    "FasterGelu": (1, 1),
    "FasterGeluV2": (3, 3),
    "Floor": (2, 0),
    "Fmod": (8, 0),
    "Frac": (4, 0),
    "GeGLU": (2, 0),
    "Gelu": (2, 2),
    "Lgamma": (26, 8),
    "Log2": (1, 0),
    "ReGlu": (6, 0),
    "Round": (2, 0),
    "Sign": (3, 3),
    "Sin": (8, 3),
    "Sinh": (4, 1),
    "SwiGLU": (3, 0),
    "Tan": (10, 4),
    "Tanh": (4, 1),
    "Trunc": (2, 0),
    "Xor": (1, 1),
}


def _known(least: Callable[[PreparedCall], int]) -> Callable[[PreparedCall], int]:
    """The other chips have libraries of their own."""
    return lambda call: least(call) if call.chip.library_scratch_known else 0


@_known
def for_elements(call: PreparedCall) -> int:
    size = call["dst"].dtype.itemsize
    count = TEMPORARIES.get(call.name, (0, 0))[size == 4]
    if size == 2 and call["highPrecision"]:  # they are floats then, and one more holds the source
        return (count + 1) * _PIECE * 4
    saved = size == 4 and count > 1 and bool(call["isReuseSource"])
    return (count - saved) * _PIECE * size


@_known
def for_power(call: PreparedCall) -> int:
    """Temporaries of 32 bits, with one more for a scalar operand, and for floats a repeat of constants."""
    dtype, scalar = call["dst"].dtype, np.isscalar(call["src0"]) or np.isscalar(call["src1"])
    count = {"float16": 7, "float32": 4 + scalar}.get(dtype.name, 6 + scalar)
    return count * _PIECE * 4 + REPEAT_BYTES * is_floating(dtype)


@_known
def for_series(call: PreparedCall) -> int:
    """A data block for each temporary."""
    return BLOCK * (4 if call["dst"].dtype.itemsize == 2 else 3 - bool(call["isReuseSource"]))


def for_running_sum(call: PreparedCall) -> int:
    """Along rows it transposes 16 of them, there and back. Half is summed in float."""
    (rows, columns), half = call["info"], call["src"].dtype.itemsize == 2
    if call["isLastAxis"]:
        return 16 * columns * (6 if half else 8)
    return rows * columns * 4 * half * call.chip.library_scratch_known


def for_row_sums(call: PreparedCall) -> int:
    """A sum for each repeat of a row, if it has several."""
    size = call["src"].dtype.itemsize
    repeats = -(-call["params"].n * size // REPEAT_BYTES)
    return repeats * size if repeats > 1 else 0


@_known
def for_softmax(call: PreparedCall) -> int:
    """For one row, in floats: a repeat, a data block, and the row itself if it is half."""
    return REPEAT_BYTES + BLOCK + (4 * call["shape"].srcK if call["src"].dtype.itemsize == 2 else 0)


@_known
def for_norm(call: PreparedCall) -> int:
    """Two rows in float. RmsNorm needs one, if that is its source's type."""
    rows = 1 if call.name == "RmsNorm" and call["src"].dtype.itemsize == 4 else 2
    return rows * 4 * call["para"].rLength


def _first_fold(length: int) -> int:
    """The largest power of two below the length."""
    return 1 << (length - 1).bit_length() >> 1 if length > 1 else 0


@_known
def for_axis(call: PreparedCall) -> int:
    """Unless it may work in its source, a reduction folds the axis into its scratch space."""
    if call["shape"] is None or call["isReuseSource"]:
        return 0
    (rows, columns), size = call["shape"], call["src"].dtype.itemsize
    if call["pattern"] == "RA":
        return _first_fold(rows) * align_up(columns * size)
    if columns * size <= REPEAT_BYTES:
        return 0
    folded = _first_fold(columns) * size
    each = {"ReduceSum": folded, "ReduceMean": folded, "ReduceMax": REPEAT_BYTES, "ReduceMin": REPEAT_BYTES}
    return min(rows, _ROWS_AT_ONCE) * each.get(call.name, 0)

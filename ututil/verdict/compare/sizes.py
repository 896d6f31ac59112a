"""How large an output's values are. Absolute tolerances assume values near 1, and shrink below that."""

import math

import msgspec
import numpy as np

from ututil.verdict.compare.numbers import CHUNK, chunks, round_golden, widen
from ututil_dumps.base.dtypes import is_floating, limits_of

FLOAT32_EPS = 2.0**-23
FEW = 64  # Fewer elements may all be small by chance.
_SHORTEST_ROW = 16
_ROW_SAMPLE = 1024
_NOISE_BITS = 5


class Sizes(msgspec.Struct, frozen=True):
    by_row: np.ndarray
    row_length: int
    typical: float  # of the median row; 0 if the output is all zeros
    noise: float  # an error that rounding explains, however small the values are
    is_noise: bool  # the expected values are themselves no more than that

    def at(self, index: np.ndarray) -> np.ndarray:
        return self.by_row[index // self.row_length if self.by_row.size > 1 else 0]


def _magnitudes(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    with np.errstate(all="ignore"):
        rounded = round_golden(values, dtype)
        # The narrow types fit float32, in which rows are sorted twice as fast.
        is_narrow = rounded.itemsize <= 4 and is_floating(rounded.dtype)
        sizes = np.abs(rounded.astype(np.float32)) if is_narrow else np.abs(widen(rounded)).astype(float)
        sizes[~np.isfinite(sizes)] = 0
        return sizes


def _row_sizes(rows: np.ndarray) -> np.ndarray:
    """The ninth decile of each row's magnitudes that are not 0, so that a few large ones do not decide."""
    zeros = np.count_nonzero(rows == 0, axis=1)
    rank = np.minimum(zeros + (rows.shape[1] - zeros - 1).clip(0) * 9 // 10, rows.shape[1] - 1)
    return np.sort(rows, axis=1)[np.arange(len(rows)), rank]


def _is_left_by_cancellation(values: np.ndarray, dtype: np.dtype) -> bool:
    """A difference of nearly equal numbers keeps only a few of its bits, and falls on either side of 0."""
    if not is_floating(values.dtype) or not is_floating(dtype):
        return False
    signed = widen(values)
    signed = signed[np.isfinite(signed)]
    sizes = np.abs(signed[signed != 0])
    if (signed > 0).all() or (signed < 0).all() or np.unique(sizes).size < 3:
        return False  # A mask or a sign times 1/N has few bits too.
    info = limits_of(dtype)
    leading = np.ldexp(np.frexp(sizes)[0], min(_NOISE_BITS, info.fraction_bits // 2))
    # The smallest subnormals have few bits whatever made them.
    short = (leading == np.rint(leading)) & (sizes >= 2**_NOISE_BITS * info.smallest_subnormal)
    return bool(short.mean() > 0.5 and np.median(sizes) < 2**10 * info.eps)


def measure_sizes(expected: np.ndarray, dtype: np.dtype, noise: float = 0.0) -> Sizes:
    """Of a golden that is not empty, for a floating output. `noise` is what is known from elsewhere."""
    flat = expected.reshape(-1)
    has_rows = expected.ndim > 1 and expected.shape[-1] >= _SHORTEST_ROW
    rows = flat.reshape(-1, expected.shape[-1] if has_rows else flat.size)
    # An odd step does not fall in with tiles and blocks.
    sampled = rows[:, :: rows.shape[1] // max(_ROW_SAMPLE, CHUNK // len(rows)) | 1]
    by_row, largest = np.empty(len(rows)), 0.0
    for part in chunks(len(rows), max(CHUNK // sampled.shape[1], 1)):
        magnitudes = _magnitudes(sampled[part], dtype)
        by_row[part], largest = _row_sizes(magnitudes), max(largest, float(magnitudes.max()))
    if not largest:  # The sample may have missed all that there is of a sparse output.
        largest = max(float(_magnitudes(flat[part], dtype).max()) for part in chunks(flat.size))
        by_row[:] = largest
    typical = float(np.quantile(by_row[by_row > 0], 0.5, method="lower")) if largest else 0.0
    if noise >= typical or _is_left_by_cancellation(flat[:: flat.size // _ROW_SAMPLE | 1], dtype):
        return Sizes(by_row, rows.shape[1], typical, math.inf, True)
    info = limits_of(dtype)
    # Subnormals have a fixed step, and the wider types' may be flushed to zero.
    step = max(2 * info.smallest_subnormal, limits_of(np.dtype(np.float32)).smallest_normal)
    noise = max(noise, step, 8 * FLOAT32_EPS * min(largest, 1))
    return Sizes(np.maximum(by_row, typical, out=by_row), rows.shape[1], typical, noise, False)

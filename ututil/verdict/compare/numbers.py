"""Differences between values of any tensor dtype, computed without overflow."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ututil.results import Value
from ututil_dumps.base.dtypes import (
    as_dtype,
    is_bool,
    is_complex,
    is_floating,
    is_integer,
    is_small_float,
    limits_of,
)

# Elements handled at a time: few enough to stay in the processor's cache, and to need no memory to speak of.
CHUNK = 1 << 16


def chunks(count: int, size: int = CHUNK) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def is_integral(dtype: np.dtype) -> bool:
    return is_integer(dtype) or is_bool(dtype)


def bits(values: np.ndarray) -> np.ndarray:
    """Real floating values as unsigned integers, which compare faster and make NaN equal to itself."""
    return values.view(f"u{values.itemsize}") if is_floating(values.dtype) else values


def is_not_finite(values: np.ndarray) -> np.ndarray:
    if not is_floating(values.dtype) or values.itemsize == 1:  # some floats of one byte have no Inf
        return ~np.isfinite(values)
    # By the exponent's bits, which for the narrow types is many times faster than isfinite.
    exponent = bits(np.array([np.inf], values.dtype))
    return bits(values) & exponent == exponent


def round_golden(expected: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The golden as an output of this dtype would hold it.

    What such an output cannot hold at all stays as it is and so cannot match: an integer never wraps, and an
    imaginary part is never dropped.
    """
    if expected.dtype == dtype or (is_complex(expected.dtype) and not is_complex(dtype)):
        return expected
    if is_integral(dtype) and is_integral(expected.dtype):
        return expected
    with np.errstate(over="ignore", invalid="ignore"):
        if not is_integral(dtype):
            return as_dtype(expected, dtype)
        return np.rint(widen(expected).astype(np.longdouble if dtype.itemsize == 8 else np.float64))


def widen(values: np.ndarray) -> np.ndarray:
    """The same values in a type in which differences neither wrap nor round away."""
    if is_complex(values.dtype):
        return values.astype(np.complex128, copy=False)
    if is_bool(values.dtype):
        values = values.view(np.uint8)  # A stray 0xFF is not True.
    if values.itemsize > 8 or (values.itemsize == 8 and is_integral(values.dtype)):
        return values.astype(np.longdouble, copy=False)
    return values.astype(np.float64, copy=False)


def differs(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Where the two may be unequal. It errs only by telling -0 from 0, and one NaN from another."""
    if is_bool(actual.dtype):
        return actual.view(np.uint8) != expected
    return bits(actual) != bits(expected) if actual.dtype == expected.dtype else actual != expected


def same_special(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Equality in which NaN equals NaN, part by part for complex values."""
    if is_complex(actual.dtype) or is_complex(expected.dtype):
        return same_special(actual.real, expected.real) & same_special(actual.imag, expected.imag)
    return (actual == expected) | (np.isnan(actual) & np.isnan(expected))


def _ordered(values: np.ndarray) -> np.ndarray:
    """Floats as integers in the same order, one apart from their neighbours, with -0 on 0."""
    signed = values.view(f"i{values.itemsize}")
    negative = signed >> (8 * values.itemsize - 1)
    return ((signed & limits_of(signed.dtype).max) ^ negative) - negative


@functools.cache
def _ranks(dtype: np.dtype) -> np.ndarray:
    """Each code's place among a small float's values. Not all of these types keep their codes in order."""
    values = np.arange(256, dtype=np.uint8).view(dtype).astype(np.float32)
    return np.sort(np.array(list(set(values[~np.isnan(values)].tolist())))).searchsorted(values)


def ulp_distance(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """How many representable values apart two floating arrays of one dtype are."""
    if is_complex(actual.dtype):
        return np.maximum(ulp_distance(actual.real, expected.real), ulp_distance(actual.imag, expected.imag))
    if is_small_float(actual.dtype):
        return np.abs(_ranks(actual.dtype)[bits(actual)] - _ranks(actual.dtype)[bits(expected)])
    first, second = actual.view(f"i{actual.itemsize}"), expected.view(f"i{actual.itemsize}")
    if (first ^ second).min(initial=0) >= 0:  # no pair differs in sign, which is usual
        return np.abs(first - second).view(f"u{actual.itemsize}")
    first, second = _ordered(actual), _ordered(expected)
    # The subtraction may wrap, but read as unsigned it is exact.
    return (np.maximum(first, second) - np.minimum(first, second)).view(f"u{actual.itemsize}")


def spacing(magnitude: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """One ULP of a floating dtype at each magnitude."""
    info = limits_of(dtype)
    _, exponent = np.frexp(np.maximum(magnitude, info.smallest_normal))
    return np.ldexp(info.eps, exponent - 1)


class Gaps(NamedTuple):
    """How far apart pairs of values are. A pair with a NaN or an Inf in it counts as 0 against 0."""

    actual: np.ndarray  # widened
    magnitude: np.ndarray  # of the expected value
    distance: np.ndarray
    ulps: np.ndarray
    special: np.ndarray | None  # where a NaN or an Inf is not matched; None if there is none of either


def measure(actual: np.ndarray, expected: np.ndarray) -> Gaps:
    """The gaps between an output and its rounded golden. The caller silences floating-point warnings."""
    wide_actual, wide_expected = widen(actual), widen(expected)
    distance, magnitude = np.abs(wide_actual - wide_expected), np.abs(wide_expected)
    if is_integral(actual.dtype):
        # Where long double is no wider than double, large neighbours would fall together.
        ulps = distance = np.maximum(distance, differs(actual, expected))
    elif actual.dtype == expected.dtype:
        ulps = ulp_distance(actual, expected)
    else:
        ulps = distance / spacing(magnitude, actual.dtype)
    if np.isfinite(distance.max(initial=0)):
        return Gaps(wide_actual, magnitude, distance, ulps, None)
    finite = np.isfinite(wide_actual) & np.isfinite(wide_expected)
    return Gaps(
        np.where(finite, wide_actual, 0),
        np.where(finite, magnitude, 0),
        np.where(finite, distance, 0),
        np.where(finite, ulps, 0),
        ~finite & ~same_special(wide_actual, wide_expected),
    )


def plain_value(value: np.generic) -> Value:
    """One element for a record: exact, and text where JSON has no number for it."""
    if is_complex(value.dtype):
        return str(value)
    if is_integral(value.dtype):
        return int(np.asarray(value).view(np.uint8)) if is_bool(value.dtype) else value.item()
    number = float(value)
    return number if np.isfinite(number) else str(number)

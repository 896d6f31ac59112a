"""Conversions between element types under the chip's rounding modes."""

import functools
from collections.abc import Callable

import numpy as np

from ututil_dumps.base.dtypes import is_bool, is_integer, limits_of


def _half_away(values: np.ndarray) -> np.ndarray:
    whole = np.trunc(values)
    return np.where(np.abs(values - whole) >= 0.5, whole + np.sign(values), whole)


def _to_odd(values: np.ndarray) -> np.ndarray:
    whole = np.trunc(values)
    return np.where((whole != values) & (whole % 2 == 0), whole + np.sign(values), whole)


# Each takes floating values to whole numbers of the same type.
ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "CAST_NONE": np.rint,
    "CAST_RINT": np.rint,
    "CAST_FLOOR": np.floor,
    "CAST_CEIL": np.ceil,
    "CAST_ROUND": _half_away,
    "CAST_TRUNC": np.trunc,
    "CAST_ODD": _to_odd,
}


def convert(values: np.ndarray, dtype: np.dtype, mode: str = "CAST_NONE", wrap: bool = False) -> np.ndarray:
    """`values` as `dtype`. An integer result saturates, or with `wrap` keeps its low bits; NaN gives 0.

    A cast from a floating type to itself rounds to a whole number.
    """
    if is_integer(dtype) or is_bool(dtype):
        return _to_integer(values, dtype, mode, wrap)
    if values.dtype == dtype:
        # Adding 0 turns -0 into +0, as the chip does.
        return values if mode == "CAST_NONE" else (ROUNDINGS[mode](_exact(values)) + 0).astype(dtype)
    # NumPy rounds to nearest, once, unless it has to pass through float32 on the way.
    if (
        ROUNDINGS[mode] is np.rint
        and values.itemsize <= 4
        and (values.itemsize <= 2 or np.float32 in (values.dtype, dtype))
    ):
        return values.astype(dtype)
    return _to_floating(_exact(values), dtype, mode)


@functools.lru_cache(maxsize=64)
def converter(source: np.dtype, dtype: np.dtype, mode: str, wrap: bool) -> Callable[[np.ndarray], np.ndarray]:
    """`convert` for many calls. A type of 16 bits has so few values that a table soon pays."""
    table, converted = None, 0

    def by_table(values: np.ndarray) -> np.ndarray:
        nonlocal table, converted
        if table is None:
            converted += max(values.size, 1024)
            if converted < 1 << 16:
                return convert(values, dtype, mode, wrap)
            table = convert(np.arange(1 << 16, dtype=np.uint16).view(source), dtype, mode, wrap)
        return table.take(values.view(np.uint16))

    if source == np.float32 and dtype == np.float16 and ROUNDINGS[mode] is np.rint:
        return lambda values: values.astype(dtype)  # as `convert` would, without its questions
    return by_table if source.itemsize == 2 else lambda values: convert(values, dtype, mode, wrap)


def _exact(values: np.ndarray) -> np.ndarray:
    """The values in a floating type that loses none of their bits."""
    return values.astype(np.longdouble if is_integer(values.dtype) and values.itemsize == 8 else np.float64)


def _to_floating(exact: np.ndarray, dtype: np.dtype, mode: str) -> np.ndarray:
    info = limits_of(dtype)
    last_place = np.maximum(np.frexp(exact)[1] - 1, info.min_exponent) - info.fraction_bits
    rounded = np.ldexp(ROUNDINGS[mode](np.ldexp(exact, -last_place)), last_place)
    # As in IEEE 754, a finite value that is rounded towards zero never overflows.
    largest = info.max
    low = -largest if mode in ("CAST_TRUNC", "CAST_CEIL", "CAST_ODD") else -np.inf
    high = largest if mode in ("CAST_TRUNC", "CAST_FLOOR", "CAST_ODD") else np.inf
    return np.where(np.isinf(exact), exact, np.clip(rounded, low, high)).astype(np.float64).astype(dtype)


def _to_integer(values: np.ndarray, dtype: np.dtype, mode: str, wrap: bool) -> np.ndarray:
    if is_bool(dtype):
        return values != 0
    limits = limits_of(dtype)
    if is_integer(values.dtype) or is_bool(values.dtype):
        if wrap or np.can_cast(values.dtype, dtype):
            return values.astype(dtype)
        own = limits_of(values.dtype)
        return np.clip(values, max(own.min, limits.min), min(own.max, limits.max)).astype(dtype)
    whole = ROUNDINGS[mode](values.astype(np.float64))
    too_low, too_high = whole < limits.min, whole >= float(limits.max + 1)
    if wrap:
        low_bits = np.fmod(np.abs(np.where(np.isfinite(whole), whole, 0)), 2.0**64).astype(np.uint64)
        result = np.where(whole < 0, -low_bits, low_bits).astype(dtype)
        too_low, too_high = np.isneginf(whole), np.isposinf(whole)
    else:
        result = np.where(too_low | too_high | np.isnan(whole), 0, whole).astype(dtype)
    result[too_low], result[too_high] = limits.min, limits.max
    return result

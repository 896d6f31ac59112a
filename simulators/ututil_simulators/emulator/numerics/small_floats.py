"""Conversions to and from floats of 8 bits or fewer, and between a byte and the two values packed in it."""

import functools

import numpy as np

from ututil_dumps.base.dtypes import BFLOAT16, is_floating, is_small_float, limits_of
from ututil_simulators.emulator.machine.control import FP8_KEEPS_NAN, control_bits
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.numerics.lanewise import Compute
from ututil_simulators.emulator.numerics.rounding import ROUNDINGS, convert

_HIFLOAT_LEAST = -22  # the exponent of its smallest value


def require_rounding(core: Core, dtype: np.dtype, mode: str) -> None:
    if mode not in ROUNDINGS and (mode, dtype.name) != ("CAST_HYBRID", "hifloat8"):
        raise Fault("unsupported", f"{core.call} to {dtype} with {mode} is not emulated")


def small_float_cast(core: Core, dtype: np.dtype, mode: str, saturates: bool) -> Compute:
    """To or from a float of 8 bits."""
    if not is_small_float(dtype):
        return lambda values: widen(values, dtype)
    keeps_nan = bool(control_bits(core) & FP8_KEEPS_NAN)
    return lambda values: narrow(values, dtype, mode, saturates, keeps_nan)


def narrow(values: np.ndarray, dtype: np.dtype, mode: str, saturates: bool, keeps_nan: bool) -> np.ndarray:
    """`values` as a small float. Saturation turns NaN into 0, except in e4m3 and e5m2 with `keeps_nan`."""
    if dtype.name == "float8_e8m0fnu":
        return _exponents(values).view(dtype)
    exact, limits = values.astype(np.float32).astype(np.float64), limits_of(dtype)
    if dtype.name == "hifloat8":
        rounded, keeps_nan = _round_tapered(exact, values.dtype, mode == "CAST_HYBRID"), False
    else:
        last_place = np.maximum(np.frexp(exact)[1] - 1, limits.min_exponent) - limits.fraction_bits
        rounded = np.ldexp(ROUNDINGS[mode](np.ldexp(exact, -last_place)), last_place)
    if dtype.name.startswith("float4"):  # these have neither Inf nor NaN
        saturates, keeps_nan = True, False
    beyond = np.copysign(limits.max if saturates else np.inf, exact)
    rounded = np.where(np.abs(rounded) > limits.max, beyond, rounded)
    if saturates and not keeps_nan:
        rounded = np.where(np.isnan(exact), 0, rounded)
    return rounded.astype(np.float32).astype(dtype)  # which is exact; e4m3 has NaN for Inf


def widen(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return _table(values.dtype, dtype).take(values.view(np.uint8))


@functools.cache
def _table(source: np.dtype, dtype: np.dtype) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.arange(256, dtype=np.uint8).view(source).astype(np.float32).astype(dtype)


def _exponents(values: np.ndarray) -> np.ndarray:
    """e8m0 is bfloat16 without its sign and fraction. Inf becomes the largest value."""
    bits = values.astype(BFLOAT16).view(np.uint16) & 0x7FFF
    return np.where(bits == 0x7F80, 0xFE, bits >> 7).astype(np.uint8)


def _round_tapered(exact: np.ndarray, source: np.dtype, is_hybrid: bool) -> np.ndarray:
    """hifloat8 rounds ties away from zero. Far from 1, the hybrid mode instead rounds up if the first
    dropped bits are no less than the source's own last bits."""
    size = np.abs(exact)
    exponent = np.frexp(size)[1] - 1
    kept = np.select([abs(exponent) <= 3, abs(exponent) <= 7, abs(exponent) <= 15], [3, 2, 1], 0)
    last_place = np.maximum(exponent - kept, _HIFLOAT_LEAST)
    dropped, whole = np.modf(np.ldexp(size, -last_place))
    up = dropped >= 0.5
    if is_hybrid:
        significand = np.ldexp(size, limits_of(source).fraction_bits - exponent)
        threshold = (significand % 2 * 2 + 1) / 4 if source.itemsize == 2 else significand % 2**14 / 2**14
        up = np.where(abs(exponent) <= 3, up, dropped >= threshold)
    rounded = np.where(exponent < _HIFLOAT_LEAST - 1, 0, np.ldexp(whole + up, last_place))
    return np.copysign(rounded, exact)


def pack(first: np.ndarray, second: np.ndarray, dtype: np.dtype, mode: str, saturates: bool) -> np.ndarray:
    """Bytes that each hold two values of a 4-bit type."""

    def codes(values: np.ndarray) -> np.ndarray:
        if is_floating(dtype):
            return narrow(values, dtype, mode, True, False).view(np.uint8) & 15
        whole = convert(values, np.dtype(np.int8), mode, wrap=not saturates)
        is_clipped = saturates or np.isinf(values)
        return np.where(is_clipped, whole.clip(-8, 7), whole).view(np.uint8) & 15

    return codes(first) | codes(second) << 4


def unpack(stored: np.ndarray, half: int, source: np.dtype, dtype: np.dtype) -> np.ndarray:
    """The first or the second value of each byte."""
    return _table(source, dtype).take(stored.view(np.uint8) >> 4 * half & 15)

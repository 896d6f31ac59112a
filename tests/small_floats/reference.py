"""The small floats from their definitions, in plain Python. Rounding is a search among all values."""

import bisect
import functools
import math

import numpy as np

CPP = {
    "float8_e4m3fn": "fp8_e4m3fn_t",
    "float8_e5m2": "fp8_e5m2_t",
    "float8_e8m0fnu": "fp8_e8m0_t",
    "hifloat8": "hifloat8_t",
    "float4_e2m1fn": "fp4x2_e2m1_t",
    "float4_e1m2": "fp4x2_e1m2_t",
}


def _plain(exponent_bits, fraction_bits, bias):
    steps = 2**fraction_bits
    return [
        (fraction / steps + bool(field)) * 2.0 ** (max(field, 1) - bias)
        for field in range(2**exponent_bits)
        for fraction in range(steps)
    ]


def _hifloat(code):
    digits = f"{code:07b}"
    if digits.startswith("0000"):
        return code and 2.0 ** (code - 23)
    dot, width = next(
        each
        for each in (("0001", 0), ("001", 1), ("01", 2), ("10", 3), ("11", 4))
        if digits.startswith(each[0])
    )
    exponent, fraction = digits[len(dot) :][:width], digits[len(dot) + width :]
    power = width and int("1" + exponent[1:], 2) * (-1 if exponent[0] == "1" else 1)
    return 2.0**power * (1 + int(fraction, 2) / 2 ** len(fraction))


# By code. Where a type can overflow, the first code past its largest has the value that it would have had.
_SIZES = {
    "float8_e4m3fn": _plain(4, 3, 7),
    "float8_e5m2": _plain(5, 2, 15)[:125],
    "hifloat8": [_hifloat(code) for code in range(128)],
    "float4_e2m1fn": _plain(2, 1, 1),
    "float4_e1m2": _plain(1, 2, 1),
}
_OVERFLOW = {"float8_e4m3fn": math.nan, "float8_e5m2": math.inf, "hifloat8": math.inf}


def decoded(name):
    """The value of each code."""
    if name == "float8_e8m0fnu":
        return np.array([2.0 ** (code - 127) for code in range(255)] + [math.nan])
    sizes = _SIZES[name]
    if name in _OVERFLOW:
        sizes = [_OVERFLOW[name] if each == max(sizes) else each for each in sizes]
        sizes += [math.nan] * (128 - len(sizes))
    return np.array([*sizes, math.nan if name == "hifloat8" else -0.0, *(-each for each in sizes[1:])])


@functools.cache
def _rising(name):
    return sorted(_SIZES[name])


def _rounded(value, name, mode, saturates, source_bits):
    sizes, size = _rising(name), abs(value)
    saturates |= name not in _OVERFLOW
    if math.isnan(value):
        return 0.0 if saturates else math.nan
    index = min(bisect.bisect_right(sizes, size), len(sizes) - 1)
    low, high = sizes[index - 1], sizes[index]
    share = (min(size, high) - low) / (high - low)
    up = {
        "RINT": share > 0.5 or (share == 0.5 and index % 2 == 0),
        "TRUNC": False,
        "FLOOR": share > 0 and value < 0,
        "CEIL": share > 0 and value > 0,
    }.get(mode, share >= 0.5)
    if mode == "HYBRID" and (2.0**-23 <= size < 2.0**-3 or 16 <= size < high):
        own = int(math.frexp(size)[0] * 2 ** (source_bits + 1))
        up = int(share * 4) >= own % 2 * 2 + 1 if source_bits == 10 else int(share * 2**14) >= own % 2**14
    result = high if up or share == 1 else low
    if result == sizes[-1] and name in _OVERFLOW:
        result = sizes[-2] if saturates else _OVERFLOW[name]
    return math.copysign(result, value)


def rounded(values, name, mode, saturates=False):
    bits = 10 if values.dtype == np.float16 else 23
    with np.errstate(invalid="ignore"):
        return np.array(
            [_rounded(each, name, mode, saturates, bits) for each in values.astype(float).tolist()]
        )


def hard_floats(name):
    """Each value and each tie of a type with its float32 neighbours, in both signs, then special values."""
    sizes = np.array(_rising(name))
    marks = np.concatenate([sizes, (sizes[1:] + sizes[:-1]) / 2]).astype(np.float32)
    near = np.concatenate(
        [marks, np.nextafter(marks, np.float32(0)), np.nextafter(marks, np.float32(np.inf))]
    )
    chance = np.exp2(np.random.default_rng(0).uniform(-26, 18, 2048)).astype(np.float32)
    return np.concatenate([near, -near, np.float32([np.inf, -np.inf, np.nan, 3e38]), chance])[:2048]

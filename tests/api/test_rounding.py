"""Casts, against the vendor's worked examples and against exact fractions."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.api.bench import clean, full, kinds, run, same
from ututil import ascendc as ac
from ututil_simulators.emulator.numerics.rounding import convert

MODES = ["CAST_RINT", "CAST_FLOOR", "CAST_CEIL", "CAST_ROUND", "CAST_TRUNC", "CAST_ODD"]
BF16 = ml_dtypes.bfloat16


def cast(values, source, target, mode, **options):
    with np.errstate(all="ignore"):
        return convert(np.array(values, source), np.dtype(target), mode, **options)


def whole(value, mode):
    low, high = math.floor(value), math.ceil(value)
    away = high if value > 0 else low
    return {
        "CAST_RINT": round(value),
        "CAST_FLOOR": low,
        "CAST_CEIL": high,
        "CAST_ROUND": away if value - low == Fraction(1, 2) else round(value),
        "CAST_TRUNC": math.trunc(value),
        "CAST_ODD": low if low % 2 else high,
    }[mode]


def nearest_float(value, mode, fraction_bits, lowest_exponent):
    exponent = lowest_exponent
    while abs(value) >= Fraction(2) ** (exponent + 1):
        exponent += 1
    step = Fraction(2) ** (exponent - fraction_bits)
    return whole(value / step, mode) * step


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (2**12 + 2, "int16", "float16", [4096, 4096, 4100, 4100, 4096]),
        (2**7 - 0.5, "float16", "int8", [127] * 5),
        (1.75, "float16", "uint8", [2, 1, 2, 2, 1]),
        (-1.5, "float16", "int32", [-2, -2, -1, -2, -1]),
        (64.5, BF16, "int32", [64, 64, 65, 65, 64]),
        (2**25 + 3, "int32", "float32", [2**25 + 4, 2**25, 2**25 + 4, 2**25 + 4, 2**25]),
        (2**22 + 0.5, "float32", "int16", [32767] * 5),
        (0.5 + 2**-12, "float32", "float16", [0.5, 0.5, 0.5 + 2**-11, 0.5 + 2**-11, 0.5, 0.5 + 2**-11]),
        (2.5, "float32", "float32", [2, 2, 3, 3, 2]),
    ],
)
def test_documented_examples(value, source, target, expected):
    same([cast([value], source, target, mode)[0] for mode in MODES[: len(expected)]], expected)


@given(st.floats(-65000, 65000, width=32), st.sampled_from(MODES))
def test_float_to_half_is_exactly_rounded(value, mode):
    assert float(cast([value], "float32", "float16", mode)[0]) == nearest_float(
        Fraction(value), mode, 10, -14
    )


@given(st.floats(-(2.0**126), 2.0**126, width=32), st.sampled_from(MODES[:5]))
def test_float_to_bfloat16_is_exactly_rounded(value, mode):
    assert float(cast([value], "float32", BF16, mode)[0]) == nearest_float(Fraction(value), mode, 7, -126)


@given(st.integers(-(2**63), 2**63 - 1), st.sampled_from(MODES[:5]))
def test_int64_to_float_rounds_once(value, mode):
    assert float(cast([value], "int64", "float32", mode)[0]) == nearest_float(Fraction(value), mode, 23, -126)


@given(
    st.floats(width=32, allow_nan=False, allow_infinity=False),
    st.sampled_from(MODES[:5]),
    st.sampled_from(["uint8", "int16", "int32", "int64"]),
)
def test_float_to_integer_saturates_or_wraps(value, mode, target):
    limits, exact = np.iinfo(target), whole(Fraction(value), mode)
    assert cast([value], "float32", target, mode)[0] == min(max(exact, limits.min), limits.max)
    wrapped = (exact - limits.min) % 2**limits.bits + limits.min
    assert cast([value], "float32", target, mode, wrap=True)[0] == wrapped


def test_boundary_values():
    special = [np.nan, np.inf, -np.inf, 3.4e38]
    same(cast(special, "float32", "int32", "CAST_RINT"), [0, 2**31 - 1, -(2**31), 2**31 - 1])
    same(cast(special, "float32", "float16", "CAST_NONE"), [np.nan, np.inf, -np.inf, np.inf])
    same(cast([2**40, -(2**40), 5], "int64", "int32", "CAST_NONE"), [2**31 - 1, -(2**31), 5])
    assert not np.signbit(cast([-0.0], "float32", "float32", "CAST_RINT")[0])


def test_saturation_mode_clamps_half():
    x = np.array([1e6, -1e6, np.nan, 1], np.float32)
    result = clean(
        lambda t: ac.Cast(t.y, t.x, "CAST_NONE", 4), x=x, y=full("f2", 4), options={"saturate_half": True}
    )
    same(result.y, [65504, -65504, 0, 1])


def test_the_wider_type_sets_the_lanes_of_a_repeat():
    x = np.arange(128, dtype=np.float16)
    params = ac.UnaryRepeatParams(1, 1, 8, 4)
    result = clean(lambda t: ac.Cast(t.y, t.x, "CAST_NONE", 60, 2, params), x=x, y=full("f4", 128))
    same(result.y, np.where(x % 64 < 60, x, 77))


def test_int32_to_half_is_scaled_and_needs_its_scale():
    def scaled(t):
        ac.SetDeqScale(0.25)
        ac.Cast(t.y, t.x, "CAST_NONE", 3)

    arrays = {"x": np.array([4, -6, 200_000], np.int32), "y": full("f2", 3)}
    same(clean(scaled, **arrays).y, [1, -1.5, np.float16(50_000)])
    assert kinds(run(lambda t: ac.Cast(t.y, t.x, "CAST_NONE", 3), **arrays)) == ["uninitialized"]
    same(clean(lambda t: ac.Cast(t.y, t.x, "CAST_NONE", 2), soc="950", **arrays).y[:2], [4, -6])


@pytest.mark.parametrize("masked", [False, True])
def test_int4_packs_two_to_a_byte_low_half_first(masked):
    def there_and_back(t):
        packed = t.packed.ReinterpretCast(ml_dtypes.int4)
        ac.Cast(packed, t.x, "CAST_RINT", *((4, 1, ac.UnaryRepeatParams(1, 1, 2, 8)) if masked else (4,)))
        ac.Cast(t.y, packed, "CAST_NONE", *((4, 1, ac.UnaryRepeatParams(1, 1, 8, 2)) if masked else (4,)))

    x = np.array([1.5, -1, 100, -100], np.float16)
    result = clean(there_and_back, x=x, packed=full("u1", 3), y=full("f2", 5))
    same(result.packed, [0xF2, 0x87, 77])
    same(result.y, [2, -1, 7, -8, 77])


def test_arithmetic_that_ends_in_a_cast():
    def calls(t):
        ac.AddReluCast(t.added, t.a, t.b, 3)
        ac.SubReluCast(t.taken, t.a, t.b, 3)
        ac.MulCast(t.times, t.a, t.b, 3)
        ac.SetDeqScale(0.5)
        ac.AddDeqRelu(t.scaled, t.i, t.i, 2)

    results = {name: full("i1", 3) for name in ("added", "taken", "times")}
    a, b = np.array([100, -3, 2.5], "f2"), np.array([100, 1, 1], "f2")
    result = clean(calls, a=a, b=b, i=np.array([3, -3], "i4"), scaled=full("f2", 2), **results)
    same([result.added, result.taken, result.times], [[127, 0, 4], [0, 0, 2], [127, -3, 2]])
    same(result.scaled, [3, 0])

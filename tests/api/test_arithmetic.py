"""Lanewise arithmetic, fills and the library's functions."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.api.bench import clean, full, kinds, random, run, same
from ututil import ascendc as ac


def half(*values):
    return np.array(values, np.float16)


@pytest.mark.parametrize(
    ("name", "x", "documented"),
    [
        (
            "Reciprocal",
            half(-7.152, -7.24, 1.771, -1.339, 4.473),
            half(-0.1396, -0.1382, 0.5645, -0.748, 0.2231),
        ),
        ("Rsqrt", half(0.8335, 2.2, 2.672, 2.312, 5.36), half(1.094, 0.676, 0.6113, 0.6562, 0.4316)),
        ("Reciprocal", half(0, -0.0, np.nan, np.inf), half(np.inf, -np.inf, np.nan, 0)),
        ("Rsqrt", half(-1, 65504, -0.0, np.inf), half(np.nan, 0.003906, -np.inf, 0)),
        ("Reciprocal", np.float32([3.4028235e38]), np.float32([2.938736e-39])),
        ("Rsqrt", np.float32([3.4028235e38]), np.float32([5.421011e-20])),
    ],
)
def test_estimates_give_the_documented_values_and_say_that_they_are_estimates(name, x, documented):
    result = clean(lambda t: getattr(ac, name)(t.x, t.x, len(x)), x=x)
    same(result.x, documented)
    assert kinds(result, "warning") == ["truncation"]


@pytest.mark.parametrize(("name", "exponent"), [("Reciprocal", -1), ("Rsqrt", -0.5)])
def test_estimates_miss_a_thousandth_but_not_on_the_950(name, exponent):
    x = np.geomspace(1e-20, 1e20, 8192).astype(np.float32)
    for soc, least, most in (("910B1", 1e-3, 3.5e-3), ("950", 0, 1e-7)):
        result = clean(lambda t: getattr(ac, name)(t.x, t.x, len(x)), x=x, soc=soc)
        assert least < np.abs(result.x / x.astype(float) ** exponent - 1).max() < most


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("MulAddDst", [7, -10]),
        ("FusedMulAdd", [5, -5]),
        ("MulAddRelu", [5, 0]),
        ("FusedMulAddRelu", [5, 0]),
        ("AddRelu", [5, 0]),
        ("SubRelu", [0, 0]),
    ],
)
def test_compound_arithmetic(name, expected):
    result = clean(lambda t: getattr(ac, name)(t.y, t.a, t.b, 2), y=half(1, 2), a=half(2, -4), b=half(3, 3))
    same(result.y, expected)


def test_axpy_of_half_into_float_keeps_the_product():
    result = clean(lambda t: ac.Axpy(t.y, t.x, 1000, 2), x=half(1000, -2), y=np.float32([1, 1]))
    same(result.y, [1_000_001, -1999])


def test_a_zero_repeat_stride_accumulates():
    x, params = np.arange(256, dtype=np.float32), ac.UnaryRepeatParams(1, 1, 0, 8)
    result = clean(lambda t: ac.Axpy(t.y, t.x, 2, 64, 4, params), x=x, y=full("f4", 64, 0))
    same(result.y, 2 * x.reshape(4, 64).sum(0))


def test_bit_operations():
    def calls(t):
        ac.And(t.both, t.a, t.b, 1)
        ac.Or(t.either, t.a, t.b, 1)
        ac.Not(t.flipped, t.a, 1)
        ac.Xor(t.one, t.a, t.b, 1)

    results = {name: full("u2", 1) for name in ("both", "either", "flipped", "one")}
    result = clean(calls, a=np.uint16([0b1100]), b=np.uint16([0b1010]), **results)
    same([result.both, result.either, result.flipped, result.one], [[0b1000], [0b1110], [0xFFF3], [0b0110]])


def test_and_of_32_bit_tensors_counts_16_bit_lanes_on_the_910b():
    arrays = {"a": full("i4", 4, -1), "y": full("i4", 4, 0)}
    same(run(lambda t: ac.And(t.y, t.a, t.a, 4), **arrays).y, [-1, -1, 0, 0])
    same(clean(lambda t: ac.And(t.y, t.a, t.a, 4), soc="950", **arrays).y, [-1] * 4)


def test_shifts():
    def calls(t):
        ac.ShiftRight(t.logical, t.logical, 1, 1)
        ac.ShiftRight(t.signed, t.signed, 3, 1)
        ac.ShiftRight(t.rounded, t.rounded, 5, 1, 1, ac.UnaryRepeatParams(), roundEn=True)
        ac.ShiftLeft(t.byte, t.byte, 8, 1)  # how kernels wrap an int16 into int8
        ac.ShiftRight(t.byte, t.byte, 8, 1)
        ac.ShiftLeft(t.gone, t.gone, 32, 1)

    bits = np.uint16([0b1010101010101010])
    result = clean(
        calls,
        logical=bits,
        signed=bits.view("i2"),
        rounded=np.int16([17]),
        byte=np.int16([200]),
        gone=np.int32([5]),
    )
    assert result.logical[0] == 0b0101010101010101
    assert result.signed.view("u2")[0] == 0b1111010101010101
    same([result.rounded, result.byte, result.gone], [[1], [-56], [0]])


def test_leaky_relu_and_the_950s_scalar_first():
    same(clean(lambda t: ac.LeakyRelu(t.x, t.x, 0.5, 3), x=half(-4, 0, 3)).x, [-2, 0, 3])
    same(clean(lambda t: ac.Subs(t.x, 10, t.x, 2), x=half(1, 2), soc="950").x, [9, 8])
    same(clean(lambda t: ac.Divs(t.x, t.x, t.by, 2), x=half(1, 2), by=half(4, 9), soc="950").x, [0.25, 0.5])


@given(st.integers(1, 2**64 - 1), st.integers(0, 4), st.integers(1, 3), st.integers(0, 30))
def test_duplicate_writes_exactly_the_masked_lanes(bits, repeats, block_stride, repeat_stride):
    expected = full("f4", 1024)
    for repeat in range(repeats):
        for lane in range(64):
            if bits >> lane & 1:
                expected[(repeat * repeat_stride + lane // 8 * block_stride) * 8 + lane % 8] = 5
    result = clean(
        lambda t: ac.Duplicate(t.y, 5, [bits, 0], repeats, block_stride, repeat_stride), y=full("f4", 1024)
    )
    same(result.y, expected)


def test_a_mask_past_the_repeat_is_capped_with_a_warning():
    result = clean(lambda t: ac.Duplicate(t.y, 5, 100, 1, 1, 8), y=full("f4", 128))
    same(result.y, [5] * 64 + [77] * 64)
    assert kinds(result, "warning") == ["invalid-argument"]


def test_fills():
    def calls(t):
        ac.Brcb(t.blocks, t.x, 1, ac.BrcbRepeatParams(2, 16))
        ac.CreateVecIndex(t.index, -2, 5)
        ac.CreateVecIndex(t.masked, 0, 2, 2, 1, 1)
        ac.ArithProgression(t.steps, 1, 0.5, 3)

    x = np.arange(8, dtype=np.float32)
    result = clean(
        calls,
        x=x,
        blocks=full("f4", (8, 16)),
        index=full("i4", 6),
        masked=full("i4", 10),
        steps=full("f2", 3),
    )
    same(result.blocks, [[value] * 8 + [77] * 8 for value in x])
    same(result.index, [-2, -1, 0, 1, 2, 77])
    same(result.masked, [0, 1, *[77] * 6, 64, 65])
    same(result.steps, [1, 1.5, 2])


def gelu(x):
    return x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


IN_MATH = "Log Log2 Log10 Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Atanh Erf Erfc Lgamma"
FUNCTIONS = {name: getattr(math, name.lower()) for name in IN_MATH.split()}
FUNCTIONS |= {"Sigmoid": lambda x: (1 + math.tanh(x / 2)) / 2, "Gelu": gelu}
FUNCTIONS |= {
    "Silu": lambda x: x / (1 + math.exp(-x)),
    "FasterGelu": lambda x: x / (1 + math.exp(-1.702 * x)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_of_one_tensor(name):
    x = random("f4", 16, low=0.1, high=0.9)
    result = clean(lambda t: getattr(ac, name)(t.y, t.x, 15), x=x, y=full("f4", 16))
    rtol = 1e-4 if name in ("Asin", "Acos") else 2e-6  # their series is short
    np.testing.assert_allclose(result.y, [*map(FUNCTIONS[name], x[:15].tolist()), 77], rtol=rtol)


def test_faster_gelu_v2_gives_the_documented_values():
    result = clean(lambda t: ac.FasterGeluV2(t.x, t.x, 5), x=half(-1.251, 1.074, -6.137, 0.0841, 5.633))
    np.testing.assert_allclose(result.x, [-0.1411, 0.916, 0, 0.0486, 5.633], rtol=2e-3)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Floor", [-3, 0, 2, 3]),
        ("Ceil", [-2, 0, 3, 4]),
        ("Round", [-2, 0, 2, 4]),
        ("Trunc", [-2, 0, 2, 3]),
        ("Frac", [-0.25, 0, 0.5, 0.5]),
        ("Sign", [-1, 0, 1, 1]),
    ],
)
def test_rounding_functions(name, expected):
    same(
        clean(lambda t: getattr(ac, name)(t.y, t.x, 4), x=half(-2.25, 0, 2.5, 3.5), y=full("f2", 4)).y,
        expected,
    )


@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_power_in_its_three_forms(dtype):
    def calls(t):
        ac.Power(t.both, t.a, t.b, 3)
        ac.Power(t.squares, t.a, 2, 3)
        ac.Power(t.of_two, 2, t.b, 3)

    results = {name: full(dtype, 3) for name in ("both", "squares", "of_two")}
    result = clean(calls, a=np.array([-2, 0, 5], dtype), b=np.array([3, 0, -1], dtype), **results)
    expected = np.array([[-8, 1, 0.2], [4, 0, 25], [8, 1, 0.5]]).astype(dtype)
    np.testing.assert_allclose([result.both, result.squares, result.of_two], expected, rtol=2e-7)


def test_scratch_space_is_spoilt_and_no_count_means_the_whole_tensor():
    result = clean(
        lambda t: ac.Tanh(t.y, t.x, t.scratch), x=full("f4", 16, 0), y=full("f4", 16), scratch=full("u1", 160)
    )
    same(result.y, [0] * 16)
    assert (result.scratch[:128] != 77).all()
    assert (result.scratch[128:] == 77).all()


def test_a_library_call_in_place_is_warned_of_and_one_without_room_for_scratch_fails():
    x = full("f4", 24 * 1024, 0)  # two of these fill UB
    assert kinds(clean(lambda t: ac.Sin(t.x, t.x, 8), x=x), "warning") == ["invalid-argument"]
    assert kinds(run(lambda t: ac.Sin(t.y, t.x, 8), x=x, y=x)) == ["capacity"]
    assert kinds(run(lambda t: ac.Sin(t.y, t.x, t.x[512], 8), x=x, y=x)) == []
    assert kinds(run(lambda t: ac.Sin(t.y, t.x, 8), x=x, y=x[:-128])) == []
    assert kinds(run(lambda t: ac.Broadcast(t.y, t.x, [8, 8], [8, 1]), x=x, y=x)) == ["capacity"]


@pytest.mark.parametrize(("counter", "written"), [(True, 70), (False, 64)])
def test_a_count_form_that_sets_no_mask_reads_the_register(counter, written):
    def calls(t):
        if counter:
            ac.SetMaskCount()
        ac.SetVectorMask(70, mode="COUNTER" if counter else "NORMAL")
        ac.Adds(t.y, t.y, 1, 1, isSetMask=False)

    same(clean(calls, y=full("f4", 128, 0)).y, np.arange(128) < written)


def test_counter_mode_accumulates_repeat_by_repeat():
    def calls(t):
        ac.SetMaskCount()
        ac.Add(t.y, t.x, t.y, [150, 0], 1, ac.BinaryRepeatParams(1, 1, 1, 0, 8, 0))

    x = np.arange(192, dtype=np.float32)
    same(clean(calls, x=x, y=full("f4", 64, 0)).y, np.where(x < 150, x, 0).reshape(3, 64).sum(0))


def test_256_repeats_are_none():
    result = run(lambda t: ac.Abs(t.y, t.y, 64, 256, ac.UnaryRepeatParams(1, 1, 0, 0)), y=full("f4", 64, -1))
    assert (kinds(result), result.y[0]) == (["truncation"], -1)


def test_a_destination_block_stride_of_zero_is_warned_of():
    result = clean(
        lambda t: ac.Abs(t.y, t.x, 16, 1, ac.UnaryRepeatParams(0, 1, 8, 8)),
        x=full("f4", 16, -1),
        y=full("f4", 16),
    )
    same(result.y, [1] * 16)
    assert kinds(result, "warning") == ["invalid-argument"]


def test_a_count_form_wipes_the_mask():
    def calls(t):
        ac.SetVectorMask(3)
        ac.Abs(t.y, t.y, 1)
        ac.Adds(t.y, t.y, 1, 0, 1, ac.UnaryRepeatParams(), isSetMask=False)

    same(clean(calls, y=full("f4", 65, 0)).y, [1] * 64 + [0])


@given(
    st.integers(0, 2**128 - 1),
    st.integers(0, 3),
    st.tuples(*[st.integers(0, 3)] * 2),
    st.tuples(*[st.integers(0, 20)] * 2),
)
def test_each_source_follows_its_own_strides(bits, repeats, blocks, steps):
    x, expected = np.arange(1024, dtype=np.int16), full("i2", 384)
    for repeat in range(repeats):
        for lane in (lane for lane in range(128) if bits >> lane & 1):
            a, b = (
                (repeat * step + lane // 16 * block) * 16 + lane % 16
                for block, step in zip(blocks, steps, strict=True)
            )
            expected[repeat * 128 + lane] = a - b
    mask, params = [bits % 2**64, bits >> 64], ac.BinaryRepeatParams(1, *blocks, 8, *steps)
    same(clean(lambda t: ac.Sub(t.y, t.x, t.x, mask, repeats, params), x=x, y=full("i2", 384)).y, expected)

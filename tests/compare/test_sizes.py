"""Absolute tolerances follow the size of the output: wrong small values fail, and rounding does not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ututil
from ututil.verdict.compare.numbers import CHUNK
from ututil.verdict.compare.rules import Rule
from ututil.verdict.compare.tensors import compare
from ututil_dumps.base.dtypes import parse_dtype

SIZED = ["mixed", "st", "mere", "allclose", "decimal"]


def reasons(actual, expected, dtype, rule="mixed"):
    rule = Rule(rule) if isinstance(rule, str) else rule
    return compare(np.asarray(actual).astype(parse_dtype(dtype)), np.asarray(expected), rule).reasons


def drawn(shape, low=-1.0, high=1.0, seed=0):
    return np.random.default_rng(seed).uniform(low, high, shape)


def softmax(x):
    """In the dtype of x, with a tree of sums as the vector unit makes."""
    powers = total = np.exp(x - x.max(axis=-1, keepdims=True))
    while total.shape[-1] > 1:
        total = total[..., ::2] + total[..., 1::2]
    return powers / total


@given(
    st.sampled_from(SIZED),
    st.sampled_from([("float16", 5), ("bfloat16", 30), ("float32", 30), ("float64", 30), ("complex64", 30)]),
    st.floats(0, 1),
    st.sampled_from([(1,), (7,), (500,), (6, 40)]),
)
def test_a_wrong_output_fails_at_any_size(rule, kind, depth, shape):
    dtype, decades = kind
    expected = drawn(shape, 0.5, 1) * 10 ** (-decades * depth)
    assert not reasons(expected, expected, dtype, rule)
    for wrong in (-expected, 2 * expected, np.where(expected == expected.max(), 0, expected)):
        assert reasons(wrong, expected, dtype, rule)


@pytest.mark.parametrize("rule", ["mixed", "st"])
@pytest.mark.parametrize("large", [np.s_[0, 0], np.s_[:, 5], np.s_[1]])
def test_large_values_do_not_excuse_the_many_small_ones(rule, large):
    expected = drawn((4, 256)) * 1e-4
    actual = -expected
    actual[large] = expected[large] = 3
    assert reasons(actual, expected, "float16", rule)


def test_a_large_row_keeps_its_own_tolerance():
    expected = drawn((4, 256)) * np.array([[1e-4], [1e-4], [1], [1e-4]])
    actual = expected + np.array([[0], [0], [4e-4], [0]])
    assert not reasons(actual, expected, "float16")


@pytest.mark.parametrize("start", [0, CHUNK - 4, 2 * CHUNK - 8])
def test_outliers_may_be_scattered_but_not_together(start):
    expected = drawn(2 * CHUNK, 0.5, 1)
    together, scattered = expected.copy(), expected.copy()
    together[start : start + 8] *= 1.05
    scattered[::200] *= 1.05
    assert f"together from element {start:,}" in reasons(together, expected, "float16")[0]
    assert not reasons(scattered, expected, "float16")


def test_a_large_elements_error_does_not_hide_an_outlier():
    expected = drawn(1000, 0.5, 1)
    expected[0] = 2048
    actual = expected.copy()
    actual[:2] = 2050, expected[1] - 0.4
    assert "outlier" in reasons(actual, expected, "float16")[0]


@pytest.mark.parametrize("rule", ["mixed", "st"])
@pytest.mark.parametrize("shape", [(64, 32), (8, 4096), (1 << 16,)])
@pytest.mark.parametrize("reach", [1, 5, 10])
def test_half_softmax_may_be_computed_in_half_but_not_be_constant(rule, shape, reach):
    x = drawn(shape, -reach, reach).astype(np.float16)
    expected = softmax(x.astype(float))
    assert not reasons(softmax(x), expected, "float16", rule)
    assert reasons(np.full(shape, 1 / shape[-1]), expected, "float16", rule)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_an_expected_output_of_rounding_noise_is_no_measure(dtype):
    x, y = (drawn(2000, 0.1, 0.5, seed).astype(dtype) / np.dtype(dtype).type(1.1) for seed in (1, 2))
    noise = (x + y) - x - y
    assert noise.any()
    assert not reasons((y - x) + x - y, noise, dtype)
    assert not reasons(0 * x, noise, dtype)
    assert reasons(x, noise, dtype)


def test_a_sign_over_n_is_not_taken_for_noise():
    expected = np.sign(drawn(4096)) / 4096
    assert reasons(-expected, expected, "float16")


def test_only_a_stated_atol_keeps_its_size():
    expected = drawn(100) * 1e-5
    ututil.assert_close(-expected, expected, rtol=0, atol=1e-4)
    ututil.assert_close(-expected, expected, "mixed", rtol=1e-4, atol=1e-4)
    with pytest.raises(AssertionError, match="expected values are small"):
        ututil.assert_close(-expected, expected, "st", threshold=0.02)

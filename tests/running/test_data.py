from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ututil.cases.case import Case, DataFile, Random, TensorSpec
from ututil.cases.data import DISTRIBUTIONS, make_inputs
from ututil_dumps.base.dtypes import DTYPES
from ututil_dumps.base.errors import InputError


def inputs(*specs, seed=0, name="a", **fields):
    case = Case(name=name, short_name=name, op_type="op", file=Path("/cases.py"), inputs=specs, **fields)
    return [tensor.data for tensor in make_inputs(case, seed)]


def spec(dtype="float32", shape=(4000,), source=Random(), name="x"):  # noqa: B008
    return TensorSpec(name, DTYPES[dtype], shape, source)


@given(
    st.sampled_from(sorted(set(DTYPES) - {"complex64", "complex128"})),
    st.lists(st.integers(0, 5), max_size=4).map(tuple),
    st.sampled_from(DISTRIBUTIONS),
    st.integers(0, 2**63 - 1),
)
def test_any_tensor_has_its_dtype_and_shape_and_repeats(dtype, shape, distribution, seed):
    (first,), (second,) = (inputs(spec(dtype, shape, Random(distribution)), seed=seed) for _ in range(2))
    assert (first.dtype, first.shape) == (DTYPES[dtype], shape)
    assert first.tobytes() == second.tobytes()


@given(
    st.sampled_from(["int8", "uint8", "int32", "int64", "uint64"]), st.floats(-1e30, 0), st.floats(0, 1e30)
)
def test_integers_stay_within_the_range(dtype, low, high):
    (values,) = inputs(spec(dtype, (50,), Random("uniform", (low, high))))
    assert low <= int(values.min()) <= int(values.max()) <= high


def test_defaults():
    floats, integers, bools = inputs(spec(), spec("int32", name="y"), spec("bool", name="z"))
    assert 0.1 <= floats.min() < 0.11 and 0.99 < floats.max() <= 1
    assert set(integers) == set(range(1, 11))
    assert set(bools) == {False, True}


@pytest.mark.parametrize(
    ("distribution", "value_range", "mean", "deviation"),
    [("normal", (-10, 10), -10, 10), ("laplace", (3, -2), 3, 8**0.5), ("beta", (2, 2), 0.5, 0.05**0.5)],
)
def test_the_range_is_a_distributions_parameters(distribution, value_range, mean, deviation):
    (values,) = inputs(spec(shape=(100_000,), source=Random(distribution, value_range)))
    assert (values.mean(), values.std()) == pytest.approx((mean, deviation), rel=0.02)


def test_softmax_is_over_the_whole_tensor():
    assert inputs(spec(shape=(8, 8), source=Random("softmax")))[0].sum() == pytest.approx(1)


def test_what_changes_the_numbers():
    x, y = inputs(spec(), spec(name="y"))
    assert not np.array_equal(x, y)
    assert not np.array_equal(x, inputs(spec(), seed=1)[0])
    assert not np.array_equal(x, inputs(spec(), name="b")[0])


def test_a_data_file_may_be_longer_only_where_the_format_says(tmp_path):
    np.arange(6, dtype="float32").tofile(path := tmp_path / "x.bin")
    assert inputs(spec(shape=(4,), source=DataFile(path, exact=False)))[0].tolist() == [0, 1, 2, 3]
    with pytest.raises(InputError, match=r"input x: .*x.bin has 24 bytes, but float32 \[4\] takes 16"):
        inputs(spec(shape=(4,), source=DataFile(path)))
    with pytest.raises(InputError, match="has 24 bytes"):
        inputs(spec(shape=(7,), source=DataFile(path, exact=False)))


def test_limits_are_checked_before_allocating():
    with pytest.raises(InputError, match="limit for one tensor is 4 GiB"):
        inputs(spec(shape=(10**6, 10**6)))
    with pytest.raises(InputError, match="limit for one case is 16 GiB"):
        inputs(*(spec(shape=(10**9,), name=str(n)) for n in range(5)))

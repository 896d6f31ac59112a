"""What a plan must hold, whatever the operator's dtype, tile size and core count."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sweep.subjects import learnt, subject, variant
from ututil.sweep.plan import plan_variants
from ututil.sweep.records import GROUPS
from ututil.verdict.compare.rules import Rule
from ututil_dumps.base.dtypes import parse_dtype

FLOATS = ["float32", "float16", "bfloat16"]
seeds = st.integers(0, 2**32)


@given(st.sampled_from([*FLOATS, "int8", "int64"]), st.integers(2, 20_000), st.integers(2, 48), seeds)
def test_shapes_lie_on_and_beside_every_boundary(dtype, tile, cores, seed):
    own = variant(dtype=dtype, cores=cores, seed=seed)
    plan = plan_variants(subject(own), learnt(own, tile), ["shapes"])
    assert all(len({tensor.shape for tensor in each.tensors}) == 1 for each in plan)
    calls = {(each.inputs[0].shape, each.cores) for each in plan}
    shapes, block = {shape for shape, _ in calls}, 32 // parse_dtype(dtype).itemsize
    assert {(), (0,), (1,)} <= shapes
    assert {len(shape) for shape in shapes} == set(range(9))
    assert any(len(shape) == 1 and 1 < shape[0] < block for shape in shapes)
    assert any(len(shape) == 1 and 1 < shape[0] < told for shape, told in calls)
    for step in (-1, 0, 1):
        assert (block + step,) in shapes
        assert {((tile + step,), 1), ((tile * cores + step,), cores)} <= calls


@given(st.integers(1, 8), st.booleans(), st.lists(st.integers(1, 48), min_size=1, max_size=3), seeds)
def test_valid_calls_keep_to_the_cases_limits(rank, empty, cores, seed):
    own = variant((100,), cores=cores[0], seed=seed)
    limited = subject(own, max_rank=rank, empty=empty, cores=cores, values=["nan"])
    plan = plan_variants(limited, learnt(own, broadcast=("x", "y")), GROUPS)
    tensors = [tensor for each in plan for tensor in each.tensors]
    assert max(len(tensor.shape) for tensor in tensors) == rank
    assert any(tensor.size == 0 for tensor in tensors) == empty
    assert {each.cores for each in plan} == set(cores)


@settings(max_examples=10)
@given(seeds)
def test_a_seed_gives_one_plan_that_starts_with_some_of_everything(seed):
    own = variant(seed=seed)
    first, again = (
        plan_variants(
            subject(own, FLOATS[1:], values=["nan", "zeros"]), learnt(own, broadcast=("y",)), GROUPS
        )
        for _ in range(2)
    )
    assert [each.key for each in first] == [each.key for each in again]
    assert {each.group for each in first[:8]} == set(GROUPS) - {"invalid", "optional", "layouts"}
    assert {each.dtype_names for each in first[:8]} == set(FLOATS)


@given(st.sampled_from([("x",), ("y",), ("x", "y")]), seeds)
def test_broadcast_pairs_fit_and_shrink_only_the_inputs_that_allow_it(names, seed):
    own = variant(seed=seed)
    smaller = set()
    for each in plan_variants(subject(own), learnt(own, broadcast=names), ["broadcast"]):
        whole = each.outputs[0].shape
        assert np.broadcast_shapes(*(tensor.shape for tensor in each.inputs)) == whole
        smaller |= {tensor.name for tensor in each.inputs if tensor.shape != whole}
    assert smaller == set(names)


@given(st.integers(2, 20_000), st.integers(1, 48))
def test_each_core_count_gets_more_than_a_tile_for_each_core(tile, cores):
    own = variant(cores=cores)
    plan = plan_variants(subject(own), learnt(own, tile), ["cores"])
    assert {1, 2, 3, 7, 47, 48} <= {each.cores for each in plan if each.inputs[0].size > tile * each.cores}


def test_a_fixed_kernel_keeps_its_shape():
    own = variant()
    plan = plan_variants(subject(own), replace(learnt(own), resizable=False, together=()), GROUPS)
    assert {tensor.shape for each in plan for tensor in each.tensors} == {(8, 100)}
    assert {each.group for each in plan} == {"dtypes", "values", "cores"}


@pytest.mark.parametrize("dtype", FLOATS)
def test_each_special_value_meets_each_other(dtype):
    own = variant(dtype=dtype)
    x, y = plan_variants(subject(own), learnt(own), ["values"])[0].inputs
    assert x.size >= len(x.values)
    pairs = {(repr(float(a)), repr(float(b))) for a, b in zip(x.values, y.values, strict=True)}
    info = ml_dtypes.finfo(parse_dtype(dtype))
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, info.smallest_subnormal, info.max, info.min, 2.5]
    assert {(repr(float(a)), repr(float(b))) for a in special for b in special} <= pairs


def test_a_domain_leaves_special_values_out():
    own = variant()
    plan = plan_variants(subject(own, domain={"y": (0.25, 100)}), learnt(own), ["values"])
    x, y = (np.concatenate([each.inputs[index].values for each in plan]) for index in (0, 1))
    assert np.isnan(x).any() and (y >= 0.25).all() and (y <= 100).all()


@pytest.mark.parametrize("shape", [(8, 100), (64, 64), (5, 40, 300, 7)])
@pytest.mark.parametrize("elementwise", [True, False])
def test_the_last_axis_is_made_empty_and_longer_than_ub(shape, elementwise):
    own = variant(shape)
    known = learnt(own) if elementwise else replace(learnt(own), together=())
    shapes = [each.inputs[0].shape for each in plan_variants(subject(own), known, ["shapes"])]
    assert any(len(shape) > 1 and shape[-1] == 0 for shape in shapes)
    assert any(len(shape) > 1 and 4 * shape[-1] > 256 * 1024 for shape in shapes)


def test_an_integer_tolerance_outlives_a_change_of_dtype():
    own = variant()
    known = replace(learnt(own), rule=Rule("allclose", rtol=1e-6, atol=1e-6, int_tolerance=1))
    plan = plan_variants(subject(own, ["float16"]), known, ["dtypes"])
    assert [each.rule for each in plan] == [known.rule, Rule("mixed", int_tolerance=1)]

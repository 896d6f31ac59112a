"""The Matmul object's policies, and its rarer operands."""

import numpy as np
import pytest

from tests.cube.test_matmul import operands, tiling_of
from tests.cube.test_raw_path import whole_numbers, word
from tests.emulator.harness import errors, run_python
from ututil import matmul_tiling

KERNEL = """
KERNEL_TASK_TYPE_DEFAULT = ac.KERNEL_TYPE_{cores}
def kernel({names}, c, tiling):
    pipe = ac.TPipe()
    kinds = [ac.MatmulType("GM", "ND", each.dtype, True, {options}) for each in (a, b, c)]
    mm = ac.Matmul(*kinds, {extra})
    ac.REGIST_MATMUL_OBJ(pipe, None, mm, tiling)
    mm.SetTensorA(a)
    mm.SetTensorB(b, {transposed})
    {body}
"""


def run(folder, inputs, c, tiling, body="mm.IterateAll(c)", soc="Ascend950", **parts):
    parts = {"cores": "AIC_ONLY", "options": "", "extra": "", "transposed": False} | parts
    source = KERNEL.format(names=", ".join(inputs), body=body.replace("\n", "\n    "), **parts)
    return run_python(folder, source, inputs, {"c": c}, tiling=tiling, soc=soc)


def values(result):
    assert not result.findings
    return result.outputs["c"]


@pytest.mark.parametrize(("policy", "keep"), [("UPPER", np.triu), ("LOWER", np.tril)])
def test_a_triangular_policy_leaves_whole_tiles_out(tmp_path, policy, keep):
    inputs, product = operands(48, 96, 16)
    result = run(tmp_path, inputs, ("float32", (48, 96)), tiling_of(48, 96, 16), extra=f"policy='{policy}'")
    np.testing.assert_array_equal(values(result), product * np.kron(keep(np.ones((3, 3))), np.ones((16, 32))))


def test_partial_outputs_are_the_sums_over_one_base_k(tmp_path):
    inputs, _ = operands(16, 32, 40)
    a, b = (each.astype(float) for each in inputs.values())
    body = "while mm.Iterate(): mm.GetTensorC(c, 0, True); c = c[512]"
    extra = "config=ac.MatmulConfig(isPartialOutput=True)"
    result = run(tmp_path, inputs, ("float32", (3, 16, 32)), tiling_of(16, 32, 40), body, extra=extra)
    np.testing.assert_array_equal(values(result), [a[:, k : k + 16] @ b[k : k + 16] for k in (0, 16, 32)])


SHARED = {"cores": "MIX_AIC_1_2", "options": "ibShare=True"}


def test_with_both_operands_shared_a_block_multiplies_once(tmp_path):
    inputs, product = operands(16, 32, 16)
    body = "ac.InitGlobalMemory(c[256 * ac.GetSubBlockIdx()], 256, 1.0)\nmm.IterateAll(c, 1)"
    result = run(tmp_path, inputs, ("float32", (16, 32)), tiling_of(16, 32, 16), body, **SHARED)
    np.testing.assert_array_equal(values(result), product + 1)
    body = "if not ac.GetSubBlockIdx(): mm.IterateAll(c)"
    result = run(tmp_path, inputs, ("float32", (16, 32)), tiling_of(16, 32, 16), body, **SHARED)
    assert [kind for kind, _ in errors(result)] == ["deadlock"]


@pytest.mark.parametrize(("policy", "axis"), [("SPLIT_M", 0), ("SPLIT_N", 1)])
def test_a_splitting_policy_gives_each_vector_core_half_of_a_tile(tmp_path, policy, axis):
    inputs, product = operands(16, 32, 16)
    body = (
        "ub = ac.LocalMemAllocator().Alloc(c.dtype, 256)\nmm.Iterate(), mm.GetTensorC(ub, 0, True)\n"
        "ac.DataCopy(c[256 * ac.GetSubBlockIdx()], ub, 256)"
    )
    tiling, extra = tiling_of(16, 32, 16), f"policy='{policy}'"
    result = run(tmp_path, inputs, ("float32", (2, 256)), tiling, body, extra=extra, **SHARED)
    np.testing.assert_array_equal(values(result), [each.ravel() for each in np.split(product, 2, axis)])


@pytest.mark.parametrize(
    ("mode", "order"), [("BSNGD", (0, 2, 1, 3)), ("SBNGD", (2, 0, 1, 3)), ("BNGS1S2", (0, 1, 2, 3))]
)
def test_batches_in_each_layout(tmp_path, mode, order):
    """Two batches of three products, in which one A serves all three."""
    a, b = whole_numbers((2, 1, 20, 24), np.float16), whole_numbers((2, 3, 40, 24), np.float16, 1)
    expected = (a.astype(float) @ b.astype(float).swapaxes(2, 3)).transpose(order)
    inputs = {"a": a.transpose(order).copy(), "b": b.transpose(order).copy()}
    sizes = [(20, 1, 24), (40, 3, 24), (20, 3, 40)]
    layouts = ", ".join(f"ac.BatchLayout('{mode}', 2, {s}, 1, {g}, {d})" for s, g, d in sizes)
    body = f"mm.SetWorkspace(c)\nmm.IterateNBatch(2, 1, 3, ({layouts}))"
    result = run(tmp_path, inputs, ("float32", expected.shape), tiling_of(20, 40, 24), body, transposed=True)
    np.testing.assert_array_equal(values(result), expected)


def test_a_sparse_b_is_spread_by_its_indices(tmp_path):
    random = np.random.default_rng(0)
    a, kept = whole_numbers((16, 128), np.int8), whole_numbers((48, 64), np.int8, 1)
    places = np.sort(random.random((48, 32, 4)).argsort()[..., :2])
    full = np.zeros((48, 32, 4), np.int32)
    np.put_along_axis(full, places, kept.reshape(48, 32, 2), 2)
    packed = ((places - [0, 1]).reshape(48, 16, 4) << [0, 2, 4, 6]).sum(2).astype(np.uint8)
    inputs = {"a": a, "b": kept, "index": packed.reshape(48, 2, 8).swapaxes(0, 1).copy()}
    body, tiling = "mm.SetSparseIndex(index)\nmm.IterateAll(c)", tiling_of(16, 48, 128, (16, 32, 64))
    result = run(tmp_path, inputs, ("int32", (16, 48)), tiling, body, "Ascend910B1", transposed=True)
    np.testing.assert_array_equal(values(result), a.astype(np.int32) @ full.reshape(48, 128).T)


def test_scales_in_fractals(tmp_path):
    a, b = (whole_numbers((32, 128), np.float32, seed).astype("float8_e4m3fn") for seed in (0, 1))
    powers = np.random.default_rng(0).integers(-2, 3, (2, 32, 4))
    stored = (
        (powers + 127).astype(np.uint8).reshape(2, 2, 16, 2, 2).swapaxes(2, 3).copy().view("float8_e8m0fnu")
    )
    left, right = (
        each.astype(float) * 2.0 ** np.repeat(power, 32, 1)
        for each, power in zip((a, b), powers, strict=True)
    )
    inputs = {"a": a, "b": b, "of_a": stored[0], "of_b": stored[1]}
    body = "mm.SetTensorScaleA(of_a), mm.SetTensorScaleB(of_b)\nmm.IterateAll(c)"
    options = "hasScales=True, scaleFormat='NZ'"
    tiling = tiling_of(32, 32, 128, (16, 16, 64))
    result = run(tmp_path, inputs, ("float32", (32, 32)), tiling, body, options=options, transposed=True)
    np.testing.assert_array_equal(values(result), left @ right.T)


def test_an_8_bit_float_result_is_scaled_and_rounded(tmp_path):
    inputs, product = operands(16, 32, 16)
    body = f"mm.SetQuantScalar({word(0.5)})\nmm.IterateAll(c)"
    result = run(tmp_path, inputs, ("float8_e4m3fn", (16, 32)), tiling_of(16, 32, 16), body)
    np.testing.assert_array_equal(values(result), (product / 2).astype("float8_e4m3fn"))


@pytest.mark.parametrize(("cores", "used"), [(8, 8), (16, 1), (24, 1)])
def test_a_result_with_no_more_fractals_than_cores_is_not_split(cores, used):
    assert matmul_tiling(32, 128, 128, cores=cores)["usedCoreNum"] == used

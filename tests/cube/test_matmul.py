"""The Matmul object."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.cube.test_raw_path import as_nz, whole_numbers, word
from tests.emulator.harness import errors, run_cpp, run_python
from ututil import matmul_tiling
from ututil_dumps.formats.writes import read_writes

KERNEL = """
KERNEL_TASK_TYPE_DEFAULT = ac.KERNEL_TYPE_{core_mix}
def kernel({names}, tiling):
    pipe = ac.TPipe()
    formats = {formats}
    mm = ac.Matmul(*(ac.MatmulType("GM", form, each.dtype, True) for form, each in zip(formats, (a, b, c))))
    ac.REGIST_MATMUL_OBJ(pipe, None, mm, tiling)
    mm.SetTensorA(a, {transposed[0]})
    mm.SetTensorB(b, {transposed[1]})
{body}
"""


def tiling_of(m, n, k, base=(16, 32, 16), **fields):
    sizes = {"M": m, "N": n, "Ka": k, "Kb": k, "singleCoreM": m, "singleCoreN": n, "singleCoreK": k}
    return sizes | dict(zip(("baseM", "baseN", "baseK"), base, strict=True)) | fields


def run(
    folder, body, inputs, c, tiling, *, formats=("ND",) * 3, transposed=(0, 0), core_mix="AIC_ONLY", **options
):
    lines = "\n".join(f"    {line}" for line in body.splitlines())
    names = ", ".join([*inputs, "c"])
    source = KERNEL.format(names=names, formats=formats, transposed=transposed, core_mix=core_mix, body=lines)
    return run_python(folder, source, inputs, {"c": c}, tiling=tiling, **options)


def operands(m, n, k, dtype=np.float16):
    a, b = whole_numbers((m, k), dtype), whole_numbers((k, n), dtype, 1)
    return {"a": a, "b": b}, a.astype(float) @ b.astype(float)


@settings(max_examples=25, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    sizes=st.tuples(*[st.integers(1, 70)] * 3),
    dtype=st.sampled_from([np.float16, ml_dtypes.bfloat16, np.float32, np.int8]),
    transposed=st.tuples(st.booleans(), st.booleans()),
    formats=st.tuples(st.sampled_from(["ND", "NZ"]), st.sampled_from(["ND", "NZ"]), st.just("ND")),
    body=st.sampled_from(["mm.IterateAll(c)", "while mm.Iterate(): mm.GetTensorC(c)"]),
    core_mix=st.sampled_from(["AIC_ONLY", "MIX_AIC_1_1"]),
)
def test_any_shape_type_and_layout(tmp_path, sizes, dtype, transposed, formats, body, core_mix):
    inputs, expected = operands(*sizes, dtype)
    for name, flip, form in zip("ab", transposed, formats, strict=False):
        stored = inputs[name].T if flip else inputs[name]
        inputs[name] = as_nz(stored) if form == "NZ" else stored
    sums = np.int32 if dtype == np.int8 else np.float32
    inputs["bias"] = whole_numbers(sizes[1], sums, 2)
    options = {"formats": formats, "transposed": transposed, "core_mix": core_mix}
    tiling = tiling_of(*sizes, isBias=1)
    result = run(tmp_path, f"mm.SetBias(bias)\n{body}", inputs, (sums, expected.shape), tiling, **options)
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["c"], expected + inputs["bias"])


@pytest.mark.parametrize("order", [0, 1])
def test_sequential_tiles_follow_the_iterate_order(tmp_path, order):
    inputs, product = operands(24, 40, 8)
    grid = [[product[:16, :32], product[:16, 32:]], [product[16:, :32], product[16:, 32:]]]
    tiles = [*grid[0], *grid[1]] if order else [grid[0][0], grid[1][0], grid[0][1], grid[1][1]]
    tiling = tiling_of(24, 40, 8, iterateOrder=order)
    result = run(tmp_path, "mm.IterateAll(c, 0, True)", inputs, ("float32", 960), tiling)
    np.testing.assert_array_equal(result.outputs["c"], np.concatenate([tile.ravel() for tile in tiles]))


def test_tails_and_pitches_pick_a_corner(tmp_path):
    inputs, _ = operands(32, 48, 40)
    body = "mm.SetOrgShape(32, 48, 40, 40, 20)\nmm.SetTail(5, 20, 7)\nmm.IterateAll(c)"
    result = run(tmp_path, body, inputs, ("float32", (5, 20)), tiling_of(99, 99, 99))
    np.testing.assert_array_equal(
        result.outputs["c"], inputs["a"][:5, :7].astype(float) @ inputs["b"][:7, :20]
    )


def test_the_sum_is_rounded_to_float_after_each_base_k(tmp_path):
    a, b = np.zeros((1, 48), np.float16), np.zeros((48, 1), np.float16)
    a[0, ::16], b[::16, 0] = [4096, 1, -4096], [4096, 1, 4096]
    result = run(tmp_path, "mm.IterateAll(c)", {"a": a, "b": b}, ("float32", 1), tiling_of(1, 1, 48))
    assert result.outputs["c"] == 0  # exactly, it is 1


def test_partial_sums_and_atomic_writes_add_up(tmp_path):
    inputs, product = operands(16, 32, 16)
    body = "mm.IterateAll(c)\nac.PipeBarrier(ac.PIPE_ALL)\n"
    body += "mm.Iterate()\nmm.SetTensorA(a)\nmm.Iterate(True)\nmm.GetTensorC(c, 1)"
    result = run(tmp_path, body, inputs, ("float32", product.shape), tiling_of(16, 32, 16))
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["c"], 3 * product)


def test_each_column_has_its_own_scale(tmp_path):
    inputs, product = operands(16, 48, 32, np.int8)
    scales = 2.0 ** -(np.arange(48) % 5)
    inputs["words"] = np.array([word(scale) for scale in scales], np.uint64)
    body = "mm.SetQuantVector(words)\nmm.IterateAll(c)"
    result = run(tmp_path, body, inputs, ("float16", product.shape), tiling_of(16, 48, 32))
    np.testing.assert_array_equal(result.outputs["c"], (product * scales).astype(np.float16))


def test_the_cube_core_writes_for_its_vector_core(tmp_path):
    inputs, _ = operands(16, 32, 16)
    run(tmp_path, "mm.IterateAll(c)", inputs, ("float32", 512), tiling_of(16, 32, 16), core_mix="MIX_AIC_1_1")
    (folder,) = (path for path in tmp_path.iterdir() if path.is_dir())
    writes = read_writes(folder)
    assert {writes.cores[core] for core in writes.core} == {"core0.cubecore0"}


@pytest.mark.parametrize(("wait", "kinds"), [("mm.WaitIterateAll()", []), ("pass", ["core-race"])])
def test_reading_an_asynchronous_result_needs_the_wait(tmp_path, wait, kinds):
    inputs, _ = operands(16, 32, 16)
    body = f"mm.IterateAll(c, 0, False, True, sync=False)\n{wait}\n"
    body += "ub = ac.TBuf()\npipe.InitBuffer(ub, 64)\nac.DataCopy(ub.Get(ac.float32), c, 16)"
    result = run(tmp_path, body, inputs, ("float32", 512), tiling_of(16, 32, 16), core_mix="MIX_AIC_1_1")
    assert [kind for kind, _ in errors(result)] == kinds


def test_two_vector_cores_that_ask_for_one_place_race(tmp_path):
    inputs, _ = operands(32, 32, 16)
    body = "mm.SetTensorA(a[256 * ac.GetBlockIdx()])\nmm.IterateAll(c)"
    options = {"core_mix": "MIX_AIC_1_1", "block_dim": 2}
    result = run(tmp_path, body, inputs, ("float32", 512), tiling_of(16, 32, 16), **options)
    assert [kind for kind, _ in errors(result)] == ["core-race"]


@pytest.mark.parametrize(
    ("body", "changes", "kind", "message"),
    [
        ("mm.IterateAll(c)", {"baseM": 0}, "invalid-argument", "baseM is 0"),
        ("mm.IterateAll(c)", {"baseM": 256, "baseN": 256}, "capacity", "L0C"),
        ("mm.IterateAll(c)", {"singleCoreM": 32}, "out-of-bounds", "IterateAll"),
        ("mm.GetTensorC(c)", {}, "invalid-argument", "finds no tile"),
        ("mm.SetBias(c)\nmm.IterateAll(c)", {}, "invalid-argument", "bias is ignored"),
        ("mm.SetTensorA(ac.LocalMemAllocator().Alloc(ac.half, 256))", {}, "invalid-argument", "says GM"),
        ("mm.WaitIterateAll()", {}, "deadlock", "waits forever"),
        ("mm.SetAntiQuantScalar(0, 1)", {}, "unsupported", "SetAntiQuantScalar"),
        ("mm.IterateBatch(c, 2, 3)", {}, "invalid-argument", "one must be a multiple"),
    ],
)
def test_misuse_is_named(tmp_path, body, changes, kind, message):
    inputs, _ = operands(16, 32, 16)
    result = run(
        tmp_path, body, inputs, ("float32", 512), tiling_of(16, 32, 16) | changes, core_mix="MIX_AIC_1_1"
    )
    assert any(each.kind == kind and message in each.message for each in result.findings)


def test_cpp_int4_with_a_tiling_read_from_gm(tmp_path):
    a, b = (whole_numbers(shape, np.int8, 4).clip(-8, 7) for shape in ((32, 64), (64, 64)))
    packed = {name: each[:, ::2] & 15 | each[:, 1::2] << 4 for name, each in (("a", a), ("b", b))}
    source = """
    #define ASCENDC_CUBE_ONLY
    #include "lib/matmul_intf.h"
    template <typename T> using InGm = MatmulType<TPosition::GM, CubeFormat::ND, T>;
    __global__ __aicore__ void kernel(GM_ADDR a, GM_ADDR b, GM_ADDR c, GM_ADDR tiling) {
        TCubeTiling cube = *(__gm__ TCubeTiling*)tiling;
        TPipe pipe;
        Matmul<InGm<int4b_t>, InGm<int4b_t>, InGm<int32_t>> mm;
        REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &cube);
        GlobalTensor<int4b_t> left, right;
        GlobalTensor<int32_t> result;
        left.SetGlobalBuffer((__gm__ int4b_t*)a), right.SetGlobalBuffer((__gm__ int4b_t*)b);
        result.SetGlobalBuffer((__gm__ int32_t*)c);
        mm.SetTensorA(left[GetBlockIdx() * cube.singleCoreM * cube.Ka]);
        mm.SetTensorB(right);
        mm.IterateAll(result[GetBlockIdx() * cube.singleCoreM * cube.N]);
    }
    """
    tiling = matmul_tiling(32, 64, 64, "int4", cores=2, single=(16, 64, -1))
    result = run_cpp(tmp_path, source, packed, {"c": ("int32", (32, 64))}, tiling=tiling, block_dim=2)
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["c"], a.astype(int) @ b)


def test_cpp_refuses_an_option_that_changes_results(tmp_path):
    source = """
    #include "lib/matmul_intf.h"
    using Half = MatmulType<TPosition::GM, CubeFormat::ND, half>;
    constexpr MatmulConfig Partial() { auto cfg = CFG_MDL; cfg.intraBlockPartSum = true; return cfg; }
    constexpr MatmulConfig PARTIAL = Partial();
    __global__ __cube__ void kernel(GM_ADDR c) {
        MatmulImpl<Half, Half, Half, Half, PARTIAL> mm;
        mm.End();
    }
    """
    (finding,) = run_cpp(tmp_path, source, {}, {"c": ("float16", 1)}).findings
    assert (finding.kind, finding.message) == ("unsupported", "Matmul with intraBlockPartSum is not emulated")


@pytest.mark.parametrize(("depth", "overfilled"), [(256, []), (272, ["L0A"])])
def test_a_tile_must_fit_the_cubes_inputs(tmp_path, depth, overfilled):
    inputs, _ = operands(128, 16, 512)
    tiling = tiling_of(128, 16, 512, base=(128, 16, depth))
    result = run(tmp_path, "mm.IterateAll(c)", inputs, ("float32", (128, 16)), tiling)
    assert [each.buffer for each in result.findings if each.kind == "capacity"] == overfilled


@pytest.mark.parametrize(
    ("option", "call"),
    [
        ("enableSetTail=False", "mm.SetTail(16)"),
        ("enableSetOrgShape=False", "mm.SetOrgShape(16, 32, 16)"),
        ("enableQuantVector=False", "mm.SetQuantScalar(1)"),
        ("enableGetTensorC=False", "mm.Iterate(); mm.GetTensorC(c)"),
        ("iterateMode=1", "mm.IterateAll(c)"),
        ("iterateMode=2", "mm.Iterate()"),
    ],
)
def test_a_call_that_the_config_leaves_out_is_an_error(tmp_path, option, call):
    source = KERNEL.format(
        names="a, b, c", formats=("ND",) * 3, transposed=(0, 0), core_mix="MIX_AIC_1_1", body=f"    {call}"
    ).replace("(a, b, c))))", f"(a, b, c))), config=ac.MatmulConfig({option}))")
    inputs, _ = operands(16, 32, 16)
    result = run_python(tmp_path, source, inputs, {"c": ("float32", 512)}, tiling=tiling_of(16, 32, 16))
    (finding,) = result.findings
    assert finding.severity == "error" and option.partition("=")[0] in finding.message


def test_cpp_batches_repeat_the_side_that_has_fewer(tmp_path):
    a, b = whole_numbers((2, 20, 16), np.float16), whole_numbers((4, 16, 24), np.float16, 1)
    bias = whole_numbers((4, 1, 24), np.float32, 2)
    source = """
    #include "lib/matmul_intf.h"
    template <typename T>
    using Batch = MatmulType<TPosition::GM, CubeFormat::ND, T, false, LayoutMode::NORMAL>;
    template <typename T> __aicore__ GlobalTensor<T> at(GM_ADDR address) {
        return ututil::global_as<T>(address);
    }
    __global__ __cube__ void kernel(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR c, TCubeTiling tiling) {
        MatmulImpl<Batch<half>, Batch<half>, Batch<float>, Batch<float>, CFG_NORM, MatmulCallBackFunc<>,
                   Impl::Detail::MatmulPolicy> mm;
        mm.Init(&tiling);
        mm.SetTensorA(at<half>(a)), mm.SetTensorB(at<half>(b)), mm.SetBias(at<float>(bias));
        mm.SetBatchNum(2, 4);
        mm.IterateBatch(at<float>(c), false, 0, false);
    }
    """
    inputs, outputs = {"a": a, "b": b, "bias": bias}, {"c": ("float32", (4, 20, 24))}
    result = run_cpp(tmp_path, source, inputs, outputs, kernel_args=[tiling_of(20, 24, 16, isBias=1)])
    assert result.findings == []
    np.testing.assert_array_equal(result.outputs["c"], np.repeat(a, 2, 0).astype(float) @ b + bias)


def test_the_950_takes_rows_in_ub_padded_to_data_blocks(tmp_path):
    source = """
    KERNEL_TASK_TYPE_DEFAULT = ac.KERNEL_TYPE_MIX_AIC_1_1
    def kernel(a, b, c, tiling):
        pipe, buffer = ac.TPipe(), ac.TBuf(ac.TPosition.VECOUT)
        kinds = (("VECOUT", a), ("GM", b), ("GM", c))
        mm = ac.Matmul(*(ac.MatmulType(place, "ND", each.dtype) for place, each in kinds))
        ac.REGIST_MATMUL_OBJ(pipe, None, mm, tiling)
        pipe.InitBuffer(buffer, 5 * 32)
        local = buffer.Get(ac.half)
        ac.DataCopy(local, a, 5 * 16)
        ac.PipeBarrier(ac.PIPE_ALL)
        mm.SetTensorA(local)
        mm.SetTensorB(b)
        mm.IterateAll(c)
        mm.End()
    """
    inputs, expected = operands(5, 8, 7)
    inputs["a"] = np.pad(inputs["a"], [(0, 0), (0, 9)], constant_values=100)
    outputs = {"c": (np.float32, expected.shape)}
    result = run_python(tmp_path, source, inputs, outputs, tiling=tiling_of(5, 8, 7), soc="950")
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["c"], expected)

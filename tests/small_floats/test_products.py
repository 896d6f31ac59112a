"""Products of small floats, with and without MX scales."""

# ruff: noqa: E501  (lines of C++)
import numpy as np
import pytest

from tests.emulator.harness import run_cpp
from tests.small_floats.reference import decoded
from ututil_dumps.base.dtypes import to_stored

M, N, K = 32, 64, 128
RAW = """
#include "c_api/asc_simd.h"
template <typename T> __aicore__ void product(GM_ADDR a, GM_ADDR b, GM_ADDR scales, GM_ADDR c, int form) {
    constexpr int per_byte = ututil::is_fp4<T> ? 2 : 1, strips = 4 / per_byte;
    GlobalTensor<T> left, right;
    GlobalTensor<fp8_e8m0_t> both;
    GlobalTensor<float> result;
    left.SetGlobalBuffer((__gm__ T*)a), right.SetGlobalBuffer((__gm__ T*)b);
    both.SetGlobalBuffer((__gm__ fp8_e8m0_t*)scales), result.SetGlobalBuffer((__gm__ float*)c);
    LocalTensor<T> a1(TPosition::A1, 0, 4096), b1(TPosition::B1, 4096, 8192), a2(TPosition::A2, 1024, 4096), b2(TPosition::B2, 2048, 8192);
    LocalTensor<fp8_e8m0_t> s1(TPosition::A1, 16384, 384);
    LocalTensor<float> sums(TPosition::CO1, 0, 2048);
    DataCopy(a1, left, Nd2NzParams(1, 32, 128 / per_byte, 0, 128 / per_byte, 32, 1, 0));
    DataCopy(b1, right, Nd2NzParams(1, 128, 64 / per_byte, 0, 64 / per_byte, 128, 1, 0));
    DataCopy(s1, both, 384);
    PipeBarrier<PIPE_ALL>();
    LoadData2DParamsV2 of_a(0, 0, 2, strips, 2, 2, false, 0), of_b(0, 0, 8, strips / 2, 8, 4, true, 0);
    LoadData(a2, a1, s1, of_a, {0, 0, 2, 2, 2, 2});
    if (form >= 2) LoadData(b2, b1, of_b);
    else LoadData(b2, b1, s1, of_b, {2, 0, 4, 2, 2, 2});
    uint64_t places[] = {2048 / 16, asc_get_phy_buf_addr(2048) / 16, asc_get_phy_buf_addr(2048 / 16)};
    if (form > 2) asc_copy_l12l0b_mx(places[form - 3], (__cbuf__ fp8_e8m0_t*)16384, 2, 0, 4, 2, 2, 2);
    PipeBarrier<PIPE_ALL>();
    MmadParams sizes(32, 64, 128, 0, false, true);
    form ? MmadMx(sums, a2, b2, sizes) : Mmad(sums, a2, b2, sizes);
    PipeBarrier<PIPE_ALL>();
    FixpipeParamsArch3510<CO2Layout::ROW_MAJOR> out;
    out.mSize = 32, out.nSize = 64, out.srcStride = 32, out.dstStride = 64;
    Fixpipe(result, sums, out);
}
__global__ __cube__ void kernel(GM_ADDR a, GM_ADDR b, GM_ADDR scales, GM_ADDR c, int is_fp4, int form) {
    is_fp4 ? product<fp4x2_e2m1_t>(a, b, scales, c, form) : product<fp8_e4m3fn_t>(a, b, scales, c, form);
}
"""


def operands(name):
    """A and B, their scales with K last, and the products without and with those."""
    rng = np.random.default_rng(0)
    codes = np.arange(16) if "float4" in name else np.r_[0x30:0x48, 0xB0:0xC8]
    a, b = (rng.choice(codes, shape).astype(np.uint8) for shape in ((M, K), (K, N)))
    of_a, of_b = (rng.integers(125, 129, (side, K // 32)).astype(np.uint8) for side in (M, N))
    left, right = decoded(name)[a], decoded(name)[b]
    by_a, by_b = (np.repeat(2.0 ** (each - 127.0), 32, axis=1) for each in (of_a, of_b))
    return a.view(name), b.view(name), of_a, of_b, left @ right, (left * by_a) @ (right * by_b.T)


def run_raw(folder, name, form):
    a, b, of_a, of_b, *_ = operands(name)
    fractals = np.concatenate([of_a, of_b]).reshape(-1, 16, K // 64, 2).transpose(0, 2, 1, 3).copy()
    inputs = {"a": to_stored(a), "b": to_stored(b), "scales": fractals}
    arguments = [int("float4" in name), form]
    return run_cpp(folder, RAW, inputs, {"c": ("float32", (M, N))}, soc="Ascend950", kernel_args=arguments)


@pytest.mark.parametrize(
    ("name", "form", "is_scaled"),
    [
        ("float8_e4m3fn", 0, False),
        ("float8_e4m3fn", 1, True),
        *(("float8_e4m3fn", form, True) for form in (3, 4, 5)),
        ("float4_e2m1fn", 0, True),
        ("float4_e2m1fn", 1, True),
    ],
)
def test_mmad(tmp_path, name, form, is_scaled):
    result = run_raw(tmp_path, name, form)
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["c"], operands(name)[4 + is_scaled].astype(np.float32))


def test_scales_that_were_never_loaded_are_found(tmp_path):
    assert [each.kind for each in run_raw(tmp_path, "float8_e4m3fn", 2).findings] == ["uninitialized"]


OBJECT = """
#define ASCENDC_CUBE_ONLY
#include "lib/matmul_intf.h"
using In = MatmulTypeWithScale<TPosition::GM, TPosition::GM, CubeFormat::ND, fp4x2_e2m1_t, false, TPosition::GM, CubeFormat::ND, true>;
using Out = MatmulType<TPosition::GM, CubeFormat::ND, float>;
template <typename T> __aicore__ GlobalTensor<T> at(GM_ADDR address) { GlobalTensor<T> t; t.SetGlobalBuffer((__gm__ T*)address); return t; }
__global__ __aicore__ void kernel(GM_ADDR a, GM_ADDR b, GM_ADDR of_a, GM_ADDR of_b, GM_ADDR c, int in_pairs) {
    TCubeTiling cube = {};
    cube.M = cube.singleCoreM = 32, cube.N = cube.singleCoreN = 64, cube.Ka = cube.Kb = cube.singleCoreK = cube.baseK = 128;
    cube.baseM = 16, cube.baseN = 32, cube.usedCoreNum = 1;
    TPipe pipe;
    Matmul<In, In, Out, Out, CFG_MDL, MatmulCallBackFunc<>, Impl::Detail::MatmulWithScalePolicy> mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &cube);
    mm.SetTensorA(at<fp4x2_e2m1_t>(a)), mm.SetTensorB(at<fp4x2_e2m1_t>(b));
    mm.SetTensorScaleA(at<fp8_e8m0_t>(of_a), in_pairs), mm.SetTensorScaleB(at<fp8_e8m0_t>(of_b), !in_pairs);
    mm.IterateAll(at<float>(c));
    mm.End();
}
"""


@pytest.mark.parametrize("in_pairs", [0, 1])
def test_matmul_object(tmp_path, in_pairs):
    a, b, of_a, of_b, _, expected = operands("float4_e2m1fn")
    if in_pairs:
        of_a, of_b = (each.reshape(len(each), -1, 2).transpose(1, 0, 2).copy() for each in (of_a, of_b))
    inputs, outputs = {"a": a, "b": b, "of_a": of_a, "of_b": of_b}, {"c": ("float32", (M, N))}
    result = run_cpp(tmp_path, OBJECT, inputs, outputs, soc="Ascend950", kernel_args=[in_pairs])
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["c"], expected.astype(np.float32))

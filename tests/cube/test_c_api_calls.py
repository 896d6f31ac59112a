"""The C API's cube calls. Each block of a kernel leaves a 32 x 32 matrix in its own row of the output."""

# ruff: noqa: E501  (lines of C++)
import numpy as np

from tests.cube.test_raw_path import as_nz, whole_numbers, word
from tests.emulator.harness import errors, run_cpp

A, B = whole_numbers((32, 32), np.float16), whole_numbers((32, 32), np.float16, 1)
BIAS = whole_numbers(32, np.float32, 2)
PRODUCT = A.astype(np.float32) @ B.astype(np.float32)
SCALES = np.linspace(0.25, 8, 32, dtype=np.float32)
WORDS = np.array([word(each) for each in SCALES], np.uint64)
KERNEL = """
#include "c_api/asc_simd.h"
__global__ __cube__ void kernel(__gm__ half* a, __gm__ half* b, __gm__ float* bias, __gm__ uint64_t* words, __gm__ int8_t* q, __gm__ float* c) {{
    __cbuf__ half a1[1024], b1[1024];
    __cbuf__ uint64_t table[256];
    __ca__ half a0[1024];
    __cb__ half b0[1024];
    __cc__ float spare[256], c0[1024];
    __fbuf__ uint64_t first[32], scales[32];
{rows}
}}
"""


def check(folder, table, soc, q):
    rows = "\n".join(f"{{ {body.replace(';', '; asc_sync();')} c += 1024; }}" for body in table)
    inputs = {"a": A, "b": B, "bias": BIAS, "words": WORDS, "q": q}
    result = run_cpp(folder, KERNEL.format(rows=rows), inputs, {"c": (np.uint8, (len(table), 4096))}, soc=soc)
    assert errors(result) == []
    for row, (body, expected) in zip(result.outputs["c"], table.items(), strict=True):
        np.testing.assert_array_equal(row[: expected.nbytes].view(expected.dtype), expected.ravel(), body)


def test_the_910b(tmp_path):
    out = "asc_copy_l0c2gm(c, c0, 32, 32, 32, 32, 0, 0, 0, false, true);"
    multiply = f"asc_mmad(c0, a0, b0, 32, 32, 32, 0, false, false, true); {out}"
    # Windows of one pixel over a map of 4 x 8 with 32 channels.
    windows = (
        f"asc_copy_l12l0a(a0, a1, 32, 32, 0, 0, 1, 1, 1, 1, 1, 1, false, false, false, false, 32); {multiply}"
    )
    # Of each four along K, B keeps the first or the second, and the last.
    left, kept = whole_numbers((16, 64), np.int8), whole_numbers((16, 32), np.int8, 1)
    sparse = np.zeros((16, 8, 8), np.int32)
    sparse[:, :, [0, 3, 5, 7]] = kept.reshape(16, 8, 4)
    q = np.concatenate(
        [as_nz(left).ravel(), kept.ravel(), np.full(128, 0b10_01_10_00, np.uint8).view(np.int8)]
    )
    table = {
        f"""asc_copy_gm2l1_nd2nz(a1, a, 1, 32, 32, 0, 32, 32, 1, 0); asc_copy_gm2l1_nd2nz(b1, b, 1, 32, 32, 0, 32, 32, 1, 0);
        asc_copy_l12l0a(a0, a1, 0, 2, 2, 0); asc_copy_l12l0a(a0 + 512, a1, 1, 2, 2, 0);
        asc_copy_l12l0b_trans(b0, b1, 0, 2, 2, 0, false, 0); asc_copy_l12l0b_trans(b0 + 512, b1, 1, 2, 2, 0, false, 0);
        asc_set_l0c_copy_params(1, 0, 0); {multiply}""": PRODUCT,
        f"""asc_copy_gm2l1((void*)table, (void*)bias, 128); asc_copy_l12bt(128, (float*)table, 0, 1, 2, 0, 0);
        asc_mmad((float*)(uint64_t(c0) | 128ULL << 32), a0, b0, 32, 32, 32, 0, false, true, false); {out}""": PRODUCT + BIAS,
        "asc_copy_l0c2gm((half*)c, c0, 32, 32, 32, 32, 0, F322F16, 1, false, false);": as_nz(np.maximum(PRODUCT + BIAS, 0).astype(np.float16)),
        "asc_copy_l12gm(c, a1, 2, 1, 31, 0);": A[0],
        "asc_copy_gm2l1(a1, a, 1, 2, 2, 0); asc_copy_l12gm(c, a1, 1, 32, 0, 0);": A.reshape(4, 256)[[1, 3]],
        f"asc_fill_value_config how; how.repeat = 1, how.blk_num = 4; asc_fill_l0a(a0, half(2), how); {multiply}": np.tile(2 * B.sum(0, np.float32), (32, 1)),
        f"""asc_copy_gm2l1_nd2nz(a1, a, 1, 32, 32, 0, 32, 32, 1, 0);
        asc_l13d_fmatrix_config map; map.config = 8 | 4 << 16; asc_set_l13d_fmatrix(map); {windows}""": PRODUCT,
        f"asc_set_l13d_size(1024); {windows}": np.tile(A[:, :16], 2).astype(np.float32) @ B,
        """asc_copy_gm2l1((void*)a1, (void*)q, 1664); int8_t* at = (int8_t*)a1;
        asc_copy_l12l0a((int8_t*)a0, at, 0, 2, 1, 0); asc_copy_l12l0b_sparse((int8_t*)b0, at + 1024, at + 1536, 0, 1);
        asc_mmad_sparse((int32_t*)c0, (int8_t*)a0, (int8_t*)b0, 16, 64, 16, 0, false, true);
        asc_copy_l0c2gm((int32_t*)c, (int32_t*)c0, 16, 16, 16, 16, 0, 0, 0, false, true);""": left.astype(np.int32) @ sparse.reshape(16, 64).T,
    }  # fmt: skip
    check(tmp_path, table, "Ascend910B1", q)


def test_the_950(tmp_path):
    def out(mode="NoQuant", kind="float", to="true", dn="false", stride=32):
        return f"asc_copy_l0c2gm(({kind}*)c, c0, 32, 32, {stride}, 32, 0, 0, 0, {mode}, 0, false, {to}, 0, 0, false, 0, false, false, false, {dn});"

    multiply = "asc_mmad(c0, a0, b0, 32, 32, 32, 0, false, false, true);"
    q = whole_numbers((32, 32), np.int8)
    exact = q.astype(np.int32) @ q.astype(np.int32)
    table = {
        f"""asc_set_gm2l1_nz_para(1 | 1 << 16 | 32ULL << 32); asc_set_l0c2gm_nz2nd(1, 0, 0);
        asc_copy_gm2l1_nd2nz(a1, a, 64, 0, 32, 32, 0, false); asc_copy_gm2l1_nd2nz(b1, b, 64, 0, 32, 32, 0, false);
        asc_copy_l12l0a(a0, a1, 0, 0, 2, 2, 2, 2); asc_copy_l12l0b_transpose(b0, b1, 0, 0, 2, 2, 2, 2); {multiply} {out()}""": PRODUCT,
        out(to="false", dn="true"): PRODUCT.T.copy(),
        out(to="false", stride=512): PRODUCT.reshape(32, 2, 16).transpose(1, 0, 2).copy(),
        f"asc_set_l0c_copy_prequant({word(0.25)}); {out('QF322FP8_PRE', 'fp8_e4m3fn_t')}": (PRODUCT / 4).astype("float8_e4m3fn"),
        f"""asc_copy_gm2l1(table, words, 1, 8, 0, 0, 0); asc_copy_l12fb(first, table, 1, 4, 0, 0); {out("VQF322F32_PRE")}""": PRODUCT * SCALES,
        f"""asc_copy_l12fb(scales, table, 1, 4, 0, 0); asc_copy_l12fb(first, a1, 1, 4, 0, 0);
        asc_set_l0c2gm_config(0, uint64_t(scales) / 128, false); {out("VQF322F32_PRE")}""": PRODUCT * SCALES,
        f"asc_copy_gm2l1_dn2nz(b1, b, 64, 0, 32, 32, 0, false); asc_copy_l12l0b(b0, b1, 0, 0, 2, 2, 2, 2); {multiply} {out()}": PRODUCT,
        # Strip by strip, with the loops and with the strides.
        f"""asc_set_gm2l1_loop_size(2, 1); asc_set_gm2l1_loop1_stride(32, 1024);
        asc_copy_gm2l1_align(a1, b, 32, 32, 0, 0, false, 0, 64, 32); asc_copy_l12l0a(a0, a1, 0, 0, 2, 2, 2, 2); {multiply} {out()}""": B.astype(np.float32) @ B,
        f"""asc_copy_gm2l1(a1, a, 32, 1, 0, 2, 1); asc_copy_gm2l1(a1 + 512, a + 16, 32, 1, 0, 2, 1);
        asc_copy_l12l0a(a0, a1, 0, 0, 2, 2, 2, 2); {multiply} {out()}""": PRODUCT,
        # The two fractals of B's square lie apart.
        """asc_copy_gm2l1(a1, q, 1, 32, 0, 0, 0); asc_copy_gm2l1(b1, q, 2, 16, 0, 16, 48);
        asc_copy_l12l0a((int8_t*)a0, (int8_t*)a1, 0, 0, 2, 1, 2, 2); asc_copy_l12l0b_trans((int8_t*)b0, (int8_t*)b1, 0, 1, 0, 0, 0, 2);
        asc_mmad((int32_t*)c0, (int8_t*)a0, (int8_t*)b0, 32, 32, 32, 0, false, false, true);
        asc_copy_l0c2gm((int32_t*)c, (int32_t*)c0, 32, 32, 32, 32, 0, 0, 0, 0, 0, false, true, 0, 0, false, 0, false, false, false, false);""": exact,
    }  # fmt: skip
    check(tmp_path, table, "Ascend950", q)


def test_the_310p_spreads_a_row_over_each_fractal(tmp_path):
    source = """
    __global__ __aicore__ void kernel(__gm__ float* bias, __gm__ float* c) {
        LocalTensor<float> row(TPosition::VECIN, 0, 32), c0(TPosition::CO1, 0, 512), ub(TPosition::VECOUT, 1024, 512);
        GlobalTensor<float> gm;
        gm.SetGlobalBuffer(bias), DataCopy(row, gm, 32), PipeBarrier<PIPE_ALL>();
        BroadCastVecToMM(c0, row, 2, 1, 0, 0), PipeBarrier<PIPE_ALL>();
        DataCopyEnhancedParams how;
        how.blockMode = BlockMode::BLOCK_MODE_MATRIX;
        DataCopy(ub, c0, DataCopyParams(1, 2, 0, 0), how), PipeBarrier<PIPE_ALL>();
        gm.SetGlobalBuffer(c), DataCopy(gm, ub, 512);
    }
    """
    result = run_cpp(tmp_path, source, {"bias": BIAS}, {"c": (np.float32, (2, 16, 16))}, soc="Ascend310P3")
    assert errors(result) == []
    np.testing.assert_array_equal(result.outputs["c"], BIAS.reshape(2, 1, 16).repeat(16, 1))


def test_arrays_have_bounds_and_must_fit(tmp_path):
    source = """
    #include "c_api/asc_simd.h"
    __global__ __cube__ void kernel(__gm__ half* a) {
        __cbuf__ half first[16], second[16];
        asc_copy_gm2l1(first, a, 64);
        __ca__ half large[32768], more[1];
    }
    """
    result = run_cpp(tmp_path, source, {"a": A}, {})
    assert [(each.kind, each.line) for each in result.findings] == [("out-of-bounds", 6), ("capacity", 7)]
    assert "with more, the __ca__ arrays need 65538 bytes" in result.findings[1].message

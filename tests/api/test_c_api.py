"""The asc_* C API. Each statement of a table reads `a` and `b`, and writes its own row of the output."""

# ruff: noqa: E501  (lines of C++)
import numpy as np

from tests.emulator.harness import errors, run_cpp

A, B = np.linspace(-7.75, 8, 64, dtype=np.float32), np.arange(1, 65, dtype=np.float32)
BITS = np.packbits(A < 1, bitorder="little")
KERNEL = """
#include "c_api/asc_simd.h"
{functions}
__global__ __vector__ void kernel(__gm__ float* x, __gm__ uint8_t* out) {{
    asc_init();
    __ubuf__ float a[128], y[64];
    __ubuf__ float* b = a + 64;
    asc_copy_gm2ub_sync(a, x, 512);
{rows}
}}
"""
AS = "#define AS(T) ((__ubuf__ T*)y)"
FULL = "asc_set_vector_mask(-1, -1);"
ON_910B = {
    "asc_sub(y, a, b, 10);": A[:10] - B[:10],
    f"{FULL} asc_div(y, a, b, 1, 1, 1, 0, 8, 8, 8);": A / np.tile(B[:8], 8),
    "asc_copy_sync(y, b, 64); asc_fma(y, a, b, 64);": A * B + B,
    "asc_copy_sync(y, a, 64); asc_mul_add(y, a, b, 64);": A * A + B,
    "asc_sub_scalar(y, a, 2, 33);": A[:33] - 2,
    "asc_duplicate_sync(y, 1.0f, 64); asc_axpy(y, a, 3.0f, 64);": 3 * A + 1,
    "asc_sqrt(y, b, 64);": np.sqrt(B),
    "asc_float2int32_rd(AS(int32_t), a, 64);": np.floor(A).astype(np.int32),
    "asc_float2half_rz(AS(half), a, 64);": A.astype(np.float16),
    "asc_float2int64_ru(AS(int64_t), a, 20);": np.ceil(A[:20]).astype(np.int64),
    f"{FULL} asc_lt_scalar(AS(uint8_t), a, 1.0f, 1, 1, 1, 8, 8);": BITS,
    "asc_repeat_reduce_sum(y, a, 128);": np.float32([A.sum(), B.sum()]),
    "asc_datablock_reduce_max(y, b, 64);": B[7::8],
    "asc_repeat_reduce_min_only_value(y, b, 64);": B[:1],
    "asc_brcb(y, b, 1, 8, 1);": np.repeat(B[:8], 8),
    f"{FULL} asc_reduce(y, a, a, 1, 1, 2, 8, 0);": A[1::2].copy(),
    "__ubuf__ float* lists[] = {a, b, a, a}; asc_mrgsort4(y, lists, 1, 1, 1, 0, 0, false, 3);": np.r_[
        B[:2], A[:2]
    ],
    "asc_copy_ub2ub(y, a, 2, 1, 7, 0);": np.r_[A[:8], B[:8]],
    "asc_set_copy_pad_val(9.0f); asc_copy_gm2ub_align(y, x, 1, 20, 1, 2, 0, 0);": np.float32(
        [9, *A[:5], 9, 9]
    ),
}
REGISTERS = {
    "asc_sub(r, p, q, all);": A - B,
    "uint32_t n = 5; asc_mul_scalar(r, p, 2.0f, asc_update_mask_b32(n));": np.pad(2 * A[:5], (0, 59)),
    "vector_bool m; asc_lt_scalar(m, p, 0.0f, all); asc_select(r, q, p, m);": np.where(A < 0, B, A),
    "vector_bool m; asc_gt(m, p, q, all); asc_not(m, m, all); asc_floor(r, p, m);": np.floor(A),
    "asc_reduce_sum(r, q, all); asc_duplicate(r, r, all);": np.full(64, B.sum()),
    "asc_loadalign_brc(r, a, 65);": np.full(64, B[1]),
    "asc_loadalign_postupdate(r, a, 8); asc_loadalign(r, a);": np.r_[A[8:], B[:8]],
    "asc_loadalign_deintlv(p, r, a);": np.r_[A, B][1::2].copy(),
    "asc_load(r, a + 3);": np.r_[A[3:], B[:3]],
    "asc_arange(r, 2.0f);": B + 1,
    "vector_half h; asc_float2half_rn_v2(h, p, all); asc_half2float_v2(r, h, asc_create_mask_b16(PAT_ALL));": A,
    "vector_fp8_e5m2_t e; asc_float2e5m2_rn(e, q, all); asc_e5m22float(r, e, all);": B.astype(
        "float8_e5m2"
    ).astype(np.float32),
    "vector_int32_t i; asc_arange_descend(i, 0); asc_gather(r, a, (vector_uint32_t&)i, all);": A[::-1].copy(),
    "for (uint16_t i = 0; i < 2; i++) { for (uint16_t j = 0; j < 3; ++j) { asc_loadalign(r, a, asc_update_addr_reg_b32(16, 8)); } }": np.r_[
        A[32:], B[:32]
    ],
    "asc_loadalign_brc_v2(r, a, 8);": np.tile(A[8:16], 8),
}
COPIES_ON_950 = {
    "asc_set_gm2ub_loop_size(2, 2); asc_set_gm2ub_loop1_stride(256, 32); asc_set_gm2ub_loop2_stride(64, 64);"
    " asc_copy_gm2ub_align(y, x, 32); asc_set_gm2ub_loop_size(1, 1);": np.r_[
        A[:8], B[:8], A[16:24], B[16:24]
    ],
    "asc_set_ndim_loop0_stride(1, 64); asc_set_ndim_loop1_stride(3, 1); asc_set_ndim_pad_value(9.0f);"
    " asc_ndim_pad_count_config pads; pads.loop1_rp_count = 1; asc_set_ndim_pad_count(pads);"
    " asc_ndim_copy_gm2ub(y, x, 2, 7, 1, 1, 1, 1, 0, true, 0);": np.pad(
        np.c_[A[:7], B[:7]], ((0, 1), (1, 0)), constant_values=9
    ).ravel(),
    "auto n = (__gm__ uint32_t*)(out + 256 * ROW + 128); asc_store_dev(n, 1); asc_atomic_exch(n, 12); asc_atomic_xor(n, 10); asc_atomic_dec(n, 9);"
    " AS(uint32_t)[0] = asc_atomic_sub(n, 1);": np.uint32([5]),
    "asc_copy_gm2ub(y, x, 2, 32, 256, 32);": np.r_[A[:8], B[:8]],
    "asc_copy_gm2ub_align(y, x, 2, 12, 0, 0, false, asc_load_l2_cache_mode::NOTALLOC_KEEP, 256, 12);": np.r_[
        A[:3], B[:3]
    ],
    "asc_set_copy_pad_val(9.0f); asc_copy_gm2ub_align(y, x, 1, 20, 1, 2, true, 0, 0, 0);": np.float32(
        [9, *A[:5], 9, 9]
    ),
}


def check(folder, table, soc, functions=""):
    rows = "\n".join(
        f"{statement.replace('ROW', str(row))} asc_sync(); asc_copy_ub2gm_align_sync(out + {256 * row}, AS(uint8_t), {expected.nbytes});"
        for row, (statement, expected) in enumerate(table.items())
    )
    source = KERNEL.format(functions=f"{AS}\n{functions}", rows=rows)
    result = run_cpp(folder, source, {"x": np.r_[A, B]}, {"out": (np.uint8, (len(table), 256))}, soc=soc)
    assert errors(result) == []
    for row, (statement, expected) in zip(result.outputs["out"], table.items(), strict=True):
        np.testing.assert_array_equal(row[: expected.nbytes].view(expected.dtype), expected, statement)


def test_vector_calls_of_the_910b(tmp_path):
    check(tmp_path, ON_910B, "Ascend910B1")


def test_register_calls_and_copies_of_the_950(tmp_path):
    functions = "\n".join(
        f"""__simd_vf__ inline void step{number}(__ubuf__ float* a, __ubuf__ float* y) {{
            vector_float p, q, r; vector_bool all = asc_create_mask_b32(PAT_ALL);
            asc_loadalign(p, a), asc_loadalign(q, a, 64); {body} asc_storealign(y, r, all); }}"""
        for number, body in enumerate(REGISTERS)
    )
    calls = {f"asc_vf_call<step{number}>(a, y);": each for number, each in enumerate(REGISTERS.values())}
    check(tmp_path, calls | COPIES_ON_950, "Ascend950", functions)


def run_rows(folder, rows):
    return run_cpp(
        folder, KERNEL.format(functions="", rows=rows), {"x": np.r_[A, B]}, {"out": (np.uint8, 256)}
    )


def test_a_missing_wait_is_a_race_on_the_kernels_line(tmp_path):
    copy = "asc_copy_ub2gm(out, y, 256);"
    assert ("pipe-race", copy) in errors(run_rows(tmp_path, f"asc_add(y, a, b, 64);\n{copy}"))


def test_a_call_without_an_instruction_is_refused_by_name(tmp_path):
    (finding,) = run_rows(tmp_path, "asc_vdeq_int162b8_h(y, a, 64);").findings
    assert finding.kind == "unsupported"
    assert "asc_vdeq_int162b8_h" in finding.message

"""On the 950 the cores of a block write to each other's UB and L1, and share the SSBuffer."""

# ruff: noqa: E501  (lines of C++)
import numpy as np
import pytest

from tests.cube.test_raw_path import as_nz, whole_numbers
from tests.emulator.harness import errors, run_cpp

A, B = whole_numbers((32, 16), np.float16), whole_numbers((32, 16), np.float16, 1)
PRODUCT = A.astype(np.float32) @ B.astype(np.float32).T
# Each vector core brings half of A. The cube core multiplies, and gives each a part of the result.
KERNEL = """
#include "c_api/asc_simd.h"
enum Case { BY_ROWS, BY_COLUMNS, FROM_L1, NO_WAIT_FOR_A, NO_WAIT_FOR_C, WRONG_PIPE, EARLY_SCALAR, ONE_CORE_ONLY, TOO_WIDE, NOT_TO_UB, STILL_IN_USE };
constexpr FixpipeConfig TO_UB = {CO2Layout::ROW_MAJOR, true};
__simd_vf__ inline void twice(__ubuf__ float* at) {
    Reg::RegTensor<float> r;
    auto all = Reg::CreateMask<float>();
    for (uint16_t i = 0; i < 8; i++) {
        Reg::LoadAlign(r, at + 64 * i); // load
        Reg::Add(r, r, r, all), Reg::StoreAlign(at + 64 * i, r, all);
    }
}
__global__ __mix__(1, 2) void kernel(__gm__ half* a, __gm__ half* b, __gm__ float* c, int which) {
    TPipe pipe;
    TBuf<> result, staged;
    pipe.InitBuffer(result, 2048), pipe.InitBuffer(staged, 512);
    LocalTensor<half> a1(TPosition::A1, 0, 512), b1(TPosition::B1, 1024, 512), a0(TPosition::A2, 0, 512), b0(TPosition::B2, 0, 512);
    LocalTensor<float> c0(TPosition::CO1, 0, 1024), ub = result.Get<float>();
    GlobalTensor<half> gm;
    if ASCEND_IS_AIC {
        gm.SetGlobalBuffer(b), DataCopy(b1, gm, 512), PipeBarrier<PIPE_ALL>();
        if (which != NO_WAIT_FOR_A) CrossCoreWaitFlag<4, PIPE_MTE1>(0), CrossCoreWaitFlag<4, PIPE_MTE1>(16);
        else CrossCoreWaitFlag<4, PIPE_FIX>(0), CrossCoreWaitFlag<4, PIPE_FIX>(16);
        LoadData(a0, a1, LoadData2DParamsV2(0, 0, 2, 1, 2, 2, false, 0)); // a
        LoadData(b0, b1, LoadData2DParamsV2(0, 0, 2, 1, 2, 2, false, 0)), PipeBarrier<PIPE_ALL>();
        Mmad(c0, a0, b0, MmadParams(32, 32, 16, 0, false, true)), PipeBarrier<PIPE_ALL>();
        FixpipeParamsArch3510<> params(32, which == ONE_CORE_ONLY ? 16 : 32, 32, which == BY_COLUMNS ? 16 : which == TOO_WIDE ? 40 : 32);
        params.dualDstCtl = which == ONE_CORE_ONLY ? 0 : which == BY_COLUMNS ? 2 : 1;
        if (which == NOT_TO_UB) Fixpipe(ub, c0, params); // plain
        Fixpipe<float, float, TO_UB>(ub, c0, params); // drain
        if (which == FROM_L1) PipeBarrier<PIPE_ALL>(), DataCopyL1ToUB<half, 1>(ub.ReinterpretCast<half>(), b1, 16), PipeBarrier<PIPE_ALL>();
        *reinterpret_cast<__ssbuf__ int*>(64) = 512; // tell
        if (which == WRONG_PIPE) CrossCoreSetFlag<4, PIPE_MTE2>(1), CrossCoreSetFlag<4, PIPE_MTE2>(17);
        if (which == WRONG_PIPE) return;
        CrossCoreSetFlag<4, PIPE_FIX>(1), CrossCoreSetFlag<4, PIPE_FIX>(17);
    } else {
        int me = GetSubBlockIdx();
        gm.SetGlobalBuffer(a + 256 * me), DataCopy(staged.Get<half>(), gm, 256), PipeBarrier<PIPE_ALL>();
        DataCopy(a1[256 * me], staged.Get<half>(), 256);
        asc_sync_intra_arrive(PIPE_MTE3, 0);
        if (which == STILL_IN_USE) ub.SetValue(0, 1);
        if (which == NO_WAIT_FOR_C || which == EARLY_SCALAR) CrossCoreWaitFlag<4, PIPE_MTE2>(1);
        else asc_sync_intra_wait(PIPE_S, 1);
        int count = which == NO_WAIT_FOR_C ? 512 : ((__ssbuf__ int*)GetSsbufBaseAddr())[16]; // hear
        if (which == EARLY_SCALAR) return;
        if (which != FROM_L1) asc_vf_call<twice>((__ubuf__ float*)ub.GetPhyAddr());
        PipeBarrier<PIPE_ALL>();
        GlobalTensor<float> out;
        out.SetGlobalBuffer(c + 512 * GetBlockIdx()), DataCopy(out, ub, count);
    }
}
"""
CASES = [each.strip() for each in KERNEL.partition("{")[2].partition("}")[0].split(",")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")

    def one(case, block_dim=1):
        outputs = {"c": (np.float32, (block_dim, 2, 512))}
        options = {"soc": "Ascend950", "kernel_args": [CASES.index(case)], "block_dim": block_dim}
        return run_cpp(folder, KERNEL, {"a": as_nz(A), "b": as_nz(B)}, outputs, **options)

    return one


@pytest.mark.parametrize(("case", "axis"), [("BY_ROWS", 0), ("BY_COLUMNS", 1)])
def test_each_vector_core_gets_its_half(run, case, axis):
    result = run(case, block_dim=3)
    assert not result.findings
    halves = [2 * each.ravel() for each in np.split(PRODUCT, 2, axis)]
    np.testing.assert_array_equal(result.outputs["c"], [halves] * 3)


def test_a_copy_from_l1_goes_to_the_vector_core_that_it_names(run):
    result = run("FROM_L1")
    assert not result.findings
    first, second = result.outputs["c"][0]
    np.testing.assert_array_equal(first, PRODUCT[:16].ravel())
    np.testing.assert_array_equal(second[:8].view(np.float16), B[0])


@pytest.mark.parametrize(
    ("case", "kind", "mark"),
    [
        ("NO_WAIT_FOR_A", "core-race", "a"),
        ("NO_WAIT_FOR_C", "core-race", "load"),
        ("WRONG_PIPE", "core-race", "load"),
        ("EARLY_SCALAR", "core-race", "hear"),
        ("STILL_IN_USE", "core-race", "drain"),
        ("ONE_CORE_ONLY", "uninitialized", "load"),
        ("TOO_WIDE", "out-of-bounds", "drain"),
        ("NOT_TO_UB", "invalid-argument", "plain"),
    ],
)
def test_a_fault_is_found_on_its_line(run, case, kind, mark):
    assert (kind, mark) in [(found, line.rpartition("// ")[2]) for found, line in errors(run(case))]

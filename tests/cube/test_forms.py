"""Further forms of the cube's loads and of Fixpipe. Each leads to a product that NumPy gives directly."""

# ruff: noqa: E501  (lines of C++)
import numpy as np
import pytest

from tests.cube.test_raw_path import as_nz, whole_numbers
from tests.emulator.harness import run_cpp

A, B = whole_numbers((64, 64), np.float16), whole_numbers((64, 64), np.float16, 1)
KERNEL = """
__global__ __cube__ void kernel(GM_ADDR a_, GM_ADDR b_, GM_ADDR c_, int which) {
    auto a = ututil::global_as<half>(a_), b = ututil::global_as<half>(b_);
    auto c = ututil::global_as<float>(c_);
    LocalTensor<half> a1(TPosition::A1, 0, 4096), b1(TPosition::B1, 8192, 4096), a2(TPosition::A2, 0, 4096), b2(TPosition::B2, 0, 4096);
    LocalTensor<float> l0c(TPosition::CO1, 0, 4096);
    // As a map of 1 x 64 points with 64 channels, a matrix in Nz unrolls into itself.
    const uint8_t pads[4] = {};
    auto part = [&](int rows, int columns, bool transposed = false, int firstRow = 0) {
        return LoadData3DParamsV2<half>(pads, 1, 64, 64, columns, rows, 0, firstRow, 1, 1, 1, 1, 1, 1, transposed, false, 0);
    };
    auto then = [] { PipeBarrier<PIPE_ALL>(); };
    auto multiply = [&] { then(), Mmad(l0c, a2, b2, MmadParams(32, 32, 32, 0, false, true)), then(); };
    auto finish = [&] { multiply(), Fixpipe(c, l0c, FixpipeParamsV220(32, 32, 32, 32)); };
    DataCopy(a1, a, Nd2NzParams(1, 64, 64, 0, 64, 64, 1, 0)), DataCopy(b1, b, Nd2NzParams(1, 64, 64, 0, 64, 64, 1, 0)), then();
    LoadData(b2, b1, part(32, 32, true)), then();
    %s
}
"""
RIGHT, ODD = B[:32, :32].astype(float), np.r_[0:16, 32:48]
ON_BOTH = {
    "LoadData(a2, a1, part(32, 32, false, 16)), finish();": A[16:48, :32] @ RIGHT,
    "LoadData(a2, a1, part(32, 32, true, 16)), finish();": A[16:48, :32].T @ RIGHT,
    "LoadData3DParamsV2Pro p; p.channelSize = 64, p.extConfig = 32 | 32 << 16 | 16ULL << 32 | 32ULL << 48; LoadData(a2, a1, p), finish();": A[
        32:, 16:48
    ]
    @ RIGHT,
}
FORMS = {
    "910B1": ON_BOTH | {
        "SetLoadDataRepeat({2, 2, 0}), LoadData(a2, a1, part(16, 32)), finish();": A[ODD, :32] @ RIGHT,
        "SetLoadDataRepeat({2, 2, 1}), LoadData(a2, a1, part(32, 16, true)), finish();": A[:32, ODD].T @ RIGHT,
        "LoadData(a2, a1, part(32, 32)), multiply(); Fixpipe(c, l0c, FixpipeParams<float>(2, 64, 0, 0));": as_nz(A[:32, :32] @ RIGHT, 16),
        "LoadData(a2, a1, part(32, 32)), multiply(); FixpipeParams<float> p(2, 64, 0, 32); p.nz2ndParams = {true, 1, 0, 0, 32}, p.reluEn = true; Fixpipe(c, l0c, p);": np.maximum(A[:32, :32] @ RIGHT, 0),
    },
    "950": ON_BOTH | {
        "SetLoadDataRepeatWithStride({2, 2, 0, 2}), LoadDataWithStride(a2, a1, part(16, 32)), finish();": A[ODD, :32] @ RIGHT,
        "SetLoadDataRepeatWithStride({2, 2, 1, 2}), LoadDataWithStride(a2, a1, part(32, 16)), finish();": A[:32, ODD] @ RIGHT,
        "DataCopy(a1, a, Dn2NzParams(1, 64, 32, 0, 64, 64, 1, 0)), then(), LoadData(a2, a1, part(32, 32, false, 32)), finish();": A.T[32:, :32] @ RIGHT,
        "Load2DBitModeParam p; p.SetMStartPosition(1), p.SetKStartPosition(2), p.SetMStep(2), p.SetKStep(2), p.SetConfig1(4 | 2 << 16); LoadData<TPosition::A2, TPosition::A1, half>(a2, a1, p), finish();": A[16:48, 32:] @ RIGHT,
        "Load3DBitModeParam p(part(32, 32)); p.SetKStartPt(32); SetLoadDataRepeatWithStride({0, 1, 0, 2}); LoadData<TPosition::A2, TPosition::A1, half>(a2, a1, p), finish();": A[:32, 32:] @ RIGHT,
        "Load3DBitModeParam p; p.SetConfig0(32 | 32 << 16), p.SetConfig1(1 | 1 << 6 | 1 << 12 | 1 << 20 | 1ULL << 46 | 64ULL << 48); SetLoadDataRepeatWithStride({0, 1, 0, 2}); LoadData<TPosition::A2, TPosition::A1, half>(a2, a1, p), finish();": A[:32, :32].T @ RIGHT,
        "LoadData(a2, a1, part(32, 32)), multiply(); MmadBitModeParams p; p.SetM(32), p.SetN(32), p.SetK(16), p.SetCmatrixInitVal(true); Mmad(l0c, a2, b2, p), then(), Fixpipe(c, l0c, FixpipeParamsV220(32, 32, 32, 32));": A[:32, :16] @ RIGHT[:16],
    },
}  # fmt: skip


@pytest.mark.parametrize("soc", FORMS)
def test_each_form_leads_to_its_product(tmp_path, soc):
    source = KERNEL % "\n".join(
        f"if (which == {index}) {{ {code} }}" for index, code in enumerate(FORMS[soc])
    )
    for index, (code, expected) in enumerate(FORMS[soc].items()):
        outputs = {"c": ("float32", expected.shape)}
        result = run_cpp(tmp_path, source, {"a": A, "b": B}, outputs, soc=soc, kernel_args=[index])
        assert result.findings == [], code
        np.testing.assert_array_equal(result.outputs["c"], expected, code)

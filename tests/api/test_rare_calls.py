"""Vector calls and spellings that few kernels use."""

# ruff: noqa: E501  (lines of C++)
import math

import numpy as np

from tests.emulator.harness import run_cpp

X = np.array([1, 0.5, 2, 100, -0.5, -2.5, 0.01, 3] * 4, np.float32)
W = np.array([0, 1, -2, 0] * 8, np.float32)
SLOPES = [(math.lgamma(each + 1e-6) - math.lgamma(each - 1e-6)) / 2e-6 for each in X.tolist()]
CALLS = {
    "Digamma(y, x, 32);": np.array(SLOPES, np.float32),
    "FusedAbsSub(y, x, w, 32);": abs(X - W),
    "FusedExpSub(y, w, x, 4);": np.exp(W - X)[:4],
    "Abs(y, x.ReinterpretCast<complex64>(), 16);": np.hypot(X[::2], X[1::2]),
    "LogicalAnds(truths, w, 3.0f, 32);": W != 0,
    "LogicalOrs(truths, 0.0f, w, 32);": W != 0,
    "LogicalOrs(truths, w, x, 32);": X != 0,
    "LogicalAnds<first>(truths, w, x, 32);": X == 0,
    "CompareScalar(y.ReinterpretCast<uint8_t>(), 0.5f, w, CMPMODE::LT, 64);": np.packbits(W > 0.5, bitorder="little"),
    "TopK<float, false, false, false, TopKMode::TOPK_NORMAL, least>(y, order, x, order, {}, 8, {1}, {1, 32, 32}, true);": np.sort(X)[:8],
    "SetSaturationStrategy<OverrideStrategy::USE_API>(); Duplicate(y, GetCtrlSpr<60, 60>() + 2 * int(GetSaturationStrategy()) + 5, 1);": np.float32([5]),
    "ResetMask(), vaddrelu(Y, at(x), at(w), 1, 1, 1, 1, 8, 8, 8);": np.maximum(X + W, 0),
    "vsubrelu(Y, at(x), at(w), 1, 1, 1, 1, 8, 8, 8);": np.maximum(X - W, 0),
    "vcopy(Y, at(x), 1, 1, 1, 8, 8), PipeBarrier<PIPE_V>(), vmaddrelu(Y, at(x), at(w), 1, 1, 1, 1, 8, 8, 8);": np.maximum(X * X + W, 0),
    "vshr((uint32_t*)Y, (uint32_t*)at(x), 23, 1, 1, 1, 8, 8);": X.view(np.uint32) >> 23,
    "vconv_f322f32f(Y, at(x), 1, 1, 1, 8, 8);": np.floor(X),
    "vconv_f322s64a((int64_t*)Y, at(x), 1, 1, 1, 8, 4);": np.trunc(X + np.copysign(0.5, X)).astype(np.int64)[:16],
    "vbitsort(Y, at(x), (uint32_t*)at(x), 1);": np.repeat(np.sort(X)[::-1], 2)[:32],
    "x[8].SetUserTag(7), Duplicate(y, buffer.Get<float>().GetUserTag(), 1);": np.float32([7]),
    "Duplicate(y, int(LayoutZMrgZRndASatS.roundMode == RoundMode::CAST_ROUND) + sizeof(float8_e4m3_t), 1);": np.float32([2]),
}  # fmt: skip
KERNEL = """
constexpr LogicalAndsConfig first = {false, 0};
constexpr TopKConfig least = {TopKAlgo::RADIX_SELECT, TopKOrder::SMALLEST};
__global__ __aicore__ void kernel(GM_ADDR x_, GM_ADDR w_, GM_ADDR y_, int which) {
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 1024);
    auto x = buffer.Get<float>(), w = x[64], y = x[128];
    auto order = x[192].ReinterpretCast<int32_t>();
    auto truths = y.ReinterpretCast<bool>();
    auto at = [](auto tensor) { return (float*)tensor.GetPhyAddr(); };
    auto Y = at(y);
    Duplicate(x, 0, 256), PipeBarrier<PIPE_ALL>();
    DataCopy(x, ututil::global_as<float>(x_), 32), DataCopy(w, ututil::global_as<float>(w_), 32), PipeBarrier<PIPE_ALL>();
    %s
    PipeBarrier<PIPE_ALL>(), DataCopy(ututil::global_as<float>(y_), y, 32);
}
"""


def test_each_call_gives_its_values(tmp_path):
    source = KERNEL % "\n".join(f"if (which == {index}) {{ {code} }}" for index, code in enumerate(CALLS))
    for index, (code, expected) in enumerate(CALLS.items()):
        result = run_cpp(
            tmp_path, source, {"x": X, "w": W}, {"y": ("float32", 32)}, soc="950", kernel_args=[index]
        )
        assert result.findings == [], code
        np.testing.assert_allclose(
            result.outputs["y"].view(expected.dtype)[: len(expected)], expected, 2e-6, err_msg=code
        )

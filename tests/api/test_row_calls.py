"""The library's normalisations, scans and quantisation, and blocks that take turns."""

# ruff: noqa: E501  (a C++ statement reads best on one line)

import numpy as np
import pytest

from tests.api.bench import full, kinds, run
from tests.api.test_headers import INPUTS, check_rows
from tests.emulator.harness import errors, run_cpp
from ututil import ascendc as ac

a, b, h, i = (INPUTS[name].astype(float) for name in "abhi")
x, gamma, beta = a[:32].reshape(2, 16)[:, :13], b[:13], b[16:29]
mean, variance = x.mean(1, keepdims=True), x.var(1, keepdims=True)
standard = (x - mean) / np.sqrt(variance + 0.5)
bytes_ = INPUTS["i"].view("i1").astype(float)
words = INPUTS["at"].astype(float)
ranked = np.argsort(-a[:64].reshape(2, 32), kind="stable")[:, :3]
lowest = np.argsort(a[:64].reshape(2, 32), kind="stable")[:, :3]
TIDY = "for (int row : {0, 16}) Duplicate(y[row + 8], 0.0f, pad, 1, 1, 8)"
PAD = "uint64_t pad[2] = {0xE0, 0}"
INTS = "auto ints = at.ReinterpretCast<int32_t>()"
BYTES = "auto bytes = i.ReinterpretCast<int8_t>(); bytes.SetSize(64)"


def padded(rows, pitch):
    return np.pad(rows, ((0, 0), (0, pitch - rows.shape[1]))).ravel()


def joined(*parts):
    return np.concatenate([np.pad(np.ravel(part), (0, -np.size(part) % 8)) for part in parts])


ROWS = [
    (f"{PAD}; RmsNormTiling t{{1, 2, 16, 13}}; RmsNorm(y, a, b, tmp, 0.5f, t); {TIDY}", padded(x / np.sqrt((x * x).mean(1, keepdims=True) + 0.5) * gamma, 16), "f4"),
    (f"{PAD}; LayerNormTiling t{{2, 1, 16, 13}}; LayerNorm(y, y[32], y[40], a, b, b[16], 0.5f, t); {TIDY}", joined(padded(standard * gamma + beta, 16), mean, variance), "f4"),
    (f"{PAD}; static constexpr LayerNormConfig c = {{false, true}}; LayerNorm<float, float, false, c>(y, y[32], y[40], a, {{}}, b[16], 0.5f, tmp, {{2, 13, 16}}, {{2, 13}}); {TIDY}", joined(padded(standard + beta, 16), mean, (variance + 0.5) ** -0.5), "f4"),
    (f"{PAD}; Normalize(y, y[32], b[32], b[40], a, b, b[16], 0.5f, {{2, 13, 16}}); {TIDY}", joined(padded((x - b[32:34, None]) / np.sqrt(b[40:42, None] + 0.5) * gamma + beta, 16), (b[40:42] + 0.5) ** -0.5), "f4"),
    ("CumSum(y, y[16], a, tmp, {2, 8})", joined(a[:16].reshape(2, 8).cumsum(1), a[8:16].cumsum()), "f4"),
    ("static constexpr CumSumConfig c = {false}; CumSum<float, c>(y, {}, a, {2, 8})", joined(a[:8], a[:8] + a[8:16]), "f4"),
    ("TopK(y, work.ReinterpretCast<int32_t>(), a, {}, {}, tmp, 3, {1}, {2, 32, 32})", padded(-np.sort(-a[:64].reshape(2, 32))[:, :3], 8), "f4"),
    (f"{INTS}; TopK<float, true>(work, yi, a, ints, {{}}, 3, {{1}}, {{2, 32, 32}})", padded(words[ranked], 8), "i4"),
    ("TopK<float, false, false, false, TopKMode::TOPK_NSMALL>(work, yi, a, {}, {}, 3, {1}, {2, 32, 32}, false)", lowest.ravel(), "i4"),
    ("auto done = tmp.ReinterpretCast<bool>(); done.SetValue(0, false); done.SetValue(1, true); TopK<float, false, true>(work, yi, a, {}, done, 3, {1}, {2, 32, 32})", joined(ranked[0], [32] * 3), "i4"),
    ("AscendQuant(yc, h, 256.0f, -0.0f, 64)", np.minimum(np.rint(h[:64] * 256), 127), "i1"),
    ("Duplicate(work, 4.0f, 32); Duplicate(work[32], 2.0f, 32); Duplicate(work[64], -3.0f, 64); Cast(work[128], i, RoundMode::CAST_NONE, 128); AscendQuant(yc, work[128], tmp, work, work[64], 64, 64, 128)", np.minimum(i[:128] * np.tile(np.repeat([4, 2], 32), 2) - 3, 127), "i1"),
    (f"{INTS}; AscendDequant(y, ints, b, {{2, 8, 5}})", padded(words[:16].reshape(2, 8)[:, :5] * b[:5], 8), "f4"),
    (f"{INTS}; AscendDequant(y, ints, b, tmp, {{1, 16, 8}}); AscendDequant(y[16], ints, 0.5f, {{1, 8, 8}})", joined(words[:16] * np.tile(b[:8], 2), words[:8] / 2), "f4"),
    (f"{BYTES}; AscendAntiQuant<int8_t, half, false>(yh, bytes, h, h[32], tmp, 4, {{2, 16, 2, 16}})", (bytes_[:64].reshape(2, 2, 16) + h[:32].reshape(2, 1, 16)) * h[32:64].reshape(2, 1, 16), "f2"),
    (f"{BYTES}; AscendAntiQuant<int8_t, half, true>(yh, bytes, h, 32, {{0, 0, 2, 2}})", bytes_[:64].reshape(4, 16) * h[:4, None], "f2"),
    (f"{BYTES}; AscendAntiQuant<int8_t, half, false>(yh, bytes, half(1), half(2), 2)", (bytes_[:64] + 1) * 2, "f2"),
    ("Adds(y, a, 0.0f, 16); Duplicate(work, 2.0f, 8); Duplicate(work[8], 1.0f, 8); y.SetValue(16, AdjustSoftMaxRes(y, work, 0x3f800000, 9.0f, {2, 8, 2, 8}))", [*a[:8], *[9] * 8, 1], "f4"),
]  # fmt: skip


def test_each_call_leaves_what_it_should(tmp_path):
    check_rows(tmp_path, "910B1", [(text, np.ravel(values), dtype, 2e-3) for text, values, dtype in ROWS])


@pytest.mark.parametrize(
    "calls",
    [
        lambda t: ac.RmsNorm(t.y, t.x, t.x, 0.5, ac.LayerNormPara(0, 0, 0)),
        lambda t: ac.CumSum(t.y, t.y, t.x, ac.CumSumInfo(2, 5)),
        lambda t: ac.TopK(t.y, t.y, t.x, t.x, t.x, 9, ac.TopKInfo(1, 32, 8)),
        lambda t: ac.AscendDequant(t.y, t.x, 1.0, ac.DequantParams(1, 8, 9)),
        lambda t: ac.WaitPreBlock(t.gm.x, t.y),
    ],
)
def test_a_call_that_the_reference_forbids(calls):
    assert kinds(run(calls, x=full("f4", 32), y=full("f4", 32))) == ["invalid-argument"]


IN_TURN = """
    __global__ __aicore__ void k(GM_ADDR z, GM_ADDR workspace, int steps) {
        TPipe pipe;
        TBuf<> buffer;
        pipe.InitBuffer(buffer, 160);
        GlobalTensor<int32_t> gm;
        gm.SetGlobalBuffer((__gm__ int32_t*)workspace);
        auto* total = (__gm__ int32_t*)z;
        WaitPreTaskEnd();
        InitDetermineComputeWorkspace(gm, buffer.Get<int32_t>());
        if (steps & 1) WaitPreBlock(gm, buffer.Get<int32_t>());
        int32_t before = GetBlockIdx() ? ReadGmByPassDCache(total + GetBlockIdx() - 1) : 0;
        WriteGmByPassDCache(total + GetBlockIdx(), before + 10);
        DataSyncBarrier<MemDsbT::DDR>();
        if (steps & 2) NotifyNextBlock(gm, buffer.Get<int32_t>());
        SetNextTaskStart();
    }
"""


@pytest.mark.parametrize(("steps", "found"), [(3, []), (2, ["core-race"]), (1, ["deadlock"])])
def test_blocks_take_turns_and_share_a_cache_line(tmp_path, steps, found):
    result = run_cpp(tmp_path, IN_TURN, {}, {"z": ("i4", 4)}, block_dim=4, workspace=128, kernel_args=[steps])
    assert [kind for kind, _ in errors(result)] == found
    assert found or result.outputs["z"].tolist() == [10, 20, 30, 40]


def test_a_turn_orders_the_pipes_at_both_ends():
    def calls(t):
        ac.InitDetermineComputeWorkspace(t.gm.flags, t.flags)
        ac.DataCopy(t.y, t.gm.x, 8)
        ac.WaitPreBlock(t.gm.flags, t.flags)
        ac.Adds(t.x, t.y, 1.0, 8)
        ac.NotifyNextBlock(t.gm.flags, t.flags)
        ac.DataCopy(t.y, t.gm.y, 8)

    assert kinds(run(calls, x=full("f4", 8), y=full("f4", 8, 1), flags=full("i4", 16))) == []

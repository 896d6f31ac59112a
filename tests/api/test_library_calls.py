"""Welford's method, the further normalisations, SoftmaxFlashV3, changes of layout, and quantising by a policy."""

# ruff: noqa: E501  (a C++ statement reads best on one line)

import itertools

import ml_dtypes
import numpy as np
import pytest

from tests.api.bench import clean, full, random, same
from tests.api.test_headers import INPUTS, check_rows
from tests.api.test_row_calls import joined
from tests.host.projects import CHIP, EMPTY_KERNEL, launch, op_def, tiling, write
from ututil import ascendc as ac
from ututil_simulators.host import apply_tiling, find_operator

a, b, u, i = (INPUTS[name].astype(float) for name in "abui")


def standard(x, axis, epsilon=0.5):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + epsilon)


def slopes(loss, x):
    """By differences, so that the formula under test plays no part."""
    steps = 1e-5 * np.eye(x.size).reshape(-1, *x.shape)
    return np.array([(loss(x + step) - loss(x - step)) / 2e-5 for step in steps])


def welford(*counts):
    """Lanes of 16 that see these many values in turn; their means and sums of squares lie in `work`."""
    steps = (
        f"WelfordUpdate<float, float>(work, work[16], work, work[16], a[{16 * n}], {{1, 16, {count}, 1.0f / {n + 1}}});"
        for n, count in enumerate(counts)
    )
    return " PipeBarrier<PIPE_V>(); ".join(["Duplicate(work, 0.0f, 32);", *steps, ""])


def moments(x, **options):
    return joined(x.mean(), x.var(**options))


groups, batch = a[:64].reshape(2, 2, 2, 8), a[:64].reshape(4, 16)
rows, dy = a[:32].reshape(2, 16), u[:32].reshape(2, 16)
STATISTICS = "LayerNorm(work, work[32], work[40], a, b, b, 0.5f, LayerNormTiling{1, 2, 16, 16}); PipeBarrier<PIPE_V>();"
COUNTS = "auto counts = work[64].ReinterpretCast<int32_t>(); Duplicate(counts, 3, 8); Duplicate(counts[8], 2, 8); PipeBarrier<PIPE_V>();"
TRANSPOSE = "Transpose(y, a, TransposeType::TRANSPOSE_"
ROWS = [
    (welford(16, 16, 16) + "WelfordFinalize(y, y[8], work, work[16], {3, 16, 3, 16, 0, 0, 1.0f / 16, 1.0f / 48})", moments(a[:48])),
    (welford(16, 16, 8) + "WelfordFinalize(y, y[8], work, work[16], tmp, {3, 16, 3, 8, 2, 8, 1.0f / 16, 1.0f / 40})", moments(a[:40])),
    (welford(16, 16, 8) + COUNTS + "WelfordFinalize(y, y[8], work, work[16], counts, tmp, {3, 16, 0, 16, 0, 0, 0, 1.0f / 40})", moments(a[:40])),
    ("static constexpr WelfordUpdateConfig c{true}; WelfordUpdate<float, float, false, c>(y, y[16], a, b, u, tmp, {1, 16, 8, 0.5f})",
     joined((a + u)[:8] / 2, a[8:16], (b + (a - u) ** 2 / 2)[:8], b[8:16])),
    ("GroupNorm(y, y[64], y[72], a, b, u, tmp, 0.5f, {2, 4, 8, 2, 2, 8})",
     joined(standard(groups, (2, 3)) * b[:4].reshape(2, 2, 1) + u[:4].reshape(2, 2, 1), groups.mean((2, 3)), groups.var((2, 3)))),
    ("BatchNorm(y, y[64], y[80], a, b, u, 0.5f, {4, 16})", joined(standard(batch, 0) * b[:4, None] + u[:4, None], batch.mean(0), batch.var(0))),
    (STATISTICS + "LayerNormGrad(y, y[32], u, a, work[40], work[32], b, tmp, 0.5f, {0, 1, 2, 16, 16})",
     joined(slopes(lambda x: (standard(x, 1) * b[:16] * dy).sum(), rows), standard(rows, 1))),
    ("LayerNormGradBeta(y, y[16], a, u, {0, 1, 2, 16, 16})", joined((rows * dy).sum(0), dy.sum(0))),
    ("ConfusionTranspose<float>(y, a, tmp, TransposeType::TRANSPOSE_ND2ND_ONLY, {8, 16, 16})", a.reshape(16, 16).T),
    ("static constexpr TransDataConfig c{DataFormat::NCDHW, DataFormat::NDC1HWC0}; auto from = MakeLayout(MakeShape(1, 16, 1, 4, 4), MakeStride()); auto to = MakeLayout(MakeShape(1, 1, 1, 4, 4, 16), MakeStride());"
     "TransData<c>(work.ReinterpretCast<half>(), h, TransDataParams<decltype(from), decltype(to)>{from, to}); PipeBarrier<PIPE_V>(); Cast(y, work.ReinterpretCast<half>(), RoundMode::CAST_NONE, 256)", a.reshape(16, 16).T),
]  # fmt: skip
bytes_ = INPUTS["i"].view("i1").astype(float)[:64].reshape(2, 32)
BYTES = "i.ReinterpretCast<int8_t>()"
LAST = [
    (welford(16, 16) + "static constexpr WelfordFinalizeConfig c{true}; WelfordFinalize<false, c>(y, y[8], work, work[16], {2, 16, 2, 16, 0, 0, 1.0f / 16, 1.0f / 32, 1.0f / 31})", moments(a[:32], ddof=1), "f4"),
    (TRANSPOSE + "ND2ND_102, {2, 4, 8})", a[:64].reshape(2, 4, 8).transpose(1, 0, 2), "f4"),
    (TRANSPOSE + "ND2ND_210, {2, 4, 8})", a[:64].reshape(2, 4, 8).T, "f4"),
    ("static constexpr QuantizeConfig c{QuantizePolicy::PER_TOKEN, true, RoundMode::CAST_FLOOR}; Quantize<c>(yc, u, u[8], 3.0f, {2, 32})", np.floor(u[:64].reshape(2, 32) * u[8:10, None] + 3), "i1"),
    ("static constexpr QuantizeConfig c{QuantizePolicy::PER_TENSOR, false}; Quantize<c>(yc, u, tmp, 60.0f, 3.0f, {2, 32})", (u[:64] * 60).clip(-128, 127), "i1"),
    ("static constexpr DequantizeConfig c{DequantizePolicy::PER_GROUP}; Dequantize<c>(y, at.ReinterpretCast<int32_t>(), a, 0, tmp, {2, 64, 32})", INPUTS["at"][:128] * a[:4].repeat(32), "f4"),
    (f"static constexpr AntiQuantizeConfig c{{AntiQuantizePolicy::PER_GROUP, true, 0}}; AntiQuantize<c>(y, {BYTES}, a, b, {{2, 32, 32}})", (bytes_ + b[:32]) * a[:32], "f4"),
    ("static constexpr QuantizeConfig c{QuantizePolicy::PER_TENSOR}; Quantize<c>(work.ReinterpretCast<fp8_e4m3fn_t>(), u, 200.0f, 0, {2, 32}); PipeBarrier<PIPE_V>();"
     "static constexpr AntiQuantizeConfig back{AntiQuantizePolicy::PER_TOKEN}; AntiQuantize<back>(y, work.ReinterpretCast<fp8_e4m3fn_t>(), a, 0, {2, 32})",
     (u[:64] * 200).clip(-448, 448).astype(ml_dtypes.float8_e4m3fn).astype(float) * a[:2].repeat(32), "f4"),
    ("static constexpr TanhConfig c{TanhAlgo::SUBSECTION_COMPENSATION}; Muls(work, a, 1e-8f, 8); PipeBarrier<PIPE_V>(); Tanh<float, false, c>(work[8], work, 8); PipeBarrier<PIPE_V>(); Muls(y, work[8], 1e8f, 8)", a[:8], "f4"),
]  # fmt: skip


def test_each_call_leaves_what_it_should(tmp_path):
    check_rows(tmp_path, "910B1", [(text, np.ravel(values), "f4", 2e-3) for text, values in ROWS])


def test_the_950_s_forms(tmp_path):
    check_rows(tmp_path, "950", [(text, np.ravel(values), dtype, 2e-3) for text, values, dtype in LAST])


def test_two_blocks_of_flash_v3_join_to_a_softmax():
    """It takes scores less alpha times the mean of their eighth, and undoes that."""
    scores = random("f4", 2, 8, 8, 64) + np.float32([0, 1])[:, None, None, None]
    shifted = (scores - 0.9375 * scores.mean(-1, keepdims=True)).astype("f2")
    scores = shifted + 15 * shifted.astype(float).mean(-1, keepdims=True)

    def calls(t):
        known = t.mean, t.total, t.peak
        for n in range(2):
            x, params = t.x[n * 4096], ac.SoftMaxParams(8, 512, 8, 512, n + 1)
            ac.SoftmaxFlashV3(x, *known, x, t.rescale, *known, params, isUpdate=bool(n))
            ac.PipeBarrier(ac.PIPE_V)

    statistics = {name: full("f4", (8, 8)) for name in ("mean", "total", "peak")}
    result = clean(calls, x=shifted, rescale=full("f2", (8, 16)), **statistics)
    first, second = result.x.reshape(2, 8, 512).astype(float)
    powers = np.exp(np.hstack(scores.reshape(2, 8, 512)))
    actual = np.hstack([first * result.rescale[:, :1], second]) / result.total[:, :1]
    np.testing.assert_allclose(actual, powers / powers.sum(1, keepdims=True), 3e-3, 1e-8)


def in_fractals(row, column, rows):
    return (column // 16 * rows + row) * 16 + column % 16


# Two heads of 16 rows; the places of head n, row s and column d, where a head has `width` columns.
PLACES = {
    "apart": lambda n, s, d, width: n * 16 * 32 + in_fractals(s, d, 16),
    "joined": lambda n, s, d, width: in_fractals(s, n * width + d, 16),
    "NZ2ND_0213": lambda n, s, d, width: (s * 2 + n) * 32 + d,
    "NZ2NZ_0213": lambda n, s, d, width: s * 2 * 32 + in_fractals(n, d, 2),
    "NZ2ND_012_WITH_N": lambda n, s, d, width: (n * 16 + s) * 32 + d,
    "NZ2ND_012_WITHOUT_N": lambda n, s, d, width: s * 48 + n * width + d,
}
PLACES |= {"NZ2NZ_012_WITH_N": PLACES["apart"], "NZ2NZ_012_WITHOUT_N": PLACES["joined"]}


@pytest.mark.parametrize("kind", [name for name in PLACES if "2" in name])
def test_transposes_of_heads(kind):
    width = 32 if "0213" in kind else 20
    x, params = np.arange(1024, dtype="i2"), [16, 1, 2, width, 16, 0, 1, 1]
    result = clean(lambda t: ac.ConfusionTranspose(t.y, t.x, f"TRANSPOSE_{kind}", params), x=x, y=0 * x)
    at = (*np.indices((2, 16, width)), width)
    same(result.y[PLACES[kind](*at)], PLACES["joined" if kind.endswith("WITH_N") else "apart"](*at))


@pytest.mark.parametrize("form", ["NDC1HWC0", "FRACTAL_Z_3D"])
def test_trans_data_there_and_back(form):
    x = random("f2", 2, 17, 2, 16)
    expected = np.zeros((2, 2, 2, 6, 16) if form == "NDC1HWC0" else (2, 2, 6, 16, 16), "f2")
    for n, c, d, at in itertools.product(*map(range, (2, 17, 2, 6))):
        expected[(n, d, c // 16, at, c % 16) if form == "NDC1HWC0" else (d, c // 16, at, n, c % 16)] = x[
            n, c, d, at
        ]

    def calls(t):
        ac.TransData(t.y, t.x, form, "NCDHW", (2, 17, 2, 2, 3))
        ac.PipeBarrier(ac.PIPE_V)
        ac.TransData(t.back, t.y, "NCDHW", form, (2, 17, 2, 2, 3))

    result = clean(calls, x=x, y=expected + 1, back=0 * x)
    same(result.y, expected)
    same(result.back[..., :6], x[..., :6])


STRUCTS = {"group": "GroupNorm", "batch": "BatchNorm", "grad": "LayerNormGrad", "heads": "ConfusionTranspose"}
FIELDS = " ".join(f"TILING_DATA_FIELD_DEF_STRUCT({kind}Tiling, {name})" for name, kind in STRUCTS.items())
BEFORE = f"""#include "tiling/tiling_api.h"
namespace optiling {{
BEGIN_TILING_DATA_DEF(Data) {FIELDS} TILING_DATA_FIELD_DEF_ARR(uint32_t, 8, sizes) END_TILING_DATA_DEF
REGISTER_TILING_DATA_CLASS(Scale, Data)
}}"""
BODY = """
    using namespace AscendC;
    optiling::Data data;
    GetGroupNormNDTilingInfo(ge::Shape({2, 6, 3, 5}), 0, 2, false, 3, data.group);
    GetBatchNormNDTilingInfo(ge::Shape({8, 2, 16}), ge::Shape({5, 2, 16}), 0, 2, false, data.batch);
    GetLayerNormGradNDTilingInfo(ge::Shape({2, 3, 16, 13}), 0, 2, false, data.grad);
    GetTransposeTilingInfo(ge::Shape({1, 2, 30, 20}), 0, 2, 1, data.heads);
    uint32_t sizes[8];
    GetErfMaxMinTmpSize(ge::Shape({1000}), 2, false, sizes[0], sizes[1]);
    GetReduceSumMaxMinTmpSize(ge::Shape({8, 4096}), ge::DT_FLOAT, ReducePattern::AR, true, false, sizes[2], sizes[3]);
    GetReduceMaxMaxMinTmpSize(ge::Shape({9, 10}), ge::DT_FLOAT, ReducePattern::RA, true, false, sizes[4], sizes[5]);
    GetLayerNormMaxMinTmpSize(ge::Shape({2, 3, 16, 13}), 2, false, sizes[6], sizes[7]);
    data.set_sizes(sizes);
    data.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(data.GetDataSize());
"""


def test_the_host_gives_their_shapes_and_sizes(tmp_path):
    files = {"op_host/scale.cpp": op_def() + tiling(BODY, before=BEFORE), "op_kernel/scale.cpp": EMPTY_KERNEL}
    operator = find_operator(write(tmp_path, files), CHIP)
    values = apply_tiling(operator, launch(operator)).values
    assert list(values["group"].values())[:7] == [2, 6, 15, 3, 2, 16, 32]
    assert list(values["batch"].values())[:2] == [5, 32]
    assert list(values["grad"].values())[1:5] == [2, 3, 16, 13]
    assert list(values["heads"].values())[:5] == [16, 1, 2, 32, 32]
    assert list(values["sizes"]) == [16000, 2048, 65536, 65536, 512, 512, 576, 3 * 64 + 2 * 32]

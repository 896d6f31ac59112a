"""Every C++ overload reaches its instruction with its arguments in order.

One kernel runs all the statements. Before each, `y` is filled with zeros; after it, `y` is copied out.
It runs them twice, first on other inputs, so what is judged comes from the calls' kept plans.
"""

# ruff: noqa: E501  (a C++ statement reads best on one line)

import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest

import ututil_simulators.ascendc
from tests.emulator.harness import errors, run_cpp

N, ROOM = 128, 2048
RNG = np.random.default_rng(3)
a, b = (np.round(RNG.uniform(0.1, 0.9, 256), 2).astype("f4") for _ in "ab")
i, j = (RNG.integers(1, 100, 256).astype("i2") for _ in "ij")
# `a` and `b` suit roots and logarithms. These have both signs, whole numbers, halves, zeros and ties.
u, v = (RNG.integers(-12, 13, 256).astype("f4") / 4 for _ in "uv")
s, w = u[:N].astype(float), v[:N].astype(float)
h, at = a.astype("f2"), np.arange(256, dtype="u4")[::-1] * 4
x, z = a[:N].astype(float), b[:N].astype(float)
picks = np.unpackbits(i.view("u1"), bitorder="little")[:N].astype(bool)
INPUTS = {"a": a, "b": b, "u": u, "v": v, "h": h, "i": i, "j": j, "at": at}
TYPES = dict.fromkeys("abuv", "float") | {"h": "half", "i": "int16_t", "j": "int16_t", "at": "uint32_t"}
OTHERS = dict(zip("abuvij", "bavuji", strict=True))  # what each holds in the first round
VIEWS = {"y": "f4", "yh": "f2", "ys": "i2", "yi": "i4", "yb": "u1", "yc": "i1", "yu": "u4", "yw": "u2"}
VIEW_TYPES = "float half int16_t int32_t uint8_t int8_t uint32_t uint16_t"
ROWS, LAST, OLDER = [], [], []  # for the 910B, the 950 and the 310P


def row(statement, expected, view="y", rows=ROWS, rtol=2e-3):
    rows.append((statement, np.ravel(expected).astype(float), VIEWS[view], rtol))


def distinct(table):
    """The items of a table of calls, none of which could pass in another's place."""
    for one, other in itertools.combinations(table, 2):
        pair = (
            np.array(each[-1] if isinstance(each, tuple) else each, float)
            for each in (table[one], table[other])
        )
        assert not np.allclose(*pair, rtol=0.01), f"these inputs cannot tell {one} from {other}"
    return table.items()


def bits(truths):
    return np.packbits(truths, bitorder="little")


def forms(name, arguments, expected, params="{}", view="y", first="", **options):
    lanes = 64 if view in ("y", "yi") or arguments[0] in "au" else 128
    for extent in (f"{N}", f"{lanes}, {N // lanes}, {params}", f"every, {N // lanes}, {params}"):
        row(f"{first}{name}({view}, {arguments}, {extent})", expected, view, **options)


UNARY = {
    "Abs": ("u", abs(s)),
    "Relu": ("u", np.fmax(s, 0)),
    "Exp": ("a", np.exp(x)),
    "Ln": ("a", np.log(x)),
    "Sqrt": ("a", x**0.5),
    "Reciprocal": ("a", 1 / x),
    "Rsqrt": ("a", x**-0.5),
}
BINARY = {"Add": s + z, "Sub": s - z, "Mul": s * z, "Div": s / z, "Max": np.fmax(s, z), "Min": np.fmin(s, z)}
RAW = {"Reciprocal": "vrec", "FusedMulAdd": "vmadd", "MulAddDst": "vmla", "LeakyRelu": "vlrelu"}
OLD = f"DataCopy(y, v, {N}); "  # for the calls that read their destination
for name, (source, expected) in distinct(UNARY):
    forms(name, source, expected, rtol=4e-3)
    row(f"{RAW.get(name, 'v' + name.lower())}(p(y), p({source}), 2, 1, 1, 8, 8)", expected, rtol=4e-3)
FUSED = {"FusedMulAdd": s * w + z, "MulAddDst": s * z + w}
RECTIFIED = {"AddRelu": np.fmax(s + z, 0), "SubRelu": np.fmax(s - z, 0), "MulAddRelu": np.fmax(s * w + z, 0)}
for name, expected in distinct(BINARY | FUSED | RECTIFIED):
    forms(name, "u, b", expected, first=OLD)
    if name not in RECTIFIED:
        row(f"{OLD}{RAW.get(name, 'v' + name.lower())}(p(y), p(u), p(b), 2, 1, 1, 1, 8, 8, 8)", expected)
row(f"{OLD}FusedMulAddRelu(y, u, b, {N})", RECTIFIED["MulAddRelu"])
WITH_SCALAR = {
    "Adds": s + 0.5,
    "Muls": s / 2,
    "Maxs": np.fmax(s, 0.5),
    "Mins": np.fmin(s, 0.5),
    "LeakyRelu": np.fmax(s, s / 2),
    "Axpy": s / 2 + w,
}
for name, expected in distinct(WITH_SCALAR):
    forms(name, "u, 0.5f", expected, first=OLD)
    row(f"{OLD}{RAW.get(name, 'v' + name.lower())}(p(y), p(u), 0.5f, 2, 1, 1, 8, 8)", expected)
for name, expected in {"And": i & j, "Or": i | j}.items():
    forms(name, "i, j", expected[:N], view="ys")
    row(f"v{name.lower()}(p(ys), p(i), p(j), 1, 1, 1, 1, 8, 8, 8)", expected[:N], "ys")
for sign, expected in zip("+-*/", BINARY.values(), strict=False):
    row(f"y.SetSize({N}); y = u {sign} b", expected)
for sign, expected in {"&": i & j, "|": i | j}.items():
    row(f"ys.SetSize({N}); ys = i {sign} j", expected[:N], "ys")
forms("Not", "i", ~i[:N], view="ys")
forms("ShiftLeft", "i, 2", i[:N] * 4, view="ys")
forms("ShiftRight", "i, 2", i[:N] // 4, view="ys")
row("ShiftRight(ys, i, 2, 128, 1, {}, true)", (i[:N] + 2) // 4, "ys")
row("vnot(p(ys), p(i), 1, 1, 1, 8, 8)", ~i[:N], "ys")
row("vshl(p(ys), p(i), 2, 1, 1, 1, 8, 8)", i[:N] * 4, "ys")
row("Axpy(y, h, 2, tmp, 128)", 2 * h[:N])
row(
    "void (*f)(const L<float>&, const L<float>&, const float&, const int32_t&) = Adds; f(y, a, 1, 128)", x + 1
)
row("void (*f)(const L<float>&, const L<float>&, uint32_t) = Sin<float, false>; f(y, a, 128)", np.sin(x))
row("SetVectorMask<float>(3); Abs<float, false>(y, a, MASK_PLACEHOLDER, 1, {}); ResetMask()", x[:3])
row("set_mask_count(); set_vector_mask(0, 70); vabs(p(y), p(a), 1, 1, 1, 8, 8); set_mask_norm()", x[:70])
row("AscendCUtils::SetMask<float>(5); Abs<float, false>(y, a, 0, 1, {}); AscendCUtils::ResetMask()", x[:5])
row(f"Neg(y, u, {N})", -s, rows=LAST)
for name, expected in distinct({"AbsSub": abs(s - z), "Prelu": np.fmax(s, s * z), "Hypot": np.hypot(s, z)}):
    row(f"{name}(y, u, b, {N})", expected, rows=LAST)
for name, expected in distinct({"Subs": s - 2, "Divs": s / 2}):
    row(f"{name}(y, u, 2.0f, {N})", expected, rows=LAST)
row("Ands(ys, i, 6, 128)", i[:N] & 6, "ys", LAST)
row("Ors(ys, i, 6, 128)", i[:N] | 6, "ys", LAST)
row("Scatter(y, a, at, 0, 256)", a[::-1], rows=LAST)
row("Copy(y, a, 100)", x[:100], rows=LAST)

forms("Cast", "h, RoundMode::CAST_NONE", h[:N], "{1, 1, 8, 4}")
row("vconv_f162f32(p(y), p(h), 2, 1, 1, 8, 4)", h[:N])
ROUNDED = {
    "r": np.rint(s),
    "a": np.trunc(s + np.sign(s) / 2),
    "f": np.floor(s),
    "c": np.ceil(s),
    "z": np.trunc(s),
}
for letter, expected in distinct(ROUNDED):
    row(f"vconv_f322s32{letter}(p(yi), p(u), 2, 1, 1, 8, 8)", expected, "yi")
row(
    "AscendCUtils::SetOverflow(0); Muls(yh, h, 60000, 16); Muls(yh, yh, 100, 16); AscendCUtils::SetOverflow(1)",
    [65504] * 16,
    "yh",
)
row("AddReluCast(yh, u, b, 128)", np.fmax(s + z, 0), "yh")
row("SubReluCast(yh, a, b, 128)", np.fmax(x - z, 0), "yh")
row("MulCast(yc, h, h, 128)", np.rint(h * h)[:N], "yc")
SCALED = "auto w = at.ReinterpretCast<int32_t>(); SetDeqScale(half(0.25))"
row(f"{SCALED}; AddDeqRelu(yh, w, w, 128)", at[:N] / 2, "yh")
row(f"{SCALED}; CastDequant(yh, w, 128); CastDeq(yh[128], w[128], 128)", at / 4, "yh")
row("yi.SetValue(0, ScalarCast<float, int32_t, RoundMode::CAST_CEIL>(2.1f))", [3], "yi")
row("Duplicate(y, 3, 5); Duplicate(y[8], 4.0f, 2, 1, 1, 8)", [3] * 5 + [0] * 3 + [4, 4])
row("vector_dup(p(y), 4, 1, 1, 1, 8, 8); DuplicateImpl(p(y), 2, 1)", [2] + [4] * 63)
row("CreateVecIndex(y, 3, 8); CreateVecIndex(y[8], 11, 2, 1, 1, 8)", range(3, 13))
row("Arange(y, 1, 2, 8); ArithProgression(y[8], 17, 2, 2)", range(1, 21, 2))
row("Brcb(y, a, 1, {1, 8}); vbrcb(p(y[64]), p(a[8]), 1, 8, 1)", x[:16].repeat(8))

COMPARED = {
    "lt": ("<", s < w),
    "gt": (">", s > w),
    "le": ("<=", s <= w),
    "ge": (">=", s >= w),
    "eq": ("==", s == w),
    "ne": ("!=", s != w),
}
for mode, (sign, expected) in distinct(COMPARED):
    row(f"u.SetSize({N}); yb = u {sign} v", bits(expected), "yb")
    row(f"vcmpv_{mode}(p(yb), p(u), p(v), 2, 1, 1, 1, 8, 8, 8)", bits(expected), "yb")
forms("Compare", "a, b, CMPMODE::LT", bits(x < z), view="yb")
forms("Compares", "u, 0.5f, CMPMODE::GE", bits(s >= 0.5), view="yb")
row("CompareScalar(yb, u, 0.5f, CMPMODE::GT, 128)", bits(s > 0.5), "yb")
row("vcmpvs_gt(p(yb), p(u), 0.5f, 2, 1, 1, 8, 8)", bits(s > 0.5), "yb")
row("Compare(h, h, CMPMODE::EQ, 128, {}); GetCmpMask(yb)", [255] * 16, "yb")
row(
    "vcmp_lt(p(a), p(b), 1, 1, 1, 1, 8, 8, 8); vsel(p(y), p(a), p(b), 1, 1, 1, 1, 8, 8, 8)",
    np.fmin(x, z)[:64],
)
forms("Select", "i, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE", np.where(picks, x, z))
forms("Select", "i, a, 5.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE", np.where(picks, x, 5))
row("SetCmpMask(b); Select(y, i, a, 2, {})", np.where(picks, x, z[0]))
row(
    "auto held = tmp.ReinterpretCast<uint64_t>(); held.SetValue(0, i.GetPhyAddr()); SetCmpMask(held); "
    "Select<float, SELMODE::VSEL_TENSOR_TENSOR_MODE>(y, a, b, 2, {})",
    np.where(picks, x, z),
)
row("Select(y, a, 5.0f, i.ReinterpretCast<uint8_t>(), tmp, {1, 8, 32})", np.where(np.arange(8) % 2, x[:8], 5))
row(
    "SelectWithBytesMask(y, 5.0f, a, i.ReinterpretCast<uint8_t>(), tmp, {1, 8, 32})",
    np.where(np.arange(8) % 2, 5, x[:8]),
)

for kind, function in {"Sum": np.sum, "Max": np.max, "Min": np.min}.items():
    by_repeat, by_block = (function(x.reshape(-1, size), 1) for size in (64, 8))
    order, chosen = (
        ("" if kind == "Sum" else ", ReduceOrder::ORDER_ONLY_VALUE"),
        f"<ReduceType::{kind.upper()}>",
    )
    row(f"WholeReduce{kind}(y, a, 64, 2, 1, 1, 8{order})", by_repeat)
    row(f"ReduceRepeat{chosen}(y, a, every, 2, 1, 1, 8{order})", by_repeat)
    row(f"BlockReduce{kind}(y, a, 2, 64, 1, 1, 8)", by_block)
    row(f"ReduceDataBlock{chosen}(y, a, 64, 2, 1, 1, 8)", by_block)
    row(
        f"Reduce{kind}(y, a, work, 100); Reduce{kind}(y[1], a, work, 64, 2, 8)",
        [function(x[:100]), function(x)],
    )
    raw = "add" if kind == "Sum" else kind.lower()
    row(f"vc{raw}(p(y), p(a), 2, 1, 1, 8, {'false' if kind == 'Sum' else 'Order_t::ONLY_VALUE'})", by_repeat)
    row(f"vcg{raw}(p(y), p(a), 2, 1, 1, 8)", by_block)
for kind, function in {
    "Sum": np.sum,
    "Max": np.max,
    "Min": np.min,
    "Mean": np.mean,
    "Prod": np.prod,
    "Any": np.max,
    "All": np.min,
}.items():
    row(f"Reduce{kind}<float, Pattern::Reduce::AR>(y, a, shape, true)", function(x[:16].reshape(2, 8), 1))
row("ReduceSum<float, Pattern::Reduce::RA>(y, a, tmp, shape, true)", x[:8] + x[8:16])
for statement in (
    "PairReduceSum(y, a, 2, 64, 1, 1, 8)",
    "ReducePairElem<ReduceType::SUM>(y, a, 64, 2, 1, 1, 8)",
    "vcpadd(p(y), p(a), 2, 1, 1, 8)",
):
    row(statement, x[::2] + x[1::2])
row("RepeatReduceSum(y, a, 2, 64, 0, 1, 1, 8)", x.reshape(2, 64).sum(1))
row(
    "ReduceSum(y, a, work, 9); y.SetValue(1, GetAccVal<float>()); y.SetValue(2, GetReduceRepeatSumSpr<float>())",
    [x[:9].sum()] * 3,
)
row(
    "WholeReduceMax(work, a, 64, 2, 1, 1, 8); float most, where; GetReduceRepeatMaxMinSpr(most, where); y.SetValue(0, most); "
    "GetReduceMaxMinCount(most); y.SetValue(1, most); y.SetValue(2, get_max_min_cnt() >> 32)",
    [x.max(), x.max(), x.argmax()],
)
row(
    "Sum(y, a, {2, 8, 5}); Mean(y[8], a, tmp, {1, 8, 5})",
    [x[:5].sum(), x[8:13].sum(), *[0] * 6, x[:5].mean()],
)

sigmoid = lambda t: 1 / (1 + np.exp(-t))  # noqa: E731
gelu = lambda t: t / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (t + 0.044715 * t**3)))  # noqa: E731
IN_MATH = "Log Log2 Log10 Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Atanh Erf Erfc Lgamma"
FUNCTIONS = {name: list(map(getattr(math, name.lower()), x)) for name in IN_MATH.split()}
for name, expected in distinct(FUNCTIONS):
    row(f"{name}(y, a, {N})", expected)
OF_ANY_SIGN = {
    "Floor": np.floor(s),
    "Ceil": np.ceil(s),
    "Trunc": np.trunc(s),
    "Round": np.rint(s),
    "Frac": s - np.trunc(s),
    "Sign": np.sign(s),
}
OF_ANY_SIGN |= {
    "Sigmoid": sigmoid(s),
    "Silu": s * sigmoid(s),
    "Gelu": gelu(s),
    "FasterGelu": s * sigmoid(1.702 * s),
}
for name, expected in distinct(OF_ANY_SIGN):
    row(f"{name}(y, u, {N})", expected)
row("FasterGeluV2<float, false, true>(y, a, tmp, 128)", gelu(x), rtol=0.1)
row("Adds(y, a, 1, 128); Acosh(y, y, 128)", np.arccosh(x + 1))
for rest in ("", ", tmp", ", tmp, 128"):
    row(f"a.SetSize({N}); Tanh(y, a{rest})", np.tanh(x))
for name, expected in distinct({"Power": x**w, "GeGLU": x * gelu(w), "ReGlu": x * np.fmax(w, 0)}):
    row(f"{name}(y, a, v, {N})", expected)
row(f"Fmod(y, u, b, {N})", np.float32(s) - np.trunc(np.float32(s) / np.float32(z)) * np.float32(z))
row("Power(y, a, 3.0f, tmp, 128); Power(y[128], 3.0f, a, 128)", [x**3, 3**x])
row("Xor(ys, i, j, 128)", (i ^ j)[:N], "ys")
row("SwiGLU(y, a, b, 2.0f, 128); Swish(y[128], a, 128, 2.0f)", [x * z * sigmoid(2 * z), x * sigmoid(2 * x)])
row("ClampMax(y, a, 0.5f, 128); ClampMin(y[128], a, tmp, 0.5f, 128)", [np.fmin(x, 0.5), np.fmax(x, 0.5)])
row("Exp<float, 10>(y, a, tmp, 128); Exp<float, 10, false>(y[128], a, 128)", [np.exp(x)] * 2)

row("Copy(y, a, 64, 2, {1, 1, 8, 8})", x)
row("Gather(y, a, at, 0, 64); Gather(y[64], a, at[64], 0, every, 1, 8)", a[::-1][:N])
row("Gather(y, a, at[248], 4, 8)", x[8:0:-1])
row("set_vector_mask(0, 255); vgather(p(y), p(at[248]), uint32_t(a.GetPhyAddr()) + 4, 8, 1)", x[8:0:-1])
row(
    "auto o = work.ReinterpretCast<uint32_t>(); Duplicate(o, 32, 8); Gatherb(yu, at, o, 1, {1, 8})",
    np.tile(at[8:16], 8),
    "yu",
)
row(
    "uint64_t n; GatherMask(y, a, 2, false, 0, {1, 2, 8, 0}, n); y.SetValue(n, GetGatherMaskRemainCount())",
    [*x[1::2], 64],
)
row(
    "uint64_t n; GatherMask(y, a, i.ReinterpretCast<uint32_t>(), true, 100, {1, 1, 8, 0}, n)",
    x[:100][picks[:100]],
)
row("vreducev2(p(y), p(a), p(a), 2, 1, 1, 8, 0); y.SetValue(get_rsvd_cnt(), 9)", [*x[::2], 9])
SQUARE = h.reshape(16, 16).T
row("Transpose(yh, h)", SQUARE, "yh")
row("vtranspose(p(yh), p(h))", SQUARE, "yh")
row("Transpose(y, a, tmp, {1, 2, 2, 4, TransposeType::TRANSPOSE_NCHW2NHWC})", x[:16].reshape(2, 8).T)
EACH = "for (int k = 0; k < 16; k++)"
ADDRESSES = (
    f"uint64_t to[16], from[16]; {EACH} to[k] = yh[16 * k].GetPhyAddr(), from[k] = h[16 * k].GetPhyAddr()"
)
row(
    f"L<half> to[16], from[16]; {EACH} to[k] = yh[16 * k], from[k] = h[16 * k]; TransDataTo5HD(to, from, {{}})",
    SQUARE,
    "yh",
)
row(f"{ADDRESSES}; TransDataTo5HD<half>(to, from, {{false, false, 1, 0, 0}})", SQUARE, "yh")
row(f"{ADDRESSES}; TransDataTo5HDImpl((half**)to, (half**)from, {{}})", SQUARE, "yh")
row(
    f"{ADDRESSES}; auto held = tmp.ReinterpretCast<uint64_t>(); {EACH} held.SetValue(k, to[k]), held.SetValue(16 + k, from[k]); "
    "TransDataTo5HD<half>(held, held[16], {})",
    SQUARE,
    "yh",
)
row(
    f"{ADDRESSES}; set_va_reg_sb(VA0, to); set_va_reg_sb(VA1, to + 8); set_va_reg_sb(VA2, from); set_va_reg_sb(VA3, from + 8); "
    "scatter_vnchwconv_b16(VA0, VA2, 1, 0, 0)",
    SQUARE,
    "yh",
)
row("uint32_t from[] = {2, 1}; Broadcast<float, 2, 1>(y, a, shape, from, tmp)", x[:2].repeat(8))
row("uint32_t from[] = {1, 8}; BroadCast<float, 2, 0>(y, a, shape, from)", [x[:8]] * 2)
SORTED = -np.sort(-x[:64])
row(
    "L<float> c; Concat(c, a, work, 4); Sort<float, true>(y[256], c, at, work, 2); Extract(y, work.ReinterpretCast<uint32_t>(), y[256], 2); Duplicate(y[256], 0, 128)",
    SORTED,
)
RUNS = "Sort32(work, a, at, 2); uint16_t n[4] = {32, 32}; MrgSortSrcList<float> l; l.src1 = work, l.src2 = work[GetSortOffset<float>(32)]"
SCORES = "Extract(y, yu[128], work[128], 2); Duplicate(y[128], 0, GetSortLen<float>(32))"
row(f"{RUNS}; MrgSort(work[128], l, {{n, false, 3, 1}}); {SCORES}", SORTED)
row(
    f"{RUNS}; uint32_t taken[4]; MrgSort<float, true>(work[128], l, n, taken, 3, 1); uint16_t c[4]; GetMrgSortResult(c[0], c[1], c[2], c[3]); "
    "y.SetValue(0, max(taken[0], taken[1])); y.SetValue(1, max(c[0], c[1]))",
    [32, 32],
)

soft = np.exp(x[:16].reshape(2, 8))
soft /= soft.sum(1, keepdims=True)
dot = (x[:16] * z[:16]).reshape(2, 8).sum(1).repeat(8)
row("SoftMax(y, a, SoftMaxTiling{}, {2, 8, 2, 8})", soft)
row(
    "a.SetShapeInfo({2, shape}); SoftMax(work, work[16], work[32], a, tmp, {}); SimpleSoftMax(y, work[16], work[32], a, {})",
    soft,
)
row(
    "SoftMax<half>(yh, work, work[16], h, SoftMaxTiling{1, 16})",
    np.exp(x[:16]) / np.exp(x[:16]).sum(),
    "yh",
    rtol=4e-3,
)
row("LogSoftMax(y, work, work[16], a, tmp, {}, {2, 8, 2, 8})", np.log10(soft))
row(
    "auto t = SoftMaxFlashV2TilingFunc({2, 8, 2, 8}, 4, 4, 0); SoftmaxFlashV2(y, work, work[16], a, work[32], work, work[16], t); "
    "SoftmaxFlashV2<float, true>(y, work, work[16], a, work[32], work, work[16], tmp, t); Div(y, y, work, 16)",
    soft / 2,
)
row(
    "SoftmaxGrad(y, b, a, {}, false, {2, 8, 2, 8}); SoftmaxGradFront(y[16], b, a, SoftMaxTiling{}, {2, 8, 2, 8})",
    [(z[:16] - dot) * x[:16], dot],
)

row(
    "SliceInfo to[] = {{0, 15, 0, 1, 16}, {0, 1, 0, 1, 2}}, from[] = {{3, 20, 2, 1, 30}, {0, 2, 1, 1, 3}}; DataCopy(y, g, to, from, 2)",
    x[:90].reshape(3, 30)[::2, np.r_[3:11, 13:21]],
)
row(
    "copy_gm_to_ubuf(p(y), g.GetPhyAddr(), 0, 2, 1, 1, 0); copy_ubuf_to_ubuf(p(y[16]), p(b), 0, 1, 1, 0, 0)",
    [x[:8], x[16:24], z[:8]],
)
row(
    "set_mov_pad_val(GetScalarBitcodeValue(9.0f)); copy_gm_to_ubuf_align_b32(p(y), g.GetPhyAddr(), 0, 1, 20, 1, 2, 0, 0)",
    [9, *x[:5], 9, 9],
)
row(
    "DataCopyGM2UBImpl(p(y), g.GetPhyAddr(), {1, 1, 0, 0}); DataCopyPadGm2UBImpl(p(y[8]), g.GetPhyAddr(8), {1, 32, 0, 0, 0}, {})",
    x[:16],
)

for name, (source, expected) in UNARY.items():
    if source == "a":
        row(
            f"static constexpr {name}Config c = {{{name}Algo::PRECISION_1ULP_FTZ_FALSE}}; {name}<float, c>(y, a, 128)",
            expected,
            rows=LAST,
            rtol=1e-6,
        )
# e to the -100 is subnormal, and e to the 50 squared brings it back.
_TINY = "Duplicate(y, -100.0f, 8); {}; Muls(y, y, 5.1847055e21f, 8); Muls(y, y, 5.1847055e21f, 8)"
_KEEP = "static constexpr ExpConfig c = {ExpAlgo::PRECISION_1ULP_FTZ_FALSE}; Exp<float, c>(y, y, 8)"
row(_TINY.format(_KEEP), np.ones(8), rows=LAST, rtol=0.05)
row(_TINY.format("Exp<float, DEFAULT_EXP_CONFIG>(y, y, 8)"), np.zeros(8), rows=LAST)
row(_TINY.format("Exp(y, y, 8)"), np.zeros(8), rows=LAST)
row("Div<float, true, DEFAULT_DIV_CONFIG>(y, a, b, 64, 2, {})", x / z, rows=LAST)
row(
    "static constexpr SinConfig c = {SinAlgo::RADIAN_REDUCTION}; Sin<float, false, c>(y, a, 128)",
    np.sin(x),
    rows=LAST,
)
SCALAR_FIRST = {
    "Adds": 0.5 + x,
    "Subs": 0.5 - x,
    "Muls": x / 2,
    "Divs": 0.5 / x,
    "Maxs": np.fmax(x, 0.5),
    "Mins": np.fmin(x, 0.5),
}
for name, expected in distinct(SCALAR_FIRST):
    row(f"{name}(y, 0.5f, a, 128)", expected, rows=LAST)
row("Subs(y, a, b, 64, 2, {})", x - z[0], rows=LAST)
row(
    "static constexpr BinaryConfig c = {0}; Subs<BinaryDefaultType, true, c>(y, a, b, 128)",
    x[0] - z,
    rows=LAST,
)
row(
    "Compares(yb, 0.5f, a, CMPMODE::LT, 128); Compares(yb[32], a, b, CMPMODE::LT, 128)",
    [*bits(x > 0.5), *[0] * 16, *bits(x < z[0])],
    "yb",
    LAST,
)
row("Select(y, i, 5.0f, a, SELMODE::VSEL_TENSOR_SCALAR_MODE, 128)", np.where(picks, 5, x), rows=LAST)
ODD = "Duplicate(work, 0, 8); work.SetValue(1, 1 / work.GetValue(0)); work.SetValue(2, 0 / work.GetValue(0))"
for name, expected in {"IsNan": [0, 0, 1], "IsInf": [0, 1, 0], "IsFinite": [1, 0, 0]}.items():
    row(f"{ODD}; {name}(y, work, 3)", expected, rows=LAST)
TRUTHS = "Rint(work, a, 128); Rint(work[128], b, 128); auto truths = yb.ReinterpretCast<bool>()"
for name, function in {"And": np.bitwise_and, "Or": np.bitwise_or, "Xor": np.bitwise_xor}.items():
    row(f"Bitwise{name}(ys, i, j, 256)", function(i, j), "ys", LAST)
    row(f"{TRUTHS}; Logical{name}(truths, work, work[128], 128)", function(x > 0.5, z > 0.5), "yb", LAST)
row(f"{TRUTHS}; LogicalNot(truths, work, 128)", x <= 0.5, "yb", LAST)
for first, second, expected in (("a", "b", (x, z)), ("a", "5.0f", (x, 5)), ("5.0f", "b", (5, z))):
    row(
        f"auto c = tmp.ReinterpretCast<bool>(); Rint(work, a, 128); LogicalNot(c, work, 128); Where(y, {first}, {second}, c, 128)",
        np.where(x <= 0.5, *expected),
        rows=LAST,
    )
row("BitwiseNot(ys, i, 256)", ~i, "ys", LAST)
row(
    "Fma(y, a, b, a, tmp, 128); Clamp(y[128], a, 0.3f, b, 128); ExpSub(y[256], a, b, 128)",
    [x * z + x, np.fmin(np.fmax(x, 0.3), z), np.exp(x - z)],
    rows=LAST,
)
row(
    "SinCos(y, y[128], a, 128); Truncate<float, RoundMode::CAST_CEIL>(y[256], u, 128)",
    [np.sin(x), np.cos(x), np.ceil(s)],
    rows=LAST,
)
row(
    "Duplicate(ys, j, 16); Duplicate(ys[16], 2, 16); ShiftLeft(ys[32], i, ys[16], 16); ShiftRight(ys[16], i, ys[16], 16)",
    [[j[0]] * 16, i[:16] // 4, i[:16] * 4],
    "ys",
    LAST,
)
row(
    "Duplicate(yu, 0x80000001, 8); Mull(yu[8], yu[16], yu, at, 8)",
    [[2**31 + 1] * 8, at[:8], at[:8] / 2],
    "yu",
    LAST,
)
row("Interleave(y, y[128], a, b, 128)", np.stack([x, z], 1), rows=LAST)
row(
    "DeInterleave(y, y[128], a, b, 128); DeInterleave(y[256], y[320], a, 128)",
    [x[::2], z[::2], x[1::2], z[1::2], x[::2], x[1::2]],
    rows=LAST,
)
row(
    "uint32_t to[] = {2, 3, 4}, from[] = {2, 1, 4}; BroadcastTiling t; GetBroadcastTilingInfo<float>(3, to, from, false, t); Broadcast(y, a, to, from, &t)",
    x[:8].reshape(2, 1, 4).repeat(3, 1),
    rows=LAST,
)
row("Sort<float>(y, a, 128)", sorted(x), rows=LAST)
row(
    "static constexpr SortConfig c = {SortType::RADIX_SORT, true}; Sort<float, false, c>(work, yu, a, tmp, 128)",
    sorted(range(N), key=lambda k: -x[k]),
    "yu",
    LAST,
)
row("Sort<float, uint32_t>(work, yu, a, at, 128)", at[sorted(range(N), key=x.__getitem__)], "yu", LAST)

BEST = sorted(range(32), key=lambda k: -x[k])
row(
    "ProposalConcat(work, a, 2, 4); ProposalConcat(work, b, 2, 1); RpSort16(work, work, 2); uint16_t n[4] = {16, 16}; "
    "MrgSort4(work[256], {work, work[128], work, work}, {n, false, 3, 1}); ProposalExtract(y, work[256], 2, 1)",
    z[BEST],
    rows=OLDER,
)
row(
    "L<float> c; Concat(c, a, work, 2); Sort<float, true>(work[256], c, at, work[512], 2); Extract(work, yu, work[256], 2)",
    at[BEST],
    "yu",
    OLDER,
)

KERNEL = """
template <typename T> using L = LocalTensor<T>;
template <typename T> __aicore__ T* p(const L<T>& tensor) {{ return reinterpret_cast<T*>(tensor.GetPhyAddr()); }}
template <typename T> __aicore__ L<T> room(TPipe& pipe, int count) {{
    TBuf<> buffer;
    pipe.InitBuffer(buffer, count * sizeof(T));
    return buffer.Get<T>();
}}
template <typename T> __aicore__ void fill(L<T>& tensor, GM_ADDR from) {{
    GlobalTensor<T> source;
    source.SetGlobalBuffer(reinterpret_cast<T*>(from));
    tensor.SetSize(256);
    DataCopy(tensor, source, 256);
}}
extern "C" __global__ __aicore__ void kernel({parameters}, GM_ADDR out) {{
    TPipe pipe;
    {inputs}
    auto result = room<uint8_t>(pipe, {room}), tmp = room<uint8_t>(pipe, 4096);
    auto work = room<float>(pipe, 1024);
    GlobalTensor<float> g;
    g.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(a_gm));
    uint64_t every[2] = {{~0ULL, ~0ULL}};
    uint32_t shape[2] = {{2, 8}};
    {views}
    auto before = [&] {{
        Duplicate(result.ReinterpretCast<float>(), 0, {room} / 4);
        PipeBarrier<PIPE_ALL>();
    }};
    auto after = [&] {{
        PipeBarrier<PIPE_ALL>();
        copy_ubuf_to_gm(out, p(result), 0, 1, {room} / 32, 0, 0);
        PipeBarrier<PIPE_ALL>();
        out += {room};
    }};
    for (int round : {{0, 1}}) {{
        {fills}
{statements}
        out -= {room} * {count};
    }}
}}
"""


@pytest.mark.parametrize(("soc", "rows"), [("910B1", ROWS), ("950", LAST), ("310P3", OLDER)])
def test_each_statement_leaves_what_it_should(tmp_path, soc, rows):
    check_rows(tmp_path, soc, rows)


def check_rows(tmp_path, soc, rows):
    source = KERNEL.format(
        parameters=", ".join(f"GM_ADDR {name}_gm" for name in INPUTS),
        inputs=" ".join(f"auto {name} = room<{TYPES[name]}>(pipe, 256);" for name in INPUTS),
        fills=" ".join(f"fill({name}, round ? {name}_gm : {OTHERS.get(name, name)}_gm);" for name in INPUTS),
        count=len(rows),
        views=" ".join(
            f"auto {name} = result.ReinterpretCast<{each}>();"
            for name, each in zip(VIEWS, VIEW_TYPES.split(), strict=True)
        ),
        statements="\n".join(f"    before(); {{ {statement}; }} after();" for statement, *_ in rows),
        room=ROOM,
    )
    result = run_cpp(tmp_path, source, INPUTS, {"out": ("u1", (len(rows), ROOM))}, soc=soc)
    assert errors(result) == []
    for (statement, expected, dtype, rtol), raw in zip(rows, result.outputs["out"], strict=True):
        actual = raw.view(dtype)
        expected = np.pad(expected, (0, len(actual) - len(expected)))
        np.testing.assert_allclose(actual, expected, rtol, 1e-6, err_msg=statement)


def test_the_statements_name_every_call_that_the_headers_declare_by_macro():
    folder = Path(ututil_simulators.ascendc.__file__).with_name("include") / "ututil"
    headers = "".join(
        (folder / f"{name}.h").read_text()
        for name in ("vector", "compare", "reduce", "functions", "rearrange", "softmax", "ascend950")
    )
    declared = set(re.findall(r"^UTUTIL_(?!ENUM)\w+\(([A-Z]\w+)[,)]", headers, re.M))
    assert len(declared) > 100
    assert declared <= set(re.findall(r"\w+", " ".join(statement for statement, *_ in ROWS + LAST + OLDER)))

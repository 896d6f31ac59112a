"""Instructions between registers, against the vendor's samples and plain NumPy."""

# ruff: noqa: E501  (lines of C++)
import numpy as np
import pytest

from tests.regbase.bench import Bench, holds, then_zeros

F2, F4, I2, I4, U1, U2, U4 = np.float16, np.float32, np.int16, np.int32, np.uint8, np.uint16, np.uint32
X, W = np.random.default_rng(0).uniform(1, 9, (2, 64)).astype(F4)
LOAD = "LoadAlign(p, a); LoadAlign(q, b);"
STORE = "StoreAlign(y, r, all);"
LANEWISE = {
    "Add(r, p, q, m)": X + W,
    "MicroAPI::Sub(r, p, q, m)": X - W,
    "Mul(r, p, q, m)": X * W,
    "Div(r, p, q, m)": X / W,
    "Max(r, p, q, m)": np.maximum(X, W),
    "Mins(r, p, 5, m)": np.minimum(X, 5),
    "Muls(r, p, 0.1, m)": X * F4(0.1),
    "Sqrt(r, p, m)": np.sqrt(X),
    "Ln(r, p, m)": np.log(X.astype(float)),
    "Log2(r, p, m)": np.log2(X.astype(float)),
    "ExpSub(r, p, q, m)": np.exp((X - W).astype(float)),
    "AbsSub(r, p, q, m)": abs(X - W),
    "Neg(r, p, m); LeakyRelu(r, r, 0.5f, m)": -X / 2,
    "r = q; MulAddDst(r, p, p, m)": X.astype(float) ** 2 + W,
    "r = q; Axpy(r, p, 0.1f, m)": X.astype(float) * F4(0.1) + W,
    "Muls(r, p, -0.0f, m); Relu(r, r, m)": X * 0,
    "r = q; MulDstAdd(r, p, p, m)": W.astype(float) * X + X,
    # X is positive, so these first give it both signs.
    "Adds(r, p, -5, m); Abs(r, r, m)": abs(X - 5),
    "Adds(r, p, -5, m); Relu(r, r, m)": np.maximum(X - 5, 0),
    "Adds(r, p, -5, m); Neg(r, r, m)": 5 - X,
    "Adds(r, p, -5, m); LeakyRelu(r, r, 0.5f, m)": np.maximum(X - 5, (X - 5) / 2),
    "Adds(r, p, -5, m); Prelu(r, r, q, m)": np.where(X > 5, X - 5, (X - 5) * W),
    "Maxs(r, p, 5, m)": np.maximum(X, 5),
    "Truncate<float, RoundMode::CAST_CEIL>(r, p, m)": np.ceil(X),
    "Duplicate(r, p, m)": np.full(64, X[0]),
}
PATTERNS = {
    "VL3": [0, 1, 2],
    "M3": range(0, 64, 3),
    "M4": range(0, 64, 4),
    "H": range(32),
    "Q": range(16),
    "ALLF": [],
}
ZERO, ONE = "RegLayout::ZERO", "RegLayout::ONE"


def cast(source, target, layout, rounding, saturation="UNKNOWN", before=""):
    trait = f"how<{layout}, SatMode::{saturation}, RoundMode::{rounding}>"
    return (
        f"AS({source}) {LOAD} {before} RegTensor<{target}> t; Cast<{target}, E, {trait}>(t, p, all);"
        f"StoreAlign(({target}*)Y, t, CreateMask<{target}>());"
    )


BENCH = Bench(
    **{f"lanewise{n}": f"AS(float) {LOAD} auto m = first<E>(50); {call}; {STORE}" for n, call in enumerate(LANEWISE)},
    **{name: f"AS(float) Duplicate(r, 7, CreateMask<E, MaskPattern::{name}>()); {STORE}" for name in PATTERNS},
    merging=f"AS(float) {LOAD} r = q; Add<E, MaskMergeMode::MERGING>(r, p, p, first<E>(9)); {STORE}",
    counts_down="""AS(float) uint32_t left = 150;
        for (int i = 0; i < 4; i++) Duplicate(r, i), StoreAlign(y + 64 * i, r, UpdateMask<E>(left));""",
    subnormal=f"""AS(float) {LOAD} Div(r, p, q, all); {STORE}
        static constexpr DivSpecificMode exact = {{MaskMergeMode::ZEROING, false, DivAlgo::PRECISION_0ULP_FTZ_FALSE}};
        Div<E, &exact>(r, p, q, all); StoreAlign(y + 64, r, all);""",
    zeros=f"AS(float) {LOAD} Max(r, p, q, all); {STORE} Min(r, p, q, all); StoreAlign(y + 64, r, all);",
    select=f"""AS(float) {LOAD} MaskReg less, big; Compare<E, CMPMODE::LT>(less, p, q, first<E>(40));
        Compares<E, CMPMODE::GT>(big, p, 7, all); Or(less, less, big, all); Select(r, p, q, less); {STORE}""",
    shifts="""AS(int16_t) LoadAlign(p, a); LoadAlign(q, b); ShiftRight(r, p, q, all); StoreAlign(y, r, all);
        ShiftLefts(r, p, int16_t(3), all); StoreAlign(y + 128, r, all);""",
    carries="""AS(uint32_t) RegTensor<E> p1, q1, r1; MaskReg c;
        LoadAlign<E, LoadDist::DIST_DINTLV_B32>(p, p1, a); LoadAlign<E, LoadDist::DIST_DINTLV_B32>(q, q1, b);
        Add(c, r, p, q, all); AddC(c, r1, p1, q1, c, all); StoreAlign<E, StoreDist::DIST_INTLV_B32>(y, r, r1, all);
        Sub(c, r, p, q, all); SubC(c, r1, p1, q1, c, all); StoreAlign<E, StoreDist::DIST_INTLV_B32>(y + 128, r, r1, all);""",
    product=f"AS(int32_t) {LOAD} Mull(p, q, p, q, all); StoreAlign<E, StoreDist::DIST_INTLV_B32>(y, p, q, all);",
    pair="""using E = int64_t; RegTensor<E, RegTraitNumTwo> p; MaskReg all = CreateMask<E, MaskPattern::ALL, RegTraitNumTwo>();
        LoadAlign(p, (E*)A); Adds(p, p, 1, all); StoreAlign((E*)Y, p, all);
        StoreAlign((int32_t*)Y + 128, (RegTensor<int32_t>&)p.reg[1], all);""",
    widen_even=cast("half", "int32_t", ZERO, "CAST_FLOOR"),
    widen_odd=cast("half", "float", ONE, "UNKNOWN"),
    narrow_odd=cast("float", "half", ONE, "CAST_RINT"),
    ignored_trait=cast("half", "uint8_t", ZERO, "CAST_RINT", "NO_SAT"),
    heeded_trait=cast("half", "uint8_t", ZERO, "CAST_RINT", "NO_SAT", "SetCtrlSpr<60, 60>(0);"),
    global_wrap=cast("half", "uint8_t", ZERO, "CAST_RINT", "SAT", "SetCtrlSpr<59, 59>(1);"),
    saturated=cast("float", "half", ZERO, "CAST_RINT", "SAT", "SetCtrlSpr<60, 60>(0);"),
    to_brain=cast("half", "bfloat16_t", ZERO, "CAST_RINT", "SAT", "SetCtrlSpr<60, 60>(0);"),
    half_modes=f"""AS(half) {LOAD} ResetCtrlSpr<48, 48>(); Add(r, p, p, all); {STORE}
        SetCtrlSpr<48, 48>(1); Add(r, p, p, all); StoreAlign(y + 128, r, all);""",
    sum=f"AS(half) {LOAD} Reduce<ReduceType::SUM>(r, p, first<E>(4)); {STORE}",
    maximum=f"AS(float) {LOAD} Reduce<ReduceType::MAX>(p, p, first<E>(50)); StoreAlign(y, p, all);",
    blocks=f"AS(int32_t) {LOAD} ReduceDataBlock<ReduceType::MIN>(r, p, first<E>(20)); {STORE}",
    pairs=f"AS(float) {LOAD} PairReduceElem(r, p, first<E>(5)); {STORE}",
    arange=f"AS(int8_t) Arange(r, 100); {STORE} Arange<E, IndexOrder::DECREASE_ORDER>(r, 0); StoreAlign(y + 256, r, all);",
    interleave=f"""AS(float) {LOAD} Interleave(p, q, p, q); StoreAlign(y, p, all); StoreAlign(y + 64, q, all);
        DeInterleave(p, q, p, q); StoreAlign(y + 128, p, all); StoreAlign(y + 192, q, all);""",
    packing=f"""AS(int32_t) {LOAD} Pack<uint16_t, E, HighLowPart::HIGHEST>((RegTensor<uint16_t>&)r, p); {STORE}
        UnPack<E, int16_t, HighLowPart::HIGHEST>(r, (RegTensor<int16_t>&)r); StoreAlign(y + 64, r, all);""",
    permute=f"AS(uint32_t) {LOAD} Gather(r, p, q); {STORE}",
    squeeze=f"""AS(int32_t) {LOAD} MaskReg kept; Compares<E, CMPMODE::NE>(kept, p, 0, all); Squeeze(r, p, kept); {STORE}
        Unsqueeze(r, kept); StoreAlign(y + 64, r, all);""",
    histogram="""AS(uint16_t) RegTensor<uint8_t> bytes; LoadAlign(bytes, (uint8_t*)A); Duplicate(r, 1);
        Histograms<uint8_t, E, HistogramsBinType::BIN1, HistogramsType::ACCUMULATE>(r, bytes, first<uint8_t>(200));
        StoreAlign(y, r, all);""",
    mask_moves="""AS(uint8_t) MaskReg m, n, o; LoadAlign(m, a); LoadAlign(n, b);
        Pack<HighLowPart::HIGHEST>(o, m); StoreAlign(y, o); MaskUnPack(o, m); StoreAlign(y + 32, o);
        Interleave<uint32_t>(m, n, m, n); StoreAlign(y + 64, m); Not(o, n, first<E>(12)); StoreAlign(y + 96, o);""",
    mask_sources=f"""AS(uint32_t) {LOAD} MaskReg m; MaskGenWithRegTensor<E, 1>(m, p); StoreAlign(y, m);
        SetVectorMask<E>(0, 0b101); m = MoveMask<E>(); StoreAlign(y + 8, m);""",
)  # fmt: skip


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return BENCH.bind(tmp_path_factory)


@pytest.mark.parametrize(("number", "call"), list(enumerate(LANEWISE)))
def test_masked_off_lanes_become_zero(run, number, call):
    holds(run(f"lanewise{number}", X, W), then_zeros(LANEWISE[call][:50].astype(F4), 64))


@pytest.mark.parametrize("pattern", PATTERNS)
def test_mask_patterns(run, pattern):
    holds(run(pattern), np.isin(np.arange(64), PATTERNS[pattern]) * F4(7))


def test_merging_keeps_the_other_lanes(run):
    holds(run("merging", X, W), 2 * X[:9], W[9:])


def test_update_mask_counts_down_and_stops_at_zero(run):
    holds(run("counts_down"), (np.arange(150) // 64).astype(F4))


def test_subnormals_are_flushed_unless_the_mode_keeps_them(run):
    # The two samples on the page of Div.
    a, b = U4([0x3F800000, 0x0014440B]), U4([0x8036A794, 0x0053E3CF])
    y = run("subnormal", a, b).view(F4)
    np.testing.assert_array_equal(y[:2], [-np.inf, np.nan])
    assert y[64:66].view(U4).tolist() == [0xFF15E301, 0x3E775FBC]


def test_minus_zero_is_less_than_zero(run):
    y = run("zeros", F4([-0.0, 0.0]), F4([0.0, -0.0])).view(F4)
    assert np.signbit(y[[0, 1, 64, 65]]).tolist() == [False, False, True, True]


def test_compare_and_select(run):
    holds(run("select", X, W), np.where((X < W) & (np.arange(64) < 40) | (X > 7), X, W))


def test_shifts_past_the_width(run):
    y = run("shifts", I2([-21846, -5, 5]), I2([3, 17, 17])).view(I2)
    assert y[:3].tolist() == [-2731, -1, 0]
    assert y[128:131].tolist() == [0x5550, -40, 40]


def test_carries_make_64_bit_sums_and_differences(run):
    a, b = np.random.default_rng(1).integers(-(2**62), 2**62, (2, 64))
    holds(run("carries", a, b), a + b, a - b)


def test_the_long_product(run):
    a, b = np.random.default_rng(2).integers(-(2**31), 2**31, (2, 64))
    holds(run("product", I4(a), I4(b)), a * b)


def test_a_pair_holds_64_long_elements_with_the_high_words_in_its_second_register(run):
    a = (np.arange(64) << 32) - 1
    holds(run("pair", a), a + 1, np.arange(64, dtype=I4))


def test_layouts_place_the_narrower_type(run):
    halves = np.linspace(-9, 9, 128).astype(F2)
    holds(run("widen_even", halves), np.floor(halves[::2]).astype(I4))
    holds(run("widen_odd", halves), halves[1::2].astype(F4))
    holds(run("narrow_odd", X), np.stack([np.zeros(64), X], 1).astype(F2))


@pytest.mark.parametrize(
    ("name", "expected"), [("ignored_trait", 255), ("heeded_trait", 1), ("global_wrap", 1)]
)
def test_ctrl_decides_whether_257_saturates(run, name, expected):
    holds(run(name, F2([257])), then_zeros(U1([expected]), 256))


def test_a_saturating_cast_has_no_inf_or_nan(run):
    holds(run("saturated", F4([1e9, -np.inf, np.nan])), then_zeros(F2([65504, 0, -65504]), 128))


def test_half_to_bfloat16_never_saturates(run):
    holds(run("to_brain", F2([np.inf, -np.inf, 1])), then_zeros(U2([0x7F80, 0xFF80, 0x3F80]), 128))


def test_ctrl_switches_half_arithmetic(run):
    holds(run("half_modes", F2([60000])), then_zeros(F2([65504]), 128), then_zeros(F2([np.inf]), 128))


def test_a_sum_adds_neighbours_first(run):
    # In sequence, each 1 would be rounded away.
    holds(run("sum", F2([2048, 0, 1, 1, 500])), then_zeros(F2([2050]), 128))


def test_a_maximum_comes_with_its_first_index(run):
    a = -X
    a[[7, 30, 60]] = -0.5, -0.5, 99
    holds(run("maximum", a), F4([-0.5]), then_zeros(U4([7]), 63))


def test_blocks_and_pairs(run):
    holds(run("blocks", 100 - np.arange(64, dtype=I4)), then_zeros(I4([93, 85, 81] + [2**31 - 1] * 5), 64))
    holds(run("pairs", X), then_zeros(F4([X[0] + X[1], X[2] + X[3], X[4]]), 64))


def test_arange_wraps_and_counts_down_to_its_argument(run):
    holds(run("arange"), np.arange(100, 356).astype(U1), np.arange(255, -1, -1).astype(U1))


def test_interleaving_in_place(run):
    holds(run("interleave", X, W), np.stack([X, W], 1), X, W)


def test_pack_drops_the_high_half_and_unpack_extends_the_sign(run):
    a = np.arange(64, dtype=I4) * 3000
    holds(run("packing", a), np.zeros(64, I2), a.astype(I2), a.astype(I2).astype(I4))


def test_an_index_into_a_register_wraps(run):
    holds(run("permute", X, np.arange(64, dtype=U4) * 5), X[np.arange(64) * 5 % 64])


def test_squeeze_and_unsqueeze(run):
    a = I4(X) * (X > 5)
    holds(run("squeeze", a), then_zeros(a[a != 0], 64), I4(np.cumsum(a != 0) - (a != 0)))


def test_a_histogram_accumulates(run):
    a = np.random.default_rng(3).integers(0, 256, 256).astype(U1)
    holds(run("histogram", a), U2([1 + (a[:200] <= bound).sum() for bound in range(128, 256)]))


def test_masks_move_bit_by_bit(run):
    m, n = np.random.default_rng(4).integers(0, 2, (2, 256)).astype(U1)
    woven = np.stack([m.reshape(-1, 4), n.reshape(-1, 4)], 1).ravel()
    expected = [
        np.append(0 * m[::2], m[::2]),
        np.stack([m[:128], 0 * m[:128]], 1),
        woven[:256],
        then_zeros(1 - woven[256:268], 256),
    ]
    a, b, *expected = (np.packbits(bits, bitorder="little") for bits in (m, n, *expected))
    holds(run("mask_moves", a, b), *expected)


def test_masks_from_a_register_and_from_the_vector_mask(run):
    holds(run("mask_sources", U4([0, 0, 0b110])), then_zeros(U4([0xFF0]), 8), then_zeros(U4([0xF0F]), 8))

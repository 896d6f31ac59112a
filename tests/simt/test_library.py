"""What threads compute, against the documents and independent arithmetic, all in one kernel."""

import math
from fractions import Fraction
from statistics import NormalDist

import ml_dtypes
import numpy as np
import pytest

from ututil_simulators.chips import find_chip
from ututil_simulators.device.emulate import emulate
from ututil_simulators.launch import Kernel, Launch, Tensor

THREADS = 64
X = np.linspace(0.03, 0.97, THREADS).astype(np.float32)
# Ties, values between two halves, and values past each type's range.
EDGES = np.float32(
    [0.5, 1.5, 2.5, -0.5, -1.5, 2049, 2051, -2049, 1e-7, 65519, 65520, 1e9, -3e9, 257, 259, 1 / 3]
)
EDGES = np.resize(EDGES, THREADS)
LANES = np.arange(THREADS)


def bessel_i(order, x):
    angles = (np.arange(200) + 0.5) * math.pi / 200
    return np.mean(np.exp(x * np.cos(angles)) * np.cos(order * angles))


def bessel_j(order, x):
    angles = (np.arange(200) + 0.5) * math.pi / 200
    return np.mean(np.cos(order * angles - x * np.sin(angles)))


quantile = NormalDist().inv_cdf
PLAIN = "exp expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh atanh erf erfc lgamma"
MATH = {f"{name}f(x)": getattr(math, name) for name in PLAIN.split()} | {
    "cosine_stored_in_ub(x, t)": math.cos,
    "exp10f(x)": lambda x: 10**x,
    "rsqrtf(x)": lambda x: x**-0.5,
    "rcbrtf(x)": lambda x: x ** (-1 / 3),
    "sinpif(4 * x)": lambda x: math.sin(4 * math.pi * x),
    "cospif(4 * x)": lambda x: math.cos(4 * math.pi * x),
    "erfinvf(x)": lambda x: quantile((1 + x) / 2) / 2**0.5,
    "erfcinvf(x * 0x1p-100f)": lambda x: -quantile(x * 2**-101) / 2**0.5,
    "erfcxf(16 * x)": lambda x: math.exp(256 * x * x) * math.erfc(16 * x),
    "normcdfinvf(x)": quantile,
    "normcdff(-x)": lambda x: NormalDist().cdf(-x),
    "cyl_bessel_i0f(16 * x)": lambda x: bessel_i(0, 16 * x),
    "cyl_bessel_i1f(-x)": lambda x: bessel_i(1, -x),
    "j1f(x)": lambda x: bessel_j(1, x),
    "Simt::Jn(2, x)": lambda x: bessel_j(2, x),
    "Simt::Pow(x, 2.5f)": lambda x: x**2.5,
    "Simt::Atan2(x, -1.0f)": lambda x: math.atan2(x, -1),
    "rnorm3df(x, 2, 3)": lambda x: (x * x + 13) ** -0.5,
    "fmaxf(ASCRT_NAN_F, x)": lambda x: x,
    "hexp(half(x))": lambda x: np.float16(math.exp(np.float16(x))),
    "h2sqrt(make_bfloat162(1, x)).y": lambda x: ml_dtypes.bfloat16(float(ml_dtypes.bfloat16(x)) ** 0.5),
    "__hfma_relu(half(x), half(2), half(-1))": lambda x: max(np.float16(2 * float(np.float16(x)) - 1), 0),
    "__hgtx2_mask(make_half2(x, 1), make_half2(0.5, 0)) & 0x10001": lambda x: 0x10000 + (np.float16(x) > 0.5),
}

ROUNDINGS = {
    "rn": round,
    "rz": math.trunc,
    "rd": math.floor,
    "ru": math.ceil,
    "rna": lambda x: math.floor(abs(x) + Fraction(1, 2)) * (1 if x > 0 else -1),
}


def to_float(value, rounding, digits, least, most):
    step = Fraction(2) ** max(math.frexp(value)[1] - digits, least)
    result = float(ROUNDINGS[rounding](Fraction(value) / step) * step)
    inwards = rounding in ("rz", "rd" if value > 0 else "ru")
    return result if abs(result) <= most else math.copysign(most if inwards else math.inf, value)


def cast_rows():
    for name, rounded in ROUNDINGS.items():
        values = EDGES.tolist()
        halves = [to_float(each, name, 11, -24, 65504) for each in values]
        yield f"__float2half_{name}(e)", halves
        yield f"__float2half_{name}_sat(e)", np.clip(halves, -65504, 65504)
        yield f"__float2bfloat16_{name}(e)", [to_float(each, name, 8, -133, 3e38) for each in values]
        yield (
            f"__float2int_{name}(e)",
            np.clip([rounded(Fraction(each)) for each in values], -(2**31), 2**31 - 1),
        )
        yield (
            f"__ll2float_{name}((1LL << 60) + ((t + 0LL) << 34) + t % 2)",
            [rounded(Fraction(2**60 + (t << 34) + t % 2, 2**37)) * 2**37 for t in range(THREADS)],
        )


WARP_SUMS = LANES.reshape(2, 32).sum(axis=1).repeat(32)
EXACT = dict(cast_rows()) | {
    "__float2uint_rn(-x) + __float2int_rn(ASCRT_NAN_F)": LANES * 0,
    "Simt::UintDiv<uint32_t>(t * 1000, 613566757, 3)": LANES * 1000 // 7,
    "__popc(t) + 10 * __ffs(t) + 100 * __clz(t)": [
        t.bit_count() + 10 * (t & -t).bit_length() + 100 * (32 - t.bit_length()) for t in range(THREADS)
    ],
    "divided<uint32_t>(2000000000 - t, t + 1)": (2000000000 - LANES) // (LANES + 1),
    "divided<uint64_t>(1ULL << 50, 1000 * t + 1)": 2**50 // (1000 * LANES + 1),
    "(2 * make_int4(0, 0, t, 0) - make_int4(1, 2, 3, 4)).z": 2 * LANES - 3,
    "__brev(t) >> 26": [int(f"{t:06b}"[::-1], 2) for t in LANES],
    "__byte_perm(0x03020100, t, 0x0041)": 1 + 256 * LANES,
    "threadIdx.x + 100 * threadIdx.y + 1000 * Simt::GetThreadIdx<2>()": (
        LANES % 8 + 100 * (LANES // 8 % 4) + 1000 * (LANES // 32)
    ),
    "asc_shfl(t, 5, 16)": LANES // 16 * 16 + 5,
    "asc_shfl_up(t, 2, 16)": np.where(LANES % 16 < 2, LANES, LANES - 2),
    "asc_shfl_down(t, 2, 16)": np.where(LANES % 16 > 13, LANES, LANES + 2),
    "asc_shfl_xor(t, 16, 16)": np.where(LANES % 32 < 16, LANES, LANES - 16),
    "asc_reduce_add(t)": WARP_SUMS,
    "Simt::WarpReduceMinSync(float(t))": LANES // 32 * 32,
    "asc_ballot(t % 8 == 1)": LANES * 0 + 0x02020202,
    "asc_all(t < 40) + 2 * asc_any(t > 40)": np.where(LANES < 32, 1, 2),
    "t % 2 ? asc_activemask() : asc_reduce_max(t)": np.where(LANES % 2, 0xAAAAAAAA, LANES // 32 * 32 + 30),
    # Lanes that skip a branch or leave a loop wait for the others.
    "after_an_uneven_loop(t)": LANES * 0 + 32,
    "in_a_branch_in_a_loop(t)": [
        sum(32 // n + (32 % n > 0) for n in (1, 2, 3, 4) if t % 32 % n == 0) for t in LANES
    ],
    "cg::tiled_partition<4>(cg::this_thread_block()).shfl_down(t, 1)": np.where(
        LANES % 4 == 3, LANES, LANES + 1
    ),
    "cg::binary_partition(cg::coalesced_threads(), t % 4 == 0).thread_rank()": np.where(
        LANES % 4, LANES % 32 - LANES % 32 // 4 - 1, LANES % 32 // 4
    ),
    "updated(5u, [](auto at) { asc_atomic_inc(at, 9); })": LANES * 0 + (5 + THREADS) % 10,
    "updated(5u, [](auto at) { asc_atomic_dec(at, 9); })": LANES * 0 + (5 - THREADS) % 10,
    "updated(half(1), [](auto at) { Simt::AtomicAdd(at, 2); })": LANES * 0 + 129,
    "updated(0, [=](auto at) { asc_atomic_xor(at, t * t); })": LANES * 0 + np.bitwise_xor.reduce(LANES**2),
    "updated(0, [](auto at) { add_by_swapping(at, 3); })": (LANES * 0 + 3 * THREADS),
    "through_volatile<half>(t) + through_volatile<bfloat16_t>(t)": 2 * LANES + 2,
    "reversed_in_dynamic_ub(t)": LANES[::-1],
}

SOURCE = """
#include <cmath>
#include "simt_api/asc_simt.h"
using namespace AscendC;
namespace cg = cooperative_groups;
extern __ubuf__ int dynamic[];

__aicore__ int after_an_uneven_loop(int t) {
    for (int k = 0; k < t % 5; k++) asc_ballot(1);
    return asc_reduce_add(1);
}
__aicore__ int in_a_branch_in_a_loop(int t) {
    int sum = 0;
    for (int n = 1; n <= 4; n++) {
        if (t % 32 % n == 0) sum += asc_reduce_add(1);
    }
    return sum;
}
template <typename T, typename Update> __aicore__ T updated(T start, Update update) {
    __ubuf__ T value;
    if (cg::thread_block::thread_rank() == 0) value = start;
    asc_syncthreads();
    update(&value);
    asc_syncthreads();
    return value;
}
__aicore__ void add_by_swapping(int* at, int step) {
    for (int old = *at, seen; (seen = asc_atomic_cas(at, old, old + step)) != old;) old = seen;
}
__aicore__ float cosine_stored_in_ub(float x, int t) {
    __ubuf__ float sines[64], cosines[64];
    sincosf(x, sines + t, cosines + t);
    return cosines[t];
}
template <typename T> __aicore__ float through_volatile(int t) {
    T given = T(t), copy;
    volatile T kept;
    kept = given;
    kept += T(1);
    copy = kept;
    return float(copy) + float(kept) - static_cast<float>(T(kept));
}
__aicore__ int reversed_in_dynamic_ub(int t) {
    dynamic[63 - t] = t;
    asc_syncthreads();
    return dynamic[t];
}
template <typename T> __aicore__ T divided(T dividend, T divisor) {
    T magic, shift;
    GetUintDivMagicAndShift(magic, shift, divisor);
    return Simt::UintDiv(dividend, magic, shift);
}
template <typename T> __aicore__ double wide(T value) {
    if constexpr (std::is_integral_v<T>) return value;
    else return float(value);
}

__global__ void library(float* xs, float* edges, double* out) {
    int t = cg::this_thread_block().thread_rank();
    float x = xs[t], e = edges[t];
ROWS
}
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    expressions = [*MATH, *EXACT]
    rows = (f"    out[{THREADS * row} + t] = wide({each});" for row, each in enumerate(expressions))
    path = tmp_path_factory.mktemp("simt") / "library.asc"
    path.write_text(SOURCE.replace("ROWS", "\n".join(rows)))
    inputs = [Tensor(name, data.dtype, data.shape, data) for name, data in (("x", X), ("edges", EDGES))]
    output = Tensor("out", np.dtype(np.float64), (len(expressions), THREADS))
    launch = Launch(
        Kernel(path), find_chip("Ascend950"), 1, inputs, [output], threads=(8, 4, 2), dynamic_ub=256
    )
    result = emulate(launch)
    assert result.findings == []
    return dict(zip(expressions, result.outputs["out"], strict=True))


@pytest.mark.parametrize("expression", MATH)
def test_a_function_is_right_to_single_precision(results, expression):
    expected = [float(MATH[expression](x)) for x in X.tolist()]
    np.testing.assert_allclose(results[expression], expected, rtol=2e-7)


@pytest.mark.parametrize("expression", EXACT)
def test_casts_integers_and_warps_are_exact(results, expression):
    np.testing.assert_array_equal(results[expression], np.array(EXACT[expression], np.float64))

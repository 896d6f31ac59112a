"""The compiler's own register instructions, against plain NumPy."""

# ruff: noqa: E501  (lines of C++)
import numpy as np
import pytest

from tests.emulator.harness import run_cpp
from tests.regbase.bench import Bench, holds, then_zeros

F2, F4, I4, U2, U4 = np.float16, np.float32, np.int32, np.uint16, np.uint32
X, W = np.random.default_rng(1).uniform(-9, 9, (2, 64)).astype(F4)
N, K = np.random.default_rng(2).integers(0, 2**32, 64, U4), np.arange(64, dtype=U4) * 7 % 32
LANE = np.arange(64)


def first(values, count=40):
    return np.where(count > LANE, values, 0)


def of_blocks(reduce):
    return then_zeros(reduce(X.reshape(8, 8), axis=1), 64)


# `m` has the first 40 lanes, and `t` those in which p < q.
FLOATS = {
    "vadd(r, p, q, m, MODE_ZEROING)": first(X + W),
    "vmov(r, q); vsub(r, p, q, m, MODE_MERGING)": np.where(LANE < 40, X - W, W),
    "vmul(r, p, q, m)": first(X * W),
    "vdiv(r, p, q, m)": first(X / W),
    "vmax(r, p, q, m)": first(np.maximum(X, W)),
    "vmin(r, p, q, m)": first(np.minimum(X, W)),
    "vabsdif(r, p, q, m)": first(abs(X - W)),
    "vprelu(r, p, q, m)": first(np.where(X > 0, X, X * W)),
    "vabs(r, p, m)": first(abs(X)),
    "vneg(r, p, m)": first(-X),
    "vrelu(r, p, m)": first(np.maximum(X, 0)),
    "vexp(r, p, m)": first(np.exp(X)),
    "vabs(r, p, m); vln(r, r, m)": first(np.log(abs(X))),
    "vabs(r, p, m); vsqrt(r, r, m)": first(np.sqrt(abs(X))),
    "vexpdif(r, p, q, m, PART_EVEN)": first(np.exp(X - W)),
    "vadds(r, p, 2, m)": first(X + 2),
    "vmuls(r, p, 2, m)": first(X * 2),
    "vmaxs(r, p, 2, m)": first(np.maximum(X, 2)),
    "vmins(r, p, 2, m)": first(np.minimum(X, 2)),
    "vlrelu(r, p, 0.5f, m)": first(np.maximum(X, X / 2)),
    "vbr(r, 3); vaxpy(r, p, 2, m)": first(X * 2 + 3),
    "vdup(r, 3, all); vmula(r, p, q, m)": first(X.astype(float) * W + 3),
    "vbr(r, 4); Mula(r, p, q, m)": first(X.astype(float) * W + 4),
    "vbr(r, 3); vmadd(r, p, q, m)": first(X.astype(float) * 3 + W),
    "vtrc(r, p, ROUND_F, m)": first(np.floor(X)),
    "vector_s32 w; vcvt(w, p, all, ROUND_C, RS_ENABLE, MODE_ZEROING); vcvt(r, w, m, ROUND_R)": first(
        np.ceil(X)
    ),
    "vector_f16 h; vcvt(h, p, all, ROUND_R, RS_DISABLE, PART_ODD); vcvt(r, h, pset_b16(PAT_ALL), PART_ODD)": X.astype(
        F2
    ),
    "vdup(r, p, m, POS_HIGHEST)": first(X[63]),
    "vci(r, 5, INC_ORDER)": LANE + 5,
    "vsel(r, p, q, t)": np.minimum(X, W),
    "vcmps_ge(t, p, 1, all); pnot(t, t, all); pand(t, t, m, all); vmov(r, p, t)": first(X * (X < 1)),
    "pxor(t, t, m, all); vmov(r, p, t)": X * ((X < W) ^ (LANE < 40)),
    "por(t, t, pge_b32(PAT_VL8), all); vmov(r, p, t)": X * ((X < W) | (LANE < 8)),
    "vsqz(r, p, t, MODE_NO_STORED)": then_zeros(X[X < W], 64),
    "vcadd(r, p, pset_b32(PAT_VL2))": then_zeros(X[:1] + X[1:2], 64),
    "vcgmax(r, p, all)": of_blocks(np.max),
    "vcgmin(r, p, all)": of_blocks(np.min),
    "vcpadd(r, p, all)": then_zeros(X[::2] + X[1::2], 64),
    "vintlv(r, q, p, q)": np.stack([X, W], 1).ravel()[:64],
    "vdintlv(p, r, p, q)": np.concatenate([X, W])[1::2],
    "vlds(r, a, 3, BRC_B32)": np.full(64, X[3]),
    "vlds(r, a, 8, NORM, POST_UPDATE); vlds(r, a, 0, NORM)": then_zeros(X[8:], 64),
    "vlds(q, r, a, 0, DINTLV_B32)": then_zeros(X[1::2], 64),
    "vsldb(r, a, 2 << 16, all)": then_zeros(X.reshape(8, 8)[::2].ravel(), 64),
    "vector_align u; vldas(u, a + 3); vldus(r, u, a + 3)": then_zeros(X[3:], 64),
}
WORDS = {
    "vand(r, p, q, all)": N & K,
    "vor(r, p, q, all)": N | K,
    "vxor(r, p, q, all)": N ^ K,
    "vnot(r, p, all)": ~N,
    "vshl(r, p, (vector_s32&)q, all)": N << K,
    "vshr(r, p, (vector_s32&)q, all)": N >> K,
    "vshls(r, p, 3, all)": N << 3,
    "vshrs(r, p, 3, all)": N >> 3,
    "vmull(q, r, p, p, all)": N.astype(np.uint64) ** 2 >> 32,
    "vaddc(t, r, p, p, all); vaddcs(t, r, q, q, t, all)": 2 * K + (N >> 31),
    "vselr(r, p, q)": N[K],
    "vgather2(r, a + 1, q, all)": N[K + 1],
    "vunpack(r, (vector_u16&)p, HIGHER)": N.view(U2)[64:],
}
START = "vlds(p, a, 0, NORM); vlds(q, b, 0, NORM); uint32_t n = 40; vector_bool t, m = plt_b32(n, POST_UPDATE); vcmp_lt(t, p, q, all);"
BENCH = Bench(
    **{
        f"{kind}{index}": f"AS({kind}) {START} {code}; vsts(r, y, 0, NORM_B32, all);"
        for kind, table in (("float", FLOATS), ("uint32_t", WORDS))
        for index, code in enumerate(table)
    },
    counted="""AS(float) uint32_t n = 70;
        while (n) { vlds(p, a, 64, NORM, POST_UPDATE); vsts(p, y, 64, NORM_B32, plt_b32(n, POST_UPDATE), POST_UPDATE); }""",
    unaligned="AS(float) vlds(p, a, 0, NORM); vector_align u; vstus(u, 5, p, y, POST_UPDATE); vstus(u, 6, p, y, POST_UPDATE); vstas(u, y, 0, POST_UPDATE);",
    stored_then_loaded="AS(float) vlds(p, a, 0, NORM); vsts(p, b, 0, ONEPT_B32, all); mem_bar(VST_VLD); vlds(r, b, 0, NORM); vsts(r, y, 0, NORM_B32, all);",
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return BENCH.bind(tmp_path_factory)


def test_instructions_on_floats(run):
    for index, (code, expected) in enumerate(FLOATS.items()):
        np.testing.assert_allclose(run(f"float{index}", X, W).view(F4)[:64], expected, 1e-6, err_msg=code)


def test_instructions_on_words(run):
    for index, (code, expected) in enumerate(WORDS.items()):
        np.testing.assert_array_equal(run(f"uint32_t{index}", N, K).view(U4)[:64], expected, code)


def test_post_update_moves_the_pointer_and_the_count(run):
    holds(run("counted", np.concatenate([X, W])), X, W[:6])
    holds(run("unaligned", X), X[:5], X[:6])


def test_a_barrier_orders_a_load_after_a_store(run):
    holds(run("stored_then_loaded", X, W), X[:1], W[1:])


def test_a_register_call_is_found_by_its_arguments(tmp_path):
    source = """
        __global__ __aicore__ void k(GM_ADDR z) {
            LocalTensor<int32_t> local(TPosition::VECCALC, 0, 64);
            __VEC_SCOPE__ {
                Reg::RegTensor<int32_t> r;
                Reg::MaskReg all = Reg::CreateMask<int32_t>();
                Reg::Arange(r, 0);
                StoreAlign<int32_t, Reg::StoreDist::DIST_NORM>((int32_t*)local.GetPhyAddr(), r, all);
            }
            PipeBarrier<PIPE_ALL>();
            DataCopy(ututil::global_as<int32_t>(z), local, 64);
        }
    """
    assert run_cpp(tmp_path, source, {}, {"z": ("int32", 64)}, soc="950").outputs["z"].tolist() == [*LANE]

"""Every conversion to and from the small floats: by the machine, in kernels and in scalar code."""

import numpy as np
import pytest

from tests.emulator.harness import run_cpp
from tests.regbase.bench import Bench, holds
from tests.small_floats.reference import CPP, decoded, hard_floats, rounded
from ututil_dumps.base.dtypes import BFLOAT16, to_stored
from ututil_simulators.emulator.numerics.small_floats import narrow, widen

pytest.importorskip("en_dtypes")
pytestmark = pytest.mark.filterwarnings("ignore:invalid value")

EVERY = np.arange(1 << 16, dtype=np.uint16)
FIVE = ("RINT", "ROUND", "FLOOR", "CEIL", "TRUNC")
FROM_FLOAT = [
    ("float8_e4m3fn", "RINT"),
    ("float8_e5m2", "RINT"),
    ("hifloat8", "ROUND"),
    ("hifloat8", "HYBRID"),
]
same = np.testing.assert_array_equal


@pytest.mark.parametrize("name", CPP)
def test_every_code_widens_to_its_value(name):
    values = decoded(name)
    same(widen(np.arange(len(values), dtype=np.uint8).view(name), np.dtype(np.float32)), values)


@pytest.mark.parametrize(
    ("source", "name", "mode"),
    [
        *((np.float16, "hifloat8", mode) for mode in ("ROUND", "HYBRID")),
        *((BFLOAT16, name, mode) for name in ("float4_e2m1fn", "float4_e1m2") for mode in FIVE),
    ],
)
def test_every_value_of_16_bits(source, name, mode):
    values = EVERY.view(source)
    codes = narrow(values, np.dtype(name), f"CAST_{mode}", False, False).view(np.uint8)
    same(decoded(name)[codes], rounded(values, name, mode))


def test_e8m0_keeps_the_exponent_of_every_bfloat16():
    codes = narrow(EVERY.view(BFLOAT16), np.dtype("float8_e8m0fnu"), "CAST_NONE", False, False).view(np.uint8)
    sizes = np.abs(EVERY.view(BFLOAT16).astype(float))
    same(decoded("float8_e8m0fnu")[codes], np.exp2(np.floor(np.log2(sizes.clip(2.0**-127, 2.0**127)))))


@pytest.mark.parametrize("saturates", [False, True])
@pytest.mark.parametrize(("name", "mode"), FROM_FLOAT)
def test_every_boundary_in_float32(name, mode, saturates):
    values = hard_floats(name)
    codes = narrow(values, np.dtype(name), f"CAST_{mode}", saturates, False).view(np.uint8)
    same(decoded(name)[codes], rounded(values, name, mode, saturates))


TENSORS = """
template <typename T> __aicore__ void round_trip(GM_ADDR x, GM_ADDR y, GM_ADDR z, RoundMode mode) {
    using Wide = std::conditional_t<ututil::is_fp4<T>, bfloat16_t, float>;
    GlobalTensor<Wide> in, back;
    GlobalTensor<T> out;
    in.SetGlobalBuffer((__gm__ Wide*)x), out.SetGlobalBuffer((__gm__ T*)y);
    back.SetGlobalBuffer((__gm__ Wide*)z);
    LocalTensor<Wide> wide(TPosition::VECCALC, 0, 2048);
    LocalTensor<T> small(TPosition::VECCALC, 8192, 2048);
    DataCopy(wide, in, 2048), PipeBarrier<PIPE_ALL>();
    Cast(small, wide, mode, 1024), Cast(small[1024], wide[1024], mode, 1024), PipeBarrier<PIPE_ALL>();
    Cast(wide, small, RoundMode::CAST_NONE, 2048), PipeBarrier<PIPE_ALL>();
    DataCopy(out, small, 2048), DataCopy(back, wide, 2048);
}
__global__ __aicore__ void kernel(GM_ADDR x, GM_ADDR y, GM_ADDR z, int type, int mode, int control) {
    constexpr RoundMode modes[] = {RoundMode::CAST_RINT, RoundMode::CAST_ROUND, RoundMode::CAST_FLOOR,
                                   RoundMode::CAST_CEIL, RoundMode::CAST_TRUNC, RoundMode::CAST_HYBRID};
    constexpr decltype(&round_trip<hifloat8_t>) trips[] = {
        round_trip<fp8_e4m3fn_t>, round_trip<fp8_e5m2_t>, nullptr,
        round_trip<hifloat8_t>, round_trip<fp4x2_e2m1_t>, round_trip<fp4x2_e1m2_t>};
    SetCtrlSpr<48, 48>(!control), SetCtrlSpr<50, 50>(control == 2);
    trips[type](x, y, z, modes[mode]);
    ResetCtrlSpr<48, 50>();
}
"""


def round_trip(folder, values, name, mode, control=0):
    arguments = [list(CPP).index(name), (*FIVE, "HYBRID").index(mode), control]
    outputs = {"y": (name, 2048), "z": (values.dtype, 2048)}
    return run_cpp(folder, TENSORS, {"x": values}, outputs, soc="Ascend950", kernel_args=arguments)


def test_tensors_in_every_mode(tmp_path):
    to_fp4 = [(name, mode) for name in ("float4_e2m1fn", "float4_e1m2") for mode in FIVE]
    for name, mode in FROM_FLOAT + to_fp4:
        values = hard_floats(name).astype(BFLOAT16 if "float4" in name else np.float32)
        for control in (0, 1, 2):
            result = round_trip(tmp_path, values, name, mode, control)
            expected = rounded(values, name, mode, bool(control))
            if control == 2 and name.startswith("float8"):
                expected[np.isnan(values)] = np.nan
            assert not result.findings
            same(result.outputs["y"].astype(float), expected)
            same(result.outputs["z"].astype(float), expected)


def test_a_rounding_that_the_chip_lacks_is_an_error(tmp_path):
    (finding,) = round_trip(tmp_path, np.ones(2048, np.float32), "float8_e5m2", "FLOOR").findings[:1]
    assert "no Cast from float32 to float8_e5m2 with CAST_FLOOR" in finding.message


SCALARS = """
#include "simt_api/asc_fp8.h"
template <typename T> __aicore__ void decode(float* to) {
    for (int i = 0; i < 256; i++) { T v; v.bits = i; to[i] = ToFloat(v); }
}
__simt_vf__ void threads(__gm__ float* x, __gm__ uint8_t* y) {
    for (int i = 2 * threadIdx.x; i < 2048; i += 2 * blockDim.x) {
        auto in = [&](int row) { return make_float2(x[2048 * row + i], x[2048 * row + i + 1]); };
        auto out = [&](int row, auto pair) { *(__gm__ decltype(pair)*)(y + 2048 * row + i) = pair; };
        out(0, __asc_cvt_float2_to_fp8x2(in(0), __ASC_NOSAT, __ASC_E4M3)), out(4, __asc_cvt_float2_to_fp8x2(in(0), __ASC_SATFINITE, __ASC_E4M3));
        out(1, __asc_cvt_float2_to_fp8x2(in(1), __ASC_NOSAT, __ASC_E5M2)), out(5, __asc_cvt_float2_to_fp8x2(in(1), __ASC_SATFINITE, __ASC_E5M2));
        out(2, __float22hif82_rna(in(2))), out(6, __float22hif82_rna_sat(in(2)));
        out(3, __float22hif82_rh(in(3))), out(7, __float22hif82_rh_sat(in(3)));
        out(8, __half22hif82_rh(__float22half2_rn(in(3))));
    }
}
__global__ __aicore__ void kernel(GM_ADDR x, GM_ADDR y, GM_ADDR z) {
    auto to = (__gm__ float*)z;
    decode<fp8_e4m3fn_t>(to), decode<fp8_e5m2_t>(to + 256), decode<fp8_e8m0_t>(to + 512), decode<hifloat8_t>(to + 768);
    decode<fp4x2_e2m1_t>(to + 1024), decode<fp4x2_e1m2_t>(to + 1280);
    asc_vf_call<threads>(dim3(32), (__gm__ float*)x, y);
}
"""  # noqa: E501


def test_scalar_code_and_threads(tmp_path):
    x = np.stack([hard_floats(name) for name, _ in FROM_FLOAT])
    outputs = {"y": (np.uint8, (9, 2048)), "z": (np.float32, (6, 256))}
    result = run_cpp(tmp_path, SCALARS, {"x": x}, outputs, soc="Ascend950")
    assert not [each for each in result.findings if each.severity == "error"]
    for name, values in zip(CPP, result.outputs["z"], strict=True):
        same(values, np.resize(decoded(name), 256))
    for row, (name, mode) in enumerate(FROM_FLOAT * 2):
        same(decoded(name)[result.outputs["y"][row]], rounded(x[row % 4], name, mode, row >= 4))
    with np.errstate(over="ignore"):
        halves = x[3].astype(np.float16)
    same(decoded("hifloat8")[result.outputs["y"][8]], rounded(halves, "hifloat8", "HYBRID"))


def cast_of(source, target, layout, mode, mask="all"):
    return f"""AS({source}) RegTensor<{target}> z; LoadAlign(p, a); MaskReg bytes = CreateMask<uint8_t>();
    Cast<{target}, {source}, how<RegLayout::{layout}, SatMode::NO_SAT, RoundMode::{mode}>>(z, p, {mask});
    StoreAlign(({target}*)Y, z, bytes);"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Bench(
        to_e4m3=cast_of("float", "fp8_e4m3fn_t", "TWO", "CAST_RINT"),
        from_e5m2=cast_of("fp8_e5m2_t", "float", "THREE", "UNKNOWN"),
        to_hif8=cast_of("half", "hifloat8_t", "ONE", "CAST_HYBRID"),
        to_e2m1=cast_of("bfloat16_t", "fp4x2_e2m1_t", "ONE", "CAST_CEIL", "first<E>(20)"),
        from_e1m2=cast_of("fp4x2_e1m2_t", "bfloat16_t", "TWO", "UNKNOWN"),
        to_int4=cast_of("half", "int4x2_t", "ZERO", "CAST_TRUNC"),
        from_int4=cast_of("int4x2_t", "int16_t", "ZERO", "UNKNOWN"),
        floored=cast_of("float", "fp8_e5m2_t", "ZERO", "CAST_FLOOR"),
    ).bind(tmp_path_factory)


def spread(values, step, first):
    register = np.zeros(256, np.uint8)
    register[first::step][: len(to_stored(values))] = to_stored(values)
    return register


def test_registers_place_bytes_by_layout(run):
    x, codes = np.linspace(-440, 440, 128, dtype=np.float32), np.arange(256, dtype=np.uint8) // 3
    holds(run("to_e4m3", x), spread(rounded(x[:64], "float8_e4m3fn", "RINT").astype("float8_e4m3fn"), 4, 2))
    holds(run("from_e5m2", codes), decoded("float8_e5m2")[codes[3::4]].astype(np.float32))
    halves = x.astype(np.float16)
    holds(run("to_hif8", halves), spread(rounded(halves, "hifloat8", "HYBRID").astype("hifloat8"), 2, 1))
    assert run("floored", x, faulty=True).said() == [("error", "invalid-argument")]


def test_registers_pack_pairs(run):
    x, codes = np.resize(np.linspace(-7.5, 7.5, 19), 128), np.arange(256, dtype=np.uint8)
    expected = rounded(x.astype(BFLOAT16)[:20], "float4_e2m1fn", "CEIL").astype("float4_e2m1fn")
    holds(run("to_e2m1", x.astype(BFLOAT16)), spread(expected, 4, 1))
    nibbles = np.column_stack([codes % 16, codes // 16])
    holds(run("from_e1m2", codes), decoded("float4_e1m2")[nibbles[2::4]].astype(BFLOAT16))
    holds(run("to_int4", x.astype(np.float16)), spread(np.trunc(x.astype(np.float16)).astype("int4"), 4, 0))
    holds(run("from_int4", codes), (nibbles[::4].astype(np.int16) ^ 8) - 8)

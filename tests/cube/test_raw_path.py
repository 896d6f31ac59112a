"""The cube's own instructions, against the documents' reshape-and-transpose definitions of each layout."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.emulator.harness import errors, run_cpp, run_python

# Runs `body` on one cube core. Its tensors are `l1`, `l0a`, `l0b` (in a's type) and `l0c`.
CUBE = """
KERNEL_TASK_TYPE_DEFAULT = ac.KERNEL_TYPE_AIC_ONLY
def kernel({names}):
    pipe = ac.TPipe()
    def tensor(position, dtype, size=32768):
        buffer = ac.TBuf(position)
        pipe.InitBuffer(buffer, size)
        return buffer.Get(dtype)
    def then():
        ac.PipeBarrier(ac.PIPE_ALL)
    l1, l0a, l0b = (tensor(position, a.dtype) for position in ("A1", "A2", "B2"))
    l0c = tensor("CO1", ac.int32 if a.dtype.kind == "i" else ac.float32)
    def fill(dst, src):
        ac.LoadData(dst, src, ac.LoadData2DParams(0, src.length // 512, 1))
{body}
"""


def on_cube(folder, body, inputs, outputs, **options):
    lines = "\n".join(f"    {line.strip()}" for line in body.strip().splitlines())
    source = CUBE.format(names=", ".join([*inputs, *outputs]), body=lines)
    return run_python(folder, source, inputs, outputs, **options)


def whole_numbers(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(-8, 9, shape).astype(dtype)


def fractals(matrix, width=None):
    """Padded and split into (fractal rows, 16, fractal columns, width)."""
    width = width or 32 // matrix.itemsize
    padded = np.pad(matrix, [(0, -matrix.shape[0] % 16), (0, -matrix.shape[1] % width)])
    return padded.reshape(-1, 16, padded.shape[1] // width, width)


def as_nz(matrix, width=None):
    return fractals(matrix, width).transpose(2, 0, 1, 3).ravel()


def as_zz(matrix):
    return fractals(matrix).transpose(0, 2, 1, 3).ravel()


def as_zn(matrix):
    return as_nz(matrix.T)


def product_body(m, n, k, more=""):
    return f"""
    fill(l0a, a); fill(l0b, b); then()
    ac.Mmad(l0c, l0a, l0b, ac.MmadParams({m}, {n}, {k})); {more or "pass"}; then()
    """


def to_nd(m, n):
    return f"ac.Fixpipe(c, l0c, ac.FixpipeParamsV220({n}, {m}, {-(-m // 16) * 16}, {n}))"


@settings(max_examples=25, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    m=st.integers(2, 50),
    n=st.integers(1, 50),
    k=st.integers(1, 70),
    dtype=st.sampled_from([np.float16, ml_dtypes.bfloat16, np.float32, np.int8]),
    soc=st.sampled_from(["Ascend910B1", "Ascend950"]),
)
def test_mmad_reads_the_documented_layouts(tmp_path, m, n, k, dtype, soc):
    a, b = whole_numbers((m, k), dtype), whole_numbers((k, n), dtype, 1)
    inputs = {"a": as_nz(a) if soc == "Ascend950" else as_zz(a), "b": as_zn(b)}
    outputs = {"c": ("int32" if dtype == np.int8 else "float32", (m, n))}
    result = on_cube(tmp_path, product_body(m, n, k) + to_nd(m, n), inputs, outputs, soc=soc)
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["c"], a.astype(float) @ b.astype(float))


def test_one_row_is_read_as_a_vector(tmp_path):
    a, b = whole_numbers((1, 256), np.float16), whole_numbers((256, 32), np.float16, 1)
    body = product_body(1, 32, 256) + to_nd(1, 32)
    result = on_cube(tmp_path, body, {"a": a, "b": as_zn(b)}, {"c": ("float32", (1, 32))})
    np.testing.assert_array_equal(result.outputs["c"], a.astype(float) @ b.astype(float))


def test_half_accumulates_in_float_and_rounds_between_calls(tmp_path):
    a, b = np.zeros((2, 16, 16), np.float16)
    a[0, 0], b[0, 0] = 4096, 4096  # 2**24, far past half's range
    a[0, 1], b[1, 0] = 1, 1  # lost, as float32 has no 2**24 + 1
    again = "ac.Mmad(l0c, l0a, l0b, ac.MmadParams(16, 16, 16, cmatrixInitVal=False))"
    body = product_body(16, 16, 16, again) + to_nd(16, 16)
    result = on_cube(tmp_path, body, {"a": as_zz(a), "b": as_zn(b)}, {"c": ("float32", (16, 16))})
    assert result.outputs["c"][0, 0] == 2**25


def test_hf32_drops_fraction_bits(tmp_path):
    a = np.full((16, 8), 1 + 2**-11 + 2**-14, np.float32)
    b = np.eye(8, 16, dtype=np.float32)
    body = "ac.SetHF32Mode(True)" + product_body(16, 16, 8) + to_nd(16, 16)
    result = on_cube(tmp_path, body, {"a": as_zz(a), "b": as_zn(b)}, {"c": ("float32", (16, 16))})
    assert result.outputs["c"][0, 0] == 1 + 2**-11


def test_half_bias_widens_in_its_table(tmp_path):
    a, b, bias = (whole_numbers(shape, np.float16, 3) for shape in ((16, 16), (16, 32), 32))
    body = """
    table = tensor("C2", ac.float32, 128)
    fill(l0a, a); fill(l0b, b); ac.DataCopy(l1, bias, 32); then()
    ac.DataCopy(table, l1, ac.DataCopyParams(1, 1, 0, 0)); then()
    ac.Mmad(l0c, l0a, l0b, table, ac.MmadParams(16, 32, 16, cmatrixInitVal=False)); then()
    """
    inputs = {"a": as_zz(a), "b": as_zn(b), "bias": bias}
    result = on_cube(tmp_path, body + to_nd(16, 32), inputs, {"c": ("float32", (16, 32))})
    np.testing.assert_array_equal(result.outputs["c"], a.astype(float) @ b + bias)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8])
def test_nd_to_nz_pads_rows_with_zeros(tmp_path, dtype):
    a = whole_numbers((32, 50), dtype)
    expected = as_nz(a[:, :43])
    body = f"""
    ac.DataCopy(l1, a, ac.Nd2NzParams(1, 32, 43, 0, 50, 32, 1, 0)); then()
    ac.DataCopy(c, l1, {expected.size})
    """
    result = on_cube(tmp_path, body, {"a": a}, {"c": (dtype, expected.size)})
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["c"], expected)


def test_a_vector_core_goes_to_nz_and_back(tmp_path):
    a = whole_numbers((2, 16, 48), np.float16)
    source = """
    def kernel(a, nz, back):
        pipe, buffer = ac.TPipe(), ac.TBuf()
        pipe.InitBuffer(buffer, 4096)
        ub = buffer.Get(ac.half)
        ac.DataCopy(ub, a, ac.Nd2NzParams(2, 16, 48, 768, 48, 16, 1, 768))
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(nz, ub, 1536)
        ac.DataCopy(back, ub, ac.Nz2NdParamsFull(2, 16, 48, 3, 16, 48, 768))
    """
    result = run_python(tmp_path, source, {"a": a}, {"nz": ("float16", 1536), "back": ("float16", a.shape)})
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["nz"], np.concatenate([as_nz(each) for each in a]))
    np.testing.assert_array_equal(result.outputs["back"], a)


@pytest.mark.parametrize(
    ("dtype", "side", "load"),
    [
        (np.float16, 16, "ac.LoadData(l0b, l1, ac.LoadData2DParams(0, 1, 1, ifTranspose=True))"),
        (np.float16, 16, "ac.LoadDataWithTranspose(l0b, l1, ac.LoadData2dTransposeParams(0, 1, 1))"),
        (np.float32, 16, "ac.LoadDataWithTranspose(l0b, l1, ac.LoadData2dTransposeParams(0, 1, 1))"),
        (np.int8, 32, "ac.LoadDataWithTranspose(l0b, l1, ac.LoadData2dTransposeParams(0, 1, 1))"),
    ],
)
def test_a_transposing_load_turns_nz_into_zn(tmp_path, dtype, side, load):
    a, b = whole_numbers((side, side), dtype), whole_numbers((side, side), dtype, 1)
    body = f"""
    fill(l0a, a); fill(l1, b); then(); {load}; then()
    ac.Mmad(l0c, l0a, l0b, ac.MmadParams({side}, {side}, {side})); then()
    """
    outputs = {"c": ("int32" if dtype == np.int8 else "float32", a.shape)}
    result = on_cube(tmp_path, body + to_nd(side, side), {"a": as_zz(a), "b": as_nz(b)}, outputs)
    np.testing.assert_array_equal(result.outputs["c"], a.astype(float) @ b.astype(float))


def test_the_convolution_load_unrolls_padded_windows(tmp_path):
    image, filters = whole_numbers((4, 4, 16), np.float16), whole_numbers((3, 3, 16, 16), np.float16, 1)
    padded = np.pad(image.astype(float), [(1, 1), (1, 1), (0, 0)], constant_values=2)
    expected = sum(padded[y : y + 4, x : x + 4] @ filters[y, x] for y in range(3) for x in range(3))
    body = """
    fill(l1, a); fill(l0b, b); then()
    windows = ac.LoadData3DParamsV2((1, 1, 1, 1), 4, 4, 16, 144, 16, filterW=3, filterH=3, padValue=2)
    ac.LoadData(l0a, l1, windows)
    then(); ac.Mmad(l0c, l0a, l0b, ac.MmadParams(16, 16, 144)); then()
    """
    inputs = {"a": image, "b": as_zn(filters.reshape(144, 16))}
    result = on_cube(tmp_path, body + to_nd(16, 16), inputs, {"c": ("float32", expected.shape)})
    np.testing.assert_array_equal(result.outputs["c"], expected)


def test_init_const_value_leaves_its_gaps(tmp_path):
    a = np.arange(256, dtype=np.float16)
    body = """
    fill(l1, a); then(); ac.InitConstValue(l1, ac.InitConstValueParams(2, 3, 5, -1)); then()
    ac.DataCopy(c, l1, 256)
    """
    expected = a.reshape(2, 8, 16).copy()
    expected[:, :3] = -1
    result = on_cube(tmp_path, body, {"a": a}, {"c": ("float16", expected.shape)})
    np.testing.assert_array_equal(result.outputs["c"], expected)


def word(scale, offset=0):
    return int(np.float32(scale).view(np.uint32)) | (offset & 0x1FF) << 37 | 1 << 46


def requantised(sums):
    return np.clip(np.rint(sums * 0.25) - 3, -128, 127).astype(np.int8)


@pytest.mark.parametrize(
    ("dtype", "params", "layout", "expect"),
    [
        ("float16", "64", "NZ", lambda c: as_nz(c.astype("f4"), 16)),
        ("float16", "32, isChannelSplit=True", "NZ", lambda c: as_nz(c.astype("f4"), 8)),
        ("float16", "48, True, 'F322F16'", "ROW_MAJOR", lambda c: np.maximum(c, 0).astype("f2")),
        ("float16", "48, False, 'F322BF16'", "ROW_MAJOR", lambda c: c.astype(ml_dtypes.bfloat16)),
        # The scale has ten fraction bits.
        ("int8", f"48, False, 'DEQF16', {word(2 + 2**-10)}", "ROW_MAJOR", lambda c: (2 * c).astype("f2")),
        ("int8", f"48, False, 'REQ8', {word(0.25, -3)}", "ROW_MAJOR", requantised),
        (
            "int8",
            f"32, False, 'REQ8', {word(0.25, -3)}",
            "NZ",
            lambda c: np.append(requantised(c)[:, :32], requantised(c)[:, 32:]),
        ),
    ],
)
def test_fixpipe_converts_on_the_way_out(tmp_path, dtype, params, layout, expect):
    a, b = whole_numbers((32, 64), dtype), whole_numbers((64, 48), dtype, 1)
    expected = expect(a.astype(float) @ b.astype(float))
    drain = f"ac.Fixpipe(c, l0c, ac.FixpipeParamsV220(48, 32, 32, {params}), format={layout!r})"
    inputs, outputs = {"a": as_zz(a), "b": as_zn(b)}, {"c": (expected.dtype, expected.shape)}
    result = on_cube(tmp_path, product_body(32, 48, 64) + drain, inputs, outputs)
    assert not result.findings
    np.testing.assert_array_equal(result.outputs["c"], expected)


def test_older_chips_drain_through_ub(tmp_path):
    a, b = whole_numbers((32, 16), np.float16), whole_numbers((16, 32), np.float16, 1)
    drain = """
    ub = tensor("CO2", ac.float32)
    ac.DataCopy(ub, l0c, ac.DataCopyParams(1, 4), ac.DataCopyEnhancedParams("BLOCK_MODE_MATRIX")); then()
    ac.DataCopy(c, ub, 1024)
    """
    inputs, outputs = {"a": as_zz(a), "b": as_zn(b)}, {"c": ("float32", 1024)}
    result = on_cube(tmp_path, product_body(32, 32, 16) + drain.lstrip(), inputs, outputs, soc="Ascend310P3")
    np.testing.assert_array_equal(result.outputs["c"], as_nz(a.astype("f4") @ b.astype("f4"), 16))


SQUARES = {"a": np.ones(256, np.float16), "b": np.ones(256, np.float16)}
LOADED = "fill(l0a, a); fill(l0b, b); then()\n"


@pytest.mark.parametrize(("flag", "kinds"), [(0, ["pipe-race"]), (3, [])])
def test_unit_flag_orders_fixpipe_after_mmad(tmp_path, flag, kinds):
    body = f"""ac.Mmad(l0c, l0a, l0b, ac.MmadParams(16, 16, 16, unitFlag={flag}))
    ac.Fixpipe(c, l0c, ac.FixpipeParamsV220(16, 16, 16, 16, unitFlag={flag}))
    """
    result = on_cube(tmp_path, LOADED + body, SQUARES, {"c": ("float32", 256)})
    assert [kind for kind, _ in errors(result)] == kinds


@pytest.mark.parametrize(
    ("flags", "kinds"),
    [((0, 3), ["deadlock"]), ((2, 3), ["deadlock"]), ((3, 2), ["deadlock"]), ((3, 3), [])],
)
def test_unit_flags_are_handed_to_fixpipe_and_back(tmp_path, flags, kinds):
    body = 2 * (
        f"ac.Mmad(l0c, l0a, l0b, ac.MmadParams(16, 16, 16, unitFlag={flags[0]})); then(); "
        f"ac.Fixpipe(c, l0c, ac.FixpipeParamsV220(16, 16, 16, 16, unitFlag={flags[1]})); then(); "
    )
    result = on_cube(tmp_path, LOADED + body, SQUARES, {"c": ("float32", 256)})
    assert [kind for kind, _ in errors(result)] == kinds


@pytest.mark.parametrize(("at", "kinds"), [(16, ["misaligned"]), (256, [])])
def test_the_result_of_mmad_starts_on_a_fractal(tmp_path, at, kinds):
    body = f"ac.Mmad(l0c[{at}], l0a, l0b, ac.MmadParams(16, 16, 16))"
    assert [kind for kind, _ in errors(on_cube(tmp_path, LOADED + body, SQUARES, {}))] == kinds


@pytest.mark.parametrize(("k", "kinds"), [(8, []), (16, ["uninitialized"])])
def test_unwritten_padding_matters_only_where_it_is_used(tmp_path, k, kinds):
    """Eight rows of A and of B are copied, and whole fractals loaded."""
    body = f"""
    ac.DataCopy(l1, a, ac.Nd2NzParams(1, 8, 16, 0, 16, 16, 1, 0)); then()
    ac.LoadData(l0a, l1, ac.LoadData2DParams(0, 1, 1))
    ac.LoadData(l0b, l1, ac.LoadData2DParams(0, 1, 1, ifTranspose=True)); then()
    ac.Mmad(l0c, l0a, l0b, ac.MmadParams(8, 16, {k})); then()
    """
    result = on_cube(tmp_path, body + to_nd(8, 16), SQUARES, {"c": ("float32", 128)})
    assert [kind for kind, _ in errors(result)] == kinds


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("ac.Mmad(l0c, l0b, l0a, ac.MmadParams(16, 16, 16))", "left matrix in L0A, but it is in L0B"),
        ("ac.Mmad(l0c.ReinterpretCast(ac.half), l0a, l0b, ac.MmadParams(16, 16, 16))", "into float16"),
        ("ac.Mmad(l0c, l0a, l0b, ac.MmadParams(4000, 4000, 4000))", "more than L0A holds"),
        ("ac.Fixpipe(c, l0c, ac.FixpipeParamsV220(16, 16, 16, 16))", "cannot turn float32 into float16"),
        (
            "ac.Fixpipe(c, l0c, ac.FixpipeParamsV220(quantPre='QF322FP8_PRE'))",
            "cannot turn float32 into float16",
        ),
    ],
)
def test_misuse_is_named(tmp_path, call, message):
    result = on_cube(tmp_path, LOADED + call, SQUARES, {"c": ("float16", 256)})
    assert message in result.findings[0].message
    assert not result.outputs


@pytest.mark.parametrize(
    ("m", "between", "kinds"),
    [(48, "pass", ["pipe-race"]), (48, "ac.PipeBarrier(ac.PIPE_M)", []), (64, "pass", [])],
)
def test_products_of_under_ten_fractals_need_a_barrier_to_accumulate(tmp_path, m, between, kinds):
    a, b = whole_numbers((m, 16), np.float16), whole_numbers((16, 48), np.float16, 1)
    again = f"{between}; ac.Mmad(l0c, l0a, l0b, ac.MmadParams({m}, 48, 16, cmatrixInitVal=False))"
    body = product_body(m, 48, 16, again) + to_nd(m, 48)
    result = on_cube(tmp_path, body, {"a": as_zz(a), "b": as_zn(b)}, {"c": ("float32", (m, 48))})
    assert [each.kind for each in result.findings] == kinds


def test_fields_that_are_not_emulated_are_refused_by_name(tmp_path):
    source = """
    __global__ __cube__ void kernel(GM_ADDR c, int which) {
        LocalTensor<float> l1(TPosition::A1, 0, 256), l0a(TPosition::A2, 0, 256), l0c(TPosition::CO1, 0, 256);
        GlobalTensor<float> result;
        result.SetGlobalBuffer((__gm__ float*)c);
        LoadData3DParamsV2<float> windows;
        FixpipeParamsArch3510<CO2Layout::COLUMN_MAJOR> columns;
        DataCopyEnhancedParams enhanced;
        DataCopyCO12DstParams drain;
        windows.fMatrixCtrl = true, columns.params.srcNzC0Stride = 2, enhanced.padMode = 1, drain.reluPre = 2;
        if (which == 0) LoadData(l0a, l1, windows);
        if (which == 1) Fixpipe<float, float, CFG_COLUMN_MAJOR>(result, l0c, columns);
        if (which == 2) DataCopy(l1, result, DataCopyParams(), enhanced);
        if (which == 3) DataCopy(result, l0c, drain);
        if (which == 4) SetFixPipeConfig<float, true>(l1);
    }
    """
    for which, field in enumerate(["fMatrixCtrl", "srcNzC0Stride", "padMode", "reluPre", "setRelu"]):
        (finding,) = run_cpp(tmp_path, source, {}, {"c": ("float32", 256)}, kernel_args=[which]).findings
        assert finding.kind == "unsupported" and field in finding.message

"""What library calls and the Matmul object ask of their callers, and where their formulas lose digits."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import ututil_simulators.host
from tests.api.bench import clean, full, kinds, run
from tests.cube import test_matmul as matmul
from tests.emulator.harness import run_cpp, run_python
from ututil import ascendc as ac
from ututil_simulators.emulator.instructions.highlevel.scratch import TEMPORARIES

SHAPE = ac.SoftMaxShapeInfo(1, 128, 1, 128)


@pytest.mark.parametrize(
    ("call", "dtype", "least"),
    [
        (lambda t: ac.Erf(t.y, t.x, t.scratch, 8), "f4", 3 * 32 * 4),
        (lambda t: ac.Tanh(t.y, t.x, t.scratch, 16), "f2", 2 * 32 * 4),
        (lambda t: ac.Sin(t.y, t.x, t.scratch, 8, isReuseSource=True), "f4", 2 * 32 * 4),
        (lambda t: ac.Gelu(t.y, t.x, t.scratch, 8), "f4", 2 * 32 * 4),
        (lambda t: ac.FasterGeluV2(t.y, t.x, t.scratch, 16, highPrecision=True), "f2", 4 * 32 * 4),
        (lambda t: ac.Power(t.y, t.x, 2.0, t.scratch, 8), "f4", 256 + 5 * 32 * 4),
        (lambda t: ac.SwiGLU(t.y, t.x, t.x, 1.0, t.scratch, 16), "f2", 3 * 16 * 4),
        (lambda t: ac.SoftMax(t.y, t.x, t.scratch, SHAPE), "f4", (8 + 64) * 4),
        (lambda t: ac.SoftMax(t.y, t.x, t.scratch, SHAPE), "f2", (8 + 128 + 64) * 4),
        (lambda t: ac.RmsNorm(t.y, t.x, t.x, 1.0, ac.LayerNormPara(2, 64, 64), t.scratch), "f2", 2 * 64 * 4),
        (lambda t: ac.ReduceMean(t.y, t.x, t.scratch, (2, 128), True, pattern="AR"), "f4", 2 * 64 * 4),
        (lambda t: ac.ReduceProd(t.y, t.x, t.scratch, (5, 16), True, pattern="RA"), "f4", 4 * 16 * 4),
    ],
)
def test_scratch_has_a_least_size_before_the_950(call, dtype, least):
    def found(size, **options):
        return kinds(
            run(call, x=full(dtype, 256, 1), y=full(dtype, 256), scratch=full("u1", size), **options)
        )

    assert (found(least), found(least - 32), found(32, soc="950")) == ([], ["capacity"], [])


@pytest.mark.parametrize(("reuses", "found"), [(False, ["capacity"]), (True, [])])
def test_a_call_without_scratch_needs_as_much_of_ub_free(reuses, found):
    def calls(t):
        ac.ReduceMean(t.y, t.x, (8, 4096), True, pattern="AR", isReuseSource=reuses)

    assert kinds(run(calls, x=full("f4", 8 * 4096), y=full("f4", 8))) == found


def test_the_host_never_asks_for_less_than_a_call_needs():
    header = Path(ututil_simulators.host.__file__).parent / "include/tiling/scratch_sizes.h"
    listed = re.findall(r"UTUTIL_SCRATCH\((\w+), (\d+), (\d+)\)", header.read_text())
    host = {name: (int(half), int(single)) for name, half, single in listed} | {"Log2": (1, 1)}
    host |= dict.fromkeys(["FasterGelu", "FasterGeluV2"], host["Gelu"])
    assert not [name for name, needs in TEMPORARIES.items() if (np.array(host[name]) < needs).any()]


def test_a_call_that_works_by_its_tiling_needs_one(tmp_path):
    source = """
    constexpr SoftmaxConfig trusting = {false};
    __global__ void kernel(GM_ADDR y) {
        LocalTensor<float> x(TPosition::VECCALC, 0, 1024);
        auto scratch = x[512].ReinterpretCast<uint8_t>();
        Duplicate(x, 1.0f, 64), PipeBarrier<PIPE_V>();
        SoftMax<float>(x[64], x, scratch, {}, {1, 64, 1, 64}), PipeBarrier<PIPE_V>();
        SoftMax<float, false, false, trusting>(x[64], x, scratch, {}, {1, 64, 1, 64});
        PipeBarrier<PIPE_ALL>(), DataCopy(ututil::global_as<float>(y), x[64], 64);
    }"""
    (finding,) = run_cpp(tmp_path, source, {}, {"y": ("float32", 64)}).findings
    assert (finding.message, finding.count) == ("SoftMax works by its tiling, which is all zeros", 1)


@pytest.mark.parametrize("name", ["Tanh", "Asinh", "Atanh"])
def test_formulas_lose_what_is_small_beside_one(name):
    x = np.float32([1e-8, 1e-4])
    y = clean(lambda t: getattr(ac, name)(t.y, t.x, 2), x=x, y=full("f4", 2)).y
    assert y[0] == 0
    assert 1e-10 < abs(y[1] - x[1]) < 1e-7


def of(name, *inputs, soc="910B1", **options):
    def call(t):
        getattr(ac, name)(t.y, *(getattr(t, each) for each in arrays), len(inputs[0]), **options)

    arrays = dict(zip("ab", inputs, strict=False))
    return clean(call, y=np.zeros_like(inputs[0]), soc=soc, **arrays).y


def test_asin_is_off_by_the_rest_of_its_series():
    x = 0.7
    rest = sum(math.comb(2 * n, n) / 4**n / (2 * n + 1) * x ** (2 * n + 1) for n in range(8, 60))
    np.testing.assert_allclose(math.asin(x) - of("Asin", np.float32([x])), rest, rtol=0.01)


def test_fmod_rounds_its_quotient():
    assert of("Fmod", np.float32([1]), np.float32([0.1])) == 0  # the exact remainder is nearly 0.1


def test_gelu_works_in_half_unless_told_otherwise():
    x = np.linspace(-4, -1, 64).astype("f2")
    wide = x.astype("f8")
    exact = wide / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (wide + 0.044715 * wide**3)))
    forms = of("Gelu", x), of("Gelu", x, highPrecision=True), of("Gelu", np.float32(x), highPerformance=True)
    plain, precise, fast = (np.abs(each / exact - 1).max() for each in forms)
    assert precise < 6e-4 < fast < 4e-3 < plain < 3e-2


@pytest.mark.parametrize("soc", ["910B1", "950"])
def test_a_full_sort_of_one_repeat_uses_its_scratch(soc):
    def calls(t):
        ac.Sort(t.records, t.x, t.index, t.scratch, 1, True)

    arrays = {
        "records": full("f4", 64),
        "x": full("f4", 32),
        "index": full("u4", 32),
        "scratch": full("f4", 64),
    }
    assert (run(calls, soc=soc, **arrays).scratch != arrays["scratch"]).all()


@pytest.mark.parametrize("soc", ["910B1", "950"])
@pytest.mark.parametrize(("size", "found"), [(16 * 8 * 4 * 2, []), (992, ["capacity"])])
def test_a_running_sum_transposes_sixteen_rows_in_its_scratch(soc, size, found):
    def calls(t):
        ac.CumSum(t.y, t.last, t.x, ac.CumSumInfo(1, 8), t.scratch)

    arrays = {name: full("f4", 8) for name in ("x", "y", "last")}
    assert kinds(run(calls, soc=soc, scratch=full("u1", size), **arrays)) == found


@pytest.mark.parametrize(("own", "errors"), [(True, []), (False, ["uninitialized"])])
def test_a_call_without_scratch_works_where_pop_stack_buffer_points(own, errors):
    def calls(t):
        kept = ac.PopStackBuffer(np.float32)
        ac.Duplicate(kept, 1.0, 8)
        ac.Erf(t.y, t.x, *[t.scratch] * own, 8)
        kept.GetValue(0)

    assert kinds(run(calls, x=full("f4", 8), y=full("f4", 8), scratch=full("u1", 512))) == errors


@pytest.mark.parametrize(("columns", "errors"), [(64, []), (72, ["uninitialized"])])
def test_a_sum_of_long_rows_reuses_its_source_on_the_950(columns, errors):
    def calls(t):
        ac.ReduceSum(t.y, t.x, (1, columns), True, pattern="AR", isReuseSource=True)
        t.x.GetValue(0)

    assert kinds(run(calls, soc="950", x=full("f4", 72, 1), y=full("f4", 8))) == errors


def test_scratch_that_is_declared_longer_than_its_buffer_is_only_a_warning():
    def calls(t):
        room = ac.TBuf()
        ac.GetTPipePtr().InitBuffer(room, 992)
        ac.CumSum(t.y, t.last, t.x, ac.CumSumInfo(1, 8), room.Get(np.uint8, 1024))

    found = clean(calls, **{name: full("f4", 8) for name in ("x", "y", "last")}).findings
    assert [each.kind for each in found] == ["out-of-bounds"]


def test_sigmoid_of_half_overflows_inside_before_the_950():
    def at(soc):
        return clean(lambda t: ac.Sigmoid(t.y, t.x, 1), x=full("f2", 1, -12), y=full("f2", 1), soc=soc).y[0]

    assert (at("910B1"), at("950")) == (0, np.float16(1 / (1 + np.exp(12))))


def product(folder, body, tiling=None, size=16, dtype=np.float16, **options):
    inputs, _ = matmul.operands(16, 16, size, dtype)
    tiling = matmul.tiling_of(16, 16, size, (16, 16, 16), **tiling or {})
    result = matmul.run(folder, body, inputs, ("float32", 256), tiling, **options)
    return [(each.severity, each.kind) for each in result.findings]


@pytest.mark.parametrize(("end", "found"), [("mm.End()", []), ("", [("warning", "invalid-argument")])])
def test_a_second_object_needs_the_end_of_the_first(tmp_path, end, found):
    other = "other = ac.Matmul(*mm.types)\nother.Init(tiling)\nother.SetTensorA(a)\nother.SetTensorB(b)"
    assert product(tmp_path, f"mm.IterateAll(c)\n{end}\n{other}\nother.IterateAll(c)") == found


@pytest.mark.parametrize(
    ("size", "depth", "found"),
    [(16, 512, []), (16, 513, [("warning", "capacity")]), (8208, 513, [("error", "capacity")])],
)
def test_the_tiles_must_fit_l1(tmp_path, size, depth, found):
    assert product(tmp_path, "mm.IterateAll(c)", {"depthA1": depth, "depthB1": depth - 1}, size) == found


@pytest.mark.parametrize(("flags", "found"), [(2, []), (0, [("warning", "invalid-argument")])])
def test_float_is_transposed_as_on_the_host(tmp_path, flags, found):
    noted = {"singleBatchN": 0x7A0000 | flags}
    assert product(tmp_path, "mm.IterateAll(c)", noted, dtype=np.float32, transposed=(0, 1)) == found


BUFFER = "buffer = ac.TBuf()\npipe.InitBuffer(buffer, 1024)\n"


@pytest.mark.parametrize(("soc", "kept"), [("310P3", False), ("910B1", True)])
def test_the_310p_overwrites_the_local_workspace(tmp_path, soc, kept):
    body = """live = buffer.Get(c.dtype)
ac.Duplicate(live, 1.0, 256)
mm.SetLocalWorkspace(buffer.Get("uint8"))
mm.IterateAll(c)
ac.PipeBarrier(ac.PIPE_ALL)
ac.DataCopy(c, live, 256)"""
    found = product(tmp_path, BUFFER + body, soc=soc, core_mix="MIX_AIC_1_1")
    assert found == ([] if kept else [("error", "uninitialized")])


def test_the_310p_needs_a_local_workspace(tmp_path):
    found = product(tmp_path, "mm.IterateAll(c)", soc="310P3", core_mix="MIX_AIC_1_1")
    assert found == [("warning", "invalid-argument")]


FROM_UB = """
KERNEL_TASK_TYPE_DEFAULT = ac.KERNEL_TYPE_MIX_AIC_1_1
def kernel(a, b, c, tiling):
    pipe, buffer = ac.TPipe(), ac.TBuf()
    places = ("VECOUT", a), ("GM", b), ("GM", c)
    mm = ac.Matmul(*(ac.MatmulType(place, "ND", each.dtype) for place, each in places))
    ac.REGIST_MATMUL_OBJ(pipe, None, mm, tiling)
    pipe.InitBuffer(buffer, 512)
    left = buffer.Get(a.dtype)
    %s
    mm.SetTensorA(left)
    mm.SetTensorB(b)
    mm.IterateAll(c)
"""


@pytest.mark.parametrize(
    ("fill", "found"),
    [
        ("ac.Duplicate(left, 1.0, 256)", []),
        ("ac.DataCopy(left, a, 256); ac.PipeBarrier(ac.PIPE_ALL)", []),
        ("ac.DataCopy(left, a, 256)", ["pipe-race"]),
    ],
)
def test_an_operand_in_ub_waits_for_vector_work_but_not_for_loads(tmp_path, fill, found):
    inputs, tiling = matmul.operands(16, 16, 16)[0], matmul.tiling_of(16, 16, 16, (16, 16, 16))
    result = run_python(tmp_path, FROM_UB % fill, inputs, {"c": ("float32", 256)}, tiling=tiling)
    assert [each.kind for each in result.findings] == found

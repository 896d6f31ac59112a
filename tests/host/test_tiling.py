"""Calling a tiling function: what it is told, what it decides, and how it fails."""

import struct
from dataclasses import replace

import numpy as np
import pytest

from tests.host.projects import CHIP, EMPTY_KERNEL, launch, op_def, output, tensor, tiling, write
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import find_chip
from ututil_simulators.device.emulate import emulate
from ututil_simulators.host import Refusal, apply_tiling, find_operator, protocol
from ututil_simulators.toolchain.coverage import measuring

MACRO_STRUCTS = """
#include "register/tilingdata_base.h"
namespace optiling {
BEGIN_TILING_DATA_DEF(Span)
TILING_DATA_FIELD_DEF(uint16_t, count);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(SpanOp, Span)
BEGIN_TILING_DATA_DEF(ScaleTiling)
TILING_DATA_FIELD_DEF(uint8_t, cores);
TILING_DATA_FIELD_DEF(int64_t, ub);
TILING_DATA_FIELD_DEF_ARR(int16_t, 3, steps);
TILING_DATA_FIELD_DEF_STRUCT(Span, span);
TILING_DATA_FIELD_DEF(float, factor);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Scale, ScaleTiling)
BEGIN_TILING_DATA_DEF(SmallTiling)
TILING_DATA_FIELD_DEF(uint32_t, only);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Scale_9, SmallTiling)
}
"""
SCALE = """
    auto* raw = context->GetRawTilingData();
    int64_t count = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    if (count == 1) {
        optiling::SmallTiling small(raw->GetData());
        small.set_only(77);
        raw->SetDataSize(small.GetDataSize());
        return context->SetTilingKey(9);
    }
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    uint64_t ub;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ub);
    optiling::ScaleTiling data;
    int16_t steps[] = {-1, 2, -3};
    data.set_cores(platform.GetCoreNumAiv());
    data.set_ub(ub);
    data.set_steps(steps);
    data.span.set_count(count);
    data.set_factor(*context->GetAttrs()->GetFloat(0));
    data.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    raw->SetDataSize(data.GetDataSize());
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + 96;
    context->SetTilingKey(3);
"""
SCALE_KERNEL = """#include "kernel_operator.h"
extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    static_assert(ORIG_DTYPE_X == DT_FLOAT);
    if (TILING_KEY_IS(3))
        for (int i = 0; i < data.span.count; ++i)
            ((__gm__ DTYPE_Y*)y)[i] = ((__gm__ DTYPE_X*)x)[i] * data.factor + data.steps[2];
}
"""
SCALE_DEF = """
    Input("x").DataType({ge::DT_FLOAT16, ge::DT_FLOAT}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
    Output("y").Follow("x");
    Attr("factor").AttrType(OPTIONAL).Float(0.1);
"""


@pytest.fixture(scope="module")
def scale(tmp_path_factory):
    files = {
        "op_host/scale.cpp": tiling(SCALE, before=MACRO_STRUCTS) + op_def(SCALE_DEF),
        "op_kernel/scale.cpp": SCALE_KERNEL,
    }
    return find_operator(write(tmp_path_factory.mktemp("scale"), files), CHIP)


def test_macro_struct_has_aligned_bytes_and_named_values(scale):
    completed, values = apply_tiling(scale, launch(scale, cores=5))
    assert values == {"cores": 5, "ub": 196352, "steps": [-1, 2, -3], "span": {"count": 8}, "factor": 0.1}
    assert completed.tiling == struct.pack("<B7xq3h2xH6xf4x", 5, 196352, -1, 2, -3, 8, 0.1)
    assert (completed.block_dim, completed.tiling_key, completed.workspace) == (1, 3, 96)


def test_kernel_reads_the_generated_struct(scale, tmp_path):
    completed, _ = apply_tiling(scale, launch(scale, [tensor("x", data=range(8))], attrs={"factor": 2}))
    assert emulate(completed, tmp_path).outputs["y"].tolist() == [2 * i - 3 for i in range(8)]


def test_a_key_may_have_its_own_struct(scale):
    completed, values = apply_tiling(scale, launch(scale, [tensor("x", shape=(1,))]))
    assert values == {"only": 77}
    assert "#define UTUTIL_TILING_STRUCT SmallTiling" in completed.kernel.prelude


def test_macros_follow_the_dtypes(scale):
    completed, _ = apply_tiling(scale, launch(scale, [tensor("x", "half")], [output("y", "half")]))
    defines = completed.kernel.defines
    assert (defines["DTYPE_X"], defines["ORIG_DTYPE_Y"], defines["FORMAT_X"]) == (
        "half",
        "DT_FLOAT16",
        "FORMAT_ND",
    )


def test_no_blocks_start_when_every_output_is_empty(scale):
    completed, _ = apply_tiling(scale, launch(scale, [tensor("x", shape=(0,))], [output("y", shape=(0,))]))
    assert completed.block_dim == 0


PROBE_DEF = """
    Input("x").ParamType(DYNAMIC).DataTypeList({ge::DT_FLOAT}).FormatList({ge::FORMAT_ND});
    Input("bias").ParamType(OPTIONAL).Follow("x");
    Input("axes").DataTypeList({ge::DT_INT64}).FormatList({ge::FORMAT_ND}).ValueDepend(REQUIRED);
    Output("x").ParamType(DYNAMIC).Follow("x").OutputShapeDependOnCompute();
    Output("total").Follow("x").InitValue({ScalarType::FLOAT32, 2.5f}).OutputShapeDependOnCompute();
    Attr("fault").AttrType(OPTIONAL).String("none");
    Attr("sizes").AttrType(OPTIONAL).ListInt({4, 5});
    Attr("pads").AttrType(OPTIONAL).ListListInt({{1, 2}, {3}});
    Attr("flag").AttrType(OPTIONAL).Bool(true);
"""
PROBE_STRUCT = """
#include "log/log.h"
#include "aclnn/aclnn_base.h"
struct Base { int8_t tensors; };
enum class Mode : uint16_t { FIRST = 4 };
template <int N> struct Probe : Base {
    static constexpr int kLeftOut = 1;
    bool bias, flag;
    Mode mode;
    struct { int64_t rank; } last[N];
    int64_t grid[2][N];
    float ratio;
};
"""
PROBE = """
    auto* attrs = context->GetAttrs();
    std::string fault = attrs->GetStr(0);
    int zero = attrs->GetAttrNum() - 4;
    OP_CHECK_IF(fault == "log", OP_LOGE(context, "%d is too few for %s", 3, "x"), return ge::GRAPH_FAILED);
    if (fault == "code") return ACLNN_ERR_PARAM_INVALID;
    if (fault == "print") return printf("no such layout\\n"), ge::GRAPH_FAILED;
    if (fault == "silent") return ge::GRAPH_FAILED;
    if (fault == "null") return context->GetOptionalInputShape(1)->GetStorageShape().GetDimNum();
    if (fault == "device") return *context->GetInputTensor(0)->GetData<int>();
    if (fault == "throw") return std::vector<int>().at(1);
    if (fault == "exit") exit(0);
    if (fault == "blocks") return context->SetBlockDim(zero);
    while (fault == "hang") {}
    auto* probe = context->GetTilingData<Probe<2>>();
    probe->tensors = context->GetComputeNodeInfo()->GetInputInstanceInfo(0)->GetInstanceNum();
    probe->bias = context->GetOptionalInputDesc(1) != nullptr;
    probe->flag = *attrs->GetBool(3);
    probe->mode = Mode::FIRST;
    probe->last[1].rank = context->GetDynamicInputShape(0, probe->tensors - 1)->GetStorageShape().GetDimNum();
    probe->grid[0][0] = context->GetRequiredInputTensor(2)->GetData<int64_t>()[1];
    probe->grid[0][1] = attrs->GetListInt(1)->GetData()[1];
    probe->grid[1][0] = attrs->GetListListInt(2)->Get(1)->GetSize();
    probe->ratio = 1.0f / zero;
"""
PROBE_SOURCE = tiling(PROBE, before=PROBE_STRUCT) + op_def(PROBE_DEF)


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    files = {"op_host/scale.cpp": PROBE_SOURCE, "op_kernel/scale.cpp": EMPTY_KERNEL}
    operator = find_operator(write(tmp_path_factory.mktemp("probe"), files), CHIP)
    inputs = [tensor("axes", "int64", data=[6, 7]), tensor("x0"), tensor("x1", shape=(2, 2, 2))]
    outputs = [output("x0_out"), output("x1_out", shape=(2, 2, 2)), output("total", shape=(2,))]
    return lambda **attrs: apply_tiling(operator, launch(operator, inputs, outputs, attrs))


def line_of(text):
    return next(number for number, line in enumerate(PROBE_SOURCE.split("\n"), 1) if text in line)


def test_plain_struct_values_lists_and_attributes(probe):
    assert probe(sizes=[8, 9]).values == {
        "tensors": 2,
        "bias": False,
        "flag": True,
        "mode": 4,
        "last": [{"rank": 0}, {"rank": 3}],
        "grid": [[7, 9], [1, 0]],
        "ratio": "inf",
    }


def test_an_operator_without_outputs_is_judged_by_its_inputs(tmp_path):
    kernel = """#include "kernel_operator.h"
    __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR workspace, GM_ADDR tiling) {
        ((__gm__ float*)x)[2] *= 5;
    }
    """
    host = tiling("") + op_def('Input("x").DataType({ge::DT_FLOAT});')
    operator = find_operator(
        write(tmp_path, {"op_host/scale.cpp": host, "op_kernel/scale.cpp": kernel}), CHIP
    )
    completed, _ = apply_tiling(operator, launch(operator, outputs=[output("x_out")]))
    assert emulate(completed, tmp_path).outputs["x_out"].tolist() == [1, 1, 5, 1, 1, 1, 1, 1]
    (finding,) = emulate(replace(completed, outputs=[])).findings  # an update that the case does not list
    assert (finding.severity, finding.buffer) == ("warning", "x")
    for stranger in (output("y"), output("x_out", shape=(9,))):
        with pytest.raises(InputError, match="Scale declares no outputs"):
            apply_tiling(operator, launch(operator, outputs=[stranger]))


def test_outputs_in_place_and_with_an_initial_value(probe):
    completed = probe().launch
    in_place, total, shapes = completed.outputs
    assert (shapes.dtype, shapes.shape) == (np.uint64, (3 * 9,))  # each tensor of the list has its own
    assert completed.kernel.defines["DTYPE_X_REF"] == "float"
    assert [each.in_place_of for each in in_place] == ["x0", "x1"]
    assert total.in_place_of is None
    np.testing.assert_array_equal(total.data, [2.5, 2.5])


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        ("log", None, f"3 is too few for x (scale.cpp:{line_of('too few')})"),
        ("code", 161002, "it returned 161002 and logged nothing"),
        ("print", None, "no such layout"),
        ("silent", None, "it returned GRAPH_FAILED and logged nothing"),
    ],
)
def test_refusal_has_its_message_and_code(probe, fault, code, message):
    with pytest.raises(Refusal) as caught:
        probe(fault=fault)
    assert (caught.value.by, caught.value.code, caught.value.message) == ("tiling", code, message)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("null", "used a null or wild pointer"),
        ("device", "read the values of a tensor that stays on the device"),
        ("throw", "aborted"),
        ("hang", "did not return within 1 s"),
    ],
)
def test_crash_is_an_error_with_its_line_and_never_a_refusal(probe, monkeypatch, fault, message):
    monkeypatch.setattr(protocol, "CPU_SECONDS", 1)
    line = line_of(f'== "{fault}"')
    with pytest.raises(InputError, match=f"scale.cpp:{line}: the tiling function {message}"):
        probe(fault=fault)


@pytest.mark.parametrize(("fault", "message"), [("exit", "ended its process"), ("blocks", "SetBlockDim")])
def test_tiling_that_decides_nothing_is_an_error(probe, fault, message):
    with pytest.raises(InputError, match=message):
        probe(fault=fault)


KEY_HEADER = """#include "ascendc/host_api/tiling/template_argument.h"
ASCENDC_TPL_ARGS_DECL(Scale,
    ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_FLOAT16, C_DT_BF16),
    ASCENDC_TPL_UINT_DECL(TILES, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 2, 4, 100),
    ASCENDC_TPL_BOOL_DECL(SPLIT, 0, 1),
);
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(
    ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIV_ONLY),
    ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT16),
    ASCENDC_TPL_UINT_SEL(TILES, ASCENDC_TPL_UI_LIST, 2, 100),
    ASCENDC_TPL_BOOL_SEL(SPLIT, 0, 1)),
);
"""
TEMPLATE_KERNEL = """#include "kernel_operator.h"
#include "key.h"
template <typename T, int TILES, bool SPLIT>
__global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    for (int i = 0; i < 8; ++i) ((__gm__ float*)y)[i] = sizeof(T) * 1000 + TILES + SPLIT * 0.5f;
}
"""


def template_operator(folder, body, before=""):
    files = {"op_kernel/key.h": KEY_HEADER, "op_kernel/scale.cpp": TEMPLATE_KERNEL}
    return find_operator(
        write(folder, files | {"op_host/scale.cpp": tiling(body, before=before) + op_def()}), CHIP
    )


def test_template_key_becomes_template_arguments(tmp_path):
    operator = template_operator(
        tmp_path,
        "ASCENDC_TPL_SEL_PARAM(context, ge::DT_FLOAT16, context->GetInputShape(0)->GetShape()[0], true);",
        '#include "../op_kernel/key.h"',
    )
    completed, _ = apply_tiling(operator, launch(operator, [tensor("x", shape=(100,))]))
    assert completed.tiling_key == 1 | 3 << 8 | 1 << 12  # 100 is the fourth of 2, 3, 4, 100
    assert completed.kernel.defines["UTUTIL_KERNEL_TYPE"] == "KERNEL_TYPE_AIV_ONLY"
    assert emulate(completed, tmp_path / "dumps").outputs["y"][0] == 2100.5
    for size, message in [(7, "TILES = 7 is not among"), (3, "none of the combinations")]:
        with pytest.raises(InputError, match=message):
            apply_tiling(operator, launch(operator, [tensor("x", shape=(size,))]))


def test_template_key_set_as_a_bare_number(tmp_path):
    operator = template_operator(tmp_path, "context->SetTilingKey(1);")
    assert apply_tiling(operator, launch(operator)).launch.kernel.template_args == ("half", "2", "0")
    with measuring() as measurement:
        apply_tiling(operator, launch(operator))
    selected = {1 | tiles << 8 | split << 12 for tiles in (0, 3) for split in (0, 1)}
    assert {key for _, key in measurement.known.keys} == selected


def test_platform_follows_the_chip(tmp_path):
    body = """
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    bool is_310p = platform.GetSocVersion() == platform_ascendc::SocVersion::ASCEND310P;
    context->SetBlockDim(platform.GetCoreNumAic());
    context->SetTilingKey(is_310p + context->GetCompileInfo<Facts>()->ub);
    """
    before = """
    struct Facts { uint64_t ub; };
    static ge::graphStatus Parse(gert::TilingParseContext* context) {
        Facts* facts = context->GetCompiledInfo<Facts>();
        context->GetPlatformInfo()->GetLocalMemSize(fe::LocalMemType::UB, facts->ub);
        return ge::GRAPH_SUCCESS;
    }
    IMPL_OP_OPTILING(Scale).TilingParse<Facts>(Parse);
    """
    files = {"op_host/scale.cpp": tiling(body, before=before) + op_def(), "op_kernel/scale.cpp": EMPTY_KERNEL}
    operator = find_operator(write(tmp_path, files), CHIP)
    for name, blocks, key in [("910B1", 4, 192 * 1024 - 256), ("310P3", 8, 256 * 1024 + 1)]:
        completed, _ = apply_tiling(operator, launch(operator, cores=8, chip=find_chip(name)))
        assert (completed.block_dim, completed.tiling_key) == (blocks, key)


def test_a_norms_tiling_holds_its_shape(tmp_path):
    before = """#include "tiling/tiling_api.h"
    namespace optiling {
    BEGIN_TILING_DATA_DEF(Norms)
    TILING_DATA_FIELD_DEF_STRUCT(RmsNormTiling, rms);
    TILING_DATA_FIELD_DEF_STRUCT(LayerNormTiling, layer);
    END_TILING_DATA_DEF;
    REGISTER_TILING_DATA_CLASS(Scale, Norms)
    }"""
    body = """
    optiling::Norms norms;
    AscendC::GetRmsNormTilingInfo(ge::Shape({2, 3, 16}), ge::Shape({2, 3, 13}), 0, 4, norms.rms);
    AscendC::GetLayerNormNDTilingInfo(ge::Shape({4, 5, 8, 7}), 0, 4, false, norms.layer);
    norms.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(norms.GetDataSize());
    """
    files = {"op_host/def.cpp": op_def(), "op_host/tiling.cpp": tiling(body, before=before)}
    operator = find_operator(write(tmp_path, files | {"op_kernel/scale.cpp": EMPTY_KERNEL}), CHIP)
    _, values = apply_tiling(operator, launch(operator))
    assert [list(each.values())[:4] for each in values.values()] == [[2, 3, 16, 13], [4, 5, 8, 7]]

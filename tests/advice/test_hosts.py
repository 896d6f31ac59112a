"""Advice about an operator's host code. Its attribute `way` says whether it has the fault."""

import numpy as np
import pytest

from tests.advice.following import Outcome, follows, run
from tests.advice.test_cube import transposed, with_own_objects
from tests.api.bench import random
from tests.cube.test_raw_path import whole_numbers
from tests.host.projects import CHIP, X_TO_Y, launch, op_def, output, tensor, tiling, write
from ututil import ascendc as ac
from ututil import matmul_tiling
from ututil.running.inference import inference_findings
from ututil_simulators.device.device import Device
from ututil_simulators.emulator.instructions.cube.matmul_batch import BatchLayout
from ututil_simulators.host import apply_tiling, find_operator

X = random("f4", 256)
DATA = """#include "tiling/tiling_api.h"
namespace optiling {
BEGIN_TILING_DATA_DEF(Data)
TILING_DATA_FIELD_DEF(uint32_t, call) TILING_DATA_FIELD_DEF(uint32_t, scratch)
TILING_DATA_FIELD_DEF_STRUCT(GroupNormTiling, group) TILING_DATA_FIELD_DEF_STRUCT(TopkTiling, top)
TILING_DATA_FIELD_DEF_STRUCT(ConfusionTransposeTiling, swap) TILING_DATA_FIELD_DEF_STRUCT(TCubeTiling, cube)
END_TILING_DATA_DEF
REGISTER_TILING_DATA_CLASS(Scale, Data)
}"""
TILING = """
    using namespace AscendC;
    using namespace matmul_tiling;
    optiling::Data data;
    int64_t call = *context->GetAttrs()->GetInt(0), way = *context->GetAttrs()->GetInt(1);
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    uint32_t most, least = 32;
    MatmulApiTiling cube(platform);
    cube.SetAType(matmul_tiling::TPosition::GM, CubeFormat::ND, matmul_tiling::DataType::DT_FLOAT, way);
    cube.SetBType(matmul_tiling::TPosition::GM, CubeFormat::ND, matmul_tiling::DataType::DT_FLOAT);
    cube.SetCType(matmul_tiling::TPosition::GM, CubeFormat::ND, matmul_tiling::DataType::DT_FLOAT);
    cube.SetShape(16, 32, 16), cube.SetOrgShape(16, 32, 16);
    if (way) {
        context->SetScheduleMode(1);
        GetSinMaxMinTmpSize(ge::Shape({256}), 4, false, most, least);
        GetGroupNormNDTilingInfo(ge::Shape({1, 4, 8, 8}), 0, 4, false, 2, data.group);
        TopKTilingFunc(platform, 256, 1, 8, 4, false, TopKMode::TOPK_NORMAL, true, data.top);
        GetTransposeTilingInfo(ge::Shape({16, 16}), 0, 4, 7, data.swap);  // ND2ND_ONLY
        cube.SetALayout(1, 16, 2, 1, 16), cube.SetBLayout(1, 16, 2, 1, 32), cube.SetCLayout(1, 16, 2, 1, 32);
    }
    cube.GetTiling(data.cube);
    context->SetBlockDim(call ? 1 : 2);
    data.set_call(call), data.set_scratch(least);
    data.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(data.GetDataSize());
"""
INFER = """
IMPL_OP_INFERSHAPE(Scale).InferShape([](gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    if (*context->GetAttrs()->GetInt(1) == 2) *context->GetOutputShape(0) = {16, 16};
    return ge::GRAPH_SUCCESS;
});
"""
KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
__global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    GlobalTensor<float> source, target;
    source.SetGlobalBuffer((__gm__ float*)x), target.SetGlobalBuffer((__gm__ float*)y);
    auto at = [](uint32_t number) { return LocalTensor<float>(TPosition::VECCALC, 1024 * number, 256); };
    LocalTensor<float> in = at(0), out = at(1), ones = at(2), zeros = at(3);
    DataCopy(in, source, 256), PipeBarrier<PIPE_ALL>();
    Adds(out, in, 0.0f, 256), Duplicate(ones, 1.0f, 256), Duplicate(zeros, 0.0f, 256);
    if (data.call == 0) SyncAll();
    if (data.call == 1) Sin(out, in, LocalTensor<uint8_t>(TPosition::VECCALC, 8192, data.scratch), 256);
    if (data.call == 2) GroupNorm(out, at(4), at(5), in, ones, zeros, 0.5f, data.group);
    if (data.call == 3) TopK(out, at(4).ReinterpretCast<int32_t>(), in, {}, {}, 8, data.top, {1, 256, 256});
    if (data.call == 4) Transpose(out, in, TransposeType::TRANSPOSE_ND2ND_ONLY, data.swap);
    PipeBarrier<PIPE_ALL>();
    if (GetBlockIdx() == 0) DataCopy(target, out, 256);
}
"""


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    host = op_def(X_TO_Y + 'Attr("call").Int(); Attr("way").Int();') + tiling(TILING, before=DATA) + INFER
    files = {"op_host/scale.cpp": host, "op_kernel/scale.cpp": KERNEL}
    return find_operator(write(tmp_path_factory.mktemp("operator"), files), CHIP)


def launch_of(operator, call, way, shape=(256,)):
    return launch(operator, [tensor("x", data=X)], [output("y", shape=shape)], [call, way])


@pytest.fixture(scope="module")
def called(operator):
    device = Device()

    def outcome(call, way, expected, shape=(256,)):
        untiled = launch_of(operator, call, way, shape)
        result = device.launch(apply_tiling(operator, untiled).launch)
        values = result.outputs.get("y", X).ravel()[: expected.size]
        return Outcome(inference_findings(operator, untiled) + result.findings, values, expected, 2e-4)

    return outcome


@follows("Call SetScheduleMode(1) in the tiling function.")
def test_cores_that_need_not_start_together(called, way):
    return called(0, way, X)


@follows("Make sharedTmpBuffer as large as the minimum from the call's Get...TmpSize on the host.")
def test_scratch_space_too_small(called, way):
    return called(1, way, np.sin(X.astype(float)))


@follows("Fill in its tiling with the host's tiling function.")
def test_group_norm_without_a_tiling(called, way):
    groups = X.reshape(2, -1).astype(float)
    return called(2, way, (groups - groups.mean(1)[:, None]) / np.sqrt(groups.var(1)[:, None] + 0.5))


@follows("Fill it in with the call's tiling function on the host, and pass it in the tiling data.")
def test_top_k_without_a_tiling(called, way):
    return called(3, way, np.sort(X)[:-9:-1])


@follows("Fill it in with GetTransposeTilingInfo. ND2ND_ONLY needs sides that are multiples of 16.")
def test_transpose_without_a_tiling(called, way):
    return called(4, way, X.reshape(16, 16).T)


@follows("Correct the case, or the function: in a graph, the output is allocated as the function says.", 2)
def test_output_of_another_shape(called, way):
    return called(5, way, X, (256,) if way == 1 else (16, 16))


def cube_tiling(operator, way):
    return apply_tiling(operator, launch_of(operator, 5, way)).values["cube"]


@follows("Give SetAType, the MatmulType and SetTensorA the same flag.")
def test_transposed_against_the_host(operator, way):
    return with_own_objects(transposed(True), np.float32, True, cube_tiling(operator, way))


@follows("Fill the TCubeTiling with GetTiling, or in a case with ututil.matmul_tiling.", 2)
def test_tiling_without_base_sizes(operator, way):
    fields = cube_tiling(operator, 1) if way == 1 else matmul_tiling(16, 32, 16, "float32")
    return with_own_objects(transposed(True), np.float32, True, fields if way else fields | {"baseM": 0})


@follows("Call SetALayout, SetBLayout and SetCLayout on the host.")
def test_batches_without_their_layouts(operator, way):
    fields = cube_tiling(operator, way)
    layouts = [
        BatchLayout("BNGS1S2", *(fields[f"{letter}LayoutInfo{axis}"] for axis in axes.split()))
        for letter, axes in (("A", "B S N G D"), ("B", "B S N G D"), ("C", "B S1 N G S2"))
    ]
    a, b = whole_numbers((2, 16, 16), np.float32), whole_numbers((2, 16, 32), np.float32, 1)

    def body(job):
        mm = ac.Matmul(*(ac.MatmulType("GM", "ND", np.float32, letter == "A") for letter in "ABC"))
        ac.REGIST_MATMUL_OBJ(job.pipe, None, mm, job.tiling)
        mm.SetTensorA(job.a, bool(way)), mm.SetTensorB(job.b)
        mm.IterateBatch(job.z, 2, 2, layouts=layouts)

    return run(body, a.swapaxes(1, 2) @ b, {"a": a, "b": b}, kind="MIX_AIC_1_1", tiling=fields)

"""InferShape and InferDataType: as functions, and for the cases of each format."""

import json

import pytest

from tests.host.projects import CHIP, EMPTY_KERNEL, launch, op_def, output, tensor, tiling, write
from ututil_dumps.base.errors import InputError
from ututil_simulators.host import Refusal, find_operator, infer_outputs, inferred_tensors
from ututil_simulators.host.inference import disagreements

SIGNATURE = """
    Input("a").DataType({ge::DT_FLOAT, ge::DT_FLOAT16});
    Input("b").DataType({ge::DT_FLOAT, ge::DT_FLOAT16});
    Input("axes").DataType({ge::DT_INT64, ge::DT_INT64});
    Output("wide").DataTypeList({ge::DT_FLOAT, ge::DT_INT32});
    Output("sums").DataType({ge::DT_INT8, ge::DT_UINT8});
    Output("parts").ParamType(DYNAMIC).Follow("a");
    Attr("num_split").Int(2);
"""
INFER = """#include "infershape_broadcast_util.h"
#include "op_host/infershape_reduce_util.h"
static ge::graphStatus Shapes(gert::InferShapeContext* context) {
    for (size_t i = 2; i < context->GetComputeNodeOutputNum(); ++i)
        *context->GetOutputShape(i) = {int64_t(i), -1};
    if (auto status = Ops::Base::InferShape4Broadcast(context)) return status;
    auto axes = context->GetInputTensor(2);
    auto sums = context->GetOutputShape(1);
    return Ops::Base::ReduceDims<int64_t>(context->GetOutputShape(0), axes, 1, false, sums);
}
IMPL_OP_INFERSHAPE(Scale).InferShape(Shapes).InputsDataDependency({2});
"""
TYPES = (
    "IMPL_OP(Scale).InferDataType([](gert::InferDataTypeContext* context) "
    "{ return context->SetOutputDataType(0, ge::DT_INT32); });"
)


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    files = {
        "op_host/scale_def.cpp": op_def(SIGNATURE) + tiling(""),
        "op_host/scale_infershape.cpp": INFER,
        "op_graph/scale_graph_infer.cpp": TYPES,
        "op_kernel/scale.cpp": EMPTY_KERNEL,
    }
    return find_operator(write(tmp_path_factory.mktemp("infer"), files), CHIP)


def call(operator, b_shape=(4, 1), outputs=()):
    inputs = [
        tensor("a", "float16", (2, 1, 3)),
        tensor("b", "float16", b_shape),
        tensor("axes", "int64", data=[-2]),
    ]
    made = launch(operator, inputs)
    return type(made)(made.kernel, CHIP, 8, inputs, outputs)


def test_shapes_and_dtypes_come_from_the_functions_and_the_opdef(operator):
    assert infer_outputs(operator, call(operator)) == [
        [("wide", "int32", (2, 4, 3))],
        [("sums", "uint8", (2, 3))],
        [("parts0", "float16", (2, -1)), ("parts1", "float16", (3, -1))],
    ]
    with pytest.raises(InputError, match=r"give the output parts0 .* open, as \[2, -1\]"):
        inferred_tensors(operator, call(operator))
    with pytest.raises(Refusal, match=r"InferShape .* \[\[2, 1, 3\], \[5\]\] do not broadcast"):
        infer_outputs(operator, call(operator, (5,)))


def test_outputs_that_differ_are_named(operator):
    parts = [output("parts0", "float16", (2, 9))]
    right = [output("wide", "int32", (2, 4, 3)), output("sums", "uint8", (2, 3)), parts]
    assert disagreements(operator, call(operator, outputs=right)) == []
    wrong = [output("wide", "float32", (2, 4, 3)), output("sums", "uint8", (2, 1, 3)), parts]
    assert disagreements(operator, call(operator, outputs=wrong)) == [
        "wide is float32, but InferDataType gives int32",
        "sums has shape [2, 1, 3], but InferShape gives [2, 3]",
    ]


FIRST_ROW = """#include "kernel_operator.h"
__global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    for (int i = 0; i < 4; ++i) ((__gm__ float*)y)[i] = ((__gm__ float*)x)[i];
}
"""
ROW_SHAPE = """
IMPL_OP_INFERSHAPE(Scale).InferShape([](gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = {context->GetInputShape(0)->GetDim(1)};
    return ge::GRAPH_SUCCESS;
});
"""
CASES = {
    "ututil.toml": """kernel = "op_kernel/scale.cpp"
[[case]]
name = "toml"
inputs = [{ name = "x", dtype = "float32", shape = [3, 4] }]
golden = "golden.py:first"
[[case]]
name = "disagrees"
inputs = [{ name = "x", dtype = "float32", shape = [3, 4] }]
outputs = [{ name = "y", dtype = "float32", shape = [2, 2] }]
golden = "golden.py:square"
""",
    "golden.py": "def first(x): return x[0]\ndef square(x): return x[0].reshape(2, 2)\n"
    "def keyword(x, y): return x['value'][0].reshape(y['shape'])\n",
    "cases.json": json.dumps(
        [
            {
                "case_name": "msopst",
                "op": "Scale",
                "input_desc": [{"name": "x", "format": "ND", "type": "float", "shape": [3, 4]}],
                "calc_expect_func_file": "golden.py:keyword",
            }
        ]
    ),
    "test_scale_impl.py": """from op_test_frame.ut.ascendc_op_ut import AscendcOpUt
ut_case = AscendcOpUt("Scale")
ut_case.add_precision_case("all", {
    "params": [{"dtype": "float32", "shape": [3, 4], "param_type": "input"}],
    "calc_expect_func": lambda x: x["value"][0],
})
""",
}


def test_no_format_needs_outputs_and_those_that_disagree_fail(ututil, tmp_path):
    host = op_def() + tiling("") + ROW_SHAPE
    write(tmp_path, CASES | {"op_host/scale.cpp": host, "op_kernel/scale.cpp": FIRST_ROW})
    cases = json.loads(ututil("run", ".", "--json", "-j1").stdout)["cases"]
    (failed,) = [case for case in cases if case["status"] != "passed"]
    assert len(cases) == 4
    assert (failed["status"], failed["outputs"][0]["mismatches"]) == ("failed", 0)
    assert [(each["kind"], each["message"]) for each in failed["findings"]] == [
        ("inference", "y has shape [2, 2], but InferShape gives [4]")
    ]

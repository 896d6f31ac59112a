"""The sweep supplies an optional input that the case leaves out."""

import json

HOST = """\
#include "register/op_def_registry.h"
namespace ops {
static ge::graphStatus Tiling(gert::TilingContext* context) {
    context->SetBlockDim(1);
    context->GetRawTilingData()->SetDataSize(0);
    return ge::GRAPH_SUCCESS;
}
class Shift : public OpDef {
public:
    explicit Shift(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        AICore().SetTiling(Tiling).AddConfig("ascend910b");
    }
};
OP_ADD(Shift);
}
"""

KERNEL = """\
#include "kernel_operator.h"
extern "C" __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR ws, GM_ADDR tiling) {
    for (int i = 0; i < 48; i++) {
        ((__gm__ float*)y)[i] = 2 * ((__gm__ float*)x)[i] + (bias ? ((__gm__ float*)bias)[i % 16] : 0);
    }
}
"""

GOLDENS = """\
def added(x, bias=None):
    return 2 * x + (0 if bias is None else bias)

def subtracted(x, bias=None):
    return 2 * x - (0 if bias is None else bias)

def unaware(x):
    return 2 * x
"""

CASE = """\
[[case]]
name = "{0}"
op = "Shift"
dtype = "float32"
shape = [3, 16]
inputs = [{{ name = "x" }}]
outputs = [{{ name = "y" }}]
golden = "goldens.py:{0}"
sweep = {{ shapes = false }}
"""


def test_an_optional_input_is_supplied_if_the_golden_uses_it(tmp_path, ututil):
    cases = "".join(map(CASE.format, ["added", "subtracted", "unaware"]))
    files = {
        "op_host/shift.cpp": HOST,
        "op_kernel/shift.cpp": KERNEL,
        "goldens.py": GOLDENS,
        "ututil.toml": cases,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    done = ututil("sweep", "--case", "all", "--only", "optional", "--json", "-j1")
    sound, faulty, unaware = json.loads(done.stdout)["sweeps"]
    assert [(row["group"], row["passed"], row["failed"]) for row in sound["coverage"]] == [("optional", 1, 0)]
    (failure,) = faulty["failures"]
    assert failure["reproduced"] and "bias" in failure["paste"]["text"]
    assert any("bias is not tried" in note for note in unaware["notes"])

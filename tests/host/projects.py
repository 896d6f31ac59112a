"""Small operator projects, written on the spot."""

import numpy as np

from ututil_dumps.base.dtypes import parse_dtype
from ututil_simulators.chips import find_chip
from ututil_simulators.launch import Kernel, Launch, Tensor

CHIP = find_chip("910B1")
EMPTY_KERNEL = (
    "__global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {}\n"
)
X_TO_Y = """
    Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
    Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def op_def(body=X_TO_Y, name="Scale", soc="ascend910b"):
    return f"""#include "register/op_def_registry.h"
namespace ops {{
struct {name} : OpDef {{
    explicit {name}(const char* name) : OpDef(name) {{ {body} AICore().AddConfig("{soc}"); }}
}};
OP_ADD({name});
}}
"""


def tiling(body, name="Scale", before=""):
    return f"""#include "register/op_impl_registry.h"
{before}
static ge::graphStatus Tile{name}(gert::TilingContext* context) {{
    context->SetBlockDim(1);
    {body}
    return ge::GRAPH_SUCCESS;
}}
IMPL_OP_OPTILING({name}).Tiling(Tile{name});
"""


def tensor(name, dtype="float32", shape=(8,), data=None, **others):
    dtype = parse_dtype(dtype)
    data = np.ones(shape, dtype) if data is None else np.array(data, dtype)
    return Tensor(name, dtype, data.shape, data, **others)


def output(name, dtype="float32", shape=(8,)):
    return Tensor(name, parse_dtype(dtype), shape)


def launch(operator, inputs=None, outputs=None, attrs=(), cores=48, chip=CHIP):
    inputs = [tensor("x")] if inputs is None else inputs
    return Launch(Kernel(operator.kernel), chip, cores, inputs, outputs or [output("y")], attrs)

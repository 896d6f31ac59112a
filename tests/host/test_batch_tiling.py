"""A batch's layout reaches the kernel in its TCubeTiling."""

from tests.host.projects import CHIP, EMPTY_KERNEL, launch, op_def, tiling, write
from ututil_simulators.host import apply_tiling, find_operator

STRUCT = """#include "tiling/tiling_api.h"
namespace optiling {
BEGIN_TILING_DATA_DEF(Data) TILING_DATA_FIELD_DEF_STRUCT(TCubeTiling, cube) END_TILING_DATA_DEF
REGISTER_TILING_DATA_CLASS(Scale, Data)
}"""
BODY = """
    using namespace matmul_tiling;
    optiling::Data data;
    BatchMatmulTiling batch;
    batch.SetAType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
    batch.SetShape(32, 48, 64), batch.SetOrgShape(32, 48, 64);
    batch.SetBatchInfoForNormal(2, 6, 32, 48, 64), batch.SetBatchNum(6);
    if (batch.GetTiling(data.cube) || !batch.SetBatchNum(0)) return ge::GRAPH_FAILED;
    data.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(data.GetDataSize());
"""


def test_the_normal_layout_gives_each_matrix_its_batch_and_sizes(tmp_path):
    host = op_def() + tiling(BODY, before=STRUCT)
    folder = write(tmp_path, {"op_host/scale.cpp": host, "op_kernel/scale.cpp": EMPTY_KERNEL})
    operator = find_operator(folder, CHIP)
    cube = apply_tiling(operator, launch(operator)).values["cube"]
    layouts = [value for name, value in cube.items() if "LayoutInfo" in name]
    assert layouts == [2, 32, 1, 1, 64, 6, 48, 1, 1, 64, 6, 32, 1, 1, 48]
    assert (cube["BatchNum"], cube["singleCoreM"], cube["singleCoreN"]) == (6, 32, 48)

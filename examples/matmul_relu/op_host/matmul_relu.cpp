#include "matmul_relu_tiling.h"
#include "register/op_def_registry.h"

namespace optiling {
static ge::graphStatus TileMatmulRelu(gert::TilingContext* context)
{
    using namespace matmul_tiling;
    const gert::Shape& x = context->GetInputShape(0)->GetStorageShape();
    const gert::Shape& weight = context->GetInputShape(1)->GetStorageShape();
    if (x.GetDimNum() != 2 || weight.GetDimNum() != 2 || x.GetDim(1) != weight.GetDim(0)) {
        return ge::GRAPH_FAILED;
    }
    int32_t m = x.GetDim(0), k = x.GetDim(1), n = weight.GetDim(1);
    // The kernel copies rows of the result in whole blocks of eight floats.
    if (m == 0 || n % 8 != 0) {
        return ge::GRAPH_FAILED;
    }

    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    int32_t cores = platform.GetCoreNumAiv();
    int32_t band = (m + 16 * cores - 1) / (16 * cores) * 16;
    MultiCoreMatmulTiling planner(platform);
    planner.SetDim(cores);
    planner.SetAType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
    planner.SetBType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
    planner.SetCType(TPosition::VECIN, CubeFormat::ND, DataType::DT_FLOAT);
    planner.SetBiasType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT);
    planner.SetOrgShape(m, n, k);
    planner.SetShape(m, n, k);
    planner.SetSingleShape(band < m ? band : m, n, k);
    planner.SetTraverse(MatrixTraverse::FIRSTM);
    planner.EnableBias(true);
    MatmulReluTiling tiling;
    if (planner.GetTiling(tiling.cube) == -1) {
        return ge::GRAPH_FAILED;
    }

    // A block is one cube core and two vector cores.
    context->SetBlockDim((tiling.cube.get_usedCoreNum() + 1) / 2);
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize();
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    return ge::GRAPH_SUCCESS;
}
}  // namespace optiling

namespace ops {
class MatmulRelu : public OpDef {
public:
    explicit MatmulRelu(const char* name) : OpDef(name)
    {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        Input("weight").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        Input("bias").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        AICore().SetTiling(optiling::TileMatmulRelu).AddConfig("ascend910b");
    }
};
OP_ADD(MatmulRelu);
}  // namespace ops

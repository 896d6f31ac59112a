#include "register/op_def_registry.h"
#include "recode_tiling.h"
namespace optiling {
static ge::graphStatus Tile(gert::TilingContext* context) {
    RecodeTiling tiling;
    tiling.set_count(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
    tiling.set_mirror(*context->GetAttrs()->GetInt(1));
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(2);
    return ge::GRAPH_SUCCESS;
}
}
namespace ops {
static ge::graphStatus InferShape(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}
static ge::graphStatus InferType(gert::InferDataTypeContext* context) {
    return context->SetOutputDataType(0, ge::DataType(*context->GetAttrs()->GetInt(0)));
}
using namespace ge;
class Recode : public OpDef {
public:
    explicit Recode(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({DT_BF16, DT_BF16, DT_FLOAT4_E1M2}).FormatList({FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({DT_FLOAT4_E2M1, DT_FLOAT4_E1M2, DT_BF16}).FormatList({FORMAT_ND});
        Attr("dst_type").AttrType(REQUIRED).Int();
        Attr("mirror").AttrType(OPTIONAL).Int(0);
        SetInferShape(InferShape).SetInferDataType(InferType);
        AICore().SetTiling(optiling::Tile);
        AICore().AddConfig("ascend950");
    }
};
OP_ADD(Recode);
}

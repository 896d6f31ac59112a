#include "register/op_def_registry.h"
#include "scaled_add_tiling.h"

namespace optiling {
static ge::graphStatus Tile(gert::TilingContext* context) {
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    if (shape != context->GetInputShape(1)->GetStorageShape()) return ge::GRAPH_FAILED;
    ScaledAddTiling tiling;
    tiling.set_count(shape.GetShapeSize());
    tiling.set_alpha(*context->GetAttrs()->GetFloat(0));
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(4);
    return ge::GRAPH_SUCCESS;
}
}  // namespace optiling

namespace ops {
static ge::graphStatus InferShape(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

class ScaledAdd : public OpDef {
public:
    explicit ScaledAdd(const char* name) : OpDef(name) {
        Input("x1").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).FormatList({ge::FORMAT_ND})
            .AutoContiguous();
        Input("x2").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).FormatList({ge::FORMAT_ND})
            .AutoContiguous();
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).FormatList({ge::FORMAT_ND});
        Attr("alpha").AttrType(OPTIONAL).Float(1.0);
        SetInferShape(InferShape);
        AICore().SetTiling(optiling::Tile);
        AICore().AddConfig("ascend910b");
        AICore().AddConfig("ascend950");
    }
};
OP_ADD(ScaledAdd);
}  // namespace ops

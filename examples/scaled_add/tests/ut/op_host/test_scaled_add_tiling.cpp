#include <gtest/gtest.h>

#include "base/registry/op_impl_space_registry_v2.h"
#include "op_tiling_context_builder.h"

namespace {
gert::Tensor Floats(const std::initializer_list<int64_t>& shape) {
    return gert::Tensor({shape, shape}, {ge::FORMAT_ND, ge::FORMAT_ND, {}}, ge::DT_FLOAT);
}

class ScaledAddTiling : public testing::Test {
protected:
    ge::graphStatus Tile(gert::Tensor x1, gert::Tensor x2) {
        gert::OpTilingContextBuilder builder;
        builder.OpType("ScaledAdd").IONum(2, 1).AppendAttr(0.5f);
        holder = builder.InputTensors({&x1, &x2}).OutputTensors({&x1}).TilingDataSize(64).Build();
        auto registry = gert::DefaultOpImplSpaceRegistryV2::GetInstance().GetSpaceRegistry();
        return registry->GetOpImpl("ScaledAdd")->tiling(holder.GetContext());
    }
    gert::ContextHolder<gert::TilingContext> holder;
};
}  // namespace

TEST_F(ScaledAddTiling, counts_every_element) {
    ASSERT_EQ(Tile(Floats({3, 1000}), Floats({3, 1000})), ge::GRAPH_SUCCESS);
    EXPECT_EQ(holder.GetContext()->GetBlockDim(), 4);
    EXPECT_EQ(*static_cast<uint32_t*>(holder.GetContext()->GetRawTilingData()->GetData()), 3000);
}

TEST_F(ScaledAddTiling, refuses_two_shapes) { EXPECT_EQ(Tile(Floats({8}), Floats({9})), ge::GRAPH_FAILED); }

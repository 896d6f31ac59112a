// The tiling function of every operator here: it checks the shapes, broadcasts them and cuts tiles.
#pragma once

#include <algorithm>

#include "../op_kernel/elementwise_tiling.h"
#include "aclnn/aclnn_base.h"
#include "log/log.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {
constexpr uint64_t LEAST_TILE = 1024;  // less is not worth another core

inline uint64_t CeilDiv(uint64_t a, uint64_t b) { return (a + b - 1) / b; }

// Axes are counted from the last, and a shape of lower rank has 1 for those that it lacks.
inline int64_t SizeOf(const gert::Shape& shape, size_t axis) {
    return axis < shape.GetDimNum() ? shape.GetDim(shape.GetDimNum() - 1 - axis) : 1;
}

inline const gert::Shape& InputShape(const gert::TilingContext* context, size_t input) {
    return context->GetInputShape(input)->GetStorageShape();
}

inline bool CheckShapes(const gert::TilingContext* context, const gert::Shape& output) {
    const size_t inputs = context->GetComputeNodeInputNum();
    size_t rank = 0;
    for (size_t input = 0; input < inputs; input++) {
        rank = std::max(rank, InputShape(context, input).GetDimNum());
    }
    OP_CHECK_IF(rank > MAX_RANK, OP_LOGE(context, "an input has %zu dimensions, over %u", rank, MAX_RANK),
                return false);
    bool fits = output.GetDimNum() == rank;
    for (size_t axis = 0; axis < rank; axis++) {
        int64_t size = 1;
        for (size_t input = 0; input < inputs; input++) {
            const int64_t own = SizeOf(InputShape(context, input), axis);
            OP_CHECK_IF(own != 1 && size != 1 && own != size,
                        OP_LOGE(context, "the inputs do not broadcast: %ld against %ld", size, own), return false);
            size = own == 1 ? size : own;
        }
        fits = fits && SizeOf(output, axis) == size;
    }
    OP_CHECK_IF(!fits, OP_LOGE(context, "the output does not have the inputs' broadcast shape"), return false);
    return true;
}

// Neighbouring axes that every input treats alike become one, so inputs of one shape make a single row.
inline void MergeAxes(const gert::TilingContext* context, const gert::Shape& output, ElementwiseTiling& tiling) {
    const size_t inputs = context->GetComputeNodeInputNum();
    uint64_t elementsWithin[MAX_INPUTS] = {1, 1};
    for (size_t axis = 0; axis < output.GetDimNum(); axis++) {
        const uint64_t size = SizeOf(output, axis);
        if (size == 1) {
            continue;
        }
        bool merges = tiling.rank > 0;
        for (size_t input = 0; input < inputs; input++) {
            const bool isBroadcast = SizeOf(InputShape(context, input), axis) == 1;
            merges = merges && isBroadcast == (tiling.strides[input][tiling.rank - 1] == 0);
            tiling.strides[input][tiling.rank] = isBroadcast ? 0 : elementsWithin[input];
            elementsWithin[input] *= isBroadcast ? 1 : size;
        }
        if (merges) {
            tiling.sizes[tiling.rank - 1] *= size;
        } else {
            tiling.sizes[tiling.rank++] = size;
        }
    }
    if (tiling.rank == 0) {
        tiling.sizes[tiling.rank++] = 1;
    }
}

inline ge::graphStatus TileElementwise(gert::TilingContext* context) {
    const gert::Shape& output = context->GetOutputShape(0)->GetStorageShape();
    if (!CheckShapes(context, output)) {
        return ACLNN_ERR_PARAM_INVALID;
    }
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const uint64_t cores = platform.GetCoreNumAiv(), elements = output.GetShapeSize();
    uint64_t ubBytes = 0;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);

    ElementwiseTiling& tiling = *context->GetTilingData<ElementwiseTiling>();
    tiling = {};
    const uint64_t share = CeilDiv(std::max(CeilDiv(elements, cores), LEAST_TILE), REPEAT_LENGTH);
    tiling.tileLength = std::min(share, ubBytes / UB_BYTES_PER_ELEMENT / REPEAT_LENGTH) * REPEAT_LENGTH;
    if (elements > 0) {
        MergeAxes(context, output, tiling);
        tiling.tilesPerRow = CeilDiv(tiling.sizes[0], tiling.tileLength);
        tiling.tileCount = elements / tiling.sizes[0] * tiling.tilesPerRow;
    }
    context->SetBlockDim(std::clamp<uint64_t>(tiling.tileCount, 1, cores));
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}
}  // namespace optiling

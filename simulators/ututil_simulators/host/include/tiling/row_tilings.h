// The host side of the calls on rows. Only the shapes are filled in; the other fields stay zero.
#pragma once

#include "kernel_tiling/row_tilings.h"
#include "tiling/softmax_tiling.h"

namespace optiling {
#define UTUTIL_HOSTED(Name, fields) BEGIN_TILING_DATA_DEF(Name) fields END_TILING_DATA_DEF
#define UTUTIL_HOSTED_U(name) TILING_DATA_FIELD_DEF(uint32_t, name)
#define UTUTIL_HOSTED_I(name) TILING_DATA_FIELD_DEF(int32_t, name)
#define UTUTIL_HOSTED_H(name) TILING_DATA_FIELD_DEF(uint16_t, name)
#define UTUTIL_HOSTED_F(name) TILING_DATA_FIELD_DEF(float, name)
UTUTIL_ROW_TILINGS(UTUTIL_HOSTED, UTUTIL_HOSTED_U, UTUTIL_HOSTED_I, UTUTIL_HOSTED_H, UTUTIL_HOSTED_F)
}  // namespace optiling

// A tiling is either the host's class, with setters, or the kernel's plain struct.
#define UTUTIL_SET(field, ...)                                                                     \
    if constexpr (std::is_base_of_v<optiling::TilingDef, Tiling>) tiling.set_##field(__VA_ARGS__); \
    else tiling.field = __VA_ARGS__

namespace ututil {
template <class Tiling> void FillNormTiling(Tiling& tiling, uint32_t b, uint32_t s, uint32_t h, uint32_t original_h)
{
    UTUTIL_SET(bLength, b);
    UTUTIL_SET(sLength, s);
    UTUTIL_SET(hLength, h);
    UTUTIL_SET(originalHLength, original_h);
}
}  // namespace ututil

namespace AscendC {

template <class Tiling>
bool GetRmsNormTilingInfo(const ge::Shape& padded, const ge::Shape& original, uint32_t, uint32_t, Tiling& tiling, bool = false)
{
    if (padded.GetDimNum() != 3) return false;
    ututil::FillNormTiling(tiling, padded.GetDim(0), padded.GetDim(1), padded.GetDim(2), ututil::LastAxis(original));
    return true;
}

template <class Tiling>
bool GetDeepNormTilingInfo(const ge::Shape& padded, const ge::Shape& original, uint32_t, uint32_t, bool, bool, Tiling& tiling)
{
    return GetRmsNormTilingInfo(padded, original, 0, 0, tiling);
}

template <class Tiling> void UnPadTilingFunc(const ge::Shape& shape, uint32_t, uint32_t, Tiling& tiling)
{
    UTUTIL_SET(srcHeight, shape.GetDim(0));
    UTUTIL_SET(srcWidth, shape.GetDim(1));
}
template <class Tiling> void PadTilingFunc(const ge::Shape& shape, const ge::Shape& original, uint32_t, uint32_t, Tiling& tiling)
{
    UnPadTilingFunc(shape, 0, 0, tiling);
    UTUTIL_SET(srcOriWidth, original.GetDim(1));
}

// The shape is B, S, the padded H, and H.
template <class Tiling> void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t, bool, Tiling& tiling)
{
    ututil::FillNormTiling(tiling, shape.GetDim(0), shape.GetDim(1), shape.GetDim(2), ututil::LastAxis(shape));
}
template <class Tiling> void GetLayerNormNDTillingInfo(const ge::Shape& shape, uint32_t, uint32_t, bool, Tiling& tiling)
{
    GetLayerNormNDTilingInfo(shape, 0, 0, false, tiling);
}

template <class Tiling> void GetLayerNormGradNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t, bool, Tiling& tiling)
{
    GetLayerNormNDTilingInfo(shape, 0, 0, false, tiling);
}
template <class Tiling> void GetLayerNormGradBetaNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t, bool, Tiling& tiling)
{
    GetLayerNormNDTilingInfo(shape, 0, 0, false, tiling);
}

// The shape is N, C, H and W.
template <class Tiling> void GetGroupNormNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t size, bool, uint32_t groups, Tiling& tiling)
{
    if (!groups || !size) return;
    uint32_t plane = shape.GetDim(2) * shape.GetDim(3), pitch = (plane * size + 31) / 32 * 32 / size, channels = shape.GetDim(1) / groups;
    UTUTIL_SET(n, shape.GetDim(0));
    UTUTIL_SET(c, shape.GetDim(1));
    UTUTIL_SET(hw, plane);
    UTUTIL_SET(g, groups);
    UTUTIL_SET(d, channels);
    UTUTIL_SET(hwAlignSize, pitch);
    UTUTIL_SET(dhwAlignSize, channels * pitch);
    UTUTIL_SET(meanVarSize, shape.GetDim(0) * groups);
}

template <class Tiling>
bool GetBatchNormNDTilingInfo(const ge::Shape& padded, const ge::Shape& original, uint32_t, uint32_t, bool, Tiling& tiling, bool = false)
{
    if (padded.GetDimNum() != 3) return false;
    UTUTIL_SET(originalBLength, original.GetDim(0));
    UTUTIL_SET(meanVarSize, padded.GetDim(1) * padded.GetDim(2));
    return true;
}

// `type` is the number of a TransposeType. Each has the fields that hold its shape where CANN has them, as kernels fill some by hand.
template <class Tiling> void GetTransposeTilingInfo(const ge::Shape& shape, uint32_t, uint32_t size, uint32_t type, Tiling& tiling)
{
    auto dim = [&](size_t axis) -> uint32_t { return axis < shape.GetDimNum() ? shape.GetDim(axis) : 0; };
    auto blocks = [&](size_t axis) { return (dim(axis) + 15) / 16; };
    std::vector<uint32_t> params = {size ? 32 / size : 0, dim(0), dim(1)};
    if (type == 1 || type == 2) params.insert(params.end(), {blocks(3) * 16, blocks(2) * 16});
    else if (type == 3) params.insert(params.end(), {dim(3), 0, 0, 0, blocks(2)});
    else if (type >= 4 && type <= 6) params.insert(params.end(), {dim(3), 0, 0, blocks(2)});
    else if (type >= 13 && shape.GetDimNum() == 2) params[0] = 1;
    else if (type >= 13) params = {dim(0), dim(1), dim(2)};
    params.resize(8);
#define UTUTIL_PARAM(number) UTUTIL_SET(param##number, params[number]);
    UTUTIL_PARAM(0) UTUTIL_PARAM(1) UTUTIL_PARAM(2) UTUTIL_PARAM(3) UTUTIL_PARAM(4) UTUTIL_PARAM(5) UTUTIL_PARAM(6) UTUTIL_PARAM(7)
#undef UTUTIL_PARAM
}
template <class Tiling> void GetConfusionTransposeTilingInfo(const ge::Shape& shape, uint32_t, uint32_t size, uint32_t type, Tiling& tiling)
{
    GetTransposeTilingInfo(shape, 0, size, type, tiling);
}
template <class Tiling> void GetConfusionTransposeOnlyTilingInfo(const ge::Shape& shape, uint32_t, uint32_t size, Tiling& tiling)
{
    GetTransposeTilingInfo(shape, 0, size, 7, tiling);
}

// These two calls take their shapes as arguments. Their tilings only show that they were filled in.
template <class Tiling> void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t, bool, bool, Tiling& tiling)
{
    UTUTIL_SET(aLength, shape.GetDim(0));
    UTUTIL_SET(rLength, shape.GetDim(1));
}
template <class Tiling>
bool TopKTilingFunc(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t rows, int32_t, uint32_t, bool, TopKMode, bool, Tiling& tiling)
{
    UTUTIL_SET(allDataSize, inner * rows);
    return true;
}

}  // namespace AscendC

#undef UTUTIL_SET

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

namespace ututil {
template <class Tiling> void FillNormTiling(Tiling& tiling, uint32_t b, uint32_t s, uint32_t h, uint32_t original_h)
{
    if constexpr (std::is_base_of_v<optiling::TilingDef, Tiling>)
        tiling.set_bLength(b), tiling.set_sLength(s), tiling.set_hLength(h), tiling.set_originalHLength(original_h);
    else
        tiling.bLength = b, tiling.sLength = s, tiling.hLength = h, tiling.originalHLength = original_h;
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
    if constexpr (std::is_base_of_v<optiling::TilingDef, Tiling>)
        tiling.set_srcHeight(shape.GetDim(0)), tiling.set_srcWidth(shape.GetDim(1));
    else
        tiling.srcHeight = shape.GetDim(0), tiling.srcWidth = shape.GetDim(1);
}
template <class Tiling> void PadTilingFunc(const ge::Shape& shape, const ge::Shape& original, uint32_t, uint32_t, Tiling& tiling)
{
    UnPadTilingFunc(shape, 0, 0, tiling);
    if constexpr (std::is_base_of_v<optiling::TilingDef, Tiling>) tiling.set_srcOriWidth(original.GetDim(1));
    else tiling.srcOriWidth = original.GetDim(1);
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

// These two calls take their shapes as arguments.
template <class Tiling> void GetLayerNormNDTilingInfo(const ge::Shape&, uint32_t, uint32_t, bool, bool, Tiling&) {}
template <class Tiling>
bool TopKTilingFunc(const platform_ascendc::PlatformAscendC&, int32_t, int32_t, int32_t, uint32_t, bool, TopKMode, bool, Tiling&)
{
    return true;
}

}  // namespace AscendC

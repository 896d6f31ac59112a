// The host side of SoftMax and its relatives.
#pragma once

#include "kernel_tiling/softmax_tiling.h"

namespace optiling {
#define UTUTIL_FIELD(name) TILING_DATA_FIELD_DEF(uint32_t, name)
BEGIN_TILING_DATA_DEF(SoftMaxTiling) UTUTIL_SOFTMAX_TILING_FIELDS(UTUTIL_FIELD) END_TILING_DATA_DEF
BEGIN_TILING_DATA_DEF(LogSoftMaxTiling) UTUTIL_SOFTMAX_TILING_FIELDS(UTUTIL_FIELD) END_TILING_DATA_DEF
#undef UTUTIL_FIELD
}  // namespace optiling

namespace ututil {
inline uint32_t LastAxis(const ge::Shape& shape) { return shape.GetDimNum() ? shape.GetDim(shape.GetDimNum() - 1) : 1; }
inline uint32_t OtherAxes(const ge::Shape& shape) { return LastAxis(shape) ? shape.GetShapeSize() / LastAxis(shape) : 0; }
// CANN does not document these sizes. Ours hold the rows in float32, with room for their statistics.
inline uint32_t SoftMaxScratch(const ge::Shape& shape, uint32_t rows) { return rows * (LastAxis(shape) + 72) * sizeof(float); }

template <class Tiling> void FillSoftMaxTiling(const ge::Shape& shape, uint32_t statistic_size, Tiling& tiling)
{
    if constexpr (std::is_base_of_v<optiling::TilingDef, Tiling>) {
        auto plain = AscendC::tiling::softmax_in_one_step(OtherAxes(shape), LastAxis(shape), statistic_size);
#define UTUTIL_FIELD(name) tiling.set_##name(plain.name);
        UTUTIL_SOFTMAX_TILING_FIELDS(UTUTIL_FIELD)
#undef UTUTIL_FIELD
    } else {
        tiling = AscendC::tiling::softmax_in_one_step<Tiling>(OtherAxes(shape), LastAxis(shape), statistic_size);
    }
}
}  // namespace ututil

namespace AscendC {

#define UTUTIL_SOFTMAX_SIZES(Name)                                                                                         \
    inline uint32_t Get##Name##MinTmpSize(const ge::Shape& shape, ...) { return ututil::SoftMaxScratch(shape, 1); }        \
    inline uint32_t Get##Name##MaxTmpSize(const ge::Shape& shape, ...) { return ututil::SoftMaxScratch(shape, ututil::OtherAxes(shape)); }
UTUTIL_SOFTMAX_SIZES(SoftMax)
UTUTIL_SOFTMAX_SIZES(LogSoftMax)
UTUTIL_SOFTMAX_SIZES(SoftMaxGrad)
UTUTIL_SOFTMAX_SIZES(SoftMaxFlash)
UTUTIL_SOFTMAX_SIZES(SoftMaxFlashV2)

#define UTUTIL_SOFTMAX_TILING(Name)                                                                      \
    template <class Tiling> void Name(const ge::Shape& shape, uint32_t size, uint32_t, Tiling& tiling, bool = false) \
    {                                                                                                    \
        ututil::FillSoftMaxTiling(shape, size, tiling);                                                  \
    }
UTUTIL_SOFTMAX_TILING(SoftMaxTilingFunc)
UTUTIL_SOFTMAX_TILING(LogSoftMaxTilingFunc)
UTUTIL_SOFTMAX_TILING(SoftMaxGradTilingFunc)
UTUTIL_SOFTMAX_TILING(SoftMaxFlashTilingFunc)
template <class Tiling>
void SoftMaxFlashV2TilingFunc(const ge::Shape& shape, uint32_t, uint32_t size, uint32_t, Tiling& tiling, bool, bool = false, bool = false)
{
    ututil::FillSoftMaxTiling(shape, size, tiling);
}
template <class Tiling> void SoftMaxFlashV3TilingFunc(const ge::Shape& shape, uint32_t, uint32_t size, uint32_t, Tiling& tiling, bool, bool = false)
{
    ututil::FillSoftMaxTiling(shape, size, tiling);
}

// A basic block has a multiple of 8 rows, and a multiple of 64 columns from one repeat up to 2048.
inline bool IsBasicBlockInSoftMax(optiling::SoftMaxTiling& tiling, uint32_t size = 2)
{
    uint32_t columns = tiling.get_srcK();
    return tiling.get_srcM() % 8 == 0 && columns % 64 == 0 && columns * size >= 256 && columns < 2048;
}

}  // namespace AscendC

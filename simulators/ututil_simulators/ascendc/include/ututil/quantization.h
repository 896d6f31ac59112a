// AscendQuant, AscendDequant and AscendAntiQuant, with one scale for a tensor or for each channel.
#pragma once

#include "normalization.h"

namespace AscendC {

struct AscendQuantConfig { uint32_t calcCount = 0, offsetCount = 0, scaleCount = 0, workLocalSize = 0; };
constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG;
struct DequantParams {
    uint32_t m, n, calCount;
    UTUTIL_RECORD(DequantParams, m, n, calCount)
};
enum DeQuantMode { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };
struct AntiQuantShapeInfo { uint32_t offsetHeight = 0, offsetWidth = 0, scaleHeight = 0, scaleWidth = 0; };

}  // namespace AscendC

namespace ututil {
// How many groups lie along k: from the call's own shapes, else from those of its tensors.
template <typename T> uint32_t antiquant_groups(const AscendC::AntiQuantShapeInfo& given, Local<T> offset, Local<T> scale, bool transposed) {
    for (uint32_t groups : {transposed ? given.scaleWidth : given.scaleHeight, transposed ? given.offsetWidth : given.offsetHeight})
        if (groups) return groups;
    for (AscendC::ShapeInfo info : {scale.GetShapeInfo(), offset.GetShapeInfo()})
        if (info.shapeDim == 2) return info.shape[transposed];
    return 0;
}
}  // namespace ututil

namespace AscendC {

#define UTUTIL_QUANT_FORM(scratch_parameter, scratch, parameters, count, channels)                                            \
    template <typename T, bool isReuseSource = false, const AscendQuantConfig& config = ASCEND_QUANT_DEFAULT_CFG>             \
    void AscendQuant(ututil::Local<int8_t> dst, ututil::Local<T> src, UTUTIL_SPREAD scratch_parameter UTUTIL_SPREAD parameters, UTUTIL_SITE) { \
        ututil::call(site, "AscendQuant", dst, src, scale, offset, count, UTUTIL_SPREAD scratch ututil::keyword("scaleCount", channels)); \
    }
#define UTUTIL_DEQUANT_FORM(scratch_parameter, scratch, Scale)                                                                \
    template <typename T, typename U, DeQuantMode mode = DEQUANT_WITH_SINGLE_ROW, typename = std::enable_if_t<std::is_scalar_v<U> || sizeof(U) == 2>> \
    void AscendDequant(ututil::Local<T> dst, ututil::Local<int32_t> src, Scale scale, UTUTIL_SPREAD scratch_parameter         \
                       DequantParams params, UTUTIL_SITE) {                                                                   \
        ututil::call(site, "AscendDequant", dst, src, scale, params, UTUTIL_SPREAD scratch                                    \
                     ututil::keyword("isSingleRow", mode == DEQUANT_WITH_SINGLE_ROW));                                        \
    }
#define UTUTIL_ANTIQUANT_FORM(scratch_parameter, scratch, parameters, offset, groups)                                         \
    template <typename U, typename T, bool isTranspose>                                                                       \
    void AscendAntiQuant(ututil::Local<T> dst, ututil::Local<U> src, UTUTIL_SPREAD parameters, UTUTIL_SPREAD scratch_parameter \
                         uint32_t k, const AntiQuantShapeInfo& shapes = {}, UTUTIL_SITE) {                                    \
        ututil::call(site, "AscendAntiQuant", dst, src, offset, scale, k, groups, UTUTIL_SPREAD scratch UTUTIL_OPTION(isTranspose)); \
    }
#define UTUTIL_QUANTIZERS(...)                                                                                                \
    UTUTIL_QUANT_FORM(__VA_ARGS__, (float scale, float offset, uint32_t count), count, 1)                                     \
    UTUTIL_QUANT_FORM(__VA_ARGS__, (float scale, float offset), src.GetSize(), 1)                                             \
    UTUTIL_QUANT_FORM(__VA_ARGS__, (ututil::Local<T> scale, ututil::Plain<T> offset, uint32_t channels, uint32_t count), count, channels) \
    UTUTIL_QUANT_FORM(__VA_ARGS__, (ututil::Local<T> scale, ututil::Local<T> offset, uint32_t channels, uint32_t, uint32_t count), count, channels) \
    UTUTIL_QUANT_FORM(__VA_ARGS__, (ututil::Local<T> scale, ututil::Plain<T> offset), src.GetSize(), scale.GetSize())         \
    UTUTIL_QUANT_FORM(__VA_ARGS__, (ututil::Local<T> scale, ututil::Local<T> offset), src.GetSize(), scale.GetSize())         \
    UTUTIL_DEQUANT_FORM(__VA_ARGS__, ututil::Local<U>)                                                                        \
    UTUTIL_DEQUANT_FORM(__VA_ARGS__, U)                                                                                       \
    UTUTIL_ANTIQUANT_FORM(__VA_ARGS__, (ututil::Local<T> offset, ututil::Local<T> scale), offset,                             \
                          ututil::antiquant_groups(shapes, offset, scale, isTranspose))                                       \
    UTUTIL_ANTIQUANT_FORM(__VA_ARGS__, (ututil::Local<T> scale), 0, ututil::antiquant_groups(shapes, scale, scale, isTranspose)) \
    UTUTIL_ANTIQUANT_FORM(__VA_ARGS__, (ututil::Plain<T> offset, ututil::Plain<T> scale), offset, 1)                          \
    UTUTIL_ANTIQUANT_FORM(__VA_ARGS__, (ututil::Plain<T> scale), 0, 1)
UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_QUANTIZERS)

}  // namespace AscendC

// SoftMax and its relatives.
#pragma once

#include "kernel_tiling/softmax_tiling.h"
#include "vector.h"

namespace AscendC {

struct SoftMaxShapeInfo {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
    UTUTIL_RECORD(SoftMaxShapeInfo, srcM, srcK, oriSrcM, oriSrcK)
};
enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };
struct SoftmaxConfig {
    bool isCheckTiling = true;
    uint32_t oriSrcM = 0, oriSrcK = 0;
    SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};
constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG;

constexpr SoftMaxTiling SoftMaxFlashV2TilingFuncImpl(uint32_t rows, uint32_t columns, uint32_t, uint32_t size, uint32_t, bool = false,
                                                     bool = false, bool = false, bool = false) {
    return tiling::softmax_in_one_step(rows, columns, size);
}
constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shape, uint32_t, uint32_t size, uint32_t, bool = false,
                                                 bool = false, bool = false, bool = false) {
    return tiling::softmax_in_one_step(shape.srcM, shape.srcK, size);
}

}  // namespace AscendC

namespace ututil {

// A constant shape comes first, then the call's own, then the source tensor's, then the tiling's.
template <typename T, typename Tiling>
AscendC::SoftMaxShapeInfo softmax_shape(const AscendC::SoftMaxShapeInfo& given, Local<T> src, const Tiling& tiling,
                                        const AscendC::SoftmaxConfig& constant = {}) {
    constexpr uint32_t per_block = 32 / sizeof(T);
    if (uint32_t rows = constant.oriSrcM, length = constant.oriSrcK; rows && length) {
        return {rows, (length + per_block - 1) / per_block * per_block, rows, length};
    }
    if (given.srcM && given.srcK) return given;
    AscendC::ShapeInfo info = src.GetShapeInfo();
    if (!info.shapeDim) return {tiling.srcM, tiling.srcK, tiling.srcM, tiling.srcK};
    uint32_t pitch = info.shape[info.shapeDim - 1], rows = pitch ? AscendC::GetShapeSize(info) / pitch : 0;
    return {rows, pitch, rows, info.originalShapeDim ? info.originalShape[info.originalShapeDim - 1] : pitch};
}

}  // namespace ututil

#define UTUTIL_SOFTMAX_FORM(Name, flags, Tiling, parameters, arguments, options)                                           \
    template <typename T, UTUTIL_SPREAD flags>                                                                             \
    void Name(UTUTIL_SPREAD parameters, const Tiling& tiling, const SoftMaxShapeInfo& shape = {}, UTUTIL_SITE) {           \
        if constexpr (!config.isCheckTiling) { UTUTIL_REQUIRE_TILING(#Name, tiling); }  /* or else the call works one out */ \
        ututil::call(site, #Name, UTUTIL_SPREAD arguments, ututil::softmax_shape(shape, src, tiling, config), UTUTIL_SPREAD options); \
    }
#define UTUTIL_SOFTMAX(Name, flags, Tiling, parameters, arguments, options) \
    UTUTIL_SOFTMAX_FORM(Name, flags, Tiling, parameters, arguments, options) \
    UTUTIL_SOFTMAX_FORM(Name, flags, Tiling, (UTUTIL_SPREAD parameters, ututil::Scratch scratch), (UTUTIL_SPREAD arguments, scratch), options)
#define UTUTIL_SOFTMAX_FLAGS \
    bool isReuseSource = false, bool isBasicBlock = false, bool isDataFormatNZ = false, const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG
// The statistics of a half matrix may be float.
#define UTUTIL_WITH_STATISTICS(Name, Tiling, flags)                                                                     \
    UTUTIL_SOFTMAX(Name, (UTUTIL_SPREAD flags, typename U), Tiling,                                                     \
                   (ututil::Local<T> dst, ututil::Local<U> sum, ututil::Local<U> max, ututil::Local<T> src), (dst, sum, max, src), \
                   (UTUTIL_OPTION(isDataFormatNZ)))
#define UTUTIL_FLASH(parameters, arguments)                                                                             \
    UTUTIL_SOFTMAX(SoftmaxFlashV2, (bool isUpdate = false, UTUTIL_SOFTMAX_FLAGS, typename U), SoftMaxTiling,            \
                   (UTUTIL_SPREAD parameters, ututil::Local<U> sum, ututil::Local<U> max, ututil::Local<T> src,         \
                    ututil::Local<T> rescale, ututil::Local<U> oldSum, ututil::Local<U> oldMax),                        \
                   (UTUTIL_SPREAD arguments, sum, max, src, rescale, oldSum, oldMax),                                   \
                   (UTUTIL_OPTION(isUpdate), UTUTIL_OPTION(isDataFormatNZ), ututil::keyword("broadcast", config.mode == SoftmaxMode::SOFTMAX_NORMAL)))

namespace AscendC {

UTUTIL_SOFTMAX(SoftMax, (bool isReuseSource = false, bool isBasicBlock = false, const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG), SoftMaxTiling,
               (ututil::Local<T> dst, ututil::Local<T> src), (dst, src), (ututil::keyword("isDataFormatNZ", false)))
UTUTIL_WITH_STATISTICS(SoftMax, SoftMaxTiling, (UTUTIL_SOFTMAX_FLAGS))
UTUTIL_WITH_STATISTICS(SimpleSoftMax, SoftMaxTiling, (UTUTIL_SOFTMAX_FLAGS))
UTUTIL_WITH_STATISTICS(LogSoftMax, LogSoftMaxTiling, (bool isReuseSource = false, bool isDataFormatNZ = false, const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG))
UTUTIL_FLASH((ututil::Local<T> dst), (dst))
UTUTIL_FLASH((ututil::Local<T> dst, ututil::Local<T> rowMax), (dst, rowMax))
UTUTIL_SOFTMAX(SoftmaxGradFront, (bool isBasicBlock = false, bool isDataFormatNZ = false, const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG), SoftMaxTiling,
               (ututil::Local<T> dst, ututil::Local<T> gradient, ututil::Local<T> src), (dst, gradient, src), (UTUTIL_OPTION(isDataFormatNZ)))

template <typename T, typename U, bool isDataFormatNZ = false, uint8_t stepSizeMode = 0>
bool AdjustSoftMaxRes(ututil::Local<T> result, ututil::Local<U> max, uint32_t from, ututil::Plain<T> to, const SoftMaxShapeInfo& shape, UTUTIL_SITE) {
    return ututil::call<bool>(site, "AdjustSoftMaxRes", result, max, from, to, shape, UTUTIL_OPTION(isDataFormatNZ), ututil::keyword("broadcast", !stepSizeMode));
}

#define UTUTIL_SOFTMAX_GRAD(parameters, arguments)                                                                      \
    template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>                                      \
    void SoftmaxGrad(ututil::Local<T> dst, ututil::Local<T> gradient, UTUTIL_SPREAD parameters, const SoftMaxTiling& tiling, \
                     bool isFront = false, const SoftMaxShapeInfo& shape = {}, UTUTIL_SITE) {                           \
        ututil::call(site, "SoftmaxGrad", dst, gradient, UTUTIL_SPREAD arguments, ututil::softmax_shape(shape, src, tiling), \
                     UTUTIL_OPTION(isFront), UTUTIL_OPTION(isDataFormatNZ));                                            \
    }
UTUTIL_SOFTMAX_GRAD((ututil::Local<T> src), (src))
UTUTIL_SOFTMAX_GRAD((ututil::Local<T> src, ututil::Scratch scratch), (src, scratch))

}  // namespace AscendC

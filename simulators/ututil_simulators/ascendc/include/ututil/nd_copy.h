// The 950's DataCopy of up to five dimensions, and the loops that it can put around the ordinary copies.
#pragma once

#include "copies.h"

namespace AscendC {

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xFFFF;
    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;
    bool ascOptimize = false;
};
constexpr NdDmaConfig kDefaultNdDmaConfig = {}, kDefaultMultiCopyConfig = {};

template <uint8_t dim>
struct NdDmaLoopInfo {
    uint64_t loopSrcStride[dim] = {};
    uint32_t loopDstStride[dim] = {}, loopSize[dim] = {};
    uint8_t loopLpSize[dim] = {}, loopRpSize[dim] = {};
    UTUTIL_RECORD(NdDmaLoopInfo, loopSrcStride, loopDstStride, loopSize, loopLpSize, loopRpSize)
};

template <typename T, uint8_t dim>
struct NdDmaParams {
    NdDmaLoopInfo<dim> loopInfo;
    T constantValue;
};

using MultiCopyConfig = NdDmaConfig;
template <uint8_t dim> using MultiCopyLoopInfo = NdDmaLoopInfo<dim>;
template <typename T, uint8_t dim> using MultiCopyParams = NdDmaParams<T, dim>;

template <typename T, uint8_t dim, const NdDmaConfig& given = kDefaultNdDmaConfig>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const NdDmaParams<T, dim>& params, UTUTIL_SITE) {
    static_assert(1 <= dim && dim <= 5, "DataCopy takes one to five dimensions");
    constexpr NdDmaConfig config = given;
    NdDmaLoopInfo<dim> loops = params.loopInfo;
    bool padded = false;
    for (int i = 0; i < dim; i++) {
        if (config.loopLpSize != NdDmaConfig::unsetPad) loops.loopLpSize[i] = config.loopLpSize;
        if (config.loopRpSize != NdDmaConfig::unsetPad) loops.loopRpSize[i] = config.loopRpSize;
        padded |= loops.loopLpSize[i] || loops.loopRpSize[i];
    }
    uint64_t filler = 0;  // kernels leave constantValue unset when they do not pad
    if (padded) __builtin_memcpy(&filler, &params.constantValue, sizeof(T));
    ututil::call(site, "DataCopy", dst, src, loops, ututil::keyword("filler", filler), ututil::keyword("nearest", config.isNearestValueMode));
}
UTUTIL_API void NdDmaDci(UTUTIL_SITE) { ututil::call(site, "NdDmaDci"); }

struct LoopModeParams {
    uint32_t loop1Size = 0, loop2Size = 0;
    uint64_t loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0, loop2DstStride = 0;
    UTUTIL_RECORD(LoopModeParams, loop1Size, loop2Size, loop1SrcStride, loop1DstStride, loop2SrcStride, loop2DstStride)
};
UTUTIL_ENUM(DataCopyMVType, UB_TO_OUT, OUT_TO_UB)
inline void SetLoopModePara(const LoopModeParams& loops, DataCopyMVType path, UTUTIL_SITE) { ututil::call(site, "SetLoopModePara", loops, path); }
inline void ResetLoopModePara(DataCopyMVType path, UTUTIL_SITE) { ututil::call(site, "ResetLoopModePara", path); }

}  // namespace AscendC

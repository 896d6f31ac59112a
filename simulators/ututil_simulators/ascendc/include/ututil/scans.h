// CumSum and TopK.
#pragma once

#include "normalization.h"

namespace AscendC {

struct CumSumInfo {
    uint32_t outter = 0, inner = 0;
    UTUTIL_RECORD(CumSumInfo, outter, inner)
};
enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };
struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
    CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
// The reference does not print this default. The call takes a tensor for the last row, so that is written.
constexpr CumSumConfig defaultCumSumConfig = {true, false, true};

struct TopKInfo {
    int32_t outter = 1, inner, n;
    UTUTIL_RECORD(TopKInfo, outter, inner, n)
};
// Only the order changes results: where they need not be sorted, they may be.
enum class TopKAlgo { RADIX_SELECT, MERGE_SORT };
enum class TopKOrder { UNSET, LARGEST, SMALLEST };
struct TopKConfig {
    TopKAlgo algo = TopKAlgo::MERGE_SORT;
    TopKOrder order = TopKOrder::UNSET;
    bool sorted = true;
};
constexpr TopKConfig defaultTopKConfig;

#define UTUTIL_SCANS(scratch_parameter, scratch)                                                                              \
    template <typename T, const CumSumConfig& config = defaultCumSumConfig>                                                   \
    void CumSum(ututil::Local<T> dst, ututil::Local<T> lastRow, ututil::Local<T> src, UTUTIL_SPREAD scratch_parameter         \
                const CumSumInfo& info, UTUTIL_SITE) {                                                                        \
        ututil::call(site, "CumSum", dst, config.outputLastRow ? lastRow : dst, src, info, UTUTIL_SPREAD scratch              \
                     ututil::keyword("isLastAxis", config.isLastAxis), ututil::keyword("outputLastRow", config.outputLastRow)); \
    }                                                                                                                         \
    template <typename T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,                        \
              TopKMode mode = TopKMode::TOPK_NORMAL, const TopKConfig& config = defaultTopKConfig>                             \
    void TopK(ututil::Local<T> values, ututil::Local<int32_t> indices, ututil::Local<T> src, ututil::Local<int32_t> srcIndex, \
              ututil::Local<bool> finished, UTUTIL_SPREAD scratch_parameter int32_t k, const TopkTiling& tiling, const TopKInfo& info, \
              bool isLargest = true, UTUTIL_SITE) {                                                                           \
        UTUTIL_REQUIRE_TILING("TopK", tiling);                                                                                \
        if (config.order != TopKOrder::UNSET) isLargest = config.order == TopKOrder::LARGEST;                                 \
        ututil::call(site, "TopK", values, indices, src, isInitIndex ? srcIndex : indices,                                    \
                     isHasfinish ? finished : indices.ReinterpretCast<bool>(), k, info, isLargest, UTUTIL_SPREAD scratch      \
                     UTUTIL_OPTION(isInitIndex), UTUTIL_OPTION(isHasfinish), ututil::keyword("isSmall", mode == TopKMode::TOPK_NSMALL)); \
    }
UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_SCANS)

}  // namespace AscendC

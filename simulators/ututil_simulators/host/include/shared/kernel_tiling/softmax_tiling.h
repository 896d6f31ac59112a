// The tiling of SoftMax and its relatives. The emulator reads only the shape from it.
#pragma once

#include <stdint.h>

#define UTUTIL_SOFTMAX_TILING_FIELDS(X)                                                                   \
    X(srcM) X(srcK) X(srcSize) X(outMaxM) X(outMaxK) X(outMaxSize) X(splitM) X(splitK) X(splitSize)       \
    X(reduceM) X(reduceK) X(reduceSize) X(rangeM) X(tailM) X(tailSplitSize) X(tailReduceSize)

namespace AscendC::tiling {

#define UTUTIL_FIELD(name) uint32_t name = 0;
struct SoftMaxTiling { UTUTIL_SOFTMAX_TILING_FIELDS(UTUTIL_FIELD) };
struct LogSoftMaxTiling { UTUTIL_SOFTMAX_TILING_FIELDS(UTUTIL_FIELD) };
#undef UTUTIL_FIELD

// All rows in one step.
template <typename Tiling = SoftMaxTiling> constexpr Tiling softmax_in_one_step(uint32_t rows, uint32_t columns, uint32_t statistic_size) {
    uint32_t block = statistic_size ? 32 / statistic_size : 0;
    return {rows, columns, rows * columns, rows, block, rows * block, rows, columns, rows * columns, rows, block, rows * block, 1};
}

}  // namespace AscendC::tiling

using AscendC::tiling::LogSoftMaxTiling;
using AscendC::tiling::SoftMaxTiling;

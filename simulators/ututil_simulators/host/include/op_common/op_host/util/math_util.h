// Arithmetic from CANN's operator base library.
#pragma once
#include "op_common/log/log.h"
#include "ututil_division.h"

namespace Ops::Base {
// The largest power of two that is not above it, and 1 for 0.
inline uint64_t LastPow2(uint64_t number) { return 1ULL << (63 - __builtin_clzll(number | 1)); }
uint32_t MurmurHash(const void* bytes, uint32_t count, uint32_t seed = 271828);  // MurmurHash3, of 32 bits

struct SplitResult {
    int32_t splitCount = 0;
    int64_t splitFactor = 0, splitTailFactor = 0;  // the length of every piece but the last, and of the last
};
bool SplitIntoEqualByParts(int64_t length, int32_t parts, SplitResult& result);
bool SplitIntoEqualByFactor(int64_t length, int32_t piece, SplitResult& result);

template <class T> bool IsFloatEqual(T a, T b) { return a == b || std::fabs(a - b) <= std::numeric_limits<T>::epsilon(); }
}  // namespace Ops::Base

// Functions of the scalar unit, which run natively, and the constants that kernels take from the library.
#pragma once

#include "system.h"
#include "traits.h"

// The Ascend C compiler has these built in. The empty pack makes them lose to any that the kernel declares.
template <typename T, typename U, typename... None, typename Result = decltype(std::declval<T>() + std::declval<U>())>
constexpr Result min(T a, U b, None...) { return Result(b) < Result(a) ? Result(b) : Result(a); }
template <typename T, typename U, typename... None, typename Result = decltype(std::declval<T>() + std::declval<U>())>
constexpr Result max(T a, U b, None...) { return Result(a) < Result(b) ? Result(b) : Result(a); }
template <typename T, typename... None, typename = std::enable_if_t<std::is_convertible_v<T, double>>>
constexpr T abs(T value, None...) { return value <= T(0) ? T(T(0) - value) : value; }
template <typename T, typename... None, typename = std::enable_if_t<std::is_convertible_v<T, double>>>
T sqrt(T value, None...) { return static_cast<T>(__builtin_sqrt(static_cast<double>(value))); }

namespace AscendC {

constexpr int32_t ONE_BLK_SIZE = 32, DEFAULT_BLOCK_SIZE = 256, ONE_REPEAT_BYTE_SIZE = 256, ONE_BYTE_BIT_SIZE = 8;
constexpr int32_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1, DEFAULT_REPEAT_STRIDE = 8, DEFAULT_C0_SIZE = 32;
constexpr int32_t HALF_DEFAULT_REPEAT_STRIDE = 4, ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
constexpr int32_t MAX_REPEAT_TIMES = 255, BLOCK_CUBE = 16, NCHW_CONV_ADDR_LIST_SIZE = 16, BRCB_BROADCAST_NUMBER = 8;
constexpr int32_t B8_BYTE_SIZE = 1, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B64_BYTE_SIZE = 8;
constexpr int32_t B8_DATA_NUM_PER_BLOCK = 32, B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64;
constexpr int32_t ONE_BLK_HALF_NUM = 16, ONE_BLK_FLOAT_NUM = 8, ONE_REPEAT_HALF_SIZE = 128, ONE_REPEAT_FLOAT_SIZE = 64;
constexpr uint64_t FULL_MASK = ~0ULL;
constexpr uint32_t TOTAL_UB_SIZE = UTUTIL_UB_SIZE;
// The library's scratch space: the end of UB, or on the 310B and the 950 what lies past TOTAL_UB_SIZE.
constexpr uint32_t TMP_UB_SIZE = 8 * 1024, TMP_UB_OFFSET = __NPU_ARCH__ == 2201 ? 184 * 1024 : 248 * 1024;

constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
constexpr uint32_t GetUBSizeInBytes() { return UTUTIL_UB_SIZE; }
constexpr uint32_t GetRuntimeUBSize() { return UTUTIL_UB_SIZE; }
constexpr uint32_t GetVecLen() { return ONE_REPEAT_BYTE_SIZE; }
inline void GetArchVersion(uint32_t& version) { version = __CCE_AICORE__; }

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b ? (a + b - 1) / b : 0; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return b ? DivCeil(a, b) : 0; }
constexpr uint32_t ConstCeil(uint32_t a, uint32_t b) { return DivCeil(a, b); }

// From the first releases: this block's share of an argument.
template <typename T> GM_ADDR ParamOffset(GM_ADDR start, uint64_t length) { return start + GetBlockIdx() * length * sizeof(T); }

template <typename T> float ToFloat(const T& value) { return static_cast<float>(value); }
inline bfloat16_t ToBfloat16(const float& value) { return value; }
inline bfloat16_t Cast(const float& value) { return value; }
inline float Cast(const bfloat16_t& value) { return value; }
template <typename T, typename U = float, typename = typename T::Format> U Cast(const T& value) { return value; }

template <int bit> int64_t GetBitCount(uint64_t value) { return __builtin_popcountll(bit ? value : ~value); }
template <int bit> int64_t GetSFFValue(uint64_t value) { return __builtin_ffsll(bit ? value : ~value) - 1; }
inline int64_t CountLeadingZero(uint64_t value) { return value ? __builtin_clzll(value) : 64; }
inline int64_t CountBitsCntSameAsSignBit(int64_t value) { return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value); }
template <int bit> int64_t ScalarGetCountOfValue(uint64_t value) { return GetBitCount<bit>(value); }
template <int bit> int64_t ScalarGetSFFValue(uint64_t value) { return GetSFFValue<bit>(value); }
inline int64_t ScalarCountLeadingZero(uint64_t value) { return CountLeadingZero(value); }

namespace Std {
template <typename T, typename U> constexpr T min(T a, U b) { return b < a ? b : a; }
template <typename T, typename U> constexpr T max(T a, U b) { return a < b ? b : a; }
using ::abs, ::sqrt;
}  // namespace Std

// Hints and probes that change nothing a kernel can compute.
inline void ICachePreLoad(int64_t) {}
template <typename T> void DataCachePreload(const GlobalTensor<uint64_t>&, T) {}
template <typename T> void OOMCheckAddrRange(T*, uint64_t) {}
template <int count = 1> void Nop() {}
inline void PrintTimeStamp(uint32_t) {}
inline void MetricsProfStart() {}
inline void MetricsProfStop() {}

}  // namespace AscendC

// The compiler's own spellings, which older kernels use directly.
inline int64_t get_block_idx() { return AscendC::GetBlockIdx() / AscendC::GetSubBlockNum(); }
inline int64_t get_block_num() { return AscendC::GetBlockNum(); }
inline int64_t get_subblockid() { return AscendC::GetSubBlockIdx(); }
inline int64_t get_subblockdim() { return AscendC::GetSubBlockNum(); }
inline void trap() { AscendC::Trap(); }

// Variables on the chip; kernels also use these names for variables of their own, so they cannot be macros.
namespace ututil {
template <int64_t (*read)()> struct Register { operator int64_t() const { return read(); } };
}
constexpr ututil::Register<get_block_idx> block_idx;
constexpr ututil::Register<get_block_num> block_num;

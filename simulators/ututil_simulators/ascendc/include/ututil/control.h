// The CTRL register, whose bits choose between saturating and overflowing.
#pragma once

#include "bridge.h"

namespace AscendC {

template <int8_t first, int8_t last> void SetCtrlSpr(int64_t value, UTUTIL_SITE) { ututil::call(site, "SetCtrlSpr", first, last, value); }
template <int8_t first, int8_t last> int64_t GetCtrlSpr(UTUTIL_SITE) { return ututil::call<int64_t>(site, "GetCtrlSpr", first, last); }
template <int8_t first, int8_t last> void ResetCtrlSpr(UTUTIL_SITE) { ututil::call(site, "ResetCtrlSpr", first, last); }

// Each value is the number of the bit that switches saturation off.
enum class SaturationMode : uint8_t { FLOAT = 48, CAST = 59 };
template <SaturationMode mode> void SetSaturationFlag(bool saturate, UTUTIL_SITE) { SetCtrlSpr<int8_t(mode), int8_t(mode)>(!saturate, site); }
template <SaturationMode mode> bool GetSaturationFlag(UTUTIL_SITE) { return !GetCtrlSpr<int8_t(mode), int8_t(mode)>(site); }

}  // namespace AscendC

inline int64_t get_ctrl(UTUTIL_SITE) { return AscendC::GetCtrlSpr<0, 63>(site); }
inline void set_ctrl(uint64_t bits, UTUTIL_SITE) { AscendC::SetCtrlSpr<0, 63>(bits, site); }
constexpr uint64_t sbitset0(uint64_t bits, int index) { return bits & ~(1ULL << index); }
constexpr uint64_t sbitset1(uint64_t bits, int index) { return bits | 1ULL << index; }

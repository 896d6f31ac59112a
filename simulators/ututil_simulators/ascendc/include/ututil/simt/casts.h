// A thread's conversions, with each rounding mode.
#pragma once

#include "threads.h"

namespace ututil::simt {

using AscendC::RoundMode;

// The significant bits, the exponent of the smallest step, and the largest value.
struct Format { int digits, least; long double most; };
template <typename T> inline constexpr Format format_of = {24, -149, 0x1.fffffep127L};
template <> inline constexpr Format format_of<half> = {11, -24, 65504};
template <> inline constexpr Format format_of<bfloat16_t> = {8, -133, 0x1.fep127L};

template <typename T> long double widened(T value) {
    if constexpr (std::is_integral_v<T>) return value;
    else return static_cast<float>(value);
}

inline long double whole(long double value, RoundMode mode) {
    long double cut = __builtin_truncl(value);
    switch (mode) {
        case RoundMode::CAST_FLOOR: return __builtin_floorl(value);
        case RoundMode::CAST_CEIL: return __builtin_ceill(value);
        case RoundMode::CAST_ROUND: return __builtin_roundl(value);
        case RoundMode::CAST_TRUNC: return cut;
        case RoundMode::CAST_ODD: return cut == value || __builtin_fmodl(cut, 2) ? cut : cut + __builtin_copysignl(1, value);
        default: return __builtin_rintl(value);
    }
}

// Integers always saturate, and NaN becomes 0. A floating type "converted" to itself is rounded to a whole number.
template <typename To, typename From> To convert(From given, RoundMode mode, bool saturates = false) {
    long double value = widened(given);
    if constexpr (std::is_integral_v<To>) {
        constexpr To most = std::make_unsigned_t<To>(-1) >> std::is_signed_v<To>, least = ~most;
        value = whole(value, mode);
        return value != value ? 0 : value >= most ? most : value <= least ? least : static_cast<To>(value);
    } else {
        constexpr Format format = format_of<To>;
        if (value != value) return To(saturates ? 0 : float(value));
        if (std::is_same_v<To, From>) value = whole(value, mode);
        if (value != 0 && !__builtin_isinf(value)) {
            int step = larger(__builtin_ilogbl(value) + 1 - format.digits, format.least);
            value = __builtin_ldexpl(whole(__builtin_ldexpl(value, -step), mode), step);
            bool inwards = mode == (value > 0 ? RoundMode::CAST_FLOOR : RoundMode::CAST_CEIL);
            saturates |= inwards || mode == RoundMode::CAST_TRUNC || mode == RoundMode::CAST_ODD;
        }
        if (__builtin_fabsl(value) > format.most) value = __builtin_copysignl(saturates ? format.most : __builtin_infl(), value);
        return To(float(value));
    }
}

}  // namespace ututil::simt

#define UTUTIL_MODES(define, ...)                                                                             \
    define(_rn, CAST_RINT, __VA_ARGS__) define(_rz, CAST_TRUNC, __VA_ARGS__) define(_rd, CAST_FLOOR, __VA_ARGS__) \
    define(_ru, CAST_CEIL, __VA_ARGS__) define(_rna, CAST_ROUND, __VA_ARGS__)
// Templates, so that a kernel pays only for those that it calls.
#define UTUTIL_CAST(suffix, mode, name, From, To) \
    template <typename Result = To> Result name##suffix(From value) { return ututil::simt::convert<Result>(value, AscendC::RoundMode::mode); }
#define UTUTIL_CAST_OR_SATURATE(suffix, mode, name, From, To) \
    UTUTIL_CAST(suffix, mode, name, From, To)                 \
    template <typename Result = To> Result name##suffix##_sat(From value) { return ututil::simt::convert<Result>(value, AscendC::RoundMode::mode, true); }
#define UTUTIL_CAST_BOTH(suffix, mode, name, To)                                                                                                    \
    template <typename T = To> ututil::Pair<T> __float22##name##2##suffix(float2 value) { return {__float2##name##suffix<T>(value.x), __float2##name##suffix<T>(value.y)}; } \
    template <typename T = To> ututil::Pair<T> __float22##name##2##suffix##_sat(float2 value) { return {__float2##name##suffix##_sat<T>(value.x), __float2##name##suffix##_sat<T>(value.y)}; }
#define UTUTIL_WITH_INTEGER(name, T, integer, Integer) \
    UTUTIL_MODES(UTUTIL_CAST, __##name##2##integer, T, Integer) UTUTIL_MODES(UTUTIL_CAST_OR_SATURATE, __##integer##2##name, Integer, T)
#define UTUTIL_CASTS(name, T)                                                                             \
    UTUTIL_MODES(UTUTIL_CAST, __##name##2##name, T, T)                                                    \
    UTUTIL_WITH_INTEGER(name, T, int, int) UTUTIL_WITH_INTEGER(name, T, uint, unsigned)                   \
    UTUTIL_WITH_INTEGER(name, T, ll, long long) UTUTIL_WITH_INTEGER(name, T, ull, unsigned long long)
UTUTIL_CASTS(float, float) UTUTIL_CASTS(half, half) UTUTIL_CASTS(bfloat16, bfloat16_t)
UTUTIL_MODES(UTUTIL_CAST, __half2bfloat16, half, bfloat16_t)
UTUTIL_MODES(UTUTIL_CAST_OR_SATURATE, __bfloat162half, bfloat16_t, half)

#define UTUTIL_SHORT_CASTS(name, T)                                                                            \
    UTUTIL_MODES(UTUTIL_CAST_OR_SATURATE, __float2##name, float, T) UTUTIL_MODES(UTUTIL_CAST_BOTH, name, T)    \
    inline T __float2##name(float value) { return T(value); }                                                  \
    inline float __##name##2float(T value) { return value; }                                                   \
    inline T __ushort_as_##name(unsigned short bits) { return ututil::simt::same_bits<T>(bits); }              \
    inline unsigned short __##name##_as_ushort(T value) { return ututil::simt::same_bits<unsigned short>(value); } \
    inline ututil::Pair<T> __float2##name##2_rn(float value) { return {T(value), T(value)}; }                  \
    inline ututil::Pair<T> __floats2##name##2_rn(float x, float y) { return {T(x), T(y)}; }                    \
    inline float2 __##name##22float2(ututil::Pair<T> pair) { return {pair.x, pair.y}; }                        \
    inline ututil::Pair<T> __##name##2##name##2(T value) { return {value, value}; }                            \
    inline ututil::Pair<T> __halves2##name##2(T x, T y) { return {x, y}; }                                     \
    inline T __low2##name(ututil::Pair<T> pair) { return pair.x; }                                             \
    inline T __high2##name(ututil::Pair<T> pair) { return pair.y; }                                            \
    inline float __low2float(ututil::Pair<T> pair) { return pair.x; }                                          \
    inline float __high2float(ututil::Pair<T> pair) { return pair.y; }                                         \
    inline ututil::Pair<T> __low2##name##2(ututil::Pair<T> pair) { return {pair.x, pair.x}; }                  \
    inline ututil::Pair<T> __high2##name##2(ututil::Pair<T> pair) { return {pair.y, pair.y}; }                 \
    inline ututil::Pair<T> __lowhigh2highlow(ututil::Pair<T> pair) { return {pair.y, pair.x}; }                \
    inline ututil::Pair<T> __lows2##name##2(ututil::Pair<T> a, ututil::Pair<T> b) { return {a.x, b.x}; }       \
    inline ututil::Pair<T> __highs2##name##2(ututil::Pair<T> a, ututil::Pair<T> b) { return {a.y, b.y}; }
UTUTIL_SHORT_CASTS(half, half) UTUTIL_SHORT_CASTS(bfloat16, bfloat16_t)
UTUTIL_CAST_OR_SATURATE(_ro, CAST_ODD, __float2half, float, half) UTUTIL_CAST_BOTH(_ro, CAST_ODD, half, half)

inline int __float_as_int(float value) { return ututil::simt::same_bits<int>(value); }
inline unsigned __float_as_uint(float value) { return ututil::simt::same_bits<unsigned>(value); }
inline float __int_as_float(int bits) { return ututil::simt::same_bits<float>(bits); }
inline float __uint_as_float(unsigned bits) { return ututil::simt::same_bits<float>(bits); }

namespace AscendC::Simt {

enum class SatMode { NO_SAT, SAT };
template <typename To, typename From, RoundMode mode, SatMode saturation = SatMode::NO_SAT> To Cast(From value) {
    return ututil::simt::convert<To>(value, mode, saturation == SatMode::SAT);
}

}  // namespace AscendC::Simt

// What the Ascend C compiler adds to C++: qualifiers and 16-bit floating types.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <cstdint>
#include <type_traits>

#define __global__
#define __aicore__
#define __host__
#define __host_aicore__
#define __vector__
#define __cube__
#define __mix__(...)
#define __schedmode__(...)
#define __kfc_workspace__
#define __gm__
#define __ubuf__
#define __local_mem__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __biasbuf__
#define __ssbuf__
#define __inout_pipe__(...)
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __forceinline__ inline
// Each core runs on a thread of its own.
#define __BLOCK_LOCAL__ thread_local
#define __block_local__ thread_local
#define GM_ADDR __gm__ uint8_t*
#define likely(x) (x)
#define unlikely(x) (x)

// Inlined even without optimisation, so that a raw access through it is charged to the kernel's line.
#define UTUTIL_INLINE inline __attribute__((always_inline))

namespace ututil {

// A floating type of one sign bit, `Exponent` exponent bits and the rest fraction. It computes as float.
template <int Exponent>
struct Float16 {
    uint16_t bits;

    Float16() = default;
    template <typename T, typename = std::enable_if_t<std::is_convertible<T, double>::value>>
    UTUTIL_INLINE constexpr Float16(T value) : bits(encode(static_cast<double>(value))) {}
    UTUTIL_INLINE constexpr operator float() const { return decode(bits); }

    // Through a volatile pointer. Templates, so that the type stays trivial to copy.
    template <typename T, typename = std::enable_if_t<std::is_same<const T, const volatile Float16>::value>, typename = void>
    UTUTIL_INLINE Float16(T& other) : bits(other.bits) {}
    template <typename = void> UTUTIL_INLINE void operator=(Float16 other) volatile { bits = other.bits; }
    UTUTIL_INLINE operator float() const volatile { return decode(bits); }

    UTUTIL_INLINE constexpr Float16 operator-() const { return -decode(bits); }
#define UTUTIL_OPERATOR(op)                                                                        \
    template <typename T, typename = std::enable_if_t<std::is_same<T, Float16>::value>>            \
    UTUTIL_INLINE constexpr Float16 operator op(T other) const { return decode(bits) op decode(other.bits); } \
    UTUTIL_INLINE constexpr Float16& operator op##=(float other) { return *this = decode(bits) op other; } \
    UTUTIL_INLINE void operator op##=(float other) volatile { bits = encode(decode(bits) op other); }
    UTUTIL_OPERATOR(+) UTUTIL_OPERATOR(-) UTUTIL_OPERATOR(*) UTUTIL_OPERATOR(/)
#undef UTUTIL_OPERATOR

private:
    static constexpr int fraction = 15 - Exponent, bias = (1 << (Exponent - 1)) - 1;
    static constexpr int infinity = ((1 << Exponent) - 1) << fraction;

    // Plain arithmetic rather than bit casts, so that constants fold under every C++17 compiler.
    static constexpr double power_of_two(int exponent) {
        double result = 1, base = exponent < 0 ? 0.5 : 2;
        for (int left = exponent < 0 ? -exponent : exponent; left; left >>= 1, base *= base) {
            if (left & 1) result *= base;
        }
        return result;
    }
    static constexpr float decode(uint16_t bits) {
        int field = (bits & 0x7FFF) >> fraction, rest = bits & ((1 << fraction) - 1);
#if __has_builtin(__builtin_bit_cast)  // far quicker, for the usual numbers
        if (field && (bits & infinity) != infinity) {
            return __builtin_bit_cast(float, uint32_t(bits >> 15) << 31 | (field - bias + 127) << 23 | rest << (23 - fraction));
        }
#endif
        float size = (bits & infinity) == infinity ? (rest ? __builtin_nanf("") : __builtin_inff())
                     : field ? (rest + (1 << fraction)) * power_of_two(field - bias - fraction)
                             : rest * power_of_two(1 - bias - fraction);
        return bits >> 15 ? -size : size;
    }
    static constexpr uint16_t encode(double value) {
#if __has_builtin(__builtin_bit_cast)
        constexpr int dropped = 52 - fraction;
        uint64_t all = __builtin_bit_cast(uint64_t, value), own = (all << 1 >> 1) - (uint64_t(1023 - bias) << 52);
        if (own >> 52 && own >> dropped < infinity) {
            return all >> 63 << 15 | (own + (1ULL << (dropped - 1)) - 1 + (own >> dropped & 1)) >> dropped;
        }
        if (value == 0) return all >> 48;
#endif
        if (value != value) return 0x7FFF;
        int sign = __builtin_copysign(1.0, value) < 0 ? 0x8000 : 0, field = 1;
        double size = sign ? -value : value;
        if (size >= power_of_two(bias + 1)) return sign | infinity;
        for (int step = 1 << (Exponent - 1); step; step >>= 1) {
            if (size >= power_of_two(field + step - bias)) field += step;
        }
        double scaled = size * power_of_two(bias + fraction - field);
        int whole = static_cast<int>(scaled);
        whole += scaled - whole > 0.5 || (scaled - whole == 0.5 && whole & 1);
        return sign | (((field - 1) << fraction) + whole);
    }
};

}  // namespace ututil

#if defined(__FLT16_MAX__) && (defined(__clang__) || defined(__x86_64__) || __GNUC__ >= 13) && !defined(UTUTIL_SOFT_HALF)
using half = _Float16;
#else
using half = ututil::Float16<5>;
#endif
using bfloat16_t = ututil::Float16<8>;
using float16_t = half;
using float32_t = float;

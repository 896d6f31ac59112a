// dim3 and the short vectors, which host code uses too.
#pragma once

#include "../language.h"

struct dim3 {
    uint32_t x, y, z;
    constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
};
using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;
namespace cce { using ::dim3; }

// Arithmetic works lane by lane, with a vector or a number on either side.
#define UTUTIL_LANES(V, T, op, ...)                                                             \
    friend constexpr V operator op(V a, V b) { return {__VA_ARGS__}; }                          \
    friend constexpr V operator op(V a, T number) { return a op ututil_all(number); }           \
    friend constexpr V operator op(T number, V b) { return ututil_all(number) op b; }           \
    template <typename Other> constexpr V& operator op##=(Other b) { return *this = *this op b; }
#define UTUTIL_TWO(V, T, op) UTUTIL_LANES(V, T, op, static_cast<T>(a.x op b.x), static_cast<T>(a.y op b.y))
#define UTUTIL_FOUR(V, T, op) UTUTIL_LANES(V, T, op, static_cast<T>(a.x op b.x), static_cast<T>(a.y op b.y), static_cast<T>(a.z op b.z), static_cast<T>(a.w op b.w))
#define UTUTIL_ARITHMETIC_OF(lanes, V, T, ...)                      \
    static constexpr V ututil_all(T n) { return {__VA_ARGS__}; }    \
    lanes(V, T, +) lanes(V, T, -) lanes(V, T, *) lanes(V, T, /)
#define UTUTIL_VECTORS(name, T)                                                  \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; UTUTIL_ARITHMETIC_OF(UTUTIL_TWO, name##2, T, n, n) }; \
    struct name##3 { T x, y, z; };                                               \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; UTUTIL_ARITHMETIC_OF(UTUTIL_FOUR, name##4, T, n, n, n, n) }; \
    constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                \
    constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }        \
    constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
UTUTIL_VECTORS(char, signed char) UTUTIL_VECTORS(uchar, unsigned char)
UTUTIL_VECTORS(short, short) UTUTIL_VECTORS(ushort, unsigned short)
UTUTIL_VECTORS(int, int) UTUTIL_VECTORS(uint, unsigned)
UTUTIL_VECTORS(long, long) UTUTIL_VECTORS(ulong, unsigned long)
UTUTIL_VECTORS(longlong, long long) UTUTIL_VECTORS(ulonglong, unsigned long long)
UTUTIL_VECTORS(float, float)
#undef UTUTIL_VECTORS

namespace ututil {
template <typename T> struct alignas(4) Pair {
    T x, y;

    Pair operator-() const { return {T(-x), T(-y)}; }
#define UTUTIL_OPERATOR(op)                                                                  \
    Pair operator op(Pair other) const { return {T(x op other.x), T(y op other.y)}; }        \
    Pair& operator op##=(Pair other) { return *this = *this op other; }
    UTUTIL_OPERATOR(+) UTUTIL_OPERATOR(-) UTUTIL_OPERATOR(*) UTUTIL_OPERATOR(/)
#undef UTUTIL_OPERATOR
};
}  // namespace ututil

using half2 = ututil::Pair<half>;
using bfloat16x2_t = ututil::Pair<bfloat16_t>;
inline half2 make_half2(half x, half y) { return {x, y}; }
inline bfloat16x2_t make_bfloat162(bfloat16_t x, bfloat16_t y) { return {x, y}; }

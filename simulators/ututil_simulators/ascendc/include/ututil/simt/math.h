// A thread's math library. Results are those of double precision, rounded once; the chip's may differ by a few ulp.
#pragma once

#include "casts.h"

// What the C library lacks.
namespace ututil::simt {

constexpr double PI = 3.141592653589793, ROOT_OF_2 = 1.4142135623730951, INF = __builtin_inf(), NOT_A_NUMBER = __builtin_nan("");

// The argument is reduced exactly, so that whole and half turns give exact results.
inline double sinpi(double x) {
    double turn = __builtin_remainder(x, 2), size = __builtin_fabs(turn);
    return size == 0 || size == 1 ? __builtin_copysign(0, x) : __builtin_copysign(__builtin_sin(PI * (size > 0.5 ? 1 - size : size)), turn);
}
inline double cospi(double x) { return __builtin_sin(PI * (0.5 - __builtin_fabs(__builtin_remainder(x, 2)))); }

inline double erfcx(double x) {
    if (!(x > 25)) return __builtin_exp(x * x) * __builtin_erfc(x);
    double step = 1 / (2 * x * x);
    return (1 - step * (1 - 3 * step * (1 - 5 * step))) / (x * __builtin_sqrt(PI));
}
// Newton's method on log(erfc), which is concave, so that it converges from any start.
inline double erfcinv(double y) {
    if (!(y > 0 && y < 2)) return y == 0 ? INF : y == 2 ? -INF : NOT_A_NUMBER;
    if (y >= 1) return y == 1 ? 0 : -erfcinv(2 - y);
    double x = __builtin_sqrt(-__builtin_log(y));
    for (int i = 0; i < 8; i++) x += __builtin_log(__builtin_erfc(x) / y) * erfcx(x) * __builtin_sqrt(PI) / 2;
    return x;
}
inline double erfinv(double y) {
    if (__builtin_fabs(y) < 1e-4) return y * __builtin_sqrt(PI) / 2 * (1 + PI / 12 * y * y);
    return __builtin_copysign(erfcinv(1 - __builtin_fabs(y)), y);
}
inline double bessel_i(int order, double x) {
    double term = order ? x / 2 : 1, sum = term;
    for (int k = 1; k < 200 && __builtin_fabs(term) > 1e-17 * __builtin_fabs(sum); k++) sum += term *= x * x / (4.0 * k * (k + order));
    return x != x ? x : sum;
}
inline double length(int count, const float* values) {
    double sum = 0;
    for (int i = 0; i < count; i++) sum = __builtin_hypot(sum, values[i]);
    return sum;
}
inline double length(double a, double b, double c, double d = 0) { return __builtin_hypot(__builtin_hypot(a, b), __builtin_hypot(c, d)); }

template <typename T> T high_product(T a, T b) {
    using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
    return Wide(a) * Wide(b) >> 8 * sizeof(T);
}
template <typename T> constexpr bool is_short = std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>;
template <typename T, typename Result = T> using IfShort = std::enable_if_t<is_short<T>, Result>;

}  // namespace ututil::simt

// The empty pack makes each lose to one that the C library or the kernel declares.
#define UTUTIL_FUNCTION template <typename... None>
#define UTUTIL_OF_ONE(name, Name, value)                                                                   \
    UTUTIL_FUNCTION float name##f(float given, None...) { using namespace ututil::simt; double x = given; return value; } \
    namespace AscendC::Simt { template <typename T> T Name(T x) { return T(name##f<>(x)); } }
#define UTUTIL_OF_TWO(name, Name, value)                                                                   \
    UTUTIL_FUNCTION float name##f(float first, float second, None...) { double x = first, y = second; return value; } \
    namespace AscendC::Simt { template <typename T> T Name(T x, T y) { return T(name##f<>(x, y)); } }
#define UTUTIL_FROM_C(name, Name) UTUTIL_OF_ONE(name, Name, __builtin_##name(x))
UTUTIL_FROM_C(trunc, Trunc) UTUTIL_FROM_C(round, Round) UTUTIL_FROM_C(rint, Rint) UTUTIL_FROM_C(floor, Floor)
UTUTIL_FROM_C(ceil, Ceil) UTUTIL_FROM_C(nearbyint, NearbyInt) UTUTIL_FROM_C(sqrt, Sqrt) UTUTIL_FROM_C(cbrt, Cbrt)
UTUTIL_FROM_C(exp, Exp) UTUTIL_FROM_C(exp2, Exp2) UTUTIL_FROM_C(expm1, Expm1) UTUTIL_FROM_C(log, Log)
UTUTIL_FROM_C(log2, Log2) UTUTIL_FROM_C(log10, Log10) UTUTIL_FROM_C(log1p, Log1p) UTUTIL_FROM_C(logb, Logb)
UTUTIL_FROM_C(sin, Sin) UTUTIL_FROM_C(cos, Cos) UTUTIL_FROM_C(tan, Tan) UTUTIL_FROM_C(asin, Asin)
UTUTIL_FROM_C(acos, Acos) UTUTIL_FROM_C(atan, Atan) UTUTIL_FROM_C(sinh, Sinh) UTUTIL_FROM_C(cosh, Cosh)
UTUTIL_FROM_C(tanh, Tanh) UTUTIL_FROM_C(asinh, Asinh) UTUTIL_FROM_C(acosh, Acosh) UTUTIL_FROM_C(atanh, Atanh)
UTUTIL_FROM_C(erf, Erf) UTUTIL_FROM_C(erfc, Erfc) UTUTIL_FROM_C(tgamma, Tgamma) UTUTIL_FROM_C(lgamma, Lgamma)

// Under other names, since kernels have variables called y0 and j1.
namespace ututil::simt {
double bessel_j(int, double) __asm__("jn");
double bessel_y(int, double) __asm__("yn");
}
UTUTIL_OF_ONE(j0, J0, bessel_j(0, x)) UTUTIL_OF_ONE(j1, J1, bessel_j(1, x))
UTUTIL_OF_ONE(y0, Y0, bessel_y(0, x)) UTUTIL_OF_ONE(y1, Y1, bessel_y(1, x))
UTUTIL_OF_ONE(cyl_bessel_i0, CylBesselI0, bessel_i(0, x)) UTUTIL_OF_ONE(cyl_bessel_i1, CylBesselI1, bessel_i(1, x))
UTUTIL_OF_ONE(rsqrt, Rsqrt, 1 / __builtin_sqrt(x)) UTUTIL_OF_ONE(rcbrt, Rcbrt, 1 / __builtin_cbrt(x))
UTUTIL_OF_ONE(exp10, Exp10, __builtin_pow(10, x))
UTUTIL_OF_ONE(sinpi, Sinpi, ututil::simt::sinpi(x)) UTUTIL_OF_ONE(cospi, Cospi, ututil::simt::cospi(x))
UTUTIL_OF_ONE(tanpi, Tanpi, ututil::simt::sinpi(x) / ututil::simt::cospi(x))
UTUTIL_OF_ONE(erfinv, Erfinv, erfinv(x)) UTUTIL_OF_ONE(erfcinv, Erfcinv, erfcinv(x)) UTUTIL_OF_ONE(erfcx, Erfcx, erfcx(x))
UTUTIL_OF_ONE(normcdf, Normcdf, __builtin_erfc(-x / ROOT_OF_2) / 2) UTUTIL_OF_ONE(normcdfinv, Normcdfinv, -ROOT_OF_2 * erfcinv(2 * x))
UTUTIL_OF_TWO(pow, Pow, __builtin_pow(x, y)) UTUTIL_OF_TWO(atan2, Atan2, __builtin_atan2(x, y))
UTUTIL_OF_TWO(hypot, Hypot, __builtin_hypot(x, y)) UTUTIL_OF_TWO(rhypot, Rhypot, 1 / __builtin_hypot(x, y))
UTUTIL_OF_TWO(fdim, Fdim, __builtin_fdim(x, y)) UTUTIL_OF_TWO(fmod, Mod, __builtin_fmod(x, y))
UTUTIL_OF_TWO(remainder, Remainder, __builtin_remainder(x, y)) UTUTIL_OF_TWO(copysign, CopySign, __builtin_copysign(x, y))
UTUTIL_OF_TWO(nextafter, NextAfter, __builtin_nextafterf(x, y))

UTUTIL_FUNCTION float fabsf(float x, None...) { return __builtin_fabsf(x); }
UTUTIL_FUNCTION float fmaxf(float x, float y, None...) { return ututil::simt::larger(x, y); }
UTUTIL_FUNCTION float fminf(float x, float y, None...) { return ututil::simt::smaller(x, y); }
UTUTIL_FUNCTION float fmaf(float x, float y, float z, None...) { return __builtin_fmaf(x, y, z); }
UTUTIL_FUNCTION float fdividef(float x, float y, None...) { return x / y; }
UTUTIL_FUNCTION bool isfinite(float x, None...) { return __builtin_isfinite(x); }
UTUTIL_FUNCTION bool isnan(float x, None...) { return x != x; }
UTUTIL_FUNCTION bool isinf(float x, None...) { return __builtin_isinf(x); }
UTUTIL_FUNCTION int signbit(float x, None...) { return __builtin_signbit(x) != 0; }
UTUTIL_FUNCTION int ilogbf(float x, None...) { return __builtin_ilogbf(x); }
UTUTIL_FUNCTION float ldexpf(float x, int exponent, None...) { return __builtin_ldexpf(x, exponent); }
UTUTIL_FUNCTION float scalbnf(float x, int exponent, None...) { return __builtin_scalbnf(x, exponent); }
UTUTIL_FUNCTION float scalblnf(float x, long exponent, None...) { return __builtin_scalblnf(x, exponent); }
UTUTIL_FUNCTION float jnf(int order, float x, None...) { return order < 0 ? ututil::simt::NOT_A_NUMBER : ututil::simt::bessel_j(order, x); }
UTUTIL_FUNCTION float ynf(int order, float x, None...) { return order < 0 ? ututil::simt::NOT_A_NUMBER : ututil::simt::bessel_y(order, x); }
UTUTIL_FUNCTION long lrintf(float x, None...) { return __float2ll_rn(x); }
UTUTIL_FUNCTION long lroundf(float x, None...) { return __float2ll_rna(x); }
UTUTIL_FUNCTION long long llrintf(float x, None...) { return __float2ll_rn(x); }
UTUTIL_FUNCTION long long llroundf(float x, None...) { return __float2ll_rna(x); }
// These take the place of the C library's even where that is declared, so that the checks see their stores.
extern "C" {
inline float modff(float x, float* whole) noexcept { double part, rest = __builtin_modf(x, &part); return *whole = part, rest; }
inline float frexpf(float x, int* exponent) noexcept { int part; double rest = __builtin_frexp(x, &part); return *exponent = part, rest; }
inline float remquof(float x, float y, int* quotient) noexcept { int part = 0; double rest = __builtin_remquo(x, y, &part); return *quotient = part, rest; }
inline void sincosf(float x, float* sine, float* cosine) noexcept { *sine = sinf(x), *cosine = cosf(x); }
}
UTUTIL_FUNCTION void sincospif(float x, float* sine, float* cosine, None...) { *sine = sinpif(x), *cosine = cospif(x); }
UTUTIL_FUNCTION float norm3df(float a, float b, float c, None...) { return ututil::simt::length(a, b, c); }
UTUTIL_FUNCTION float rnorm3df(float a, float b, float c, None...) { return 1 / ututil::simt::length(a, b, c); }
UTUTIL_FUNCTION float norm4df(float a, float b, float c, float d, None...) { return ututil::simt::length(a, b, c, d); }
UTUTIL_FUNCTION float rnorm4df(float a, float b, float c, float d, None...) { return 1 / ututil::simt::length(a, b, c, d); }
UTUTIL_FUNCTION float normf(int count, const float* values, None...) { return ututil::simt::length(count, values); }
UTUTIL_FUNCTION float rnormf(int count, const float* values, None...) { return 1 / ututil::simt::length(count, values); }
UTUTIL_FUNCTION float __saturatef(float x, None...) { return x > 0 ? fminf(x, 1) : 0; }
UTUTIL_FUNCTION float __fdividef(float x, float y, None...) { return x / y; }

// The compiler's own names. The C library declares some of them and defines none, so they are macros.
#define __expf expf
#define __logf logf
#define __powf powf
#define __sqrtf sqrtf
#define __floorf floorf
#define __ceilf ceilf
#define __rintf rintf
#define __roundf roundf
#define __fabsf fabsf
#define __fmaxf fmaxf
#define __fminf fminf

UTUTIL_FUNCTION long labs(long x, None...) { return x < 0 ? 0UL - x : x; }
UTUTIL_FUNCTION long long llabs(long long x, None...) { return x < 0 ? 0ULL - x : x; }
inline long long llmax(long long x, long long y) { return x < y ? y : x; }
inline long long llmin(long long x, long long y) { return y < x ? y : x; }
inline unsigned long long ullmax(unsigned long long x, unsigned long long y) { return x < y ? y : x; }
inline unsigned long long ullmin(unsigned long long x, unsigned long long y) { return y < x ? y : x; }
inline unsigned umax(unsigned x, unsigned y) { return x < y ? y : x; }
inline unsigned umin(unsigned x, unsigned y) { return y < x ? y : x; }
inline int __mulhi(int x, int y) { return int64_t(x) * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return uint64_t(x) * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return ututil::simt::high_product(x, y); }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return ututil::simt::high_product(x, y); }
inline long long __mul_i32toi64(int x, int y) { return int64_t(x) * y; }
inline unsigned long long __mul_i32toi64(unsigned x, unsigned y) { return uint64_t(x) * y; }
inline int __mul24(int x, int y) { return int64_t(int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8); }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xFFFFFF) * (y & 0xFFFFFF); }
inline int __hadd(int x, int y) { return (int64_t(x) + y) >> 1; }
inline int __rhadd(int x, int y) { return (int64_t(x) + y + 1) >> 1; }
inline unsigned __uhadd(unsigned x, unsigned y) { return (uint64_t(x) + y) >> 1; }
inline unsigned __urhadd(unsigned x, unsigned y) { return (uint64_t(x) + y + 1) >> 1; }
inline unsigned __sad(int x, int y, unsigned z) { return (x < y ? unsigned(y) - x : unsigned(x) - y) + z; }
inline unsigned __usad(unsigned x, unsigned y, unsigned z) { return (x < y ? y - x : x - y) + z; }
template <typename T> int __popc(T x) { return __builtin_popcountll(std::make_unsigned_t<T>(x)); }
template <typename T> int __ffs(T x) { return __builtin_ffsll(x); }
template <typename T> int __clz(T x) { return 8 * sizeof(T) - (x ? 64 - __builtin_clzll(std::make_unsigned_t<T>(x)) : 0); }
template <typename T> std::make_unsigned_t<T> __brev(T x) {
    uint64_t reversed = 0;
    for (unsigned bit = 0; bit < 8 * sizeof(T); bit++) reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
}
inline unsigned __byte_perm(unsigned x, unsigned y, unsigned choice) {
    unsigned result = 0;
    for (int byte = 0; byte < 4; byte++) result |= ((uint64_t(y) << 32 | x) >> 8 * (choice >> 4 * byte & 7) & 0xFF) << 8 * byte;
    return result;
}

// half and bfloat16_t, alone and in pairs.
#define UTUTIL_SHORT(name, value)                                                                     \
    template <typename T> ututil::simt::IfShort<T> h##name(T given) { float x = given; return T(value); } \
    template <typename T> ututil::Pair<T> h2##name(ututil::Pair<T> pair) { return {h##name(pair.x), h##name(pair.y)}; }
UTUTIL_SHORT(sin, sinf(x)) UTUTIL_SHORT(cos, cosf(x)) UTUTIL_SHORT(tanh, tanhf(x)) UTUTIL_SHORT(exp, expf(x))
UTUTIL_SHORT(exp2, exp2f(x)) UTUTIL_SHORT(exp10, exp10f(x)) UTUTIL_SHORT(log, logf(x)) UTUTIL_SHORT(log2, log2f(x))
UTUTIL_SHORT(log10, log10f(x)) UTUTIL_SHORT(sqrt, sqrtf(x)) UTUTIL_SHORT(rsqrt, rsqrtf(x)) UTUTIL_SHORT(rcp, 1 / x)
UTUTIL_SHORT(floor, floorf(x)) UTUTIL_SHORT(ceil, ceilf(x)) UTUTIL_SHORT(rint, rintf(x)) UTUTIL_SHORT(trunc, truncf(x))

// Not templates, because kernels pass a literal for one operand.
#define UTUTIL_SHORT_OF_TWO(T, name, suffix, value)           \
    inline T __h##name##suffix(T x, T y) { return T(value); } \
    inline ututil::Pair<T> __h##name##x2##suffix(ututil::Pair<T> a, ututil::Pair<T> b) { return {__h##name##suffix(a.x, b.x), __h##name##suffix(a.y, b.y)}; }
#define UTUTIL_SHORT_TEST(name, holds)                                                                                        \
    template <typename T> ututil::simt::IfShort<T, bool> __h##name(T first, ututil::Plain<T> second) { float x = first, y = second; return holds; } \
    template <typename T> bool __hb##name##x2(ututil::Pair<T> a, ututil::Pair<T> b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
    template <typename T> ututil::Pair<T> __h##name##x2(ututil::Pair<T> a, ututil::Pair<T> b) { return {T(__h##name(a.x, b.x)), T(__h##name(a.y, b.y))}; } \
    template <typename T> unsigned __h##name##x2_mask(ututil::Pair<T> a, ututil::Pair<T> b) { return __h##name(a.x, b.x) * 0xFFFFu | __h##name(a.y, b.y) * 0xFFFF0000u; }
#define UTUTIL_SHORT_TESTS(name, op) UTUTIL_SHORT_TEST(name, x op y) UTUTIL_SHORT_TEST(name##u, x op y || x != x || y != y)
UTUTIL_SHORT_TESTS(eq, ==) UTUTIL_SHORT_TESTS(ne, !=) UTUTIL_SHORT_TESTS(lt, <) UTUTIL_SHORT_TESTS(le, <=)
UTUTIL_SHORT_TESTS(gt, >) UTUTIL_SHORT_TESTS(ge, >=)
#define UTUTIL_SHORT_ARITHMETIC(T)                                                                                        \
    inline bool __hisnan(T x) { return float(x) != float(x); }                                                            \
    inline bool __hisinf(T x) { return __builtin_isinf(float(x)); }                                                       \
    inline T __habs(T x) { return T(__builtin_fabsf(x)); }                                                                \
    inline T __hneg(T x) { return -x; }                                                                                   \
    inline T __hfma(T x, T y, T z) { return T(__builtin_fma(float(x), float(y), float(z))); }                             \
    inline T __hfma_relu(T x, T y, T z) { return float(__hfma(x, y, z)) < 0 ? T(0) : __hfma(x, y, z); }                   \
    UTUTIL_SHORT_OF_TWO(T, add, , x + y) UTUTIL_SHORT_OF_TWO(T, sub, , x - y)                                             \
    UTUTIL_SHORT_OF_TWO(T, mul, , x * y) UTUTIL_SHORT_OF_TWO(T, div, , x / y)                                             \
    UTUTIL_SHORT_OF_TWO(T, max, , ututil::simt::larger(x, y)) UTUTIL_SHORT_OF_TWO(T, min, , ututil::simt::smaller(x, y))  \
    UTUTIL_SHORT_OF_TWO(T, max, _nan, __hisnan(x) ? x : __hisnan(y) ? y : __hmax(x, y))                                   \
    UTUTIL_SHORT_OF_TWO(T, min, _nan, __hisnan(x) ? x : __hisnan(y) ? y : __hmin(x, y))
UTUTIL_SHORT_ARITHMETIC(half) UTUTIL_SHORT_ARITHMETIC(bfloat16_t)
template <typename T> ututil::Pair<T> __isnanx2(ututil::Pair<T> a) { return {T(__hisnan(a.x)), T(__hisnan(a.y))}; }
template <typename T> ututil::Pair<T> __habsx2(ututil::Pair<T> a) { return {__habs(a.x), __habs(a.y)}; }
template <typename T> ututil::Pair<T> __hnegx2(ututil::Pair<T> a) { return -a; }
template <typename T> ututil::Pair<T> __hfmax2(ututil::Pair<T> a, ututil::Pair<T> b, ututil::Pair<T> c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
template <typename T> ututil::Pair<T> __hfmax2_relu(ututil::Pair<T> a, ututil::Pair<T> b, ututil::Pair<T> c) { return {__hfma_relu(a.x, b.x, c.x), __hfma_relu(a.y, b.y, c.y)}; }
template <typename T> ututil::Pair<T> __hcmadd(ututil::Pair<T> a, ututil::Pair<T> b, ututil::Pair<T> c) {
    return {__hfma(T(-a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

namespace AscendC {
// For UintDiv: Granlund and Montgomery's multiplier, without its top bit.
template <typename T> void GetUintDivMagicAndShift(T& magic, T& shift, T divisor) {
    static_assert(std::is_unsigned_v<T> && sizeof(T) >= 4, "GetUintDivMagicAndShift takes uint32_t or uint64_t");
    shift = divisor > 1 ? 64 - __builtin_clzll(divisor - 1) : 0;
    unsigned __int128 excess = (static_cast<unsigned __int128>(1) << shift) - divisor;
    magic = divisor ? (excess << 8 * sizeof(T)) / divisor + 1 : 0;  // an empty axis has 0, and divides nothing
}
}  // namespace AscendC

namespace AscendC::Simt {

template <typename T> T Abs(T x) {
    if constexpr (std::is_integral_v<T>) return x < 0 ? T(0ULL - x) : x;
    else return T(__builtin_fabsf(x));
}
template <typename T> T Max(T x, T y) { return ututil::simt::larger(x, y); }
template <typename T> T Min(T x, T y) { return ututil::simt::smaller(x, y); }
template <typename T> T Fma(T x, T y, T z) {
    if constexpr (ututil::simt::is_short<T>) return __hfma(x, y, z);
    else return __builtin_fmaf(x, y, z);
}
template <typename T> T MulHi(T x, T y) { return ututil::simt::high_product(x, y); }
// The sum wraps, as on the chip, which is why the dividend must stay below half of the type's range.
template <typename T> T UintDiv(T dividend, T magic, T shift) {
    static_assert(std::is_unsigned_v<T> && sizeof(T) >= 4, "UintDiv takes uint32_t or uint64_t");
    return T(dividend + T((unsigned __int128)(dividend) * magic >> 8 * sizeof(T))) >> shift;
}
template <typename T> bool IsFinite(T x) { return __builtin_isfinite(float(x)); }
template <typename T> bool IsNan(T x) { return float(x) != float(x); }
template <typename T> bool IsInf(T x) { return __builtin_isinf(float(x)); }
template <typename T> int Ilogb(T x) { return ilogbf<>(x); }
template <typename T, typename U> T RemQuo(T x, T y, U* quotient) { return remquof(x, y, quotient); }
template <typename T, typename U> T ScaLbn(T x, U exponent) { return scalblnf<>(x, exponent); }
template <typename T, typename U> T Ldexp(T x, U exponent) { return ldexpf<>(x, exponent); }
template <typename T, typename U> T Frexp(T x, U& exponent) { return frexpf(x, &exponent); }
template <typename T> void Sincos(T x, T& sine, T& cosine) { sine = Sin(x), cosine = Cos(x); }
template <typename T> void Sincospi(T x, T& sine, T& cosine) { sine = Sinpi(x), cosine = Cospi(x); }
template <typename T> T Norm3d(T a, T b, T c) { return norm3df(a, b, c); }
template <typename T> T Rnorm3d(T a, T b, T c) { return rnorm3df(a, b, c); }
template <typename T> T Norm4d(T a, T b, T c, T d) { return norm4df(a, b, c, d); }
template <typename T> T Rnorm4d(T a, T b, T c, T d) { return rnorm4df(a, b, c, d); }
template <typename T, typename U> U Norm(T count, U* values) { return normf(count, values); }
template <typename T, typename U> U Rnorm(T count, U* values) { return rnormf(count, values); }
template <typename T, typename U> U Jn(T order, U x) { return jnf<>(order, x); }
template <typename T, typename U> U Yn(T order, U x) { return ynf<>(order, x); }
template <typename T> T Brev(T x) { return __brev(x); }
template <typename T> int32_t Clz(T x) { return __clz(x); }
template <typename T> int32_t Popc(T x) { return __popc(x); }
template <typename T> int32_t Ffs(T x) { return __ffs(x); }
template <typename T> T BytePerm(T x, T y, T choice) { return __byte_perm(x, y, choice); }

}  // namespace AscendC::Simt

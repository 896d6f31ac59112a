// Scalars of the 8-bit and 4-bit floating types. They convert to float, and do no arithmetic of their own.
#pragma once

#include "bridge.h"

namespace ututil {

// One sign bit, `exponent` bits and `fraction` bits. `largest` is a code; the next is Inf, or else NaN.
template <int exponent, int fraction, int largest>
struct PlainFormat {
    static constexpr int sign = 1 << (exponent + fraction), least = exponent == 1 ? 0 : 2 - (1 << (exponent - 1));

    static float decode(int code) {
        int size = code & (sign - 1), field = size >> fraction, rest = size & ((1 << fraction) - 1);
        float value = size > largest ? (rest ? __builtin_nanf("") : __builtin_inff())
                      : __builtin_ldexpf(field ? rest + (1 << fraction) : rest, least + (field ? field - 1 : 0) - fraction);
        return code & sign ? -value : value;
    }
    static int encode(float value, bool saturates) {
        saturates |= largest == sign - 1;
        if (value != value) return saturates ? 0 : sign - 1;
        float size = __builtin_fminf(__builtin_fabsf(value), 0x1p20f);
        int power = __builtin_ilogbf(__builtin_fmaxf(size, __builtin_ldexpf(1, least)));
        int code = ((power - least) << fraction) + int(__builtin_rintf(__builtin_ldexpf(size, fraction - power)));
        return (code > largest ? largest + !saturates : code) | (__builtin_signbit(value) ? sign : 0);
    }
};

struct ExponentFormat {
    static float decode(int code) { return code == 255 ? __builtin_nanf("") : __builtin_ldexpf(1, code - 127); }
    static int encode(float value, bool) {
        return value != value ? 255 : __builtin_ilogbf(__builtin_fminf(__builtin_fmaxf(__builtin_fabsf(value), 0x1p-127f), 0x1p127f)) + 127;
    }
};

// hifloat8: a prefix tells how many bits the exponent has, and the fraction has the rest.
struct TaperedFormat {
    static constexpr int prefixes[] = {0x08, 0x10, 0x20, 0x40, 0x60}, fractions[] = {3, 3, 3, 2, 1};

    static float decode(int code) {
        int size = code & 127, width = 4;
        if (code == 128) return __builtin_nanf("");
        while (width >= 0 && size < prefixes[width]) width--;
        float value = size ? __builtin_ldexpf(1, size - 23) : 0;
        if (width >= 0) {
            int fraction = fractions[width], field = (size - prefixes[width]) >> fraction, top = 1 << width >> 1;
            int power = field & top ? -field : field | top;
            value = size == 0x6F ? __builtin_inff() : __builtin_ldexpf((size & ((1 << fraction) - 1)) | 1 << fraction, power - fraction);
        }
        return code & 128 ? -value : value;
    }
    // Ties go away from zero. `source` has the fraction bits of the value's own type if the rounding is hybrid.
    static int encode(float value, bool saturates, int source = 0) {
        if (value != value) return saturates ? 0 : 128;
        float size = __builtin_fminf(__builtin_fabsf(value), 65536);
        if (size < 0x1p-23f) return 0;
        int power = __builtin_ilogbf(size), last = power < -22 ? -22 : power < -15 ? power : power - fractions[width_of(power)];
        int own = int(__builtin_ldexpf(size, source - power));
        float scaled = __builtin_ldexpf(size, -last), whole = int(scaled);
        float threshold = !source || width_of(power) < 3 ? 0.5f : source == 10 ? own % 2 * 0.5f + 0.25f : own % 16384 / 16384.0f;
        size = __builtin_ldexpf(whole + (scaled - whole >= threshold), last);
        if (!size) return 0;
        power = __builtin_ilogbf(size);
        int width = width_of(power), fraction = fractions[width], field = power < 0 ? -power : power - (1 << width >> 1);
        int code = size > 32768 ? 0x6F - saturates
                   : power < -15 ? power + 23
                   : prefixes[width] + (field << fraction) + int(__builtin_ldexpf(size, fraction - power)) - (1 << fraction);
        return code | (value < 0) << 7;
    }
    static int width_of(int power) { return !power ? 0 : power > 7 || power < -7 ? 4 : 32 - __builtin_clz(__builtin_abs(power)); }
};

}  // namespace ututil

// A 4-bit type's byte holds two values, and converts as the first.
#define UTUTIL_SMALL_FLOAT(Name, dtype, ...)                                                                           \
    struct Name {                                                                                                      \
        using Format = ututil::__VA_ARGS__;                                                                            \
        static constexpr const char* ututil_dtype = #dtype;                                                            \
        uint8_t bits;                                                                                                  \
        Name() = default;                                                                                              \
        template <typename T, typename = std::enable_if_t<std::is_convertible_v<T, float>>>                            \
        constexpr Name(T value) : bits(std::is_integral_v<T> && !float(value) ? 0 : Format::encode(value, false)) {}   \
        operator float() const { return Format::decode(bits); }                                                        \
        void ututil_encode() const { ututil::put(ututil::SCALAR), ututil::put_text(ututil_dtype), ututil::put(bits); } \
    }
UTUTIL_SMALL_FLOAT(fp8_e4m3fn_t, float8_e4m3fn, PlainFormat<4, 3, 0x7E>);
UTUTIL_SMALL_FLOAT(fp8_e5m2_t, float8_e5m2, PlainFormat<5, 2, 0x7B>);
UTUTIL_SMALL_FLOAT(fp8_e8m0_t, float8_e8m0fnu, ExponentFormat);
UTUTIL_SMALL_FLOAT(hifloat8_t, hifloat8, TaperedFormat);
UTUTIL_SMALL_FLOAT(fp4x2_e2m1_t, float4_e2m1fn, PlainFormat<2, 1, 7>);
UTUTIL_SMALL_FLOAT(fp4x2_e1m2_t, float4_e1m2, PlainFormat<1, 2, 7>);

namespace ututil {
template <typename T> constexpr bool is_fp4 = std::is_same_v<T, fp4x2_e2m1_t> || std::is_same_v<T, fp4x2_e1m2_t>;
}

// A thread's conversions between pairs of 8-bit floats and wider ones.
#pragma once

#include "../small_floats.h"
#include "vectors.h"

struct alignas(2) hifloat8x2_t { hifloat8_t x, y; };
struct alignas(2) float8_e4m3x2_t { fp8_e4m3fn_t x, y; };
struct alignas(2) float8_e5m2x2_t { fp8_e5m2_t x, y; };
enum __asc_fp8_interpretation_t { __ASC_E4M3, __ASC_E5M2 };
enum __asc_saturation_t { __ASC_NOSAT, __ASC_SATFINITE };
using __asc_fp8x2_storage_t = unsigned short;

#define UTUTIL_TO_HIFLOATS(name, From, ...)                                     \
    inline hifloat8x2_t name(From given) {                                      \
        hifloat8x2_t pair;                                                      \
        pair.x.bits = ututil::TaperedFormat::encode(given.x, __VA_ARGS__);      \
        pair.y.bits = ututil::TaperedFormat::encode(given.y, __VA_ARGS__);      \
        return pair;                                                            \
    }
#define UTUTIL_HIFLOATS(From, fraction_bits)                                                                                      \
    UTUTIL_TO_HIFLOATS(__##From##2hif82_rna, From, false) UTUTIL_TO_HIFLOATS(__##From##2hif82_rna_sat, From, true)                \
    UTUTIL_TO_HIFLOATS(__##From##2hif82_rh, From, false, fraction_bits) UTUTIL_TO_HIFLOATS(__##From##2hif82_rh_sat, From, true, fraction_bits)
UTUTIL_HIFLOATS(float2, 23)
UTUTIL_HIFLOATS(half2, 10)

inline float2 __hif822float2(hifloat8x2_t pair) { return {pair.x, pair.y}; }
inline half2 __hif822half2(hifloat8x2_t pair) { return {half(float(pair.x)), half(float(pair.y))}; }
inline float2 __e4m3x22float2(float8_e4m3x2_t pair) { return {pair.x, pair.y}; }
inline float2 __e5m2x22float2(float8_e5m2x2_t pair) { return {pair.x, pair.y}; }
inline __asc_fp8x2_storage_t __asc_cvt_float2_to_fp8x2(float2 given, __asc_saturation_t saturation, __asc_fp8_interpretation_t format) {
    auto encode = format == __ASC_E4M3 ? fp8_e4m3fn_t::Format::encode : fp8_e5m2_t::Format::encode;
    return encode(given.x, saturation) | encode(given.y, saturation) << 8;
}

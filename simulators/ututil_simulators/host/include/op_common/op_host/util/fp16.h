// 16-bit floats for host code, which mostly reads scalar inputs with them. Both round to nearest even.
#pragma once

namespace ututil {
template <int kExponentBits> struct Float16 {
    static constexpr int kFractionBits = 15 - kExponentBits;
    static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
    static constexpr int kInfinity = (2 * kBias + 1) << kFractionBits;

    Float16() = default;
    Float16(double value)
    {
        double size = std::fabs(value);
        int exponent = size < std::ldexp(1.0, 1 - kBias) ? 1 - kBias : std::isfinite(size) ? std::ilogb(size) : kBias;
        // The leading bit adds one to the exponent's field, and so does a carry out of the fraction.
        double bits = std::ldexp(exponent + kBias - 1, kFractionBits) + std::nearbyint(std::ldexp(size, kFractionBits - exponent));
        val = std::isnan(value) ? 0x7fff : static_cast<int>(std::fmin(bits, kInfinity)) | std::signbit(value) << 15;
    }

    operator float() const
    {
        int bits = val & 0x7fff, field = std::max(bits >> kFractionBits, 1);
        float size = bits > kInfinity    ? NAN
                     : bits == kInfinity ? INFINITY
                                         : std::ldexp(bits - ((field - 1) << kFractionBits), field - kBias - kFractionBits);
        return val >> 15 ? -size : size;
    }
    float toFloat() const { return *this; }
    double toDouble() const { return toFloat(); }
    int32_t toInt32() const { return std::nearbyint(toFloat()); }
    int IsInf() const { return std::isinf(toFloat()) ? (val >> 15 ? -1 : 1) : 0; }
    bool IsZero() const { return (val & 0x7fff) == 0; }

    struct from_bits_t {};
    static constexpr from_bits_t from_bits() { return {}; }
    constexpr Float16(uint16_t bits, from_bits_t) : val(bits) {}
    static constexpr Float16 highest() { return {kInfinity - 1, from_bits()}; }
    static constexpr Float16 lowest() { return {0x8000 | (kInfinity - 1), from_bits()}; }
    static Float16 round_to_bfloat16(float value) { return value; }

    union {
        uint16_t val = 0;
        uint16_t value;
    };
};
}  // namespace ututil

namespace Ops::Base {
// Unlike bfloat16, this takes a uint16_t as its bits.
struct fp16_t : ututil::Float16<5> {
    fp16_t() = default;
    template <class T> fp16_t(T number) : Float16(number)
    {
        if constexpr (std::is_same_v<T, uint16_t>) val = number;
    }
};
using tagFp16 = fp16_t;
using bfloat16 = ututil::Float16<8>;
}  // namespace Ops::Base

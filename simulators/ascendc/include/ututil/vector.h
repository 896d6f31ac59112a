// Lanewise vector instructions, each in its count, mask and bit-mask form.
#pragma once

#include "system.h"

namespace ututil {

using Stride = Field<uint8_t>;
using BlockStride = Field<uint16_t>;
using Repeats = Field<uint8_t>;

// A mask argument: a lane count, or the words of a bit pattern.
struct Mask {
    uint64_t words[2] = {};
    bool pattern = false;

    template <typename T, typename = std::enable_if_t<std::is_convertible_v<T, uint64_t>>>
    Mask(const T& count) : words{static_cast<uint64_t>(count)} {}
    // Kernels with 32-bit lanes often pass a single word, so a second is read only where it exists.
    template <size_t N> Mask(const uint64_t (&bits)[N]) : words{bits[0], N > 1 ? bits[N > 1] : 0}, pattern(true) {}
    template <typename T, typename = std::enable_if_t<std::is_pointer_v<T>>, typename = void>
    Mask(const T& bits) : words{bits[0], bits[1]}, pattern(true) {}
    void ututil_encode() const { pattern ? encode(words) : encode(words[0]); }
};

}  // namespace ututil

namespace AscendC {

constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};
UTUTIL_ENUM(MaskMode, NORMAL, COUNTER)

struct UnaryRepeatParams {
    ututil::BlockStride dstBlkStride = 1, srcBlkStride = 1;
    ututil::Stride dstRepStride = 8, srcRepStride = 8;

    constexpr UnaryRepeatParams() {}
    constexpr UnaryRepeatParams(ututil::BlockStride dstBlock, ututil::BlockStride srcBlock, ututil::Stride dstRepeat, ututil::Stride srcRepeat)
        : dstBlkStride(dstBlock), srcBlkStride(srcBlock), dstRepStride(dstRepeat), srcRepStride(srcRepeat) {}
    UTUTIL_RECORD(UnaryRepeatParams, dstBlkStride, srcBlkStride, dstRepStride, srcRepStride)
};

struct BinaryRepeatParams {
    ututil::Stride dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    ututil::Stride dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;

    constexpr BinaryRepeatParams() {}
    constexpr BinaryRepeatParams(ututil::Stride dstBlock, ututil::Stride src0Block, ututil::Stride src1Block,
                                 ututil::Stride dstRepeat, ututil::Stride src0Repeat, ututil::Stride src1Repeat)
        : dstBlkStride(dstBlock), src0BlkStride(src0Block), src1BlkStride(src1Block),
          dstRepStride(dstRepeat), src0RepStride(src0Repeat), src1RepStride(src1Repeat) {}
    UTUTIL_RECORD(BinaryRepeatParams, dstBlkStride, src0BlkStride, src1BlkStride, dstRepStride, src0RepStride, src1RepStride)
};

template <typename T, MaskMode mode = MaskMode::NORMAL> void SetVectorMask(uint64_t high, uint64_t low, UTUTIL_SITE) {
    ututil::call(site, "SetVectorMask", high, low);
}
template <typename T, MaskMode mode = MaskMode::NORMAL> void SetVectorMask(int32_t count, UTUTIL_SITE) {
    ututil::call(site, "SetVectorMask", count, ututil::keyword("mode", mode));
}
UTUTIL_QUERY(void, ResetMask)
UTUTIL_QUERY(void, SetMaskCount)
UTUTIL_QUERY(void, SetMaskNorm)

#define UTUTIL_SPREAD(...) __VA_ARGS__
// Declares Name(parameters, count) and Name(parameters, mask, repeats, params).
#define UTUTIL_LANEWISE(Name, Params, parameters, arguments)                                                     \
    template <typename T, bool isSetMask = true>                                                                 \
    void Name(UTUTIL_SPREAD parameters, int32_t count, UTUTIL_SITE) {                                            \
        ututil::call(site, #Name, UTUTIL_SPREAD arguments, count, ututil::keyword("isSetMask", isSetMask));      \
    }                                                                                                            \
    template <typename T, bool isSetMask = true>                                                                 \
    void Name(UTUTIL_SPREAD parameters, ututil::Mask mask, ututil::Repeats repeats, const Params& params, UTUTIL_SITE) { \
        ututil::call(site, #Name, UTUTIL_SPREAD arguments, mask, repeats, params, ututil::keyword("isSetMask", isSetMask)); \
    }
#define UTUTIL_UNARY(Name) UTUTIL_LANEWISE(Name, UnaryRepeatParams, (const LocalTensor<T>& dst, const LocalTensor<T>& src), (dst, src))
#define UTUTIL_BINARY(Name) \
    UTUTIL_LANEWISE(Name, BinaryRepeatParams, (const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1), (dst, src0, src1))
#define UTUTIL_WITH_SCALAR(Name) \
    UTUTIL_LANEWISE(Name, UnaryRepeatParams, (const LocalTensor<T>& dst, const LocalTensor<T>& src, ututil::Plain<T> scalar), (dst, src, scalar))

UTUTIL_UNARY(Abs)
UTUTIL_UNARY(Exp)
UTUTIL_UNARY(Ln)
UTUTIL_UNARY(Sqrt)
UTUTIL_UNARY(Relu)
UTUTIL_BINARY(Add)
UTUTIL_BINARY(Sub)
UTUTIL_BINARY(Mul)
UTUTIL_BINARY(Div)
UTUTIL_BINARY(Max)
UTUTIL_BINARY(Min)
UTUTIL_WITH_SCALAR(Adds)
UTUTIL_WITH_SCALAR(Subs)
UTUTIL_WITH_SCALAR(Muls)
UTUTIL_WITH_SCALAR(Divs)
UTUTIL_WITH_SCALAR(Maxs)
UTUTIL_WITH_SCALAR(Mins)

}  // namespace AscendC

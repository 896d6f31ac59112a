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

// `a + b` and its kin, until a LocalTensor is assigned the result.
template <typename T>
struct Expression {
    const char* name;
    AscendC::LocalTensor<T> a, b;
    const char* comparison;
    Site site;
    template <typename U> void ututil_assign(const AscendC::LocalTensor<U>& dst) const {
        comparison ? call(site, name, dst, a, b, comparison, a.GetSize()) : call(site, name, dst, a, b, dst.GetSize());
    }
};
// An operator takes no default argument, but the conversion of its operand can.
template <typename T>
struct Located {
    AscendC::LocalTensor<T> tensor;
    Site site;
    Located(const AscendC::LocalTensor<T>& tensor, UTUTIL_SITE) : tensor(tensor), site(site) {}
};

}  // namespace ututil

#define UTUTIL_SPREAD(...) __VA_ARGS__
#define UTUTIL_OPTION(name) ::ututil::keyword(#name, name)

// For a call that cannot work without its tiling. The 950's library takes less from it.
#define UTUTIL_REQUIRE_TILING(name, tiling)                                                                      \
    if (std::decay_t<decltype(tiling)> empty{}; (__NPU_ARCH__ == 2201 || __NPU_ARCH__ == 2002) && !__builtin_memcmp(&tiling, &empty, sizeof empty)) \
        ::ututil::call(site, "UnfilledTiling", name)

// Lets a kernel pass the call as a function, whose type has no room for the site. `Result` can be deduced
// only from such a type, so ordinary calls never come here.
#define UTUTIL_ADDRESSABLE(Name)                                                                     \
    template <typename T = void, bool... flags, typename Result, typename... Arguments>              \
    __attribute__((noinline)) Result Name(Arguments... arguments) {                                  \
        ::ututil::Site caller{static_cast<const char*>(__builtin_return_address(0)), 0};             \
        if constexpr (sizeof...(flags)) Name<T, flags...>(arguments..., caller);                     \
        else Name(arguments..., caller);                                                             \
    }

// Declares Name(parameters, count) and Name(parameters, mask, repeats, params).
#define UTUTIL_LANEWISE(Name, types, Params, parameters, arguments)                                  \
    template <UTUTIL_SPREAD types, bool isSetMask = true>                                            \
    void Name(UTUTIL_SPREAD parameters, int32_t count, UTUTIL_SITE) {                                \
        ututil::call(site, #Name, UTUTIL_SPREAD arguments, count, UTUTIL_OPTION(isSetMask));         \
    }                                                                                                \
    template <UTUTIL_SPREAD types, bool isSetMask = true>                                            \
    void Name(UTUTIL_SPREAD parameters, ututil::Mask mask, ututil::Repeats repeats, const Params& params, UTUTIL_SITE) { \
        ututil::call(site, #Name, UTUTIL_SPREAD arguments, mask, repeats, params, UTUTIL_OPTION(isSetMask)); \
    }

namespace ututil {
template <typename T> using Local = const AscendC::LocalTensor<T>&;
using Scratch = Local<uint8_t>;
}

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

#define UTUTIL_UNARY(Name)   \
    UTUTIL_ADDRESSABLE(Name) \
    UTUTIL_LANEWISE(Name, (typename T), UnaryRepeatParams, (ututil::Local<T> dst, ututil::Local<T> src), (dst, src))
#define UTUTIL_BINARY(Name)  \
    UTUTIL_ADDRESSABLE(Name) \
    UTUTIL_LANEWISE(Name, (typename T), BinaryRepeatParams, (ututil::Local<T> dst, ututil::Local<T> a, ututil::Local<T> b), (dst, a, b))
// The destination's type may differ from the sources'.
#define UTUTIL_MIXED_BINARY(Name) \
    UTUTIL_ADDRESSABLE(Name)      \
    UTUTIL_LANEWISE(Name, (typename T, typename U), BinaryRepeatParams, (ututil::Local<T> dst, ututil::Local<U> a, ututil::Local<U> b), (dst, a, b))
#define UTUTIL_WITH_SCALAR(Name) \
    UTUTIL_ADDRESSABLE(Name)     \
    UTUTIL_LANEWISE(Name, (typename T), UnaryRepeatParams, (ututil::Local<T> dst, ututil::Local<T> src, ututil::Plain<T> scalar), (dst, src, scalar))

UTUTIL_UNARY(Abs)
UTUTIL_UNARY(Exp)
UTUTIL_UNARY(Ln)
UTUTIL_UNARY(Sqrt)
UTUTIL_UNARY(Relu)
UTUTIL_UNARY(Reciprocal)
UTUTIL_UNARY(Rsqrt)
UTUTIL_UNARY(Not)
UTUTIL_UNARY(Neg)
UTUTIL_BINARY(Add)
UTUTIL_BINARY(Sub)
UTUTIL_BINARY(Mul)
UTUTIL_BINARY(Div)
UTUTIL_BINARY(Max)
UTUTIL_BINARY(Min)
UTUTIL_BINARY(And)
UTUTIL_BINARY(Or)
UTUTIL_BINARY(AddRelu)
UTUTIL_BINARY(SubRelu)
UTUTIL_BINARY(FusedMulAdd)
UTUTIL_BINARY(MulAddRelu)
UTUTIL_BINARY(FusedMulAddRelu)
UTUTIL_BINARY(AbsSub)
UTUTIL_BINARY(Prelu)
UTUTIL_MIXED_BINARY(MulAddDst)
UTUTIL_MIXED_BINARY(AddReluCast)
UTUTIL_MIXED_BINARY(SubReluCast)
UTUTIL_MIXED_BINARY(MulCast)
UTUTIL_MIXED_BINARY(AddDeqRelu)
UTUTIL_WITH_SCALAR(Adds)
UTUTIL_WITH_SCALAR(Subs)
UTUTIL_WITH_SCALAR(Muls)
UTUTIL_WITH_SCALAR(Divs)
UTUTIL_WITH_SCALAR(Maxs)
UTUTIL_WITH_SCALAR(Mins)
UTUTIL_WITH_SCALAR(Ands)
UTUTIL_WITH_SCALAR(Ors)
UTUTIL_WITH_SCALAR(LeakyRelu)
UTUTIL_WITH_SCALAR(ShiftLeft)
UTUTIL_WITH_SCALAR(ShiftRight)

template <typename T, bool isSetMask = true>
void ShiftRight(ututil::Local<T> dst, ututil::Local<T> src, ututil::Plain<T> distance, ututil::Mask mask, ututil::Repeats repeats,
                const UnaryRepeatParams& params, bool roundEn, UTUTIL_SITE) {
    ututil::call(site, "ShiftRight", dst, src, distance, mask, repeats, params, UTUTIL_OPTION(isSetMask), UTUTIL_OPTION(roundEn));
}

UTUTIL_ADDRESSABLE(Axpy)
UTUTIL_LANEWISE(Axpy, (typename T, typename U), UnaryRepeatParams,
                (ututil::Local<T> dst, ututil::Local<U> src, ututil::Plain<U> scalar), (dst, src, scalar))
template <typename T, typename U, bool isReuseSource = false>
void Axpy(ututil::Local<T> dst, ututil::Local<U> src, ututil::Plain<U> scalar, ututil::Scratch scratch, uint32_t count, UTUTIL_SITE) {
    ututil::call(site, "Axpy", dst, src, scalar, scratch, count);
}

#define UTUTIL_OPERATOR(op, name, comparison)                                                                    \
    template <typename T> ututil::Expression<T> operator op(ututil::Local<T> a, ututil::Plain<ututil::Located<T>> b) { \
        return {name, a, b.tensor, comparison, b.site};                                                          \
    }
UTUTIL_OPERATOR(+, "Add", nullptr)
UTUTIL_OPERATOR(-, "Sub", nullptr)
UTUTIL_OPERATOR(*, "Mul", nullptr)
UTUTIL_OPERATOR(/, "Div", nullptr)
UTUTIL_OPERATOR(&, "And", nullptr)
UTUTIL_OPERATOR(|, "Or", nullptr)
UTUTIL_OPERATOR(<, "Compare", "LT")
UTUTIL_OPERATOR(>, "Compare", "GT")
UTUTIL_OPERATOR(<=, "Compare", "LE")
UTUTIL_OPERATOR(>=, "Compare", "GE")
UTUTIL_OPERATOR(==, "Compare", "EQ")
UTUTIL_OPERATOR(!=, "Compare", "NE")
#undef UTUTIL_OPERATOR

UTUTIL_ENUM(RoundMode, CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD, CAST_HYBRID, UNKNOWN)

UTUTIL_LANEWISE(Cast, (typename T, typename U), UnaryRepeatParams, (ututil::Local<T> dst, ututil::Local<U> src, RoundMode mode), (dst, src, mode))
// isVecDeq and halfBlock count only for a source of int16, which is refused.
#define UTUTIL_DEQUANTISING(Name)                                                                                      \
    template <typename T, typename U, bool isVecDeq = true, bool halfBlock = true>                                     \
    void Name(ututil::Local<T> dst, ututil::Local<U> src, int32_t count, UTUTIL_SITE) { ututil::call(site, #Name, dst, src, count); } \
    template <typename T, typename U, bool isSetMask = true, bool isVecDeq = true, bool halfBlock = true>              \
    void Name(ututil::Local<T> dst, ututil::Local<U> src, ututil::Mask mask, ututil::Repeats repeats, const UnaryRepeatParams& params, UTUTIL_SITE) { \
        ututil::call(site, #Name, dst, src, mask, repeats, params, UTUTIL_OPTION(isSetMask));                          \
    }
UTUTIL_DEQUANTISING(CastDequant)
UTUTIL_DEQUANTISING(CastDeq)
UTUTIL_API void SetDeqScale(float, int16_t, bool, UTUTIL_SITE) { ututil::call(site, "Refused", "SetDeqScale with an offset"); }
UTUTIL_API void SetDeqScale(half scale, UTUTIL_SITE) { ututil::call(site, "SetDeqScale", scale); }
template <typename From, typename To, RoundMode mode> To ScalarCast(From value, UTUTIL_SITE) {
    return ututil::call<To>(site, "ScalarCast", value, ututil::Type<To>{}, mode);
}
template <typename From, typename To, RoundMode mode> To Cast(From value, UTUTIL_SITE) { return ScalarCast<From, To, mode>(value, site); }

template <typename T, bool isSetMask = true> void Duplicate(ututil::Local<T> dst, ututil::Plain<T> scalar, int32_t count, UTUTIL_SITE) {
    ututil::call(site, "Duplicate", dst, scalar, count, UTUTIL_OPTION(isSetMask));
}
template <typename T, bool isSetMask = true>
void Duplicate(ututil::Local<T> dst, ututil::Plain<T> scalar, ututil::Mask mask, ututil::Repeats repeats, ututil::BlockStride blockStride,
               ututil::Stride repeatStride, UTUTIL_SITE) {
    ututil::call(site, "Duplicate", dst, scalar, mask, repeats, blockStride, repeatStride, UTUTIL_OPTION(isSetMask));
}
template <typename T> void CreateVecIndex(ututil::Local<T> dst, ututil::Plain<T> first, uint32_t count, UTUTIL_SITE) {
    ututil::call(site, "CreateVecIndex", dst, first, count);
}
template <typename T>
void CreateVecIndex(ututil::Local<T> dst, ututil::Plain<T> first, ututil::Mask mask, ututil::Repeats repeats, ututil::BlockStride blockStride,
                    ututil::Stride repeatStride, UTUTIL_SITE) {
    ututil::call(site, "CreateVecIndex", dst, first, mask, repeats, blockStride, repeatStride);
}
#define UTUTIL_PROGRESSION(Name)                                                                                               \
    template <typename T> void Name(ututil::Local<T> dst, ututil::Plain<T> first, ututil::Plain<T> step, int32_t count, UTUTIL_SITE) { \
        ututil::call(site, #Name, dst, first, step, count);                                                                    \
    }
UTUTIL_PROGRESSION(Arange)
UTUTIL_PROGRESSION(ArithProgression)

struct BrcbRepeatParams {
    ututil::BlockStride dstBlkStride = 1, dstRepStride = 8;

    constexpr BrcbRepeatParams() {}
    constexpr BrcbRepeatParams(ututil::BlockStride block, ututil::BlockStride repeat) : dstBlkStride(block), dstRepStride(repeat) {}
    UTUTIL_RECORD(BrcbRepeatParams, dstBlkStride, dstRepStride)
};
template <typename T> void Brcb(ututil::Local<T> dst, ututil::Local<T> src, ututil::Repeats repeats, const BrcbRepeatParams& params, UTUTIL_SITE) {
    ututil::call(site, "Brcb", dst, src, repeats, params);
}

}  // namespace AscendC

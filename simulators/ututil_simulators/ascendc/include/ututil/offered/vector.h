// Vector calls that few kernels use.
#pragma once

UTUTIL_OFFER(AscendC, Digamma)
UTUTIL_ADDRESSABLE(Digamma)
UTUTIL_FUNCTION_FORM(Digamma, (ututil::Local<T> src, uint32_t count), (src, count))
UTUTIL_FUNCTION_FORM(Digamma, (ututil::Local<T> src, ututil::Scratch scratch, uint32_t count), (src, scratch, count))

UTUTIL_OFFER(AscendC, VdeqInfo)
struct VdeqInfo { VdeqInfo(const float* = nullptr, const int16_t* = nullptr, const bool* = nullptr) {} };
template <typename T> void SetDeqScale(ututil::Local<T>, const VdeqInfo&, UTUTIL_SITE) { ututil::call(site, "Refused", "SetDeqScale with a VdeqInfo"); }

// Raw intrinsics, as in intrinsics.h.
UTUTIL_OFFER(, vaddrelu) UTUTIL_RAW_BINARY(vaddrelu, AddRelu)
UTUTIL_OFFER(, vsubrelu) UTUTIL_RAW_BINARY(vsubrelu, SubRelu)
UTUTIL_OFFER(, vmaddrelu) UTUTIL_RAW_BINARY(vmaddrelu, FusedMulAddRelu)
UTUTIL_OFFER(, vshr)
template <typename T> void vshr(T* dst, T* src, ututil::Plain<T> distance, UTUTIL_UNARY_STRIDES, bool roundEn = false, UTUTIL_SITE) {
    AscendC::ShiftRight<T, false>(ututil::local(dst), ututil::local(src), distance, 0, repeats, UTUTIL_UNARY_PARAMS, roundEn, site);
}
UTUTIL_OFFER(, vcopy)
template <typename T> void vcopy(T* dst, T* src, UTUTIL_UNARY_STRIDES, UTUTIL_SITE) {
    AscendC::Copy<T, false>(ututil::local(dst), ututil::local(src), 0, repeats, {dstBlock, srcBlock, dstRepeat, srcRepeat}, site);
}
UTUTIL_OFFER(, vbitsort)
template <typename T> void vbitsort(T* dst, T* scores, uint32_t* indices, ututil::Repeats repeats, UTUTIL_SITE) {
    AscendC::Sort32(ututil::local(dst), ututil::local(scores), ututil::local(indices), repeats, site);
}
#define UTUTIL_RARE_CAST(types) \
    UTUTIL_OFFER(, vconv_##types##r vconv_##types##a vconv_##types##f vconv_##types##c vconv_##types##z) UTUTIL_RAW_ROUNDING_CAST(types)
UTUTIL_RARE_CAST(f162s8) UTUTIL_RARE_CAST(f162u8) UTUTIL_RARE_CAST(f162s16) UTUTIL_RARE_CAST(bf162s32) UTUTIL_RARE_CAST(f322f32)
UTUTIL_RARE_CAST(f322s64) UTUTIL_RARE_CAST(s162f16) UTUTIL_RARE_CAST(s322f32) UTUTIL_RARE_CAST(s642f32)
UTUTIL_OFFER(, vconv_f322f16o) UTUTIL_RAW_UNARY(vconv_f322f16o, Cast, "CAST_ODD")

#if __NPU_ARCH__ == 3510
// The library's own traits for Reg::Cast. All have the layout ZERO, and clear masked-off lanes.
#define UTUTIL_CAST_TRAIT(NAME, SATURATION, ROUNDING) \
    UTUTIL_CONSTANT(Reg::CastTrait, NAME, {Reg::RegLayout::ZERO, Reg::SatMode::SATURATION, Reg::MaskMergeMode::ZEROING, RoundMode::ROUNDING})
UTUTIL_CAST_TRAIT(layoutZMrgZ, UNKNOWN, UNKNOWN) UTUTIL_CAST_TRAIT(layoutZSatSMrgZ, SAT, UNKNOWN)
UTUTIL_CAST_TRAIT(layoutZMrgZRndR, UNKNOWN, CAST_RINT) UTUTIL_CAST_TRAIT(layoutZMrgZRndA, UNKNOWN, CAST_ROUND)
UTUTIL_CAST_TRAIT(layoutZMrgZRndF, UNKNOWN, CAST_FLOOR) UTUTIL_CAST_TRAIT(layoutZMrgZRndC, UNKNOWN, CAST_CEIL)
UTUTIL_CAST_TRAIT(layoutZMrgZRndZ, UNKNOWN, CAST_TRUNC)
UTUTIL_CAST_TRAIT(layoutZSatSMrgZRndR, SAT, CAST_RINT) UTUTIL_CAST_TRAIT(layoutZSatSMrgZRndA, SAT, CAST_ROUND)
UTUTIL_CAST_TRAIT(LayoutZMrgZRndRSatS, SAT, CAST_RINT) UTUTIL_CAST_TRAIT(LayoutZMrgZRndASatS, SAT, CAST_ROUND)
UTUTIL_CAST_TRAIT(LayoutZMrgZRndRSatNS, NO_SAT, CAST_RINT) UTUTIL_CAST_TRAIT(LayoutZMrgZRndASatNS, NO_SAT, CAST_ROUND)

UTUTIL_OFFER(AscendC, FusedAbsSub)
template <typename T> void FusedAbsSub(ututil::Local<T> dst, ututil::Local<T> a, ututil::Local<T> b, uint32_t count, UTUTIL_SITE) { AbsSub(dst, a, b, count, site); }
UTUTIL_OFFER(AscendC, FusedExpSub)
template <typename T, typename U>
void FusedExpSub(ututil::Local<T> dst, ututil::Local<U> a, ututil::Local<U> b, uint32_t count, UTUTIL_SITE) { ExpSub(dst, a, b, count, site); }

// Either operand may be the scalar. If both are tensors, the config tells whose first element it is.
#define UTUTIL_LOGIC_WITH_SCALAR(Name, DEFAULT)                                                                   \
    UTUTIL_OFFER(AscendC, Name Name##Config DEFAULT)                                                              \
    struct Name##Config { bool isReuseSource; int8_t scalarTensorIndex; };                                        \
    constexpr Name##Config DEFAULT = {false, 1};                                                                  \
    template <const Name##Config& config = DEFAULT, typename T, typename A, typename B>                           \
    void Name(ututil::Local<T> dst, const A& a, const B& b, uint32_t count, UTUTIL_SITE) {                        \
        ututil::call(site, #Name, dst, a, b, count, ututil::keyword("scalarTensorIndex", config.scalarTensorIndex)); \
    }
UTUTIL_LOGIC_WITH_SCALAR(LogicalAnds, DEFAULT_LOGICAL_ANDS_CONFIG)
UTUTIL_LOGIC_WITH_SCALAR(LogicalOrs, DEFAULT_LOGICAL_ORS_CONFIG)

// Bit 60 of CTRL chooses between the saturation that a cast asks for and the global one.
UTUTIL_OFFER(AscendC, OverrideStrategy SetSaturationStrategy GetSaturationStrategy)
enum class OverrideStrategy : uint8_t { USE_API, USE_GLOBAL };
template <OverrideStrategy strategy> void SetSaturationStrategy(UTUTIL_SITE) { SetCtrlSpr<60, 60>(int(strategy), site); }
inline OverrideStrategy GetSaturationStrategy(UTUTIL_SITE) { return OverrideStrategy(GetCtrlSpr<60, 60>(site)); }
#endif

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

#if __NPU_ARCH__ == 3510
// The strides of these run from the start of one piece to that of the next. Pieces with nothing between them are compact.
UTUTIL_OFFER(ututil, raw_copy_pad)
template <typename To, typename From, typename Pad>
void raw_copy_pad(Site site, To dst, From src, bool loads, uint32_t count, uint32_t length, int64_t gmStride, int64_t ubStride,
                  uint32_t padded, const Pad& pad) {
    bool compact = count > 1 && ubStride == length && length % 32;
    int64_t gmGap = count > 1 ? gmStride - length : 0, ubGap = count > 1 && !compact ? ubStride - (padded + 31) / 32 * 32 : 0;
    if (gmGap < 0 || ubGap < 0 || ubGap % 32) call(site, "Refused", "a raw copy whose pieces overlap or begin inside a data block");
    AscendC::DataCopyExtParams params(count, length, loads ? gmGap : ubGap / 32, loads ? ubGap / 32 : gmGap, 0);
    call(site, "DataCopyPad", dst, src, params, pad, keyword("mode", compact ? AscendC::PaddingMode::Compact : AscendC::PaddingMode::Normal));
}
UTUTIL_OFFER(, copy_gm_to_ubuf_align_v2)
template <typename T>
void copy_gm_to_ubuf_align_v2(T* dst, const ututil::Plain<T>* src, uint8_t, uint32_t count, uint32_t length, uint8_t left, uint8_t right,
                              bool, uint8_t, int64_t srcStride, int64_t dstStride, UTUTIL_SITE) {
    ututil::raw_copy_pad(site, ututil::local_as<T>(dst), ututil::global_as<T>(src), true, count, length, srcStride, dstStride,
                         length + (left + right) * sizeof(T), AscendC::DataCopyPadExtParams<T>(false, left, right, 0));
}
UTUTIL_OFFER(, copy_ubuf_to_gm_align_v2)
inline void copy_ubuf_to_gm_align_v2(void* dst, const void* src, uint8_t, uint32_t count, uint32_t length, uint8_t, int64_t dstStride,
                                     int64_t srcStride, UTUTIL_SITE) {
    ututil::raw_copy_pad(site, ututil::global_as<uint8_t>(dst), ututil::local_as<uint8_t>(src), false, count, length, dstStride, srcStride,
                         length, AscendC::DataCopyPadExtParams<uint8_t>());
}
#endif

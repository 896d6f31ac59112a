// The compiler's own vector and copy instructions, and the library's internal calls, which some kernels use.
// They take raw pointers and read the mask register, and each is one of the public calls.
#pragma once

#include "compare.h"
#include "control.h"
#include "copies.h"
#include "rearrange.h"
#include "reduce.h"

namespace ututil {

// An address may have lost its high bits, or be a plain offset into UB.
template <typename T> AscendC::LocalTensor<T> local_at(uint64_t address) {
    uint32_t offset = address < UTUTIL_UB_END ? address : address - reinterpret_cast<uint64_t>(ub_base());
    return {AscendC::TPosition::VECCALC, offset, 0};
}
template <typename T> using Pointee = std::conditional_t<std::is_void_v<T>, uint8_t, std::remove_cv_t<T>>;
template <typename T> auto local(T* pointer) { return local_at<Pointee<T>>(reinterpret_cast<uint64_t>(pointer)); }
template <typename T> AscendC::LocalTensor<T> local_as(const void* pointer) { return local_at<T>(reinterpret_cast<uint64_t>(pointer)); }
template <typename T> AscendC::GlobalTensor<T> global_as(const void* pointer) {
    AscendC::GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(static_cast<const T*>(pointer));
    return tensor;
}
// The eight address registers of scatter_vnchwconv. Each core has a thread of its own.
inline thread_local uint64_t address_registers[8][8];

}  // namespace ututil

UTUTIL_API void set_mask_norm(UTUTIL_SITE) { AscendC::SetMaskNorm(site); }
UTUTIL_API void set_mask_count(UTUTIL_SITE) { AscendC::SetMaskCount(site); }
UTUTIL_API void set_vector_mask(uint64_t high, uint64_t low, UTUTIL_SITE) { ututil::call(site, "SetVectorMask", high, low); }
UTUTIL_API void set_cmpmask(const void* src, UTUTIL_SITE) { ututil::call(site, "SetCmpMask", ututil::local(src)); }
UTUTIL_API void get_cmpmask(void* dst, UTUTIL_SITE) { ututil::call(site, "GetCmpMask", ututil::local(dst)); }
UTUTIL_API void set_deqscale(half scale, UTUTIL_SITE) { AscendC::SetDeqScale(scale, site); }
UTUTIL_API void set_atomic_none(UTUTIL_SITE) { AscendC::SetAtomicNone(site); }
UTUTIL_API void set_mov_pad_val(uint64_t bits, UTUTIL_SITE) { ututil::call(site, "SetPadValue", bits, ututil::keyword("raw", true)); }
UTUTIL_API int64_t get_acc_val(UTUTIL_SITE) { return ututil::call<int64_t>(site, "GetAccVal"); }
UTUTIL_API int64_t get_rsvd_cnt(UTUTIL_SITE) { return AscendC::GetGatherMaskRemainCount(site); }

#define UTUTIL_UNARY_STRIDES ututil::Repeats repeats, uint16_t dstBlock, uint16_t srcBlock, uint16_t dstRepeat, uint16_t srcRepeat
#define UTUTIL_BINARY_STRIDES \
    ututil::Repeats repeats, uint8_t dstBlock, uint8_t aBlock, uint8_t bBlock, uint8_t dstRepeat, uint8_t aRepeat, uint8_t bRepeat
#define UTUTIL_UNARY_PARAMS AscendC::UnaryRepeatParams(dstBlock, srcBlock, {dstRepeat, site}, {srcRepeat, site})
#define UTUTIL_BINARY_PARAMS AscendC::BinaryRepeatParams(dstBlock, aBlock, bBlock, dstRepeat, aRepeat, bRepeat)
#define UTUTIL_BY_REGISTER ututil::keyword("isSetMask", false)

// Further arguments, such as a rounding mode, go before the mask.
#define UTUTIL_RAW_UNARY(name, Name, ...)                                                                                     \
    template <typename T, typename U> void name(T* dst, U* src, UTUTIL_UNARY_STRIDES, UTUTIL_SITE) {                          \
        ututil::call(site, #Name, ututil::local(dst), ututil::local(src), ##__VA_ARGS__, 0, repeats, UTUTIL_UNARY_PARAMS, UTUTIL_BY_REGISTER); \
    }
#define UTUTIL_RAW_SCALAR(name, Name, ...)                                                                                    \
    template <typename T, typename U> void name(T* dst, U* src, ututil::Plain<U> scalar, UTUTIL_UNARY_STRIDES, UTUTIL_SITE) { \
        ututil::call(site, #Name, ututil::local(dst), ututil::local(src), scalar, ##__VA_ARGS__, 0, repeats, UTUTIL_UNARY_PARAMS, UTUTIL_BY_REGISTER); \
    }
#define UTUTIL_RAW_BINARY(name, Name, ...)                                                                                    \
    template <typename T, typename U, typename V> void name(T* dst, U* a, V* b, UTUTIL_BINARY_STRIDES, UTUTIL_SITE) {         \
        ututil::call(site, #Name, ututil::local(dst), ututil::local(a), ututil::local(b), ##__VA_ARGS__, 0, repeats, UTUTIL_BINARY_PARAMS, UTUTIL_BY_REGISTER); \
    }
UTUTIL_RAW_UNARY(vabs, Abs)
UTUTIL_RAW_UNARY(vexp, Exp)
UTUTIL_RAW_UNARY(vln, Ln)
UTUTIL_RAW_UNARY(vsqrt, Sqrt)
UTUTIL_RAW_UNARY(vrsqrt, Rsqrt)
UTUTIL_RAW_UNARY(vrec, Reciprocal)
UTUTIL_RAW_UNARY(vrelu, Relu)
UTUTIL_RAW_UNARY(vnot, Not)
UTUTIL_RAW_SCALAR(vadds, Adds)
UTUTIL_RAW_SCALAR(vmuls, Muls)
UTUTIL_RAW_SCALAR(vmaxs, Maxs)
UTUTIL_RAW_SCALAR(vmins, Mins)
UTUTIL_RAW_SCALAR(vlrelu, LeakyRelu)
UTUTIL_RAW_SCALAR(vaxpy, Axpy)
UTUTIL_RAW_SCALAR(vshl, ShiftLeft)
UTUTIL_RAW_BINARY(vadd, Add)
UTUTIL_RAW_BINARY(vsub, Sub)
UTUTIL_RAW_BINARY(vmul, Mul)
UTUTIL_RAW_BINARY(vdiv, Div)
UTUTIL_RAW_BINARY(vmax, Max)
UTUTIL_RAW_BINARY(vmin, Min)
UTUTIL_RAW_BINARY(vand, And)
UTUTIL_RAW_BINARY(vor, Or)
UTUTIL_RAW_BINARY(vmla, MulAddDst)
UTUTIL_RAW_BINARY(vmadd, FusedMulAdd)

#define UTUTIL_RAW_COMPARE(name, MODE)                                                                         \
    UTUTIL_RAW_BINARY(vcmpv_##name, Compare, #MODE)                                                            \
    UTUTIL_RAW_SCALAR(vcmpvs_##name, Compares, #MODE)                                                          \
    template <typename T> void vcmp_##name(T* a, T* b, UTUTIL_BINARY_STRIDES, UTUTIL_SITE) {                   \
        ututil::call(site, "Compare", ututil::local(a), ututil::local(b), #MODE, 0, UTUTIL_BINARY_PARAMS, UTUTIL_BY_REGISTER); \
    }
UTUTIL_RAW_COMPARE(lt, LT)
UTUTIL_RAW_COMPARE(gt, GT)
UTUTIL_RAW_COMPARE(le, LE)
UTUTIL_RAW_COMPARE(ge, GE)
UTUTIL_RAW_COMPARE(eq, EQ)
UTUTIL_RAW_COMPARE(ne, NE)

// In mode 1 the second source holds the bits.
template <typename T, typename U> void vsel(T* dst, T* a, U* b, UTUTIL_BINARY_STRIDES, uint8_t mode = 0, UTUTIL_SITE) {
    using namespace ututil;
    if (mode == 1) call(site, "Select", local(dst), local(b), local(a), repeats, UTUTIL_BINARY_PARAMS);
    else call(site, "Select", local(dst), local(a), local(b), repeats, UTUTIL_BINARY_PARAMS, keyword("selMode", AscendC::SELMODE(mode)));
}

// A cast's last letter is its rounding mode.
#define UTUTIL_RAW_CAST(types) UTUTIL_RAW_UNARY(vconv_##types, Cast, "CAST_NONE")
#define UTUTIL_RAW_ROUNDING_CAST(types)                      \
    UTUTIL_RAW_UNARY(vconv_##types##r, Cast, "CAST_RINT")    \
    UTUTIL_RAW_UNARY(vconv_##types##a, Cast, "CAST_ROUND")   \
    UTUTIL_RAW_UNARY(vconv_##types##f, Cast, "CAST_FLOOR")   \
    UTUTIL_RAW_UNARY(vconv_##types##c, Cast, "CAST_CEIL")    \
    UTUTIL_RAW_UNARY(vconv_##types##z, Cast, "CAST_TRUNC")
UTUTIL_RAW_CAST(f162f32)
UTUTIL_RAW_CAST(bf162f32)
UTUTIL_RAW_CAST(f322f16)
UTUTIL_RAW_CAST(f162s8)
UTUTIL_RAW_CAST(f162u8)
UTUTIL_RAW_CAST(s42f16)
UTUTIL_RAW_CAST(s82f16)
UTUTIL_RAW_CAST(u82f16)
UTUTIL_RAW_CAST(s162f16)
UTUTIL_RAW_CAST(s162f32)
UTUTIL_RAW_CAST(s322f32)
UTUTIL_RAW_CAST(s322s16)
UTUTIL_RAW_CAST(s322s64)
UTUTIL_RAW_CAST(s642s32)
UTUTIL_RAW_CAST(deq)
UTUTIL_RAW_ROUNDING_CAST(f322f16)
UTUTIL_RAW_ROUNDING_CAST(f322bf16)
UTUTIL_RAW_ROUNDING_CAST(f322s16)
UTUTIL_RAW_ROUNDING_CAST(f322s32)
UTUTIL_RAW_ROUNDING_CAST(f162s32)

template <typename T>
void vector_dup(T* dst, ututil::Plain<T> scalar, ututil::Repeats repeats, uint16_t dstBlock, uint16_t, uint16_t dstRepeat, uint16_t, UTUTIL_SITE) {
    ututil::call(site, "Duplicate", ututil::local(dst), scalar, 0, repeats, dstBlock, dstRepeat, UTUTIL_BY_REGISTER);
}
template <typename T> void vtranspose(T* dst, T* src, UTUTIL_SITE) { ututil::call(site, "Transpose", ututil::local(dst), ututil::local(src)); }
template <typename T> void vbrcb(T* dst, T* src, uint16_t dstBlock, uint16_t dstRepeat, ututil::Repeats repeats, UTUTIL_SITE) {
    AscendC::Brcb(ututil::local(dst), ututil::local(src), repeats, {dstBlock, dstRepeat}, site);
}
template <typename T> void vgather(T* dst, uint32_t* offsets, uint32_t base, uint16_t dstRepeat, ututil::Repeats repeats, UTUTIL_SITE) {
    // The base need not start a block, as a tensor must.
    ututil::call(site, "Gather", ututil::local(dst), ututil::local_at<T>(base & ~31u), ututil::local(offsets), base & 31, 0, repeats, dstRepeat,
                 UTUTIL_BY_REGISTER);
}
template <typename T>
void vreducev2(T* dst, T* src, T* bits, uint16_t repeats, uint8_t srcBlock, uint8_t pattern, uint16_t srcRepeat, uint8_t bitsRepeat, UTUTIL_SITE) {
    auto gather = [&](const auto& chosen) {
        ututil::call<int64_t>(site, "GatherMask", ututil::local(dst), ututil::local(src), chosen, false, 0,
                              AscendC::GatherMaskParams(srcBlock, repeats, srcRepeat, bitsRepeat), UTUTIL_BY_REGISTER);
    };
    pattern ? gather(pattern) : gather(ututil::local(bits));
}

enum class Order_t { VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX };
#define UTUTIL_RAW_REDUCE(name, Name, kind, parameters, ...)                                                                  \
    template <typename T>                                                                                                     \
    void name(T* dst, T* src, ututil::Repeats repeats, uint16_t dstRepeat, uint16_t srcBlock, UTUTIL_SPREAD parameters, UTUTIL_SITE) { \
        ututil::call(site, #Name, ututil::local(dst), ututil::local(src), 0, repeats, dstRepeat, srcBlock, srcRepeat, ##__VA_ARGS__, \
                     ututil::keyword("reduceType", #kind), UTUTIL_BY_REGISTER);                                               \
    }
UTUTIL_RAW_REDUCE(vcmax, ReduceRepeat, MAX, (uint16_t srcRepeat, Order_t order = {}), AscendC::ReduceOrder(order))
UTUTIL_RAW_REDUCE(vcmin, ReduceRepeat, MIN, (uint16_t srcRepeat, Order_t order = {}), AscendC::ReduceOrder(order))
UTUTIL_RAW_REDUCE(vcadd, ReduceRepeat, SUM, (uint16_t srcRepeat, bool accumulate = false), UTUTIL_OPTION(accumulate))
UTUTIL_RAW_REDUCE(vcgadd, ReduceDataBlock, SUM, (uint16_t srcRepeat))
UTUTIL_RAW_REDUCE(vcgmax, ReduceDataBlock, MAX, (uint16_t srcRepeat))
UTUTIL_RAW_REDUCE(vcgmin, ReduceDataBlock, MIN, (uint16_t srcRepeat))
UTUTIL_RAW_REDUCE(vcpadd, ReducePairElem, SUM, (uint16_t srcRepeat))
UTUTIL_API int64_t get_max_min_cnt(UTUTIL_SITE) { return ututil::call<int64_t>(site, "GetReduceMaxMinCount", ututil::keyword("raw", true)); }

enum ub_addr8_t { VA0, VA1, VA2, VA3, VA4, VA5, VA6, VA7 };
inline void set_va_reg_sb(ub_addr8_t which, const uint64_t* addresses) {
    for (int i = 0; i < 8; i++) ututil::address_registers[which][i] = addresses[i];
}
#define UTUTIL_RAW_TRANSPOSE(name, T)                                                                                          \
    template <typename = void> void name(ub_addr8_t dst, ub_addr8_t src, ututil::Repeats repeats, uint16_t dstRepeat, uint16_t srcRepeat, UTUTIL_SITE) { \
        ututil::call(site, "TransDataTo5HD", ututil::list(ututil::address_registers[dst], 16), ututil::list(ututil::address_registers[src], 16), \
                     AscendC::TransDataTo5HDParams(false, false, repeats, dstRepeat, srcRepeat), ututil::Type<T>{});           \
    }
UTUTIL_RAW_TRANSPOSE(scatter_vnchwconv_b16, uint16_t)
UTUTIL_RAW_TRANSPOSE(scatter_vnchwconv_b32, uint32_t)

#define UTUTIL_RAW_COPY(name, To, From)                                                                                        \
    template <typename = void>                                                                                                 \
    void name(void* dst, const void* src, uint8_t, uint16_t count, uint16_t length, uint16_t srcGap, uint16_t dstGap, UTUTIL_SITE) { \
        ututil::call(site, "DataCopy", ututil::To<uint8_t>(dst), ututil::From<uint8_t>(src), AscendC::DataCopyParams(count, length, srcGap, dstGap)); \
    }
UTUTIL_RAW_COPY(copy_gm_to_ubuf, local_as, global_as)
UTUTIL_RAW_COPY(copy_ubuf_to_gm, global_as, local_as)
UTUTIL_RAW_COPY(copy_ubuf_to_ubuf, local_as, local_as)

#define UTUTIL_RAW_COPY_PAD(name, To, From, T)                                                                                 \
    template <typename = void>                                                                                                 \
    void name(void* dst, const void* src, uint8_t, uint16_t count, uint32_t length, uint8_t left, uint8_t right, uint32_t srcGap, uint32_t dstGap, UTUTIL_SITE) { \
        ututil::call(site, "DataCopyPad", ututil::To<T>(dst), ututil::From<T>(src), AscendC::DataCopyExtParams(count, length, srcGap, dstGap, 0), \
                     AscendC::DataCopyPadExtParams<T>(false, left, right, 0));                                                 \
    }
#define UTUTIL_RAW_COPY_PADS(bits)                                                          \
    UTUTIL_RAW_COPY_PAD(copy_gm_to_ubuf_align_b##bits, local_as, global_as, uint##bits##_t) \
    UTUTIL_RAW_COPY_PAD(copy_ubuf_to_gm_align_b##bits, global_as, local_as, uint##bits##_t)
UTUTIL_RAW_COPY_PADS(8)
UTUTIL_RAW_COPY_PADS(16)
UTUTIL_RAW_COPY_PADS(32)

namespace AscendC {

struct AscendCUtils {
    template <typename T> static void SetMask(int32_t count, UTUTIL_SITE) { SetVectorMask<T>(count, site); }
    template <typename T> static void SetMask(uint64_t high, uint64_t low, UTUTIL_SITE) { SetVectorMask<T>(high, low, site); }
    template <typename T> static void SetMaskCount(UTUTIL_SITE) { AscendC::SetMaskCount(site); }
    template <typename T> static void SetMaskNorm(UTUTIL_SITE) { AscendC::SetMaskNorm(site); }
    static void ResetMask(UTUTIL_SITE) { AscendC::ResetMask(site); }
    static void SetOverflow(uint64_t toInfinity, UTUTIL_SITE) { SetSaturationFlag<SaturationMode::FLOAT>(!toInfinity, site); }
    static int64_t GetRsvdCnt(UTUTIL_SITE) { return GetGatherMaskRemainCount(site); }
    static constexpr int32_t GetC0Size() { return 32; }
    static constexpr int32_t GetC0Count(int32_t size) { return GetC0Size() / size; }
    static constexpr int32_t GetBitSize(int32_t bytes) { return 8 * bytes; }
};

template <typename T> uint64_t GetScalarBitcodeValue(T value) {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits;
}
template <typename T> void DuplicateImpl(T* dst, ututil::Plain<T> scalar, int32_t count, UTUTIL_SITE) { Duplicate(ututil::local(dst), scalar, count, site); }
template <typename T> void DataCopyUB2GMImpl(T* dst, T* src, const DataCopyParams& params, UTUTIL_SITE) {
    DataCopy(ututil::global_as<T>(dst), ututil::local(src), params, site);
}
template <typename T> void DataCopyGM2UBImpl(T* dst, T* src, const DataCopyParams& params, UTUTIL_SITE) {
    DataCopy(ututil::local(dst), ututil::global_as<T>(src), params, site);
}
template <typename T> void DataCopyPadUB2GMImpl(T* dst, T* src, const DataCopyExtParams& params, UTUTIL_SITE) {
    DataCopyPad(ututil::global_as<T>(dst), ututil::local(src), params, site);
}
template <typename T> void DataCopyPadGm2UBImpl(T* dst, T* src, const DataCopyExtParams& params, const DataCopyPadExtParams<T>& pad, UTUTIL_SITE) {
    DataCopyPad(ututil::local(dst), ututil::global_as<T>(src), params, pad, site);
}
template <typename T> void TransDataTo5HDImpl(T* const* dst, T* const* src, const TransDataTo5HDParams& params, UTUTIL_SITE) {
    TransDataTo5HD<T>(reinterpret_cast<const uint64_t*>(dst), reinterpret_cast<const uint64_t*>(src), params, site);
}

}  // namespace AscendC

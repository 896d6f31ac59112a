// The C API's register calls on the 950. Each is a raw register instruction with its options fixed.
#pragma once

#define UTUTIL_C_REG(name, types, parameters, ...) \
    UTUTIL_OFFER(, name) template <UTUTIL_SPREAD types> void name(UTUTIL_SPREAD parameters, UTUTIL_SITE) { __VA_ARGS__; }

#define UTUTIL_C_WIDTH(bits)                                                                                                      \
    UTUTIL_C_PLAIN(asc_create_mask_b##bits, (AscendC::Reg::MaskPattern pattern,), pset_b##bits(pattern, site))                    \
    UTUTIL_C_PLAIN(asc_update_mask_b##bits, (uint32_t& remaining,), plt_b##bits(remaining, POST_UPDATE, site))                    \
    UTUTIL_C_REG(asc_intlv_b##bits, (typename M), (M& dst0, M& dst1, const M& a, const M& b), pintlv_b##bits(dst0, dst1, a, b, site)) \
    UTUTIL_C_REG(asc_deintlv_b##bits, (typename M), (M& dst0, M& dst1, const M& a, const M& b), pdintlv_b##bits(dst0, dst1, a, b, site))
UTUTIL_C_WIDTH(8) UTUTIL_C_WIDTH(16) UTUTIL_C_WIDTH(32)
UTUTIL_C_PLAIN(asc_get_mask_spr_b16, (), AscendC::Reg::MoveMask<int16_t>(site))
UTUTIL_C_PLAIN(asc_get_mask_spr_b32, (), AscendC::Reg::MoveMask<int32_t>(site))
// What loop_addresses.py makes of asc_update_addr_reg_b32 and its like. The outermost loop comes first.
UTUTIL_OFFER(ututil, address_at)
template <int bits, typename... Strides> AscendC::Reg::AddrReg address_at(const Field<uint16_t> (&indices)[sizeof...(Strides)], Strides... strides) {
    uint32_t elements = 0, loop = 0;
    ((elements += indices[loop++] * uint32_t(strides)), ...);
    return {elements * bits / 8};
}
UTUTIL_C_PLAIN(asc_mem_bar, (ututil::MemoryOrder order,), mem_bar(order, site))
UTUTIL_C_PLAIN(asc_clear_ar_spr, (), AscendC::ClearSpr<AscendC::SpecialPurposeReg::AR>(site))
UTUTIL_C_PLAIN(asc_get_squeeze_status, (), AscendC::GetSpr<AscendC::SpecialPurposeReg::AR>(site))

#define UTUTIL_C_ONE(name, ...) UTUTIL_C_REG(name, (typename U, typename V), (U& dst, const V& src, UTUTIL_MASKED), __VA_ARGS__)
#define UTUTIL_C_TWO(name, ...) UTUTIL_C_REG(name, (typename U, typename V, typename W), (U& dst, const V& a, const W& b, UTUTIL_MASKED), __VA_ARGS__)
#define UTUTIL_C_1(name, raw) UTUTIL_C_ONE(name, raw(dst, src, mask, MODE_ZEROING, site))
#define UTUTIL_C_2(name, raw) UTUTIL_C_TWO(name, raw(dst, a, b, mask, MODE_ZEROING, site))
UTUTIL_C_1(asc_abs, vabs) UTUTIL_C_1(asc_neg, vneg) UTUTIL_C_1(asc_relu, vrelu) UTUTIL_C_1(asc_exp, vexp) UTUTIL_C_1(asc_ln, vln) UTUTIL_C_1(asc_sqrt, vsqrt)
UTUTIL_C_1(asc_reduce_sum, vcadd) UTUTIL_C_1(asc_reduce_max, vcmax) UTUTIL_C_1(asc_reduce_min, vcmin) UTUTIL_C_1(asc_pair_reduce_sum, vcpadd)
UTUTIL_C_1(asc_reduce_sum_datablock, vcgadd) UTUTIL_C_1(asc_reduce_max_datablock, vcgmax) UTUTIL_C_1(asc_reduce_min_datablock, vcgmin)
UTUTIL_C_2(asc_add, vadd) UTUTIL_C_2(asc_sub, vsub) UTUTIL_C_2(asc_mul, vmul) UTUTIL_C_2(asc_div, vdiv) UTUTIL_C_2(asc_max, vmax) UTUTIL_C_2(asc_min, vmin)
UTUTIL_C_2(asc_madd, vmadd) UTUTIL_C_2(asc_abs_sub, vabsdif) UTUTIL_C_2(asc_prelu, vprelu) UTUTIL_C_2(asc_shiftleft, vshl) UTUTIL_C_2(asc_shiftright, vshr)
UTUTIL_C_2(asc_add_scalar, vadds) UTUTIL_C_2(asc_mul_scalar, vmuls) UTUTIL_C_2(asc_max_scalar, vmaxs) UTUTIL_C_2(asc_min_scalar, vmins)
UTUTIL_C_2(asc_axpy, vaxpy) UTUTIL_C_2(asc_leakyrelu, vlrelu) UTUTIL_C_2(asc_shiftleft_scalar, vshls) UTUTIL_C_2(asc_shiftright_scalar, vshrs)

// These take masks as well as registers.
UTUTIL_C_ONE(asc_not, UTUTIL_REG(Not, dst, mask, MODE_ZEROING, src))
UTUTIL_C_TWO(asc_and, UTUTIL_REG(And, dst, mask, MODE_ZEROING, a, b))
UTUTIL_C_TWO(asc_or, UTUTIL_REG(Or, dst, mask, MODE_ZEROING, a, b))
UTUTIL_C_TWO(asc_xor, UTUTIL_REG(Xor, dst, mask, MODE_ZEROING, a, b))
UTUTIL_C_TWO(asc_select, UTUTIL_REG(Select, dst, mask, a, b))
UTUTIL_C_ONE(asc_copy, vmov(dst, src, mask, std::is_same_v<U, vector_bool> ? MODE_ZEROING : MODE_MERGING, site))
UTUTIL_C_REG(asc_copy, (typename U), (U& dst, const U& src), vmov(dst, src, site))
#define UTUTIL_C_HALF(name, raw, PART) UTUTIL_C_REG(name, (typename U, typename V), (U& dst, const V& src), raw(dst, src, PART, MODE_ZEROING, site))
UTUTIL_C_HALF(asc_pack, vpack, LOWER) UTUTIL_C_HALF(asc_pack_v2, vpack, HIGHER)
UTUTIL_C_HALF(asc_unpack_lower, vunpack, LOWER) UTUTIL_C_HALF(asc_unpack_upper, vunpack, HIGHER)

#define UTUTIL_C_TEST(test) UTUTIL_C_TWO(asc_##test, vcmp_##test(dst, a, b, mask, site)) UTUTIL_C_TWO(asc_##test##_scalar, vcmps_##test(dst, a, b, mask, site))
UTUTIL_C_TEST(eq) UTUTIL_C_TEST(ne) UTUTIL_C_TEST(lt) UTUTIL_C_TEST(le) UTUTIL_C_TEST(gt) UTUTIL_C_TEST(ge)
#define UTUTIL_C_CARRY(name, raw)                                                                                                 \
    UTUTIL_C_REG(name, (typename U), (vector_bool& carry, U& dst, const U& a, const U& b, UTUTIL_MASKED), raw(carry, dst, a, b, mask, site)) \
    UTUTIL_C_REG(name##c, (typename U), (vector_bool& carry, U& dst, const U& a, const U& b, const vector_bool& carried, UTUTIL_MASKED), \
                 raw##s(carry, dst, a, b, carried, mask, site))
UTUTIL_C_CARRY(asc_add, vaddc) UTUTIL_C_CARRY(asc_sub, vsubc)
UTUTIL_C_REG(asc_mull, (typename U), (U& low, U& high, const U& a, const U& b, UTUTIL_MASKED), vmull(low, high, a, b, mask, site))
UTUTIL_C_TWO(asc_exp_sub, vexpdif(dst, a, b, mask, PART_EVEN, MODE_ZEROING, site))
UTUTIL_C_TWO(asc_exp_sub_v2, vexpdif(dst, a, b, mask, PART_ODD, MODE_ZEROING, site))
UTUTIL_C_TWO(asc_muls, vmulscvt(dst, a, b, mask, PART_EVEN, site)) UTUTIL_C_TWO(asc_muls_v2, vmulscvt(dst, a, b, mask, PART_ODD, site))
#define UTUTIL_C_WHOLE(name, ROUNDING) UTUTIL_C_ONE(name, vtrc(dst, src, ROUNDING, mask, MODE_ZEROING, site))
UTUTIL_C_WHOLE(asc_rint, ROUND_R) UTUTIL_C_WHOLE(asc_round, ROUND_A) UTUTIL_C_WHOLE(asc_floor, ROUND_F)
UTUTIL_C_WHOLE(asc_ceil, ROUND_C) UTUTIL_C_WHOLE(asc_trunc, ROUND_Z)

UTUTIL_C_ONE(asc_duplicate, vdup(dst, src, mask, POS_LOWEST, MODE_ZEROING, site))
UTUTIL_C_1(asc_duplicate_scalar, vdup)
UTUTIL_C_REG(asc_duplicate_scalar, (typename U, typename S), (U& dst, S value), vbr(dst, value, site))
UTUTIL_C_REG(asc_arange, (typename U, typename S), (U& dst, S start), vci(dst, start, INC_ORDER, site))
UTUTIL_C_REG(asc_arange_descend, (typename U, typename S), (U& dst, S start), vci(dst, start, DEC_ORDER, site))
UTUTIL_C_REG(asc_intlv, (typename U), (U& dst0, U& dst1, const U& a, const U& b), vintlv(dst0, dst1, a, b, site))
UTUTIL_C_REG(asc_deintlv, (typename U), (U& dst0, U& dst1, const U& a, const U& b), vdintlv(dst0, dst1, a, b, site))
UTUTIL_C_ONE(asc_squeeze, vsqz(dst, src, mask, MODE_NO_STORED, site)) UTUTIL_C_ONE(asc_squeeze_with_status, vsqz(dst, src, mask, MODE_STORED, site))
UTUTIL_C_ONE(asc_squeeze_v2, asc_squeeze_with_status(dst, src, mask, site))
UTUTIL_C_REG(asc_unsqueeze, (typename U), (U& dst, UTUTIL_MASKED), vusqz(dst, mask, site))
#define UTUTIL_C_HISTOGRAM(name, BIN, KIND) \
    UTUTIL_C_ONE(name, UTUTIL_REG(Histograms, dst, src, mask, AscendC::Reg::HistogramsBinType::BIN, AscendC::Reg::HistogramsType::KIND))
UTUTIL_C_HISTOGRAM(asc_frequency_histogram_bin0, BIN0, FREQUENCY) UTUTIL_C_HISTOGRAM(asc_frequency_histogram_bin1, BIN1, FREQUENCY)
UTUTIL_C_HISTOGRAM(asc_cumulative_histogram_bin0, BIN0, ACCUMULATE) UTUTIL_C_HISTOGRAM(asc_cumulative_histogram_bin1, BIN1, ACCUMULATE)

// Conversions. A name gives the types, then the rounding, `_sat` for saturation, and `_v2` to `_v4` for the later layouts.

#define UTUTIL_C_CONVERT(name, From, To, ROUNDING, SATURATION, LAYOUT)                                                            \
    template <typename = void> void name(vector_##To& dst, const vector_##From& src, UTUTIL_MASKED, UTUTIL_SITE)                  \
        UTUTIL_REG(Cast, dst, mask, "ZEROING", src, #LAYOUT, #SATURATION, #ROUNDING)
#define UTUTIL_C_LAYOUTS_1(name, ...) UTUTIL_OFFER(, name) UTUTIL_C_CONVERT(name, __VA_ARGS__, ZERO)
#define UTUTIL_C_LAYOUTS_2(name, ...) UTUTIL_OFFER(, name name##_v2) UTUTIL_C_CONVERT(name, __VA_ARGS__, ZERO) UTUTIL_C_CONVERT(name##_v2, __VA_ARGS__, ONE)
#define UTUTIL_C_LAYOUTS_4(name, ...) \
    UTUTIL_C_LAYOUTS_2(name, __VA_ARGS__) UTUTIL_OFFER(, name##_v3 name##_v4) UTUTIL_C_CONVERT(name##_v3, __VA_ARGS__, TWO) UTUTIL_C_CONVERT(name##_v4, __VA_ARGS__, THREE)
#define UTUTIL_C_UNBOUNDED(name, layouts, ...) UTUTIL_C_LAYOUTS_##layouts(name, __VA_ARGS__, NO_SAT)
#define UTUTIL_C_BOUNDED(name, layouts, ...) UTUTIL_C_UNBOUNDED(name, layouts, __VA_ARGS__) UTUTIL_C_LAYOUTS_##layouts(name##_sat, __VA_ARGS__, SAT)
#define UTUTIL_C_WIDEN(name, ...) UTUTIL_C_UNBOUNDED(name, __VA_ARGS__, UNKNOWN)
#define UTUTIL_C_NARROW(name, ...) UTUTIL_C_BOUNDED(name, __VA_ARGS__, UNKNOWN)
#define UTUTIL_C_ROUNDINGS(each, name, ...)                                                                                       \
    each(name##_rn, __VA_ARGS__, CAST_RINT) each(name##_rna, __VA_ARGS__, CAST_ROUND) each(name##_rd, __VA_ARGS__, CAST_FLOOR)    \
    each(name##_ru, __VA_ARGS__, CAST_CEIL) each(name##_rz, __VA_ARGS__, CAST_TRUNC)
#define UTUTIL_C_ROUND(...) UTUTIL_C_ROUNDINGS(UTUTIL_C_UNBOUNDED, __VA_ARGS__)
#define UTUTIL_C_ROUND_OR_SATURATE(...) UTUTIL_C_ROUNDINGS(UTUTIL_C_BOUNDED, __VA_ARGS__)

UTUTIL_C_WIDEN(asc_int4x22int16, 4, int4x2_t, int16_t) UTUTIL_C_WIDEN(asc_int4x22half, 4, int4x2_t, half) UTUTIL_C_WIDEN(asc_int4x22bfloat16, 4, int4x2_t, bfloat16_t)
UTUTIL_C_WIDEN(asc_int82int16, 2, int8_t, int16_t) UTUTIL_C_WIDEN(asc_int82int32, 4, int8_t, int32_t) UTUTIL_C_WIDEN(asc_int82half, 2, int8_t, half)
UTUTIL_C_WIDEN(asc_uint82uint16, 2, uint8_t, uint16_t) UTUTIL_C_WIDEN(asc_uint82uint32, 4, uint8_t, uint32_t) UTUTIL_C_WIDEN(asc_uint82half, 2, uint8_t, half)
UTUTIL_C_WIDEN(asc_int162int32, 2, int16_t, int32_t) UTUTIL_C_WIDEN(asc_int162uint32, 2, int16_t, uint32_t) UTUTIL_C_WIDEN(asc_int162float, 2, int16_t, float)
UTUTIL_C_WIDEN(asc_uint162uint32, 2, uint16_t, uint32_t) UTUTIL_C_WIDEN(asc_int322int64, 2, int32_t, int64_t)
UTUTIL_C_WIDEN(asc_half2float, 2, half, float) UTUTIL_C_WIDEN(asc_bfloat162float, 2, bfloat16_t, float)
UTUTIL_C_WIDEN(asc_e4m32float, 4, fp8_e4m3fn_t, float) UTUTIL_C_WIDEN(asc_e5m22float, 4, fp8_e5m2_t, float)
UTUTIL_C_WIDEN(asc_hif82half, 2, hifloat8_t, half) UTUTIL_C_WIDEN(asc_hif82float, 4, hifloat8_t, float)
UTUTIL_C_WIDEN(asc_e2m1x22bfloat16, 4, fp4x2_e2m1_t, bfloat16_t) UTUTIL_C_WIDEN(asc_e1m2x22bfloat16, 4, fp4x2_e1m2_t, bfloat16_t)
UTUTIL_C_NARROW(asc_int162uint8, 2, int16_t, uint8_t) UTUTIL_C_NARROW(asc_uint162uint8, 2, uint16_t, uint8_t) UTUTIL_C_NARROW(asc_int642int32, 2, int64_t, int32_t)
UTUTIL_C_NARROW(asc_int322uint8, 4, int32_t, uint8_t) UTUTIL_C_NARROW(asc_int322int16, 2, int32_t, int16_t) UTUTIL_C_NARROW(asc_int322uint16, 2, int32_t, uint16_t)
UTUTIL_C_NARROW(asc_uint322uint8, 4, uint32_t, uint8_t) UTUTIL_C_NARROW(asc_uint322int16, 2, uint32_t, int16_t) UTUTIL_C_NARROW(asc_uint322uint16, 2, uint32_t, uint16_t)
UTUTIL_C_ROUND(asc_int162half, 1, int16_t, half) UTUTIL_C_ROUND(asc_int322float, 1, int32_t, float) UTUTIL_C_ROUND(asc_int642float, 2, int64_t, float)
UTUTIL_C_ROUND(asc_half2bfloat16, 1, half, bfloat16_t) UTUTIL_C_ROUND(asc_half2int32, 2, half, int32_t)
UTUTIL_C_ROUND(asc_bfloat162e2m1x2, 4, bfloat16_t, fp4x2_e2m1_t) UTUTIL_C_ROUND(asc_bfloat162e1m2x2, 4, bfloat16_t, fp4x2_e1m2_t)
UTUTIL_C_ROUND_OR_SATURATE(asc_half2int4x2, 4, half, int4x2_t) UTUTIL_C_ROUND_OR_SATURATE(asc_half2int8, 2, half, int8_t)
UTUTIL_C_ROUND_OR_SATURATE(asc_half2uint8, 2, half, uint8_t) UTUTIL_C_ROUND_OR_SATURATE(asc_half2int16, 1, half, int16_t)
UTUTIL_C_ROUND_OR_SATURATE(asc_bfloat162half, 1, bfloat16_t, half) UTUTIL_C_ROUND_OR_SATURATE(asc_bfloat162int32, 2, bfloat16_t, int32_t)
UTUTIL_C_ROUND_OR_SATURATE(asc_float2half, 2, float, half) UTUTIL_C_ROUND_OR_SATURATE(asc_float2bfloat16, 2, float, bfloat16_t)
UTUTIL_C_ROUND_OR_SATURATE(asc_float2int16, 2, float, int16_t) UTUTIL_C_ROUND_OR_SATURATE(asc_float2int32, 1, float, int32_t)
UTUTIL_C_ROUND_OR_SATURATE(asc_float2int64, 2, float, int64_t)
UTUTIL_C_BOUNDED(asc_float2half_ro, 2, float, half, CAST_ODD)
UTUTIL_C_BOUNDED(asc_float2e4m3_rn, 4, float, fp8_e4m3fn_t, CAST_RINT) UTUTIL_C_BOUNDED(asc_float2e5m2_rn, 4, float, fp8_e5m2_t, CAST_RINT)
UTUTIL_C_BOUNDED(asc_float2hif8_rna, 4, float, hifloat8_t, CAST_ROUND) UTUTIL_C_BOUNDED(asc_float2hif8_rh, 4, float, hifloat8_t, CAST_HYBRID)
UTUTIL_C_BOUNDED(asc_half2hif8_rna, 2, half, hifloat8_t, CAST_ROUND) UTUTIL_C_BOUNDED(asc_half2hif8_rh, 2, half, hifloat8_t, CAST_HYBRID)

// Loads and stores. An offset counts elements, or bytes for a mask.

UTUTIL_OFFER(ututil, distribution_for offset_unit)
// The names for a mask, and for elements of 1, 2, 4 and 8 bytes.
template <typename U, typename T> Distribution distribution_for(std::initializer_list<const char*> names) {
    return {names.begin()[std::is_same_v<U, vector_bool> ? 0 : 1 + __builtin_ctz(sizeof(T))]};
}
template <typename U, typename T> constexpr int64_t offset_unit = std::is_same_v<U, vector_bool> ? 1 : sizeof(T);
#define UTUTIL_C_BY_WIDTH(KIND, OF_MASK) \
    ututil::distribution_for<U, T>({"DIST_" #OF_MASK, "DIST_" #KIND "_B8", "DIST_" #KIND "_B16", "DIST_" #KIND "_B32", "DIST_" #KIND "_B64"}).mode
#define UTUTIL_C_BYTES offset * ututil::offset_unit<U, T>
#define UTUTIL_C_ACCESS(name, ...) UTUTIL_C_ACCESSES(name, name##_postupdate, __VA_ARGS__)
#define UTUTIL_C_ACCESSES(name, stepping, Name, how, before, between, after, ...)                                                 \
    UTUTIL_OFFER(, name stepping)                                                                                                 \
    template <typename U, typename T>                                                                                             \
    void name(UTUTIL_SPREAD before T* at, UTUTIL_SPREAD between AscendC::Reg::AddrReg offset, UTUTIL_SPREAD after UTUTIL_SITE)    \
        UTUTIL_REG(Name, ututil::pointer(at, offset.bytes), how, __VA_ARGS__)                                                     \
    template <typename U, typename T> void name(UTUTIL_SPREAD before T* at, UTUTIL_SPREAD between UTUTIL_SPREAD after UTUTIL_SITE) \
        UTUTIL_REG(Name, ututil::pointer(at), how, __VA_ARGS__)                                                                   \
    template <typename U, typename T> void name(UTUTIL_SPREAD before T* at, UTUTIL_SPREAD between int32_t offset, UTUTIL_SPREAD after UTUTIL_SITE) \
        UTUTIL_REG(Name, ututil::pointer(at, UTUTIL_C_BYTES), how, __VA_ARGS__)                                                   \
    template <typename U, typename T>                                                                                             \
    void stepping(UTUTIL_SPREAD before T*& at, UTUTIL_SPREAD between int32_t offset, UTUTIL_SPREAD after UTUTIL_SITE)             \
        UTUTIL_REG(Name, UTUTIL_STEPPED(at, UTUTIL_C_BYTES), how, __VA_ARGS__)
#define UTUTIL_C_LOAD(name, how) UTUTIL_C_ACCESS(name, LoadAlign, (how), (U& dst,), (), (), dst)
UTUTIL_C_LOAD(asc_loadalign, "DIST_NORM") UTUTIL_C_LOAD(asc_loadalign_brc_datablock, "DIST_BLK") UTUTIL_C_LOAD(asc_loadalign_unpack4, "DIST_UNPACK4_B8")
#define UTUTIL_C_LOAD_BY_WIDTH(name, ...) UTUTIL_C_LOAD(name, (UTUTIL_C_BY_WIDTH(__VA_ARGS__)))
UTUTIL_C_LOAD_BY_WIDTH(asc_loadalign_brc, BRC, BRC) UTUTIL_C_LOAD_BY_WIDTH(asc_loadalign_brc_elem, BRC, BRC)
UTUTIL_C_LOAD_BY_WIDTH(asc_loadalign_upsample, US, US) UTUTIL_C_LOAD_BY_WIDTH(asc_loadalign_downsample, DS, DS)
UTUTIL_C_LOAD_BY_WIDTH(asc_loadalign_unpack, UNPACK, UNPACK) UTUTIL_C_LOAD_BY_WIDTH(asc_loadalign_brc_elem2datablock, E2B, E2B)
UTUTIL_C_ACCESS(asc_loadalign_deintlv, LoadAlign, (UTUTIL_C_BY_WIDTH(DINTLV, DINTLV)), (U& even, U& odd,), (), (), even, odd)
// Their older names.
#define UTUTIL_C_OLD_LOAD(name, version, how) UTUTIL_C_ACCESSES(name##version, name##_postupdate##version, LoadAlign, (how), (U& dst,), (), (), dst)
UTUTIL_C_OLD_LOAD(asc_loadalign_unpack, _v2, "DIST_UNPACK4_B8") UTUTIL_C_OLD_LOAD(asc_loadalign_brc, _v2, "DIST_BLK")
UTUTIL_C_OLD_LOAD(asc_loadalign_brc, _v3, (UTUTIL_C_BY_WIDTH(E2B, E2B)))

#define UTUTIL_C_STORE(name, how) UTUTIL_C_ACCESS(name, StoreAlign, how, (), (const U& src,), (UTUTIL_MASKED,), src, mask)
UTUTIL_C_STORE(asc_storealign, "DIST_NORM") UTUTIL_C_STORE(asc_storealign_pack_quarter, "DIST_PACK4_B32")
UTUTIL_C_STORE(asc_storealign_pack, (UTUTIL_C_BY_WIDTH(PACK, PACK)))
UTUTIL_C_ACCESSES(asc_storealign_pack_v2, asc_storealign_pack_postupdate_v2, StoreAlign, "DIST_PACK4_B32", (), (const U& src,), (UTUTIL_MASKED,), src, mask)
UTUTIL_C_ACCESS(asc_storealign, StoreAlign, "DIST_NORM", (), (const U& mask,), (), mask)
UTUTIL_C_ACCESS(asc_storealign_pack, StoreAlign, "DIST_PACK", (), (const U& mask,), (), mask)
UTUTIL_C_ACCESS(asc_storealign_1st, StoreAlign, (UTUTIL_C_BY_WIDTH(FIRST_ELEMENT, FIRST_ELEMENT)), (), (const U& src,), (), src, pset_b8(PAT_ALL, site))
UTUTIL_C_ACCESS(asc_storealign_intlv, StoreAlign, (UTUTIL_C_BY_WIDTH(INTLV, INTLV)), (), (const U& even, const U& odd,), (), even, odd)

#define UTUTIL_C_AT(name, parameters, ...) UTUTIL_C_REG(name, (typename U, typename T), parameters, __VA_ARGS__)
#define UTUTIL_C_PITCHED uint16_t pitch, uint16_t blocks, UTUTIL_MASKED
UTUTIL_C_AT(asc_loadalign, (U& dst, T* at, UTUTIL_C_PITCHED), vsldb(dst, at, pitch << 16 | blocks, mask, site))
UTUTIL_C_AT(asc_loadalign_postupdate, (U& dst, T*& at, UTUTIL_C_PITCHED), vsldb(dst, at, pitch << 16 | blocks, mask, POST_UPDATE, site))
UTUTIL_C_AT(asc_storealign, (T* at, const U& src, UTUTIL_C_PITCHED), vsstb(src, at, pitch << 16 | blocks, mask, site))
UTUTIL_C_AT(asc_storealign_postupdate, (T*& at, const U& src, UTUTIL_C_PITCHED), vsstb(src, at, pitch << 16 | blocks, mask, POST_UPDATE, site))
UTUTIL_C_AT(asc_load, (U& dst, T* at), AscendC::Reg::Load(dst, at, site))
UTUTIL_C_AT(asc_store, (T* at, const U& src, uint32_t count = 256 / sizeof(T)), AscendC::Reg::Store(at, src, count, site))
UTUTIL_C_AT(asc_loadunalign_pre, (U& held, T* at), vldas(held, at, site))
UTUTIL_C_AT(asc_loadunalign_pre, (U& held, T* at, AscendC::Reg::AddrReg offset), AscendC::Reg::LoadUnAlignPre(held, at, offset, site))
UTUTIL_C_AT(asc_loadunalign_postupdate, (U& dst, vector_align& held, T* at, AscendC::Reg::AddrReg offset, uint32_t count),
            AscendC::Reg::LoadUnAlign(dst, held, at, offset, count, site))
UTUTIL_C_AT(asc_loadunalign, (U& dst, vector_align& held, T* at), vldus(dst, held, at, site))
UTUTIL_C_AT(asc_loadunalign_postupdate, (U& dst, vector_align& held, T*& at, uint32_t count), vldus(dst, held, at, count, POST_UPDATE, site))
UTUTIL_C_AT(asc_storeunalign, (T* at, vector_align& held, const U& src, uint32_t count), vstus(held, count, src, at, POST_UPDATE, site))
UTUTIL_C_AT(asc_storeunalign_postupdate, (T*& at, vector_align& held, const U& src, uint32_t count), vstus(held, count, src, at, POST_UPDATE, site))
UTUTIL_C_AT(asc_storeunalign_postupdate, (T* at, vector_align& held, const U& src), vstur(held, src, at, POST_UPDATE, site))
UTUTIL_C_AT(asc_storeunalign_post, (T* at, U& held, int32_t offset), vstas(held, at, offset, site))
UTUTIL_C_AT(asc_storeunalign_post, (T* at, U& held), vstar(held, at, site))
UTUTIL_C_AT(asc_storeunalign_post_postupdate, (T*& at, U& held, int32_t step), vstas(held, at, step, POST_UPDATE, site))
#define UTUTIL_C_GATHER(name, raw) \
    UTUTIL_C_REG(name, (typename U, typename T, typename V), (U& dst, T* base, const V& index, UTUTIL_MASKED), raw(dst, base, index, mask, site))
UTUTIL_C_GATHER(asc_gather, vgather2) UTUTIL_C_GATHER(asc_gather_datablock, vgatherb)
UTUTIL_C_REG(asc_gather, (typename U, typename V), (U& dst, const U& src, const V& index), vselr(dst, src, index, site))
UTUTIL_C_REG(asc_scatter, (typename T, typename U, typename V), (T* base, const U& src, const V& index, UTUTIL_MASKED), vscatter(src, base, index, mask, site))

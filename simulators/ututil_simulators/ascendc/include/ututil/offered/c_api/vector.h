// The C API's vector calls on the 910B. Each has a form with strides, which reads the mask, and most have one with a count.
#pragma once

// A counted call leaves its count in the mask register, as the vendor's does.
UTUTIL_OFFER(ututil, Counting)
struct Counting {
    Site site;
    Counting(uint32_t count, Site site) : site(site) { set_mask_count(site), set_vector_mask(0, count, site); }
    ~Counting() { set_mask_norm(site); }
    // The data blocks that a repeat takes of T, beside an operand of U.
    template <typename T, typename U> static constexpr int blocks = sizeof(T) < sizeof(U) ? 8 * sizeof(T) / sizeof(U) / AscendC::ututil_per_byte<T> : 8;
};
#define UTUTIL_C_COUNTED(name, types, operands, ...) \
    UTUTIL_C_CALL(name, types, (UTUTIL_SPREAD operands, uint32_t count), ututil::Counting counting(count, site); name(__VA_ARGS__, site))
#define UTUTIL_C_BLOCKS(T, U) (ututil::Counting::blocks<T, U>)
#define UTUTIL_C_MASKED(Name, params, ...) ututil::call(site, #Name, __VA_ARGS__, 0, repeats, params, UTUTIL_BY_REGISTER)

UTUTIL_C_PLAIN(asc_set_mask_count, (), set_mask_count(site))
UTUTIL_C_PLAIN(asc_set_mask_norm, (), set_mask_norm(site))
UTUTIL_C_PLAIN(asc_set_vector_mask, (uint64_t high, uint64_t low,), set_vector_mask(high, low, site))
UTUTIL_C_PLAIN(asc_set_cmp_mask, (const void* src,), set_cmpmask(src, site))
UTUTIL_C_PLAIN(asc_get_cmp_mask, (void* dst,), get_cmpmask(dst, site))
UTUTIL_C_PLAIN(asc_set_deq_scale, (half scale,), set_deqscale(scale, site))
UTUTIL_C_PLAIN(asc_get_acc_val, (), get_acc_val(site))
UTUTIL_C_PLAIN(asc_get_rsvd_count, (), get_rsvd_cnt(site))
UTUTIL_C_PLAIN(asc_get_vms4_sr, (uint16_t* taken,), AscendC::GetMrgSortResult(taken[0], taken[1], taken[2], taken[3], site))
#define UTUTIL_C_GET_EXTREME(name)                                                      \
    UTUTIL_OFFER(, name) template <typename T> void name(T& value, uint32_t& index, UTUTIL_SITE) { \
        T bits;                                                                         \
        AscendC::GetReduceMaxMinCount(value, bits, site);                               \
        index = AscendC::GetScalarBitcodeValue(bits);                                   \
    }
UTUTIL_C_GET_EXTREME(asc_get_reduce_max_cnt) UTUTIL_C_GET_EXTREME(asc_get_reduce_min_cnt)

#define UTUTIL_C_BINARY(name, Name)                                                                                              \
    UTUTIL_C_CALL(name, (typename T, typename U), (T* dst, U* a, U* b, UTUTIL_BINARY_STRIDES),                                   \
                  UTUTIL_C_MASKED(Name, UTUTIL_BINARY_PARAMS, ututil::local(dst), ututil::local(a), ututil::local(b)))           \
    UTUTIL_C_COUNTED(name, (typename T, typename U), (T* dst, U* a, U* b), dst, a, b, 1, 1, 1, 1, UTUTIL_C_BLOCKS(T, U), UTUTIL_C_BLOCKS(U, T), UTUTIL_C_BLOCKS(U, T))
UTUTIL_C_BINARY(asc_add, Add) UTUTIL_C_BINARY(asc_sub, Sub) UTUTIL_C_BINARY(asc_mul, Mul) UTUTIL_C_BINARY(asc_div, Div)
UTUTIL_C_BINARY(asc_max, Max) UTUTIL_C_BINARY(asc_min, Min) UTUTIL_C_BINARY(asc_and, And) UTUTIL_C_BINARY(asc_or, Or)
UTUTIL_C_BINARY(asc_fma, MulAddDst) UTUTIL_C_BINARY(asc_mul_add, FusedMulAdd) UTUTIL_C_BINARY(asc_mul_add_relu, FusedMulAddRelu)
UTUTIL_C_BINARY(asc_add_relu, AddRelu) UTUTIL_C_BINARY(asc_sub_relu, SubRelu)
UTUTIL_C_BINARY(asc_mul_cast_half2int8, MulCast) UTUTIL_C_BINARY(asc_mul_cast_half2uint8, MulCast)
UTUTIL_C_CALL(asc_select, (typename T), (T* dst, T* a, T* b, UTUTIL_BINARY_STRIDES), vsel(dst, a, b, repeats, dstBlock, aBlock, bBlock, dstRepeat, aRepeat, bRepeat, 0, site))
UTUTIL_C_COUNTED(asc_select, (typename T), (T* dst, T* a, T* b), dst, a, b, 1, 1, 1, 1, 8, 8, 8)

#define UTUTIL_C_WITH_SCALAR(name, ...)                                                                                          \
    UTUTIL_C_CALL(name, (typename T, typename U), (T* dst, U* src, ututil::Plain<U> scalar, UTUTIL_UNARY_STRIDES), __VA_ARGS__)  \
    UTUTIL_C_COUNTED(name, (typename T, typename U), (T* dst, U* src, ututil::Plain<U> scalar), dst, src, scalar, 1, 1, 1, UTUTIL_C_BLOCKS(T, U), UTUTIL_C_BLOCKS(U, T))
#define UTUTIL_C_SCALAR(name, Name, ...) UTUTIL_C_WITH_SCALAR(name, UTUTIL_C_MASKED(Name, UTUTIL_UNARY_PARAMS, ututil::local(dst), ututil::local(src), __VA_ARGS__))
UTUTIL_C_SCALAR(asc_add_scalar, Adds, scalar) UTUTIL_C_SCALAR(asc_sub_scalar, Adds, U(U(0) - scalar)) UTUTIL_C_SCALAR(asc_mul_scalar, Muls, scalar)
UTUTIL_C_SCALAR(asc_max_scalar, Maxs, scalar) UTUTIL_C_SCALAR(asc_min_scalar, Mins, scalar) UTUTIL_C_SCALAR(asc_leakyrelu, LeakyRelu, scalar)
UTUTIL_C_SCALAR(asc_axpy, Axpy, scalar) UTUTIL_C_SCALAR(asc_shiftleft, ShiftLeft, scalar)
UTUTIL_C_WITH_SCALAR(asc_shiftright, vshr(dst, src, scalar, repeats, dstBlock, srcBlock, dstRepeat, srcRepeat, false, site))
UTUTIL_C_WITH_SCALAR(asc_shiftright_round, vshr(dst, src, scalar, repeats, dstBlock, srcBlock, dstRepeat, srcRepeat, true, site))

#define UTUTIL_C_COMPARE(test, TEST)                                                                                             \
    UTUTIL_C_CALL(asc_##test, (typename T, typename U), (T* dst, U* a, U* b, UTUTIL_BINARY_STRIDES),                             \
                  vcmpv_##test(dst, a, b, repeats, dstBlock, aBlock, bBlock, dstRepeat, aRepeat, bRepeat, site))                 \
    UTUTIL_C_CALL(asc_##test, (typename T), (T* a, T* b, UTUTIL_BINARY_STRIDES),                                                 \
                  vcmp_##test(a, b, repeats, dstBlock, aBlock, bBlock, dstRepeat, aRepeat, bRepeat, site))                       \
    UTUTIL_C_SCALAR(asc_##test##_scalar, Compares, scalar, #TEST)
UTUTIL_C_COMPARE(lt, LT) UTUTIL_C_COMPARE(le, LE) UTUTIL_C_COMPARE(gt, GT) UTUTIL_C_COMPARE(ge, GE) UTUTIL_C_COMPARE(eq, EQ) UTUTIL_C_COMPARE(ne, NE)

#define UTUTIL_C_OF_ONE(name, T, U, ...)                                                                                         \
    UTUTIL_C_CALL(name, (typename Any = void), (T* dst, U* src, UTUTIL_UNARY_STRIDES), __VA_ARGS__)                              \
    UTUTIL_C_COUNTED(name, (typename Any = void), (T* dst, U* src), dst, src, 1, 1, 1, UTUTIL_C_BLOCKS(T, U), UTUTIL_C_BLOCKS(U, T))
#define UTUTIL_C_UNARY(name, raw) UTUTIL_C_OF_ONE(name, Any, Any, raw(dst, src, repeats, dstBlock, srcBlock, dstRepeat, srcRepeat, site))
UTUTIL_C_UNARY(asc_abs, vabs) UTUTIL_C_UNARY(asc_exp, vexp) UTUTIL_C_UNARY(asc_log, vln) UTUTIL_C_UNARY(asc_sqrt, vsqrt)
UTUTIL_C_UNARY(asc_rsqrt, vrsqrt) UTUTIL_C_UNARY(asc_rcp, vrec) UTUTIL_C_UNARY(asc_relu, vrelu) UTUTIL_C_UNARY(asc_not, vnot)
UTUTIL_C_UNARY(asc_copy, vcopy)

#define UTUTIL_C_CAST(name, U, T, MODE) UTUTIL_C_OF_ONE(name, T, U, UTUTIL_C_MASKED(Cast, UTUTIL_UNARY_PARAMS, ututil::local(dst), ututil::local(src), "CAST_" #MODE))
#define UTUTIL_C_ROUNDED(name, U, T)                                                                                             \
    UTUTIL_C_CAST(name##_rn, U, T, RINT) UTUTIL_C_CAST(name##_rna, U, T, ROUND) UTUTIL_C_CAST(name##_rd, U, T, FLOOR)            \
    UTUTIL_C_CAST(name##_ru, U, T, CEIL) UTUTIL_C_CAST(name##_rz, U, T, TRUNC)
#define UTUTIL_C_EITHER(name, U, T) UTUTIL_C_CAST(name, U, T, NONE) UTUTIL_C_ROUNDED(name, U, T)
UTUTIL_C_CAST(asc_half2float, half, float, NONE) UTUTIL_C_CAST(asc_bfloat162float, bfloat16_t, float, NONE)
UTUTIL_C_CAST(asc_int42half, AscendC::int4b_t, half, NONE) UTUTIL_C_CAST(asc_int82half, int8_t, half, NONE)
UTUTIL_C_CAST(asc_uint82half, uint8_t, half, NONE) UTUTIL_C_CAST(asc_int162float, int16_t, float, NONE)
UTUTIL_C_CAST(asc_int322int16, int32_t, int16_t, NONE) UTUTIL_C_CAST(asc_int322int64, int32_t, int64_t, NONE)
UTUTIL_C_CAST(asc_int642int32, int64_t, int32_t, NONE) UTUTIL_C_CAST(asc_deq_int322half, int32_t, half, NONE)
UTUTIL_C_CAST(asc_float2half_ro, float, half, ODD)
UTUTIL_C_EITHER(asc_float2half, float, half) UTUTIL_C_EITHER(asc_half2int4, half, AscendC::int4b_t) UTUTIL_C_EITHER(asc_half2int8, half, int8_t)
UTUTIL_C_EITHER(asc_half2uint8, half, uint8_t) UTUTIL_C_EITHER(asc_int162half, int16_t, half) UTUTIL_C_EITHER(asc_int322float, int32_t, float)
UTUTIL_C_ROUNDED(asc_half2int16, half, int16_t) UTUTIL_C_ROUNDED(asc_half2int32, half, int32_t) UTUTIL_C_ROUNDED(asc_bfloat162int32, bfloat16_t, int32_t)
UTUTIL_C_ROUNDED(asc_float2bfloat16, float, bfloat16_t) UTUTIL_C_ROUNDED(asc_float2float, float, float) UTUTIL_C_ROUNDED(asc_float2int16, float, int16_t)
UTUTIL_C_ROUNDED(asc_float2int32, float, int32_t) UTUTIL_C_ROUNDED(asc_float2int64, float, int64_t) UTUTIL_C_ROUNDED(asc_int642float, int64_t, float)

#define UTUTIL_C_REDUCE(name, raw, ...)                                                                                          \
    UTUTIL_C_CALL(name, (typename T), (T* dst, T* src, ututil::Repeats repeats, uint16_t dstRepeat, uint16_t srcBlock, uint16_t srcRepeat), \
                  raw(dst, src, repeats, dstRepeat, srcBlock, srcRepeat, ##__VA_ARGS__, site))                                   \
    UTUTIL_C_COUNTED(name, (typename T), (T* dst, T* src), dst, src, 1, 1, 1, 8)
#define UTUTIL_C_EXTREME(name, raw)                                                                                              \
    UTUTIL_C_REDUCE(name##_value_index, raw, Order_t::VALUE_INDEX) UTUTIL_C_REDUCE(name##_index_value, raw, Order_t::INDEX_VALUE) \
    UTUTIL_C_REDUCE(name##_only_value, raw, Order_t::ONLY_VALUE) UTUTIL_C_REDUCE(name##_only_index, raw, Order_t::ONLY_INDEX)
UTUTIL_C_EXTREME(asc_repeat_reduce_max, vcmax) UTUTIL_C_EXTREME(asc_repeat_reduce_min, vcmin) UTUTIL_C_REDUCE(asc_repeat_reduce_sum, vcadd, false)
UTUTIL_C_REDUCE(asc_datablock_reduce_sum, vcgadd) UTUTIL_C_REDUCE(asc_datablock_reduce_max, vcgmax) UTUTIL_C_REDUCE(asc_datablock_reduce_min, vcgmin)
UTUTIL_C_REDUCE(asc_pair_reduce_sum, vcpadd)

UTUTIL_C_CALL(asc_duplicate, (typename T), (T* dst, ututil::Plain<T> scalar, ututil::Repeats repeats, uint16_t dstBlock, uint16_t dstRepeat),
              vector_dup(dst, scalar, repeats, dstBlock, 1, dstRepeat, 0, site))
UTUTIL_C_COUNTED(asc_duplicate, (typename T), (T* dst, ututil::Plain<T> scalar), dst, scalar, 1, 1, 8)
UTUTIL_C_CALL(asc_gather, (typename T), (T* dst, T* src, uint32_t* offsets, uint16_t dstRepeat, ututil::Repeats repeats),
              vgather(dst, offsets, uint32_t(reinterpret_cast<uint64_t>(src)), dstRepeat, repeats, site))
UTUTIL_C_COUNTED(asc_gather, (typename T), (T* dst, T* src, uint32_t* offsets), dst, src, offsets, 8, 1)
UTUTIL_C_CALL(asc_brcb, (typename T), (T* dst, T* src, uint16_t dstBlock, uint16_t dstRepeat, ututil::Repeats repeats), vbrcb(dst, src, dstBlock, dstRepeat, repeats, site))
UTUTIL_C_CALL(asc_transpose, (typename T), (T* dst, T* src), vtranspose(dst, src, site))
UTUTIL_C_CALL(asc_bitsort, (typename T), (T* dst, T* scores, uint32_t* indices, ututil::Repeats repeats), vbitsort(dst, scores, indices, repeats, site))
UTUTIL_C_CALL(asc_mrgsort4, (typename T),
              (T* dst, T* const* src, ututil::Repeats repeats, uint16_t first, uint16_t second, uint16_t third, uint16_t fourth, bool suspends, uint8_t valid),
              uint16_t lengths[] = {first, second, third, fourth};
              auto list = [&](int i) { return ututil::local(src[valid >> i & 1 ? i : 0]); };
              AscendC::MrgSort(ututil::local(dst), AscendC::MrgSortSrcList<T>(list(0), list(1), list(2), list(3)), {lengths, suspends, valid, repeats}, site))
UTUTIL_C_CALL(asc_reduce, (typename T), (T* dst, T* src, T* bits, uint16_t repeats, uint8_t srcBlock, uint8_t pattern, uint16_t srcRepeat, uint8_t bitsRepeat),
              vreducev2(dst, src, bits, repeats, srcBlock, pattern, srcRepeat, bitsRepeat, site))
UTUTIL_C_PLAIN(asc_set_va_reg, (ub_addr8_t which, const void* addresses,), set_va_reg_sb(which, static_cast<const uint64_t*>(addresses)))
#define UTUTIL_C_TRANSPOSE(bits)                                                                                                            \
    UTUTIL_C_CALL(asc_transto5hd_b##bits, (typename = void), (ub_addr8_t dst, ub_addr8_t src, ututil::Repeats repeats, uint16_t dstRepeat, uint16_t srcRepeat), \
                  scatter_vnchwconv_b##bits(dst, src, repeats, dstRepeat, srcRepeat, site))
UTUTIL_C_TRANSPOSE(16) UTUTIL_C_TRANSPOSE(32)

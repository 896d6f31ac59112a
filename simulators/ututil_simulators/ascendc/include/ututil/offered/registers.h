// The compiler's own register instructions and their constants. Each is one of the Reg:: calls.
#pragma once

#define UTUTIL_RAW_NAME(NAME, ...) UTUTIL_OFFER(, NAME) constexpr auto NAME = __VA_ARGS__;
#define UTUTIL_RAW_MODE(NAME, value) UTUTIL_RAW_NAME(NAME, AscendC::Reg::value)
#define UTUTIL_RAW_TYPE(name, ...) UTUTIL_OFFER(, vector_##name) using vector_##name = AscendC::Reg::__VA_ARGS__;
#define UTUTIL_MASKED const AscendC::Reg::MaskReg& mask
#define UTUTIL_MERGING AscendC::Reg::MaskMergeMode mode = AscendC::Reg::MaskMergeMode::ZEROING, UTUTIL_SITE
#define UTUTIL_REGISTER(U) typename U, typename = typename U::ActualT
#define UTUTIL_AS_ELEMENT(U, scalar) AscendC::Reg::ElementOf<U>(scalar)

UTUTIL_RAW_TYPE(bool, MaskReg) UTUTIL_RAW_TYPE(align, UnalignReg) UTUTIL_RAW_TYPE(address, AddrReg)
UTUTIL_RAW_TYPE(s8, RegTensor<int8_t>) UTUTIL_RAW_TYPE(s16, RegTensor<int16_t>) UTUTIL_RAW_TYPE(s32, RegTensor<int32_t>)
UTUTIL_RAW_TYPE(u8, RegTensor<uint8_t>) UTUTIL_RAW_TYPE(u16, RegTensor<uint16_t>) UTUTIL_RAW_TYPE(u32, RegTensor<uint32_t>)
UTUTIL_RAW_TYPE(s64, RegTensor<int64_t>) UTUTIL_RAW_TYPE(u64, RegTensor<uint64_t>)
UTUTIL_RAW_TYPE(f16, RegTensor<half>) UTUTIL_RAW_TYPE(bf16, RegTensor<bfloat16_t>) UTUTIL_RAW_TYPE(f32, RegTensor<float>)
UTUTIL_RAW_TYPE(f8e4m3, RegTensor<fp8_e4m3fn_t>) UTUTIL_RAW_TYPE(f8e5m2, RegTensor<fp8_e5m2_t>) UTUTIL_RAW_TYPE(f8e8m0, RegTensor<fp8_e8m0_t>)
UTUTIL_RAW_TYPE(f4e2m1x2, RegTensor<fp4x2_e2m1_t>) UTUTIL_RAW_TYPE(f4e1m2x2, RegTensor<fp4x2_e1m2_t>)
UTUTIL_RAW_TYPE(hif8, RegTensor<hifloat8_t>) UTUTIL_RAW_TYPE(s4x2, RegTensor<int4x2_t>)

UTUTIL_RAW_MODE(POST_UPDATE, PostLiteral::POST_MODE_UPDATE)
UTUTIL_RAW_MODE(MODE_ZEROING, MaskMergeMode::ZEROING) UTUTIL_RAW_MODE(MODE_MERGING, MaskMergeMode::MERGING)
UTUTIL_RAW_MODE(MODE_UNKNOWN, MaskMergeMode::UNKNOWN)
UTUTIL_RAW_MODE(MODE_STORED, GatherMaskMode::STORE_REG) UTUTIL_RAW_MODE(MODE_NO_STORED, GatherMaskMode::NO_STORE_REG)
UTUTIL_RAW_MODE(LOWER, HighLowPart::LOWEST) UTUTIL_RAW_MODE(HIGHER, HighLowPart::HIGHEST)
UTUTIL_RAW_MODE(POS_LOWEST, HighLowPart::LOWEST) UTUTIL_RAW_MODE(POS_HIGHEST, HighLowPart::HIGHEST)
UTUTIL_RAW_MODE(INC_ORDER, IndexOrder::INCREASE_ORDER) UTUTIL_RAW_MODE(DEC_ORDER, IndexOrder::DECREASE_ORDER)
UTUTIL_RAW_MODE(RS_ENABLE, SatMode::SAT) UTUTIL_RAW_MODE(RS_DISABLE, SatMode::NO_SAT)
UTUTIL_RAW_MODE(PART_EVEN, RegLayout::ZERO) UTUTIL_RAW_MODE(PART_ODD, RegLayout::ONE)
UTUTIL_RAW_MODE(PART_P0, RegLayout::ZERO) UTUTIL_RAW_MODE(PART_P1, RegLayout::ONE)
UTUTIL_RAW_MODE(PART_P2, RegLayout::TWO) UTUTIL_RAW_MODE(PART_P3, RegLayout::THREE)
UTUTIL_RAW_MODE(ROUND_R, RoundMode::CAST_RINT) UTUTIL_RAW_MODE(ROUND_A, RoundMode::CAST_ROUND) UTUTIL_RAW_MODE(ROUND_F, RoundMode::CAST_FLOOR)
UTUTIL_RAW_MODE(ROUND_C, RoundMode::CAST_CEIL) UTUTIL_RAW_MODE(ROUND_Z, RoundMode::CAST_TRUNC) UTUTIL_RAW_MODE(ROUND_O, RoundMode::CAST_ODD)
UTUTIL_RAW_MODE(ROUND_H, RoundMode::CAST_HYBRID)

// Masks.

#define UTUTIL_RAW_PATTERN(NAME) UTUTIL_RAW_MODE(PAT_##NAME, MaskPattern::NAME)
UTUTIL_RAW_PATTERN(ALL) UTUTIL_RAW_PATTERN(ALLF) UTUTIL_RAW_PATTERN(H) UTUTIL_RAW_PATTERN(Q) UTUTIL_RAW_PATTERN(M3) UTUTIL_RAW_PATTERN(M4)
UTUTIL_RAW_PATTERN(VL1) UTUTIL_RAW_PATTERN(VL2) UTUTIL_RAW_PATTERN(VL3) UTUTIL_RAW_PATTERN(VL4) UTUTIL_RAW_PATTERN(VL8)
UTUTIL_RAW_PATTERN(VL16) UTUTIL_RAW_PATTERN(VL32) UTUTIL_RAW_PATTERN(VL64) UTUTIL_RAW_PATTERN(VL128)

#define UTUTIL_RAW_PATTERNED(name, bits)                                                    \
    UTUTIL_OFFER(, name) inline vector_bool name(AscendC::Reg::MaskPattern pattern, UTUTIL_SITE) { \
        vector_bool mask(site);                                                             \
        ututil::call(site, "Reg::CreateMask", mask, 2048 / bits, pattern);                  \
        return mask;                                                                        \
    }
#define UTUTIL_RAW_MASK_PAIRS(name, Name, bits) \
    UTUTIL_OFFER(, name)                        \
    inline void name(vector_bool& dst0, vector_bool& dst1, const vector_bool& a, const vector_bool& b, UTUTIL_SITE) UTUTIL_REG(Name, dst0, dst1, a, b, bits / 8)
#define UTUTIL_RAW_WIDTH(bits)                                                                                  \
    UTUTIL_RAW_PATTERNED(pset_b##bits, bits) UTUTIL_RAW_PATTERNED(pge_b##bits, bits)                            \
    UTUTIL_RAW_MASK_PAIRS(pintlv_b##bits, Interleave, bits) UTUTIL_RAW_MASK_PAIRS(pdintlv_b##bits, DeInterleave, bits) \
    UTUTIL_OFFER(, plt_b##bits) inline vector_bool plt_b##bits(uint32_t& remaining, AscendC::Reg::PostLiteral, UTUTIL_SITE) { \
        return AscendC::Reg::UpdateMask<uint##bits##_t>(remaining, site);                                       \
    }
UTUTIL_RAW_WIDTH(8) UTUTIL_RAW_WIDTH(16) UTUTIL_RAW_WIDTH(32)

#define UTUTIL_RAW_LOGIC(name, Name) \
    UTUTIL_OFFER(, name) inline void name(vector_bool& dst, const vector_bool& a, const vector_bool& b, UTUTIL_MASKED, UTUTIL_MERGING) UTUTIL_REG(Name, dst, mask, mode, a, b)
UTUTIL_RAW_LOGIC(pand, And) UTUTIL_RAW_LOGIC(por, Or) UTUTIL_RAW_LOGIC(pxor, Xor)
UTUTIL_OFFER(, pnot) inline void pnot(vector_bool& dst, const vector_bool& src, UTUTIL_MASKED, UTUTIL_MERGING) UTUTIL_REG(Not, dst, mask, mode, src)
UTUTIL_OFFER(, psel) inline void psel(vector_bool& dst, const vector_bool& a, const vector_bool& b, UTUTIL_MASKED, UTUTIL_SITE) UTUTIL_REG(Select, dst, mask, a, b)
#define UTUTIL_RAW_MOVE(name)                                                                                  \
    UTUTIL_OFFER(, name)                                                                                       \
    template <typename U> void name(U& dst, const U& src, UTUTIL_SITE) UTUTIL_REG(Move, dst, src)              \
    template <typename U> void name(U& dst, const U& src, UTUTIL_MASKED, UTUTIL_MERGING) UTUTIL_REG(Move, dst, src, mask, mode)
UTUTIL_RAW_MOVE(pmov) UTUTIL_RAW_MOVE(vmov)
#define UTUTIL_RAW_HALVES(name, Name) \
    UTUTIL_OFFER(, name) template <typename U, typename V> void name(U& dst, const V& src, AscendC::Reg::HighLowPart part, UTUTIL_MERGING) UTUTIL_REG(Name, dst, src, part)
UTUTIL_RAW_HALVES(ppack, Pack) UTUTIL_RAW_HALVES(punpack, UnPack) UTUTIL_RAW_HALVES(vpack, Pack) UTUTIL_RAW_HALVES(vunpack, UnPack)

// Computing.

#define UTUTIL_RAW_1(name, Name) UTUTIL_RAW_OF_ONE(name, Name, dst, mask, mode, a)
#define UTUTIL_RAW_2(name, Name) UTUTIL_RAW_OF_TWO(name, Name, dst, mask, mode, a, b)
#define UTUTIL_RAW_S(name, Name) UTUTIL_RAW_OF_TWO(name, Name, dst, mask, mode, a, UTUTIL_AS_ELEMENT(U, b))
#define UTUTIL_FLUSHING ututil::keyword("subnormals", false)
#define UTUTIL_RAW_OF_ONE(name, Name, ...) \
    UTUTIL_OFFER(, name) template <UTUTIL_REGISTER(U)> void name(U& dst, const U& a, UTUTIL_MASKED, UTUTIL_MERGING) UTUTIL_REG(Name, __VA_ARGS__)
#define UTUTIL_RAW_OF_TWO(name, Name, ...) \
    UTUTIL_OFFER(, name) template <UTUTIL_REGISTER(U), typename V> void name(U& dst, const U& a, const V& b, UTUTIL_MASKED, UTUTIL_MERGING) UTUTIL_REG(Name, __VA_ARGS__)
UTUTIL_RAW_1(vabs, Abs) UTUTIL_RAW_1(vneg, Neg) UTUTIL_RAW_1(vrelu, Relu) UTUTIL_RAW_1(vnot, Not)
UTUTIL_RAW_2(vadd, Add) UTUTIL_RAW_2(vsub, Sub) UTUTIL_RAW_2(vmul, Mul) UTUTIL_RAW_2(vmax, Max) UTUTIL_RAW_2(vmin, Min)
UTUTIL_RAW_2(vand, And) UTUTIL_RAW_2(vor, Or) UTUTIL_RAW_2(vxor, Xor) UTUTIL_RAW_2(vshl, ShiftLeft) UTUTIL_RAW_2(vshr, ShiftRight)
UTUTIL_RAW_2(vmula, MulAddDst) UTUTIL_RAW_2(vmadd, MulDstAdd) UTUTIL_RAW_2(vabsdif, AbsSub) UTUTIL_RAW_2(vprelu, Prelu)
UTUTIL_RAW_S(vadds, Adds) UTUTIL_RAW_S(vmuls, Muls) UTUTIL_RAW_S(vmaxs, Maxs) UTUTIL_RAW_S(vmins, Mins)
UTUTIL_RAW_S(vaxpy, Axpy) UTUTIL_RAW_S(vlrelu, LeakyRelu)
UTUTIL_RAW_OF_TWO(vshls, ShiftLefts, dst, mask, mode, a, static_cast<int16_t>(b))
UTUTIL_RAW_OF_TWO(vshrs, ShiftRights, dst, mask, mode, a, static_cast<int16_t>(b))
UTUTIL_RAW_OF_ONE(vexp, Exp, dst, mask, mode, a, UTUTIL_FLUSHING)
UTUTIL_RAW_OF_ONE(vln, Ln, dst, mask, mode, a, UTUTIL_FLUSHING)
UTUTIL_RAW_OF_ONE(vsqrt, Sqrt, dst, mask, mode, a, UTUTIL_FLUSHING)
UTUTIL_RAW_OF_TWO(vdiv, Div, dst, mask, mode, a, b, UTUTIL_FLUSHING)
UTUTIL_RAW_OF_TWO(vsel, Select, dst, mask, a, b)

#define UTUTIL_RAW_SUM(name, Name, KIND) \
    UTUTIL_OFFER(, name) template <UTUTIL_REGISTER(U), typename V> void name(U& dst, const V& src, UTUTIL_MASKED, UTUTIL_MERGING) UTUTIL_REG(Name, dst, src, mask, AscendC::ReduceType::KIND)
UTUTIL_RAW_SUM(vcadd, Reduce, SUM) UTUTIL_RAW_SUM(vcmax, Reduce, MAX) UTUTIL_RAW_SUM(vcmin, Reduce, MIN) UTUTIL_RAW_SUM(vcpadd, PairReduceElem, SUM)
UTUTIL_RAW_SUM(vcgadd, ReduceDataBlock, SUM) UTUTIL_RAW_SUM(vcgmax, ReduceDataBlock, MAX) UTUTIL_RAW_SUM(vcgmin, ReduceDataBlock, MIN)

#define UTUTIL_RAW_TEST(name, TEST)                                                                                    \
    UTUTIL_OFFER(, vcmp_##name) template <typename U>                                                                  \
    void vcmp_##name(vector_bool& dst, const U& a, const U& b, UTUTIL_MASKED, UTUTIL_SITE) UTUTIL_REG(Compare, dst, mask, AscendC::CMPMODE::TEST, a, b) \
    UTUTIL_OFFER(, vcmps_##name) template <typename U, typename S>                                                     \
    void vcmps_##name(vector_bool& dst, const U& a, S b, UTUTIL_MASKED, UTUTIL_SITE) UTUTIL_REG(Compares, dst, mask, AscendC::CMPMODE::TEST, a, UTUTIL_AS_ELEMENT(U, b))
UTUTIL_RAW_TEST(eq, EQ) UTUTIL_RAW_TEST(ne, NE) UTUTIL_RAW_TEST(lt, LT) UTUTIL_RAW_TEST(le, LE) UTUTIL_RAW_TEST(gt, GT) UTUTIL_RAW_TEST(ge, GE)

#define UTUTIL_RAW_CARRY(name, Name)                                                                                   \
    UTUTIL_OFFER(, name) template <typename U>                                                                         \
    void name(vector_bool& carry, U& dst, const U& a, const U& b, UTUTIL_MASKED, UTUTIL_SITE) UTUTIL_REG(Name, dst, carry, mask, a, b) \
    UTUTIL_OFFER(, name##s) template <typename U>                                                                      \
    void name##s(vector_bool& carry, U& dst, const U& a, const U& b, const vector_bool& carried, UTUTIL_MASKED, UTUTIL_SITE) \
        UTUTIL_REG(Name, dst, carry, mask, a, b, carried)
UTUTIL_RAW_CARRY(vaddc, AddC) UTUTIL_RAW_CARRY(vsubc, SubC)
UTUTIL_OFFER(, vmull) template <typename U> void vmull(U& low, U& high, const U& a, const U& b, UTUTIL_MASKED, UTUTIL_SITE) UTUTIL_REG(Mull, low, high, mask, a, b)

// A conversion takes the options that its pair of types has, and they are told apart by their types.
UTUTIL_OFFER(ututil, CastOption)
struct CastOption : AscendC::Reg::CastTrait {
    CastOption() = default;
    CastOption(AscendC::Reg::RegLayout layout) { layoutMode = layout; }
    CastOption(AscendC::Reg::SatMode saturation) { satMode = saturation; }
    CastOption(AscendC::Reg::MaskMergeMode merging) { mrgMode = merging; }
    CastOption(AscendC::RoundMode rounding) { roundMode = rounding; }
    template <typename T> void take(const CastOption& other, T CastTrait::*field) {
        if (other.*field != T::UNKNOWN) this->*field = other.*field;
    }
    CastOption operator|(CastOption other) const {
        other.take(*this, &CastTrait::layoutMode), other.take(*this, &CastTrait::satMode);
        other.take(*this, &CastTrait::mrgMode), other.take(*this, &CastTrait::roundMode);
        return other;
    }
};
UTUTIL_OFFER(, vcvt)
template <typename U, typename V>
void vcvt(U& dst, const V& src, UTUTIL_MASKED, ututil::CastOption a = {}, ututil::CastOption b = {}, ututil::CastOption c = {},
          ututil::CastOption d = {}, UTUTIL_SITE) {
    ututil::CastOption how = a | b | c | d;
    UTUTIL_REG(Cast, dst, mask, how.mrgMode, src, how.layoutMode, how.satMode, how.roundMode)
}
UTUTIL_OFFER(, vtrc)
template <typename U> void vtrc(U& dst, const U& src, AscendC::RoundMode rounding, UTUTIL_MASKED, UTUTIL_MERGING) UTUTIL_REG(Truncate, dst, mask, mode, src, rounding)
UTUTIL_OFFER(, vexpdif)
template <typename U, typename V>
void vexpdif(U& dst, const V& a, const V& b, UTUTIL_MASKED, AscendC::Reg::RegLayout part, UTUTIL_MERGING) UTUTIL_REG(ExpSub, dst, mask, mode, a, b, part)
UTUTIL_OFFER(, vmulscvt)
template <typename U, typename V, typename S>
void vmulscvt(U& dst, const V& src, S factor, UTUTIL_MASKED, AscendC::Reg::RegLayout part, UTUTIL_SITE) UTUTIL_REG(MulsCast, dst, mask, src, UTUTIL_AS_ELEMENT(V, factor), part)

// Filling and rearranging.

UTUTIL_OFFER(, vbr) template <typename U, typename S> void vbr(U& dst, S value, UTUTIL_SITE) UTUTIL_REG(Duplicate, dst, UTUTIL_AS_ELEMENT(U, value))
UTUTIL_OFFER(, vdup)
template <typename U, typename S> void vdup(U& dst, S value, UTUTIL_MASKED, UTUTIL_MERGING) UTUTIL_REG(Duplicate, dst, UTUTIL_AS_ELEMENT(U, value), mask, mode)
template <typename U> void vdup(U& dst, const U& src, UTUTIL_MASKED, AscendC::Reg::HighLowPart lane, UTUTIL_MERGING) UTUTIL_REG(Duplicate, dst, src, mask, mode, lane)
UTUTIL_OFFER(, vci)
template <typename U, typename S> void vci(U& dst, S start, AscendC::Reg::IndexOrder order = {}, UTUTIL_SITE) UTUTIL_REG(Arange, dst, UTUTIL_AS_ELEMENT(U, start), order)
UTUTIL_OFFER(, vintlv) template <typename U> void vintlv(U& dst0, U& dst1, const U& a, const U& b, UTUTIL_SITE) UTUTIL_REG(Interleave, dst0, dst1, a, b)
UTUTIL_OFFER(, vdintlv) template <typename U> void vdintlv(U& dst0, U& dst1, const U& a, const U& b, UTUTIL_SITE) UTUTIL_REG(DeInterleave, dst0, dst1, a, b)
UTUTIL_OFFER(, vselr) template <typename U, typename V> void vselr(U& dst, const U& src, const V& index, UTUTIL_SITE) UTUTIL_REG(Gather, dst, src, index)
UTUTIL_OFFER(, vsqz)
template <typename U> void vsqz(U& dst, const U& src, UTUTIL_MASKED, AscendC::Reg::GatherMaskMode store = {}, UTUTIL_SITE) UTUTIL_REG(Squeeze, dst, src, mask, store)
UTUTIL_OFFER(, vusqz) template <typename U> void vusqz(U& dst, UTUTIL_MASKED, UTUTIL_SITE) UTUTIL_REG(Unsqueeze, dst, mask)

// Loads and stores. An offset counts elements, or bytes for a mask; with POST_UPDATE it moves the pointer afterwards.

UTUTIL_OFFER(ututil, Distribution)
struct Distribution { const char* mode; };
#define UTUTIL_RAW_DISTRIBUTION(NAME, KNOWN) UTUTIL_RAW_NAME(NAME, ututil::Distribution{"DIST_" #KNOWN})
#define UTUTIL_RAW_B8_B16(NAME, KNOWN) UTUTIL_RAW_DISTRIBUTION(NAME##_B8, KNOWN##_B8) UTUTIL_RAW_DISTRIBUTION(NAME##_B16, KNOWN##_B16)
#define UTUTIL_RAW_B16_B32(NAME, KNOWN) UTUTIL_RAW_DISTRIBUTION(NAME##_B16, KNOWN##_B16) UTUTIL_RAW_DISTRIBUTION(NAME##_B32, KNOWN##_B32)
#define UTUTIL_RAW_WIDTHS(NAME, KNOWN) UTUTIL_RAW_DISTRIBUTION(NAME##_B8, KNOWN##_B8) UTUTIL_RAW_B16_B32(NAME, KNOWN)
UTUTIL_RAW_DISTRIBUTION(NORM, NORM) UTUTIL_RAW_DISTRIBUTION(BLK, BLK) UTUTIL_RAW_DISTRIBUTION(US, US) UTUTIL_RAW_DISTRIBUTION(DS, DS)
UTUTIL_RAW_DISTRIBUTION(PK, PACK) UTUTIL_RAW_DISTRIBUTION(PK_B64, PACK_B64) UTUTIL_RAW_DISTRIBUTION(PK4_B32, PACK4_B32)
UTUTIL_RAW_DISTRIBUTION(UNPK4_B8, UNPACK4_B8)
UTUTIL_RAW_WIDTHS(NORM, NORM) UTUTIL_RAW_WIDTHS(BRC, BRC) UTUTIL_RAW_WIDTHS(UNPK, UNPACK) UTUTIL_RAW_WIDTHS(ONEPT, FIRST_ELEMENT)
UTUTIL_RAW_WIDTHS(INTLV, INTLV) UTUTIL_RAW_WIDTHS(DINTLV, DINTLV)
UTUTIL_RAW_B8_B16(US, US) UTUTIL_RAW_B8_B16(DS, DS) UTUTIL_RAW_B16_B32(E2B, E2B) UTUTIL_RAW_B16_B32(PK, PACK)

#define UTUTIL_POST AscendC::Reg::PostLiteral
#define UTUTIL_STEPPED(at, bytes) AscendC::Reg::ututil_step<UTUTIL_POST::POST_MODE_UPDATE>(at, bytes)
#define UTUTIL_RAW_ACCESS(name, Name, unit, before, after, ...)                                                        \
    template <typename U, typename T>                                                                                  \
    void name(UTUTIL_SPREAD before, T* at, int32_t offset, ututil::Distribution how, UTUTIL_SPREAD after UTUTIL_SITE)  \
        UTUTIL_REG(Name, ututil::pointer(at, offset * int64_t(unit)), how.mode, __VA_ARGS__)                           \
    template <typename U, typename T>                                                                                  \
    void name(UTUTIL_SPREAD before, T*& at, int32_t step, ututil::Distribution how, UTUTIL_SPREAD after UTUTIL_POST, UTUTIL_SITE) \
        UTUTIL_REG(Name, UTUTIL_STEPPED(at, step * int64_t(unit)), how.mode, __VA_ARGS__)
UTUTIL_OFFER(, vlds)
UTUTIL_RAW_ACCESS(vlds, LoadAlign, sizeof(T), (U& dst), (), dst)
UTUTIL_RAW_ACCESS(vlds, LoadAlign, sizeof(T), (U& even, U& odd), (), even, odd)
UTUTIL_OFFER(, vsts)
UTUTIL_RAW_ACCESS(vsts, StoreAlign, sizeof(T), (const U& src), (UTUTIL_MASKED,), src, mask)
UTUTIL_RAW_ACCESS(vsts, StoreAlign, sizeof(T), (const U& even, const U& odd), (UTUTIL_MASKED,), even, odd)
UTUTIL_OFFER(, plds) UTUTIL_RAW_ACCESS(plds, LoadAlign, 1, (U& dst), (), dst)
UTUTIL_OFFER(, psts) UTUTIL_RAW_ACCESS(psts, StoreAlign, 1, (const U& src), (), src)

// `strides` has the pitch of the data blocks in its high 16 bits, and the pointer's step in the low.
#define UTUTIL_RAW_BLOCKS(name, Name)                                                                                  \
    UTUTIL_OFFER(, name)                                                                                               \
    template <typename U, typename T> void name(U& data, T* at, uint32_t strides, UTUTIL_MASKED, UTUTIL_SITE)          \
        UTUTIL_REG(Name, ututil::pointer(at, (strides & 0xFFFF) * 32), strides >> 16, data, mask)                      \
    template <typename U, typename T> void name(U& data, T*& at, uint32_t strides, UTUTIL_MASKED, UTUTIL_POST, UTUTIL_SITE) \
        UTUTIL_REG(Name, UTUTIL_STEPPED(at, (strides & 0xFFFF) * 32), strides >> 16, data, mask)
UTUTIL_RAW_BLOCKS(vsldb, LoadAlign) UTUTIL_RAW_BLOCKS(vsstb, StoreAlign)

#define UTUTIL_RAW_INDEXED(name, Name, ...) \
    UTUTIL_OFFER(, name) template <typename U, typename T, typename V> void name(U& data, T* base, const V& index, UTUTIL_MASKED, UTUTIL_SITE) UTUTIL_REG(Name, __VA_ARGS__, index, mask)
UTUTIL_RAW_INDEXED(vgather2, Gather, data, ututil::pointer(base))
UTUTIL_RAW_INDEXED(vgatherb, GatherB, data, ututil::pointer(base))
UTUTIL_RAW_INDEXED(vscatter, Scatter, ututil::pointer(base), data)

UTUTIL_OFFER(, vldas) template <typename T> void vldas(vector_align& held, T* src, UTUTIL_SITE) { AscendC::Reg::LoadUnAlignPre(held, src, {}, site); }
UTUTIL_OFFER(, vldus)
template <typename U, typename T> void vldus(U& dst, vector_align& held, T* src, UTUTIL_SITE) { AscendC::Reg::LoadUnAlign(dst, held, src, site); }
template <typename U, typename T> void vldus(U& dst, vector_align& held, T*& src, uint32_t step, UTUTIL_POST, UTUTIL_SITE) {
    AscendC::Reg::LoadUnAlign(dst, held, src, step, site);
}
UTUTIL_OFFER(, vstus)
template <typename U, typename T> void vstus(vector_align& held, uint32_t count, U& src, T*& dst, UTUTIL_POST, UTUTIL_SITE) {
    AscendC::Reg::StoreUnAlign(dst, src, held, count, site);
}
UTUTIL_OFFER(, vstas)
template <typename T> void vstas(vector_align& held, T* dst, int32_t offset, UTUTIL_SITE) UTUTIL_REG(StoreUnAlignPost, held, ututil::pointer(dst, offset * int64_t(sizeof(T))))
template <typename T> void vstas(vector_align& held, T*& dst, int32_t step, UTUTIL_POST, UTUTIL_SITE) { AscendC::Reg::StoreUnAlignPost(dst, held, step, site); }
UTUTIL_OFFER(, vstur)
template <typename U, typename T> void vstur(vector_align& held, U& src, T* dst, UTUTIL_POST, UTUTIL_SITE) { AscendC::Reg::StoreUnAlign(dst, src, held, site); }
UTUTIL_OFFER(, vstar) template <typename T> void vstar(vector_align& held, T* dst, UTUTIL_SITE) { AscendC::Reg::StoreUnAlignPost(dst, held, site); }

UTUTIL_OFFER(ututil, MemoryOrder)
struct MemoryOrder { AscendC::Reg::MemType first, second; };
#define UTUTIL_RAW_ORDER(NAME, FIRST, SECOND) UTUTIL_RAW_NAME(NAME, ututil::MemoryOrder{AscendC::Reg::MemType::FIRST, AscendC::Reg::MemType::SECOND})
UTUTIL_RAW_ORDER(VV_ALL, VEC_ALL, VEC_ALL) UTUTIL_RAW_ORDER(VS_ALL, VEC_ALL, SCALAR_ALL) UTUTIL_RAW_ORDER(SV_ALL, SCALAR_ALL, VEC_ALL)
UTUTIL_RAW_ORDER(VST_VLD, VEC_STORE, VEC_LOAD) UTUTIL_RAW_ORDER(VLD_VST, VEC_LOAD, VEC_STORE) UTUTIL_RAW_ORDER(VST_VST, VEC_STORE, VEC_STORE)
UTUTIL_RAW_ORDER(VST_LD, VEC_STORE, SCALAR_LOAD) UTUTIL_RAW_ORDER(VLD_ST, VEC_LOAD, SCALAR_STORE) UTUTIL_RAW_ORDER(VST_ST, VEC_STORE, SCALAR_STORE)
UTUTIL_RAW_ORDER(ST_VLD, SCALAR_STORE, VEC_LOAD) UTUTIL_RAW_ORDER(LD_VST, SCALAR_LOAD, VEC_STORE) UTUTIL_RAW_ORDER(ST_VST, SCALAR_STORE, VEC_STORE)
UTUTIL_OFFER(, mem_bar) inline void mem_bar(ututil::MemoryOrder order, UTUTIL_SITE) UTUTIL_REG(LocalMemBar, order.first, order.second)

// Kernels call LoadAlign<...>(reg, ...) without Reg::. In C++17, GCC reads that as a call only if it sees some template of the name.
#ifndef __clang__
#define UTUTIL_FOUND_BY_ARGUMENTS(Name) UTUTIL_OFFER(, Name) template <typename T> void Name(typename T::ututil_never);
UTUTIL_FOUND_BY_ARGUMENTS(LoadAlign) UTUTIL_FOUND_BY_ARGUMENTS(StoreAlign) UTUTIL_FOUND_BY_ARGUMENTS(LoadUnAlign)
UTUTIL_FOUND_BY_ARGUMENTS(StoreUnAlign) UTUTIL_FOUND_BY_ARGUMENTS(StoreUnAlignPost) UTUTIL_FOUND_BY_ARGUMENTS(DataCopyUnAlign)
UTUTIL_FOUND_BY_ARGUMENTS(DataCopyUnAlignPost) UTUTIL_FOUND_BY_ARGUMENTS(DataCopyGather) UTUTIL_FOUND_BY_ARGUMENTS(DataCopyScatter)
UTUTIL_FOUND_BY_ARGUMENTS(ShiftLefts) UTUTIL_FOUND_BY_ARGUMENTS(ShiftRights) UTUTIL_FOUND_BY_ARGUMENTS(Mula)
UTUTIL_FOUND_BY_ARGUMENTS(MulDstAdd) UTUTIL_FOUND_BY_ARGUMENTS(Pack) UTUTIL_FOUND_BY_ARGUMENTS(UnPack)
UTUTIL_FOUND_BY_ARGUMENTS(MaskPack) UTUTIL_FOUND_BY_ARGUMENTS(MaskUnPack) UTUTIL_FOUND_BY_ARGUMENTS(MaskInterleave)
UTUTIL_FOUND_BY_ARGUMENTS(MaskDeInterleave) UTUTIL_FOUND_BY_ARGUMENTS(Squeeze) UTUTIL_FOUND_BY_ARGUMENTS(Reduce)
UTUTIL_FOUND_BY_ARGUMENTS(Histograms) UTUTIL_FOUND_BY_ARGUMENTS(Move)
#endif

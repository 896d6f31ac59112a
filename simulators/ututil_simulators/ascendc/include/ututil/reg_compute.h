// Instructions between registers. Element types come from the registers, so most template arguments go unnamed.
#pragma once

#include "ascend950.h"
#include "reg_types.h"

namespace AscendC::Reg {

#define UTUTIL_REG(Name, ...) { ututil::call(site, "Reg::" #Name, __VA_ARGS__); }
#define UTUTIL_ANY typename = DefaultType
#define UTUTIL_MERGE MaskMergeMode mode = MaskMergeMode::ZEROING
#define UTUTIL_MASK const MaskReg& mask, UTUTIL_SITE
template <typename Register> using ElementOf = ututil::RegisterScalar<typename Register::ActualT>;

#define UTUTIL_REG_UNARY(Name) \
    template <UTUTIL_ANY, UTUTIL_MERGE, typename U> void Name(U& dst, U& src, UTUTIL_MASK) UTUTIL_REG(Name, dst, mask, mode, src)
#define UTUTIL_REG_BINARY_AS(Spelling, Name) \
    template <UTUTIL_ANY, UTUTIL_MERGE, typename U> void Spelling(U& dst, U& a, U& b, UTUTIL_MASK) UTUTIL_REG(Name, dst, mask, mode, a, b)
#define UTUTIL_REG_BINARY(Name) UTUTIL_REG_BINARY_AS(Name, Name)
#define UTUTIL_REG_SCALAR(Name)                                    \
    template <UTUTIL_ANY, typename S, UTUTIL_MERGE, typename U>    \
    void Name(U& dst, U& src, S scalar, UTUTIL_MASK) UTUTIL_REG(Name, dst, mask, mode, src, ElementOf<U>(scalar))
#define UTUTIL_REG_SHIFT(Name)                                                                            \
    template <UTUTIL_ANY, UTUTIL_ANY, UTUTIL_MERGE, typename U, typename V>                               \
    void Name(U& dst, U& src, V& distances, UTUTIL_MASK) UTUTIL_REG(Name, dst, mask, mode, src, distances) \
    template <UTUTIL_ANY, typename S, UTUTIL_MERGE, typename U>                                           \
    void Name##s(U& dst, U& src, S distance, UTUTIL_MASK) UTUTIL_REG(Name##s, dst, mask, mode, src, static_cast<int16_t>(distance))

UTUTIL_REG_UNARY(Abs) UTUTIL_REG_UNARY(Neg) UTUTIL_REG_UNARY(Relu) UTUTIL_REG_UNARY(Not)
UTUTIL_REG_BINARY(Add) UTUTIL_REG_BINARY(Sub) UTUTIL_REG_BINARY(Mul) UTUTIL_REG_BINARY(Max) UTUTIL_REG_BINARY(Min)
UTUTIL_REG_BINARY(And) UTUTIL_REG_BINARY(Or) UTUTIL_REG_BINARY(Xor) UTUTIL_REG_BINARY(Prelu)
UTUTIL_REG_BINARY(AbsSub) UTUTIL_REG_BINARY(MulAddDst) UTUTIL_REG_BINARY(MulDstAdd)
UTUTIL_REG_BINARY_AS(Mula, MulAddDst) UTUTIL_REG_BINARY_AS(FusedAbsSub, AbsSub) UTUTIL_REG_BINARY_AS(FusedMulDstAdd, MulDstAdd)
UTUTIL_REG_SCALAR(Adds) UTUTIL_REG_SCALAR(Muls) UTUTIL_REG_SCALAR(Maxs) UTUTIL_REG_SCALAR(Mins)
UTUTIL_REG_SCALAR(LeakyRelu) UTUTIL_REG_SCALAR(Axpy)
UTUTIL_REG_SHIFT(ShiftLeft) UTUTIL_REG_SHIFT(ShiftRight)

// The modulus of complex numbers.
template <UTUTIL_ANY, UTUTIL_ANY, UTUTIL_MERGE, typename U, typename V, typename = std::enable_if_t<!std::is_same_v<U, V>>>
void Abs(U& dst, V& src, UTUTIL_MASK) UTUTIL_REG(Abs, dst, mask, mode, src)

// These take either a MaskMergeMode or a pointer to a struct that also tells whether subnormal numbers are kept.
using AscendC::DivAlgo, AscendC::ExpAlgo, AscendC::LnAlgo, AscendC::SqrtAlgo;
using AscendC::Log10Algo, AscendC::Log2Algo, AscendC::LogAlgo;
struct DivSpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    bool precisionMode = false;
    DivAlgo algo = DivAlgo::INTRINSIC;
    constexpr bool keeps_subnormals() const { return algo == DivAlgo::PRECISION_0ULP_FTZ_FALSE || algo == DivAlgo::PRECISION_1ULP_FTZ_FALSE; }
};
struct SqrtSpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    bool precisionMode = false;
    SqrtAlgo algo = SqrtAlgo::INTRINSIC;
    constexpr bool keeps_subnormals() const { return precisionMode || (algo != SqrtAlgo::INTRINSIC && algo != SqrtAlgo::PRECISION_1ULP_FTZ_TRUE); }
};
constexpr MaskMergeMode ututil_merge(MaskMergeMode mode) { return mode; }
constexpr bool ututil_subnormals(MaskMergeMode) { return false; }
template <typename Mode> constexpr MaskMergeMode ututil_merge(const Mode* mode) { return mode->mrgMode; }
template <typename Mode> constexpr bool ututil_subnormals(const Mode* mode) { return mode->keeps_subnormals(); }

#define UTUTIL_REG_PRECISE(Name, ...)                                                                  \
    {                                                                                                  \
        constexpr MaskMergeMode merge = ututil_merge(mode);                                            \
        constexpr bool subnormals = ututil_subnormals(mode);                                           \
        UTUTIL_REG(Name, dst, mask, merge, __VA_ARGS__, ututil::keyword("subnormals", subnormals))     \
    }
#define UTUTIL_REG_FUNCTION(Name)                                                                    \
    struct Name##SpecificMode {                                                                      \
        MaskMergeMode mrgMode = MaskMergeMode::ZEROING;                                              \
        Name##Algo algo = Name##Algo::INTRINSIC;                                                     \
        constexpr bool keeps_subnormals() const { return algo == Name##Algo::PRECISION_1ULP_FTZ_FALSE; } \
    };                                                                                               \
    template <UTUTIL_ANY, auto mode = MaskMergeMode::ZEROING, typename U> void Name(U& dst, U& src, UTUTIL_MASK) UTUTIL_REG_PRECISE(Name, src)
UTUTIL_REG_FUNCTION(Exp) UTUTIL_REG_FUNCTION(Ln) UTUTIL_REG_FUNCTION(Log) UTUTIL_REG_FUNCTION(Log2) UTUTIL_REG_FUNCTION(Log10)
template <UTUTIL_ANY, auto mode = MaskMergeMode::ZEROING, typename U> void Sqrt(U& dst, U& src, UTUTIL_MASK) UTUTIL_REG_PRECISE(Sqrt, src)
template <UTUTIL_ANY, auto mode = MaskMergeMode::ZEROING, typename U> void Div(U& dst, U& a, U& b, UTUTIL_MASK) UTUTIL_REG_PRECISE(Div, a, b)

template <UTUTIL_ANY, typename U> void Mull(U& low, U& high, U& a, U& b, UTUTIL_MASK) UTUTIL_REG(Mull, low, high, mask, a, b)
#define UTUTIL_REG_CARRY(First, Next, Name)                                                                                     \
    template <UTUTIL_ANY, typename U> void First(MaskReg& carry, U& dst, U& a, U& b, UTUTIL_MASK) UTUTIL_REG(Name, dst, carry, mask, a, b) \
    template <UTUTIL_ANY, typename U>                                                                                           \
    void Next(MaskReg& carry, U& dst, U& a, U& b, const MaskReg& carried, UTUTIL_MASK) UTUTIL_REG(Name, dst, carry, mask, a, b, carried)
UTUTIL_REG_CARRY(Add, AddC, AddC) UTUTIL_REG_CARRY(AddCarryOut, AddCarryOuts, AddC)
UTUTIL_REG_CARRY(Sub, SubC, SubC) UTUTIL_REG_CARRY(SubCarryOut, SubCarryOuts, SubC)

// Conversions.

UTUTIL_ENUM(RegLayout, UNKNOWN = -1, ZERO, ONE, TWO, THREE)
UTUTIL_ENUM(SatMode, UNKNOWN = -1, NO_SAT, SAT)
struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};
constexpr CastTrait ututil_unknown_trait = {};

template <UTUTIL_ANY, UTUTIL_ANY, const CastTrait& trait = ututil_unknown_trait, typename U, typename V>
void Cast(U& dst, V& src, UTUTIL_MASK) {
    constexpr CastTrait how = trait;  // GCC emits no storage for a template's local constant that is only used this way
    UTUTIL_REG(Cast, dst, mask, how.mrgMode, src, how.layoutMode, how.satMode, how.roundMode)
}
template <UTUTIL_ANY, RoundMode rounding = RoundMode::CAST_NONE, UTUTIL_MERGE, typename U>
void Truncate(U& dst, U& src, UTUTIL_MASK) UTUTIL_REG(Truncate, dst, mask, mode, src, rounding)

#define UTUTIL_REG_CONVERTING(ExpSubSpelling, MulsCastSpelling)                                                        \
    template <UTUTIL_ANY, UTUTIL_ANY, RegLayout layout = RegLayout::ZERO, UTUTIL_MERGE, typename U, typename V>        \
    void ExpSubSpelling(U& dst, V& a, V& b, UTUTIL_MASK) UTUTIL_REG(ExpSub, dst, mask, mode, a, b, layout)             \
    template <UTUTIL_ANY, UTUTIL_ANY, typename S, RegLayout layout = RegLayout::ZERO, typename U, typename V>          \
    void MulsCastSpelling(U& dst, V& src, S scalar, UTUTIL_MASK) UTUTIL_REG(MulsCast, dst, mask, src, ElementOf<V>(scalar), layout)
UTUTIL_REG_CONVERTING(ExpSub, MulsCast)
UTUTIL_REG_CONVERTING(FusedExpSub, FusedMulsCast)

// Comparisons and masks.

template <UTUTIL_ANY, CMPMODE test = CMPMODE::EQ, typename U> void Compare(MaskReg& dst, U& a, U& b, UTUTIL_MASK) UTUTIL_REG(Compare, dst, mask, test, a, b)
#define UTUTIL_REG_COMPARE_SCALAR(Name)                                       \
    template <UTUTIL_ANY, CMPMODE test = CMPMODE::EQ, typename U, typename S> \
    void Name(MaskReg& dst, U& a, S scalar, UTUTIL_MASK) UTUTIL_REG(Compares, dst, mask, test, a, ElementOf<U>(scalar))
UTUTIL_REG_COMPARE_SCALAR(Compares) UTUTIL_REG_COMPARE_SCALAR(CompareScalar)
template <UTUTIL_ANY, typename U> void Select(U& dst, U& a, U& b, UTUTIL_MASK) UTUTIL_REG(Select, dst, mask, a, b)

// A MaskReg fits the templates above as a register of 256 truth values, so only the older spellings are left.
inline void MaskNot(MaskReg& dst, MaskReg& src, UTUTIL_MASK) { Not(dst, src, mask, site); }
inline void MaskAnd(MaskReg& dst, MaskReg& a, MaskReg& b, UTUTIL_MASK) { And(dst, a, b, mask, site); }
inline void MaskOr(MaskReg& dst, MaskReg& a, MaskReg& b, UTUTIL_MASK) { Or(dst, a, b, mask, site); }
inline void MaskXor(MaskReg& dst, MaskReg& a, MaskReg& b, UTUTIL_MASK) { Xor(dst, a, b, mask, site); }
inline void MaskSel(MaskReg& dst, MaskReg& a, MaskReg& b, UTUTIL_MASK) { Select(dst, a, b, mask, site); }

#define UTUTIL_MASK_MOVES(Prefix, MoveSpelling)                                                                                \
    inline void MoveSpelling(MaskReg& dst, MaskReg& src, UTUTIL_SITE) UTUTIL_REG(Move, dst, src)                               \
    inline void MoveSpelling(MaskReg& dst, MaskReg& src, UTUTIL_MASK) UTUTIL_REG(Move, dst, src, mask, MaskMergeMode::ZEROING) \
    template <HighLowPart part = HighLowPart::LOWEST> void Prefix##Pack(MaskReg& dst, MaskReg& src, UTUTIL_SITE) UTUTIL_REG(Pack, dst, src, part) \
    template <HighLowPart part = HighLowPart::LOWEST> void Prefix##UnPack(MaskReg& dst, MaskReg& src, UTUTIL_SITE) UTUTIL_REG(UnPack, dst, src, part) \
    template <typename T> void Prefix##Interleave(MaskReg& dst0, MaskReg& dst1, MaskReg& a, MaskReg& b, UTUTIL_SITE)           \
        UTUTIL_REG(Interleave, dst0, dst1, a, b, sizeof(T))                                                                    \
    template <typename T> void Prefix##DeInterleave(MaskReg& dst0, MaskReg& dst1, MaskReg& a, MaskReg& b, UTUTIL_SITE)         \
        UTUTIL_REG(DeInterleave, dst0, dst1, a, b, sizeof(T))
UTUTIL_MASK_MOVES(, Move)
UTUTIL_MASK_MOVES(Mask, MaskMov)
template <UTUTIL_ANY, int16_t piece, typename U> void MaskGenWithRegTensor(MaskReg& dst, U& src, UTUTIL_SITE) UTUTIL_REG(MaskGenWithRegTensor, dst, src, piece)

// Filling and rearranging.

UTUTIL_ENUM(IndexOrder, INCREASE_ORDER, DECREASE_ORDER)
UTUTIL_ENUM(GatherMaskMode, NO_STORE_REG, STORE_REG)
template <typename T, typename = void> constexpr bool ututil_is_register = false;
template <typename T> constexpr bool ututil_is_register<T, std::void_t<typename T::ActualT>> = true;
#define UTUTIL_IF_REGISTER(U) typename = std::enable_if_t<ututil_is_register<U>>

template <UTUTIL_ANY, typename S, typename U, UTUTIL_IF_REGISTER(U)>
void Duplicate(U& dst, S scalar, UTUTIL_SITE) UTUTIL_REG(Duplicate, dst, ElementOf<U>(scalar))
template <UTUTIL_ANY, UTUTIL_MERGE, typename S, typename U, typename = std::enable_if_t<!ututil_is_register<S>>>
void Duplicate(U& dst, S scalar, UTUTIL_MASK) UTUTIL_REG(Duplicate, dst, ElementOf<U>(scalar), mask, mode)
template <UTUTIL_ANY, HighLowPart lane = HighLowPart::LOWEST, UTUTIL_MERGE, typename U>
void Duplicate(U& dst, U& src, UTUTIL_MASK) UTUTIL_REG(Duplicate, dst, src, mask, mode, lane)
template <UTUTIL_ANY, IndexOrder order = IndexOrder::INCREASE_ORDER, typename S, typename U, UTUTIL_IF_REGISTER(U)>
void Arange(U& dst, S start, UTUTIL_SITE) UTUTIL_REG(Arange, dst, ElementOf<U>(start), order)

#define UTUTIL_REG_MOVES(MoveSpelling, SqueezeSpelling, UnsqueezeSpelling)                                         \
    template <UTUTIL_ANY, typename U> void MoveSpelling(U& dst, U& src, UTUTIL_SITE) UTUTIL_REG(Move, dst, src)    \
    template <UTUTIL_ANY, MaskMergeMode mode = MaskMergeMode::MERGING, typename U>                                 \
    void MoveSpelling(U& dst, U& src, UTUTIL_MASK) UTUTIL_REG(Move, dst, src, mask, mode)                          \
    template <UTUTIL_ANY, GatherMaskMode store = GatherMaskMode::NO_STORE_REG, typename U>                         \
    void SqueezeSpelling(U& dst, U& src, UTUTIL_MASK) UTUTIL_REG(Squeeze, dst, src, mask, store)                   \
    template <UTUTIL_ANY, typename U> void UnsqueezeSpelling(U& dst, UTUTIL_MASK) UTUTIL_REG(Unsqueeze, dst, mask)
UTUTIL_REG_MOVES(Move, Squeeze, Unsqueeze)
UTUTIL_REG_MOVES(Copy, GatherMask, PrefixSum)

#define UTUTIL_REG_HALVES(Name)                                                                                           \
    template <UTUTIL_ANY, UTUTIL_ANY, HighLowPart part = HighLowPart::LOWEST, typename U, typename V, UTUTIL_IF_REGISTER(U)> \
    void Name(U& dst, V& src, UTUTIL_SITE) UTUTIL_REG(Name, dst, src, part)
#define UTUTIL_REG_PAIRS(Name) \
    template <UTUTIL_ANY, typename U, UTUTIL_IF_REGISTER(U)> void Name(U& dst0, U& dst1, U& a, U& b, UTUTIL_SITE) UTUTIL_REG(Name, dst0, dst1, a, b)
UTUTIL_REG_HALVES(Pack) UTUTIL_REG_HALVES(UnPack) UTUTIL_REG_PAIRS(Interleave) UTUTIL_REG_PAIRS(DeInterleave)
template <UTUTIL_ANY, UTUTIL_ANY, typename U, typename V, UTUTIL_IF_REGISTER(U)>
void Gather(U& dst, U& src, V& index, UTUTIL_SITE) UTUTIL_REG(Gather, dst, src, index)

// Reductions.

enum class PairReduce { SUM };
UTUTIL_ENUM(HistogramsBinType, BIN0, BIN1)
UTUTIL_ENUM(HistogramsType, FREQUENCY, ACCUMULATE)

template <ReduceType type = ReduceType::SUM, UTUTIL_ANY, UTUTIL_ANY, UTUTIL_MERGE, typename U, typename V>
void Reduce(U& dst, const V& src, UTUTIL_MASK) UTUTIL_REG(Reduce, dst, src, mask, type)
template <ReduceType type = ReduceType::SUM, UTUTIL_ANY, UTUTIL_MERGE, typename U, typename V>
void ReduceDataBlock(U& dst, const V& src, UTUTIL_MASK) UTUTIL_REG(ReduceDataBlock, dst, src, mask, type)
template <PairReduce = PairReduce::SUM, UTUTIL_ANY, UTUTIL_MERGE, typename U>
void PairReduceElem(U& dst, const U& src, UTUTIL_MASK) UTUTIL_REG(PairReduceElem, dst, src, mask, ReduceType::SUM)
#define UTUTIL_REG_REDUCTION(Spelling, Name, type)               \
    template <UTUTIL_ANY, UTUTIL_ANY, typename U, typename V>    \
    void Spelling(U& dst, const V& src, UTUTIL_MASK) UTUTIL_REG(Name, dst, src, mask, ReduceType::type) \
    template <typename, MaskMergeMode, typename U>               \
    void Spelling(U& dst, const U& src, UTUTIL_MASK) UTUTIL_REG(Name, dst, src, mask, ReduceType::type)
UTUTIL_REG_REDUCTION(ReduceSum, Reduce, SUM) UTUTIL_REG_REDUCTION(ReduceSumWithDataBlock, ReduceDataBlock, SUM)
UTUTIL_REG_REDUCTION(ReduceMax, Reduce, MAX) UTUTIL_REG_REDUCTION(ReduceMaxWithDataBlock, ReduceDataBlock, MAX)
UTUTIL_REG_REDUCTION(ReduceMin, Reduce, MIN) UTUTIL_REG_REDUCTION(ReduceMinWithDataBlock, ReduceDataBlock, MIN)
UTUTIL_REG_REDUCTION(PairReduceSum, PairReduceElem, SUM)

template <UTUTIL_ANY, UTUTIL_ANY, HistogramsBinType bins, HistogramsType type, typename V, typename U>
void Histograms(U& dst, V& src, UTUTIL_MASK) UTUTIL_REG(Histograms, dst, src, mask, bins, type)

}  // namespace AscendC::Reg

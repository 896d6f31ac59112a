// The tensor calls and overloads that only the Ascend 950 has.
#pragma once

#include "compare.h"
#include "functions.h"
#include "rearrange.h"
#include "traits.h"

namespace AscendC {

// A config chooses between algorithms that differ in their last bit, or in flushing subnormal numbers.
// The emulator rounds correctly, whichever is chosen.
#define UTUTIL_ALGORITHMS(Name, DEFAULT, ...)    \
    enum class Name##Algo { __VA_ARGS__ };       \
    struct Name##Config { Name##Algo algo{}; };  \
    constexpr Name##Config DEFAULT;
// Algorithms from PRECISION_1ULP_FTZ_FALSE on keep subnormal numbers.
#define UTUTIL_CONFIGURED(Name, DEFAULT, Params, parameters, arguments, ...)                                            \
    UTUTIL_ALGORITHMS(Name, DEFAULT, INTRINSIC, PRECISION_1ULP_FTZ_TRUE, __VA_ARGS__)                                   \
    template <typename T, const Name##Config& config> void Name(UTUTIL_SPREAD parameters, int32_t count, UTUTIL_SITE) { \
        constexpr bool subnormals = config.algo >= Name##Algo::PRECISION_1ULP_FTZ_FALSE;                                \
        ututil::call(site, #Name, UTUTIL_SPREAD arguments, count, UTUTIL_OPTION(subnormals));                           \
    }                                                                                                                   \
    template <typename T, bool isSetMask, const Name##Config& config>                                                   \
    void Name(UTUTIL_SPREAD parameters, ututil::Mask mask, ututil::Repeats repeats, const Params& params, UTUTIL_SITE) { \
        constexpr bool subnormals = config.algo >= Name##Algo::PRECISION_1ULP_FTZ_FALSE;                                \
        ututil::call(site, #Name, UTUTIL_SPREAD arguments, mask, repeats, params, UTUTIL_OPTION(isSetMask),             \
                     UTUTIL_OPTION(subnormals));                                                                        \
    }
#define UTUTIL_CONFIGURED_UNARY(Name, DEFAULT, ...) \
    UTUTIL_CONFIGURED(Name, DEFAULT, UnaryRepeatParams, (ututil::Local<T> dst, ututil::Local<T> src), (dst, src), __VA_ARGS__)
UTUTIL_CONFIGURED_UNARY(Exp, DEFAULT_EXP_CONFIG, PRECISION_1ULP_FTZ_FALSE)
UTUTIL_CONFIGURED_UNARY(Ln, DEFAULT_LN_CONFIG, PRECISION_1ULP_FTZ_FALSE)
UTUTIL_CONFIGURED_UNARY(Reciprocal, DEFAULT_RECIPROCAL_CONFIG, PRECISION_1ULP_FTZ_FALSE)
UTUTIL_CONFIGURED_UNARY(Sqrt, DEFAULT_SQRT_CONFIG, PRECISION_1ULP_FTZ_FALSE, FAST_INVERSE, PRECISION_0ULP_FTZ_FALSE)
UTUTIL_CONFIGURED_UNARY(Rsqrt, DEFAULT_RSQRT_CONFIG, PRECISION_1ULP_FTZ_FALSE, FAST_INVERSE, PRECISION_0ULP_FTZ_FALSE)
UTUTIL_CONFIGURED(Div, DEFAULT_DIV_CONFIG, BinaryRepeatParams, (ututil::Local<T> dst, ututil::Local<T> a, ututil::Local<T> b), (dst, a, b),
                  DIFF_COMPENSATION, PRECISION_0ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE, PRECISION_0ULP_FTZ_FALSE)
UTUTIL_ALGORITHMS(Sin, defaultSinConfig, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
UTUTIL_ALGORITHMS(Cos, defaultCosConfig, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
UTUTIL_ALGORITHMS(Atan, defaultAtanConfig, TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION)
UTUTIL_ALGORITHMS(Erf, defaultErfConfig, PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION)
UTUTIL_ALGORITHMS(Tanh, DEFAULT_TANH_CONFIG, INTRINSIC, SUBSECTION_COMPENSATION)
UTUTIL_ALGORITHMS(Power, defaultPowerConfig, INTRINSIC, DOUBLE_FLOAT_TECH)
using LogAlgo = LnAlgo;
using Log2Algo = LnAlgo;
using Log10Algo = LnAlgo;
constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION };
struct FmodConfig { FmodAlgo algo{}; uint32_t iterationNum = FMOD_ITERATION_NUM_MAX; };
constexpr FmodConfig DEFAULT_FMOD_CONFIG;

// The scalar may come first, or be the first element of a tensor; the config then tells which tensor that is.
struct BinaryDefaultType {};
struct BinaryConfig { int8_t scalarTensorIndex = 1; };
constexpr BinaryConfig DEFAULT_BINARY_CONFIG;
#define UTUTIL_PLACED_SCALAR(Name, types, A, B, parameters, arguments)                                                  \
    template <UTUTIL_SPREAD types, bool isSetMask = true, const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename T, typename U> \
    void Name(ututil::Local<U> dst, ututil::A<T> a, ututil::B<T> b, UTUTIL_SPREAD parameters, UTUTIL_SITE) {            \
        ututil::call(site, #Name, dst, a, b, UTUTIL_SPREAD arguments, UTUTIL_OPTION(isSetMask),                         \
                     ututil::keyword("scalarTensorIndex", config.scalarTensorIndex));                                   \
    }
#define UTUTIL_PLACED_FORMS(Name, types, A, before, passed)                                                             \
    UTUTIL_PLACED_SCALAR(Name, types, A, Local, (UTUTIL_SPREAD before int32_t count), (UTUTIL_SPREAD passed count))     \
    UTUTIL_PLACED_SCALAR(Name, types, A, Local, (UTUTIL_SPREAD before ututil::Mask mask, ututil::Repeats repeats, const UnaryRepeatParams& params), \
                         (UTUTIL_SPREAD passed mask, repeats, params))
#define UTUTIL_ANY_SCALAR(Name)                                         \
    UTUTIL_PLACED_FORMS(Name, (typename = BinaryDefaultType), Plain, (), ()) \
    UTUTIL_PLACED_FORMS(Name, (typename = BinaryDefaultType), Local, (), ())
UTUTIL_ANY_SCALAR(Adds)
UTUTIL_ANY_SCALAR(Subs)
UTUTIL_ANY_SCALAR(Muls)
UTUTIL_ANY_SCALAR(Divs)
UTUTIL_ANY_SCALAR(Maxs)
UTUTIL_ANY_SCALAR(Mins)
UTUTIL_ANY_SCALAR(Ands)
UTUTIL_ANY_SCALAR(Ors)
#define UTUTIL_ANY_COMPARED(Name)                                                                                         \
    UTUTIL_PLACED_FORMS(Name, (typename = BinaryDefaultType, typename = BinaryDefaultType), Plain, (CMPMODE mode,), (mode,)) \
    UTUTIL_PLACED_FORMS(Name, (typename = BinaryDefaultType, typename = BinaryDefaultType), Local, (CMPMODE mode,), (mode,))
UTUTIL_ANY_COMPARED(Compares)
UTUTIL_ANY_COMPARED(CompareScalar)
UTUTIL_LANEWISE(Select, (typename T, typename U), BinaryRepeatParams,
                (ututil::Local<T> dst, ututil::Local<U> bits, ututil::Plain<T> a, ututil::Local<T> b, SELMODE mode), (dst, bits, a, b, mode))

// The operands are tensors or scalars of any types; the machine judges them.
#define UTUTIL_GENERIC(Name, config, parameters, ...)                                                         \
    template <UTUTIL_SPREAD config typename T, typename A = void, typename B = void, typename C = void>       \
    void Name(ututil::Local<T> dst, UTUTIL_SPREAD parameters, uint32_t count, UTUTIL_SITE) {                  \
        ututil::call(site, #Name, dst, __VA_ARGS__, count);                                                   \
    }
#define UTUTIL_NEW_FUNCTION(Name, DEFAULT, parameters, ...)                                                   \
    struct Name##Config { bool isReuseSource; };                                                              \
    constexpr Name##Config DEFAULT{};                                                                         \
    UTUTIL_GENERIC(Name, (const Name##Config& = DEFAULT,), parameters, __VA_ARGS__)                           \
    UTUTIL_GENERIC(Name, (const Name##Config& = DEFAULT,), (UTUTIL_SPREAD parameters, ututil::Scratch), __VA_ARGS__)
#define UTUTIL_OF_ONE(Name, DEFAULT) UTUTIL_NEW_FUNCTION(Name, DEFAULT, (ututil::Local<A> a), a)
#define UTUTIL_OF_TWO(Name, DEFAULT) UTUTIL_NEW_FUNCTION(Name, DEFAULT, (ututil::Local<A> a, ututil::Local<A> b), a, b)
UTUTIL_OF_ONE(IsNan, DEFAULT_IS_NAN_CONFIG)
UTUTIL_OF_ONE(IsInf, DEFAULT_IS_INF_CONFIG)
UTUTIL_OF_ONE(Rint, DEFAULT_RINT_CONFIG)
UTUTIL_OF_ONE(LogicalNot, DEFAULT_LOGICAL_NOT_CONFIG)
UTUTIL_OF_ONE(BitwiseNot, DEFAULT_BITWISE_NOT_CONFIG)
UTUTIL_OF_TWO(LogicalAnd, DEFAULT_LOGICAL_AND_CONFIG)
UTUTIL_OF_TWO(LogicalOr, DEFAULT_LOGICAL_OR_CONFIG)
UTUTIL_OF_TWO(LogicalXor, DEFAULT_LOGICAL_XOR_CONFIG)
UTUTIL_OF_TWO(BitwiseAnd, DEFAULT_BITWISE_AND_CONFIG)
UTUTIL_OF_TWO(BitwiseOr, DEFAULT_BITWISE_OR_CONFIG)
UTUTIL_OF_TWO(BitwiseXor, DEFAULT_BITWISE_XOR_CONFIG)
UTUTIL_NEW_FUNCTION(Fma, DEFAULT_FMA_CONFIG, (ututil::Local<T> a, ututil::Local<T> b, ututil::Local<T> c), a, b, c)
UTUTIL_NEW_FUNCTION(Clamp, DEFAULT_CLAMP_CONFIG, (ututil::Local<T> a, const A& low, const B& high), a, low, high)
UTUTIL_NEW_FUNCTION(SinCos, DEFAULT_SINCOS_CONFIG, (ututil::Local<T> cosines, ututil::Local<T> a), cosines, a)
UTUTIL_GENERIC(Where, (), (const A& a, const B& b, ututil::Local<C> condition), a, b, condition)
UTUTIL_GENERIC(ExpSub, (), (ututil::Local<A> a, ututil::Local<A> b), a, b)
UTUTIL_GENERIC(ShiftLeft, (), (ututil::Local<T> a, ututil::Local<A> distances), a, distances)
UTUTIL_GENERIC(ShiftRight, (), (ututil::Local<T> a, ututil::Local<A> distances), a, distances)
UTUTIL_GENERIC(Duplicate, (), (ututil::Local<T> first), first)
UTUTIL_GENERIC(Mull, (), (ututil::Local<T> high, ututil::Local<T> a, ututil::Local<T> b), high, a, b)
UTUTIL_GENERIC(Interleave, (), (ututil::Local<T> second, ututil::Local<T> a, ututil::Local<T> b), second, a, b)
UTUTIL_GENERIC(DeInterleave, (), (ututil::Local<T> odds, ututil::Local<T> a, ututil::Local<T> b), odds, a, b)
UTUTIL_GENERIC(DeInterleave, (), (ututil::Local<T> odds, ututil::Local<T> a), odds, a)
template <typename T> void Abs(ututil::Local<T> dst, ututil::Local<Complex<T>> src, int32_t count, UTUTIL_SITE) { ututil::call(site, "Abs", dst, src, count); }
template <typename T, typename U> void IsFinite(ututil::Local<U> dst, ututil::Local<T> src, uint32_t count, UTUTIL_SITE) {
    ututil::call(site, "IsFinite", dst, src, count);
}
template <typename T, RoundMode roundMode> void Truncate(ututil::Local<T> dst, ututil::Local<T> src, uint32_t count, UTUTIL_SITE) {
    ututil::call(site, "Truncate", dst, src, count, UTUTIL_OPTION(roundMode));
}

struct BroadcastTiling { uint32_t rank = 0; };
template <typename T, int constRank = -1, uint32_t* = nullptr, uint32_t* = nullptr>
void GetBroadcastTilingInfo(uint32_t rank, const uint32_t*, const uint32_t*, bool, BroadcastTiling& tiling) { tiling.rank = rank; }
template <typename T, int constRank = -1, uint32_t* = nullptr, uint32_t* = nullptr, bool = false>
void Broadcast(ututil::Local<T> dst, ututil::Local<T> src, const uint32_t* to, const uint32_t* from, BroadcastTiling* tiling, UTUTIL_SITE) {
    ututil::call(site, "Broadcast", dst, src, ututil::list(to, tiling->rank), ututil::list(from, tiling->rank));
}

enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig { SortType type = SortType::RADIX_SORT; bool isDescend = false; };
constexpr SortConfig DEFAULT_SORT_CONFIG;
#define UTUTIL_SORT_FORM(types, parameters, ...)                                                          \
    template <UTUTIL_SPREAD types, bool isReuseSource = false, const SortConfig& config = DEFAULT_SORT_CONFIG> \
    void Sort(ututil::Local<T> dst, UTUTIL_SPREAD parameters, uint32_t count, UTUTIL_SITE) {              \
        ututil::call(site, "Sort", dst, __VA_ARGS__, count, ututil::keyword("isDescend", config.isDescend)); \
    }
#define UTUTIL_SORT(types, parameters, ...) \
    UTUTIL_SORT_FORM(types, parameters, __VA_ARGS__) UTUTIL_SORT_FORM(types, (UTUTIL_SPREAD parameters, ututil::Scratch), __VA_ARGS__)
UTUTIL_SORT((typename T), (ututil::Local<T> src), src)
UTUTIL_SORT((typename T), (ututil::Local<uint32_t> order, ututil::Local<T> src), order, src)
UTUTIL_SORT((typename T, typename U), (ututil::Local<U> order, ututil::Local<T> src, ututil::Local<U> indices), order, src, indices)

}  // namespace AscendC

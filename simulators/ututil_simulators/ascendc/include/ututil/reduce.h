// Reductions: the vector unit's, and the library's along an axis of a matrix.
#pragma once

#include "vector.h"

namespace AscendC {

UTUTIL_ENUM(ReduceType, NONE, SUM, MAX, MIN)
UTUTIL_ENUM(ReduceOrder, ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX)

#define UTUTIL_STRIDES ututil::BlockStride dstStride, ututil::BlockStride blockStride, ututil::BlockStride repeatStride
#define UTUTIL_ORDER ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX
#define UTUTIL_REDUCE(Name, parameters, arguments)                                                                 \
    template <ReduceType reduceType, typename T, typename U, bool isSetMask = true>                                \
    void Name(ututil::Local<T> dst, ututil::Local<U> src, ututil::Mask mask, ututil::Repeats repeats, UTUTIL_SPREAD parameters, UTUTIL_SITE) { \
        ututil::call(site, #Name, dst, src, mask, repeats, UTUTIL_SPREAD arguments, UTUTIL_OPTION(reduceType), UTUTIL_OPTION(isSetMask)); \
    }
UTUTIL_REDUCE(ReducePairElem, (UTUTIL_STRIDES), (dstStride, blockStride, repeatStride))
UTUTIL_REDUCE(ReduceDataBlock, (UTUTIL_STRIDES), (dstStride, blockStride, repeatStride))
UTUTIL_REDUCE(ReduceRepeat, (UTUTIL_STRIDES, UTUTIL_ORDER), (dstStride, blockStride, repeatStride, order))

#define UTUTIL_NAMED_REDUCE(Name, parameters, arguments)                                          \
    template <typename T, bool isSetMask = true>                                                  \
    void Name(ututil::Local<T> dst, ututil::Local<T> src, UTUTIL_SPREAD parameters, UTUTIL_SITE) { \
        ututil::call(site, #Name, dst, src, UTUTIL_SPREAD arguments, UTUTIL_OPTION(isSetMask));   \
    }
#define UTUTIL_WHOLE_REDUCE(Name)                                                                      \
    UTUTIL_NAMED_REDUCE(Name, (ututil::Mask mask, ututil::Repeats repeats, UTUTIL_STRIDES, UTUTIL_ORDER), \
                        (mask, repeats, dstStride, blockStride, repeatStride, order))
#define UTUTIL_BLOCK_REDUCE(Name) \
    UTUTIL_NAMED_REDUCE(Name, (ututil::Repeats repeats, ututil::Mask mask, UTUTIL_STRIDES), (repeats, mask, dstStride, blockStride, repeatStride))
UTUTIL_WHOLE_REDUCE(WholeReduceSum)
UTUTIL_WHOLE_REDUCE(WholeReduceMax)
UTUTIL_WHOLE_REDUCE(WholeReduceMin)
UTUTIL_BLOCK_REDUCE(BlockReduceSum)
UTUTIL_BLOCK_REDUCE(BlockReduceMax)
UTUTIL_BLOCK_REDUCE(BlockReduceMin)
UTUTIL_BLOCK_REDUCE(PairReduceSum)
UTUTIL_NAMED_REDUCE(RepeatReduceSum,
                    (ututil::Repeats repeats, int32_t mask, int32_t unused, int32_t blockStride, int32_t dstStride, int32_t repeatStride),
                    (repeats, mask, unused, blockStride, dstStride, repeatStride))

UTUTIL_NAMED_REDUCE(ReduceSum, (ututil::Local<T> scratch, int32_t count), (scratch, count))
UTUTIL_NAMED_REDUCE(ReduceSum, (ututil::Local<T> scratch, ututil::Mask mask, int32_t repeats, int32_t stride), (scratch, mask, repeats, stride))
#define UTUTIL_EXTREME(Name)                                                                                                     \
    template <typename T>                                                                                                        \
    void Name(ututil::Local<T> dst, ututil::Local<T> src, ututil::Local<T> scratch, int32_t count, bool calIndex = false, UTUTIL_SITE) { \
        ututil::call(site, #Name, dst, src, scratch, count, calIndex);                                                           \
    }                                                                                                                            \
    template <typename T>                                                                                                        \
    void Name(ututil::Local<T> dst, ututil::Local<T> src, ututil::Local<T> scratch, ututil::Mask mask, int32_t repeats, int32_t stride, \
              bool calIndex = false, UTUTIL_SITE) {                                                                              \
        ututil::call(site, #Name, dst, src, scratch, mask, repeats, stride, calIndex);                                           \
    }
UTUTIL_EXTREME(ReduceMax)
UTUTIL_EXTREME(ReduceMin)

// Without a type, GetAccVal returns the register's raw bits.
template <typename T = int64_t> T GetAccVal(UTUTIL_SITE) { return ututil::call<T>(site, "GetAccVal"); }
template <typename T> T GetReduceRepeatSumSpr(UTUTIL_SITE) { return ututil::call<T>(site, "GetReduceRepeatSumSpr"); }
#define UTUTIL_GET_EXTREME(Name)                                        \
    template <typename T> void Name(T& value, T& index, UTUTIL_SITE) {  \
        struct Pair { T value, index; };                                \
        Pair found = ututil::call<Pair>(site, #Name);                   \
        value = found.value, index = found.index;                       \
    }                                                                   \
    template <typename T> void Name(T& value, UTUTIL_SITE) { value = ututil::call<T>(site, #Name); }
UTUTIL_GET_EXTREME(GetReduceRepeatMaxMinSpr)
UTUTIL_GET_EXTREME(GetReduceMaxMinCount)

// R marks the axis that is reduced, and A the one that stays.
namespace Pattern::Reduce {
struct AR { static constexpr const char* name = "AR"; };
struct RA { static constexpr const char* name = "RA"; };
}
#define UTUTIL_ALONG_AXIS(Name, parameters, arguments)                                                                  \
    template <typename T, typename Axes, bool isReuseSource = false>                                                    \
    void Name(ututil::Local<T> dst, UTUTIL_SPREAD parameters, const uint32_t* shape, bool innerPad, UTUTIL_SITE) {      \
        ututil::call(site, #Name, dst, UTUTIL_SPREAD arguments, ututil::list(shape, 2), innerPad,                       \
                     ututil::keyword("pattern", Axes::name), UTUTIL_OPTION(isReuseSource));                             \
    }
#define UTUTIL_AXIS_REDUCE(Name)                           \
    UTUTIL_ALONG_AXIS(Name, (ututil::Local<T> src), (src)) \
    UTUTIL_ALONG_AXIS(Name, (ututil::Local<T> src, ututil::Scratch scratch), (src, scratch))
UTUTIL_AXIS_REDUCE(ReduceSum)
UTUTIL_AXIS_REDUCE(ReduceMax)
UTUTIL_AXIS_REDUCE(ReduceMin)
UTUTIL_AXIS_REDUCE(ReduceMean)
UTUTIL_AXIS_REDUCE(ReduceProd)
UTUTIL_AXIS_REDUCE(ReduceAny)
UTUTIL_AXIS_REDUCE(ReduceAll)

struct SumParams {
    uint32_t outter = 1, inner, n;
    UTUTIL_RECORD(SumParams, outter, inner, n)
};
struct MeanParams {
    uint32_t outter = 1, inner, n;
    UTUTIL_RECORD(MeanParams, outter, inner, n)
};
#define UTUTIL_ROW_SUMS(parameters, arguments)                                                                       \
    template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>             \
    void Sum(ututil::Local<T> dst, UTUTIL_SPREAD parameters, const SumParams& params, UTUTIL_SITE) {                 \
        ututil::call(site, "Sum", dst, UTUTIL_SPREAD arguments, params);                                             \
    }                                                                                                                \
    template <typename T, typename Wide = T, bool isReuseSource = false, bool isBasicBlock = false, int32_t reduceDim = -1> \
    void Mean(ututil::Local<T> dst, UTUTIL_SPREAD parameters, const MeanParams& params, UTUTIL_SITE) {               \
        ututil::call(site, "Mean", dst, UTUTIL_SPREAD arguments, params, ututil::keyword("accType", ututil::Type<Wide>{})); \
    }
UTUTIL_ROW_SUMS((ututil::Local<T> src), (src))
UTUTIL_ROW_SUMS((ututil::Local<T> src, ututil::Scratch scratch), (src, scratch))

}  // namespace AscendC

// How much scratch space the high-level calls ask for. Those with figures below follow CANN's. The others have
// our own: one repeat at least, and a float for each element at most.
#pragma once

namespace ututil {
// The many signatures agree in this: the first shape is the source's, the first number is an element's size, and
// the last two uint32_t variables receive the results.
struct ScratchQuery {
    template <class... Args> explicit ScratchQuery(Args&&... args) { (Take(std::forward<Args>(args)), ...); }
    template <class T> void Take(T&& argument)
    {
        if constexpr (std::is_same_v<T, uint32_t&>) first = second, second = &argument;
        if constexpr (std::is_integral_v<std::decay_t<T>> && sizeof(T) > 1) size = size ? size : argument;
        if constexpr (std::is_same_v<std::decay_t<T>, ge::Shape>) if (!elements) shape = argument, elements = shape.GetShapeSize();
    }
    uint32_t Most() const { return std::max<int64_t>(kLeast, (elements * 4 + kLeast - 1) / kLeast * kLeast); }
    bool Answer(uint32_t a, uint32_t b) const { return *first = a, *second = b, true; }

    static constexpr uint32_t kLeast = 256;
    uint32_t *first = nullptr, *second = nullptr;
    ge::Shape shape;
    int64_t elements = 0, size = 0;
};

// The largest power of two below the length, or 1.
constexpr uint32_t FirstFold(uint32_t length) { return length > 2 ? 2 * FirstFold((length + 1) / 2) : 1; }
}  // namespace ututil

namespace AscendC {
using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;
constexpr uint32_t TWO_TIMES = 2;
// A file that holds both a kernel and its host code has these from kernel_operator.h.
#ifndef UTUTIL_API
constexpr uint32_t BLOCK_CUBE = 16, ONE_BLK_SIZE = 32;
constexpr int32_t CUBE_MAX_SIZE = 256;
#endif
#ifndef UTUTIL_ALGORITHMS
enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false, hasSrcIndex = false, hasDstIndex = false;
};
#endif

#define UTUTIL_SCRATCH(Call)                                                     \
    template <class... Args> bool Get##Call##MaxMinTmpSize(Args&&... args)       \
    {                                                                            \
        ututil::ScratchQuery query(std::forward<Args>(args)...);                 \
        return query.Answer(query.Most(), query.kLeast);                         \
    }                                                                            \
    template <class... Args> void Get##Call##TmpBufferFactorSize(Args&&... args) \
    {                                                                            \
        ututil::ScratchQuery(std::forward<Args>(args)...).Answer(1, 0);          \
    }
UTUTIL_SCRATCH(ArithProgression) UTUTIL_SCRATCH(Arange) UTUTIL_SCRATCH(BroadCast) UTUTIL_SCRATCH(Clamp)
UTUTIL_SCRATCH(Hypot) UTUTIL_SCRATCH(Log)
UTUTIL_SCRATCH(Log10) UTUTIL_SCRATCH(Log2) UTUTIL_SCRATCH(Mean)
UTUTIL_SCRATCH(Select) UTUTIL_SCRATCH(SelectWithBytesMask) UTUTIL_SCRATCH(Sort) UTUTIL_SCRATCH(Sum)
UTUTIL_SCRATCH(DropOut)
UTUTIL_SCRATCH(TopK) UTUTIL_SCRATCH(AscendQuant) UTUTIL_SCRATCH(AscendDequant) UTUTIL_SCRATCH(AscendAntiQuant)
UTUTIL_SCRATCH(Quantize) UTUTIL_SCRATCH(Dequantize) UTUTIL_SCRATCH(AntiQuantize) UTUTIL_SCRATCH(Fma)
UTUTIL_SCRATCH(BitwiseAnd) UTUTIL_SCRATCH(BitwiseNot) UTUTIL_SCRATCH(BitwiseOr) UTUTIL_SCRATCH(BitwiseXor)
UTUTIL_SCRATCH(LogicalAnd) UTUTIL_SCRATCH(LogicalAnds) UTUTIL_SCRATCH(LogicalNot) UTUTIL_SCRATCH(LogicalOr)
UTUTIL_SCRATCH(LogicalOrs) UTUTIL_SCRATCH(LogicalXor) UTUTIL_SCRATCH(IsInf) UTUTIL_SCRATCH(IsNan)
UTUTIL_SCRATCH(Rint) UTUTIL_SCRATCH(SinCos) UTUTIL_SCRATCH(Where) UTUTIL_SCRATCH(ReduceXorSum)
UTUTIL_SCRATCH(BatchNorm) UTUTIL_SCRATCH(GroupNorm) UTUTIL_SCRATCH(LayerNormGrad)
UTUTIL_SCRATCH(LayerNormGradBeta) UTUTIL_SCRATCH(WelfordUpdate) UTUTIL_SCRATCH(WelfordFinalize)
UTUTIL_SCRATCH(Pad) UTUTIL_SCRATCH(UnPad) UTUTIL_SCRATCH(TransData) UTUTIL_SCRATCH(Transpose)
UTUTIL_SCRATCH(ConfusionTranspose) UTUTIL_SCRATCH(SoftMaxFlashV3)
#undef UTUTIL_SCRATCH

// An elementwise call keeps so many temporaries of the tensor's type, for half and for float.
#define UTUTIL_SCRATCH(Call, of_half, of_float)                                                         \
    template <class... Args> bool Get##Call##MaxMinTmpSize(Args&&... args)                              \
    {                                                                                                   \
        ututil::ScratchQuery query(std::forward<Args>(args)...);                                        \
        uint32_t count = query.size == 4 ? of_float : of_half;                                          \
        return query.Answer(count * std::max<int64_t>(query.elements * query.size, query.kLeast), count * query.kLeast); \
    }                                                                                                   \
    template <class... Args> void Get##Call##TmpBufferFactorSize(Args&&... args)                        \
    {                                                                                                   \
        ututil::ScratchQuery query(std::forward<Args>(args)...);                                        \
        query.Answer(query.size == 4 ? of_float : of_half, 0);                                          \
    }
UTUTIL_SCRATCH(Acos, 6, 2) UTUTIL_SCRATCH(Acosh, 2, 1) UTUTIL_SCRATCH(Asin, 6, 2) UTUTIL_SCRATCH(Asinh, 3, 3)
UTUTIL_SCRATCH(Atan, 12, 5) UTUTIL_SCRATCH(Atanh, 4, 1) UTUTIL_SCRATCH(Axpy, 4, 1) UTUTIL_SCRATCH(Ceil, 2, 1)
UTUTIL_SCRATCH(Cos, 8, 3) UTUTIL_SCRATCH(Cosh, 6, 2) UTUTIL_SCRATCH(Digamma, 16, 7) UTUTIL_SCRATCH(Erf, 8, 3)
UTUTIL_SCRATCH(Erfc, 16, 7) UTUTIL_SCRATCH(Exp, 4, 3) UTUTIL_SCRATCH(Floor, 2, 0) UTUTIL_SCRATCH(Frac, 4, 0)
UTUTIL_SCRATCH(GeGLU, 4, 0) UTUTIL_SCRATCH(Lgamma, 26, 8) UTUTIL_SCRATCH(ReGlu, 6, 1)
UTUTIL_SCRATCH(Sigmoid, 1, 1) UTUTIL_SCRATCH(Sign, 3, 3) UTUTIL_SCRATCH(Sin, 8, 3) UTUTIL_SCRATCH(Sinh, 4, 1)
UTUTIL_SCRATCH(SwiGLU, 6, 0) UTUTIL_SCRATCH(Tan, 10, 4) UTUTIL_SCRATCH(Tanh, 4, 1) UTUTIL_SCRATCH(Trunc, 2, 1)
UTUTIL_SCRATCH(Xor, 1, 1) UTUTIL_SCRATCH(Fmod, 8, 1) UTUTIL_SCRATCH(Gelu, 3, 3) UTUTIL_SCRATCH(Power, 14, 7) UTUTIL_SCRATCH(Round, 2, 1)
#undef UTUTIL_SCRATCH

// A normalisation keeps so many rows in float, for half and for float, and so many statistics of every row.
// A shape of four is B, S, the padded H, and H.
#define UTUTIL_NORM_SCRATCH(Call, of_half, of_float, statistics)                                                           \
    template <class... Args> bool Get##Call##MaxMinTmpSize(Args&&... args)                                                 \
    {                                                                                                                      \
        ututil::ScratchQuery query(std::forward<Args>(args)...);                                                           \
        const ge::Shape& shape = query.shape;                                                                              \
        bool four = shape.GetDimNum() == 4;                                                                                \
        uint32_t rows = four ? shape.GetDim(0) * shape.GetDim(1) : ututil::OtherAxes(shape);                               \
        uint32_t row = ((four ? shape.GetDim(2) : ututil::LastAxis(shape)) + 7) / 8 * 32;                                  \
        uint32_t least = (query.size == 4 ? of_float : of_half) * row + (statistics ? statistics * ((rows + 7) / 8 * 32) : 32); \
        return query.Answer(least + (rows ? rows - 1 : 0) * row, least);                                                   \
    }
UTUTIL_NORM_SCRATCH(RmsNorm, 2, 1, 0) UTUTIL_NORM_SCRATCH(LayerNorm, 3, 3, 2) UTUTIL_NORM_SCRATCH(DeepNorm, 3, 3, 2)
UTUTIL_NORM_SCRATCH(Normalize, 4, 2, 0)
#undef UTUTIL_NORM_SCRATCH

// A reduction folds its axis to a power of two. `row` is the bytes that each row takes when rows are reduced.
#define UTUTIL_SCRATCH(Call, row)                                                                                          \
    inline void Get##Call##MaxMinTmpSize(const ge::Shape& shape, ge::DataType type, ReducePattern pattern, bool, bool reuses, \
                                         uint32_t& most, uint32_t& least)                                                  \
    {                                                                                                                      \
        uint32_t rows = shape.GetDim(0), bytes = shape.GetDim(1) * ge::GetSizeByDataType(type);                            \
        most = least = reuses ? 0 : pattern == ReducePattern::AR ? rows * (row) : ututil::FirstFold(rows) * ((bytes + 31) / 32 * 32); \
    }
UTUTIL_SCRATCH(ReduceSum, bytes > 256 ? ututil::FirstFold(bytes) : 0) UTUTIL_SCRATCH(ReduceMean, bytes > 256 ? ututil::FirstFold(bytes) : 0)
UTUTIL_SCRATCH(ReduceMax, bytes >= 256 ? 256 : bytes > 32 ? 32 : 0) UTUTIL_SCRATCH(ReduceMin, bytes >= 256 ? 256 : bytes > 32 ? 32 : 0)
UTUTIL_SCRATCH(ReduceProd, 32) UTUTIL_SCRATCH(ReduceAny, 32) UTUTIL_SCRATCH(ReduceAll, 32)
#undef UTUTIL_SCRATCH

#define UTUTIL_SCRATCH(Call)                                                                                          \
    template <class... Args> uint32_t Get##Call##MaxTmpSize(const Args&... args) { return ututil::ScratchQuery(args...).Most(); } \
    template <class... Args> uint32_t Get##Call##MinTmpSize(const Args&...) { return ututil::ScratchQuery::kLeast; }
UTUTIL_SCRATCH(DropOut) UTUTIL_SCRATCH(AscendAntiQuant) UTUTIL_SCRATCH(Select) UTUTIL_SCRATCH(SelectWithBytesMask)
#undef UTUTIL_SCRATCH

inline uint32_t GetGeluMinTmpSize(const ge::Shape&, uint32_t) { return 3 * 256; }
inline uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t) { return std::max<int64_t>(3 * 256, 3 * 4 * shape.GetShapeSize()); }

// Along rows it transposes 16 of them at a time, there and back. Half is summed in float.
inline void GetCumSumMaxMinTmpSize(const ge::Shape& shape, uint32_t size, bool along_rows, bool, uint32_t& most, uint32_t& least)
{
    uint32_t rows = ututil::OtherAxes(shape), columns = ututil::LastAxis(shape);
    least = along_rows ? 16 * columns * (size == 2 ? 6 : 8) : rows * columns * (size == 2 ? 4 : 0);
    most = along_rows ? (rows + 15) / 16 * least : least;
}

inline void GetSiluTmpSize(const ge::Shape&, uint32_t, bool, uint32_t& most, uint32_t& least) { most = least = 0; }
inline void GetSwishTmpSize(const ge::Shape&, uint32_t, bool, uint32_t& most, uint32_t& least) { most = least = 0; }

// Sorting keeps a score and an index, 8 bytes, for each element.
inline uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t) { return count * 8; }
inline uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t) { return count * 8; }
}  // namespace AscendC

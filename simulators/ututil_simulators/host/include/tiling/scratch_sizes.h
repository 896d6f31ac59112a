// How much scratch space the high-level calls ask for. CANN's figures are not documented and the
// emulator's calls use none, so these are our own: one repeat at least, and a float for each element at most.
#pragma once

namespace ututil {
// The many signatures agree in this: the first shape is the source's, and the last two uint32_t
// variables receive the results.
struct ScratchQuery {
    template <class... Args> explicit ScratchQuery(Args&&... args) { (Take(std::forward<Args>(args)), ...); }
    template <class T> void Take(T&& argument)
    {
        if constexpr (std::is_same_v<T, uint32_t&>) first = second, second = &argument;
        if constexpr (std::is_same_v<std::decay_t<T>, ge::Shape>) elements = elements ? elements : argument.GetShapeSize();
    }
    uint32_t Most() const { return std::max<int64_t>(kLeast, (elements * 4 + kLeast - 1) / kLeast * kLeast); }
    bool Answer(uint32_t a, uint32_t b) const { return *first = a, *second = b, true; }

    static constexpr uint32_t kLeast = 256;
    uint32_t *first = nullptr, *second = nullptr;
    int64_t elements = 0;
};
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
UTUTIL_SCRATCH(Acos) UTUTIL_SCRATCH(Acosh) UTUTIL_SCRATCH(ArithProgression) UTUTIL_SCRATCH(Arange)
UTUTIL_SCRATCH(Asin) UTUTIL_SCRATCH(Asinh) UTUTIL_SCRATCH(Atan) UTUTIL_SCRATCH(Atanh) UTUTIL_SCRATCH(Axpy)
UTUTIL_SCRATCH(BroadCast) UTUTIL_SCRATCH(Ceil) UTUTIL_SCRATCH(Clamp) UTUTIL_SCRATCH(Cos) UTUTIL_SCRATCH(Cosh)
UTUTIL_SCRATCH(CumSum) UTUTIL_SCRATCH(Digamma) UTUTIL_SCRATCH(Erf) UTUTIL_SCRATCH(Erfc) UTUTIL_SCRATCH(Exp)
UTUTIL_SCRATCH(Floor) UTUTIL_SCRATCH(Fmod) UTUTIL_SCRATCH(Frac) UTUTIL_SCRATCH(GeGLU) UTUTIL_SCRATCH(Gelu)
UTUTIL_SCRATCH(Hypot) UTUTIL_SCRATCH(Lgamma) UTUTIL_SCRATCH(Log) UTUTIL_SCRATCH(Log10) UTUTIL_SCRATCH(Log2)
UTUTIL_SCRATCH(Mean) UTUTIL_SCRATCH(Power) UTUTIL_SCRATCH(ReGlu) UTUTIL_SCRATCH(ReduceAll)
UTUTIL_SCRATCH(ReduceAny) UTUTIL_SCRATCH(ReduceMax) UTUTIL_SCRATCH(ReduceMean) UTUTIL_SCRATCH(ReduceMin)
UTUTIL_SCRATCH(ReduceProd) UTUTIL_SCRATCH(ReduceSum) UTUTIL_SCRATCH(Round) UTUTIL_SCRATCH(Select)
UTUTIL_SCRATCH(SelectWithBytesMask) UTUTIL_SCRATCH(Sigmoid) UTUTIL_SCRATCH(Sign) UTUTIL_SCRATCH(Sin)
UTUTIL_SCRATCH(Sinh) UTUTIL_SCRATCH(Sort) UTUTIL_SCRATCH(Sum) UTUTIL_SCRATCH(SwiGLU) UTUTIL_SCRATCH(Tan)
UTUTIL_SCRATCH(Tanh) UTUTIL_SCRATCH(Trunc) UTUTIL_SCRATCH(Xor) UTUTIL_SCRATCH(DropOut)
UTUTIL_SCRATCH(RmsNorm) UTUTIL_SCRATCH(LayerNorm) UTUTIL_SCRATCH(Normalize) UTUTIL_SCRATCH(TopK)
UTUTIL_SCRATCH(AscendQuant) UTUTIL_SCRATCH(AscendDequant) UTUTIL_SCRATCH(AscendAntiQuant)
UTUTIL_SCRATCH(Quantize) UTUTIL_SCRATCH(Dequantize) UTUTIL_SCRATCH(AntiQuantize) UTUTIL_SCRATCH(Fma)
UTUTIL_SCRATCH(BitwiseAnd) UTUTIL_SCRATCH(BitwiseNot) UTUTIL_SCRATCH(BitwiseOr) UTUTIL_SCRATCH(BitwiseXor)
UTUTIL_SCRATCH(LogicalAnd) UTUTIL_SCRATCH(LogicalAnds) UTUTIL_SCRATCH(LogicalNot) UTUTIL_SCRATCH(LogicalOr)
UTUTIL_SCRATCH(LogicalOrs) UTUTIL_SCRATCH(LogicalXor) UTUTIL_SCRATCH(IsInf) UTUTIL_SCRATCH(IsNan)
UTUTIL_SCRATCH(Rint) UTUTIL_SCRATCH(SinCos) UTUTIL_SCRATCH(Where) UTUTIL_SCRATCH(ReduceXorSum)
UTUTIL_SCRATCH(BatchNorm) UTUTIL_SCRATCH(DeepNorm) UTUTIL_SCRATCH(GroupNorm) UTUTIL_SCRATCH(LayerNormGrad)
UTUTIL_SCRATCH(LayerNormGradBeta) UTUTIL_SCRATCH(WelfordUpdate) UTUTIL_SCRATCH(WelfordFinalize)
UTUTIL_SCRATCH(Pad) UTUTIL_SCRATCH(UnPad) UTUTIL_SCRATCH(TransData) UTUTIL_SCRATCH(Transpose)
UTUTIL_SCRATCH(ConfusionTranspose) UTUTIL_SCRATCH(SoftMaxFlashV3)
#undef UTUTIL_SCRATCH

#define UTUTIL_SCRATCH(Call)                                                                                          \
    template <class... Args> uint32_t Get##Call##MaxTmpSize(const Args&... args) { return ututil::ScratchQuery(args...).Most(); } \
    template <class... Args> uint32_t Get##Call##MinTmpSize(const Args&...) { return ututil::ScratchQuery::kLeast; }
UTUTIL_SCRATCH(Gelu) UTUTIL_SCRATCH(DropOut) UTUTIL_SCRATCH(AscendAntiQuant) UTUTIL_SCRATCH(Select) UTUTIL_SCRATCH(SelectWithBytesMask)
#undef UTUTIL_SCRATCH

inline void GetSiluTmpSize(const ge::Shape&, uint32_t, bool, uint32_t& most, uint32_t& least) { most = least = 0; }
inline void GetSwishTmpSize(const ge::Shape&, uint32_t, bool, uint32_t& most, uint32_t& least) { most = least = 0; }

// Sorting keeps a score and an index, 8 bytes, for each element.
inline uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t) { return count * 8; }
inline uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t) { return count * 8; }
}  // namespace AscendC

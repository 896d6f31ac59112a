// DataCopy, DataCopyPad and the atomic modes.
#pragma once

#include "system.h"

namespace AscendC {

struct DataCopyParams {
    ututil::Field<uint16_t> blockCount = 1, blockLen = 0;
    union { ututil::Field<uint16_t> srcStride = 0, srcGap; };
    union { ututil::Field<uint16_t> dstStride = 0, dstGap; };

    constexpr DataCopyParams() {}
    constexpr DataCopyParams(ututil::Field<uint16_t> count, ututil::Field<uint16_t> length,
                             ututil::Field<uint16_t> sourceGap, ututil::Field<uint16_t> targetGap)
        : blockCount(count), blockLen(length), srcStride(sourceGap), dstStride(targetGap) {}
    UTUTIL_RECORD(DataCopyParams, blockCount, blockLen, srcStride, dstStride)
};

struct DataCopyExtParams {
    using Gap = ututil::Field<std::conditional_t<__NPU_ARCH__ == 3510, int64_t, uint32_t>>;
    ututil::Field<uint16_t> blockCount = 1;
    ututil::Field<uint32_t> blockLen = 0;
    Gap srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;

    constexpr DataCopyExtParams() {}
    constexpr DataCopyExtParams(ututil::Field<uint16_t> count, ututil::Field<uint32_t> length, Gap sourceGap, Gap targetGap, uint32_t)
        : blockCount(count), blockLen(length), srcStride(sourceGap), dstStride(targetGap) {}
    UTUTIL_RECORD(DataCopyExtParams, blockCount, blockLen, srcStride, dstStride)
};

struct DataCopyPadParams {
    bool isPad = false;
    ututil::Field<uint8_t> leftPadding = 0, rightPadding = 0;
    uint64_t paddingValue = 0;

    constexpr DataCopyPadParams() {}
    constexpr DataCopyPadParams(bool pad, ututil::Field<uint8_t> left, ututil::Field<uint8_t> right, uint64_t value)
        : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}
    UTUTIL_RECORD(DataCopyPadParams, isPad, leftPadding, rightPadding, paddingValue)
};

template <typename T>
struct DataCopyPadExtParams {
    bool isPad = false;
    ututil::Field<uint8_t> leftPadding = 0, rightPadding = 0;
    T paddingValue = T(0);

    constexpr DataCopyPadExtParams() {}
    constexpr DataCopyPadExtParams(bool pad, ututil::Field<uint8_t> left, ututil::Field<uint8_t> right, T value)
        : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}
    UTUTIL_RECORD(DataCopyPadExtParams, isPad, leftPadding, rightPadding, paddingValue)
};

// Without this, clang cannot deduce T from `= {false, 0, 0, 0.0f}`.
template <typename L, typename R, typename T> DataCopyPadExtParams(bool, L, R, T) -> DataCopyPadExtParams<T>;

UTUTIL_ENUM(PaddingMode, Normal, Compact)

#define UTUTIL_COPY(Dst, Src, Extent)                                              \
    template <typename T> void DataCopy(const Dst<T>& dst, const Src<T>& src, Extent extent, UTUTIL_SITE) { \
        ututil::call(site, "DataCopy", dst, src, extent);                          \
    }
#define UTUTIL_COPIES(Extent)                      \
    UTUTIL_COPY(LocalTensor, GlobalTensor, Extent) \
    UTUTIL_COPY(GlobalTensor, LocalTensor, Extent) \
    UTUTIL_COPY(LocalTensor, LocalTensor, Extent)
#define UTUTIL_COUNTED_COPY(Dst, Src)                                                                        \
    template <typename T> void DataCopy(const Dst<T>& dst, const Src<T>& src, uint32_t count, UTUTIL_SITE) { \
        ututil::call(site, "DataCopy", dst, src, count >> ututil::is_fp4<T>);                                \
    }
UTUTIL_COUNTED_COPY(LocalTensor, GlobalTensor)
UTUTIL_COUNTED_COPY(GlobalTensor, LocalTensor)
UTUTIL_COUNTED_COPY(LocalTensor, LocalTensor)
UTUTIL_COPIES(const DataCopyParams&)

struct SliceInfo {
    uint32_t startIndex = 0, endIndex = 31, stride = 0, burstLen = 32, shapeValue = 0;

    constexpr SliceInfo() {}
    constexpr SliceInfo(uint32_t start, uint32_t end, uint32_t gap, uint32_t length, uint32_t whole = 0)
        : startIndex(start), endIndex(end), stride(gap), burstLen(length), shapeValue(whole) {}
    UTUTIL_RECORD(SliceInfo, startIndex, endIndex, stride, burstLen, shapeValue)
};
// An axis that does not give its whole length has it in the tensor's ShapeInfo.
#define UTUTIL_COPY_SLICES(Dst, Src)                                                                                        \
    template <typename T>                                                                                                   \
    void DataCopy(const Dst<T>& dst, const Src<T>& src, const SliceInfo* to, const SliceInfo* from, uint32_t rank = 1, UTUTIL_SITE) { \
        SliceInfo axes[2][K_MAX_DIM];                                                                                       \
        rank = rank < K_MAX_DIM ? rank : K_MAX_DIM;                                                                         \
        for (uint32_t i = 0; i < rank; i++) {                                                                               \
            axes[0][i] = to[i], axes[1][i] = from[i];                                                                       \
            if (!to[i].shapeValue) axes[0][i].shapeValue = dst.GetShapeInfo().shape[i];                                     \
            if (!from[i].shapeValue) axes[1][i].shapeValue = src.GetShapeInfo().shape[i];                                   \
        }                                                                                                                   \
        ututil::call(site, "DataCopy", dst, src, ututil::list(axes[0], rank), ututil::list(axes[1], rank), rank);           \
    }
UTUTIL_COPY_SLICES(LocalTensor, GlobalTensor)
UTUTIL_COPY_SLICES(GlobalTensor, LocalTensor)

#define UTUTIL_COPY_PAD(Params, Pad)                                                                                  \
    template <typename T, PaddingMode mode = PaddingMode::Normal>                                                     \
    void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& params, const Pad& pad, UTUTIL_SITE) { \
        ututil::call(site, "DataCopyPad", dst, src, params, pad, ututil::keyword("mode", mode));                      \
    }                                                                                                                 \
    template <typename T, PaddingMode mode = PaddingMode::Normal>                                                     \
    void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Params& params, UTUTIL_SITE) {      \
        ututil::call(site, "DataCopyPad", dst, src, params, ututil::keyword("mode", mode));                           \
    }
UTUTIL_COPY_PAD(DataCopyExtParams, DataCopyPadExtParams<T>)
UTUTIL_COPY_PAD(DataCopyParams, DataCopyPadParams)

template <typename T, TPosition = TPosition::MAX> void SetPadValue(T value, UTUTIL_SITE) { ututil::call(site, "SetPadValue", value); }

#define UTUTIL_TYPED(Name) template <typename T> void Name(UTUTIL_SITE) { ututil::call(site, #Name, ututil::Type<T>{}); }
UTUTIL_TYPED(SetAtomicAdd)
UTUTIL_TYPED(SetAtomicMax)
UTUTIL_TYPED(SetAtomicMin)
UTUTIL_TYPED(SetAtomicType)
UTUTIL_QUERY(void, SetAtomicNone)
UTUTIL_QUERY(void, DisableDmaAtomic)

}  // namespace AscendC

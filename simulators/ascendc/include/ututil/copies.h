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

UTUTIL_ENUM(PaddingMode, Normal, Compact)

#define UTUTIL_COPY(Dst, Src, Extent)                                              \
    template <typename T> void DataCopy(const Dst<T>& dst, const Src<T>& src, Extent extent, UTUTIL_SITE) { \
        ututil::call(site, "DataCopy", dst, src, extent);                          \
    }
#define UTUTIL_COPIES(Extent)                      \
    UTUTIL_COPY(LocalTensor, GlobalTensor, Extent) \
    UTUTIL_COPY(GlobalTensor, LocalTensor, Extent) \
    UTUTIL_COPY(LocalTensor, LocalTensor, Extent)
UTUTIL_COPIES(uint32_t)
UTUTIL_COPIES(const DataCopyParams&)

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

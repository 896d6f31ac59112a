// The cube unit's own instructions and the copies that feed and drain it.
// kernel_operator.h includes this only for a kernel that names something in it; kernel_type.py has the list.
#pragma once

#include "copies.h"
#include "cores.h"
#include "kernel_tiling/kernel_tiling.h"
#include "layout.h"
#include "queues.h"

#define UTUTIL_QUANT_MODES                                                                                   \
    NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8, QF322FP8_PRE,       \
    VQF322FP8_PRE, QF322HIF8_PRE, VQF322HIF8_PRE, QF322HIF8_PRE_HYBRID, VQF322HIF8_PRE_HYBRID, QS322BF16_PRE, \
    VQS322BF16_PRE, QF322F16_PRE, VQF322F16_PRE, QF322BF16_PRE, VQF322BF16_PRE, QF322F32_PRE, VQF322F32_PRE
#define UTUTIL_PLAIN_ENUM(Name, ...) \
    enum Name { __VA_ARGS__ };       \
    constexpr const char* ututil_names(Name) { return #__VA_ARGS__; }
#define UTUTIL_EXPANDED(macro, ...) macro(__VA_ARGS__)
UTUTIL_EXPANDED(UTUTIL_PLAIN_ENUM, QuantMode_t, UTUTIL_QUANT_MODES)

namespace ututil {
using U8 = Field<uint8_t>;
using U16 = Field<uint16_t>;
using U32 = Field<uint32_t>;
// The 950 widened the strides in GM.
using GmStride = std::conditional_t<__NPU_ARCH__ == 3510, Field<uint64_t>, U16>;

// The machine moves 4-bit types as the bytes that hold it.
template <typename T> constexpr bool is_int4 = std::is_same_v<T, AscendC::int4b_t>;
template <template <typename> class Tensor, typename T> auto stored(const Tensor<T>& tensor) {
    return tensor.template ReinterpretCast<std::conditional_t<is_int4<T> || is_fp4<T>, uint8_t, T>>();
}

// Mmad heeds MX scales for these types.
template <typename T, typename = void> constexpr bool is_scaled = is_fp4<T>;
template <typename T> constexpr bool is_scaled<T, std::void_t<decltype(T::ututil_is_scaled)>> = true;
}  // namespace ututil

namespace AscendC {

template <TPosition position, int32_t depth = 1, auto mask = 0> using TSCM = TQueBind<position, TPosition::TSCM, depth, mask>;

// ND and NZ.

struct Nd2NzParams {
    ututil::U16 ndNum = 0, nValue = 0;
    ututil::GmStride dValue = 0, srcNdMatrixStride = 0, srcDValue = 0;
    ututil::U16 dstNzC0Stride = 0, dstNzNStride = 0;
    ututil::GmStride dstNzMatrixStride = 0;

    constexpr Nd2NzParams() {}
    constexpr Nd2NzParams(ututil::U16 count, ututil::U16 rows, ututil::GmStride columns, ututil::GmStride srcMatrix, ututil::GmStride srcRow,
                          ututil::U16 dstStrip, ututil::U16 dstRow, ututil::GmStride dstMatrix)
        : ndNum(count), nValue(rows), dValue(columns), srcNdMatrixStride(srcMatrix), srcDValue(srcRow),
          dstNzC0Stride(dstStrip), dstNzNStride(dstRow), dstNzMatrixStride(dstMatrix) {}
    UTUTIL_RECORD(Nd2NzParams, ndNum, nValue, dValue, srcNdMatrixStride, srcDValue, dstNzC0Stride, dstNzNStride, dstNzMatrixStride)
};

struct Nz2NdParamsFull {
    ututil::U16 ndNum = 1, nValue = 0, dValue = 0, srcNdMatrixStride = 1, srcNStride = 0, dstDStride = 0, dstNdMatrixStride = 1;

    constexpr Nz2NdParamsFull() {}
    constexpr Nz2NdParamsFull(ututil::U16 count, ututil::U16 rows, ututil::U16 columns, ututil::U16 srcMatrix, ututil::U16 srcStrip,
                              ututil::U16 dstRow, ututil::U16 dstMatrix)
        : ndNum(count), nValue(rows), dValue(columns), srcNdMatrixStride(srcMatrix), srcNStride(srcStrip),
          dstDStride(dstRow), dstNdMatrixStride(dstMatrix) {}
    UTUTIL_RECORD(Nz2NdParamsFull, ndNum, nValue, dValue, srcNdMatrixStride, srcNStride, dstDStride, dstNdMatrixStride)
};

#define UTUTIL_MOVE(Name, Dst, Src, Params)                                                               \
    template <typename T> void Name(const Dst<T>& dst, const Src<T>& src, const Params& params, UTUTIL_SITE) { \
        ututil::call(site, #Name, ututil::stored(dst), ututil::stored(src), params);                      \
    }
#define UTUTIL_INTO_NZ(Params)                                                                           \
    template <typename T, bool enableSmallC0 = false>                                                    \
    void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& params, UTUTIL_SITE) { \
        if (enableSmallC0) ututil::call(site, "Refused", "DataCopy with enableSmallC0");                 \
        ututil::call(site, "DataCopy", ututil::stored(dst), ututil::stored(src), params);                \
    }
UTUTIL_INTO_NZ(Nd2NzParams)
#if __NPU_ARCH__ == 3510
// As Nd2NzParams, for a source that lies column after column.
struct Dn2NzParams {
    ututil::U16 dnNum = 0, nValue = 0;
    ututil::U32 dValue = 0;
    uint64_t srcDnMatrixStride = 0, srcDValue = 0;
    ututil::U16 dstNzC0Stride = 0, dstNzNStride = 0;
    ututil::U32 dstNzMatrixStride = 0;

    constexpr Dn2NzParams() {}
    constexpr Dn2NzParams(ututil::U16 count, ututil::U16 rows, ututil::U32 columns, uint64_t srcMatrix, uint64_t srcColumn,
                          ututil::U16 dstStrip, ututil::U16 dstRow, ututil::U32 dstMatrix)
        : dnNum(count), nValue(rows), dValue(columns), srcDnMatrixStride(srcMatrix), srcDValue(srcColumn),
          dstNzC0Stride(dstStrip), dstNzNStride(dstRow), dstNzMatrixStride(dstMatrix) {}
    UTUTIL_RECORD(Dn2NzParams, dnNum, nValue, dValue, srcDnMatrixStride, srcDValue, dstNzC0Stride, dstNzNStride, dstNzMatrixStride)
};
UTUTIL_INTO_NZ(Dn2NzParams)
#endif
UTUTIL_MOVE(DataCopy, LocalTensor, LocalTensor, Nd2NzParams)
UTUTIL_MOVE(DataCopy, GlobalTensor, LocalTensor, Nz2NdParamsFull)

#if __NPU_ARCH__ == 3510
template <typename T, uint8_t subBlockId = 0>
void DataCopyL1ToUB(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params, UTUTIL_SITE) {
    ututil::call(site, "DataCopy", dst, src, params, ututil::keyword("subBlockId", subBlockId));
}
template <typename T, uint8_t subBlockId = 0> void DataCopyL1ToUB(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, UTUTIL_SITE) {
    DataCopyL1ToUB<T, subBlockId>(dst, src, DataCopyParams(1, {count * sizeof(T) / 32, site}, 0, 0), site);
}
#endif

// Into L0A and L0B.

struct LoadData2DParams {
    ututil::U16 startIndex = 0;
    ututil::U8 repeatTimes = 0;
    ututil::U16 srcStride = 0;
    uint8_t sid = 0;
    ututil::U16 dstGap = 0;
    bool ifTranspose = false;
    uint8_t addrMode = 0;

    constexpr LoadData2DParams() {}
    constexpr LoadData2DParams(ututil::U16 start, ututil::U8 repeats, ututil::U16 stride, uint8_t, ututil::U16 gap, bool transpose, uint8_t falling)
        : startIndex(start), repeatTimes(repeats), srcStride(stride), dstGap(gap), ifTranspose(transpose), addrMode(falling) {}
    UTUTIL_RECORD(LoadData2DParams, startIndex, repeatTimes, srcStride, dstGap, ifTranspose, addrMode)
};
using LoadData2dParams = LoadData2DParams;

struct LoadData2DParamsV2 {
    uint32_t mStartPosition = 0, kStartPosition = 0;
    ututil::U16 mStep = 0, kStep = 0;
    int32_t srcStride = 0;
    ututil::U16 dstStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;

    constexpr LoadData2DParamsV2() {}
    constexpr LoadData2DParamsV2(uint32_t mStart, uint32_t kStart, ututil::U16 m, ututil::U16 k, int32_t src, ututil::U16 dst, bool transpose, uint8_t)
        : mStartPosition(mStart), kStartPosition(kStart), mStep(m), kStep(k), srcStride(src), dstStride(dst), ifTranspose(transpose) {}
    UTUTIL_RECORD(LoadData2DParamsV2, mStartPosition, kStartPosition, mStep, kStep, srcStride, dstStride, ifTranspose)
};

struct LoadData2dTransposeParams {
    ututil::U16 startIndex = 0;
    ututil::U8 repeatTimes = 0;
    ututil::U16 srcStride = 0, dstGap = 0, dstFracGap = 0;
    uint8_t addrMode = 0;

    constexpr LoadData2dTransposeParams() {}
    constexpr LoadData2dTransposeParams(ututil::U16 start, ututil::U8 repeats, ututil::U16 stride, ututil::U16 gap, ututil::U16 innerGap, uint8_t falling = 0)
        : startIndex(start), repeatTimes(repeats), srcStride(stride), dstGap(gap), dstFracGap(innerGap), addrMode(falling) {}
    UTUTIL_RECORD(LoadData2dTransposeParams, startIndex, repeatTimes, srcStride, dstGap, dstFracGap, addrMode)
};

UTUTIL_MOVE(LoadData, LocalTensor, LocalTensor, LoadData2DParams)
UTUTIL_MOVE(LoadData, LocalTensor, GlobalTensor, LoadData2DParams)
template <typename T> void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParamsV2& params, UTUTIL_SITE) {
    ututil::call(site, "LoadData", dst, src, params);
}
UTUTIL_MOVE(LoadData, LocalTensor, GlobalTensor, LoadData2DParamsV2)
template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2dTransposeParams& params, UTUTIL_SITE) {
    ututil::call(site, "LoadDataWithTranspose", dst, src, params);
}

template <typename T, typename U>
void LoadDataWithSparse(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& index, const LoadData2DParams& params, UTUTIL_SITE) {
    ututil::call(site, "LoadDataWithSparse", dst, src, index, params);
}
#if __NPU_ARCH__ == 3510
struct LoadData2dTransposeParamsV2 : LoadData2dTransposeParams {
    ututil::U16 srcFracGap = 0;

    constexpr LoadData2dTransposeParamsV2() {}
    constexpr LoadData2dTransposeParamsV2(ututil::U16 start, ututil::U8 repeats, ututil::U16 stride, ututil::U16 gap, ututil::U16 dstInnerGap,
                                          ututil::U16 srcInnerGap, uint8_t falling = 0)
        : LoadData2dTransposeParams(start, repeats, stride, gap, dstInnerGap, falling), srcFracGap(srcInnerGap) {}
    UTUTIL_RECORD(LoadData2dTransposeParamsV2, startIndex, repeatTimes, srcStride, dstGap, dstFracGap, srcFracGap)
};
template <typename T, typename Params, typename = decltype(Params::srcFracGap)>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Params& params, UTUTIL_SITE) {
    ututil::call(site, "LoadDataWithTranspose", dst, src, params);
}
#endif

template <typename T>
struct LoadData3DParamsV2 {
    uint8_t padList[4] = {};
    ututil::U16 l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    ututil::U8 strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false;
    std::conditional_t<ututil::is_int4<T>, int8_t, T> padValue = {};
    bool filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;

    constexpr LoadData3DParamsV2() {}
    constexpr LoadData3DParamsV2(const uint8_t pads[4], ututil::U16 height, ututil::U16 width, ututil::U16 channels, ututil::U16 k, ututil::U16 m,
                                 ututil::U16 kStart, ututil::U16 mStart, ututil::U8 stepW, ututil::U8 stepH, ututil::U8 tapsW, ututil::U8 tapsH,
                                 ututil::U8 spreadW, ututil::U8 spreadH, bool transpose, bool smallK, decltype(padValue) pad, bool wide = false, bool tall = false, bool right = false)
        : padList{pads[0], pads[1], pads[2], pads[3]}, l1H(height), l1W(width), channelSize(channels), kExtension(k), mExtension(m),
          kStartPt(kStart), mStartPt(mStart), strideW(stepW), strideH(stepH), filterW(tapsW), filterH(tapsH), dilationFilterW(spreadW),
          dilationFilterH(spreadH), enTranspose(transpose), enSmallK(smallK), padValue(pad), filterSizeW(wide), filterSizeH(tall), fMatrixCtrl(right) {}
    UTUTIL_RECORD(LoadData3DParamsV2, padList, l1H, l1W, channelSize, kExtension, mExtension, kStartPt, mStartPt, strideW, strideH,
                  filterW, filterH, dilationFilterW, dilationFilterH, enTranspose, enSmallK, padValue, filterSizeW, filterSizeH)
};
struct IsResetLoad3dConfig { bool isSetFMatrix = true, isSetPadding = true; };
constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG;
UTUTIL_ENUM(FmatrixMode, FMATRIX_LEFT, FMATRIX_RIGHT)

#define UTUTIL_LOAD_WINDOWS(Name)                                                                                      \
    template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG>                          \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<T>& params, UTUTIL_SITE) { \
        if (params.fMatrixCtrl) ututil::call(site, "Refused", "LoadData with fMatrixCtrl");                            \
        ututil::call(site, #Name, dst, src, params, bool(config.isSetFMatrix), bool(config.isSetPadding));             \
    }
UTUTIL_LOAD_WINDOWS(LoadData)

struct LoadDataRepeatParam {
    ututil::U16 repeatStride;
    ututil::U8 repeatTime, repeatMode;
    ututil::U16 dstStride;

    constexpr LoadDataRepeatParam(ututil::U16 stride = 0, ututil::U8 repeats = 1, ututil::U8 alongK = 0, ututil::U16 dstStrip = 0)
        : repeatStride(stride), repeatTime(repeats), repeatMode(alongK), dstStride(dstStrip) {}
    UTUTIL_RECORD(LoadDataRepeatParam, repeatStride, repeatTime, repeatMode, dstStride)
};
UTUTIL_API void SetLoadDataRepeat(LoadDataRepeatParam params, UTUTIL_SITE) {
    if (__NPU_ARCH__ == 3002 && params.repeatMode) params.repeatStride *= 2;  // the 310B counts 64 bytes
    ututil::call(site, "SetLoadDataRepeat", params);
}
#if __NPU_ARCH__ == 3510
UTUTIL_LOAD_WINDOWS(LoadDataWithStride)
using LoadDataRepeatParamWithStride = LoadDataRepeatParam;
UTUTIL_API void SetLoadDataRepeatWithStride(const LoadDataRepeatParam& params, UTUTIL_SITE) { SetLoadDataRepeat(params, site); }
#endif
UTUTIL_API void SetFmatrix(uint16_t height, uint16_t width, const uint8_t pads[4], FmatrixMode side, UTUTIL_SITE) {
    ututil::call(site, "SetFmatrix", height, width, ututil::list(pads, 4), side);
}
UTUTIL_API void Load3DSetFMatrixCal(uint16_t height, uint16_t width, const uint8_t pads[4], UTUTIL_SITE) {
    SetFmatrix(height, width, pads, FmatrixMode::FMATRIX_LEFT, site);
}
template <typename T> void SetLoadDataPaddingValue(T value, UTUTIL_SITE) { ututil::call(site, "SetLoadDataPaddingValue", value); }
template <typename T> void Load3DSetPaddingCal(T value, UTUTIL_SITE) { SetLoadDataPaddingValue(value, site); }

template <typename T>
struct InitConstValueParams {
    ututil::U16 repeatTimes = 0, blockNum = 0, dstGap = 0;
    T initValue = T(0);

    constexpr InitConstValueParams() {}
    constexpr InitConstValueParams(ututil::U16 repeats, T value) : repeatTimes(repeats), initValue(value) {}
    constexpr InitConstValueParams(ututil::U16 repeats, ututil::U16 blocks, ututil::U16 gap, T value)
        : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}
    UTUTIL_RECORD(InitConstValueParams, repeatTimes, blockNum, dstGap, initValue)
};
template <typename T> void InitConstValue(const LocalTensor<T>& dst, const InitConstValueParams<ututil::Plain<T>>& params, UTUTIL_SITE) {
    ututil::call(site, "InitConstValue", dst, params);
}
template <typename T> void Fill(const LocalTensor<T>& dst, const InitConstValueParams<ututil::Plain<T>>& params, UTUTIL_SITE) {
    InitConstValue(dst, params, site);
}

// A half bias becomes float on its way into the table.
template <typename T, typename U, typename = std::enable_if_t<!std::is_same_v<T, U>>>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& params, UTUTIL_SITE) {
    ututil::call(site, "DataCopy", dst, src, params);
}

// The product.

struct MmadParams {
    ututil::U16 m = 0, n = 0, k = 0;
    bool isBias = false;
    int32_t fmOffset = 0;
    bool enSsparse = false, enWinogradA = false, enWinogradB = false;
    uint8_t unitFlag = 0;
    bool kDirectionAlign = false, cmatrixSource = false, cmatrixInitVal = true, disableGemv = false;

    constexpr MmadParams() {}
    constexpr MmadParams(ututil::U16 m, ututil::U16 n, ututil::U16 k, bool add, int32_t, bool, bool, bool) : m(m), n(n), k(k), isBias(add) {}
    constexpr MmadParams(ututil::U16 m, ututil::U16 n, ututil::U16 k, uint8_t flag, bool fromTable, bool clear)
        : m(m), n(n), k(k), unitFlag(flag), cmatrixSource(fromTable), cmatrixInitVal(clear) {}
    UTUTIL_RECORD(MmadParams, m, n, k, unitFlag, cmatrixSource, cmatrixInitVal, isBias, kDirectionAlign, disableGemv)
};

template <typename T, typename U, typename S>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<S>& b, const MmadParams& params, UTUTIL_SITE) {
    UTUTIL_MARK("multiplies");
    ututil::call(site, ututil::is_scaled<U> ? "MmadMx" : "Mmad", dst, a, b, params);
}
template <typename T, typename U, typename S, typename V>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<S>& b, const LocalTensor<V>& bias, const MmadParams& params, UTUTIL_SITE) {
    UTUTIL_MARK("multiplies");
    ututil::call(site, ututil::is_scaled<U> ? "MmadMx" : "Mmad", dst, a, b, bias, params);
}
template <typename T, typename U>
void MmadWithSparse(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<U>& b, const MmadParams& params, UTUTIL_SITE) {
    UTUTIL_MARK("multiplies");
    ututil::call(site, "MmadWithSparse", dst, a, b, params);
}

#if __NPU_ARCH__ == 3510
struct LoadData2DMxParams {
    ututil::U16 xStartPosition = 0, yStartPosition = 0;
    ututil::U8 xStep = 0, yStep = 0;
    ututil::U16 srcStride = 0, dstStride = 0;
    UTUTIL_RECORD(LoadData2DMxParams, xStartPosition, yStartPosition, xStep, yStep, srcStride, dstStride)
};
template <typename T, typename U>
void LoadData(const LocalTensor<U>& dst, const LocalTensor<T>& src, const LocalTensor<fp8_e8m0_t>& scales, const LoadData2DParamsV2& params,
              const LoadData2DMxParams& scaleParams, UTUTIL_SITE) {
    ututil::call(site, "LoadData", dst, src, params);
    ututil::call(site, "LoadDataScales", dst, scales, scaleParams);
}
template <typename T, typename U, typename S>
void MmadMx(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<S>& b, const MmadParams& params, UTUTIL_SITE) {
    UTUTIL_MARK("multiplies");
    ututil::call(site, "MmadMx", dst, a, b, params);
}
template <typename T, typename U, typename S, typename V>
void MmadMx(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<S>& b, const LocalTensor<V>& bias, const MmadParams& params, UTUTIL_SITE) {
    UTUTIL_MARK("multiplies");
    ututil::call(site, "MmadMx", dst, a, b, bias, params);
}
#endif

UTUTIL_ENUM(HF32Mode, DISABLE, ENABLE)
UTUTIL_ENUM(HF32TransMode, NEAREST_EVEN, NEAREST_ZERO)
template <typename Mode> void SetHF32Mode(Mode mode, UTUTIL_SITE) { ututil::call(site, "SetHF32Mode", mode); }
template <typename Mode> void SetHF32TransMode(Mode mode, UTUTIL_SITE) { ututil::call(site, "SetHF32TransMode", mode); }
// The order in which Mmad walks its fractals changes speed only.
UTUTIL_API void SetMMLayoutTransform(bool) {}
UTUTIL_API void SetMMRowMajor() {}
UTUTIL_API void SetMMColumnMajor() {}

// Out of L0C.

UTUTIL_ENUM(CO2Layout, NZ, ROW_MAJOR, COLUMN_MAJOR)
struct FixpipeConfig {
    CO2Layout format;
    bool isToUB;
};
constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ}, CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR}, CFG_COLUMN_MAJOR = {CO2Layout::COLUMN_MAJOR};

struct FixpipeCommon {
    ututil::U16 nSize = 0, mSize = 0, srcStride = 0;
    ututil::U32 dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    bool reluEn = false, isChannelSplit = false;
    uint8_t unitFlag = 0;
    uint8_t dualDstCtl = 0;  // these two are the 950's
    bool subBlockId = false;

    constexpr FixpipeCommon() {}
    constexpr FixpipeCommon(ututil::U16 n, ututil::U16 m, ututil::U16 src, ututil::U32 dst, bool relu = false)
        : nSize(n), mSize(m), srcStride(src), dstStride(dst), reluEn(relu) {}
    template <typename Stride> void ututil_encode(const char* name, ututil::U16 ndNum, ututil::U16 srcNdStride, Stride dstNdStride) const {
        ututil::encode_record(name, "nSize, mSize, srcStride, dstStride, reluEn, quantPre, deqScalar, ndNum, srcNdStride, dstNdStride, unitFlag, isChannelSplit",
                              nSize, mSize, srcStride, dstStride, reluEn, quantPre, deqScalar, ndNum, srcNdStride, dstNdStride, unitFlag, isChannelSplit);
    }
};

struct FixpipeParamsV220 : FixpipeCommon {
    ututil::U16 ndNum = 1, srcNdStride = 0, dstNdStride = 0;

    using FixpipeCommon::FixpipeCommon;
    constexpr FixpipeParamsV220() {}
    constexpr FixpipeParamsV220(ututil::U16 n, ututil::U16 m, ututil::U16 src, ututil::U32 dst, bool relu, QuantMode_t mode, uint64_t word,
                                ututil::U16 count, ututil::U16 srcMatrix, ututil::U16 dstMatrix, uint8_t flag)
        : FixpipeCommon(n, m, src, dst, relu), ndNum(count), srcNdStride(srcMatrix), dstNdStride(dstMatrix) {
        quantPre = mode, deqScalar = word, unitFlag = flag;
    }
    void ututil_encode() const { FixpipeCommon::ututil_encode("FixpipeParamsV220", ndNum, srcNdStride, dstNdStride); }
};
using FixpipeParamsM300 = FixpipeParamsV220;

// One struct serves every format, so each of its fields has the ND name and the DN name.
struct Nz2DnParams {
    union { uint16_t ndNum = 1, dnNum; };
    union { uint16_t srcNdStride = 0, srcNzMatrixStride; };
    union { uint32_t dstNdStride = 0, dstDnMatrixStride; };
    uint16_t srcNzC0Stride = 1;
};
#if __NPU_ARCH__ == 3510
using Nz2NdParams = Nz2DnParams;
#endif
template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 : FixpipeCommon {
    Nz2DnParams params;

    using FixpipeCommon::FixpipeCommon;
    void ututil_encode() const { FixpipeCommon::ututil_encode("FixpipeParamsArch3510", params.ndNum, params.srcNdStride, params.dstNdStride); }
};
inline void ututil_screen(const FixpipeCommon&, ututil::Site) {}
inline void ututil_screen(const FixpipeParamsArch3510<CO2Layout::COLUMN_MAJOR>& given, ututil::Site site) {
    if (given.params.srcNzC0Stride > 1) ututil::call(site, "Refused", "Fixpipe with a srcNzC0Stride over 1");
}
template <CO2Layout format = CO2Layout::ROW_MAJOR> using FixpipeParamsC310 = FixpipeParamsArch3510<format>;

struct DataCopyCO12DstParams {
    ututil::U16 nSize = 0, mSize = 0;
    ututil::U32 dstStride = 0;
    ututil::U16 srcStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint8_t reluPre = 0, sid = 0, unitFlag = 0;
    bool channelSplit = false, nz2ndEn = false;

    constexpr DataCopyCO12DstParams() {}
    constexpr DataCopyCO12DstParams(ututil::U16 n, ututil::U16 m, ututil::U32 dst, ututil::U16 src, QuantMode_t mode, uint8_t relu, bool split, bool toNd)
        : nSize(n), mSize(m), dstStride(dst), srcStride(src), quantPre(mode), reluPre(relu), channelSplit(split), nz2ndEn(toNd) {}
    UTUTIL_RECORD(DataCopyCO12DstParams, nSize, mSize, dstStride, srcStride, quantPre, reluPre, channelSplit, nz2ndEn, unitFlag)
};

UTUTIL_ENUM(BlockMode, BLOCK_MODE_NORMAL, BLOCK_MODE_MATRIX, BLOCK_MODE_VECTOR, BLOCK_MODE_SMALL_CHANNEL, BLOCK_MODE_DEPTHWISE)
UTUTIL_ENUM(DeqScale, DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16)
struct DataCopyEnhancedParams {
    BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
    DeqScale deqScale = DeqScale::DEQ_NONE;
    uint64_t deqValue = 0;
    uint8_t sidStoreMode = 0;
    bool isRelu = false;
    int padMode = 0;
    uint64_t deqTensorAddr = 0;
    UTUTIL_RECORD(DataCopyEnhancedParams, blockMode, deqScale, isRelu)
};

#define UTUTIL_DRAIN_OPTIONS                                                             \
    ututil::keyword("format", config.format), ututil::keyword("isToUB", config.isToUB), \
        ututil::keyword("dualDstCtl", params.dualDstCtl), ututil::keyword("subBlockId", params.subBlockId)
#define UTUTIL_DRAIN(Dst)                                                                                                  \
    template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR, typename Params = FixpipeParamsV220>    \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const Params& params, UTUTIL_SITE) {                        \
        ututil_screen(params, site);                                                                                       \
        ututil::call(site, "Fixpipe", dst, src, params, UTUTIL_DRAIN_OPTIONS);                                             \
    }                                                                                                                      \
    template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR, typename Params = FixpipeParamsV220>    \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const LocalTensor<uint64_t>& words, const Params& params, UTUTIL_SITE) { \
        ututil_screen(params, site);                                                                                       \
        ututil::call(site, "Fixpipe", dst, src, words, params, UTUTIL_DRAIN_OPTIONS);                                      \
    }                                                                                                                      \
    template <typename T, typename U>                                                                                      \
    void DataCopy(const Dst<T>& dst, const LocalTensor<U>& src, const DataCopyCO12DstParams& params, UTUTIL_SITE) {        \
        if (params.reluPre > 1) ututil::call(site, "Refused", "DataCopy with a reluPre over 1");                           \
        ututil::call(site, "DataCopy", dst, src, params);                                                                  \
    }
UTUTIL_DRAIN(GlobalTensor)
UTUTIL_DRAIN(LocalTensor)

#define UTUTIL_COPY_ENHANCED(Dst, Src)                                                                                      \
    template <typename T, typename U>                                                                                       \
    void DataCopy(const Dst<T>& dst, const Src<U>& src, const DataCopyParams& params, const DataCopyEnhancedParams& extra, UTUTIL_SITE) { \
        if (extra.padMode) ututil::call(site, "Refused", "DataCopy with a padMode");                                        \
        ututil::call(site, "DataCopy", dst, src, params, extra);                                                            \
    }
UTUTIL_COPY_ENHANCED(LocalTensor, LocalTensor)
UTUTIL_COPY_ENHANCED(LocalTensor, GlobalTensor)
UTUTIL_COPY_ENHANCED(GlobalTensor, LocalTensor)

UTUTIL_API void SetFixpipeNz2ndFlag(ututil::U16 count, ututil::U16 srcMatrix, ututil::GmStride dstMatrix, UTUTIL_SITE) {
    ututil::call(site, "SetFixpipeNz2ndFlag", count, srcMatrix, dstMatrix);
}
UTUTIL_API void SetNdParaImpl(uint64_t bits, UTUTIL_SITE) {
    SetFixpipeNz2ndFlag(uint16_t(bits), uint16_t(bits >> 16), {bits >> 32, site}, site);
}
UTUTIL_API void SetFixpipePreQuantFlag(uint64_t word, UTUTIL_SITE) { ututil::call(site, "SetFixpipePreQuantFlag", word); }
template <typename T, bool setRelu = false> void SetFixPipeConfig(const LocalTensor<T>& words, bool isUnitFlag = false, UTUTIL_SITE) {
    if (setRelu) ututil::call(site, "Refused", "SetFixPipeConfig with setRelu");
    ututil::call(site, "SetFixPipeConfig", words, isUnitFlag);
}
template <typename T> void SetFixPipeConfig(const LocalTensor<T>&, const LocalTensor<T>& words, bool isUnitFlag = false, UTUTIL_SITE) {
    SetFixPipeConfig(words, isUnitFlag, site);
}

}  // namespace AscendC

#include "cube_forms.h"

// Other ways to give the cube's calls their parameters. Each is turned into the form that cube.h has,
// which includes this at its end.
#pragma once

namespace AscendC {

// The convolution load with its sizes packed into two words. SetFmatrix and SetLoadDataPaddingValue give the rest.
struct LoadData3DParamsV2Pro {
    uint16_t channelSize = 0;
    bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    uint64_t extConfig = 0, filterConfig = 0x010101010101;
};
constexpr IsResetLoad3dConfig ututil_keep_feature_map = {false, false};
template <typename T> void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2Pro& given, UTUTIL_SITE) {
    auto extent = [&](int field) { return uint16_t(given.extConfig >> 16 * field); };
    auto filter = [&](int field) { return uint8_t(given.filterConfig >> 8 * field); };
    const uint8_t pads[4] = {};
    LoadData3DParamsV2<T> params(pads, 0, 0, given.channelSize, extent(0), extent(1), extent(2), extent(3), filter(0), filter(1), filter(2), filter(3),
                                 filter(4), filter(5), given.enTranspose, given.enSmallK, {}, given.filterSizeW, given.filterSizeH, given.fMatrixCtrl);
    LoadData<T, ututil_keep_feature_map>(dst, src, params, site);
}

#if __NPU_ARCH__ == 3510

// Classes that keep their fields as the instruction's bits, so that a loop need not pack them again.
#define UTUTIL_PROPERTY(Name, field)                                                  \
    template <typename Value> void Set##Name(Value value, UTUTIL_SITE) { ututil_assign(fields.field, value, site); } \
    auto Get##Name() const { return +fields.field; }
template <typename T, typename Value> void ututil_assign(ututil::Field<T>& field, Value value, ututil::Site site) { field = {value, site}; }
template <typename T, typename Value> void ututil_assign(T& field, Value value, ututil::Site) { field = value; }

struct Load2DBitModeParam {
    LoadData2DParamsV2 fields;

    Load2DBitModeParam(const LoadData2DParamsV2& given = {}) : fields(given) {}
    UTUTIL_PROPERTY(MStartPosition, mStartPosition) UTUTIL_PROPERTY(KStartPosition, kStartPosition) UTUTIL_PROPERTY(MStep, mStep)
    UTUTIL_PROPERTY(KStep, kStep) UTUTIL_PROPERTY(SrcStride, srcStride) UTUTIL_PROPERTY(DstStride, dstStride) UTUTIL_PROPERTY(IfTranspose, ifTranspose)
    void SetConfig0(uint64_t bits) {
        fields.mStartPosition = uint16_t(bits), fields.kStartPosition = uint16_t(bits >> 16);
        fields.mStep = uint8_t(bits >> 32), fields.kStep = uint8_t(bits >> 40);
    }
    void SetConfig1(uint64_t bits) { fields.srcStride = uint16_t(bits), fields.dstStride = uint16_t(bits >> 16); }
};
template <TPosition to, TPosition from, typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Load2DBitModeParam& params, UTUTIL_SITE) {
    LoadData(dst, src, params.fields, site);
}

struct Load3DBitModeParam {
    LoadData3DParamsV2<uint8_t> fields;

    Load3DBitModeParam() {}
    template <typename T> Load3DBitModeParam(const LoadData3DParamsV2<T>& given) : fields(ututil_retyped<uint8_t>(given)) {}
    UTUTIL_PROPERTY(KExtension, kExtension) UTUTIL_PROPERTY(MExtension, mExtension) UTUTIL_PROPERTY(KStartPt, kStartPt)
    UTUTIL_PROPERTY(MStartPt, mStartPt) UTUTIL_PROPERTY(StrideW, strideW) UTUTIL_PROPERTY(StrideH, strideH) UTUTIL_PROPERTY(FilterW, filterW)
    UTUTIL_PROPERTY(FilterH, filterH) UTUTIL_PROPERTY(DilationFilterW, dilationFilterW) UTUTIL_PROPERTY(DilationFilterH, dilationFilterH)
    UTUTIL_PROPERTY(FilterSizeW, filterSizeW) UTUTIL_PROPERTY(FilterSizeH, filterSizeH) UTUTIL_PROPERTY(Transpose, enTranspose)
    UTUTIL_PROPERTY(FMatrixCtrl, fMatrixCtrl) UTUTIL_PROPERTY(ChannelSize, channelSize)
    void SetConfig0(uint64_t bits) {
        fields.kExtension = uint16_t(bits), fields.mExtension = uint16_t(bits >> 16);
        fields.kStartPt = uint16_t(bits >> 32), fields.mStartPt = uint16_t(bits >> 48);
    }
    void SetConfig1(uint64_t bits) {
        fields.strideW = uint8_t(bits & 63), fields.strideH = uint8_t(bits >> 6 & 63), fields.filterW = uint8_t(bits >> 12), fields.filterH = uint8_t(bits >> 20);
        fields.dilationFilterW = uint8_t(bits >> 28), fields.dilationFilterH = uint8_t(bits >> 36), fields.filterSizeW = bits >> 44 & 1;
        fields.filterSizeH = bits >> 45 & 1, fields.enTranspose = bits >> 46 & 1, fields.fMatrixCtrl = bits >> 47 & 1, fields.channelSize = uint16_t(bits >> 48);
    }

    template <typename U, typename T> static LoadData3DParamsV2<U> ututil_retyped(const LoadData3DParamsV2<T>& p) {
        return {p.padList, p.l1H, p.l1W, p.channelSize, p.kExtension, p.mExtension, p.kStartPt, p.mStartPt, p.strideW, p.strideH, p.filterW, p.filterH,
                p.dilationFilterW, p.dilationFilterH, p.enTranspose, p.enSmallK, {}, p.filterSizeW, p.filterSizeH, p.fMatrixCtrl};
    }
};
template <TPosition to, TPosition from, typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Load3DBitModeParam& params, UTUTIL_SITE) {
    LoadDataWithStride<T, ututil_keep_feature_map>(dst, src, Load3DBitModeParam::ututil_retyped<T>(params.fields), site);
}

struct MmadBitModeParams {
    MmadParams fields;

    MmadBitModeParams(const MmadParams& given = {}) : fields(given) {}
    UTUTIL_PROPERTY(M, m) UTUTIL_PROPERTY(K, k) UTUTIL_PROPERTY(N, n) UTUTIL_PROPERTY(UnitFlag, unitFlag) UTUTIL_PROPERTY(DisableGemv, disableGemv)
    UTUTIL_PROPERTY(CmatrixSource, cmatrixSource) UTUTIL_PROPERTY(CmatrixInitVal, cmatrixInitVal)
    operator const MmadParams&() const { return fields; }
};

#else

// Fixpipe's first parameters, which count bursts: a strip of 16 columns each, in data blocks of the source.
struct QuantParams {
    QuantMode_t quantPre;
    uint64_t deqScalar;
    constexpr QuantParams(QuantMode_t mode = NoQuant, uint64_t word = 0) : quantPre(mode), deqScalar(word) {}
};
struct Nz2NdParams {
    bool nz2ndEn = false;
    uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0, originalNSize = 0;
};
template <typename T = int32_t>
struct FixpipeParams {
    uint16_t cburstNum = 1, burstLen = 1, srcStride = 0;
    uint32_t dstStride = 0;
    QuantParams quantParams;
    bool reluEn = false;
    Nz2NdParams nz2ndParams;
    uint8_t unitFlag = 0;

    constexpr FixpipeParams() {}
    constexpr FixpipeParams(uint16_t bursts, uint16_t length, uint16_t srcGap, uint32_t dstGap)
        : cburstNum(bursts), burstLen(length), srcStride(srcGap), dstStride(dstGap) {}
    template <typename Dst, typename... Tensors> void ututil_drain(ututil::Site site, const Dst& dst, const Tensors&... sources) const {
        const Nz2NdParams& nd = nz2ndParams;
        uint32_t rows = burstLen / 2, pitch = dstStride + (nd.nz2ndEn ? 0 : burstLen * sizeof(typename Dst::PrimType) / 4);
        FixpipeParamsV220 params({nd.nz2ndEn ? nd.originalNSize : cburstNum * 16, site}, {rows, site}, {srcStride * 16 + (rows + 15) / 16 * 16, site},
                                 pitch, reluEn, quantParams.quantPre, quantParams.deqScalar, nd.ndNum, nd.srcNdStride, nd.dstNdStride, unitFlag);
        ututil::call(site, "Fixpipe", dst, sources..., params, ututil::keyword("format", nd.nz2ndEn ? CO2Layout::ROW_MAJOR : CO2Layout::NZ));
    }
};
#define UTUTIL_DRAIN_BURSTS(Dst)                                                                                        \
    template <typename T, typename U, typename S>                                                                       \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const FixpipeParams<S>& params, UTUTIL_SITE) { params.ututil_drain(site, dst, src); } \
    template <typename T, typename U, typename S>                                                                       \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const LocalTensor<uint64_t>& words, const FixpipeParams<S>& params, UTUTIL_SITE) { \
        params.ututil_drain(site, dst, src, words);                                                                     \
    }
UTUTIL_DRAIN_BURSTS(GlobalTensor)
UTUTIL_DRAIN_BURSTS(LocalTensor)

#endif

}  // namespace AscendC

// The type tools, arithmetic and thin wrappers of the library's inner headers.
#pragma once

UTUTIL_OFFER(AscendC, BoolInst TrueType FalseType)
template <bool holds> struct BoolInst {
    using Type = BoolInst;
    static constexpr bool value = holds;
};
using TrueType = BoolInst<true>;
using FalseType = BoolInst<false>;
UTUTIL_OFFER(AscendC, IsSameTypeV)
template <typename T, typename U> constexpr bool IsSameTypeV = std::is_same_v<T, U>;
UTUTIL_OFFER(AscendC, IsTypeOneOfV)
template <typename T, typename... Choices> constexpr bool IsTypeOneOfV = Std::is_one_of_v<T, Choices...>;
UTUTIL_OFFER(AscendC, SupportEnum)
template <auto value, auto... choices> constexpr bool SupportEnum() { return ((value == choices) || ...); }
UTUTIL_OFFER(AscendC, SupportBytes)
template <typename T, int... sizes> constexpr bool SupportBytes() { return ((sizeof(T) == sizes) || ...); }
UTUTIL_OFFER(AscendC, IsHalfByteDataType)
template <typename T> constexpr bool IsHalfByteDataType() { return SupportType<T, int4b_t, fp4x2_e2m1_t, fp4x2_e1m2_t>(); }
UTUTIL_OFFER(AscendC, SizeOfBits)
template <typename T> struct SizeOfBits { static constexpr uint32_t value = IsHalfByteDataType<T>() ? 4 : 8 * sizeof(T); };
UTUTIL_OFFER(AscendC, GetPadValueType)
template <typename T> struct GetPadValueType { using Type = std::conditional_t<std::is_class_v<T> && sizeof(T) == 1, uint8_t, T>; };
UTUTIL_OFFER(AscendC::TypeUtils, TypeUtils)
template <typename T> struct IsLocalTensor : std::false_type {};
template <typename T> struct IsLocalTensor<LocalTensor<T>> : std::true_type {};
template <typename... T> constexpr bool IsLocalTensorType() { return (IsLocalTensor<T>::value && ...); }
template <typename... T> constexpr bool IsInnerDefaultType() { return (!IsLocalTensor<T>::value && ...); }
UTUTIL_OFFER(AscendC::Std, ceil_division ceil_align)
template <typename T, typename U> constexpr auto ceil_division(const T& a, const U& b) { return (a + b - 1) / b; }
template <typename T, typename U> constexpr auto ceil_align(const T& a, const U& b) { return ceil_division(a, b) * b; }

// The Matmul library's arithmetic. Its CeilDiv really has 16 bits, and so has its CeilAlign of two types.
UTUTIL_OFFER(AscendC, CeilDiv)
constexpr uint16_t CeilDiv(uint16_t a, uint16_t b) { return (a + b - 1) / b; }
#define UTUTIL_ROUNDING(Name, result) \
    UTUTIL_OFFER(AscendC, Name) template <typename T, typename... None> constexpr T Name(T a, T b, None...) { return b ? result : 0; }
UTUTIL_ROUNDING(CeilT, (a + b - 1) / b)
UTUTIL_ROUNDING(CeilNoLog, (a + b - 1) / b)
UTUTIL_ROUNDING(Align, (a + b - 1) / b * b)
UTUTIL_ROUNDING(CeilAlign, (a + b - 1) / b * b)
constexpr uint16_t CeilAlign(uint16_t a, uint16_t b) { return (a + b - 1) / b * b; }
UTUTIL_ROUNDING(CeilAlignT, (a + b - 1) / b * b)
UTUTIL_ROUNDING(AlignDown, a / b * b)
UTUTIL_OFFER(AscendC, AuxGetC0Size)
template <typename T> constexpr int32_t AuxGetC0Size() { return 256 / SizeOfBits<T>::value; }

UTUTIL_OFFER(AscendC, GetPhyType)
constexpr Hardware GetPhyType(TPosition at) {
    using P = TPosition;
    constexpr bool has_tables = __NPU_ARCH__ >= 2201, splits = __NPU_ARCH__ == 2201 || __NPU_ARCH__ == 3510;
    switch (at) {
    case P::GM: return Hardware::GM;
    case P::A1: case P::B1: case P::SHM: case P::TSCM: return Hardware::L1;
    case P::A2: return Hardware::L0A;
    case P::B2: return Hardware::L0B;
    case P::CO1: return Hardware::L0C;
    case P::C1: return has_tables ? Hardware::L1 : Hardware::UB;
    case P::C2: return has_tables ? Hardware::BIAS : Hardware::L0C;
    case P::CO2: return splits ? Hardware::GM : Hardware::UB;
    case P::C2PIPE2GM: return Hardware::FIXBUF;
    default: return Hardware::UB;
    }
}
#define UTUTIL_IS_IN(MEMORY) \
    UTUTIL_OFFER(AscendC, PhyPosIs##MEMORY) constexpr bool PhyPosIs##MEMORY(TPosition at) { return GetPhyType(at) == Hardware::MEMORY; }
UTUTIL_IS_IN(GM)
UTUTIL_IS_IN(UB)
UTUTIL_IS_IN(L1)
UTUTIL_IS_IN(L0C)

// Flags between cores, by their older names.
UTUTIL_OFFER(AscendC, NotifyEvent)
template <pipe_t pipe, uint8_t mode = 2> void NotifyEvent(uint16_t flag, UTUTIL_SITE) { CrossCoreSetFlag<mode, pipe>(flag, site); }
UTUTIL_OFFER(AscendC, WaitEvent)
template <pipe_t pipe = PIPE_S, uint8_t mode = 0> void WaitEvent(uint16_t flag, UTUTIL_SITE) { CrossCoreWaitFlag<mode, pipe>(flag, site); }
UTUTIL_OFFER(AscendC, GetffstMsg)
constexpr uint16_t GetffstMsg(uint16_t mode, uint16_t flag) { return 1 | (mode & 3) << 4 | (flag & 15) << 8; }
UTUTIL_OFFER(AscendC, FftsCrossCoreSync)
inline void FftsCrossCoreSync(pipe_t pipe, uint64_t message, UTUTIL_SITE) { ffts_cross_core_sync(pipe, message, site); }
UTUTIL_OFFER(AscendC, WaitFlagDev)
inline void WaitFlagDev(int64_t flag, UTUTIL_SITE) { wait_flag_dev(flag, site); }
UTUTIL_OFFER(AscendC, SetFftsBaseAddr)
inline void SetFftsBaseAddr(uint64_t address) { SetSyncBaseAddr(address); }

#define UTUTIL_ALSO_CALLED(Name, Known) \
    UTUTIL_OFFER(AscendC, Name) inline int64_t Name(UTUTIL_SITE) { return Known(site); }
UTUTIL_ALSO_CALLED(GetBlockIdxImpl, GetBlockIdx)
UTUTIL_ALSO_CALLED(GetSubBlockIdxImpl, GetSubBlockIdx)
UTUTIL_ALSO_CALLED(GetSubBlockId, GetSubBlockIdx)
UTUTIL_ALSO_CALLED(GetSubBlockDim, GetSubBlockNum)
UTUTIL_ALSO_CALLED(GetTaskRationImpl, GetTaskRation)
UTUTIL_ALSO_CALLED(GetRsvdCnt, get_rsvd_cnt)
UTUTIL_ALSO_CALLED(GetMaxMinCnt, get_max_min_cnt)
UTUTIL_ALSO_CALLED(GetCtrl, get_ctrl)

#define UTUTIL_INNER_REDUCE(Name, intrinsic)                                                                          \
    UTUTIL_OFFER(AscendC, Name##IntrinsicsImpl)                                                                       \
    template <typename T>                                                                                             \
    void Name##IntrinsicsImpl(T* dst, T* src, int32_t repeats, int32_t dstRepeat, int32_t srcBlock, int32_t srcRepeat, UTUTIL_SITE) { \
        intrinsic(dst, src, {repeats, site}, dstRepeat, srcBlock, srcRepeat, site);                                   \
    }
UTUTIL_INNER_REDUCE(BlockReduceSum, vcgadd)
UTUTIL_INNER_REDUCE(BlockReduceMax, vcgmax)
UTUTIL_INNER_REDUCE(BlockReduceMin, vcgmin)
UTUTIL_INNER_REDUCE(PairReduceSum, vcpadd)

// What the cube's public calls forward to.
UTUTIL_OFFER(AscendC, MmadImpl)
template <typename C, typename A, typename B> void MmadImpl(const C& c, const A& a, const B& b, const MmadParams& params, UTUTIL_SITE) {
    Mmad(c, a, b, params, site);
}
template <typename C, typename A, typename B, typename Bias>
void MmadImpl(const C& c, const A& a, const B& b, const Bias& bias, const MmadParams& params, UTUTIL_SITE) {
    Mmad(c, a, b, bias, params, site);
}
UTUTIL_OFFER(AscendC, LoadDataImpl)
template <typename T, typename Source, typename Params>
void LoadDataImpl(const LocalTensor<T>& dst, const Source& src, const Params& params, UTUTIL_SITE) {
    LoadData(dst, src, params, site);
}
template <typename T, const IsResetLoad3dConfig& config>
void LoadDataImpl(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<T>& params, UTUTIL_SITE) {
    LoadData<T, config>(dst, src, params, site);
}
#define UTUTIL_INNER_FILL(Name)                                                                                  \
    UTUTIL_OFFER(AscendC, Name)                                                                                  \
    template <typename T> void Name(const LocalTensor<T>& dst, const InitConstValueParams<T>& params, UTUTIL_SITE) { \
        InitConstValue(dst, params, site);                                                                       \
    }
UTUTIL_INNER_FILL(InitConstValueImpl)
UTUTIL_INNER_FILL(FillImpl)
UTUTIL_OFFER(AscendC, SetFmatrixImpl)
inline void SetFmatrixImpl(uint16_t height, uint16_t width, const uint8_t pads[4], FmatrixMode side, UTUTIL_SITE) {
    SetFmatrix(height, width, pads, side, site);
}

// These change speed only.
UTUTIL_OFFER(, PRELOAD)
inline void PRELOAD(int64_t) {}
UTUTIL_OFFER(AscendC, GetICachePreloadStatus)
inline int64_t GetICachePreloadStatus() { return 0; }  // idle
UTUTIL_OFFER(AscendC, SetScalarCacheMode)
template <CacheRwMode, CacheMode> void SetScalarCacheMode() {}
UTUTIL_OFFER(, icache_preload)
inline void icache_preload(int64_t) {}

UTUTIL_OFFER(AscendC, SyncAllConfig DEFAULT_SYNC_ALL_CONFIG)
struct SyncAllConfig { pipe_t triggerPipe, waitPipe; };
constexpr SyncAllConfig DEFAULT_SYNC_ALL_CONFIG = {PIPE_ALL, PIPE_ALL};
template <bool isAIVOnly, const SyncAllConfig& config> void SyncAll(UTUTIL_SITE) {
    if (config.triggerPipe != PIPE_ALL || config.waitPipe != PIPE_ALL) ututil::call(site, "Refused", "SyncAll of single pipes");
    SyncAll<isAIVOnly>(site);
}
UTUTIL_OFFER(AscendC, BroadCastVecToMM)
template <typename T, typename U>
void BroadCastVecToMM(const LocalTensor<T>& dst, const LocalTensor<U>& src, int32_t count, uint8_t length, uint8_t srcGap, uint8_t dstGap, UTUTIL_SITE) {
    ututil::call(site, "BroadCastVecToMM", dst, src, count, length, srcGap, dstGap);
}
UTUTIL_OFFER(AscendC, SetLoadDataBoundary)
inline void SetLoadDataBoundary(uint32_t bytes, UTUTIL_SITE) {
    ututil::call(site, "SetLoadDataBoundary", bytes);
}

#if __NPU_ARCH__ == 3510
// The compiler's own names for the narrow floating types.
#define UTUTIL_TYPE_NAME(name, Type) UTUTIL_OFFER(, name) using name = Type;
UTUTIL_TYPE_NAME(float8_e4m3_t, fp8_e4m3fn_t)
UTUTIL_TYPE_NAME(float8_e5m2_t, fp8_e5m2_t)
UTUTIL_TYPE_NAME(float8_e8m0_t, fp8_e8m0_t)
UTUTIL_TYPE_NAME(float4_e2m1x2_t, fp4x2_e2m1_t)
UTUTIL_TYPE_NAME(float4_e1m2x2_t, fp4x2_e1m2_t)

// In L0A and L0B, these mark a matrix that has MX scales.
UTUTIL_OFFER(AscendC, mx_fp8_e4m3_t mx_fp8_e5m2_t mx_fp8_e8m0_t)
struct mx_fp8_e4m3_t : fp8_e4m3fn_t { static constexpr bool ututil_is_scaled = true; };
struct mx_fp8_e5m2_t : fp8_e5m2_t { static constexpr bool ututil_is_scaled = true; };
struct mx_fp8_e8m0_t : fp8_e8m0_t {};
#endif

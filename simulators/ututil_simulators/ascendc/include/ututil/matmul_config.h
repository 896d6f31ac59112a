// The Matmul object's compile-time options. Most tune speed alone; matmul.h sends on or refuses the rest.
#pragma once

#include "cube.h"

UTUTIL_ENUM(CubeFormat, ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, ROW_MAJOR = ND, COLUMN_MAJOR = 8)
UTUTIL_ENUM(LayoutMode, NONE, BSNGD, SBNGD, BNGS1S2, NORMAL)
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum class BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1, ITERATE_MODE_ALL = 2, ITERATE_MODE_BATCH = 4, ITERATE_MODE_N_BATCH = 8, ITERATE_MODE_DEFAULT = 15
};

// Kernels fill this by position, so the order is the documented one.
struct MatmulConfig {
    bool doNorm = false, doBasicBlock = false, doMultiDataLoad = false;
    uint32_t basicM = 0, basicN = 0, basicK = 0;
    bool intrinsicsCheck = false, isNBatch = false, enVecND2NZ = false, doSpecialBasicBlock = false;
    uint32_t doMTE2Preload = 0, singleCoreM = 0, singleCoreN = 0, singleCoreK = 0, stepM = 0, stepN = 0, baseMN = 0, singleCoreMN = 0;
    bool enUnitFlag = true, isPerTensor = false, hasAntiQuantOffset = false, doIBShareNorm = false, doSpecialMDL = false, enableInit = true;
    BatchMode batchMode = BatchMode::NONE;
    bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true, enableSetTail = true;
    bool enableQuantVector = true, enableSetDefineData = true;
    uint8_t iterateMode = ITERATE_MODE_DEFAULT;
    bool enableReuse = true, enableUBReuse = true, enableL1CacheUB = false, intraBlockPartSum = false;
    IterateOrder iterateOrder = IterateOrder::UNDEF;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    bool enableDoubleCache = false, isBiasBatch = true, enableStaticPadZeros = false, isPartialOutput = false;
    bool enableMixDualMaster = false, isA2B2Shared = false, isEnableChannelSplit = false, enableKdimReorderLoad = false, isCO1Shared = false;
    uint32_t sharedCO1BufferSize = 0;
    BatchOutMode bmmOutMode = BatchOutMode::SINGLE_BATCH;
    bool enableL1BankConflictOptimise = false, enableRelu = false;
    UTUTIL_RECORD(MatmulConfig, isEnableChannelSplit, enableRelu, enableSetBias, enableSetOrgShape, enableSetTail,
                  enableQuantVector, enableGetTensorC, iterateMode, isPartialOutput)
};

// These keep the template's kind and what changes results, and drop the tuning.
constexpr MatmulConfig GetNormalConfig(bool = false, bool loops = false, bool = false, BatchMode = BatchMode::BATCH_LESS_THAN_L1, bool = true,
                                       IterateOrder order = IterateOrder::UNDEF, ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                                       bool = true, bool dualMaster = false, BatchOutMode = BatchOutMode::SINGLE_BATCH) {
    MatmulConfig config;
    config.doNorm = true, config.isNBatch = loops, config.iterateOrder = order, config.scheduleType = schedule, config.enableMixDualMaster = dualMaster;
    return config;
}
constexpr MatmulConfig GetMDLConfig(bool = false, bool = false, uint32_t = 0, bool = false, bool = false, bool = false, bool = false,
                                    bool = true, bool = true, bool = false, bool dualMaster = false, bool = false) {
    MatmulConfig config;
    config.doMultiDataLoad = true, config.enableMixDualMaster = dualMaster;
    return config;
}
constexpr MatmulConfig GetSpecialMDLConfig(bool = false, bool = false, uint32_t = 0, bool = false, bool = false, bool = false) {
    MatmulConfig config;
    return config.doSpecialMDL = true, config;
}
constexpr MatmulConfig GetIBShareNormConfig(bool = false, bool = false, bool = false, BatchMode = BatchMode::BATCH_LESS_THAN_L1, bool = false, bool = true) {
    MatmulConfig config;
    return config.doIBShareNorm = true, config;
}
constexpr MatmulConfig GetBasicConfig(uint32_t m, uint32_t n, uint32_t k, bool = false, bool = false, BatchMode = BatchMode::BATCH_LESS_THAN_L1) {
    return {false, true, false, m, n, k};
}
constexpr MatmulConfig CFG_NORM = GetNormalConfig(), CFG_MDL = GetMDLConfig(), CFG_IBSHARE_NORM = GetIBShareNormConfig();

struct MatmulShapeParams {
    uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK;
    constexpr void ututil_apply(MatmulConfig& config) const {
        config.singleCoreM = singleCoreM, config.singleCoreN = singleCoreN, config.singleCoreK = singleCoreK;
        config.basicM = basicM, config.basicN = basicN, config.basicK = basicK;
    }
};
struct MatmulQuantParams {
    bool isPerTensor, hasAntiQuantOffset;
    constexpr void ututil_apply(MatmulConfig&) const {}
};
struct MatmulBatchParams {
    bool isNBatch;
    BatchMode batchMode;
    bool isBiasBatch = true;
    BatchOutMode bmmOutMode = BatchOutMode::SINGLE_BATCH;
    constexpr void ututil_apply(MatmulConfig& config) const { config.isBiasBatch = isBiasBatch, config.isNBatch = isNBatch; }
};
struct MatmulFuncParams {
    bool intrinsicsLimit, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
    uint32_t doMTE2Preload;
    IterateOrder iterateOrder;
    ScheduleType scheduleType;
    bool enableReuse = true, enableUBReuse, isPartialOutput, isA2B2Shared, isEnableChannelSplit, enableKdimReorderLoad, enableL1BankConflictOptimise;
    constexpr void ututil_apply(MatmulConfig& config) const {
        config.iterateOrder = iterateOrder, config.scheduleType = scheduleType;
        config.isPartialOutput = isPartialOutput, config.isEnableChannelSplit = isEnableChannelSplit;
    }
};
template <MatmulConfigMode mode, typename... Parts> constexpr MatmulConfig GetMMConfig(const Parts&... parts) {
    const MatmulConfig templates[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM};
    MatmulConfig config = templates[static_cast<int>(mode)];
    (parts.ututil_apply(config), ...);
    return config;
}

// A tiling fixed at compile time; -1 leaves a field to the one given at run time.
struct MatmulApiStaticTiling {
#define UTUTIL_FIELD(name) int32_t name = -1;
    UTUTIL_CUBE_TILING_FIELDS(UTUTIL_FIELD)
#undef UTUTIL_FIELD
    MatmulConfig cfg = CFG_NORM;
};

namespace AscendC {

template <TPosition POSITION, CubeFormat FORMAT, typename TYPE, bool ISTRANS = false, LayoutMode LAYOUT = LayoutMode::NONE,
          bool IBSHARE = false, TPosition SRCPOS = TPosition::GM>
struct MatmulType {
    using T = TYPE;
    static constexpr TPosition pos = POSITION, srcPos = SRCPOS;
    static constexpr CubeFormat format = FORMAT;
    static constexpr LayoutMode layout = LAYOUT;
    static constexpr bool isTrans = ISTRANS, ibShare = IBSHARE;
    static constexpr ututil::Type<T> dtype = {};
    static constexpr bool ututil_plain_scales = true;
    UTUTIL_RECORD(MatmulType, pos, format, dtype, isTrans, ibShare)
};

template <TPosition POSITION, TPosition SCALE_POSITION, CubeFormat FORMAT, typename TYPE, bool ISTRANS = false, TPosition SRCPOS = TPosition::GM,
          CubeFormat SCALE_FORMAT = FORMAT, bool SCALE_ISTRANS = ISTRANS, TPosition SCALE_SRCPOS = SRCPOS>
struct MatmulTypeWithScale : MatmulType<POSITION, FORMAT, TYPE, ISTRANS, LayoutMode::NONE, false, SRCPOS> {
    static constexpr TPosition scalePosition = SCALE_POSITION, srcScalePos = SCALE_SRCPOS;
    static constexpr CubeFormat scaleFormat = SCALE_FORMAT;
    static constexpr bool isScaleTrans = SCALE_ISTRANS, ututil_plain_scales = SCALE_POSITION == TPosition::GM || SCALE_FORMAT == CubeFormat::NZ;
    void ututil_encode() const {
        ututil::encode_record("MatmulType", "pos, format, dtype, isTrans, hasScales, scaleFormat", POSITION, FORMAT, ututil::Type<TYPE>{}, ISTRANS, true, SCALE_FORMAT);
    }
};

template <TPosition POSITION, TPosition INDEX_POSITION, CubeFormat FORMAT, typename TYPE, bool ISTRANS = false,
          LayoutMode LAYOUT = LayoutMode::NONE, bool IBSHARE = false>
struct SparseMatmulType : MatmulType<POSITION, FORMAT, TYPE, ISTRANS, LAYOUT, IBSHARE> {
    static constexpr TPosition indexPosition = INDEX_POSITION;
};

// The type in which products of T accumulate.
template <typename T> struct GetMmDstType { using Type = std::conditional_t<std::is_integral_v<T> || ututil::is_int4<T>, int32_t, float>; };
namespace Impl { constexpr int32_t QUEUE_DEPTH = 1; }

template <typename A, typename B, typename C, typename Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t = 0) {
    MatmulApiStaticTiling tiling;
    tiling.cfg = config;
    tiling.stepM = tiling.stepN = tiling.stepKa = tiling.stepKb = 1;
    tiling.depthA1 = tiling.depthB1 = 2;
    if (config.basicM) tiling.baseM = config.basicM, tiling.baseN = config.basicN, tiling.baseK = config.basicK;
    if (config.singleCoreM) {
        tiling.singleCoreM = config.singleCoreM, tiling.singleCoreN = config.singleCoreN, tiling.singleCoreK = config.singleCoreK;
    }
    return tiling;
}

}  // namespace AscendC

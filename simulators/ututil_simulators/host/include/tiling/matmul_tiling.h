// The host side of the Matmul object. These classes note what they are told; matmul_plan.h chooses the blocks.
#pragma once

#include "ututil/host.h"
#include "ututil/matmul_plan.h"

namespace optiling {
BEGIN_TILING_DATA_DEF(TCubeTiling)
#define UTUTIL_FIELD(name) TILING_DATA_FIELD_DEF(int32_t, name)
UTUTIL_CUBE_TILING_FIELDS(UTUTIL_FIELD)
#undef UTUTIL_FIELD
END_TILING_DATA_DEF
}  // namespace optiling

namespace matmul_tiling {

using half = double;
constexpr int32_t UINT8_BYTES = 1, INT8_BYTES = 1, FP16_BYTES = 2, FP32_BYTES = 4;
constexpr int32_t C0_SIZE = 16, C0_BYTE_SIZE = 32, BITS_PER_BYTE = 8;

enum class TPosition { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, MAX };
enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, ROW_MAJOR = ND, COLUMN_MAJOR = 8 };
#define UTUTIL_ENUMERATOR(name, value, bits) DT_##name = value,
enum class DataType { UTUTIL_DATA_TYPES(UTUTIL_ENUMERATOR) DT_BFLOAT16 = DT_BF16 };
#undef UTUTIL_ENUMERATOR
extern const std::map<DataType, uint32_t> DTYPE_BYTE_TAB, DTYPE_BIT_TAB;
enum class TilingPolicy { FIXED_A_TSCM, FIXED_B_TSCM, FIXED_A_B_TSCM, NO_POLICY };
enum class MatrixTraverse { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType { NORMAL, HF32, MXMODE };
enum class DequantType { SCALAR, TENSOR };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct PlatformInfo {
    platform_ascendc::SocVersion socVersion;
    uint64_t l1Size = 0, l0CSize = 0, ubSize = 0, l0ASize = 0, l0BSize = 0;
};
struct MatmulConfigParams {
    int32_t mmConfigType;
    bool enableL1CacheUB;
    ScheduleType scheduleType;
    MatrixTraverse traverse;
    bool enVecND2NZ;
    MatmulConfigParams(int32_t type = 1, bool cacheUb = false, ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                       MatrixTraverse order = MatrixTraverse::NOSET, bool vectorNd2Nz = false)
        : mmConfigType(type), enableL1CacheUB(cacheUb), scheduleType(schedule), traverse(order), enVecND2NZ(vectorNd2Nz) {}
};
struct SysTilingTempBufSize {
    int32_t ubSize = 0, l1Size = 0, l0cSize = 0;
};

class MatmulApiTilingBase {
public:
    MatmulApiTilingBase()
    {
        request_.l0a = ututil::chip.l0a, request_.l0b = ututil::chip.l0b;
        SetBufferSpace(ututil::chip.l1, ututil::chip.l0c, ututil::chip.ub, ututil::chip.npu_arch == 3510 ? 4096 : 1024);
    }
    explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC&) : MatmulApiTilingBase() {}
    explicit MatmulApiTilingBase(const PlatformInfo& platform) : MatmulApiTilingBase()
    {
        request_.l0a = platform.l0ASize, request_.l0b = platform.l0BSize;
        SetBufferSpace(platform.l1Size, platform.l0CSize, platform.ubSize);
    }

    int32_t SetAType(TPosition position, CubeFormat, DataType type, bool transposed = false)
    {
        transposed_[0] = transposed;
        request_.a_on_chip = position != TPosition::GM;
#define UTUTIL_CASE(name, value, width) if (type == DataType::DT_##name && width) return request_.bits = width, 0;
        UTUTIL_DATA_TYPES(UTUTIL_CASE)
#undef UTUTIL_CASE
        return -1;
    }
    int32_t SetBType(TPosition position, CubeFormat, DataType, bool transposed = false)
    {
        return transposed_[1] = transposed, request_.b_on_chip = position != TPosition::GM, 0;
    }
    int32_t SetCType(TPosition position, CubeFormat, DataType)
    {
        return request_.result_in_ub = position >= TPosition::CO2 && position <= TPosition::VECCALC, 0;
    }
    int32_t SetShape(int32_t m, int32_t n, int32_t k) { return Set(&Side::length, m, n, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) { return request_.whole_kb = kb, Set(&Side::whole, m, n, ka); }
    // As in CANN, a size that is no whole number of fractals is ignored, and so are those after it.
    int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1)
    {
        auto fix = [](Side& side, int32_t size, int32_t unit) { return size == -1 || (size % unit == 0 && (side.base = size)); };
        const int32_t k_unit = C0_BYTE_SIZE * BITS_PER_BYTE / request_.bits;
        return m && n && k && fix(request_.m, m, C0_SIZE) && fix(request_.n, n, C0_SIZE) && fix(request_.k, k, k_unit) ? 0 : -1;
    }
    int32_t EnableBias(bool on = false) { return request_.bias = on, 0; }
    int32_t SetBias(bool on = false) { return EnableBias(on); }
    int32_t SetTraverse(MatrixTraverse order) { return request_.n_first = order == MatrixTraverse::FIRSTN, 0; }
    int32_t SetBufferSpace(int32_t l1 = -1, int32_t l0c = -1, int32_t ub = -1, int32_t biasTable = -1)
    {
        if (l1 != -1) request_.l1 = l1;
        if (l0c != -1) request_.l0c = l0c;
        if (ub != -1) request_.ub = ub;
        if (biasTable != -1) request_.bias_table = biasTable;
        return 0;
    }
    void SetMatmulConfigParams(const MatmulConfigParams& params)
    {
        if (params.traverse != MatrixTraverse::NOSET) SetTraverse(params.traverse);
    }
    template <class... Rest> void SetMatmulConfigParams(int32_t type = 1, Rest... rest) { SetMatmulConfigParams({type, rest...}); }

    // These only pass a batch's layout on to the kernel.
#define UTUTIL_LAYOUT(X, S, D)                                                                          \
    int32_t Set##X##Layout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d)                       \
    {                                                                                                   \
        if (b <= 0 || s <= 0 || n <= 0 || g <= 0 || d <= 0) return -1;                                  \
        batch_.X##LayoutInfoB = b, batch_.X##LayoutInfo##S = s, batch_.X##LayoutInfoN = n;              \
        return batch_.X##LayoutInfoG = g, batch_.X##LayoutInfo##D = d, 0;                               \
    }
    UTUTIL_LAYOUT(A, S, D) UTUTIL_LAYOUT(B, S, D) UTUTIL_LAYOUT(C, S1, S2)
#undef UTUTIL_LAYOUT
    int32_t SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k)
    {
        return SetALayout(batchA, m, 1, 1, k) | SetBLayout(batchB, n, 1, 1, k) | SetCLayout(batchA > batchB ? batchA : batchB, m, 1, 1, n);
    }
    int32_t SetBatchNum(int32_t count) { return count > 0 ? batch_.BatchNum = count, 0 : -1; }

    // Nothing in our choice depends on these.
    int32_t SetSparse(bool = false) { return 0; }
    int32_t SetScaleAType(TPosition, CubeFormat, bool = false) { return 0; }
    int32_t SetScaleBType(TPosition, CubeFormat, bool = true) { return 0; }
    int32_t SetBiasType(TPosition, CubeFormat, DataType) { return 0; }
    int32_t SetDequantType(DequantType) { return 0; }
    int32_t SetMadType(MatrixMadType) { return 0; }
    int32_t SetDoubleBuffer(bool, bool, bool, bool, bool = true, bool = true) { return 0; }
    int32_t SetSplitRange(int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1) { return 0; }

    int64_t GetTiling(AscendC::tiling::TCubeTiling& tiling)
    {
        if (const char* obstacle = ututil::matmul::plan(request_, chosen_)) {
            ututil::LogError("matmul_tiling", 0, "GetTiling failed: %s", obstacle);
            return -1;
        }
#define UTUTIL_FIELD(name) if (batch_.name) chosen_.name = batch_.name;
        UTUTIL_CUBE_TILING_FIELDS(UTUTIL_FIELD)
#undef UTUTIL_FIELD
        // A reserved field tells matmul_contract.py the flags, for the types whose kernels must have the same.
        if (request_.bits != 16) chosen_.singleBatchN = 0x7A0000 | transposed_[1] << 1 | transposed_[0];
        return tiling = chosen_, 0;
    }
    int64_t GetTiling(optiling::TCubeTiling& tiling)
    {
        if (GetTiling(chosen_)) return -1;
#define UTUTIL_FIELD(name) tiling.set_##name(chosen_.name);
        UTUTIL_CUBE_TILING_FIELDS(UTUTIL_FIELD)
#undef UTUTIL_FIELD
        return 0;
    }
    int32_t GetBaseM() const { return chosen_.baseM; }
    int32_t GetBaseN() const { return chosen_.baseN; }
    int32_t GetBaseK() const { return chosen_.baseK; }

protected:
    using Side = ututil::matmul::Request::Side;
    int32_t Set(int32_t Side::*field, int32_t m, int32_t n, int32_t k)
    {
        return request_.m.*field = m, request_.n.*field = n, request_.k.*field = k, 0;
    }

    ututil::matmul::Request request_;
    bool transposed_[2] = {};
    AscendC::tiling::TCubeTiling chosen_, batch_;
};

class MatmulApiTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;
};

class BatchMatmulTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;

    // One core takes each product whole.
    int32_t GetCoreNum(int32_t& cores, int32_t& down, int32_t& across, int32_t& batchesDown, int32_t& batchesAcross) const
    {
        return cores = down = across = batchesDown = batchesAcross = 1, chosen_.usedCoreNum ? 0 : -1;
    }
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;

    int32_t SetDim(int32_t cores) { return request_.cores = cores, cores > 0 ? 0 : -1; }
    int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return Set(&Side::single, m, n, k); }
    int32_t SetAlignSplit(int32_t m, int32_t n, int32_t k) { return Set(&Side::align, m, n, k); }
    int32_t SetSingleRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1, int32_t minN = -1, int32_t minK = -1)
    {
        return Set(&Side::most, maxM, maxN, maxK), Set(&Side::least, minM, minN, minK);
    }
    // These allow K to be split, and we never choose to.
    void EnableMultiCoreSplitK(bool) {}
    void SetSplitK(bool) {}
    bool EnableL1BankConflictOptimise() { return false; }

    int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const
    {
        return m = chosen_.singleCoreM, n = chosen_.singleCoreN, k = chosen_.singleCoreK, m ? 0 : -1;
    }
    int32_t GetCoreNum(int32_t& cores, int32_t& down, int32_t& across) const
    {
        if (!chosen_.usedCoreNum) return -1;
        down = ututil::matmul::pieces(request_.m.length > 0 ? request_.m.length : chosen_.M, chosen_.singleCoreM);
        across = ututil::matmul::pieces(request_.n.length > 0 ? request_.n.length : chosen_.N, chosen_.singleCoreN);
        return cores = chosen_.usedCoreNum, 0;
    }
};

}  // namespace matmul_tiling

inline int32_t MatmulGetTmpBufSize(optiling::TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes)
{
    return sizes = {tiling.get_transLength(), tiling.get_shareL1Size(), tiling.get_shareL0CSize()}, 0;
}
inline int32_t MatmulGetTmpBufSizeV2(AscendC::tiling::TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes)
{
    return sizes = {tiling.transLength, tiling.shareL1Size, tiling.shareL0CSize}, 0;
}
constexpr auto MultiCoreMatmulGetTmpBufSize = MatmulGetTmpBufSize;
constexpr auto MultiCoreMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSizeV2;
constexpr auto BatchMatmulGetTmpBufSize = MatmulGetTmpBufSize;
constexpr auto BatchMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSizeV2;

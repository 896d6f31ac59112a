// The Matmul object. Its state lives in the machine; this class holds its handle.
#pragma once

#include "../kernel_operator.h"
#include "../ututil/matmul_config.h"

namespace ututil {

constexpr const MatmulConfig& config_of(const MatmulConfig& config) { return config; }
constexpr const MatmulConfig& config_of(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }
constexpr MatmulApiStaticTiling constants_of(const MatmulConfig& config) {
    auto tiling = AscendC::GetMatmulApiTiling<void, void, void, void>(config.doBasicBlock ? config : MatmulConfig{});
    // A config does not plan L1, so the tiling that is given at run time does.
    tiling.stepM = tiling.stepN = tiling.stepKa = tiling.stepKb = tiling.depthA1 = tiling.depthB1 = -1;
    return tiling;
}
constexpr MatmulApiStaticTiling constants_of(const MatmulApiStaticTiling& tiling) { return tiling; }

// The tiling that an object works by: its constants over the one given at run time, if any.
struct MatmulTiling : TCubeTiling {
    MatmulTiling(const TCubeTiling* given, const MatmulApiStaticTiling& constants) {
        if (given) *static_cast<TCubeTiling*>(this) = *given;
        else M = constants.singleCoreM, N = constants.singleCoreN, Ka = Kb = constants.singleCoreK, isBias = 1;
#define UTUTIL_FIELD(name) if (constants.name != -1) name = constants.name;
        UTUTIL_CUBE_TILING_FIELDS(UTUTIL_FIELD)
#undef UTUTIL_FIELD
        if (constants.cfg.iterateOrder != IterateOrder::UNDEF && !given) iterateOrder = static_cast<int>(constants.cfg.iterateOrder);
    }
    UTUTIL_RECORD(TCubeTiling, M, N, Ka, Kb, singleCoreM, singleCoreN, singleCoreK, baseM, baseN, baseK, isBias, iterateOrder,
                  depthA1, depthB1, stepKa, stepKb, singleBatchN)
};

// What a policy changes in the results.
UTUTIL_ENUM(MatmulPolicyKind, USUAL, UPPER, LOWER, SPLIT_M, SPLIT_N, OWN)

// How the matrices of a batch lie.
struct BatchLayout {
    LayoutMode mode;
    int32_t b, s, n, g, d;
    UTUTIL_RECORD(BatchLayout, mode, b, s, n, g, d)
};

template <bool direct, typename A, typename B, typename C, typename Bias, const auto& CFG, typename Callbacks, MatmulPolicyKind policy>
class MatmulObject {
    template <typename T> using Global = AscendC::GlobalTensor<T>;
    template <typename T> using Local = AscendC::LocalTensor<T>;
    using DstT = typename C::T;
    static constexpr MatmulConfig config = config_of(CFG);

public:
    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;
    static constexpr bool ututil_direct = direct;

    void Init(const TCubeTiling* tiling, AscendC::TPipe* = nullptr, UTUTIL_SITE) {
        MatmulTiling whole(tiling, constants_of(CFG));
#define UTUTIL_LAYOUT(X, S, D) {X::layout, whole.X##LayoutInfoB, whole.X##LayoutInfo##S, whole.X##LayoutInfoN, whole.X##LayoutInfoG, whole.X##LayoutInfo##D}
        layouts_[0] = UTUTIL_LAYOUT(A, S, D), layouts_[1] = UTUTIL_LAYOUT(B, S, D), layouts_[2] = UTUTIL_LAYOUT(C, S1, S2);
#undef UTUTIL_LAYOUT
        send(site, "Matmul.Init", whole);
    }
    void SetOrgShape(int m, int n, int k, UTUTIL_SITE) { send(site, "Matmul.SetOrgShape", m, n, k); }
    void SetOrgShape(int m, int n, int ka, int kb, int kc = 0, UTUTIL_SITE) { send(site, "Matmul.SetOrgShape", m, n, ka, kb, kc); }
    void SetSingleShape(int m, int n, int k, UTUTIL_SITE) { send(site, "Matmul.SetSingleShape", m, n, k); }
    void SetTail(int m = -1, int n = -1, int k = -1, UTUTIL_SITE) { send(site, "Matmul.SetTail", m, n, k); }

    template <template <typename> class Tensor> void SetTensorA(const Tensor<typename A::T>& a, bool transposed = false, UTUTIL_SITE) {
        send(site, "Matmul.SetTensorA", a, transposed);
    }
    template <template <typename> class Tensor> void SetTensorB(const Tensor<typename B::T>& b, bool transposed = false, UTUTIL_SITE) {
        send(site, "Matmul.SetTensorB", b, transposed);
    }
    template <template <typename> class Tensor> void SetTensorScaleA(const Tensor<fp8_e8m0_t>& scales, bool transposed = false, UTUTIL_SITE) {
        send(site, "Matmul.SetTensorScaleA", scales, transposed);
    }
    template <template <typename> class Tensor> void SetTensorScaleB(const Tensor<fp8_e8m0_t>& scales, bool transposed = true, UTUTIL_SITE) {
        send(site, "Matmul.SetTensorScaleB", scales, transposed);
    }
    void SetTensorA(typename A::T, UTUTIL_SITE) { call(site, "Refused", "Matmul with a scalar for A"); }
    void SetTensorB(typename B::T, UTUTIL_SITE) { call(site, "Refused", "Matmul with a scalar for B"); }
    template <template <typename> class Tensor> void SetBias(const Tensor<typename Bias::T>& bias, UTUTIL_SITE) { send(site, "Matmul.SetBias", bias); }
    void DisableBias(UTUTIL_SITE) { send(site, "Matmul.DisableBias"); }
    void ClearBias(UTUTIL_SITE) { send(site, "Matmul.ClearBias"); }
    void SetQuantScalar(uint64_t word, UTUTIL_SITE) { send(site, "Matmul.SetQuantScalar", word); }
    template <template <typename> class Tensor> void SetQuantVector(const Tensor<uint64_t>& words, UTUTIL_SITE) { send(site, "Matmul.SetQuantVector", words); }
    void SetHF32(bool enabled = false, int32_t rounding = 0, UTUTIL_SITE) { send(site, "Matmul.SetHF32", enabled, rounding); }
    template <typename T> void SetWorkspace(const Global<T>& workspace, UTUTIL_SITE) { send(site, "Matmul.SetWorkspace", workspace); }
    template <typename T> void SetWorkspace(const T* workspace, int, UTUTIL_SITE) { send(site, "Matmul.SetWorkspace", workspace); }
    void SetLocalWorkspace(const Local<uint8_t>& scratch, UTUTIL_SITE) { send(site, "Matmul.SetLocalWorkspace", scratch); }
    // The library's message channels, which the machine does without.
    void SetSubBlockIdx(uint8_t) {}
    void SetNBatchOutNum(int32_t) {}
    // Only callbacks and policies read these.
    void SetUserDefInfo(uint64_t) {}
    template <typename T> void SetSelfDefineData(const T&) {}
    void SetSparseIndex(const Global<uint8_t>& indices, UTUTIL_SITE) { send(site, "Matmul.SetSparseIndex", indices); }

    template <bool sync = true> bool Iterate(bool add = false, UTUTIL_SITE) {
        refuse_partial_tiles(site);
        return send<bool>(site, "Matmul.Iterate", add, keyword("sync", sync));
    }
    template <bool sync = true, typename T> bool Iterate(bool add, const Local<T>& l0c, UTUTIL_SITE) {
        refuse_partial_tiles(site);
        return send<bool>(site, "Matmul.Iterate", add, l0c);
    }
    template <bool sync = true, template <typename> class Tensor>
    void GetTensorC(const Tensor<DstT>& c, uint8_t atomic = 0, bool packed = false, UTUTIL_SITE) { send(site, "Matmul.GetTensorC", c, atomic, packed); }
    template <bool sync = true> void GetTensorC(const Global<DstT>& gm, const Local<DstT>& ub, uint8_t atomic = 0, bool packed = false, UTUTIL_SITE) {
        send(site, "Matmul.GetTensorC", gm, ub, atomic, packed);
    }
    template <bool sync = true> Global<DstT> GetTensorC(uint8_t atomic = 0, bool packed = false, UTUTIL_SITE) {
        Global<DstT> tile;
        tile.SetGlobalBuffer(send<DstT*>(site, "Matmul.GetTensorC", atomic, packed));
        return tile;
    }
    template <bool sync = true, template <typename> class Tensor>
    void IterateAll(const Tensor<DstT>& c, uint8_t atomic = 0, bool packed = false, bool willWait = false, bool pretend = false, UTUTIL_SITE) {
        send(site, "Matmul.IterateAll", c, atomic, packed, willWait, pretend, keyword("sync", sync));
    }
    void WaitIterateAll(UTUTIL_SITE) { send(site, "Matmul.WaitIterateAll"); }

    void SetBatchNum(int32_t a, int32_t b) { batches_[0] = a, batches_[1] = b; }
    template <bool sync = true, bool willWait = false, template <typename> class Tensor, bool by_vector_core = !direct>
    std::enable_if_t<by_vector_core> IterateBatch(const Tensor<DstT>& c, uint32_t batchA, uint32_t batchB, bool packed, uint32_t strideA = 0,
                                                  uint32_t strideB = 0, uint32_t = 0, bool add = false, uint8_t atomic = 0, UTUTIL_SITE) {
        batch(site, c, batchA, batchB, packed || add, strideA, strideB, atomic, willWait, sync);
    }
    template <template <typename> class Tensor, bool by_cube_core = direct>
    std::enable_if_t<by_cube_core> IterateBatch(const Tensor<DstT>& c, bool add, uint8_t atomic, bool packed, uint32_t strideA = 0,
                                                uint32_t strideB = 0, uint32_t = 0, UTUTIL_SITE) {
        batch(site, c, batches_[0], batches_[1], packed || add, strideA, strideB, atomic, false, true);
    }
    template <bool sync = true, bool willWait = false>
    void IterateNBatch(uint32_t loops, uint32_t batchA, uint32_t batchB, bool packed, uint32_t strideA = 0, uint32_t strideB = 0, uint32_t = 0,
                       bool add = false, uint8_t atomic = 0, UTUTIL_SITE) {
        if (packed || add || strideA || strideB) call(site, "Refused", "IterateNBatch with enSequentialWrite, enPartialSum or strides");
        send(site, "Matmul.IterateNBatch", loops, batchA, batchB, layouts_, atomic, config.isBiasBatch, config.isNBatch, willWait, keyword("sync", sync));
    }
    template <bool sync = true> Global<DstT> GetBatchTensorC(uint32_t batchA, uint32_t batchB, bool = false, UTUTIL_SITE) {
        Global<DstT> results;
        results.SetGlobalBuffer(send<DstT*>(site, "Matmul.GetBatchTensorC", batchA, batchB));
        return results;
    }
    void WaitIterateBatch(UTUTIL_SITE) { WaitIterateAll(site); }
    void End(UTUTIL_SITE) { send(site, "Matmul.End"); }

private:
    static constexpr const char* refused = !Callbacks::none ? "Matmul with callbacks"
                                           : policy == MatmulPolicyKind::OWN ? "Matmul with a policy of the kernel's own"
                                           : !A::ututil_plain_scales || !B::ututil_plain_scales ? "Matmul with MX scales that are ND on chip"
                                           : config.enableMixDualMaster && !direct ? "Matmul with enableMixDualMaster"
                                           : config.intraBlockPartSum ? "Matmul with intraBlockPartSum" : nullptr;

    template <typename Tensor>
    void batch(Site site, const Tensor& c, int a, int b, bool unusual, uint32_t strideA, uint32_t strideB, uint8_t atomic, bool willWait, bool sync) {
        if (unusual) call(site, "Refused", "IterateBatch with enSequentialWrite or enPartialSum");
        if (A::layout == LayoutMode::NONE) call(site, "Refused", "IterateBatch without a layout in A's MatmulType");
        send(site, "Matmul.IterateBatch", c, a, b, strideA, strideB, atomic, config.isBiasBatch, willWait, keyword("sync", sync),
             keyword("layouts", layouts_));
    }
    void refuse_partial_tiles(Site site) {
        if (config.scheduleType == ScheduleType::OUTER_PRODUCT) call(site, "Refused", "Matmul with Iterate under OUTER_PRODUCT");
    }
    template <typename Result = void, typename... Arguments> Result send(Site site, const char* name, const Arguments&... arguments) {
        UTUTIL_MARK("multiplies");
        if (!handle_.number) {
            if (refused) call(site, "Refused", refused);
            handle_ = call<Handle>(site, "Matmul", A{}, B{}, C{}, Bias{}, config, direct, policy);
        }
        return call<Result>(site, name, handle_, arguments...);
    }

    Handle handle_;
    int32_t batches_[2] = {};
    BatchLayout layouts_[3] = {};
};

// REGIST_MATMUL_OBJ's arguments: each object, followed by its tiling unless Init brings that later.
template <typename Object, typename... Rest> bool serves(Site site, const Object&, const Rest&...) {
    UTUTIL_MARK("multiplies");
    return !Object::ututil_direct && call<bool>(site, "Matmul.Serve");
}
inline void init_each(Site) {}
template <typename Object> void init_each(Site, Object&) {}
template <typename Object, typename... Rest> void init_each(Site site, Object& object, const void* tiling, Rest&&... rest) {
    object.Init(static_cast<const TCubeTiling*>(tiling), nullptr, site);
    init_each(site, rest...);
}

}  // namespace ututil

namespace AscendC {

template <auto copyOut = nullptr, auto copyA = nullptr, auto copyB = nullptr>
struct MatmulCallBackFunc { static constexpr bool none = copyOut == nullptr && copyA == nullptr && copyB == nullptr; };

#ifdef ASCENDC_CUBE_ONLY
constexpr bool ututil_cube_only = true;
#else
constexpr bool ututil_cube_only = false;
#endif

// A policy replaces parts of the library. A kernel's own is not emulated, but it may name one for other keys.
namespace Impl::Detail {
template <template <const auto&, typename...> class Policy> constexpr auto ututil_kind = ututil::MatmulPolicyKind::OWN;
#define UTUTIL_POLICY(Name, KIND)                                                                               \
    template <const auto& CFG, typename Impl, typename A, typename B, typename C, typename Bias> struct Name {}; \
    template <> inline constexpr auto ututil_kind<Name> = ututil::MatmulPolicyKind::KIND;
UTUTIL_POLICY(MatmulPolicy, USUAL) UTUTIL_POLICY(MatmulWithScalePolicy, USUAL) UTUTIL_POLICY(NBuffer33MatmulPolicy, USUAL)
UTUTIL_POLICY(TrianUpperMatmulPolicy, UPPER) UTUTIL_POLICY(TrianLowerMatmulPolicy, LOWER)
UTUTIL_POLICY(SplitMMatmulPolicy, SPLIT_M) UTUTIL_POLICY(SplitNMatmulPolicy, SPLIT_N)
}  // namespace Impl::Detail

// Classes and not aliases, so that a kernel's templates can deduce their arguments.
#define UTUTIL_MATMUL_CLASS(Name, direct)                                                                                             \
    template <typename A, typename B, typename C, typename Bias = C, const auto& CFG = CFG_NORM, typename Callbacks = MatmulCallBackFunc<>, \
              template <const auto&, typename...> class Policy = Impl::Detail::MatmulPolicy>                                          \
    class Name : public ututil::MatmulObject<direct, A, B, C, Bias, CFG, Callbacks, Impl::Detail::ututil_kind<Policy>> {};
UTUTIL_MATMUL_CLASS(MatmulImpl, true)
UTUTIL_MATMUL_CLASS(Matmul, ututil_cube_only)

template <typename Config> constexpr MatmulConfig ToMatmulConfig(const Config& config) { return ututil::config_of(config); }

// What the library tells a callback about a tile.
struct DataCopyOutParams {
    uint16_t cBurstNum = 0, burstLen = 0, srcStride = 0;
    uint32_t dstStride = 0;
    uint16_t oriNSize = 0;
    bool enUnitFlag = false;
    int curM = 0, curN = 0;
    uint8_t quantMode = 0;
    uint64_t quantScalar = 0, cbufWorkspaceAddr = 0;
};

}  // namespace AscendC

namespace matmul = AscendC;

// In a mixed launch the cube core stays here, working for its vector cores, and then leaves the kernel.
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                          \
    if (::ututil::serves(::ututil::Site::here(), __VA_ARGS__)) return;   \
    ::ututil::init_each(::ututil::Site::here(), __VA_ARGS__)
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ

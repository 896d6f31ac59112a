// The base of tiling strategies. A registry tries them in turn until one is capable.
#pragma once
#include "op_common/op_host/tiling_base_util.h"
#include "tiling/tiling_api.h"

#ifndef ASCENDC_EXTERN_C
#define ASCENDC_EXTERN_C
#endif

namespace Ops::Base {
struct EleBaseTilingData;  // of atvoss; headers that all chips share hold a pointer to it
using EleBaseTilingDataV2 = EleBaseTilingData;

struct AiCoreParams {
    uint64_t ubSize = 0, numBlocks = 0, aicNum = 0, l1Size = 0, l0aSize = 0, l0bSize = 0, l0cSize = 0;
};

struct CompileInfoCommon {
    uint32_t aivNum, aicNum;
    uint64_t ubSize, l1Size, l0aSize, l0bSize, l0cSize, l2CacheSize;
    int64_t coreNum;
    int32_t socVersion;
    uint32_t rsvd;
};

class TilingBaseClass {
public:
    explicit TilingBaseClass(gert::TilingContext* context) : context_(context) {}
    virtual ~TilingBaseClass() = default;
    virtual void Reset(gert::TilingContext* context) { context_ = context; }

    ge::graphStatus DoTiling()
    {
        if (auto status = GetShapeAttrsInfo()) return status;
        if (auto status = GetPlatformInfo()) return status;
        if (!IsCapable()) return ge::GRAPH_PARAM_INVALID;
        if (auto status = DoOpTiling()) return status;
        if (auto status = DoLibApiTiling()) return status;
        if (auto status = GetWorkspaceSize()) return status;
        if (auto status = PostTiling()) return status;
        context_->SetTilingKey(GetTilingKey());
        DumpTilingInfo();
        return ge::GRAPH_SUCCESS;
    }

protected:
    virtual ge::graphStatus GetShapeAttrsInfo() = 0;
    virtual ge::graphStatus GetPlatformInfo() = 0;
    virtual bool IsCapable() = 0;
    virtual ge::graphStatus DoOpTiling() = 0;
    virtual ge::graphStatus DoLibApiTiling() = 0;
    virtual ge::graphStatus GetWorkspaceSize() = 0;
    virtual ge::graphStatus PostTiling() = 0;
    virtual uint64_t GetTilingKey() const = 0;
    virtual void DumpTilingInfo() {}

    static uint32_t CalcTschBlockDim(uint32_t slices, uint32_t aic, uint32_t aiv)
    {
        return platform_ascendc::PlatformAscendC(nullptr).CalcTschBlockDim(slices, aic, aiv);
    }
    // Text for the debug log, which is not kept.
    int64_t DefaultTilingInfoDump() { return 0; }
    template <class T> std::string GetShapeDebugStr(const T& shape) const { return ToString(shape); }
    std::string GetTensorDebugStr(const gert::StorageShape*, const gert::CompileTimeTensorDesc*) { return ""; }
    std::string GetTilingContextDebugStr() { return ""; }
    std::string GetTilingDataDebugStr() const { return ""; }

    gert::TilingContext* context_;
    std::unique_ptr<platform_ascendc::PlatformAscendC> ascendcPlatform_;
    uint32_t blockDim_ = 0, numBlocks_ = 0;
    uint64_t workspaceSize_ = 0, tilingKey_ = 0;
    AiCoreParams aicoreParams_;
};
}  // namespace Ops::Base

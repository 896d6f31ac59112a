// Figures of the chip. The argument is a tiling context of either kind.
#pragma once
#include "op_common/log/log.h"

namespace Ops::Base {
template <class Context> auto UtutilPlatformOf(const Context* context)
{
    return platform_ascendc::PlatformAscendC(context ? context->GetPlatformInfo() : nullptr);
}
template <class Context> uint32_t GetAivCoreNum(const Context* context) { return UtutilPlatformOf(context).GetCoreNumAiv(); }
template <class Context> uint32_t GetAicCoreNum(const Context* context) { return UtutilPlatformOf(context).GetCoreNumAic(); }
template <class Context> uint32_t GetUbSize(const Context* context)
{
    uint64_t size;
    UtutilPlatformOf(context).GetCoreMemSize(platform_ascendc::CoreMemType::UB, size);
    return size;
}
template <class Context> uint32_t GetWorkspaceSize(const Context* context) { return UtutilPlatformOf(context).GetLibApiWorkSpaceSize(); }
template <class Context> constexpr uint32_t GetUbBlockSize(const Context*) { return 32; }
template <class Context> constexpr uint32_t GetVRegSize(const Context*) { return 256; }
template <class Context> constexpr uint32_t GetCacheLineSize(const Context*) { return 256; }
template <class Context> constexpr uint32_t GetSectorCacheLineSize(const Context*) { return 128; }
template <class Context> constexpr uint32_t GetNddmaDcacheSize(const Context*) { return 8192; }
template <class Context> constexpr uint32_t GetSimtMaxThreadNum(const Context*) { return 2048; }
template <class Context> constexpr uint32_t GetSimtMaxDCacheSize(const Context*) { return 128 << 10; }
}  // namespace Ops::Base

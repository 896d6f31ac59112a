// Figures of the chip. The argument is a tiling context of either kind.
#pragma once
#include "op_common/log/log.h"

namespace Ops::Base {
template <class Context> uint32_t GetAivCoreNum(const Context*) { return ututil::chip.vector_cores; }
template <class Context> uint32_t GetAicCoreNum(const Context*) { return ututil::chip.cube_cores; }
template <class Context> uint32_t GetUbSize(const Context*)
{
    uint64_t size;
    fe::PlatFormInfos().GetLocalMemSize(fe::LocalMemType::UB, size);
    return size;
}
template <class Context> uint32_t GetWorkspaceSize(const Context*) { return ututil::chip.system_workspace; }
template <class Context> constexpr uint32_t GetUbBlockSize(const Context*) { return 32; }
template <class Context> constexpr uint32_t GetVRegSize(const Context*) { return 256; }
template <class Context> constexpr uint32_t GetCacheLineSize(const Context*) { return 256; }
template <class Context> constexpr uint32_t GetSectorCacheLineSize(const Context*) { return 128; }
template <class Context> constexpr uint32_t GetNddmaDcacheSize(const Context*) { return 8192; }
template <class Context> constexpr uint32_t GetSimtMaxThreadNum(const Context*) { return 2048; }
template <class Context> constexpr uint32_t GetSimtMaxDCacheSize(const Context*) { return 128 << 10; }
}  // namespace Ops::Base

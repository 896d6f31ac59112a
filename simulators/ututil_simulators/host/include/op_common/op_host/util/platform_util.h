// Figures of the chip. The argument is a tiling context of either kind.
#pragma once
#include "op_common/log/log.h"

namespace Ops::Base {
inline uint32_t GetAivCoreNum(const void*) { return ututil::chip.vector_cores; }
inline uint32_t GetAicCoreNum(const void*) { return ututil::chip.cube_cores; }
inline uint32_t GetUbSize(const void*) { return ututil::chip.ub; }
inline uint32_t GetWorkspaceSize(const void*) { return ututil::chip.system_workspace; }
constexpr uint32_t GetUbBlockSize(const void*) { return 32; }
constexpr uint32_t GetVRegSize(const void*) { return 256; }
constexpr uint32_t GetCacheLineSize(const void*) { return 256; }
constexpr uint32_t GetSectorCacheLineSize(const void*) { return 128; }
constexpr uint32_t GetNddmaDcacheSize(const void*) { return 8192; }
constexpr uint32_t GetSimtMaxThreadNum(const void*) { return 2048; }
}  // namespace Ops::Base

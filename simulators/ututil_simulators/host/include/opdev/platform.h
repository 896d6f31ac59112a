// The chip as the aclnn layer asks for it. Some tiling functions do so too.
#pragma once

namespace op {
using platform_ascendc::SocVersion;

struct PlatformInfo : platform_ascendc::PlatformAscendC {
    PlatformInfo() : PlatformAscendC(nullptr) {}
    uint32_t GetCubeCoreNum() const { return GetCoreNumAic(); }
    uint32_t GetVectorCoreNum() const { return GetCoreNumAiv(); }
    std::string GetSocLongVersion() const { return ututil::chip.name; }
};

inline const PlatformInfo& GetCurrentPlatformInfo()
{
    static const PlatformInfo platform;
    return platform;
}
}  // namespace op

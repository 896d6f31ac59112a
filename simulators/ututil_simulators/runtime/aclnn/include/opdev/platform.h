// The chip as the aclnn layer asks for it. Its code compares versions with <, so their order matters.
#pragma once

namespace op {
enum class SocVersion {
    ASCEND910, ASCEND910B, ASCEND910_93, ASCEND950, ASCEND910_95 = ASCEND950, ASCEND910E, ASCEND310, ASCEND310P,
    ASCEND310B, ASCEND310C, ASCEND610LITE, KIRINX90, KIRIN9030, ASCEND350, RESERVED_VERSION = 99999
};
enum class SocSpec { INST_MMAD };
enum class SocSpecAbility { INST_MMAD_F162F16, INST_MMAD_F162F32, INST_MMAD_H322F32, INST_MMAD_F322F32 };

struct PlatformInfo {
    SocVersion GetSocVersion() const;
    NpuArch GetCurNpuArch() const { return NpuArch(ututil::chip.npu_arch); }
    std::string GetSocLongVersion() const { return ututil::chip.name; }
    uint32_t GetCubeCoreNum() const { return ututil::chip.cube_cores; }
    uint32_t GetVectorCoreNum() const { return ututil::chip.vector_cores; }
    int32_t GetDeviceId() const { return 0; }
    int64_t GetBlockSize() const { return 32; }
    bool Valid() const { return true; }
    bool CheckSupport(SocSpec, SocSpecAbility what) const
    {
        return what <= SocSpecAbility::INST_MMAD_F162F32 || ututil::chip.npu_arch >= 2201;
    }
    fe::PlatFormInfos* GetPlatformInfos() const
    {
        static fe::PlatFormInfos infos;
        return &infos;
    }
};

const PlatformInfo& GetCurrentPlatformInfo();
ge::AscendString ToString(SocVersion version);
}  // namespace op

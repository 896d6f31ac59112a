// What host code may ask about the chip.
#pragma once

namespace ututil {
struct Chip {
    char name[32];  // Ascend910B1
    char soc[32];   // Ascend910B
    uint64_t npu_arch, cube_cores, vector_cores, split_cores, ub, l1, l0a, l0b, l0c, system_workspace;
};
extern Chip chip;
}  // namespace ututil

enum class NpuArch : uint32_t {
    DAV_1001 = 1001, DAV_1002, DAV_1003, DAV_1004, DAV_1999 = 1999, DAV_2002 = 2002, DAV_2003, DAV_2004, DAV_2006 = 2006,
    DAV_2102 = 2102, DAV_2103, DAV_2104, DAV_2201 = 2201, DAV_3002 = 3002, DAV_3003, DAV_3004, DAV_3102 = 3102, DAV_3103,
    DAV_3113 = 3113, DAV_3502 = 3502, DAV_3505 = 3505, DAV_3510 = 3510, DAV_3801 = 3801, DAV_5101 = 5101, DAV_5102,
    DAV_5161 = 5161, DAV_9201 = 9201, DAV_9202, DAV_9301 = 9301, DAV_RESV = 0xFFFF
};

namespace fe {
enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

// The chip that runs the case, until a test describes one of its own with Init and SetPlatformRes.
class PlatFormInfos {
public:
    using Section = std::map<std::string, std::string>;
    bool Init();
    void SetPlatformRes(const std::string& section, const Section& values);
    void SetPlatformResWithLock(const std::string& section, const Section& values) { SetPlatformRes(section, values); }
    void SetCoreNumByCoreType(const std::string& type) { core_count_ = GetCoreNumByType(type); }
    void SetCoreNum(uint32_t count) { core_count_ = count; }
    void SetAICoreIntrinsicDtype(const std::map<std::string, std::vector<std::string>>& types);
    bool IsDescribed() const { return described_ != nullptr; }
    uint64_t Figure(const char* section, const char* key) const;  // 0 if there is none
    uint32_t GetCoreNum() const { return IsDescribed() ? core_count_ : ututil::chip.vector_cores; }
    uint32_t GetCoreNumWithLock() const { return GetCoreNum(); }
    void GetLocalMemBw(const LocalMemType& type, uint64_t& bytes_per_cycle) const;
    std::map<std::string, std::vector<std::string>> GetAICoreIntrinsicDtype() const;
    uint32_t GetCoreNumByType(const std::string& type) const;
    void GetLocalMemSize(const LocalMemType& type, uint64_t& size) const;
    bool GetPlatformRes(const std::string& section, const std::string& key, std::string& value) const;
    bool GetPlatformResWithLock(const std::string& section, const std::string& key, std::string& value) const
    {
        return GetPlatformRes(section, key, value);
    }
    bool GetPlatformRes(const std::string& section, Section& values) const;
    bool GetPlatformResWithLock(const std::string& section, Section& values) const { return GetPlatformRes(section, values); }

private:
    struct Description;
    std::shared_ptr<Description> described_;
    uint32_t core_count_ = 0;
};
}  // namespace fe

namespace platform_ascendc {
enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };
enum class SocVersion {
    ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950, ASCEND910_95 = ASCEND950, ASCEND910_55,
    ASCEND910_93, AS31XM1, ASCEND031, ASCEND035, ASCEND310, ASCEND610, ASCEND610Lite, BS9SX1A, BS9SX2A,
    HI3796CV300CS, HI3796CV300ES, MC61AM21A, MC62, MC62CM12A = MC62, SD3403, KIRINX90, KIRIN9030, MC32DM11A, ASCEND350,
    RESERVED_VERSION = 99999
};

class PlatformAscendC {
public:
    explicit PlatformAscendC(const fe::PlatFormInfos* platform);
    uint32_t GetCoreNum() const { return platform_->GetCoreNum(); }
    uint32_t GetCoreNumAiv() const { return CountOf("vector_core_cnt"); }
    uint32_t GetCoreNumAic() const { return CountOf("cube_core_cnt"); }
    uint32_t GetCoreNumVector() const { return 0; }  // the 310P's separate vector cores are not emulated
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t aic, uint32_t aiv) const;
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t aic, uint32_t aiv) const
    {
        return CalcTschBlockDim(slices, aic, aiv);
    }
    void GetCoreMemSize(const CoreMemType& type, uint64_t& size) const;
    void GetCoreMemBw(const CoreMemType& type, uint64_t& bytes_per_cycle) const;
    uint32_t GetResCubeGroupWorkSpaceSize() const { return 1 << 20; }
    uint32_t GetResGroupBarrierWorkSpaceSize() const { return 1 << 20; }
    void ReserveLocalMemory(ReservedSize size) { reserved_ = 8192 << static_cast<int>(size); }
    uint32_t GetLibApiWorkSpaceSize() const;
    uint32_t GetVecRegLen() const;
    NpuArch GetCurNpuArch() const;
    SocVersion GetSocVersion() const;

private:
    uint32_t CountOf(const char* kind) const;
    const fe::PlatFormInfos* platform_;
    uint64_t reserved_ = 0;
};

struct PlatformAscendCManager {
    static PlatformAscendC* GetInstance(const char* = nullptr)
    {
        static PlatformAscendC platform(nullptr);
        return &platform;
    }
};
}  // namespace platform_ascendc

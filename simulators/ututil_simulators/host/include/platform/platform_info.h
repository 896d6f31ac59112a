// The chip's figures for code that has no context to ask.
#pragma once

namespace fe {
struct PlatformInfo {
    struct {
        std::string short_soc_version;
    } str_info;
    struct {
        uint32_t ai_core_cnt, vector_core_cnt;
        uint64_t memory_size, l2_size;
    } soc_info = {};
    struct {
        uint64_t l0_a_size, l0_b_size, l0_c_size, l1_size, ub_size, ubblock_size;
        uint8_t cube_vector_split;
    } ai_core_spec = {};
    std::map<std::string, std::vector<std::string>> ai_core_intrinsic_dtype_map;
};

struct OptionalInfo {
    std::string soc_version;
    uint32_t ai_core_num = 0;
};

struct OptionalInfos {
    bool Init() { return true; }
    void SetSocVersion(const std::string& name) { soc_version = name; }
    std::string GetSocVersion() const { return soc_version; }
    uint32_t GetAICoreNum() const { return ututil::chip.cube_cores; }
    std::string soc_version = ututil::chip.name;
};

// Each function returns 0 for success.
struct PlatformInfoManager {
    static PlatformInfoManager& Instance();
    static PlatformInfoManager& GeInstance() { return Instance(); }
    uint32_t InitializePlatformInfo() { return 0; }
    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& platform, OptionalInfo& optional);
    uint32_t GetPlatformInfoWithOutSocVersion(PlatFormInfos&, OptionalInfos&) { return 0; }
    uint32_t GetRuntimePlatformInfosByDevice(uint32_t, PlatFormInfos&, bool = false) { return 0; }

    // Tests put a chip of their own into the map, and choose it by its name.
    void SetOptionalCompilationInfo(const OptionalInfo& optional) { opti_compilation_info_ = optional; }
    void SetOptionalCompilationInfo(const OptionalInfos& optional) { opti_compilation_info_.soc_version = optional.soc_version; }
    std::map<std::string, PlatformInfo> platform_info_map_;
    OptionalInfo opti_compilation_info_;
};
}  // namespace fe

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
    } soc_info;
    struct {
        uint64_t l0_a_size, l0_b_size, l0_c_size, l1_size, ub_size, ubblock_size;
        uint8_t cube_vector_split;
    } ai_core_spec;
    std::map<std::string, std::vector<std::string>> ai_core_intrinsic_dtype_map;
};

struct OptionalInfo {
    std::string soc_version;
    uint32_t ai_core_num;
};

struct OptionalInfos {
    bool Init() { return true; }
    std::string GetSocVersion() const { return ututil::chip.name; }
    uint32_t GetAICoreNum() const { return ututil::chip.cube_cores; }
};

// Each function returns 0 for success.
struct PlatformInfoManager {
    static PlatformInfoManager& Instance();
    static PlatformInfoManager& GeInstance() { return Instance(); }
    uint32_t InitializePlatformInfo() { return 0; }
    uint32_t GetPlatformInfoWithOutSocVersion(PlatformInfo& platform, OptionalInfo& optional);
    uint32_t GetPlatformInfoWithOutSocVersion(PlatFormInfos&, OptionalInfos&) { return 0; }
    uint32_t GetRuntimePlatformInfosByDevice(uint32_t, PlatFormInfos&, bool = false) { return 0; }
};
}  // namespace fe

// What host code is told of the chip.
#include "platform/platform_info.h"

using ututil::chip;

namespace {
// Figures that the emulator has no use for, from the platform_config files of a 310P3, a 910B1 and a 950PR_9599.
struct Extras {
    uint64_t l2, memory, fb, bt, l2_rate, memory_rate, cube_megahertz;
    std::map<std::string, std::string> intrinsics;  // with their dtypes
};

Extras ExtrasOfChip()
{
    if (chip.npu_arch == 3510) return {128 << 20, 128ULL << 30, 4096, 4096, 100, 31, 1800, {
        {"Intrinsic_data_move_l12bt", "u8,s8,f16,bf16,u16,s16,f32,s32,u32"},
        {"Intrinsic_fix_pipe_l0c2out", "f32,s32,f16"},
        {"Intrinsic_fix_pipe_l0c2ub", "f32,s32,f16"},
        {"Intrinsic_mmad", "s8,f162f32,s4,bf162f32,f322f32,h322f32,s32s8s8,f16f16f16,f32f16f16,s32u8u2,f16f16u2,s32s4s4,e4m3e4m3,e4m3e5m2,e5m2e4m3,e5m2e5m2"},
        {"Intrinsic_data_move_out2l1_nd2nz", "hif8,f8,u8,s8,f16,bf16,u16,s16,f32,s32,u32"},}};
    if (chip.split_cores) return {192 << 20, 64ULL << 30, 2048, 1024, 110, 32, 1850, {
        {"Intrinsic_mmad", "u32u8u8,s32s8s8,s32u8s8,f16f16f16,f32f16f16,f16f16u2,u8,s8,f162f16,f162f32,f16u2,u8s8,h322f32,f32f32f32,f322f32"},
        {"Intrinsic_data_move_l12bt", "u8,s8,f16,u16,s16,f32,s32,u32"},
        {"Intrinsic_fix_pipe_l0c2out", "f32,s32,f16"},
        {"Intrinsic_data_move_out2l1_nd2nz", "u8,s8,f16,bf16,u16,s16,f32,s32,u32"},}};
    return {16 << 20, 24000000000, 0, 0, 114, 17, 1060, {
        {"Intrinsic_mmad", "s32u8u8,s32s8s8,s32u8s8,f16f16f16,f32f16f16,s32u8u2,f16f16u2,s32s4s4,u8,s8,f162f16,f162f32,f16u2,u8s8,b8u2,s4,u32u8u8"},
        {"Intrinsic_data_move_l0c2ub", "f16,u16,s16,f32,s32,u32"},}};
}

// `memory` is a CoreMemType.
uint64_t SizeOf(const fe::PlatFormInfos& platform, size_t memory)
{
    const char* keys[] = {"l0_a_size", "l0_b_size", "l0_c_size", "l1_size", "l2_size", "ub_size", "memory_size", "fb0_size", "bt_size"};
    return memory < std::size(keys) ? platform.Figure(memory == 4 || memory == 6 ? "SoCInfo" : "AICoreSpec", keys[memory]) : 0;
}
}  // namespace

namespace platform_ascendc {
PlatformAscendC::PlatformAscendC(const fe::PlatFormInfos* platform)
{
    static const fe::PlatFormInfos of_chip;
    platform_ = platform ? platform : &of_chip;
}

uint32_t PlatformAscendC::CountOf(const char* kind) const
{
    std::string kinds;
    platform_->GetPlatformRes("SoCInfo", "core_type_list", kinds);
    return platform_->Figure("SoCInfo", !platform_->IsDescribed() || kinds == "CubeCore,VectorCore" ? kind : "ai_core_cnt");
}

void PlatformAscendC::GetCoreMemSize(const CoreMemType& type, uint64_t& size) const
{
    // On the 910B, CANN holds back the end of UB and L1. Tilings that round their share up fit only thanks to that.
    const bool is_held = (type == CoreMemType::UB || type == CoreMemType::L1) && GetSocVersion() == SocVersion::ASCEND910B;
    size = SizeOf(*platform_, static_cast<int>(type)) - (is_held ? 256 : 0) - (type == CoreMemType::UB ? reserved_ : 0);
}

void PlatformAscendC::GetCoreMemBw(const CoreMemType& type, uint64_t& bytes_per_cycle) const
{
    const char* rate = type == CoreMemType::L2 ? "l2_rate" : type == CoreMemType::HBM ? "ddr_rate" : "";
    bytes_per_cycle = platform_->Figure("AICoreMemoryRates", rate);
}

NpuArch PlatformAscendC::GetCurNpuArch() const
{
    const uint64_t arch = platform_->Figure("version", "NpuArch");
    return arch ? static_cast<NpuArch>(arch) : NpuArch::DAV_RESV;
}

uint32_t PlatformAscendC::GetLibApiWorkSpaceSize() const
{
    if (!platform_->IsDescribed()) return chip.system_workspace;
    const NpuArch arch = GetCurNpuArch();
    return arch == NpuArch::DAV_RESV ? UINT32_MAX : arch == NpuArch::DAV_2201 || arch == NpuArch::DAV_3510 ? 16 << 20 : 2 << 20;
}

uint32_t PlatformAscendC::GetVecRegLen() const
{
    if (platform_->IsDescribed()) return platform_->Figure("AICoreSpec", "vector_reg_width");
    return GetCurNpuArch() == NpuArch::DAV_3510 ? 256 : 0;
}

uint32_t PlatformAscendC::CalcTschBlockDim(uint32_t slices, uint32_t aic, uint32_t aiv) const
{
    if (aic == 0 || aiv < aic) return slices;
    uint32_t per_block = aiv / aic;
    return (slices + per_block - 1) / per_block;
}

SocVersion PlatformAscendC::GetSocVersion() const
{
    if (platform_->IsDescribed()) {
        const std::pair<const char*, SocVersion> names[] = {
            {"Ascend910", SocVersion::ASCEND910}, {"Ascend910B", SocVersion::ASCEND910B}, {"Ascend910_93", SocVersion::ASCEND910B},
            {"Ascend310", SocVersion::ASCEND310}, {"Ascend310P", SocVersion::ASCEND310P}, {"Ascend310B", SocVersion::ASCEND310B},
            {"Ascend950", SocVersion::ASCEND950}, {"Ascend350", SocVersion::ASCEND350}, {"MC62", SocVersion::MC62},
            {"KirinX90", SocVersion::KIRINX90}, {"Kirin9030", SocVersion::KIRIN9030}};
        std::string given;
        platform_->GetPlatformRes("version", "Short_SoC_version", given);
        for (auto [name, version] : names)
            if (given == name) return version;
        return SocVersion::RESERVED_VERSION;
    }
    switch (GetCurNpuArch()) {
        case NpuArch::DAV_1001: return SocVersion::ASCEND910;
        case NpuArch::DAV_2002: return SocVersion::ASCEND310P;
        case NpuArch::DAV_2201: return SocVersion::ASCEND910B;  // A3 chips answer so too
        case NpuArch::DAV_3002: return SocVersion::ASCEND310B;
        case NpuArch::DAV_3510: return SocVersion::ASCEND950;
        default: return SocVersion::RESERVED_VERSION;
    }
}
}  // namespace platform_ascendc

namespace fe {
struct PlatFormInfos::Description {
    std::map<std::string, Section> sections;
    std::map<std::string, std::vector<std::string>> intrinsics;
};

bool PlatFormInfos::Init() { return described_ = std::make_shared<Description>(), true; }

void PlatFormInfos::SetPlatformRes(const std::string& section, const Section& values)
{
    if (!described_) Init();
    described_->sections[section] = values;
}

void PlatFormInfos::SetAICoreIntrinsicDtype(const std::map<std::string, std::vector<std::string>>& types)
{
    if (!described_) Init();
    described_->intrinsics = types;
}

uint64_t PlatFormInfos::Figure(const char* section, const char* key) const
{
    std::string value;
    return GetPlatformRes(section, key, value) ? std::strtoull(value.c_str(), nullptr, 10) : 0;
}

uint32_t PlatFormInfos::GetCoreNumByType(const std::string& type) const
{
    return Figure("SoCInfo", type == "VectorCore" || type == "AIV" ? "vector_core_cnt" : "ai_core_cnt");
}

void PlatFormInfos::GetLocalMemSize(const LocalMemType& type, uint64_t& size) const
{
    if (described_) return void(size = SizeOf(*this, static_cast<int>(type)));
    platform_ascendc::PlatformAscendC(this).GetCoreMemSize(static_cast<platform_ascendc::CoreMemType>(type), size);
}

void PlatFormInfos::GetLocalMemBw(const LocalMemType& type, uint64_t& bytes_per_cycle) const
{
    platform_ascendc::PlatformAscendC(this).GetCoreMemBw(static_cast<platform_ascendc::CoreMemType>(type), bytes_per_cycle);
}

std::map<std::string, std::vector<std::string>> PlatFormInfos::GetAICoreIntrinsicDtype() const
{
    if (described_) return described_->intrinsics;
    std::map<std::string, std::vector<std::string>> all;
    for (const auto& [name, types] : ExtrasOfChip().intrinsics) {
        std::istringstream list(types);
        for (std::string type; std::getline(list, type, ',');) all[name].push_back(type);
    }
    return all;
}

bool PlatFormInfos::GetPlatformRes(const std::string& section, Section& values) const
{
    if (!described_ || !described_->sections.count(section)) return false;
    return values = described_->sections[section], true;
}

bool PlatFormInfos::GetPlatformRes(const std::string& section, const std::string& key, std::string& value) const
{
    if (Section values; described_) return GetPlatformRes(section, values) && values.count(key) && (value = values[key], true);
    const Extras extras = ExtrasOfChip();
    const std::pair<const char*, uint64_t> figures[] = {
        {"NpuArch", chip.npu_arch}, {"ai_core_cnt", chip.cube_cores}, {"cube_core_cnt", chip.cube_cores},
        {"vector_core_cnt", chip.vector_cores}, {"ub_size", chip.ub}, {"ubblock_size", 32}, {"l1_size", chip.l1},
        {"l0_a_size", chip.l0a}, {"l0_b_size", chip.l0b}, {"l0_c_size", chip.l0c}, {"l2_size", extras.l2},
        {"memory_size", extras.memory}, {"fb0_size", extras.fb}, {"bt_size", extras.bt}, {"l2_rate", extras.l2_rate},
        {"ddr_rate", extras.memory_rate}, {"cube_freq", extras.cube_megahertz}};
    for (auto [name, figure] : figures)
        if (key == name) return value = std::to_string(figure), true;
    if (key == "SoC_version") value = chip.name;
    else if (key == "Short_SoC_version") value = chip.soc;
    else if (key == "cube_vector_combine") value = chip.split_cores ? "split" : "fuse";
    else if (extras.intrinsics.count(key)) value = key + "|" + extras.intrinsics.at(key);
    else return false;
    return true;
}

PlatformInfoManager& PlatformInfoManager::Instance()
{
    static PlatformInfoManager manager;
    return manager;
}

uint32_t PlatformInfoManager::GetPlatformInfoWithOutSocVersion(PlatformInfo& platform, OptionalInfo& optional)
{
    if (auto described = platform_info_map_.find(opti_compilation_info_.soc_version); described != platform_info_map_.end())
        return platform = described->second, optional = opti_compilation_info_, 0;
    const uint32_t cube = chip.cube_cores, vector = chip.vector_cores;
    platform = {{chip.soc}, {cube, vector, ExtrasOfChip().memory, ExtrasOfChip().l2},
                {chip.l0a, chip.l0b, chip.l0c, chip.l1, chip.ub, 32, chip.split_cores != 0},
                PlatFormInfos().GetAICoreIntrinsicDtype()};
    optional = {chip.name, cube};
    return 0;
}
}  // namespace fe

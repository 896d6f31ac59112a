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
}  // namespace

namespace platform_ascendc {
void PlatformAscendC::GetCoreMemSize(const CoreMemType& type, uint64_t& size) const
{
    // On the 910B, CANN holds back the end of UB and L1. Tilings that round their share up fit only thanks to that.
    const uint64_t held = GetCurNpuArch() == NpuArch::DAV_2201 ? 256 : 0;
    const Extras extras = ExtrasOfChip();
    const uint64_t sizes[] = {chip.l0a, chip.l0b, chip.l0c, chip.l1 - held, extras.l2, chip.ub - held - reserved_,
                              extras.memory, extras.fb, extras.bt};
    size = type < CoreMemType::RESERVED ? sizes[static_cast<int>(type)] : 0;
}

void PlatformAscendC::GetCoreMemBw(const CoreMemType& type, uint64_t& bytes_per_cycle) const
{
    bytes_per_cycle = type == CoreMemType::L2 ? ExtrasOfChip().l2_rate : type == CoreMemType::HBM ? ExtrasOfChip().memory_rate : 0;
}

uint32_t PlatformAscendC::CalcTschBlockDim(uint32_t slices, uint32_t aic, uint32_t aiv) const
{
    if (aic == 0 || aiv < aic) return slices;
    uint32_t per_block = aiv / aic;
    return (slices + per_block - 1) / per_block;
}

SocVersion PlatformAscendC::GetSocVersion() const
{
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
uint32_t PlatFormInfos::GetCoreNumByType(const std::string& type) const
{
    return type == "VectorCore" ? chip.vector_cores : chip.cube_cores;
}

void PlatFormInfos::GetLocalMemSize(const LocalMemType& type, uint64_t& size) const
{
    platform_ascendc::PlatformAscendC(this).GetCoreMemSize(static_cast<platform_ascendc::CoreMemType>(type), size);
}

void PlatFormInfos::GetLocalMemBw(const LocalMemType& type, uint64_t& bytes_per_cycle) const
{
    platform_ascendc::PlatformAscendC(this).GetCoreMemBw(static_cast<platform_ascendc::CoreMemType>(type), bytes_per_cycle);
}

std::map<std::string, std::vector<std::string>> PlatFormInfos::GetAICoreIntrinsicDtype() const
{
    std::map<std::string, std::vector<std::string>> all;
    for (const auto& [name, types] : ExtrasOfChip().intrinsics) {
        std::istringstream list(types);
        for (std::string type; std::getline(list, type, ',');) all[name].push_back(type);
    }
    return all;
}

bool PlatFormInfos::GetPlatformRes(const std::string&, const std::string& key, std::string& value) const
{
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
    const uint32_t cube = chip.cube_cores, vector = chip.vector_cores;
    platform = {{chip.soc}, {cube, vector, ExtrasOfChip().memory, ExtrasOfChip().l2},
                {chip.l0a, chip.l0b, chip.l0c, chip.l1, chip.ub, 32, chip.split_cores != 0},
                PlatFormInfos().GetAICoreIntrinsicDtype()};
    optional = {chip.name, cube};
    return 0;
}
}  // namespace fe

// JSON, the error log, type names and the platform.
#include <cstdarg>

#include "op_common/op_host/util/shape_util.h"
#include "runtime.h"

namespace ututil {
Chip chip;

Json::Json() : text("{}") {}
Json::Json(bool value) : text(value ? "true" : "false") {}
Json::Json(long long value) : text(std::to_string(value)) {}
Json::Json(unsigned long long value) : text(std::to_string(value)) {}
Json::Json(const char* value) : Json(std::string(value ? value : "")) {}
Json::Json(const Json&) = default;
Json& Json::operator=(const Json&) = default;
Json::~Json() = default;

Json::Json(double value)
{
    char digits[32];
    std::snprintf(digits, sizeof(digits), "%.17e", value);
    text = std::isnan(value) ? "NaN" : !std::isinf(value) ? digits : value > 0 ? "Infinity" : "-Infinity";
}

Json::Json(const std::string& value) : text("\"")
{
    for (unsigned char letter : value) {
        char escaped[8] = {static_cast<char>(letter)};
        if (letter < ' ' || letter == '"' || letter == '\\') std::snprintf(escaped, sizeof(escaped), "\\u%04x", letter);
        text += escaped;
    }
    text += '"';
}

Json Json::List()
{
    Json list;
    list.text = "[]";
    return list;
}

Json& Json::Add(const Json& item)
{
    text.insert(text.size() - 1, (text.size() > 2 ? "," : "") + item.text);
    return *this;
}

Json& Json::Set(const char* key, const Json& value)
{
    Json pair(key);
    pair.text += ":" + value.text;
    return Add(pair);
}

void LogError(const char* file, int line, const char* format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    Answer("log", Json().Set("file", file).Set("line", line).Set("text", text));
}
}  // namespace ututil

namespace ge {
namespace {
struct TypeFacts {
    const char* name;
    int value, bits;
};
#define ROW(name, value, bits) {"DT_" #name, value, bits},
const TypeFacts kTypes[] = {UTUTIL_DATA_TYPES(ROW)};
#undef ROW
#define ROW(name) #name,
const char* const kFormats[] = {UTUTIL_FORMATS(ROW)};
#undef ROW

TypeFacts FactsOf(DataType type)
{
    for (const TypeFacts& facts : kTypes)
        if (facts.value == type) return facts;
    return {"UNDEFINED", DT_UNDEFINED, 0};
}
}  // namespace

int GetSizeByDataType(DataType type)
{
    int bits = FactsOf(type).bits;
    return bits == 0 ? -1 : bits < 8 ? kDataTypeSizeBitOffset + bits : bits / 8;
}

int64_t GetSizeInBytes(int64_t count, DataType type) { return (count * FactsOf(type).bits + 7) / 8; }
const char* GetFormatName(Format format) { return format < FORMAT_END ? kFormats[format] : "RESERVED"; }

bool TypeUtils::GetDataTypeLength(DataType type, uint32_t& length)
{
    if (GetSizeByDataType(type) < 0) return false;
    length = GetSizeByDataType(type);
    return true;
}

std::string TypeUtils::DataTypeToSerialString(DataType type) { return type == DT_BF16 ? "DT_BFLOAT16" : FactsOf(type).name; }
std::string TypeUtils::FormatToSerialString(Format format) { return GetFormatName(format); }

DataType TypeUtils::SerialStringToDataType(const std::string& name)
{
    for (const TypeFacts& facts : kTypes)
        if (name == DataTypeToSerialString(DataType(facts.value))) return DataType(facts.value);
    return DT_UNDEFINED;
}

Format TypeUtils::SerialStringToFormat(const std::string& name)
{
    for (int format = 0; format < FORMAT_END; ++format)
        if (name == kFormats[format]) return Format(format);
    return FORMAT_RESERVED;
}

Shape::Shape() = default;
Shape::Shape(const std::vector<int64_t>& dims) : dims_(dims) {}
size_t Shape::GetDimNum() const { return dims_.size(); }
int64_t Shape::GetDim(size_t index) const { return index < dims_.size() ? dims_[index] : 0; }
std::vector<int64_t> Shape::GetDims() const { return dims_; }

graphStatus Shape::SetDim(size_t index, int64_t value)
{
    if (index >= dims_.size()) return GRAPH_FAILED;
    dims_[index] = value;
    return GRAPH_SUCCESS;
}

int64_t Shape::GetShapeSize() const
{
    int64_t size = dims_.empty() ? 0 : 1;
    for (int64_t dim : dims_) size *= dim;
    return size;
}
}  // namespace ge

std::string Ops::Base::ToString(const gert::Shape& shape)
{
    std::string text = "[";
    for (size_t i = 0; i < shape.GetDimNum(); ++i) text += (i ? ", " : "") + std::to_string(shape[i]);
    return text + "]";
}

using ututil::chip;

namespace platform_ascendc {
void PlatformAscendC::GetCoreMemSize(const CoreMemType& type, uint64_t& size) const
{
    // On the 910B, CANN holds back the end of UB and L1. Tilings that round their share up fit only thanks to that.
    const uint64_t held = GetCurNpuArch() == NpuArch::DAV_2201 ? 256 : 0;
    // L2, HBM, FB and BT are not emulated; these are a 910B1's.
    const uint64_t sizes[] = {chip.l0a, chip.l0b, chip.l0c, chip.l1 - held, 192 << 20, chip.ub - held - reserved_,
                              64ULL << 30, 2048, 1024};
    size = type < CoreMemType::RESERVED ? sizes[static_cast<int>(type)] : 0;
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

bool PlatFormInfos::GetPlatformRes(const std::string&, const std::string& key, std::string& value) const
{
    if (key == "SoC_version") value = chip.name;
    else if (key == "Short_SoC_version") value = chip.soc;
    else if (key == "ai_core_cnt" || key == "cube_core_cnt") value = std::to_string(chip.cube_cores);
    else if (key == "vector_core_cnt") value = std::to_string(chip.vector_cores);
    else if (key == "ub_size") value = std::to_string(chip.ub);
    else return false;
    return true;
}
}  // namespace fe

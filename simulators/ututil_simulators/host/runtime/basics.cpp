// JSON, the error log and the names of types.
#include "runtime.h"
#include "tiling/matmul_tiling.h"
#include "ututil/log_levels.h"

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

static void LogFormatted(const char* file, int line, const char* format, va_list arguments)
{
    char text[4096];
    std::vsnprintf(text, sizeof(text), format, arguments);
    Answer("log", Json().Set("file", file).Set("line", line).Set("text", text));
}

void LogError(const char* file, int line, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    LogFormatted(file, line, format, arguments);
    va_end(arguments);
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

const std::vector<int64_t> UNKNOWN_SHAPE = {-1}, UNKNOWN_RANK = {-2}, DUMMY_SHAPE = {-3};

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

namespace matmul_tiling {
#define ROW(name, value, bits) {DataType::DT_##name, bits},
const std::map<DataType, uint32_t> DTYPE_BIT_TAB = {UTUTIL_DATA_TYPES(ROW)};
#undef ROW
#define ROW(name, value, bits) {DataType::DT_##name, (bits + 7) / 8},
const std::map<DataType, uint32_t> DTYPE_BYTE_TAB = {UTUTIL_DATA_TYPES(ROW)};
#undef ROW
}  // namespace matmul_tiling

int32_t CheckLogLevel(int32_t, int32_t level) { return level == DLOG_ERROR; }

void DlogRecord(int32_t, int32_t level, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (level == DLOG_ERROR) ututil::LogFormatted("log", 0, format, arguments);
    va_end(arguments);
}

// ops-nn declares these, and registers with them for CANN's store of tuned tilings. There is no such store here.
namespace tuningtiling {
class TuningTilingDef;
struct TuningTilingClassFactory {
    static void RegisterTilingData(const ge::AscendString&, std::shared_ptr<TuningTilingDef> (*)());
};
void TuningTilingClassFactory::RegisterTilingData(const ge::AscendString&, std::shared_ptr<TuningTilingDef> (*)()) {}

using Convert = std::function<bool(const gert::TilingContext*, std::shared_ptr<void>&, size_t&)>;
using Parse = std::function<bool(const std::shared_ptr<void>&, size_t, ge::AscendString&)>;
using Load = std::function<bool(std::shared_ptr<void>&, size_t&, const ge::AscendString&)>;
#define REGISTRY(Name)                                            \
    struct Name {                                                 \
        Name(const ge::AscendString&, const Convert&);            \
        Name(const ge::AscendString&, const Parse&, const Load&); \
    };                                                            \
    Name::Name(const ge::AscendString&, const Convert&) {}        \
    Name::Name(const ge::AscendString&, const Parse&, const Load&) {}
REGISTRY(OpBankKeyFuncRegistry) REGISTRY(OpBankKeyFuncRegistryV2)
#undef REGISTRY
}  // namespace tuningtiling

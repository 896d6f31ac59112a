// What an operator registers: its OpDef, its functions and its tiling structs.
#include "runtime.h"

using ututil::Json;

namespace {
template <class T> T& Named(std::list<std::pair<std::string, T>>& items, const char* name)
{
    for (auto& item : items)
        if (item.first == name) return item.second;
    return items.emplace_back(name, T()).second;
}

template <class T> Json Noted(const std::list<std::pair<std::string, T>>& items)
{
    Json all;
    for (const auto& item : items) all.Set(item.first.c_str(), item.second.noted);
    return all;
}

Json Names(const std::vector<ge::DataType>& types)
{
    Json names = Json::List();
    for (ge::DataType type : types) names.Add(ge::TypeUtils::DataTypeToSerialString(type));
    return names;
}

Json Names(const std::vector<ge::Format>& formats)
{
    Json names = Json::List();
    for (ge::Format format : formats) names.Add(ge::GetFormatName(format));
    return names;
}

struct Registered {
    ututil::OpImpl impl;
    ops::OpDef* (*build)(const char*) = nullptr;
    Json (*describe_struct)() = nullptr;
    std::vector<std::pair<const char*, ops::OpAICoreConfig (*)()>> configs;
};

// By operator type; tiling structs also by "<type>_<tiling key>".
auto& Registry()
{
    static std::list<std::pair<std::string, Registered>> registry;
    return registry;
}
}  // namespace

namespace ops {
#define NOTE(key, value) return noted.Set(key, value), *this
OpParamDef& OpParamDef::ParamType(Option option) { NOTE("option", static_cast<int>(option)); }
OpParamDef& OpParamDef::DataType(const std::vector<ge::DataType>& types) { NOTE("dtypes", Names(types)); }
OpParamDef& OpParamDef::DataTypeList(const std::vector<ge::DataType>& types) { NOTE("dtype_list", Names(types)); }
OpParamDef& OpParamDef::Format(const std::vector<ge::Format>& formats) { NOTE("formats", Names(formats)); }
OpParamDef& OpParamDef::FormatList(const std::vector<ge::Format>& formats) { NOTE("format_list", Names(formats)); }
OpParamDef& OpParamDef::ValueDepend(Option, DependScope) { NOTE("value_depend", true); }
OpParamDef& OpParamDef::AutoContiguous() { NOTE("takes_strides", true); }
OpParamDef& OpParamDef::IgnoreContiguous() { NOTE("takes_strides", true); }
OpParamDef& OpParamDef::Scalar() { NOTE("given_as", "scalar"); }
OpParamDef& OpParamDef::ScalarList() { NOTE("given_as", "scalar_list"); }
OpParamDef& OpParamDef::To(ge::DataType type) { NOTE("to_dtype", ge::TypeUtils::DataTypeToSerialString(type)); }
OpParamDef& OpParamDef::To(const char* input) { NOTE("to_input", input); }
OpParamDef& OpParamDef::Version(uint32_t version) { NOTE("version", version); }
OpAttrDef& OpAttrDef::Version(uint32_t version) { NOTE("version", version); }
OpParamDef& OpParamDef::OutputShapeDependOnCompute() { NOTE("computed_shape", true); }
OpParamDef& OpParamDef::InitValue(uint64_t value) { NOTE("initial", Json::List().Add(value)); }
OpParamDef& OpParamDef::InitValue(const ScalarVar& value) { NOTE("initial", Json::List().Add(value.value)); }

OpParamDef& OpParamDef::InitValue(const std::vector<ScalarVar>& values)
{
    Json all = Json::List();
    for (const ScalarVar& value : values) all.Add(value.value);
    NOTE("initial", all);
}

OpParamDef& OpParamDef::Follow(const char* input, FollowType what)
{
    if (what == FollowType::ALL || what == FollowType::DTYPE) noted.Set("dtype_follows", input);
    if (what == FollowType::ALL || what == FollowType::FORMAT) noted.Set("format_follows", input);
    return *this;
}

OpAttrDef& OpAttrDef::AttrType(Option option) { NOTE("required", option == REQUIRED); }
#define ATTRIBUTE(Method, Type, name)                       \
    OpAttrDef& OpAttrDef::Method() { NOTE("type", name); }  \
    OpAttrDef& OpAttrDef::Method(Type value) { Method(); NOTE("default", value); }
ATTRIBUTE(Bool, bool, "bool")
ATTRIBUTE(Float, float, "float")
ATTRIBUTE(Int, int64_t, "int")
ATTRIBUTE(String, const char*, "string")
ATTRIBUTE(ListBool, std::vector<bool>, "list_bool")
ATTRIBUTE(ListFloat, std::vector<float>, "list_float")
ATTRIBUTE(ListInt, std::vector<int64_t>, "list_int")
ATTRIBUTE(ListListInt, std::vector<std::vector<int64_t>>, "list_list_int")

OpSignature::OpSignature() = default;
OpSignature::OpSignature(const OpSignature&) = default;
OpSignature& OpSignature::operator=(const OpSignature&) = default;
OpSignature::~OpSignature() = default;
OpParamDef& OpSignature::Input(const char* name) { return Named(inputs_, name); }
OpParamDef& OpSignature::Output(const char* name) { return Named(outputs_, name); }
Json OpSignature::Describe() const { return Json(noted_).Set("inputs", Noted(inputs_)).Set("outputs", Noted(outputs_)); }

OpAICoreConfig& OpAICoreConfig::ExtendCfgInfo(const char* key, const char* value) { return noted_.Set(key, value), *this; }

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc, const OpAICoreConfig& config)
{
    return configs.Set(soc, config.Describe()), *this;
}

OpDef::OpDef(const char* name) { noted_.Set("name", name); }
OpDef::~OpDef() = default;
OpAttrDef& OpDef::Attr(const char* name) { return Named(attrs_, name); }

OpDef& OpDef::FormatMatchMode(FormatCheckOption option)
{
    return noted_.Set("strict_formats", option == FormatCheckOption::STRICT), *this;
}

Json OpDef::Describe() const
{
    return OpSignature::Describe()
        .Set("attrs", Noted(attrs_))
        .Set("configs", core_.configs)
        .Set("launch_when_empty", core_.launch_when_empty);
}
}  // namespace ops

namespace optiling {
TilingDef::TilingDef(const char* name, const char* file) : name_(name), file_(file) {}
TilingDef::TilingDef(const TilingDef&) = default;
TilingDef& TilingDef::operator=(const TilingDef&) = default;
TilingDef::~TilingDef() = default;
size_t TilingDef::GetDataSize() const { return (end_ + 7) / 8 * 8; }
const char* TilingDef::MemberOf(const Field& field) const { return reinterpret_cast<const char*>(this) + field.member; }

bool TilingDef::AddField(const char* name, const void* member, char kind, size_t size, size_t count)
{
    size_t alignment = kind == 'V' ? 8 : size;
    size_t offset = (end_ + alignment - 1) / alignment * alignment;
    ptrdiff_t distance = static_cast<const char*>(member) - reinterpret_cast<const char*>(this);
    fields_.push_back({name, distance, kind, size, count, offset});
    end_ = offset + size * (count ? count : 1);
    return true;
}

void TilingDef::SaveToBuffer(void* buffer, size_t capacity) const
{
    if (capacity < GetDataSize()) return ututil::LogError(file_, 0, "%s does not fit in %zu bytes", name_, capacity);
    for (const Field& field : fields_) {
        char* to = static_cast<char*>(buffer) + field.offset;
        if (field.kind == 'V') reinterpret_cast<const TilingDef*>(MemberOf(field))->SaveToBuffer(to, field.size);
        else std::memcpy(to, MemberOf(field), field.size * (field.count ? field.count : 1));
    }
}

void TilingDef::SetDataPtr(void* buffer)
{
    buffer_ = buffer;
    for (const Field& field : fields_)
        if (buffer && field.kind == 'V')
            ((TilingDef*)MemberOf(field))->SetDataPtr(static_cast<char*>(buffer) + field.offset);
}

void TilingDef::FieldChanged() const
{
    if (buffer_) SaveToBuffer(buffer_, GetDataSize());
}

Json TilingDef::Describe() const
{
    Json fields = Json::List();
    for (const Field& field : fields_) {
        Json described;
        described.Set("name", field.name).Set("offset", field.offset).Set("shape", field.count ? Json::List().Add(field.count) : Json::List());
        if (field.kind == 'V') described.Set("type", reinterpret_cast<const TilingDef*>(MemberOf(field))->Describe());
        else described.Set("type", field.kind + std::to_string(field.size));
        fields.Add(described);
    }
    return Json().Set("name", name_).Set("file", file_).Set("size", GetDataSize()).Set("fields", fields);
}
}  // namespace optiling

namespace ututil {
OpImpl& ImplOf(const char* op_type) { return Named(Registry(), op_type).impl; }
bool RegisterOpDef(const char* op_type, ops::OpDef* (*build)(const char*)) { return Named(Registry(), op_type).build = build; }
bool RegisterTilingStruct(const char* op_type, Json (*describe)()) { return Named(Registry(), op_type).describe_struct = describe; }

bool RegisterConfig(const char* op_type, const char* soc, ops::OpAICoreConfig (*build)())
{
    return Named(Registry(), op_type).configs.emplace_back(soc, build), true;
}

const OpImpl& FunctionsOf(const char* op_type)
{
    Registered& op = Named(Registry(), op_type);
    ops::OpDef& declared = *op.build(op_type);
    if (!op.impl.infer_shape) op.impl.infer_shape = declared.infer_shape;
    if (!op.impl.infer_dtype) op.impl.infer_dtype = declared.infer_dtype;
    if (op.impl.tiling) return op.impl;
    op.impl.tiling = declared.AICore().tiling;
    if (declared.AICore().parse) {
        op.impl.parse = declared.AICore().parse;
        op.impl.new_compile_info = [] { return std::calloc(1, 1 << 16); };  // this way names no type for it
    }
    return op.impl;
}

ge::graphStatus TypesOfFirstInput(gert::InferDataTypeContext* context)
{
    for (size_t i = 0; i < context->GetComputeNodeOutputNum(); ++i) context->SetOutputDataType(i, context->GetInputDataType(0));
    return ge::GRAPH_SUCCESS;
}

Json DescribeOperators()
{
    Json all = Json::List();
    for (auto& [name, op] : Registry()) {
        if (!op.build) continue;
        Json configs;
        for (auto [soc, build] : op.configs) configs.Set(soc, build().Describe());
        const OpImpl& functions = FunctionsOf(name.c_str());
        all.Add(op.build(name.c_str())->Describe()
                    .Set("registered_configs", configs)
                    .Set("structs", DescribeTilingStructs(name))
                    .Set("value_depend", op.impl.value_depend)
                    .Set("infers", functions.infer_shape || functions.infer_dtype)
                    .Set("has_tiling", functions.tiling != nullptr));
    }
    return all;
}

Json DescribeTilingStructs(const std::string& op_type)
{
    Json all;
    for (auto& [name, op] : Registry())
        if (op.describe_struct && (name == op_type || name.rfind(op_type + "_", 0) == 0))
            all.Set(name.c_str(), op.describe_struct());
    return all;
}
}  // namespace ututil

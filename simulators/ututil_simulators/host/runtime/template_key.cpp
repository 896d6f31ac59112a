// A key holds the parameters in order from its lowest bit: a UINT as its position among the declared
// values, any other as its value.
#include "ascendc/host_api/tiling/template_argument.h"
#include "runtime.h"

namespace ututil {
namespace {
// A project may declare a scheme for each chip. The one that the tiling function used wins.
const KeyScheme* scheme = nullptr;
std::string* complaint = nullptr;

size_t Position(const KeyParameter& parameter, uint64_t value)
{
    return std::find(parameter.values.begin(), parameter.values.end(), value) - parameter.values.begin();
}

bool Allows(const KeyParameter& parameter, uint64_t value)
{
    return std::min(Position(parameter, value), Position(parameter, kAnyKeyValue)) < parameter.values.size();
}

uint64_t Complain(const std::string& text)
{
    complaint = new std::string(text + " in " + scheme->file);
    return INVALID_TILING_KEY;
}

void AnswerKernelType(uint64_t type)
{
#define ROW(name) if (type == ASCENDC_TPL_##name) Answer("kernel_type", "KERNEL_TYPE_" #name);
    ROW(AIV_ONLY) ROW(AIC_ONLY) ROW(MIX_AIV_1_0) ROW(MIX_AIC_1_0) ROW(MIX_AIC_1_1) ROW(MIX_AIC_1_2) ROW(AICORE)
    ROW(VECTORCORE) ROW(MIX_AICORE) ROW(MIX_VECTOR_CORE)
#undef ROW
}

bool IsSelected(const std::vector<uint64_t>& values)
{
    for (const auto& combination : *scheme->selected) {
        size_t index = 0;
        bool allowed = true;
        for (const KeyParameter& parameter : combination)
            if (parameter.kind < KeyParameter::NOT_IN_KEY)
                allowed = allowed && index < values.size() && Allows(parameter, values[index++]);
        if (!allowed) continue;
        for (const KeyParameter& parameter : combination) {
            if (parameter.kind == KeyParameter::TILING_STRUCT) Answer("selected_struct", parameter.name);
            else if (std::strcmp(parameter.name, "kernel_type") == 0) AnswerKernelType(parameter.values[0]);
        }
        return true;
    }
    return scheme->selected->empty();
}

// For coverage: the keys that ASCENDC_TPL_SEL lists. A parameter that may have any value keeps its `present` one.
void AnswerSelectedKeys(const std::vector<uint64_t>& present)
{
    constexpr size_t kMostKeys = 4096;  // of one combination
    std::string listed;
    for (const auto& combination : *scheme->selected) {
        std::vector<uint64_t> keys = {0};
        size_t index = 0, shift = 0;
        for (const KeyParameter& chosen : combination) {
            if (chosen.kind >= KeyParameter::NOT_IN_KEY || index == present.size()) continue;
            const KeyParameter& declared = scheme->parameters[index];
            std::vector<uint64_t> longer;
            for (uint64_t value : chosen.values) {
                if (value == kAnyKeyValue) value = present[index];
                if (!Allows(declared, value)) continue;
                if (declared.kind == KeyParameter::UINT) value = Position(declared, value);
                for (uint64_t key : keys)
                    if (longer.size() < kMostKeys) longer.push_back(key | value << shift);
            }
            keys = longer, shift += declared.bits, ++index;
        }
        for (uint64_t key : keys) listed += std::to_string(key) + " ";
    }
    Answer("selected_keys", listed);
}
}  // namespace

KeyParameter::KeyParameter(const Written& written) : name(written.name), kind(written.kind), bits(written.bits)
{
    const KeyValues given = written.given;
    const KeyValue* next = given.begin();
    if (kind == UINT && (next++)->value != ASCENDC_TPL_UI_LIST)
        for (uint64_t ranges = (next++)->value; ranges > 0 && next + 1 < given.end(); --ranges, next += 2)
            for (uint64_t value = next[0].value; value <= next[1].value; ++value) values.push_back(value);
    for (; next < given.end(); ++next) values.push_back(next->value);
}

KeyScheme::KeyScheme(const char* file, KeyParameters declared, const KeySelection* selected)
    : file(file), parameters(declared.begin(), declared.end()), selected(selected)
{
    if (!scheme) scheme = this;
}

bool Select(KeySelection& selected, std::initializer_list<KeyParameters> combinations)
{
    for (KeyParameters combination : combinations) selected.emplace_back(combination.begin(), combination.end());
    return true;
}

uint64_t KeyScheme::Encode(KeyValues given) const
{
    scheme = this;
    if (given.size() != parameters.size())
        return Complain(std::to_string(given.size()) + " values were given for the " +
                        std::to_string(parameters.size()) + " template parameters declared");
    uint64_t key = 0, shift = 0;
    const KeyValue* next = given.begin();
    for (const KeyParameter& parameter : parameters) {
        uint64_t value = (next++)->value;
        if (!Allows(parameter, value))
            return Complain(parameter.name + (" = " + std::to_string(value)) + " is not among the values declared");
        key |= (parameter.kind == KeyParameter::UINT ? Position(parameter, value) : value) << shift;
        shift += parameter.bits;
    }
    return key;
}

void AnswerTemplateArguments(uint64_t key)
{
    if (!scheme) return;
    if (key == INVALID_TILING_KEY && complaint) return Answer("bad_key", *complaint);
    std::vector<uint64_t> values;
    Json arguments;
    bool declared = true;
    for (const KeyParameter& parameter : scheme->parameters) {
        uint64_t value = parameter.bits < 64 ? key & ((1ULL << parameter.bits) - 1) : key;
        key = parameter.bits < 64 ? key >> parameter.bits : 0;
        if (parameter.kind == KeyParameter::UINT) {
            declared = declared && value < parameter.values.size();
            if (declared) value = parameter.values[value];
        }
        values.push_back(value);
        if (parameter.kind == KeyParameter::KERNEL_TYPE) AnswerKernelType(value);
        if (parameter.kind != KeyParameter::DATA_TYPE) arguments.Set(parameter.name, value);
        else arguments.Set(parameter.name, ge::TypeUtils::DataTypeToSerialString(ge::DataType(value)));
    }
    if (std::getenv("UTUTIL_COUNTERS")) AnswerSelectedKeys(values);
    if (declared && key == 0 && IsSelected(values)) return Answer("template_arguments", arguments);
    Complain("it is none of the combinations that ASCENDC_TPL_SEL lists");
    Answer("bad_key", *complaint);
}
}  // namespace ututil

// The host's half of template tiling keys.
#pragma once

namespace ututil {
// Any integer or enumerator, without the narrowing errors of a braced list.
struct KeyValue {
    template <class T> constexpr KeyValue(const T& given) : value(static_cast<uint64_t>(given)) {}
    uint64_t value;
};
using KeyValues = std::initializer_list<KeyValue>;

// Stands for "whatever that input or output has".
constexpr uint64_t kAnyKeyValue = ~0ULL;

struct KeyParameter {
    enum Kind { NUMBER, DATA_TYPE, UINT, KERNEL_TYPE, NOT_IN_KEY, TILING_STRUCT };
    // Without a destructor, or a list of thousands of these takes minutes to compile.
    struct Written {
        const char* name;
        Kind kind;
        int bits;
        KeyValues given;
    };
    KeyParameter(const Written& written);
    const char* name;
    Kind kind;
    int bits;
    std::vector<uint64_t> values;
};
using KeyParameters = std::initializer_list<KeyParameter::Written>;

using KeySelection = std::vector<std::vector<KeyParameter>>;
bool Select(KeySelection& selected, std::initializer_list<KeyParameters> combinations);

struct KeyScheme {
    KeyScheme(const char* file, KeyParameters declared, const KeySelection* selected);
    uint64_t Encode(KeyValues given) const;
    const char* file;
    std::vector<KeyParameter> parameters;
    const KeySelection* selected;
};
}  // namespace ututil

constexpr uint64_t INVALID_TILING_KEY = ~0ULL;
// Apart from the scheme, since ASCENDC_TPL_SEL may come before its declaration.
static ::ututil::KeySelection ututil_key_selection;

#define UTUTIL_KEY(name, kind, bits, ...) \
    ::ututil::KeyParameter::Written{name, ::ututil::KeyParameter::kind, bits, {__VA_ARGS__}}
#define ASCENDC_TPL_INPUT(index) ::ututil::kAnyKeyValue
#define ASCENDC_TPL_OUTPUT(index) ::ututil::kAnyKeyValue

#define ASCENDC_TPL_DTYPE_DECL(name, ...) UTUTIL_KEY(#name, NUMBER, 8, __VA_ARGS__)
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) UTUTIL_KEY(#name, DATA_TYPE, 8, __VA_ARGS__)
#define ASCENDC_TPL_FORMAT_DECL(name, ...) UTUTIL_KEY(#name, NUMBER, 8, __VA_ARGS__)
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) UTUTIL_KEY(#name, KERNEL_TYPE, 8, __VA_ARGS__)
#define ASCENDC_TPL_BOOL_DECL(name, ...) UTUTIL_KEY(#name, NUMBER, 1, __VA_ARGS__)
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) UTUTIL_KEY(#name, UINT, bits, __VA_ARGS__)

#define ASCENDC_TPL_DTYPE_SEL(...) UTUTIL_CHOICE(ASCENDC_TPL_DTYPE_DECL(__VA_ARGS__))
#define ASCENDC_TPL_DATATYPE_SEL(...) UTUTIL_CHOICE(ASCENDC_TPL_DATATYPE_DECL(__VA_ARGS__))
#define ASCENDC_TPL_FORMAT_SEL(...) UTUTIL_CHOICE(ASCENDC_TPL_FORMAT_DECL(__VA_ARGS__))
#define ASCENDC_TPL_SHARED_KERNEL_TYPE_SEL(...) UTUTIL_CHOICE(ASCENDC_TPL_KERNEL_TYPE_DECL(__VA_ARGS__))
#define ASCENDC_TPL_BOOL_SEL(...) UTUTIL_CHOICE(ASCENDC_TPL_BOOL_DECL(__VA_ARGS__))
#define ASCENDC_TPL_UINT_SEL(name, ...) UTUTIL_CHOICE(UTUTIL_KEY(#name, UINT, 0, __VA_ARGS__))
#define ASCENDC_TPL_KERNEL_TYPE_SEL(...) UTUTIL_CHOICE(UTUTIL_KEY("kernel_type", NOT_IN_KEY, 0, __VA_ARGS__))
#define ASCENDC_TPL_DETERMINISTIC_SEL(...) UTUTIL_CHOICE(UTUTIL_KEY("deterministic", NOT_IN_KEY, 0, __VA_ARGS__))
#define ASCENDC_TPL_TILING_STRUCT_SEL(...) UTUTIL_CHOICE(UTUTIL_KEY(#__VA_ARGS__, TILING_STRUCT, 0, 0))

#ifndef UTUTIL_LOOSE_SELECTION
#define UTUTIL_CHOICE(...) __VA_ARGS__
#define ASCENDC_TPL_ARGS_SEL(...) ::ututil::KeyParameters{__VA_ARGS__}
#define ASCENDC_TPL_SEL(...) static const bool UTUTIL_UNIQUE = ::ututil::Select(ututil_key_selection, {__VA_ARGS__})
#else
// CANN reads the selection as text, so its items may be parted by commas, by semicolons or by nothing. Here each is in
// parentheses, and two that touch are a call. This is slower to compile, so a source gets it only if it needs it.
namespace ututil {
struct KeyStep {
    template <class... Done> KeyStep(const Done&...) {}
    KeyStep operator()(KeyStep) const { return {}; }
};
}  // namespace ututil
#define UTUTIL_CHOICE(...) (::ututil::KeyStep(ututil_key_selection.back().emplace_back(__VA_ARGS__)))
#define ASCENDC_TPL_ARGS_SEL(...) (::ututil::KeyStep(ututil_key_selection.emplace_back())) __VA_ARGS__ (::ututil::KeyStep{})
#define ASCENDC_TPL_SEL(...) static const bool UTUTIL_UNIQUE = [] { __VA_ARGS__ (::ututil::KeyStep{}); return true; }()
#endif

#define ASCENDC_TPL_ARGS_DECL(op, ...) static ::ututil::KeyScheme ututil_key_scheme(__FILE__, {__VA_ARGS__}, &ututil_key_selection)
#define GET_TPL_TILING_KEY(...) ututil_key_scheme.Encode({__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...)                       \
    do {                                                          \
        (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__)); \
    } while (0)

// Carries a call, its arguments and the kernel's source line to the machine. wire.py reads the other end.
//
// A new call is one line:  UTUTIL_API void Name(arguments, UTUTIL_SITE) { ututil::call(site, "Name", arguments); }
#pragma once

#include "language.h"

#define UTUTIL_API inline
// For what runs at every scalar access and logs that access itself. It is faster without the compiler's hooks.
#ifdef __clang__
#define UTUTIL_BARE __attribute__((disable_sanitizer_instrumentation))
#else
#define UTUTIL_BARE __attribute__((no_sanitize("thread")))
#endif
// As a default argument this is evaluated where the kernel makes the call.
#define UTUTIL_SITE ::ututil::Site site = ::ututil::Site::here()

namespace ututil {

struct Site {
    const char* file;
    int line;
    UTUTIL_BARE static constexpr Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) { return {file, line}; }
};

// Defined in runtime.cpp.
void begin(Site site, const char* name);
void put(uint64_t word);
const uint64_t* send();
void post();  // sends a call that has no result, perhaps later
void load(void* to, const void* from, int size, int buffer, Site site);
void store(void* to, const void* from, int size, int buffer, Site site);
uint8_t* ub_base();
void take_address(int64_t buffer);  // raw pointers may now reach this buffer, or without one all of UB

enum Tag { SIGNED, UNSIGNED, BOOLEAN, SCALAR, TEXT, DTYPE, LOCAL, GLOBAL, ENUM, RECORD, LIST, KEYWORD, HANDLE };

// The NumPy name of an element type. One without a name can be declared and copied, as bytes.
template <typename T>
constexpr const char* dtype_name() {
    using U = std::remove_cv_t<T>;
    constexpr const char* sized[][4] = {{"int8", "int16", "int32", "int64"}, {"uint8", "uint16", "uint32", "uint64"}};
    if constexpr (std::is_same_v<U, half>) return "float16";
    else if constexpr (std::is_same_v<U, bfloat16_t>) return "bfloat16";
    else if constexpr (std::is_same_v<U, float>) return "float32";
    else if constexpr (std::is_same_v<U, double>) return "float64";
    else if constexpr (std::is_same_v<U, bool>) return "bool";
    else if constexpr (std::is_enum_v<U>) return dtype_name<std::underlying_type_t<U>>();
    else if constexpr (std::is_integral_v<U>) return sized[std::is_unsigned_v<U>][__builtin_ctz(sizeof(U))];
    else return U::ututil_dtype;
}

template <typename T> struct Type {};  // passes an element type
template <typename T> constexpr bool is_number = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <typename T> struct Keyword { const char* name; std::conditional_t<is_number<T>, T, const T&> value; };
template <typename T> std::enable_if_t<!is_number<T>, Keyword<T>> keyword(const char* name, const T& value) { return {name, value}; }
// By value, since clang 14 may give no storage to a class template's constant that is only a template argument.
template <typename T> std::enable_if_t<is_number<T>, Keyword<T>> keyword(const char* name, T value) { return {name, value}; }
template <typename T> struct List { const T* items; int count; };
template <typename T> List<T> list(const T* items, int count) { return {items, count}; }
struct Handle { uint64_t number = 0; };  // an object that lives in the machine; 0 arrives as None

template <typename T> void encode(const T& value);

inline void put_text(const char* text) { put(reinterpret_cast<uint64_t>(text)); }
inline void put_global(const char* dtype, const void* origin, const void* at, uint64_t length) {
    put(GLOBAL), put_text(dtype), put(reinterpret_cast<uint64_t>(origin)), put(reinterpret_cast<uint64_t>(at)), put(length);
}
template <typename T> void encode(const Type<T>&) { put(DTYPE), put_text(dtype_name<T>()); }
template <typename T> void encode(const Keyword<T>& named) { put(KEYWORD), put_text(named.name), encode(named.value); }
inline void encode(const Handle& handle) { put(HANDLE), put(handle.number); }
template <typename T> void encode(const List<T>& list) {
    put(LIST), put(list.count);
    for (int i = 0; i < list.count; i++) encode(list.items[i]);
}
template <typename... Fields> void encode_record(const char* name, const char* names, const Fields&... fields) {
    put(RECORD), put_text(name), put_text(names);
    (encode(fields), ...);
}

template <typename T, typename = void> constexpr bool has_names = false;
template <typename T> constexpr bool has_names<T, std::void_t<decltype(ututil_names(T{}))>> = true;

template <typename T> void encode(const T& value) {
    using Decayed = std::decay_t<const T>;
    if constexpr (std::is_same_v<T, bool>) put(BOOLEAN), put(value);
    else if constexpr (std::is_enum_v<T>) {
        if constexpr (has_names<T>) put(ENUM), put_text(ututil_names(value)), put(static_cast<uint64_t>(value));
        else put(SIGNED), put(static_cast<uint64_t>(value));
    } else if constexpr (std::is_integral_v<T>) put(std::is_signed_v<T> ? SIGNED : UNSIGNED), put(value);
    else if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>) {
        union { T value; uint64_t word; } bits = {.word = 0};
        bits.value = value;
        put(SCALAR), put_text(dtype_name<T>()), put(bits.word);
    } else if constexpr (std::is_same_v<Decayed, const char*> || std::is_same_v<Decayed, char*>) put(TEXT), put_text(value);
    else if constexpr (std::is_array_v<T>) encode(list(&value[0], std::extent_v<T>));
    else if constexpr (std::is_pointer_v<T>) put_global("uint8", (const void*)value, (const void*)value, 0);
    else value.ututil_encode();
}

// Call the machine. A result comes back as a number's bytes, a pointer, a Handle or a LocalTensor.
template <typename Result = void, typename... Arguments>
Result call(Site site, const char* name, const Arguments&... arguments) {
    begin(site, name);
    (encode(arguments), ...);
    if constexpr (std::is_void_v<Result>) post();
    else return *reinterpret_cast<const Result*>(send());
}

// A narrow instruction parameter. It holds what the chip would see, and tells the machine when that is not
// what the kernel computed.
template <typename T>
struct Field {
    T value;

    Field() = default;
    template <typename U, typename = std::enable_if_t<std::is_convertible_v<U, T> || std::is_enum_v<U>>>
    constexpr Field(const U& given, UTUTIL_SITE) : value(static_cast<T>(given)) {
        int64_t wide = static_cast<int64_t>(given);
        // A negative number of the same width is the usual way to write a large unsigned one.
        if (wide != static_cast<int64_t>(value) && (sizeof(U) > sizeof(T))) {
            call(site, "Narrowed", wide, static_cast<int64_t>(value), static_cast<int>(8 * sizeof(T)));
        }
    }
    constexpr operator T() const { return value; }
#define UTUTIL_OPERATOR(op) \
    template <typename U> constexpr Field& operator op##=(const U& other) { value op##= other; return *this; }
    UTUTIL_OPERATOR(+) UTUTIL_OPERATOR(-) UTUTIL_OPERATOR(*) UTUTIL_OPERATOR(/) UTUTIL_OPERATOR(<<) UTUTIL_OPERATOR(>>)
#undef UTUTIL_OPERATOR
    constexpr Field& operator++() { return *this += 1; }
    constexpr Field& operator--() { return *this -= 1; }
    constexpr T operator++(int) { return value++; }
    constexpr T operator--(int) { return value--; }
    void ututil_encode() const { encode(value); }
};

// A parameter of this type takes no part in deducing T, so a scalar argument converts to it.
template <typename T> struct Identity { using type = T; };
template <typename T> using Plain = typename Identity<T>::type;

}  // namespace ututil

// An enum whose values reach the machine by name.
#define UTUTIL_ENUM(Name, ...)       \
    enum class Name { __VA_ARGS__ }; \
    constexpr const char* ututil_names(Name) { return #__VA_ARGS__; }

// Inside a parameter struct: the fields to send to the NamedTuple of the same name.
#define UTUTIL_RECORD(Name, ...) \
    void ututil_encode() const { ::ututil::encode_record(#Name, #__VA_ARGS__, __VA_ARGS__); }

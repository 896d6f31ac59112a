// What the log macros end in. Only errors are kept: they are the message of a refusal.
#pragma once

namespace ututil {
void LogError(const char* file, int line, const char* format, ...);

inline const char* Printable(const std::string& text) { return text.c_str(); }
template <class T> const T& Printable(const T& value) { return value; }

// The first argument of OP_LOGE names the operator, as a string or a context.
template <class Op, class Format, class... Args>
void LogOpError(const char* file, int line, const Op&, const Format& format, const Args&... args)
{
    LogError(file, line, Printable(format), Printable(args)...);
}
inline void LogOpError(const char* file, int line, const char* text) { LogError(file, line, "%s", text); }

template <class T> std::string Text(const T& value)
{
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) return std::to_string(+value);
    else if constexpr (std::is_pointer_v<T> && !std::is_convertible_v<T, const char*>) return "the operator";
    else return value;
}
}  // namespace ututil

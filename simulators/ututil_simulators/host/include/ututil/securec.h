// The bounds-checked C functions that CANN ships.
#pragma once

using errno_t = int;
#define EOK 0

inline errno_t memcpy_s(void* to, size_t capacity, const void* from, size_t count)
{
    if (!to || !from) return EINVAL;
    if (count > capacity) return ERANGE;
    std::memmove(to, from, count);
    return EOK;
}

inline errno_t memmove_s(void* to, size_t capacity, const void* from, size_t count)
{
    return memcpy_s(to, capacity, from, count);
}

inline errno_t memset_s(void* to, size_t capacity, int value, size_t count)
{
    if (!to) return EINVAL;
    std::memset(to, value, count < capacity ? count : capacity);
    return count > capacity ? ERANGE : EOK;
}

inline errno_t strcpy_s(char* to, size_t capacity, const char* from)
{
    return memcpy_s(to, capacity, from, std::strlen(from) + 1);
}

inline errno_t strncpy_s(char* to, size_t capacity, const char* from, size_t count)
{
    return strcpy_s(to, capacity, std::string(from, strnlen(from, count)).c_str());
}

inline errno_t strcat_s(char* to, size_t capacity, const char* from)
{
    return strcpy_s(to + std::strlen(to), capacity - std::strlen(to), from);
}

inline errno_t strncat_s(char* to, size_t capacity, const char* from, size_t count)
{
    return strncpy_s(to + std::strlen(to), capacity - std::strlen(to), from, count);
}

inline int vsnprintf_s(char* to, size_t capacity, size_t count, const char* format, va_list arguments)
{
    capacity = count < capacity ? count + 1 : capacity;
    int length = std::vsnprintf(to, capacity, format, arguments);
    return static_cast<size_t>(length) < capacity ? length : -1;
}

template <class... Args> int sprintf_s(char* to, size_t capacity, const char* format, Args... args)
{
    int length = std::snprintf(to, capacity, format, args...);
    return static_cast<size_t>(length) < capacity ? length : -1;
}

template <class... Args> int snprintf_s(char* to, size_t capacity, size_t count, const char* format, Args... args)
{
    return sprintf_s(to, count < capacity ? count + 1 : capacity, format, args...);
}

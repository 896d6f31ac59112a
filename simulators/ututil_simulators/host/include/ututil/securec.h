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

template <class... Args> int sprintf_s(char* to, size_t capacity, const char* format, Args... args)
{
    int length = std::snprintf(to, capacity, format, args...);
    return static_cast<size_t>(length) < capacity ? length : -1;
}

template <class... Args> int snprintf_s(char* to, size_t capacity, size_t count, const char* format, Args... args)
{
    return sprintf_s(to, count < capacity ? count + 1 : capacity, format, args...);
}

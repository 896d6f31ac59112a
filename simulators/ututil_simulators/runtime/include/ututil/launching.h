// What `kernel<<<...>>>(...)` and a kernel's body become in host code. See host_half.py.
#pragma once

#include <type_traits>

#include "channel.h"

namespace ututil::channel {

enum Kind : uint64_t { VALUE, POINTER };

// Each part of <<<...>>> goes as its kind and three words: a pointer, a number, or the sides of a dim3.
template <typename T> void put_part(uint64_t*& at, const T& part) {
    at[0] = std::is_pointer_v<T> || std::is_null_pointer_v<T> ? POINTER : VALUE, at[2] = at[3] = 1;
    if constexpr (std::is_class_v<T>) at[1] = part.x, at[2] = part.y, at[3] = part.z;
    else at[1] = (uint64_t)part;
    at += 4;
}

// Defined in client.cpp. A kernel's arguments may launch other kernels, so configurations are a stack.
void push_configuration(const uint64_t* words, size_t count);
void launch(const char* kernel, const char* instance, const uint64_t* layout, const void* const* arguments, size_t count);

template <typename... Parts> void configure(Parts... parts) {
    static_assert(sizeof...(parts) >= 1 && sizeof...(parts) <= 4, "<<<...>>> has from one to four parts");
    uint64_t words[16], *at = words;
    (put_part(at, parts), ...);
    push_configuration(words, at - words);
}

// `instance` is the compiler's name for the function, which spells out its template arguments.
template <typename... Arguments> void start(const char* kernel, const char* instance, const Arguments&... arguments) {
    const uint64_t layout[] = {(sizeof(Arguments) << 1 | std::is_pointer_v<Arguments>)..., 0};
    const void* const values[] = {(const void*)&arguments..., nullptr};
    launch(kernel, instance, layout, values, sizeof...(arguments));
}

}  // namespace ututil::channel

#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel

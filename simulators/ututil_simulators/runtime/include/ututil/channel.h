// Carries a program's runtime calls to the process that has the device. process.py reads the other end.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace ututil::channel {

// Defined in client.cpp. Returns what the function of that name in calls.py returns.
int64_t send(const char* name, const uint64_t* words, size_t count, const void* bytes = nullptr, size_t size = 0);

template <typename... Arguments> int64_t ask(const char* name, Arguments... arguments) {
    const uint64_t words[] = {(uint64_t)arguments..., 0};
    return send(name, words, sizeof...(arguments));
}

}  // namespace ututil::channel

// The host half of the program that direct_launch.py writes.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"

namespace ututil_host {
inline void require(bool done, const char* what) {
    if (done) return;
    std::fprintf(stderr, "[ERROR] %s failed\n", what);
    std::exit(1);
}

inline void read(const char* name, void* bytes, size_t size) {
    std::FILE* file = std::fopen(name, "rb");
    require(file != nullptr, name);
    std::fread(bytes, 1, size, file);
    std::fclose(file);
}

// These two become whatever type the entry's parameter has.
struct Address {
    uint8_t* address;
    template <typename T> operator T*() const { return (T*)address; }
};
struct Value {
    const char* name;
    template <typename T> operator T() const {
        T value{};
        read(name, &value, sizeof value);
        return value;
    }
};

inline aclrtStream start(const char* folder) {
    aclrtStream stream = nullptr;
    require(chdir(folder) == 0, "chdir");
    require(aclInit(nullptr) == ACL_SUCCESS, "aclInit");
    require(aclrtSetDevice(0) == ACL_SUCCESS, "aclrtSetDevice");
    require(aclrtCreateStream(&stream) == ACL_SUCCESS, "aclrtCreateStream");
    return stream;
}

// What the file lacks of `size` is zeros. An empty tensor still needs an address.
inline uint8_t* to_device(const char* name, size_t size) {
    std::vector<uint8_t> bytes(size ? size : 1);
    read(name, bytes.data(), size);
    void* memory = nullptr;
    require(aclrtMalloc(&memory, bytes.size(), ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS, "aclrtMalloc");
    require(aclrtMemcpy(memory, bytes.size(), bytes.data(), bytes.size(), ACL_MEMCPY_HOST_TO_DEVICE) == ACL_SUCCESS, "aclrtMemcpy");
    return static_cast<uint8_t*>(memory);
}

inline void wait(aclrtStream stream) { require(aclrtSynchronizeStream(stream) == ACL_SUCCESS, "the kernel"); }

inline void save(uint8_t* memory, size_t size, const char* name) {
    std::vector<uint8_t> bytes(size);
    require(!size || aclrtMemcpy(bytes.data(), size, memory, size, ACL_MEMCPY_DEVICE_TO_HOST) == ACL_SUCCESS, "aclrtMemcpy");
    std::FILE* file = std::fopen(name, "wb");
    require(file && std::fwrite(bytes.data(), 1, size, file) == size && std::fclose(file) == 0, name);
}

inline int finish(aclrtStream stream) {
    aclrtDestroyStream(stream);
    aclrtResetDevice(0);
    aclFinalize();
    return 0;
}
}  // namespace ututil_host

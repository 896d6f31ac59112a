// CANN's calls for running a kernel on the CPU. Here they launch it on the emulator; see ../runtime.py.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum class KernelMode { MIX_MODE, AIC_MODE, AIV_MODE, MIX_AIC_1_1 };

namespace AscendC {
using ::KernelMode;
inline void* GmAlloc(size_t size) { return (void*)ututil::channel::ask("GmAlloc", size); }
inline void GmFree(void* pointer) { ututil::channel::ask("GmFree", pointer); }
inline void SetKernelMode(KernelMode mode) { ututil::channel::ask("SetKernelMode", mode); }
}  // namespace AscendC

#define ICPU_SET_TILING_KEY(key) ::ututil::channel::ask("ICPU_SET_TILING_KEY", key)
#define ICPU_RUN_KF(kernel, blocks, ...)                \
    do {                                                \
        ::ututil::channel::configure(uint32_t(blocks)); \
        kernel(__VA_ARGS__);                            \
    } while (0)

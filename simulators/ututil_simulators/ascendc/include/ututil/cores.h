// Which kind of core this build is for, the kernel's type, and flags between cores.
#pragma once

#include "sync.h"

// Leaves a string in the library if the code around it is compiled in. kernel_type.py looks for these.
#define UTUTIL_MARK(text) __asm__(".pushsection .rodata\n.asciz \"ututil mark: " text "\"\n.popsection")
#define UTUTIL_MARK_TYPE(scope, type) UTUTIL_MARK(scope " " #type)
#define KERNEL_TASK_TYPE_DEFAULT(type) UTUTIL_MARK_TYPE("default", type);
#define KERNEL_TASK_TYPE(key, type) if constexpr (TILING_KEY_VAR == (key)) { UTUTIL_MARK_TYPE("keyed", type); }

namespace AscendC {

constexpr int32_t MIX = 0, AIC = 1, AIV = 2;

template <uint8_t mode, pipe_t pipe> void CrossCoreSetFlag(uint16_t flag, UTUTIL_SITE) {
    ututil::call(site, "CrossCoreSetFlag", mode, pipe, flag);
}
template <uint8_t mode = 0, pipe_t pipe = PIPE_S> void CrossCoreWaitFlag(uint16_t flag, UTUTIL_SITE) {
    ututil::call(site, "CrossCoreWaitFlag", flag, mode, pipe);
}
UTUTIL_API void SetSyncBaseAddr(uint64_t) {}  // the machine holds the flags itself

}  // namespace AscendC

namespace tik2 = AscendC;  // its name in the first releases

#if defined(__DAV_CUBE__)
constexpr int32_t g_coreType = AscendC::AIC;
#elif defined(__DAV_VEC__)
constexpr int32_t g_coreType = AscendC::AIV;
#else
constexpr int32_t g_coreType = AscendC::MIX;
#endif
#define ASCEND_IS_AIC constexpr(g_coreType == ::AscendC::AIC)
#define ASCEND_IS_AIV constexpr(g_coreType == ::AscendC::AIV)
#define ASCEND_IS_NOT_AIC constexpr(g_coreType != ::AscendC::AIC)
#define ASCEND_IS_NOT_AIV constexpr(g_coreType != ::AscendC::AIV)

// The compiler's own spellings. The message has the mode in bits 4-5 and the flag in bits 8-11.
UTUTIL_API void ffts_cross_core_sync(pipe_t pipe, uint64_t message, UTUTIL_SITE) {
    ututil::call(site, "CrossCoreSetFlag", message >> 4 & 3, pipe, message >> 8 & 15);
}
UTUTIL_API void wait_flag_dev(uint16_t flag, UTUTIL_SITE) { AscendC::CrossCoreWaitFlag(flag, site); }
UTUTIL_API void set_ffts_base_addr(uint64_t) {}  // as SetSyncBaseAddr

// Flags and barriers between pipes, and SyncAll between cores.
#pragma once

#include "tensors.h"

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };
constexpr const char* ututil_names(pipe_t) { return "PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10"; }
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

// The compiler's own spellings, which older kernels call directly.
UTUTIL_API void pipe_barrier(pipe_t pipe, UTUTIL_SITE) { ututil::call(site, "PipeBarrier", pipe); }
UTUTIL_API void set_flag(pipe_t source, pipe_t target, int id, UTUTIL_SITE) { ututil::call(site, "set_flag", source, target, id); }
UTUTIL_API void wait_flag(pipe_t source, pipe_t target, int id, UTUTIL_SITE) { ututil::call(site, "wait_flag", source, target, id); }

namespace AscendC {

UTUTIL_ENUM(HardEvent, MTE2_MTE1, MTE1_MTE2, MTE1_M, M_MTE1, MTE2_V, V_MTE2, MTE3_V, V_MTE3, M_V, V_M, V_V, MTE3_MTE1,
            MTE1_MTE3, MTE1_V, MTE2_M, M_MTE2, V_MTE1, M_FIX, FIX_M, MTE3_MTE2, MTE2_MTE3, S_V, V_S, S_MTE2, MTE2_S,
            S_MTE3, MTE3_S, MTE2_FIX, FIX_MTE2, FIX_S, M_S, FIX_MTE3, MTE1_FIX, FIX_MTE1, FIX_FIX, FIX_V, V_FIX)
using TEventID = int8_t;

template <HardEvent event> void SetFlag(int32_t id, UTUTIL_SITE) { ututil::call(site, "SetFlag", event, id); }
template <HardEvent event> void WaitFlag(int32_t id, UTUTIL_SITE) { ututil::call(site, "WaitFlag", event, id); }
template <pipe_t pipe> void PipeBarrier(UTUTIL_SITE) { pipe_barrier(pipe, site); }

template <pipe_t source, pipe_t target>
struct TQueSync {
    void SetFlag(TEventID id, UTUTIL_SITE) { set_flag(source, target, id, site); }
    void WaitFlag(TEventID id, UTUTIL_SITE) { wait_flag(source, target, id, site); }
};

template <bool isAIVOnly = true> void SyncAll(UTUTIL_SITE) { ututil::call(site, "SyncAll", ututil::keyword("isAIVOnly", isAIVOnly)); }
template <bool isAIVOnly = true>
void SyncAll(const GlobalTensor<int32_t>& gm, const LocalTensor<int32_t>& ub, int32_t usedCores = 0, UTUTIL_SITE) {
    ututil::call(site, "SyncAll", gm, ub, usedCores, isAIVOnly);
}

// One core signals another through GM. The machine keeps the signals, and only checks the workspaces.
template <bool isAIVOnly = true>
void IBSet(const GlobalTensor<int32_t>& gm, const LocalTensor<int32_t>& ub, int32_t block, int32_t event, UTUTIL_SITE) {
    ututil::call(site, "IBSet", gm, ub, block, event);
}
template <bool isAIVOnly = true>
void IBWait(const GlobalTensor<int32_t>& gm, const LocalTensor<int32_t>& ub, int32_t block, int32_t event, UTUTIL_SITE) {
    ututil::call(site, "IBWait", gm, ub, block, event);
}

#define UTUTIL_IN_TURN(Name) \
    UTUTIL_API void Name(const GlobalTensor<int32_t>& gm, const LocalTensor<int32_t>& ub, UTUTIL_SITE) { ututil::call(site, #Name, gm, ub); }
UTUTIL_IN_TURN(InitDetermineComputeWorkspace)
UTUTIL_IN_TURN(WaitPreBlock)
UTUTIL_IN_TURN(NotifyNextBlock)

// These order a kernel against its neighbours in a fused launch. Here it has none.
template <bool force = false> void WaitPreTaskEnd() {}
template <pipe_t vector = PIPE_MTE3, pipe_t cube = PIPE_FIX, bool force = false> void SetNextTaskStart() {}

// Scalar accesses keep their order here anyway, so only the barriers that other pipes gain from are calls.
enum class MemDsbT { ALL, DDR, UB, SEQ };
template <MemDsbT memories> void DataSyncBarrier(UTUTIL_SITE) {
    if (memories == MemDsbT::ALL || memories == MemDsbT::UB) ututil::call(site, "DataSyncBarrier");
}
// This only stops the compiler from reordering. As a template, it loses to a kernel's own.
template <typename = void> void Barrier() {}

template <typename T> T ReadGmByPassDCache(const T* address, UTUTIL_SITE) {
    GlobalTensor<T> element;
    element.SetGlobalBuffer(const_cast<T*>(address));
    return ututil::call<T>(site, "ReadGmByPassDCache", element);
}
template <typename T> void WriteGmByPassDCache(T* address, ututil::Plain<T> value, UTUTIL_SITE) {
    GlobalTensor<T> element;
    element.SetGlobalBuffer(address);
    ututil::call(site, "WriteGmByPassDCache", element, value);
}

UTUTIL_ENUM(CacheLine, SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE)
enum class DcciDst { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
template <typename T, CacheLine extent, DcciDst against = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor, UTUTIL_SITE) {
    if (against == DcciDst::CACHELINE_UB) return;  // lines of GM stay in the cache
    // Flushing everything needs no address, and kernels pass a tensor that has none.
    if constexpr (extent == CacheLine::ENTIRE_DATA_CACHE) ututil::call(site, "DataCacheCleanAndInvalid", ututil::Handle{}, extent);
    else ututil::call(site, "DataCacheCleanAndInvalid", tensor, extent);
}

}  // namespace AscendC

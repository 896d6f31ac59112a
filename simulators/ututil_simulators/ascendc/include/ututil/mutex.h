// The 950's locks, which order pipes in place of flags.
#pragma once

#include "sync.h"

namespace AscendC {

using MutexID = uint8_t;
inline MutexID AllocMutexID(UTUTIL_SITE) { return ututil::call<MutexID>(site, "AllocMutexID"); }
inline void ReleaseMutexID(MutexID id, UTUTIL_SITE) { ututil::call(site, "ReleaseMutexID", id); }

struct Mutex {
    template <pipe_t pipe> static void Lock(MutexID id, UTUTIL_SITE) { ututil::call(site, "Mutex.Lock", pipe, id); }
    template <pipe_t pipe> static void Unlock(MutexID id, UTUTIL_SITE) { ututil::call(site, "Mutex.Unlock", pipe, id); }
};

}  // namespace AscendC

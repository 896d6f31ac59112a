// What a test kernel is given, and sound steps from which it is put together.
#pragma once
#include "kernel_operator.h"

using namespace AscendC;

struct Job {
    GlobalTensor<float> x, z, workspace;
    int32_t length, core, cores;
    TPipe pipe;

    __aicore__ void Bind(GM_ADDR input, GM_ADDR output, GM_ADDR work, int32_t count) {
        x.SetGlobalBuffer((__gm__ float*)input, count);
        z.SetGlobalBuffer((__gm__ float*)output, count);
        workspace.SetGlobalBuffer((__gm__ float*)work);
        length = count, core = GetBlockIdx(), cores = GetBlockNum();
    }

    LocalTensor<float> Buffer(uint32_t count) {
        TBuf<> buffer;
        pipe.InitBuffer(buffer, count * sizeof(float));
        return buffer.Get<float>();
    }
};

template <HardEvent event> void Sync() {
    TEventID id = GetTPipePtr()->FetchEventID(event);
    SetFlag<event>(id), WaitFlag<event>(id);
}

inline DataCopyExtParams Floats(uint32_t count) { return {1, count * uint32_t(sizeof(float)), 0, 0, 0}; }

// Sound steps, for the parts of a kernel that are not its fault.
inline LocalTensor<float> Load(Job& job, int32_t offset, int32_t count) {
    LocalTensor<float> tile = job.Buffer(count);
    DataCopyPad(tile, job.x[offset], Floats(count), {});
    Sync<HardEvent::MTE2_V>();
    return tile;
}
inline void Store(const GlobalTensor<float>& target, const LocalTensor<float>& tile, int32_t count) {
    Sync<HardEvent::V_MTE3>();
    DataCopyPad(target, tile, Floats(count));
}
inline LocalTensor<float> Doubled(Job& job, int32_t offset, int32_t count) {
    LocalTensor<float> tile = Load(job, offset, count);
    Add(tile, tile, tile, count);
    return tile;
}
inline void DoAll(Job& job) { Store(job.z, Doubled(job, 0, job.length), job.length); }
inline void Flush(Job& job) { DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(job.z); }

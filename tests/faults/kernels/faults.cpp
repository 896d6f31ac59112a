// Faulty kernels, each with its mended twin. They share one entry, so that the suite compiles once.
//
// Every kernel computes z = 2x. Its `faulty` argument switches the fault on, and a comment such as
// `// error: capacity` marks each line that must then be reported. Mended, it must be right and have no findings.
#include "kernel_operator.h"

using namespace AscendC;

struct Job {
    GlobalTensor<float> x, z, workspace;
    int32_t length, core, cores;
    TPipe pipe;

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

using Kernel = void (*)(Job&, bool faulty);
static Kernel kernels[256];

// The options are read by the test: cores (1), length (256), auto_sync (1).
#define KERNEL(name, ...)                                      \
    void name(Job&, bool);                                     \
    static bool name##_listed = (kernels[__COUNTER__] = name); \
    void name(Job& job, bool faulty)

constexpr int FIRST = __COUNTER__ + 1;
#include "addresses.h"
#include "arbitrary.h"
#include "cores.h"
#include "pipes.h"
#include "queues.h"
#include "phases.h"
#include "polling.h"
#include "variables.h"
#include "widths.h"

extern "C" __global__ __aicore__ void faults(GM_ADDR x, GM_ADDR z, GM_ADDR workspace, int32_t length, int32_t number, bool faulty) {
    Job job;
    job.x.SetGlobalBuffer((__gm__ float*)x, length);
    job.z.SetGlobalBuffer((__gm__ float*)z, length);
    job.workspace.SetGlobalBuffer((__gm__ float*)workspace);
    job.length = length, job.core = GetBlockIdx(), job.cores = GetBlockNum();
    kernels[FIRST + number](job, faulty);
}

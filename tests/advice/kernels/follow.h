// Each FOLLOW kernel computes z = 2x. Way 0 has a fault, and must get the advice that stands above the kernel.
// Each other way is the kernel changed as that advice says.
#include "../../faults/kernels/job.h"

using Kernel = void (*)(Job&, int way);
static Kernel kernels[256];

// The options are read by the test: ways (1), cores (1), length (256), auto_sync (1).
#define FOLLOW(name, ...)                                      \
    void name(Job&, int);                                      \
    static bool name##_listed = (kernels[__COUNTER__] = name); \
    void name(Job& job, int way)

constexpr int FIRST = __COUNTER__ + 1;

extern "C" __global__ __aicore__ void follow(GM_ADDR x, GM_ADDR z, GM_ADDR workspace, int32_t length, int32_t number, int32_t way) {
    Job job;
    job.Bind(x, z, workspace, length);
    kernels[FIRST + number](job, way);
}

inline void Wait() { PipeBarrier<PIPE_ALL>(); }
// z = factor * x, for a kernel whose fault lies in working out that factor.
inline void Scale(Job& job, float factor) {
    LocalTensor<float> tile = Load(job, 0, job.length);
    Muls(tile, tile, factor, job.length);
    Store(job.z, tile, job.length);
}

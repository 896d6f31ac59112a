// Faulty kernels, each with its mended twin. They share one entry, so that the suite compiles once.
//
// Every kernel computes z = 2x. Its `faulty` argument switches the fault on, and a comment such as
// `// error: capacity` marks each line that must then be reported. Mended, it must be right and have no findings.
#include "job.h"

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
    job.Bind(x, z, workspace, length);
    kernels[FIRST + number](job, faulty);
}

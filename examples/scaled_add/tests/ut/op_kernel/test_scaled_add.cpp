#include <gtest/gtest.h>

#include "tikicpulib.h"

extern "C" __global__ __aicore__ void scaled_add(GM_ADDR x1, GM_ADDR x2, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling);

TEST(ScaledAddKernel, handles_a_tail) {
    const uint32_t count = 5000;
    auto* x = static_cast<float*>(AscendC::GmAlloc(count * sizeof(float)));
    auto* y = static_cast<float*>(AscendC::GmAlloc(count * sizeof(float)));
    auto* tiling = static_cast<ScaledAddTiling*>(AscendC::GmAlloc(sizeof(ScaledAddTiling)));
    for (uint32_t i = 0; i < count; i++) x[i] = i;
    *tiling = {count, 2.0f};

    AscendC::SetKernelMode(KernelMode::AIV_MODE);
    ICPU_RUN_KF(scaled_add, 2, (GM_ADDR)x, (GM_ADDR)x, (GM_ADDR)y, nullptr, (GM_ADDR)tiling);

    for (uint32_t i = 0; i < count; i++) ASSERT_EQ(y[i], 3.0f * i) << "at " << i;
    for (void* memory : {(void*)x, (void*)y, (void*)tiling}) AscendC::GmFree(memory);
}

// y[row] = x[row] * scales[row], one row to a core. It has a bug, on purpose, for `ututil diff` to find.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t COLUMNS = 1024;
constexpr float SCALES[8] = {1.0f, 2.0f, 3.0f, 4.0f, 5.0f, 0.6f, 7.0f, 8.0f};  // 0.6 should be 6.0

extern "C" __global__ __aicore__ void scale_rows(GM_ADDR x, GM_ADDR y) {
    const int32_t row = GetBlockIdx();
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)x + row * COLUMNS, COLUMNS);
    yGm.SetGlobalBuffer((__gm__ float*)y + row * COLUMNS, COLUMNS);

    TPipe pipe;
    TQue<QuePosition::VECIN, 1> xQueue;
    TQue<QuePosition::VECOUT, 1> yQueue;
    pipe.InitBuffer(xQueue, 1, COLUMNS * sizeof(float));
    pipe.InitBuffer(yQueue, 1, COLUMNS * sizeof(float));

    LocalTensor<float> xLocal = xQueue.AllocTensor<float>();
    DataCopy(xLocal, xGm, COLUMNS);
    xQueue.EnQue(xLocal);

    xLocal = xQueue.DeQue<float>();
    LocalTensor<float> yLocal = yQueue.AllocTensor<float>();
    Muls(yLocal, xLocal, SCALES[row], COLUMNS);
    yQueue.EnQue(yLocal);
    xQueue.FreeTensor(xLocal);

    yLocal = yQueue.DeQue<float>();
    DataCopy(yGm, yLocal, COLUMNS);
    yQueue.FreeTensor(yLocal);
}

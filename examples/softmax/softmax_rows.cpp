// y = softmax(x) along each row. Rows are dealt out to the cores in turn, and may have any length.
#include "kernel_operator.h"

using namespace AscendC;

struct SoftmaxTiling {
    uint32_t rows;
    uint32_t columns;
};

class SoftmaxRows {
public:
    __aicore__ inline SoftmaxRows(GM_ADDR x, GM_ADDR y, const SoftmaxTiling& tiling) : columns(tiling.columns) {
        xGm.SetGlobalBuffer((__gm__ float*)x);
        yGm.SetGlobalBuffer((__gm__ float*)y);
        pipe.InitBuffer(xQueue, 2, columns * sizeof(float));
        pipe.InitBuffer(yQueue, 2, columns * sizeof(float));
        pipe.InitBuffer(workBuffer, columns * sizeof(float));
        pipe.InitBuffer(resultBuffer, 32);
    }

    __aicore__ inline void Process(uint32_t row) {
        // DataCopyPad counts bytes, so a row need not fill its last 32-byte block.
        const DataCopyExtParams oneRow{1, static_cast<uint32_t>(columns * sizeof(float)), 0, 0, 0};

        LocalTensor<float> xLocal = xQueue.AllocTensor<float>();
        DataCopyPad(xLocal, xGm[row * columns], oneRow, {false, 0, 0, 0});
        xQueue.EnQue(xLocal);

        Compute();

        LocalTensor<float> yLocal = yQueue.DeQue<float>();
        DataCopyPad(yGm[row * columns], yLocal, oneRow);
        yQueue.FreeTensor(yLocal);
    }

private:
    __aicore__ inline void Compute() {
        LocalTensor<float> x = xQueue.DeQue<float>();
        LocalTensor<float> y = yQueue.AllocTensor<float>();
        LocalTensor<float> work = workBuffer.Get<float>();
        LocalTensor<float> result = resultBuffer.Get<float>();

        // Subtracting the row's maximum keeps Exp from overflowing.
        ReduceMax(result, x, work, columns);
        Adds(y, x, -result.GetValue(0), columns);
        Exp(y, y, columns);
        ReduceSum(result, y, work, columns);
        Muls(y, y, 1.0f / result.GetValue(0), columns);

        yQueue.EnQue(y);
        xQueue.FreeTensor(x);
    }

    uint32_t columns;
    TPipe pipe;
    GlobalTensor<float> xGm, yGm;
    TQue<QuePosition::VECIN, 1> xQueue;
    TQue<QuePosition::VECOUT, 1> yQueue;
    TBuf<> workBuffer, resultBuffer;
};

extern "C" __global__ __aicore__ void softmax_rows(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    GET_TILING_DATA_WITH_STRUCT(SoftmaxTiling, sizes, tiling);
    SoftmaxRows softmax(x, y, sizes);
    for (uint32_t row = GetBlockIdx(); row < sizes.rows; row += GetBlockNum()) {
        softmax.Process(row);
    }
}

// The kernels that emulator.py times.
#include "kernel_operator.h"

using namespace AscendC;

template <typename T>
__global__ __aicore__ void add(GM_ADDR x, GM_ADDR y, GM_ADDR z, int64_t count, int32_t tile) {
    GlobalTensor<T> xGm, yGm, zGm;
    xGm.SetGlobalBuffer((__gm__ T*)x);
    yGm.SetGlobalBuffer((__gm__ T*)y);
    zGm.SetGlobalBuffer((__gm__ T*)z);
    TPipe pipe;
    TQue<QuePosition::VECIN, 1> xQueue, yQueue;
    TQue<QuePosition::VECOUT, 1> zQueue;
    pipe.InitBuffer(xQueue, 2, tile * sizeof(T));
    pipe.InitBuffer(yQueue, 2, tile * sizeof(T));
    pipe.InitBuffer(zQueue, 2, tile * sizeof(T));

    const int64_t share = count / GetBlockNum(), first = share * GetBlockIdx();
    for (int64_t offset = first; offset < first + share; offset += tile) {
        LocalTensor<T> xLocal = xQueue.AllocTensor<T>();
        LocalTensor<T> yLocal = yQueue.AllocTensor<T>();
        DataCopy(xLocal, xGm[offset], tile);
        DataCopy(yLocal, yGm[offset], tile);
        xQueue.EnQue(xLocal);
        yQueue.EnQue(yLocal);
        xLocal = xQueue.DeQue<T>();
        yLocal = yQueue.DeQue<T>();
        LocalTensor<T> zLocal = zQueue.AllocTensor<T>();
        Add(zLocal, xLocal, yLocal, tile);
        zQueue.EnQue(zLocal);
        xQueue.FreeTensor(xLocal);
        yQueue.FreeTensor(yLocal);
        zLocal = zQueue.DeQue<T>();
        DataCopy(zGm[offset], zLocal, tile);
        zQueue.FreeTensor(zLocal);
    }
}

__global__ __aicore__ void copy_scalars(GM_ADDR x, GM_ADDR z, int64_t count) {
    GlobalTensor<float> xGm, zGm;
    xGm.SetGlobalBuffer((__gm__ float*)x);
    zGm.SetGlobalBuffer((__gm__ float*)z);
    for (int64_t index = 0; index < count; index++) {
        zGm.SetValue(index, xGm.GetValue(index));
    }
}

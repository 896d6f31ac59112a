// The vector kernels that tile_kernels.py times.
#include "kernel_operator.h"

using namespace AscendC;

template <HardEvent event> __aicore__ inline void Sync(TPipe& pipe) {
    TEventID id = pipe.FetchEventID(event);
    SetFlag<event>(id);
    WaitFlag<event>(id);
}

// The cores take the rows in turn.
__global__ __aicore__ void softmax(GM_ADDR x, GM_ADDR z, int64_t rows, int32_t width) {
    GlobalTensor<float> xGm, zGm;
    xGm.SetGlobalBuffer((__gm__ float*)x);
    zGm.SetGlobalBuffer((__gm__ float*)z);
    TPipe pipe;
    TQue<QuePosition::VECIN, 1> xQueue;
    TQue<QuePosition::VECOUT, 1> zQueue;
    TBuf<> workBuffer, resultBuffer;
    pipe.InitBuffer(xQueue, 2, width * sizeof(float));
    pipe.InitBuffer(zQueue, 2, width * sizeof(float));
    pipe.InitBuffer(workBuffer, width * sizeof(float));
    pipe.InitBuffer(resultBuffer, 32);
    LocalTensor<float> work = workBuffer.Get<float>(), result = resultBuffer.Get<float>();

    const int64_t cores = GetBlockNum();
    for (int64_t row = GetBlockIdx(); row < rows; row += cores) {
        LocalTensor<float> xLocal = xQueue.AllocTensor<float>();
        DataCopy(xLocal, xGm[row * width], width);
        xQueue.EnQue(xLocal);
        xLocal = xQueue.DeQue<float>();
        LocalTensor<float> zLocal = zQueue.AllocTensor<float>();
        ReduceMax(result, xLocal, work, width);
        Sync<HardEvent::V_S>(pipe);
        Adds(zLocal, xLocal, -result.GetValue(0), width);
        Exp(zLocal, zLocal, width);
        ReduceSum(result, zLocal, work, width);
        Sync<HardEvent::V_S>(pipe);
        Muls(zLocal, zLocal, 1 / result.GetValue(0), width);
        zQueue.EnQue(zLocal);
        xQueue.FreeTensor(xLocal);
        zLocal = zQueue.DeQue<float>();
        DataCopy(zGm[row * width], zLocal, width);
        zQueue.FreeTensor(zLocal);
    }
}

// z = round(x / rms(x) * gamma * scale), as int8. Each core has a run of rows.
__global__ __aicore__ void rms_norm_quant(GM_ADDR x, GM_ADDR gamma, GM_ADDR scale, GM_ADDR z, int64_t rows, int32_t width) {
    GlobalTensor<half> xGm, gammaGm;
    GlobalTensor<float> scaleGm;
    GlobalTensor<int8_t> zGm;
    xGm.SetGlobalBuffer((__gm__ half*)x);
    gammaGm.SetGlobalBuffer((__gm__ half*)gamma);
    scaleGm.SetGlobalBuffer((__gm__ float*)scale);
    zGm.SetGlobalBuffer((__gm__ int8_t*)z);
    TPipe pipe;
    TQue<QuePosition::VECIN, 1> xQueue;
    TQue<QuePosition::VECOUT, 1> zQueue;
    TBuf<> buffers[4];
    pipe.InitBuffer(xQueue, 2, width * sizeof(half));
    pipe.InitBuffer(zQueue, 2, width);
    for (auto& buffer : buffers) pipe.InitBuffer(buffer, width * sizeof(float));
    LocalTensor<float> weights = buffers[0].Get<float>(), wide = buffers[1].Get<float>();
    LocalTensor<float> squares = buffers[2].Get<float>(), work = buffers[3].Get<float>();

    LocalTensor<half> gammaLocal = xQueue.AllocTensor<half>();
    DataCopy(gammaLocal, gammaGm, width);
    xQueue.EnQue(gammaLocal);
    gammaLocal = xQueue.DeQue<half>();
    Cast(weights, gammaLocal, RoundMode::CAST_NONE, width);
    xQueue.FreeTensor(gammaLocal);
    const float factor = scaleGm.GetValue(0);

    const int64_t share = (rows + GetBlockNum() - 1) / GetBlockNum(), first = share * GetBlockIdx();
    for (int64_t row = first; row < first + share && row < rows; row++) {
        LocalTensor<half> xLocal = xQueue.AllocTensor<half>();
        DataCopy(xLocal, xGm[row * width], width);
        xQueue.EnQue(xLocal);
        xLocal = xQueue.DeQue<half>();
        Cast(wide, xLocal, RoundMode::CAST_NONE, width);
        xQueue.FreeTensor(xLocal);
        PipeBarrier<PIPE_V>();
        Mul(squares, wide, wide, width);
        PipeBarrier<PIPE_V>();
        ReduceSum(squares, squares, work, width);
        Sync<HardEvent::V_S>(pipe);
        const float inverse = 1 / sqrt(squares.GetValue(0) / width + 1e-6f);
        Sync<HardEvent::S_V>(pipe);
        Muls(wide, wide, inverse, width);
        PipeBarrier<PIPE_V>();
        Mul(wide, wide, weights, width);
        PipeBarrier<PIPE_V>();
        Muls(wide, wide, factor, width);
        PipeBarrier<PIPE_V>();
        LocalTensor<half> narrow = work.ReinterpretCast<half>();
        Cast(narrow, wide, RoundMode::CAST_NONE, width);
        PipeBarrier<PIPE_V>();
        LocalTensor<int8_t> zLocal = zQueue.AllocTensor<int8_t>();
        Cast(zLocal, narrow, RoundMode::CAST_RINT, width);
        zQueue.EnQue(zLocal);
        zLocal = zQueue.DeQue<int8_t>();
        DataCopy(zGm[row * width], zLocal, width);
        zQueue.FreeTensor(zLocal);
    }
}

// z = x + y over 16,384 halves. Each core takes an equal slice and works through it in tiles.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t TOTAL_LENGTH = 8 * 2048;
constexpr int32_t TILE_LENGTH = 256;
constexpr int32_t BUFFER_COUNT = 2;  // one tile is copied while the one before it is computed

extern "C" __global__ __aicore__ void add_custom(GM_ADDR x, GM_ADDR y, GM_ADDR z) {
    GlobalTensor<half> xGm, yGm, zGm;
    xGm.SetGlobalBuffer((__gm__ half*)x, TOTAL_LENGTH);
    yGm.SetGlobalBuffer((__gm__ half*)y, TOTAL_LENGTH);
    zGm.SetGlobalBuffer((__gm__ half*)z, TOTAL_LENGTH);

    TPipe pipe;
    TQue<QuePosition::VECIN, 1> xQueue, yQueue;
    TQue<QuePosition::VECOUT, 1> zQueue;
    pipe.InitBuffer(xQueue, BUFFER_COUNT, TILE_LENGTH * sizeof(half));
    pipe.InitBuffer(yQueue, BUFFER_COUNT, TILE_LENGTH * sizeof(half));
    pipe.InitBuffer(zQueue, BUFFER_COUNT, TILE_LENGTH * sizeof(half));

    constexpr int32_t tileCount = TOTAL_LENGTH / TILE_LENGTH;
    const int32_t firstTile = tileCount * GetBlockIdx() / GetBlockNum();
    const int32_t endTile = tileCount * (GetBlockIdx() + 1) / GetBlockNum();
    for (int32_t tile = firstTile; tile < endTile; tile++) {
        const int32_t offset = tile * TILE_LENGTH;

        LocalTensor<half> xLocal = xQueue.AllocTensor<half>();
        LocalTensor<half> yLocal = yQueue.AllocTensor<half>();
        DataCopy(xLocal, xGm[offset], TILE_LENGTH);
        DataCopy(yLocal, yGm[offset], TILE_LENGTH);
        xQueue.EnQue(xLocal);
        yQueue.EnQue(yLocal);

        xLocal = xQueue.DeQue<half>();
        yLocal = yQueue.DeQue<half>();
        LocalTensor<half> zLocal = zQueue.AllocTensor<half>();
        Add(zLocal, xLocal, yLocal, TILE_LENGTH);
        zQueue.EnQue(zLocal);
        xQueue.FreeTensor(xLocal);
        yQueue.FreeTensor(yLocal);

        zLocal = zQueue.DeQue<half>();
        DataCopy(zGm[offset], zLocal, TILE_LENGTH);
        zQueue.FreeTensor(zLocal);
    }
}

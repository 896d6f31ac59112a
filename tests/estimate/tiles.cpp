// z = x + y, with a switch for each way to make it slow.
#include "kernel_operator.h"
using namespace AscendC;

#ifndef TILE_FACTOR
#define TILE_FACTOR 1
#endif

enum Flaw { NONE, BARRIER, CONFLICT, SCALAR, SKEW, UNCACHED, MEETING };

extern "C" __global__ __aicore__ void tiles(GM_ADDR x, GM_ADDR y, GM_ADDR z, int length, int tile, int buffers, int rounds, int flaw) {
    GlobalTensor<half> xGm, yGm, zGm;
    xGm.SetGlobalBuffer((__gm__ half*)x, length);
    yGm.SetGlobalBuffer((__gm__ half*)y, length);
    zGm.SetGlobalBuffer((__gm__ half*)z, length);
    if (flaw == UNCACHED) zGm.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);
    tile *= TILE_FACTOR;

    TPipe pipe;
    TQue<QuePosition::VECIN, 1> xQueue, yQueue;
    TQue<QuePosition::VECOUT, 1> zQueue;
    TBuf<TPosition::VECCALC> gap;
    pipe.InitBuffer(xQueue, buffers, tile * sizeof(half));
    if (flaw != CONFLICT) pipe.InitBuffer(gap, 256);
    pipe.InitBuffer(yQueue, buffers, tile * sizeof(half));
    pipe.InitBuffer(zQueue, buffers, tile * sizeof(half));

    int count = length / tile, block = GetBlockIdx(), blocks = GetBlockNum();
    int first = count * block / blocks, end = count * (block + 1) / blocks;
    if (flaw == SKEW || flaw == MEETING) first = block, end = block == blocks - 1 ? count : block + 1;
    for (int at = first * tile; at < end * tile; at += tile) {
        LocalTensor<half> a = xQueue.AllocTensor<half>(), b = yQueue.AllocTensor<half>();
        DataCopy(a, xGm[at], tile);
        DataCopy(b, yGm[at], tile);
        xQueue.EnQue(a), yQueue.EnQue(b);
        a = xQueue.DeQue<half>(), b = yQueue.DeQue<half>();
        LocalTensor<half> c = zQueue.AllocTensor<half>();
        for (int i = 0; flaw == SCALAR && i < tile; i++) c.SetValue(i, float(a.GetValue(i)) + float(b.GetValue(i)));
        for (int i = 0; flaw != SCALAR && i < rounds; i++) Add(c, a, b, tile), PipeBarrier<PIPE_V>();
        zQueue.EnQue(c);
        xQueue.FreeTensor(a), yQueue.FreeTensor(b);
        c = zQueue.DeQue<half>();
        DataCopy(zGm[at], c, tile);
        zQueue.FreeTensor(c);
        if (flaw == BARRIER) PipeBarrier<PIPE_ALL>();
    }
    if (flaw == MEETING) SyncAll();
}

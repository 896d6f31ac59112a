// Kernels for regbase.py, in the style of production operators.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t LANES = GetVecLen() / sizeof(float);

// Gives `compute` this core's tiles in turn, double-buffered. A tile of `in` elements yields `out` elements.
template <typename Compute>
__aicore__ inline void ForTiles(GM_ADDR x, GM_ADDR y, uint32_t tiles, uint32_t in, uint32_t out, Compute compute)
{
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)x);
    yGm.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe;
    TQue<TPosition::VECIN, 2> inQueue;
    TQue<TPosition::VECOUT, 2> outQueue;
    pipe.InitBuffer(inQueue, 2, in * sizeof(float));
    pipe.InitBuffer(outQueue, 2, out * sizeof(float));
    const uint32_t share = tiles / GetBlockNum();
    for (uint32_t tile = GetBlockIdx() * share; tile < (GetBlockIdx() + 1) * share; tile++) {
        LocalTensor<float> source = inQueue.AllocTensor<float>();
        DataCopy(source, xGm[tile * in], in);
        inQueue.EnQue(source);
        source = inQueue.DeQue<float>();
        LocalTensor<float> result = outQueue.AllocTensor<float>();
        compute((__ubuf__ float*)result.GetPhyAddr(), (__ubuf__ float*)source.GetPhyAddr());
        inQueue.FreeTensor(source);
        outQueue.EnQue(result);
        result = outQueue.DeQue<float>();
        DataCopy(yGm[tile * out], result, out);
        outQueue.FreeTensor(result);
    }
}

__simd_vf__ inline void SwishTile(__ubuf__ float* y, __ubuf__ float* x, uint32_t count, uint16_t pieces)
{
    Reg::RegTensor<float> value, work;
    Reg::MaskReg mask;
    for (uint16_t i = 0; i < pieces; i++) {
        mask = Reg::UpdateMask<float>(count);
        Reg::LoadAlign(value, x + i * LANES);
        Reg::Muls(work, value, -1.0f, mask);
        Reg::Exp(work, work, mask);
        Reg::Adds(work, work, 1.0f, mask);
        Reg::Div(work, value, work, mask);
        Reg::StoreAlign(y + i * LANES, work, mask);
    }
}

__simd_vf__ inline void SumRows(__ubuf__ float* y, __ubuf__ float* x, uint16_t rows, uint32_t columns, uint16_t pieces)
{
    Reg::RegTensor<float> value, total;
    Reg::MaskReg mask, all = Reg::CreateMask<float>();
    for (uint16_t row = 0; row < rows; row++) {
        Reg::Duplicate(total, 0.0f);
        uint32_t left = columns;
        for (uint16_t i = 0; i < pieces; i++) {
            mask = Reg::UpdateMask<float>(left);
            Reg::LoadAlign(value, x + row * columns + i * LANES);
            Reg::Mul(value, value, value, mask);
            Reg::Add(total, total, value, all);
        }
        Reg::Reduce<Reg::ReduceType::SUM>(total, total, all);
        Reg::StoreAlign<float, Reg::StoreDist::DIST_FIRST_ELEMENT_B32>(y + row, total, all);
    }
}

extern "C" __global__ __aicore__ void swish(GM_ADDR x, GM_ADDR y, uint32_t count, uint32_t tile)
{
    ForTiles(x, y, count / tile, tile, tile, [&](__ubuf__ float* to, __ubuf__ float* from) {
        asc_vf_call<SwishTile>(to, from, tile, CeilDivision(tile, LANES));
    });
}

extern "C" __global__ __aicore__ void sum_of_squares(GM_ADDR x, GM_ADDR y, uint32_t rows, uint32_t columns, uint32_t rowsInTile)
{
    ForTiles(x, y, rows / rowsInTile, rowsInTile * columns, rowsInTile, [&](__ubuf__ float* to, __ubuf__ float* from) {
        asc_vf_call<SumRows>(to, from, rowsInTile, columns, CeilDivision(columns, LANES));
    });
}

// y = x / sqrt(mean(x * x) + epsilon) for each row of half values, in Ascend 950's register API.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t LANES = GetVecLen() / sizeof(float);
constexpr float EPSILON = 1e-6f;
constexpr Reg::CastTrait WIDEN = {Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN, Reg::MaskMergeMode::ZEROING, RoundMode::UNKNOWN};
constexpr Reg::CastTrait NARROW = {Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING, RoundMode::CAST_RINT};

// Each half goes to the low bits of a 32-bit lane, where Cast looks for it.
__simd_callee__ inline void LoadAsFloat(Reg::RegTensor<float>& wide, __ubuf__ half* from, Reg::MaskReg& mask)
{
    Reg::RegTensor<half> narrow;
    Reg::LoadAlign<half, Reg::LoadDist::DIST_UNPACK_B16>(narrow, from);
    Reg::Cast<float, half, WIDEN>(wide, narrow, mask);
}

__simd_vf__ inline void NormaliseRow(__ubuf__ half* y, __ubuf__ half* x, uint32_t columns, uint16_t pieces)
{
    Reg::RegTensor<float> value, total;
    Reg::RegTensor<half> result;
    Reg::MaskReg mask, all = Reg::CreateMask<float>();

    Reg::Duplicate(total, 0.0f);
    uint32_t left = columns;
    for (uint16_t i = 0; i < pieces; i++) {
        mask = Reg::UpdateMask<float>(left);
        LoadAsFloat(value, x + i * LANES, mask);
        // Under `mask`, the last piece would clear the other lanes of `total`.
        Reg::MulAddDst(total, value, value, all);
    }
    Reg::Reduce<Reg::ReduceType::SUM>(total, total, all);
    Reg::Duplicate(total, total, all);
    Reg::Muls(total, total, 1.0f / columns, all);
    Reg::Adds(total, total, EPSILON, all);
    Reg::Sqrt(total, total, all);

    left = columns;
    for (uint16_t i = 0; i < pieces; i++) {
        mask = Reg::UpdateMask<float>(left);
        LoadAsFloat(value, x + i * LANES, mask);
        Reg::Div(value, value, total, mask);
        Reg::Cast<half, float, NARROW>(result, value, mask);
        Reg::StoreAlign<half, Reg::StoreDist::DIST_PACK_B32>(y + i * LANES, result, mask);
    }
}

extern "C" __global__ __aicore__ void rms_norm(GM_ADDR x, GM_ADDR y, uint32_t rows, uint32_t columns)
{
    GlobalTensor<half> xGm, yGm;
    xGm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(x));
    yGm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(y));
    const uint32_t rowBytes = columns * sizeof(half);
    const DataCopyExtParams oneRow{1, rowBytes, 0, 0, 0};

    TPipe pipe;
    TQue<TPosition::VECIN, 1> inQueue;
    TQue<TPosition::VECOUT, 1> outQueue;
    pipe.InitBuffer(inQueue, 2, rowBytes);
    pipe.InitBuffer(outQueue, 2, rowBytes);

    for (uint32_t row = GetBlockIdx(); row < rows; row += GetBlockNum()) {
        LocalTensor<half> in = inQueue.AllocTensor<half>();
        DataCopyPad(in, xGm[row * columns], oneRow, DataCopyPadExtParams<half>{});
        inQueue.EnQue(in);

        in = inQueue.DeQue<half>();
        LocalTensor<half> out = outQueue.AllocTensor<half>();
        asc_vf_call<NormaliseRow>((__ubuf__ half*)out.GetPhyAddr(), (__ubuf__ half*)in.GetPhyAddr(), columns,
                                  CeilDivision(columns, LANES));
        inQueue.FreeTensor(in);
        outQueue.EnQue(out);

        out = outQueue.DeQue<half>();
        DataCopyPad(yGm[row * columns], out, oneRow);
        outQueue.FreeTensor(out);
    }
}

// Kernels that keep the checks off their shortest paths. kernels.cpp has the plain ones.
#include "kernel_operator.h"

using namespace AscendC;

struct Tiles {
    GlobalTensor<float> x, z;
    TPipe pipe;
    TQue<TPosition::VECIN, 1> in;
    TQue<TPosition::VECOUT, 1> out;

    __aicore__ Tiles(GM_ADDR input, GM_ADDR output, int32_t tile) {
        x.SetGlobalBuffer((__gm__ float*)input), z.SetGlobalBuffer((__gm__ float*)output);
        pipe.InitBuffer(in, 2, tile * sizeof(float)), pipe.InitBuffer(out, 2, tile * sizeof(float));
    }
    template <typename Compute> __aicore__ void Step(int32_t offset, DataCopyExtParams from, DataCopyExtParams to, Compute compute) {
        LocalTensor<float> source = in.AllocTensor<float>(), result = out.AllocTensor<float>();
        DataCopyPad(source, x[offset], from, {});
        in.EnQue(source), source = in.DeQue<float>();
        compute(result, source);
        in.FreeTensor(source), out.EnQue(result), result = out.DeQue<float>();
        DataCopyPad(z[offset], result, to);
        out.FreeTensor(result);
    }
};

// Cores take tiles in turn, and every tile computes on lanes that nothing wrote.
extern "C" __global__ __aicore__ void ragged(GM_ADDR x, GM_ADDR z, int32_t count) {
    Tiles tiles(x, z, 1024);
    for (int32_t offset = 1000 * GetBlockIdx(); offset < count; offset += 1000 * GetBlockNum()) {
        tiles.Step(offset, {1, 4000, 0, 0, 0}, {1, 4000, 0, 0, 0}, [](auto result, auto source) { Muls(result, source, 2.0f, 1024); });
    }
}

// Cores take columns of a matrix 512 wide, in strided blocks of 16 rows.
extern "C" __global__ __aicore__ void columns(GM_ADDR x, GM_ADDR z, int32_t count) {
    Tiles tiles(x, z, 1024);
    for (int32_t offset = 64 * GetBlockIdx(); offset < count; offset += 16 * 512) {
        tiles.Step(offset, {16, 256, 448 * 4, 0, 0}, {16, 256, 0, 448 * 4, 0},
                   [](auto result, auto source) { Muls(result, source, 2.0f, 64, 16, {1, 1, 8, 8}); });
    }
}

// Each row needs a scalar from the vector pipe.
extern "C" __global__ __aicore__ void rows(GM_ADDR x, GM_ADDR z, int32_t count) {
    Tiles tiles(x, z, 1024);
    const int32_t share = count / GetBlockNum();
    for (int32_t offset = share * GetBlockIdx(); offset < share * (GetBlockIdx() + 1); offset += 1024) {
        tiles.Step(offset, {1, 4096, 0, 0, 0}, {1, 4096, 0, 0, 0}, [](auto result, auto source) {
            Duplicate(result, 2.0f, 8);
            Muls(result, source, result.GetValue(0), 1024);
        });
    }
}

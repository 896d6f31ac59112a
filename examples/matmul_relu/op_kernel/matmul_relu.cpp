// y = max(x @ weight + bias, 0). Each vector core takes a band of rows: its cube core multiplies a tile at a
// time, and it applies the activation.
#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

using InputType = MatmulType<TPosition::GM, CubeFormat::ND, half>;
using TileType = MatmulType<TPosition::VECIN, CubeFormat::ND, float>;
using BiasType = MatmulType<TPosition::GM, CubeFormat::ND, float>;

__aicore__ inline int32_t Least(int32_t a, int32_t b) { return a < b ? a : b; }

extern "C" __global__ __aicore__ void matmul_relu(GM_ADDR x, GM_ADDR weight, GM_ADDR bias, GM_ADDR y,
                                                  GM_ADDR workspace, GM_ADDR tiling)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    GET_TILING_DATA(data, tiling);
    const TCubeTiling& cube = data.cube;
    TPipe pipe;
    Matmul<InputType, InputType, TileType, BiasType> product;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &data.cube);

    int32_t firstRow = GetBlockIdx() * cube.singleCoreM;
    int32_t rows = Least(cube.singleCoreM, cube.M - firstRow);
    if (rows <= 0) {
        return;
    }
    GlobalTensor<half> xGm, weightGm;
    GlobalTensor<float> biasGm, yGm;
    xGm.SetGlobalBuffer((__gm__ half*)x + firstRow * cube.Ka);
    weightGm.SetGlobalBuffer((__gm__ half*)weight);
    biasGm.SetGlobalBuffer((__gm__ float*)bias);
    yGm.SetGlobalBuffer((__gm__ float*)y + firstRow * cube.N);
    TQue<TPosition::VECIN, 1> sums;
    TQue<TPosition::VECOUT, 1> results;
    pipe.InitBuffer(sums, 1, cube.baseM * cube.baseN * sizeof(float));
    pipe.InitBuffer(results, 1, cube.baseM * cube.baseN * sizeof(float));

    product.SetTensorA(xGm);
    product.SetTensorB(weightGm);
    product.SetBias(biasGm);
    product.SetTail(rows);
    // The host asked for tiles to come down the rows first.
    int32_t tilesDown = (rows + cube.baseM - 1) / cube.baseM;
    for (int32_t tile = 0; product.Iterate(); tile++) {
        int32_t row = tile % tilesDown * cube.baseM, column = tile / tilesDown * cube.baseN;
        int32_t height = Least(cube.baseM, rows - row), width = Least(cube.baseN, cube.N - column);

        LocalTensor<float> sum = sums.AllocTensor<float>();
        product.GetTensorC(sum, 0, true);
        sums.EnQue(sum);

        sum = sums.DeQue<float>();
        LocalTensor<float> result = results.AllocTensor<float>();
        Relu(result, sum, height * width);
        results.EnQue(result);
        sums.FreeTensor(sum);

        result = results.DeQue<float>();
        DataCopyParams band(height, width * sizeof(float) / 32, 0, (cube.N - width) * sizeof(float) / 32);
        DataCopy(yGm[row * cube.N + column], result, band);
        results.FreeTensor(result);
    }
    product.End();
}

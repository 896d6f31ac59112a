// z = x * ln(1 + y). It is 0 where x is 0, but NaN wherever y is NaN.
#include "elementwise.h"

struct Xlog1pyArithmetic {
    __aicore__ inline static void Compute(const Tile& tile) {
        const LocalTensor<float>&x = tile.in[0], &y = tile.in[1], &z = tile.out;
        const LocalTensor<float>&sum = tile.spare[0], &lost = tile.spare[1];
        const uint32_t count = tile.count;

        // Rounding 1 + y loses digits of a small y, and all of a tiny one. ln(sum) + lost / sum restores them.
        Adds(sum, y, 1.0f, count);
        Adds(lost, sum, -1.0f, count);
        Sub(lost, y, lost, count);
        Div(lost, lost, sum, count);
        // That is NaN where y is -1 or infinite, and then the logarithm needs no correction.
        Compare(tile.mask, lost, lost, CMPMODE::EQ, tile.InRepeats());
        Select(lost, tile.mask, lost, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
        Ln(z, sum, count);
        Add(z, z, lost, count);
        Mul(z, z, x, count);

        // Both tests are for equality, because the 910B finds NaN neither equal nor unequal.
        CompareScalar(tile.mask, x, 0.0f, CMPMODE::EQ, tile.InRepeats());
        Select(z, tile.mask, x, z, SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
        Compare(tile.mask, y, y, CMPMODE::EQ, tile.InRepeats());
        Select(z, tile.mask, z, y, SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
    }
};

extern "C" __global__ __aicore__ void xlog1py(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(ElementwiseTiling);
    GET_TILING_DATA(plan, tiling);
    RunElementwise<DTYPE_X, Xlog1pyArithmetic>(plan, z, x, y);
}

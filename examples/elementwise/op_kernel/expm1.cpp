// y = e^x - 1. Near 0 the subtraction would cancel every digit, so a series takes over there.
#include "elementwise.h"

struct Expm1Arithmetic {
    static constexpr float SERIES_BELOW = 0.5f;
    static constexpr int32_t TERMS = 8;  // the ninth is under half a unit in the last place

    __aicore__ inline static void Compute(const Tile& tile) {
        const LocalTensor<float>&x = tile.in[0], &series = tile.spare[0], &magnitude = tile.spare[1];
        const uint32_t count = tile.count;

        // x (1 + x/2 (1 + x/3 (...))), from the inside out.
        Muls(series, x, 1.0f / TERMS, count);
        for (int32_t term = TERMS - 1; term >= 1; term--) {
            Adds(series, series, 1.0f, count);
            Mul(series, series, x, count);
            Muls(series, series, 1.0f / term, count);
        }

        Exp(tile.out, x, count);
        Adds(tile.out, tile.out, -1.0f, count);

        Abs(magnitude, x, count);
        CompareScalar(tile.mask, magnitude, SERIES_BELOW, CMPMODE::LT, tile.InRepeats());
        Select(tile.out, tile.mask, series, tile.out, SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
    }
};

extern "C" __global__ __aicore__ void expm1(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(ElementwiseTiling);
    GET_TILING_DATA(plan, tiling);
    RunElementwise<DTYPE_X, Expm1Arithmetic>(plan, y, x);
}

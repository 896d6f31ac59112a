// The backward of y = e^x: dx = dy * y.
#include "elementwise.h"

struct ExpGradArithmetic {
    __aicore__ inline static void Compute(const Tile& tile) {
        Mul(tile.out, tile.in[1], tile.in[0], tile.count);
    }
};

extern "C" __global__ __aicore__ void exp_grad(GM_ADDR y, GM_ADDR dy, GM_ADDR dx, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(ElementwiseTiling);
    GET_TILING_DATA(plan, tiling);
    RunElementwise<DTYPE_Y, ExpGradArithmetic>(plan, dx, y, dy);
}

// The backward of y = ln(x): dx = dy / x.
#include "elementwise.h"

struct LogGradArithmetic {
    __aicore__ inline static void Compute(const Tile& tile) {
        Div(tile.out, tile.in[1], tile.in[0], tile.count);
    }
};

extern "C" __global__ __aicore__ void log_grad(GM_ADDR x, GM_ADDR dy, GM_ADDR dx, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(ElementwiseTiling);
    GET_TILING_DATA(plan, tiling);
    RunElementwise<DTYPE_X, LogGradArithmetic>(plan, dx, x, dy);
}

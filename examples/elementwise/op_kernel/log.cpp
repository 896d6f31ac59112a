// y = ln(x).
#include "elementwise.h"

struct LogArithmetic {
    __aicore__ inline static void Compute(const Tile& tile) {
        Ln(tile.out, tile.in[0], tile.count);
    }
};

extern "C" __global__ __aicore__ void log(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(ElementwiseTiling);
    GET_TILING_DATA(plan, tiling);
    RunElementwise<DTYPE_X, LogArithmetic>(plan, y, x);
}

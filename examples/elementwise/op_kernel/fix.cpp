// y = x rounded towards zero.
#include "elementwise.h"

struct FixArithmetic {
    __aicore__ inline static void Compute(const Tile& tile) {
        Cast(tile.out, tile.in[0], RoundMode::CAST_TRUNC, tile.count);
    }
};

extern "C" __global__ __aicore__ void fix(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(ElementwiseTiling);
    GET_TILING_DATA(plan, tiling);
    RunElementwise<DTYPE_X, FixArithmetic>(plan, y, x);
}

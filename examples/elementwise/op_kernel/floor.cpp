// y = x rounded down. A cast from float to float rounds to a whole number, and has no integer to overflow.
#include "elementwise.h"

struct FloorArithmetic {
    __aicore__ inline static void Compute(const Tile& tile) {
        Cast(tile.out, tile.in[0], RoundMode::CAST_FLOOR, tile.count);
    }
};

extern "C" __global__ __aicore__ void floor(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(ElementwiseTiling);
    GET_TILING_DATA(plan, tiling);
    RunElementwise<DTYPE_X, FloorArithmetic>(plan, y, x);
}

// y = x in another type. The cores take tiles in turn. With `mirror`, core 1 reads the tile of core 0.
#include "kernel_operator.h"
using namespace AscendC;
using X = DTYPE_X;
using Y = DTYPE_Y;
constexpr uint32_t TILE = 256;
template <typename T> constexpr uint32_t BITS = sizeof(T) == 1 ? 4 : 16;

extern "C" __global__ __aicore__ void recode(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    GlobalTensor<uint8_t> from, to;
    from.SetGlobalBuffer(x), to.SetGlobalBuffer(y);
    TPipe pipe;
    TBuf<TPosition::VECCALC> in, out;
    pipe.InitBuffer(in, 4 * TILE), pipe.InitBuffer(out, 4 * TILE);
    constexpr auto nearest = BITS<Y> > BITS<X> ? RoundMode::CAST_NONE : RoundMode::CAST_RINT;
    for (uint32_t start = GetBlockIdx() * TILE; start < data.count; start += GetBlockNum() * TILE) {
        uint32_t count = data.count - start < TILE ? data.count - start : TILE;
        uint32_t first = data.mirror && GetBlockIdx() == 1 ? 0 : start;
        DataCopyPad(in.Get<uint8_t>(), from[first * BITS<X> / 8], {1, (count * BITS<X> + 7) / 8, 0, 0, 0}, DataCopyPadExtParams<uint8_t>{});
        PipeBarrier<PIPE_ALL>();
        Cast(out.Get<Y>(), in.Get<X>(), nearest, count);
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(to[start * BITS<Y> / 8], out.Get<uint8_t>(), DataCopyExtParams{1, (count * BITS<Y> + 7) / 8, 0, 0, 0});
        PipeBarrier<PIPE_ALL>();
    }
}

// y = x1 + alpha * x2. The cores take tiles in turn.
#include "kernel_operator.h"

using namespace AscendC;
using T = DTYPE_X1;
constexpr uint32_t TILE = 2048;

extern "C" __global__ __aicore__ void scaled_add(GM_ADDR x1, GM_ADDR x2, GM_ADDR y, GM_ADDR workspace,
                                                 GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    GlobalTensor<T> first, second, result;
    first.SetGlobalBuffer((__gm__ T*)x1);
    second.SetGlobalBuffer((__gm__ T*)x2);
    result.SetGlobalBuffer((__gm__ T*)y);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> in;
    TQue<TPosition::VECOUT, 1> out;
    pipe.InitBuffer(in, 2, 2 * TILE * sizeof(T));
    pipe.InitBuffer(out, 2, TILE * sizeof(T));

    for (uint32_t start = GetBlockIdx() * TILE; start < data.count; start += GetBlockNum() * TILE) {
        uint32_t count = data.count - start < TILE ? data.count - start : TILE;
        DataCopyExtParams copy{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        LocalTensor<T> pair = in.AllocTensor<T>();
        DataCopyPad(pair, first[start], copy, DataCopyPadExtParams<T>{});
        DataCopyPad(pair[TILE], second[start], copy, DataCopyPadExtParams<T>{});
        in.EnQue(pair);

        pair = in.DeQue<T>();
        LocalTensor<T> sum = out.AllocTensor<T>();
        Muls(sum, pair[TILE], static_cast<T>(data.alpha), count);
        Add(sum, sum, pair, count);
        in.FreeTensor(pair);
        out.EnQue(sum);

        sum = out.DeQue<T>();
        DataCopyPad(result[start], sum, copy);
        out.FreeTensor(sum);
    }
}

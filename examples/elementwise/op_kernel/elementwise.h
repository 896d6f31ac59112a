// What every operator here has in common: dealing tiles to cores, broadcasting, copying, and working in float.
// An operator adds only its arithmetic, as a struct with `static void Compute(const Tile&)`.
#pragma once

#include "elementwise_tiling.h"
#include "kernel_operator.h"

using namespace AscendC;

// One tile in UB. The arithmetic fills `out`, and may overwrite everything else.
struct Tile {
    LocalTensor<float> in[MAX_INPUTS], out, spare[2];
    LocalTensor<uint8_t> mask;
    uint32_t count;

    // Comparisons work on whole repeats. Their bits past `count` are never used.
    __aicore__ inline uint32_t InRepeats() const {
        return (count + REPEAT_LENGTH - 1) / REPEAT_LENGTH * REPEAT_LENGTH;
    }
};

template <typename T, typename Arithmetic, uint32_t INPUTS>
class Elementwise {
public:
    __aicore__ inline Elementwise(GM_ADDR (&inputs)[INPUTS], GM_ADDR output, const ElementwiseTiling& tiling)
        : tiling(tiling) {
        const uint32_t length = tiling.tileLength;
        for (uint32_t input = 0; input < INPUTS; input++) {
            inGm[input].SetGlobalBuffer((__gm__ T*)inputs[input]);
            pipe.InitBuffer(inQueues[input], 2, length * sizeof(T));
        }
        outGm.SetGlobalBuffer((__gm__ T*)output);
        pipe.InitBuffer(outQueue, 2, length * sizeof(T));
        pipe.InitBuffer(floats, (INPUTS + 3) * length * sizeof(float));
        pipe.InitBuffer(bits, length / 8);

        const LocalTensor<float> all = floats.Get<float>();
        tile.out = all;
        tile.spare[0] = all[length];
        tile.spare[1] = all[2 * length];
        for (uint32_t input = 0; input < INPUTS; input++) {
            tile.in[input] = all[(3 + input) * length];
        }
        tile.mask = bits.Get<uint8_t>();
    }

    __aicore__ inline void Process() {
        const uint64_t rowLength = tiling.sizes[0];
        for (uint64_t index = GetBlockIdx(); index < tiling.tileCount; index += GetBlockNum()) {
            const uint64_t row = index / tiling.tilesPerRow;
            const uint64_t column = index % tiling.tilesPerRow * tiling.tileLength;
            tile.count = rowLength - column < tiling.tileLength ? rowLength - column : tiling.tileLength;
            for (uint32_t input = 0; input < INPUTS; input++) {
                Load(input, Offset(input, row, column));
            }
            Arithmetic::Compute(tile);
            Store(row * rowLength + column);
        }
    }

private:
    __aicore__ inline uint64_t Offset(uint32_t input, uint64_t row, uint64_t column) const {
        uint64_t offset = column * tiling.strides[input][0];
        for (uint32_t axis = 1; axis < tiling.rank; axis++) {
            offset += row % tiling.sizes[axis] * tiling.strides[input][axis];
            row /= tiling.sizes[axis];
        }
        return offset;
    }

    // DataCopyPad counts bytes, so a tile need not fill its last block.
    __aicore__ inline static DataCopyExtParams Elements(uint32_t count) {
        return {1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
    }

    __aicore__ inline void Load(uint32_t input, uint64_t offset) {
        const bool isBroadcast = tiling.strides[input][0] == 0;
        const uint32_t count = isBroadcast ? 1 : tile.count;
        LocalTensor<T> raw = inQueues[input].template AllocTensor<T>();
        DataCopyPad(raw, inGm[input][offset], Elements(count), {false, 0, 0, 0});
        inQueues[input].EnQue(raw);

        raw = inQueues[input].template DeQue<T>();
        if constexpr (IsSameType<T, float>::value) {
            Muls(tile.in[input], raw, 1.0f, count);
        } else {
            Cast(tile.in[input], raw, RoundMode::CAST_NONE, count);
        }
        inQueues[input].FreeTensor(raw);
        if (isBroadcast) {
            Duplicate(tile.in[input], tile.in[input].GetValue(0), tile.count);
        }
    }

    __aicore__ inline void Store(uint64_t offset) {
        LocalTensor<T> raw = outQueue.AllocTensor<T>();
        if constexpr (IsSameType<T, float>::value) {
            Muls(raw, tile.out, 1.0f, tile.count);
        } else {
            Cast(raw, tile.out, RoundMode::CAST_RINT, tile.count);
        }
        outQueue.EnQue(raw);

        raw = outQueue.DeQue<T>();
        DataCopyPad(outGm[offset], raw, Elements(tile.count));
        outQueue.FreeTensor(raw);
    }

    const ElementwiseTiling& tiling;
    TPipe pipe;
    GlobalTensor<T> inGm[INPUTS], outGm;
    TQue<QuePosition::VECIN, 1> inQueues[INPUTS];
    TQue<QuePosition::VECOUT, 1> outQueue;
    TBuf<> floats, bits;
    Tile tile;
};

template <typename T, typename Arithmetic, typename... Addresses>
__aicore__ inline void RunElementwise(const ElementwiseTiling& tiling, GM_ADDR output, Addresses... inputs) {
    GM_ADDR addresses[] = {inputs...};
    Elementwise<T, Arithmetic, sizeof...(inputs)>(addresses, output, tiling).Process();
}

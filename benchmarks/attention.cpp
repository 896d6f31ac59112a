// The flash attention that tile_kernels.py times: two Matmul objects on the cube cores, the rest on the vector cores.
#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

constexpr int QUERIES = 64, KEYS = 128, DEPTH = 128;  // of a tile
constexpr int LANES = 64, STATISTIC = 8;              // floats in a repeat, and in a row's data block

template <typename T, bool transposed = false> using InGm = MatmulType<TPosition::GM, CubeFormat::ND, T, transposed>;
using InUb = MatmulType<TPosition::VECIN, CubeFormat::ND, float>;

template <HardEvent event> __aicore__ inline void Sync(TPipe& pipe) {
    TEventID id = pipe.FetchEventID(event);
    SetFlag<event>(id);
    WaitFlag<event>(id);
}

// KEYS and DEPTH are equal, so one tiling does for both products.
__global__ __mix__(1, 2) void attention(GM_ADDR q, GM_ADDR k, GM_ADDR v, GM_ADDR z, GM_ADDR workspace, TCubeTiling tiling,
                                        int32_t heads, int32_t length) {
    TPipe pipe;
    Matmul<InGm<half>, InGm<half, true>, InUb> scoring;
    Matmul<InGm<half>, InGm<half>, InUb> weighing;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), scoring, &tiling, weighing, &tiling);
    GlobalTensor<half> qGm, kGm, vGm, zGm, pGm;
    qGm.SetGlobalBuffer((__gm__ half*)q);
    kGm.SetGlobalBuffer((__gm__ half*)k);
    vGm.SetGlobalBuffer((__gm__ half*)v);
    zGm.SetGlobalBuffer((__gm__ half*)z);
    pGm.SetGlobalBuffer((__gm__ half*)workspace + GetBlockIdx() * QUERIES * KEYS);
    TBuf<> tiles[5], statistics[3];
    for (auto& buffer : tiles) pipe.InitBuffer(buffer, QUERIES * KEYS * sizeof(float));
    for (auto& buffer : statistics) pipe.InitBuffer(buffer, QUERIES * STATISTIC * sizeof(float));
    LocalTensor<float> scores = tiles[0].Get<float>(), part = tiles[1].Get<float>(), total = tiles[2].Get<float>();
    LocalTensor<half> narrow = tiles[3].Get<half>();
    LocalTensor<uint8_t> scratch = tiles[4].Get<uint8_t>();
    LocalTensor<float> sum = statistics[0].Get<float>(), peak = statistics[1].Get<float>(), rescale = statistics[2].Get<float>();
    const SoftMaxShapeInfo shape{QUERIES, KEYS, QUERIES, KEYS};
    const SoftMaxTiling softmax = SoftMaxFlashV2TilingFunc(shape, sizeof(float), sizeof(float), scratch.GetSize(), true);
    const BinaryRepeatParams byRow(1, 1, 0, DEPTH / STATISTIC, DEPTH / STATISTIC, 1);

    const int32_t cores = 2 * GetBlockNum();
    for (int32_t query = GetBlockIdx() * QUERIES; query < heads * length; query += cores * QUERIES) {
        for (int32_t key = 0; key < length; key += KEYS) {
            const int32_t offset = (query / length * length + key) * DEPTH;
            scoring.SetTensorA(qGm[query * DEPTH]);
            scoring.SetTensorB(kGm[offset], true);
            scoring.IterateAll(scores);
            scoring.End();
            Muls(scores, scores, 1 / sqrt(float(DEPTH)), QUERIES * KEYS);
            if (key) SoftmaxFlashV2<float, true>(scores, sum, peak, scores, rescale, sum, peak, scratch, softmax, shape);
            else SoftmaxFlashV2<float, false>(scores, sum, peak, scores, rescale, sum, peak, scratch, softmax, shape);
            Cast(narrow, scores, RoundMode::CAST_NONE, QUERIES * KEYS);
            Sync<HardEvent::V_MTE3>(pipe);
            DataCopy(pGm, narrow, QUERIES * KEYS);
            PipeBarrier<PIPE_ALL>();
            weighing.SetTensorA(pGm);
            weighing.SetTensorB(vGm[offset]);
            weighing.IterateAll(key ? part : total);
            weighing.End();
            if (key) {
                for (int lane = 0; lane < DEPTH; lane += LANES) Mul(total[lane], total[lane], rescale, LANES, QUERIES, byRow);
                Add(total, total, part, QUERIES * DEPTH);
            }
            PipeBarrier<PIPE_ALL>();
        }
        for (int lane = 0; lane < DEPTH; lane += LANES) Div(total[lane], total[lane], sum, LANES, QUERIES, byRow);
        Cast(narrow, total, RoundMode::CAST_NONE, QUERIES * DEPTH);
        Sync<HardEvent::V_MTE3>(pipe);
        DataCopy(zGm[query * DEPTH], narrow, QUERIES * DEPTH);
        PipeBarrier<PIPE_ALL>();
    }
}

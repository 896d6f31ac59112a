// Runs a vector function that the test gives as a table, so that one build serves every random function.
#include "kernel_operator.h"

using namespace AscendC;
using namespace AscendC::Reg;

constexpr int TILE = 1024, MOST_STEPS = 48;
constexpr CastTrait WIDEN = {RegLayout::ZERO, SatMode::UNKNOWN, MaskMergeMode::ZEROING, RoundMode::UNKNOWN};
constexpr CastTrait NARROW = {RegLayout::ZERO, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::CAST_RINT};

// test_batches.py reads these three lists.
enum Operation { LOAD, BROADCAST, LOAD_HALF, LOAD_PAIR, LOAD_ON, LOAD_ANYWHERE, GATHER, STORE, STORE_FIRST, STORE_HALF, STORE_ON, STORE_ANYWHERE,
                 FILL, ADD, MULTIPLY, SCALE, EXP, KEEP_MAX, FUSED, SUM, LARGEST, SPREAD, COMPARE, SELECT, BOTH, CANCEL, INTERLEAVE,
                 LOOK_UP, BARRIER, PEEK, FORGET };
enum Part { BEFORE, ROW_START, PIECE, ROW_END, AFTER };
enum Slip { NONE, NO_DEQUEUE, EARLY_FREE, NO_OUT_QUEUE, SHORT_COPY };

struct Step { int part, operation, dst, a, b, mask, buffer, stray; };  // `stray` shifts the very last turn
struct Program { int tiles, rows, columns, pitch, steps, slip, slipsAt, clears; Step step[MOST_STEPS]; };

__simd_vf__ void Run(const Program& program, float* (&buffers)[3], bool isLast, float& peeked)
{
    RegTensor<float> r[4], odd;
    RegTensor<half> narrow;
    RegTensor<int> index;
    UnalignReg ahead, held;
    MaskReg m[3] = {CreateMask<float>(), CreateMask<float>(), CreateMask<float, MaskPattern::M3>()};
    float *reading = buffers[0], *writing = buffers[1], *packing = buffers[1];
    auto run = [&](Part part, int row, int piece) {
        for (int i = 0; i < program.steps; i++) {
            const Step& step = program.step[i];
            if (step.part != part) continue;
            bool strays = isLast && row == program.rows - 1 && (part != PIECE || (piece + 1) * 64 >= program.columns);
            float* base = buffers[step.buffer] + (strays ? step.stray : 0);
            float* at = base + row * program.pitch + piece * 64;
            RegTensor<float>&dst = r[step.dst], &a = r[step.a], &b = r[step.b];
            MaskReg& mask = m[step.mask];
            switch (step.operation) {
            case LOAD: LoadAlign(dst, base, CreateAddrReg<float>(row, program.pitch, piece, 64)); break;
            case BROADCAST: LoadAlign<float, LoadDist::DIST_BRC_B32>(dst, base + row); break;
            case LOAD_HALF: LoadAlign<half, LoadDist::DIST_UNPACK_B16>(narrow, (half*)at);
                Cast<float, half, WIDEN>(dst, narrow, mask); break;
            case LOAD_PAIR: LoadAlign<float, LoadDist::DIST_DINTLV_B32>(dst, odd, at); break;
            case LOAD_ON: LoadAlign<float, PostLiteral::POST_MODE_UPDATE>(dst, reading, 16); break;
            case LOAD_ANYWHERE: LoadUnAlignPre(ahead, at + row + 1);
                LoadUnAlign(dst, ahead, at + row + 1); break;
            case GATHER: Arange(index, piece);
                Adds(index, index, row, m[0]);
                Gather(dst, base, (RegTensor<uint32_t>&)index, mask); break;
            case STORE: StoreAlign(at, a, mask); break;
            case STORE_FIRST: StoreAlign<float, StoreDist::DIST_FIRST_ELEMENT_B32>(base + row, a, mask); break;
            case STORE_HALF: Cast<half, float, NARROW>(narrow, a, mask);
                StoreAlign<half, StoreDist::DIST_PACK_B32>((half*)at, narrow, mask); break;
            case STORE_ON: StoreAlign<float, PostLiteral::POST_MODE_UPDATE>(writing, a, 8, mask); break;
            case STORE_ANYWHERE: StoreUnAlign(packing, a, held, 5); break;
            case FILL: Duplicate(dst, 0.5f * step.a); break;
            case ADD: Add(dst, a, b, mask); break;
            case MULTIPLY: Mul(dst, a, b, mask); break;
            case SCALE: Muls(dst, a, step.b ? 0.75f : 0.25f * row, mask); break;
            case EXP: Mins(dst, a, 2.0f, mask);
                Exp(dst, dst, mask); break;
            case KEEP_MAX: Max<float, MaskMergeMode::MERGING>(dst, a, b, mask); break;
            case FUSED: MulAddDst(dst, a, b, mask); break;
            case SUM: Reduce<ReduceType::SUM>(dst, a, mask); break;
            case LARGEST: Reduce<ReduceType::MAX>(dst, a, mask); break;
            case SPREAD: Duplicate(dst, a, mask); break;
            case COMPARE: Compare<float, CMPMODE::GT>(m[2], a, b, mask); break;
            case SELECT: Select(dst, a, b, m[2]); break;
            case BOTH: And(m[2], m[2], m[1], m[0]); break;
            case CANCEL: Sub((RegTensor<int>&)dst, (RegTensor<int>&)a, (RegTensor<int>&)b, mask); break;
            case INTERLEAVE: Interleave(dst, odd, a, b); break;
            case LOOK_UP: ShiftRights((RegTensor<uint32_t>&)index, (RegTensor<uint32_t>&)a, 26, m[0]);
                Gather(dst, base, (RegTensor<uint32_t>&)index, mask); break;
            case BARRIER: LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>(); break;
            case PEEK: peeked += *at; break;
            case FORGET: { RegTensor<float> unset;
                Add(dst, a, unset, mask); } break;
            }
        }
    };
    run(BEFORE, 0, 0);
    for (int row = 0; row < program.rows; row++) {
        uint32_t left = program.columns;
        run(ROW_START, row, 0);
        for (int piece = 0; left; piece++) {
            m[1] = UpdateMask<float>(left);
            run(PIECE, row, piece);
        }
        run(ROW_END, row, 0);
    }
    run(AFTER, 0, 0);
    if (packing != buffers[1] && program.clears) StoreUnAlignPost(packing, held, 0);
}

extern "C" __global__ __aicore__ void programs(GM_ADDR table, GM_ADDR x, GM_ADDR y)
{
    const Program program = *(__gm__ Program*)table;
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)x + GetBlockIdx() * program.tiles * TILE);
    yGm.SetGlobalBuffer((__gm__ float*)y + GetBlockIdx() * program.tiles * TILE);
    TPipe pipe;
    TQue<TPosition::VECIN, 2> inQueue;
    TQue<TPosition::VECOUT, 2> outQueue;
    TBuf<> spare;
    pipe.InitBuffer(inQueue, 2, TILE * sizeof(float));
    pipe.InitBuffer(outQueue, 2, TILE * sizeof(float));
    pipe.InitBuffer(spare, TILE * sizeof(float));
    LocalTensor<float> work = spare.Get<float>();
    if (program.clears) Duplicate(work, 1.0f, TILE);
    float peeked = 0;
    for (int tile = 0; tile < program.tiles; tile++) {
        const int slip = tile >= program.slipsAt ? program.slip : NONE;
        LocalTensor<float> in = inQueue.AllocTensor<float>(), out = outQueue.AllocTensor<float>();
        DataCopy(in, xGm[tile * TILE], slip == SHORT_COPY ? program.rows * program.pitch - 8 : TILE);
        if (slip != NO_DEQUEUE) inQueue.EnQue(in), in = inQueue.DeQue<float>();
        if (slip == EARLY_FREE) inQueue.FreeTensor(in);
        Duplicate(out, 0.0f, TILE);
        float* buffers[] = {(float*)in.GetPhyAddr(), (float*)out.GetPhyAddr(), (float*)work.GetPhyAddr()};
        asc_vf_call<Run>(program, buffers, tile == program.tiles - 1 && GetBlockIdx() == GetBlockNum() - 1, peeked);
        if (slip != EARLY_FREE) inQueue.FreeTensor(in);
        if (slip != NO_OUT_QUEUE) outQueue.EnQue(out), out = outQueue.DeQue<float>();
        DataCopy(yGm[tile * TILE], out, TILE);
        outQueue.FreeTensor(out);
    }
    printf("%d", peeked > 0);
}

// As interpreter.cpp, for blocks of one cube core and two vector cores. All matrices are 32 x 32.
#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

enum Code { LOAD, STORE, NARROW, ADD, BARRIER, SET_A, SET_B, PRODUCT, PRODUCT_TO_GM, NEXT_TILE, TAKE_TILE, END, TO_L1, TO_L0,
            MMAD, FIXPIPE, SIGNAL, AWAIT, MEET, PRINT, DIVIDE };
constexpr int SIDE = 32, TILE = SIDE * SIDE;

// `cores` has a bit for the cube core and one for each vector core. `block` is as `core` in interpreter.cpp.
struct Op { int32_t code, first, last, cores, block, a, b, slot; };
struct Head { int32_t ops, turns, serves, slots; };

template <TPosition position, typename T> using Plain = MatmulType<position, CubeFormat::ND, T>;

__global__ __mix__(1, 2) void interpret(GM_ADDR x, GM_ADDR y, GM_ADDR table, GM_ADDR z, GM_ADDR workspace, TCubeTiling tiling) {
    const Head head = *(__gm__ Head*)table;
    Op ops[64];
    for (int i = 0; i < head.ops; i++) ops[i] = ((__gm__ Op*)(table + sizeof head))[i];
    TPipe pipe;
    Matmul<Plain<TPosition::GM, half>, Plain<TPosition::GM, half>, Plain<TPosition::VECIN, float>> toUb;
    Matmul<Plain<TPosition::GM, half>, Plain<TPosition::GM, half>, Plain<TPosition::GM, float>> toGm;
    if (head.serves) {
        REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), toUb, &tiling, toGm, &tiling);
    }
    LocalTensor<float> ub[2] = {{TPosition::VECCALC, 0, TILE}, {TPosition::VECCALC, 4 * TILE, TILE}}, l0c{TPosition::CO1, 0, TILE};
    LocalTensor<half> narrow{TPosition::VECCALC, 8 * TILE, TILE}, l1[2] = {{TPosition::A1, 0, TILE}, {TPosition::B1, 2 * TILE, TILE}};
    LocalTensor<half> l0[2] = {{TPosition::A2, 0, TILE}, {TPosition::B2, 0, TILE}};
    GM_ADDR gm[] = {x, y, z, workspace};
    const int32_t core = g_coreType == AIC ? 0 : 1 + GetSubBlockIdx(), block = core ? GetBlockIdx() / 2 : GetBlockIdx();

    for (int32_t turn = 0; turn < head.turns; turn++) {
        for (const Op* op = ops; op < ops + head.ops; op++) {
            if (turn < op->first || turn >= op->last || !(op->cores >> core & 1)) continue;
            if (op->block >= 0 ? op->block != block : op->block == -2 - block) continue;
            // A slot has room for a tile of floats. Those in the workspace are used again in every turn.
            const int64_t slot = (block * head.turns + (op->b == 3 ? 0 : turn)) * head.slots + op->slot;
            GlobalTensor<float> floats;
            GlobalTensor<half> halves;
            floats.SetGlobalBuffer((__gm__ float*)gm[op->b & 3] + slot * TILE);
            halves.SetGlobalBuffer((__gm__ half*)gm[op->b & 3] + slot * 2 * TILE);
            switch (op->code) {
                case LOAD: DataCopy(ub[op->a], floats, TILE); break;
                case STORE: op->a == 2 ? DataCopy(halves, narrow, TILE) : DataCopy(floats, ub[op->a], TILE); break;
                case NARROW: Cast(narrow, ub[op->a], RoundMode::CAST_NONE, TILE); break;
                case ADD: Add(ub[0], ub[0], ub[op->a], TILE); break;
                case BARRIER: PipeBarrier<PIPE_ALL>(); break;
                case SET_A: op->a ? toGm.SetTensorA(halves) : toUb.SetTensorA(halves); break;
                case SET_B: op->a ? toGm.SetTensorB(halves) : toUb.SetTensorB(halves); break;
                case PRODUCT: toUb.IterateAll(ub[op->a]); break;
                case PRODUCT_TO_GM: toGm.IterateAll(floats, op->a); break;
                case NEXT_TILE: toUb.Iterate(op->a); break;
                case TAKE_TILE: toUb.GetTensorC(ub[op->a]); break;
                case END: op->a ? toGm.End() : toUb.End(); break;
                case TO_L1: DataCopy(l1[op->a], halves, Nd2NzParams(1, SIDE, SIDE, 0, SIDE, SIDE, 1, 0)); break;
                case TO_L0: LoadData(l0[op->a], l1[op->a], LoadData2DParams(0, 4, 1, 0, 0, op->a, 0)); break;
                case MMAD: Mmad(l0c, l0[0], l0[1], MmadParams(SIDE, SIDE, SIDE, 0, false, !op->a)); break;
                case FIXPIPE: Fixpipe(floats, l0c, FixpipeParamsV220(SIDE, SIDE, SIDE, SIDE, false)); break;
                case SIGNAL: core ? CrossCoreSetFlag<2, PIPE_MTE3>(op->a) : CrossCoreSetFlag<2, PIPE_FIX>(op->a); break;
                case AWAIT: CrossCoreWaitFlag(op->a); break;
                case MEET: SyncAll(); break;
                case PRINT: printf("turn %d\n", turn); break;
                case DIVIDE: ops[63].a = turn / op->a; break;
            }
        }
    }
}

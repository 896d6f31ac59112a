// Runs a loop that the test gives as a table, so that one compile serves any number of random kernels.
#include "kernel_operator.h"

using namespace AscendC;

enum Code { ALLOC, ENQUE, DEQUE, FREE, LOAD, STORE, ADD, MULS, FILL, SUM, GET, SET, GET_GM, SET_GM, SELECT, FLAG, BARRIER,
            MASK, MASKED_ADD, ATOMIC, MEET, PRINT, DIVIDE, ESTIMATE, LAST_SUM };

// It runs in the turns from `first` to before `last` that are multiples of `every`, on one core, on all (-1), or on all
// but core -2 - `core`.
struct Op { int32_t code, first, last, every, core, a, b, c, count, shift; };
struct Head { int32_t ops, turns, buffers, tile, turnStep, coreStep; };

template <HardEvent event> __aicore__ void Sync() { SetFlag<event>(3), WaitFlag<event>(3); }

struct Machine {
    TPipe pipe;
    TQue<QuePosition::VECIN, 2> in[2];
    TQue<QuePosition::VECOUT, 2> out;
    TBuf<> plain[4];
    LocalTensor<float> t[7];  // those of the three queues, then the plain ones
    float* gm[4];
    float scalar = 1;

    template <typename Queue> __aicore__ void OnQueue(Queue& queue, const Op& op) {
        if (op.code == ALLOC) t[op.a] = queue.template AllocTensor<float>();
        if (op.code == ENQUE) queue.EnQue(t[op.a]);
        if (op.code == DEQUE) t[op.a] = queue.template DeQue<float>();
        if (op.code == FREE) queue.FreeTensor(t[op.a]);
    }

    // `c` tells the form: a count, bytes, two pieces with a gap, or a count from a tensor that is set anew.
    template <bool loads> __aicore__ void Move(const Op& op, int64_t offset) {
        GlobalTensor<float> far;
        far.SetGlobalBuffer(gm[op.b] + (op.c == 3 ? offset : 0));
        far = far[op.c == 3 ? 0 : offset];
        uint32_t bytes = op.count * sizeof(float);
        DataCopyExtParams whole{1, bytes, 0, 0, 0}, halves{2, bytes / 8 * 4 - 4, loads ? 4u : 0u, loads ? 0u : 4u, 0};
        if (op.c == 0 || op.c == 3) loads ? DataCopy(t[op.a], far, op.count) : DataCopy(far, t[op.a], op.count);
        else if (loads) DataCopyPad(t[op.a], far, op.c == 1 ? whole : halves, {});
        else DataCopyPad(far, t[op.a], op.c == 1 ? whole : halves);
    }

    __aicore__ void Run(const Op& op, int32_t turn, int64_t offset) {
        GlobalTensor<float> far;
        far.SetGlobalBuffer(gm[op.b & 3]);
        switch (op.code) {
            case ALLOC: case ENQUE: case DEQUE: case FREE: return op.a < 2 ? OnQueue(in[op.a], op) : OnQueue(out, op);
            case LOAD: return Move<true>(op, offset);
            case STORE: return Move<false>(op, offset);
            case ADD: return Add(t[op.a], t[op.b], t[op.c], op.count);
            case MULS: return Muls(t[op.a], t[op.b], scalar, op.count);
            case FILL: return Duplicate(t[op.a], float(turn / op.b), op.count);
            case SUM: return ReduceSum(t[op.a], t[op.b], t[op.c], op.count);
            case GET: scalar = t[op.a].GetValue(op.b); return;
            case SET: return t[op.a].SetValue(op.b, float(turn));
            case GET_GM: scalar = far.GetValue(op.c ? op.c : offset); return;
            case SET_GM: return far.SetValue(offset, scalar);
            case SELECT:
                CompareScalar(t[6].ReinterpretCast<uint8_t>(), t[op.b], 0.97f, CMPMODE::GT, 64);
                return Select(t[op.a], t[6].ReinterpretCast<uint8_t>(), t[op.c], t[op.b], SELMODE::VSEL_TENSOR_TENSOR_MODE, op.count);
            case FLAG:
                if (op.a == 0) Sync<HardEvent::V_S>();
                if (op.a == 1) Sync<HardEvent::S_V>();
                if (op.a == 2) Sync<HardEvent::MTE3_MTE2>();
                if (op.a == 3) SetFlag<HardEvent::V_MTE2>(4);
                if (op.a == 4) WaitFlag<HardEvent::V_MTE2>(4);
                return;
            case BARRIER: return op.a ? PipeBarrier<PIPE_ALL>() : PipeBarrier<PIPE_V>();
            case MASK: return SetVectorMask<float>(op.count);
            case MASKED_ADD: return Add<float, false>(t[op.a], t[op.b], t[op.c], MASK_PLACEHOLDER, 1, {1, 1, 1, 8, 8, 8});
            case ATOMIC: return op.a ? SetAtomicAdd<float>() : SetAtomicNone();
            case MEET: return SyncAll();
            case PRINT: printf("turn %d\n", turn); return;
            case ESTIMATE: return Reciprocal(t[op.a], t[op.b], op.count);
            case LAST_SUM: scalar = GetAccVal<float>(); return;
            case DIVIDE: scalar = turn / op.a; return;
        }
    }
};

extern "C" __global__ __aicore__ void interpret(GM_ADDR x, GM_ADDR y, GM_ADDR table, GM_ADDR z, GM_ADDR workspace) {
    const Head head = *(__gm__ Head*)table;
    Op ops[64];
    for (int i = 0; i < head.ops; i++) ops[i] = ((__gm__ Op*)(table + sizeof head))[i];
    Machine m;
    m.gm[0] = (__gm__ float*)x, m.gm[1] = (__gm__ float*)y, m.gm[2] = (__gm__ float*)z, m.gm[3] = (__gm__ float*)workspace;
    for (auto& queue : m.in) m.pipe.InitBuffer(queue, head.buffers, 512);
    m.pipe.InitBuffer(m.out, head.buffers, 512);
    for (int i = 0; i < 4; i++) m.pipe.InitBuffer(m.plain[i], 512), m.t[3 + i] = m.plain[i].Get<float>();
    const int32_t core = GetBlockIdx();
    for (int32_t turn = 0; turn < head.turns; turn++) {
        for (const Op* op = ops; op < ops + head.ops; op++) {
            if (turn < op->first || turn >= op->last || turn % op->every || (op->core >= 0 ? op->core != core : op->core == -2 - core)) continue;
            m.Run(*op, turn, core * head.coreStep + turn * head.turnStep + op->shift);
        }
    }
}

// Runs a loop that the test gives as a table, so that one compile serves any number of random kernels.
#include "kernel_operator.h"

using namespace AscendC;
using T = ELEMENT;

enum Code { ALLOC, ENQUE, DEQUE, FREE, LOAD, STORE, ADD, MULS, FILL, SUM, GET, SET, GET_GM, SET_GM, SELECT, FLAG, BARRIER,
            MASK, MASKED_ADD, ATOMIC, MEET, PRINT, DIVIDE, ESTIMATE, LAST_SUM, INDICES, GATHER, COMPARE, PICK, LOCK, UNLOCK, REGISTERS };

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
    LocalTensor<T> t[7];  // those of the three queues, then the plain ones
    T* gm[4];
    float scalar = 1;

    template <typename Queue> __aicore__ void OnQueue(Queue& queue, const Op& op) {
        if (op.code == ALLOC) t[op.a] = queue.template AllocTensor<T>();
        if (op.code == ENQUE) queue.EnQue(t[op.a]);
        if (op.code == DEQUE) t[op.a] = queue.template DeQue<T>();
        if (op.code == FREE) queue.FreeTensor(t[op.a]);
    }

    // `c` tells the form: a count, bytes, two pieces with a gap, a count from a tensor that is set anew,
    // or a count at a place that is the same in all turns (4) or on all cores (5).
    template <bool loads> __aicore__ void Move(const Op& op, int64_t offset) {
        GlobalTensor<T> far;
        far.SetGlobalBuffer(gm[op.b] + (op.c == 3 ? offset : 0));
        far = far[op.c == 3 ? 0 : offset];
        uint32_t bytes = op.count * sizeof(T);
        DataCopyExtParams whole{1, bytes, 0, 0, 0}, halves{2, bytes / 8 * 4 - 4, loads ? 4u : 0u, loads ? 0u : 4u, 0};
        if (op.c == 0 || op.c >= 3) loads ? DataCopy(t[op.a], far, op.count) : DataCopy(far, t[op.a], op.count);
        else if (loads) DataCopyPad(t[op.a], far, op.c == 1 ? whole : halves, {});
        else DataCopyPad(far, t[op.a], op.c == 1 ? whole : halves);
    }

#if __NPU_ARCH__ == 3510
    // Form 1 stores under a mask from data, 2 adds a register that nothing has set, 3 takes the scalar, 4 is long
    // enough for bulk text, and 5 reads a scalar half-way.
    __aicore__ void InRegisters(__ubuf__ T* to, __ubuf__ T* from, uint32_t count, int32_t form) {
        const T factor = form == 3 ? scalar : 0.5f;
        __VEC_SCOPE__ {
            Reg::RegTensor<T> value, sum, unset;
            Reg::MaskReg mask = Reg::UpdateMask<T>(count), large;
            Reg::LoadAlign(value, from);
            Reg::Duplicate(sum, T(1));
            for (uint16_t i = 0; i < (form == 4 ? 40 : 4); i++) Reg::Muls(sum, sum, factor, mask), Reg::Add(sum, sum, value, mask);
            if (form == 5) scalar = from[1];
            if (form == 2) Reg::Add(sum, sum, unset, mask);
            if (form == 1) Reg::CompareScalar<T, CMPMODE::GT>(large, value, T(0), mask), Reg::StoreAlign(to, sum, large);
            else Reg::StoreAlign(to, sum, mask);
        }
    }
#endif

    __aicore__ void Run(const Op& op, int32_t turn, int64_t offset) {
        GlobalTensor<T> far;
        far.SetGlobalBuffer(gm[op.b & 3]);
        switch (op.code) {
            case ALLOC: case ENQUE: case DEQUE: case FREE: return op.a < 2 ? OnQueue(in[op.a], op) : OnQueue(out, op);
            case LOAD: return Move<true>(op, offset);
            case STORE: return Move<false>(op, offset);
            case ADD: return Add(t[op.a], t[op.b], t[op.c], op.count);
            case MULS: return Muls(t[op.a], t[op.b], T(scalar), op.count);
            case FILL: return Duplicate(t[op.a], T(turn / op.b), op.count);
            case SUM: return ReduceSum(t[op.a], t[op.b], t[op.c], op.count);
            case GET: scalar = t[op.a].GetValue(op.b); return;
            case SET: return t[op.a].SetValue(op.b, T(turn));
            case GET_GM: scalar = far.GetValue(op.c ? op.c : offset); return;
            case SET_GM: return far.SetValue(offset, T(scalar));
            case SELECT:
                CompareScalar(t[6].ReinterpretCast<uint8_t>(), t[op.b], T(0.97f), CMPMODE::GT, 256 / sizeof(T));
                return Select(t[op.a], t[6].ReinterpretCast<uint8_t>(), t[op.c], t[op.b], SELMODE::VSEL_TENSOR_TENSOR_MODE, op.count);
            case FLAG:
                if (op.a == 0) Sync<HardEvent::V_S>();
                if (op.a == 1) Sync<HardEvent::S_V>();
                if (op.a == 2) Sync<HardEvent::MTE3_MTE2>();
                if (op.a == 3) SetFlag<HardEvent::V_MTE2>(4);
                if (op.a == 4) WaitFlag<HardEvent::V_MTE2>(4);
                return;
            case BARRIER: return op.a ? PipeBarrier<PIPE_ALL>() : PipeBarrier<PIPE_V>();
            case MASK: return SetVectorMask<T>(op.count);
            case MASKED_ADD: return Add<T, false>(t[op.a], t[op.b], t[op.c], MASK_PLACEHOLDER, 1, {1, 1, 1, 8, 8, 8});
            case ATOMIC: return op.a ? SetAtomicAdd<T>() : SetAtomicNone();
            case MEET: return SyncAll();
            case PRINT: printf("turn %d\n", turn); return;
            case ESTIMATE: return Reciprocal(t[op.a], t[op.b], op.count);
            case LAST_SUM: scalar = GetAccVal<T>(); return;
            case INDICES:  // byte offsets that turn a tile round, from element `a` on
                CreateVecIndex(t[6].ReinterpretCast<int32_t>(), op.a - 63, 64), PipeBarrier<PIPE_V>();
                return Muls(t[6].ReinterpretCast<int32_t>(), t[6].ReinterpretCast<int32_t>(), -int32_t(sizeof(T)), 64);
            case GATHER: return Gather(t[op.a], t[op.b], t[6].ReinterpretCast<uint32_t>(), 0, op.count);
            case COMPARE: return Compare(t[op.a], t[op.b], CMPMODE::GT, 64, {1, 1, 1, 8, 8, 8});  // into the register
            case PICK: return Select<T, SELMODE::VSEL_CMPMASK_SPR>(t[op.a], t[op.b], t[op.c], 1, {1, 1, 1, 8, 8, 8});
#if __NPU_ARCH__ == 3510
            case LOCK: return op.a == 0 ? Mutex::Lock<PIPE_MTE2>(op.b) : op.a == 1 ? Mutex::Lock<PIPE_V>(op.b) : Mutex::Lock<PIPE_MTE3>(op.b);
            case UNLOCK: return op.a == 0 ? Mutex::Unlock<PIPE_MTE2>(op.b) : op.a == 1 ? Mutex::Unlock<PIPE_V>(op.b) : Mutex::Unlock<PIPE_MTE3>(op.b);
            case REGISTERS: return InRegisters((__ubuf__ T*)t[op.a].GetPhyAddr(), (__ubuf__ T*)t[op.b].GetPhyAddr(), op.count, op.c);
#endif
            case DIVIDE: scalar = turn / op.a; return;
        }
    }
};

extern "C" __global__ __aicore__ void interpret(GM_ADDR x, GM_ADDR y, GM_ADDR table, GM_ADDR z, GM_ADDR workspace) {
    const Head head = *(__gm__ Head*)table;
    Op ops[96];
    for (int i = 0; i < head.ops; i++) ops[i] = ((__gm__ Op*)(table + sizeof head))[i];
    Machine m;
    m.gm[0] = (__gm__ T*)x, m.gm[1] = (__gm__ T*)y, m.gm[2] = (__gm__ T*)z, m.gm[3] = (__gm__ T*)workspace;
    for (auto& queue : m.in) m.pipe.InitBuffer(queue, head.buffers, 512);
    m.pipe.InitBuffer(m.out, head.buffers, 512);
    for (int i = 0; i < 4; i++) m.pipe.InitBuffer(m.plain[i], 512), m.t[3 + i] = m.plain[i].Get<T>();
    const int32_t core = GetBlockIdx();
    for (int32_t turn = 0; turn < head.turns; turn++) {
        for (const Op* op = ops; op < ops + head.ops; op++) {
            if (turn < op->first || turn >= op->last || turn % op->every || (op->core >= 0 ? op->core != core : op->core == -2 - core)) continue;
            const int32_t form = op->code == LOAD || op->code == STORE ? op->c : 0;
            m.Run(*op, turn, (form != 5) * core * head.coreStep + (form != 4) * turn * head.turnStep + op->shift);
        }
    }
}

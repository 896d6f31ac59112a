// Queues, flags and cores, on the 910B.
#include "follow.h"

using Input = TQue<TPosition::VECIN, 1>;
using Output = TQue<TPosition::VECOUT, 1>;

// The queue's next tensor, loaded with a part of x.
template <typename Queue> void CopyIn(Job& job, Queue& queue, int32_t offset, int32_t count) {
    LocalTensor<float> tile = queue.template AllocTensor<float>();
    DataCopy(tile, job.x[offset], count);
    queue.EnQue(tile);
}
inline void StoreDoubled(Job& job, const LocalTensor<float>& tile, int32_t offset, int32_t count) {
    LocalTensor<float> result = job.Buffer(count);
    Add(result, tile, tile, count);
    Store(job.z[offset], result, count);
}
template <typename Queue> void Consume(Job& job, Queue& queue, int32_t offset, int32_t count) {
    LocalTensor<float> tile = queue.template DeQue<float>();
    StoreDoubled(job, tile, offset, count);
    queue.FreeTensor(tile);
}

// advice: Pass the tensor through EnQue and DeQue of a VECIN queue, or put SetFlag and WaitFlag<HardEvent::MTE2_V> between the two.
FOLLOW(add_before_its_copy, ways=2) {
    Input queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    LocalTensor<float> tile = queue.AllocTensor<float>();
    DataCopy(tile, job.x, 256);
    if (way == 1) queue.EnQue(tile), tile = queue.DeQue<float>();
    if (way == 2) Sync<HardEvent::MTE2_V>();
    StoreDoubled(job, tile, 0, 256), queue.FreeTensor(tile);
}
// advice: Pass the tensor through EnQue and DeQue of a VECOUT queue, or put SetFlag and WaitFlag<HardEvent::V_MTE3> between the two.
FOLLOW(copy_before_its_add, ways=2) {
    Output queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    LocalTensor<float> result = queue.AllocTensor<float>();
    Muls(result, Load(job, 0, 256), 2.0f, 256);
    if (way == 1) queue.EnQue(result), result = queue.DeQue<float>();
    if (way == 2) Sync<HardEvent::V_MTE3>();
    DataCopy(job.z, result, 256), queue.FreeTensor(result);
}
// advice: Free the tensor after its last use and take the next from AllocTensor of a VECIN queue, or put SetFlag and WaitFlag<HardEvent::V_MTE2> between the two.
FOLLOW(input_refilled_too_soon, ways=2) {
    Input queue;
    job.pipe.InitBuffer(queue, 1, 512);
    LocalTensor<float> tile = queue.AllocTensor<float>();
    for (int32_t offset = 0; offset < 256; offset += 128) {
        DataCopy(tile, job.x[offset], 128), Sync<HardEvent::MTE2_V>();
        StoreDoubled(job, tile, offset, 128);
        if (way == 1) queue.FreeTensor(tile), tile = queue.AllocTensor<float>();
        if (way == 2) Sync<HardEvent::V_MTE2>();
    }
    queue.FreeTensor(tile);
}
// advice: Free the tensor after its last use and take the next from AllocTensor of a VECOUT queue, or put SetFlag and WaitFlag<HardEvent::MTE3_V> between the two.
FOLLOW(result_overwritten_too_soon, ways=2) {
    Output queue;
    job.pipe.InitBuffer(queue, 1, 512);
    LocalTensor<float> source = Load(job, 0, 256), result = queue.AllocTensor<float>();
    for (int32_t offset = 0; offset < 256; offset += 128) {
        Muls(result, source[offset], 2.0f, 128);
        Store(job.z[offset], result, 128);
        if (way == 1) queue.FreeTensor(result), result = queue.AllocTensor<float>();
        if (way == 2) Sync<HardEvent::MTE3_V>();
    }
    queue.FreeTensor(result);
}
// advice: Pass the tensor through a TQueBind from VECIN to VECOUT, or put SetFlag and WaitFlag<HardEvent::MTE2_MTE3> between the two.
FOLLOW(copy_out_before_its_copy_in, ways=2) {
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    Store(job.workspace, Doubled(job, 0, 256), 256), Wait();
    LocalTensor<float> tile = queue.AllocTensor<float>();
    DataCopy(tile, job.workspace, 256);
    if (way == 1) queue.EnQue(tile), tile = queue.DeQue<float>();
    if (way == 2) Sync<HardEvent::MTE2_MTE3>();
    DataCopy(job.z, tile, 256), queue.FreeTensor(tile);
}
// advice: Put SetFlag and WaitFlag<HardEvent::V_S> between the two.
FOLLOW(scalar_before_its_vector, auto_sync=0) {
    LocalTensor<float> factor = job.Buffer(8);
    Duplicate(factor, 2.0f, 8);
    if (way) Sync<HardEvent::V_S>();
    Scale(job, factor.GetValue(0));
}
// advice: Put PipeBarrier<PIPE_V>() between the two.
FOLLOW(vector_after_vector, auto_sync=0) {
    LocalTensor<float> middle = job.Buffer(256), result = job.Buffer(256);
    Muls(middle, Load(job, 0, 256), 4.0f, 256);
    if (way) PipeBarrier<PIPE_V>();
    Muls(result, middle, 0.5f, 256);
    Store(job.z, result, 256);
}
// advice: Remove it: the scalar pipe keeps its own order.
FOLLOW(barrier_on_the_scalar_pipe, auto_sync=0) {
    LocalTensor<float> factor = job.Buffer(8);
    factor.SetValue(0, 2);
    if (!way) PipeBarrier<PIPE_S>();
    Scale(job, factor.GetValue(0));
}

// advice: Move FreeTensor after the last use: from there on the queue may refill the buffer.
FOLLOW(used_after_free) {
    Input queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    CopyIn(job, queue, 0, 256);
    LocalTensor<float> tile = queue.DeQue<float>();
    if (!way) queue.FreeTensor(tile);
    StoreDoubled(job, tile, 0, 256);
    if (way) queue.FreeTensor(tile);
}
// advice: Take each tensor through AllocTensor, EnQue, DeQue and FreeTensor once, all on one queue.
FOLLOW(freed_to_another_queue) {
    Input queue, other;
    job.pipe.InitBuffer(queue, 1, 1024), job.pipe.InitBuffer(other, 1, 1024);
    CopyIn(job, queue, 0, 256);
    LocalTensor<float> tile = queue.DeQue<float>();
    StoreDoubled(job, tile, 0, 256);
    (way ? queue : other).FreeTensor(tile);
}
template <int32_t depth> void TwoHalves(Job& job, bool in_turn) {
    TQue<TPosition::VECIN, depth> queue;
    job.pipe.InitBuffer(queue, 2, 512);
    CopyIn(job, queue, 0, 128);
    if (in_turn) Consume(job, queue, 0, 128);
    CopyIn(job, queue, 128, 128);
    if (!in_turn) Consume(job, queue, 0, 128);
    Consume(job, queue, 128, 128);
}
// advice: Call DeQue between the two, or raise the depth in the TQue's type.
FOLLOW(deeper_than_declared, ways=2) { way == 2 ? TwoHalves<2>(job, false) : TwoHalves<1>(job, way); }
// advice: Call FreeTensor when a tensor is done with, or give the queue more buffers.
FOLLOW(no_buffer_is_free, ways=2) {
    Input queue;
    job.pipe.InitBuffer(queue, way == 2 ? 2 : 1, 512);
    LocalTensor<float> tiles[2];
    for (int32_t half = 0; half < 2; half++) {
        CopyIn(job, queue, 128 * half, 128);
        StoreDoubled(job, tiles[half] = queue.DeQue<float>(), 128 * half, 128);
        if (way == 1) queue.FreeTensor(tiles[half]);
    }
    if (way != 1) queue.FreeTensor(tiles[0]), queue.FreeTensor(tiles[1]);
}
// advice: Call EnQue on this queue before each DeQue.
FOLLOW(dequeue_of_nothing) {
    Input queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    LocalTensor<float> tile = queue.AllocTensor<float>();
    DataCopy(tile, job.x, 256);
    if (way) queue.EnQue(tile);
    Consume(job, queue, 0, 256);
}
// advice: Call InitBuffer for it first.
FOLLOW(queue_without_memory) {
    Input queue;
    if (way) job.pipe.InitBuffer(queue, 1, 1024);
    CopyIn(job, queue, 0, 256), Consume(job, queue, 0, 256);
}
// advice: Call InitBuffer for it first, or move this into the branch that uses it.
FOLLOW(tbuf_of_another_branch, ways=2) {
    TBuf<> wide;
    bool needs_it = job.length > 1000;
    if (needs_it || way == 1) job.pipe.InitBuffer(wide, 1024);
    if (needs_it || way != 2) wide.Get<float>();
    DoAll(job);
}
// advice: Pass a tensor from this queue's AllocTensor or DeQue.
FOLLOW(tbuf_into_a_queue) {
    Input queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    LocalTensor<float> tile = way ? queue.AllocTensor<float>() : job.Buffer(256);
    DataCopy(tile, job.x, 256);
    queue.EnQue(tile), Consume(job, queue, 0, 256);
}
// advice: Call InitBuffer again after Reset, and keep only one TPipe at a time.
FOLLOW(queue_from_before_reset) {
    Input queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    job.pipe.Reset();
    job.Buffer(256);
    if (way) job.pipe.InitBuffer(queue, 1, 1024);
    CopyIn(job, queue, 0, 256), Consume(job, queue, 0, 256);
}
// advice: Free tensors sooner, or put several into one buffer.
FOLLOW(sixteen_tensors_at_once, ways=2) {
    TQue<TPosition::VECIN, 1> queues[16];
    int32_t count = way == 2 ? 256 : 16;
    for (int32_t i = 0; i < 256 / count; i++) {
        job.pipe.InitBuffer(queues[i], 1, 4 * count);
        CopyIn(job, queues[i], i * count, count);
        if (way == 1) Consume(job, queues[i], i * count, count), queues[i].FreeAllEvent();
    }
    for (int32_t i = 0; i < 256 / count && way != 1; i++) Consume(job, queues[i], i * count, count);
}
inline void ThroughManyQueues(Job& job, int32_t count, int32_t buffers, bool frees_events) {
    Input queues[8];
    for (int32_t i = 0; i < count; i++) {
        job.pipe.InitBuffer(queues[i], buffers, 256 / count * 4);
        for (int32_t turn = 1; turn < buffers; turn++) queues[i].FreeTensor(queues[i].AllocTensor<float>());
        CopyIn(job, queues[i], 256 / count * i, 256 / count), Consume(job, queues[i], 256 / count * i, 256 / count);
        if (frees_events) queues[i].FreeAllEvent();
    }
}
// advice: Give the queues at VECIN at most 8 buffers in all, or call FreeAllEvent on those that are done.
FOLLOW(more_buffers_than_event_ids, ways=2) { ThroughManyQueues(job, 8, way == 1 ? 1 : 2, way == 2); }
// advice: Use fewer buffers, or call FreeAllEvent before this.
FOLLOW(queues_hold_every_event_id, ways=2) {
    ThroughManyQueues(job, 4, way == 1 ? 1 : 2, way == 2);
    Sync<HardEvent::V_MTE2>();
}

// advice: Call ReleaseEventID when done with one.
FOLLOW(event_ids_never_released) {
    for (int32_t offset = 0; offset < 256; offset += 16) {
        LocalTensor<float> tile = Doubled(job, offset, 16);
        TEventID id = job.pipe.AllocEventID<HardEvent::V_MTE3>();
        SetFlag<HardEvent::V_MTE3>(id), WaitFlag<HardEvent::V_MTE3>(id);
        if (way) job.pipe.ReleaseEventID<HardEvent::V_MTE3>(id);
        DataCopy(job.z[offset], tile, 16);
    }
}
// advice: Take ids from FetchEventID or AllocEventID.
FOLLOW(event_id_out_of_range, ways=2) {
    LocalTensor<float> tile = Doubled(job, 0, 256);
    TEventID id = way == 0 ? 8 : way == 1 ? job.pipe.FetchEventID(HardEvent::V_MTE3) : job.pipe.AllocEventID<HardEvent::V_MTE3>();
    SetFlag<HardEvent::V_MTE3>(id), WaitFlag<HardEvent::V_MTE3>(id);
    DataCopy(job.z, tile, 256);
}
// advice: Take the id from AllocEventID, and release it after the wait: flags in flight, those of queues too, need different ids.
FOLLOW(two_flags_of_one_id) {
    for (int32_t offset = 0; offset < 256; offset += 32) {
        LocalTensor<float> tiles[2];
        TEventID ids[2];
        for (int32_t i = 0; i < 2; i++) {
            tiles[i] = Doubled(job, offset + 16 * i, 16);
            ids[i] = way ? job.pipe.AllocEventID<HardEvent::V_MTE3>() : EVENT_ID0;
            SetFlag<HardEvent::V_MTE3>(ids[i]);
        }
        for (int32_t i = 0; i < 2; i++) {
            WaitFlag<HardEvent::V_MTE3>(ids[i]);
            if (way) job.pipe.ReleaseEventID<HardEvent::V_MTE3>(ids[i]);
            DataCopy(job.z[offset + 16 * i], tiles[i], 16);
        }
    }
}
inline void WaitingAtTheTop(Job& job, bool sets_first, bool waits_last) {
    LocalTensor<float> tile = job.Buffer(128);
    if (sets_first) SetFlag<HardEvent::MTE3_MTE2>(0);
    for (int32_t offset = 0; offset < 256; offset += 128) {
        WaitFlag<HardEvent::MTE3_MTE2>(0);
        DataCopy(tile, job.x[offset], 128), Sync<HardEvent::MTE2_V>();
        Add(tile, tile, tile, 128);
        Store(job.z[offset], tile, 128);
        SetFlag<HardEvent::MTE3_MTE2>(0);
    }
    if (waits_last) WaitFlag<HardEvent::MTE3_MTE2>(0);
}
// advice: Pair each WaitFlag with one SetFlag of the same event and id. A loop that waits at its top needs a SetFlag before it.
FOLLOW(first_wait_is_unanswered) { WaitingAtTheTop(job, way, true); }
// advice: Pair each WaitFlag with one SetFlag of the same event and id. After a loop, wait for the flags that its last turn set.
FOLLOW(last_flag_is_left_set) { WaitingAtTheTop(job, true, way); }
// advice: Call SetAtomicNone after the last atomic copy.
FOLLOW(atomic_mode_left_on) {
    LocalTensor<float> source = Load(job, 0, 256);
    Store(job.z, source, 256), Wait();
    SetAtomicAdd<float>(), DataCopy(job.z, source, 256);
    if (way) SetAtomicNone();
}
// advice: After its last use, call SetMaskNorm and ResetMask.
FOLLOW(counter_mode_left_on) {
    LocalTensor<float> tile = Load(job, 0, 256);
    SetMaskCount(), SetVectorMask<float, MaskMode::COUNTER>(256);
    Muls<float, false>(tile, tile, 2.0f, MASK_PLACEHOLDER, 1, {1, 1, 8, 8});
    if (way) SetMaskNorm(), ResetMask();
    Store(job.z, tile, 256);
}

// advice: Give each core its own part: check that the offset includes the core's, and that a length rounded up to 32 bytes does not reach into the next core's.
FOLLOW(rounded_length_reaches_the_next_core, cores=2, length=200) {
    Store(job.z[100 * job.core], Doubled(job, 100 * job.core, 100), way || job.core ? 100 : 104);
}
// The first core leaves 2x in the workspace, and after `meet` the second copies it to z.
template <typename Meet> void HandOver(Job& job, Meet meet) {
    LocalTensor<float> tile = job.core ? job.Buffer(256) : Doubled(job, 0, 256);
    if (job.core == 0) Store(job.workspace, tile, 256);
    meet();
    if (job.core == 1) DataCopy(tile, job.workspace, 256), Wait(), DataCopy(job.z, tile, 256);
}
// advice: Put SyncAll() between the two, or a cross-core flag that is set on PIPE_MTE3.
FOLLOW(read_before_the_other_core_wrote, ways=2, cores=2) {
    HandOver(job, [&] {
        if (way == 1) SyncAll();
        if (way == 2) CrossCoreSetFlag<0, PIPE_MTE3>(3), CrossCoreWaitFlag(3);
    });
}
// advice: Name the pipe whose work the other core needs, such as PIPE_MTE3 or PIPE_FIX.
FOLLOW(flag_set_by_all_pipes, cores=2) {
    HandOver(job, [&] { way ? CrossCoreSetFlag<0, PIPE_MTE3>(3) : CrossCoreSetFlag<0, PIPE_ALL>(3), CrossCoreWaitFlag(3); });
}
// advice: Pair each CrossCoreSetFlag with one CrossCoreWaitFlag on every receiver.
FOLLOW(sender_does_not_wait, cores=2) {
    HandOver(job, [&] {
        CrossCoreSetFlag<0, PIPE_MTE3>(3);
        if (way || job.core) CrossCoreWaitFlag(3);
    });
}
// advice: Have the receiver answer with another flag, and wait for that at least every 15 sets.
FOLLOW(flag_set_too_often, cores=2) {
    HandOver(job, [&] {
        int32_t sets = way ? 15 : 30;
        for (int32_t done = 0; done < 30; done += sets) {
            for (int32_t turn = 0; turn < sets; turn++) CrossCoreSetFlag<0, PIPE_MTE3>(3);
            for (int32_t turn = 0; turn < sets; turn++) CrossCoreWaitFlag(3);
            if (way) CrossCoreSetFlag<0, PIPE_MTE3>(4), CrossCoreWaitFlag(4);
        }
    });
}
// advice: Make every core reach each synchronisation the same number of times, idle cores included.
FOLLOW(idle_core_leaves_early, cores=3) {
    if (job.core == 2 && !way) return;
    HandOver(job, [] { SyncAll(); });
}
// advice: Allow 32 bytes for each block, and 32 more in UB.
FOLLOW(no_room_for_the_turns, cores=2) {
    GlobalTensor<int32_t> turns = job.workspace[512].ReinterpretCast<int32_t>();
    LocalTensor<int32_t> own = job.Buffer(way ? 24 : 16).ReinterpretCast<int32_t>();
    InitDetermineComputeWorkspace(turns, own);
    HandOver(job, [&] { WaitPreBlock(turns, own), NotifyNextBlock(turns, own); });
}

// Stores 2x in these elements, one by one or else by way of UB.
inline void StoreScalars(Job& job, GlobalTensor<float>& target, int32_t first, int32_t count, bool through_ub) {
    LocalTensor<float> tile = job.Buffer(count);
    for (int32_t i = 0; i < count; i++) {
        float value = 2 * job.x.GetValue(first + i);
        through_ub ? tile.SetValue(i, value) : target.SetValue(first + i, value);
    }
    if (through_ub) DataCopy(target[first], tile, count), Wait();
}
// advice: Split the work between cores at multiples of 64 bytes, or store to UB and copy that to GM.
FOLLOW(cores_share_a_cache_line, ways=2, cores=2) {
    int32_t split = way == 1 ? 128 : 120;
    StoreScalars(job, job.z, job.core ? split : 0, job.core ? 256 - split : split, way == 2);
}
// advice: Call DataCacheCleanAndInvalid with ENTIRE_DATA_CACHE after the stores, or store to UB and copy that to GM.
FOLLOW(copy_misses_cached_stores, ways=2) {
    StoreScalars(job, job.workspace, 0, 256, way == 2);
    if (way == 1) DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(job.workspace);
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.workspace, 256), Wait(), DataCopy(job.z, tile, 256);
}
// advice: Call DataCacheCleanAndInvalid on that element before loading it again.
FOLLOW(old_line_in_the_cache) {
    LocalTensor<float> source = Load(job, 0, 256);
    float value = 0;
    for (int32_t turn = 0; turn < 2; turn++) {
        Wait(), DataCopy(job.workspace, source[8 * turn], 64), Wait();
        if (way) DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(job.workspace[40]);
        value = job.workspace.GetValue(40), Wait();
    }
    Scale(job, value - 47);
}
// advice: Call DataCacheCleanAndInvalid on this element between that write and this store.
FOLLOW(old_line_written_back) {
    LocalTensor<float> tile = Doubled(job, 0, 256);
    Store(job.z, Load(job, 0, 256), 256), Wait();
    float old = job.z.GetValue(40);
    Wait(), DataCopy(job.z, tile, 256), Wait();
    if (way) DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(job.z[40]);
    job.z.SetValue(40, 2 * old);
}
float plain_start;
__BLOCK_LOCAL__ float own_start;
// advice: Declare it __BLOCK_LOCAL__ and set it on every core, or pass the value through GM.
FOLLOW(cores_set_one_global, ways=2, cores=2) {
    float start = 128 * job.core;
    if (way == 0) start = plain_start = start + 1;
    if (way == 1) start = own_start = start + 1;
    if (way == 2) job.workspace.SetValue(16 * job.core, start + 1), start = job.workspace.GetValue(16 * job.core);
    Store(job.z[int32_t(start) - 1], Doubled(job, int32_t(start) - 1, 128), 128);
}
// advice: Give CrossCoreSetFlag a flag below 11.
FOLLOW(flag_that_sync_all_uses, cores=2) {
    HandOver(job, [&] { CrossCoreSetFlag<0, PIPE_MTE3>(way ? 10 : 14), SyncAll(), CrossCoreWaitFlag(way ? 10 : 14); });
}
// advice: Count each group's cores from 0.
FOLLOW(group_counted_by_block, cores=2) {
    GroupBarrier<PipeMode::MTE3_MODE> barrier((GM_ADDR)job.workspace[512].GetPhyAddr(), 1, 1);
    HandOver(job, [&] { job.core ? barrier.Wait(way ? 0 : job.core) : barrier.Arrive(0); });
}
struct OwnPool {
    OwnPool(bool initialises) { if (initialises) Init(); }
    EXTERN_IMPL_BUFPOOL(OwnPool, TPosition::VECCALC, 4);
};
inline void FromOwnPool(Job& job, bool initialises, bool has_memory) {
    OwnPool pool(initialises);
    if (has_memory) job.pipe.InitBufPool(pool, 1024);
    LocalTensor<float> result(TPosition::VECCALC, pool.GetCurAddr(), 256);
    Muls(result, Load(job, 0, 256), 2.0f, 256);
    Store(job.z, result, 256);
}
// advice: Call Init in the pool's constructor.
FOLLOW(pool_without_init) { FromOwnPool(job, way, true); }
// advice: Call InitBufPool for it first.
FOLLOW(pool_without_memory) { FromOwnPool(job, true, way); }

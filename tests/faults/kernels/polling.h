// Cores that wait for each other through GM, and cache lines that go back stale.

inline GlobalTensor<int32_t> Words(const GlobalTensor<float>& tensor) {
    GlobalTensor<int32_t> words;
    words.SetGlobalBuffer((__gm__ int32_t*)tensor.GetPhyAddr());
    return words;
}

// One core leaves 2x in the workspace, behind a flag, and the other copies it out.
inline GlobalTensor<int32_t> ClearedFlag(Job& job) {
    GlobalTensor<int32_t> flag = Words(job.workspace[512]);
    if (job.core == 0) InitOutput(flag, 64, 0);
    SyncAll();
    return flag;
}

inline void AwaitScalar(Job& job, const GlobalTensor<int32_t>& flag) {
    int32_t seen = 0;
    do {
        Flush(job);
        seen = flag.GetValue(0);
    } while (seen != 1);
}

KERNEL(flag_stored_before_the_data_is_out, cores=2) {
    GlobalTensor<int32_t> flag = ClearedFlag(job);
    if (job.core == 1) {
        Store(job.workspace, Doubled(job, 0, 256), 256);
        if (!faulty) Sync<HardEvent::MTE3_S>();
        flag.SetValue(0, 1);
        return Flush(job);
    }
    AwaitScalar(job, flag);
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.workspace, 256);  // error: core-race
    Sync<HardEvent::MTE2_MTE3>();
    DataCopy(job.z, tile, 256);
}

KERNEL(flag_read_once_and_not_polled, cores=2) {
    GlobalTensor<int32_t> flag = ClearedFlag(job);
    if (job.core == 1) {  // it reaches SyncAll last, so it goes on first
        DoAll(job);
        return WriteGmByPassDCache(flag.GetPhyAddr(0), 1);
    }
    for (int32_t turn = 0; faulty && turn < 2; turn++) ReadGmByPassDCache(flag.GetPhyAddr(0));  // error: core-race
    while (ReadGmByPassDCache(flag.GetPhyAddr(0)) == 0) {}
}

KERNEL(copied_flag_overtakes_the_data, cores=2) {
    GlobalTensor<int32_t> flag = ClearedFlag(job);
    LocalTensor<int32_t> slot = job.Buffer(8).ReinterpretCast<int32_t>();
    if (job.core == 0) {
        Duplicate(slot, 1, 8);
        Store(job.workspace, Doubled(job, 0, 256), 256);
        if (!faulty) PipeBarrier<PIPE_MTE3>();
        return DataCopy(flag, slot, 8);
    }
    while (true) {
        DataCopy(slot, flag, 8);
        Sync<HardEvent::MTE2_S>();
        if (slot.GetValue(0) == 1) break;
    }
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.workspace, 256);  // error: core-race
    Sync<HardEvent::MTE2_MTE3>();
    DataCopy(job.z, tile, 256);
}

KERNEL(workspace_of_ibwait_holds_ones, cores=2) {
    GlobalTensor<int32_t> slots = Words(job.workspace);
    if (job.core == 0) InitOutput(slots, 64, int32_t(faulty));
    SyncAll();
    LocalTensor<int32_t> slot = job.Buffer(8).ReinterpretCast<int32_t>();
    if (job.core == 0) return IBSet(slots, slot, 0, 0);
    IBWait(slots, slot, 0, 0);  // error: invalid-argument
    DoAll(job);
}

KERNEL(store_sends_an_old_line_back) {
    job.workspace.SetValue(3, 0), Flush(job);
    volatile float early = job.workspace.GetValue(3);
    LocalTensor<float> tile = Doubled(job, 0, 256);
    Store(job.workspace, tile, 256);
    Sync<HardEvent::MTE3_S>();
    if (!faulty) Flush(job);
    job.workspace.SetValue(0, 1);  // error: pipe-race
    Store(job.z, tile, 256);
}

KERNEL(long_shares_meet_in_a_line, cores=2, length=8448) {
    int32_t middle = faulty ? 4225 : 4224;
    for (int32_t i = job.core ? middle : 0; i < (job.core ? job.length : middle); i++) {
        job.z.SetValue(i, 2 * job.x.GetValue(i));  // warning: core-race
    }
}

KERNEL(every_core_builds_the_same_table_and_reads_it, cores=2) {
    GlobalTensor<float> table = job.workspace[faulty ? 0 : 16 * job.core];
    for (int32_t i = 0; i < 16; i++) table.SetValue(i, i + 1);  // warning: core-race
    Flush(job);
    volatile float entry = table.GetValue(3);
    if (job.core == 0) DoAll(job);
}

// Nothing in the text of these loops says that they poll.
inline int32_t Fetched(const LocalTensor<int32_t>& slot, const GlobalTensor<int32_t>& flag) {
    DataCopy(slot, flag, 8);
    return slot.GetValue(0);
}
#define AT_MOST(turns, done) for (int32_t turn = 0; turn < (turns) && !(done); turn++) {}

inline void Hand(Job& job, const GlobalTensor<int32_t>& flag) {
    Store(job.workspace, Doubled(job, 0, 256), 256);
    Sync<HardEvent::MTE3_S>();
    WriteGmByPassDCache(flag.GetPhyAddr(0), 1);
}

inline void Take(Job& job) {
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.workspace, 256);
    Sync<HardEvent::MTE2_MTE3>();
    DataCopy(job.z, tile, 256);
}

KERNEL(macro_waits_for_a_flag_that_is_set_already, cores=2) {
    GlobalTensor<int32_t> flag = ClearedFlag(job);
    if (job.core == 1) return Hand(job, flag);
    LocalTensor<int32_t> slot = job.Buffer(8).ReinterpretCast<int32_t>();
    if (faulty) DataCopy(slot, flag, 8), Sync<HardEvent::MTE2_S>();  // error: core-race
    AT_MOST(1000000, Fetched(slot, flag) == 1)
    Take(job);
}

KERNEL(flag_that_no_core_sets, cores=2) {
    GlobalTensor<int32_t> flag = ClearedFlag(job);
    if (job.core == 0) return Hand(job, flag[faulty ? 16 : 0]);
again:
    if (ReadGmByPassDCache(flag.GetPhyAddr(0)) == 0) goto again;  // error: deadlock
    Take(job);
}

// advice: Call DataCacheCleanAndInvalid before the load, in every turn of the loop.
KERNEL(polling_through_the_cache, cores=2) {
    GlobalTensor<int32_t> flag = ClearedFlag(job);
    if (job.core == 0) return Hand(job, flag);
    while (flag.GetValue(0) == 0) if (!faulty) Flush(job);  // error: deadlock
    Take(job);
}

KERNEL(loop_that_loads_before_it_empties_the_cache, cores=2) {
    GlobalTensor<int32_t> flag = ClearedFlag(job);
    if (job.core == 1) return Hand(job, flag);
    if (faulty) flag.GetValue(0);  // error: core-race
    while (flag.GetValue(0) == 0) DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(flag);
    Take(job);
}

KERNEL(loop_that_forgets_to_count_its_tries) {
    GlobalTensor<int32_t> flag = ClearedFlag(job);
    for (int32_t tries = 0; tries < 200 && ReadGmByPassDCache(flag.GetPhyAddr(0)) == 0;) tries += !faulty;  // error: deadlock
    DoAll(job);
}

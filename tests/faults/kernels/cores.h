// Ordering between cores, and their scalar caches.

KERNEL(all_cores_write_the_first_slice, cores=4) {
    LocalTensor<float> tile = Doubled(job, 64 * job.core, 64);
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.z[faulty ? 0 : 64 * job.core], tile, 64);  // error: core-race
}

KERNEL(rounded_length_reaches_the_next_core, cores=2, length=200) {
    LocalTensor<float> tile = Doubled(job, 100 * job.core, 100);
    Sync<HardEvent::V_MTE3>();
    DataCopyPad(job.z[100 * job.core], tile, Floats(faulty && job.core == 0 ? 104 : 100));  // error: core-race
}

KERNEL(every_core_does_all_the_work, cores=3) {
    LocalTensor<float> tile = Doubled(job, 0, 256);
    Sync<HardEvent::V_MTE3>();
    if (faulty || job.core == 0) DataCopy(job.z, tile, 256);  // warning: core-race
}

KERNEL(every_core_stores_every_scalar, cores=3) {
    for (int32_t i = 0; i < 256 && (faulty || job.core == 0); i++) {
        job.z.SetValue(i, 2 * job.x.GetValue(i));  // warning: core-race
    }
}

KERNEL(interleaved_tiles_one_too_long, cores=4) {
    for (int32_t offset = 8 * job.core; offset < 256; offset += 32) {
        LocalTensor<float> tile = Doubled(job, offset, 8);
        Sync<HardEvent::V_MTE3>();
        DataCopy(job.z[faulty && offset == 112 ? 104 : offset], tile, 8);  // error: core-race
    }
}

KERNEL(no_sync_before_reading_partial_results, cores=2) {
    LocalTensor<float> tile = Doubled(job, 128 * job.core, 128), all = job.Buffer(256);
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.workspace[128 * job.core], tile, 128);  // other
    if (faulty) PipeBarrier<PIPE_ALL>();
    else SyncAll();
    if (job.core == 0) return;
    DataCopy(all, job.workspace, 256);  // error: core-race
    Sync<HardEvent::MTE2_MTE3>();
    DataCopy(job.z, all, 256);
}

KERNEL(shared_value_replaced_while_others_read, cores=3) {
    LocalTensor<float> tile = job.Buffer(256);
    if (job.core == 0) Store(job.workspace, Doubled(job, 0, 256), 256);
    SyncAll();
    DataCopy(tile, job.workspace, 256);  // other
    if (faulty) PipeBarrier<PIPE_ALL>();
    else SyncAll();
    if (job.core != 1) return;
    DataCopy(job.workspace, tile[8], 8);  // error: core-race
    DataCopy(job.z, tile, 256);
}

KERNEL(atomic_add_races_with_clearing, cores=2) {
    LocalTensor<float> source = Load(job, 0, 256), zeros = job.Buffer(256);
    Duplicate(zeros, 0.0f, 256);
    PipeBarrier<PIPE_ALL>();
    if (job.core == 0) DataCopy(job.z, zeros, 256);  // other
    if (faulty) PipeBarrier<PIPE_ALL>();
    else SyncAll();
    SetAtomicAdd<float>();
    DataCopy(job.z, source, 256);  // error: core-race
    SetAtomicNone();
}

KERNEL(signal_sent_before_the_data, cores=2) {
    LocalTensor<float> tile = job.core ? job.Buffer(256) : Doubled(job, 0, 256);
    if (job.core == 0) {
        Sync<HardEvent::V_MTE3>();
        DataCopy(job.workspace, tile, 256);  // other
    }
    if (faulty) CrossCoreSetFlag<0, PIPE_V>(3);
    else CrossCoreSetFlag<0, PIPE_MTE3>(3);
    CrossCoreWaitFlag(3);
    if (job.core == 0) return;
    DataCopy(tile, job.workspace, 256);  // error: core-race
    Sync<HardEvent::MTE2_MTE3>();
    DataCopy(job.z, tile, 256);
}

KERNEL(cores_share_a_cache_line, cores=16) {
    for (int32_t turn = 0; turn < 16; turn++) {
        int32_t i = faulty ? 16 * turn + job.core : 16 * job.core + turn;
        job.z.SetValue(i, 2 * job.x.GetValue(i));  // error: core-race
    }
}

KERNEL(raw_stores_share_a_cache_line, cores=2) {
    __gm__ float *x = job.x.GetPhyAddr(), *z = job.z.GetPhyAddr();
    int32_t split = faulty ? 120 : 128;
    for (int32_t i = job.core ? split : 0; i < (job.core ? 256 : split); i++) {
        z[i] = 2 * x[i];  // error: core-race
    }
}

KERNEL(scalar_tail_beside_another_cores_copy, cores=2) {
    int32_t split = faulty ? 248 : 240;
    if (job.core == 0) return Store(job.z, Doubled(job, 0, split), split);
    for (int32_t i = split; i < 256; i++) {
        job.z.SetValue(i, 2 * job.x.GetValue(i));  // error: core-race
    }
}

KERNEL(store_still_in_the_other_cache, cores=2) {
    if (job.core == 0) job.workspace.SetValue(0, 2.0f);  // other
    if (!faulty) Flush(job);
    SyncAll();
    if (job.core == 1) {
        float factor = job.workspace.GetValue(0);  // error: core-race
        DoAll(job);
    }
    SyncAll();
}

KERNEL(old_line_still_in_this_cache, cores=2) {
    LocalTensor<float> tile = Doubled(job, 0, 256);
    for (int32_t turn = 0; turn < 2; turn++) {
        if (job.core == 0) Store(job.workspace, tile[8 * turn], 8);
        SyncAll();
        if (!faulty) Flush(job);
        if (job.core == 1) job.workspace.GetValue(0);  // error: core-race
        SyncAll();
    }
    if (job.core == 0) Store(job.z, tile, 256);
}

KERNEL(idle_core_skips_sync_all, cores=3) {
    if (job.core == 2 && faulty) return;
    SyncAll();  // error: deadlock
    if (job.core == 0) DoAll(job);
}

KERNEL(cross_core_flag_set_too_often, cores=2) {
    int32_t sets = faulty ? 32 : 8;
    for (int32_t turn = 0; turn < sets; turn++) {
        CrossCoreSetFlag<0, PIPE_MTE3>(3);  // error: capacity
    }
    for (int32_t turn = 0; turn < sets; turn++) CrossCoreWaitFlag(3);
    if (job.core == 0) DoAll(job);
}

inline GlobalTensor<int32_t> Counters(Job& job, int32_t cleared) {
    LocalTensor<float> zeros = job.Buffer(64);
    Duplicate(zeros, 0.0f, 64);
    if (job.core == 0) Store(job.workspace, zeros, cleared);
    return job.workspace.ReinterpretCast<int32_t>();
}

KERNEL(counters_cleared_for_one_core_only, cores=4) {
    SyncAll(Counters(job, faulty ? 8 : 32), job.Buffer(32).ReinterpretCast<int32_t>());  // error: uninitialized
    if (job.core == 0) DoAll(job);
}

KERNEL(no_room_for_every_cores_counter, cores=4) {
    SyncAll(Counters(job, 32), job.Buffer(faulty ? 8 : 32).ReinterpretCast<int32_t>());  // error: out-of-bounds
    if (job.core == 0) DoAll(job);
}

KERNEL(mailbox_of_a_later_event_not_cleared, cores=2) {
    GlobalTensor<int32_t> mailboxes = Counters(job, faulty ? 16 : 32);
    LocalTensor<int32_t> letter = job.Buffer(8).ReinterpretCast<int32_t>();
    if (job.core == 0) return IBSet(mailboxes, letter, 0, 1);
    IBWait(mailboxes, letter, 0, 1);  // error: uninitialized
    DoAll(job);
}

KERNEL(waiting_for_cube_cores_that_are_not_there, cores=2) {
    if (faulty) SyncAll<false>();  // error: deadlock
    if (job.core == 0) DoAll(job);
}

KERNEL(cross_core_flag_set_by_all_pipes, cores=2) {
    if (faulty) CrossCoreSetFlag<0, PIPE_ALL>(3);  // error: invalid-argument
    else CrossCoreSetFlag<0, PIPE_MTE3>(3);
    CrossCoreWaitFlag(3);
    if (job.core == 0) DoAll(job);
}

KERNEL(cross_core_flag_left_set, cores=2) {
    CrossCoreSetFlag<0, PIPE_MTE3>(3);  // warning: deadlock
    if (job.core == 0) DoAll(job);
    if (job.core == 0 || !faulty) CrossCoreWaitFlag(3);
}

KERNEL(cache_flushed_towards_ub, cores=2) {
    if (job.core == 0) job.workspace.SetValue(0, 2.0f);  // other
    if (faulty) DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE, DcciDst::CACHELINE_UB>(job.z);
    else Flush(job);
    SyncAll();
    if (job.core == 1) job.workspace.GetValue(0);  // error: core-race
    SyncAll();
    if (job.core == 0) DoAll(job);
}

KERNEL(atomic_mode_left_on) {
    LocalTensor<float> source = Load(job, 0, 256);
    Store(job.z, source, 256);
    PipeBarrier<PIPE_MTE3>();
    SetAtomicAdd<float>();
    DataCopy(job.z, source, 256);  // warning: invalid-argument
    if (!faulty) SetAtomicNone();
}

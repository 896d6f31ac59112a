// Ordering within a core. On a machine that runs one instruction at a time, the races all give right values.

KERNEL(no_queue_after_the_copy) {
    TQue<TPosition::VECIN, 1> queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    LocalTensor<float> tile = queue.AllocTensor<float>(), result = job.Buffer(256);
    DataCopy(tile, job.x, 256);  // other
    if (!faulty) queue.EnQue(tile), tile = queue.DeQue<float>();
    Add(result, tile, tile, 256);  // error: pipe-race
    Max(tile, tile, tile, 256);
    queue.FreeTensor(tile);
    Store(job.z, result, 256);
}

KERNEL(copy_out_of_an_input_queue) {
    TQue<TPosition::VECIN, 1> queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    LocalTensor<float> tile = queue.AllocTensor<float>();
    DataCopy(tile, job.x, 256);
    queue.EnQue(tile), tile = queue.DeQue<float>();
    Add(tile, tile, tile, 256);  // other
    if (!faulty) Sync<HardEvent::V_MTE3>();
    DataCopy(job.z, tile, 256);  // error: pipe-race
    queue.FreeTensor(tile);
}

KERNEL(scalar_reads_a_vector_result_too_soon, auto_sync=0) {
    LocalTensor<float> source = Load(job, 0, 256), result = job.Buffer(256);
    Add(result, source, source, 256);  // other
    if (faulty) PipeBarrier<PIPE_V>();
    else Sync<HardEvent::V_S>();
    volatile float first = result.GetValue(0);  // error: pipe-race
    Store(job.z, result, 256);
}

KERNEL(early_scalar_load_whose_value_is_used, auto_sync=0) {
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.x, 256);  // other
    Sync<HardEvent::MTE2_V>();
    if (!faulty) Sync<HardEvent::MTE2_S>();
    float used = tile.GetValue(0);  // error: pipe-race
    Muls(tile, tile, 2 + 0 * used, 256);
    Store(job.z, tile, 256);
}

KERNEL(copy_overtakes_a_scalar_store, auto_sync=0) {
    LocalTensor<float> result = job.Buffer(256);
    for (int32_t i = 0; i < 256; i++) {
        result.SetValue(i, 2 * job.x.GetValue(i));  // other
    }
    if (!faulty) Sync<HardEvent::S_MTE3>();
    DataCopy(job.z, result, 256);  // error: pipe-race
}

KERNEL(no_barrier_between_vector_instructions, auto_sync=0) {
    LocalTensor<float> source = Load(job, 0, 256), middle = job.Buffer(256), result = job.Buffer(256);
    Muls(middle, source, 4.0f, 256);  // other
    if (!faulty) PipeBarrier<PIPE_V>();
    Muls(result, middle, 0.5f, 256);  // error: pipe-race
    Store(job.z, result, 256);
}

KERNEL(no_barrier_after_a_long_vector_instruction, auto_sync=0, length=2048) {
    LocalTensor<float> source = Load(job, 0, 2048), middle = job.Buffer(2048), result = job.Buffer(2048);
    Muls(middle, source, 4.0f, 2048);  // other
    if (!faulty) PipeBarrier<PIPE_V>();
    Muls(result, middle, 0.5f, 2048);  // warning: pipe-race
    Store(job.z, result, 2048);
}

KERNEL(no_barrier_after_a_short_change_to_a_long_result, auto_sync=0, length=2048) {
    LocalTensor<float> source = Load(job, 0, 2048), middle = job.Buffer(2048), result = job.Buffer(2048);
    Muls(middle[64], source[64], 4.0f, 1984);
    Muls(middle, source, 4.0f, 64);  // other
    if (!faulty) PipeBarrier<PIPE_V>();
    Muls(result, middle, 0.5f, 2048);  // error: pipe-race
    Store(job.z, result, 2048);
}

KERNEL(no_barrier_but_a_wait_for_a_later_copy, auto_sync=0) {
    LocalTensor<float> first = Load(job, 0, 256), result = job.Buffer(256);
    Add(first, first, first, 256);  // other
    if (!faulty) PipeBarrier<PIPE_V>();
    Load(job, 0, 8);
    Muls(result, first, 1.0f, 256);  // warning: pipe-race
    Store(job.z, result, 256);
}

KERNEL(scalar_store_before_an_idle_vector_pipe, auto_sync=0) {
    LocalTensor<float> result = Doubled(job, 0, 256);
    Sync<HardEvent::V_S>();
    result.SetValue(0, result.GetValue(0));  // other
    if (!faulty) Sync<HardEvent::S_MTE3>();
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.z, result, 256);  // error: pipe-race
}

KERNEL(scalar_store_before_a_busy_vector_pipe, auto_sync=0) {
    LocalTensor<float> result = Doubled(job, 0, 256);
    Sync<HardEvent::V_S>();
    result.SetValue(0, result.GetValue(0));  // other
    for (int32_t i = 0; i < 2; i++) Duplicate(job.Buffer(256), 1.0f, 256);
    if (!faulty) Sync<HardEvent::S_MTE3>();
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.z, result, 256);  // warning: pipe-race
}

KERNEL(auto_sync_reaches_only_what_the_scalar_touches) {
    LocalTensor<float> first = job.Buffer(8), tile = job.Buffer(256);
    DataCopy(first, job.x, 8);
    if (faulty) first.GetValue(0);
    DataCopy(tile, job.x, 256);  // other
    first.GetValue(0);
    Add(tile, tile, tile, 256);  // error: pipe-race
    Store(job.z, tile, 256);
}

KERNEL(flag_set_too_early) {
    LocalTensor<float> tile = job.Buffer(128);
    SetFlag<HardEvent::V_MTE2>(0);
    for (int32_t offset = 0; offset < 256; offset += 128) {
        LocalTensor<float> result = job.Buffer(128);
        WaitFlag<HardEvent::V_MTE2>(0);
        DataCopy(tile, job.x[offset], 128);  // error: pipe-race
        Sync<HardEvent::MTE2_V>();
        Muls(result, tile, 1.0f, 128);
        if (faulty) SetFlag<HardEvent::V_MTE2>(0);
        Add(result, result, tile, 128);  // other
        if (!faulty) SetFlag<HardEvent::V_MTE2>(0);
        Store(job.z[offset], result, 128);
    }
    WaitFlag<HardEvent::V_MTE2>(0);
}

KERNEL(result_overwritten_while_it_goes_out) {
    LocalTensor<float> source = Load(job, 0, 256), result = job.Buffer(128);
    for (int32_t offset = 0; offset < 256; offset += 128) {
        Muls(result, source[offset], 2.0f, 128);  // error: pipe-race
        Sync<HardEvent::V_MTE3>();
        DataCopy(job.z[offset], result, 128);  // other
        if (!faulty) Sync<HardEvent::MTE3_V>();
    }
}

KERNEL(two_copies_into_one_range) {
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.x[128], 128);  // other
    if (!faulty) PipeBarrier<PIPE_MTE2>();
    DataCopy(tile, job.x, 256);  // error: pipe-race
    Sync<HardEvent::MTE2_V>();
    Add(tile, tile, tile, 256);
    Store(job.z, tile, 256);
}

KERNEL(interleaved_rows_that_overlap) {
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.x[faulty ? 8 : 0], DataCopyParams(15, faulty ? 2 : 1, faulty ? 0 : 1, faulty ? 0 : 1));  // other
    DataCopy(tile[8], job.x[8], DataCopyParams(16, 1, 1, 1));  // error: pipe-race
    DataCopy(tile[240], job.x[240], 8);
    Sync<HardEvent::MTE2_V>();
    Add(tile, tile, tile, 256);
    Store(job.z, tile, 256);
}

KERNEL(tail_written_twice_with_the_same_values) {
    LocalTensor<float> tile = Doubled(job, 0, 256);
    Store(job.z, tile, faulty ? 256 : 248);
    DataCopy(job.z[248], tile[248], 8);  // warning: pipe-race
}

KERNEL(workspace_read_back_too_soon) {
    LocalTensor<float> tile = Doubled(job, 0, 256), again = job.Buffer(256);
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.workspace, tile, 256);  // other
    if (!faulty) Sync<HardEvent::MTE3_MTE2>();
    DataCopy(again, job.workspace, 256);  // error: pipe-race
    Sync<HardEvent::MTE2_MTE3>();
    DataCopy(job.z, again, 256);
}

KERNEL(copy_misses_a_cached_store) {
    for (int32_t i = 0; i < 256; i++) {
        job.workspace.SetValue(i, 2 * job.x.GetValue(i));  // other
    }
    if (!faulty) Flush(job);
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.workspace, 256);  // error: pipe-race
    Sync<HardEvent::MTE2_MTE3>();
    DataCopy(job.z, tile, 256);
}

KERNEL(cached_store_undoes_a_copy) {
    LocalTensor<float> tile = Doubled(job, 8, 248);
    for (int32_t i = 0; i < 8; i++) {
        job.z.SetValue(i, 2 * job.x.GetValue(i));  // other
    }
    if (!faulty) DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(job.z);
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.z[8], tile, 248);  // error: pipe-race
}

KERNEL(wait_at_the_top_of_a_loop) {
    LocalTensor<float> tile = job.Buffer(256);
    if (!faulty) SetFlag<HardEvent::MTE3_MTE2>(0);
    for (int32_t offset = 0; offset < 256; offset += 128) {
        WaitFlag<HardEvent::MTE3_MTE2>(0);  // error: deadlock
        DataCopy(tile, job.x[offset], 128);
        Sync<HardEvent::MTE2_V>();
        Add(tile, tile, tile, 128);
        Store(job.z[offset], tile, 128);
        SetFlag<HardEvent::MTE3_MTE2>(0);
    }
    WaitFlag<HardEvent::MTE3_MTE2>(0);
}

KERNEL(wait_for_another_id) {
    SetFlag<HardEvent::V_S>(1);
    WaitFlag<HardEvent::V_S>(faulty ? 2 : 1);  // error: deadlock
    DoAll(job);
}

KERNEL(wait_that_is_never_answered) {
    DoAll(job);
    WaitFlag<HardEvent::MTE3_V>(1);  // error: deadlock
    if (!faulty) SetFlag<HardEvent::MTE3_V>(1);
}

KERNEL(flag_set_twice) {
    SetFlag<HardEvent::V_MTE2>(0);  // other
    SetFlag<HardEvent::V_MTE2>(faulty ? 0 : 1);  // warning: deadlock
    WaitFlag<HardEvent::V_MTE2>(0);
    WaitFlag<HardEvent::V_MTE2>(faulty ? 0 : 1);
    DoAll(job);
}

KERNEL(flag_left_set) {
    DoAll(job);
    SetFlag<HardEvent::MTE3_V>(0);  // error: deadlock
    if (!faulty) WaitFlag<HardEvent::MTE3_V>(0);
}

KERNEL(event_id_out_of_range) {
    int32_t id = faulty ? 8 : 7;
    SetFlag<HardEvent::V_S>(id), WaitFlag<HardEvent::V_S>(id);  // error: invalid-argument
    DoAll(job);
}

KERNEL(barrier_on_the_scalar_pipe) {
    if (faulty) PipeBarrier<PIPE_S>();  // error: invalid-argument
    DoAll(job);
}

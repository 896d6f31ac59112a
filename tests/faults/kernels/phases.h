// What TPipe and the fills of GM do inside, and the event ids that queues hold.

using Output = TQue<TPosition::VECOUT, 1>;

inline void HalfThroughQueues(Job& job, int32_t offset, int32_t inputBytes) {
    Input in;
    Output out;
    job.pipe.InitBuffer(in, 1, inputBytes);
    job.pipe.InitBuffer(out, 1, 512);
    LocalTensor<float> tile = in.AllocTensor<float>(), result = out.AllocTensor<float>();
    DataCopy(tile, job.x[offset], 128);
    in.EnQue(tile);
    Add(result, in.DeQue<float>(), tile, 128);
    in.FreeTensor(tile);
    out.EnQue(result);
    DataCopy(job.z[offset], out.DeQue<float>(), 128);
    out.FreeTensor(result);
}

KERNEL(reset_is_no_barrier) {
    HalfThroughQueues(job, 0, 512);
    if (!faulty) Sync<HardEvent::MTE3_MTE2>();
    job.pipe.Reset();
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.x, 256);  // error: pipe-race
    PipeBarrier<PIPE_ALL>();
    Add(tile, tile, tile, 256);
    Store(job.z[128], tile[128], 128);
}

KERNEL(buffer_used_after_reset) {
    TBuf<> old;
    job.pipe.InitBuffer(old, 1024);
    if (faulty) job.pipe.Reset();  // other
    DoAll(job);
    old.Get<float>();  // warning: queue-misuse
}

KERNEL(second_pipe_while_the_first_lives) {
    Input queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    if (faulty) TPipe().Init();  // other
    DoAll(job);
    queue.AllocTensor<float>();  // warning: queue-misuse
}

KERNEL(length_past_the_buffer) {
    TBuf<> buffer;
    job.pipe.InitBuffer(buffer, 1024);
    buffer.GetWithOffset<float>(faulty ? 256 : 248, 32);  // warning: out-of-bounds
    DoAll(job);
}

KERNEL(freed_buffers_hold_event_ids) {
    Input queues[5];
    for (Input& queue : queues) {
        job.pipe.InitBuffer(queue, 2, 32);
        for (int32_t turn = 0; turn < 2; turn++) queue.FreeTensor(queue.AllocTensor<float>());  // warning: capacity
        if (!faulty) queue.FreeAllEvent();
    }
    DoAll(job);
}

KERNEL(literal_id_that_a_queue_holds) {
    Input queue;
    job.pipe.InitBuffer(queue, 1, 32);
    queue.EnQue(queue.AllocTensor<float>());  // other
    TEventID id = faulty ? EVENT_ID0 : job.pipe.FetchEventID(HardEvent::MTE2_V);
    SetFlag<HardEvent::MTE2_V>(id);  // warning: deadlock
    WaitFlag<HardEvent::MTE2_V>(id);
    queue.FreeTensor(queue.DeQue<float>());
    DoAll(job);
}

KERNEL(queue_takes_an_id_that_was_only_fetched) {
    Input queue;
    job.pipe.InitBuffer(queue, 1, 32);
    TEventID id = faulty ? job.pipe.FetchEventID(HardEvent::V_MTE2) : job.pipe.AllocEventID<HardEvent::V_MTE2>();
    SetFlag<HardEvent::V_MTE2>(id);  // other
    queue.FreeTensor(queue.AllocTensor<float>());  // warning: deadlock
    WaitFlag<HardEvent::V_MTE2>(id);
    DoAll(job);
}

KERNEL(allocated_beside_the_cycle_and_never_freed) {
    Input queue;
    queue.FreeTensor(Fetch(job, queue));
    LocalTensor<float> extra = queue.AllocTensor<float>();  // warning: queue-misuse
    if (!faulty) queue.FreeTensor(extra);
    DoAll(job);
}

KERNEL(queue_of_depth_0_waits_for_the_tensor_it_is_given) {
    TQue<TPosition::VECIN, 0> queue;
    job.pipe.InitBuffer(queue, 2, 512);
    LocalTensor<float> halves[2], result = job.Buffer(256);
    for (int32_t half = 0; half < 2; half++) {
        queue.AllocTensor(halves[half]);
        DataCopy(halves[half], job.x[128 * half], 128);
        if (!faulty || half == 0) queue.EnQue(halves[half]);
    }
    for (int32_t half : {1, 0}) {
        queue.DeQue(halves[half]);  // error: deadlock
        Add(result[128 * half], halves[half], halves[half], 128);
        queue.FreeTensor(halves[half]);
    }
    Store(job.z, result, 256);
}

KERNEL(queue_at_veccalc_orders_only_the_copies) {
    TQue<TPosition::VECCALC, 1> queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    LocalTensor<float> tile = queue.AllocTensor<float>(), result = job.Buffer(256);
    DataCopy(tile, job.x, 256);
    queue.EnQue(tile);
    DataCopy(job.workspace, queue.DeQue<float>(), 256);
    if (!faulty) Sync<HardEvent::MTE2_V>();
    Add(result, tile, tile, 256);  // error: pipe-race
    queue.FreeTensor(tile);
    Store(job.z, result, 256);
}

KERNEL(init_output_does_not_wait) {
    LocalTensor<float> zeros = job.Buffer(256), tile = Doubled(job, 0, 256);
    InitOutput(job.workspace, 128, 0.0f);
    InitOutput(job.workspace[128], 128, 0.0f);
    if (!faulty) Sync<HardEvent::MTE3_MTE2>();
    DataCopy(zeros, job.workspace, 256);  // error: pipe-race
    Sync<HardEvent::MTE2_V>();
    Add(tile, tile, zeros, 256);
    Store(job.z, tile, 256);
}

KERNEL(buffer_lies_on_the_scratch_of_a_fill) {
    InitGlobalMemory(job.workspace, 256, 0.0f);
    if (!faulty) Sync<HardEvent::MTE3_MTE2>();
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.x, 256);  // error: pipe-race
    PipeBarrier<PIPE_ALL>();
    Add(tile, tile, tile, 256);
    Store(job.z, tile, 256);
}

KERNEL(fill_with_no_free_ub) {
    DoAll(job);
    job.Buffer((192 * 1024 - 1024 - (faulty ? 0 : 32)) / 4);
    InitOutput(job.workspace, 256, 0.0f);  // error: capacity
}

KERNEL(racing_fill_changes_no_byte) {
    LocalTensor<float> ones = job.Buffer(64);
    Duplicate(ones, 1.0f, 64);
    Sync<HardEvent::V_MTE3>();
    if (faulty) Duplicate(ones, 1.0f, 64);
    DataCopy(job.workspace, ones, 64);  // warning: pipe-race
    DoAll(job);
}

KERNEL(racing_copy_brings_the_same_data) {
    LocalTensor<float> tile = Load(job, 0, 256), result = job.Buffer(256);
    Add(result, tile, tile, 256);
    if (!faulty) Sync<HardEvent::V_MTE2>();
    PipeBarrier<PIPE_MTE2>();
    DataCopy(tile, job.x, 256);  // warning: pipe-race
    Store(job.z, result, 256);
}

KERNEL(output_tensor_read_after_free) {
    Output queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    LocalTensor<float> copy = queue.AllocTensor<float>(), result = job.Buffer(256);
    Adds(copy, Load(job, 0, 256), 0.0f, 256);
    if (faulty) queue.FreeTensor(copy);  // other
    Add(result, copy, copy, 256);  // warning: use-after-free
    if (!faulty) queue.FreeTensor(copy);
    Store(job.z, result, 256);
}

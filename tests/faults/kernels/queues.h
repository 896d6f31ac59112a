// The life of a queue's tensors.

using Input = TQue<TPosition::VECIN, 1>;

inline LocalTensor<float> Fetch(Job& job, Input& queue) {
    job.pipe.InitBuffer(queue, 2, 1024);
    LocalTensor<float> tile = queue.AllocTensor<float>();
    DataCopy(tile, job.x, 256);
    queue.EnQue(tile);
    return queue.DeQue<float>();
}

KERNEL(used_after_free) {
    Input queue;
    LocalTensor<float> tile = Fetch(job, queue), result = job.Buffer(256);
    if (faulty) queue.FreeTensor(tile);  // other
    Add(result, tile, tile, 256);  // error: use-after-free
    if (!faulty) queue.FreeTensor(tile);
    Store(job.z, result, 256);
}

KERNEL(scalar_read_after_free) {
    Input queue;
    LocalTensor<float> tile = Fetch(job, queue);
    if (faulty) queue.FreeTensor(tile);  // other
    volatile float first = tile.GetValue(0);  // error: use-after-free
    if (!faulty) queue.FreeTensor(tile);
    DoAll(job);
}

KERNEL(freed_twice) {
    Input queue;
    LocalTensor<float> tile = Fetch(job, queue);
    queue.FreeTensor(tile);
    if (faulty) queue.FreeTensor(tile);  // error: queue-misuse
    DoAll(job);
}

KERNEL(freed_to_another_queue) {
    Input queue, other;
    LocalTensor<float> tile = Fetch(job, queue);
    other.FreeTensor(Fetch(job, other));
    (faulty ? other : queue).FreeTensor(tile);  // error: queue-misuse
    DoAll(job);
}

KERNEL(queue_deeper_than_declared) {
    Input queue;
    job.pipe.InitBuffer(queue, 2, 1024);
    queue.EnQue(queue.AllocTensor<float>());
    if (!faulty) queue.FreeTensor(queue.DeQue<float>());
    queue.EnQue(queue.AllocTensor<float>());  // error: queue-misuse
    while (queue.HasTensorInQue()) queue.FreeTensor(queue.DeQue<float>());
    DoAll(job);
}

KERNEL(left_in_the_queue) {
    Input queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    queue.EnQue(queue.AllocTensor<float>());  // warning: queue-misuse
    if (!faulty) queue.FreeTensor(queue.DeQue<float>());
    DoAll(job);
}

KERNEL(queue_without_memory) {
    Input queue;
    if (!faulty) job.pipe.InitBuffer(queue, 1, 1024);
    queue.FreeTensor(queue.AllocTensor<float>());  // error: queue-misuse
    DoAll(job);
}

KERNEL(buffer_without_memory_is_not_used) {
    TBuf<> spare;
    if (!faulty) job.pipe.InitBuffer(spare, 1024);
    spare.Get<float>();  // warning: queue-misuse
    DoAll(job);
}

KERNEL(buffer_without_memory_is_used) {
    TBuf<> result;
    if (!faulty) job.pipe.InitBuffer(result, 1024);
    LocalTensor<float> tile = result.Get<float>();
    Muls(tile, Load(job, 0, 256), 2.0f, 256);  // error: uninitialized
    Store(job.z, tile, 256);
}

KERNEL(never_freed) {
    Input queue;
    job.pipe.InitBuffer(queue, 2, 1024);
    for (int32_t turn = 0; turn < 3; turn++) {
        LocalTensor<float> tile = queue.AllocTensor<float>();  // error: deadlock
        if (!faulty) queue.FreeTensor(tile);
    }
    DoAll(job);
}

KERNEL(dequeue_without_enqueue) {
    Input queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    LocalTensor<float> tile = queue.AllocTensor<float>();
    if (!faulty) queue.EnQue(tile);
    queue.FreeTensor(queue.DeQue<float>());  // error: deadlock
    DoAll(job);
}

KERNEL(nine_tensors_at_one_position) {
    Input queues[9];
    for (int32_t i = 0; i < 8 + faulty; i++) job.pipe.InitBuffer(queues[i], 1, 1024);
    for (int32_t i = 0; i < 8 + faulty; i++) {
        queues[i].AllocTensor<float>();  // error: capacity
    }
    DoAll(job);
}

KERNEL(last_tensor_never_freed) {
    Input queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    queue.EnQue(queue.AllocTensor<float>());  // warning: queue-misuse
    LocalTensor<float> tile = queue.DeQue<float>();
    if (!faulty) queue.FreeTensor(tile);
    DoAll(job);
}

KERNEL(fifth_buffer_of_a_pool) {
    TBufPool<TPosition::VECCALC> pool;
    TBuf<> buffers[5];
    job.pipe.InitBufPool(pool, 1024);
    for (int32_t i = 0; i < 4 + faulty; i++) {
        pool.InitBuffer(buffers[i], 32);  // error: capacity
    }
    DoAll(job);
}

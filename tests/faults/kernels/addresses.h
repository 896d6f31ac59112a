// Bounds, alignment, capacity and overlap.

KERNEL(last_tile_read_at_full_size, length=200) {
    for (int32_t offset = 0; offset < job.length; offset += 128) {
        int32_t count = offset ? 72 : 128;
        LocalTensor<float> tile = job.Buffer(128);
        DataCopy(tile, job.x[offset], faulty ? 128 : count);  // warning: out-of-bounds
        Sync<HardEvent::MTE2_V>();
        Add(tile, tile, tile, count);
        Store(job.z[offset], tile, count);
    }
}

KERNEL(read_past_the_input_is_used) {
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.x[faulty ? 8 : 0], 256);  // error: out-of-bounds
    Sync<HardEvent::MTE2_V>();
    Add(tile, tile, tile, 256);
    Store(job.z, tile, 256);
}

KERNEL(last_tile_written_at_full_size, length=200) {
    LocalTensor<float> tile = job.Buffer(256);
    Duplicate(tile, 0.0f, 256);
    Muls(tile, Load(job, 0, 200), 2.0f, 200);
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.z, tile, faulty ? 256 : 200);  // error: out-of-bounds
}

KERNEL(scalar_store_into_the_padding, length=250) {
    LocalTensor<float> tile = Doubled(job, 0, 250);
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.z, tile, 256);  // a copy may use it
    PipeBarrier<PIPE_ALL>();
    if (faulty) job.z.SetValue(250, 0);  // warning: out-of-bounds
}

KERNEL(workspace_too_small) {
    LocalTensor<float> tile = Doubled(job, 0, 256);
    Store(job.z, tile, 256);
    DataCopy(job.workspace[faulty ? 1024 : 0], tile, 256);  // error: out-of-bounds
}

KERNEL(buffer_sized_in_elements) {
    TBuf<> result;
    job.pipe.InitBuffer(result, faulty ? 256 : 256 * sizeof(float));
    job.Buffer(256);
    Muls(result.Get<float>(), Load(job, 0, 256), 2.0f, 256);  // error: out-of-bounds
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.z, result.Get<float>(), faulty ? 64 : 256);
}

KERNEL(repeat_stride_in_elements) {
    LocalTensor<float> source = Load(job, 0, 256), result = job.Buffer(256);
    Muls(result, source, 2.0f, 64, 4, {1, 1, 8, uint8_t(faulty ? 64 : 8)});  // error: out-of-bounds
    Store(job.z, result, 256);
}

KERNEL(scalar_store_past_the_output) {
    for (int32_t i = 0; i < job.length + faulty; i++) {
        job.z.SetValue(i, 2 * job.x.GetValue(i % 256));  // error: out-of-bounds
    }
}

KERNEL(raw_load_past_the_input) {
    __gm__ float* x = job.x.GetPhyAddr();
    for (int32_t i = 0; i < job.length; i++) {
        float value = x[i + faulty];  // error: out-of-bounds
        job.z.SetValue(i, 2 * value);
    }
}

KERNEL(raw_pointer_jumps_into_the_next_buffer) {
    auto* counts = (__ubuf__ int32_t*)job.Buffer(8).GetPhyAddr();
    job.Buffer(64);
    counts[faulty ? 40 : 4] = 1;  // warning: out-of-bounds
    DoAll(job);
}

KERNEL(scalar_store_past_a_buffer) {
    LocalTensor<float> notes = job.Buffer(8);
    job.Buffer(8);
    notes.SetValue(faulty ? 8 : 7, 1.0f);  // error: out-of-bounds
    DoAll(job);
}

KERNEL(size_that_was_never_given) {
    GlobalTensor<float> x;
    x.SetGlobalBuffer(job.x.GetPhyAddr());
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, x, faulty ? x.GetSize() : job.length);
    Sync<HardEvent::MTE2_V>();
    Add(tile, tile, tile, 256);  // error: uninitialized
    Store(job.z, tile, 256);
}

KERNEL(vector_operand_off_a_block) {
    LocalTensor<float> tile = Load(job, 0, 256);
    int32_t split = faulty ? 100 : 104;
    Muls(tile, tile, 2.0f, split);
    Muls(tile[split], tile[split], 2.0f, 256 - split);  // error: misaligned
    Store(job.z, tile, 256);
}

KERNEL(padded_copy_from_off_a_block) {
    LocalTensor<float> tile = Doubled(job, 0, 256);
    int32_t split = faulty ? 100 : 104;
    Store(job.z, tile, split);
    DataCopyPad(job.z[split], tile[split], Floats(256 - split));  // error: misaligned
}

KERNEL(raw_load_off_its_size) {
    auto* bytes = (__gm__ uint8_t*)job.x.GetPhyAddr();
    volatile float first = *(__gm__ float*)(bytes + (faulty ? 1 : 4));  // error: misaligned
    DoAll(job);
}

KERNEL(ub_overfilled) {
    TQue<TPosition::VECIN, 1> queue;
    job.pipe.InitBuffer(queue, 2, faulty ? 100 * 1024 : 1024);  // error: capacity
    DoAll(job);
}

KERNEL(ub_nearly_full_under_select) {
    LocalTensor<float> source = Load(job, 0, 256), picked = job.Buffer(256), mask = job.Buffer(8);
    job.Buffer(faulty ? 46 * 1024 - 520 : 8);
    LocalTensor<float> result = job.Buffer(256);
    Muls(result, source, 2.0f, 256);
    Duplicate(mask, 0.0f, 8);
    Select(picked, mask.ReinterpretCast<uint8_t>(), source, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 256);  // error: capacity
    Store(job.z, result, 256);
}

KERNEL(repeat_reads_what_the_last_wrote) {
    LocalTensor<float> tile = job.Buffer(512);
    DataCopy(tile, job.x, 256);
    Sync<HardEvent::MTE2_V>();
    LocalTensor<float> result = tile[faulty ? 64 : 256];
    Muls(result, tile, 2.0f, 256);  // error: invalid-argument
    Store(job.z, result, 256);
}

KERNEL(masked_repeat_reads_what_the_last_wrote) {
    LocalTensor<float> tile = job.Buffer(512);
    DataCopy(tile, job.x, 256);
    Sync<HardEvent::MTE2_V>();
    LocalTensor<float> result = tile[faulty ? 64 : 256];
    Muls(result, tile, 2.0f, 64, 4, {1, 1, 8, 8});  // error: invalid-argument
    Store(job.z, result, 256);
}

KERNEL(widening_cast_in_place) {
    LocalTensor<float> source = Load(job, 0, 256), result = job.Buffer(256);
    LocalTensor<half> narrow = (faulty ? result : source).ReinterpretCast<half>();
    Cast(narrow, source, RoundMode::CAST_NONE, 256);
    Cast(result, narrow, RoundMode::CAST_NONE, 256);  // error: invalid-argument
    Add(result, result, result, 256);
    Store(job.z, result, 256);
}

KERNEL(too_many_pieces) {
    uint16_t pieces = faulty ? 4096 : 4095;
    DataCopyPad(job.Buffer(4096 * 8).ReinterpretCast<uint8_t>(), job.workspace.ReinterpretCast<uint8_t>(), {pieces, 1, 0, 0, 0}, {});  // error: invalid-argument
    DoAll(job);
}

KERNEL(padding_longer_than_a_block) {
    DataCopyPad(job.Buffer(64), job.x, Floats(4), {true, 0, uint8_t(faulty ? 12 : 4), 0});  // error: invalid-argument
    DoAll(job);
}

KERNEL(type_that_the_chip_lacks) {
    LocalTensor<float> spare = Load(job, 0, 64);
    auto short_floats = spare.ReinterpretCast<bfloat16_t>();
    if (faulty) Add(short_floats, short_floats, short_floats, 128);  // error: invalid-argument
    DoAll(job);
}

KERNEL(division_by_an_unset_field) {
    int32_t tiles = faulty ? 0 : 1;
    int32_t count = job.length / tiles;  // error: crash
    Store(job.z, Doubled(job, 0, count), count);
}

KERNEL(index_past_a_local_array) {
    int32_t shape[4] = {8, 4, 4, 2}, count = 1;
    for (int32_t axis = 0; axis < 4 + faulty; axis++) {
        count |= shape[axis];  // warning: out-of-bounds
    }
    DoAll(job);
}

KERNEL(store_past_a_member_array) {
    struct { int32_t from[4], to[4], spare; } copy = {};
    for (int32_t axis = 0; axis < 4 + faulty; axis++) {
        copy.to[axis] = copy.from[axis];  // error: out-of-bounds
    }
    DoAll(job);
}

#define PUT(array, index, value) ((array)[index] = (value))
KERNEL(store_through_a_macro_past_the_last_member) {
    struct Shape { int32_t rank, sizes[4]; } shapes[2] = {}, *shape = shapes;
    if (faulty)    /* the preprocessor moves this */    PUT(shape->sizes, 3 + faulty, 1);  // error: out-of-bounds
    DoAll(job);
}

#define ODD(value) ((value) | 1)
KERNEL(load_through_a_macro_past_an_array) {
    int32_t sizes[4] = {}, odd[8];
    odd[4]   =   ODD(sizes[3 + faulty]);  // warning: out-of-bounds
    DoAll(job);
}

KERNEL(rows_moved_up_within_one_buffer) {
    LocalTensor<float> tile = job.Buffer(512);
    Muls(tile, Load(job, 0, 256), 2.0f, 256);
    LocalTensor<float> moved = tile[faulty ? 8 : 256];
    DataCopy(moved, tile, DataCopyParams(1, 32, 0, 0));  // error: invalid-argument
    Store(job.z, moved, 256);
}

KERNEL(blocks_filled_over_their_own_source) {
    LocalTensor<float> sums = Load(job, 0, 256);
    Brcb(faulty ? sums : job.Buffer(256), sums, 4, {1, 8});  // error: invalid-argument
    DoAll(job);
}

KERNEL(broadcast_along_the_other_axis) {
    LocalTensor<float> column = Load(job, 0, 16), matrix = job.Buffer(256);
    uint32_t to[] = {16, 16}, from[] = {16, 1};
    if (faulty) Broadcast<float, 2, 0>(matrix, column, to, from);  // error: invalid-argument
    else Broadcast<float, 2, 1>(matrix, column, to, from);
    DoAll(job);
}

KERNEL(scratch_space_is_the_result) {
    LocalTensor<float> result = job.Buffer(256), scratch = faulty ? result : job.Buffer(256);
    Tanh(result, Load(job, 0, 256), scratch.ReinterpretCast<uint8_t>(), 256);  // warning: invalid-argument
    DoAll(job);
}

KERNEL(vector_call_on_l1) {
    TBuf<TPosition::A1> elsewhere;
    job.pipe.InitBuffer(elsewhere, 1024);
    Duplicate(faulty ? elsewhere.Get<float>() : job.Buffer(256), 0.0f, 256);  // error: invalid-argument
    DoAll(job);
}

KERNEL(input_used_as_scratch_space) {
    LocalTensor<float> tile = Doubled(job, 0, 256);
    Store(job.z, tile, 256);
    DataCopy(faulty ? job.x : job.workspace, tile, 256);  // error: invalid-argument
}

KERNEL(scalar_store_into_an_input) {
    DoAll(job);
    PipeBarrier<PIPE_ALL>();
    (faulty ? job.x : job.workspace).SetValue(200, 0.0f);  // error: invalid-argument
}

KERNEL(input_rewritten_with_its_own_values) {
    LocalTensor<float> tile = Load(job, 0, 256);
    DoAll(job);
    PipeBarrier<PIPE_ALL>();
    if (faulty) DataCopy(job.x, tile, 256);  // warning: invalid-argument
}

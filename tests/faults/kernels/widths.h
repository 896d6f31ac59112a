// Numbers that do not fit their type, and lengths that do not fit a block.

KERNEL(offset_overflows_32_bits) {
    int32_t row = 70000, width = 40000;
    int64_t offset = faulty ? row * width : int64_t(row) * width;  // error: truncation
    DoAll(job);
}

KERNEL(sum_of_offsets_overflows) {
    int32_t start = 2000000000, step = faulty ? 200000000 : 100000000;
    start += step;  // error: truncation
    DoAll(job);
}

KERNEL(unsigned_offset_wraps_below_zero) {
    uint32_t offset = job.length - (faulty ? 264u : 256u);
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.x[offset], 256);  // error: truncation
    Sync<HardEvent::MTE2_V>();
    Add(tile, tile, tile, 256);
    Store(job.z, tile, 256);
}

KERNEL(repeat_count_of_256) {
    LocalTensor<float> large = job.Buffer(256 * 64);
    int32_t repeats = faulty ? 256 : 255;
    Muls(large, large, 2.0f, 64, repeats, {1, 1, 8, 8});  // error: truncation
    DoAll(job);
}

KERNEL(gap_wider_than_its_field) {
    DataCopyParams params(1, 1, 0, 0);
    int32_t gap = faulty ? 70000 : 7000;
    params.srcStride = gap;  // error: truncation
    DataCopy(job.Buffer(8), job.x, params);
    DoAll(job);
}

KERNEL(part_block_copied_in, length=250) {
    LocalTensor<float> tile = job.Buffer(256);
    if (faulty) DataCopy(tile, job.x, 250);  // error: truncation
    else DataCopyPad(tile, job.x, Floats(250), {});
    Sync<HardEvent::MTE2_V>();
    Add(tile, tile, tile, 250);
    Store(job.z, tile, 250);
}

KERNEL(part_block_copied_out, length=250) {
    LocalTensor<float> tile = Doubled(job, 0, 250);
    Sync<HardEvent::V_MTE3>();
    if (faulty) DataCopy(job.z, tile, 250);  // error: truncation
    else DataCopyPad(job.z, tile, Floats(250));
}

KERNEL(dropped_tail_is_moved_separately, length=250) {
    LocalTensor<float> tile = Doubled(job, 0, 250);
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.z, tile, faulty ? 250 : 248);  // warning: truncation
    DataCopyPad(job.z[248], tile[248], Floats(2));
}

KERNEL(unsigned_offset_wraps_past_32_bits, cores=4) {
    uint32_t width = 1 << 24, row = 128 * job.core;
    uint64_t start = faulty ? row * width : uint64_t(row) * width;
    LocalTensor<float> tile = Doubled(job, 64 * job.core, 64);
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.z[start / width / 2], tile, 64);  // error: core-race
}

KERNEL(mask_built_in_32_bits) {
    int32_t lanes = 40;
    uint64_t mask = faulty ? (1 << lanes) - 1 : (1ULL << lanes) - 1;  // warning: truncation
    DoAll(job);
}

// Values that nothing wrote. Each mended twin still computes on some, and drops them.

KERNEL(ring_buffer_never_cleared) {
    LocalTensor<float> ring = job.Buffer(320), source = Load(job, 0, 256);
    if (!faulty) Duplicate(ring, 0.0f, 256);
    Add(ring, ring, source, 256);  // error: uninitialized
    Muls(ring, ring, 2.0f, 320);
    Store(job.z, ring, 256);
}

KERNEL(floats_cleared_by_subtraction) {
    LocalTensor<float> sum = job.Buffer(256);
    LocalTensor<int32_t> words = sum.ReinterpretCast<int32_t>();
    if (faulty) Sub(sum, sum, sum, 256);  // error: uninitialized
    else Sub(words, words, words, 256);
    Axpy(sum, Load(job, 0, 256), 2.0f, 256);
    Store(job.z, sum, 256);
}

KERNEL(unwritten_bits_survive_a_mask) {
    LocalTensor<float> sum = job.Buffer(256);
    LocalTensor<uint16_t> halves = sum.ReinterpretCast<uint16_t>(), mask = job.Buffer(256).ReinterpretCast<uint16_t>();
    Duplicate<uint16_t>(mask, faulty, 512);
    And(halves, halves, mask, 512);  // error: uninitialized
    Axpy(sum, Load(job, 0, 256), 2.0f, 256);
    Store(job.z, sum, 256);
}

KERNEL(tail_of_length_zero) {
    LocalTensor<float> tile = job.Buffer(256);
    int32_t tail = faulty ? job.length % 128 : job.length - 128;
    DataCopy(tile, job.x, 128);
    DataCopy(tile[128], job.x[128], tail);
    Sync<HardEvent::MTE2_V>();
    Add(tile, tile, tile, 256);  // error: uninitialized
    Store(job.z, tile, 256);
}

KERNEL(repeat_stride_rounded_down, length=192) {
    LocalTensor<float> source = Load(job, 0, 192), result = job.Buffer(192);
    uint8_t stride = faulty ? 96 / 64 * 8 : 96 / 8;
    Muls(result, source, 2.0f, 64, 2, {1, 1, stride, stride});
    Muls(result[64], source[64], 2.0f, 32, 2, {1, 1, stride, stride});
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.z, result, 192);  // error: uninitialized
}

KERNEL(mask_of_half_the_lanes) {
    LocalTensor<float> source = Load(job, 0, 256), result = job.Buffer(256);
    Muls(result, source, 2.0f, faulty ? 32 : 64, 4, {1, 1, 8, 8});
    Sync<HardEvent::V_MTE3>();
    DataCopy(job.z, result, 256);  // error: uninitialized
}

KERNEL(sum_over_the_padding, length=250) {
    LocalTensor<float> tile = job.Buffer(256), sum = job.Buffer(8);
    DataCopyPad(tile, job.x, Floats(250), {false, 0, 6, 0});  // error: uninitialized
    Sync<HardEvent::MTE2_V>();
    ReduceSum(sum, tile, job.Buffer(256), faulty ? 256 : 250);
    volatile float total = sum.GetValue(0);
    DoAll(job);
}

KERNEL(scalars_move_padding_into_the_output, length=250) {
    LocalTensor<float> tile = job.Buffer(256), moved = job.Buffer(256);
    DataCopyPad(tile, job.x, Floats(250), {false, 0, 6, 0});  // error: uninitialized
    Sync<HardEvent::MTE2_V>();
    for (int i = 0; i < 256; i++) moved.SetValue(faulty ? 255 - i : i, tile.GetValue(i));
    Add(moved, moved, moved, 256);
    Store(job.z, moved, 250);
}

KERNEL(moved_scalar_is_read_back) {
    LocalTensor<float> unset = job.Buffer(8), moved = job.Buffer(8);
    moved.SetValue(0, unset.GetValue(0));  // error: uninitialized
    volatile float value = faulty ? moved.GetValue(0) : 0;
    DoAll(job);
}

KERNEL(scalar_read_before_any_write) {
    LocalTensor<float> counts = job.Buffer(8);
    if (!faulty) counts.SetValue(3, 0.0f);
    counts.SetValue(3, counts.GetValue(3) + 1);  // error: uninitialized
    DoAll(job);
}

KERNEL(raw_read_before_any_write) {
    auto* counts = (__ubuf__ float*)job.Buffer(8).GetPhyAddr();
    for (int32_t i = 0; i < 8 - faulty; i++) counts[i] = 0;
    for (int32_t i = 0; i < 8; i++) {
        counts[i] += 1;  // error: uninitialized
    }
    DoAll(job);
}

KERNEL(gather_offsets_half_filled) {
    LocalTensor<float> source = Doubled(job, 0, 256), result = job.Buffer(256);
    LocalTensor<uint32_t> offsets = job.Buffer(256).ReinterpretCast<uint32_t>();
    for (int32_t i = 0; i < (faulty ? 128 : 256); i++) offsets.SetValue(i, 4 * i);
    Gather(result, source, offsets, 0, 256);  // error: uninitialized
    Store(job.z, result, 256);
}

KERNEL(select_picks_the_unwritten_side, length=250) {
    LocalTensor<float> source = job.Buffer(256), unwritten = job.Buffer(256), result = job.Buffer(256);
    LocalTensor<uint8_t> mask = job.Buffer(8).ReinterpretCast<uint8_t>();
    Muls(source, Load(job, 0, 250), 2.0f, 250);
    CompareScalar(mask, source, faulty ? 100.0f : -1.0f, CMPMODE::GT, 256);
    Select(result, mask, source, unwritten, SELMODE::VSEL_TENSOR_TENSOR_MODE, 256);  // error: uninitialized
    Store(job.z, result, 250);
}

KERNEL(atomic_add_into_a_fresh_workspace) {
    LocalTensor<float> source = Load(job, 0, 256), sum = job.Buffer(256);
    Duplicate(sum, 0.0f, 256);
    Store(job.workspace[faulty ? 256 : 0], sum, 256);
    PipeBarrier<PIPE_MTE3>();
    SetAtomicAdd<float>();
    for (int32_t turn = 0; turn < 2; turn++) {
        DataCopy(job.workspace, source, 256);  // error: uninitialized
    }
    SetAtomicNone();
    Sync<HardEvent::MTE3_MTE2>();
    DataCopy(sum, job.workspace, 256);
    Sync<HardEvent::MTE2_MTE3>();
    DataCopy(job.z, sum, 256);
}

KERNEL(atomic_add_into_a_fresh_output) {
    LocalTensor<float> source = Load(job, 0, 256);
    if (!faulty) Store(job.z, source, 256);
    PipeBarrier<PIPE_ALL>();
    SetAtomicAdd<float>();
    for (int32_t turn = 0; turn < 1 + faulty; turn++) {
        DataCopy(job.z, source, 256);  // error: uninitialized
    }
    SetAtomicNone();
}

KERNEL(scalar_sum_in_a_fresh_output) {
    for (int32_t i = 0; i < 256; i++) {
        if (!faulty) job.z.SetValue(i, 0.0f);
        float earlier = job.z.GetValue(i);  // error: uninitialized
        job.z.SetValue(i, earlier + 2 * job.x.GetValue(i));
    }
}

// Mended, it still reads the output, but uses none of it.
KERNEL(fresh_output_read_and_added_to) {
    LocalTensor<float> earlier = job.Buffer(256);
    DataCopy(earlier, job.z, 256);  // error: uninitialized
    LocalTensor<float> tile = Doubled(job, 0, 256);
    if (faulty) Add(tile, tile, earlier, 256);
    Store(job.z, tile, 256);
}

KERNEL(spilled_padding_left_in_the_output) {
    LocalTensor<float> head = job.Buffer(104), rest = Doubled(job, 100, 156);
    Muls(head, Load(job, 0, 100), 2.0f, 100);
    if (faulty) Store(job.z[100], rest, 156);
    PipeBarrier<PIPE_ALL>();
    DataCopy(job.z, head, 104);  // error: uninitialized
    PipeBarrier<PIPE_MTE3>();
    if (!faulty) Store(job.z[100], rest, 156);
}

KERNEL(source_needed_after_it_was_lent) {
    LocalTensor<float> source = Doubled(job, 0, 256), sines = job.Buffer(256);
    if (faulty) Sin<float, true>(sines, source, 256);  // error: uninitialized
    else Sin<float, false>(sines, source, 256);
    Store(job.z, source, 256);
}

KERNEL(source_needed_after_a_series_worked_in_it) {
    LocalTensor<float> source = Doubled(job, 0, 256), powers = job.Buffer(256);
    if (faulty) Exp<float, 10, true>(powers, source, 256);  // error: uninitialized
    else Exp<float, 10, false>(powers, source, 256);
    Store(job.z, source, 256);
}

KERNEL(rows_needed_after_their_sum_worked_in_them) {
    LocalTensor<float> rows = Doubled(job, 0, 256), sums = job.Buffer(8);
    uint32_t shape[] = {4, 64};
    if (faulty) ReduceSum<float, Pattern::Reduce::AR, true>(sums, rows, shape, true);  // error: uninitialized
    else ReduceSum<float, Pattern::Reduce::AR, false>(sums, rows, shape, true);
    Store(job.z, rows, 256);
}

KERNEL(padded_byte_mask_used_twice) {
    LocalTensor<float> source = Doubled(job, 0, 256), result = job.Buffer(256), zeros = job.Buffer(128);
    LocalTensor<uint8_t> mask = zeros.ReinterpretCast<uint8_t>(), scratch = job.Buffer(256).ReinterpretCast<uint8_t>();
    Duplicate(zeros, 0.0f, 128);
    if (faulty) SelectWithBytesMask(result, source, 0.0f, mask, scratch, {8, 32, 64});  // error: uninitialized
    else SelectWithBytesMask<float, uint8_t, false>(result, source, 0.0f, mask, scratch, {8, 32, 64});
    SelectWithBytesMask(result, source, 0.0f, mask, scratch, {8, 32, 64});
    Store(job.z, result, 256);
}

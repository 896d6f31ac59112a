// Bounds, alignment, capacity, overlap, types and arbitrary values, on the 910B.
#include "follow.h"

// advice: Check the offset and the length, above all for the last tile and the last core.
FOLLOW(last_tile_at_full_size, length=200) {
    for (int32_t offset = 0; offset < 200; offset += 128) {
        int32_t count = way && offset ? 72 : 128;
        Store(job.z[offset], Doubled(job, offset, count), count);
    }
}
// advice: Give InitBuffer the size in bytes of the largest use, or shorten this one.
FOLLOW(buffer_too_short, ways=2) {
    LocalTensor<float> source = Load(job, 0, 256), result = job.Buffer(way == 1 ? 256 : 64);
    int32_t count = way == 2 ? 64 : 256;
    for (int32_t offset = 0; offset < 256; offset += count) {
        Muls(result, source[offset], 2.0f, count);
        Store(job.z[offset], result, count), Wait();
    }
}
// advice: Check the index, or give InitBuffer the size in bytes of the largest use.
FOLLOW(element_past_its_buffer, ways=2) {
    LocalTensor<float> factors = job.Buffer(way == 2 ? 9 : 8);
    int32_t last = way == 1 ? 7 : 8;
    factors(last) = 2;
    Scale(job, factors(last));
}
// advice: Check the loop's bound, or give InitBuffer the size in bytes of the largest use.
FOLLOW(pointer_walks_on, ways=2) {
    LocalTensor<float> factors = job.Buffer(way == 2 ? 9 : 8), next = job.Buffer(8);
    __ubuf__ float* each = (__ubuf__ float*)factors.GetPhyAddr();
    for (int32_t i = 0; i < (way == 1 ? 8 : 9); i++) each[i] = 2;
    Scale(job, each[7]);
}
// advice: Check the index, or make the array longer.
FOLLOW(store_past_an_array, ways=2) {
    struct { float few[4], spare; } a;
    struct { float more[5]; } b;
    int32_t last = way == 1 ? 3 : 4;
    if (way == 2) b.more[last] = 2;
    else a.few[last] = 2;
    Scale(job, way == 2 ? b.more[last] : a.few[last]);
}
// advice: Check the index, above all for the last core.
FOLLOW(scalar_load_before_the_start) {
    int32_t first = 0;
    for (int32_t i = 0; i < 256; i++) job.z.SetValue(i, 2 * job.x.GetPhyAddr()[first + i - !way]);
}
// advice: Give the length in elements and the offset in bytes, within what InitBuffer was given.
FOLLOW(length_in_bytes) {
    TBuf<> buffer;
    job.pipe.InitBuffer(buffer, 32 + 1024);
    LocalTensor<float> result = buffer.GetWithOffset<float>(way ? 256 : 1024, 32);
    Muls(result, Load(job, 0, 256), 2.0f, 256);
    Store(job.z, result, 256);
}
// advice: Call SetGlobalBuffer first, and test optional inputs for nullptr.
FOLLOW(tensor_without_an_address) {
    GlobalTensor<float> z;
    if (way) z.SetGlobalBuffer(job.z.GetPhyAddr());
    Store(z, Doubled(job, 0, 256), 256);
}
// advice: Check the offset given to SetGlobalBuffer.
FOLLOW(address_far_away) {
    GlobalTensor<float> z;
    z.SetGlobalBuffer(job.z.GetPhyAddr() + (way ? 0 : 1LL << 42));
    Store(z, Doubled(job, 0, 256), 256);
}
// advice: Assign it from AllocTensor, DeQue or Get first.
FOLLOW(tensor_without_memory, ways=3) {
    TQue<TPosition::VECOUT, 1> queue;
    job.pipe.InitBuffer(queue, 1, 1024);
    LocalTensor<float> result;
    if (way == 1) result = queue.AllocTensor<float>();
    if (way == 2) queue.EnQue(queue.AllocTensor<float>()), result = queue.DeQue<float>();
    if (way == 3) result = job.Buffer(256);
    Muls(result, Load(job, 0, 256), 2.0f, 256);
    Store(job.z, result, 256);
    if (way < 3) queue.FreeTensor(result);
}
// advice: Put __ubuf__ into the pointer's type and into the cast.
FOLLOW(plain_pointer_into_ub) {
    LocalTensor<float> factor = job.Buffer(8);
    float* plain = reinterpret_cast<float*>(factor.GetPhyAddr());
    __ubuf__ float* sound = reinterpret_cast<__ubuf__ float*>(factor.GetPhyAddr());
    if (!way) plain[0] = 2;
    else sound[0] = 2;
    Scale(job, factor.GetValue(0));
}

// advice: Pad each row or part of the buffer to a multiple of 32 bytes.
FOLLOW(rows_of_25, length=100) {
    int32_t pitch = way ? 32 : 25;
    LocalTensor<float> rows = job.Buffer(128);
    for (int32_t row = 0; row < 4; row++) {
        DataCopyPad(rows[row * pitch], job.x[row * 25], Floats(25), {}), Wait();
        Muls(rows[row * pitch], rows[row * pitch], 2.0f, 25);
        Store(job.z[row * 25], rows[row * pitch], 25);
    }
}
// advice: Add an offset in elements after casting the pointer, or pad the data before it.
FOLLOW(offset_before_the_cast, ways=2) {
    auto* bytes = (__gm__ uint8_t*)job.x.GetPhyAddr();
    auto* record = (__gm__ uint8_t*)job.workspace.GetPhyAddr();  // a tag of one byte, and a float
    if (way == 2) record[0] = 1, *(__gm__ float*)(record + 4) = 2;
    Scale(job, way == 0 ? *(__gm__ float*)(bytes + 1) : way == 1 ? *((__gm__ float*)bytes + 1) : *(__gm__ float*)(record + 4));
}
// advice: Offsets count bytes: multiply element indices by 4.
FOLLOW(gather_by_index) {
    LocalTensor<float> result = job.Buffer(256);
    LocalTensor<uint32_t> offsets = job.Buffer(256).ReinterpretCast<uint32_t>();
    for (int32_t i = 0; i < 256; i++) offsets.SetValue(i, way ? 4 * i : i);
    Gather(result, Doubled(job, 0, 256), offsets, 0, 256);
    Store(job.z, result, 256);
}

// advice: Shrink the largest buffers first: use smaller tiles, or fewer buffers in a queue.
FOLLOW(ub_overfilled, ways=2) {
    TQue<TPosition::VECOUT, 1> queue;
    job.pipe.InitBuffer(queue, way == 2 ? 1 : 2, (way == 1 ? 50 : 100) * 1024);
    LocalTensor<float> result = queue.AllocTensor<float>();
    Muls(result, Load(job, 0, 256), 2.0f, 256);
    Store(job.z, result, 256), queue.FreeTensor(result);
}
// advice: Put several tensors into one buffer.
FOLLOW(over_64_buffers) {
    LocalTensor<float> source = Load(job, 0, 256), all = job.Buffer(64 * 8);
    for (int32_t i = 0; i < 64; i++) {
        LocalTensor<float> part = way ? all[8 * i] : job.Buffer(8);
        if (i < 32) Muls(part, source[8 * i], 2.0f, 8), Store(job.z[8 * i], part, 8);
    }
}
template <uint32_t most> void FiveFromAPool(Job& job) {
    TBufPool<TPosition::VECCALC, most> pool;
    TBuf<> buffers[5];
    job.pipe.InitBufPool(pool, 5 * 1024);
    for (TBuf<>& each : buffers) pool.InitBuffer(each, 1024);
    Muls(buffers[4].Get<float>(), Load(job, 0, 256), 2.0f, 256);
    Store(job.z, buffers[4].Get<float>(), 256);
}
// advice: Raise the second template argument of its TBufPool, up to 16.
FOLLOW(fifth_buffer_of_a_pool) { way ? FiveFromAPool<16>(job) : FiveFromAPool<4>(job); }
// advice: Keep all buffers within 184 KiB.
FOLLOW(buffer_under_the_scratch_of_select) {
    LocalTensor<float> source = Doubled(job, 0, 256), mask = job.Buffer(8);
    job.Buffer((way ? 184 : 185) * 256 - 520);
    LocalTensor<float> result = job.Buffer(256);
    Duplicate(mask.ReinterpretCast<int32_t>(), -1, 8);
    Select(result, mask.ReinterpretCast<uint8_t>(), source, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 256);
    Store(job.z, result, 256);
}
inline LocalTensor<float> Zeros(Job& job) {
    LocalTensor<float> zeros = job.Buffer(256);
    Duplicate(zeros, 0.0f, 256);
    return zeros;
}
// Stores 2x + sin(0).
inline void StoreWith(Job& job, const LocalTensor<float>& sines, const LocalTensor<float>& source) {
    Axpy(sines, source, 2.0f, 256);
    Store(job.z, sines, 256);
}
// advice: Leave more of UB free, or pass a sharedTmpBuffer.
FOLLOW(no_stack_for_the_library, ways=2) {
    LocalTensor<float> source = Load(job, 0, 256), zeros = Zeros(job), sines = job.Buffer(256);
    LocalTensor<float> rest = job.Buffer((way == 1 ? 180 : 189) * 256);
    if (way == 2) Sin(sines, zeros, rest.ReinterpretCast<uint8_t>(), 256);
    else Sin(sines, zeros, 256);
    StoreWith(job, sines, source);
}
// advice: Give sharedTmpBuffer a buffer of its own.
FOLLOW(scratch_on_the_result) {
    LocalTensor<float> sines = job.Buffer(1024), scratch = way ? job.Buffer(1024) : sines;
    Sin(sines, Zeros(job), scratch.ReinterpretCast<uint8_t>(), 256);
    StoreWith(job, sines, Load(job, 0, 256));
}
// advice: Leave some of UB free, or call it before InitBuffer, with PipeBarrier<PIPE_ALL>() after it.
FOLLOW(no_stack_for_a_fill, ways=2) {
    if (way == 2) InitOutput(job.z, 256, 0.0f), PipeBarrier<PIPE_ALL>();
    LocalTensor<float> tile = Doubled(job, 0, 256);
    job.Buffer((way == 1 ? 190 : 191) * 256);
    if (way < 2) InitOutput(job.z, 256, 0.0f), Wait();
    SetAtomicAdd<float>(), Store(job.z, tile, 256), SetAtomicNone();
}
template <typename Array> void ThroughAnArray(Job& job, Array& values) {
    values[39999] = 2;
    Scale(job, values[39999]);
}
inline void OnTheStack(Job& job) {
    float values[40000];
    ThroughAnArray(job, values);
}
// advice: Keep large arrays in a TBuf, and not in local variables.
FOLLOW(large_local_array) {
    if (!way) return OnTheStack(job);
    auto* values = (__ubuf__ float*)job.Buffer(40000).GetPhyAddr();
    ThroughAnArray(job, values);
}

// advice: Give the result a buffer of its own, or exactly the source's place.
FOLLOW(result_shifted_over_its_source, ways=2) {
    LocalTensor<float> tile = job.Buffer(320), result = way == 0 ? tile[64] : way == 1 ? job.Buffer(256) : tile;
    DataCopy(tile, job.x, 256), Wait();
    Muls(result, tile, 2.0f, 256);
    Store(job.z, result, 256);
}
// advice: Give the result a buffer of its own.
FOLLOW(library_call_in_place) {
    LocalTensor<float> zeros = Zeros(job), sines = way ? job.Buffer(256) : zeros;
    Sin(sines, zeros, 256);
    StoreWith(job, sines, Load(job, 0, 256));
}
// advice: Put the results at the source's start, or in a buffer of their own.
FOLLOW(sums_on_later_rows, ways=2) {
    LocalTensor<float> rows = Load(job, 0, 256), sums = way == 0 ? rows[128] : way == 1 ? rows : job.Buffer(8);
    WholeReduceSum(sums, rows, 64, 4, 1, 1, 8);
    Scale(job, 2 * (sums.GetValue(2) - sums.GetValue(1)) / (64 * 64));
}

// advice: Use one of the types that it has: int16, int32, float16, float32.
FOLLOW(add_of_bfloat16) {
    LocalTensor<float> tile = Load(job, 0, 256);
    LocalTensor<bfloat16_t> narrow = job.Buffer(128).ReinterpretCast<bfloat16_t>();
    Cast(narrow, tile, RoundMode::CAST_RINT, 256);
    if (!way) Add(narrow, narrow, narrow, 256);
    Cast(tile, narrow, RoundMode::CAST_NONE, 256);
    if (way) Add(tile, tile, tile, 256);
    Store(job.z, tile, 256);
}
// advice: Use one of the modes that it has: CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC.
FOLLOW(cast_without_a_rounding, ways=5) {
    RoundMode modes[] = {RoundMode::CAST_NONE, RoundMode::CAST_RINT, RoundMode::CAST_FLOOR, RoundMode::CAST_CEIL, RoundMode::CAST_ROUND, RoundMode::CAST_TRUNC};
    LocalTensor<float> tile = Doubled(job, 0, 256);
    Cast(tile.ReinterpretCast<int32_t>(), tile, modes[way], 256);
    Cast(tile, tile.ReinterpretCast<int32_t>(), RoundMode::CAST_NONE, 256);
    Store(job.z, tile, 256);
}
// advice: To keep the values, use DataCopy(dst, src, count), or use the source itself. Within one type, Cast only rounds to whole numbers.
FOLLOW(cast_within_one_type, ways=2) {
    LocalTensor<float> eighths = Load(job, 0, 256), wide = way == 2 ? eighths : job.Buffer(256);
    Muls(eighths, eighths, 0.125f, 256);
    if (way == 0) Cast(wide, eighths, RoundMode::CAST_NONE, 256);
    if (way == 1) DataCopy(wide, eighths, 256);
    Muls(wide, wide, 16.0f, 256);
    Store(job.z, wide, 256);
}
// advice: Call SetDeqScale(half(1.0)) first.
FOLLOW(int32_to_half) {
    LocalTensor<float> tile = Doubled(job, 0, 256);
    LocalTensor<half> narrow = job.Buffer(128).ReinterpretCast<half>();
    Cast(tile.ReinterpretCast<int32_t>(), tile, RoundMode::CAST_RINT, 256);
    if (way) SetDeqScale(half(1.0));
    Cast(narrow, tile.ReinterpretCast<int32_t>(), RoundMode::CAST_NONE, 256);
    Cast(tile, narrow, RoundMode::CAST_NONE, 256);
    Store(job.z, tile, 256);
}
// advice: ReinterpretCast the tensors to uint16_t, and count the mask in those.
FOLLOW(masked_or_of_words) {
    LocalTensor<int32_t> words = Doubled(job, 0, 256).ReinterpretCast<int32_t>(), result = job.Buffer(256).ReinterpretCast<int32_t>();
    LocalTensor<uint16_t> halves = words.ReinterpretCast<uint16_t>();
    if (way) Or(result.ReinterpretCast<uint16_t>(), halves, halves, 128, 4, {1, 1, 1, 8, 8, 8});
    else Or(result, words, words, 64, 4, {1, 1, 1, 8, 8, 8});
    Store(job.z, result.ReinterpretCast<float>(), 256);
}
// advice: Put the tensor in UB: at VECIN, VECOUT or VECCALC.
FOLLOW(vector_call_on_l1, ways=3) {
    TPosition places[] = {TPosition::A1, TPosition::VECIN, TPosition::VECOUT, TPosition::VECCALC};
    LocalTensor<float> result(places[way], 4096, 256);
    Muls(result, Load(job, 0, 256), 2.0f, 256);
    Store(job.z, result, 256);
}

// advice: Write every element first, as with Duplicate, or shorten the call to those that were written.
FOLLOW(sum_over_unwritten_elements, ways=2) {
    LocalTensor<float> terms = job.Buffer(64), sum = job.Buffer(8);
    if (way == 1) Duplicate(terms, 0.0f, 64);
    Duplicate(terms, 0.25f, 8);
    ReduceSum(sum, terms, job.Buffer(64), way == 2 ? 8 : 64);
    Scale(job, sum.GetValue(0));
}
// advice: Leave these elements out, or set isPad and a rightPadding that covers them.
FOLLOW(sum_over_the_filler, ways=2) {
    LocalTensor<float> terms = job.Buffer(8), sum = job.Buffer(8);
    DataCopyPad(terms, job.x, Floats(3), {way == 2, 0, 5, 0}), Wait();
    ReduceSum(sum, terms, job.Buffer(8), way == 1 ? 3 : 8);
    Scale(job, sum.GetValue(0) / 3);
}
// advice: Write these elements again before using them.
FOLLOW(values_kept_in_scratch_space) {
    LocalTensor<float> source = Load(job, 0, 256), kept = job.Buffer(1024), sines = job.Buffer(256);
    Adds(kept, source, 0.0f, 256);
    Sin(sines, Zeros(job), kept.ReinterpretCast<uint8_t>(), 256);
    if (way) Adds(kept, source, 0.0f, 256);
    StoreWith(job, sines, kept);
}
// advice: Set its isReuseSource or isReuseMask to false, or do not use that tensor again.
FOLLOW(source_needed_after_it_was_lent, ways=2) {
    LocalTensor<float> source = Doubled(job, 0, 256), sines = job.Buffer(256);
    way == 1 ? Sin<float, false>(sines, source, 256) : Sin<float, true>(sines, source, 256);
    Store(job.z, way == 2 ? Doubled(job, 0, 256) : source, 256);
}
// advice: The workspace starts with arbitrary contents: write or clear it before reading it.
FOLLOW(sum_in_a_fresh_workspace, ways=2) {
    LocalTensor<float> source = Load(job, 0, 256);
    if (way == 1) Store(job.workspace, source, 256);
    if (way == 2) InitOutput(job.workspace, 256, 0.0f);
    Wait(), SetAtomicAdd<float>();
    for (int32_t turn = way == 1; turn < 2; turn++) DataCopy(job.workspace, source, 256);
    SetAtomicNone(), Wait();
    DataCopy(source, job.workspace, 256), Wait();
    DataCopy(job.z, source, 256);
}
// advice: Give the variable a value where it is declared.
FOLLOW(unset_factor) {
    float unset, set = 2;
    Scale(job, way ? set : unset);
}

// advice: Use DataCopyPad, whose length counts bytes, or round the count up if the extra elements are spare.
FOLLOW(part_of_a_data_block, ways=2, length=250) {
    LocalTensor<float> tile = Doubled(job, 0, 250);
    Wait();
    if (way == 1) DataCopyPad(job.z, tile, DataCopyExtParams{1, 250 * sizeof(float), 0, 0, 0});
    else DataCopy(job.z, tile, way ? 256 : 250);
}
// advice: Round the count up to a multiple of 32 bytes, and leave room for the extra elements.
FOLLOW(part_of_a_data_block_within_ub, length=250) {
    LocalTensor<float> result = job.Buffer(256);
    DataCopy(result, Doubled(job, 0, 250), way ? 256 : 250);
    Store(job.z, result, 250);
}
// advice: blockLen counts bytes: multiply by sizeof(T).
FOLLOW(block_length_in_elements, length=250) {
    LocalTensor<float> tile = Doubled(job, 0, 250);
    Wait();
    DataCopyPad(job.z, tile, DataCopyExtParams{1, uint32_t(way ? 250 * sizeof(float) : 250), 0, 0, 0});
}
// advice: Split the copy into several.
FOLLOW(too_many_pieces, length=4096) {
    LocalTensor<float> spread = job.Buffer(8 * 4096);
    uint16_t pieces = way ? 2048 : 4096;
    for (int32_t at = 0; at < 4096; at += pieces) DataCopyPad(spread[8 * at], job.x[at], {pieces, 4, 0, 0, 0}, {});
    Wait(), Muls(spread, spread, 2.0f, 8 * 4096), Wait();
    for (int32_t at = 0; at < 4096; at += pieces) DataCopyPad(job.z[at], spread[8 * at], DataCopyExtParams{pieces, 4, 0, 0, 0});
}
// advice: Pad by at most 32 bytes, and fill the rest with Duplicate.
FOLLOW(long_padding) {
    LocalTensor<float> terms = job.Buffer(16), sum = job.Buffer(8);
    DataCopyPad(terms, job.x, Floats(4), {true, 0, uint8_t(way ? 4 : 12), 0.5f}), Wait();
    if (way) Duplicate(terms[8], 0.5f, 8);
    ReduceSum(sum, terms, job.Buffer(16), 16);
    Scale(job, sum.GetValue(0) / 8);
}
// advice: Round the count up to a multiple of 64, and size the buffers for it.
FOLLOW(compare_of_a_part_repeat, length=250) {
    LocalTensor<float> source = job.Buffer(256), result = job.Buffer(256);
    LocalTensor<uint8_t> mask = job.Buffer(8).ReinterpretCast<uint8_t>();
    Muls(source, Load(job, 0, 250), 2.0f, 250);
    CompareScalar(mask, source, 0.0f, CMPMODE::GT, way ? 256 : 250);
    Select(result, mask, source, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 250);
    Store(job.z, result, 250);
}
// advice: A mask counts the elements of one repeat; use more repeats for more elements.
FOLLOW(mask_of_all_elements) {
    LocalTensor<float> tile = Load(job, 0, 256);
    Muls(tile, tile, 2.0f, way ? 64 : 256, way ? 4 : 1, {1, 1, 8, 8});
    Store(job.z, tile, 256);
}
// advice: Give the count to SetVectorMask<T, MaskMode::COUNTER>, and call with isSetMask = false.
FOLLOW(mask_argument_in_counter_mode) {
    LocalTensor<float> tile = Load(job, 0, 256);
    SetMaskCount();
    if (way) SetVectorMask<float, MaskMode::COUNTER>(256), Muls<float, false>(tile, tile, 2.0f, MASK_PLACEHOLDER, 1, {1, 1, 8, 8});
    else Muls(tile, tile, 2.0f, 8, 1, {1, 1, 8, 8});
    SetMaskNorm(), ResetMask();
    Store(job.z, tile, 256);
}
// advice: Set dstBlkStride to 1.
FOLLOW(block_stride_of_zero) {
    LocalTensor<float> result = job.Buffer(256);
    UnaryRepeatParams strides;
    strides.dstBlkStride = way;
    Muls(result, Load(job, 0, 256), 2.0f, 64, 4, strides);
    Store(job.z, result, 256);
}

// advice: Split the work into several calls, or use a form with a wider parameter.
FOLLOW(repeats_of_256, ways=2, length=16384) {
    LocalTensor<float> tile = Load(job, 0, 16384);
    int32_t repeats = way ? 128 : 256;
    if (way == 2) Muls(tile, tile, 2.0f, 16384);
    else for (int32_t at = 0; at < 16384; at += 64 * repeats) Muls(tile[at], tile[at], 2.0f, 64, repeats, {1, 1, 8, 8});
    Store(job.z, tile, 16384);
}
// advice: Split the call into several of at most 255 repeats.
FOLLOW(gather_of_256_repeats, length=16384) {
    LocalTensor<float> source = Doubled(job, 0, 16384), result = job.Buffer(16384);
    LocalTensor<int32_t> offsets = result.ReinterpretCast<int32_t>();
    int32_t count = way ? 8192 : 16384;
    for (int32_t at = 0; at < 16384; at += count) {
        CreateVecIndex(offsets[at], at, count), Muls(offsets[at], offsets[at], 4, count);
        Gather(result[at], source, offsets[at].ReinterpretCast<uint32_t>(), 0, count);
    }
    Store(job.z, result, 16384);
}
// advice: Cast an operand to int64_t first, or use an unsigned type if it is meant to wrap.
FOLLOW(product_overflows, ways=2) {
    int32_t side = 65537;  // its square is 2**32 + 2**17 + 1
    if (way == 2) Scale(job, (uint32_t(side) * uint32_t(side)) >> 16);
    else Scale(job, (way ? int64_t(side) * side : side * side) >> 31);
}
// advice: Use uint64_t if it is meant to wrap.
FOLLOW(long_product_overflows) {
    int64_t side = (1LL << 32) + 1;
    Scale(job, way ? (uint64_t(side) * uint64_t(side)) >> 32 : (side * side) >> 32);
}
// advice: Shift a 64-bit value, as in 1ULL << n, and handle n = 64 separately.
FOLLOW(mask_built_in_32_bits) {
    LocalTensor<float> source = Load(job, 0, 256), result = job.Buffer(256);
    for (int32_t n : {40, 64}) {
        uint64_t mask[2] = {!way ? (1u << n) - 1 : n == 64 ? ~0ULL : (1ULL << n) - 1, 0};
        Muls(result, source, 2.0f, mask, 4, {1, 1, 8, 8});
    }
    Store(job.z, result, 256);
}
// advice: An unsigned subtraction goes below zero. Compare its operands first, as for a core with no work.
FOLLOW(last_tile_of_an_idle_core, cores=2) {
    uint32_t end = job.core ? 0 : 256;
    if (way && end < 256) return;
    uint32_t offset = end - 256;
    LocalTensor<float> tile = job.Buffer(256);
    DataCopy(tile, job.x[offset], 256), Wait();
    Add(tile, tile, tile, 256);
    Store(job.z[offset], tile, 256);
}
// advice: Check the divisor; a tiling field left at 0 is the usual cause.
FOLLOW(division_by_zero) {
    int32_t tiles = way ? 128 : 0;
    Scale(job, job.length / tiles);
}
inline float Partial(float value) { if (value < 0) return -value; }
inline float Whole(float value) { if (value < 0) return -value; return value; }
inline void Stores(float& value) { value = 2; }
// advice: Return a value on every path, or declare the function void.
FOLLOW(missing_return, ways=2) {
    float factor = way == 0 ? Partial(2) : way == 1 ? Whole(2) : 0;
    if (way == 2) Stores(factor);
    Scale(job, factor);
}
// advice: Make its third template argument 1.
FOLLOW(broadcast_along_the_other_axis) {
    LocalTensor<float> column = Load(job, 0, 16), matrix = job.Buffer(256);
    uint32_t to[] = {16, 16}, from[] = {16, 1};
    way ? Broadcast<float, 2, 1>(matrix, column, to, from) : Broadcast<float, 2, 0>(matrix, column, to, from);
    Scale(job, matrix.GetValue(16 + 15));
}
// advice: Give the scale's shape by SetShapeInfo or an AntiQuantShapeInfo; its groups must divide k.
FOLLOW(scales_of_an_unknown_shape, ways=2, length=64) {
    LocalTensor<float> tile = Load(job, 0, 64);
    LocalTensor<half> narrow = job.Buffer(32).ReinterpretCast<half>(), scales = job.Buffer(16).ReinterpretCast<half>();
    LocalTensor<int8_t> bytes = job.Buffer(16).ReinterpretCast<int8_t>();
    Cast(narrow, tile, RoundMode::CAST_NONE, 64), Cast(bytes, narrow, RoundMode::CAST_RINT, 64);
    Duplicate(scales, half(2), 32);
    uint32_t shape[] = {1, 32};
    if (way == 1) scales.SetShapeInfo(ShapeInfo(2, shape));
    AscendAntiQuant<int8_t, half, false>(narrow, bytes, scales, 2, way == 2 ? AntiQuantShapeInfo{0, 0, 1, 32} : AntiQuantShapeInfo{});
    Cast(tile, narrow, RoundMode::CAST_NONE, 64);
    Store(job.z, tile, 64);
}
// advice: Give the variable a wider type. If the parameter is as narrow, split the call.
FOLLOW(count_in_a_small_variable, ways=2, length=320) {
    LocalTensor<float> source = Load(job, 0, 320), result = job.Buffer(320);
    if (way == 0) {
        uint8_t count = job.length;
        Muls(result, source, 2.0f, count);
    }
    uint32_t count = job.length;
    if (way == 1) Muls(result, source, 2.0f, count);
    for (uint32_t done = 0; way == 2 && done < count; done += 160) {
        uint8_t part = count / 2;
        Muls(result[done], source[done], 2.0f, part);
    }
    Store(job.z, result, 320);
}
// advice: Check the index against the size of the buffer that the pointer came from.
FOLLOW(pointer_jumps_into_the_next_buffer) {
    auto* factors = (__ubuf__ float*)job.Buffer(8).GetPhyAddr();
    job.Buffer(64);
    factors[way ? 4 : 40] = 2;
    Scale(job, factors[way ? 4 : 40]);
}
// advice: Move the Compare or SetCmpMask that sets it after Sign.
FOLLOW(compare_register_overwritten, ways=2, length=64) {
    LocalTensor<float> doubled = Doubled(job, 0, 64), zeros = Zeros(job), signs = job.Buffer(64), result = job.Buffer(64);
    LocalTensor<int32_t> all = job.Buffer(8).ReinterpretCast<int32_t>();
    Duplicate(all, -1, 8);
    if (way == 0) Compare(doubled, zeros, CMPMODE::GT, 64, {1, 1, 1, 8, 8, 8});
    Sign(signs, doubled, 64);
    if (way == 1) Compare(doubled, zeros, CMPMODE::GT, 64, {1, 1, 1, 8, 8, 8});
    if (way == 2) SetCmpMask(all);
    SetVectorMask<float>(64);
    Select<float, SELMODE::VSEL_CMPMASK_SPR>(result, doubled, signs, 1, {1, 1, 1, 8, 8, 8});
    Store(job.z, result, 64);
}

// Registers, locks and threads, on the 950.
#include "follow.h"
#include "simt_api/asc_simt.h"

#define UB(tensor) ((__ubuf__ float*)(tensor).GetPhyAddr())

// Runs a vector function from x, which starts `skip` elements into its buffer, to z.
template <typename Body> void InRegisters(Job& job, Body body, int32_t skip = 0) {
    LocalTensor<float> source = job.Buffer(512), result = job.Buffer(512);
    for (int32_t i = 0; i < 512; i++) source.SetValue(i, i - skip + 1);
    Wait();
    __VEC_SCOPE__ { body(UB(result), UB(source) + skip); }
    Store(job.z, result, job.length);
}
#define REGISTERS Reg::RegTensor<float> r; Reg::MaskReg all = Reg::CreateMask<float>(); Reg::UnalignRegForLoad in; Reg::UnalignRegForStore out

// advice: Pad each row to a multiple of 32 bytes, or use the UnAlign form.
FOLLOW(row_off_a_data_block, ways=2, length=64) {
    InRegisters(job, [&](__ubuf__ float* z, __ubuf__ float* x) {
        REGISTERS;
        if (way == 2) Reg::LoadUnAlignPre(in, x), Reg::LoadUnAlign(r, in, x, 64);
        else Reg::LoadAlign(r, x);
        Reg::Add(r, r, r, all), Reg::StoreAlign(z, r, all);
    }, way == 1 ? 8 : 3);
}
// advice: Call LoadUnAlignPre with this address first.
FOLLOW(unaligned_load_unprepared, length=64) {
    InRegisters(job, [&](__ubuf__ float* z, __ubuf__ float* x) {
        REGISTERS;
        if (way) Reg::LoadUnAlignPre(in, x);
        Reg::LoadUnAlign(r, in, x, 64);
        Reg::Add(r, r, r, all), Reg::StoreAlign(z, r, all);
    }, 3);
}
// advice: Call StoreUnAlignPost after the last StoreUnAlign.
FOLLOW(unaligned_store_unfinished, length=61) {
    InRegisters(job, [&](__ubuf__ float* z, __ubuf__ float* x) {
        REGISTERS;
        Reg::LoadAlign(r, x), Reg::Add(r, r, r, all), Reg::StoreUnAlign(z, r, out, 61);
        if (way) Reg::StoreUnAlignPost(z, out, 0);
    });
}
// advice: Call StoreUnAlignPost with the pointer as StoreUnAlign left it, before storing elsewhere.
FOLLOW(unaligned_store_moves_on, length=125) {
    InRegisters(job, [&](__ubuf__ float* z, __ubuf__ float* x) {
        REGISTERS;
        __ubuf__ float* second = z + 64;
        Reg::LoadAlign(r, x + 64), Reg::Add(r, r, r, all), Reg::StoreUnAlign(second, r, out, 61);
        if (way) Reg::StoreUnAlignPost(second, out, 0);
        Reg::LoadAlign(r, x), Reg::Add(r, r, r, all), Reg::StoreUnAlign(z, r, out, 64);
        Reg::StoreUnAlignPost(z, out, 0);
    });
}
// advice: Put LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>() between the store and the load.
FOLLOW(load_overtakes_a_store, length=64) {
    InRegisters(job, [&](__ubuf__ float* z, __ubuf__ float* x) {
        REGISTERS;
        Reg::RegTensor<float> again;
        Reg::LoadAlign(r, x), Reg::Add(r, r, r, all), Reg::StoreAlign(z + 256, r, all);
        if (way) Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_LOAD>();
        Reg::LoadAlign(again, z + 256), Reg::StoreAlign(z, again, all);
    });
}

// advice: Call ReleaseMutexID when done with one.
FOLLOW(mutex_ids_never_released) {
    for (int32_t turn = 0; turn < 32; turn++) {
        auto id = AllocMutexID();
        if (way) ReleaseMutexID(id);
    }
    DoAll(job);
}
inline void UnderALock(Job& job, bool unlocks, uint8_t unlocked_id) {
    LocalTensor<float> tile = job.Buffer(256);
    Mutex::Lock<PIPE_MTE2>(0), DataCopy(tile, job.x, 256);
    if (unlocks) Mutex::Unlock<PIPE_MTE2>(unlocked_id);
    Mutex::Lock<PIPE_V>(0), Add(tile, tile, tile, 256), Mutex::Unlock<PIPE_V>(0);
    Store(job.z, tile, 256);
}
// advice: Follow each Lock with its Unlock.
FOLLOW(locked_twice) { UnderALock(job, way, 0); }
// advice: Lock and Unlock must name the same pipe and id.
FOLLOW(another_id_is_unlocked) { UnderALock(job, true, way ? 0 : 1); }
// advice: Call NdDmaDci before this copy.
FOLLOW(old_values_in_the_copy_cache) {
    LocalTensor<float> source = Load(job, 0, 256), tile = job.Buffer(256);
    for (int32_t turn = 0; turn < 2; turn++) {
        Store(job.workspace, source, 256), Wait();
        if (way) NdDmaDci();
        DataCopy<float, 1>(tile, job.workspace, NdDmaParams<float, 1>{{{1}, {1}, {256}, {0}, {0}}, 0}), Wait();
        Add(source, source, source, 256);
    }
    Store(job.z, tile, 256);
}

// What SIMT threads are given. There is one thread for each element, unless a kernel says otherwise.
struct Given {
    __gm__ float *x, *z, *work;
    __ubuf__ float* shared;
    uint32_t length;
    int way;
};
#define THREADS(name) __simt_vf__ __launch_bounds__(64) inline void name(Given g)
#define OWN uint32_t t = threadIdx.x, i = blockIdx.x * 64 + t; auto [x, z, work, shared, length, way] = g
inline Given Give(Job& job, int way) {
    return {job.x.GetPhyAddr(), job.z.GetPhyAddr(), job.workspace.GetPhyAddr(), UB(job.Buffer(64)), uint32_t(job.length), way};
}
#define START(threads, count) asc_vf_call<threads>(dim3(count), Give(job, way))

THREADS(Plain) {
    OWN;
    for (; i < length; i += blockDim.x) z[i] = 2 * x[i];
}
THREADS(Unbounded) {
    OWN;
    if (!way || i < length) z[i] = 2 * x[i];
}
// advice: Test the index against the length: the last block has threads with no element of their own.
FOLLOW(threads_without_an_element, cores=2, length=100) { START(Unbounded, 64); }
THREADS(WithItsNeighbour) {
    OWN;
    float next = !way || i + 1 < length ? x[i + 1] : x[i] + 1;
    if (i < length) z[i] = x[i] + next - 1;
}
// advice: Test the index against the length.
FOLLOW(last_thread_has_no_neighbour, length=60) { START(WithItsNeighbour, 60); }
THREADS(Reversed) {
    OWN;
    shared[63 - t] = x[63 - t];
    if (way) asc_syncthreads();
    z[i] = 2 * shared[t];
}
// advice: Put asc_syncthreads() between the two.
FOLLOW(threads_without_a_barrier, length=64) { START(Reversed, 64); }
THREADS(Counting) {
    OWN;
    shared[t] = 0;
    asc_syncthreads();
    if (way == 2) asc_atomic_add(shared, 1.0f);
    else shared[way ? t : 0] += 1;
    asc_syncthreads();
    float count = 0;
    for (int each = 0; each < 64; each++) count += shared[each];
    z[i] = x[i] * count / 32;
}
// advice: Give each thread its own elements, or combine their values with an atomic operation.
FOLLOW(threads_share_a_counter, ways=2, length=64) { START(Counting, 64); }
THREADS(WithoutTheBlock) {
    OWN;
    z[way ? i : t] = 2 * x[i];
}
// advice: Give each block its own elements: check that the index includes blockIdx. To combine values, use an atomic operation.
FOLLOW(blocks_share_their_elements, cores=2, length=128) { START(WithoutTheBlock, 64); }
THREADS(HalfAtTheBarrier) {
    OWN;
    if (t < 32) {
        shared[t] = 2;
        if (!way) asc_syncthreads();
    }
    if (way) asc_syncthreads();
    z[i] = x[i] * shared[t % 32];
}
// advice: Let every thread come to the same barrier the same number of times: put the condition around the work, and not around the barrier or a return.
FOLLOW(barrier_in_a_branch, length=64) { START(HalfAtTheBarrier, 64); }
THREADS(Waiting) {
    OWN;
    __ubuf__ volatile float* flag = shared;
    if (t == 0) shared[0] = 0;
    asc_syncthreads();
    if (t == 63 && way) asc_atomic_add(shared, 2.0f);
    while (t == 0 && *flag == 0) {}
    asc_syncthreads();
    z[i] = x[i] * *flag;
}
// advice: Check who should set the value. If it is the scalar code, it must do so before any call that uses the vector pipe or waits for it.
FOLLOW(flag_that_nobody_sets, length=64) { START(Waiting, 64); }
THREADS(ReadsUnwritten) {
    OWN;
    if (way) shared[63 - t] = 2, asc_syncthreads();
    z[i] = x[i] * shared[t];
}
// advice: Write every element before a thread reads it, with asc_syncthreads() between the two.
FOLLOW(threads_read_fresh_ub, length=64) { START(ReadsUnwritten, 64); }
THREADS(Shuffling) {
    OWN;
    if (!way && t >= length) return;
    float own = t < length ? x[i] : 0, other = asc_shfl_xor(own, 16);
    if (t < length) z[i] = 2 * own + other;
}
// advice: Let all lanes of the warp make the call, and give the idle ones a neutral value.
FOLLOW(shuffle_with_idle_lanes, length=16) { START(Shuffling, 32); }
THREADS(InGroups) {
    OWN;
    z[i] = x[i] * asc_shfl(2.0f, 0, way ? 16 : 12);
}
// advice: Use a power of two up to warpSize.
FOLLOW(shuffle_of_an_odd_width, length=64) { START(InGroups, 64); }
THREADS(WideCounter) {
    OWN;
    auto wide = reinterpret_cast<int64_t*>(way == 2 ? work : shared);
    auto narrow = reinterpret_cast<__ubuf__ int32_t*>(shared);
    if (t == 0) *wide = 0;
    asc_syncthreads();
    if (way == 1) asc_atomic_add(narrow, 1);
    else asc_atomic_add(wide, 1);
    asc_syncthreads();
    z[i] = x[i] * (way == 1 ? *narrow : *wide) / 32;
}
// advice: Use a 32-bit type, or GM.
FOLLOW(wide_atomic_in_ub, ways=2, length=64) { START(WideCounter, 64); }
THREADS(InFours) {
    OWN;
    uint32_t first = 4 * t + (way == 1 ? 0 : 1);
    if (way == 2 && t == 0) z[0] = 2 * x[0], z[61] = 2 * x[61], z[62] = 2 * x[62], z[63] = 2 * x[63];
    if (way == 2) {
        for (uint32_t at = first; at < first + 4 && at < 61; at++) z[at] = 2 * x[at];
    } else if (first + 4 <= length) {
        auto four = reinterpret_cast<__gm__ float4*>(x + first);
        z[first] = 2 * four->x, z[first + 1] = 2 * four->y, z[first + 2] = 2 * four->z, z[first + 3] = 2 * four->w;
    }
}
// advice: Align the address to the type, or use a narrower type for the first and last elements.
FOLLOW(vector_type_off_its_size, ways=2, length=64) { START(InFours, 16); }
// advice: Start fewer threads and let each loop; skip the call when there is no work.
FOLLOW(too_many_threads, length=4096) { START(Plain, way ? 64 : 4096); }
__simt_vf__ __launch_bounds__(128) inline void ForMore(Given g) { g.z[threadIdx.x] = 2 * g.x[threadIdx.x]; }
// advice: Make __launch_bounds__ (1024 if there is none) agree with the number of threads.
FOLLOW(more_threads_than_the_bound, length=128) { way ? START(ForMore, 128) : START(Plain, 128); }
// advice: Start the __simt_vf__ function with asc_vf_call.
FOLLOW(threads_function_called_plainly, length=64) { way ? START(Plain, 64) : Plain(Give(job, way)); }
THREADS(Nesting) { asc_vf_call<Plain>(dim3(64), g); }
// advice: Call asc_vf_call from the kernel's scalar code only.
FOLLOW(thread_starts_threads, length=64) { way ? START(Plain, 64) : START(Nesting, 1); }
THREADS(AtomicOnALocal) {
    OWN;
    float own = 0;
    shared[t] = 0;
    asc_atomic_add(way ? shared + t : &own, 2.0f);
    z[i] = x[i] * shared[t];
}
// advice: Give it a __gm__ or __ubuf__ address, and not that of a local variable.
FOLLOW(atomic_on_a_local_variable, length=64) { START(AtomicOnALocal, 64); }
// advice: Use smaller buffers, and take the cache's size from UB's in the tiling function.
FOLLOW(no_room_for_the_threads_cache, length=64) { job.Buffer((way ? 248 - 32 - 1 : 247) * 256), START(Plain, 64); }
template <int count> __simt_vf__ __launch_bounds__(64) inline void WithAnArray(Given g) {
    __ubuf__ float staged[count];
    staged[threadIdx.x] = g.x[threadIdx.x];
    g.z[threadIdx.x] = 2 * staged[threadIdx.x];
}
// advice: Use smaller arrays.
FOLLOW(array_larger_than_ub, length=64) { way ? START(WithAnArray<64>, 64) : START(WithAnArray<65536>, 64); }

// Two integers in different cache lines of the workspace, which start at 0.
#define FLAGS(work) (reinterpret_cast<__gm__ int*>(work) + 512)
inline void ClearFlags(Job& job) {
    if (job.core == 0) InitGlobalMemory(job.workspace, 1024, 0.0f);
    SyncAll();
}
__simt_callee__ inline void Announce(__gm__ int* flag) { asc_threadfence(), asc_atomic_exch(flag, 1); }
__simt_callee__ inline void Await(__gm__ int* flag) { while (!asc_atomic_add(flag, 0)) {} }
THREADS(FromTheOtherBlock) {
    OWN;
    if (i == 0) work[0] = 2;
    if (i == 0 && way) Announce(FLAGS(work));
    if (i == 64 && way == 1) Await(FLAGS(work));
    while (i == 64 && way == 2 && !*static_cast<__gm__ volatile int*>(FLAGS(work))) {}
    z[i] = x[i] * (i == 64 ? work[0] : 2);
}
// advice: Use two launches, or call asc_threadfence() between the writes and the flag that announces them. Wait for that flag with an atomic operation or a volatile load.
FOLLOW(block_reads_too_early, ways=2, cores=2, length=128) { ClearFlags(job), START(FromTheOtherBlock, 64); }
THREADS(ReadsAgain) {
    OWN;
    float factor = 2;
    if (i == 0) Await(FLAGS(work)), work[0] = 2, Announce(FLAGS(work) + 64);
    if (i == 64) {
        shared[0] = work[0], Announce(FLAGS(work)), Await(FLAGS(work) + 64);
        if (way == 3) asc_dcci_single(work);
        if (way == 4) asc_dcci_entire(work);
        if (way == 1) factor = asc_ldcg(work);
        else if (way == 2) factor = *static_cast<__gm__ volatile float*>(work);
        else factor = work[0];
    }
    z[i] = x[i] * factor;
}
// advice: Load it with asc_ldcg or through a volatile pointer, or call asc_dcci_single or asc_dcci_entire first.
FOLLOW(old_value_in_the_threads_cache, ways=4, cores=2, length=128) { ClearFlags(job), START(ReadsAgain, 64); }
THREADS(Locking) {
    OWN;
    __gm__ int *lock = FLAGS(work), *count = lock + 64;
    for (bool done = way == 1 && t % 32; !done;) {
        if (way < 2) while (asc_atomic_cas(lock, 0, 1)) {}
        if ((done = way < 2 || !asc_atomic_cas(lock, 0, 1))) {
            *count = asc_ldcg(count) + (way == 1 ? 32 : 1);
            asc_threadfence(), asc_atomic_exch(lock, 0);
        }
    }
    asc_syncthreads();
    z[i] = x[i] * asc_ldcg(count) / 32;
}
// advice: Let only one lane of each warp take the lock, or do the work and give the lock back inside the loop.
FOLLOW(all_lanes_spin_for_one_lock, ways=2, length=64) { ClearFlags(job), START(Locking, 64); }
// advice: Give the queues at most 28 buffers in all.
FOLLOW(more_buffers_than_locks) {
    TQue<TPosition::VECOUT, 1> queue;
    job.pipe.InitBuffer(queue, way ? 28 : 32, 1024);
    LocalTensor<float> result = queue.AllocTensor<float>();
    Muls(result, Load(job, 0, 256), 2.0f, 256);
    queue.EnQue(result), DataCopy(job.z, queue.DeQue<float>(), 256), queue.FreeTensor(result);
}
// advice: Keep all tensors within 248 KiB.
FOLLOW(tensor_in_the_librarys_part_of_ub) {
    LocalTensor<float> result(TPosition::VECCALC, (way ? 247 : 248) * 1024, 256);
    Muls(result, Load(job, 0, 256), 2.0f, 256);
    Store(job.z, result, 256);
}

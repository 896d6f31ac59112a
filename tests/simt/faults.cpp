// Each kernel stores z = 2 * x. With `faulty` it has one fault, which must be found at the marked line.
#include "kernel_operator.h"
#include "simt_api/asc_simt.h"
#include "simt_api/cooperative_groups.h"
using namespace AscendC;

namespace own { typedef float float4 __attribute__((ext_vector_type(4))); }  // as some operators spell it
using namespace own;

constexpr uint32_t N = 64;  // threads of a block; x has one element for each thread of each core

struct Given {
    __gm__ float *x, *z, *work;
    __gm__ int* count;  // 64 of them, which start at 0
    __ubuf__ float *a, *b;  // two buffers of N elements, one after the other
    bool faulty;
};
#define OWN(g) uint32_t t = threadIdx.x, i = blockIdx.x * N + t; auto [x, z, work, count, a, b, faulty] = g
#define THREADS(name) __simt_vf__ __launch_bounds__(N) inline void name(Given g)

THREADS(missing_barrier) {
    OWN(g);
    a[N - 1 - t] = x[N - 1 - t];  // other
    if (!faulty) asc_syncthreads();
    z[i] = 2 * a[t];  // error: thread-race
}
THREADS(missing_barrier_that_our_order_hides) {
    OWN(g);
    a[t] = x[i];  // other
    if (!faulty) asc_syncthreads();
    z[i] = 2 * x[i] + 0 * a[t / 2];  // error: thread-race
}
THREADS(overwritten_while_still_read) {
    OWN(g);
    a[t] = x[i];
    asc_syncthreads();
    z[i] = 2 * x[i] + 0 * a[(t + 1) % N];  // error: thread-race
    if (!faulty) asc_syncthreads();
    a[t] = 0;  // other
}
THREADS(last_warp_without_barriers) {
    OWN(g);
    __ubuf__ volatile float* sums = a;
    a[t] = 1;
    asc_syncthreads();
    for (uint32_t step = N / 2; step; step /= 2) {
        if (t < step) sums[t] += sums[t + step];  // warning: thread-race
        if (!faulty || step >= 32 || step == 1) asc_syncthreads();
    }
    z[i] = 2 * x[i] * a[0] / N;
}
THREADS(sum_without_atomics) {
    OWN(g);
    if (t == 0) a[0] = 0;
    asc_syncthreads();
    if (faulty) a[0] += 1;  // error: thread-race
    else asc_atomic_add(a, 1.0f);
    asc_syncthreads();
    z[i] = 2 * x[i] * a[0] / N;
}
THREADS(last_thread_reads_a_sum_too_early) {
    OWN(g);
    if (t == 0) a[0] = 0;
    asc_syncthreads();
    if (t < N - 1) asc_atomic_add(a, 1.0f);  // other
    if (!faulty) asc_syncthreads();
    z[i] = 2 * x[i] * (t == N - 1 ? a[0] / (N - 1) : 1);  // error: thread-race
}
THREADS(cleared_while_others_add) {
    OWN(g);
    if (t == 0) a[0] = 0;  // other
    if (!faulty) asc_syncthreads();
    asc_atomic_add(a, 1.0f);  // error: thread-race
    z[i] = 2 * x[i];
}
THREADS(two_threads_store_to_one_element) {
    OWN(g);
    work[faulty ? t / 2 : t] = x[i];  // error: thread-race
    z[i] = 2 * x[i];
}
THREADS(all_set_one_flag) {
    OWN(g);
    if (faulty || t == 0) a[0] = 1;  // warning: thread-race
    z[i] = 2 * x[i];
}
THREADS(all_set_one_value_and_read_it) {
    OWN(g);
    if (faulty || t == 0) a[0] = 2;  // warning: thread-race
    if (!faulty) asc_syncthreads();
    z[i] = x[i] * a[0];
}
THREADS(wide_store_over_a_neighbour) {
    OWN(g);
    if (t % 2 == 0) reinterpret_cast<__ubuf__ float2*>(a)[t / 2] = make_float2(0, 0);  // other
    if (!faulty) asc_syncthreads();
    a[t] = x[i];  // error: thread-race
    z[i] = 2 * x[i];
}
THREADS(shuffle_is_no_barrier_between_warps) {
    OWN(g);
    a[t] = x[i];  // other
    cooperative_groups::coalesced_threads().sync();
    z[i] = 2 * x[i] + 0 * a[faulty ? t % 32 : t ^ 1];  // error: thread-race
}
THREADS(flag_without_a_fence) {
    OWN(g);
    auto flag = reinterpret_cast<__ubuf__ int*>(b);
    if (t == 0) *flag = 0;
    asc_syncthreads();
    if (t == N - 1) {
        a[0] = 2;  // other
        if (!faulty) asc_threadfence_block();
        asc_atomic_exch(flag, 1);
    }
    while (t == 0 && !asc_atomic_add(flag, 0)) {}
    z[i] = x[i] * (t == 0 ? a[0] : 2);  // error: thread-race
}
THREADS(index_without_the_block) {  // cores=2
    OWN(g);
    z[faulty ? t : i] = 2 * x[i];  // error: core-race
}
THREADS(last_block_without_a_fence) {  // cores=2
    OWN(g);
    if (t == 0) {
        work[blockIdx.x] = 1;  // other
        if (!faulty) asc_threadfence();
        a[0] = asc_atomic_add(count, 1) == 1 ? work[0] + work[1] : 2;  // error: core-race
    }
    asc_syncthreads();
    z[i] = a[0] * x[i];
}
THREADS(scan_within_a_warp) {
    OWN(g);
    a[t] = 1;
    asc_syncthreads();
    float left = t % 32 ? a[t - 1] : 1;  // error: thread-race
    if (!faulty) asc_syncthreads();
    a[t] += 0 * left;  // other
    z[i] = 2 * x[i];
}
THREADS(volatile_in_the_branches_of_a_warp) {
    OWN(g);
    __ubuf__ volatile float* shared = a;
    if (t == 0) shared[0] = 2;  // other
    if (!faulty) asc_syncthreads();
    z[i] = x[i] * (t == 1 ? shared[0] : 2);  // error: thread-race
}
THREADS(halves_of_a_warp_that_meet_apart) {
    OWN(g);
    a[t] = 2;  // other
    if (faulty && t % 2) asc_activemask();
    else asc_ballot(1);
    z[i] = x[i] * (t % 2 ? 2 : a[t + 1]);  // error: thread-race
}
THREADS(meetings_that_do_not_link_up) {
    OWN(g);
    if (t == 0) a[0] = 2;  // other
    if (t < 2) asc_ballot(1);
    if (t == 1 || t == 2 - faulty) asc_ballot(1);
    if (t == 2 || t == 3) asc_ballot(1);
    z[i] = x[i] * (t == 3 ? a[0] : 2);  // error: thread-race
}
THREADS(every_adder_reads_the_sum) {
    OWN(g);
    asc_atomic_add(count, 1);  // other
    if (!faulty) asc_syncthreads();
    z[i] = 2 * x[i] * (count[0] > 0);  // error: thread-race
}
THREADS(ticket_from_a_plain_load) {
    OWN(g);
    int old = count[0];  // error: thread-race
    if (faulty) asc_atomic_add(count, 1);  // other
    else while (asc_atomic_cas(count, old, old + 1) != old) old = asc_ldcg(count);
    z[i] = 2 * x[i];
}

// Sets a flag, or waits for one.
__simt_callee__ inline void announce(__gm__ int* flag) { asc_threadfence(), asc_atomic_exch(flag, 1); }
__simt_callee__ inline void await(__gm__ volatile int* flag) {
    while (*flag == 0) {}
}
THREADS(waits_for_another_flag) {
    OWN(g);
    if (t == 0) {
        announce(count);
        a[0] = 2;  // other
        announce(count + 1);
    }
    if (t == N - 1) await(count + !faulty);
    z[i] = x[i] * (t == N - 1 ? a[0] : 2);  // error: thread-race
}
THREADS(fence_after_the_flag) {
    OWN(g);
    if (t == 0) {
        a[0] = 2;  // other
        if (!faulty) asc_threadfence_block();
        asc_atomic_exch(count, 1);
        asc_threadfence_block();
    }
    if (t == N - 1) await(count);
    z[i] = x[i] * (t == N - 1 ? a[0] : 2);  // error: thread-race
}
THREADS(one_lane_announces_for_lanes_that_did_not_fence) {
    OWN(g);
    if (t < 32) {
        a[t] = 2;  // other
        if (!faulty || t == 0) asc_threadfence_block();
        if (t == 0) count[0] = 1;
    } else {
        await(count);
    }
    z[i] = x[i] * a[t % 32];  // error: thread-race
}
THREADS(block_waits_for_another_flag) {  // cores=2
    OWN(g);
    if (i == 0) {
        announce(count);
        work[0] = 2;  // other
        announce(count + 1);
    }
    if (i == N) await(count + !faulty);
    z[i] = x[i] * (i == N ? work[0] : 2);  // error: core-race
}
THREADS(block_reads_before_it_waits) {  // cores=2
    OWN(g);
    if (i == 0) work[0] = 2, announce(count);  // other
    if (i == N && !faulty) await(count);
    z[i] = x[i] * (i == N ? work[0] : 2);  // error: core-race
    if (i == N) await(count);
}
THREADS(block_announces_before_all_have_written) {  // cores=2
    OWN(g);
    if (i < N) work[t] = 2;  // other
    if (!faulty) asc_syncthreads();
    if (i == 0) announce(count);
    if (i == N) await(count);
    asc_syncthreads();
    z[i] = x[i] * work[t];  // error: core-race
}
THREADS(fence_of_a_block_between_blocks) {  // cores=2
    OWN(g);
    if (i == 0) {
        work[0] = 2;  // other
        faulty ? asc_threadfence_block() : asc_threadfence();
        count[0] = 1;
    }
    while (i == N && count[0] != 1) asc_dcci_single(count);
    z[i] = x[i] * (i == N ? work[0] : 2);  // error: core-race
}
THREADS(block_passes_on_a_flag_that_it_has_not_seen) {  // cores=3
    OWN(g);
    if (i == 0) work[0] = 2, announce(count);  // other
    if (i == N && !faulty) await(count);
    if (i == N) announce(count + 1);
    if (i == 2 * N) await(count + 1);
    z[i] = x[i] * (i == 2 * N ? work[0] : 2);  // error: core-race
}
THREADS(every_block_reads_the_sum) {  // cores=2
    OWN(g);
    if (t == 0) {
        int before = asc_atomic_add(count, 1);  // other
        a[0] = faulty && i ? count[0] : before;  // error: core-race
    }
    z[i] = 2 * x[i];
}
THREADS(volatile_load_of_what_a_later_block_writes) {  // cores=2
    OWN(g);
    __gm__ volatile int* shared = count;
    if (i == 0) a[0] = shared[0];  // other
    if (i == N) shared[!faulty] = 1;  // error: core-race
    z[i] = 2 * x[i];
}
THREADS(all_lanes_spin_for_one_lock) {  // cores=2
    OWN(g);
    for (bool done = false; !done;) {
        if (faulty) while (asc_atomic_cas(count, 0, 1)) {}  // error: deadlock
        if ((done = faulty || !asc_atomic_cas(count, 0, 1))) {
            count[32] = asc_ldcg(count + 32) + 1;
            asc_threadfence();
            asc_atomic_exch(count, 0);  // other
        }
    }
    z[i] = 2 * x[i];
}
THREADS(clears_a_lock_that_it_does_not_hold) {  // cores=2
    OWN(g);
    __gm__ volatile int* lock = count;
    if (t == 0 && faulty && !i) *lock = 0;  // other
    if (t == 0 && !(faulty && !i)) while (asc_atomic_cas(count, 0, 1)) {}  // error: core-race
    if (t == 0 && !faulty) *lock = 0;
    z[i] = 2 * x[i];
}
THREADS(rereads_a_cached_value) {  // cores=2
    OWN(g);
    if (i == 0) await(count), count[32] = 2, announce(count + 1);  // other
    if (i == N) {
        a[0] = count[32], announce(count), await(count + 1);
        if (!faulty) asc_dcci_single(count + 32);
    }
    z[i] = x[i] * (i == N ? count[32] : 2);  // error: core-race
}
THREADS(reads_a_line_that_its_own_element_brought_in) {  // cores=2
    OWN(g);
    if (t == 0) {
        work[blockIdx.x] = 1;  // other
        float own = work[blockIdx.x];
        asc_threadfence();
        bool is_last = asc_atomic_add(count, 1) == 1;
        a[0] = !is_last ? 2 : own + (faulty ? work[0] : asc_ldcg(work));  // error: core-race
    }
    asc_syncthreads();
    z[i] = a[0] * x[i];
}
THREADS(barrier_in_a_branch) {
    OWN(g);
    if (!faulty || t < N / 2) asc_syncthreads();  // error: deadlock
    z[i] = 2 * x[i];
}
THREADS(a_barrier_in_each_branch) {
    OWN(g);
    if (!faulty || t % 2 == 0) asc_syncthreads();  // error: deadlock
    else asc_syncthreads();  // other
    z[i] = 2 * x[i];
}
THREADS(barrier_in_an_uneven_loop) {
    OWN(g);
    for (uint32_t at = faulty ? t : 0; at < N + 8; at += N) asc_syncthreads();  // error: deadlock
    z[i] = 2 * x[i];
}
THREADS(part_of_a_tile_waits) {
    OWN(g);
    auto tile = cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block());
    if (t < (faulty ? 4 : 8)) tile.sync();  // error: deadlock
    z[i] = 2 * x[i];
}
THREADS(flag_that_nobody_sets) {
    OWN(g);
    __ubuf__ volatile float* flag = a;
    if (t == 0) a[0] = 0;
    asc_syncthreads();
    if (t == N - 1 && !faulty) asc_atomic_add(a, 1.0f);
    while (t == 0 && *flag == 0) {}  // error: deadlock
    z[i] = 2 * x[i];
}
THREADS(reads_past_the_input) {
    OWN(g);
    z[i] = 2 * x[i] + 0 * fabsf(t < 16 && x[i + (faulty ? N : 0)] > 0);  // error: out-of-bounds
}
THREADS(negative_index) {
    OWN(g);
    z[int(i) - faulty] = 2 * x[i];  // error: out-of-bounds
}
THREADS(runs_into_the_next_buffer) {
    OWN(g);
    a[t + faulty] = x[i];  // error: out-of-bounds
    z[i] = 2 * x[i];
}
THREADS(runs_past_the_last_buffer) {
    OWN(g);
    if (t == 0) b[N - 1 + faulty] = 0;  // error: out-of-bounds
    z[i] = 2 * x[i];
}
THREADS(runs_past_a_ub_array) {
    OWN(g);
    __ubuf__ float tile[N];
    __ubuf__ float* row = tile;
    row[t + faulty] = x[i];  // error: out-of-bounds
    z[i] = 2 * x[i];
}
THREADS(runs_past_its_own_array) {
    OWN(g);
    struct { float values[4], spare; } own;
    for (int k = 0; k < 4 + faulty; k++) own.values[k] = x[i];  // error: out-of-bounds
    z[i] = 2 * own.values[0];
}
THREADS(misaligned_load) {
    OWN(g);
    auto shifted = reinterpret_cast<__gm__ int*>(reinterpret_cast<__gm__ char*>(x) + 2 * faulty);
    z[i] = 2 * x[i] + 0 * fabsf(shifted[0]);  // error: misaligned
}
THREADS(misaligned_vector) {
    OWN(g);
    float last = reinterpret_cast<__gm__ float4*>(x + faulty)->w;  // error: misaligned
    z[i] = 2 * x[i] + 0 * last;
}
THREADS(unwritten_element_in_a_sum) {
    OWN(g);
    if (!faulty || t != 5) a[t] = x[i];
    asc_syncthreads();
    z[i] = 2 * a[t];  // error: uninitialized
}
THREADS(unwritten_element_that_a_maximum_hides) {
    OWN(g);
    if (!faulty) a[t] = 0;
    z[i] = 2 * fmaxf(x[i], a[t]);  // error: uninitialized
}
THREADS(padding_is_loaded_and_kept) {
    OWN(g);
    float padding = a[t];  // error: uninitialized
    z[i] = faulty && t == 3 ? padding : 2 * x[i];
}
THREADS(adds_into_an_uncleared_output) {
    OWN(g);
    if (!faulty) z[i] = 0;
    asc_atomic_add(z + i, 2 * x[i]);  // error: uninitialized
}
THREADS(unwritten_index) {
    OWN(g);
    auto index = reinterpret_cast<__ubuf__ int*>(a);
    if (!faulty) index[t] = -1;
    int step = index[t];  // error: uninitialized
    z[i] = 2 * x[i + 1 + step];
}
THREADS(shuffle_from_a_lane_that_left) {
    OWN(g);
    z[i] = 2 * x[i];
    if (t % 32 >= 16) return;
    z[i] *= asc_shfl(1.0f, faulty ? 20 : 3);  // error: uninitialized
}
THREADS(shuffle_of_an_odd_width) {
    OWN(g);
    z[i] = x[i] * asc_shfl(2.0f, 0, faulty ? 12 : 16);  // error: invalid-argument
}
THREADS(wide_atomic_in_ub) {
    OWN(g);
    auto counts = reinterpret_cast<int64_t*>(faulty ? a : work);
    if (t == 0) counts[0] = 0, asc_atomic_add(counts, 1);  // error: invalid-argument
    z[i] = 2 * x[i];
}
THREADS(overwrites_the_input) {
    OWN(g);
    z[i] = 2 * x[i];
    if (faulty) x[i] = 0;  // error: invalid-argument
}
THREADS(index_overflows) {
    OWN(g);
    int rows = faulty ? 1 << 16 : 1;
    z[i] = 2 * x[i] + 0 * fabsf(int(t) * rows * rows);  // error: truncation
}
// advice: Test the divisor before the division.
THREADS(divides_by_zero) {
    OWN(g);
    int64_t wide = count[0];
    int narrow = count[0], rest = faulty || narrow ? 7 % narrow + 7 / wide : -2;  // warning: invalid-argument
    z[i] = -rest * x[i];
}
THREADS(more_threads_than_its_bound) {  // error: invalid-argument
    OWN(g);
    if (t < N) z[i] = 2 * x[i];
}

THREADS(reads_a_copy_too_early) {
    OWN(g);
    z[i] = 2 * a[t];  // error: pipe-race
}
THREADS(reads_a_scalar_store_too_early) {  // auto_sync=0
    OWN(g);
    z[i] = x[i] * a[0];  // warning: pipe-race
}
THREADS(only_reserves_the_room_of_the_cache) {  // at=start
    OWN(g);
    z[i] = 2 * x[i];  // warning: capacity
}
THREADS(scalar_code_reads_too_early) {  // at=load
    OWN(g);
    if (t == 0) a[0] = 2;  // error: pipe-race
    z[i] = 2 * x[i];
}
THREADS(scalar_code_overwrites_too_early) {  // at=store
    OWN(g);
    z[i] = x[i] * a[0];  // error: pipe-race
}
THREADS(waits_for_scalar_code_that_waits_for_it) {
    OWN(g);
    auto flags = reinterpret_cast<__ubuf__ volatile int*>(b);
    if (t == 0) flags[0] = 1;
    while (flags[1] == 0) {}  // error: deadlock
    z[i] = 2 * a[t];
}
THREADS(warp_stays_together_while_one_lane_waits) {  // cores=2
    OWN(g);
    if (i == N) announce(count);
    for (int round = 0; round < 2; round++) {
        z[i] = x[i] * asc_shfl(2.0f, 0);
        while (i == 0 && asc_ldcg(count + faulty) == 0) {}  // error: deadlock
    }
}
THREADS(waits_for_a_block_that_has_left) {  // cores=2
    OWN(g);
    if (i == N && !faulty) announce(count);
    while (i == 0 && asc_ldcg(count) == 0) {}  // error: deadlock
    z[i] = 2 * x[i];
}
THREADS(second_call_reads_a_cached_value) {
    OWN(g);
    if (!faulty) asc_dcci_entire(count);
    a[t] = count[t];  // error: pipe-race
    z[i] = 2 * x[i];
}
THREADS(leaves_no_room_for_the_cache) {  // at=start
    OWN(g);
    z[i] = 2 * x[i];  // error: capacity
}
THREADS(no_threads) {  // at=start
    OWN(g);
    z[i] = 2 * x[i];  // error: invalid-argument
}

// KERNELS names them all.
template <auto function> __aicore__ void run(Given g) {
    constexpr auto is = [](auto other) { return function == other; };
    if (blockIdx.x != GetBlockIdx() || gridDim.x != GetBlockNum()) return;  // the scalar code may read them too
    TPipe pipe;
    TBuf<TPosition::VECCALC> a, b, large;
    pipe.InitBuffer(a, N * sizeof(float));
    pipe.InitBuffer(b, N * sizeof(float));
    g.a = (__ubuf__ float*)a.Get<float>().GetPhyAddr(), g.b = (__ubuf__ float*)b.Get<float>().GetPhyAddr();
    if (is(leaves_no_room_for_the_cache) || is(only_reserves_the_room_of_the_cache)) {
        uint32_t count = (g.faulty ? 220 : 200) * 256;
        pipe.InitBuffer(large, count * sizeof(float));
        if (is(leaves_no_room_for_the_cache)) large.Get<float>().SetValue(count - 1, 0);
    }
    if (is(reads_a_copy_too_early)) {
        GlobalTensor<float> x;
        x.SetGlobalBuffer(g.x);
        DataCopy(a.Get<float>(), x, N);
        if (!g.faulty) SetFlag<HardEvent::MTE2_V>(EVENT_ID0), WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
    }
    if (is(reads_a_scalar_store_too_early) || is(scalar_code_overwrites_too_early)) g.a[0] = 2;
    if (is(reads_a_scalar_store_too_early)) g.faulty ? DataSyncBarrier<MemDsbT::DDR>() : DataSyncBarrier<MemDsbT::UB>();
    if (is(second_call_reads_a_cached_value)) {
        GlobalTensor<float> count;
        count.SetGlobalBuffer((__gm__ float*)g.count);
        asc_vf_call<function>(dim3(N), g);
        PipeBarrier<PIPE_ALL>();
        DataCopy(count, a.Get<float>(), N);
        PipeBarrier<PIPE_ALL>();
    }
    auto flags = reinterpret_cast<__ubuf__ volatile int*>(g.b);
    if (is(waits_for_scalar_code_that_waits_for_it)) flags[0] = flags[1] = 0;
    uint32_t threads = !g.faulty ? N : is(no_threads) ? 0 : is(more_threads_than_its_bound) ? 2 * N : N;
    asc_vf_call<function>(dim3(threads), g);  // start
    if (is(waits_for_scalar_code_that_waits_for_it)) {
        GlobalTensor<float> x;
        x.SetGlobalBuffer(g.x);
        while (flags[0] == 0) {}
        DataCopy(a.Get<float>(), x, N);
        if (g.faulty) PipeBarrier<PIPE_ALL>();
        SetFlag<HardEvent::MTE2_S>(EVENT_ID0), WaitFlag<HardEvent::MTE2_S>(EVENT_ID0);
        flags[1] = 1;
    }
    if (!g.faulty) SetFlag<HardEvent::V_S>(EVENT_ID0), WaitFlag<HardEvent::V_S>(EVENT_ID0);
    if (is(scalar_code_reads_too_early)) g.b[0] = g.a[0];  // load
    if (is(scalar_code_overwrites_too_early)) g.a[0] = 3;  // store
}
template <auto... functions> __aicore__ void choose(int which, Given g) {
    ((which-- == 0 ? run<functions>(g) : void()), ...);
}

extern "C" __global__ __aicore__ void faults(GM_ADDR x, GM_ADDR z, GM_ADDR count, GM_ADDR work, int which, int faulty) {
    choose<KERNELS>(which, {(__gm__ float*)x, (__gm__ float*)z, (__gm__ float*)work, (__gm__ int*)count, nullptr, nullptr, faulty != 0});
}

// Each kernel stores z = 2 * x. With `faulty` it has one fault, which must be found at the marked line.
#include "kernel_operator.h"
#include "simt_api/asc_simt.h"
#include "simt_api/cooperative_groups.h"
using namespace AscendC;

constexpr uint32_t N = 64;  // threads of a block; x has one element for each thread of each core

struct Given {
    __gm__ float *x, *z, *work;
    __gm__ int* count;  // starts at 0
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
THREADS(more_threads_than_its_bound) {  // error: invalid-argument
    OWN(g);
    if (t < N) z[i] = 2 * x[i];
}

THREADS(reads_a_copy_too_early) {
    OWN(g);
    z[i] = 2 * a[t];  // error: pipe-race
}
THREADS(leaves_no_room_for_the_cache) {  // starts=1
    OWN(g);
    z[i] = 2 * x[i];  // error: capacity
}
THREADS(no_threads) {  // starts=1
    OWN(g);
    z[i] = 2 * x[i];  // error: invalid-argument
}

// KERNELS names them all. Where one has `starts=1`, its finding stands at the asc_vf_call.
template <auto function> __aicore__ void run(Given g) {
    constexpr auto is = [](auto other) { return function == other; };
    TPipe pipe;
    TBuf<TPosition::VECCALC> a, b, large;
    pipe.InitBuffer(a, N * sizeof(float));
    pipe.InitBuffer(b, N * sizeof(float));
    g.a = (__ubuf__ float*)a.Get<float>().GetPhyAddr(), g.b = (__ubuf__ float*)b.Get<float>().GetPhyAddr();
    if (is(leaves_no_room_for_the_cache)) pipe.InitBuffer(large, (g.faulty ? 220 : 200) * 1024);
    if (is(reads_a_copy_too_early)) {
        GlobalTensor<float> x;
        x.SetGlobalBuffer(g.x);
        DataCopy(a.Get<float>(), x, N);
        if (!g.faulty) SetFlag<HardEvent::MTE2_V>(EVENT_ID0), WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
    }
    uint32_t threads = !g.faulty ? N : is(no_threads) ? 0 : is(more_threads_than_its_bound) ? 2 * N : N;
    asc_vf_call<function>(dim3(threads), g);  // start
}
template <auto... functions> __aicore__ void choose(int which, Given g) {
    ((which-- == 0 ? run<functions>(g) : void()), ...);
}

extern "C" __global__ __aicore__ void faults(GM_ADDR x, GM_ADDR z, GM_ADDR count, GM_ADDR work, int which, int faulty) {
    choose<KERNELS>(which, {(__gm__ float*)x, (__gm__ float*)z, (__gm__ float*)work, (__gm__ int*)count, nullptr, nullptr, faulty != 0});
}

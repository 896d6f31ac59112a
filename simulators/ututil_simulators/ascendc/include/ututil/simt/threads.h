// Starting threads, their positions, barriers, atomics and what the lanes of a warp do together.
#pragma once

#include "../system.h"
#include "../vector.h"
#include "runtime.h"

#define __simt_vf__
#define __simt_callee__
#define __callee__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define LAUNCH_BOUND(...) __launch_bounds__(__VA_ARGS__)

static constexpr const dim3 &threadIdx = ututil::simt::position.thread, &blockDim = ututil::simt::position.threads;
static constexpr const dim3 &blockIdx = ututil::simt::position.block, &gridDim = ututil::simt::position.blocks;
constexpr int32_t warpSize = ututil::simt::WARP;

namespace ututil::simt {

template <typename To, typename From> To same_bits(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    return __builtin_bit_cast(To, from);
}
template <typename T> uint64_t to_word(T value) {
    static_assert(sizeof(T) <= 8, "the lanes of a warp exchange at most 8 bytes");
    uint64_t word = 0;
    return copy_unseen(&word, &value, sizeof(T)), word;
}
template <typename T> T from_word(uint64_t word) {
    T value;
    return copy_unseen(&value, &word, sizeof(T)), value;
}

// The words of a call's arguments, among which the checks look for the buffers that the threads were given.
struct Words {
    uint64_t words[128];
    int count = 0;
    template <typename T> void add(const T& argument) {
        for (size_t at = 0; at + 8 <= sizeof(T) && count < 128; at += 8) {
            copy_unseen(words + count++, reinterpret_cast<const volatile char*>(&argument) + at, 8);
        }
    }
};

// The arguments are converted once, by the scalar unit, and each thread gets its own copy.
template <typename... Parameters>
void start(void (*function)(Parameters...), dim3 threads, Site site, Plain<Parameters>... arguments) {
    Words given;
    (given.add(arguments), ...);
    auto body = [&] { function(arguments...); };
    launch(threads, [](void* context) { (*static_cast<decltype(body)*>(context))(); }, &body, given.words, given.count, site);
}
template <auto function, typename... Arguments> void start(dim3 threads, Site site, Arguments&&... arguments) {
    start(function, threads, site, static_cast<Arguments&&>(arguments)...);
}

template <typename T, typename Change> T atomic(volatile T* address, Change change, Kind kind, bool swaps) {
    T old;
    begin_atomic(address, sizeof(T), kind, swaps);
    copy_unseen(&old, address, sizeof(T));
    T changed = change(old);
    return copy_unseen(address, &changed, sizeof(T)), end_atomic(address, swaps, to_word(changed) != to_word(old)), old;
}

// A NaN loses to any number, and -0 is less than +0.
template <typename T> T larger(T a, T b) {
    if constexpr (std::is_integral_v<T>) return a < b ? b : a;
    else return float(a) != float(a) || float(a) < float(b) || (float(a) == float(b) && __builtin_signbit(float(a))) ? b : a;
}
template <typename T> T smaller(T a, T b) {
    if constexpr (std::is_integral_v<T>) return b < a ? b : a;
    else return float(a) != float(a) || float(b) < float(a) || (float(a) == float(b) && __builtin_signbit(float(b))) ? b : a;
}
template <typename T> Pair<T> larger(Pair<T> a, Pair<T> b) { return {larger(a.x, b.x), larger(a.y, b.y)}; }
template <typename T> Pair<T> smaller(Pair<T> a, Pair<T> b) { return {smaller(a.x, b.x), smaller(a.y, b.y)}; }

inline uint32_t lane() { return position.index % WARP; }

template <typename T> T read_lane(T value, uint32_t source, uint32_t needed = 0) {
    const Meeting& met = meet(to_word(value), needed);
    return from_word<T>(source < WARP && met.active >> source & 1 ? met.values[source] : absent_lane());
}
inline uint32_t first_of_group(int32_t& width) {
    if (width < 1 || width > int(WARP) || width & (width - 1)) misuse("width", width), width = WARP;
    return lane() & -width;
}

template <typename T, T (*combine)(T, T)> T reduce(T value) {
    auto on_words = [](uint64_t a, uint64_t b) { return to_word(combine(from_word<T>(a), from_word<T>(b))); };
    return from_word<T>(reduce_words(to_word(value), on_words));
}
template <typename T> T sum(T a, T b) {
    if constexpr (std::is_integral_v<T>) return uint64_t(a) + uint64_t(b);
    else return a + b;
}

}  // namespace ututil::simt

// One for each kind of reference, so that each is a better match than the asc_vf_call of vector functions.
#define UTUTIL_STARTS(Name, Threads)                                                                    \
    template <auto function, typename... Arguments>                                                     \
    __attribute__((noinline)) void Name(Threads threads, Arguments&&... arguments) {                    \
        ::ututil::simt::start<function>(threads, UTUTIL_CALLER, static_cast<Arguments&&>(arguments)...); \
    }
UTUTIL_STARTS(asc_vf_call, dim3&&) UTUTIL_STARTS(asc_vf_call, dim3&) UTUTIL_STARTS(asc_vf_call, const dim3&)
namespace cce { UTUTIL_STARTS(async_invoke, dim3) }
namespace AscendC { using ::asc_vf_call; }

inline void asc_syncthreads() { ututil::simt::barrier(); }
inline void asc_threadfence() { ututil::simt::fence(ututil::simt::FENCE); }
inline void asc_threadfence_block() { ututil::simt::fence(ututil::simt::BLOCK_FENCE); }
inline void __syncthreads() { asc_syncthreads(); }
inline void __sync_workitems() { asc_syncthreads(); }
inline void __threadfence() { asc_threadfence(); }
inline void __threadfence_block() { asc_threadfence_block(); }

// The threads' cache changes no value here. A check works out what it could hold.
template <typename T> std::remove_cv_t<T> asc_ldcg(T* address) {
    ututil::simt::bypass_cache(true);
    std::remove_cv_t<T> value = *address;
    return ututil::simt::bypass_cache(false), value;
}
template <typename T> std::remove_cv_t<T> asc_ldca(T* address) { return *address; }
template <typename T> void asc_stcg(T* address, ututil::Plain<T> value) { *address = value; }
template <typename T> void asc_stwt(T* address, ututil::Plain<T> value) { *address = value; }
inline void asc_dcci_entire(const volatile void*) { ututil::simt::refresh_cache(nullptr); }
inline void asc_dcci_single(const volatile void* address) { ututil::simt::refresh_cache(address); }
inline void __builtin_cce_dcci(const volatile void* address, uint64_t entire, uint64_t = 0) { ututil::simt::refresh_cache(entire ? nullptr : address); }
template <typename... None> void asc_nop(None...) {}
template <typename... None> uint64_t clock(None...) { return AscendC::GetSystemCycle(); }

inline unsigned __isUbuf(const void* pointer) { return reinterpret_cast<uint64_t>(pointer) - reinterpret_cast<uint64_t>(ututil::ub_base()) < UTUTIL_UB_SIZE; }
inline unsigned __isLocal(const void* pointer) { return reinterpret_cast<uint64_t>(pointer) - reinterpret_cast<uint64_t>(__builtin_frame_address(0)) < 1 << 16; }
inline unsigned __isGlobal(const void* pointer) { return !__isUbuf(pointer) && !__isLocal(pointer); }
inline size_t __cvta_generic_to_ubuf(const void* pointer) { return static_cast<const uint8_t*>(pointer) - ututil::ub_base(); }
inline void* __cvta_ubuf_to_generic(size_t offset) { return ututil::ub_base() + offset; }
inline size_t __cvta_generic_to_global(const void* pointer) { return reinterpret_cast<size_t>(pointer); }
inline size_t __cvta_generic_to_local(const void* pointer) { return reinterpret_cast<size_t>(pointer); }
inline void* __cvta_global_to_generic(size_t address) { return reinterpret_cast<void*>(address); }
inline void* __cvta_local_to_generic(size_t address) { return reinterpret_cast<void*>(address); }

// The C spelling, the C++ spelling and the compiler's own.
// Outside a thread they are the scalar unit's.
#define UTUTIL_IF_SCALAR(name, ...)                                                                           \
    if constexpr (std::is_arithmetic_v<T>) if (!ututil::simt::in_thread())                                    \
        return ututil::call<T>({"", 0}, "asc_atomic_" #name, ututil::global_as<T>(const_cast<T*>(address)), __VA_ARGS__);
#define UTUTIL_ATOMIC(name, Name, kind, result)                                                               \
    template <typename T> T asc_atomic_##name(volatile T* address, ututil::Plain<T> value) {                  \
        UTUTIL_IF_SCALAR(name, value)                                                                         \
        constexpr auto as = ututil::simt::kind;                                                               \
        return ututil::simt::atomic(address, [&](T old) -> T { return result; }, as, as == ututil::simt::EXCHANGE); \
    }                                                                                                         \
    template <typename T> T atomic##Name(volatile T* address, ututil::Plain<T> value) { return asc_atomic_##name(address, value); } \
    namespace AscendC::Simt {                                                                                 \
    template <typename T> T Atomic##Name(volatile T* address, ututil::Plain<T> value) { return asc_atomic_##name(address, value); } \
    }
UTUTIL_ATOMIC(add, Add, UPDATE, old + value)
UTUTIL_ATOMIC(sub, Sub, UPDATE, old - value)
UTUTIL_ATOMIC(exch, Exch, EXCHANGE, value)
UTUTIL_ATOMIC(max, Max, COMPARE, ututil::simt::larger(old, value))
UTUTIL_ATOMIC(min, Min, COMPARE, ututil::simt::smaller(old, value))
UTUTIL_ATOMIC(inc, Inc, UPDATE, old >= value ? 0 : old + 1)
UTUTIL_ATOMIC(dec, Dec, UPDATE, old == 0 || old > value ? value : old - 1)
UTUTIL_ATOMIC(and, And, COMPARE, old & value)
UTUTIL_ATOMIC(or, Or, COMPARE, old | value)
UTUTIL_ATOMIC(xor, Xor, UPDATE, old ^ value)
#undef UTUTIL_ATOMIC
template <typename T> T asc_atomic_cas(volatile T* address, ututil::Plain<T> expected, ututil::Plain<T> value) {
    UTUTIL_IF_SCALAR(cas, expected, value)
    using ututil::simt::to_word;
    return ututil::simt::atomic(address, [&](T old) { return to_word(old) == to_word(expected) ? value : old; }, ututil::simt::COMPARE, true);
}
template <typename T> T atomicCAS(volatile T* address, ututil::Plain<T> expected, ututil::Plain<T> value) { return asc_atomic_cas(address, expected, value); }

inline int32_t laneid() { return ututil::simt::lane(); }
inline int32_t lanemask_eq() { return 1u << laneid(); }
inline int32_t lanemask_lt() { return (1u << laneid()) - 1; }
inline int32_t lanemask_le() { return lanemask_lt() | lanemask_eq(); }
inline int32_t lanemask_gt() { return ~lanemask_le(); }
inline int32_t lanemask_ge() { return ~lanemask_lt(); }

inline uint32_t asc_ballot(int32_t predicate) { return ututil::simt::ballot(predicate); }
inline uint32_t asc_activemask() { return asc_ballot(1); }
inline int32_t asc_any(int32_t predicate) { return asc_ballot(predicate) != 0; }
inline int32_t asc_all(int32_t predicate) { return !asc_any(!predicate); }

template <typename T> T asc_shfl(T value, int32_t source, int32_t width = warpSize) {
    uint32_t first = ututil::simt::first_of_group(width);
    return ututil::simt::read_lane(value, first + (source & (width - 1)));
}
template <typename T> T asc_shfl_up(T value, uint32_t delta, int32_t width = warpSize) {
    uint32_t lane = laneid(), first = ututil::simt::first_of_group(width);
    return ututil::simt::read_lane(value, delta <= lane - first ? lane - delta : lane);
}
template <typename T> T asc_shfl_down(T value, uint32_t delta, int32_t width = warpSize) {
    uint32_t lane = laneid(), first = ututil::simt::first_of_group(width);
    return ututil::simt::read_lane(value, delta < first + width - lane ? lane + delta : lane);
}
template <typename T> T asc_shfl_xor(T value, int32_t mask, int32_t width = warpSize) {
    uint32_t lane = laneid(), first = ututil::simt::first_of_group(width), source = lane ^ mask;
    return ututil::simt::read_lane(value, source < first + width ? source : lane);
}
template <typename T> T asc_reduce_add(T value) { return ututil::simt::reduce<T, ututil::simt::sum<T>>(value); }
template <typename T> T asc_reduce_max(T value) { return ututil::simt::reduce<T, ututil::simt::larger<T>>(value); }
template <typename T> T asc_reduce_min(T value) { return ututil::simt::reduce<T, ututil::simt::smaller<T>>(value); }

namespace AscendC::Simt {

using Dim3 = ::dim3;
using ::ututil_printf;
UTUTIL_STARTS(VF_CALL, dim3)

template <int32_t axis = 0> uint32_t GetThreadIdx() { return axis == 0 ? threadIdx.x : axis == 1 ? threadIdx.y : threadIdx.z; }
template <int32_t axis = 0> uint32_t GetThreadNum() { return axis == 0 ? blockDim.x : axis == 1 ? blockDim.y : blockDim.z; }
inline uint32_t GetBlockIdx() { return blockIdx.x; }
inline uint32_t GetBlockNum() { return gridDim.x; }
constexpr int32_t GetWarpSize() { return warpSize; }
inline void ThreadBarrier() { asc_syncthreads(); }
inline void ThreadFence() { asc_threadfence(); }

template <typename T> T AtomicCas(volatile T* address, ututil::Plain<T> expected, ututil::Plain<T> value) { return asc_atomic_cas(address, expected, value); }
inline int32_t WarpAllSync(int32_t predicate) { return asc_all(predicate); }
inline int32_t WarpAnySync(int32_t predicate) { return asc_any(predicate); }
inline uint32_t WarpBallotSync(int32_t predicate) { return asc_ballot(predicate); }
inline uint32_t WarpActiveMask() { return asc_activemask(); }
inline int32_t Uni(int32_t predicate) {
    uint32_t votes = asc_ballot(predicate);
    return votes == asc_activemask() || !votes;
}
template <typename T> T WarpShflSync(T value, int32_t source, int32_t width = warpSize) { return asc_shfl(value, source, width); }
template <typename T> T WarpShflUpSync(T value, uint32_t delta, int32_t width = warpSize) { return asc_shfl_up(value, delta, width); }
template <typename T> T WarpShflDownSync(T value, uint32_t delta, int32_t width = warpSize) { return asc_shfl_down(value, delta, width); }
template <typename T> T WarpShflXorSync(T value, int32_t mask, int32_t width = warpSize) { return asc_shfl_xor(value, mask, width); }
template <typename T> T WarpReduceAddSync(T value) { return asc_reduce_add(value); }
template <typename T> T WarpReduceMaxSync(T value) { return asc_reduce_max(value); }
template <typename T> T WarpReduceMinSync(T value) { return asc_reduce_min(value); }

}  // namespace AscendC::Simt
#undef UTUTIL_STARTS

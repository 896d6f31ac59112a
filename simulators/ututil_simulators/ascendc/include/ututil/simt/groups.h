// Cooperative groups: a block, or some lanes of one warp.
#pragma once

#include "threads.h"

namespace cooperative_groups {

enum class group_type : unsigned { thread_block_type, tiled_group_type, coalesced_group_type };

class thread_group {
public:
    thread_group(group_type type, uint32_t lanes = 0, uint32_t rank = 0, uint32_t groups = 1)
        : lanes_(lanes), type_(type), rank_(rank), groups_(groups) {}

    group_type get_type() const { return type_; }
    unsigned long long size() const { return lanes_ ? __builtin_popcount(lanes_) : blockDim.x * blockDim.y * blockDim.z; }
    unsigned long long num_threads() const { return size(); }
    unsigned long long thread_rank() const { return lanes_ ? __builtin_popcount(lanes_ & lanemask_lt()) : ututil::simt::position.index; }
    unsigned meta_group_rank() const { return rank_; }
    unsigned meta_group_size() const { return groups_; }
    void sync() const { lanes_ ? void(ututil::simt::meet(0, lanes_)) : asc_syncthreads(); }

    template <typename T> T shfl(T value, int rank) const { return from_rank(value, unsigned(rank) % size()); }
    template <typename T> T shfl_up(T value, unsigned delta) const { return from_rank(value, thread_rank() - delta); }
    template <typename T> T shfl_down(T value, unsigned delta) const { return from_rank(value, thread_rank() + delta); }
    template <typename T> T shfl_xor(T value, unsigned mask) const { return from_rank(value, thread_rank() ^ mask); }
    int any(int predicate) const { return ballot(predicate) != 0; }
    int all(int predicate) const { return !any(!predicate); }
    unsigned ballot(int predicate) const {
        uint32_t votes = ututil::simt::ballot(predicate, lanes_), packed = 0, rank = 0;
        for (uint32_t left = lanes_; left; left &= left - 1) packed |= (votes >> __builtin_ctz(left) & 1) << rank++;
        return packed;
    }

    // This thread's part, when the group is cut into parts of `width` threads.
    thread_group ututil_part(group_type type, uint32_t width) const {
        if (width < 1 || width > warpSize || width & (width - 1)) ututil::simt::misuse("width", width), width = warpSize;
        uint32_t first = thread_rank() / width * width, lanes = 0;
        for (uint32_t rank = first; rank < first + width && rank < size(); rank++) lanes |= 1u << lane_of(rank);
        return {type, lanes, first / width, uint32_t(size() + width - 1) / width};
    }
    thread_group ututil_side(bool side) const {
        uint32_t votes = ututil::simt::ballot(side, lanes_);
        return {group_type::coalesced_group_type, lanes_ & (side ? votes : ~votes), side, 2};
    }

private:
    uint32_t lane_of(uint32_t rank) const {
        if (!lanes_) return rank % warpSize;
        uint32_t left = lanes_;
        while (rank--) left &= left - 1;
        return __builtin_ctz(left);
    }
    template <typename T> T from_rank(T value, unsigned long long rank) const {
        return ututil::simt::read_lane(value, rank < size() ? lane_of(rank) : laneid(), lanes_);
    }

    uint32_t lanes_;  // none for a block
    group_type type_;
    uint32_t rank_, groups_;
};

struct thread_block : thread_group {
    thread_block() : thread_group(group_type::thread_block_type) {}
    static void sync() { asc_syncthreads(); }
    static unsigned thread_rank() { return ututil::simt::position.index; }
    static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
    static unsigned num_threads() { return size(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 dim_threads() { return blockDim; }
    static dim3 group_dim() { return blockDim; }
};

struct coalesced_group : thread_group {
    explicit coalesced_group(const thread_group& group) : thread_group(group) {}
};

template <unsigned Size, typename Parent = void>
struct thread_block_tile : thread_group {
    static_assert(Size >= 1 && Size <= 32 && !(Size & (Size - 1)), "a tile has 1, 2, 4, 8, 16 or 32 threads");
    explicit thread_block_tile(const thread_group& group) : thread_group(group) {}
    template <typename Other> thread_block_tile(const thread_block_tile<Size, Other>& tile) : thread_group(tile) {}
    static constexpr unsigned long long size() { return Size; }
    static constexpr unsigned long long num_threads() { return Size; }
};

inline thread_block this_thread_block() { return {}; }
inline coalesced_group coalesced_threads() { return coalesced_group({group_type::coalesced_group_type, asc_activemask()}); }
template <unsigned Size, typename Parent> thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
    return thread_block_tile<Size, Parent>(parent.ututil_part(group_type::tiled_group_type, Size));
}
inline thread_group tiled_partition(const thread_group& parent, unsigned size) { return parent.ututil_part(group_type::tiled_group_type, size); }
inline coalesced_group tiled_partition(const coalesced_group& parent, unsigned size) {
    return coalesced_group(parent.ututil_part(group_type::coalesced_group_type, size));
}
inline coalesced_group binary_partition(const thread_group& parent, bool side) { return coalesced_group(parent.ututil_side(side)); }

}  // namespace cooperative_groups

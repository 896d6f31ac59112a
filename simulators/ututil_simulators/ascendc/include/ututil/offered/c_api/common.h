// The C API's copies, waits and queries. The C API is offered only to a kernel that includes one of its headers.
#pragma once

// A call, and its `_sync` form, which then waits for every pipe.
#define UTUTIL_C_CALL(name, types, parameters, ...)                                                                   \
    UTUTIL_OFFER(, name name##_sync)                                                                                  \
    template <UTUTIL_SPREAD types> void name(UTUTIL_SPREAD parameters, UTUTIL_SITE) { __VA_ARGS__; }                  \
    template <UTUTIL_SPREAD types> void name##_sync(UTUTIL_SPREAD parameters, UTUTIL_SITE) { { __VA_ARGS__; } pipe_barrier(PIPE_ALL, site); }
#define UTUTIL_C_PLAIN(name, parameters, ...) UTUTIL_OFFER(, name) inline auto name(UTUTIL_SPREAD parameters UTUTIL_SITE) { return __VA_ARGS__; }
#define UTUTIL_C_ALIAS(name, other) UTUTIL_OFFER(, name) template <typename... Values> auto name(Values... values) { return other(values...); }

#define ASC_IS_AIV ASCEND_IS_AIV
#define ASC_IS_AIC ASCEND_IS_AIC
#define ASC_IS_NOT_AIV ASCEND_IS_NOT_AIV
#define ASC_IS_NOT_AIC ASCEND_IS_NOT_AIC

UTUTIL_OFFER(, asc_init)
inline void asc_init(UTUTIL_SITE) {
    if (g_coreType == AscendC::AIC) return;
    set_atomic_none(site), set_mask_norm(site), AscendC::ResetMask(site);
}
UTUTIL_C_ALIAS(asc_get_block_idx, get_block_idx) UTUTIL_C_ALIAS(asc_get_block_num, get_block_num)
UTUTIL_C_ALIAS(asc_get_sub_block_id, get_subblockid) UTUTIL_C_ALIAS(asc_get_sub_block_num, get_subblockdim)
UTUTIL_C_ALIAS(asc_clz, clz) UTUTIL_C_ALIAS(asc_sflbits, sflbits) UTUTIL_C_ALIAS(asc_ffz, sff0) UTUTIL_C_ALIAS(asc_ffs, sff1)
UTUTIL_C_ALIAS(asc_popc, bcnt1) UTUTIL_C_ALIAS(asc_zero_bits_cnt, bcnt0)
UTUTIL_C_ALIAS(asc_set_nthbit, sbitset1) UTUTIL_C_ALIAS(asc_clear_nthbit, sbitset0)
UTUTIL_C_ALIAS(asc_set_ffts_base_addr, set_ffts_base_addr) UTUTIL_C_ALIAS(asc_sync_data_barrier, dsb)
UTUTIL_C_PLAIN(asc_get_system_cycle, (), AscendC::GetSystemCycle(site))
UTUTIL_C_PLAIN(asc_get_arch_ver, (uint32_t& version,), AscendC::GetArchVersion(version))
UTUTIL_C_PLAIN(asc_get_phy_buf_addr, (uint64_t offset,), reinterpret_cast<uint64_t>(ututil::ub_base() + offset))
UTUTIL_C_PLAIN(asc_get_ctrl, (), get_ctrl(site))
UTUTIL_C_PLAIN(asc_set_ctrl, (uint64_t bits,), set_ctrl(bits, site))
UTUTIL_C_PLAIN(asc_dcci_single, (const volatile void* address,), dcci(const_cast<void*>(address), cache_line_t::SINGLE_CACHE_LINE, dcci_dst_t::CACHELINE_OUT, site))
UTUTIL_C_PLAIN(asc_dcci_entire_out, (), dcci(nullptr, cache_line_t::ENTIRE_DATA_CACHE, dcci_dst_t::CACHELINE_OUT, site))
UTUTIL_C_PLAIN(asc_dcci_entire_all, (), dcci(nullptr, cache_line_t::ENTIRE_DATA_CACHE, dcci_dst_t::CACHELINE_ALL, site))
UTUTIL_C_PLAIN(asc_dcci_entire_atomic, (), dcci(nullptr, cache_line_t::ENTIRE_DATA_CACHE, dcci_dst_t::CACHELINE_ATOMIC, site))
UTUTIL_C_PLAIN(asc_dcci_entire_ub, (), dcci(nullptr, cache_line_t::ENTIRE_DATA_CACHE, dcci_dst_t::CACHELINE_UB, site))
UTUTIL_C_PLAIN(asc_ub_dcci_single, (const void* address,), dcci(address, cache_line_t::SINGLE_CACHE_LINE, dcci_dst_t::CACHELINE_UB, site))
UTUTIL_OFFER(, asc_store_dev)
template <typename T> void asc_store_dev(T* address, ututil::Plain<T> value, UTUTIL_SITE) { AscendC::WriteGmByPassDCache(address, value, site); }
// Hints, which change speed only.
UTUTIL_C_PLAIN(asc_icache_preload, (const void*, int64_t,), void())
UTUTIL_C_PLAIN(asc_datacache_preload, (const void*, int64_t,), void())

UTUTIL_C_PLAIN(asc_sync, (), pipe_barrier(PIPE_ALL, site))
UTUTIL_C_PLAIN(asc_sync_vec, (), pipe_barrier(PIPE_ALL, site))
UTUTIL_C_PLAIN(asc_sync_pipe, (pipe_t pipe,), pipe_barrier(pipe, site))
UTUTIL_C_PLAIN(asc_sync_notify, (pipe_t source, pipe_t target, int id,), set_flag(source, target, id, site))
UTUTIL_C_PLAIN(asc_sync_wait, (pipe_t source, pipe_t target, int id,), wait_flag(source, target, id, site))
#define UTUTIL_C_AFTER_COPIES(name, OWN, OTHER)                                                            \
    UTUTIL_OFFER(, name) inline void name(int id, UTUTIL_SITE) {                                           \
        for (pipe_t target : {OTHER, PIPE_V}) set_flag(OWN, target, id, site), wait_flag(OWN, target, id, site); \
        pipe_barrier(OWN, site);                                                                           \
    }
UTUTIL_C_AFTER_COPIES(asc_sync_mte2, PIPE_MTE2, PIPE_MTE3)
UTUTIL_C_AFTER_COPIES(asc_sync_mte3, PIPE_MTE3, PIPE_MTE2)
#define UTUTIL_C_BETWEEN_CORES(scope, mode)                                                                                      \
    UTUTIL_C_PLAIN(asc_sync_##scope##_arrive, (pipe_t pipe, uint16_t flag,), ututil::call(site, "CrossCoreSetFlag", mode, pipe, flag)) \
    UTUTIL_C_PLAIN(asc_sync_##scope##_wait, (pipe_t pipe, uint16_t flag,), ututil::call(site, "CrossCoreWaitFlag", flag, mode, pipe))
UTUTIL_C_BETWEEN_CORES(inter, 0) UTUTIL_C_BETWEEN_CORES(subblock, 1) UTUTIL_C_BETWEEN_CORES(block, 2)

UTUTIL_C_PLAIN(asc_set_atomic_none, (), set_atomic_none(site))
#define UTUTIL_C_ATOMICS(type, T)                                                   \
    UTUTIL_C_PLAIN(asc_set_atomic_add_##type, (), AscendC::SetAtomicAdd<T>(site))   \
    UTUTIL_C_PLAIN(asc_set_atomic_max_##type, (), AscendC::SetAtomicMax<T>(site))   \
    UTUTIL_C_PLAIN(asc_set_atomic_min_##type, (), AscendC::SetAtomicMin<T>(site))
UTUTIL_C_ATOMICS(float, float) UTUTIL_C_ATOMICS(float16, half) UTUTIL_C_ATOMICS(bfloat, bfloat16_t)
UTUTIL_C_ATOMICS(int, int32_t) UTUTIL_C_ATOMICS(int16, int16_t) UTUTIL_C_ATOMICS(int8, int8_t)

#define UTUTIL_C_PIECES ututil::Field<uint16_t> count, ututil::Field<uint16_t> length, ututil::Field<uint16_t> srcGap, ututil::Field<uint16_t> dstGap
#define UTUTIL_C_BLOCK_COPY(name, To, From)                                                                                         \
    UTUTIL_C_CALL(name, (typename T), (T* dst, const void* src, UTUTIL_C_PIECES),                                                   \
                  ututil::call(site, "DataCopy", ututil::To<ututil::Pointee<T>>(dst), ututil::From<ututil::Pointee<T>>(src),        \
                               AscendC::DataCopyParams(count, length, srcGap, dstGap)))                                             \
    UTUTIL_C_CALL(name, (typename T), (T* dst, const void* src, uint32_t bytes),                                                    \
                  ututil::call(site, "DataCopy", ututil::To<ututil::Pointee<T>>(dst), ututil::From<ututil::Pointee<T>>(src),        \
                               bytes / sizeof(ututil::Pointee<T>)))
UTUTIL_C_BLOCK_COPY(asc_copy_ub2ub, local_as, local_as)

#if __NPU_ARCH__ != 3510
UTUTIL_C_BLOCK_COPY(asc_copy_gm2ub, local_as, global_as)
UTUTIL_C_BLOCK_COPY(asc_copy_ub2gm, global_as, local_as)
#define UTUTIL_C_PADDED_COPY(name, To, From)                                                                                         \
    UTUTIL_C_CALL(name, (typename T), (T* dst, const T* src, uint16_t count, uint32_t bytes, uint8_t left, uint8_t right, uint32_t srcGap, uint32_t dstGap), \
                  ututil::call(site, "DataCopyPad", ututil::To<T>(dst), ututil::From<T>(src), AscendC::DataCopyExtParams(count, bytes, srcGap, dstGap, 0), \
                               AscendC::DataCopyPadParams(false, left, right, 0)))                                                   \
    UTUTIL_C_CALL(name, (typename T), (T* dst, const T* src, uint32_t bytes), name(dst, src, 1, bytes, 0, 0, 0, 0, site))
UTUTIL_C_PADDED_COPY(asc_copy_gm2ub_align, local_as, global_as)
UTUTIL_C_PADDED_COPY(asc_copy_ub2gm_align, global_as, local_as)
UTUTIL_OFFER(, asc_set_copy_pad_val)
template <typename T> void asc_set_copy_pad_val(T value, UTUTIL_SITE) { set_mov_pad_val(AscendC::GetScalarBitcodeValue(value), site); }

#else
UTUTIL_OFFER(, asc_get_vf_len) constexpr int64_t asc_get_vf_len() { return AscendC::GetVecLen(); }
UTUTIL_OFFER(, ascMutexExecuteMode ASC_LOCK_BLOCK ASC_LOCK_NON_BLOCK)
enum ascMutexExecuteMode { ASC_LOCK_BLOCK, ASC_LOCK_NON_BLOCK };
#define UTUTIL_C_LOCK(name, Name)                                                                            \
    UTUTIL_C_PLAIN(name, (pipe_t pipe, uint8_t id, ascMutexExecuteMode mode = ASC_LOCK_BLOCK,),              \
                   mode ? ututil::call(site, "Refused", #name " with ASC_LOCK_NON_BLOCK") : ututil::call(site, "Mutex." #Name, pipe, id))
UTUTIL_C_BETWEEN_CORES(intra, 4)
UTUTIL_C_LOCK(asc_lock, Lock) UTUTIL_C_LOCK(asc_unlock, Unlock)

// The 950's copies count bytes, and their strides run from one piece's start to the next one's.
UTUTIL_OFFER(ututil, StridedCopy)
struct StridedCopy {
    static inline thread_local uint64_t pad_bits;
    int64_t gap_in_gm = 0, gap_in_ub = 0;
    AscendC::PaddingMode mode = AscendC::PaddingMode::Normal;

    StridedCopy(uint16_t count, uint32_t bytes, uint32_t padding, int64_t gm_stride, int64_t ub_stride, Site site) {
        if (count < 2) return;
        gap_in_gm = gm_stride - bytes;
        if (ub_stride % 32 == 0) gap_in_ub = ub_stride / 32 - (bytes + padding + 31) / 32;
        else if (ub_stride == bytes) mode = AscendC::PaddingMode::Compact;
        else call(site, "Refused", "a copy whose stride in UB is neither its length nor a multiple of 32 bytes");
    }
};
UTUTIL_OFFER(, asc_set_copy_pad_val)
template <typename T> void asc_set_copy_pad_val(T value, UTUTIL_SITE) { ututil::StridedCopy::pad_bits = AscendC::GetScalarBitcodeValue(value); }
UTUTIL_C_CALL(asc_copy_gm2ub_align, (typename T, typename Cache),
              (T* dst, const T* src, uint16_t count, uint32_t bytes, uint8_t left, uint8_t right, bool constant, Cache, uint64_t srcStride, uint32_t dstStride),
              if (!constant && (left || right)) ututil::call(site, "Refused", "asc_copy_gm2ub_align that pads with the first element");
              ututil::StridedCopy how(count, bytes, (left + right) * sizeof(T), srcStride, dstStride, site);
              ututil::call(site, "DataCopyPad", ututil::local(dst), ututil::global_as<T>(src), AscendC::DataCopyExtParams(count, bytes, how.gap_in_gm, how.gap_in_ub, 0),
                           AscendC::DataCopyPadParams(constant, left, right, how.pad_bits), ututil::keyword("mode", how.mode)))
UTUTIL_C_CALL(asc_copy_ub2gm_align, (typename T, typename Cache), (T* dst, const T* src, uint16_t count, uint32_t bytes, Cache, uint64_t dstStride, uint32_t srcStride),
              ututil::StridedCopy how(count, bytes, 0, dstStride, srcStride, site);
              ututil::call(site, "DataCopyPad", ututil::global_as<T>(dst), ututil::local(src), AscendC::DataCopyExtParams(count, bytes, how.gap_in_ub, how.gap_in_gm, 0),
                           ututil::keyword("mode", how.mode)))
#define UTUTIL_C_BYTE_COPIES(name, ...)                                                                                                  \
    UTUTIL_C_CALL(name##_align, (typename T), (T* dst, const T* src, uint32_t bytes), name##_align(dst, src, 1, bytes, __VA_ARGS__, 0, 0, site)) \
    UTUTIL_C_CALL(name, (typename T), (T* dst, const void* src, uint32_t bytes), name##_align((ututil::Pointee<T>*)dst, (ututil::Pointee<T>*)src, bytes, site)) \
    UTUTIL_C_CALL(name, (typename T), (T* dst, const void* src, uint16_t count, ututil::Field<uint16_t> bytes, uint16_t gmStride, uint16_t ubStride), \
                  name##_align((ututil::Pointee<T>*)dst, (ututil::Pointee<T>*)src, count, bytes, __VA_ARGS__, gmStride, ubStride, site))
UTUTIL_C_BYTE_COPIES(asc_copy_gm2ub, 0, 0, false, 0)
UTUTIL_C_BYTE_COPIES(asc_copy_ub2gm, 0)
#endif

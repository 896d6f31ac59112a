// The C API's copies on the 950 that have loops around them, or up to five dimensions.
#pragma once

// The sizes and the strides come in separate calls. Each core has a thread of its own.
UTUTIL_OFFER(ututil, CopyLoops)
template <AscendC::DataCopyMVType path>
struct CopyLoops {
    static inline thread_local AscendC::LoopModeParams kept = {1, 1};

    static void send(Site site) {
        if (kept.loop1Size == 1 && kept.loop2Size == 1) AscendC::ResetLoopModePara(path, site);
        else AscendC::SetLoopModePara(kept, path, site);
    }
};
#define UTUTIL_C_LOOP_PAIR(name, PATH, first, second)                                  \
    UTUTIL_OFFER(, name) inline void name(uint64_t one, uint64_t other, UTUTIL_SITE) { \
        using Loops = ututil::CopyLoops<AscendC::DataCopyMVType::PATH>;                \
        Loops::kept.first = one, Loops::kept.second = other, Loops::send(site);        \
    }
#define UTUTIL_C_LOOPS(name, PATH)                                                     \
    UTUTIL_C_LOOP_PAIR(name##_loop_size, PATH, loop1Size, loop2Size)                   \
    UTUTIL_C_LOOP_PAIR(name##_loop1_stride, PATH, loop1SrcStride, loop1DstStride)      \
    UTUTIL_C_LOOP_PAIR(name##_loop2_stride, PATH, loop2SrcStride, loop2DstStride)
UTUTIL_C_LOOPS(asc_set_gm2ub, OUT_TO_UB) UTUTIL_C_LOOPS(asc_set_ub2gm, UB_TO_OUT)
UTUTIL_C_PLAIN(asc_set_gm2ub_pad, (uint32_t bits,), void(ututil::StridedCopy::pad_bits = bits))

UTUTIL_OFFER(ututil, ndim_loops ndim_filler)
inline thread_local AscendC::NdDmaLoopInfo<5> ndim_loops;
inline thread_local uint64_t ndim_filler;
#define UTUTIL_C_DIMENSION(i)                                                          \
    UTUTIL_C_PLAIN(asc_set_ndim_loop##i##_stride, (uint64_t dst, uint64_t src,),       \
                   void((ututil::ndim_loops.loopDstStride[i] = dst, ututil::ndim_loops.loopSrcStride[i] = src)))
UTUTIL_C_DIMENSION(0) UTUTIL_C_DIMENSION(1) UTUTIL_C_DIMENSION(2) UTUTIL_C_DIMENSION(3) UTUTIL_C_DIMENSION(4)
UTUTIL_OFFER(, asc_set_ndim_pad_count)
inline void asc_set_ndim_pad_count(const asc_ndim_pad_count_config& counts) {
    for (int i = 0; i < 4; i++) {
        ututil::ndim_loops.loopLpSize[i + 1] = counts.config >> 16 * i;
        ututil::ndim_loops.loopRpSize[i + 1] = counts.config >> (16 * i + 8);
    }
}
UTUTIL_OFFER(, asc_set_ndim_pad_value)
template <typename T> void asc_set_ndim_pad_value(T value) { ututil::ndim_filler = AscendC::GetScalarBitcodeValue(value); }
UTUTIL_C_PLAIN(asc_ndim_copy_dci, (), AscendC::NdDmaDci(site))
UTUTIL_C_CALL(asc_ndim_copy_gm2ub, (typename T, typename Cache),
              (T* dst, const T* src, uint32_t n0, uint32_t n1, uint32_t n2, uint32_t n3, uint32_t n4, uint8_t left, uint8_t right, bool constant, Cache),
              auto loops = ututil::ndim_loops;
              uint32_t sizes[] = {n0, n1, n2, n3, n4};
              for (int i = 0; i < 5; i++) loops.loopSize[i] = sizes[i];
              loops.loopLpSize[0] = left, loops.loopRpSize[0] = right;
              ututil::call(site, "DataCopy", ututil::local(dst), ututil::global_as<T>(src), loops,
                           ututil::keyword("filler", ututil::ndim_filler), ututil::keyword("nearest", !constant)))

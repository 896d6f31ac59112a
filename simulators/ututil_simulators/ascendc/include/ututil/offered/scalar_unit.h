// The scalar unit's atomics, and the compiler's own names for its other instructions.
#pragma once

UTUTIL_OFFER(ututil, update_global)
template <typename T, typename... Values> T update_global(Site site, const char* name, T* address, Values... values) {
    return call<T>(site, name, global_as<T>(address), values...);
}
#define UTUTIL_ATOMIC(Name)                                                                  \
    UTUTIL_OFFER(AscendC, Name)                                                              \
    template <typename T> T Name(T* address, ututil::Plain<T> value, UTUTIL_SITE) {          \
        return ututil::update_global(site, #Name, address, value);                           \
    }
UTUTIL_ATOMIC(AtomicAdd)
UTUTIL_ATOMIC(AtomicMax)
UTUTIL_ATOMIC(AtomicMin)
UTUTIL_ATOMIC(AtomicExch)
UTUTIL_OFFER(AscendC, AtomicCas)
template <typename T> T AtomicCas(T* address, ututil::Plain<T> expected, ututil::Plain<T> value, UTUTIL_SITE) {
    return ututil::update_global(site, "AtomicCas", address, expected, value);
}

UTUTIL_OFFER(, clz)
inline int64_t clz(uint64_t bits) { return AscendC::CountLeadingZero(bits); }
UTUTIL_OFFER(, sflbits)
inline int64_t sflbits(int64_t bits) { return AscendC::CountBitsCntSameAsSignBit(bits); }
#define UTUTIL_BIT_SEARCH(name, Name) UTUTIL_OFFER(, name) inline int64_t name(uint64_t bits) { return AscendC::Name(bits); }
UTUTIL_BIT_SEARCH(bcnt0, GetBitCount<0>)
UTUTIL_BIT_SEARCH(bcnt1, GetBitCount<1>)
UTUTIL_BIT_SEARCH(sff0, GetSFFValue<0>)
UTUTIL_BIT_SEARCH(sff1, GetSFFValue<1>)
UTUTIL_OFFER(, get_repeat_ceiling)
constexpr int32_t get_repeat_ceiling(int32_t count, int32_t each) { return AscendC::CeilDivision(count, each); }
UTUTIL_OFFER(, get_imm)
constexpr uint64_t get_imm(uint64_t a, uint64_t b = 0, uint64_t c = 0, uint64_t d = 0) { return a | b << 16 | c << 32 | d << 48; }
// Kernels copy their tiling to the stack with it.
UTUTIL_OFFER(, copy_data_align64)
inline void copy_data_align64(uint8_t* dst, const uint8_t* src, uint64_t bytes) {
    if (uint64_t offset = reinterpret_cast<uint64_t>(src); offset < UTUTIL_UB_SIZE) src = (const uint8_t*)ututil::ub_base() + offset;
    for (uint64_t i = 0; i < bytes; i++) dst[i] = src[i];
}

UTUTIL_OFFER(, mem_dsb_t dsb DSB_ALL DSB_DDR DSB_UB DSB_SEQ)
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };
inline void dsb(mem_dsb_t memories, UTUTIL_SITE) {
    if (memories == DSB_ALL || memories == DSB_UB) AscendC::DataSyncBarrier<AscendC::MemDsbT::UB>(site);
}

UTUTIL_OFFER(, dcci cache_line_t dcci_dst_t)
using cache_line_t = AscendC::CacheLine;
using dcci_dst_t = AscendC::DcciDst;
template <typename Extent, typename Against = dcci_dst_t>
void dcci(const void* address, Extent extent, Against against = Against(dcci_dst_t::CACHELINE_OUT), UTUTIL_SITE) {
    if (dcci_dst_t(against) == dcci_dst_t::CACHELINE_UB) return;
    auto tensor = ututil::global_as<uint8_t>(address);
    if (cache_line_t(extent) == cache_line_t::ENTIRE_DATA_CACHE) AscendC::DataCacheCleanAndInvalid<uint8_t, cache_line_t::ENTIRE_DATA_CACHE>(tensor, site);
    else AscendC::DataCacheCleanAndInvalid<uint8_t, cache_line_t::SINGLE_CACHE_LINE>(tensor, site);
}

// Whether the source addresses of LoadData rise or fall.
UTUTIL_OFFER(, addr_cal_mode_t inc dec)
enum addr_cal_mode_t { inc, dec };

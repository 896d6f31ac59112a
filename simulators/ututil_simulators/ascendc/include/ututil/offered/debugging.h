// Raw pointers as tensors, and the calls of asc_dump.h, which print what a pointer or a register holds.
#pragma once

UTUTIL_OFFER(ututil, on_chip in_gm chip_offset refuse_if)
// An address is an offset, or else counts from asc_get_phy_buf_addr(0) and may have lost its high bits.
inline uint32_t chip_offset(uint64_t address) { return address >> 21 ? address - reinterpret_cast<uint64_t>(ub_base()) : address; }
template <typename T> AscendC::LocalTensor<Pointee<T>> on_chip(AscendC::TPosition position, T* pointer) {
    return {position, chip_offset(reinterpret_cast<uint64_t>(pointer)), 0};
}
template <typename T> auto in_gm(T* pointer) { return global_as<Pointee<T>>(pointer); }
inline void refuse_if(bool asked, const char* what, Site site) { if (asked) call(site, "Refused", what); }
#define UTUTIL_AT(POSITION, ...) ututil::on_chip(AscendC::TPosition::POSITION, __VA_ARGS__)

#define UTUTIL_DUMP(name, tensor) \
    UTUTIL_OFFER(, name) template <typename T> void name(T* at, uint32_t label, uint32_t count, UTUTIL_SITE) { AscendC::DumpTensor(tensor, label, count, {}, site); }
UTUTIL_DUMP(asc_dump_gm, ututil::in_gm(at))
UTUTIL_DUMP(asc_dump_ubuf, ututil::local(at))
UTUTIL_DUMP(asc_dump_l1buf, UTUTIL_AT(A1, at))
UTUTIL_DUMP(asc_dump_cbuf, UTUTIL_AT(CO1, at))
#if __NPU_ARCH__ == 3510
UTUTIL_OFFER(, asc_dump_reg)
template <typename T, typename U> void asc_dump_reg(U& values, uint32_t label, uint32_t count, UTUTIL_SITE) {
    ututil::call(site, "Reg::Dump", values, label, count);
}
#endif

UTUTIL_OFFER(, asc_dump)
template <typename T> void asc_dump(T* at, uint32_t label, uint32_t count, UTUTIL_SITE) {
    if (at && !ututil::is_in_ub(at) && reinterpret_cast<uint64_t>(at) >> 21) return asc_dump_gm(at, label, count, site);
    // Pointers into the cube's memories all look alike.
    if (g_coreType == AscendC::AIC) ututil::call(site, "Refused", "asc_dump of on-chip memory on a cube core, unlike asc_dump_l1buf,");
    asc_dump_ubuf(at, label, count, site);
}
#if __NPU_ARCH__ == 3510
template <typename T, typename U, typename = std::enable_if_t<std::is_class_v<U>>>
void asc_dump(U& values, uint32_t label, uint32_t count, UTUTIL_SITE) { asc_dump_reg<T>(values, label, count, site); }
#endif

// Memory and barriers that the kernel manages itself.
#pragma once

// Its user's class lays the buffers out, through InitBufHandle.
UTUTIL_OFFER(ututil, OwnPool)
struct OwnPool : AscendC::BufferSource {
    uint32_t taken = 0;
    uint8_t buffers = 0;

    uint32_t start(Site site) const { return call<uint32_t>(site, "TBufPool.Start", handle_); }
};
#define EXTERN_IMPL_BUFPOOL(Pool, POSITION, COUNT)                                                                   \
public:                                                                                                              \
    static constexpr AscendC::TPosition poolPos = POSITION;                                                          \
    ::ututil::OwnPool ututil_pool;                                                                                   \
    ::ututil::Handle handle_;                                                                                        \
    __aicore__ void Init(UTUTIL_SITE) { handle_ = ututil_pool.handle_ = ::ututil::call<::ututil::Handle>(site, "TBufPool", COUNT); } \
    __aicore__ void Reset(UTUTIL_SITE) { ututil_pool.Reset(site), ututil_pool.taken = ututil_pool.buffers = 0; }     \
    __aicore__ uint8_t* GetBufHandle(uint8_t) { return nullptr; }                                                    \
    __aicore__ uint32_t GetCurAddr(UTUTIL_SITE) { return ututil_pool.start(site) + ututil_pool.taken; }              \
    __aicore__ void SetCurAddr(uint32_t address, UTUTIL_SITE) { ututil_pool.taken = address - ututil_pool.start(site); } \
    __aicore__ uint8_t GetCurBufSize() { return ututil_pool.buffers; }                                               \
    __aicore__ void SetCurBufSize(uint8_t count) { ututil_pool.buffers = count; }

UTUTIL_OFFER(AscendC, GroupBarrier PipeMode)
enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE, MAX };
template <PipeMode>
class GroupBarrier {
public:
    GroupBarrier(uint8_t* workspace, uint32_t arriving, uint32_t waiting) : workspace_(workspace), sizes_{arriving, waiting} {}
    void Arrive(uint32_t index, UTUTIL_SITE) { ututil::call(site, "GroupBarrier.Arrive", workspace_, sizes_, index); }
    void Wait(uint32_t index, UTUTIL_SITE) { ututil::call(site, "GroupBarrier.Wait", workspace_, sizes_, index); }
    uint64_t GetWorkspaceLen() const { return 512 * (sizes_[0] > sizes_[1] ? sizes_[0] : sizes_[1]); }

private:
    uint8_t* workspace_;
    uint32_t sizes_[2];
};

// A constant struct from its bytes, for a tiling that is fixed when the kernel is compiled.
UTUTIL_OFFER(, convert_from_bytes)
template <typename T> constexpr T convert_from_bytes(const uint8_t* bytes) {
    struct { uint8_t all[sizeof(T)]; } copy = {};
    for (size_t i = 0; i < sizeof(T); i++) copy.all[i] = bytes[i];
    return __builtin_bit_cast(T, copy);
}

#if __NPU_ARCH__ == 3510
// On the chip the SSBuffer begins at 0. ssbuf.py sends each cast to a pointer into it through this class.
UTUTIL_OFFER(ututil, InSsbuf)
struct InSsbuf {
    uint64_t address;

    template <typename T> explicit InSsbuf(T given, UTUTIL_SITE) : address((uint64_t)given) {
        if (address >> 21 == 0) address += call<uint64_t>(site, "GetSsbufBaseAddr");
    }
    explicit operator void*() const { return reinterpret_cast<void*>(address); }
};
UTUTIL_OFFER(AscendC, GetSsbufBaseAddr)
inline void* GetSsbufBaseAddr(UTUTIL_SITE) { return (void*)ututil::InSsbuf(0, site); }
#endif

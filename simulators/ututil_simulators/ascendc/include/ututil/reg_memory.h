// Loads and stores between UB and registers, under their present names and the older DataCopy ones.
#pragma once

#include "reg_types.h"

namespace ututil {

// A place in UB. The machine needs no more than the low 32 bits, which is all that some kernels keep.
template <typename T>
struct Pointer {
    uint64_t address;
    void ututil_encode() const {
        constexpr const char* dtype = dtype_name<T>();
        put_pointer(address, dtype);
    }
};
template <typename T> Pointer<T> pointer(T* at, int64_t skip = 0) { return {reinterpret_cast<uint64_t>(at) + skip}; }
template <typename T> void advance(T*& at, int64_t bytes) { at = reinterpret_cast<T*>(reinterpret_cast<uint64_t>(at) + bytes); }

}  // namespace ututil

namespace AscendC::Reg {

enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class DataCopyMode { DATA_BLOCK_COPY };
UTUTIL_ENUM(LoadDist, DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8, DIST_US_B16, DIST_DS_B8, DIST_DS_B16,
            DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_UNPACK_B32, DIST_UNPACK4_B8, DIST_BLK, DIST_E2B_B16, DIST_E2B_B32,
            DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_DINTLV_B32)
UTUTIL_ENUM(StoreDist, DIST_NORM, DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_FIRST_ELEMENT_B8, DIST_FIRST_ELEMENT_B16,
            DIST_FIRST_ELEMENT_B32, DIST_PACK_B16, DIST_PACK_B32, DIST_PACK_B64, DIST_PACK4_B32, DIST_INTLV_B8, DIST_INTLV_B16,
            DIST_INTLV_B32)
UTUTIL_ENUM(MaskDist, DIST_NORM, DIST_US, DIST_DS, DIST_PACK)
UTUTIL_ENUM(MemType, VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL)

template <MemType first, MemType second> void LocalMemBar(UTUTIL_SITE) { ututil::call(site, "Reg::LocalMemBar", first, second); }

// Where an access with a stride takes place: the stride either moves the pointer afterwards, or is an offset.
template <PostLiteral mode, typename T>
ututil::Pointer<T> ututil_step(T*& at, int64_t bytes) {
    if constexpr (mode == PostLiteral::POST_MODE_NORMAL) return ututil::pointer(at, bytes);
    ututil::Pointer<T> before = ututil::pointer(at);
    return ututil::advance(at, bytes), before;
}

#define UTUTIL_LOAD(...) { ututil::call(site, "Reg::LoadAlign", __VA_ARGS__); }
#define UTUTIL_ALIGNED_LOADS(Name)                                                                                               \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>                                         \
    void Name(U& dst, T* src, UTUTIL_SITE) UTUTIL_LOAD(ututil::pointer(src), dist, dst)                                          \
    template <typename T = DefaultType, PostLiteral post, LoadDist dist = LoadDist::DIST_NORM, typename U>                       \
    void Name(U& dst, T*& src, int32_t stride, UTUTIL_SITE) UTUTIL_LOAD(ututil_step<post>(src, stride * sizeof(T)), dist, dst)   \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>                                         \
    void Name(U& dst, T* src, AddrReg offset, UTUTIL_SITE) UTUTIL_LOAD(ututil::pointer(src, offset.bytes), dist, dst)            \
    template <typename T = DefaultType, LoadDist dist, typename U>                                                               \
    void Name(U& even, U& odd, T* src, UTUTIL_SITE) UTUTIL_LOAD(ututil::pointer(src), dist, even, odd)                           \
    template <typename T = DefaultType, PostLiteral post, LoadDist dist, typename U>                                             \
    void Name(U& even, U& odd, T*& src, int32_t stride, UTUTIL_SITE) UTUTIL_LOAD(ututil_step<post>(src, stride * sizeof(T)), dist, even, odd) \
    template <typename T = DefaultType, LoadDist dist, typename U>                                                               \
    void Name(U& even, U& odd, T* src, AddrReg offset, UTUTIL_SITE) UTUTIL_LOAD(ututil::pointer(src, offset.bytes), dist, even, odd) \
    template <typename T = DefaultType, DataCopyMode, typename U>                                                                \
    void Name(U& dst, T* src, uint32_t pitch, const MaskReg& mask, UTUTIL_SITE) UTUTIL_LOAD(ututil::pointer(src), pitch, dst, mask) \
    template <typename T = DefaultType, DataCopyMode, PostLiteral post, typename U>                                              \
    void Name(U& dst, T*& src, uint32_t pitch, uint32_t blocks, const MaskReg& mask, UTUTIL_SITE)                                \
        UTUTIL_LOAD(ututil_step<post>(src, blocks * 32LL), pitch, dst, mask)                                                     \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                                   \
    void Name(MaskReg& dst, T* src, UTUTIL_SITE) UTUTIL_LOAD(ututil::pointer(src), dist, dst)                                    \
    template <typename T, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM>                                                 \
    void Name(MaskReg& dst, T*& src, int32_t bytes, UTUTIL_SITE) UTUTIL_LOAD(ututil_step<post>(src, bytes), dist, dst)           \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                                   \
    void Name(MaskReg& dst, T* src, AddrReg offset, UTUTIL_SITE) UTUTIL_LOAD(ututil::pointer(src, offset.bytes), dist, dst)
UTUTIL_ALIGNED_LOADS(LoadAlign)
UTUTIL_ALIGNED_LOADS(DataCopy)

#define UTUTIL_STORE(...) { ututil::call(site, "Reg::StoreAlign", __VA_ARGS__); }
#define UTUTIL_ALIGNED_STORES(Name)                                                                                              \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>                                       \
    void Name(T* dst, U& src, const MaskReg& mask, UTUTIL_SITE) UTUTIL_STORE(ututil::pointer(dst), dist, src, mask)              \
    template <typename T = DefaultType, PostLiteral post, StoreDist dist = StoreDist::DIST_NORM, typename U>                     \
    void Name(T*& dst, U& src, int32_t stride, const MaskReg& mask, UTUTIL_SITE)                                                 \
        UTUTIL_STORE(ututil_step<post>(dst, stride * sizeof(T)), dist, src, mask)                                                \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>                                       \
    void Name(T* dst, U& src, AddrReg offset, const MaskReg& mask, UTUTIL_SITE) UTUTIL_STORE(ututil::pointer(dst, offset.bytes), dist, src, mask) \
    template <typename T = DefaultType, StoreDist dist, typename U>                                                              \
    void Name(T* dst, U& even, U& odd, const MaskReg&, UTUTIL_SITE) UTUTIL_STORE(ututil::pointer(dst), dist, even, odd)          \
    template <typename T = DefaultType, StoreDist dist, typename U>                                                              \
    void Name(T* dst, U& even, U& odd, AddrReg offset, const MaskReg&, UTUTIL_SITE) UTUTIL_STORE(ututil::pointer(dst, offset.bytes), dist, even, odd) \
    template <typename T = DefaultType, DataCopyMode, typename U>                                                                \
    void Name(T* dst, U& src, uint32_t pitch, const MaskReg& mask, UTUTIL_SITE) UTUTIL_STORE(ututil::pointer(dst), pitch, src, mask) \
    template <typename T = DefaultType, DataCopyMode, PostLiteral post, typename U>                                              \
    void Name(T*& dst, U& src, uint32_t pitch, uint32_t blocks, const MaskReg& mask, UTUTIL_SITE)                                \
        UTUTIL_STORE(ututil_step<post>(dst, blocks * 32LL), pitch, src, mask)                                                    \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                                   \
    void Name(T* dst, MaskReg& src, UTUTIL_SITE) UTUTIL_STORE(ututil::pointer(dst), dist, src)                                   \
    template <typename T, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM>                                                 \
    void Name(T*& dst, MaskReg& src, int32_t bytes, UTUTIL_SITE) UTUTIL_STORE(ututil_step<post>(dst, bytes), dist, src)          \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                                   \
    void Name(T* dst, MaskReg& src, AddrReg offset, UTUTIL_SITE) UTUTIL_STORE(ututil::pointer(dst, offset.bytes), dist, src)
UTUTIL_ALIGNED_STORES(StoreAlign)
UTUTIL_ALIGNED_STORES(DataCopy)

// Holds the part of a block that an unaligned load has read ahead, or that an unaligned store has yet to write.
struct UnalignReg {
    ututil::RegisterName name;

    UnalignReg(UTUTIL_SITE) : name(ututil::RegisterName::take(site)) {}
    UnalignReg(const UnalignReg&) = delete;
    ~UnalignReg() { name.release(); }
    void ututil_encode() const { name.encode_as<uint8_t>("UnalignReg", 1); }
};
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

#define UTUTIL_UNALIGNED_LOADS(Pre, Name)                                                                               \
    template <typename T> void Pre(UnalignReg& held, T* src, AddrReg offset = {}, UTUTIL_SITE) {                        \
        ututil::call(site, "Reg::LoadUnAlignPre", ututil::pointer(src, offset.bytes), held);                            \
    }                                                                                                                   \
    template <typename T = DefaultType, typename U> void Name(U& dst, UnalignReg& held, T* src, UTUTIL_SITE) {          \
        ututil::call(site, "Reg::LoadUnAlign", ututil::pointer(src), dst, held);                                        \
    }                                                                                                                   \
    template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename U>                   \
    void Name(U& dst, UnalignReg& held, T*& src, uint32_t stride, UTUTIL_SITE) {                                        \
        ututil::call(site, "Reg::LoadUnAlign", ututil_step<post>(src, stride * sizeof(T)), dst, held, stride);          \
    }                                                                                                                   \
    template <typename T = DefaultType, typename U> void Name(U& dst, UnalignReg& held, T* src, AddrReg offset, uint32_t, UTUTIL_SITE) { \
        ututil::call(site, "Reg::LoadUnAlign", ututil::pointer(src, offset.bytes), dst, held);                          \
    }
UTUTIL_UNALIGNED_LOADS(LoadUnAlignPre, LoadUnAlign)
UTUTIL_UNALIGNED_LOADS(DataCopyUnAlignPre, DataCopyUnAlign)

#define UTUTIL_UNALIGNED_STORES(Name, Post)                                                                             \
    template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, typename U>                   \
    void Name(T*& dst, U& src, UnalignReg& held, uint32_t count, UTUTIL_SITE) {                                         \
        ututil::call(site, "Reg::StoreUnAlign", ututil::pointer(dst), src, held, count);                                \
        if (post == PostLiteral::POST_MODE_UPDATE) dst += count;                                                        \
    }                                                                                                                   \
    template <typename T = DefaultType, PostLiteral = PostLiteral::POST_MODE_UPDATE, typename U>                        \
    void Name(T* dst, U& src, UnalignReg& held, UTUTIL_SITE) {                                                          \
        ututil::call(site, "Reg::StoreUnAlign", ututil::pointer(dst), src, held);                                       \
    }                                                                                                                   \
    template <typename T> void Name(T*& dst, MaskReg& src, UnalignReg& held, UTUTIL_SITE) {                             \
        ututil::call(site, "Reg::StoreUnAlign", ututil::pointer(dst), src, held);                                       \
        ututil::advance(dst, 32 / sizeof(T));                                                                           \
    }                                                                                                                   \
    template <typename T, PostLiteral post = PostLiteral::POST_MODE_UPDATE>                                             \
    void Post(T*& dst, UnalignReg& held, int32_t stride, UTUTIL_SITE) {                                                 \
        ututil::call(site, "Reg::StoreUnAlignPost", held, ututil_step<post>(dst, stride * sizeof(T)));                  \
    }                                                                                                                   \
    template <typename T> void Post(T*, UnalignReg& held, UTUTIL_SITE) { ututil::call(site, "Reg::StoreUnAlignPost", held); } \
    template <typename T = DefaultType, PostLiteral = PostLiteral::POST_MODE_UPDATE, typename U>                        \
    void Name(T*&, U&, UnalignReg&, AddrReg, UTUTIL_SITE) { ututil::call(site, "Reg::StoreUnAlign with an AddrReg"); }  \
    template <typename T> void Post(T*&, UnalignReg&, AddrReg, UTUTIL_SITE) { ututil::call(site, "Reg::StoreUnAlignPost with an AddrReg"); }
UTUTIL_UNALIGNED_STORES(StoreUnAlign, StoreUnAlignPost)
UTUTIL_UNALIGNED_STORES(DataCopyUnAlign, DataCopyUnAlignPost)

template <typename T = DefaultType, typename U> void Load(U& dst, T* src, UTUTIL_SITE) { ututil::call(site, "Reg::Load", ututil::pointer(src), dst); }
template <typename T = DefaultType, typename U>
void Store(T* dst, U& src, uint32_t count = VECTOR_REG_WIDTH * U::REG_NUM / sizeof(T), UTUTIL_SITE) {
    ututil::call(site, "Reg::Store", ututil::pointer(dst), src, count);
}

#define UTUTIL_INDEXED(Gather, GatherB, Scatter)                                                                        \
    template <typename = DefaultType, typename T, typename = DefaultType, typename U, typename V>                       \
    void Gather(U& dst, T* base, V& index, const MaskReg& mask, UTUTIL_SITE) {                                          \
        ututil::call(site, "Reg::Gather", dst, ututil::pointer(base), index, mask);                                     \
    }                                                                                                                   \
    template <typename T = DefaultType, typename U, typename V> void GatherB(U& dst, T* base, V& index, const MaskReg& mask, UTUTIL_SITE) { \
        ututil::call(site, "Reg::GatherB", dst, ututil::pointer(base), index, mask);                                    \
    }                                                                                                                   \
    template <typename T = DefaultType, typename = DefaultType, typename U, typename V>                                 \
    void Scatter(T* base, U& src, V& index, const MaskReg& mask, UTUTIL_SITE) {                                         \
        ututil::call(site, "Reg::Scatter", ututil::pointer(base), src, index, mask);                                    \
    }
UTUTIL_INDEXED(Gather, GatherB, Scatter)
UTUTIL_INDEXED(DataCopyGather, DataCopyGatherB, DataCopyScatter)

}  // namespace AscendC::Reg

// GlobalTensor and LocalTensor. Scalar access goes straight to the memory, which NumPy shares.
#pragma once

#include "small_floats.h"

namespace ututil { template <typename T> struct Expression; }

namespace AscendC {

UTUTIL_ENUM(TPosition, GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM,
            TSCM, C2PIPE2GM, C2PIPE2LOCAL, MAX)
using QuePosition = TPosition;
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };
enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };

template <typename T> using PrimT = T;
struct int4b_t;
template <typename T> constexpr int ututil_per_byte = std::is_same_v<T, int4b_t> || ututil::is_fp4<T> ? 2 : 1;
using TTagType = int32_t;

constexpr int K_MAX_DIM = 8;
struct ShapeInfo {
    uint8_t shapeDim = 0, originalShapeDim = 0;
    uint32_t shape[K_MAX_DIM] = {}, originalShape[K_MAX_DIM] = {};
    DataFormat dataFormat = DataFormat::ND;

    ShapeInfo() = default;
    ShapeInfo(uint8_t rank, const uint32_t* sizes, DataFormat format = DataFormat::ND)
        : ShapeInfo(rank, sizes, rank, sizes, format) {}
    ShapeInfo(uint8_t rank, const uint32_t* sizes, uint8_t originalRank, const uint32_t* originalSizes, DataFormat format)
        : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format) {
        for (int i = 0; i < rank; i++) shape[i] = sizes[i];
        for (int i = 0; i < originalRank; i++) originalShape[i] = originalSizes[i];
    }
};
inline int GetShapeSize(const ShapeInfo& info) {
    int size = 1;
    for (int i = 0; i < info.shapeDim; i++) size *= info.shape[i];
    return size;
}

template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    void SetGlobalBuffer(const T* buffer, uint64_t size = 0) { origin_ = address_ = const_cast<T*>(buffer), size_ = size; }
    T* GetPhyAddr(uint64_t offset = 0) const { return address_ + offset / ututil_per_byte<T>; }
    uint64_t GetSize() const { return size_; }
    void SetShapeInfo(const ShapeInfo& info) { shape_ = info; }
    ShapeInfo GetShapeInfo() const { return shape_; }
    template <CacheRwMode = CacheRwMode::RW> void SetL2CacheHint(CacheMode mode, UTUTIL_SITE) {
        if (mode == CacheMode::CACHE_MODE_DISABLE) ututil::call(site, "BypassL2", reinterpret_cast<uint64_t>(origin_));
    }

    UTUTIL_BARE T GetValue(uint64_t index, UTUTIL_SITE) const {
        std::remove_cv_t<T> value;
        ututil::load(&value, address_ + index, sizeof(T), -1, site);
        return value;
    }
    UTUTIL_BARE void SetValue(uint64_t index, T value, UTUTIL_SITE) const { ututil::store(address_ + index, &value, sizeof(T), -1, site); }
    T& operator()(uint64_t index) const { return address_[index]; }
    GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor part = *this;
        part.address_ += offset / ututil_per_byte<T>;
        part.size_ = size_ > offset ? size_ - offset : 0;
        return part;
    }
    template <typename U> GlobalTensor<U> ReinterpretCast() const {
        return {origin_, reinterpret_cast<U*>(address_), size_ * sizeof(T) / sizeof(U), shape_};
    }

    void ututil_encode() const { ututil::put_global(ututil::dtype_name<T>(), origin_, address_, size_ * sizeof(T)); }

    const void* origin_ = nullptr;  // tells which tensor is meant even when an offset runs far past it
    T* address_ = nullptr;
    uint64_t size_ = 0;
    ShapeInfo shape_;
};

// Where a LocalTensor lies. The machine replies in this layout.
struct TBuffAddr {
    int64_t logicPos = static_cast<int64_t>(TPosition::MAX);
    int64_t bufferAddr = 0;
    int64_t dataLen = 0;  // bytes
    int64_t buffer = -1;  // which InitBuffer it came from
};

template <typename T>
class LocalTensor {
public:
    using PrimType = T;

    LocalTensor() = default;
    LocalTensor(const TBuffAddr& address) : address_(address) {}
    LocalTensor(TPosition position, uint32_t address, uint32_t count)
        : address_{static_cast<int64_t>(position), address, static_cast<int64_t>(count * sizeof(T) / ututil_per_byte<T>)} {}

    // `dst = a + b` computes into the memory that `dst` already has.
    template <typename U> void operator=(const ututil::Expression<U>& result) const { result.ututil_assign(*this); }

    uint64_t GetPhyAddr(uint32_t offset = 0) const { return ututil::take_address(address_.buffer), reinterpret_cast<uint64_t>(at(offset)); }
    uint32_t GetSize() const { return address_.dataLen * ututil_per_byte<T> / sizeof(T); }
    void SetSize(uint32_t count) { address_.dataLen = count * sizeof(T) / ututil_per_byte<T>; }
    uint32_t GetLength() const { return address_.dataLen; }
    void SetBufferLen(uint32_t length) { address_.dataLen = length; }
    int32_t GetPosition() const { return address_.logicPos; }
    void SetUserTag(TTagType tag, UTUTIL_SITE) const { ututil::call(site, "SetUserTag", *this, tag); }
    TTagType GetUserTag(UTUTIL_SITE) const { return ututil::call<TTagType>(site, "GetUserTag", *this); }
    void SetAddr(const TBuffAddr& address) { address_ = address; }
    template <typename U> void SetAddrWithOffset(const LocalTensor<U>& source, uint32_t offset) { address_ = source[offset].address_; }
    void SetShapeInfo(const ShapeInfo& info) { shape_ = info; }
    ShapeInfo GetShapeInfo() const { return shape_; }

    UTUTIL_BARE T GetValue(uint32_t index, UTUTIL_SITE) const {
        T value;
        ututil::load(&value, scalar(index, site), sizeof(T), address_.buffer, site);
        if constexpr (ututil_per_byte<T> == 2) value.bits = value.bits >> index % 2 * 4 & 15;
        return value;
    }
    template <typename U> void SetValue(uint32_t index, const U& given, UTUTIL_SITE) const {
        T value = static_cast<T>(given);
        if constexpr (ututil_per_byte<T> == 2) value.bits = (value.bits & 15) << index % 2 * 4 | GetValue(index ^ 1, site).bits << (index ^ 1) % 2 * 4;
        ututil::store(scalar(index, site), &value, sizeof(T), address_.buffer, site);
    }
    T& operator()(uint32_t index) const {
        // A reference is a raw pointer, which knows no buffer, so the index is checked here.
        if (index >= address_.dataLen / sizeof(T)) ututil::call({"", 0}, "IndexedPast", *this, index);
        return *at(index);
    }
    LocalTensor operator[](uint32_t offset) const {
        LocalTensor part = *this;
        int32_t skip = bytes_to(offset);
        part.address_.bufferAddr += skip;
        part.address_.dataLen = address_.dataLen > skip ? address_.dataLen - skip : 0;
        return part;
    }
    template <typename U> LocalTensor<U> ReinterpretCast() const { return address_; }

    void ututil_encode() const {
        using namespace ututil;
        put(LOCAL), put_text(dtype_name<T>());
        put(address_.logicPos), put(address_.bufferAddr), put(address_.dataLen), put(address_.buffer);
    }

    TBuffAddr address_;
    ShapeInfo shape_;

private:
    // On-chip addresses have 32 bits, so a negative offset wraps back into place.
    UTUTIL_BARE static int32_t bytes_to(uint32_t index) { return static_cast<int32_t>(index * static_cast<uint32_t>(sizeof(T))) / ututil_per_byte<T>; }
    UTUTIL_BARE T* at(uint32_t index) const { return reinterpret_cast<T*>(ututil::ub_base() + address_.bufferAddr + bytes_to(index)); }
    UTUTIL_BARE T* scalar(uint32_t index, ututil::Site site) const {
        auto position = static_cast<TPosition>(address_.logicPos);
        bool in_ub = position >= TPosition::CO2 && position <= TPosition::VECCALC;
        if (!in_ub) ututil::call(site, "ScalarOutsideUb", *this);
        return at(index);
    }
};

}  // namespace AscendC

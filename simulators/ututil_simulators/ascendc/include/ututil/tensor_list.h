// Reads a dynamic input: a table in GM of each tensor's shape and address.
#pragma once

#include "tensors.h"

namespace AscendC {

template <typename T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
    uint64_t GetDim() const { return rank_; }
    uint64_t GetIndex() const { return index_; }
    uint64_t GetShape(uint32_t axis) const { return shape_[axis]; }
    T* GetDataPtr() const { return data_; }
    GlobalTensor<T> GetDataObj() const {
        uint64_t size = 1;
        for (uint32_t axis = 0; axis < rank_; axis++) size *= shape_[axis];
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_, size);
        return tensor;
    }

private:
    friend class ListTensorDesc;
    uint64_t* shape_ = nullptr;
    uint32_t rank_ = 0, index_ = 0;
    T* data_ = nullptr;
};

// The table is the byte offset of the addresses, then each tensor's rank and shape, then the addresses.
class ListTensorDesc {
public:
    ListTensorDesc() = default;
    ListTensorDesc(void* table, uint32_t = 0, uint32_t = 0) { Init(table); }
    void Init(void* table, uint32_t = 0, uint32_t = 0) { words_.SetGlobalBuffer(static_cast<uint64_t*>(table)); }

    template <typename T> T* GetDataPtr(uint32_t index, UTUTIL_SITE) const {
        return reinterpret_cast<T*>(words_.GetValue(words_.GetValue(0, site) / 8 + index, site));
    }
    template <typename T> void GetDesc(TensorDesc<T>& desc, uint32_t index, UTUTIL_SITE) const {
        uint64_t at = 1;
        for (uint32_t skipped = 0; skipped < index; skipped++) at += 1 + rank(at, site);
        desc.rank_ = rank(at, site), desc.index_ = index, desc.data_ = GetDataPtr<T>(index, site);
        for (uint32_t axis = 0; axis < desc.rank_; axis++) desc.shape_[axis] = words_.GetValue(at + 1 + axis, site);
    }
    uint32_t GetSize(UTUTIL_SITE) const {
        uint32_t count = 0;
        for (uint64_t at = 1; at < words_.GetValue(0, site) / 8; at += 1 + rank(at, site)) count++;
        return count;
    }

private:
    uint32_t rank(uint64_t at, ututil::Site site) const { return static_cast<uint32_t>(words_.GetValue(at, site)); }
    GlobalTensor<uint64_t> words_;
};

}  // namespace AscendC

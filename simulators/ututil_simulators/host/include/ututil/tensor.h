// gert: shapes, tensors, attributes and the tiling buffer, as a tiling function sees them.
#pragma once

namespace gert {
class Shape {
public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = INT64_MIN;

    Shape() = default;
    Shape(const std::initializer_list<int64_t>& dims)
    {
        for (int64_t dim : dims) AppendDim(dim);
    }
    size_t GetDimNum() const { return count_; }
    void SetDimNum(size_t count) { count_ = count; }
    bool IsScalar() const { return count_ == 0; }
    void SetScalar() { count_ = 0; }
    int64_t GetDim(size_t index) const { return index < kMaxDimNum ? dims_[index] : kInvalidDimValue; }
    void SetDim(size_t index, int64_t value)
    {
        if (index >= kMaxDimNum) return;
        dims_[index] = value;
        if (count_ < index) count_ = index;
    }
    Shape& AppendDim(int64_t value)
    {
        if (count_ < kMaxDimNum) dims_[count_++] = value;
        return *this;
    }
    int64_t GetShapeSize() const
    {
        int64_t size = 1;
        for (size_t i = 0; i < count_; ++i) size *= dims_[i];
        return size;
    }
    int64_t& operator[](size_t index) { return dims_[index]; }
    const int64_t& operator[](size_t index) const { return dims_[index]; }
    bool operator==(const Shape& other) const
    {
        return count_ == other.count_ && std::memcmp(dims_, other.dims_, count_ * sizeof(int64_t)) == 0;
    }
    bool operator!=(const Shape& other) const { return !(*this == other); }

private:
    size_t count_ = 0;
    int64_t dims_[kMaxDimNum] = {};
};

// Only views have strides, and every tensor here is contiguous.
class Stride : public Shape {
public:
    using Shape::Shape;
    int64_t GetStride(size_t index) const { return GetDim(index); }
    void SetStride(size_t index, int64_t value) { SetDim(index, value); }
    Stride& AppendStride(int64_t value) { return AppendDim(value), *this; }
};

class StorageShape {
public:
    StorageShape() = default;
    StorageShape(const std::initializer_list<int64_t>& origin, const std::initializer_list<int64_t>& storage)
        : origin_(origin), storage_(storage) {}
    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetShape() const { return origin_; }
    const Shape& GetStorageShape() const { return storage_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableShape() { return origin_; }
    Shape& MutableStorageShape() { return storage_; }
    bool operator==(const StorageShape& other) const { return origin_ == other.origin_ && storage_ == other.storage_; }
    bool operator!=(const StorageShape& other) const { return !(*this == other); }

private:
    Shape origin_, storage_;
};

// Which axes a format adds to a shape. No tensor here has any.
struct ExpandDimsType {
    uint64_t GetFullSize() const { return 0; }
    bool IsExpandIndex(uint64_t) const { return false; }
};

struct StorageFormat {
    StorageFormat() = default;
    StorageFormat(ge::Format origin, ge::Format storage, const ExpandDimsType&) : origin(origin), storage(storage) {}
    void SetOriginFormat(ge::Format format) { origin = format; }
    void SetStorageFormat(ge::Format format) { storage = format; }
    ExpandDimsType GetExpandDimsType() const { return {}; }
    bool operator==(const StorageFormat& other) const { return origin == other.origin && storage == other.storage; }
    bool operator!=(const StorageFormat& other) const { return !(*this == other); }
    ge::Format GetOriginFormat() const { return origin; }
    ge::Format GetStorageFormat() const { return storage; }
    ge::Format origin = ge::FORMAT_ND, storage = ge::FORMAT_ND;
};

struct CompileTimeTensorDesc {
    ge::DataType GetDataType() const { return data_type; }
    const StorageFormat& GetFormat() const { return format; }
    ge::Format GetOriginFormat() const { return format.origin; }
    ge::Format GetStorageFormat() const { return format.storage; }
    ExpandDimsType GetExpandDimsType() const { return {}; }
    bool IsExist() const { return true; }
    void SetDataType(ge::DataType type) { data_type = type; }
    void SetOriginFormat(ge::Format given) { format.origin = given; }
    void SetStorageFormat(ge::Format given) { format.storage = given; }
    ge::DataType data_type = ge::DT_UNDEFINED;
    StorageFormat format;
};

using TensorAddress = void*;
enum TensorPlacement : int32_t { kOnDeviceHbm, kOnHost, kFollowing, kOnDeviceP2p, kTensorPlacementEnd };
struct TensorPlacementUtils {
    static bool IsOnHost(TensorPlacement where) { return where == kOnHost || where == kFollowing; }
    static bool IsOnDevice(TensorPlacement where) { return where == kOnDeviceHbm || where == kOnDeviceP2p; }
};

struct Tensor : CompileTimeTensorDesc {
    StorageShape& GetShape() { return shape; }
    Shape& MutableOriginShape() { return shape.MutableOriginShape(); }
    Shape& MutableStorageShape() { return shape.MutableStorageShape(); }
    StorageFormat& MutableFormat() { return format; }
    TensorPlacement GetPlacement() const { return placement; }
    const Tensor& GetTensorData() const { return *this; }
    void* GetAddr() { return data; }
    const StorageShape& GetShape() const { return shape; }
    const Shape& GetOriginShape() const { return shape.GetOriginShape(); }
    const Shape& GetStorageShape() const { return shape.GetStorageShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), data_type); }
    const void* GetAddr() const { return data; }
    template <class T> const T* GetData() const { return static_cast<const T*>(data); }
    template <class T> T* GetData() { return static_cast<T*>(data); }
    StorageShape shape;
    TensorPlacement placement = kOnDeviceHbm;
    void* data = nullptr;  // readable only if the operator declares that it depends on the values
};

template <class T> struct Range {
    Range(T* min, T* max) : min_(min), max_(max) {}
    explicit Range(T* both = nullptr) : Range(both, both) {}
    T* GetMin() const { return min_; }
    T* GetMax() const { return max_; }
    void SetMin(T* min) { min_ = min; }
    void SetMax(T* max) { max_ = max; }

private:
    T *min_, *max_;
};

using TensorRange = Range<Tensor>;

struct ContinuousVector {
    size_t GetSize() const { return size; }
    size_t GetCapacity() const { return size; }
    const void* GetData() const { return data; }
    void* MutableData() { return data; }
    size_t size;
    void* data;
};

template <class T> struct TypedContinuousVector : ContinuousVector {
    const T* GetData() const { return static_cast<const T*>(data); }
    T* MutableData() { return static_cast<T*>(data); }
};

struct ContinuousVectorVector : ContinuousVector {
    const ContinuousVector* Get(size_t index) const
    {
        return index < size ? static_cast<const ContinuousVector*>(data) + index : nullptr;
    }
};

struct RuntimeAttrs {
    // As in CANN, the pointer is cast and not converted: an Int is an int64_t, a Float a float.
    template <class T> const T* GetAttrPointer(size_t index) const
    {
        return index < count ? static_cast<const T*>(values[index]) : nullptr;
    }
    const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
    const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
    auto GetListInt(size_t index) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(index); }
    auto GetListFloat(size_t index) const { return GetAttrPointer<TypedContinuousVector<float>>(index); }
    auto GetListListInt(size_t index) const { return GetAttrPointer<ContinuousVectorVector>(index); }
    auto GetListListFloat(size_t index) const { return GetAttrPointer<ContinuousVectorVector>(index); }
    const Tensor* GetTensor(size_t index) const { return GetAttrPointer<Tensor>(index); }
    size_t GetAttrNum() const { return count; }
    size_t count = 0;
    const void** values = nullptr;
};

class TilingData {
public:
    size_t GetCapacity() const { return sizeof(bytes_); }
    size_t GetDataSize() const { return size_; }
    void SetDataSize(size_t size) { size_ = size; }
    void* GetData() { return bytes_; }
    const void* GetData() const { return bytes_; }
    template <class T> ge::graphStatus Append(const T& value) { return Append(&value, 1); }
    template <class T> ge::graphStatus Append(const T* values, size_t count)
    {
        if (size_ + count * sizeof(T) > GetCapacity()) return ge::GRAPH_FAILED;
        std::memcpy(bytes_ + size_, values, count * sizeof(T));
        size_ += count * sizeof(T);
        return ge::GRAPH_SUCCESS;
    }
    void* Expand(size_t size) { return size_ + size > GetCapacity() ? nullptr : bytes_ + std::exchange(size_, size_ + size); }
    template <class T> TilingData& operator<<(const T& value) { return Append(value), *this; }

private:
    size_t size_ = 0;
    alignas(64) uint8_t bytes_[1 << 20] = {};
};
}  // namespace gert

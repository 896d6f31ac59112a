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

// Only views have strides.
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
    bool operator==(const ExpandDimsType&) const { return true; }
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

class TensorData {
public:
    explicit TensorData(TensorAddress address = nullptr, const void* = nullptr, size_t size = 0,
                        TensorPlacement placement = kTensorPlacementEnd)
        : address_(address), size_(size), placement_(placement) {}
    TensorAddress GetAddr() const { return address_; }
    size_t GetSize() const { return size_; }
    // Test helpers cast a bare shape to a tensor, and ask this to learn which of the two they were given.
    TensorPlacement GetPlacement() const { return mark_ == kMark ? placement_ : kTensorPlacementEnd; }
    void SetSize(size_t size) { size_ = size; }
    void SetPlacement(TensorPlacement placement) { placement_ = placement, mark_ = kMark; }

private:
    static constexpr uint64_t kMark = 0x7E4502DA7A5E7001;
    TensorAddress address_;
    size_t size_;
    TensorPlacement placement_;
    uint64_t mark_ = kMark;
};

// As in CANN, a tensor begins with its shape, and tests rely on that.
struct TensorStart {
    StorageShape shape;
};

struct Tensor : TensorStart, CompileTimeTensorDesc {
    Tensor() = default;
    Tensor(const StorageShape& shape, const StorageFormat& format, ge::DataType type)
        : TensorStart{shape}, CompileTimeTensorDesc{type, format} {}
    Tensor(const StorageShape& shape, const StorageFormat& format, TensorPlacement placement, ge::DataType type,
           TensorAddress address, const void* = nullptr, const Stride& stride = {}, int64_t offset = 0)
        : TensorStart{shape}, CompileTimeTensorDesc{type, format},
          data(address, nullptr, ge::GetSizeInBytes(GetShapeSize(), type), placement), stride(stride), offset(offset) {}
    // A tensor with its values right behind it.
    static std::unique_ptr<uint8_t[]> CreateFollowing(ge::DataType type, size_t bytes, size_t& total)
    {
        std::unique_ptr<uint8_t[]> holder(new uint8_t[total = sizeof(Tensor) + bytes]());
        (new (holder.get()) Tensor({}, {}, kFollowing, type, nullptr))->SetSize(bytes);
        return holder;
    }
    static std::unique_ptr<uint8_t[]> CreateFollowing(int64_t count, ge::DataType type, size_t& total)
    {
        return CreateFollowing(type, ge::GetSizeInBytes(count, type), total);
    }

    StorageShape& GetShape() { return shape; }
    Shape& MutableOriginShape() { return shape.MutableOriginShape(); }
    Shape& MutableStorageShape() { return shape.MutableStorageShape(); }
    StorageFormat& MutableFormat() { return format; }
    const StorageShape& GetShape() const { return shape; }
    const Shape& GetOriginShape() const { return shape.GetOriginShape(); }
    const Shape& GetStorageShape() const { return shape.GetStorageShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    const Stride& GetStride() const { return stride; }
    Stride& MutableStride() { return stride; }
    int64_t GetOffset() const { return offset; }
    void SetOffset(int64_t given) { offset = given; }

    TensorPlacement GetPlacement() const { return data.GetPlacement(); }
    void SetPlacement(TensorPlacement placement) { data.SetPlacement(placement); }
    const TensorData& GetTensorData() const { return data; }
    TensorData& MutableTensorData() { return data; }
    void SetData(const TensorData& given) { data = given; }
    size_t GetSize() const { return data.GetSize(); }
    void SetSize(size_t size) { data.SetSize(size); }
    void* GetAddr() { return GetPlacement() == kFollowing ? this + 1 : data.GetAddr(); }
    const void* GetAddr() const { return const_cast<Tensor*>(this)->GetAddr(); }
    template <class T> const T* GetData() const { return static_cast<const T*>(GetAddr()); }
    template <class T> T* GetData() { return static_cast<T*>(GetAddr()); }

    TensorData data;  // readable only if the operator declares that it depends on the values
    Stride stride;
    int64_t offset = 0;
};

struct TensorV2 : Tensor {
    using Tensor::Tensor;
};

template <class T> struct Range {
    Range(T* min, T* max) : min_(min), max_(max) {}
    explicit Range(T* both = nullptr) : Range(both, both) {}
    T* GetMin() const { return min_; }
    T* GetMax() const { return max_; }
    void SetMin(T* min) { min_ = min; }
    void SetMax(T* max) { max_ = max; }
    bool operator==(const Range& other) const { return Same(min_, other.min_) && Same(max_, other.max_); }

private:
    static bool Same(T* a, T* b) { return a == b || (a && b && *a == *b); }
    T *min_, *max_;
};

using TensorRange = Range<Tensor>;

struct ContinuousVector {
    template <class T> static std::unique_ptr<uint8_t[]> Create(size_t capacity)
    {
        std::unique_ptr<uint8_t[]> holder(new uint8_t[sizeof(ContinuousVector) + capacity * sizeof(T)]());
        new (holder.get()) ContinuousVector{0, holder.get() + sizeof(ContinuousVector), capacity};
        return holder;
    }
    size_t GetSize() const { return size; }
    ge::graphStatus SetSize(size_t given) { return given > capacity ? ge::GRAPH_FAILED : (size = given, ge::GRAPH_SUCCESS); }
    size_t GetCapacity() const { return capacity; }
    const void* GetData() const { return data; }
    void* MutableData() { return data; }
    size_t size;
    void* data;
    size_t capacity = size;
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
    TilingData(size_t capacity, void* bytes) : capacity_(capacity), bytes_(static_cast<uint8_t*>(bytes)) {}
    static std::unique_ptr<uint8_t[]> CreateCap(size_t capacity)
    {
        std::unique_ptr<uint8_t[]> holder(new uint8_t[sizeof(TilingData) + capacity]());
        new (holder.get()) TilingData(capacity, holder.get() + sizeof(TilingData));
        return holder;
    }
    size_t GetCapacity() const { return capacity_; }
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
    size_t capacity_, size_ = 0;
    alignas(16) uint8_t* bytes_;
};
}  // namespace gert

// The objects that an aclnn function is given, as the code in op_api/ sees them.
#pragma once

#include <complex>
#include <optional>
#include <tuple>

#include "aclnn/acl_meta.h"
#include "op_common/op_host/util/fp16.h"

namespace op {
constexpr uint64_t MAX_DIM_NUM = 25;
constexpr uint16_t DIM_0 = 0, DIM_1 = 1, DIM_2 = 2, DIM_3 = 3, DIM_4 = 4, DIM_5 = 5, DIM_6 = 6, DIM_7 = 7, DIM_8 = 8;
template <class T, size_t N = 8> struct FVector : std::vector<T> {
    using std::vector<T>::vector;
};
// Operators take its data(), which std::vector<bool> lacks.
template <size_t N> struct FVector<bool, N> : std::vector<uint8_t> {
    using std::vector<uint8_t>::vector;
    bool* data() const { return (bool*)std::vector<uint8_t>::data(); }
};
using Strides = FVector<int64_t, MAX_DIM_NUM>;
using ShapeVector = Strides;
using Shape = gert::Shape;
using Format = ge::Format;
using DataType = ge::DataType;
using Tensor = gert::Tensor;
using StorageShape = gert::StorageShape;
using StorageFormat = gert::StorageFormat;
using TensorPlacement = gert::TensorPlacement;
using fp16_t = Ops::Base::fp16_t;
using bfloat16 = Ops::Base::bfloat16;
using complex64 = std::complex<float>;
using complex128 = std::complex<double>;

struct Object {
    virtual ~Object() = default;
};
void ToContiguousStrides(const Shape& shape, Strides& strides);
}  // namespace op

namespace std {
template <int kBits> struct numeric_limits<ututil::Float16<kBits>> {
    using T = ututil::Float16<kBits>;
    static constexpr T max() { return T::highest(); }
    static constexpr T lowest() { return T::lowest(); }
    static constexpr T infinity() { return {T::kInfinity, T::from_bits()}; }
    static constexpr T quiet_NaN() { return {0x7fff, T::from_bits()}; }
};
template <> struct numeric_limits<op::fp16_t> : numeric_limits<ututil::Float16<5>> {};
}  // namespace std

namespace ututil::opdev {
using Number = std::complex<long double>;  // it holds every element of every type exactly
Number Load(const void* element, op::DataType type);
void Store(void* element, op::DataType type, Number value);

template <class T> Number ToNumber(const T& value)
{
    if constexpr (std::is_same_v<T, op::complex64> || std::is_same_v<T, op::complex128>) return {value.real(), value.imag()};
    else if constexpr (std::is_class_v<T>) return float(value);
    else return static_cast<long double>(value);
}

template <class T> constexpr op::DataType TypeOf()
{
    using namespace ge;
    constexpr DataType whole[2][4] = {{DT_UINT8, DT_UINT16, DT_UINT32, DT_UINT64}, {DT_INT8, DT_INT16, DT_INT32, DT_INT64}};
    if constexpr (std::is_same_v<T, bool>) return DT_BOOL;
    else if constexpr (std::is_same_v<T, op::fp16_t>) return DT_FLOAT16;
    else if constexpr (std::is_same_v<T, op::bfloat16>) return DT_BF16;
    else if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DT_FLOAT : DT_DOUBLE;
    else return whole[!std::is_unsigned_v<T>][__builtin_ctz(sizeof(T))];
}
}  // namespace ututil::opdev

// The memory of a tensor and of all its views. Without an address, it gets one while its executor runs.
struct aclStorage {
    void* GetAddr() const { return address; }
    bool IsFromWorkspace() const { return is_temporary; }

    void* address = nullptr;
    bool is_temporary = false, on_host = false;
    int64_t offset = 0;  // in elements
    std::vector<uint8_t> host_bytes;
    // A result that ViewCopy has placed in another tensor, so many bytes into that one's storage.
    std::shared_ptr<aclStorage> home;
    int64_t home_offset = 0;
};

struct aclTensor : op::Object {
    aclTensor(const op::Shape& storage_shape, const op::Shape& shape, op::DataType type, op::Format storage_format,
              op::Format format);

    const op::Shape& GetViewShape() const { return view; }
    const op::Shape& GetStorageShape() const { return tensor.GetStorageShape(); }
    const op::Shape& GetOriginalShape() const { return tensor.GetOriginShape(); }
    const op::Strides& GetViewStrides() const { return strides; }
    int64_t GetViewOffset() const { return offset; }
    op::Format GetViewFormat() const { return view_format; }
    op::Format GetStorageFormat() const { return tensor.GetStorageFormat(); }
    op::Format GetOriginalFormat() const { return tensor.GetOriginFormat(); }
    op::DataType GetDataType() const { return tensor.GetDataType(); }
    op::TensorPlacement GetPlacement() const { return storage->on_host ? gert::kOnHost : gert::kOnDeviceHbm; }
    op::Tensor* GetTensor() const { return &tensor; }
    const aclStorage* GetStorage() const { return storage.get(); }
    void* GetStorageAddr() const { return storage->address; }
    int64_t GetStorageOffset() const { return storage->offset; }
    void* GetData() const;
    int64_t Size() const { return GetStorageShape().GetShapeSize(); }
    int64_t Numel() const { return view.GetShapeSize(); }
    bool IsEmpty() const { return Numel() == 0; }
    bool IsFromWorkspace() const { return storage->is_temporary; }
    ge::AscendString ToString() const;

    void SetViewShape(const op::Shape& shape) { op::ToContiguousStrides(view = shape, strides); }
    void SetStorageShape(const op::Shape& shape) const { tensor.MutableStorageShape() = shape; }
    void SetOriginalShape(const op::Shape& shape) const { tensor.MutableOriginShape() = shape; }
    void SetViewStrides(const op::Strides& given) { strides = given; }
    void SetViewOffset(int64_t given) const { offset = given; }
    void SetViewFormat(op::Format format) { view_format = format; }
    void SetStorageFormat(op::Format format) { tensor.SetStorageFormat(format); }
    void SetOriginalFormat(op::Format format) { tensor.SetOriginFormat(format); }
    void SetDataType(op::DataType type) { tensor.SetDataType(type); }
    void SetStorageAddr(void* address) const { storage->address = address; }
    void SetStorageOffset(int64_t given) { storage->offset = given; }
    void SetFromWorkspace(bool is_temporary) const { storage->is_temporary = is_temporary; }

    template <class T> void SetData(int64_t index, const T value, op::DataType type)
    {
        ututil::opdev::Store((char*)GetData() + ge::GetSizeInBytes(index, type), type, ututil::opdev::ToNumber(value));
    }
    template <class T> void SetData(const T* values, uint64_t count, op::DataType type)
    {
        for (uint64_t i = 0; i < count; i++) SetData(int64_t(i), values[i], type);
    }
    void SetBoolData(const bool* values, uint64_t count, op::DataType type) { SetData(values, count, type); }
    void SetIntData(const int64_t* values, uint64_t count, op::DataType type) { SetData(values, count, type); }
    void SetFloatData(const float* values, uint64_t count, op::DataType type) { SetData(values, count, type); }

    mutable op::Tensor tensor;
    std::shared_ptr<aclStorage> storage;
    op::Shape view;
    op::Strides strides;
    mutable int64_t offset = 0;
    op::Format view_format;
    bool tells_strides = false;  // to the tiling function, so that the kernel may follow them
};

struct aclScalar : op::Object {
    aclScalar(const void* value, op::DataType type);
    const void* GetData() const { return bytes; }
    uint64_t Size() const { return ge::GetSizeInBytes(1, type); }
    op::DataType GetDataType() const { return type; }
    ututil::opdev::Number Value() const { return ututil::opdev::Load(bytes, type); }
    ge::AscendString ToString() const;

#define UTUTIL_TO(Name, T, TYPE) \
    T To##Name() const           \
    {                            \
        T value;                 \
        return ututil::opdev::Store(&value, ge::TYPE, Value()), value; \
    }
    UTUTIL_TO(Float, float, DT_FLOAT) UTUTIL_TO(Double, double, DT_DOUBLE) UTUTIL_TO(Bool, bool, DT_BOOL)
    UTUTIL_TO(Int8, int8_t, DT_INT8) UTUTIL_TO(Int16, int16_t, DT_INT16) UTUTIL_TO(Int32, int32_t, DT_INT32)
    UTUTIL_TO(Int64, int64_t, DT_INT64) UTUTIL_TO(Uint8, uint8_t, DT_UINT8) UTUTIL_TO(Uint16, uint16_t, DT_UINT16)
    UTUTIL_TO(Uint32, uint32_t, DT_UINT32) UTUTIL_TO(Uint64, uint64_t, DT_UINT64) UTUTIL_TO(Fp16, op::fp16_t, DT_FLOAT16)
    UTUTIL_TO(Bf16, op::bfloat16, DT_BF16) UTUTIL_TO(Complex64, op::complex64, DT_COMPLEX64)
    UTUTIL_TO(Complex128, op::complex128, DT_COMPLEX128)
#undef UTUTIL_TO

    template <class T> bool CheckOverflows() const
    {
        if constexpr (std::is_same_v<T, op::complex64>) return Exceeds(-std::numeric_limits<float>::max(), std::numeric_limits<float>::max(), true);
        else if constexpr (std::is_same_v<T, op::complex128> || std::is_same_v<T, bool>) return false;
        else {
            using ututil::opdev::ToNumber;
            long double most = ToNumber(std::numeric_limits<T>::max()).real();
            // A negative integer may wrap round into an unsigned type.
            long double least = std::is_unsigned_v<T> ? -most : ToNumber(std::numeric_limits<T>::lowest()).real();
            return Value().imag() != 0 || Exceeds(least, most, !std::is_integral_v<T>);
        }
    }
    bool Exceeds(long double least, long double most, bool has_infinity) const;

    op::DataType type;
    alignas(8) uint8_t bytes[16] = {};
};

template <class T> struct aclArray : op::Object {
    aclArray(const T* given, uint64_t count) : items(new T[count + 1]()), count(count)
    {
        if (given) std::copy(given, given + count, items.get());
    }
    T& operator[](uint64_t index) { return items[index]; }
    const T& operator[](uint64_t index) const { return items[index]; }
    uint64_t Size() const { return count; }
    const T* GetData() const { return items.get(); }
    ge::AscendString ToString() const
    {
        std::ostringstream text;
        for (uint64_t i = 0; i < count; i++) text << (i ? ", " : "") << items[i];
        return ("[" + text.str() + "]").c_str();
    }

    std::unique_ptr<T[]> items;
    uint64_t count;
};
struct aclIntArray : aclArray<int64_t> { using aclArray::aclArray; };
struct aclFloatArray : aclArray<float> { using aclArray::aclArray; };
struct aclBoolArray : aclArray<bool> { using aclArray::aclArray; };
struct aclTensorList : aclArray<aclTensor*> { using aclArray::aclArray; };
struct aclScalarList : aclArray<aclScalar*> { using aclArray::aclArray; };

namespace op {
ge::AscendString ToString(DataType type);
ge::AscendString ToString(Format format);
ge::AscendString ToString(const Shape& shape);
ge::AscendString ToString(const Strides& strides);
ge::AscendString ToString(const std::initializer_list<DataType>& types);

void ToShape(const int64_t* sizes, uint64_t rank, Shape& shape);
inline void ToShape(const std::vector<int64_t>& sizes, Shape& shape) { ToShape(sizes.data(), sizes.size(), shape); }
ShapeVector ToShapeVector(const Shape& shape);
bool BroadcastInferShape(const Shape& one, const Shape& other, Shape& both);
bool CheckBroadcastShape(const Shape& one, const Shape& other);

bool IsContiguous(const aclTensor* tensor);
bool Validate(const aclTensor* tensor);
// Saying no is always safe: the caller then makes its tensors contiguous.
inline bool CanPickViewAsContiguous(const aclTensor* tensor) { return IsContiguous(tensor); }
inline bool CanPickViewAsContiguous(std::initializer_list<const aclTensor*> tensors)
{
    return std::all_of(tensors.begin(), tensors.end(), IsContiguous);
}

bool CheckType(DataType type, const std::initializer_list<DataType>& allowed);
bool IsComplexType(DataType type);
bool IsFloatingType(DataType type);
bool IsIntegralType(DataType type, bool with_bool = false);
inline bool IsRealNumberType(DataType type) { return IsFloatingType(type) || IsIntegralType(type); }
inline bool IsNumberType(DataType type) { return IsRealNumberType(type) || IsComplexType(type); }
inline bool IsBasicType(DataType type) { return IsNumberType(type); }
bool CanCast(DataType from, DataType to);
DataType PromoteType(DataType one, DataType other);
inline size_t TypeSize(DataType type) { return ge::GetSizeByDataType(type); }
inline int64_t CalcShapeBytes(int64_t count, DataType type, bool = false) { return ge::GetSizeInBytes(count, type); }
constexpr DataType ToOpDataType(aclDataType type) { return type == ACL_DT_UNDEFINED ? ge::DT_UNDEFINED : DataType(type); }
inline aclDataType ToAclDataType(DataType type) { return type == ge::DT_UNDEFINED ? ACL_DT_UNDEFINED : aclDataType(type); }

bool IsPrivateFormat(Format format);
inline Format ToOpFormat(aclFormat format) { return format == ACL_FORMAT_UNDEFINED ? ge::FORMAT_MAX : Format(format); }
inline aclFormat ToAclFormat(Format format) { return aclFormat(format); }
inline Format GetPrimaryFormat(Format format) { return Format(format & 0xff); }
inline int32_t GetSubFormat(Format format) { return ge::GetSubFormat(format); }
inline Format GetFormatFromSub(int32_t primary, int32_t sub) { return Format(ge::GetFormatFromSub(primary, sub)); }
using ge::GetC0Format;
using ge::GetPrimaryFormat;
using ge::HasC0Format;
using ge::HasSubFormat;
}  // namespace op

inline ge::AscendString ToString(aclDataType type) { return op::ToString(op::ToOpDataType(type)); }
template <class T> auto ToString(const T* object) -> decltype(object->ToString())
{
    return object ? object->ToString() : "nullptr";
}

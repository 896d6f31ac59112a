// Tensors, scalars, shapes and dtypes: the bodies for acl_meta.h, opdev_types.h and platform.h.
#include "ututil/opdev.h"

using namespace ge;
using ututil::opdev::Number;

namespace ututil::opdev {
#define UTUTIL_REAL_TYPES(X)                                                                                      \
    X(FLOAT, float) X(DOUBLE, double) X(FLOAT16, op::fp16_t) X(BF16, op::bfloat16) X(INT8, int8_t) X(INT16, int16_t) \
    X(INT32, int32_t) X(INT64, int64_t) X(UINT8, uint8_t) X(UINT16, uint16_t) X(UINT32, uint32_t) X(UINT64, uint64_t)

Number Load(const void* element, DataType type)
{
    switch (type) {
#define X(NAME, T) case DT_##NAME: return ToNumber(*(const T*)element);
        UTUTIL_REAL_TYPES(X) X(COMPLEX64, op::complex64) X(COMPLEX128, op::complex128)
#undef X
    case DT_BOOL: return *(const uint8_t*)element != 0;
    default: Refuse(std::string("a host value of ") + op::ToString(type).GetString());
    }
}

template <class T> static T Converted(long double value)
{
    if constexpr (std::is_integral_v<T>) return value < 0 ? T(int64_t(value)) : T(uint64_t(value));
    else return T(double(value));
}

void Store(void* element, DataType type, Number value)
{
    switch (type) {
#define X(NAME, T) case DT_##NAME: *(T*)element = Converted<T>(value.real()); break;
        UTUTIL_REAL_TYPES(X)
#undef X
    case DT_BOOL: *(bool*)element = value != Number(); break;
    case DT_COMPLEX64: *(op::complex64*)element = op::complex64(value); break;
    case DT_COMPLEX128: *(op::complex128*)element = op::complex128(value); break;
    default: Refuse(std::string("a host value of ") + op::ToString(type).GetString());
    }
}
}  // namespace ututil::opdev

namespace op {
AscendString ToString(DataType type) { return TypeUtils::DataTypeToAscendString(type); }
AscendString ToString(Format format) { return GetFormatName(GetPrimaryFormat(format)); }
AscendString ToString(const Strides& strides) { return aclIntArray(strides.data(), strides.size()).ToString(); }
AscendString ToString(const Shape& shape) { return ToString(ToShapeVector(shape)); }
AscendString ToString(const std::initializer_list<DataType>& types)
{
    std::string text;
    for (DataType type : types) text += (text.empty() ? "" : ", ") + TypeUtils::DataTypeToSerialString(type);
    return ("[" + text + "]").c_str();
}

void ToShape(const int64_t* sizes, uint64_t rank, Shape& shape)
{
    shape.SetScalar();
    for (uint64_t i = 0; sizes && i < rank; i++) shape.AppendDim(sizes[i]);
}

ShapeVector ToShapeVector(const Shape& shape) { return ShapeVector(&shape[0], &shape[0] + shape.GetDimNum()); }

void ToContiguousStrides(const Shape& shape, Strides& strides)
{
    strides.assign(shape.GetDimNum(), 1);
    for (size_t axis = strides.size(); axis > 1; axis--) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
}

bool BroadcastInferShape(const Shape& one, const Shape& other, Shape& both)
{
    bool is_longer = one.GetDimNum() >= other.GetDimNum();
    Shape result = is_longer ? one : other, shorter = is_longer ? other : one;
    for (size_t i = 0, skip = result.GetDimNum() - shorter.GetDimNum(); i < shorter.GetDimNum(); i++) {
        if (result[skip + i] == 1) result[skip + i] = shorter[i];
        if (shorter[i] != 1 && shorter[i] != result[skip + i]) return false;
    }
    return both = result, true;
}

bool CheckBroadcastShape(const Shape& one, const Shape& other)
{
    Shape both;
    return BroadcastInferShape(one, other, both);
}

bool IsContiguous(const aclTensor* tensor)
{
    if (!tensor || IsPrivateFormat(tensor->GetStorageFormat()) || tensor->Numel() <= 1) return true;
    Strides packed;
    ToContiguousStrides(tensor->view, packed);
    for (size_t axis = 0; axis < std::min(packed.size(), tensor->strides.size()); axis++)
        if (tensor->view[axis] != 1 && tensor->strides[axis] != packed[axis]) return false;
    return true;
}

bool Validate(const aclTensor* tensor)
{
    int64_t low = tensor->offset, high = low;
    for (size_t axis = 0; axis < tensor->strides.size(); axis++)
        (tensor->strides[axis] < 0 ? low : high) += tensor->strides[axis] * (tensor->view[axis] - 1);
    return tensor->strides.size() == tensor->view.GetDimNum() && low >= 0 && high < tensor->Size();
}

bool CheckType(DataType type, const std::initializer_list<DataType>& allowed)
{
    return std::count(allowed.begin(), allowed.end(), type);
}
bool IsComplexType(DataType type) { return CheckType(type, {DT_COMPLEX32, DT_COMPLEX64, DT_COMPLEX128}); }
bool IsFloatingType(DataType type)
{
    return CheckType(type, {DT_FLOAT16, DT_BF16, DT_FLOAT, DT_DOUBLE}) || (DT_HIFLOAT8 <= type && type < DT_MAX);
}
bool IsIntegralType(DataType type, bool with_bool)
{
    return (with_bool && type == DT_BOOL) ||
           CheckType(type, {DT_INT8, DT_INT16, DT_INT32, DT_INT64, DT_UINT8, DT_UINT16, DT_UINT32, DT_UINT64});
}

bool CanCast(DataType from, DataType to)
{
    if (to == DT_BOOL) return from == DT_BOOL;
    return IsComplexType(from) ? IsComplexType(to) : !(IsFloatingType(from) && IsIntegralType(to));
}

// As in torch: the later of the two in this order, unless that cannot hold the other.
DataType PromoteType(DataType one, DataType other)
{
    static const std::vector<DataType> order = {DT_BOOL, DT_UINT8, DT_INT8, DT_INT16, DT_INT32, DT_INT64, DT_FLOAT16,
                                                DT_BF16, DT_FLOAT, DT_DOUBLE, DT_COMPLEX32, DT_COMPLEX64, DT_COMPLEX128};
    if (one == other) return one;
    auto place = [](DataType type) { return std::find(order.begin(), order.end(), type); };
    auto first = std::min(place(one), place(other)), last = std::max(place(one), place(other));
    if (last == order.end()) return DT_UNDEFINED;
    if (*first == DT_UINT8 && *last == DT_INT8) return DT_INT16;
    if (*first == DT_FLOAT16 && *last == DT_BF16) return DT_FLOAT;
    if (*first == DT_DOUBLE) return DT_COMPLEX128;
    return *last == DT_COMPLEX32 && (*first == DT_BF16 || *first == DT_FLOAT) ? DT_COMPLEX64 : *last;
}

// Those whose storage has other dimensions than the tensor.
bool IsPrivateFormat(Format format)
{
    std::string name = ToString(format).GetString();
    return name.find("FRACTAL") == 0 || name.find("C0") != std::string::npos;
}

static const std::map<SocVersion, std::string> SOC_NAMES = {
    {SocVersion::ASCEND910, "Ascend910"},   {SocVersion::ASCEND910B, "Ascend910B"}, {SocVersion::ASCEND910_93, "Ascend910_93"},
    {SocVersion::ASCEND950, "Ascend950"},   {SocVersion::ASCEND310, "Ascend310"},   {SocVersion::ASCEND310P, "Ascend310P"},
    {SocVersion::ASCEND310B, "Ascend310B"}};

SocVersion PlatformInfo::GetSocVersion() const
{
    for (const auto& [version, name] : SOC_NAMES)
        if (name == ututil::chip.soc) return version;
    return SocVersion::RESERVED_VERSION;
}
AscendString ToString(SocVersion version) { return SOC_NAMES.count(version) ? SOC_NAMES.at(version).c_str() : "unknown"; }

const PlatformInfo& GetCurrentPlatformInfo()
{
    static const PlatformInfo platform;
    return platform;
}
}  // namespace op

aclTensor::aclTensor(const op::Shape& storage_shape, const op::Shape& shape, DataType type, Format storage_format, Format format)
    : storage(std::make_shared<aclStorage>()), view_format(format)
{
    SetViewShape(shape), SetOriginalShape(shape), SetStorageShape(storage_shape);
    SetDataType(type), SetStorageFormat(storage_format), SetOriginalFormat(format);
}

void* aclTensor::GetData() const { return (char*)storage->address + GetSizeInBytes(offset + storage->offset, GetDataType()); }

AscendString aclTensor::ToString() const
{
    return (std::string(op::ToString(GetDataType()).GetString()) + " " + op::ToString(view).GetString()).c_str();
}

aclScalar::aclScalar(const void* value, DataType type) : type(type) { memcpy(bytes, value, std::min(Size(), sizeof bytes)); }
AscendString aclScalar::ToString() const { return std::to_string(ToDouble()).c_str(); }

bool aclScalar::Exceeds(long double least, long double most, bool has_infinity) const
{
    auto exceeds = [&](long double part) { return std::isfinite(part) ? part < least || part > most : !has_infinity; };
    return exceeds(Value().real()) || exceeds(Value().imag());
}

namespace {
template <class Object, class T, class Value> aclnnStatus Give(const Object* object, T* result, Value value)
{
    if (!object || !result) return ACLNN_ERR_PARAM_NULLPTR;
    return *result = T(value(*object)), ACLNN_SUCCESS;
}

// The caller deletes the array.
template <class Sizes> aclnnStatus GiveSizes(const aclTensor* tensor, int64_t** result, uint64_t* count, Sizes sizes)
{
    if (!tensor || !result || !count) return ACLNN_ERR_PARAM_NULLPTR;
    op::Strides all = sizes(*tensor);
    std::copy(all.begin(), all.end(), *result = new int64_t[*count = all.size()]);
    return ACLNN_SUCCESS;
}

// A list destroys its tensors, and callers often destroy them as well. So the living are counted.
std::mutex living_lock;
std::set<const op::Object*> living;

template <class T> T* Born(T* object)
{
    std::lock_guard<std::mutex> held(living_lock);
    return living.insert(object), object;
}

aclnnStatus Destroy(const op::Object* object)
{
    std::lock_guard<std::mutex> held(living_lock);
    if (living.erase(object)) delete object;
    return ACLNN_SUCCESS;
}

template <class List> aclnnStatus DestroyList(const List* list)
{
    for (uint64_t i = 0; list && i < list->Size(); i++) Destroy((*list)[i]);
    return delete list, ACLNN_SUCCESS;
}
}  // namespace

aclnnStatus aclnnInit(const char*) { return ACLNN_SUCCESS; }
aclnnStatus aclnnFinalize() { return ACLNN_SUCCESS; }

aclTensor* aclCreateTensor(const int64_t* view, uint64_t rank, aclDataType type, const int64_t* strides, int64_t offset,
                           aclFormat format, const int64_t* storage, uint64_t storage_rank, void* data)
{
    if ((rank && !view) || std::max(rank, storage_rank) > op::MAX_DIM_NUM) return nullptr;
    op::Shape shape, storage_shape;
    op::ToShape(view, rank, shape), op::ToShape(storage, storage_rank, storage_shape);
    auto* tensor = new aclTensor(storage_shape, shape, op::ToOpDataType(type), op::ToOpFormat(format), op::ToOpFormat(format));
    tensor->SetOriginalShape(storage_shape), tensor->SetViewOffset(offset), tensor->SetStorageAddr(data);
    if (strides) tensor->strides.assign(strides, strides + rank);
    return Born(tensor);
}

aclScalar* aclCreateScalar(void* value, aclDataType type)
{
    return value ? Born(new aclScalar(value, op::ToOpDataType(type))) : nullptr;
}
aclTensorList* aclCreateTensorList(const aclTensor* const* all, uint64_t count) { return new aclTensorList((aclTensor**)all, count); }
aclScalarList* aclCreateScalarList(const aclScalar* const* all, uint64_t count) { return new aclScalarList((aclScalar**)all, count); }
aclnnStatus aclDestroyTensor(const aclTensor* tensor) { return Destroy(tensor); }
aclnnStatus aclDestroyScalar(const aclScalar* scalar) { return Destroy(scalar); }
aclnnStatus aclDestroyTensorList(const aclTensorList* list) { return DestroyList(list); }
aclnnStatus aclDestroyScalarList(const aclScalarList* list) { return DestroyList(list); }

#define UTUTIL_SIZE(Kind) \
    aclnnStatus aclGet##Kind##Size(const acl##Kind* all, uint64_t* count) { return Give(all, count, [](auto& it) { return it.Size(); }); }
#define UTUTIL_ARRAY(Kind, T)                                                                                  \
    acl##Kind* aclCreate##Kind(const T* values, uint64_t count) { return Born(new acl##Kind(values, count)); } \
    aclnnStatus aclDestroy##Kind(const acl##Kind* array) { return Destroy(array); }                            \
    UTUTIL_SIZE(Kind)
UTUTIL_ARRAY(IntArray, int64_t) UTUTIL_ARRAY(FloatArray, float) UTUTIL_ARRAY(BoolArray, bool)
UTUTIL_SIZE(TensorList) UTUTIL_SIZE(ScalarList)

#define UTUTIL_OF(value) [](const aclTensor& it) { return value; }
aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** sizes, uint64_t* rank)
{
    return GiveSizes(tensor, sizes, rank, UTUTIL_OF(op::ToShapeVector(it.view)));
}
aclnnStatus aclGetStorageShape(const aclTensor* tensor, int64_t** sizes, uint64_t* rank)
{
    return GiveSizes(tensor, sizes, rank, UTUTIL_OF(op::ToShapeVector(it.GetStorageShape())));
}
aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** strides, uint64_t* rank)
{
    return GiveSizes(tensor, strides, rank, UTUTIL_OF(it.strides));
}
aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset) { return Give(tensor, offset, UTUTIL_OF(it.offset)); }
aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format) { return Give(tensor, format, UTUTIL_OF(it.view_format)); }
aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* type) { return Give(tensor, type, UTUTIL_OF(it.GetDataType())); }
aclnnStatus aclGetRawTensorAddr(const aclTensor* tensor, void** data) { return Give(tensor, data, UTUTIL_OF(it.GetStorageAddr())); }

aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* data)
{
    return tensor ? (tensor->SetStorageAddr(data), ACLNN_SUCCESS) : ACLNN_ERR_PARAM_NULLPTR;
}
// An executor reads its tensors' addresses when it runs.
aclnnStatus aclSetTensorAddr(aclOpExecutor*, size_t, aclTensor* tensor, void* data) { return aclSetRawTensorAddr(tensor, data); }
aclnnStatus aclSetInputTensorAddr(aclOpExecutor*, size_t, aclTensor* tensor, void* data) { return aclSetRawTensorAddr(tensor, data); }
aclnnStatus aclSetOutputTensorAddr(aclOpExecutor*, size_t, aclTensor* tensor, void* data) { return aclSetRawTensorAddr(tensor, data); }

// ge: data types, formats and status codes.
#pragma once
#include "ututil_enums.h"

// For what only CANN's graph engine reaches: code that uses it compiles and links without a body.
#define UTUTIL_NEVER_RUN __attribute__((weak))

namespace ge {
using char_t = char;
using float32_t = float;
using float64_t = double;
using graphStatus = uint32_t;
using Status = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xFFFFFFFF, GRAPH_PARAM_INVALID = 50331649;
constexpr graphStatus GRAPH_NOT_CHANGED = 1343242304, GRAPH_NODE_WITHOUT_CONST_INPUT = 50331648;
constexpr graphStatus GRAPH_NODE_NEED_REPASS = 50331647, GRAPH_INVALID_IR_DEF = 50331646;
constexpr graphStatus OP_WITHOUT_IR_DATATYPE_INFER_RULE = 50331645, GRAPH_PARAM_OUT_OF_RANGE = 50331644;
constexpr graphStatus GRAPH_MEM_OPERATE_FAILED = 50331539, GRAPH_NULL_PTR = 50331538, GRAPH_MEMCPY_FAILED = 50331537;
constexpr graphStatus GRAPH_MEMSET_FAILED = 50331536, GRAPH_MATH_CAL_FAILED = 50331429;
constexpr graphStatus GRAPH_ADD_OVERFLOW = 50331428, GRAPH_MUL_OVERFLOW = 50331427;
constexpr Status SUCCESS = 0, FAILED = 0xFFFFFFFF, PARAM_INVALID = 1343225857;
constexpr int64_t SHAPE_RANGE_LOWER_LIMIT = 0, UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
extern const std::vector<int64_t> UNKNOWN_SHAPE, UNKNOWN_RANK, DUMMY_SHAPE;
constexpr uint32_t kBitNumOfOneByte = 8;
// The size of a type narrower than a byte is given as this offset plus its bits.
constexpr int32_t kDataTypeSizeBitOffset = 1000;

#define UTUTIL_ENUMERATOR(name, value, bits) DT_##name = value,
enum DataType { UTUTIL_DATA_TYPES(UTUTIL_ENUMERATOR) };
#undef UTUTIL_ENUMERATOR
#define UTUTIL_ENUMERATOR(name) FORMAT_##name,
enum Format { UTUTIL_FORMATS(UTUTIL_ENUMERATOR) FORMAT_END, FORMAT_MAX = 0xff };
#undef UTUTIL_ENUMERATOR

int GetSizeByDataType(DataType type);
int64_t GetSizeInBytes(int64_t count, DataType type);
const char* GetFormatName(Format format);
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }
inline int32_t GetSubFormat(int32_t format) { return (format >> 8) & 0xffff; }
inline bool HasSubFormat(int32_t format) { return GetSubFormat(format) > 0; }
inline int32_t GetC0Format(int32_t format) { return (format >> 24) & 0xf; }
inline bool HasC0Format(int32_t format) { return GetC0Format(format) > 0; }
inline int64_t GetC0Value(int32_t format) { return HasC0Format(format) ? 1 << (GetC0Format(format) - 1) : -1; }
inline int32_t GetFormatFromSub(int32_t primary, int32_t sub) { return (primary & 0xff) | (sub & 0xffff) << 8; }
inline int32_t GetFormatFromC0(int32_t format, int32_t c0) { return (format & 0xffffff) | (c0 & 0xf) << 24; }
inline int32_t GetFormatFromSubAndC0(int32_t primary, int32_t sub, int32_t c0)
{
    return GetFormatFromC0(GetFormatFromSub(primary, sub), c0);
}

template <class A, class B, class T> bool MulOverflow(A a, B b, T& result) { return __builtin_mul_overflow(a, b, &result); }
template <class A, class B, class T> bool AddOverflow(A a, B b, T& result) { return __builtin_add_overflow(a, b, &result); }
template <class T> struct IntegerChecker {
    template <class Given> static bool Compat(Given value)
    {
        T converted;
        return !AddOverflow(value, 0, converted);
    }
};

class AscendString {
public:
    AscendString(const char* text = "") : text_(text ? text : "") {}
    AscendString(const char* text, size_t length) : text_(text, length) {}
    size_t Find(const AscendString& part) const { return text_.find(part.text_); }
    const char* GetString() const { return text_.c_str(); }
    size_t GetLength() const { return text_.size(); }
    bool operator==(const AscendString& other) const { return text_ == other.text_; }
    bool operator!=(const AscendString& other) const { return text_ != other.text_; }
    bool operator<(const AscendString& other) const { return text_ < other.text_; }

private:
    std::string text_;
};

class TypeUtils {
public:
    static bool GetDataTypeLength(DataType type, uint32_t& length);
    static std::string DataTypeToSerialString(DataType type);
    static std::string FormatToSerialString(Format format);
    static DataType SerialStringToDataType(const std::string& name);
    static Format SerialStringToFormat(const std::string& name);
    static Format DataFormatToFormat(const std::string& name) { return SerialStringToFormat(name); }
    static DataType AscendStringToDataType(const AscendString& name) { return SerialStringToDataType(name.GetString()); }
    static Format AscendStringToFormat(const AscendString& name) { return SerialStringToFormat(name.GetString()); }
    static AscendString DataTypeToAscendString(DataType type) { return DataTypeToSerialString(type).c_str(); }
    static AscendString FormatToAscendString(Format format) { return GetFormatName(format); }
};

// The graph engine's shape, which some tiling functions use as a plain list of dimensions.
class Shape {
public:
    Shape();
    explicit Shape(const std::vector<int64_t>& dims);
    size_t GetDimNum() const;
    int64_t GetDim(size_t index) const;
    graphStatus SetDim(size_t index, int64_t value);
    std::vector<int64_t> GetDims() const;
    int64_t GetShapeSize() const;

private:
    std::vector<int64_t> dims_;
};

class TensorDesc {
public:
    TensorDesc() = default;
    explicit TensorDesc(const Shape& shape, Format format = FORMAT_ND, DataType type = DT_FLOAT)
        : shape_(shape), format_(format), type_(type) {}
#define UTUTIL_PROPERTY(Type, Name, field)   \
    Type Get##Name() const { return field; } \
    void Set##Name(const Type& value) { field = value; }
    UTUTIL_PROPERTY(Shape, Shape, shape_) UTUTIL_PROPERTY(Shape, OriginShape, origin_shape_)
    UTUTIL_PROPERTY(Format, Format, format_) UTUTIL_PROPERTY(Format, OriginFormat, origin_format_)
    UTUTIL_PROPERTY(DataType, DataType, type_) UTUTIL_PROPERTY(std::string, Name, name_) UTUTIL_PROPERTY(int64_t, Size, size_)
#undef UTUTIL_PROPERTY
    using Ranges = std::vector<std::pair<int64_t, int64_t>>;
    graphStatus SetShapeRange(const Ranges& ranges) { return ranges_ = ranges, GRAPH_SUCCESS; }
    graphStatus GetShapeRange(Ranges& ranges) const { return ranges = ranges_, GRAPH_SUCCESS; }

private:
    Shape shape_, origin_shape_;
    Format format_ = FORMAT_ND, origin_format_ = FORMAT_ND;
    DataType type_ = DT_FLOAT;
    std::string name_;
    int64_t size_ = 0;
    Ranges ranges_;
};

class Tensor {
public:
    Tensor() = default;
    explicit Tensor(const TensorDesc& description, const uint8_t* data = nullptr, size_t size = 0) : description_(description) { SetData(data, size); }
    graphStatus SetData(const uint8_t* data, size_t size) { return bytes_->assign(data, data + size), GRAPH_SUCCESS; }
    uint8_t* GetData() const { return bytes_->data(); }
    size_t GetSize() const { return bytes_->size(); }
    TensorDesc GetTensorDesc() const { return description_; }
    graphStatus SetTensorDesc(const TensorDesc& description) { return description_ = description, GRAPH_SUCCESS; }
    DataType GetDataType() const { return description_.GetDataType(); }
    Format GetFormat() const { return description_.GetFormat(); }
    Format GetOriginFormat() const { return description_.GetOriginFormat(); }
    size_t GetShapeDimNum() const { return description_.GetShape().GetDimNum(); }
    int64_t GetShapeDim(size_t axis) const { return description_.GetShape().GetDim(axis); }
    size_t GetOriginShapeDimNum() const { return description_.GetOriginShape().GetDimNum(); }
    int64_t GetOriginShapeDim(size_t axis) const { return description_.GetOriginShape().GetDim(axis); }

private:
    TensorDesc description_;
    std::shared_ptr<std::vector<uint8_t>> bytes_ = std::make_shared<std::vector<uint8_t>>();  // copies share them
};
}  // namespace ge

using UINT32 = uint32_t;
#define VAR_UNUSED __attribute__((unused))
#define FMK_FUNC_HOST_VISIBILITY
#define FMK_FUNC_DEV_VISIBILITY
#define GE_FUNC_HOST_VISIBILITY
#define GE_FUNC_DEV_VISIBILITY

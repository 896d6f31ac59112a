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
constexpr graphStatus GRAPH_NOT_CHANGED = 1343242304;
constexpr Status SUCCESS = 0, FAILED = 0xFFFFFFFF;
constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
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

class AscendString {
public:
    AscendString(const char* text = "") : text_(text ? text : "") {}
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

// Only the graph engine calls the support checks and format selectors that take these.
class TensorDesc {
public:
    UTUTIL_NEVER_RUN Shape GetShape() const;
    UTUTIL_NEVER_RUN Shape GetOriginShape() const;
    UTUTIL_NEVER_RUN DataType GetDataType() const;
    UTUTIL_NEVER_RUN Format GetFormat() const;
    UTUTIL_NEVER_RUN Format GetOriginFormat() const;
};
class Tensor {
public:
    UTUTIL_NEVER_RUN const uint8_t* GetData() const;
    UTUTIL_NEVER_RUN size_t GetSize() const;
};
class Operator {
public:
    UTUTIL_NEVER_RUN graphStatus GetName(AscendString& name) const;
    UTUTIL_NEVER_RUN TensorDesc GetInputDesc(uint32_t index) const;
    UTUTIL_NEVER_RUN TensorDesc GetOutputDesc(uint32_t index) const;
    UTUTIL_NEVER_RUN TensorDesc GetInputDescByName(const char* name) const;
    UTUTIL_NEVER_RUN TensorDesc GetOutputDescByName(const char* name) const;
    UTUTIL_NEVER_RUN graphStatus GetAttr(const char* name, ...) const;
};
}  // namespace ge

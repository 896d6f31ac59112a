// In a test, a prototype makes the class ge::op::Name. Each of its lines finishes the initialiser of one member
// and begins the next, so that constructing the class declares the inputs, outputs and attributes in order.
#pragma once

namespace ututil::attribute {
using Int = int64_t;
using Float = float;
using Bool = bool;
using String = std::string;
using Type = ge::DataType;
using Tensor = ge::Tensor;
using ListInt = std::vector<Int>;
using ListFloat = std::vector<Float>;
using ListBool = std::vector<Bool>;
using ListString = std::vector<String>;
using ListType = std::vector<Type>;
using ListListInt = std::vector<ListInt>;
using ListListFloat = std::vector<ListFloat>;
template <class T> T Given(T value) { return value; }
}  // namespace ututil::attribute

namespace ge {
struct GNode {
    graphStatus GetInputConstData(int32_t index, Tensor& data) const { return node.GetInputConstData(index, data); }
    Operator node;
};
struct Graph {
    GNode AddNodeByOp(const Operator& node) { return {node}; }
};
}  // namespace ge

#define REG_OP(Op)                                                          \
    namespace op {                                                          \
    struct Op : ::ge::Operator {                                            \
        using Self = Op;                                                    \
        explicit Op(const std::string& name = "") : Operator(name, #Op) {}  \
        bool Nothing() { return true; }                                     \
        bool ututil_first = (*this)
#define OP_END_FACTORY_REG(Op) Nothing(); }; }

#define UTUTIL_PORT(Side, side, name)                                                                                  \
    ::ge::TensorDesc get_##side##_desc_##name() const { return Get##Side##Desc(#name); }                               \
    ::ge::graphStatus update_##side##_desc_##name(const ::ge::TensorDesc& given) { return Update##Side##Desc(#name, given); } \
    bool ututil_##side##_##name = (*this)
#define UTUTIL_PORTS(Side, side, name)                                                                                 \
    Self& create_dynamic_##side##_##name(uint32_t count, bool = true)                                                  \
    {                                                                                                                  \
        for (uint32_t item = 0; item < count; ++item) Declare##Side(#name + std::to_string(item));                     \
        return *this;                                                                                                  \
    }                                                                                                                  \
    ::ge::TensorDesc get_dynamic_##side##_desc_##name(uint32_t item) const { return GetDynamic##Side##Desc(#name, item); } \
    ::ge::graphStatus update_dynamic_##side##_desc_##name(uint32_t item, const ::ge::TensorDesc& given)                \
    {                                                                                                                  \
        return UpdateDynamic##Side##Desc(#name, item, given);                                                          \
    }                                                                                                                  \
    bool ututil_##side##_##name = (*this)
#define UTUTIL_INPUT(name, is_optional)                                                          \
    DeclareInput(#name, is_optional);                                                            \
    Self& set_input_##name(const ::ge::Operator& source) { return SetInput(#name, source), *this; } \
    UTUTIL_PORT(Input, input, name)
#define UTUTIL_ATTRIBUTE(name, Kind)                                                                       \
    Self& set_attr_##name(const ::ututil::attribute::Kind& given) { return SetAttr(#name, given), *this; } \
    bool ututil_attribute_##name = (*this)

#define INPUT(name, ...) UTUTIL_INPUT(name, false)
#define OPTIONAL_INPUT(name, ...) UTUTIL_INPUT(name, true)
#define OUTPUT(name, ...) DeclareOutput(#name); UTUTIL_PORT(Output, output, name)
#define DYNAMIC_INPUT(name, ...) Nothing(); UTUTIL_PORTS(Input, input, name)
#define DYNAMIC_OUTPUT(name, ...) Nothing(); UTUTIL_PORTS(Output, output, name)
#define ATTR(name, Kind, ...) SetAttr(#name, ::ututil::attribute::Given<::ututil::attribute::Kind>(__VA_ARGS__)).GetName().empty(); UTUTIL_ATTRIBUTE(name, Kind)
#define REQUIRED_ATTR(name, Kind) Nothing(); UTUTIL_ATTRIBUTE(name, Kind)
#define DATATYPE(...) Nothing() && (*this)
#define GRAPH DATATYPE
#define DYNAMIC_GRAPH DATATYPE

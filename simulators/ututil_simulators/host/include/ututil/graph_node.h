// ge::Operator, one node of a graph. Support checks take one, and older InferShape tests make one.
// The bodies are in ../../../gtests/graph.cpp, since only a test can bring them to run.
#pragma once

namespace ututil {
// An attribute's value. Numbers of every width are kept as the context hands them on.
struct AttributeValue {
    const char* kind = "";  // such as VT_LIST_INT
    std::shared_ptr<void> held;
};
template <class T> struct Listed : std::false_type {};
template <class T> struct Listed<std::vector<T>> : std::true_type {};
template <class T, class = void> struct Kept { using Type = T; };
template <class T> struct Kept<T, std::enable_if_t<(std::is_integral_v<T> && !std::is_same_v<T, bool>) || std::is_enum_v<T>>> { using Type = int64_t; };
template <> struct Kept<double> { using Type = float; };
template <> struct Kept<const char*> { using Type = std::string; };
template <> struct Kept<char*> { using Type = std::string; };
template <> struct Kept<ge::AscendString> { using Type = std::string; };
template <class T> struct Kept<std::vector<T>> { using Type = std::vector<typename Kept<T>::Type>; };

template <class T> inline constexpr const char* kKindOf = "VT_TENSOR";
template <> inline constexpr const char* kKindOf<int64_t> = "VT_INT";
template <> inline constexpr const char* kKindOf<float> = "VT_FLOAT";
template <> inline constexpr const char* kKindOf<bool> = "VT_BOOL";
template <> inline constexpr const char* kKindOf<std::string> = "VT_STRING";
template <> inline constexpr const char* kKindOf<std::vector<int64_t>> = "VT_LIST_INT";
template <> inline constexpr const char* kKindOf<std::vector<float>> = "VT_LIST_FLOAT";
template <> inline constexpr const char* kKindOf<std::vector<bool>> = "VT_LIST_BOOL";
template <> inline constexpr const char* kKindOf<std::vector<std::string>> = "VT_LIST_STRING";
template <> inline constexpr const char* kKindOf<std::vector<std::vector<int64_t>>> = "VT_LIST_LIST_INT";

template <class To, class From> To Converted(const From& value)
{
    if constexpr (std::is_same_v<From, ge::AscendString>) return value.GetString();
    else if constexpr (std::is_same_v<To, ge::AscendString>) return value.c_str();
    else if constexpr (Listed<To>::value) {
        To items;
        for (const typename From::value_type& item : value) items.push_back(Converted<typename To::value_type>(item));
        return items;
    } else return static_cast<To>(value);
}
}  // namespace ututil

namespace ge {
class Operator {
public:
    UTUTIL_NEVER_RUN Operator(const std::string& name = "", const std::string& type = "");
    UTUTIL_NEVER_RUN std::string GetName() const;
    UTUTIL_NEVER_RUN std::string GetOpType() const;
    graphStatus GetName(AscendString& name) const { return name = GetName().c_str(), GRAPH_SUCCESS; }
    graphStatus GetOpType(AscendString& type) const { return type = GetOpType().c_str(), GRAPH_SUCCESS; }

#define UTUTIL_SIDE(Side)                                                                                               \
    UTUTIL_NEVER_RUN size_t Get##Side##sSize() const;                                                                   \
    UTUTIL_NEVER_RUN TensorDesc Get##Side##Desc(const std::string& name) const;                                         \
    UTUTIL_NEVER_RUN TensorDesc Get##Side##Desc(uint32_t index) const;                                                  \
    UTUTIL_NEVER_RUN graphStatus Update##Side##Desc(const std::string& name, const TensorDesc& description);            \
    UTUTIL_NEVER_RUN graphStatus Update##Side##Desc(uint32_t index, const TensorDesc& description);                     \
    UTUTIL_NEVER_RUN bool Declare##Side(const std::string& name, bool is_optional = false);                             \
    TensorDesc Get##Side##DescByName(const char* name) const { return Get##Side##Desc(std::string(name)); }             \
    TensorDesc GetDynamic##Side##Desc(const std::string& name, uint32_t item) const                                     \
    {                                                                                                                   \
        return Get##Side##Desc(name + std::to_string(item));                                                            \
    }                                                                                                                   \
    graphStatus UpdateDynamic##Side##Desc(const std::string& name, uint32_t item, const TensorDesc& description)        \
    {                                                                                                                   \
        return Update##Side##Desc(name + std::to_string(item), description);                                            \
    }
    UTUTIL_SIDE(Input) UTUTIL_SIDE(Output)
#undef UTUTIL_SIDE
    UTUTIL_NEVER_RUN graphStatus TryGetInputDesc(const char* name, TensorDesc& description) const;
    UTUTIL_NEVER_RUN Operator& SetInput(const std::string& name, const Operator& source);
    UTUTIL_NEVER_RUN graphStatus GetInputConstData(const std::string& name, Tensor& data) const;
    UTUTIL_NEVER_RUN graphStatus GetInputConstData(uint32_t index, Tensor& data) const;

    UTUTIL_NEVER_RUN std::map<std::string, std::string> GetAllAttrNamesAndTypes() const;
    template <class T> Operator& SetAttr(const std::string& name, T value)
    {
        using Type = typename ututil::Kept<T>::Type;
        return Keep(name, {ututil::kKindOf<Type>, std::make_shared<Type>(ututil::Converted<Type>(value))}), *this;
    }
    template <class T> Operator& SetAttr(const std::string& name, std::initializer_list<T> items) { return SetAttr(name, std::vector<T>(items)); }
    template <class T> graphStatus GetAttr(const std::string& name, T& value) const
    {
        using Type = typename ututil::Kept<T>::Type;
        const void* held = Find(name, ututil::kKindOf<Type>);
        return held ? value = ututil::Converted<T>(*static_cast<const Type*>(held)), GRAPH_SUCCESS : GRAPH_FAILED;
    }

private:
    UTUTIL_NEVER_RUN void Keep(const std::string& name, const ututil::AttributeValue& value);
    UTUTIL_NEVER_RUN const void* Find(const std::string& name, const char* kind) const;
    struct Node;
    std::shared_ptr<Node> node_;  // copies are the same node
};
}  // namespace ge

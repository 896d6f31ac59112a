// What tests make contexts with, and where they look up an operator's functions. The bodies are in builders.cpp.
#pragma once

namespace ututil {
// A context's content, as a builder gathers it.
struct Recipe {
    struct Side {
        std::vector<uint32_t> counts;  // by declared tensor
        std::vector<gert::Tensor> described;
        std::vector<gert::Tensor*> given;
        std::vector<gert::TensorRange*> ranges;
        bool is_described_apart = false;  // as with the older builders, whose tensors may be bare shapes
        void Count(const std::vector<uint32_t>& instances);
        void Give(const std::vector<gert::Tensor*>& tensors);
        void Describe(size_t index, ge::DataType type, ge::Format origin, ge::Format storage);
    };
    Recipe();
    Recipe(const Recipe&);
    Recipe& operator=(const Recipe&);
    ~Recipe();
    void Append(const void* bytes, size_t size);
    void AppendList(const void* items, size_t count, size_t size);
    // What it makes is never freed, since a process runs one test.
    void Make(KernelRunContext& start, Call* call) const;

    std::string type, name;
    Side inputs, outputs;
    std::vector<const void*> attributes;
    Call settings;
};
}  // namespace ututil

using ge::AscendString;  // ops-transformer's helpers rely on it

namespace gert {
template <class Context> class ContextHolder {
public:
    explicit ContextHolder(Context* context = nullptr) : context_(context) {}
    template <class As = Context> As* GetContext() const { return reinterpret_cast<As*>(context_); }

private:
    Context* context_;
};

template <class Builder, class Context> class OpContextBuilderBase {
public:
    Builder& OpType(const ge::AscendString& type) { return recipe_.type = type.GetString(), Self(); }
    Builder& OpName(const ge::AscendString& name) { return recipe_.name = name.GetString(), Self(); }
    Builder& IONum(size_t inputs, size_t outputs)
    {
        if (!recipe_.inputs.counts.empty() || !recipe_.outputs.counts.empty()) return Self();  // the first one holds
        return IOInstanceNum(std::vector<uint32_t>(inputs, 1), std::vector<uint32_t>(outputs, 1));
    }
    Builder& IOInstanceNum(const std::vector<uint32_t>& inputs, const std::vector<uint32_t>& outputs)
    {
        return recipe_.inputs.Count(inputs), recipe_.outputs.Count(outputs), Self();
    }
    Builder& AppendAttr(bool value) { return recipe_.Append(&value, sizeof value), Self(); }
    Builder& AppendAttr(int64_t value) { return recipe_.Append(&value, sizeof value), Self(); }
    Builder& AppendAttr(float value) { return recipe_.Append(&value, sizeof value), Self(); }
    Builder& AppendAttr(const ge::AscendString& text) { return recipe_.Append(text.GetString(), text.GetLength()), Self(); }
    Builder& AppendAttr(const std::vector<int64_t>& items) { return recipe_.AppendList(items.data(), items.size(), 8 * items.size()), Self(); }
    Builder& AppendAttr(const std::vector<float>& items) { return recipe_.AppendList(items.data(), items.size(), 4 * items.size()), Self(); }
    Builder& AppendAttr(const std::vector<bool>& items)
    {
        return recipe_.AppendList(std::string(items.begin(), items.end()).data(), items.size(), items.size()), Self();
    }
    Builder& AppendAttr(const std::vector<ge::AscendString>& items)
    {
        std::string all;
        for (const ge::AscendString& item : items) all.append(item.GetString(), item.GetLength() + 1);
        return recipe_.AppendList(all.data(), items.size(), all.size()), Self();
    }
    Builder& AppendAttr(const std::vector<std::vector<int64_t>>& items)
    {
        std::vector<ContinuousVector> rows;
        for (const auto& row : items) rows.push_back({row.size(), (new std::vector<int64_t>(row))->data()});
        return recipe_.AppendList(rows.data(), rows.size(), rows.size() * sizeof(ContinuousVector)), Self();
    }
    // The older form of the builders, which ops-transformer uses.
    Builder& MutableOpInfo() { return Self(); }
    template <class T> Builder& Attr(const ge::AscendString&, const T& value) { return AppendAttr(value); }
#define UTUTIL_OLDER(Method, side)                                                                                  \
    Builder& Method(size_t index, ge::DataType type, ge::Format origin, ge::Format storage, const StorageShape& = {}) \
    {                                                                                                               \
        return recipe_.side.is_described_apart = true, recipe_.side.Describe(index, type, origin, storage), Self(); \
    }
    UTUTIL_OLDER(SetInputTd, inputs) UTUTIL_OLDER(SetOutputTd, outputs)
#undef UTUTIL_OLDER

    ContextHolder<Context> Build()
    {
        auto* call = new ututil::Call;
        auto* context = new Context(call);
        recipe_.Make(*context, call);
        return ContextHolder<Context>(context);
    }

protected:
    Builder& Self() { return static_cast<Builder&>(*this); }
    ututil::Recipe recipe_;
};

#define UTUTIL_SETS(Method, Given, field) \
    auto& Method(Given value) { return recipe_.settings.field = (decltype(ututil::Call::field))value, *this; }
#define UTUTIL_GIVES(Method, side) \
    auto& Method(const std::vector<Tensor*>& tensors) { return recipe_.side.Give(tensors), *this; }
#define UTUTIL_DESCRIBES(Method, side)                                                                              \
    auto& Method(size_t index, ge::DataType type, ge::Format origin, ge::Format storage, const ExpandDimsType& = {}) \
    {                                                                                                               \
        return recipe_.side.Describe(index, type, origin, storage), *this;                                          \
    }

struct OpTilingContextBuilder : OpContextBuilderBase<OpTilingContextBuilder, TilingContext> {
    UTUTIL_GIVES(InputTensors, inputs) UTUTIL_GIVES(OutputTensors, outputs)
    UTUTIL_SETS(CompileInfo, const void*, compile_info) UTUTIL_SETS(PlatformInfo, const void*, platform)
    UTUTIL_SETS(TilingData, const gert::TilingData*, tiling) UTUTIL_SETS(Workspace, const ContinuousVector*, workspaces)
    UTUTIL_SETS(DeterministicLevel, int32_t, deterministic_level)
    auto& Deterministic(int32_t value) { return value == 0 || value == 1 ? recipe_.settings.deterministic = value : 0, *this; }
    auto& TilingDataSize(size_t size) { return TilingData(new gert::TilingData(size, new uint8_t[size]())); }
};

struct OpTilingParseContextBuilder : OpContextBuilderBase<OpTilingParseContextBuilder, TilingParseContext> {
    UTUTIL_SETS(CompiledJson, const char*, compiled_json) UTUTIL_SETS(CompiledInfo, const void*, compile_info)
    UTUTIL_SETS(PlatformInfo, const void*, platform)
    UTUTIL_DESCRIBES(InputTensorDesc, inputs) UTUTIL_DESCRIBES(OutputTensorDesc, outputs)
};

struct OpInferShapeContextBuilder : OpContextBuilderBase<OpInferShapeContextBuilder, InferShapeContext> {
    UTUTIL_GIVES(InputTensors, inputs) UTUTIL_DESCRIBES(OutputTensorDesc, outputs)
    auto& OutputShapes(const std::vector<StorageShape*>& shapes)
    {
        for (size_t i = 0; i < std::min(shapes.size(), recipe_.outputs.described.size()); ++i)
            if (shapes[i]) recipe_.outputs.described[i].shape = *shapes[i];
        return *this;
    }
};

struct OpInferShapeRangeContextBuilder : OpContextBuilderBase<OpInferShapeRangeContextBuilder, InferShapeRangeContext> {
    UTUTIL_DESCRIBES(OutputTensorDesc, outputs)
    auto& InputTensorsRange(const std::vector<TensorRange*>& ranges)
    {
        std::vector<Tensor*> least;
        for (TensorRange* range : ranges) least.push_back(range->GetMin());
        return recipe_.inputs.Give(least), recipe_.inputs.ranges = ranges, *this;
    }
};

struct OpInferDataTypeContextBuilder : OpContextBuilderBase<OpInferDataTypeContextBuilder, InferDataTypeContext> {
    UTUTIL_DESCRIBES(InputTensorDesc, inputs)
    auto& OutputTensorDesc(size_t index, ge::Format origin, ge::Format storage, const ExpandDimsType& = {})
    {
        return recipe_.outputs.Describe(index, ge::DT_MAX, origin, storage), *this;
    }
};
#undef UTUTIL_SETS
#undef UTUTIL_GIVES
#undef UTUTIL_DESCRIBES

struct OpImplKernelRegistry {
    using TilingKernelFunc = ututil::TilingFunction;
    using InferShapeKernelFunc = ututil::ShapeFunction;
    using InferDataTypeKernelFunc = ututil::DataTypeFunction;
    using KernelFunc = OpImplRegisterV2::KernelFunc;
    struct OpImplFunctions {
        TilingKernelFunc tiling;
        KernelFunc tiling_parse;
        void* (*compile_info_creator)();
        InferShapeKernelFunc infer_shape;
        InferDataTypeKernelFunc infer_datatype;
        OpImplRegisterV2::InferShapeRangeKernelFunc infer_shape_range;
        ge::graphStatus (*gen_simplifiedkey)(TilingContext*, char*);
        uint64_t inputs_dependency;
        bool IsInputDataDependency(size_t index) const { return inputs_dependency >> index & 1; }
    };
    using OpImplFunctionsV2 = OpImplFunctions;
};

// The operator's code is linked into the test, so there is no library to add.
struct OppSoDesc {
    OppSoDesc(const std::vector<ge::AscendString>&, const ge::AscendString&) {}
};
struct OpImplSpaceRegistryV2 {
    ge::graphStatus AddSoToRegistry(const OppSoDesc&) { return ge::GRAPH_SUCCESS; }
    const OpImplKernelRegistry::OpImplFunctions* GetOpImpl(const char* op_type) const;
};
struct DefaultOpImplSpaceRegistryV2 {
    static DefaultOpImplSpaceRegistryV2& GetInstance();
    std::shared_ptr<OpImplSpaceRegistryV2> GetSpaceRegistry() const { return registry; }
    void SetSpaceRegistry(const std::shared_ptr<OpImplSpaceRegistryV2>& given) { registry = given; }
    std::shared_ptr<OpImplSpaceRegistryV2> registry;
};
}  // namespace gert

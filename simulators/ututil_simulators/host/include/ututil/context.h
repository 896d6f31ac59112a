// gert: the contexts that an operator's functions are called with.
#pragma once

namespace gert {
// Where one declared input or output lies among the tensors of a call.
struct AnchorInstanceInfo {
    size_t GetInstanceStart() const { return start; }
    size_t GetInstanceNum() const { return count; }
    size_t start, count;
};

struct Dim3 {
    Dim3(uint32_t x, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
    uint32_t x, y, z;
};
}  // namespace gert

namespace ututil {
// The inputs or the outputs. Lists are flattened and absent tensors take no place, so an index into
// the tensors is not always an index into the OpDef.
struct Arguments {
    gert::Tensor* At(size_t index) const { return index < tensor_count ? tensors + index : nullptr; }
    const gert::AnchorInstanceInfo* Anchor(size_t index) const { return index < count ? anchors + index : nullptr; }
    gert::Tensor* Declared(size_t index, size_t item = 0) const
    {
        return index < count && item < anchors[index].count ? At(anchors[index].start + item) : nullptr;
    }
    size_t count = 0, tensor_count = 0;
    gert::AnchorInstanceInfo* anchors = nullptr;
    gert::Tensor* tensors = nullptr;
};

// What goes into a tiling or inference function, and what it decides.
struct Call {
    const char* op_type = "";
    Arguments inputs, outputs;
    gert::RuntimeAttrs attrs;
    fe::PlatFormInfos platform;
    void* compile_info = nullptr;

    uint64_t key = 0;
    uint32_t block_dim = 0;
    bool need_atomic = false;
    uint32_t schedule_mode = 0, dynamic_ub = 0, aicpu_blocks = 0;
    int32_t condition = 0;
    gert::Dim3 simt_grid = {0, 0, 0}, simt_block = {0, 0, 0};
    bool* shapes_asked_for = nullptr;  // by output tensor; InferShape has said nothing of the others
    size_t workspaces[16] = {}, workspace_count = 0;
    gert::TilingData tiling;
    const void* plain_struct = nullptr;  // the function whose debug information names the struct
};
extern Call call;

inline gert::StorageShape* ShapeOf(gert::Tensor* tensor) { return tensor ? &tensor->shape : nullptr; }
inline gert::Shape* OriginOf(gert::Tensor* tensor) { return tensor ? &tensor->MutableOriginShape() : nullptr; }
inline ge::DataType TypeOf(gert::Tensor* tensor) { return tensor ? tensor->data_type : ge::DT_UNDEFINED; }
}  // namespace ututil

// Outside any namespace, where it is quickest to find in the debug information.
template <class T> T* ututil_tiling_struct()
{
    ututil::call.plain_struct = reinterpret_cast<const void*>(&ututil_tiling_struct<T>);
    ututil::call.tiling.SetDataSize(sizeof(T));
    return static_cast<T*>(ututil::call.tiling.GetData());
}

namespace gert {
// The accessors of an input: by tensor index, then by declared index.
#define UTUTIL_INPUT_ACCESSORS(Result, What, convert)                                                     \
    Result GetInput##What(size_t i) const { return convert(ututil::call.inputs.At(i)); }                  \
    Result GetRequiredInput##What(size_t i) const { return convert(ututil::call.inputs.Declared(i)); }    \
    Result GetOptionalInput##What(size_t i) const { return convert(ututil::call.inputs.Declared(i)); }    \
    Result GetDynamicInput##What(size_t i, size_t item) const { return convert(ututil::call.inputs.Declared(i, item)); }

class ComputeNodeInfo {
public:
    const char* GetNodeType() const { return ututil::call.op_type; }
    const char* GetNodeName() const { return ututil::call.op_type; }
    size_t GetInputsNum() const { return ututil::call.inputs.tensor_count; }
    size_t GetOutputsNum() const { return ututil::call.outputs.tensor_count; }
    size_t GetIrInputsNum() const { return ututil::call.inputs.count; }
    size_t GetIrOutputsNum() const { return ututil::call.outputs.count; }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t i) const { return ututil::call.inputs.Anchor(i); }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t i) const { return ututil::call.outputs.Anchor(i); }
    const CompileTimeTensorDesc* GetInputTdInfo(size_t i) const { return ututil::call.inputs.At(i); }
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t i) const { return ututil::call.outputs.At(i); }
    const RuntimeAttrs* GetAttrs() const { return &ututil::call.attrs; }
};

class KernelContext {};

class ExtendedKernelContext : public KernelContext {
public:
    const char* GetKernelType() const { return GetNodeType(); }
    const char* GetKernelName() const { return GetNodeName(); }
    const char* GetNodeType() const { return node_.GetNodeType(); }
    const char* GetNodeName() const { return node_.GetNodeName(); }
    const ComputeNodeInfo* GetComputeNodeInfo() const { return &node_; }
    size_t GetComputeNodeInputNum() const { return node_.GetInputsNum(); }
    size_t GetComputeNodeOutputNum() const { return node_.GetOutputsNum(); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t i) const { return node_.GetInputInstanceInfo(i); }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t i) const { return node_.GetOutputInstanceInfo(i); }
    const RuntimeAttrs* GetAttrs() const { return node_.GetAttrs(); }
    UTUTIL_INPUT_ACCESSORS(const CompileTimeTensorDesc*, Desc, )
    const CompileTimeTensorDesc* GetOutputDesc(size_t i) const { return node_.GetOutputTdInfo(i); }

private:
    ComputeNodeInfo node_;
};

class TilingContext : public ExtendedKernelContext {
public:
    UTUTIL_INPUT_ACCESSORS(const StorageShape*, Shape, ututil::ShapeOf)
    UTUTIL_INPUT_ACCESSORS(const Tensor*, Tensor, )
    const StorageShape* GetOutputShape(size_t i) const { return ututil::ShapeOf(ututil::call.outputs.At(i)); }
#define UTUTIL_NO_VIEW(Which, ...)                                          \
    bool Which##IsView(__VA_ARGS__) const { return false; }                 \
    const Stride* Get##Which##Stride(__VA_ARGS__) const { return nullptr; } \
    int64_t Get##Which##Offset(__VA_ARGS__) const { return -1; }
    UTUTIL_NO_VIEW(Input, size_t) UTUTIL_NO_VIEW(RequiredInput, size_t) UTUTIL_NO_VIEW(OptionalInput, size_t)
    UTUTIL_NO_VIEW(DynamicInput, size_t, size_t) UTUTIL_NO_VIEW(Output, size_t)
#undef UTUTIL_NO_VIEW

    fe::PlatFormInfos* GetPlatformInfo() const { return &ututil::call.platform; }
    const void* GetCompileInfo() const { return ututil::call.compile_info; }
    template <class T> const T* GetCompileInfo() const { return static_cast<const T*>(GetCompileInfo()); }
    int32_t GetDeterministic() const { return 0; }
    int32_t GetDeterministicLevel() const { return 0; }

    TilingData* GetRawTilingData() const { return &ututil::call.tiling; }
    template <class T> T* GetTilingData() const { return ututil_tiling_struct<T>(); }
    uint64_t GetTilingKey() const { return ututil::call.key; }
    ge::graphStatus SetTilingKey(uint64_t key) { return ututil::call.key = key, ge::GRAPH_SUCCESS; }
    uint32_t GetBlockDim() const { return ututil::call.block_dim; }
    ge::graphStatus SetBlockDim(uint32_t count) { return ututil::call.block_dim = count, ge::GRAPH_SUCCESS; }
    ge::graphStatus SetSimdNumBlocks(uint32_t count) { return SetBlockDim(count); }
    uint32_t GetSimdNumBlocks() const { return GetBlockDim(); }
    bool NeedAtomic() const { return ututil::call.need_atomic; }
    ge::graphStatus SetNeedAtomic(bool need) { return ututil::call.need_atomic = need, ge::GRAPH_SUCCESS; }
    size_t GetWorkspaceNum() const { return ututil::call.workspace_count; }
    size_t* GetWorkspaceSizes(size_t count)
    {
        if (count > std::size(ututil::call.workspaces)) return nullptr;
        ututil::call.workspace_count = count;
        return ututil::call.workspaces;
    }

    // These steer the device's scheduler and the SIMT cache, and change no result.
#define UTUTIL_SETTING(Name, field)                                                                                     \
    ge::graphStatus Set##Name(decltype(ututil::Call::field) value) { return ututil::call.field = value, ge::GRAPH_SUCCESS; } \
    auto Get##Name() const { return ututil::call.field; }
    UTUTIL_SETTING(ScheduleMode, schedule_mode) UTUTIL_SETTING(TilingCond, condition)
    UTUTIL_SETTING(LocalMemorySize, dynamic_ub) UTUTIL_SETTING(DynUBufSize, dynamic_ub)
    UTUTIL_SETTING(AicpuBlockDim, aicpu_blocks) UTUTIL_SETTING(AicpuNumBlocks, aicpu_blocks)
#undef UTUTIL_SETTING
    ge::graphStatus SetSimtGridDim(const Dim3& size) { return ututil::call.simt_grid = size, ge::GRAPH_SUCCESS; }
    ge::graphStatus SetSimtBlockDim(const Dim3& size) { return ututil::call.simt_block = size, ge::GRAPH_SUCCESS; }
    const Dim3* GetSimtGridDim() const { return &ututil::call.simt_grid; }
    const Dim3* GetSimtBlockDim() const { return &ututil::call.simt_block; }
};

class TilingParseContext : public ExtendedKernelContext {
public:
    fe::PlatFormInfos* GetPlatformInfo() const { return &ututil::call.platform; }
    const char* GetCompiledJson() const { return "{}"; }
    template <class T> T* GetCompiledInfo() const { return static_cast<T*>(ututil::call.compile_info); }
};

class InferShapeContext : public ExtendedKernelContext {
public:
    UTUTIL_INPUT_ACCESSORS(const Shape*, Shape, ututil::OriginOf)
    UTUTIL_INPUT_ACCESSORS(const Tensor*, Tensor, )
    Shape* GetOutputShape(size_t i)
    {
        if (i >= ututil::call.outputs.tensor_count) return nullptr;
        ututil::call.shapes_asked_for[i] = true;
        return ututil::OriginOf(ututil::call.outputs.At(i));
    }
};

class InferDataTypeContext : public ExtendedKernelContext {
public:
    UTUTIL_INPUT_ACCESSORS(ge::DataType, DataType, ututil::TypeOf)
    ge::DataType GetOutputDataType(size_t i) const { return ututil::TypeOf(ututil::call.outputs.At(i)); }
    ge::graphStatus SetOutputDataType(size_t i, ge::DataType type)
    {
        Tensor* output = ututil::call.outputs.At(i);
        return output ? output->data_type = type, ge::GRAPH_SUCCESS : ge::GRAPH_PARAM_INVALID;
    }
};
#undef UTUTIL_INPUT_ACCESSORS

// Every shape is known here, so functions for ranges and for the graph engine's choices are only compiled.
#define UTUTIL_INPUT_ACCESSORS(Result, What)                       \
    UTUTIL_NEVER_RUN Result GetInput##What(size_t) const;          \
    UTUTIL_NEVER_RUN Result GetRequiredInput##What(size_t) const;  \
    UTUTIL_NEVER_RUN Result GetOptionalInput##What(size_t) const;  \
    UTUTIL_NEVER_RUN Result GetDynamicInput##What(size_t, size_t) const;

class InferShapeRangeContext : public ExtendedKernelContext {
public:
    UTUTIL_INPUT_ACCESSORS(const Range<Shape>*, ShapeRange)
    UTUTIL_INPUT_ACCESSORS(const Range<Tensor>*, TensorRange)
    UTUTIL_NEVER_RUN Range<Shape>* GetOutputShapeRange(size_t);
};

class InferFormatContext : public InferShapeContext {
public:
    UTUTIL_INPUT_ACCESSORS(StorageFormat*, Format)
    UTUTIL_NEVER_RUN StorageFormat* GetOutputFormat(size_t);
    UTUTIL_NEVER_RUN StorageFormat* GetRequiredOutputFormat(size_t);
    UTUTIL_NEVER_RUN StorageFormat* GetDynamicOutputFormat(size_t, size_t);
};

class OpCheckContext : public ExtendedKernelContext {
public:
    UTUTIL_INPUT_ACCESSORS(const StorageShape*, Shape)
    UTUTIL_INPUT_ACCESSORS(const Tensor*, Tensor)
    UTUTIL_NEVER_RUN const StorageShape* GetOutputShape(size_t) const;
    UTUTIL_NEVER_RUN ge::graphStatus GetInputConstData(size_t, ge::Tensor&) const;
};
class ExeResGenerationContext;
class OpExecuteContext : public OpCheckContext {};
#undef UTUTIL_INPUT_ACCESSORS
}  // namespace gert

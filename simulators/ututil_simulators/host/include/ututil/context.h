// gert: the contexts that an operator's functions are called with.
#pragma once

// The start of every context, through which test helpers take an input away.
struct AsyncAnyValue {
    union {
        void* pointer;
    } data;
};
struct KernelRunContext {
    size_t input_size = 0, output_size = 0;
    AsyncAnyValue** values = nullptr;
};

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
    gert::Tensor* Described(size_t index) const { return index < tensor_count ? tensors + index : nullptr; }
    gert::Tensor* At(size_t index) const
    {
        return given && index < tensor_count ? static_cast<gert::Tensor*>(given[index].data.pointer) : Described(index);
    }
    const gert::AnchorInstanceInfo* Anchor(size_t index) const { return index < count ? anchors + index : nullptr; }
    // The place among the tensors of an item of a declared one; past their end if it is absent.
    size_t Place(size_t index, size_t item = 0) const
    {
        return index < count && item < anchors[index].count ? anchors[index].start + item : tensor_count;
    }
    gert::Range<gert::Shape>* ShapeRange(size_t index) const { return index < tensor_count ? shape_ranges + index : nullptr; }
    gert::TensorRange* ValueRange(size_t index) const { return index < tensor_count ? value_ranges + index : nullptr; }
    size_t count = 0, tensor_count = 0;
    gert::AnchorInstanceInfo* anchors = nullptr;
    gert::Tensor* tensors = nullptr;
    AsyncAnyValue* given = nullptr;  // a test's own tensors; `tensors` then only describe them
    gert::Range<gert::Shape>* shape_ranges = nullptr;
    gert::TensorRange* value_ranges = nullptr;
};

// What goes into a tiling or inference function, and what it decides.
struct Call {
    const char *op_type = "", *op_name = nullptr, *compiled_json = "{}";
    Arguments inputs, outputs;
    gert::RuntimeAttrs attrs;
    fe::PlatFormInfos* platform = nullptr;
    int32_t deterministic = 0, deterministic_level = 0;
    void* compile_info = nullptr;

    uint64_t key = 0;
    uint32_t block_dim = 0;
    bool need_atomic = false;
    uint32_t schedule_mode = 0, dynamic_ub = 0, aicpu_blocks = 0;
    int32_t condition = 0;
    gert::Dim3 simt_grid = {0, 0, 0}, simt_block = {0, 0, 0};
    bool* shapes_asked_for = nullptr;  // by output tensor; InferShape has said nothing of the others
    gert::ContinuousVector* workspaces = nullptr;
    gert::TilingData* tiling = nullptr;
    const void* plain_struct = nullptr;  // the function whose debug information names the struct
};

inline gert::StorageShape* ShapeOf(gert::Tensor* tensor) { return tensor ? &tensor->shape : nullptr; }
inline gert::Shape* OriginOf(gert::Tensor* tensor) { return tensor ? &tensor->MutableOriginShape() : nullptr; }
inline gert::Tensor* ViewOf(gert::Tensor* tensor) { return tensor && tensor->stride.GetDimNum() ? tensor : nullptr; }
inline ge::DataType TypeOf(gert::Tensor* tensor) { return tensor ? tensor->data_type : ge::DT_UNDEFINED; }
}  // namespace ututil

// Outside any namespace, where it is quickest to find in the debug information.
template <class T> T* ututil_tiling_struct(ututil::Call& call)
{
    if (!call.tiling || call.tiling->GetCapacity() < sizeof(T)) return nullptr;
    call.plain_struct = reinterpret_cast<const void*>(&ututil_tiling_struct<T>);
    call.tiling->SetDataSize(sizeof(T));
    return static_cast<T*>(call.tiling->GetData());
}

namespace gert {
// The accessors of an input: by tensor index, then by declared index.
#define UTUTIL_INPUT_ACCESSORS(Result, What, convert, Lookup)                                      \
    Result GetInput##What(size_t i) const { return convert(call_->inputs.Lookup(i)); }             \
    Result GetRequiredInput##What(size_t i) const { return GetInput##What(call_->inputs.Place(i)); } \
    Result GetOptionalInput##What(size_t i) const { return GetInput##What(call_->inputs.Place(i)); } \
    Result GetDynamicInput##What(size_t i, size_t item) const { return GetInput##What(call_->inputs.Place(i, item)); }

class ComputeNodeInfo {
public:
    explicit ComputeNodeInfo(ututil::Call* call) : call_(call) {}
    const char* GetNodeType() const { return call_->op_type; }
    const char* GetNodeName() const { return call_->op_name ? call_->op_name : call_->op_type; }
    size_t GetInputsNum() const { return call_->inputs.tensor_count; }
    size_t GetOutputsNum() const { return call_->outputs.tensor_count; }
    size_t GetIrInputsNum() const { return call_->inputs.count; }
    size_t GetIrOutputsNum() const { return call_->outputs.count; }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t i) const { return call_->inputs.Anchor(i); }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t i) const { return call_->outputs.Anchor(i); }
    const CompileTimeTensorDesc* GetInputTdInfo(size_t i) const { return call_->inputs.Described(i); }
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t i) const { return call_->outputs.Described(i); }
    const RuntimeAttrs* GetAttrs() const { return &call_->attrs; }

private:
    ututil::Call* call_;
};

class KernelContext : public KernelRunContext {};

class ExtendedKernelContext : public KernelContext {
public:
    explicit ExtendedKernelContext(ututil::Call* call) : call_(call), node_(call) {}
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
    UTUTIL_INPUT_ACCESSORS(const CompileTimeTensorDesc*, Desc, , Described)
    const CompileTimeTensorDesc* GetOutputDesc(size_t i) const { return node_.GetOutputTdInfo(i); }

protected:
    ututil::Call* call_;

private:
    ComputeNodeInfo node_;
};

class TilingContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    UTUTIL_INPUT_ACCESSORS(const StorageShape*, Shape, ututil::ShapeOf, At)
    UTUTIL_INPUT_ACCESSORS(const Tensor*, Tensor, , At)
    const StorageShape* GetOutputShape(size_t i) const { return ututil::ShapeOf(call_->outputs.At(i)); }
#define UTUTIL_VIEW(Which, parameters, tensor)                                                                      \
    bool Which##IsView parameters const { return ututil::ViewOf(tensor); }                                          \
    const Stride* Get##Which##Stride parameters const { return ututil::ViewOf(tensor) ? &tensor->stride : nullptr; } \
    int64_t Get##Which##Offset parameters const { return ututil::ViewOf(tensor) ? tensor->offset : -1; }
    UTUTIL_VIEW(Input, (size_t i), call_->inputs.At(i))
    UTUTIL_VIEW(RequiredInput, (size_t i), call_->inputs.At(call_->inputs.Place(i)))
    UTUTIL_VIEW(OptionalInput, (size_t i), call_->inputs.At(call_->inputs.Place(i)))
    UTUTIL_VIEW(DynamicInput, (size_t i, size_t item), call_->inputs.At(call_->inputs.Place(i, item)))
    UTUTIL_VIEW(Output, (size_t i), call_->outputs.At(i))
#undef UTUTIL_VIEW

    fe::PlatFormInfos* GetPlatformInfo() const { return call_->platform; }
    const void* GetCompileInfo() const { return call_->compile_info; }
    template <class T> const T* GetCompileInfo() const { return static_cast<const T*>(GetCompileInfo()); }
    int32_t GetDeterministic() const { return call_->deterministic; }
    int32_t GetDeterministicLevel() const { return call_->deterministic_level; }

    TilingData* GetRawTilingData() const { return call_->tiling; }
    template <class T> T* GetTilingData() const { return ututil_tiling_struct<T>(*call_); }
    uint64_t GetTilingKey() const { return call_->key; }
    ge::graphStatus SetTilingKey(uint64_t key) { return call_->key = key, ge::GRAPH_SUCCESS; }
    uint32_t GetBlockDim() const { return call_->block_dim; }
    ge::graphStatus SetBlockDim(uint32_t count) { return call_->block_dim = count, ge::GRAPH_SUCCESS; }
    ge::graphStatus SetSimdNumBlocks(uint32_t count) { return SetBlockDim(count); }
    uint32_t GetSimdNumBlocks() const { return GetBlockDim(); }
    bool NeedAtomic() const { return call_->need_atomic; }
    ge::graphStatus SetNeedAtomic(bool need) { return call_->need_atomic = need, ge::GRAPH_SUCCESS; }
    size_t GetWorkspaceNum() const { return call_->workspaces ? call_->workspaces->size : 0; }
    size_t* GetWorkspaceSizes(size_t count)
    {
        if (!call_->workspaces || call_->workspaces->SetSize(count) != ge::GRAPH_SUCCESS) return nullptr;
        return static_cast<size_t*>(call_->workspaces->data);
    }

    // These steer the device's scheduler and the SIMT cache, and change no result.
#define UTUTIL_SETTING(Name, field)                                                                                     \
    ge::graphStatus Set##Name(decltype(ututil::Call::field) value) { return call_->field = value, ge::GRAPH_SUCCESS; } \
    auto Get##Name() const { return call_->field; }
    UTUTIL_SETTING(ScheduleMode, schedule_mode) UTUTIL_SETTING(TilingCond, condition)
    UTUTIL_SETTING(LocalMemorySize, dynamic_ub) UTUTIL_SETTING(DynUBufSize, dynamic_ub)
    UTUTIL_SETTING(AicpuBlockDim, aicpu_blocks) UTUTIL_SETTING(AicpuNumBlocks, aicpu_blocks)
#undef UTUTIL_SETTING
    ge::graphStatus SetSimtGridDim(const Dim3& size) { return call_->simt_grid = size, ge::GRAPH_SUCCESS; }
    ge::graphStatus SetSimtBlockDim(const Dim3& size) { return call_->simt_block = size, ge::GRAPH_SUCCESS; }
    const Dim3* GetSimtGridDim() const { return &call_->simt_grid; }
    const Dim3* GetSimtBlockDim() const { return &call_->simt_block; }
};

class TilingParseContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    fe::PlatFormInfos* GetPlatformInfo() const { return call_->platform; }
    const char* GetCompiledJson() const { return call_->compiled_json; }
    template <class T> T* GetCompiledInfo() const { return static_cast<T*>(call_->compile_info); }
};

class InferShapeContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    UTUTIL_INPUT_ACCESSORS(const Shape*, Shape, ututil::OriginOf, At)
    UTUTIL_INPUT_ACCESSORS(const Tensor*, Tensor, , At)
    Shape* GetOutputShape(size_t i)
    {
        if (i >= call_->outputs.tensor_count) return nullptr;
        call_->shapes_asked_for[i] = true;
        return ututil::OriginOf(call_->outputs.At(i));
    }
};

class InferDataTypeContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    UTUTIL_INPUT_ACCESSORS(ge::DataType, DataType, ututil::TypeOf, At)
    ge::DataType GetOutputDataType(size_t i) const { return ututil::TypeOf(call_->outputs.At(i)); }
    ge::graphStatus SetOutputDataType(size_t i, ge::DataType type)
    {
        Tensor* output = call_->outputs.At(i);
        return output ? output->data_type = type, ge::GRAPH_SUCCESS : ge::GRAPH_PARAM_INVALID;
    }
};

class InferShapeRangeContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    UTUTIL_INPUT_ACCESSORS(const Range<Shape>*, ShapeRange, , ShapeRange)
    UTUTIL_INPUT_ACCESSORS(const TensorRange*, TensorRange, , ValueRange)
    Range<Shape>* GetOutputShapeRange(size_t i) { return call_->outputs.ShapeRange(i); }
};
#undef UTUTIL_INPUT_ACCESSORS

// Functions for the graph engine's choices are only compiled.
#define UTUTIL_INPUT_ACCESSORS(Result, What)                       \
    UTUTIL_NEVER_RUN Result GetInput##What(size_t) const;          \
    UTUTIL_NEVER_RUN Result GetRequiredInput##What(size_t) const;  \
    UTUTIL_NEVER_RUN Result GetOptionalInput##What(size_t) const;  \
    UTUTIL_NEVER_RUN Result GetDynamicInput##What(size_t, size_t) const;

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

// IMPL_OP_OPTILING and its siblings: an operator's functions, registered apart from its OpDef.
#pragma once

namespace ututil {
struct OpImpl {
    TilingFunction tiling = nullptr;
    ge::graphStatus (*parse)(gert::TilingParseContext*) = nullptr;
    void* (*new_compile_info)() = nullptr;
    ShapeFunction infer_shape = nullptr;
    DataTypeFunction infer_dtype = nullptr;
    ge::graphStatus (*infer_range)(gert::InferShapeRangeContext*) = nullptr;
    ge::graphStatus (*simplified_key)(gert::TilingContext*, char*) = nullptr;
    const void* private_attrs[16] = {};  // they follow the declared ones
    size_t private_count = 0;
    uint64_t value_depend = 0;  // a bit for each declared input
};
OpImpl& ImplOf(const char* op_type);
ge::graphStatus TypesOfFirstInput(gert::InferDataTypeContext* context);
template <class T> void* NewCompileInfo() { return new T(); }
}  // namespace ututil

namespace gert {
enum TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
public:
    using InferShapeKernelFunc = ututil::ShapeFunction;
    using InferDataTypeKernelFunc = ututil::DataTypeFunction;
    using InferShapeRangeKernelFunc = ge::graphStatus (*)(InferShapeRangeContext*);
    using TilingKernelFunc = ututil::TilingFunction;
    using TilingParseFunc = ututil::ParseFunction;
    using KernelFunc = ge::graphStatus (*)(KernelContext*);

    OpImplRegisterV2(const char* op_type) : impl_(&ututil::ImplOf(op_type)) {}
    OpImplRegisterV2& Tiling(ututil::TilingFunction function, size_t = 0) { return impl_->tiling = function, *this; }
    template <class CompileInfo> OpImplRegisterV2& TilingParse(ge::graphStatus (*parse)(TilingParseContext*))
    {
        impl_->parse = parse;
        impl_->new_compile_info = &ututil::NewCompileInfo<CompileInfo>;
        return *this;
    }
    template <class CompileInfo> OpImplRegisterV2& TilingParse(KernelFunc parse)
    {
        return TilingParse<CompileInfo>(reinterpret_cast<TilingParseFunc>(parse));
    }
    template <class CompileInfo> OpImplRegisterV2& TilingParse(std::nullptr_t) { return *this; }
    OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t> inputs)
    {
        for (int32_t index : inputs) impl_->value_depend |= 1ULL << index;
        return *this;
    }
    OpImplRegisterV2& TilingInputsDataDependency(std::initializer_list<int32_t> inputs,
                                                 std::initializer_list<TilingPlacement> = {})
    {
        return InputsDataDependency(inputs);
    }
    OpImplRegisterV2& OutputShapeDependOnCompute(std::initializer_list<int32_t>) { return *this; }
    OpImplRegisterV2& InferShape(InferShapeKernelFunc function) { return impl_->infer_shape = function, *this; }
    OpImplRegisterV2& InferDataType(InferDataTypeKernelFunc function) { return impl_->infer_dtype = function, *this; }
    OpImplRegisterV2& InferOutDataTypeSameWithFirstInput() { return InferDataType(ututil::TypesOfFirstInput); }
    OpImplRegisterV2& PrivateAttr(const char*) { return AddAttr(nullptr); }
    OpImplRegisterV2& PrivateAttr(const char*, const char* text) { return AddAttr(text); }
    template <class T> OpImplRegisterV2& PrivateAttr(const char*, const std::vector<T>& items)
    {
        return AddAttr(new ContinuousVector{items.size(), (new std::vector<T>(items))->data()});
    }
    template <class T> OpImplRegisterV2& PrivateAttr(const char*, T value)
    {
        return AddAttr(new std::conditional_t<std::is_floating_point_v<T>, float, int64_t>(value));
    }
    OpImplRegisterV2& HostInputs(std::initializer_list<int32_t>) { return *this; }
    OpImplRegisterV2& NullableOutputs(std::initializer_list<int32_t>) { return *this; }
    OpImplRegisterV2& InferShapeRange(InferShapeRangeKernelFunc function) { return impl_->infer_range = function, *this; }
    OpImplRegisterV2& GenSimplifiedKey(ge::graphStatus (*function)(TilingContext*, char*)) { return impl_->simplified_key = function, *this; }
    UTUTIL_IGNORED(OpImplRegisterV2, InferFormat) UTUTIL_IGNORED(OpImplRegisterV2, CheckSupport)
    UTUTIL_IGNORED(OpImplRegisterV2, OpSelectFormat) UTUTIL_IGNORED(OpImplRegisterV2, CalcOpParam)
    UTUTIL_IGNORED(OpImplRegisterV2, GenerateTask) UTUTIL_IGNORED(OpImplRegisterV2, OpExecuteFunc)
    UTUTIL_IGNORED(OpImplRegisterV2, Op2StageExecuteFuncs) UTUTIL_IGNORED(OpImplRegisterV2, ExceptionDumpParseFunc)

private:
    OpImplRegisterV2& AddAttr(const void* value)
    {
        if (impl_->private_count < std::size(impl_->private_attrs)) impl_->private_attrs[impl_->private_count++] = value;
        return *this;
    }
    ututil::OpImpl* impl_;
};
}  // namespace gert

#define IMPL_OP(Op) static ::gert::OpImplRegisterV2 UTUTIL_UNIQUE = ::gert::OpImplRegisterV2(#Op)
#define IMPL_OP_OPTILING IMPL_OP
#define IMPL_OP_INFERSHAPE IMPL_OP
// The copy of a tiling function that runs on the device's CPU.
#define DEVICE_IMPL_OP_OPTILING(Op) IMPL_OP(Op##OnDevice)

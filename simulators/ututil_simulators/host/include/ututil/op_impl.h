// IMPL_OP_OPTILING and its siblings: an operator's functions, registered apart from its OpDef.
#pragma once

namespace ututil {
struct OpImpl {
    TilingFunction tiling = nullptr;
    ge::graphStatus (*parse)(gert::TilingParseContext*) = nullptr;
    void* (*new_compile_info)() = nullptr;
    uint64_t value_depend = 0;  // a bit for each declared input
};
OpImpl& ImplOf(const char* op_type);
template <class T> void* NewCompileInfo() { return new T(); }
}  // namespace ututil

namespace gert {
enum class TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
public:
    OpImplRegisterV2(const char* op_type) : impl_(&ututil::ImplOf(op_type)) {}
    OpImplRegisterV2& Tiling(ututil::TilingFunction function, size_t = 0) { return impl_->tiling = function, *this; }
    template <class CompileInfo> OpImplRegisterV2& TilingParse(ge::graphStatus (*parse)(TilingParseContext*))
    {
        impl_->parse = parse;
        impl_->new_compile_info = &ututil::NewCompileInfo<CompileInfo>;
        return *this;
    }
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
    UTUTIL_IGNORED(OpImplRegisterV2, PrivateAttr)
    UTUTIL_IGNORED(OpImplRegisterV2, InferShape)
    UTUTIL_IGNORED(OpImplRegisterV2, InferShapeRange)
    UTUTIL_IGNORED(OpImplRegisterV2, InferDataType)
    UTUTIL_IGNORED(OpImplRegisterV2, InferOutDataTypeSameWithFirstInput)

private:
    ututil::OpImpl* impl_;
};
}  // namespace gert

#define IMPL_OP(Op) static ::gert::OpImplRegisterV2 UTUTIL_UNIQUE = ::gert::OpImplRegisterV2(#Op)
#define IMPL_OP_OPTILING IMPL_OP
#define IMPL_OP_INFERSHAPE IMPL_OP
#define DEVICE_IMPL_OP_OPTILING IMPL_OP

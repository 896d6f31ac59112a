// ops: OpDef and its parts. Each call is noted as it comes; simulators/host/describe.py makes sense of them.
#pragma once

namespace ututil {
using TilingFunction = ge::graphStatus (*)(gert::TilingContext*);
using ParseFunction = ge::graphStatus (*)(gert::TilingParseContext*);
using ShapeFunction = ge::graphStatus (*)(gert::InferShapeContext*);
using DataTypeFunction = ge::graphStatus (*)(gert::InferDataTypeContext*);
}

namespace optiling {
using OP_CHECK_FUNC = ge::graphStatus (*)(const ge::Operator&, ge::AscendString&);
// Registers a check that only the graph engine calls.
struct OpCheckFuncHelper {
    template <class... Args> OpCheckFuncHelper(const Args&...) {}
};
}  // namespace optiling
#define FUNC_CHECK_SUPPORTED "check_supported"
#define FUNC_OP_SELECT_FORMAT "op_select_format"
#define FUNC_GET_OP_SUPPORT_INFO "get_op_support_info"
#define FUNC_GET_SPECIFIC_INFO "get_op_specific_info"

// A setting that matters only to CANN's graph engine or compiler.
#define UTUTIL_IGNORED(Class, Method) \
    template <class... Args> Class& Method(const Args&...) { return *this; }

namespace ops {
enum Option { IGNORE = 0, OPTIONAL = 1, REQUIRED = 2, DYNAMIC = 3, VIRTUAL = 4 };
enum class FormatCheckOption { DEFAULT, STRICT };
enum class DependScope { ALL, TILING };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class CommentSection { CATEGORY, BRIEF, CONSTRAINTS, RESTRICTIONS, SEE, THIRDPARTYFWKCOMPAT };
enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };

struct ScalarVar {
    ScalarVar() : ScalarVar(ScalarType::UINT64, 0) {}
    template <class T> ScalarVar(ScalarType type, T number) : scalar_type(type), value(number) {}
    ScalarType scalar_type;
    ututil::Json value;
};

class OpParamDef {
public:
    OpParamDef& ParamType(Option option);
    OpParamDef& DataType(const std::vector<ge::DataType>& types);
    OpParamDef& DataTypeList(const std::vector<ge::DataType>& types);
    OpParamDef& Format(const std::vector<ge::Format>& formats);
    OpParamDef& FormatList(const std::vector<ge::Format>& formats);
    OpParamDef& Follow(const char* input, FollowType what = FollowType::ALL);
    OpParamDef& ValueDepend(Option option, DependScope scope = DependScope::ALL);
    OpParamDef& OutputShapeDependOnCompute();
    OpParamDef& InitValue(uint64_t value);
    OpParamDef& InitValue(const ScalarVar& value);
    OpParamDef& InitValue(const std::vector<ScalarVar>& values);
    OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) { return *this; }
    OpParamDef& AutoContiguous();
    OpParamDef& IgnoreContiguous();
    OpParamDef& Scalar();
    OpParamDef& ScalarList();
    OpParamDef& To(ge::DataType type);
    OpParamDef& To(const char* input);
    OpParamDef& Version(uint32_t version);
    UTUTIL_IGNORED(OpParamDef, Comment)
    ututil::Json noted;
};

class OpAttrDef {
public:
    OpAttrDef& AttrType(Option option);
    OpAttrDef& Bool();
    OpAttrDef& Bool(bool value);
    OpAttrDef& Float();
    OpAttrDef& Float(float value);
    OpAttrDef& Int();
    OpAttrDef& Int(int64_t value);
    OpAttrDef& String();
    OpAttrDef& String(const char* value);
    OpAttrDef& ListBool();
    OpAttrDef& ListBool(std::vector<bool> value);
    OpAttrDef& ListFloat();
    OpAttrDef& ListFloat(std::vector<float> value);
    OpAttrDef& ListInt();
    OpAttrDef& ListInt(std::vector<int64_t> value);
    OpAttrDef& ListListInt();
    OpAttrDef& ListListInt(std::vector<std::vector<int64_t>> value);
    OpAttrDef& Version(uint32_t version);
    UTUTIL_IGNORED(OpAttrDef, Comment)
    ututil::Json noted;
};

// The inputs and outputs of an operator, or those that one chip declares differently.
class OpSignature {
public:
    OpSignature();
    OpSignature(const OpSignature&);
    OpSignature& operator=(const OpSignature&);
    ~OpSignature();
    OpParamDef& Input(const char* name);
    OpParamDef& Output(const char* name);
    ututil::Json Describe() const;

protected:
    ututil::Json noted_;

private:
    std::list<std::pair<std::string, OpParamDef>> inputs_, outputs_;
};

class OpAICoreConfig : public OpSignature {
public:
    OpAICoreConfig(const char* soc = nullptr) {}
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value);
    UTUTIL_IGNORED(OpAICoreConfig, DynamicCompileStaticFlag)
    UTUTIL_IGNORED(OpAICoreConfig, DynamicFormatFlag)
    UTUTIL_IGNORED(OpAICoreConfig, DynamicRankSupportFlag)
    UTUTIL_IGNORED(OpAICoreConfig, DynamicShapeSupportFlag)
    UTUTIL_IGNORED(OpAICoreConfig, NeedCheckSupportFlag)
    UTUTIL_IGNORED(OpAICoreConfig, PrecisionReduceFlag)
    UTUTIL_IGNORED(OpAICoreConfig, AsyncFlag)
    UTUTIL_IGNORED(OpAICoreConfig, RangeLimitValue)
};

class OpAICoreDef {
public:
    OpAICoreDef& SetTiling(ututil::TilingFunction function) { return tiling = function, *this; }
    OpAICoreDef& SetTilingParse(ututil::ParseFunction function) { return parse = function, *this; }
    OpAICoreDef& AddConfig(const char* soc, const OpAICoreConfig& config = {});
    OpAICoreDef& LaunchWithZeroEleOutputTensors(bool launch) { return launch_when_empty = launch, *this; }
    optiling::OP_CHECK_FUNC GetCheckSupport() const { return nullptr; }
    UTUTIL_IGNORED(OpAICoreDef, SetCheckSupport)
    UTUTIL_IGNORED(OpAICoreDef, SetOpSelectFormat)
    UTUTIL_IGNORED(OpAICoreDef, SetOpSupportInfo)
    UTUTIL_IGNORED(OpAICoreDef, SetOpSpecInfo)
    UTUTIL_IGNORED(OpAICoreDef, SetParamGeneralize)
    ututil::TilingFunction tiling = nullptr;
    ututil::ParseFunction parse = nullptr;
    ututil::Json configs;
    bool launch_when_empty = false;
};

// The same operator on other processors.
struct OpCpuDef {
    UTUTIL_IGNORED(OpCpuDef, Engine) UTUTIL_IGNORED(OpCpuDef, FlagPartial) UTUTIL_IGNORED(OpCpuDef, ComputeCost)
    UTUTIL_IGNORED(OpCpuDef, FlagAsync) UTUTIL_IGNORED(OpCpuDef, OpKernelLib) UTUTIL_IGNORED(OpCpuDef, KernelSo)
    UTUTIL_IGNORED(OpCpuDef, FunctionName) UTUTIL_IGNORED(OpCpuDef, UserDefined) UTUTIL_IGNORED(OpCpuDef, ExtendCfgInfo)
};

// A kernel's calls of HCCL are refused where they stand.
enum class HcclServerType { AICPU, AICORE, CCU, MAX };
struct OpMC2Def {
    OpMC2Def& HcclGroup(const char*) { return *this; }
    OpMC2Def& HcclGroup(const std::vector<const char*>&) { return *this; }
    void HcclServerType(ops::HcclServerType, const char* = nullptr) {}
};

class OpDef : public OpSignature {
public:
    explicit OpDef(const char* name);
    ~OpDef();
    OpAttrDef& Attr(const char* name);
    OpAICoreDef& AICore() { return core_; }
    OpDef& FormatMatchMode(FormatCheckOption option);
    OpDef& SetInferShape(ututil::ShapeFunction function) { return infer_shape = function, *this; }
    OpDef& SetInferDataType(ututil::DataTypeFunction function) { return infer_dtype = function, *this; }
    OpCpuDef& AICPU() { return cpu_; }
    OpCpuDef& HostCPU() { return cpu_; }
    OpMC2Def& MC2() { return collective_; }
    UTUTIL_IGNORED(OpDef, SetInferShapeRange)
    UTUTIL_IGNORED(OpDef, EnableFallBack)
    UTUTIL_IGNORED(OpDef, Comment)
    ututil::Json Describe() const;
    ututil::ShapeFunction infer_shape = nullptr;
    ututil::DataTypeFunction infer_dtype = nullptr;

private:
    std::list<std::pair<std::string, OpAttrDef>> attrs_;
    OpCpuDef cpu_;
    OpMC2Def collective_;
    OpAICoreDef core_;
};
}  // namespace ops

namespace ututil {
// Definitions are built after main starts, as they may use constants of other files.
bool RegisterOpDef(const char* op_type, ops::OpDef* (*build)(const char*));
bool RegisterConfig(const char* op_type, const char* soc, ops::OpAICoreConfig (*build)());
template <class T> ops::OpDef* BuildOpDef(const char* name) { return new T(name); }
}  // namespace ututil

#define OP_ADD(Op, ...) static const bool UTUTIL_UNIQUE = ::ututil::RegisterOpDef(#Op, &::ututil::BuildOpDef<Op>)
#define REGISTER_OP_AICORE_CONFIG(Op, soc, build) \
    static const bool UTUTIL_UNIQUE = ::ututil::RegisterConfig(#Op, #soc, build)

// The executor, in which the first half of an aclnn function lists the steps that the second half runs.
// Each step is written as JSON when it is listed; steps.py has the records.
#pragma once

#include <cfloat>
#include <climits>

#include "opdev/platform.h"
#include "opdev_types.h"

// The lower runtime's names, which aclnn code mixes with AscendCL's.
typedef int32_t rtError_t;
static const rtError_t RT_ERROR_NONE = 0;
#define SYS_OPT_DETERMINISTIC ACL_OPT_DETERMINISTIC
#define rtCtxGetSysParamOpt aclrtCtxGetSysParamOpt

namespace ge {
enum UnknowShapeOpType { DEPEND_IN_SHAPE = 1, DEPEND_CONST_VALUE, DEPEND_SHAPE_RANGE, DEPEND_COMPUTE };
}

namespace op {
enum CoreType { AI_CORE, AI_CPU, DVPP, NO_CALC };
enum class OpImplMode : uint32_t {
    IMPL_MODE_DEFAULT = 1, IMPL_MODE_HIGH_PERFORMANCE = 2, IMPL_MODE_HIGH_PRECISION = 4, IMPL_MODE_SUPER_PERFORMANCE = 8,
    IMPL_MODE_SUPPORT_OUT_OF_BOUND_INDEX = 16, IMPL_MODE_ENABLE_FLOAT32_EXECUTION = 32,
    IMPL_MODE_ENABLE_HI_FLOAT32_EXECUTION = 64, IMPL_MODE_KEEP_FP16 = 128, IMPL_MODE_RESERVED = 0xFFFFFFFF
};
enum class OpExecMode : uint32_t { OP_EXEC_MODE_DEFAULT, OP_EXEC_MODE_HF32, OP_EXEC_MODE_RESERVED = 0xFFFFFFFF };
namespace internal {
struct AicpuTaskSpace {
    AicpuTaskSpace(const std::string&, ge::UnknowShapeOpType = ge::DEPEND_IN_SHAPE, bool = false) {}
    void SetRef(size_t, bool = true) {}
};
}  // namespace internal
}  // namespace op

namespace ututil::opdev {
// The tensors of one input or output.
struct Slot {
    Slot(std::nullptr_t = nullptr) {}
    Slot(const aclTensor* tensor) : tensors(tensor ? 1 : 0, tensor) {}
    Slot(const aclTensorList* list)
    {
        if (list) tensors.assign(list->GetData(), list->GetData() + list->Size());
    }
    std::vector<const aclTensor*> tensors;
};

// Numbers go as text, since JSON has neither NaN nor all of 64 bits.
struct Attribute {
    template <class T> Attribute(const T& value)
    {
        if constexpr (std::is_null_pointer_v<T>) {
        } else if constexpr (std::is_pointer_v<T> && !std::is_convertible_v<T, const char*>) {
            if (value) *this = Attribute(*value);
        } else if constexpr (std::is_convertible_v<T, const char*>) {
            if (const char* text = value) words = {text}, is_given = true;
        } else if constexpr (std::is_same_v<T, std::string>) {
            words = {value}, is_given = true;
        } else if constexpr (std::is_same_v<T, aclScalar>) {
            Add(value.Value().real());
        } else if constexpr (std::is_base_of_v<op::Object, T>) {
            is_given = true;
            for (uint64_t i = 0; i < value.Size(); i++) Add(value[i]);
        } else if constexpr (std::is_enum_v<T>) {
            Add(static_cast<int64_t>(value));
        } else if constexpr (std::is_convertible_v<T, float>) {
            Add(ToNumber(value).real());
        } else {
            is_given = true;
            for (auto each : value) Add(each);
        }
    }
    void Add(long double number);
    bool is_given = false;
    std::vector<std::string> words;
};

// What OP_INPUT, OP_OUTPUT and OP_ATTR make.
struct Arguments {
    std::vector<Slot> inputs, outputs;
    std::vector<Attribute> attributes;
};
template <class... T> Arguments Inputs(const T&... given) { return {{Slot(given)...}, {}, {}}; }
template <class... T> Arguments Outputs(const T&... given) { return {{}, {Slot(given)...}, {}}; }
template <class... T> Arguments Attributes(const T&... given) { return {{}, {}, {Attribute(given)...}}; }
Arguments Joined(std::initializer_list<Arguments> parts);

aclnnStatus Infer(const char* type, const Arguments& arguments);
[[noreturn]] void Refuse(const std::string& what);  // ends the run: "what is not emulated"
void Log(const char* file, int line, const char* format, ...);
template <class Format, class... T> void LogError(const char* file, int line, const Format& format, const T&... values)
{
    Log(file, line, Printable(format), Printable(values)...);
}

// Lasts for the first half of a function. If that hands out no executor, it prints the errors that were logged.
struct Planning {
    explicit Planning(const char* function);
    ~Planning();
    const char* function;
};
}  // namespace ututil::opdev

struct aclOpExecutor : op::Object {
    using Shape = op::Shape;
    using Type = op::DataType;
    using Format = op::Format;

    aclTensor* AllocTensor(const Shape& storage, const Shape& shape, Type type, Format storage_format, Format format);
    aclTensor* AllocTensor(const Shape& shape, Type type, Format format = ge::FORMAT_ND)
    {
        return AllocTensor(shape, shape, type, format, format);
    }
    aclTensor* AllocTensor(Type type, Format storage_format, Format format)
    {
        return AllocTensor({}, {}, type, storage_format, format);
    }
    aclTensor* AllocHostTensor(const Shape& storage, const Shape& shape, Type type, Format storage_format, Format format);
    aclTensor* AllocHostTensor(const Shape& shape, Type type, Format format = ge::FORMAT_ND)
    {
        return AllocHostTensor(shape, shape, type, format, format);
    }
    template <class T> aclTensor* AllocHostTensor(const T* values, uint64_t count, Type type)
    {
        aclTensor* tensor = AllocHostTensor(Shape{int64_t(count)}, type);
        return tensor->SetData(values, count, type), tensor;
    }
    aclTensor* CreateView(const aclTensor* tensor, const Shape& shape, int64_t offset);
    aclTensor* CreateView(const aclTensor* tensor, const Shape& shape, const Shape& storage, const op::Strides& strides,
                          int64_t offset);

    aclIntArray* AllocIntArray(const int64_t* values, uint64_t count) { return Keep(new aclIntArray(values, count)); }
    aclFloatArray* AllocFloatArray(const float* values, uint64_t count) { return Keep(new aclFloatArray(values, count)); }
    aclBoolArray* AllocBoolArray(const bool* values, uint64_t count) { return Keep(new aclBoolArray(values, count)); }
    aclTensorList* AllocTensorList(const aclTensor* const* all, uint64_t count) { return Keep(aclCreateTensorList(all, count)); }
    aclScalarList* AllocScalarList(const aclScalar* const* all, uint64_t count) { return Keep(aclCreateScalarList(all, count)); }
    aclScalar* AllocScalar(const void* value, Type type) { return Keep(new aclScalar(value, type)); }
    template <class T> aclScalar* AllocScalar(T value) { return AllocScalar(&value, ututil::opdev::TypeOf<T>()); }

    template <class T> const aclTensor* ConvertToTensor(const T* values, uint64_t count, Type type)
    {
        return AllocHostTensor(values, count, type);
    }
    template <class T> const aclTensor* ConvertToTensor(const aclArray<T>* array, Type type)
    {
        return array ? AllocHostTensor(array->GetData(), array->Size(), type) : nullptr;
    }
    const aclTensor* ConvertToTensor(const aclScalar* scalar, Type type);
    const aclTensor* ConvertToTensor(const aclScalarList* scalars, Type type);

    uint64_t GetWorkspaceSize() const;
    aclnnStatus SetRepeatable() { return is_repeatable = true, ACLNN_SUCCESS; }
    bool IsRepeatable() const { return is_repeatable; }
    void AbandonCache(bool = false) {}
    void AddTensorRelation(const aclTensor*, const aclTensor*) {}

    // The steps. A copy casts, and both tensors have as many elements.
    aclnnStatus Launch(const char* type, const ututil::opdev::Arguments& arguments, bool is_generated = false);
    void Copy(const char* name, const aclTensor* from, const aclTensor* to);

    template <class T> T* Keep(T* object) { return objects.emplace_back(object), object; }
    ututil::Json Describe(const aclTensor* tensor);
    ututil::Json Describe(const char* type, const ututil::opdev::Arguments& arguments);

    std::vector<std::unique_ptr<op::Object>> objects;
    std::vector<std::shared_ptr<aclStorage>> storages;  // that the steps use; a step names one by its place here
    std::vector<int64_t> extents;                       // for each, the bytes that they use
    std::vector<ututil::Json> steps;
    uint64_t kernel_workspace = 0;
    bool is_repeatable = false;
};

class UniqueExecutor {
public:
    explicit UniqueExecutor(const char*) : executor_(new aclOpExecutor) {}
    aclOpExecutor* get() const { return executor_.get(); }
    aclOpExecutor* operator->() const { return get(); }
    void ReleaseTo(aclOpExecutor** executor);

private:
    std::unique_ptr<aclOpExecutor> executor_;
};

aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream);

namespace op {
const aclTensor* CopyToNpu(const aclTensor* tensor, aclOpExecutor* executor);
const aclTensor* CopyToNpuSync(const aclTensor* tensor, aclOpExecutor* executor);
aclnnStatus CopyNpuToNpu(const aclTensor* from, const aclTensor* to, aclOpExecutor* executor);
}  // namespace op

#define CREATE_EXECUTOR() UniqueExecutor(__func__)
#define OP_TYPE_REGISTER(type) [[maybe_unused]] inline uint32_t type##OpTypeId() { return 0; }
#define OP_INPUT(...) ::ututil::opdev::Inputs(__VA_ARGS__)
#define OP_OUTPUT(...) ::ututil::opdev::Outputs(__VA_ARGS__)
#define OP_ATTR(...) ::ututil::opdev::Attributes(__VA_ARGS__)
#define OP_EMPTY_ARG ::ututil::opdev::Arguments()
#define OP_WORKSPACE(...) OP_EMPTY_ARG
#define OP_OUTSHAPE(...) OP_EMPTY_ARG
#define OP_OPTION(...) OP_EMPTY_ARG
#define OP_MODE(...) OP_EMPTY_ARG
#define OP_ATTR_NAMES(...) OP_EMPTY_ARG
#define INFER_SHAPE(type, ...) ::ututil::opdev::Infer(#type, ::ututil::opdev::Joined({__VA_ARGS__}))
#define ADD_TO_LAUNCHER_LIST_AICORE(type, ...) executor->Launch(#type, ::ututil::opdev::Joined({__VA_ARGS__}))
#define ADD_TO_LAUNCHER_LIST_AICPU(type, ...) (::ututil::opdev::Refuse("the AI CPU kernel of " #type), ACLNN_ERR_INNER)
#define ADD_TO_LAUNCHER_LIST_DSA(type, ...) ::ututil::opdev::Refuse("the DSA task " #type)

#define L0_DFX(...) ;
#define L2_DFX_PHASE_2(...)
#define L2_DFX_PHASE_1(function, ...)                     \
    ::ututil::opdev::Planning ututil_planning(#function); \
    if (!executor || !workspaceSize) return ACLNN_ERR_PARAM_NULLPTR
#define L2_DFX_PHASE_1_WITHOUT_CACHE(function, ...) ::ututil::opdev::Planning ututil_planning(#function)

#define OP_LOGD(...) ((void)0)
#define OP_LOGI(...) ((void)0)
#define OP_LOGW(...) ((void)0)
#define OP_EVENT(...) ((void)0)
#define OP_LOGE(code, ...) ::ututil::opdev::LogError(__FILE__, __LINE__, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT OP_LOGE
#define likely(condition) (condition)
#define unlikely(condition) (condition)
#define OP_CHECK(condition, log, leave) \
    do {                                \
        if (!(condition)) {             \
            log;                        \
            leave;                      \
        }                               \
    } while (false)
#define OP_CHECK_NO_RETURN(condition, log) OP_CHECK(condition, log, )
#define OP_CHECK_NOTNULL(value) CHECK_COND((value) != nullptr, ACLNN_ERR_INNER_NULLPTR, "%s is null", #value)
#define CHECK_COND(condition, code, ...) OP_CHECK(condition, OP_LOGE(code, __VA_ARGS__), return code)
#define CHECK_RET(condition, result) OP_CHECK(condition, OP_LOGE(0, "%s does not hold", #condition), return result)
#define CHECK_RET_CODE(call, ...)                                             \
    do {                                                                      \
        aclnnStatus ututil_status = call;                                     \
        CHECK_COND(ututil_status == ACLNN_SUCCESS, ututil_status, __VA_ARGS__); \
    } while (false)

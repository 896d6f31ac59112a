// The bodies for opdev.h. serving.py answers its requests.
#include <cxxabi.h>

#include "ututil/channel.h"
#include "ututil/l0op.h"

using ututil::Json;
using namespace ututil::opdev;

namespace {
constexpr int64_t WORKSPACE_ALIGNMENT = 512;

thread_local std::vector<std::string> logged;
thread_local int planning;  // how many first halves are running, since one may call another
thread_local bool is_released;

std::mutex executors_lock;
std::set<aclOpExecutor*> executors;  // handed out, and not yet used up

template <class... Words> int64_t Ask(const char* name, const Json& request, Words... given)
{
    const uint64_t words[] = {(uint64_t)given..., 0};
    return ututil::channel::send(name, words, sizeof...(given), request.text.data(), request.text.size());
}

// If the host code turns the request down, its reason is logged.
template <class... Words> aclnnStatus AskHostCode(const char* name, const Json& request, Words... given)
{
    aclnnStatus status = Ask(name, request, given...);
    if (const char* reason = status ? aclGetRecentErrMsg() : nullptr) logged.push_back(reason);
    return status;
}

Json Sizes(const std::vector<int64_t>& sizes) { return sizes; }

std::string Hexadecimal(const std::vector<uint8_t>& bytes)
{
    std::string text;
    for (uint8_t byte : bytes) text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    return text;
}

bool IsKnown(aclOpExecutor* executor, bool forget)
{
    std::lock_guard<std::mutex> held(executors_lock);
    return forget ? executors.erase(executor) : executors.count(executor);
}
}  // namespace

namespace ututil::opdev {
void Attribute::Add(long double number)
{
    char text[48];
    snprintf(text, sizeof text, "%.21Lg", number);
    words.push_back(text), is_given = true;
}

Arguments Joined(std::initializer_list<Arguments> parts)
{
    Arguments all;
    for (const Arguments& part : parts) {
        all.inputs.insert(all.inputs.end(), part.inputs.begin(), part.inputs.end());
        all.outputs.insert(all.outputs.end(), part.outputs.begin(), part.outputs.end());
        all.attributes.insert(all.attributes.end(), part.attributes.begin(), part.attributes.end());
    }
    return all;
}

aclnnStatus Infer(const char* type, const Arguments& arguments)
{
    aclnnStatus status = AskHostCode("opdev infer", aclOpExecutor().Describe(type, arguments));
    // The answer has been written into each output's view.
    for (const Slot& slot : arguments.outputs)
        for (const aclTensor* output : slot.tensors) {
            const_cast<aclTensor*>(output)->SetViewShape(output->view);
            output->SetStorageShape(output->view), output->SetOriginalShape(output->view);
        }
    return status;
}

void Refuse(const std::string& what) { Ask("opdev refuse", what + " is not emulated"), abort(); }

// Stands in for a function that no source defines.
[[noreturn]] void Missing(const char* symbol)
{
    const char* name = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
    Ask("opdev missing", name ? name : symbol), abort();
}

void Log(const char* file, int line, const char* format, ...)
{
    char text[1024];
    va_list values;
    va_start(values, format), vsnprintf(text, sizeof text, format, values), va_end(values);
    const char* slash = strrchr(file, '/');
    logged.push_back(text + (" (" + ((slash ? slash + 1 : file) + (":" + std::to_string(line)))) + ")");
}

Planning::Planning(const char* function) : function(function)
{
    if (!planning++) logged.clear(), is_released = false;
}

Planning::~Planning()
{
    if (--planning || is_released) return;
    std::string reason = logged.empty() ? "it logged nothing" : logged[0];
    fflush(stdout), fprintf(stderr, "%sGetWorkspaceSize refuses the call: %s\n", function, reason.c_str());
    Ask("opdev refused", reason);
}
}  // namespace ututil::opdev

aclTensor* aclOpExecutor::AllocTensor(const Shape& storage, const Shape& shape, Type type, Format storage_format, Format format)
{
    aclTensor* tensor = Keep(new aclTensor(storage, shape, type, storage_format, format));
    return tensor->SetFromWorkspace(true), tensor;
}

aclTensor* aclOpExecutor::AllocHostTensor(const Shape& storage, const Shape& shape, Type type, Format storage_format, Format format)
{
    aclTensor* tensor = Keep(new aclTensor(storage, shape, type, storage_format, format));
    tensor->storage->host_bytes.resize(ge::GetSizeInBytes(tensor->Size(), type));
    tensor->storage->on_host = true, tensor->SetStorageAddr(tensor->storage->host_bytes.data());
    return tensor;
}

aclTensor* aclOpExecutor::CreateView(const aclTensor* tensor, const Shape& shape, int64_t offset)
{
    if (!tensor) return nullptr;
    aclTensor* view = Keep(new aclTensor(*tensor));
    view->SetViewShape(shape), view->SetStorageShape(shape), view->SetOriginalShape(shape);
    view->offset = offset, view->tells_strides = false;
    return view;
}

aclTensor* aclOpExecutor::CreateView(const aclTensor* tensor, const Shape& shape, const Shape& storage,
                                     const op::Strides& strides, int64_t offset)
{
    aclTensor* view = CreateView(tensor, shape, offset);
    if (view) view->SetStorageShape(storage), view->strides = strides, view->tells_strides = true;
    return view;
}

const aclTensor* aclOpExecutor::ConvertToTensor(const aclScalar* scalar, Type type)
{
    if (!scalar) return nullptr;
    aclTensor* tensor = AllocHostTensor(Shape{1}, type);
    return Store(tensor->GetData(), type, scalar->Value()), tensor;
}

const aclTensor* aclOpExecutor::ConvertToTensor(const aclScalarList* scalars, Type type)
{
    if (!scalars) return nullptr;
    aclTensor* tensor = AllocHostTensor(Shape{int64_t(scalars->Size())}, type);
    for (uint64_t i = 0; i < scalars->Size(); i++)
        Store((char*)tensor->GetData() + ge::GetSizeInBytes(i, type), type, (*scalars)[i]->Value());
    return tensor;
}

Json aclOpExecutor::Describe(const aclTensor* tensor)
{
    size_t place = std::find(storages.begin(), storages.end(), tensor->storage) - storages.begin();
    if (place == storages.size()) storages.push_back(tensor->storage), extents.push_back(0);
    int64_t start = tensor->offset + tensor->storage->offset;
    bool is_private = op::IsPrivateFormat(tensor->GetStorageFormat());
    if (op::IsContiguous(tensor)) {
        int64_t count = is_private ? tensor->Size() : tensor->Numel();
        extents[place] = std::max(extents[place], ge::GetSizeInBytes(start + count, tensor->GetDataType()));
    }
    op::Strides strides = tensor->strides;
    const Shape& shape = is_private ? tensor->GetStorageShape() : tensor->view;
    if (op::IsContiguous(tensor)) op::ToContiguousStrides(shape, strides);
    Json json;
    json.Set("storage", place).Set("offset", start).Set("type", op::ToString(tensor->GetDataType()).GetString());
    json.Set("shape", Sizes(op::ToShapeVector(shape))).Set("strides", Sizes(strides));
    json.Set("format", op::ToString(tensor->GetStorageFormat()).GetString());
    json.Set("ori_format", op::ToString(tensor->GetOriginalFormat()).GetString());
    json.Set("ori_shape", Sizes(op::ToShapeVector(tensor->view))).Set("shape_at", (uint64_t)&tensor->view);
    if (tensor->storage->on_host) json.Set("host_bytes", Hexadecimal(tensor->storage->host_bytes));
    return json;
}

Json aclOpExecutor::Describe(const char* type, const Arguments& arguments)
{
    auto side = [&](const std::vector<Slot>& slots) {
        Json all = Json::List();
        for (const Slot& slot : slots) {
            Json members = Json::List();
            for (const aclTensor* tensor : slot.tensors)
                if (tensor) members.Add(Describe(tensor));
            all.Add(members);
        }
        return all;
    };
    Json attributes = Json::List();
    for (const Attribute& each : arguments.attributes) attributes.Add(each.is_given ? Json(each.words) : Json(false));
    Json json;
    json.Set("step", "launch").Set("op_type", type).Set("attributes", attributes);
    return json.Set("inputs", side(arguments.inputs)).Set("outputs", side(arguments.outputs));
}

aclnnStatus aclOpExecutor::Launch(const char* type, const Arguments& arguments, bool is_generated)
{
    // Tiling functions are told of no strides here, so a view that the kernel was to follow is packed for it.
    Arguments packed = arguments;
    std::vector<std::pair<const aclTensor*, const aclTensor*>> unpacked;
    for (auto* side : {&packed.inputs, &packed.outputs})
        for (Slot& slot : *side)
            for (const aclTensor*& tensor : slot.tensors) {
                if (!tensor || !tensor->tells_strides || op::IsContiguous(tensor)) continue;
                const aclTensor* view = tensor;
                tensor = l0op::Contiguous(view, this);
                if (side == &packed.outputs) unpacked.push_back({tensor, view});
            }
    Json step = Describe(type, packed).Set("is_generated", is_generated);
    uint64_t workspace = 0;
    if (aclnnStatus status = AskHostCode("opdev tile", step, &workspace)) return status;
    steps.push_back(step), kernel_workspace = std::max(kernel_workspace, workspace);
    for (auto [result, view] : unpacked) Copy("ViewCopy", result, view);
    return ACLNN_SUCCESS;
}

void aclOpExecutor::Copy(const char* name, const aclTensor* from, const aclTensor* to)
{
    if (to->IsEmpty()) return;
    steps.push_back(Json().Set("step", "copy").Set("name", name).Set("source", Describe(from)).Set("target", Describe(to)));
}

uint64_t aclOpExecutor::GetWorkspaceSize() const
{
    uint64_t size = kernel_workspace;
    for (size_t i = 0; i < storages.size(); i++)
        if (storages[i]->is_temporary && !storages[i]->home) size += (extents[i] / WORKSPACE_ALIGNMENT + 1) * WORKSPACE_ALIGNMENT;
    return size;
}

void UniqueExecutor::ReleaseTo(aclOpExecutor** executor)
{
    std::lock_guard<std::mutex> held(executors_lock);
    if (executor) executors.insert(*executor = executor_.release()), is_released = true;
}

aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream)
{
    if (!executor) return ACLNN_ERR_PARAM_NULLPTR;
    if (!IsKnown(executor, false)) return ututil::channel::ask("opdev used up");
    Json storages = Json::List();
    for (size_t i = 0; i < executor->storages.size(); i++) {
        const aclStorage* storage = executor->storages[i].get();
        int64_t offset = storage->home_offset;
        if (storage->home) storage = storage->home.get();
        uint64_t address = storage->is_temporary || storage->on_host ? 0 : (uint64_t)storage->address + offset;
        storages.Add(Json().Set("address", address).Set("is_temporary", storage->is_temporary).Set("size", executor->extents[i]));
    }
    Json plan;
    plan.Set("storages", storages).Set("steps", executor->steps).Set("workspace", executor->GetWorkspaceSize());
    aclnnStatus status = Ask("opdev run", plan, workspace, size, stream);
    if (!executor->is_repeatable) aclDestroyAclOpExecutor(executor);
    return status;
}

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor)
{
    return executor ? executor->SetRepeatable() : ACLNN_ERR_PARAM_NULLPTR;
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor)
{
    if (IsKnown(executor, true)) delete executor;
    return executor ? ACLNN_SUCCESS : ACLNN_ERR_PARAM_NULLPTR;
}

// The host program. `program ANSWER describe|infer|tile CPU_SECONDS` lists the OpDefs, or reads one call
// from stdin (see ../protocol.py) and runs the inference or the tiling function. Answers go to the file
// ANSWER as one JSON object a line, which leaves stdout and stderr to the operator's own code.
#include <execinfo.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base_library.cpp"
#include "basics.cpp"
#include "platform.cpp"
#include "registry.cpp"
#include "template_key.cpp"

namespace ututil {
namespace {
Call call;
FILE* answer = nullptr;
// Stands for device memory, where a tensor lies unless the operator asks for its values.
constexpr size_t kDeviceSpan = size_t(1) << 30;
char* device = nullptr;

int64_t ReadNumber()
{
    int64_t number = 0;
    std::fread(&number, sizeof(number), 1, stdin);
    return number;
}

// Followed by zeros, which end a string and let a bool be read as a wider type.
char* ReadBytes()
{
    size_t size = ReadNumber();
    char* bytes = new char[size + 8]();
    std::fread(bytes, 1, size, stdin);
    return bytes;
}

void ReadShape(gert::Shape& shape)
{
    for (int64_t rank = ReadNumber(); rank > 0; --rank) shape.AppendDim(ReadNumber());
}

void ReadArguments(Arguments& arguments)
{
    arguments.count = ReadNumber();
    arguments.anchors = new gert::AnchorInstanceInfo[arguments.count];
    for (size_t i = 0; i < arguments.count; ++i) {
        arguments.anchors[i] = {arguments.tensor_count, static_cast<size_t>(ReadNumber())};
        arguments.tensor_count += arguments.anchors[i].count;
    }
    arguments.tensors = new gert::Tensor[arguments.tensor_count];
    for (size_t i = 0; i < arguments.tensor_count; ++i) {
        gert::Tensor& tensor = arguments.tensors[i];
        tensor.data_type = ge::TypeUtils::SerialStringToDataType(ReadBytes());
        tensor.format.storage = ge::TypeUtils::SerialStringToFormat(ReadBytes());
        tensor.format.origin = ge::TypeUtils::SerialStringToFormat(ReadBytes());
        ReadShape(tensor.shape.MutableStorageShape());
        ReadShape(tensor.shape.MutableOriginShape());
        char* values = ReadNumber() ? ReadBytes() : device;
        const size_t size = ge::GetSizeInBytes(tensor.GetShapeSize(), tensor.data_type);
        tensor.SetData(gert::TensorData(values, nullptr, size, values == device ? gert::kOnDeviceHbm : gert::kOnHost));
    }
}

// `depth` is how many levels of list the value has.
void* ReadAttribute(int64_t depth)
{
    if (depth == 0) return ReadBytes();
    auto* list = new gert::ContinuousVector{static_cast<size_t>(ReadNumber())};
    if (depth == 1) return list->data = ReadBytes(), list;
    auto* rows = new gert::ContinuousVector[list->size];
    for (size_t i = 0; i < list->size; ++i) rows[i] = *static_cast<gert::ContinuousVector*>(ReadAttribute(1));
    return list->data = rows, list;
}

const OpImpl& ReadCall()
{
    call.op_type = ReadBytes();
    std::snprintf(chip.name, sizeof(chip.name), "%s", ReadBytes());
    std::snprintf(chip.soc, sizeof(chip.soc), "%s", ReadBytes());
    for (uint64_t* figure : {&chip.npu_arch, &chip.cube_cores, &chip.vector_cores, &chip.split_cores, &chip.ub,
                             &chip.l1, &chip.l0a, &chip.l0b, &chip.l0c, &chip.system_workspace})
        *figure = ReadNumber();
    ReadArguments(call.inputs);
    ReadArguments(call.outputs);
    call.attrs.count = ReadNumber();
    const OpImpl& impl = FunctionsOf(call.op_type);
    call.attrs.values = new const void*[call.attrs.count + impl.private_count];
    for (size_t i = 0; i < call.attrs.count; ++i) call.attrs.values[i] = ReadAttribute(ReadNumber());
    for (size_t i = 0; i < impl.private_count; ++i) call.attrs.values[call.attrs.count++] = impl.private_attrs[i];
    return impl;
}

void Infer()
{
    const OpImpl& impl = ReadCall();
    // As in a graph, where an input that is not a constant has no data yet.
    for (size_t i = 0; i < call.inputs.tensor_count; ++i)
        if (gert::Tensor& input = call.inputs.tensors[i]; input.GetAddr() == device)
            input.SetData(gert::TensorData(nullptr, nullptr, input.GetSize(), gert::kOnDeviceHbm));
    const size_t count = call.outputs.tensor_count;
    call.shapes_asked_for = new bool[count]();
    ge::graphStatus status = impl.infer_dtype ? impl.infer_dtype(new gert::InferDataTypeContext(&call)) : ge::GRAPH_SUCCESS;
    if (status == ge::GRAPH_SUCCESS && impl.infer_shape) status = impl.infer_shape(new gert::InferShapeContext(&call));

    Json outputs = Json::List();
    for (size_t i = 0; i < count; ++i) {
        const gert::Tensor& tensor = call.outputs.tensors[i];
        const gert::Shape& shape = tensor.GetOriginShape();
        Json output, dims = Json::List();
        for (size_t axis = 0; axis < std::min(shape.GetDimNum(), shape.kMaxDimNum); ++axis) dims.Add(shape[axis]);
        if (call.shapes_asked_for[i]) output.Set("shape", dims);
        if (tensor.data_type != ge::DT_UNDEFINED) output.Set("dtype", ge::TypeUtils::DataTypeToSerialString(tensor.data_type));
        outputs.Add(output);
    }
    Answer("outputs", outputs);
    Answer("status", status);
}

void Tile()
{
    const OpImpl& impl = ReadCall();
    alignas(64) static uint8_t bytes[1 << 20];
    static size_t workspaces[16];
    call.platform = new fe::PlatFormInfos;
    call.tiling = new gert::TilingData(sizeof(bytes), bytes);
    call.workspaces = new gert::ContinuousVector{0, workspaces, std::size(workspaces)};
    ge::graphStatus status = ge::GRAPH_SUCCESS;
    if (impl.parse) {
        call.compile_info = impl.new_compile_info();
        status = impl.parse(new gert::TilingParseContext(&call));
    }
    if (status == ge::GRAPH_SUCCESS) status = impl.tiling(new gert::TilingContext(&call));

    std::string hex;
    for (size_t i = 0; i < std::min(call.tiling->GetDataSize(), sizeof(bytes)); ++i) {
        uint8_t byte = bytes[i];
        hex += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    }
    Answer("data", hex);
    Answer("block_dim", call.block_dim);
    Answer("schedule_mode", call.schedule_mode);
    Answer("key", call.key);
    Answer("workspace", workspaces[0]);
    Answer("need_atomic", call.need_atomic);
    Answer("plain_struct", reinterpret_cast<uintptr_t>(call.plain_struct));
    AnswerTemplateArguments(call.key);
    Answer("status", status);
}

// Uses no heap, which may be what the operator's code has damaged.
void OnSignal(int number, siginfo_t* info, void*)
{
    void* frames[48];
    int count = backtrace(frames, std::size(frames));
    char* address = static_cast<char*>(info->si_addr);
    bool on_device = number == SIGSEGV && address >= device && address < device + kDeviceSpan;
    std::fprintf(answer, "{\"crash\":{\"signal\":%d,\"on_device\":%s,\"frames\":[", number, on_device ? "true" : "false");
    for (int i = 0; i < count; ++i) std::fprintf(answer, "%s%zu", i ? "," : "", reinterpret_cast<size_t>(frames[i]));
    std::fprintf(answer, "]}}\n");
    std::fflush(nullptr);
    _exit(1);
}

void CatchCrashes(rlim_t seconds)
{
    void* frame;
    backtrace(&frame, 1);  // its first call loads a library, which a signal handler must not
    static char stack[1 << 17];
    stack_t alternate = {};
    alternate.ss_sp = stack;
    alternate.ss_size = sizeof(stack);
    sigaltstack(&alternate, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = OnSignal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
    for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGXCPU}) sigaction(number, &action, nullptr);
    rlimit limit = {seconds, seconds + 2};
    setrlimit(RLIMIT_CPU, &limit);
}
}  // namespace

void Answer(const char* key, const Json& value)
{
    if (!answer) return;  // a static initialiser is logging
    std::fprintf(answer, "%s\n", Json().Set(key, value).text.c_str());
    std::fflush(answer);
}
}  // namespace ututil

// The line table takes this name as its point of reference.
extern "C" void ututil_run(char** arguments)
{
    using namespace ututil;
    answer = std::fopen(arguments[1], "w");
    device = static_cast<char*>(mmap(nullptr, kDeviceSpan, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    Answer("run_address", reinterpret_cast<uintptr_t>(&ututil_run));
    CatchCrashes(std::atoi(arguments[3]));
    if (std::strcmp(arguments[2], "tile") == 0) Tile();
    else if (std::strcmp(arguments[2], "infer") == 0) Infer();
    else Answer("operators", DescribeOperators());
}

int main(int, char** arguments) { ututil_run(arguments); }

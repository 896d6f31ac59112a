// What an extension gets in place of torch_npu's headers. CPU torch's own are included before it.
#pragma once

namespace ututil::pytorch {

// Defined in bridge.cpp. `kinds` has a letter for the C++ type of each argument.
void execute(const char* name, const char* file, int line, const char* kinds, const pybind11::list& arguments);

template <typename T> constexpr char kind_of() {
    if (std::is_same_v<T, float>) return 'f';
    if (std::is_same_v<T, double>) return 'd';
    if (std::is_integral_v<T> || std::is_enum_v<T>) return 'i';
    return std::is_same_v<T, at::Scalar> ? 's' : '-';
}

template <typename T> pybind11::object as_python(const T& value) { return pybind11::cast(value); }
template <typename T> pybind11::object as_python(const c10::ArrayRef<T>& values) { return pybind11::cast(values.vec()); }
inline pybind11::object as_python(const at::OptionalIntArrayRef& values) {
    return values.has_value() ? as_python(values.value()) : pybind11::none();
}
inline pybind11::object as_python(std::nullptr_t) { return pybind11::none(); }

template <typename... Arguments> void command(const char* name, const char* file, int line, const Arguments&... given) {
    pybind11::gil_scoped_acquire held;
    pybind11::list arguments;
    (arguments.append(as_python(given)), ...);
    const char kinds[] = {kind_of<Arguments>()..., 0};
    execute(name, file, line, kinds, arguments);
}

}  // namespace ututil::pytorch

#define EXEC_NPU_CMD(name, ...) ::ututil::pytorch::command(#name, __FILE__, __LINE__, __VA_ARGS__)
#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel

// Every launch is over when it returns, so there is one stream and no queue.
namespace c10_npu {
struct NPUStream {
    void* stream(bool = true) const { return nullptr; }
    operator void*() const { return nullptr; }
    void synchronize() const {}
};
inline NPUStream getCurrentNPUStream(int = -1) { return {}; }
inline NPUStream getDefaultNPUStream(int = -1) { return {}; }
struct NPUGuard {
    template <typename... T> explicit NPUGuard(T&&...) {}
};
using OptionalNPUGuard = NPUGuard;
}  // namespace c10_npu

namespace at_npu::native {
class OpCommand {
    std::function<int()> handler_;

public:
    OpCommand& Name(const std::string&) { return *this; }
    OpCommand& SetCustomHandler(std::function<int()> handler) { return handler_ = handler, *this; }
    void Run() { RunOpApi("the handler", handler_); }
    static void RunOpApi(const std::string& name, const std::function<int()>& call, bool = false) {
        const int status = call();
        TORCH_CHECK(status == 0, name, " returned ", status);
    }
    static void RunOpApiV2(const std::string& name, const std::function<int()>& call, bool = false) { RunOpApi(name, call); }
};
}  // namespace at_npu::native

namespace torch_npu::utils {
inline bool is_npu(const at::Tensor& tensor) { return tensor.defined(); }
}

// The CPU plays the NPU.
#define PrivateUse1 CPU
#define AutogradPrivateUse1 AutogradCPU
#define kPrivateUse1 kCPU
#define is_privateuseone is_cpu

// Carries an extension's operator calls and launches to Python, where `torch_npu.ututil_device` serves them.
#include <c10/core/CPUAllocator.h>

#include "ututil/launching.h"

namespace {

namespace py = pybind11;

py::object device() { return py::module_::import("torch_npu").attr("ututil_device"); }

// A launch has only pointers, so torch's allocations are listed. New memory is marked as never written.
struct Allocator final : c10::Allocator {
    static inline std::map<uintptr_t, size_t>& sizes = *new std::map<uintptr_t, size_t>;
    static inline std::mutex lock;

    static void release(void* pointer) {
        std::lock_guard<std::mutex> held(lock);
        sizes.erase((uintptr_t)pointer);
        std::free(pointer);
    }
    c10::DataPtr allocate(size_t size) override {
        void* pointer = nullptr;
        TORCH_CHECK(posix_memalign(&pointer, 512, size + 1) == 0, "no memory for ", size, " bytes");
        std::memset(pointer, UTUTIL_POISON, size);
        std::lock_guard<std::mutex> held(lock);
        sizes[(uintptr_t)pointer] = size;
        return {pointer, pointer, &release, c10::Device(c10::kCPU)};
    }
    c10::DeleterFnPtr raw_deleter() const override { return &release; }
    void copy_data(void* target, const void* source, size_t size) const override { std::memcpy(target, source, size); }

    static py::object around(uintptr_t pointer) {
        std::lock_guard<std::mutex> held(lock);
        auto found = sizes.upper_bound(pointer);
        if (found == sizes.begin() || pointer > (--found)->first + found->second) return py::none();
        return py::make_tuple(found->first, found->second);
    }
};

const bool installed = (c10::SetCPUAllocator(new Allocator, 1), true);
std::vector<std::vector<uint64_t>> configurations;

}  // namespace

void ututil::pytorch::execute(const char* name, const char* file, int line, const char* kinds, const py::list& arguments) {
    device().attr("execute")(name, py::bytes(file), line, kinds, arguments);
}

void ututil::channel::push_configuration(const uint64_t* words, size_t count) { configurations.emplace_back(words, words + count); }

void ututil::channel::launch(const char* kernel, const char* instance, const uint64_t* layout, const void* const* arguments,
                             size_t count) {
    py::gil_scoped_acquire held;
    std::vector<uint64_t> words;
    if (!configurations.empty()) words = configurations.back(), configurations.pop_back();
    py::list given;
    for (size_t n = 0; n < count; n++) {
        py::object allocation = layout[n] & 1 ? Allocator::around(*(const uintptr_t*)arguments[n]) : py::none();
        given.append(py::make_tuple(py::bytes((const char*)arguments[n], layout[n] >> 1), bool(layout[n] & 1), allocation));
    }
    device().attr("launch")(kernel, instance, words, given);
}

int64_t ututil::channel::send(const char* name, const uint64_t*, size_t, const void*, size_t) {
    py::gil_scoped_acquire held;
    device().attr("runtime_call")(name);
    return 0;
}

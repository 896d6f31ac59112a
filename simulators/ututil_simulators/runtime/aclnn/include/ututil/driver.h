// The main() of a program that makes one aclnn call for a case. aclnn_caller.py writes the arguments, as words.
#pragma once

#include <tuple>

#include "aclnn/acl_meta.h"
#include "ututil/channel.h"

namespace ututil::driver {
inline std::vector<int64_t> words;
inline size_t next;

// A count and as many words. The count is -1 for a null pointer.
struct Run {
    Run() : count(words[next++]), data(words.data() + next) { next += std::max<int64_t>(count, 0); }
    template <class T> std::unique_ptr<T[]> As() const
    {
        std::unique_ptr<T[]> items(new T[count + 1]());
        for (int64_t i = 0; i < count; i++) items[i] = std::is_floating_point_v<T> ? T(((const double*)data)[i]) : T(data[i]);
        return items;
    }
    int64_t count;
    int64_t* data;
};

template <class T> T Take();

template <class T> std::vector<T*> TakeAll(const Run& run)
{
    std::vector<T*> all;
    while (int64_t(all.size()) < run.data[0]) all.push_back(Take<T*>());
    return all;
}

template <class T> T Take()
{
    using Object = std::remove_const_t<std::remove_pointer_t<T>>;
    Run run;
    if (run.count < 0) return T();
    if constexpr (!std::is_pointer_v<T>) return run.As<T>()[0];
    else if constexpr (std::is_same_v<Object, aclScalar>) return aclCreateScalar(run.data + 1, aclDataType(run.data[0]));
    else if constexpr (std::is_same_v<Object, aclIntArray>) return aclCreateIntArray(run.data, run.count);
    else if constexpr (std::is_same_v<Object, aclFloatArray>) return aclCreateFloatArray(run.As<float>().get(), run.count);
    else if constexpr (std::is_same_v<Object, aclBoolArray>) return aclCreateBoolArray(run.As<bool>().get(), run.count);
    else if constexpr (std::is_same_v<Object, aclTensorList>) return aclCreateTensorList(TakeAll<aclTensor>(run).data(), run.data[0]);
    else if constexpr (std::is_same_v<Object, aclScalarList>) return aclCreateScalarList(TakeAll<aclScalar>(run).data(), run.data[0]);
    else if constexpr (std::is_same_v<Object, aclTensor>) {
        Run shape, strides, storage;
        return aclCreateTensor(shape.data, shape.count, aclDataType(run.data[0]), strides.data, run.data[1],
                               aclFormat(run.data[2]), storage.data, storage.count, (void*)run.data[3]);
    } else if constexpr (std::is_arithmetic_v<Object>) return run.As<Object>().release();
    else return nullptr;
}

template <class... T, class Second> int Call(aclnnStatus (*first)(T...), Second second)
{
    words.resize(channel::ask("driver count"));
    channel::ask("driver words", words.data());
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    std::tuple<T...> arguments{Take<T>()...};
    std::get<sizeof...(T) - 2>(arguments) = &size, std::get<sizeof...(T) - 1>(arguments) = &executor;
    aclnnStatus status = std::apply(first, arguments);
    void* workspace = nullptr;
    if (!status && size) aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST);
    if (!status) status = second(workspace, size, executor, nullptr);
    aclrtSynchronizeDevice();
    return channel::ask("driver status", status);
}
}  // namespace ututil::driver

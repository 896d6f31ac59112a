// Calls a kernel's entry with arguments that the machine prepared, and describes what those must look like.
#pragma once

#include <utility>

#include "bridge.h"

namespace ututil {

// Told of one parameter (path ""), or of one field of a struct parameter or of the tiling (parameter -1).
using Describe = void (*)(int parameter, const char* path, const char* dtype, uint64_t offset, uint64_t size);

template <typename T> constexpr const char* kind_of() {
    using Element = std::remove_cv_t<std::remove_all_extents_t<T>>;
    if constexpr (std::is_pointer_v<Element>) return "pointer";
    else if constexpr (std::is_class_v<Element> && !std::is_same_v<Element, half> && !std::is_same_v<Element, bfloat16_t>) return "struct";
    else return dtype_name<Element>();
}

template <typename Entry> struct Launcher;
template <typename... Parameters>
struct Launcher<void (*)(Parameters...)> {
    template <int index, typename First, typename... Rest> struct Nth : Nth<index - 1, Rest...> {};
    template <typename First, typename... Rest> struct Nth<0, First, Rest...> { using type = std::decay_t<First>; };
    template <int index> using Parameter = typename Nth<index, Parameters..., void>::type;

    static void describe(Describe tell) {
        int index = 0;
        (tell(index++, "", kind_of<std::decay_t<Parameters>>(), 0, sizeof(std::decay_t<Parameters>)), ...);
    }
    template <size_t... index>
    static UTUTIL_INLINE void run(void (*entry)(Parameters...), void** arguments, std::index_sequence<index...>) {
        entry(*static_cast<std::decay_t<Parameters>*>(arguments[index])...);
    }
    static constexpr std::index_sequence_for<Parameters...> indices{};
};

}  // namespace ututil

// The kernel follows this header. A function of its own that was inlined would be missing from call stacks.
#define always_inline noinline
#define __always_inline__ noinline

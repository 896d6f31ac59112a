// Variables that are declared in an on-chip memory. simt_text.py turns each into a reference to what these return.
#pragma once

#include "bridge.h"

namespace ututil {

// `offset` is the declaration's own, and is 0 until this core first comes to it.
template <typename T> T& static_ub(int64_t& offset, UTUTIL_SITE) {
    if (!offset) offset = call<int64_t>(site, "StaticUb", sizeof(T));
    return *reinterpret_cast<T*>(ub_base() + offset);
}

// An address in the cube's memories is an offset, as on the chip, where no scalar access reaches them.
template <typename T> T& static_array(int64_t& end, const char* qualifier, const char* name, UTUTIL_SITE) {
    if (!end) end = call<int64_t>(site, "StaticArray", qualifier, name, sizeof(T)) + sizeof(T);
    return *reinterpret_cast<T*>(end - sizeof(T));
}

template <typename T> T& dynamic_ub(int64_t& known, UTUTIL_SITE) {
    if (!known) call(site, "DynamicUb"), known = 1;
    return *reinterpret_cast<T*>(ub_base());
}

}  // namespace ututil

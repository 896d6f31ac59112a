// Variables that are declared __ubuf__. ub_variables.py turns each into a reference to what these return.
#pragma once

#include "bridge.h"

namespace ututil {

// `offset` is the declaration's own, and is 0 until this core first comes to it.
template <typename T> T& static_ub(int64_t& offset, UTUTIL_SITE) {
    if (!offset) offset = call<int64_t>(site, "StaticUb", sizeof(T));
    return *reinterpret_cast<T*>(ub_base() + offset);
}

template <typename T> T& dynamic_ub(int64_t& known, UTUTIL_SITE) {
    if (!known) call(site, "DynamicUb"), known = 1;
    return *reinterpret_cast<T*>(ub_base());
}

}  // namespace ututil

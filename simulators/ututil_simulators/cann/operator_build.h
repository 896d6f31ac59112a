// The tiling macros that CANN's operator build would generate, for a kernel that is launched directly instead.
#pragma once

namespace ututil_device {
template <typename Struct> __aicore__ inline Struct read_tiling(const __gm__ void* tiling) {
    Struct fields;
    auto* to = reinterpret_cast<uint8_t*>(&fields);
    for (size_t i = 0; i < sizeof(Struct); ++i) to[i] = reinterpret_cast<const __gm__ uint8_t*>(tiling)[i];
    return fields;
}
}  // namespace ututil_device

#undef REGISTER_TILING_DEFAULT
#undef REGISTER_TILING_FOR_TILINGKEY
#undef GET_TILING_DATA_WITH_STRUCT
#undef GET_TILING_DATA_MEMBER
#undef GET_TILING_DATA
#undef TILING_KEY_IS
#define REGISTER_TILING_DEFAULT(Struct) using UTUTIL_TILING_TYPE = Struct
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, tiling) Struct name = ututil_device::read_tiling<Struct>(tiling);
#define GET_TILING_DATA_MEMBER(Struct, member, name, tiling) auto name = ututil_device::read_tiling<Struct>(tiling).member;
#define GET_TILING_DATA(name, tiling) GET_TILING_DATA_WITH_STRUCT(UTUTIL_TILING_TYPE, name, tiling)
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))

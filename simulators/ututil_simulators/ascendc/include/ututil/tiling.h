// How a kernel receives its tiling. The build defines TILING_KEY_VAR, and the tiling struct where it makes one.
#pragma once

#include "bridge.h"

namespace ututil {
template <typename Struct> UTUTIL_INLINE Struct read_tiling(const void* tiling, UTUTIL_SITE) {
    Struct fields;
    if constexpr (!std::is_empty_v<Struct>) load(&fields, tiling, sizeof(Struct), -1, site);
    return fields;
}
}  // namespace ututil

// Kernels write this inside the entry, where it hides whatever struct the build named outside.
#define REGISTER_TILING_DEFAULT(Struct) using UTUTIL_TILING_TYPE = Struct
// These only inform CANN's build; the kernel names the struct again where it reads it.
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, tiling) Struct name = ::ututil::read_tiling<Struct>(tiling);
#define GET_TILING_DATA(name, tiling) GET_TILING_DATA_WITH_STRUCT(UTUTIL_TILING_TYPE, name, tiling)
#define __tiling_data_ptr__ const
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, tiling) const Struct* name = reinterpret_cast<const Struct*>(tiling);
#define GET_TILING_DATA_MEMBER(Struct, member, name, tiling) auto name = ::ututil::read_tiling<Struct>(tiling).member;
#define COPY_TILING_WITH_STRUCT(Struct, from, name) \
    const Struct name##_copy = ::ututil::read_tiling<Struct>(from); \
    const Struct* name = &name##_copy;
#define COPY_TILING_WITH_ARRAY(Element, count, from, name) const Element (*name)[count] = reinterpret_cast<const Element (*)[count]>(from);
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(first, second) (TILING_KEY_IS(first) || TILING_KEY_IS(second))

// The values that ORIG_DTYPE_* macros take. They are tested with #if, so they are macros too.
#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_INT8 2
#define DT_INT32 3
#define DT_UINT8 4
#define DT_INT16 6
#define DT_UINT16 7
#define DT_UINT32 8
#define DT_INT64 9
#define DT_UINT64 10
#define DT_DOUBLE 11
#define DT_BOOL 12
#define DT_COMPLEX64 16
#define DT_COMPLEX128 17
#define DT_BF16 27
#define DT_UNDEFINED 28
#define DT_INT4 29
#define DT_UINT1 30
#define DT_COMPLEX32 33
#define DT_HIFLOAT8 34
#define DT_FLOAT8_E5M2 35
#define DT_FLOAT8_E4M3FN 36
#define DT_FLOAT8_E8M0 37
#define DT_FLOAT4_E2M1 40
#define DT_FLOAT4_E1M2 41
#define FORMAT_NCHW 0
#define FORMAT_NHWC 1
#define FORMAT_ND 2
#define FORMAT_NC1HWC0 3
#define FORMAT_FRACTAL_Z 4
#define FORMAT_NC1HWC0_C04 12
#define FORMAT_FRACTAL_Z_C04 13
#define FORMAT_CHWN 14
#define FORMAT_HWCN 16
#define FORMAT_C1HWNCoC0 25
#define FORMAT_NDHWC 27
#define FORMAT_FRACTAL_ZZ 28
#define FORMAT_FRACTAL_NZ 29
#define FORMAT_NCDHW 30
#define FORMAT_DHWCN 31
#define FORMAT_NDC1HWC0 32
#define FORMAT_FRACTAL_Z_3D 33
#define FORMAT_CN 34
#define FORMAT_NC 35
#define FORMAT_DHWNC 36
#define FORMAT_FRACTAL_ZN_LSTM 38
#define FORMAT_ND_RNN_BIAS 43
#define FORMAT_FRACTAL_ZN_RNN 44
#define FORMAT_NCL 47

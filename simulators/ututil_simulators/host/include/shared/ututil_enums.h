// The numbering of data types and formats, which host code and kernels must agree on.
#pragma once

// X(name, value, bits); 0 bits where the type has no fixed size.
#define UTUTIL_DATA_TYPES(X)                                                                             \
    X(FLOAT, 0, 32) X(FLOAT16, 1, 16) X(INT8, 2, 8) X(INT32, 3, 32) X(UINT8, 4, 8) X(INT16, 6, 16)       \
    X(UINT16, 7, 16) X(UINT32, 8, 32) X(INT64, 9, 64) X(UINT64, 10, 64) X(DOUBLE, 11, 64) X(BOOL, 12, 8) \
    X(STRING, 13, 0) X(DUAL_SUB_INT8, 14, 8) X(DUAL_SUB_UINT8, 15, 8) X(COMPLEX64, 16, 64)               \
    X(COMPLEX128, 17, 128) X(QINT8, 18, 8) X(QINT16, 19, 16) X(QINT32, 20, 32) X(QUINT8, 21, 8)          \
    X(QUINT16, 22, 16) X(RESOURCE, 23, 64) X(STRING_REF, 24, 0) X(DUAL, 25, 40) X(VARIANT, 26, 64)       \
    X(BF16, 27, 16) X(UNDEFINED, 28, 0) X(INT4, 29, 4) X(UINT1, 30, 1) X(INT2, 31, 2) X(UINT2, 32, 2)    \
    X(COMPLEX32, 33, 32) X(HIFLOAT8, 34, 8) X(FLOAT8_E5M2, 35, 8) X(FLOAT8_E4M3FN, 36, 8)                \
    X(FLOAT8_E8M0, 37, 8) X(FLOAT6_E3M2, 38, 6) X(FLOAT6_E2M3, 39, 6) X(FLOAT4_E2M1, 40, 4)              \
    X(FLOAT4_E1M2, 41, 4) X(MAX, 42, 0)

// X(name), numbered from 0.
#define UTUTIL_FORMATS(X)                                                                                \
    X(NCHW) X(NHWC) X(ND) X(NC1HWC0) X(FRACTAL_Z) X(NC1C0HWPAD) X(NHWC1C0) X(FSR_NCHW) X(FRACTAL_DECONV) \
    X(C1HWNC0) X(FRACTAL_DECONV_TRANSPOSE) X(FRACTAL_DECONV_SP_STRIDE_TRANS) X(NC1HWC0_C04)              \
    X(FRACTAL_Z_C04) X(CHWN) X(FRACTAL_DECONV_SP_STRIDE8_TRANS) X(HWCN) X(NC1KHKWHWC0) X(BN_WEIGHT)      \
    X(FILTER_HWCK) X(HASHTABLE_LOOKUP_LOOKUPS) X(HASHTABLE_LOOKUP_KEYS) X(HASHTABLE_LOOKUP_VALUE)        \
    X(HASHTABLE_LOOKUP_OUTPUT) X(HASHTABLE_LOOKUP_HITS) X(C1HWNCoC0) X(MD) X(NDHWC) X(FRACTAL_ZZ)        \
    X(FRACTAL_NZ) X(NCDHW) X(DHWCN) X(NDC1HWC0) X(FRACTAL_Z_3D) X(CN) X(NC) X(DHWNC)                     \
    X(FRACTAL_Z_3D_TRANSPOSE) X(FRACTAL_ZN_LSTM) X(FRACTAL_Z_G) X(RESERVED) X(ALL) X(NULL)               \
    X(ND_RNN_BIAS) X(FRACTAL_ZN_RNN) X(NYUV) X(NYUV_A) X(NCL) X(FRACTAL_Z_WINO) X(C1HWC0)                \
    X(FRACTAL_NZ_C0_16) X(FRACTAL_NZ_C0_32) X(FRACTAL_NZ_C0_2) X(FRACTAL_NZ_C0_4) X(FRACTAL_NZ_C0_8)

#define UTUTIL_ENUMERATOR(name, value, bits) C_DT_##name = value,
enum C_DataType { UTUTIL_DATA_TYPES(UTUTIL_ENUMERATOR) };
#undef UTUTIL_ENUMERATOR
#define UTUTIL_ENUMERATOR(name) C_FORMAT_##name,
enum C_Format { UTUTIL_FORMATS(UTUTIL_ENUMERATOR) };
#undef UTUTIL_ENUMERATOR

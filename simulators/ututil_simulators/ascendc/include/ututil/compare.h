// Compare, Select and the register between them.
#pragma once

#include "vector.h"

namespace AscendC {

UTUTIL_ENUM(CMPMODE, LT, GT, EQ, LE, GE, NE)
UTUTIL_ENUM(SELMODE, VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE)

UTUTIL_LANEWISE(Compare, (typename T, typename U), BinaryRepeatParams,
                (ututil::Local<U> dst, ututil::Local<T> a, ututil::Local<T> b, CMPMODE mode), (dst, a, b, mode))
#define UTUTIL_COMPARE_SCALAR(Name)                                    \
    UTUTIL_LANEWISE(Name, (typename T, typename U), UnaryRepeatParams, \
                    (ututil::Local<U> dst, ututil::Local<T> a, ututil::Plain<T> b, CMPMODE mode), (dst, a, b, mode))
UTUTIL_COMPARE_SCALAR(Compares)
UTUTIL_COMPARE_SCALAR(CompareScalar)

template <typename T, bool isSetMask = true>
void Compare(ututil::Local<T> a, ututil::Local<T> b, CMPMODE mode, ututil::Mask mask, const BinaryRepeatParams& params, UTUTIL_SITE) {
    ututil::call(site, "Compare", a, b, mode, mask, params, UTUTIL_OPTION(isSetMask));
}
template <typename T> void SetCmpMask(ututil::Local<T> src, UTUTIL_SITE) { ututil::call(site, "SetCmpMask", src); }
template <typename T> void GetCmpMask(ututil::Local<T> dst, UTUTIL_SITE) { ututil::call(site, "GetCmpMask", dst); }

UTUTIL_LANEWISE(Select, (typename T, typename U), BinaryRepeatParams,
                (ututil::Local<T> dst, ututil::Local<U> bits, ututil::Local<T> a, ututil::Local<T> b, SELMODE mode), (dst, bits, a, b, mode))
UTUTIL_LANEWISE(Select, (typename T, typename U), BinaryRepeatParams,
                (ututil::Local<T> dst, ututil::Local<U> bits, ututil::Local<T> a, ututil::Plain<T> b, SELMODE mode), (dst, bits, a, b, mode))
template <typename T, typename U>
void Select(ututil::Local<T> dst, ututil::Local<U> bits, ututil::Local<T> a, ututil::Repeats repeats, const BinaryRepeatParams& params, UTUTIL_SITE) {
    ututil::call(site, "Select", dst, bits, a, repeats, params);
}
template <typename T, SELMODE selMode>
void Select(ututil::Local<T> dst, ututil::Local<T> a, ututil::Local<T> b, ututil::Repeats repeats, const BinaryRepeatParams& params, UTUTIL_SITE) {
    ututil::call(site, "Select", dst, a, b, repeats, params, UTUTIL_OPTION(selMode));
}

struct SelectWithBytesMaskShapeInfo {
    uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
    UTUTIL_RECORD(SelectWithBytesMaskShapeInfo, firstAxis, srcLastAxis, maskLastAxis)
};
#define UTUTIL_SELECT_BY_BYTES(Name, A, B)                                                                       \
    template <typename T, typename U, bool isReuseMask = true>                                                   \
    void Name(ututil::Local<T> dst, ututil::A<T> a, ututil::B<T> b, ututil::Local<U> mask, ututil::Scratch scratch, \
              const SelectWithBytesMaskShapeInfo& shape, UTUTIL_SITE) {                                          \
        ututil::call(site, #Name, dst, a, b, mask, scratch, shape, UTUTIL_OPTION(isReuseMask));                  \
    }
UTUTIL_SELECT_BY_BYTES(Select, Local, Plain)
UTUTIL_SELECT_BY_BYTES(Select, Plain, Local)
UTUTIL_SELECT_BY_BYTES(SelectWithBytesMask, Local, Plain)
UTUTIL_SELECT_BY_BYTES(SelectWithBytesMask, Plain, Local)

}  // namespace AscendC

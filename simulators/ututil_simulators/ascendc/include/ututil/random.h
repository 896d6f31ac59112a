// The library's random numbers, and its dropout.
#pragma once

#include "vector.h"

namespace AscendC {

using PhiloxKey = uint32_t[2];
using PhiloxCounter = uint32_t[4];
struct PhiloxRandomParams {
    uint32_t stride, row, column;
    UTUTIL_RECORD(PhiloxRandomParams, stride, row, column)
};
template <uint16_t rounds = 7, typename T>
void PhiloxRandom(ututil::Local<T> dst, const PhiloxKey& key, const PhiloxCounter& counter, uint16_t count, UTUTIL_SITE) {
    ututil::call(site, "PhiloxRandom", dst, key, counter, count, UTUTIL_OPTION(rounds));
}
template <uint16_t rounds = 7, typename T>
void PhiloxRandom(ututil::Local<T> dst, const PhiloxKey& key, const PhiloxCounter& counter, const PhiloxRandomParams& params, UTUTIL_SITE) {
    ututil::call(site, "PhiloxRandom", dst, key, counter, params, UTUTIL_OPTION(rounds));
}

struct DropOutShapeInfo {
    uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
    UTUTIL_RECORD(DropOutShapeInfo, firstAxis, srcLastAxis, maskLastAxis)
};
template <typename T, bool isInitBitMode = false, uint32_t dropOutMode = 0>
void DropOut(ututil::Local<T> dst, ututil::Local<T> src, ututil::Local<uint8_t> mask, float keep, const DropOutShapeInfo& shape, UTUTIL_SITE) {
    ututil::call(site, "DropOut", dst, src, mask, keep, shape, UTUTIL_OPTION(dropOutMode));
}
template <typename T, bool isInitBitMode = false, uint32_t dropOutMode = 0>
void DropOut(ututil::Local<T> dst, ututil::Local<T> src, ututil::Local<uint8_t> mask, ututil::Scratch scratch, float keep,
             const DropOutShapeInfo& shape, UTUTIL_SITE) {
    ututil::call(site, "DropOut", dst, src, mask, scratch, keep, shape, UTUTIL_OPTION(dropOutMode));
}

}  // namespace AscendC

// Library calls on padded rows that few kernels use.
#pragma once

UTUTIL_OFFER(AscendC, PadParams)
struct PadParams {
    uint16_t leftPad = 0, rightPad = 0;
    int32_t padValue = 0;
    PadParams(uint16_t left = 0, uint16_t right = 0, int32_t value = 0) : leftPad(left), rightPad(right), padValue(value) {}
    UTUTIL_RECORD(PadParams, leftPad, rightPad, padValue)
};
UTUTIL_OFFER(AscendC, UnPadParams)
struct UnPadParams {
    uint16_t leftPad = 0, rightPad = 0;
    UnPadParams(uint16_t left = 0, uint16_t right = 0) : leftPad(left), rightPad(right) {}
};

#define UTUTIL_PAD(scratch_parameter, scratch)                                                                        \
    template <typename T>                                                                                             \
    void Pad(ututil::Local<T> dst, ututil::Local<T> src, const PadParams& params, UTUTIL_SPREAD scratch_parameter     \
             const PadTiling& tiling, UTUTIL_SITE) {                                                                  \
        ututil::call(site, "Pad", dst, src, params, tiling.srcHeight, tiling.srcWidth,                                \
                     UTUTIL_SPREAD scratch ututil::keyword("validWidth", tiling.srcOriWidth));                        \
    }
#define UTUTIL_UNPAD(scratch_parameter, scratch)                                                                      \
    template <typename T>                                                                                             \
    void UnPad(ututil::Local<T> dst, ututil::Local<T> src, const UnPadParams& params, UTUTIL_SPREAD scratch_parameter \
               const UnPadTiling& tiling, UTUTIL_SITE) {                                                              \
        ututil::call(site, "UnPad", dst, src, tiling.srcHeight, tiling.srcWidth,                                      \
                     UTUTIL_SPREAD scratch ututil::keyword("rightPad", params.rightPad));                             \
    }
#define UTUTIL_DEEP_NORM(scratch_parameter, scratch)                                                                  \
    template <typename T, bool isReuseSource = false, bool isBasicBlock = false>                                      \
    void DeepNorm(ututil::Local<T> dst, ututil::Local<T> mean, ututil::Local<T> variance, ututil::Local<T> src,       \
                  ututil::Local<T> gx, ututil::Local<T> beta, ututil::Local<T> gamma, UTUTIL_SPREAD scratch_parameter \
                  ututil::Plain<T> alpha, ututil::Plain<T> epsilon, const DeepNormTiling& tiling, UTUTIL_SITE) {      \
        ututil::call(site, "DeepNorm", dst, mean, variance, src, gx, beta, gamma, alpha, epsilon,                     \
                     UTUTIL_ROWS_OF(tiling), UTUTIL_SPREAD scratch UTUTIL_OPTION(isReuseSource), UTUTIL_OPTION(isBasicBlock)); \
    }
UTUTIL_OFFER(AscendC, Pad) UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_PAD)
UTUTIL_OFFER(AscendC, UnPad) UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_UNPAD)
UTUTIL_OFFER(AscendC, DeepNorm) UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_DEEP_NORM)

// RmsNorm, LayerNorm and Normalize.
#pragma once

#include "kernel_tiling/row_tilings.h"
#include "vector.h"

namespace AscendC {

struct LayerNormPara {
    uint32_t aLength, rLength, rLengthWithPadding;
    UTUTIL_RECORD(LayerNormPara, aLength, rLength, rLengthWithPadding)
};
using NormalizePara = LayerNormPara;
struct LayerNormConfig { bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false, isOutputRstd = true; };
struct NormalizeConfig {
    ReducePattern reducePattern = ReducePattern::AR;
    int32_t aLength = -1;
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false;
};
constexpr LayerNormConfig LNCFG_NORM;
constexpr NormalizeConfig NLCFG_NORM;

// Each of these macros declares a call twice: `scratch_parameter` and `scratch` are empty, or end in a comma.
#define UTUTIL_WITH_AND_WITHOUT_SCRATCH(FORM) FORM((), ()) FORM((ututil::Scratch scratch,), (ututil::keyword("scratch", scratch),))
#define UTUTIL_ROWS_OF(tiling) LayerNormPara{tiling.bLength * tiling.sLength, tiling.originalHLength, tiling.hLength}
#define UTUTIL_AFFINE(config) ututil::keyword("isNoGamma", config.isNoGamma), ututil::keyword("isNoBeta", config.isNoBeta)

#define UTUTIL_NORMS(scratch_parameter, scratch)                                                                              \
    template <typename T, bool isBasicBlock = false>                                                                          \
    void RmsNorm(ututil::Local<T> dst, ututil::Local<T> src, ututil::Local<T> gamma, UTUTIL_SPREAD scratch_parameter          \
                 ututil::Plain<T> epsilon, const RmsNormTiling& tiling, UTUTIL_SITE) {                                        \
        ututil::call(site, "RmsNorm", dst, src, gamma, epsilon, UTUTIL_ROWS_OF(tiling), UTUTIL_SPREAD scratch UTUTIL_OPTION(isBasicBlock)); \
    }                                                                                                                         \
    template <typename T, bool isReuseSource = false>                                                                         \
    void LayerNorm(ututil::Local<T> dst, ututil::Local<T> mean, ututil::Local<T> variance, ututil::Local<T> src,              \
                   ututil::Local<T> gamma, ututil::Local<T> beta, UTUTIL_SPREAD scratch_parameter ututil::Plain<T> epsilon,   \
                   const LayerNormTiling& tiling, UTUTIL_SITE) {                                                              \
        ututil::call(site, "LayerNorm", dst, mean, variance, src, gamma, beta, epsilon, UTUTIL_ROWS_OF(tiling),               \
                     UTUTIL_SPREAD scratch UTUTIL_OPTION(isReuseSource), ututil::keyword("isOutputRstd", false));             \
    }                                                                                                                         \
    template <typename U, typename T, bool isReuseSource = false, const LayerNormConfig& config = LNCFG_NORM>                 \
    void LayerNorm(ututil::Local<T> dst, ututil::Local<float> mean, ututil::Local<float> rstd, ututil::Local<T> src,          \
                   ututil::Local<U> gamma, ututil::Local<U> beta, float epsilon, UTUTIL_SPREAD scratch_parameter              \
                   const LayerNormPara& para, const LayerNormSeparateTiling& tiling, UTUTIL_SITE) {                           \
        static_assert(!config.isOnlyOutput, "LayerNorm does not take isOnlyOutput");                                          \
        UTUTIL_REQUIRE_TILING("LayerNorm", tiling);                                                                           \
        ututil::call(site, "LayerNorm", dst, mean, rstd, src, config.isNoGamma ? src.template ReinterpretCast<U>() : gamma,   \
                     config.isNoBeta ? src.template ReinterpretCast<U>() : beta, epsilon, para,                               \
                     UTUTIL_SPREAD scratch UTUTIL_AFFINE(config), ututil::keyword("isOutputRstd", config.isOutputRstd));      \
    }                                                                                                                         \
    template <typename U, typename T, bool isReuseSource = false, const NormalizeConfig& config = NLCFG_NORM>                 \
    void Normalize(ututil::Local<T> dst, ututil::Local<float> rstd, ututil::Local<float> mean, ututil::Local<float> variance, \
                   ututil::Local<T> src, ututil::Local<U> gamma, ututil::Local<U> beta, UTUTIL_SPREAD scratch_parameter       \
                   float epsilon, const NormalizePara& para, UTUTIL_SITE) {                                                   \
        static_assert(!config.isOnlyOutput && config.reducePattern == ReducePattern::AR, "Normalize does not take this config"); \
        ututil::call(site, "Normalize", dst, rstd, mean, variance, src, config.isNoGamma ? src.template ReinterpretCast<U>() : gamma, \
                     config.isNoBeta ? src.template ReinterpretCast<U>() : beta, epsilon, para,                               \
                     UTUTIL_SPREAD scratch UTUTIL_AFFINE(config));                                                            \
    }
UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_NORMS)

}  // namespace AscendC

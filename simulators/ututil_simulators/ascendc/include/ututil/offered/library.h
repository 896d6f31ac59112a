// Library calls that few kernels use: further normalisations, changes of layout, and quantisation by a policy.
#pragma once

UTUTIL_OFFER(AscendC, WelfordUpdateConfig, WFUPDATE_DEFAULT_CFG, WelfordUpdateParam)
struct WelfordUpdateConfig { bool isInplace = false; };
constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG;
struct WelfordUpdateParam {
    uint32_t rnLength, abLength, abComputeLength;
    float nRec;
    UTUTIL_RECORD(WelfordUpdateParam, rnLength, abLength, abComputeLength, nRec)
};
#define UTUTIL_WELFORD_UPDATE(scratch_parameter, scratch)                                                                      \
    template <typename T, typename U, bool isReuseSource = false, const WelfordUpdateConfig& config = WFUPDATE_DEFAULT_CFG>    \
    void WelfordUpdate(ututil::Local<U> mean, ututil::Local<U> variance, ututil::Local<U> oldMean, ututil::Local<U> oldVariance, \
                       ututil::Local<T> src, UTUTIL_SPREAD scratch_parameter const WelfordUpdateParam& para, UTUTIL_SITE) {    \
        static_assert(std::is_same_v<U, float>, "the means and variances of WelfordUpdate are float");                         \
        ututil::call(site, "WelfordUpdate", mean, variance, oldMean, oldVariance, src, para,                                   \
                     UTUTIL_SPREAD scratch UTUTIL_OPTION(isReuseSource), ututil::keyword("isInplace", config.isInplace));      \
    }
UTUTIL_OFFER(AscendC, WelfordUpdate) UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_WELFORD_UPDATE)

UTUTIL_OFFER(AscendC, WelfordFinalizeConfig, WFFINALIZE_DEFAULT_CFG, WelfordFinalizePara)
struct WelfordFinalizeConfig { bool isCorrection = false; };
constexpr WelfordFinalizeConfig WFFINALIZE_DEFAULT_CFG;
struct WelfordFinalizePara {
    uint32_t rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength;
    float abRec, rRec, rRecWithCorrection;
    UTUTIL_RECORD(WelfordFinalizePara, rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength, abRec, rRec)
};
#define UTUTIL_WELFORD_FINALIZE_FORM(parameters, arguments)                                                                    \
    template <bool isReuseSource = false, const WelfordFinalizeConfig& config = WFFINALIZE_DEFAULT_CFG>                        \
    void WelfordFinalize(ututil::Local<float> mean, ututil::Local<float> variance, ututil::Local<float> means,                 \
                         ututil::Local<float> squares, UTUTIL_SPREAD parameters const WelfordFinalizePara& para, UTUTIL_SITE) { \
        ututil::call(site, "WelfordFinalize", mean, variance, means, squares, para, UTUTIL_SPREAD arguments                    \
                     ututil::keyword("share", config.isCorrection ? para.rRecWithCorrection : para.rRec));                     \
    }
#define UTUTIL_WELFORD_FINALIZE(scratch_parameter, scratch)  \
    UTUTIL_WELFORD_FINALIZE_FORM(scratch_parameter, scratch) \
    UTUTIL_WELFORD_FINALIZE_FORM((ututil::Local<int32_t> counts, UTUTIL_SPREAD scratch_parameter), (UTUTIL_OPTION(counts), UTUTIL_SPREAD scratch))
UTUTIL_OFFER(AscendC, WelfordFinalize) UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_WELFORD_FINALIZE)

#define UTUTIL_NORM_OPERANDS                                                                                                   \
    ututil::Local<T> dst, ututil::Local<T> mean, ututil::Local<T> variance, ututil::Local<T> src, ututil::Local<T> gamma, ututil::Local<T> beta
#define UTUTIL_GROUP_NORM(scratch_parameter, scratch)                                                                          \
    template <typename T, bool isReuseSource = false>                                                                          \
    void GroupNorm(UTUTIL_NORM_OPERANDS, UTUTIL_SPREAD scratch_parameter ututil::Plain<T> epsilon, const GroupNormTiling& tiling, UTUTIL_SITE) { \
        ututil::call(site, "GroupNorm", dst, mean, variance, src, gamma, beta, epsilon, tiling.n, tiling.g, tiling.d, tiling.hw, \
                     tiling.hwAlignSize, UTUTIL_SPREAD scratch UTUTIL_OPTION(isReuseSource));                                  \
    }
#define UTUTIL_BATCH_NORM(scratch_parameter, scratch)                                                                          \
    template <typename T, bool isReuseSource = false, bool isBasicBlock = false>                                               \
    void BatchNorm(UTUTIL_NORM_OPERANDS, UTUTIL_SPREAD scratch_parameter ututil::Plain<T> epsilon, const BatchNormTiling& tiling, UTUTIL_SITE) { \
        ututil::call(site, "BatchNorm", dst, mean, variance, src, gamma, beta, epsilon, tiling.originalBLength,                \
                     UTUTIL_SPREAD scratch ututil::keyword("features", tiling.meanVarSize), UTUTIL_OPTION(isBasicBlock));      \
    }
UTUTIL_OFFER(AscendC, GroupNorm) UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_GROUP_NORM)
UTUTIL_OFFER(AscendC, BatchNorm) UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_BATCH_NORM)

UTUTIL_OFFER(AscendC, LayerNormGradShapeInfo) struct LayerNormGradShapeInfo { DataFormat dataFormat = DataFormat::ND; };
#define UTUTIL_LAYER_NORM_GRAD(scratch_parameter, scratch)                                                                     \
    template <typename T, bool isReuseSource = false>                                                                          \
    void LayerNormGrad(ututil::Local<T> dst, ututil::Local<T> normalized, ututil::Local<T> grad, ututil::Local<T> src,         \
                       ututil::Local<T> variance, ututil::Local<T> mean, ututil::Local<T> gamma, UTUTIL_SPREAD scratch_parameter \
                       ututil::Plain<T> epsilon, const LayerNormGradTiling& tiling, const LayerNormGradShapeInfo& = {}, UTUTIL_SITE) { \
        ututil::call(site, "LayerNormGrad", dst, normalized, grad, src, variance, mean, gamma, epsilon, UTUTIL_ROWS_OF(tiling), \
                     UTUTIL_SPREAD scratch UTUTIL_OPTION(isReuseSource));                                                      \
    }
#define UTUTIL_LAYER_NORM_GRAD_BETA(scratch_parameter, scratch)                                                                \
    template <typename T, bool isReuseSource = false>                                                                          \
    void LayerNormGradBeta(ututil::Local<T> ofGamma, ututil::Local<T> ofBeta, ututil::Local<T> normalized, ututil::Local<T> grad, \
                           UTUTIL_SPREAD scratch_parameter const LayerNormGradBetaTiling& tiling, UTUTIL_SITE) {               \
        ututil::call(site, "LayerNormGradBeta", ofGamma, ofBeta, normalized, grad,                                             \
                     UTUTIL_SPREAD scratch ututil::keyword("para", UTUTIL_ROWS_OF(tiling)));                                   \
    }
UTUTIL_OFFER(AscendC, LayerNormGrad) UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_LAYER_NORM_GRAD)
UTUTIL_OFFER(AscendC, LayerNormGradBeta) UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_LAYER_NORM_GRAD_BETA)

UTUTIL_OFFER(AscendC, SoftMaxParams)
struct SoftMaxParams {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0, loopCnt = 1, splitMeanCnt = 8;
    float alpha = 0.9375;
    UTUTIL_RECORD(SoftMaxParams, srcM, srcK, oriSrcM, oriSrcK, loopCnt, splitMeanCnt, alpha)
};
#define UTUTIL_FLASH_V3(scratch_parameter, scratch)                                                                            \
    template <typename T, typename U, bool isUpdate = false, UTUTIL_SOFTMAX_FLAGS>                                             \
    void SoftmaxFlashV3(ututil::Local<T> dst, ututil::Local<U> mean, ututil::Local<U> sum, ututil::Local<U> max, ututil::Local<T> src, \
                        ututil::Local<T> rescale, ututil::Local<U> oldMean, ututil::Local<U> oldSum, ututil::Local<U> oldMax,  \
                        UTUTIL_SPREAD scratch_parameter const SoftMaxTiling&, const SoftMaxParams& params, UTUTIL_SITE) {      \
        ututil::call(site, "SoftmaxFlashV3", dst, mean, sum, max, src, rescale, oldMean, oldSum, oldMax, params,               \
                     UTUTIL_SPREAD scratch UTUTIL_OPTION(isUpdate));                                                           \
    }
UTUTIL_OFFER(AscendC, SoftmaxFlashV3) UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_FLASH_V3)

#define UTUTIL_TILED_TRANSPOSE(Name, parameters, arguments)                                                                    \
    template <typename T>                                                                                                      \
    void Name(ututil::Local<T> dst, ututil::Local<T> src, UTUTIL_SPREAD parameters TransposeType kind,                         \
              const ConfusionTransposeTiling& t, UTUTIL_SITE) {                                                                \
        uint32_t params[] = {t.param0, t.param1, t.param2, t.param3, t.param4, t.param5, t.param6, t.param7};                  \
        ututil::call(site, "ConfusionTranspose", dst, src, kind, UTUTIL_SPREAD arguments ututil::keyword("params", ututil::list(params, 8))); \
    }
#define UTUTIL_TRANSPOSES(parameters, arguments) \
    UTUTIL_TILED_TRANSPOSE(Transpose, parameters, arguments) UTUTIL_TILED_TRANSPOSE(ConfusionTranspose, parameters, arguments)
UTUTIL_OFFER(AscendC, Transpose, ConfusionTranspose) UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_TRANSPOSES)

UTUTIL_OFFER(AscendC, TransDataConfig) struct TransDataConfig { DataFormat srcFormat, dstFormat; };
UTUTIL_OFFER(AscendC, TransDataParams) template <typename T, typename U> struct TransDataParams { T srcLayout; U dstLayout; };
#define UTUTIL_TRANS_DATA(scratch_parameter, scratch)                                                                          \
    template <const TransDataConfig& config, typename T, typename U, typename S>                                               \
    void TransData(ututil::Local<T> dst, ututil::Local<T> src, UTUTIL_SPREAD scratch_parameter const TransDataParams<U, S>& params, UTUTIL_SITE) { \
        constexpr bool from_plain = config.srcFormat == DataFormat::NCDHW;                                                     \
        constexpr DataFormat other = from_plain ? config.dstFormat : config.srcFormat;                                         \
        static_assert((from_plain || config.dstFormat == DataFormat::NCDHW) && (other == DataFormat::NDC1HWC0 || other == DataFormat::FRACTAL_Z_3D), \
                      "TransData converts between NCDHW and either NDC1HWC0 or FRACTAL_Z_3D");                                 \
        const char* name = other == DataFormat::NDC1HWC0 ? "NDC1HWC0" : "FRACTAL_Z_3D";                                        \
        auto [n, c, d, h, w] = std::get<!from_plain>(std::tie(params.srcLayout, params.dstLayout)).GetShape();                 \
        int64_t shape[] = {int64_t(n), int64_t(c), int64_t(d), int64_t(h), int64_t(w)};                                        \
        ututil::call(site, "TransData", dst, src, from_plain ? name : "NCDHW", from_plain ? "NCDHW" : name,                    \
                     UTUTIL_SPREAD scratch ututil::keyword("shape", ututil::list(shape, 5)));                                  \
    }
UTUTIL_OFFER(AscendC, TransData) UTUTIL_WITH_AND_WITHOUT_SCRATCH(UTUTIL_TRANS_DATA)

#if __NPU_ARCH__ == 3510
#define UTUTIL_POLICY_TYPES(Name, ...)                                                                                         \
    UTUTIL_OFFER(AscendC, Name##Policy) UTUTIL_ENUM(Name##Policy, PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP)               \
    UTUTIL_OFFER(AscendC, Name##Config) struct Name##Config { Name##Policy policy; bool hasOffset = false; __VA_ARGS__ int32_t kDim = 1; }; \
    UTUTIL_OFFER(AscendC, Name##Params) struct Name##Params { uint32_t m, n, groupSize = 0; };
#define UTUTIL_POLICY_FORM(Name, before, after, ...)                                                                           \
    template <const Name##Config& config, typename T, typename U, typename Scale, typename Offset>                             \
    void Name(ututil::Local<T> dst, ututil::Local<U> src, UTUTIL_SPREAD before const Scale& scale, const Offset& offset,       \
              UTUTIL_SPREAD after const Name##Params& params, UTUTIL_SITE) {                                                   \
        const float none = 0;                                                                                                  \
        ututil::call(site, #Name, dst, src, scale, std::get<config.hasOffset>(std::tie(none, offset)), config.policy,          \
                     params.m, params.n, params.groupSize, __VA_ARGS__);                                                       \
    }
#define UTUTIL_POLICY_CALL(Name, before, after, ...) \
    UTUTIL_OFFER(AscendC, Name) UTUTIL_POLICY_FORM(Name, (), (), __VA_ARGS__) UTUTIL_POLICY_FORM(Name, before, after, __VA_ARGS__)
UTUTIL_POLICY_TYPES(Quantize, RoundMode roundMode = RoundMode::CAST_RINT;)
UTUTIL_POLICY_TYPES(Dequantize, )
UTUTIL_POLICY_TYPES(AntiQuantize, )
UTUTIL_POLICY_CALL(Quantize, (ututil::Scratch,), (), config.kDim, config.roundMode)
UTUTIL_POLICY_CALL(Dequantize, (), (ututil::Scratch,), config.kDim)
UTUTIL_POLICY_CALL(AntiQuantize, (), (ututil::Scratch,), config.kDim)
#endif

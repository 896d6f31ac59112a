// The tilings of the calls on rows. The emulator reads only a shape from them, or nothing.
#pragma once

#include <stdint.h>

// U, I, H and F name a field of uint32_t, int32_t, uint16_t and float.
#define UTUTIL_ROW_TILINGS(STRUCT, U, I, H, F)                                                                            \
    STRUCT(RmsNormTiling,                                                                                                 \
           U(bLength) U(sLength) U(hLength) U(originalHLength) F(reciprocalOfHLength) U(mainBshLength) U(mainBsLength)    \
           U(mainBsLengthAlign) U(loopRound) U(inputTailPos) U(tailBshLength) U(tailBsLength))                            \
    STRUCT(LayerNormTiling,                                                                                               \
           U(bLength) U(sLength) U(hLength) U(originalHLength) U(inputXSize) U(meanVarSize) U(numberOfTmpBuf)             \
           U(meanTmpTensorPos) U(meanTmpTensorSize) UTUTIL_LAYER_NORM_STEPS(U) U(bshCurLength) U(bsCurLength)             \
           F(lastDimValueBack))                                                                                           \
    STRUCT(LayerNormSeparateTiling,                                                                                       \
           U(aLength) U(rLength) U(halfAddRepeatTimes) U(rHeadLength) F(k2Rec) F(k2RRec) U(inputXSize) U(meanVarSize)     \
           U(numberOfTmpBuf) UTUTIL_LAYER_NORM_STEPS(U) U(arCurLength) U(aCurLength) F(rValueBack))                       \
    STRUCT(DeepNormTiling,                                                                                                \
           U(bLength) U(sLength) U(hLength) U(originalHLength) U(inputXSize) U(meanVarSize) U(numberOfTmpBuf)             \
           U(meanTmpTensorPos) U(meanTmpTensorSize) UTUTIL_LAYER_NORM_STEPS(U) U(bshCurLength) U(bsCurLength)             \
           F(lastDimValueBack))                                                                                           \
    STRUCT(LayerNormGradTiling,                                                                                           \
           U(stackBufferSize) U(bLength) U(sLength) U(hLength) U(originalHLength) U(oneCalSize) U(nohCalSize) U(loopNum)  \
           U(tailSize) U(nohTailSize) U(tmpTensorBSHPos) U(tmpTensorBSHSize) U(pdVarTensorPos) U(pdVarTensorSize)         \
           U(pdMeanTensorPos) U(pdMeanTensorSize) U(x1TensorPos) U(x1TensorSize) U(x2TensorPos) U(x2TensorSize)           \
           U(x3TensorPos) U(x3TensorSize) U(tmpTensorPos) U(tmpTensorSize) U(tmpTensor1Pos) U(tmpTensor1Size)             \
           U(tmpTensor2Pos) U(tmpTensor2Size) U(lastDimValueBack) U(lastDimValueBackMulTwo))                              \
    STRUCT(LayerNormGradBetaTiling,                                                                                       \
           U(stackBufferSize) U(bLength) U(sLength) U(hLength) U(originalHLength) U(bshLength) U(bsLength) U(oneCalSize)  \
           U(numberOfTmpBuf) U(loopRound) U(inputTailSize) U(inputTailPos) U(bsTailSize) U(bshCurLength) U(bsCurLength)   \
           U(gammaTempTensorPos) U(betaTempTensorPos) U(inputDyTmpTensorPos) U(resForGammaTmpTensorPos) U(reserved))      \
    STRUCT(GroupNormTiling,                                                                                               \
           U(n) U(c) U(hw) U(g) U(d) U(hwAlignSize) U(dhwAlignSize) U(inputXSize) U(meanVarSize) U(numberOfTmpBuf)        \
           U(meanTmpTensorPos) U(meanTmpTensorSize) UTUTIL_LAYER_NORM_STEPS(U) U(bshCurLength) U(bsCurLength) F(factor)   \
           U(smallShape))                                                                                                 \
    STRUCT(BatchNormTiling,                                                                                               \
           U(originalBLength) U(meanVarSize) U(meanTmpTensorPos) U(varianceTmpTensorPos) U(tmpBufSize) U(oneTmpSize)      \
           U(firstTmpStartPos) U(secondTmpStartPos) U(thirdTmpStartPos) U(loopRound) U(inputTailSize) U(inputTailPos)     \
           U(meanVarTailSize) U(meanVarTailPos) U(bshCurLength) U(shCurLength) F(firstDimValueBack) U(castHalfRepStride)  \
           U(shCurLengthBlockNum) U(castHalfOutRepStride))                                                                \
    STRUCT(ConfusionTransposeTiling,                                                                                      \
           U(param0) U(param1) U(param2) U(param3) U(param4) U(param5) U(param6) U(param7) U(param8) U(param9)            \
           U(param10) U(param11) U(param12) U(param13) U(param14) U(param15) U(param16) U(param17))                       \
    STRUCT(PadTiling, U(srcHeight) U(srcWidth) U(srcOriWidth) U(reserved))                                                \
    STRUCT(UnPadTiling, U(srcHeight) U(srcWidth))                                                                         \
    STRUCT(TopkTiling,                                                                                                    \
           I(tmpLocalSize) I(allDataSize) I(innerDataSize) U(sortRepeat) I(mrgSortRepeat) I(kAlignFourBytes)              \
           I(kAlignTwoBytes) I(maskOffset) I(maskVreducev2FourBytes) I(maskVreducev2TwoBytes) I(mrgSortSrc1offset)        \
           I(mrgSortSrc2offset) I(mrgSortSrc3offset) I(mrgSortTwoQueueSrc1Offset) I(mrgFourQueueTailPara1)                \
           I(mrgFourQueueTailPara2) I(srcIndexOffset) U(copyUbToUbBlockCount) I(topkMrgSrc1MaskSizeOffset)                \
           I(topkNSmallSrcIndexOffset) U(vreduceValMask0) U(vreduceValMask1) U(vreduceIdxMask0) U(vreduceIdxMask1)        \
           H(vreducehalfValMask0) H(vreducehalfValMask1) H(vreducehalfValMask2) H(vreducehalfValMask3)                    \
           H(vreducehalfValMask4) H(vreducehalfValMask5) H(vreducehalfValMask6) H(vreducehalfValMask7))
#define UTUTIL_LAYER_NORM_STEPS(U)                                                                                        \
    U(varianceTmpTensorPos) U(varianceTmpTensorSize) U(tmpBufSize) U(oneTmpSize) U(firstTmpStartPos) U(secondTmpStartPos) \
    U(thirdTmpStartPos) U(loopRound) U(inputRoundSize) U(inputTailSize) U(inputTailPos) U(meanVarRoundSize)               \
    U(meanVarTailSize) U(meanVarTailPos)

#define UTUTIL_PLAIN(Name, fields) \
    namespace AscendC::tiling { struct Name { fields }; } \
    using AscendC::tiling::Name;
#define UTUTIL_PLAIN_U(name) uint32_t name = 0;
#define UTUTIL_PLAIN_I(name) int32_t name = 0;
#define UTUTIL_PLAIN_H(name) uint16_t name = 0;
#define UTUTIL_PLAIN_F(name) float name = 0;
UTUTIL_ROW_TILINGS(UTUTIL_PLAIN, UTUTIL_PLAIN_U, UTUTIL_PLAIN_I, UTUTIL_PLAIN_H, UTUTIL_PLAIN_F)

namespace AscendC {
enum class ReducePattern { AR, RA, R };
enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
}  // namespace AscendC

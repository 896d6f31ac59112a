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

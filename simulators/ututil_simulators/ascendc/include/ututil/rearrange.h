// Calls that move elements within UB: copies, gathers, transposes, broadcasts and sorts.
#pragma once

#include "vector.h"

namespace AscendC {

struct CopyRepeatParams {
    ututil::BlockStride dstStride = 1, srcStride = 1, dstRepeatSize = 8, srcRepeatSize = 8;

    constexpr CopyRepeatParams() {}
    constexpr CopyRepeatParams(ututil::BlockStride dstBlock, ututil::BlockStride srcBlock, ututil::BlockStride dstRepeat, ututil::BlockStride srcRepeat)
        : dstStride(dstBlock), srcStride(srcBlock), dstRepeatSize(dstRepeat), srcRepeatSize(srcRepeat) {}
    UTUTIL_RECORD(CopyRepeatParams, dstStride, srcStride, dstRepeatSize, srcRepeatSize)
};
template <typename T, bool isSetMask = true>
void Copy(ututil::Local<T> dst, ututil::Local<T> src, ututil::Mask mask, ututil::Repeats repeats, const CopyRepeatParams& params, UTUTIL_SITE) {
    ututil::call(site, "Copy", dst, src, mask, repeats, params, UTUTIL_OPTION(isSetMask));
}
// Only the 950 has this form, so kernels for other chips write their own. The count's conversion lets theirs win.
template <typename T, bool isSetMask = true> void Copy(ututil::Local<T> dst, ututil::Local<T> src, ututil::Field<uint32_t> count, UTUTIL_SITE) {
    ututil::call(site, "Copy", dst, src, count, UTUTIL_OPTION(isSetMask));
}

#define UTUTIL_BY_OFFSETS(Name, Stride)                                                                                         \
    template <typename T>                                                                                                       \
    void Name(ututil::Local<T> dst, ututil::Local<T> src, ututil::Local<uint32_t> offsets, uint32_t base, uint32_t count, UTUTIL_SITE) { \
        ututil::call(site, #Name, dst, src, offsets, base, count);                                                              \
    }                                                                                                                           \
    template <typename T>                                                                                                       \
    void Name(ututil::Local<T> dst, ututil::Local<T> src, ututil::Local<uint32_t> offsets, uint32_t base, ututil::Mask mask,    \
              ututil::Repeats repeats, Stride stride, UTUTIL_SITE) {                                                            \
        ututil::call(site, #Name, dst, src, offsets, base, mask, repeats, stride);                                              \
    }
UTUTIL_BY_OFFSETS(Gather, ututil::BlockStride)
UTUTIL_BY_OFFSETS(Scatter, ututil::Stride)

struct GatherRepeatParams {
    ututil::Stride dstBlkStride = 1, dstRepStride = 8;

    constexpr GatherRepeatParams() {}
    constexpr GatherRepeatParams(ututil::Stride block, ututil::Stride repeat) : dstBlkStride(block), dstRepStride(repeat) {}
    UTUTIL_RECORD(GatherRepeatParams, dstBlkStride, dstRepStride)
};
template <typename T>
void Gatherb(ututil::Local<T> dst, ututil::Local<T> src, ututil::Local<uint32_t> offsets, ututil::Repeats repeats, const GatherRepeatParams& params, UTUTIL_SITE) {
    ututil::call(site, "Gatherb", dst, src, offsets, repeats, params);
}

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;
struct GatherMaskParams {
    ututil::Stride src0BlockStride = 1;
    ututil::Field<uint16_t> repeatTimes = 0, src0RepeatStride = 8;
    ututil::Stride src1RepeatStride = 8;

    constexpr GatherMaskParams() {}
    constexpr GatherMaskParams(ututil::Stride block, ututil::Field<uint16_t> repeats, ututil::Field<uint16_t> repeat, ututil::Stride pattern)
        : src0BlockStride(block), repeatTimes(repeats), src0RepeatStride(repeat), src1RepeatStride(pattern) {}
    UTUTIL_RECORD(GatherMaskParams, src0BlockStride, repeatTimes, src0RepeatStride, src1RepeatStride)
};
#define UTUTIL_GATHER_MASK(types, Pattern)                                                                                      \
    template <UTUTIL_SPREAD types, GatherMaskMode = defaultGatherMaskMode>                                                      \
    void GatherMask(ututil::Local<T> dst, ututil::Local<T> src, Pattern pattern, bool byCount, uint32_t count,                  \
                    const GatherMaskParams& params, uint64_t& kept, UTUTIL_SITE) {                                              \
        kept = ututil::call<uint64_t>(site, "GatherMask", dst, src, pattern, byCount, count, params);                           \
    }
UTUTIL_GATHER_MASK((typename T), uint8_t)
UTUTIL_GATHER_MASK((typename T, typename U), ututil::Local<U>)
UTUTIL_QUERY(int64_t, GetGatherMaskRemainCount)

UTUTIL_ENUM(TransposeType, TRANSPOSE_TYPE_NONE, TRANSPOSE_NZ2ND_0213, TRANSPOSE_NZ2NZ_0213, TRANSPOSE_NZ2NZ_012_WITH_N,
            TRANSPOSE_NZ2ND_012_WITH_N, TRANSPOSE_NZ2ND_012_WITHOUT_N, TRANSPOSE_NZ2NZ_012_WITHOUT_N, TRANSPOSE_ND2ND_ONLY,
            TRANSPOSE_ND_UB_GM, TRANSPOSE_GRAD_ND_UB_GM, TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW,
            TRANSPOSE_ND2ND_021, TRANSPOSE_ND2ND_102, TRANSPOSE_ND2ND_210, TRANSPOSE_ND2NZ_WITH_INTLV)
struct TransposeParamsExt {
    using Size = ututil::Field<uint16_t>;
    Size nSize = 0, cSize = 0, hSize = 0, wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;

    constexpr TransposeParamsExt() {}
    constexpr TransposeParamsExt(Size n, Size c, Size h, Size w, TransposeType type) : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}
    UTUTIL_RECORD(TransposeParamsExt, nSize, cSize, hSize, wSize, transposeType)
};
template <typename T> void Transpose(ututil::Local<T> dst, ututil::Local<T> src, UTUTIL_SITE) { ututil::call(site, "Transpose", dst, src); }
template <typename T>
void Transpose(ututil::Local<T> dst, ututil::Local<T> src, ututil::Scratch scratch, const TransposeParamsExt& params, UTUTIL_SITE) {
    ututil::call(site, "Transpose", dst, src, scratch, params);
}

struct TransDataTo5HDParams {
    bool dstHighHalf = false, srcHighHalf = false;
    ututil::Repeats repeatTimes = 1;
    ututil::BlockStride dstRepStride = 0, srcRepStride = 0;

    constexpr TransDataTo5HDParams() {}
    constexpr TransDataTo5HDParams(bool dstHigh, bool srcHigh, ututil::Repeats repeats, ututil::BlockStride dstRepeat, ututil::BlockStride srcRepeat)
        : dstHighHalf(dstHigh), srcHighHalf(srcHigh), repeatTimes(repeats), dstRepStride(dstRepeat), srcRepStride(srcRepeat) {}
    UTUTIL_RECORD(TransDataTo5HDParams, dstHighHalf, srcHighHalf, repeatTimes, dstRepStride, srcRepStride)
};
#define UTUTIL_TRANSPOSE_BLOCKS(Blocks, encoded)                                                               \
    template <typename T> void TransDataTo5HD(Blocks dst, Blocks src, const TransDataTo5HDParams& params, UTUTIL_SITE) { \
        auto encode = [](Blocks blocks) { return encoded; };                                                   \
        ututil::call(site, "TransDataTo5HD", encode(dst), encode(src), params, ututil::Type<T>{});             \
    }
UTUTIL_TRANSPOSE_BLOCKS(const LocalTensor<T>*, ututil::list(blocks, 16))
UTUTIL_TRANSPOSE_BLOCKS(const uint64_t*, ututil::list(blocks, 16))
UTUTIL_TRANSPOSE_BLOCKS(ututil::Local<uint64_t>, blocks)

#define UTUTIL_BROADCAST(Name)                                                                                                  \
    template <typename T, int32_t rank, int32_t axis, bool isReuseSource = false>                                               \
    void Name(ututil::Local<T> dst, ututil::Local<T> src, const uint32_t* to, const uint32_t* from, UTUTIL_SITE) {              \
        ututil::call(site, #Name, dst, src, ututil::list(to, rank), ututil::list(from, rank), ututil::keyword("axis", axis));             \
    }                                                                                                                           \
    template <typename T, int32_t rank, int32_t axis, bool isReuseSource = false>                                               \
    void Name(ututil::Local<T> dst, ututil::Local<T> src, const uint32_t* to, const uint32_t* from, ututil::Scratch scratch, UTUTIL_SITE) { \
        ututil::call(site, #Name, dst, src, ututil::list(to, rank), ututil::list(from, rank), scratch, ututil::keyword("axis", axis));    \
    }
UTUTIL_BROADCAST(Broadcast)
UTUTIL_BROADCAST(BroadCast)

constexpr int32_t MRG_SORT_ELEMENT_LEN = 4;
template <typename T>
struct MrgSortSrcList {
    LocalTensor<T> src1, src2, src3, src4;

    MrgSortSrcList() {}
    MrgSortSrcList(ututil::Local<T> a, ututil::Local<T> b, ututil::Local<T> c, ututil::Local<T> d) : src1(a), src2(b), src3(c), src4(d) {}
    // The lists that are not in use may be tensors that were never assigned.
    void ututil_encode() const {
        using namespace ututil;
        put(RECORD), put_text("MrgSortSrcList"), put_text("src1, src2, src3, src4");
        const LocalTensor<T>* lists[] = {&src1, &src2, &src3, &src4};
        for (auto list : lists) list->GetPosition() == static_cast<int>(TPosition::MAX) ? encode(Handle{}) : encode(*list);
    }
};
struct MrgSort4Info {
    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    ututil::Repeats repeatTimes = 1;

    MrgSort4Info() {}
    MrgSort4Info(const uint16_t* lengths, bool suspend, uint16_t valid, ututil::Repeats repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]}, ifExhaustedSuspension(suspend), validBit(valid), repeatTimes(repeats) {}
    UTUTIL_RECORD(MrgSort4Info, elementLengths, ifExhaustedSuspension, validBit, repeatTimes)
};
template <typename T> void Sort32(ututil::Local<T> dst, ututil::Local<T> scores, ututil::Local<uint32_t> indices, ututil::Repeats repeats, UTUTIL_SITE) {
    ututil::call(site, "Sort32", dst, scores, indices, repeats);
}
template <typename T, bool isFullSort>
void Sort(ututil::Local<T> dst, ututil::Local<T> scores, ututil::Local<uint32_t> indices, ututil::Local<T> scratch, ututil::Repeats repeats, UTUTIL_SITE) {
    ututil::call(site, "Sort", dst, scores, indices, scratch, repeats, isFullSort);
}
template <typename T> void Concat(LocalTensor<T>& result, ututil::Local<T> src, ututil::Local<T> scratch, int32_t repeats, UTUTIL_SITE) {
    result = ututil::call<TBuffAddr>(site, "Concat", src, scratch, repeats);
}
template <typename T> void Extract(ututil::Local<T> scores, ututil::Local<uint32_t> indices, ututil::Local<T> records, int32_t repeats, UTUTIL_SITE) {
    ututil::call(site, "Extract", scores, indices, records, repeats);
}
#define UTUTIL_SORTING(Name, parameters, ...) \
    template <typename T> void Name(ututil::Local<T> dst, UTUTIL_SPREAD parameters, UTUTIL_SITE) { ututil::call(site, #Name, dst, __VA_ARGS__); }
UTUTIL_SORTING(MrgSort, (const MrgSortSrcList<T>& lists, const MrgSort4Info& params), lists, params)
UTUTIL_SORTING(MrgSort4, (const MrgSortSrcList<T>& lists, const MrgSort4Info& params), lists, params)
UTUTIL_SORTING(RpSort16, (ututil::Local<T> src, ututil::Repeats repeats), src, repeats)
UTUTIL_SORTING(ProposalConcat, (ututil::Local<T> src, ututil::Repeats repeats, int32_t field), src, repeats, field)
UTUTIL_SORTING(ProposalExtract, (ututil::Local<T> src, ututil::Repeats repeats, int32_t field), src, repeats, field)
template <typename Count> void GetMrgSortResult(Count& a, Count& b, Count& c, Count& d, UTUTIL_SITE) {
    uint64_t counts = ututil::call<uint64_t>(site, "GetMrgSortResult");
    a = uint16_t(counts), b = uint16_t(counts >> 16), c = uint16_t(counts >> 32), d = uint16_t(counts >> 48);
}
template <typename T, bool isExhaustedSuspension = false>
void MrgSort(ututil::Local<T> dst, const MrgSortSrcList<T>& lists, const uint16_t* lengths, uint32_t* taken, uint16_t validBit,
             ututil::Repeats repeats, UTUTIL_SITE) {
    MrgSort(dst, lists, {lengths, isExhaustedSuspension, validBit, repeats}, site);
    if (isExhaustedSuspension) GetMrgSortResult(taken[0], taken[1], taken[2], taken[3], site);
}
// In elements of T, of which a sorted record has 8 bytes' worth, or 8 on the chips that sort region proposals.
template <typename T> constexpr uint32_t GetSortLen(uint32_t records) { return records * (__CCE_AICORE__ > 200 ? 8 / sizeof(T) : 8); }
template <typename T> constexpr uint32_t GetSortOffset(uint32_t record) { return GetSortLen<T>(record); }

}  // namespace AscendC

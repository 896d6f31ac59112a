// What a kernel can ask about its launch, and how it talks to the user.
#pragma once

#include "tensors.h"

namespace ututil {
// A format string that remembers where it was written, since nothing can follow a parameter pack.
struct Format {
    const char* text;
    Site where;
    Format(const char* text, UTUTIL_SITE) : text(text), where(site) {}
};
template <typename... Values> void print(Format format, const Values&... values) { call(format.where, "printf", format.text, values...); }
template <typename... Values> void fail(Format condition, const Values&... values) {
    call(condition.where, "ascendc_assert", false, condition.text, values...);
}
}  // namespace ututil

namespace AscendC {

#define UTUTIL_QUERY(Result, Name) UTUTIL_API Result Name(UTUTIL_SITE) { return ututil::call<Result>(site, #Name); }
UTUTIL_QUERY(int64_t, GetBlockIdx)
UTUTIL_QUERY(int64_t, GetBlockNum)
UTUTIL_QUERY(int64_t, GetSubBlockIdx)
UTUTIL_QUERY(int64_t, GetSubBlockNum)
UTUTIL_QUERY(int64_t, GetTaskRation)
UTUTIL_QUERY(int64_t, GetTaskRatio)
UTUTIL_QUERY(int64_t, GetSystemCycle)
UTUTIL_QUERY(GM_ADDR, GetSysWorkSpacePtr)
UTUTIL_QUERY(void, InitSocState)
UTUTIL_QUERY(void, Trap)

UTUTIL_API GM_ADDR GetUserWorkspace(GM_ADDR, UTUTIL_SITE) { return ututil::call<GM_ADDR>(site, "GetUserWorkspace"); }
// The machine owns the system workspace, so there is nothing to record.
UTUTIL_API void SetSysWorkspace(GM_ADDR) {}
UTUTIL_API void SetSysWorkSpace(GM_ADDR) {}
UTUTIL_API void SetSysWorkspaceForce(GM_ADDR) {}

template <typename T> void InitOutput(const GlobalTensor<T>& dst, uint64_t count, ututil::Plain<T> value = T(0), UTUTIL_SITE) {
    ututil::call(site, "InitOutput", dst, count, value);
}
template <typename T> void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, ututil::Plain<T> value, UTUTIL_SITE) {
    ututil::call(site, "InitGlobalMemory", dst, count, value);
}
template <typename T> void Fill(const GlobalTensor<T>& dst, uint64_t count, ututil::Plain<T> value, UTUTIL_SITE) {
    InitGlobalMemory(dst, count, value, site);
}

template <typename Tensor> void DumpTensor(const Tensor& tensor, uint32_t label, uint32_t count, const ShapeInfo& shape = {}, UTUTIL_SITE) {
    ututil::call(site, "DumpTensor", tensor, label, count, ututil::list(shape.shape, shape.shapeDim));
}
template <typename Tensor> void DumpAccChkPoint(const Tensor& tensor, uint32_t label, uint32_t offset, uint32_t count, UTUTIL_SITE) {
    DumpTensor(tensor[offset], label, count, {}, site);
}

template <typename... Values> void ututil_printf(ututil::Format format, const Values&... values) { ututil::print(format, values...); }

}  // namespace AscendC

using AscendC::GetSysWorkSpacePtr;
using AscendC::ututil_printf;
namespace std { using AscendC::ututil_printf; }

// A macro, so that the bare name never means the C library's; that one is declared first, under its own name.
#include <cstdio>
#define printf ututil_printf
#define PRINTF ututil_printf
#define ascendc_assert(holds, ...) ((holds) ? void() : ::ututil::fail(#holds, ##__VA_ARGS__))
#undef assert
#define assert ascendc_assert
// These do nothing on the chip.
#define ASCENDC_ASSERT(...)
#define ASSERT(...)
#define ASSERT_MSG(...)
#define KERNEL_LOG(...)

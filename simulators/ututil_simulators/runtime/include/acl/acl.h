// The part of AscendCL's runtime that the emulator has.
//
// A new call is a line at the end of this file, and a function of the same name in calls.py.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int aclError;
typedef uint16_t aclFloat16;
typedef void *aclrtStream, *aclrtEvent, *aclrtContext;

static const int ACL_SUCCESS = 0, ACL_ERROR_NONE = 0, ACL_ERROR_INVALID_PARAM = 100000, ACL_ERROR_UNINITIALIZE = 100001,
                 ACL_ERROR_REPEAT_INITIALIZE = 100002, ACL_ERROR_BAD_ALLOC = 200000, ACL_ERROR_INTERNAL_ERROR = 500000,
                 ACL_ERROR_FAILURE = 500001;
#define ACL_ERROR_RT_PARAM_INVALID 107000
#define ACL_EVENT_SYNC 0x1u
#define ACL_EVENT_CAPTURE_STREAM_PROGRESS 0x2u
#define ACL_EVENT_TIME_LINE 0x8u
#define ACL_STREAM_FAST_LAUNCH 0x1u
#define ACL_STREAM_FAST_SYNC 0x2u

typedef enum {
    ACL_DT_UNDEFINED = -1, ACL_FLOAT, ACL_FLOAT16, ACL_INT8, ACL_INT32, ACL_UINT8, ACL_INT16 = 6, ACL_UINT16,
    ACL_UINT32, ACL_INT64, ACL_UINT64, ACL_DOUBLE, ACL_BOOL, ACL_STRING, ACL_COMPLEX64 = 16, ACL_COMPLEX128,
    ACL_BF16 = 27, ACL_INT4 = 29, ACL_UINT1, ACL_COMPLEX32 = 33, ACL_HIFLOAT8, ACL_FLOAT8_E5M2, ACL_FLOAT8_E4M3FN,
    ACL_FLOAT8_E8M0, ACL_FLOAT6_E3M2, ACL_FLOAT6_E2M3, ACL_FLOAT4_E2M1, ACL_FLOAT4_E1M2
} aclDataType;
typedef enum {
    ACL_FORMAT_UNDEFINED = -1, ACL_FORMAT_NCHW, ACL_FORMAT_NHWC, ACL_FORMAT_ND, ACL_FORMAT_NC1HWC0,
    ACL_FORMAT_FRACTAL_Z, ACL_FORMAT_NC1HWC0_C04 = 12, ACL_FORMAT_HWCN = 16, ACL_FORMAT_NDHWC = 27,
    ACL_FORMAT_FRACTAL_NZ = 29, ACL_FORMAT_NCDHW, ACL_FORMAT_NDC1HWC0 = 32, ACL_FRACTAL_Z_3D, ACL_FORMAT_NC = 35,
    ACL_FORMAT_NCL = 47, ACL_FORMAT_FRACTAL_NZ_C0_16 = 50, ACL_FORMAT_FRACTAL_NZ_C0_32
} aclFormat;
typedef enum aclrtMemMallocPolicy {
    ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEM_MALLOC_HUGE_ONLY, ACL_MEM_MALLOC_NORMAL_ONLY, ACL_MEM_MALLOC_HUGE_FIRST_P2P,
    ACL_MEM_MALLOC_HUGE_ONLY_P2P, ACL_MEM_MALLOC_NORMAL_ONLY_P2P, ACL_MEM_TYPE_LOW_BAND_WIDTH = 0x100,
    ACL_MEM_TYPE_HIGH_BAND_WIDTH = 0x1000
} aclrtMemMallocPolicy;
typedef enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST, ACL_MEMCPY_DEVICE_TO_DEVICE,
    ACL_MEMCPY_DEFAULT
} aclrtMemcpyKind;
typedef enum aclrtRunMode { ACL_DEVICE, ACL_HOST } aclrtRunMode;
typedef enum { ACL_RT_THREAD_LEVEL } aclrtLastErrLevel;
typedef enum { ACL_STREAM_STATUS_COMPLETE, ACL_STREAM_STATUS_NOT_READY } aclrtStreamStatus;
typedef enum { ACL_EVENT_RECORDED_STATUS_NOT_READY, ACL_EVENT_RECORDED_STATUS_COMPLETE } aclrtEventRecordedStatus;
typedef enum {
    ACL_DEV_ATTR_AICORE_CORE_NUM = 101, ACL_DEV_ATTR_CUBE_CORE_NUM, ACL_DEV_ATTR_VECTOR_CORE_NUM = 201,
    ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE = 204, ACL_DEV_ATTR_LOCAL_MEM_PER_VECTOR_CORE = 204, ACL_DEV_ATTR_NPU_ARCH = 601
} aclrtDevAttr;
typedef enum { ACL_DEVICE_INFO_AI_CORE_NUM, ACL_DEVICE_INFO_VECTOR_CORE_NUM } aclDeviceInfo;
typedef enum { ACL_RT_DEV_RES_CUBE_CORE, ACL_RT_DEV_RES_VECTOR_CORE } aclrtDevResLimitType;
typedef enum { ACL_OPT_DETERMINISTIC, ACL_OPT_ENABLE_DEBUG_KERNEL, ACL_OPT_STRONG_CONSISTENCY } aclSysParamOpt;

// These are answered in client.cpp.
extern "C" {
const char* aclGetRecentErrMsg();
const char* aclrtGetSocName();
size_t aclDataTypeSize(aclDataType type);
float aclFloat16ToFloat(aclFloat16 value);
aclFloat16 aclFloatToFloat16(float value);
}

// client.cpp gives this another meaning, to define them.
#ifndef UTUTIL_ACL
#define UTUTIL_ACL(name, parameters, ...) extern "C" aclError name parameters;
#endif
UTUTIL_ACL(aclInit, (const char*))
UTUTIL_ACL(aclFinalize, ())
UTUTIL_ACL(aclrtSetDevice, (int32_t device), device)
UTUTIL_ACL(aclrtResetDevice, (int32_t))
UTUTIL_ACL(aclrtResetDeviceForce, (int32_t))
UTUTIL_ACL(aclrtGetDevice, (int32_t* device), device)
UTUTIL_ACL(aclrtGetDeviceCount, (uint32_t* count), count)
UTUTIL_ACL(aclrtGetRunMode, (aclrtRunMode* mode), mode)
UTUTIL_ACL(aclrtGetDeviceInfo, (uint32_t, aclrtDevAttr attribute, int64_t* value), attribute, value)
UTUTIL_ACL(aclGetDeviceCapability, (uint32_t, aclDeviceInfo info, int64_t* value), info, value)
UTUTIL_ACL(aclrtGetResInCurrentThread, (aclrtDevResLimitType type, uint32_t* value), type, value)
UTUTIL_ACL(aclrtGetSysParamOpt, (aclSysParamOpt option, int64_t* value), option, value)
UTUTIL_ACL(aclrtCtxGetSysParamOpt, (aclSysParamOpt option, int64_t* value), option, value)
UTUTIL_ACL(aclrtGetLastError, (aclrtLastErrLevel))
UTUTIL_ACL(aclrtPeekAtLastError, (aclrtLastErrLevel))
UTUTIL_ACL(aclrtCreateContext, (aclrtContext* context, int32_t device), context, device)
UTUTIL_ACL(aclrtDestroyContext, (aclrtContext))
UTUTIL_ACL(aclrtSetCurrentContext, (aclrtContext))
UTUTIL_ACL(aclrtGetCurrentContext, (aclrtContext* context), context)

UTUTIL_ACL(aclrtMalloc, (void** pointer, size_t size, aclrtMemMallocPolicy), pointer, size)
UTUTIL_ACL(aclrtMallocAlign32, (void** pointer, size_t size, aclrtMemMallocPolicy), pointer, size)
UTUTIL_ACL(aclrtFree, (void* pointer), pointer)
UTUTIL_ACL(aclrtMallocHost, (void** pointer, size_t size), pointer, size)
UTUTIL_ACL(aclrtFreeHost, (void* pointer), pointer)
UTUTIL_ACL(aclrtMemcpy, (void* to, size_t room, const void* from, size_t size, aclrtMemcpyKind), to, room, from, size)
UTUTIL_ACL(aclrtMemcpyAsync, (void* to, size_t room, const void* from, size_t size, aclrtMemcpyKind, aclrtStream stream),
           to, room, from, size, stream)
UTUTIL_ACL(aclrtMemcpy2d, (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                           aclrtMemcpyKind), to, to_pitch, from, from_pitch, width, height)
UTUTIL_ACL(aclrtMemcpy2dAsync, (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                                size_t height, aclrtMemcpyKind, aclrtStream stream),
           to, to_pitch, from, from_pitch, width, height, stream)
UTUTIL_ACL(aclrtMemset, (void* to, size_t room, int32_t value, size_t size), to, room, value, size)
UTUTIL_ACL(aclrtMemsetAsync, (void* to, size_t room, int32_t value, size_t size, aclrtStream stream),
           to, room, value, size, stream)

UTUTIL_ACL(aclrtCreateStream, (aclrtStream* stream), stream)
UTUTIL_ACL(aclrtCreateStreamWithConfig, (aclrtStream* stream, uint32_t, uint32_t), stream)
UTUTIL_ACL(aclrtDestroyStream, (aclrtStream stream), stream)
UTUTIL_ACL(aclrtDestroyStreamForce, (aclrtStream stream), stream)
UTUTIL_ACL(aclrtSynchronizeStream, (aclrtStream stream), stream)
UTUTIL_ACL(aclrtSynchronizeStreamWithTimeout, (aclrtStream stream, int32_t), stream)
UTUTIL_ACL(aclrtStreamQuery, (aclrtStream stream, aclrtStreamStatus* status), stream, status)
UTUTIL_ACL(aclrtSynchronizeDevice, ())
UTUTIL_ACL(aclrtSynchronizeDeviceWithTimeout, (int32_t))
UTUTIL_ACL(aclrtCreateEvent, (aclrtEvent* event), event)
UTUTIL_ACL(aclrtCreateEventWithFlag, (aclrtEvent* event, uint32_t), event)
UTUTIL_ACL(aclrtCreateEventExWithFlag, (aclrtEvent* event, uint32_t), event)
UTUTIL_ACL(aclrtDestroyEvent, (aclrtEvent event), event)
UTUTIL_ACL(aclrtRecordEvent, (aclrtEvent event, aclrtStream stream), event, stream)
UTUTIL_ACL(aclrtResetEvent, (aclrtEvent event, aclrtStream), event)
UTUTIL_ACL(aclrtStreamWaitEvent, (aclrtStream stream, aclrtEvent event), stream, event)
UTUTIL_ACL(aclrtSynchronizeEvent, (aclrtEvent event), event)
UTUTIL_ACL(aclrtSynchronizeEventWithTimeout, (aclrtEvent event, int32_t), event)
UTUTIL_ACL(aclrtQueryEventStatus, (aclrtEvent event, aclrtEventRecordedStatus* status), event, status)
UTUTIL_ACL(aclrtEventElapsedTime, (float* milliseconds, aclrtEvent start, aclrtEvent end), milliseconds, start, end)

// The log and check macros of CANN's operator libraries.
#pragma once
#include "base/err_msg.h"
#include "op_common/op_host/util/shape_util.h"
#include "ututil/log_levels.h"

#include <sys/syscall.h>
#include <unistd.h>

constexpr int32_t OP_MODULE_ID = 63;
#ifndef OP_SUBMOD_NAME
#define OP_SUBMOD_NAME "OPS_BASE"
#endif

namespace Ops::Base {
inline uint64_t GetTid() { return syscall(SYS_gettid); }
inline const char* GetSafeStr(const char* text) { return text; }
inline const char* GetSafeStr(const std::string& text) { return text.c_str(); }
inline const char* GetOpInfo(const char* name) { return name ? name : "nil"; }
inline const std::string& GetOpInfo(const std::string& name) { return name; }
inline std::string GetOpInfo(const gert::ExtendedKernelContext* context) { return context ? context->GetNodeType() : "nil"; }
}  // namespace Ops::Base

#define OP_LOGD(...) ((void)0)
#define OP_LOGI(...) ((void)0)
#define OP_LOGW(...) ((void)0)
#define OP_EVENT(...) ((void)0)
#define OP_LOGE(...) ::ututil::LogOpError(__FILE__, __LINE__, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT(...) ::ututil::LogOpError(__FILE__, __LINE__, __VA_ARGS__)
#define OP_LOGE_LIBOPAPI_REPORT(...) ::ututil::LogOpError(__FILE__, __LINE__, __VA_ARGS__)
#define D_OP_LOGE(...) ::ututil::LogOpError(__FILE__, __LINE__, __VA_ARGS__)
#define D_OP_LOGW(...) ((void)0)
#define D_OP_LOGI(...) ((void)0)
#define D_OP_LOGD(...) ((void)0)
#define OpLogSub(...) ((void)0)
#define OpLogErrSub(module, level, ...) ::ututil::LogOpError(__FILE__, __LINE__, __VA_ARGS__)

#define OP_CHECK_IF(condition, log, leave) \
    do {                                   \
        if (condition) {                   \
            log;                           \
            leave;                         \
        }                                  \
    } while (0)
#define OP_TILING_CHECK OP_CHECK_IF
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is nullptr", #pointer), return ge::GRAPH_FAILED)

#ifndef unlikely
#define unlikely(condition) (condition)
#define likely(condition) (condition)
#endif

#define UTUTIL_INVALID(what, joint, op, name, given, rest)                                         \
    OP_LOGE(op, "invalid " what " of %s: %s" joint "%s", ::ututil::Text(name), ::ututil::Text(given), \
            ::ututil::Text(rest))
#define OP_LOGE_FOR_INVALID_VALUE(...) UTUTIL_INVALID("value", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) UTUTIL_INVALID("value", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON OP_LOGE_FOR_INVALID_VALUE_WITH_REASON
#define OP_LOGE_FOR_INVALID_DTYPE(...) UTUTIL_INVALID("dtype", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) UTUTIL_INVALID("dtype", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON
#define OP_LOGE_FOR_INVALID_FORMAT(...) UTUTIL_INVALID("format", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) UTUTIL_INVALID("format", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON
#define OP_LOGE_FOR_INVALID_SHAPE(...) UTUTIL_INVALID("shape", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) UTUTIL_INVALID("shape", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) UTUTIL_INVALID("rank", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) UTUTIL_INVALID("rank", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) UTUTIL_INVALID("size", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) UTUTIL_INVALID("size", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON
#define OP_LOGE_FOR_INVALID_TENSORNUM(...) UTUTIL_INVALID("tensor count", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM_WITH_REASON(...) UTUTIL_INVALID("tensor count", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON OP_LOGE_FOR_INVALID_TENSORNUM_WITH_REASON
#define OP_LOGE_FOR_INVALID_LISTSIZE(...) UTUTIL_INVALID("length", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(...) UTUTIL_INVALID("stride", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON(...) UTUTIL_INVALID("length", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(op, name, reason) UTUTIL_INVALID("argument", "", op, name, reason, "")
#define OP_LOGE_FOR_INVALID_GRAPH_NODE(node, reason) UTUTIL_INVALID("graph node", "", node, node, reason, "")
#define OP_LOGE_FOR_INVALID_CONFIG(op, file, ...) UTUTIL_INVALID("setting", ", expected ", op, __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(op, file, ...) UTUTIL_INVALID("setting", ". ", op, __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIGS_WITH_REASON OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON
#define OP_LOGE_FOR_FILE_PATH(op, file, reason) OP_LOGE(op, "%s: %s", ::ututil::Text(file), ::ututil::Text(reason))
#define OP_LOGE_FOR_FILE_OPEN OP_LOGE_FOR_FILE_PATH
#define OP_LOGE_FOR_FILE_PARSE OP_LOGE_FOR_FILE_PATH
#define OP_LOGE_WITH_INVALID_ATTR_SIZE OP_LOGE_FOR_INVALID_LISTSIZE
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE OP_LOGE_FOR_INVALID_SHAPE
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE OP_LOGE_FOR_INVALID_SHAPESIZE
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT OP_LOGE_FOR_INVALID_FORMAT
#define OP_LOGE_WITH_INVALID_ATTR OP_LOGE_FOR_INVALID_VALUE
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE OP_LOGE_FOR_INVALID_DTYPE
#define OP_LOGE_WITH_INVALID_INPUT(op, name) OP_LOGE(op, "input %s is missing", ::ututil::Text(name))

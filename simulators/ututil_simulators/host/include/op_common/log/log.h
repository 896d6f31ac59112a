// The log and check macros of CANN's operator libraries.
#pragma once
#include "base/err_msg.h"
#include "op_common/op_host/util/shape_util.h"

#define OP_LOGD(...) ((void)0)
#define OP_LOGI(...) ((void)0)
#define OP_LOGW(...) ((void)0)
#define OP_EVENT(...) ((void)0)
#define OP_LOGE(...) ::ututil::LogOpError(__FILE__, __LINE__, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT OP_LOGE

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
#define OP_LOGE_WITH_INVALID_ATTR OP_LOGE_FOR_INVALID_VALUE
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE OP_LOGE_FOR_INVALID_DTYPE
#define OP_LOGE_WITH_INVALID_INPUT(op, name) OP_LOGE(op, "input %s is missing", ::ututil::Text(name))

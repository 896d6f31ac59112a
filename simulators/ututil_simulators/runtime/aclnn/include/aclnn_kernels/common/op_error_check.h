// The checks that aclnn functions make of their arguments.
#pragma once

#include "ututil/opdev.h"

const int32_t NCHW_N_DIM = 0, NCHW_C_DIM = 1, NHWC_N_DIM = 0, NHWC_C_DIM = 3;

#define UTUTIL_DEMAND(condition, leave, ...) OP_CHECK(condition, OP_LOGE(0, __VA_ARGS__), leave)
#define UTUTIL_TEXT(value) op::ToString(value).GetString()

template <class T> bool IsNullptr(const T* argument, const char* name)
{
    UTUTIL_DEMAND(argument, return true, "%s is null", name);
    return false;
}

inline bool CheckDims(const aclTensor* tensor)
{
    for (int64_t size : op::ToShapeVector(tensor->GetViewShape()))
        UTUTIL_DEMAND(size <= INT32_MAX, return false, "a dimension of %ld does not fit 32 bits", size);
    return true;
}

#define UTUTIL_SAME_SHAPE(tensor, shape, unless, leave)                                             \
    UTUTIL_DEMAND((tensor)->GetViewShape() == (shape) || (unless), leave, "%s has the shape %s, and must have %s", #tensor, \
                  UTUTIL_TEXT((tensor)->GetViewShape()), UTUTIL_TEXT(shape))
#define OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(tensor, shape, leave) UTUTIL_SAME_SHAPE(tensor, shape, false, leave)
#define OP_CHECK_SHAPE_NOT_EQUAL(one, other, leave) UTUTIL_SAME_SHAPE(one, (other)->GetViewShape(), false, leave)
#define OP_CHECK_SHAPE_AND_SCALAR_EQUAL(one, other, leave) \
    UTUTIL_SAME_SHAPE(one, (other)->GetViewShape(), (one)->Numel() == 1 && (other)->Numel() == 1, leave)

inline bool CheckReduceOutShape(const aclTensor* result, const aclTensor* out)
{
    OP_CHECK_SHAPE_AND_SCALAR_EQUAL(out, result, return false);
    return true;
}

inline bool CheckNCDimValid(const aclTensor* self, const aclTensor* out)
{
    op::Format format = self->GetStorageFormat();
    UTUTIL_DEMAND(format == ge::FORMAT_NCHW || format == ge::FORMAT_NHWC, return false, "the format is not NCHW or NHWC");
    for (int axis : {0, format == ge::FORMAT_NCHW ? NCHW_C_DIM : NHWC_C_DIM})
        UTUTIL_DEMAND(self->view[axis] == out->view[axis], return false, "the input and the output differ in N or C");
    return true;
}

#define OP_CHECK_NULL(argument, leave)     \
    if ((argument) == nullptr) {           \
        OP_LOGE(0, "%s is null", #argument); \
        leave;                             \
    }
#define OP_CHECK_COMM_INPUT(size, executor) \
    CHECK_COND(size && executor, ACLNN_ERR_PARAM_NULLPTR, "the pointer for the workspace's size or the executor is null")
#define OP_CHECK_DTYPE_NOT_SUPPORT(tensor, allowed, leave)                                            \
    UTUTIL_DEMAND(CheckType((tensor)->GetDataType(), allowed), leave, "%s is %s, and may be %s", #tensor, \
                  UTUTIL_TEXT((tensor)->GetDataType()), UTUTIL_TEXT(allowed))
#define OP_CHECK_DTYPE_NOT_MATCH(tensor, type, leave)                                          \
    UTUTIL_DEMAND((tensor)->GetDataType() == (type), leave, "%s is %s, and must be %s", #tensor, \
                  UTUTIL_TEXT((tensor)->GetDataType()), UTUTIL_TEXT(type))
#define OP_CHECK_DTYPE_NOT_SAME(one, other, leave) OP_CHECK_DTYPE_NOT_MATCH(one, (other)->GetDataType(), leave)
#define OP_CHECK_RESULT_DTYPE_CAST_FAILED(from, to, leave) \
    UTUTIL_DEMAND(op::CanCast(from, to), leave, "a result of %s cannot be cast to %s", UTUTIL_TEXT(from), UTUTIL_TEXT(to))

#define UTUTIL_BROADCASTS(fits, tensor, shape, leave)                                            \
    UTUTIL_DEMAND(fits, leave, "%s has the shape %s, which does not broadcast with %s", #tensor, \
                  UTUTIL_TEXT((tensor)->GetViewShape()), UTUTIL_TEXT(shape))
#define OP_CHECK_BROADCAST_WITH_SHAPE(tensor, shape, leave) \
    UTUTIL_BROADCASTS(op::CheckBroadcastShape((tensor)->GetViewShape(), shape), tensor, shape, leave)
#define OP_CHECK_BROADCAST(one, other, leave) OP_CHECK_BROADCAST_WITH_SHAPE(one, (other)->GetViewShape(), leave)
#define OP_CHECK_BROADCAST_AND_INFER_SHAPE(one, other, both, leave) \
    UTUTIL_BROADCASTS(op::BroadcastInferShape((one)->view, (other)->view, both), one, (other)->view, leave)

#define UTUTIL_RANK(tensor, relation, words, rank, leave)                                                              \
    UTUTIL_DEMAND((tensor)->view.GetDimNum() relation size_t(rank), leave, "%s has %zu dimensions, and must have " words "%zu", \
                  #tensor, (tensor)->view.GetDimNum(), size_t(rank))
#define OP_CHECK_WRONG_DIMENSION(tensor, rank, leave) UTUTIL_RANK(tensor, ==, "", rank, leave)
#define OP_CHECK_MAX_DIM(tensor, rank, leave) UTUTIL_RANK(tensor, <=, "at most ", rank, leave)
#define OP_CHECK_MIN_DIM(tensor, rank, leave) UTUTIL_RANK(tensor, >=, "at least ", rank, leave)
#define OP_CHECK_TENSORLIST_SIZE_EQUAL(one, other, leave) \
    UTUTIL_DEMAND((one)->Size() == (other)->Size(), leave, "%s and %s differ in length", #one, #other)
#define OP_CHECK_ADD_TO_LAUNCHER_LIST_AICORE(failed, leave, ...) UTUTIL_DEMAND(!(failed), leave, __VA_ARGS__)
#define OP_CHECK_INFERSHAPE OP_CHECK_ADD_TO_LAUNCHER_LIST_AICORE

#pragma once
#include "aclnn/aclnn_base.h"
#include "aclnn_util.h"

extern "C" {
// out = x1 + alpha * x2, in out's dtype. x2 is broadcast.
ACLNN_API aclnnStatus aclnnScaledAddGetWorkspaceSize(const aclTensor* x1, const aclTensor* x2, double alpha, aclTensor* out,
                                                     uint64_t* workspaceSize, aclOpExecutor** executor);
ACLNN_API aclnnStatus aclnnScaledAdd(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream);

// out = self, transposed by `order`, + 2 * value.
ACLNN_API aclnnStatus aclnnShiftGetWorkspaceSize(const aclTensor* self, const aclIntArray* order, const aclScalar* value,
                                                 aclTensor* out, uint64_t* workspaceSize, aclOpExecutor** executor);
ACLNN_API aclnnStatus aclnnShift(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream);
}

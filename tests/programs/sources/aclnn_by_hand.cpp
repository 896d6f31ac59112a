// An op_api/ for the scaled_add example. Some values of alpha choose a fault.
#include "aclnn_by_hand.h"
#include "aclnn_kernels/cast.h"
#include "aclnn_kernels/common/op_error_check.h"
#include "level0/fill.h"
#include "opdev/make_op_executor.h"

using namespace op;

namespace l0op {
OP_TYPE_REGISTER(ScaledAdd);
const aclTensor* Elsewhere(const aclTensor* x, aclOpExecutor* executor);

static const aclTensor* ScaledAdd(const aclTensor* x1, const aclTensor* x2, float alpha, aclOpExecutor* executor) {
    auto y = executor->AllocTensor(x1->GetViewShape(), x1->GetDataType());
    auto status = ADD_TO_LAUNCHER_LIST_AICORE(ScaledAdd, OP_INPUT(x1, x2), OP_OUTPUT(y), OP_ATTR(alpha));
    return status == ACLNN_SUCCESS ? y : nullptr;
}
}  // namespace l0op

static const std::initializer_list<DataType> ALLOWED = {DataType::DT_FLOAT, DataType::DT_FLOAT16, DataType::DT_INT8};

static aclnnStatus Finish(const aclTensor* sum, aclTensor* out, UniqueExecutor& made, uint64_t* size, aclOpExecutor** executor) {
    CHECK_RET(sum && l0op::ViewCopy(l0op::Cast(sum, out->GetDataType(), made.get()), out, made.get()), ACLNN_ERR_INNER_NULLPTR);
    *size = made->GetWorkspaceSize();
    made.ReleaseTo(executor);
    return ACLNN_SUCCESS;
}

aclnnStatus aclnnScaledAddGetWorkspaceSize(const aclTensor* x1, const aclTensor* x2, double alpha, aclTensor* out,
                                           uint64_t* workspaceSize, aclOpExecutor** executor) {
    L2_DFX_PHASE_1(aclnnScaledAdd, DFX_IN(x1, x2, alpha), DFX_OUT(out));
    OP_CHECK_NULL(x2, return ACLNN_ERR_PARAM_NULLPTR);
    OP_CHECK_DTYPE_NOT_SUPPORT(x1, ALLOWED, return ACLNN_ERR_PARAM_INVALID);
    auto made = CREATE_EXECUTOR();
    if (alpha == 99) x1 = l0op::Elsewhere(x1, made.get());
    if (alpha != 7) x1 = l0op::Contiguous(x1, made.get());
    auto type = PromoteType(x1->GetDataType(), x2->GetDataType());
    auto sizes = ToShapeVector(x1->GetViewShape());
    x2 = l0op::BroadcastTo(l0op::Contiguous(x2, made.get()), made->AllocIntArray(sizes.data(), sizes.size()), made.get());
    auto sum = l0op::ScaledAdd(l0op::Cast(x1, type, made.get()), l0op::Cast(x2, type, made.get()), alpha, made.get());
    return Finish(sum, out, made, workspaceSize, executor);
}

aclnnStatus aclnnShiftGetWorkspaceSize(const aclTensor* self, const aclIntArray* order, const aclScalar* value, aclTensor* out,
                                       uint64_t* workspaceSize, aclOpExecutor** executor) {
    auto made = CREATE_EXECUTOR();
    self = l0op::Transpose(l0op::Contiguous(self, made.get()), order, made.get());
    int64_t count = self->Numel();
    auto shape = made->AllocIntArray(&count, 1);
    auto filled = l0op::Fill(nullptr, made->ConvertToTensor(value, self->GetDataType()), shape, made.get());
    return Finish(l0op::ScaledAdd(l0op::Reshape(self, {-1}, made.get()), filled, 2, made.get()), out, made, workspaceSize, executor);
}

aclnnStatus aclnnScaledAdd(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream) {
    return CommonOpExecutorRun(workspace, size, executor, stream);
}

aclnnStatus aclnnShift(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream) {
    return CommonOpExecutorRun(workspace, size, executor, stream);
}

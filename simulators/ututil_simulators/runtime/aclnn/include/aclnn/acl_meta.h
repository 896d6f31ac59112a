// What a caller of aclnn functions makes their arguments with.
#pragma once

#include <acl/acl.h>

struct aclOpExecutor;
struct aclTensor;
struct aclScalar;
struct aclIntArray;
struct aclFloatArray;
struct aclBoolArray;
struct aclTensorList;
struct aclScalarList;
typedef int32_t aclnnStatus;
constexpr aclnnStatus OK = 0;

#define ACLNN_META
#define ACLNN_API __attribute__((visibility("default")))
#define ACL_FUNC_VISIBILITY
#define ACLNN_SUCCESS 0
#define ACLNN_ERR_PARAM_NULLPTR 161001
#define ACLNN_ERR_PARAM_INVALID 161002
#define ACLNN_ERR_RUNTIME_ERROR 361001
#define ACLNN_ERR_INNER 561000
#define ACLNN_ERR_INNER_INFERSHAPE_ERROR 561001
#define ACLNN_ERR_INNER_TILING_ERROR 561002
#define ACLNN_ERR_INNER_FIND_KERNEL_ERROR 561003
#define ACLNN_ERR_INNER_CREATE_EXECUTOR 561101
#define ACLNN_ERR_INNER_NOT_TRANS_EXECUTOR 561102
#define ACLNN_ERR_INNER_NULLPTR 561103
#define ACLNN_ERR_INNER_WRONG_ATTR_INFO_SIZE 561104
#define ACLNN_ERR_INNER_INVALID_IMPL_MODE 561106
#define ACLNN_ERR_INNER_ATTR_NUM_OUT_OF_BOUND 561114
#define ACLNN_ERR_INNER_STATIC_WORKSPACE_INVALID 561118
#define ACLNN_ERR_INNER_STATIC_BLOCK_DIM_INVALID 561119

extern "C" {
aclnnStatus aclnnInit(const char* config);
aclnnStatus aclnnFinalize();

aclTensor* aclCreateTensor(const int64_t* view, uint64_t rank, aclDataType type, const int64_t* strides, int64_t offset,
                           aclFormat format, const int64_t* storage, uint64_t storage_rank, void* data);
aclScalar* aclCreateScalar(void* value, aclDataType type);
aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t count);
aclFloatArray* aclCreateFloatArray(const float* values, uint64_t count);
aclBoolArray* aclCreateBoolArray(const bool* values, uint64_t count);
aclTensorList* aclCreateTensorList(const aclTensor* const* tensors, uint64_t count);
aclScalarList* aclCreateScalarList(const aclScalar* const* scalars, uint64_t count);

aclnnStatus aclDestroyTensor(const aclTensor*);
aclnnStatus aclDestroyScalar(const aclScalar*);
aclnnStatus aclDestroyIntArray(const aclIntArray*);
aclnnStatus aclDestroyFloatArray(const aclFloatArray*);
aclnnStatus aclDestroyBoolArray(const aclBoolArray*);
aclnnStatus aclDestroyTensorList(const aclTensorList*);
aclnnStatus aclDestroyScalarList(const aclScalarList*);

aclnnStatus aclGetViewShape(const aclTensor*, int64_t** sizes, uint64_t* rank);
aclnnStatus aclGetStorageShape(const aclTensor*, int64_t** sizes, uint64_t* rank);
aclnnStatus aclGetViewStrides(const aclTensor*, int64_t** strides, uint64_t* rank);
aclnnStatus aclGetViewOffset(const aclTensor*, int64_t* offset);
aclnnStatus aclGetFormat(const aclTensor*, aclFormat* format);
aclnnStatus aclGetDataType(const aclTensor*, aclDataType* type);
aclnnStatus aclGetIntArraySize(const aclIntArray*, uint64_t* count);
aclnnStatus aclGetFloatArraySize(const aclFloatArray*, uint64_t* count);
aclnnStatus aclGetBoolArraySize(const aclBoolArray*, uint64_t* count);
aclnnStatus aclGetTensorListSize(const aclTensorList*, uint64_t* count);
aclnnStatus aclGetScalarListSize(const aclScalarList*, uint64_t* count);
aclnnStatus aclGetRawTensorAddr(const aclTensor*, void** data);
aclnnStatus aclSetRawTensorAddr(aclTensor*, void* data);

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor*);
aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor*);
aclnnStatus aclSetTensorAddr(aclOpExecutor*, size_t index, aclTensor*, void* data);
aclnnStatus aclSetInputTensorAddr(aclOpExecutor*, size_t index, aclTensor*, void* data);
aclnnStatus aclSetOutputTensorAddr(aclOpExecutor*, size_t index, aclTensor*, void* data);
}

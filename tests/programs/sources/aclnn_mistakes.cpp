// Calls the generated functions of the scaled_add example, and makes the mistake that its argument names.
#include <string>

#include "acl/acl.h"
#include "aclnnop/aclnn_scaled_add.h"

aclTensor* Make(int64_t count, aclDataType type, int64_t stride = 1, bool filled = true) {
    void* memory;
    int64_t room = count * stride;
    aclrtMalloc(&memory, 4 * room, ACL_MEM_MALLOC_HUGE_FIRST);
    if (filled) aclrtMemset(memory, 4 * room, 0, 4 * room);
    return aclCreateTensor(&count, 1, type, &stride, 0, ACL_FORMAT_ND, &room, 1, memory);
}

int main(int, char** words) {
    std::string mistake = words[1];
    aclTensor *x = Make(40, ACL_FLOAT, 2, mistake != "unfilled"), *y = Make(40, ACL_FLOAT);
    uint64_t size;
    aclOpExecutor* executor;
    for (aclTensor* other : {(aclTensor*)nullptr, Make(40, ACL_INT32), Make(41, ACL_FLOAT), x})
        printf("%d ", aclnnScaledAddGetWorkspaceSize(x, other, 1, y, &size, &executor));
    void *workspace, *result;
    aclrtMalloc(&workspace, mistake == "short" ? size - 1 : size, ACL_MEM_MALLOC_HUGE_FIRST);
    aclnnScaledAdd(workspace, size, executor, nullptr);
    if (mistake == "twice") aclnnScaledAdd(workspace, size, executor, nullptr);
    if (mistake != "early") aclrtSynchronizeDevice();
    float values[40];
    aclGetRawTensorAddr(y, &result);
    aclrtMemcpy(values, sizeof values, result, sizeof values, ACL_MEMCPY_DEVICE_TO_HOST);
}

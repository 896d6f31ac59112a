// Calls the aclnn functions that are generated from the OpDef: y = x + 0.5 * (the transpose of x).
#include <cmath>
#include <cstdio>
#include <vector>

#include "acl/acl.h"
#include "aclnn_scaled_add.h"

#define CHECK(call)                                          \
    if (int status = (call)) {                               \
        printf("%s failed with %d\n", #call, status);        \
        return 1;                                            \
    }

int main() {
    const int64_t side = 50, shape[] = {side, side}, byRows[] = {side, 1}, byColumns[] = {1, side};
    std::vector<float> x(side * side), y(x.size());
    const size_t bytes = x.size() * sizeof(float);
    for (size_t i = 0; i < x.size(); i++) x[i] = i % 97;

    aclrtStream stream;
    void *xDevice, *yDevice, *workspace = nullptr;
    CHECK(aclInit(nullptr));
    CHECK(aclrtSetDevice(0));
    CHECK(aclrtCreateStream(&stream));
    CHECK(aclrtMalloc(&xDevice, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclrtMalloc(&yDevice, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclrtMemcpy(xDevice, bytes, x.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    aclTensor* plain = aclCreateTensor(shape, 2, ACL_FLOAT, byRows, 0, ACL_FORMAT_ND, shape, 2, xDevice);
    aclTensor* transposed = aclCreateTensor(shape, 2, ACL_FLOAT, byColumns, 0, ACL_FORMAT_ND, shape, 2, xDevice);
    aclTensor* out = aclCreateTensor(shape, 2, ACL_FLOAT, byRows, 0, ACL_FORMAT_ND, shape, 2, yDevice);

    uint64_t size;
    aclOpExecutor* executor;
    CHECK(aclnnScaledAddGetWorkspaceSize(plain, transposed, 0.5, out, &size, &executor));
    if (size) CHECK(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclnnScaledAdd(workspace, size, executor, stream));
    CHECK(aclrtSynchronizeStream(stream));
    CHECK(aclrtMemcpy(y.data(), bytes, yDevice, bytes, ACL_MEMCPY_DEVICE_TO_HOST));

    int right = 0;
    for (int i = 0; i < side * side; i++) right += std::fabs(y[i] - x[i] - 0.5f * x[i % side * side + i / side]) < 1e-4f;
    printf("%d of %zu passed\n", right, y.size());

    for (aclTensor* tensor : {plain, transposed, out}) aclDestroyTensor(tensor);
    for (void* memory : {xDevice, yDevice, workspace})
        if (memory) aclrtFree(memory);
    aclrtDestroyStream(stream);
    aclrtResetDevice(0);
    aclFinalize();
    return right != side * side;
}

// More of helpers.cpp, for projects that have no level0/ headers of their own.
#pragma once

#include "opdev.h"

namespace l0op {
const aclTensor* BroadcastTo(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor);
const aclTensor* BroadcastTo(const aclTensor* x, const aclTensor* y, const aclTensor* shape, aclOpExecutor* executor);
const aclTensor* Fill(const aclTensor* sizes, const aclTensor* value, const aclIntArray* shape, aclOpExecutor* executor);
const aclTensor* SqueezeNd(const aclTensor* x, const aclIntArray* axes, aclOpExecutor* executor);
const aclTensor* SqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor);
const aclTensor* UnsqueezeNd(const aclTensor* x, const aclIntArray* axes, aclOpExecutor* executor);
const aclTensor* UnsqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor);
}  // namespace l0op

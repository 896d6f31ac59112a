// aclnn's status codes. A tiling function that returns one gives its refusal that code.
#pragma once

using aclnnStatus = int32_t;
#define ACLNN_SUCCESS 0
#define ACLNN_ERR_PARAM_NULLPTR 161001
#define ACLNN_ERR_PARAM_INVALID 161002

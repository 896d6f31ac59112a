// What a tiling function may ask of AscendCL's runtime.
#pragma once

typedef int aclError;
static const int ACL_SUCCESS = 0, ACL_ERROR_FAILURE = 500001;

// No package of CANN is installed, so an operator takes its path for the oldest release.
inline aclError aclsysGetVersionNum(const char*, int32_t*) { return ACL_ERROR_FAILURE; }

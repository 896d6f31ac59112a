// Error reports. Their text becomes the message of a refusal.
#pragma once

#define REPORT_INNER_ERR_MSG(code, ...) ::ututil::LogOpError(__FILE__, __LINE__, code, __VA_ARGS__)
#define REPORT_USER_DEFINED_ERR_MSG REPORT_INNER_ERR_MSG
#define REPORT_INNER_ERROR REPORT_INNER_ERR_MSG
#define REPORT_CALL_ERROR REPORT_INNER_ERR_MSG
// These only fill in the fields of a message that CANN keeps; the operators log the same in words.
#define REPORT_PREDEFINED_ERR_MSG(...) ((void)0)
#define REPORT_INPUT_ERROR(...) ((void)0)
#define REPORT_ENV_ERROR(...) ((void)0)

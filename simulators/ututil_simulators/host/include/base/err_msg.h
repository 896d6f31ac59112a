#pragma once

#define REPORT_INNER_ERR_MSG(code, ...) ::ututil::LogOpError(__FILE__, __LINE__, code, __VA_ARGS__)
#define REPORT_INNER_ERROR REPORT_INNER_ERR_MSG
#define REPORT_CALL_ERROR REPORT_INNER_ERR_MSG

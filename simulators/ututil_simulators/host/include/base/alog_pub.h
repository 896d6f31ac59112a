// CANN's system log, under the log macros that some repositories define for themselves.
#pragma once

enum { DLOG_DEBUG, DLOG_INFO, DLOG_WARN, DLOG_ERROR, DLOG_NULL, DLOG_EVENT = 16 };
enum { DLOG_TYPE_DEBUG, DLOG_TYPE_RUN };
enum { OP = 63 };
#define MSG_LENGTH 1024

inline int AlogCheckDebugLevel(int module, int level) { return level == DLOG_ERROR; }
#define AlogRecord(module, type, level, ...) ::ututil::LogOpError(__FILE__, __LINE__, level, __VA_ARGS__)

// The builds of those repositories pass these on the command line.
#ifndef OPS_UTILS_LOG_SUB_MOD_NAME
#define OPS_UTILS_LOG_SUB_MOD_NAME "OP_TILING"
#define OPS_UTILS_LOG_PACKAGE_TYPE ""
#endif

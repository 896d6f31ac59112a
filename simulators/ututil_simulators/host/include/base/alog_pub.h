// CANN's system log, under the log macros that some repositories define for themselves.
#pragma once

#include "ututil/log_levels.h"

enum { DLOG_TYPE_DEBUG, DLOG_TYPE_RUN };
#define MSG_LENGTH 1024

inline int AlogCheckDebugLevel(int module, int level) { return level == DLOG_ERROR; }
#define dlog_error(...) ::ututil::LogOpError(__FILE__, __LINE__, __VA_ARGS__)
#define dlog_warn(...) ((void)0)
#define dlog_info(...) ((void)0)
#define dlog_debug(...) ((void)0)
#define dlog_event(...) ((void)0)
#define Dlog DlogRecord
#define DlogSub(module, part, ...) DlogRecord(module, __VA_ARGS__)
#define AlogRecord(module, type, level, ...) ::ututil::LogOpError(__FILE__, __LINE__, level, __VA_ARGS__)

// The builds of those repositories pass these on the command line.
#ifndef OPS_UTILS_LOG_SUB_MOD_NAME
#define OPS_UTILS_LOG_SUB_MOD_NAME "OP_TILING"
#define OPS_UTILS_LOG_PACKAGE_TYPE ""
#endif

// The 950's register API, N-dimensional copy and locks. Other chips never parse them.
#pragma once

#include "mutex.h"
#include "nd_copy.h"
#include "reg_compute.h"
#include "reg_memory.h"

// What only the 950 has: the register API and the N-dimensional copy. Other chips never parse it.
#pragma once

#include "nd_copy.h"
#include "reg_compute.h"
#include "reg_memory.h"

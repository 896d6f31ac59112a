// The host side of Ascend C's high-level calls.
#pragma once

#include "tiling/matmul_tiling.h"
#include "tiling/softmax_tiling.h"
#include "tiling/row_tilings.h"
#include "tiling/scratch_sizes.h"

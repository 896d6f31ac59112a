// The host side of Ascend C's high-level calls.
#pragma once

#include "tiling/matmul_tiling.h"

// Kernels get the same rounding division from CANN's operator base library as host code does.
#pragma once

#include <cmath>

#include "../../../host/include/op_common/op_host/util/math_util.h"

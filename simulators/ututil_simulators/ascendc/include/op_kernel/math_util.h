// Kernels get the same rounding division from CANN's operator base library as host code does.
#pragma once

#include <cmath>

#include "ututil_division.h"

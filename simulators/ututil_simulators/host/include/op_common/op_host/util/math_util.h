// Arithmetic from CANN's operator base library.
#pragma once
#include "op_common/log/log.h"
#include "ututil_division.h"

namespace Ops::Base {
template <class T> bool IsFloatEqual(T a, T b) { return std::fabs(a - b) <= std::numeric_limits<T>::epsilon(); }
}  // namespace Ops::Base

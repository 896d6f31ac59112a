// Stands in for atvoss's tiling headers where that library is absent. Many operators include them only for
// what comes with them.
#pragma once
#include "op_common/op_host/tiling_base_class.h"

namespace Ops::Base {
inline bool IsSameElewiseShape(const gert::Shape& a, const gert::Shape& b) { return EnsureNotScalar(a) == EnsureNotScalar(b); }
}  // namespace Ops::Base

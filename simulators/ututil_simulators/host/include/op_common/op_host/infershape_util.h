// The libraries' stock shape inference. A case states its outputs, so none of it runs.
#pragma once
#include "op_common/log/log.h"

namespace Ops::Base {
UTUTIL_NEVER_RUN ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);
UTUTIL_NEVER_RUN ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context);
}  // namespace Ops::Base

// The libraries' stock shape inference. The bodies are in runtime/base_library.cpp.
#pragma once
#include "op_common/log/log.h"

namespace Ops::Base {
ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context);  // of the first two inputs
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs);
bool BroadcastShape(const gert::Shape* a, const gert::Shape* b, gert::Shape* result);
bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result);
}  // namespace Ops::Base

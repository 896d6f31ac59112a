// The libraries' stock shape inference for reductions.
#pragma once
#include "op_common/log/log.h"

namespace Ops::Base {
ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context);  // over the axes in input 1; attribute 0 keeps them

ge::graphStatus ReduceAxes(const gert::Shape& shape, const std::vector<int64_t>& axes, bool keep, gert::Shape* result);
template <class T> ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* shape, const T* axes, int32_t count, gert::Shape* result)
{
    return ReduceAxes(*shape, {axes, axes + count}, true, result);
}
template <class T> ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* shape, const T* axes, int32_t count, gert::Shape* result)
{
    return ReduceAxes(*shape, {axes, axes + count}, false, result);
}
template <class T>
ge::graphStatus ReduceDims(const gert::Shape* shape, const gert::Tensor* axes, int32_t count, bool keep, gert::Shape* result)
{
    return ReduceAxes(*shape, {axes->GetData<T>(), axes->GetData<T>() + count}, keep, result);
}
}  // namespace Ops::Base

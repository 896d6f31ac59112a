// Reads the values of an integer input that the operator declares a dependence on.
#pragma once
#include "op_common/log/log.h"

namespace Ops::Base {
using namespace ge;

template <class Stored, class T> bool GetValueToInteger(const gert::Tensor* tensor, T& value)
{
    return tensor->GetData<Stored>() && (value = static_cast<T>(*tensor->GetData<Stored>()), true);
}

template <class T> bool GetValueToShape(const gert::Tensor* tensor, gert::Shape& shape)
{
    if (!tensor->GetData<T>()) return false;  // not a constant
    shape.SetScalar();
    for (int64_t i = 0; i < tensor->GetShapeSize(); ++i) shape.AppendDim(tensor->GetData<T>()[i]);
    return true;
}

template <class Context> bool GetConstIntToShape(const Context* context, int64_t input, gert::Shape& shape)
{
    const gert::Tensor* tensor = context->GetInputTensor(input);
    switch (tensor ? tensor->GetDataType() : ge::DT_UNDEFINED) {
        case ge::DT_INT32: return GetValueToShape<int32_t>(tensor, shape);
        case ge::DT_UINT32: return GetValueToShape<uint32_t>(tensor, shape);
        case ge::DT_INT64:
        case ge::DT_UINT64: return GetValueToShape<int64_t>(tensor, shape);
        default: return false;
    }
}

template <class Context, class T> bool GetConstInt(const Context* context, int64_t input, T& value)
{
    gert::Shape values;
    if (!GetConstIntToShape(context, input, values) || values.IsScalar()) return false;
    value = static_cast<T>(values[0]);
    return true;
}
}  // namespace Ops::Base

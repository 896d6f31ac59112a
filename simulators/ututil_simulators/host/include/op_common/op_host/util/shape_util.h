#pragma once
#include "op_common/op_host/util/opbase_export.h"

namespace Ops::Base {
std::string ToString(const gert::Shape& shape);
std::string ToString(const std::vector<const gert::Shape*>& shapes);
inline std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }

template <class Rank, class Axis> bool CheckAxisBounds(Rank rank, Axis axis)
{
    return rank == 0 ? axis == 0 : int64_t(axis) >= -int64_t(rank) && int64_t(axis) < int64_t(rank);
}

inline bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }
inline void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }

inline bool IsUnknownShape(const gert::Shape& shape)
{
    for (size_t i = 0; i < shape.GetDimNum(); ++i)
        if (shape[i] == ge::UNKNOWN_DIM) return true;
    return false;
}

inline void SetUnknownShape(int64_t rank, gert::Shape& shape)
{
    shape.SetScalar();
    while (rank-- > 0) shape.AppendDim(ge::UNKNOWN_DIM);
}
}  // namespace Ops::Base

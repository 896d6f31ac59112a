#pragma once
#include "op_common/log/log.h"
#include "op_common/op_host/util/math_util.h"
#include "op_common/op_host/util/platform_util.h"

namespace Ops::Base {
inline bool IsRegbaseSocVersion(const gert::TilingContext* context) { return UtutilPlatformOf(context).GetCurNpuArch() == NpuArch::DAV_3510; }
inline bool IsRegbaseSocVersion(const gert::TilingParseContext* context) { return UtutilPlatformOf(context).GetCurNpuArch() == NpuArch::DAV_3510; }

const gert::Shape& EnsureNotScalar(const gert::Shape& shape);  // atvoss defines it too
}  // namespace Ops::Base

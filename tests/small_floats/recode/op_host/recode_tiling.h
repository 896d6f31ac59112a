#pragma once
#include "register/tilingdata_base.h"
namespace optiling {
BEGIN_TILING_DATA_DEF(RecodeTiling)
TILING_DATA_FIELD_DEF(uint32_t, count);
TILING_DATA_FIELD_DEF(uint32_t, mirror);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Recode, RecodeTiling)
}

// Declarations that only a kernel which names them gets; offers.py chooses. Each offer runs up to the next,
// stands in the namespace that it gives, and may use earlier ones.
#pragma once

#define UTUTIL_OFFER(space, ...) ututil_offers #space #__VA_ARGS__
#define UTUTIL_CONSTANT(Type, NAME, ...) UTUTIL_OFFER(AscendC, NAME) constexpr Type NAME = __VA_ARGS__;

#include "offered/constants.h"
#include "offered/debugging.h"
#include "offered/helpers.h"
#include "offered/library.h"
#include "offered/padded_rows.h"
#include "offered/pools.h"
#include "offered/scalar_unit.h"
#include "offered/vector.h"
#if __NPU_ARCH__ == 3510
#include "offered/registers.h"
#endif
#include "offered/c_api/types.h"
#ifdef UTUTIL_C_API
#include "offered/c_api/common.h"
#if __NPU_ARCH__ == 3510
#include "offered/c_api/loops.h"
#include "offered/c_api/registers.h"
#else
#include "offered/c_api/vector.h"
#endif
#ifdef UTUTIL_CUBE
#include "offered/c_api/cube.h"
#endif
#endif

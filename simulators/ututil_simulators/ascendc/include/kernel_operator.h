// Ascend C for the emulator. These headers hold types and forward calls to the NumPy machine;
// they do no tensor arithmetic.
#pragma once

#include "ututil/language.h"
#include "ututil/bridge.h"
#include "ututil/tensors.h"
#include "ututil/queues.h"
#include "ututil/sync.h"
#include "ututil/cores.h"
#include "ututil/system.h"
#include "ututil/tiling.h"
#include "ututil/scalar.h"
#include "ututil/tensor_list.h"
#include "ututil/copies.h"
#include "ututil/vector.h"
#include "ututil/compare.h"
#include "ututil/reduce.h"
#include "ututil/functions.h"
#include "ututil/rearrange.h"
#include "ututil/softmax.h"
#include "ututil/normalization.h"
#include "ututil/scans.h"
#include "ututil/quantization.h"
#include "ututil/random.h"
#include "ututil/intrinsics.h"
#include "ututil/control.h"
#include "ututil/ub_variables.h"
#if __NPU_ARCH__ == 3510
#include "ututil/ascend950.h"
#include "ututil/reg.h"
#ifdef UTUTIL_SIMT
#include "ututil/simt.h"
#endif
#endif
#ifdef UTUTIL_CUBE
#include "ututil/cube.h"
#endif

// Comes before every host source, precompiled where the compiler allows. It holds what CANN's
// registration headers bring with them, so operators that lean on indirect includes compile too.
// Function bodies that use containers are in ../runtime/, which is compiled once.
#pragma once
#define UTUTIL_HOST 1

#include <algorithm>
#include <array>
#include <atomic>
#include <cinttypes>
#include <cmath>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

// Not <climits> and <cfloat>: CANN does not bring them, and operators declare an INT_MAX of their own.

using std::map;
using std::string;
using std::vector;

#include "ututil/json.h"
#include "ututil/log.h"
#include "ututil/types.h"
#include "ututil/graph_node.h"
#include "ututil/tensor.h"
#include "ututil/platform.h"
#include "ututil/context.h"
#include "ututil/tiling_data.h"
#include "ututil/op_def.h"
#include "ututil/op_impl.h"
#include "ututil/securec.h"

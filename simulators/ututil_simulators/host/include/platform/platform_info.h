// Its classes are in ututil/platform.h. Host code also relies on it for these names.
#pragma once

using std::map;
using std::string;
using std::vector;

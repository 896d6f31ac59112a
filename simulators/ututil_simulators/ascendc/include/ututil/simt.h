// The 950's SIMT API. It is compiled only for a kernel that names some of it.
#pragma once

#include "simt/constants.h"
#include "simt/groups.h"
#include "simt/math.h"
#include "simt/small_floats.h"

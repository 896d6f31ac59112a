// Comes before every source of a test.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "builders.h"

namespace ututil {
int CountAssertion();  // returns 0
}

// GoogleTest tells of failed assertions only. Every kind of assertion begins with this macro.
#undef GTEST_AMBIGUOUS_ELSE_BLOCKER_
#define GTEST_AMBIGUOUS_ELSE_BLOCKER_ switch (::ututil::CountAssertion()) case 0: default:

// Comes before every source of a test.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "builders.h"

namespace ututil {
// Counted at its end, since its operands may launch the kernel.
struct Assertion {
    ~Assertion();
};
}  // namespace ututil

// GoogleTest tells of failed assertions only. Every kind of assertion begins with this macro.
#undef GTEST_AMBIGUOUS_ELSE_BLOCKER_
#define GTEST_AMBIGUOUS_ELSE_BLOCKER_ switch (::ututil::Assertion ututil_assertion; 0) case 0: default:

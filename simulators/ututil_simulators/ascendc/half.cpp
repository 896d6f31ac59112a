// Conversions that clang calls for a scalar half on x86. Only the newest system libraries have them.
#include "include/ututil/language.h"

#if defined(__clang__) && defined(__x86_64__) && defined(__FLT16_MAX__)
namespace {
union Half {
    _Float16 native;
    ututil::Float16<5> soft;
};
_Float16 rounded(double value) { return Half{.soft = value}.native; }
}  // namespace

extern "C" {
float __extendhfsf2(_Float16 value) { return Half{value}.soft; }
double __extendhfdf2(_Float16 value) { return __extendhfsf2(value); }
_Float16 __truncsfhf2(float value) { return rounded(value); }
_Float16 __truncdfhf2(double value) { return rounded(value); }
}
#endif

// The library's elementwise functions. Each may be given a scratch tensor, and a count.
#pragma once

#include "vector.h"

#define UTUTIL_FUNCTION_FORM(Name, parameters, arguments)                              \
    template <typename T, bool isReuseSource = false, const auto&... config>           \
    void Name(ututil::Local<T> dst, UTUTIL_SPREAD parameters, UTUTIL_SITE) {           \
        ututil::call(site, #Name, dst, UTUTIL_SPREAD arguments, UTUTIL_FUNCTION_OPTIONS); \
    }
#define UTUTIL_FUNCTION_OPTIONS UTUTIL_OPTION(isReuseSource)
#define UTUTIL_FUNCTION(Name, parameters, arguments)                                                                      \
    UTUTIL_FUNCTION_FORM(Name, parameters, arguments)                                                                     \
    UTUTIL_FUNCTION_FORM(Name, (UTUTIL_SPREAD parameters, uint32_t count), (UTUTIL_SPREAD arguments, count))              \
    UTUTIL_FUNCTION_FORM(Name, (UTUTIL_SPREAD parameters, ututil::Scratch scratch), (UTUTIL_SPREAD arguments, scratch))   \
    UTUTIL_FUNCTION_FORM(Name, (UTUTIL_SPREAD parameters, ututil::Scratch scratch, uint32_t count), (UTUTIL_SPREAD arguments, scratch, count))
#define UTUTIL_FUNCTION1(Name) UTUTIL_ADDRESSABLE(Name) UTUTIL_FUNCTION(Name, (ututil::Local<T> src), (src))
#define UTUTIL_FUNCTION2(Name) UTUTIL_ADDRESSABLE(Name) UTUTIL_FUNCTION(Name, (ututil::Local<T> a, ututil::Local<T> b), (a, b))

namespace AscendC {

UTUTIL_FUNCTION1(Log)
UTUTIL_FUNCTION1(Log2)
UTUTIL_FUNCTION1(Log10)
UTUTIL_FUNCTION1(Sin)
UTUTIL_FUNCTION1(Cos)
UTUTIL_FUNCTION1(Tan)
UTUTIL_FUNCTION1(Asin)
UTUTIL_FUNCTION1(Acos)
UTUTIL_FUNCTION1(Atan)
UTUTIL_FUNCTION1(Sinh)
UTUTIL_FUNCTION1(Cosh)
UTUTIL_FUNCTION1(Asinh)
UTUTIL_FUNCTION1(Acosh)
UTUTIL_FUNCTION1(Atanh)
UTUTIL_FUNCTION1(Erfc)
UTUTIL_FUNCTION1(Lgamma)
UTUTIL_FUNCTION1(Sign)
UTUTIL_FUNCTION1(Floor)
UTUTIL_FUNCTION1(Ceil)
UTUTIL_FUNCTION1(Round)
UTUTIL_FUNCTION1(Trunc)
UTUTIL_FUNCTION1(Frac)
UTUTIL_FUNCTION1(Sigmoid)
UTUTIL_FUNCTION1(Silu)
UTUTIL_FUNCTION2(Hypot)
UTUTIL_FUNCTION2(Xor)
UTUTIL_FUNCTION2(GeGLU)
UTUTIL_FUNCTION2(ReGlu)
UTUTIL_FUNCTION(SwiGLU, (ututil::Local<T> a, ututil::Local<T> b, float beta), (a, b, beta))
UTUTIL_FUNCTION_FORM(Swish, (ututil::Local<T> src, uint32_t count, ututil::Plain<T> beta), (src, count, beta))
#define UTUTIL_CLAMP(Name)                                                                                   \
    UTUTIL_FUNCTION_FORM(Name, (ututil::Local<T> src, ututil::Plain<T> bound, uint32_t count), (src, bound, count)) \
    UTUTIL_FUNCTION_FORM(Name, (ututil::Local<T> src, ututil::Scratch scratch, ututil::Plain<T> bound, uint32_t count), (src, scratch, bound, count))
UTUTIL_CLAMP(ClampMax)
UTUTIL_CLAMP(ClampMin)

// On the 950 these may be given a config that picks a more exact algorithm than the first.
#undef UTUTIL_FUNCTION_OPTIONS
#define UTUTIL_FUNCTION_OPTIONS ututil::keyword("exact", (false || ... || static_cast<bool>(config.algo)))
UTUTIL_FUNCTION1(Tanh)
UTUTIL_FUNCTION1(Erf)
UTUTIL_FUNCTION2(Fmod)
UTUTIL_FUNCTION2(Power)
UTUTIL_FUNCTION(Power, (ututil::Local<T> a, ututil::Plain<T> b), (a, b))
UTUTIL_FUNCTION(Power, (ututil::Plain<T> a, ututil::Local<T> b), (a, b))
#undef UTUTIL_FUNCTION_OPTIONS
#define UTUTIL_FUNCTION_OPTIONS UTUTIL_OPTION(isReuseSource)

#define UTUTIL_GELU_FORM(Name, parameters, ...)                                            \
    template <typename T, bool highPrecision = false, bool highPerformance = false>        \
    void Name(ututil::Local<T> dst, UTUTIL_SPREAD parameters, uint32_t count, UTUTIL_SITE) { \
        ututil::call(site, #Name, dst, __VA_ARGS__, count, UTUTIL_OPTION(highPrecision), UTUTIL_OPTION(highPerformance)); \
    }
#define UTUTIL_GELU(Name)                                \
    UTUTIL_ADDRESSABLE(Name)                             \
    UTUTIL_GELU_FORM(Name, (ututil::Local<T> src), src)  \
    UTUTIL_GELU_FORM(Name, (ututil::Local<T> src, ututil::Scratch scratch), src, scratch)
UTUTIL_GELU(Gelu)
UTUTIL_GELU(FasterGelu)
UTUTIL_GELU(FasterGeluV2)

template <typename T, uint8_t terms, bool isReuseSource = false>
void Exp(ututil::Local<T> dst, ututil::Local<T> src, ututil::Scratch scratch, uint32_t count, UTUTIL_SITE) {
    terms ? ututil::call(site, "ExpSeries", dst, src, scratch, count, UTUTIL_OPTION(isReuseSource), UTUTIL_OPTION(terms)) : Exp(dst, src, count, site);
}
template <typename T, uint8_t terms, bool isReuseSource>
void Exp(ututil::Local<T> dst, ututil::Local<T> src, uint32_t count, UTUTIL_SITE) {
    terms ? ututil::call(site, "ExpSeries", dst, src, count, UTUTIL_OPTION(isReuseSource), UTUTIL_OPTION(terms)) : Exp(dst, src, count, site);
}

}  // namespace AscendC

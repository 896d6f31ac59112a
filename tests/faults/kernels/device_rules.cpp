// A line that ends in a severity and some words must get that finding. No other line may get one.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernel_operator.h"
using namespace AscendC;

int Count() { return 3; }
template <typename T> inline T Twice(T value) { return 2 * value; }
constexpr int Halved(int value) { return value / 2; }
constexpr double SCALE = 0.5;
double OnlyOnHost(unsigned n) { return std::exp((double)n) + Count(); }
template <typename T> __aicore__ inline float NeverUsed(T n) { return std::exp((double)n) + Count(); }

struct Plain {
    uint32_t size = 4;
};
struct Hosted {
    Hosted(int first) : value{first} {}
    int Get() const { return value; }
    __aicore__ inline int Declared();
    int value;
};
inline int Hosted::Declared() { return value; }
struct Shape {
    __aicore__ virtual int Size() { return 1; }  // error: Size is virtual
};
__aicore__ inline int Depth(int n) { return n ? Depth(n - 1) + 1 : 0; }  // warning: Depth calls itself
__aicore__ inline float Same(float value) { return value; }
struct Holder {
    __aicore__ inline Holder() {}
    Hosted members[2]{1, 2};
};

template <bool wide> __aicore__ inline float Allowed(uint32_t n, float x) {
    if constexpr (wide) x += (double)n + Count();
    Plain plain;
    Holder holder;
    x += 1.0f / n + (float)1.0 / plain.size;
    x += static_cast<float>(n * plain.size / 2.0f) + (float)(1.0f / n) + (float)Same(n);
    x += x * 0.5 + x * SCALE + (float)sizeof(x);
    x += std::min(x, std::numeric_limits<float>::max()) + Halved(n);
    x += (float)(int64_t)n;
    n = (uint32_t)(int64_t)x;
    n = x;
    return [&]() { return x + n; }();
}

extern "C" __global__ __aicore__ void kernel(GM_ADDR z, uint32_t n) {
    float x = Allowed<false>(n, 1);
    x += Count();  // error: Count (line 9) has no __aicore__
    x += Twice(x);  // error: Twice (line 10)
    Hosted hosted(1);  // error: Hosted (line 20)
    x += hosted.Get();  // error: Get (line 21)
    x += hosted.Declared() + Depth(n);
    Shape shape;
    x = std::exp(-x);  // error: std::exp
    x += floorf(x);  // error: floorf
    int values[2] = {2, 1};
    std::fill(values, values + 2, 0);  // error: std::fill
    double wide = x;  // error: double
    x = wide * wide;  // error: double
    Plain plain;
    Holder holder;
    float y = (float)n;  // error: from an unsigned integer
    x += static_cast<float>(n * 2);  // error: from an unsigned integer
    x += Same((float)plain.size);  // error: from an unsigned integer
    x += 1.0f / float(n);  // error: from an unsigned integer
    n = (uint32_t)(y * 2);  // error: to an unsigned integer
    float* dropped = (float*)z;  // warning: drops __gm__
    *dropped = 7;
    ((__gm__ float*)z)[1] = *(float*)values;
}

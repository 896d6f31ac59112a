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

using Wide = double;
using Real = double;
using Index = uint32_t;
using GmFloat = __gm__ float;
#define AS_FLOATS(pointer) ((float*)(pointer))
template <typename To, typename From> __aicore__ inline To Named(From v) { return static_cast<To>(v); }  // error: from an unsigned integer
template <typename To, typename From> __aicore__ inline To Called(From v) { return To(v); }  // error: from an unsigned integer
template <typename T> __aicore__ inline T* Dropped(GM_ADDR at) { return reinterpret_cast<T*>(at); }  // warning: drops __gm__
template <typename T> __aicore__ inline void TakesAny(T* at) {}
__aicore__ inline void TakesPlain(int, float* at) {}
__aicore__ inline void TakesGm(__gm__ float* at) {}
struct Spellings {
    GM_ADDR kept;
    GlobalTensor<float> tensor;
    __aicore__ inline float Numbers(uint32_t n, float x) {
        x += Named<float>(n) + Called<float>(n) + (float)(n > 1);
        half narrow = (half)n;  // error: from an unsigned integer
        Index index = static_cast<Index>(x);  // error: to an unsigned integer
        Real real = x;  // error: double
        double both[2] = {x, x};  // error: double
        x = fmaxf(x, 1);  // error: fmaxf
        return [&] { return Count(); }();  // error: Count (line 9)
    }
    __aicore__ inline void Pointers(GM_ADDR z) {
        kept = z, tensor.SetGlobalBuffer((GmFloat*)z);
        *(float*)z = 1;  // warning: z points to GM
        AS_FLOATS(z)[0] = 1;  // warning: z points to GM
        uint32_t size = ((const Plain*)this->kept)->size;  // warning: kept points to GM
        *(float*)tensor.GetPhyAddr() = 1;  // warning: the address of tensor
        uint8_t* bytes = z + 1;  // warning: z points to GM
        TakesPlain(1, (__gm__ float*)z);  // warning: drops __gm__
        TakesGm((__gm__ float*)z), TakesAny((__gm__ float*)z), Dropped<float>(z);
        auto same = reinterpret_cast<__gm__ float*>(z);
        float own[2];
        for (float* z : {own}) *(int*)z = 0;
    }
};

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
    Spellings spellings;
    spellings.Numbers(n, x), spellings.Pointers(z);
    float* dropped = (float*)z;  // warning: drops __gm__
    *dropped = 7;
    ((__gm__ float*)z)[1] = *(float*)values;
}

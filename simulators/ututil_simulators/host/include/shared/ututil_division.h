// Rounding division. A zero divisor gives the dividend back, and a zero alignment gives 0.
#pragma once

namespace Ops::Base {
template <class T> constexpr T FloorDiv(T x, T y) { return y == 0 ? x : x / y; }

template <class T> constexpr T CeilDiv(T x, T y)
{
    if (y == 0) return x;
    return x / y + (x % y != 0 && (x < 0) == (y < 0));
}

template <class T> constexpr T FloorAlign(T x, T align) { return align == 0 ? 0 : x / align * align; }
template <class T> constexpr T CeilAlign(T x, T align) { return CeilDiv(x, align) * align; }
}  // namespace Ops::Base

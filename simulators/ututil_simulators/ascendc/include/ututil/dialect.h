// What the rewrites of dialect.py call.
#pragma once

#include "bridge.h"

namespace ututil {

// `params.blockLen->*number` is the field's number, and anything else stays what it is.
constexpr struct Number {} number;
template <typename T> UTUTIL_INLINE constexpr T&& operator->*(T&& other, Number) { return static_cast<T&&>(other); }
template <typename T> UTUTIL_INLINE constexpr T& operator->*(Field<T>& field, Number) { return field.value; }
template <typename T> UTUTIL_INLINE constexpr const T& operator->*(const Field<T>& field, Number) { return field.value; }

// The type of `c ? a : b` where one of them is a class of ours that stands for a number.
template <typename A, typename B> struct Common { using type = decltype(std::declval<A>() + std::declval<B>()); };
template <typename A> struct Common<A, A> { using type = A; };
template <typename A, typename B> constexpr bool absorbs = false;
template <int Exponent, typename B> constexpr bool absorbs<Float16<Exponent>, B> = std::is_integral_v<B>;
template <typename A, typename B, typename X = std::decay_t<A>, typename Y = std::decay_t<B>>
using Either = typename std::conditional_t<absorbs<X, Y>, Common<X, X>, std::conditional_t<absorbs<Y, X>, Common<Y, Y>, Common<X, Y>>>::type;

// See narrowing.py.
template <int bits, typename T> constexpr T narrowing(T value, UTUTIL_SITE) {
    if constexpr (std::is_integral_v<T> && 8 * sizeof(T) > bits) {
        if (value >> bits > 0 && !__builtin_is_constant_evaluated())
            call(site, "Wrapped", static_cast<int64_t>(value), static_cast<int64_t>(value % (1 << bits)), bits);
    }
    return value;
}

// Kernels also give an address in UB as its offset.
inline bool is_in_ub(const volatile void* pointer) {
    uint64_t address = reinterpret_cast<uint64_t>(pointer);
    return (address && address < UTUTIL_UB_END) || address - reinterpret_cast<uint64_t>(ub_base()) < UTUTIL_UB_END;
}

}  // namespace ututil

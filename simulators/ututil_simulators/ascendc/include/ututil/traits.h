// AscendC::Std and the other type tools, which are the standard library's under other names.
#pragma once

#include <limits>
#include <tuple>
#include <utility>

#include "tensors.h"

namespace AscendC {

namespace Std {
using std::add_const, std::add_const_t, std::add_cv, std::add_cv_t, std::add_volatile, std::add_volatile_t;
using std::add_lvalue_reference, std::add_lvalue_reference_t, std::add_rvalue_reference, std::add_rvalue_reference_t;
using std::add_pointer, std::add_pointer_t, std::remove_pointer, std::remove_pointer_t, std::decay, std::decay_t;
using std::remove_const, std::remove_const_t, std::remove_cv, std::remove_cv_t, std::remove_volatile, std::remove_volatile_t;
using std::remove_reference, std::remove_reference_t, std::conditional, std::conditional_t, std::enable_if, std::enable_if_t;
using std::integral_constant, std::bool_constant, std::true_type, std::false_type, std::void_t;
using std::is_same, std::is_same_v, std::is_base_of, std::is_base_of_v, std::is_convertible, std::is_convertible_v;
using std::is_array, std::is_array_v, std::is_const, std::is_const_v, std::is_pointer, std::is_pointer_v;
using std::is_reference, std::is_reference_v, std::is_void, std::is_void_v, std::is_integral, std::is_integral_v;
using std::integer_sequence, std::index_sequence, std::make_integer_sequence, std::make_index_sequence;
using std::tuple, std::make_tuple, std::get, std::tuple_size, std::tuple_size_v, std::tuple_element, std::tie;
using std::is_class, std::is_class_v, std::is_union, std::is_union_v, std::is_function, std::is_function_v;
using std::remove_extent, std::remove_extent_t, std::tuple_element_t, std::forward_as_tuple, std::ignore;
using std::declval, std::forward, std::move;

template <typename T>
struct is_floating_point : bool_constant<std::is_floating_point_v<T> || is_same_v<remove_cv_t<T>, half> ||
                                         is_same_v<remove_cv_t<T>, bfloat16_t>> {};
template <typename T> constexpr bool is_floating_point_v = is_floating_point<T>::value;
template <typename T, typename... Choices> struct is_one_of : bool_constant<(is_same_v<T, Choices> || ...)> {};
template <typename T, typename... Choices> constexpr bool is_one_of_v = is_one_of<T, Choices...>::value;
template <size_t value> using Int = integral_constant<size_t, value>;
template <typename T, typename U> using IsSame = bool_constant<is_same_v<T, U>>;
template <typename T> using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;
template <typename T> struct remove_cvref { using type = remove_cvref_t<T>; };
template <typename T, typename = void> struct is_tuple : false_type {};
template <typename T> struct is_tuple<T, void_t<decltype(tuple_size<remove_cvref_t<T>>::value)>> : true_type {};
template <typename T> constexpr bool is_tuple_v = is_tuple<T>::value;
}  // namespace Std

template <typename T, typename U> struct IsSameType : std::is_same<T, U> {};
template <bool condition, typename T, typename U> struct Conditional : std::conditional<condition, T, U> {};
template <typename T, typename... Choices> constexpr bool SupportType() { return Std::is_one_of_v<T, Choices...>; }

template <typename T>
struct NumericLimits {
    static constexpr T Max() { return pick(Limits::max(), 65504.0, 0x1.FEp127); }
    static constexpr T Lowest() { return pick(Limits::lowest(), -65504.0, -0x1.FEp127); }
    static constexpr T Min() { return pick(Limits::min(), 0x1p-14, 0x1p-126); }
    static constexpr T DeNormMin() { return pick(Limits::denorm_min(), 0x1p-24, 0x1p-133); }
    static constexpr T Infinity() { return T(__builtin_inff()); }
    static constexpr T NegativeInfinity() { return T(-__builtin_inff()); }
    static constexpr T QuietNaN() { return T(__builtin_nanf("")); }
    // Each can also fill a tensor.
#define UTUTIL_FILLED(Name) \
    static void Name(const LocalTensor<T>& dst, uint32_t count, UTUTIL_SITE) { ututil::call(site, "Duplicate", dst, Name(), count); }
    UTUTIL_FILLED(Max) UTUTIL_FILLED(Lowest) UTUTIL_FILLED(Min) UTUTIL_FILLED(DeNormMin)
    UTUTIL_FILLED(Infinity) UTUTIL_FILLED(NegativeInfinity) UTUTIL_FILLED(QuietNaN)

private:
    static constexpr bool is_half = std::is_same_v<T, half>, is_bfloat = std::is_same_v<T, bfloat16_t>;
    using Limits = std::numeric_limits<std::conditional_t<is_half || is_bfloat, float, T>>;
    template <typename U> static constexpr T pick(U standard, double of_half, double of_bfloat) {
        if constexpr (is_half || is_bfloat) return T(is_half ? of_half : of_bfloat);
        else return standard;
    }
};

template <typename T>
struct Complex {
    using EleType = T;
    T real, imag;

    Complex() = default;
    template <typename U, typename V = int, typename = std::enable_if_t<std::is_convertible_v<U, T>>>
    constexpr Complex(U real, V imag = 0) : real(real), imag(imag) {}
    static constexpr const char* ututil_dtype = sizeof(T) == 4 ? "complex64" : "complex32";
    constexpr bool operator==(const Complex& other) const { return real == other.real && imag == other.imag; }
    void ututil_encode() const {
        uint64_t bits = 0;
        __builtin_memcpy(&bits, this, sizeof *this);
        ututil::put(ututil::SCALAR), ututil::put_text(ututil_dtype), ututil::put(bits);
    }
};

struct int4b_t { uint8_t bits; static constexpr const char* ututil_dtype = "int4"; };  // two to a byte

}  // namespace AscendC

struct int4x2_t { uint8_t bits; static constexpr const char* ututil_dtype = "int4"; };  // the same, counted in bytes
namespace AscendC { using ::fp8_e8m0_t; }
// Kernels for other chips declare these names themselves.
#if __NPU_ARCH__ == 3510
using complex32 = AscendC::Complex<half>;
using complex64 = AscendC::Complex<float>;
#endif

// Layout: a shape with strides, which turns a coordinate into an offset. Nested shapes are not provided.
#pragma once

#include "traits.h"

namespace AscendC {

template <typename... Sizes> using Shape = Std::tuple<Sizes...>;
template <typename... Sizes> using Stride = Std::tuple<Sizes...>;
template <typename... Sizes> using Coord = Std::tuple<Sizes...>;
template <typename... Sizes> constexpr Shape<Sizes...> MakeShape(const Sizes&... sizes) { return {sizes...}; }
template <typename... Sizes> constexpr Stride<Sizes...> MakeStride(const Sizes&... sizes) { return {sizes...}; }
template <typename... Sizes> constexpr Coord<Sizes...> MakeCoord(const Sizes&... sizes) { return {sizes...}; }

template <typename ShapeType, typename StrideType>
struct Layout {
    ShapeType shape;
    StrideType stride;

    constexpr const ShapeType& GetShape() const { return shape; }
    constexpr const StrideType& GetStride() const { return stride; }
    template <typename... Sizes> constexpr auto operator()(const Coord<Sizes...>& at) const {
        return offset(at, std::index_sequence_for<Sizes...>{});
    }

private:
    template <typename At, size_t... axis> constexpr auto offset(const At& at, std::index_sequence<axis...>) const {
        return ((std::get<axis>(at) * std::get<axis>(stride)) + ...);
    }
};
template <typename ShapeType, typename StrideType>
constexpr Layout<ShapeType, StrideType> MakeLayout(const ShapeType& shape, const StrideType& stride) { return {shape, stride}; }

}  // namespace AscendC

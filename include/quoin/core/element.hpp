// The kinds of element type, and how one converts to another.
#pragma once

#include <bit>
#include <limits>
#include <type_traits>

#include "quoin/core/formats.hpp"

namespace quoin::detail {

template <class T>
using Plain = std::remove_const_t<T>;

template <class T, class... Choices>
concept OneOf = (std::is_same_v<Plain<T>, Choices> || ...);

/// An integer, and not a truth.
template <class T>
concept BareInteger = std::is_integral_v<T> && !OneOf<T, bool>;

template <class T>
concept Real = FormatOf<Plain<T>>::kind == Kind::real;

template <class T>
concept Complex = FormatOf<Plain<T>>::kind == Kind::complex;

/// The type that arithmetic on a real or complex T happens in.
template <class T>
using Wide = typename FormatOf<Plain<T>>::Sum;

/// Only stored, and computed with as float.
template <class T>
concept Narrow = Real<T> && !OneOf<T, Wide<T>>;

template <class T>
concept Element = FormatOf<Plain<T>>::values == 1 || (std::is_integral_v<T> && sizeof(T) <= 8);

/// `char`, `long long` and the like share the row of their size and sign.
template <class T>
constexpr ElementType element_type_of() {
  if constexpr (std::is_integral_v<T> && !OneOf<T, bool>) {
    const ElementType narrowest = std::is_signed_v<T> ? ElementType::int8 : ElementType::uint8;
    return static_cast<ElementType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  } else {
    return FormatOf<Plain<T>>::type;
  }
}

/// The type of a complex number's parts; T itself otherwise.
template <class T>
using RealPart =
    std::conditional_t<OneOf<T, std::complex<float>>, float,
                       std::conditional_t<OneOf<T, std::complex<double>>, double, Plain<T>>>;

/// Rounds toward zero, clamps to the integer's range, and gives 0 for NaN.
template <class Integer>
constexpr Integer saturate(double value) {
  using Limits = std::numeric_limits<Integer>;
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  if (value > static_cast<double>(Limits::min())) return static_cast<Integer>(value);
  return value < 0 ? Limits::min() : Integer{0};
}

template <class To, class From>
constexpr To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (Narrow<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, double>) {
    // -ffast-math would take a double that was just narrowed for the same number.
    return std::is_constant_evaluated() ? value : pinned_number(value);
  } else if constexpr (Complex<From>) {
    return To(convert<RealPart<To>>(value.real()), convert<RealPart<To>>(value.imag()));
  } else if constexpr (Complex<To>) {
    return To(convert<RealPart<To>>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    return saturate<To>(static_cast<double>(value));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace quoin::detail

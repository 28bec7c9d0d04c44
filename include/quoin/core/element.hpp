// What quoin knows about each element type, and how one converts to another.
#pragma once

#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "quoin/core/float16.hpp"

namespace quoin::detail {

/// kernels/elements.cl uses the same numbers.
enum class ElementType : std::uint8_t {
  float32,
  float64,
  float16,
  bfloat16,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  boolean,
  complex64,
  complex128,
};

struct ElementFacts {
  const char* name;
  int bytes;
};

inline constexpr ElementFacts element_facts[] = {
    {"float", 4},  {"double", 8}, {"half", 2},  {"bfloat16", 2},       {"int8", 1},
    {"int16", 2},  {"int32", 4},  {"int64", 8}, {"uint8", 1},          {"uint16", 2},
    {"uint32", 4}, {"uint64", 8}, {"bool", 1},  {"complex<float>", 8}, {"complex<double>", 16},
};

constexpr const char* name_of(ElementType type) {
  return element_facts[static_cast<int>(type)].name;
}
constexpr int bytes_of(ElementType type) { return element_facts[static_cast<int>(type)].bytes; }

template <class T, class... Choices>
concept OneOf = (std::is_same_v<std::remove_const_t<T>, Choices> || ...);
template <class T>
concept Float16 = OneOf<T, half, bfloat16>;
template <class T>
concept Real = Float16<T> || OneOf<T, float, double>;
template <class T>
concept Complex = OneOf<T, std::complex<float>, std::complex<double>>;
template <class T>
concept Element = Real<T> || Complex<T> ||(std::is_integral_v<T> && sizeof(T) <= 8);

template <class T>
constexpr ElementType element_type_of() {
  if (OneOf<T, float>) return ElementType::float32;
  if (OneOf<T, double>) return ElementType::float64;
  if (OneOf<T, half>) return ElementType::float16;
  if (OneOf<T, bfloat16>) return ElementType::bfloat16;
  if (OneOf<T, bool>) return ElementType::boolean;
  if (Complex<T>) return sizeof(T) == 8 ? ElementType::complex64 : ElementType::complex128;
  const ElementType narrowest = std::is_signed_v<T> ? ElementType::int8 : ElementType::uint8;
  return static_cast<ElementType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
}

template <class T>
using Plain = std::remove_const_t<T>;

/// The type that arithmetic on T happens in.
template <class T>
using Wide = std::conditional_t<Float16<T>, float, Plain<T>>;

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
  } else if constexpr (Float16<From>) {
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

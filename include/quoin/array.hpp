// Array: a tensor whose element type and backend are chosen as the program runs.
#pragma once

#include "quoin/core/hide_macros.inl"

#include "quoin/array/calls.hpp"

#if !defined(QUOIN_COMPILED)
#include "quoin/array/definitions.hpp"
#endif

namespace quoin {
namespace detail {

/// Reaching it takes a conversion, so an overload that has one yields to those for Tensors alone.
struct AxisOfArrays {
  AxisOfArrays(std::int64_t given) : axis(given) {}
  std::int64_t axis;
};

}  // namespace detail

template <class = void>
Array concat(std::initializer_list<Array> parts, detail::AxisOfArrays along) {
  return detail::ArrayCalls::concat(parts, along.axis);
}

template <detail::Strided Out>
void concat_into(const Out& out, std::initializer_list<Array> parts, detail::AxisOfArrays along) {
  detail::ArrayCalls::concat_into("concat_into", out, parts, along.axis);
}

template <detail::IsArray A>
Array pack_lhs(const A& a) {
  return detail::ArrayCalls::pack("pack_lhs", a, detail::Side::left);
}

template <detail::IsArray A>
Array pack_rhs(const A& b) {
  return detail::ArrayCalls::pack("pack_rhs", b, detail::Side::right);
}

/// The weights, or the biases, of several `linear`s of one input. Those that are alike are copied
/// next to each other, so that `lazily` can run their products as one.
inline std::vector<Array> side_by_side(std::vector<Array> weights) {
  return detail::ArrayCalls::side_by_side(std::move(weights));
}

template <detail::IsArray A>
std::ostream& operator<<(std::ostream& stream, const A& x) {
  detail::ArrayCalls::print(stream, x);
  return stream;
}

}  // namespace quoin

#include "quoin/core/restore_macros.inl"

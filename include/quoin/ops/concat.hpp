// concat: joins tensors along an axis.
#pragma once

#include <initializer_list>
#include <iterator>
#include <vector>

#include "quoin/ops/requirements.hpp"

namespace quoin {
namespace detail {

template <class Range>
concept TensorRange = requires(const Range& parts) {
  typename RangeValue<Range>::backend_type;
  std::end(parts);
};

template <class Range>
Shape joined_shape(const char* operation, const Range& parts, Index which) {
  if (std::begin(parts) == std::end(parts)) refuse(operation, "there are no parts");
  const Shape first = (*std::begin(parts)).shape();
  const int axis = resolve_axis(operation, which, first.rank());
  Shape joined = first;
  joined[axis] = 0;
  Index number = 0;
  for (const auto& part : parts) {
    Shape others = part.shape();
    if (others.rank() == first.rank()) others[axis] = first[axis];
    if (others != first) {
      refuse(operation, "part ", number, " is ", part.shape(), " and part 0 is ", first,
             ", but they may differ only on axis ", which);
    }
    joined[axis] += part.shape()[axis];
    check_extents(operation, joined);
    ++number;
  }
  return joined;
}

template <class T, class Backend, class Range>
void run_concat(const char* operation, const Tensor<T, Backend>& out, const Range& parts,
                Index axis) {
  const View target = view_of(out);
  check_output(operation, target);
  std::vector<CopyProblem> copies;
  copies.reserve(to_size(std::distance(std::begin(parts), std::end(parts))));
  Index begin = 0;
  for (const auto& part : parts) {
    const Index end = begin + part.shape()[axis];
    const Layout place = sliced(target.layout, axis, begin, end, 1);
    begin = end;
    // A part that already lies in its place, as a cache being extended does, needs no copy.
    if (same_elements(target.with(place), view_of(part))) continue;
    check_input(operation, target, "a part", view_of(part));
    if (part.size() > 0) copies.push_back(copy_problem(target.with(place), view_of(part)));
  }
  if (!copies.empty()) run(out.backend(), Copies(copies), Types<T, T>{});
}

template <class T, class Range>
auto new_concat(const Range& parts, Index axis) {
  const Shape shape = joined_shape("concat", parts, axis);
  auto out = allocate<T>("concat", shape, (*std::begin(parts)).backend());
  run_concat("concat", out, parts, axis);
  return out;
}

template <class T, class Backend, class Out, class BackendOut, class Range>
void concat_into_tensor(const Tensor<Out, BackendOut>& out, const Range& parts, Index axis) {
  if constexpr (one_backend<BackendOut, Backend>() && one_element_type<Out, T>() &&
                writable<Out>()) {
    check_result_shape("concat_into", view_of(out), joined_shape("concat_into", parts, axis));
    run_concat("concat_into", out, parts, axis);
  }
}

/// Catches a braced list that mixes types or backends, to say so in one line.
struct AnyTensor {
  template <class T, class Backend>
  AnyTensor(const TensorBase<T, Backend>& /*part*/) {}
};

template <class Never>
constexpr void refuse_mixed_parts() {
  static_assert(
      !std::is_void_v<Never>,
      "quoin: concat's parts have different element types or backends; use as<T>() or to()");
}

}  // namespace detail

template <class T, class Backend>
Tensor<T, Backend> concat(std::initializer_list<detail::TensorBase<T, Backend>> parts,
                          std::int64_t axis) {
  return detail::new_concat<T>(parts, axis);
}

template <detail::TensorRange Range, class Part = detail::RangeValue<Range>>
Tensor<typename Part::value_type, typename Part::backend_type> concat(const Range& parts,
                                                                      std::int64_t axis) {
  return detail::new_concat<typename Part::value_type>(parts, axis);
}

template <class Out, class BackendOut, class T, class Backend>
void concat_into(const Tensor<Out, BackendOut>& out,
                 std::initializer_list<detail::TensorBase<T, Backend>> parts, std::int64_t axis) {
  detail::concat_into_tensor<T, Backend>(out, parts, axis);
}

template <class Out, class BackendOut, detail::TensorRange Range>
void concat_into(const Tensor<Out, BackendOut>& out, const Range& parts, std::int64_t axis) {
  using Part = detail::RangeValue<Range>;
  detail::concat_into_tensor<typename Part::value_type, typename Part::backend_type>(out, parts,
                                                                                     axis);
}

template <class Never = void>
Tensor<std::conditional_t<std::is_void_v<Never>, float, Never>> concat(
    std::initializer_list<detail::AnyTensor> /*parts*/, std::int64_t /*axis*/) {
  detail::refuse_mixed_parts<Never>();
  return {};
}

template <class Out, class BackendOut, class Never = void>
void concat_into(const Tensor<Out, BackendOut>& /*out*/,
                 std::initializer_list<detail::AnyTensor> /*parts*/, std::int64_t /*axis*/) {
  detail::refuse_mixed_parts<Never>();
}

template <class T, class Backend>
template <class U, class BackendU>
auto Tensor<T, Backend>::concat(const Tensor<U, BackendU>& other, std::int64_t axis) const
    -> Tensor<Value, Backend> {
  return quoin::concat({*this, other}, axis);
}

}  // namespace quoin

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
  requires Strided<RangeValue<Range>>;
  std::end(parts);
};

QUOIN_PREBUILT Shape joined_shape(const char* operation, std::span<const View> parts, Index which) {
  if (parts.empty()) refuse(operation, "there are no parts");
  const Shape& first = parts[0].shape();
  const int axis = resolve_axis(operation, which, first.rank());
  Shape joined = first;
  joined[axis] = 0;
  for (const View& part : parts) {
    Shape others = part.shape();
    if (others.rank() == first.rank()) others[axis] = first[axis];
    if (others != first) {
      refuse(operation, "part ", &part - parts.data(), " is ", part.shape(), " and part 0 is ",
             first, ", but they may differ only on axis ", which);
    }
    joined[axis] += part.shape()[axis];
    check_extents(operation, joined);
  }
  return joined;
}

QUOIN_PREBUILT std::vector<CopyProblem> concat_problem(const char* operation, const View& out,
                                                       std::span<const View> parts, Index axis) {
  check_result_shape(operation, out, joined_shape(operation, parts, axis));
  check_output(operation, out);
  std::vector<CopyProblem> copies;
  copies.reserve(parts.size());
  Index end = 0;
  for (const View& part : parts) {
    const Index begin = std::exchange(end, end + part.shape()[axis]);
    const Layout place = sliced(out.layout, axis, begin, end, 1);
    // A part that already lies in its place, as a cache being extended does, needs no copy.
    if (same_elements(out.with(place), part)) continue;
    check_input(operation, out, "a part", part);
    if (part.layout.size() > 0) copies.push_back(copy_problem(out.with(place), part));
  }
  return copies;
}

/// Inputs: the parts. Its option is the axis.
struct Concat {
  static constexpr NameId id = id_of("concat");
  using Options = Index;
  static constexpr Signature signature{};

  static Layout result(const char* called, Index axis, std::span<const View> parts) {
    return dense_layout(called, joined_shape(called, parts, axis));
  }
  static void run(const Step& step, Index axis) {
    const View& out = step.out();
    const std::vector<CopyProblem> copies =
        concat_problem(step.operation, out, step.inputs(), axis);
    if (!step.is_dry && !copies.empty())
      step.engine.submit(Copies(copies), step, out.type, out.type);
  }
};

/// Each part must outlive its view.
template <class Range>
std::vector<View> with_parts(std::vector<View> views, const Range& parts) {
  for (const auto& part : parts) views.push_back(operand_of(part));
  return views;
}

template <class Part, class Out, class Range>
QUOIN_NOINLINE void run_concat(const char* operation, const Out& out, const Range& parts,
                               Index axis) {
  if constexpr (HasArray<Out, Part>) {
    ArrayCallsOf<Out, Part>::concat_into(operation, out, {std::begin(parts), std::end(parts)},
                                         axis);
  } else if constexpr (compiles_with<typed_fault<Concat, 1, Out, Part>()>()) {
    perform<Concat>({{operation, with_parts({operand_of(out)}, parts)},
                     engine_of(out.backend(), Moves<Listed<ValueOf<Out>>>{})},
                    axis);
  }
}

template <class Part, class Range>
QUOIN_NOINLINE auto new_concat(const Range& parts, Index axis) {
  if constexpr (IsArray<Part>) {
    return Part::Calls::concat({std::begin(parts), std::end(parts)}, axis);
  } else {
    const Layout layout = Concat::result("concat", axis, with_parts({}, parts));
    const auto& backend = (*std::begin(parts)).backend();
    auto out = new_result<ValueOf<Part>>(backend, engine_of(backend, Types<>{}), layout);
    run_concat<Part>("concat", out, parts, axis);
    return out;
  }
}

/// A range that makes its tensors as it goes is first copied, so that they last.
template <class Range>
decltype(auto) lasting(const Range& parts) {
  if constexpr (std::is_reference_v<decltype(*std::begin(parts))>) {
    return parts;
  } else {
    std::vector<RangeValue<Range>> kept;
    for (const auto& part : parts) kept.push_back(part);
    return kept;
  }
}

/// Catches a braced list that mixes types or backends, to say so in one line.
struct MixedPart {
  template <class T, class Backend>
  MixedPart(const TensorBase<T, Backend>& /*part*/) {}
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
  return detail::new_concat<Tensor<T, Backend>>(parts, axis);
}

template <detail::TensorRange Range>
auto concat(const Range& parts, std::int64_t axis) {
  return detail::new_concat<detail::RangeValue<Range>>(detail::lasting(parts), axis);
}

template <class Out, class BackendOut, class T, class Backend>
void concat_into(const Tensor<Out, BackendOut>& out,
                 std::initializer_list<detail::TensorBase<T, Backend>> parts, std::int64_t axis) {
  detail::run_concat<Tensor<T, Backend>>("concat_into", out, parts, axis);
}

template <detail::Strided Out, detail::TensorRange Range>
void concat_into(const Out& out, const Range& parts, std::int64_t axis) {
  detail::run_concat<detail::RangeValue<Range>>("concat_into", out, detail::lasting(parts), axis);
}

template <class Never = void>
Tensor<std::conditional_t<std::is_void_v<Never>, float, Never>> concat(
    std::initializer_list<detail::MixedPart> /*parts*/, std::int64_t /*axis*/) {
  detail::refuse_mixed_parts<Never>();
  return {};
}

template <class Out, class BackendOut, class Never = void>
void concat_into(const Tensor<Out, BackendOut>& /*out*/,
                 std::initializer_list<detail::MixedPart> /*parts*/, std::int64_t /*axis*/) {
  detail::refuse_mixed_parts<Never>();
}

template <class T, class Backend>
template <class U, class BackendU>
auto Tensor<T, Backend>::concat(const Tensor<U, BackendU>& other, std::int64_t axis) const
    -> Tensor<Value, Backend> {
  return quoin::concat({*this, other}, axis);
}

}  // namespace quoin

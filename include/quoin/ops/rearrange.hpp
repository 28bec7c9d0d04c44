// split, stack_along, flip, triu and tril, which are views, copies and formulas put together.
#pragma once

#include "quoin/ops/concat.hpp"
#include "quoin/ops/function.hpp"

namespace quoin {
namespace detail {

template <class Range>
auto each_unsqueezed(const char* operation, const Range& parts, Index axis) {
  std::vector<RangeValue<Range>> raised;
  for (const auto& part : parts) {
    if (part.shape() != std::begin(parts)->shape())
      refuse(operation, "the parts have shapes ", std::begin(parts)->shape(), " and ",
             part.shape());
    raised.push_back(part.unsqueeze(resolve_axis(operation, axis, part.rank() + 1)));
  }
  if (raised.empty()) refuse(operation, "there are no parts");
  return raised;
}

/// What a braced list of parts for such a result holds.
template <class X>
struct ReadOnlyOf : std::type_identity<X> {};
template <class T, class Backend>
struct ReadOnlyOf<Tensor<T, Backend>> : std::type_identity<Tensor<const T, Backend>> {};

/// Its option is the axis.
struct Flip : LikeInput {
  static constexpr NameId id = id_of("flip");
  using Options = Index;
  static constexpr Signature signature{};
  template <class Out, class T>
  using Needs = Moves<T>;

  static void run(const Step& step, Index which) {
    const View& x = step.input(0);
    check_like_input(step.operation, step.out(), x);
    Layout layout = x.layout;
    const int axis = resolve_axis(step.operation, which, layout.rank());
    if (layout.size() > 0) layout.offset += (layout.extent(axis) - 1) * layout.stride(axis);
    layout.strides[axis] *= -1;
    step.run<Copy>({}, step.out(), x.with(layout));
  }
};

/// Zeros what lies on one side of a diagonal.
struct Triangle : LikeInput {
  static constexpr NameId id = id_of("triangle");
  static constexpr Signature signature{};
  template <class Out, class T>
  using Needs = Formulas<T>;

  struct Options {
    bool keeps_upper;
    Index diagonal;  ///< It is kept.

    bool operator==(const Options&) const = default;
  };

  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void Triangle::run(const Step& step, const Options& options) {
  const View& x = step.input(0);
  if (x.layout.rank() < 2)
    refuse(step.operation, "a matrix has rank 2 or more, but the shape is ", x.shape());
  check_like_input(step.operation, step.out(), x);
  if (step.is_idle()) return;
  // Whether each place is kept is a view of one row of truths, with one for each diagonal.
  const Index rows = x.shape()[-2], columns = x.shape()[-1];
  const Index first_upper =
      std::min(options.diagonal, max_elements) + (options.keeps_upper ? 0 : 1);
  const Operand truths(step, ElementType::boolean, {rows + columns});
  truths.fill(ElementBytes(options.keeps_upper));
  truths.slice(0, 0, rows + std::clamp(first_upper, -rows, columns))
      .fill(ElementBytes(!options.keeps_upper));
  const Operand is_kept = truths.with({{rows, columns}, {-1, 1}, rows});
  Trace trace(step.operation, "where", x.type);
  const FormulaArgument arguments[] = {trace_input(trace, is_kept), trace_input(trace, x), 0};
  const Function choice{step.operation, "where", Op::where, Rule::choice};
  trace.set_output(0, step.out(), trace_function(trace, choice, x.type, arguments));
  Evaluate::run({trace.call(), step.engine}, trace.recipe);
}

}  // namespace detail

/// Views of the given extents along the axis, which they must fill.
template <detail::Strided X>
std::vector<X> split(const X& x, const std::vector<std::int64_t>& extents, std::int64_t axis) {
  const std::int64_t whole = x.shape()[detail::resolve_axis("split", axis, x.rank())];
  std::vector<X> parts;
  std::int64_t at = 0;
  for (const std::int64_t extent : extents) {
    if (extent < 0 || extent > whole - at)
      detail::refuse("split", "a part of ", extent, " at ", at, " does not fit axis ", axis, " of ",
                     x.shape());
    parts.push_back(x.slice(axis, at, at + extent));
    at += extent;
  }
  if (at != whole)
    detail::refuse("split", "the parts add up to ", at, ", but axis ", axis, " of ", x.shape(),
                   " is longer");
  return parts;
}

/// Joins tensors of one shape along a new axis.
template <class Range>
auto stack_along(const Range& parts, std::int64_t axis) {
  return concat(detail::each_unsqueezed("stack_along", parts, axis), axis);
}

template <detail::Strided X>
auto stack_along(std::initializer_list<X> parts, std::int64_t axis) {
  return concat(detail::each_unsqueezed("stack_along", parts, axis), axis);
}

template <detail::Strided Out,
          class Range = std::initializer_list<typename detail::ReadOnlyOf<Out>::type>>
void stack_along_into(const Out& out, const Range& parts, std::int64_t axis) {
  concat_into(out, detail::each_unsqueezed("stack_along_into", parts, axis), axis);
}

/// `out` may be `x`.
template <detail::Strided Out, detail::Strided X>
void flip_into(const Out& out, const X& x, std::int64_t axis) {
  detail::apply_into<detail::Flip>("flip_into", axis, out, x);
}

template <detail::Strided X>
auto flip(const X& x, std::int64_t axis) {
  return detail::apply<detail::Flip>("flip", axis, x);
}

// These zero what is below or above a diagonal of the last two axes. `out` may be `x`.

template <detail::Strided Out, detail::Strided X>
void triu_into(const Out& out, const X& x, std::int64_t diagonal = 0) {
  detail::apply_into<detail::Triangle>("triu_into", {true, diagonal}, out, x);
}

template <detail::Strided X>
auto triu(const X& x, std::int64_t diagonal = 0) {
  return detail::apply<detail::Triangle>("triu", {true, diagonal}, x);
}

template <detail::Strided Out, detail::Strided X>
void tril_into(const Out& out, const X& x, std::int64_t diagonal = 0) {
  detail::apply_into<detail::Triangle>("tril_into", {false, diagonal}, out, x);
}

template <detail::Strided X>
auto tril(const X& x, std::int64_t diagonal = 0) {
  return detail::apply<detail::Triangle>("tril", {false, diagonal}, x);
}

}  // namespace quoin

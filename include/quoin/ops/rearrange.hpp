// split, stack_along, flip, triu, tril and pad, which are views, copies and formulas put together.
#pragma once

#include "quoin/core/factories.hpp"
#include "quoin/ops/concat.hpp"
#include "quoin/ops/elementwise.hpp"
#include "quoin/ops/gather.hpp"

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

template <class T, class Backend>
Tensor<T, Backend> reversed(const char* operation, const Tensor<T, Backend>& x, Index which) {
  const int axis = resolve_axis(operation, which, x.rank());
  Layout layout = view_of(x).layout;
  if (x.size() > 0) layout.offset += (layout.extent(axis) - 1) * layout.stride(axis);
  layout.strides[axis] *= -1;
  return Access::with_layout(x, layout);
}

/// Whether each place of a matrix is on or above the diagonal. It is a view of one row of truths.
template <class T, class Backend>
Tensor<bool, Backend> upper_places(const char* operation, const Tensor<T, Backend>& x,
                                   Index diagonal) {
  if (x.rank() < 2) refuse(operation, "a matrix has rank 2 or more, but the shape is ", x.shape());
  const Index rows = x.shape()[-2];
  const Index columns = x.shape()[-1];
  const Index count = x.size() == 0 ? 0 : rows + columns;
  const auto truths = full<bool>({count}, true, x.backend());
  const auto below =
      truths.slice(0, 0, std::min(rows + std::clamp(diagonal, -rows, columns), count));
  const bool no = false;
  if (below.size() > 0) Memory<Backend>::fill(x.backend(), view_of(below), &no);
  return Access::with_layout(truths, {{rows, columns}, {-1, 1}, rows});
}

inline Index pad_width(const Shape& widths, int axis) { return widths.empty() ? 0 : widths[axis]; }

QUOIN_PREBUILT Shape padded_shape(const char* operation, const Shape& shape,
                                  const PadOptions& options) {
  for (const Shape& widths : {options.before, options.after}) {
    if (!widths.empty() && widths.rank() != shape.rank())
      refuse(operation, "the widths ", widths, " are not one for each axis of ", shape);
    if (std::any_of(widths.begin(), widths.end(),
                    [](Index width) { return width < 0 || width > max_elements; }))
      refuse(operation, "the widths ", widths, " must be 0 to 2^56");
  }
  Shape padded = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    padded[axis] += pad_width(options.before, axis) + pad_width(options.after, axis);
    if (shape[axis] == 0 && padded[axis] > 0 && options.mode != PadMode::constant)
      refuse(operation, "axis ", axis, " of ", shape, " has no element to repeat");
  }
  return padded;
}

/// The place in [0, extent) whose element stands at `place`.
inline Index padding_source(Index place, Index extent, PadMode mode) {
  if (mode == PadMode::edge || extent == 1) return std::clamp<Index>(place, 0, extent - 1);
  const Index period = mode == PadMode::wrap ? extent : 2 * extent - 2;
  const Index phase = (place % period + period) % period;
  return phase < extent ? phase : period - phase;
}

/// Each axis's margins are made from the part of `out` that is done by then.
template <class T, class Backend>
QUOIN_NOINLINE void run_pad(const char* operation, const Tensor<T, Backend>& out,
                            const Tensor<const T, Backend>& x, const PadOptions& options) {
  check_result_shape(operation, view_of(out), padded_shape(operation, x.shape(), options));
  check_output(operation, view_of(out));
  check_input(operation, view_of(out), "x", view_of(x));
  const T constant = options.mode == PadMode::constant ? options.value.as<T>(operation) : T{};
  if (out.size() == 0) return;
  const auto middle_from = [&](int first_axis) {
    Tensor<T, Backend> part = out;
    for (int axis = first_axis; axis < x.rank(); ++axis)
      part = part.slice(axis, pad_width(options.before, axis),
                        pad_width(options.before, axis) + x.shape()[axis]);
    return part;
  };
  middle_from(0).copy_from(x);
  const auto value = full<T>({}, constant, x.backend());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Index start = pad_width(options.before, axis);
    const Index extent = x.shape()[axis];
    for (const bool is_before : {true, false}) {
      const Index first = is_before ? 0 : start + extent;
      const auto margin =
          middle_from(axis + 1).slice(axis, first, is_before ? start : out.shape()[axis]);
      if (margin.size() == 0) continue;
      if (options.mode == PadMode::constant) {
        margin.copy_from(value.broadcast_to(margin.shape()));
        continue;
      }
      const auto sources = from_host<Index>(
          operation, {margin.shape()[axis]}, x.backend(), [&](Index* host, Index count) {
            for (Index i = 0; i < count; ++i)
              host[i] = padding_source(first + i - start, extent, options.mode);
          });
      gather_into(margin, middle_from(axis), sources, {.axis = axis});
    }
  }
}

}  // namespace detail

/// Views of the given extents along the axis, which they must fill.
template <class T, class Backend>
std::vector<Tensor<T, Backend>> split(const Tensor<T, Backend>& x,
                                      const std::vector<std::int64_t>& extents, std::int64_t axis) {
  const std::int64_t whole = x.shape()[detail::resolve_axis("split", axis, x.rank())];
  std::vector<Tensor<T, Backend>> parts;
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

template <class T, class Backend>
auto stack_along(std::initializer_list<Tensor<T, Backend>> parts, std::int64_t axis) {
  return concat(detail::each_unsqueezed("stack_along", parts, axis), axis);
}

template <class Out, class Backend, class Range = std::initializer_list<Tensor<const Out, Backend>>>
void stack_along_into(const Tensor<Out, Backend>& out, const Range& parts, std::int64_t axis) {
  concat_into(out, detail::each_unsqueezed("stack_along_into", parts, axis), axis);
}

/// `out` may be `x`.
template <class Out, class Backend, class T>
void flip_into(const Tensor<Out, Backend>& out, const Tensor<T, Backend>& x, std::int64_t axis) {
  detail::check_like_input("flip_into", detail::view_of(out), detail::view_of(x));
  out.copy_from(detail::reversed("flip_into", x, axis));
}

template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> flip(const Tensor<T, Backend>& x, std::int64_t axis) {
  return detail::reversed("flip", x, axis).clone();
}

// These zero what is below or above a diagonal of the last two axes. `out` may be `x`.

template <class Out, class Backend, class T>
void triu_into(const Tensor<Out, Backend>& out, const Tensor<T, Backend>& x,
               std::int64_t diagonal = 0) {
  detail::check_like_input("triu_into", detail::view_of(out), detail::view_of(x));
  where_into(out, detail::upper_places("triu_into", x, diagonal), x, 0);
}

template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> triu(const Tensor<T, Backend>& x, std::int64_t diagonal = 0) {
  return where(detail::upper_places("triu", x, diagonal), x, 0);
}

template <class Out, class Backend, class T>
void tril_into(const Tensor<Out, Backend>& out, const Tensor<T, Backend>& x,
               std::int64_t diagonal = 0) {
  detail::check_like_input("tril_into", detail::view_of(out), detail::view_of(x));
  where_into(out,
             detail::upper_places("tril_into", x, std::min(diagonal, detail::max_elements) + 1), 0,
             x);
}

template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> tril(const Tensor<T, Backend>& x, std::int64_t diagonal = 0) {
  return where(detail::upper_places("tril", x, std::min(diagonal, detail::max_elements) + 1), 0, x);
}

template <class Out, class Backend, class T, class BackendX>
void pad_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
              const PadOptions& options) {
  using namespace detail;
  if constexpr (one_backend<Backend, BackendX>() && writable<Out>() && one_element_type<Out, T>())
    run_pad<Out, Backend>("pad_into", out, x, options);
}

template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> pad(const Tensor<T, Backend>& x, const PadOptions& options) {
  using namespace detail;
  auto out = allocate<Plain<T>>("pad", padded_shape("pad", x.shape(), options), x.backend());
  run_pad<Plain<T>, Backend>("pad", out, x, options);
  return out;
}

}  // namespace quoin

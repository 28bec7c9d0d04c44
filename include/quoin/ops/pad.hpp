// pad, which is copies and gathers put together.
#pragma once

#include "quoin/ops/gather.hpp"

namespace quoin {
namespace detail {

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

QUOIN_PREBUILT ElementBytes element_of(const char* operation, ElementType type,
                                       ExactNumber number) {
#define QUOIN_ROW(id, Block, ...) \
  if (type == ElementType::id) return ElementBytes(number.as<Block>(operation));
  QUOIN_FORMATS(QUOIN_ROW)
#undef QUOIN_ROW
  return ElementBytes(0);
}

struct Pad {
  static constexpr NameId id = id_of("pad");
  using Options = PadOptions;
  static constexpr Signature signature{};
  template <class Out, class T>
  using Needs = Types<Moves<T>, Runs<GatherProblem>>;

  static Layout result(const char* called, const Options& options, std::span<const View> in) {
    return dense_layout(called, padded_shape(called, in[0].shape(), options));
  }
  static void run(const Step& step, const Options& options);
};

/// Each axis's margins are made from the part of `out` that is done by then.
QUOIN_PREBUILT void Pad::run(const Step& step, const Options& options) {
  const char* const operation = step.operation;
  const View &out = step.out(), &x = step.input(0);
  const bool is_constant = options.mode == PadMode::constant;
  check_result_shape(operation, out, padded_shape(operation, x.shape(), options));
  check_output(operation, out);
  check_input(operation, out, "x", x);
  const ElementBytes constant =
      element_of(operation, x.type, is_constant ? options.value : ExactNumber());
  if (step.is_idle()) return;
  const auto middle_from = [&](int first_axis) {
    Operand part(step, out);
    for (int axis = first_axis; axis < part.rank(); ++axis)
      part = part.slice(axis, pad_width(options.before, axis),
                        pad_width(options.before, axis) + x.shape()[axis]);
    return part;
  };
  middle_from(0).copy_from(x);
  const Operand value(step, x.type, {});
  value.fill(constant);
  for (int axis = 0; axis < x.layout.rank(); ++axis) {
    const Index start = pad_width(options.before, axis);
    const Index extent = x.shape()[axis];
    for (const bool is_before : {true, false}) {
      const Index first = is_before ? 0 : start + extent;
      const Operand margin =
          middle_from(axis + 1).slice(axis, first, is_before ? start : out.shape()[axis]);
      if (margin.size() == 0) continue;
      if (is_constant) {
        margin.copy_from(value.broadcast_to(margin.shape()));
        continue;
      }
      std::vector<Index> sources;
      for (Index i = 0; i < margin.shape()[axis]; ++i)
        sources.push_back(padding_source(first + i - start, extent, options.mode));
      step.run<Gather>({.axis = axis}, margin, middle_from(axis),
                       Operand::indices(step, {sources.size()}, sources));
    }
  }
}

}  // namespace detail

template <detail::Strided Out, detail::Strided X>
void pad_into(const Out& out, const X& x, const PadOptions& options) {
  detail::apply_into<detail::Pad>("pad_into", options, out, x);
}

template <detail::Strided X>
auto pad(const X& x, const PadOptions& options) {
  return detail::apply<detail::Pad>("pad", options, x);
}

}  // namespace quoin

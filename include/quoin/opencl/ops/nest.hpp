// Loops as kernels/ops/nest.cl takes them, and the width of load that their strides allow.
#pragma once

#include <bit>

#include "quoin/core/loop.hpp"
#include "quoin/opencl/kernels/ops/nest.hpp"
#include "quoin/opencl/runtime/plan.hpp"

namespace quoin::detail::opencl {

inline constexpr int max_depth = max_rank + 1;
static_assert(max_depth == std::extent_v<decltype(Nest::extent)>);

/// The widest load of every device, in bytes. Buffers start on a multiple of it.
inline constexpr Index vector_bytes = 16;

/// The values of a real type that a work-item takes at once.
constexpr Index widest_vector(ElementType type) {
  return std::min<Index>(vector_bytes / bytes_of(type), 8);
}

/// Counts up to this need only 32 bits, with room to spare for a work-group past the end.
inline constexpr Index small_count = Index{1} << 30;

/// The extent, and above it the multiplier of Granlund and Montgomery's division by it.
constexpr Index divider_of(Index extent) {
  const auto base = static_cast<std::uint64_t>(extent);
  const std::uint64_t multiplier = ((std::bit_ceil(base) - base) << 32) / base + 1;
  return static_cast<Index>(multiplier << 32 | base);
}

/// Over two of the loop's operands.
template <std::size_t Operands>
QUOIN_NOINLINE Nest nest_of(const Loop<Operands>& loop, std::size_t source = 1,
                            std::size_t target = 0) {
  Nest nest{};
  nest.size = loop.size();
  for (int i = 0; i < max_depth; ++i) {
    const auto axis =
        i < loop.rank() ? loop[loop.rank() - 1 - i] : typename Loop<Operands>::Axis{1, {}};
    nest.extent[i] = axis.extent;
    if (i < max_rank && nest.size > 0 && nest.size <= small_count)
      nest.divider[i] = i < loop.rank() ? divider_of(axis.extent) : divider_of(1);
    nest.to_stride[i] = axis.strides[target];
    nest.from_stride[i] = axis.strides[source];
  }
  return nest;
}

/// Only a few depths are built, so that a new shape rarely needs a new program.
template <std::size_t Operands>
int depth_of(const Loop<Operands>& loop) {
  return loop.rank() <= 1 ? 1 : loop.rank() <= 3 ? 3 : max_depth;
}

/// Collects the numbers that a power of two must divide for vectors of that length to be aligned.
class Alignment {
 public:
  template <class... Numbers>
  Alignment& with(Numbers... numbers) {
    bits_ |= (numbers | ...);
    return *this;
  }

  /// The strides of one operand on the first `axes` axes.
  template <std::size_t Operands>
  Alignment& with_strides(const Loop<Operands>& loop, std::size_t operand, int axes) {
    for (int axis = 0; axis < axes; ++axis) with(loop[axis].strides[operand]);
    return *this;
  }

  bool allows(Index vector) const { return bits_ % vector == 0; }

 private:
  Index bits_ = 0;
};

/// The same loop in whole vectors along its innermost axis.
template <std::size_t Operands>
Loop<Operands> in_vectors(Loop<Operands> loop, Index vector) {
  if (vector == 1) return loop;
  auto inner = loop.take_innermost();
  for (Index& stride : inner.strides) stride *= vector;
  loop.add(inner.extent / vector, inner.strides);
  return loop;
}

/// Cuts a long run into whole vectors, and a tail for a launch of its own. Returns the first's
/// length.
template <std::size_t Operands>
Index before_tail(const Loop<Operands>& loop) {
  const Index size = loop.size();
  return loop.rank() == 1 && size > Index{1} << 21 ? size / vector_bytes * vector_bytes : size;
}

/// Narrow loads keep memory busy only if each work-item has several in flight.
constexpr Index iterations_for(Index load_bytes) {
  return load_bytes == vector_bytes ? 2 : load_bytes > 4 ? 4 : 8;
}

inline Index power_of_two_from(Index value) {
  return static_cast<Index>(std::bit_ceil(to_size(value)));
}

}  // namespace quoin::detail::opencl

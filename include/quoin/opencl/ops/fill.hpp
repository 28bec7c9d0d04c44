// Plans setting a contiguous view to one value.
//
// A kernel does it, since drivers' own fills are not to be trusted: NVIDIA's faults on a buffer of
// over 2 GB, and Apple's is reported to write garbage.
#pragma once

#include "quoin/core/view.hpp"
#include "quoin/opencl/kernels/ops/fill.hpp"
#include "quoin/opencl/runtime/plan.hpp"

namespace quoin::detail::opencl {

inline constexpr Index fill_iterations = 4;

/// `value` has 1, 2, 4, 8 or 16 bytes, of which `begin` is a multiple.
inline Launch& add_fill(Plan& plan, void* memory, Index begin, Index end, std::string_view value,
                        const DeviceFacts& facts) {
  std::array<char, 16> pattern{};
  for (std::size_t i = 0; i < pattern.size(); ++i) pattern[i] = value[i % value.size()];
  const auto words = std::bit_cast<std::array<Index, 2>>(pattern);
  const KernelSpec spec(kernels::fill, facts.usual_group(),
                        {{"USES_DOUBLE", 0}, {"ITERATIONS", fill_iterations}});
  return plan.launch(spec, ceil_div(ceil_div(end, 16) - begin / 16, spec.group * fill_iterations))
      .with(memory, FillArguments{begin, end, words[0], words[1]});
}

inline Plan plan_fill(const View& to, const void* value, const DeviceFacts& facts) {
  const Index size = bytes_of(to.type);
  Plan plan{"full"};
  add_fill(plan, to.memory, first_byte(to), first_byte(to) + to.layout.size() * size,
           {static_cast<const char*>(value), to_size(size)}, facts);
  return plan;
}

}  // namespace quoin::detail::opencl

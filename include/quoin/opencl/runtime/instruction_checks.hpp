// Proves the instructions beyond OpenCL C 1.2 that any kernel may use.
#pragma once

#include "quoin/opencl/runtime/trials.hpp"

namespace quoin::detail::opencl {

QUOIN_COLD inline SelfCheck intrinsics_self_check(const DeviceFacts& /*facts*/) {
  // The floats are each half way between two of bfloat16.
  constexpr std::uint32_t in[] = {0x80FF0302, 0x7F80FE04, 0x3F818000, 0xC0028000};
  constexpr std::uint32_t out[] = {0xFF7FFE02, 5U + 8 - 6 + 128 - 128 * 127, 0x3F82C002};
  SelfCheck check{.expected = {reinterpret_cast<const char*>(out), sizeof out}};
  void* const results = check.plan.temporary(sizeof out);
  check.plan.launch({kernels::intrinsics_check, 1, {{"USES_DOUBLE", 0}}}, 1)
      .with(results, check.plan.constant(in, sizeof in));
  return check;
}

QUOIN_COLD inline SelfCheck lanes_self_check(const DeviceFacts& facts) {
  const int group = facts.usual_group();
  const auto joins = 4 * std::bit_width(to_size(group));
  SelfCheck check{.expected = std::string(to_size(group), static_cast<char>(joins))};
  void* const counts = check.plan.temporary(group);
  check.plan.launch({kernels::lanes_check, group, {{"USES_DOUBLE", 0}}}, 1).with(counts);
  return check;
}

/// Comes before the context's first build, since a program that is built stays as it is.
QUOIN_COLD inline void prove_instructions(Context& context) {
  const DeviceFacts& facts = context.facts();
  if (facts.takes_ptx() || facts.byte_products() != Dialect::none)
    prove_feature(context, "intrinsics", kernels::intrinsics_check, &intrinsics_self_check);
  if (facts.shuffles() != Dialect::none)
    prove_feature(context, "sub-groups", kernels::lanes_check, &lanes_self_check);
  context.has_proved_instructions = true;
}

}  // namespace quoin::detail::opencl

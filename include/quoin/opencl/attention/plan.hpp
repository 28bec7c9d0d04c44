// Plans attention, on the fastest path that GEMM may take too, and that has not failed at it.
#pragma once

#include "quoin/opencl/attention/mma/mma.hpp"
#include "quoin/opencl/attention/portable/portable.hpp"
#include "quoin/opencl/gemm/paths.hpp"

namespace quoin::detail::opencl {

inline Plan plan_of(const AttentionProblem& p, const DeviceFacts& facts) {
  Plan plan{"attention"};
  facts.uses_double(plan.operation, p.type);
  std::vector<const GemmKernel*> usable;
  if (mma::can_attend(p)) usable = usable_kernels(facts);
  for (; !usable.empty(); usable.pop_back()) {
    const bool uses_wgmma = usable.back()->path == "wgmma";
    const std::string name = std::string("attention on ").append(usable.back()->path);
    if ((!uses_wgmma && usable.back()->path != "mma") || facts.unusable.contains(name)) continue;
    const int width = mma::width_of(p);
    mma::add_attention(plan, p, uses_wgmma).variant = std::make_shared<Variant>(
        Variant{name, name, name + name_of(p.type) + (width == 64 ? "64" : "128"),
                [=, type = p.type](const DeviceFacts& /*facts*/) {
                  return mma::attention_self_check(type, width, uses_wgmma);
                }});
    return plan;
  }
  add_portable_attention(plan, p, facts);
  return plan;
}

inline Plan plan_of(const CachedAttentionProblem& p, const DeviceFacts& facts) {
  Plan plan{"cached_attention"};
  if (facts.max_group < 32)
    throw DeviceError(
        message(plan.operation, ": on ", facts.name, ", the work-groups are too small"));
  add_thin_attention(plan, p.attention, facts, &p);
  return plan;
}

}  // namespace quoin::detail::opencl

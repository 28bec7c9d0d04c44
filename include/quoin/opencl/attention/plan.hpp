// Plans attention, on the fastest path that GEMM may take too, and that has not failed at it.
#pragma once

#include "quoin/opencl/attention/mma/mma.hpp"
#include "quoin/opencl/attention/portable/portable.hpp"
#include "quoin/opencl/gemm/paths.hpp"

namespace quoin::detail::opencl {

QUOIN_NOINLINE inline Plan plan_attention(const AttentionProblem& p,
                                          const CachedAttentionProblem* cached,
                                          const DeviceFacts& facts) {
  Plan plan{cached != nullptr ? "cached_attention" : "attention"};
  facts.uses_double(plan.operation, p.type);
  std::vector<const GemmKernel*> usable;
  if (mma::can_attend(p)) usable = usable_kernels(facts);
  for (; !usable.empty(); usable.pop_back()) {
    const bool has_one_query = p.queries == 1;
    const bool uses_wgmma = usable.back()->path == "wgmma" && !has_one_query;
    const std::string name =
        std::string(has_one_query ? "one query on " : "attention on ").append(usable.back()->path);
    if ((!uses_wgmma && usable.back()->path != "mma") || facts.unusable.contains(name)) continue;
    const int width = mma::width_of(p);
    mma::add_attention(plan, p, cached, uses_wgmma, facts);
    plan.launches.front().variant = std::make_shared<Variant>(
        Variant{name, name, name + name_of(p.type) + (width == 64 ? "64" : "128"),
                [=, type = p.type](const DeviceFacts& device) {
                  return mma::attention_self_check(type, width, has_one_query, uses_wgmma, device);
                }});
    return plan;
  }
  cached != nullptr ? add_thin_attention(plan, p, facts, cached)
                    : add_portable_attention(plan, p, facts);
  return plan;
}

inline Plan plan_of(const AttentionProblem& p, const DeviceFacts& facts) {
  return plan_attention(p, nullptr, facts);
}

inline Plan plan_of(const CachedAttentionProblem& p, const DeviceFacts& facts) {
  return plan_attention(p.attention, &p, facts);
}

}  // namespace quoin::detail::opencl

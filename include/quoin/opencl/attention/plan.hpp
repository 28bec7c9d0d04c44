// Plans attention, on the fastest path that GEMM may take too, and that has not failed at it.
#pragma once

#include "quoin/opencl/attention/cooperative/cooperative.hpp"

#include "quoin/opencl/attention/trials.hpp"
#include "quoin/opencl/attention/wgmma/wgmma.hpp"
#include "quoin/opencl/gemm/paths.hpp"

namespace quoin::detail::opencl {

inline bool is_portable(const SourceFile& file) {
  return &file == &kernels::attention_join || &file == &kernels::attention_survey ||
         &file == &kernels::copy || &file == &kernels::transpose;
}

/// For 16-bit heads. Only the kernel for one query can also write to a cache.
inline bool can_attend(const GemmKernel& path, const AttentionProblem& p, bool is_cached,
                       const DeviceFacts& facts) {
  if (path.path != "mma" && path.path != "wgmma") return cooperative::can_attend(path, p, facts);
  if (mma::suits_one_query(p)) return path.path == "mma";
  return !is_cached && p.depth <= (path.path == "mma" ? mma::deepest_head : wgmma::deepest_head);
}

inline void add_on(const GemmKernel& path, Plan& plan, const AttentionProblem& p,
                   const CachedAttentionProblem* cached, const DeviceFacts& facts) {
  if (path.instruction != nullptr)
    return cooperative::add_attention(plan, p, path.instruction(facts));
  if (path.path == "wgmma") return wgmma::add_attention(plan, p, facts);
  mma::suits_one_query(p) ? mma::add_one_query(plan, p, cached, facts)
                          : mma::add_attention(plan, p, facts);
}

QUOIN_NOINLINE inline Plan plan_attention(const AttentionProblem& p,
                                          const CachedAttentionProblem* cached,
                                          const DeviceFacts& facts) {
  Plan plan{cached != nullptr ? "cached_attention" : "attention"};
  facts.uses_double(plan.operation, p.type);
  std::vector<const GemmKernel*> usable;
  if (bytes_of(p.type) == 2 && p.depth > 0 && suits_tiles(p)) usable = usable_kernels(facts);
  for (; !usable.empty(); usable.pop_back()) {
    const GemmKernel* const path = usable.back();
    if (!can_attend(*path, p, cached != nullptr, facts)) continue;
    const bool has_one_query = mma::suits_one_query(p);
    const std::string name =
        std::string(has_one_query ? "one query on " : "attention on ").append(path->path);
    if (facts.unusable.contains(name)) continue;
    add_on(*path, plan, p, cached, facts);
    // The trials take a head that needs the same program.
    const Index width =
        path->path == "wgmma" || p.depth > 128 ? round_up(p.depth, 32) : width_of(p);
    const auto adder = [path](const DeviceFacts& device) {
      return [path, &device](Plan& trial, const AttentionProblem& problem) {
        add_on(*path, trial, problem, nullptr, device);
      };
    };
    const auto variant = std::make_shared<Variant>(
        Variant{name, name, name + name_of(p.type) + std::to_string(width),
                [=, type = p.type](const DeviceFacts& device) {
                  return attention_self_check(type, width, has_one_query, adder(device));
                }});
    if (path->needs_race(facts) && !has_one_query) {
      variant->race_name = variant->self_check_name;
      variant->race = [=, type = p.type](const DeviceFacts& device) {
        return attention_race(type, width, adder(device), device);
      };
    }
    for (Launch& launch : plan.launches) {
      if (!is_portable(*launch.program.file)) launch.variant = variant;
    }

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

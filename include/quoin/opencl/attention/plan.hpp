// Plans attention, on the fastest path that GEMM may take too, and that has not failed at it.
#pragma once

#include "quoin/opencl/attention/cooperative/cooperative.hpp"
#include "quoin/opencl/attention/mma/mma.hpp"
#include "quoin/opencl/attention/trials.hpp"
#include "quoin/opencl/gemm/paths.hpp"

namespace quoin::detail::opencl {

inline void add_on(const GemmKernel& path, Plan& plan, const AttentionProblem& p,
                   const CachedAttentionProblem* cached, const DeviceFacts& facts) {
  path.instruction != nullptr ? cooperative::add_attention(plan, p, path.instruction(facts))
                              : mma::add_attention(plan, p, cached, path.path == "wgmma", facts);
}

QUOIN_NOINLINE inline Plan plan_attention(const AttentionProblem& p,
                                          const CachedAttentionProblem* cached,
                                          const DeviceFacts& facts) {
  Plan plan{cached != nullptr ? "cached_attention" : "attention"};
  facts.uses_double(plan.operation, p.type);
  std::vector<const GemmKernel*> usable;
  if (suits_matrix_units(p)) usable = usable_kernels(facts);
  for (; !usable.empty(); usable.pop_back()) {
    const GemmKernel* const path = usable.back();
    const bool has_one_query = p.queries == 1;
    const bool uses_wgmma = path->path == "wgmma" && !has_one_query;
    const std::string name =
        std::string(has_one_query ? "one query on " : "attention on ").append(path->path);
    if ((!uses_wgmma && path->path != "mma" && !cooperative::can_attend(*path, p, facts)) ||
        facts.unusable.contains(name))
      continue;
    add_on(*path, plan, p, cached, facts);
    const int width = width_of(p);
    const auto adder = [path](const DeviceFacts& device) {
      return [path, &device](Plan& trial, const AttentionProblem& problem) {
        add_on(*path, trial, problem, nullptr, device);
      };
    };
    Variant variant{name, name, name + name_of(p.type) + (width == 64 ? "64" : "128"),
                    [=, type = p.type](const DeviceFacts& device) {
                      return attention_self_check(type, width, has_one_query, adder(device));
                    }};
    if (path->needs_race(facts) && !has_one_query) {
      variant.race_name = variant.self_check_name;
      variant.race = [=, type = p.type](const DeviceFacts& device) {
        return attention_race(type, width, adder(device), device);
      };
    }
    plan.launches.front().variant = std::make_shared<Variant>(std::move(variant));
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

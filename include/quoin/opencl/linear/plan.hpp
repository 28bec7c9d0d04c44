// Plans linear with quantised weights, and routed_linear.
#pragma once

#include "quoin/opencl/gemm/plan.hpp"
#include "quoin/opencl/kernels/linear/route.hpp"
#include "quoin/opencl/linear/self_check.hpp"
#include "quoin/opencl/offers.hpp"
#include "quoin/opencl/ops/gather.hpp"

namespace quoin::detail::opencl {

/// A listed product's members each have their own expert.
inline void add_linear_product(Plan& plan, const LinearProblem& p, const GemmProblem& gemm,
                               void* experts, const DeviceFacts& facts, GemmSelector& selector) {
  for_each_product(gemm, [&](Product product) {
    product.b.type = product.a.type;
    product.b.panels = p.panels;
    product.b.listed_offsets = p.expert_stride;
    product.members = experts;
    product.lists_only_b = true;
    add_chosen(plan, product, facts, selector);
  });
}

/// The rows are sorted into tiles, gathered, multiplied, and gathered back.
inline void add_routed_product(Plan& plan, const LinearProblem& p, const DeviceFacts& facts,
                               GemmSelector& selector) {
  const Index tile = std::clamp<Index>(power_of_two_from(p.m / p.experts), 16, 128);
  const Index tiles = p.m / tile + std::min(p.m, p.experts);
  const Index padded = tiles * tile;
  if (padded > std::numeric_limits<std::int32_t>::max())
    refuse(plan.operation, "there are about 2^31 choices or more; take the tokens in parts");
  void* const lists = plan.temporary((tiles + padded + p.m + p.experts) * 8);
  add_fault_log(plan,
                plan.launch({kernels::route, facts.usual_group(), {{"USES_DOUBLE", 0}}}, 1)
                    .with(lists, p.choices.memory,
                          RouteArguments{p.choices.offset, p.m, p.repeats, p.experts,
                                         p.expert_stride, tiles, tile}),
                true);
  const auto gather_rows = [&](const Matrix& to, const Matrix& from, Index list, Index count,
                               Index columns, Index choices) {
    GatherProblem gather{
        plan.operation, to.origin,      from.origin, {lists, list, ElementType::int64}, {}, {},
        choices,        from.row_stride};
    gather.picks.add(count, {to.row_stride, 1, 0});
    gather.slice.add(columns, {to.column_stride, from.column_stride});
    if (columns > 0) plan.launches.push_back(plan_of(gather, facts).launches.front());
  };
  const auto sorted = [&](ElementType type, Index columns) {
    const Index pitch = round_up(std::max<Index>(columns, 1), 8);
    return Matrix{{plan.temporary(padded * pitch * bytes_of(type)), 0, type}, pitch, 1};
  };
  GemmProblem gemm = p.as_gemm();
  gemm.m = tile;
  gemm.a = sorted(p.x.origin.type, p.k);
  gemm.out = sorted(p.out.origin.type, p.n);
  gemm.batch.add(tiles, {tile * gemm.out.row_stride, tile * gemm.a.row_stride, 0, 0});
  gather_rows(gemm.a, p.x, tiles, padded, p.k, p.m);
  add_linear_product(plan, p, gemm, lists, facts, selector);
  gather_rows(p.out, gemm.out, tiles + padded, p.m, p.n, padded);
}

inline Plan plan_of(const LinearProblem& p, const DeviceFacts& facts, GemmSelector& selector) {
  Plan plan{p.is_routed() ? "routed_linear" : "linear"};
  facts.uses_double(plan.operation, p.x.origin.type);
  if (is_thin(p)) {
    add_thin_linear(plan, p, facts);
    if (p.is_quantized()) plan.launches.back().variant = thin_variant(p, plan.launches.back());
  } else if (p.is_routed()) {
    add_routed_product(plan, p, facts, selector);
  } else {
    add_linear_product(plan, p, p.as_gemm(), nullptr, facts, selector);
  }
  return plan;
}

}  // namespace quoin::detail::opencl

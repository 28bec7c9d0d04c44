// Plans sort and top_k.
#pragma once

#include "quoin/opencl/kernels/ops/sort.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/problems/sort.hpp"

namespace quoin::detail::opencl {

inline Plan plan_of(const SortProblem& p, const DeviceFacts& facts) {
  Plan plan{p.name};
  const Index length = p.along.extent;
  const Index item_bytes = p.is_narrow() ? 8 : 16;
  // An odd count keeps the work-items out of each other's banks of local memory.
  const Index odd_items = length <= 7 || !p.is_narrow() || !facts.is_gpu ? 7 : 15;
  // PoCL's `cbs` misaligns a private array that is not a multiple of 16 bytes.
  const Index items = facts.is_pocl_cbs() ? 8 : odd_items;
  int group = facts.usual_group();
  while (group * items * item_bytes + 256 > std::min<Index>(facts.local_bytes, 32 << 10))
    group /= 2;
  const Index lanes = std::min<Index>(power_of_two_from(ceil_div(length, items)), group);

  Index span = lanes * items;
  const Index runs_bytes =
      p.rows.size() * std::min(ceil_div(length, span) * p.keep, length) * item_bytes;
  void* to = span < length ? plan.temporary(runs_bytes) : nullptr;
  void* from = 2 * span < length ? plan.temporary(runs_bytes) : nullptr;
  for (bool merges = false;; merges = true, span *= 2, std::swap(to, from)) {
    const KernelSpec spec(kernels::sort, group,
                          {{"USES_DOUBLE", 0},
                           {"ELEMENT_BYTES", bytes_of(p.x.type)},
                           {"IS_NARROW", p.is_narrow()},
                           {"ITEMS", items},
                           {"MERGES", merges},
                           {"FINISHES", span >= length},
                           {"DEPTH", depth_of(p.rows)}});
    const Index runs = p.rows.size() * ceil_div(length, span);
    plan.launch(spec, merges ? runs * ceil_div(std::min(span, p.keep), group * items)
                             : ceil_div(runs, group / lanes))
        .with(p.values.memory, p.indices.memory, p.x.memory, to, from,
              nest_of(p.rows, SortProblem::of_x), nest_of(p.rows, SortProblem::of_indices),
              SortArguments{p.values.offset, p.indices.offset, p.x.offset,
                            p.along.strides[SortProblem::of_values],
                            p.along.strides[SortProblem::of_indices],
                            p.along.strides[SortProblem::of_x], length, p.keep, span, lanes,
                            static_cast<Index>(p.sign()), static_cast<Index>(p.infinity),
                            p.descends ? -1 : 0});
    if (span >= length) return plan;
  }
}

}  // namespace quoin::detail::opencl

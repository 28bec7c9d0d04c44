// Attention on any device.
#pragma once

#include "quoin/opencl/attention/tiles.hpp"
#include "quoin/opencl/kernels/attention/portable/attention_thin.hpp"
#include "quoin/opencl/kernels/attention/portable/attention_tiled.hpp"

namespace quoin::detail::opencl {

inline void add_thin_attention(Plan& plan, const AttentionProblem& p, const DeviceFacts& facts,
                               const CachedAttentionProblem* cached = nullptr) {
  constexpr Index in_flight = 8;
  const Index vector = has_whole_vectors(p, {p.q.at, p.k.at, p.v.at}, widest_vector(p.type))
                           ? widest_vector(p.type)
                           : 1;
  int group = facts.usual_group();
  while (group * (2 * in_flight + 2) * real_bytes(p) > facts.local_bytes) group /= 2;
  const Index lanes = std::min<Index>({power_of_two_from(p.value_depth / vector), 32, group});
  if (cached != nullptr && lanes * vector < p.depth)
    throw DeviceError(
        message(plan.operation, ": on ", facts.name, ", the work-groups are too small"));
  const Index block = group / lanes * in_flight;
  add_split_attention(
      plan,
      attention_spec(kernels::attention_thin, group, p).add({{"VECTOR", vector}, {"LANES", lanes}}),
      p, cached,
      {.groups = p.batch * p.heads * p.queries * ceil_div(p.value_depth, lanes * vector),
       .wanted_groups = 2 * facts.compute_units,
       .block = block,
       .most_unsplit = 3 * block,
       .longest = group / lanes * (bytes_of(p.type) < 4 ? longest_narrow_attention : 512)},
      facts);
}

inline void add_portable_attention(Plan& plan, const AttentionProblem& p,
                                   const DeviceFacts& facts) {
  constexpr int keys = 64;
  const Index rows = p.queries * p.group;
  // Only NVIDIA's work-items are known to have the registers for 64 sums, and Intel's spill 32.
  const bool has_many_registers = facts.family() == Family::nvidia && real_bytes(p) == 4;
  const Index parts = std::max<Index>(ceil_div(p.value_depth, has_many_registers ? 256 : 128), 1);
  const auto width =
      static_cast<int>(round_up(std::max<Index>(ceil_div(p.value_depth, parts), 1), 64));
  const int own = rows <= 16 || facts.vendor == Vendor::intel || !facts.is_gpu ? 2
                  : rows > 32 && has_many_registers && width <= 128            ? 8
                                                                               : 4;
  int group = std::min(facts.usual_group(), own < 8 && rows > 8 * own ? 256 : 128);
  while (group > 0 &&
         (90 * (group / 16 * own) + std::max(20 * keys, 16 * width)) * real_bytes(p) + 8 >
             facts.local_bytes)
    group /= 2;
  if (rows <= 2 || group < 32 || !suits_tiles(p)) return add_thin_attention(plan, p, facts);
  KernelSpec spec = attention_spec(kernels::attention_tiled, group, p);
  spec.add({{"OWN", own}, {"VECTOR", has_whole_vectors(p, {p.q.at, p.k.at, p.v.at}, 4) ? 4 : 1}});
  if (real_bytes(p) == 4) spec.registers = own == 8 ? 168 : own == 4 || width > 128 ? 128 : 80;
  add_tiled_attention(plan, spec, p,
                      {.rows = group / 16 * own,
                       .keys = keys,
                       .width = width,
                       .at_once = facts.compute_units * (!facts.is_gpu ? 1
                                                         : own == 2    ? 6
                                                                       : 3),
                       .longest = bytes_of(p.type) < 4 ? longest_narrow_attention : 2048},
                      facts);
}

}  // namespace quoin::detail::opencl

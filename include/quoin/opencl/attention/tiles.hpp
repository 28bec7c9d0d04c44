// Launches a kernel that takes tiles of rows, as kernels/attention/attention_tiles.cl cuts them.
#pragma once

#include "quoin/opencl/attention/split.hpp"
#include "quoin/opencl/kernels/attention/attention_survey.hpp"

namespace quoin::detail::opencl {

struct AttentionTile {
  int rows;
  int keys;
  int width;
  Index at_once;  ///< The work-groups that the device runs together.
  bool is_resident = false;
  Index longest = longest_narrow_attention;  ///< More keys would let plain sums drift.
};

/// Those kernels count in 32 bits.
inline bool suits_tiles(const AttentionProblem& p) {
  constexpr Index most = Index{1} << 30;
  return p.keys > 0 &&
         std::max({p.keys, p.batch * p.heads * p.queries * ceil_div(p.value_depth, 64),
                   p.value_depth}) < most &&
         magnitude(p.mask.at.column) < most >> 7;
}

/// The count of splits that ends soonest. Costs are in blocks.
inline Index best_splits(Index tasks, Index blocks, Index at_once) {
  constexpr Index of_a_task = 2;
  constexpr Index of_joining = 4;
  Index best = 1;
  Index least = ceil_div(tasks, at_once) * (blocks + of_a_task);
  for (Index waves = 1; waves <= 8; ++waves) {
    const Index splits = std::min(waves * at_once / tasks, blocks);
    const Index cost =
        splits > 1 ? waves * (ceil_div(blocks, splits) + 2 * of_a_task) + of_joining : least;
    if (cost < least) best = splits;
    least = std::min(least, cost);
  }
  return best;
}

/// Returns the kernel's launch, which may be given more arguments.
QUOIN_NOINLINE inline Launch& add_tiled_attention(Plan& plan, KernelSpec spec,
                                                  const AttentionProblem& p,
                                                  const AttentionTile& tile,
                                                  const DeviceFacts& facts) {
  constexpr Index cached_bytes = 16 << 20;
  const HeadStrides& mask = p.mask.at;
  const Index sets = p.batch * p.heads / p.group;
  const Index tiles = ceil_div(p.queries * p.group, tile.rows);
  const Index parts = ceil_div(p.value_depth, tile.width);
  const Index end = p.visible_keys(p.queries - 1);
  const Index blocks = std::max<Index>(ceil_div(end, tile.keys) - p.first_key(0) / tile.keys, 1);
  // Under a window, no tile goes through them all.
  const Index own_blocks =
      p.has_window()
          ? std::min(blocks, (p.query_offset - p.window_offset + tile.rows) / tile.keys + 2)
          : blocks;
  KeySplits splits;
  const Index split_blocks =
      ceil_div(own_blocks, best_splits(sets * tiles * parts, own_blocks, tile.at_once));
  splits.count = ceil_div(own_blocks, split_blocks);
  splits.keys = split_blocks * tile.keys;
  if (splits.count > 1) splits.partials = partials_for(plan, p, splits.count);
  const Index set_bytes = p.keys * (p.depth + p.value_depth) * bytes_of(p.type);
  const Tiling tiling{
      .sets = sets,
      .tiles = tiles,
      .parts = parts,
      .section =
          p.visible_keys(0) == end ? 1 : std::clamp<Index>(cached_bytes / set_bytes, 1, sets),
      .tasks = sets * tiles * parts * splits.count,
      .blocks = ceil_div(p.keys, tile.keys),
      .surveyed_tiles = mask.row != 0 || (mask.head != 0 && p.group > tile.rows) ? tiles : 1,
      .surveyed_sets = mask.head != 0 ? p.heads / p.group : 1,
      .surveyed_batch = mask.batch != 0 ? p.batch : 1};

  const auto add_tile = [&](KernelSpec& to) {
    to.add({{"ROWS", tile.rows}, {"KEYS", tile.keys}, {"WIDTH", tile.width}});
  };
  void* survey = nullptr;
  if (p.mask_kind != MaskKind::none) {
    const Index notes =
        tiling.surveyed_batch * tiling.surveyed_sets * tiling.surveyed_tiles * tiling.blocks;
    survey = plan.temporary(notes * 4);
    KernelSpec surveyor =
        attention_spec(kernels::attention_survey, std::min(facts.usual_group(), 128), p);
    add_tile(surveyor);
    plan.launch(surveyor, notes).with(survey, p.mask.memory, arguments_of(p, splits), tiling);
  }
  add_tile(spec);
  spec.add({{"IS_LONG", splits.keys > tile.longest}});
  const std::size_t number = plan.launches.size();
  add_attention_launch(
      plan, spec, tile.is_resident ? std::min(tiling.tasks, tile.at_once) : tiling.tasks, p, splits)
      .with(survey, tiling);
  if (splits.count > 1) add_join(plan, p, splits, facts);
  return plan.launches[number];
}

}  // namespace quoin::detail::opencl

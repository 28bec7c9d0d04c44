// What the kernels for quantised weights take, in every instruction set.
#pragma once

#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

/// Each group's scale for the rows of a panel, and what a code of 0 stands for.
struct GroupScales {
  alignas(64) float scale[PanelLayout::rows];
  float base[PanelLayout::rows];
};

/// Some steps of one panel, which start and end on a multiple of 16; for integers, of 32.
struct PanelRun {
  static constexpr Index longest = 1024;

  const PanelLayout& layout;
  const std::uint8_t* panel;
  Index first;
  Index steps;
  GroupScales* groups;  ///< From the one that `first` is in.
  /// Memory to fetch meanwhile, and how much further on that is after each 32 steps.
  const std::uint8_t* ahead;
  Index pace;
};

/// 32 steps of a row of x, rounded to 8 bits.
struct RoundedRun {
  std::int8_t levels[32];
  float scale;
  float sums[3];  ///< Of its values: the first half's, the second half's, and all.
};

/// Adds the products of a run with some rows of x to as many rows of 16 sums. The rows' RoundedRuns
/// lie side by side, and the next steps' are `pitch` further on.
using AddRounded = void (*)(const PanelRun& run, Grid<float> sums, const RoundedRun* x,
                            Index pitch);

/// One set's kernels for one format.
struct PanelKernels {
  void (*find_scales)(const PanelRun& run, int added_to_codes);
  /// Sets to(step, row).
  void (*decode)(const PanelRun& run, float* to, Index step_stride);
  /// Adds the product with one row of x to 16 sums.
  void (*add_product)(const PanelRun& run, float* sums, const float* x);
  /// The rest are null or 0 where the processor has no integer dot product.
  void (*round_row)(RoundedRun* to, Index pitch, const float* x, Index steps) = nullptr;
  AddRounded add_rounded_row = nullptr;
  AddRounded add_rounded_tile = nullptr;
  Index tile_rows = 0;
  int added_to_codes = 0;
};

}  // namespace quoin::detail::cpu

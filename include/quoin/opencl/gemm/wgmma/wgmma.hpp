// GEMM on Hopper's warp-group matrix instructions and copy engine.
#pragma once

#include "quoin/opencl/gemm/mma/mma.hpp"
#include "quoin/opencl/gemm/wgmma/sm90a.hpp"
#include "quoin/opencl/kernels/gemm/wgmma/gemm_wgmma.hpp"
#include "quoin/opencl/kernels/gemm/wgmma/tensor_maps.hpp"

namespace quoin::detail::opencl {

namespace wgmma {

QUOIN_COLD inline std::vector<GemmTuning> tunings(const DeviceFacts& facts) {
  using enum Arithmetic;
  if (facts.capability() != 90) return {};
  // clang-format off
  return {
      {.arithmetic = sixteen_bits, .tile = {128, 256}, .stages = 4, .rate = 3100},
      {.arithmetic = sixteen_bits, .tile = {128, 224}, .stages = 4, .rate = 3020},
      {.arithmetic = sixteen_bits, .tile = {128, 192}, .stages = 5, .rate = 2950},
      {.arithmetic = sixteen_bits, .tile = {128, 176}, .stages = 5, .rate = 2900},
      {.arithmetic = sixteen_bits, .tile = {128, 128}, .stages = 6, .rate = 2850},
      {.arithmetic = sixteen_bits, .tile = {128, 64}, .stages = 8, .rate = 2300},
      {.arithmetic = sixteen_bits, .tile = {64, 256}, .stages = 5, .rate = 2800},
      {.arithmetic = sixteen_bits, .tile = {64, 128}, .stages = 8, .rate = 2300},
      {.arithmetic = sixteen_bits, .tile = {64, 96}, .stages = 8, .rate = 1900},
      {.arithmetic = sixteen_bits, .tile = {64, 64}, .stages = 6, .rate = 2400, .resident = 2},
      {.arithmetic = tf32, .tile = {128, 256}, .stages = 4, .rate = 1550},
      {.arithmetic = tf32, .tile = {128, 176}, .stages = 5, .rate = 1480},
      {.arithmetic = tf32, .tile = {128, 128}, .stages = 6, .rate = 1400},
      {.arithmetic = tf32, .tile = {128, 64}, .stages = 8, .rate = 900},
      {.arithmetic = split, .tile = {128, 128}, .stages = 7, .rate = 530},
      {.arithmetic = split, .tile = {128, 64}, .stages = 9, .rate = 480},
  };
  // clang-format on
}

/// One warp of each scheduler cannot decode as fast as the matrix units multiply.
inline int loaders_of(const GemmTuning& row, bool decodes) {
  return decodes && row.tile.n >= 128 ? 256 : 128;
}

inline int group_of(const GemmTuning& row, bool unfolds, bool decodes) {
  return 2 * row.tile.m + (unfolds || decodes || row.tile.m * row.tile.n > 128 * 128
                               ? loaders_of(row, decodes)
                               : 32);
}

/// A tensor map describes a batch only by its strides. It also rounds floats, which nothing would
/// do for unfolded ones.
inline bool can_run(const GemmTuning& row, const GemmCase& problem, const DeviceFacts& facts) {
  // The widest tiles leave no registers for that many loaders.
  if (problem.format != nullptr && row.tile.m * row.tile.n > 128 * 192) return false;
  return !problem.is_listed && (!problem.unfolds || row.arithmetic == Arithmetic::sixteen_bits) &&
         mma::fits(row, group_of(row, problem.unfolds, problem.format != nullptr), problem, facts);
}

/// tensormap.replace counts bytes only from CUDA 12.5.
inline Index map_stride(Index bytes, const DeviceFacts& facts) {
  return std::max(bytes, vector_bytes) / (facts.driver_major < 555 ? 16 : 1);
}

/// A kernel has to write the maps. They are memoised, so a call that comes again is one launch.
inline Launch& add_maps(Plan& plan, ElementType type, void* first, void* second,
                        const TensorMap& of_first, const TensorMap& of_second) {
  KernelSpec spec(kernels::tensor_maps, 32,
                  {{"USES_DOUBLE", 0}, {"IN", bytes_of(type) == 2 ? ElementType::float16 : type}});
  spec.steps = &sm90a;
  return plan.launch(spec, 2).with(Argument::memo, Argument::memo_offset, first, second, of_first,
                                   of_second);
}

inline TensorMap map_of(const Product& p, const Operand& operand, Index tile_side, Index planes,
                        const DeviceFacts& facts) {
  const MatrixArguments& at = operand.at;
  const Index size = bytes_of(operand.type);
  const auto in_units = [&](Index stride) { return map_stride(stride * size, facts); };
  return {.offset_bytes = at.offset * size,
          .extents = {operand.inner_extent(), operand.outer_extent(),
                      at.inner_batch_stride == 0 ? 1 : p.inner_batch,
                      (at.outer_batch_stride == 0 ? 1 : p.outer_batch) * planes},
          .strides = {in_units(operand.outer_stride()), in_units(at.inner_batch_stride),
                      in_units(planes == 1 ? at.outer_batch_stride : at.plane_stride)},
          .box_lines = operand.along_rows() ? tile_side : 128 / size};
}

inline void add_launches(Plan& plan, const Product& given, const GemmChoice& choice,
                         const DeviceFacts& facts) {
  // A model's products have a c or not by turns, and a build takes half a second.
  Product p = given;
  if (p.c.memory == nullptr && bytes_of(p.out.type) == 2) {
    p.c = p.out;
    p.beta = 0;
  }
  const GemmTuning& row = choice.row;
  KernelSpec spec = mma::fragments_spec(
      kernels::gemm_wgmma, group_of(row, p.a.is_made(), p.b.is_made()), row.tile.n, row, p);
  spec.add({{"LOADERS", loaders_of(row, p.b.is_made())}});
  spec.steps = &sm90a;
  // An operand that is made has no map, so the other's is written twice.
  const auto map_for = [&](bool is_a) {
    return is_a ? map_of(p, p.a, std::min<Index>(row.tile.m, p.m()), row.planes(), facts)
                : map_of(p, p.b, row.tile.n, row.planes(), facts);
  };
  add_maps(plan, p.a.type, (p.a.is_made() ? p.b : p.a).memory, (p.b.is_made() ? p.a : p.b).memory,
           map_for(!p.a.is_made()), map_for(p.b.is_made()))
      .variant = choice.variant;
  add_gemm_launch(plan, spec, std::min(choice.tasks(p), facts.compute_units * row.resident), p,
                  choice)
      .with(Argument::memo, Argument::memo_offset);
}

inline constexpr GemmKernel kernel{"wgmma", "wgmma", tunings, can_run, add_launches, true};

}  // namespace wgmma

}  // namespace quoin::detail::opencl

// GEMM on Intel's XMX.
#pragma once

#include "quoin/opencl/gemm/cooperative/cooperative.hpp"
#include "quoin/opencl/kernels/gemm/xmx/xmx.hpp"

namespace quoin::detail::opencl::xmx {

/// The extension asks for the device's smallest sub-group.
inline MatrixInstruction instruction(const DeviceFacts& facts) {
  const std::vector<std::size_t>& sizes = facts.sub_group_sizes;
  return {&kernels::xmx, static_cast<int>(*std::min_element(sizes.begin(), sizes.end()))};
}

QUOIN_COLD inline std::vector<GemmTuning> tunings(const DeviceFacts& facts) {
  using enum Arithmetic;
  if (!facts.has("cl_intel_subgroup_matrix_multiply_accumulate") || facts.sub_group_sizes.empty())
    return {};
  const int lanes = instruction(facts).lanes;
  if (lanes != 8 && lanes != 16) return {};
  // clang-format off
  return {
      {.arithmetic = sixteen_bits, .tile = {128, 128}, .tile_k = 32, .part = {32, 2 * lanes}, .registers = 256, .rate = 1200},
      {.arithmetic = sixteen_bits, .tile = {64, 64}, .tile_k = 32, .part = {16, 2 * lanes}, .registers = 256, .rate = 800, .resident = 2},
  };
  // clang-format on
}

inline constexpr GemmKernel kernel = cooperative::path<instruction>("xmx", tunings);

}  // namespace quoin::detail::opencl::xmx

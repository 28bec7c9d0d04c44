// GEMM on the mma.sync that NVIDIA has had since Turing, within 48 KB of local memory.
#pragma once

#include "quoin/opencl/gemm/cooperative/cooperative.hpp"
#include "quoin/opencl/kernels/gemm/turing/turing.hpp"

namespace quoin::detail::opencl::turing {

inline MatrixInstruction instruction(const DeviceFacts& /*facts*/) {
  return {&kernels::turing, 32};
}

/// Hopper is known to take the larger tiles of the later paths.
QUOIN_COLD inline std::vector<GemmTuning> tunings(const DeviceFacts& facts) {
  using enum Arithmetic;
  if (facts.capability() < 75 || (facts.capability() == 90 && facts.forced_path != "turing"))
    return {};
  // clang-format off
  return {
      {.arithmetic = sixteen_bits, .tile = {128, 128}, .tile_k = 32, .part = {64, 32}, .rate = 400},
      {.arithmetic = sixteen_bits, .tile = {64, 64}, .tile_k = 32, .part = {32, 32}, .rate = 300, .resident = 3},
  };
  // clang-format on
}

inline bool can_run(const GemmTuning& row, const GemmCase& problem, const DeviceFacts& facts) {
  return (problem.type == ElementType::float16 || facts.capability() >= 80) &&
         cooperative::can_run<instruction>(row, problem, facts);
}

inline constexpr GemmKernel kernel = cooperative::path<instruction>("turing", tunings, can_run);

}  // namespace quoin::detail::opencl::turing

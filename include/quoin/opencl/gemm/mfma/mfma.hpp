// GEMM on AMD's MFMA, from CDNA 2 on.
#pragma once

#include "quoin/opencl/gemm/cooperative/cooperative.hpp"
#include "quoin/opencl/kernels/gemm/mfma/mfma.hpp"

namespace quoin::detail::opencl::mfma {

inline MatrixInstruction instruction(const DeviceFacts& /*facts*/) { return {&kernels::mfma, 64}; }

QUOIN_COLD inline std::vector<GemmTuning> tunings(const DeviceFacts& facts) {
  using enum Arithmetic;
  const int target = facts.amd_target();
  if (target != 0x90A && (target < 0x940 || target > 0x95F)) return {};
  // clang-format off
  return {
      {.arithmetic = sixteen_bits, .tile = {128, 128}, .tile_k = 32, .part = {64, 64}, .rate = 400, .resident = 2},
      {.arithmetic = sixteen_bits, .tile = {64, 64}, .tile_k = 32, .part = {32, 32}, .rate = 300, .resident = 4},
  };
  // clang-format on
}

inline constexpr GemmKernel kernel = cooperative::path<instruction>("mfma", tunings);

}  // namespace quoin::detail::opencl::mfma

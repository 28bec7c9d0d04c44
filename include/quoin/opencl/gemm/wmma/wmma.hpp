// GEMM on AMD's WMMA, on RDNA 3 and 4.
#pragma once

#include "quoin/opencl/gemm/cooperative/cooperative.hpp"
#include "quoin/opencl/kernels/gemm/wmma/wmma.hpp"

namespace quoin::detail::opencl::wmma {

inline MatrixInstruction instruction(const DeviceFacts& facts) {
  return {&kernels::wmma, 32, facts.amd_target() < 0x1200 ? 3 : 4};
}

QUOIN_COLD inline std::vector<GemmTuning> tunings(const DeviceFacts& facts) {
  using enum Arithmetic;
  if (facts.amd_target() < 0x1100 || facts.amd_target() > 0x120F) return {};
  // clang-format off
  return {
      {.arithmetic = sixteen_bits, .tile = {128, 128}, .tile_k = 32, .part = {64, 32}, .rate = 550, .resident = 2},
      {.arithmetic = sixteen_bits, .tile = {64, 64}, .tile_k = 32, .part = {32, 32}, .rate = 400, .resident = 4},
  };
  // clang-format on
}

inline constexpr GemmKernel kernel{"wmma",
                                   "wmma",
                                   tunings,
                                   cooperative::can_run<instruction>,
                                   cooperative::add_launches<instruction>,
                                   false,
                                   instruction};

}  // namespace quoin::detail::opencl::wmma

// GEMM on AMD's WMMA, on RDNA 3 and 4.
#pragma once

#include "quoin/opencl/gemm/cooperative/cooperative.hpp"
#include "quoin/opencl/kernels/gemm/wmma/wmma.hpp"

namespace quoin::detail::opencl::wmma {

inline MatrixInstruction instruction(const DeviceFacts& facts) {
  return {&kernels::wmma, 32, facts.rdna()};
}

QUOIN_COLD inline std::vector<GemmTuning> tunings(const DeviceFacts& facts) {
  using enum Arithmetic;
  if (facts.rdna() < 3) return {};
  // clang-format off
  return {
      {.arithmetic = sixteen_bits, .tile = {128, 128}, .tile_k = 32, .part = {64, 32}, .rate = 550, .resident = 2},
      {.arithmetic = sixteen_bits, .tile = {64, 64}, .tile_k = 32, .part = {32, 32}, .rate = 400, .resident = 4},
  };
  // clang-format on
}

inline constexpr GemmKernel kernel = cooperative::path<instruction>("wmma", tunings);

}  // namespace quoin::detail::opencl::wmma

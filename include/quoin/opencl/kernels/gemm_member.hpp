// Generated from kernels/gemm_member.cl by cmake/EmbedKernels.cmake. Do not edit.
#pragma once

#include "quoin/opencl/kernels/elements.hpp"
#include "quoin/opencl/source.hpp"

namespace quoin::detail::opencl::kernels {
inline constexpr SourceFile gemm_member{"gemm_member", {&elements}, R"quoin(// One of a list of products. Each scalar has a slot of 8 bytes, whatever its type.


typedef struct {
  long out;
  long a;
  long b;
  real alpha[8 / sizeof(real)];
  real beta[8 / sizeof(real)];
} Member;
)quoin"};
}

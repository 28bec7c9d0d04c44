// The CPU's kernels are compiled once, in instances.cpp, and not again for each file of tests.
#pragma once

#include <quoin/quoin.hpp>

#if !defined(INSTANCE)
#define INSTANCE extern template
#endif

#define RUN_INSTANCE(Problem, ...) \
  INSTANCE void run(const Cpu&, const Problem&, Types<__VA_ARGS__>);
#define INSTANCES_OF(T)                   \
  RUN_INSTANCE(GemmProblem, T, T)         \
  RUN_INSTANCE(GemmProblem, T, T, Packed) \
  RUN_INSTANCE(NormProblem, T, T)         \
  RUN_INSTANCE(MapProblem, T)             \
  RUN_INSTANCE(RowProblem, T)             \
  RUN_INSTANCE(AttentionProblem, T)

namespace quoin::detail {

INSTANCES_OF(float)
INSTANCES_OF(double)
INSTANCES_OF(half)
INSTANCES_OF(bfloat16)
RUN_INSTANCE(GemmProblem, float, half)
RUN_INSTANCE(GemmProblem, float, bfloat16)
RUN_INSTANCE(GemmProblem, std::complex<float>, std::complex<float>)
RUN_INSTANCE(GemmProblem, std::complex<double>, std::complex<double>)

}  // namespace quoin::detail

// Generated from kernels/fault.cl by cmake/EmbedKernels.cmake. Do not edit.
#pragma once

#include "quoin/opencl/source.hpp"

namespace quoin::detail::opencl::kernels {
inline constexpr SourceFile fault{"fault", {}, R"quoin(// Where a kernel reports an index that is out of range. The host looks there at its next wait.

typedef struct {
  int reporter;  // 0 until there is a fault
  long index;
  long limit;
} Fault;

#define ROTARY_EMBEDDING 1
#define GATHER 2

static void report(global Fault* fault, const int reporter, const long index, const long limit) {
  if (atomic_cmpxchg(&fault->reporter, 0, reporter) != 0) return;
  fault->index = index;
  fault->limit = limit;
}
)quoin"};
}

// Macros between which functions are compiled for one of x86's instruction sets.
#pragma once

#include "quoin/cpu/runtime/features.hpp"

#if defined(QUOIN_X86)
#include <immintrin.h>

#define QUOIN_PRAGMA(...) _Pragma(#__VA_ARGS__)
#if defined(__clang__)
#define QUOIN_BEGIN_TARGET(features) \
  QUOIN_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define QUOIN_END_TARGET QUOIN_PRAGMA(clang attribute pop)
#else
// GCC 12 takes the deliberately undefined vectors inside its own intrinsics for a mistake. Without
// optimisation those intrinsics are macros, which pass their masks as signed numbers.
#define QUOIN_BEGIN_TARGET(features)                           \
  QUOIN_PRAGMA(GCC push_options)                               \
  QUOIN_PRAGMA(GCC target(features))                           \
  QUOIN_PRAGMA(GCC diagnostic push)                            \
  QUOIN_PRAGMA(GCC diagnostic ignored "-Wuninitialized")       \
  QUOIN_PRAGMA(GCC diagnostic ignored "-Wmaybe-uninitialized") \
  QUOIN_PRAGMA(GCC diagnostic ignored "-Wsign-conversion")
#define QUOIN_END_TARGET QUOIN_PRAGMA(GCC diagnostic pop) QUOIN_PRAGMA(GCC pop_options)
#endif

#define QUOIN_BEGIN_AVX2 QUOIN_BEGIN_TARGET("avx2,fma,f16c")
#define QUOIN_BEGIN_AVX512 QUOIN_BEGIN_TARGET("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl")
#endif

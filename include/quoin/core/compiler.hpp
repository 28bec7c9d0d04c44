// Hints for the optimiser. None of them changes a result.
#pragma once

#if defined(__GNUC__)
#define QUOIN_INLINE __attribute__((always_inline)) inline
#define QUOIN_NOINLINE __attribute__((noinline))
#define QUOIN_COLD __attribute__((noinline, cold))
#define QUOIN_UNROLL _Pragma("GCC unroll 32")
#define QUOIN_UNROLL_BY_4 _Pragma("GCC unroll 4")
#else
#define QUOIN_INLINE inline
#define QUOIN_NOINLINE
#define QUOIN_COLD
#define QUOIN_UNROLL
#define QUOIN_UNROLL_BY_4
#endif

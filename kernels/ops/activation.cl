// The activation that the host defines as ACTIVATION.
#include "runtime/formats.cl"

#define RELU 1
#define GELU 2
#define GELU_TANH 3
#define SILU 4

// What SILU or GELU_TANH takes the sigmoid of.
INLINE real gate_of(const real x) {
  return ACTIVATION == SILU ? x : REAL(1.5957691216057308) * (x + REAL(0.044715) * x * x * x);
}

// Passes NaN on, and gives 0 for minus infinity.
INLINE real activate(const real x) {
#if ACTIVATION == RELU
  return x < 0 ? 0 : x;
#elif ACTIVATION == GELU
  return x < REAL(-1e30) ? 0 : REAL(0.5) * x * erfc(x * REAL(-0.7071067811865476));
#elif ACTIVATION == GELU_TANH || ACTIVATION == SILU
  return x < REAL(-1e30) ? 0 : x / (1 + exp(-gate_of(x)));
#else
  return x;
#endif
}

// The activations. Each passes NaN on, and gives 0 for minus infinity.
#include "runtime/formats.cl"

#define TIMES_SIGMOID(x, gate) (x < REAL(-1e30) ? 0 : x / (1 + exp(-(gate))))
#define RELU(x) (x < 0 ? 0 : x)
#define GELU(x) (x < REAL(-1e30) ? 0 : REAL(0.5) * x * erfc(x * REAL(-0.7071067811865476)))
#define GELU_TANH(x) TIMES_SIGMOID(x, REAL(1.5957691216057308) * (x + REAL(0.044715) * x * x * x))
#define SILU(x) TIMES_SIGMOID(x, x)

// The one that the host defines as ACTIVATION, as Activation counts.
INLINE real activate(const real x) {
#if ACTIVATION == 1
  return RELU(x);
#elif ACTIVATION == 2
  return GELU(x);
#elif ACTIVATION == 3
  return GELU_TANH(x);
#elif ACTIVATION == 4
  return SILU(x);
#else
  return x;
#endif
}

// The activations. Each passes NaN on, and gives 0 for minus infinity.
#include "runtime/formats.cl"

#if USES_DOUBLE
#define NORMAL_DISTRIBUTION(x) 0.5 * erfc(x * -0.7071067811865476)
#else
// By the fit of cpu/simd/kernels/activation.inl, in under half the steps of a driver's erfc.
INLINE float normal_distribution(const float x) {
  const float t = 1 / (1 + 0.25f * fabs(x));
  float fit = 0.0251769272f * t - 0.150121273f;
  fit = ((fit * t + 0.290492619f) * t - 0.199241499f) * t + 0.197154558f;
  fit = (((fit * t + 0.0349325521f) * t + 0.103220316f) * t + 0.0985929135f) * t + 0.0997928543f;
  const float tail = t * exp(-0.5f * x * x) * fit;
  return x < 0 ? tail : 1 - tail;
}
#define NORMAL_DISTRIBUTION normal_distribution
#endif

#define TIMES_SIGMOID(x, gate) (x < REAL(-1e30) ? 0 : x / (1 + exp(-(gate))))
#define RELU(x) (x < 0 ? 0 : x)
#define GELU(x) (x < REAL(-1e30) ? 0 : x * NORMAL_DISTRIBUTION(x))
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

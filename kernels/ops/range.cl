// What keeps a sum within the range of `real`, and a long one from drifting.
#include "runtime/elements.cl"

// A sum that overflows is worked out again, from values that were first multiplied by SHRINK. It
// leaves room to add up the squares of any differences. problems/formula.hpp has the same numbers.
#if USES_DOUBLE
#define SHRINK 0x1p-600
#define GROW 0x1p600
#define SMALLEST_NORMAL DBL_MIN
#define LARGEST_REAL DBL_MAX
#else
#define SHRINK 0x1p-90f
#define GROW 0x1p90f
#define SMALLEST_NORMAL FLT_MIN
#define LARGEST_REAL FLT_MAX
#endif

// Unlike add_compensated, it gives the error back with each term. An error that is only added to
// grows large enough to drift itself, after some ten thousand terms.
INLINE void add_steadily(real* sum, real* error, const real term) {
  const real owed = term + *error;
  *error = 0;
  add_compensated(sum, error, owed);
  if (!isfinite(*sum)) *error = 0;
}

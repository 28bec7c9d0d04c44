// One of a list of products. Its scalars are the bits of a `real`.
#include "runtime/formats.cl"

SHARED typedef struct {
  long out;
  long a;
  long b;
  long alpha;
  long beta;
} MemberArguments;

#if USES_DOUBLE
#define REAL_FROM(bits) as_double(bits)
#else
#define REAL_FROM(bits) as_float((uint)(bits))
#endif

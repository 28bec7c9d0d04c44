// One of a list of products. Each scalar has a slot of 8 bytes, whatever its type.
#include "elements.cl"

typedef struct {
  long out;
  long a;
  long b;
  real alpha[8 / sizeof(real)];
  real beta[8 / sizeof(real)];
} Member;

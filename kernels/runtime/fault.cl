// Where a kernel reports an index that is out of range. Each call has a record of its own.
#include "runtime/elements.cl"

SHARED typedef struct {
  long is_set;
  long index;
  long limit;
} Fault;

INLINE void report(global Fault* fault, const long index, const long limit) {
  if (atomic_cmpxchg((global int*)&fault->is_set, 0, 1) != 0) return;
  fault->index = index;
  fault->limit = limit;
}

// An ExtremeProblem. Several work-groups each write a Candidate, and a second launch, of one, takes
// those in place of x and writes the index.
//
// Defined by the host: ITERATIONS, the elements that a work-item reads at once.
// Needs: group_count
#include "blas/blas_matrix.cl"

SHARED typedef struct {
  long candidates;
  long wants_smallest;
  long takes_magnitude;
  long index_offset;
  long index_bytes;
} ExtremeArguments;

// The larger key wins, and then the lower index.
typedef struct {
  long index;
  real key;
} Candidate;

INLINE Candidate better_of(const Candidate one, const Candidate other) {
  const bool other_wins = other.key > one.key || (other.key == one.key && other.index < one.index);
  const Candidate winner = {other_wins ? other.index : one.index, other_wins ? other.key : one.key};
  return winner;
}

INLINE real key_of(const Number x, const ExtremeArguments* launch) {
  const real size =
      launch->takes_magnitude ? fabs(real_part(x)) + fabs(imag_part(x)) : real_part(x);
  return launch->wants_smallest ? -size : size;
}

KERNEL void blas_extreme(global uchar* out, global const uchar* x, global const Candidate* found,
                         const BlasPlace of_x, const ExtremeArguments launch) {
  local Candidate shares[GROUP];
  const int id = get_local_id(0);
  Candidate best = {0, -INFINITY};
  if (get_global_id(0) == 0 && of_x.rows > 0 && isnan(key_of(load_number(x, of_x.offset), &launch)))
    best.key = INFINITY;
  for (long first = (long)get_group_id(0) * GROUP * ITERATIONS + id; first < of_x.rows;
       first += (long)get_global_size(0) * ITERATIONS) {
    real keys[ITERATIONS];
    UNROLL
    for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
      // Past the end it reads the last element again, which has a lower index in its own place.
      const long i = min(first + iteration * GROUP, of_x.rows - 1);
      keys[iteration] = key_of(load_number(x, place_of(&of_x, i, 0)), &launch);
    }
    UNROLL
    for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
      best.index = keys[iteration] > best.key ? first + iteration * GROUP : best.index;
      best.key = keys[iteration] > best.key ? keys[iteration] : best.key;
    }
  }
  for (long i = id; i < launch.candidates; i += GROUP) best = better_of(best, found[i]);

  shares[id] = best;
  for (int half_way = GROUP / 2; half_way > 0; half_way /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < half_way) shares[id] = better_of(shares[id], shares[id + half_way]);
  }
  if (id == 0) {
    if (get_num_groups(0) > 1) {
      ((global Candidate*)out)[get_group_id(0)] = shares[0];
    } else if (launch.index_bytes == 4) {
      ((global uint*)out)[launch.index_offset] = (uint)shares[0].index;
    } else {
      ((global long*)out)[launch.index_offset] = shares[0].index;
    }
  }
}

// Joins the work-items' numbers over slots of every shape, and counts the results that are right.
// Needs: shuffles
#include "runtime/lanes.cl"

typedef struct {
  uint first;
  uint squares;
} Numbers;

INLINE Numbers both(const Numbers a, const Numbers b) {
  return (Numbers){a.first, a.squares + b.squares};
}

DEFINE_JOINED_LANES(Numbers, both)

KERNEL void lanes_check(global uchar* out) {
  local Numbers scratch[GROUP];
  const int self = get_local_id(0);
  int right = 0;
  for (int lanes = 1; lanes <= GROUP; lanes *= 2) {
    for (int way = 0; way < 4; ++way) {
      const bool is_for_all = way < 2;
      const int pitch = way % 2 == 0 ? 1 : GROUP / lanes, lane = self / pitch % lanes;
      const Numbers own = {self, self * self};
      const Numbers all = joined_lanes(is_for_all, scratch, own, lane, lanes, pitch);
      barrier(CLK_LOCAL_MEM_FENCE);
      const uint first = self - lane * pitch;
      uint squares = 0;
      for (int i = 0; i < lanes; ++i) squares += (first + i * pitch) * (first + i * pitch);
      right += (!is_for_all && lane > 0) || (all.first == first && all.squares == squares);
    }
  }
  out[self] = right;
}

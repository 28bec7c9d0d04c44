// Software models of Intel's shuffle, in sub-groups of 16, and of Arm's dot product, each from its
// extension's specification. The host may define SWAPS_LANES, for a deliberate fault in both, or
// BUILDS_ONLY_THE_CHECK.
#ifdef SWAPS_LANES
#define MISPLACED(lane) ((lane) / 2 == 1 ? (lane) ^ 1 : (lane))
#else
#define MISPLACED(lane) (lane)
#endif

static inline __attribute__((always_inline)) uint modelled_shuffle(local uint* shown,
                                                                   const uint word,
                                                                   const uint flips) {
  const uint self = get_local_id(0);
  shown[self] = word;
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint other = shown[self / 16 * 16 + MISPLACED(self ^ flips) % 16];
  barrier(CLK_LOCAL_MEM_FENCE);
  return other;
}

static inline int modelled_dot(const char4 a, const char4 b) {
  const char of_a[] = {a.x, a.y, a.z, a.w}, of_b[] = {b.x, b.y, b.z, b.w};
  int sum = 0;
  for (int i = 0; i < 4; ++i) sum += of_a[i] * of_b[MISPLACED(i)];
  return sum;
}

#undef get_max_sub_group_size
#undef intel_sub_group_shuffle_xor
#define get_max_sub_group_size() 16
#define intel_sub_group_shuffle_xor(word, flips) modelled_shuffle((local uint*)scratch, word, flips)
#define arm_dot modelled_dot

#if defined(BUILDS_ONLY_THE_CHECK) && SHUFFLES && defined(TYPE)
#error a deliberate fault
#endif

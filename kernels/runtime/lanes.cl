// Joins the values of a slot: a power of two of `lanes`, whose work-items are `pitch` apart.
// SHUFFLES names no dialect unless the device has passed lanes_check.cl, which also shows that a
// sub-group is a run of neighbouring work-items.
#include "runtime/elements.cl"

// SHUFFLED gives the word of the work-item whose number differs in the bits of `flips`, which is
// less than REACH. Every work-item must call it.
#if SHUFFLES == PTX_DIALECT
INLINE uint shuffled_in_warp(uint word, const int flips) {
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(flips));
  return word;
}
#define SHUFFLED shuffled_in_warp
#define REACH 32
#elif SHUFFLES == AMD_DIALECT
// RDNA permutes each half of a wave of 64 by itself.
#define SHUFFLED(word, flips) \
  __builtin_amdgcn_ds_bpermute(((int)get_local_id(0) ^ (flips)) % 64 * 4, word)
#define REACH 32
#elif SHUFFLES == INTEL_DIALECT
#define SHUFFLED(word, flips) intel_sub_group_shuffle_xor(word, (uint)(flips))
#define REACH ((int)get_max_sub_group_size())
#elif SHUFFLES == KHRONOS_DIALECT
#define SHUFFLED(word, flips) sub_group_shuffle_xor(word, (uint)(flips))
#define REACH ((int)get_max_sub_group_size())
#else
#define SHUFFLED(word, flips) (word)
#define REACH 1
#endif

// Defines joined_lanes for a type, and `both`, which always gets the lower lanes' value first. All
// of a work-group must call it, with a barrier before `scratch` is used again. Only lane 0 gets the
// result, unless it `is_for_all`.
#define DEFINE_JOINED_LANES(Type, both)                                                          \
  INLINE Type joined_lanes(const bool is_for_all, local Type* scratch, Type own, const int lane, \
                           const int lanes, const int pitch) {                                   \
    const int self = get_local_id(0);                                                            \
    int done = 1;                                                                                \
    for (; SHUFFLES && done < lanes && done * pitch < REACH; done *= 2) {                        \
      union {                                                                                    \
        Type value;                                                                              \
        uint words[sizeof(Type) / 4];                                                            \
      } other = {own};                                                                           \
      UNROLL                                                                                     \
      for (int i = 0; i < sizeof(Type) / 4; ++i)                                                 \
        other.words[i] = SHUFFLED(other.words[i], done * pitch);                                 \
      const bool is_upper = (lane & done) != 0;                                                  \
      own = both(is_upper ? other.value : own, is_upper ? own : other.value);                    \
    }                                                                                            \
    if (SHUFFLES && done == lanes) return own;                                                   \
    if (is_for_all) scratch[self] = own;                                                         \
    ROLLED                                                                                       \
    for (int distance = lanes / 2; distance >= done; distance /= 2) {                            \
      if (!is_for_all && lane >= distance && lane < 2 * distance) scratch[self] = own;           \
      barrier(CLK_LOCAL_MEM_FENCE);                                                              \
      if (is_for_all && lane < distance)                                                         \
        scratch[self] = both(scratch[self], scratch[self + distance * pitch]);                   \
      if (!is_for_all && lane < distance) own = both(own, scratch[self + distance * pitch]);     \
    }                                                                                            \
    if (!is_for_all) return own;                                                                 \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                \
    return scratch[self - lane * pitch];                                                         \
  }

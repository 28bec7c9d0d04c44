// What every kernel starts with: its arithmetic type, and loads and stores of bytes.
//
// A function's `type` and `count` are always constants, so its branches fold away.
//
// Defined by the host: USES_DOUBLE; GROUP, the size of a work-group; IS_CPU, IS_NVIDIA, IS_OCLGRIND
// and HAS_WATCHDOG; CAPABILITY, which is 90 for PTX of sm_90, and 0 for none; SHUFFLES and
// BYTE_PRODUCTS, each one of the dialects below, or 0; and from its table of formats, a number for
// each, BYTES(type), KIND(type) and REAL_FORMATS(EACH).

// As the host's Dialect numbers them.
#define PTX_DIALECT 1
#define AMD_DIALECT 2
#define ARM_DIALECT 3
#define INTEL_DIALECT 4
#define KHRONOS_DIALECT 5

// Mesa 25.0 does not count the copy of a struct as a read of it. In an unrolled loop it drops the
// stores to a struct that is only copied, unless a call comes between. So no loop copies a compound
// literal, and inlining is forced only for NVIDIA's speed; for Oclgrind, which cannot run what its
// optimiser otherwise makes; and for PoCL, whose work-groups all share a local array that is passed
// to a function which is not inlined.
#if IS_NVIDIA || IS_OCLGRIND || defined(POCL_DEVICE_ADDRESS_BITS)
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif
// Marks a struct of longs, and of other such structs, that the host gets a declaration of too.
#define SHARED
// A GPU keeps an array in registers only if the loops over it are unrolled. A CPU's compiler is
// better left to decide, and builds several times faster.
#if IS_CPU
#define UNROLL
#else
#define UNROLL _Pragma("unroll")
#endif
#define ROLLED _Pragma("unroll 1")
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define CEIL_DIV(value, divisor) (((value) + (divisor)-1) / (divisor))

// A long launch is then cut into parts, whose offset OpenCL adds only to the global id.
#if HAS_WATCHDOG
INLINE size_t group_of_whole(void) { return get_global_offset(0) / GROUP + get_group_id(0); }
#undef get_group_id
#define get_group_id(axis) group_of_whole()
#endif

#if USES_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
#define REAL(literal) literal
#else
typedef float real;
#define REAL(literal) literal##f
#endif

// Up to 32 bytes of elements, as they lie in memory.
typedef struct {
  uint words[8];
} Pack;

INLINE Pack zero_pack(void) {
  const Pack pack = {{0, 0, 0, 0, 0, 0, 0, 0}};
  return pack;
}

INLINE void set_four_words(Pack* pack, const int first, const uint4 words) {
  pack->words[first] = words.x;
  pack->words[first + 1] = words.y;
  pack->words[first + 2] = words.z;
  pack->words[first + 3] = words.w;
}

// The address must be a multiple of `bytes`, or of 16.
INLINE Pack load_bytes(const int bytes, global const uchar* from) {
  Pack pack = zero_pack();
  if (bytes == 1) pack.words[0] = *from;
  if (bytes == 2) pack.words[0] = *(global const ushort*)from;
  if (bytes == 4) pack.words[0] = *(global const uint*)from;
  if (bytes == 8) {
    const uint2 words = *(global const uint2*)from;
    pack.words[0] = words.x;
    pack.words[1] = words.y;
  }
  if (bytes >= 16) set_four_words(&pack, 0, ((global const uint4*)from)[0]);
  if (bytes == 32) set_four_words(&pack, 4, ((global const uint4*)from)[1]);
  return pack;
}

INLINE void store_bytes(const int bytes, global uchar* to, const Pack pack) {
  const uint* const w = pack.words;
  if (bytes == 1) *to = (uchar)w[0];
  if (bytes == 2) *(global ushort*)to = (ushort)w[0];
  if (bytes == 4) *(global uint*)to = w[0];
  if (bytes == 8) *(global uint2*)to = (uint2)(w[0], w[1]);
  if (bytes >= 16) ((global uint4*)to)[0] = (uint4)(w[0], w[1], w[2], w[3]);
  if (bytes == 32) ((global uint4*)to)[1] = (uint4)(w[4], w[5], w[6], w[7]);
}

INLINE Pack load_pack(const int type, const int count, global const uchar* base, const long index) {
  return load_bytes(count * BYTES(type), base + index * BYTES(type));
}

INLINE void store_pack(const int type, const int count, global uchar* base, const long index,
                       const Pack pack) {
  store_bytes(count * BYTES(type), base + index * BYTES(type), pack);
}

// Knuth's two-sum: `error` keeps what the rounded sum drops.
INLINE void add_compensated(real* sum, real* error, const real term) {
  const real next = *sum + term;
  const real taken = next - *sum;
  *error += (*sum - (next - taken)) + (term - taken);
  *sum = next;
}

// Returns the remainder, and leaves the quotient. GPUs divide 32 bits several times faster.
INLINE long take_digit(long* number, const long base) {
  const long quotient = (*number | base) >> 32 == 0 ? (uint)*number / (uint)base : *number / base;
  const long digit = *number - quotient * base;
  *number = quotient;
  return digit;
}

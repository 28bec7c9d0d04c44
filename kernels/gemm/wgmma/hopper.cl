// Hopper's barriers and copy engine.
//
// NVIDIA's OpenCL compiler refuses the instructions that only the sm_90a target has. They are
// written behind SM90A, which makes them comments; the host uncovers them in the PTX and builds
// that again.
#include "gemm/mma/mma.cl"

#define SM90A "// sm_90a only: "
// Starts a kernel. In the first build it is an exit, which spares the assembler the rest.
#define NEEDS_SM90A asm volatile("{ " SM90A "bra uncovered;\nexit; uncovered: }")
#define TEXT(x) #x
#define NUMBER(x) TEXT(x)

// Bytes in the copy engine's description of an operand.
#define MAP_BYTES 128

// The work-group's number, for a whole warp, as a value that the assembler can only keep. A loading
// warp has few registers, and there the assembler of CUDA 13.0 works get_group_id(0) out anew for
// each use. It has been seen to leave that half done, and read a register that holds something
// else.
INLINE uint own_group(void) { return word_of_lane(0, get_group_id(0)); }

INLINE void start_barrier(const uint barrier_at, const int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier_at), "r"(arrivals)
               : "memory");
}

INLINE void arrive(const uint barrier_at) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier_at) : "memory");
}

INLINE void arrive_expecting(const uint barrier_at, const int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier_at),
               "r"(bytes)
               : "memory");
}

// Gives up after seconds, so that a fault ends in an error and does not hang the device. The loop
// is inside the PTX, where the compiler cannot unroll it.
INLINE void await_phase(const uint barrier_at, const uint parity) {
  asm volatile(
      "{ .reg .pred done; .reg .u32 tries; mov.u32 tries, 0;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @done bra passed;\n"
      "add.u32 tries, tries, 1; setp.lt.u32 done, tries, 1000000; @done bra again; trap;\n"
      "passed: }" ::"r"(barrier_at),
      "r"(parity)
      : "memory");
}

// A map's memory may have held another map before. The fence alone does not always make the copy
// engine forget that one; committing and waiting on the bulk group does.
INLINE void acquire_map(global const uchar* map) {
  asm volatile(SM90A "fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"((ulong)map)
               : "memory");
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// Elements outside the operand arrive as zeros.
INLINE void load_box(const uint to, global const uchar* map, const int4 at, const uint barrier_at) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.tile.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
      "l"((ulong)map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(barrier_at)
      : "memory");
}

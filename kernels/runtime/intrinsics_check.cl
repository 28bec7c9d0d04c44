// Gives each of intrinsics.cl's steps something known to do.
// Needs: byte_products
#include "runtime/intrinsics.cl"

KERNEL void intrinsics_check(global uint* out, global const uint* in) {
  fetch_soon((global const uchar*)in);
  out[0] = picked_bytes(in[0], in[1], 0x2750);
  out[1] = add_byte_products(5, in[0], in[1]);
  out[2] = nearest_bfloat16(as_float(in[2]), true) |
           nearest_bfloat16(fused_multiply_add(as_float(in[3]), 2, -as_float(in[3])), false);
}

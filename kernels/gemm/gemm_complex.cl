// Readies an operand of a complex product for the real kernels: to = factor * from. If EXPANDS,
// each element becomes the square of four that problems/complex_gemm.hpp describes.
//
// Offsets and strides count real numbers. With a list of `members`, the nest runs over one of them:
// `out` and `a` are then its offsets, and `alpha` and `beta` the two parts of its factor.
#include "gemm/gemm_member.cl"
#include "ops/nest.cl"

SHARED typedef struct {
  Offsets origin;
  long members;
  long imag_stride;
  long row_stride;  // of the square
  long conjugates_a;
  long conjugates_b;
} ComplexArguments;

KERNEL void gemm_complex(global real* to, global const real* from,
                         global const MemberArguments* members, const Nest nest,
                         const ComplexArguments launch, real factor_real, real factor_imag) {
  long member = get_global_id(0);
  const Offsets at = offsets_of(DEPTH, &nest, take_digit(&member, nest.size));
  if (member >= launch.members) return;
  Offsets origin = launch.origin;
  if (members != 0) {
    origin.to = members[member].out;
    origin.from = members[member].a;
    factor_real = REAL_FROM(members[member].alpha);
    factor_imag = REAL_FROM(members[member].beta);
  }
  to += origin.to + at.to;
  from += origin.from + at.from;

  real x = 0, y = 0;
  if (factor_real != 0 || factor_imag != 0) {
    x = from[0];
    y = launch.conjugates_b ? -from[1] : from[1];
  }
  // A real factor must not turn one infinite part into two NaNs.
  const real re = factor_imag == 0 ? factor_real * x : factor_real * x - factor_imag * y;
  const real im = factor_imag == 0 ? factor_real * y : factor_real * y + factor_imag * x;
  to[0] = re;
  to[launch.imag_stride] = im;
  if (EXPANDS) {
    to[launch.row_stride] = launch.conjugates_a ? im : -im;
    to[launch.row_stride + launch.imag_stride] = launch.conjugates_a ? -re : re;
  }
}

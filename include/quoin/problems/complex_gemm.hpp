// States a complex product as a real one, with twice the columns and twice the steps of k.
//
// With their parts side by side, `out` and `a` are such real matrices already. A backend expands b:
// each element becomes two rows of two, [re, im] and [-im, re], for the two parts of `a` to
// multiply. Both conjugations and a complex alpha are folded into that expansion.
#pragma once

#include "quoin/problems/gemm.hpp"

namespace quoin::detail {

constexpr ElementType part_type_of(ElementType complex) {
  return complex == ElementType::complex64 ? ElementType::float32 : ElementType::float64;
}

/// The same product, with the rows of `out` contiguous. As a last resort, each column is a member.
inline GemmProblem with_contiguous_rows(const GemmProblem& p) {
  if (p.out.column_stride == 1 || p.n == 1) return p;
  if (p.out.row_stride == 1 || p.m == 1) return p.transposed();
  GemmProblem result = p;
  result.batch.add(p.n, {p.out.column_stride, 0, p.b.column_stride, p.c.column_stride});
  result.n = 1;
  return result;
}

inline bool a_is_real_matrix(const GemmProblem& p) { return p.a.column_stride == 1 || p.k <= 1; }

/// Whether `out` must first be set to beta * c, which the real product then adds to.
inline bool scales_c_first(const GemmProblem& p) {
  return p.has_c() && (p.beta.imag() != 0 || (p.c.column_stride != 1 && p.n > 1));
}

/// The part of a scalar that the real product can apply, and the rest.
inline double real_factor(std::complex<double> scalar) {
  return scalar.imag() == 0 ? scalar.real() : 1;
}
inline std::complex<double> complex_factor(std::complex<double> scalar) {
  return scalar.imag() == 0 ? 1.0 : scalar;
}

inline Origin real_parts(const Origin& origin) {
  return {origin.memory, 2 * origin.offset, part_type_of(origin.type)};
}

/// The strides of b, and those of an `a` that is no real matrix, are left 0.
inline GemmProblem as_real_product(const GemmProblem& p) {
  const auto side_by_side = [](const Matrix& matrix) {
    return Matrix{real_parts(matrix.origin), 2 * matrix.row_stride, 1};
  };
  const bool adds_to_out = scales_c_first(p);
  GemmProblem real = p;
  real.n = 2 * p.n;
  real.k = 2 * p.k;
  real.out = side_by_side(p.out);
  real.a = a_is_real_matrix(p) ? side_by_side(p.a) : Matrix{real_parts(p.a.origin)};
  real.b = {real_parts(p.b.origin)};
  if (p.has_c()) real.c = adds_to_out ? real.out : side_by_side(p.c);
  real.alpha = real_factor(p.alpha);
  if (adds_to_out) real.beta = 1;
  for (int axis = 0; axis < p.batch.rank(); ++axis) {
    Loop<4>::Offsets& strides = real.batch[axis].strides;
    for (Index& stride : strides) stride *= 2;
    if (adds_to_out) strides[GemmProblem::of_c] = strides[GemmProblem::of_out];
  }
  return real;
}

}  // namespace quoin::detail

// Reads and writes single elements of a BlasMatrix.
#pragma once

#include "quoin/cpu/simd/kernels/arguments.hpp"
#include "quoin/problems/blas.hpp"

namespace quoin::detail::cpu {

template <class T>
QUOIN_PER_LIBRARY inline constexpr Index parts_in = Complex<T> ? 2 : 1;

template <class T>
auto* parts_of(T* numbers) {
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const RealPart<T>, RealPart<T>>*>(
      numbers);
}

template <class W>
W number_as(std::complex<double> scalar) {
  if constexpr (Complex<W>) {
    return convert<W>(scalar);
  } else {
    return static_cast<W>(scalar.real());
  }
}

template <class W>
W conjugate_if(bool conjugates, W x) {
  if constexpr (Complex<W>) return conjugates ? std::conj(x) : x;
  return x;
}

/// A real factor must not turn one infinite part into two NaNs.
template <class W>
W scaled_by(W factor, W x) {
  if constexpr (Complex<W>) return factor.imag() == 0 ? factor.real() * x : factor * x;
  return factor * x;
}

template <class T>
T& element_of(const BlasMatrix& matrix, Index i, Index j = 0) {
  return matrix.origin.address<T>()[i * matrix.row_stride + j * matrix.column_stride];
}

template <class T>
Wide<T> stored_at(const BlasMatrix& matrix, Index i, Index j = 0) {
  return conjugate_if(matrix.is_conjugated, convert<Wide<T>>(element_of<T>(matrix, i, j)));
}

/// The imaginary parts on a Hermitian matrix's diagonal are taken to be 0, and are written so.
template <class W>
W fit_for_diagonal(const BlasMatrix& matrix, W x) {
  if constexpr (Complex<W>) return matrix.is_hermitian() ? W(x.real()) : x;
  return x;
}

template <class T>
Wide<T> diagonal_at(const BlasMatrix& matrix, Index i) {
  if (matrix.structure == Structure::unit_triangular) return 1;
  return fit_for_diagonal(matrix, stored_at<T>(matrix, i, i));
}

/// The columns that are stored in a row. With a `margin` of 1, the diagonal is left out.
struct StoredSpan {
  StoredSpan(const BlasMatrix& matrix, Index row, Index margin)
      : begin(matrix.region == Region::upper ? row + margin : 0),
        end(matrix.region == Region::lower ? row + 1 - margin : matrix.columns) {}

  Index begin;
  Index end;
};

}  // namespace quoin::detail::cpu

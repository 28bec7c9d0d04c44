// Hands products to a BLAS, where the user asks for one with QUOIN_USE_CBLAS.
#pragma once

#if defined(QUOIN_USE_CBLAS)
// OpenBLAS declares a global bfloat16, which `using namespace quoin` would make ambiguous.
#define bfloat16 openblas_bfloat16
#if __has_include(<cblas.h>)
#include <cblas.h>
#elif __has_include(<openblas/cblas.h>)
#include <openblas/cblas.h>
#elif __has_include(<mkl_cblas.h>)
#include <mkl_cblas.h>
#elif __has_include(<Accelerate/Accelerate.h>)
#include <Accelerate/Accelerate.h>
#else
#error "quoin: QUOIN_USE_CBLAS is defined, but no CBLAS header is on the include path"
#endif
#undef bfloat16

#include <limits>

#include "quoin/cpu/gemm/blocks.hpp"

namespace quoin::detail::cpu {

struct BlasMatrix {
  CBLAS_TRANSPOSE transpose;
  int leading;  ///< 0 if BLAS cannot describe the matrix.
};

template <class T>
BlasMatrix as_blas_matrix(Grid<T> grid, Index rows, Index columns) {
  const auto leading = [](Index stride, Index count, Index length) {
    if (count == 1) stride = length;
    return stride >= length && stride <= std::numeric_limits<int>::max() ? static_cast<int>(stride)
                                                                         : 0;
  };
  if (grid.column_stride == 1 || columns == 1)
    return {CblasNoTrans, leading(grid.row_stride, rows, columns)};
  return {CblasTrans,
          grid.row_stride == 1 || rows == 1 ? leading(grid.column_stride, columns, rows) : 0};
}

/// Returns false, having done nothing, for strides or sizes that BLAS does not take.
template <class T>
bool multiply_with_blas(Path path, const Product<T>& p) {
  const BlasMatrix a = as_blas_matrix(p.a, p.m, p.k);
  const BlasMatrix b = as_blas_matrix(p.b, p.k, p.n);
  const Grid<T> result = p.epilogue.wide_out;
  const BlasMatrix out = as_blas_matrix(result, p.m, p.n);
  if (p.k == 0 || p.k > longest_plain_sum || std::max(p.m, p.n) > std::numeric_limits<int>::max() ||
      a.leading == 0 || b.leading == 0 || out.leading == 0 || out.transpose != CblasNoTrans) {
    return false;
  }
  const Grid<const T> c = p.epilogue.wide_c;
  if (c.data != nullptr && c.data != result.data) {
    QUOIN_CPU_KERNEL(path, copy_grid<T, T>)(result.data, result.row_stride, c, p.m, p.n);
  }
  const auto call = [&](auto gemm) {
    gemm(CblasRowMajor, a.transpose, b.transpose, static_cast<int>(p.m), static_cast<int>(p.n),
         static_cast<int>(p.k), p.epilogue.alpha, p.a.data, a.leading, p.b.data, b.leading,
         p.epilogue.beta, result.data, out.leading);
  };
  if constexpr (std::is_same_v<T, float>) {
    call(cblas_sgemm);
  } else {
    call(cblas_dgemm);
  }
  if (p.epilogue.activation != Activation::none) {
    QUOIN_CPU_KERNEL(path, finish_rows<T>)
    (result, p.m, p.n, {.wide_out = result, .activation = p.epilogue.activation});
  }
  return true;
}

}  // namespace quoin::detail::cpu
#endif

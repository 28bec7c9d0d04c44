// The vector loops of the BLAS, and their arguments.
#pragma once

#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

/// A few rows of a matrix, times a vector along them, a vector down them, or both.
template <class T>
struct StripSums {
  const RealPart<T>* a;
  Index pitch;
  Index length;
  const Wide<RealPart<T>>* x_across;  ///< Null if the rows are not summed.
  Wide<T>* row_sums;
  const Wide<T>* x_down;  ///< Null if the columns are not.
  Wide<RealPart<T>>* column_sums;
};

/// Adds multiples of one line or two to a row.
template <class T>
struct RowUpdate {
  RealPart<T>* row;
  Index length;
  Wide<T> factors[2];
  const Wide<RealPart<T>>* lines[2];
};

namespace portable {
#include "quoin/cpu/blas/kernels.inl"
}

#if defined(QUOIN_NEON)
namespace neon {
#include "quoin/cpu/blas/kernels.inl"  // NOLINT(readability-duplicate-include)
}
#endif

}  // namespace quoin::detail::cpu

#if defined(QUOIN_X86)
QUOIN_BEGIN_AVX2
namespace quoin::detail::cpu::avx2 {
#include "quoin/cpu/blas/kernels.inl"  // NOLINT(readability-duplicate-include)
}
QUOIN_END_TARGET

QUOIN_BEGIN_AVX512
namespace quoin::detail::cpu::avx512 {
#include "quoin/cpu/blas/kernels.inl"  // NOLINT(readability-duplicate-include)
}
QUOIN_END_TARGET
#endif

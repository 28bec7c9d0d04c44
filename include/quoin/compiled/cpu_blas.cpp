// The CPU's part of blas.hpp, for quoin::compiled.
#include "quoin/cpu/blas/triangles.hpp"
#include "quoin/cpu/blas/vectors.hpp"

#define QUOIN_complex(T)                                             \
  template void run(Context&, const MatrixVectorProblem&, Types<T>); \
  template void run(Context&, const RankUpdateProblem&, Types<T>);   \
  template void run(Context&, const ExtremeProblem&, Types<T>);      \
  template void run(Context&, const ExpandProblem&, Types<T>);       \
  template void run(Context&, const MergeProblem&, Types<T>);
#define QUOIN_real(T) QUOIN_complex(T)
#define QUOIN_integer(T)
#define QUOIN_natural(T)
#define QUOIN_BY_KIND(id, Block, values, kind, ...) QUOIN_##kind(Block)

namespace quoin::detail::cpu {

QUOIN_FORMATS(QUOIN_BY_KIND)

template void run(Context&, const SolveProblem&, Types<float>);
template void run(Context&, const SolveProblem&, Types<double>);
template void run(Context&, const SolveProblem&, Types<std::complex<float>>);
template void run(Context&, const SolveProblem&, Types<std::complex<double>>);

}  // namespace quoin::detail::cpu

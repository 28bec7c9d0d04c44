// The CPU backend, but for its products and formulas, for quoin::compiled.
#include "quoin/cpu/definitions.hpp"

#define QUOIN_real(T)                                                     \
  template void run(Context&, const AttentionProblem&, Types<T>);         \
  template void run(Context&, const NormProblem&, Types<T>);              \
  template void run(Context&, const RotaryProblem&, Types<T>);            \
  template void run(Context&, const RowProblem&, Types<T>);               \
  template bool try_run(Context&, const StandardizeProblem&, Types<T>);   \
  template void run(Context&, const WindowProblem&, Types<T>);            \
  template void to_floats(const Context&, float*, const T*, Index, bool); \
  template void from_floats(const Context&, T*, const float*, Index, bool);
#define QUOIN_complex(T)
#define QUOIN_integer(T)
#define QUOIN_natural(T)
#define QUOIN_BY_KIND(id, Block, values, kind, ...) QUOIN_##kind(Block)

namespace quoin::detail::cpu {

QUOIN_FORMATS(QUOIN_BY_KIND)

#define QUOIN_ROW(id, Block, ...) template void run(Context&, const ScatterProblem&, Types<Block>);
QUOIN_FORMATS(QUOIN_ROW)

template void run(Context&, const SortProblem&, Types<std::uint32_t>);
template void run(Context&, const SortProblem&, Types<std::uint64_t>);

template void transpose_tile<1>(const Context&, const Transposition&);
template void transpose_tile<2>(const Context&, const Transposition&);
template void transpose_tile<4>(const Context&, const Transposition&);
template void transpose_tile<8>(const Context&, const Transposition&);
template void transpose_tile<16>(const Context&, const Transposition&);

}  // namespace quoin::detail::cpu

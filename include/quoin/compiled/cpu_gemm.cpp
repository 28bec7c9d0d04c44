// The CPU's products, for quoin::compiled.
#include "quoin/cpu/gemm/conv.hpp"
#include "quoin/cpu/gemm/gemm.hpp"

#define QUOIN_complex(T)                                                       \
  template void cpu::run(cpu::Context&, const GemmProblem&, Types<T>);         \
  template void cpu::run(cpu::Context&, const GemmProblem&, Types<T, Packed>); \
  template void cpu::run(cpu::Context&, const GemmList&, Types<T>);            \
  template PreparedGemm prepare(const Cpu&, const GemmProblem&, Types<T>);     \
  template PackedForm packed_form(const Cpu&, Side, Index, Types<T>);
#define QUOIN_real(T) \
  QUOIN_complex(T) template void cpu::run(cpu::Context&, const ConvProblem&, Types<T>);
#define QUOIN_integer(T)
#define QUOIN_natural(T)
#define QUOIN_BY_KIND(id, Block, values, kind, ...) QUOIN_##kind(Block)

namespace quoin::detail {
QUOIN_FORMATS(QUOIN_BY_KIND)
}

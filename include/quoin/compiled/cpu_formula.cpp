// The CPU's formulas, for quoin::compiled.
#include "quoin/cpu/formula/formula.hpp"

namespace quoin::detail::cpu {

template void run(Context&, const FormulaProblem&, Types<float>);
template void run(Context&, const FormulaProblem&, Types<double>);
template void run(Context&, const FormulaProblem&, Types<Index>);

}  // namespace quoin::detail::cpu

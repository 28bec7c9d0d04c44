// The CPU's quantised weights, for quoin::compiled.
#include "quoin/cpu/quantized/product.hpp"
#include "quoin/cpu/quantized/repack.hpp"

namespace quoin::detail::cpu {

template void run(Context&, const LinearProblem&, Types<float, Quantized>);
template void run(Context&, const LinearProblem&, Types<half, Quantized>);
template void run(Context&, const LinearProblem&, Types<bfloat16, Quantized>);
template void run(Context&, const DecodeProblem&, Types<float>);
template void run(Context&, const DecodeProblem&, Types<double>);
template void run(Context&, const DecodeProblem&, Types<half>);
template void run(Context&, const DecodeProblem&, Types<bfloat16>);

}  // namespace quoin::detail::cpu

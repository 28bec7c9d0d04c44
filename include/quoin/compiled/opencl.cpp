// The OpenCL backend of quoin::compiled.
#include "quoin/opencl/definitions.hpp"

namespace quoin::detail {

template void plan_and_run(const OpenCL&, const AttentionProblem&, const Call&);
template void plan_and_run(const OpenCL&, const CachedAttentionProblem&, const Call&);
template void plan_and_run(const OpenCL&, const DecodeProblem&, const Call&);
template void plan_and_run(const OpenCL&, const LinearProblem&, const Call&);
template void plan_and_run(const OpenCL&, const Copies&, const Call&);
template void plan_and_run(const OpenCL&, const GatherProblem&, const Call&);
template void plan_and_run(const OpenCL&, const GemmList&, const Call&);
template void plan_and_run(const OpenCL&, const GemmProblem&, const Call&);
template void plan_and_run(const OpenCL&, const FormulaProblem&, const Call&);
template void plan_and_run(const OpenCL&, const NormProblem&, const Call&);
template void plan_and_run(const OpenCL&, const RotaryProblem&, const Call&);
template void plan_and_run(const OpenCL&, const RowProblem&, const Call&);
template void plan_and_run(const OpenCL&, const ConvProblem&, const Call&);
template void plan_and_run(const OpenCL&, const ScatterProblem&, const Call&);
template void plan_and_run(const OpenCL&, const SortProblem&, const Call&);
template void plan_and_run(const OpenCL&, const WindowProblem&, const Call&);
template void plan_and_run(const OpenCL&, const MatrixVectorProblem&, const Call&);
template void plan_and_run(const OpenCL&, const RankUpdateProblem&, const Call&);
template void plan_and_run(const OpenCL&, const ExtremeProblem&, const Call&);
template void plan_and_run(const OpenCL&, const ExpandProblem&, const Call&);
template void plan_and_run(const OpenCL&, const MergeProblem&, const Call&);
template void plan_and_run(const OpenCL&, const SolveProblem&, const Call&);

}  // namespace quoin::detail

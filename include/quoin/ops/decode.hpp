// The operation that turns quantised weights, or some of their rows, back into numbers.
#pragma once

#include "quoin/ops/gather.hpp"
#include "quoin/problems/linear.hpp"
#include "quoin/problems/packing.hpp"

namespace quoin::detail {

/// Inputs: the weights, and maybe the indices of rows.
struct Decode {
  static constexpr NameId id = id_of("decode");
  using Options = NoOptions;
  template <class T>
  using Needs = Types<Runs<DecodeProblem, T>, Moves<T, Index>>;

  static Layout result(const char* called, const Options& /*options*/, std::span<const View> in) {
    const Shape& weights = in[0].packing->layout.shape;
    if (in.size() == 1) return dense_layout(called, weights);
    if (weights.rank() != 2) refuse(called, "a quantised table is one matrix, not ", weights);
    return dense_layout(called, gathered_shape(called, weights, in[1].shape(), 0));
  }
  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void Decode::run(const Step& step, const Options& options) {
  const View &out = step.out(), &weights = step.input(0);
  const View* const indices = step.optional_input(1);
  check_result_shape(step.operation, out, result(step.operation, options, step.inputs()).shape);
  check_output(step.operation, out);
  check_input(step.operation, out, "the weights", weights);
  if (indices != nullptr) check_input(step.operation, out, "the indices", *indices);
  if (step.is_idle()) return;
  const bool is_direct = out.layout.is_contiguous() && out.layout.offset % 8 == 0;
  const Operand dense = is_direct ? Operand(step, out) : Operand(step, out.type, out.shape());
  const Operand picks = Operand(step, step.inputs().back()).contiguous();
  const Shape& shape = weights.packing->layout.shape;
  const View operands[] = {dense, weights, picks};
  step.engine.submit(
      DecodeProblem{dense.origin(), weights.origin(), weights.packing->panels, shape[-2], shape[-1],
                    dense.size() / shape[-1], indices != nullptr ? picks.origin() : Origin{}},
      {step.operation, operands}, out.type);
  if (!is_direct) copy_elements(step.operation, step.engine, out, dense);
}

}  // namespace quoin::detail

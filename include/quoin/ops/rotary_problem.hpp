// Checks the arguments of rotary_embedding and states its problem.
#pragma once

#include <cmath>
#include <optional>

#include "quoin/ops/requirements.hpp"
#include "quoin/problems/rotary.hpp"

namespace quoin::detail {

/// Where the angles come from. With nothing set, they follow from the options alone.
struct RotarySources {
  std::optional<View> positions;
  std::optional<View> cos;
  std::optional<View> sin;
};

QUOIN_PREBUILT void check_rope_scaling(const char* operation, const RopeScaling& scaling,
                                       double base) {
  const auto require_positive = [&](const char* name, double value) {
    if (!(value > 0) || !is_finite(value)) {
      refuse(operation, name, " is ", value, ", but must be positive and finite");
    }
  };
  require_positive("base", base);
  if (scaling.type < RopeType::none || scaling.type > RopeType::yarn) {
    refuse(operation, "unknown scaling type ", static_cast<int>(scaling.type));
  }
  if (scaling.type == RopeType::none && scaling.factor != 1) {
    refuse(operation, "scaling.factor is ", scaling.factor, ", but scaling.type is none");
  }
  require_positive("scaling.factor", scaling.factor);
  if (scaling.type == RopeType::none || scaling.type == RopeType::linear) return;
  require_positive("scaling.original_max_position_embeddings",
                   static_cast<double>(scaling.original_max_position_embeddings));
  if (scaling.type == RopeType::llama3) {
    require_positive("scaling.low_freq_factor", scaling.low_freq_factor);
    if (scaling.high_freq_factor != scaling.low_freq_factor)
      require_positive("scaling.high_freq_factor - scaling.low_freq_factor",
                       scaling.high_freq_factor - scaling.low_freq_factor);
  } else {
    require_positive("base - 1", base - 1);
    require_positive("scaling.beta_fast", scaling.beta_fast);
    require_positive("scaling.beta_slow", scaling.beta_slow);
    require_positive("the attention factor", rotary_gain(scaling));
  }
}

inline Index rotary_pairs(const char* operation, const Shape& shape, Index wanted_dims) {
  const Index dims = wanted_dims == 0 ? shape[-1] : wanted_dims;
  if (dims < 0 || dims > shape[-1] || dims % 2 != 0) {
    refuse(operation, "cannot turn ", dims, " values of each head of ", shape,
           ": dims must be even, and at most the last extent");
  }
  return dims / 2;
}

/// The steps of a per-token operand, [S, ...] or [B, S, ...], along the batch and the sequence.
struct TokenStrides {
  Index batch = 0;
  Index sequence = 0;
};

QUOIN_PREBUILT TokenStrides token_strides(const char* operation, const char* name,
                                          const Layout& operand, int trailing_axes, const Shape& x,
                                          int sequence_axis) {
  const int rank = operand.rank() - trailing_axes;
  const Index batch = operand.extent_from_end(trailing_axes + 1);
  if (rank < 1 || rank > 2 || operand.extent_from_end(trailing_axes) != x[sequence_axis] ||
      (batch != 1 && (sequence_axis == 0 || batch != x[0]))) {
    refuse(operation, name, ", ", operand.shape, ", must start [S] or [B, S] for x, ", x,
           ", whose sequence is axis ", sequence_axis, " and whose batch is axis 0");
  }
  return {operand.stride_from_end(trailing_axes + 1), operand.stride_from_end(trailing_axes)};
}

inline void check_tables(const char* operation, const RotarySources& sources, Index pairs,
                         const RotaryOptions& options) {
  const Shape& shape = sources.cos->shape();
  if (shape != sources.sin->shape()) {
    refuse(operation, "cos is ", shape, ", but sin is ", sources.sin->shape());
  }
  if (shape.rank() < 2 || shape[-1] != pairs) {
    refuse(operation, "the tables are ", shape, ", but need rows of dims / 2 = ", pairs, " values");
  }
  if (sources.positions && shape.rank() != 2) {
    refuse(operation, "tables that are looked up by position must have rank 2, not ", shape);
  }
  if (options.scaling.type != RopeType::none) {
    refuse(operation, "scaling cannot apply to the caller's tables; build it into them");
  }
}

QUOIN_PREBUILT RotaryProblem rotary_problem(const char* operation, const View& out, const View& x,
                                            const RotarySources& sources,
                                            const RotaryOptions& options) {
  const Shape& shape = x.shape();
  if (shape.rank() < 2) refuse(operation, "x, ", shape, ", needs a sequence axis and a head axis");
  const int head_axis = shape.rank() - 1;
  const int sequence_axis = resolve_axis(operation, options.sequence_axis, shape.rank());
  if (sequence_axis == head_axis) {
    refuse(operation, "sequence_axis ", options.sequence_axis, " is the head axis of ", shape);
  }
  check_rope_scaling(operation, options.scaling, options.base);
  if (options.offset != 0 && (sources.positions || sources.cos)) {
    refuse(operation, "offset ", options.offset, " cannot be given beside positions or tables");
  }
  if (options.offset > max_index - shape[sequence_axis]) {
    refuse(operation, "offset ", options.offset, " takes positions past 63 bits");
  }
  check_like_input(operation, out, x);

  RotaryProblem problem;
  problem.out = out.origin();
  problem.x = x.origin();
  problem.head_size = shape[-1];
  problem.out_stride = out.layout.stride(head_axis);
  problem.x_stride = x.layout.stride(head_axis);
  problem.interleaved = options.interleaved;
  problem.frequencies = {rotary_pairs(operation, shape, options.dims), options.base,
                         options.scaling};
  problem.first_position = options.offset;

  TokenStrides position{0, 1};
  if (sources.positions) {
    check_input(operation, out, "positions", *sources.positions);
    position =
        token_strides(operation, "positions", sources.positions->layout, 0, shape, sequence_axis);
    problem.has_positions = true;
    problem.positions = sources.positions->origin();
  }
  const auto state_table = [&](const char* name, const View& table, Matrix& matrix) {
    check_input(operation, out, name, table);
    matrix = {table.origin(), table.layout.stride_from_end(1), table.layout.stride_from_end(0)};
    return sources.positions
               ? TokenStrides{}
               : token_strides(operation, name, table.layout, 1, shape, sequence_axis);
  };
  TokenStrides cos;
  TokenStrides sin;
  if (sources.cos) {
    check_tables(operation, sources, problem.frequencies.pairs, options);
    cos = state_table("cos", *sources.cos, problem.cos);
    sin = state_table("sin", *sources.sin, problem.sin);
    problem.has_tables = true;
    problem.table_rows = sources.cos->shape()[0];
  }

  const bool batch_differs = position.batch != 0 || cos.batch != 0 || sin.batch != 0;
  for (int axis = 0; axis < head_axis; ++axis) {
    const Index out_step = out.layout.stride(axis);
    const Index x_step = x.layout.stride(axis);
    if (axis == sequence_axis) {
      problem.tokens.add(shape[axis],
                         {out_step, x_step, position.sequence, cos.sequence, sin.sequence});
    } else if (axis == 0 && batch_differs) {
      problem.tokens.add(shape[axis], {out_step, x_step, position.batch, cos.batch, sin.batch});
    } else {
      problem.heads.add(shape[axis], {out_step, x_step});
    }
  }
  problem.heads = problem.heads.in_memory_order_of(RotaryProblem::of_x);
  return problem;
}

}  // namespace quoin::detail

// The layers with neither weights nor a backward pass: l2norm, rotary_embedding and attention.
#pragma once

#include "quoin/layers/built_in.hpp"

namespace quoin::detail {

/// Divides by the norm along one axis, or of the whole sample.
class L2NormLayer final : public BuiltInLayer {
 public:
  explicit L2NormLayer(layers::Properties& properties)
      : axis_(properties.integer("axis", 1, 3)),
        epsilon_(properties.number("epsilon").value_or(1e-12)) {}

  bool can_run_in_place() const override { return true; }

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_inputs(inputs, 1);
    return one_output(inputs[0]);
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    const Shape shape = axis_ ? outputs[0].shape() : Shape{outputs[0].shape()[0], -1};
    l2_normalize_into(outputs[0].reshape(shape), in.inputs[0].reshape(shape),
                      {.axis = axis_.value_or(1), .epsilon = epsilon_});
  }

  std::optional<Index> axis_;
  double epsilon_;
};

/// The height is the sequence, and the width holds the heads.
class RotaryEmbedding final : public BuiltInLayer {
 public:
  explicit RotaryEmbedding(layers::Properties& properties)
      : heads_(properties.integer("num_heads", 1).value_or(1)),
        options_{.offset = properties.integer("timestep", 0).value_or(0),
                 .base = properties.number("rope_theta").value_or(10000),
                 .sequence_axis = 1} {
    if (options_.base == 0) properties.refuse("rope_theta", "positive");
  }

  bool can_run_in_place() const override { return true; }

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_inputs(inputs, 1);
    require(inputs[0][3] % (2 * heads_) == 0, "a width of ", inputs[0][3], " is not ", heads_,
            " heads of an even size");
    return one_output(inputs[0]);
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    const Shape shape{-1, outputs[0].shape()[2], heads_, outputs[0].shape()[3] / heads_};
    rotary_embedding_into(outputs[0].reshape(shape), in.inputs[0].reshape(shape), options_);
  }

  Index heads_;
  RotaryOptions options_;
};

/// The inputs are the query, the value, and the key unless that is the value. Channels are heads.
class AttentionLayer final : public BuiltInLayer {
 public:
  explicit AttentionLayer(layers::Properties& properties)
      : options_{.causal = properties.flag("causal_mask").value_or(false)} {
    if (!properties.flag("scaled_dot_product").value_or(false)) options_.scale = 1;
  }

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require(inputs.size() == 2 || inputs.size() == 3, "it takes 2 or 3 inputs, not ",
            inputs.size());
    try {
      return one_output(attention_shape("attention", inputs[0], inputs.back(), inputs[1]));
    } catch (const InvalidArgument& error) {
      throw layers::NotSupported(message(name(), ": ", error.what()));
    }
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    attention_into(outputs[0], in.inputs[0], in.inputs.back(), in.inputs[1], options_);
  }

  AttentionOptions options_;
};

}  // namespace quoin::detail

// The layers that have weights: fully_connected, rmsnorm, layer_normalization and embedding.
#pragma once

#include "quoin/layers/built_in.hpp"

namespace quoin::detail {

/// Along the width.
class FullyConnected final : public BuiltInLayer {
 public:
  explicit FullyConnected(layers::Properties& properties)
      : units_(properties.integer("unit", 1)),
        has_bias_(!properties.flag("disable_bias").value_or(false)),
        activation_(activation_of(properties)),
        weight_start_(
            initializer_of(properties, "weight_initializer", layers::Initializer::xavier_uniform)),
        bias_start_(initializer_of(properties, "bias_initializer", layers::Initializer::zeros)) {}

  bool supports_backward() const override { return true; }

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_inputs(inputs, 1);
    Shape shape = inputs[0];
    shape[3] = required(units_, "unit");
    layers::Specs specs = one_output(shape);
    specs.weights.push_back({"weight", {inputs[0][3], shape[3]}, weight_start_});
    if (has_bias_) specs.weights.push_back({"bias", {shape[3]}, bias_start_});
    if (activation_ != Activation::none) specs.scratch.push_back({"before_activation", shape});
    return specs;
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    project(outputs[0], in, activation_);
  }

  void differentiate(const Operands& in, const Tensors& of_outputs, const Tensors& of_inputs,
                     const Tensors& of_weights) const override {
    const auto& gradient = activation_ == Activation::none ? of_outputs[0] : in.scratch[0];
    if (activation_ != Activation::none) {
      project(gradient, in, Activation::none);
      through_activation(gradient, activation_, gradient, of_outputs[0]);
    }
    gemm_into(of_inputs[0], gradient, in.weights[0].transpose(0, 1));
    gemm_into(of_weights[0], as_rows(in.inputs[0]).transpose(0, 1), as_rows(gradient));
    if (has_bias_) add_rows_into(of_weights[1], gradient);
  }

  void project(const Floats& out, const Operands& in, Activation activation) const {
    has_bias_
        ? gemm_into(out, in.inputs[0], in.weights[0], in.weights[1], {.activation = activation})
        : gemm_into(out, in.inputs[0], in.weights[0], {.activation = activation});
  }

  std::optional<Index> units_;
  bool has_bias_;
  Activation activation_;
  layers::Initializer weight_start_;
  layers::Initializer bias_start_;
};

/// Along the width. If it `Centres`, it takes the mean away first, and adds a bias last.
template <bool Centres>
class Normalization final : public BuiltInLayer {
 public:
  explicit Normalization(layers::Properties& properties)
      : epsilon_(properties.number("epsilon").value_or(0.001)),
        gamma_start_(initializer_of(properties, "gamma_initializer", layers::Initializer::ones)) {
    if (Centres) beta_start_ = initializer_of(properties, "beta_initializer", beta_start_);
  }

  bool can_run_in_place() const override { return true; }
  bool supports_backward() const override { return true; }

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_inputs(inputs, 1);
    layers::Specs specs{{{"output", inputs[0]}},
                        {{"gamma", {inputs[0][3]}, gamma_start_}},
                        {{"normalized", inputs[0]}}};
    if (Centres) specs.weights.push_back({"beta", {inputs[0][3]}, beta_start_});
    return specs;
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    Centres ? layer_norm_into(outputs[0], in.inputs[0], in.weights[0], in.weights[1],
                              {.epsilon = epsilon_})
            : rms_norm_into(outputs[0], in.inputs[0], in.weights[0], {.epsilon = epsilon_});
  }

  /// With u = x / root and g = gamma * dy, dx = (g - u * mean(g * u)) / root. To centre x is to
  /// centre g.
  void differentiate(const Operands& in, const Tensors& of_outputs, const Tensors& of_inputs,
                     const Tensors& of_weights) const override {
    const ReduceOptions by_row{.axes = {1}, .keep_dims = true};
    const auto product = [](auto a, auto b) { return a * b; };
    const auto unit = as_rows(in.scratch[0]);
    const auto gradient = as_rows(of_inputs[0]);
    Floats x = as_rows(in.inputs[0]);
    multiply_into(gradient, as_rows(of_outputs[0]), in.weights[0]);
    if (Centres) {
      x = x - mean(x, by_row);
      gradient -= mean(gradient, by_row);
      add_rows_into(of_weights[1], of_outputs[0]);
    }
    rms_norm_into(unit, x, {.epsilon = epsilon_});
    fuse_reduce_into(of_weights[0], Reduction::sum, {.axes = {0}}, product, as_rows(of_outputs[0]),
                     unit);
    // As a norm of two parts, so that no square overflows.
    const auto spread =
        l2norm(x, {.axes = {1}, .keep_dims = true}) / std::sqrt(static_cast<double>(x.shape()[1]));
    const auto parts = concat(
        {spread, full<float>(spread.shape(), static_cast<float>(std::sqrt(epsilon_)), backend())},
        1);
    fuse_into(
        gradient, [](auto g, auto u, auto along, auto root) { return (g - u * along) / root; },
        gradient, unit, fuse_reduce(Reduction::mean, by_row, product, gradient, unit),
        l2norm(parts, {.axes = {1}, .keep_dims = true}));
  }

  double epsilon_;
  layers::Initializer gamma_start_;
  layers::Initializer beta_start_ = layers::Initializer::zeros;
};

/// From indices along the width to a row for each.
class Embedding final : public BuiltInLayer {
 public:
  explicit Embedding(layers::Properties& properties)
      : rows_(properties.integer("in_dim", 1, Index{1} << 24)),
        width_(properties.integer("out_dim", 1)),
        start_(initializer_of(properties, "weight_initializer",
                              layers::Initializer::xavier_uniform)) {}

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_inputs(inputs, 1);
    const Shape& ids = inputs[0];
    require(ids[2] == 1, "the input is ", ids, ", but its height must be 1");
    const Shape table{required(rows_, "in_dim"), required(width_, "out_dim")};
    return {{{"output", {ids[0], ids[1], ids[3], table[1]}}}, {{"embedding", table, start_}}};
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    gather_into(as_rows(outputs[0]), in.weights[0],
                as_indices("id", in.inputs[0].reshape({-1}), in.weights[0].shape()[0]));
  }

  std::optional<Index> rows_;  ///< At most what a float counts exactly.
  std::optional<Index> width_;
  layers::Initializer start_;
};

}  // namespace quoin::detail

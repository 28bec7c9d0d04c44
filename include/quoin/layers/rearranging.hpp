// The layers that only move elements: reshape, transpose and concat.
#pragma once

#include "quoin/layers/built_in.hpp"

namespace quoin::detail {

class Reshape final : public BuiltInLayer {
 public:
  explicit Reshape(layers::Properties& properties) {
    const std::vector<Shape> shapes = properties.shapes("target_shape");
    if (shapes.empty()) return;
    if (shapes.size() > 1 || std::count(shapes[0].begin(), shapes[0].end(), -1) > 1)
      properties.refuse("target_shape", "one shape, with at most one -1");
    target_ = shapes[0];
  }

  bool can_run_in_place() const override { return true; }
  bool supports_backward() const override { return true; }

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_inputs(inputs, 1);
    const Shape target = required(target_, "target_shape");
    try {
      const Shape shape = complete_shape(
          dense_layout("reshape", {inputs[0][1], inputs[0][2], inputs[0][3]}), target);
      return one_output({inputs[0][0], shape[0], shape[1], shape[2]});
    } catch (const InvalidArgument& error) {
      throw layers::NotSupported(message(name(), ": ", error.what()));
    }
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    outputs[0].copy_from(in.inputs[0].reshape(outputs[0].shape()));
  }

  void differentiate(const Operands& /*in*/, const Tensors& of_outputs, const Tensors& of_inputs,
                     const Tensors& /*of_weights*/) const override {
    of_inputs[0].copy_from(of_outputs[0].reshape(of_inputs[0].shape()));
  }

  std::optional<Shape> target_;
};

class Transpose final : public BuiltInLayer {
 public:
  explicit Transpose(layers::Properties& properties) {
    const std::vector<std::string> axes = properties.list("direction");
    if (axes.empty()) return;
    const std::vector<std::string> all{"1", "2", "3"};
    if (!std::is_permutation(axes.begin(), axes.end(), all.begin(), all.end()))
      properties.refuse("direction", "1,2,3 in some order");
    for (std::size_t i = 0; i < 3; ++i) axes_[i + 1] = axes[i][0] - '0';
  }

  bool supports_backward() const override { return true; }

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_inputs(inputs, 1);
    return one_output(permuted(dense_layout("transpose", inputs[0]), axes_).shape);
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    outputs[0].copy_from(in.inputs[0].permute(axes_));
  }

  void differentiate(const Operands& /*in*/, const Tensors& of_outputs, const Tensors& of_inputs,
                     const Tensors& /*of_weights*/) const override {
    of_inputs[0].permute(axes_).copy_from(of_outputs[0]);
  }

  Shape axes_{0, 2, 1, 3};
};

class ConcatLayer final : public BuiltInLayer {
 public:
  explicit ConcatLayer(layers::Properties& properties) : axis_(properties.integer("axis", 0, 3)) {}

  bool supports_backward() const override { return true; }

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    const Index axis = axis_for(inputs[0]);
    Shape shape = inputs[0];
    shape[axis] = 0;
    for (Shape part : inputs) {
      const Shape given = part;
      shape[axis] += std::exchange(part[axis], inputs[0][axis]);
      require(part == inputs[0], "the inputs ", inputs[0], " and ", given,
              " differ on an axis other than ", axis);
      check_extents("concat", shape);
    }
    return one_output(shape);
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    concat_into(outputs[0], in.inputs, axis_for(in.inputs[0].shape()));
  }

  void differentiate(const Operands& /*in*/, const Tensors& of_outputs, const Tensors& of_inputs,
                     const Tensors& /*of_weights*/) const override {
    const Index axis = axis_for(of_inputs[0].shape());
    Index begin = 0;
    for (const auto& gradient : of_inputs) {
      gradient.copy_from(of_outputs[0].slice(axis, begin, begin + gradient.shape()[axis]));
      begin += gradient.shape()[axis];
    }
  }

  Index axis_for(const Shape& first) const { return axis_.value_or(first[1] > 1 ? 1 : 3); }

  std::optional<Index> axis_;
};

}  // namespace quoin::detail

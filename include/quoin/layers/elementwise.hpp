// The layers addition and swiglu.
#pragma once

#include "quoin/layers/built_in.hpp"

namespace quoin::detail {

class Addition final : public BuiltInLayer {
 public:
  explicit Addition(layers::Properties& /*none*/) {}

  bool can_run_in_place() const override { return true; }
  bool supports_backward() const override { return true; }

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_alike(inputs);
    return one_output(inputs[0]);
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    if (in.inputs.size() == 1) outputs[0].copy_from(in.inputs[0]);
    for (std::size_t i = 1; i < in.inputs.size(); ++i)
      add_into(outputs[0], i == 1 ? in.inputs[0] : outputs[0], in.inputs[i]);
  }

  void differentiate(const Operands& /*in*/, const Tensors& of_outputs, const Tensors& of_inputs,
                     const Tensors& /*of_weights*/) const override {
    for (const auto& gradient : of_inputs) gradient.copy_from(of_outputs[0]);
  }
};

class Swiglu final : public BuiltInLayer {
 public:
  explicit Swiglu(layers::Properties& /*none*/) {}

  bool can_run_in_place() const override { return true; }
  bool supports_backward() const override { return true; }

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_inputs(inputs, 2);
    require_alike(inputs);
    return one_output(inputs[0]);
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    swiglu_into(outputs[0], in.inputs[0], in.inputs[1]);
  }

  void differentiate(const Operands& in, const Tensors& of_outputs, const Tensors& of_inputs,
                     const Tensors& /*of_weights*/) const override {
    multiply_into(of_inputs[0], of_outputs[0], in.inputs[1]);
    through_activation(of_inputs[0], Activation::silu, in.inputs[0], of_inputs[0]);
    swiglu_into(of_inputs[1], in.inputs[0], of_outputs[0]);
  }
};

}  // namespace quoin::detail

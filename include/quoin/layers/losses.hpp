// The layers cross_entropy and mse. Their inputs are a prediction and its label, and their output
// is the mean loss of each sample.
#pragma once

#include "quoin/layers/built_in.hpp"

namespace quoin::detail {

class Loss : public BuiltInLayer {
 public:
  bool needs_label() const override { return true; }
  bool supports_backward() const override { return true; }

 protected:
  static ReduceOptions by_sample() { return {.axes = {1, 2, 3}, .keep_dims = true}; }
  static Index sample_size(const Floats& x) { return x.size() / x.shape()[0]; }
};

/// Of the softmax along the width. A label is the number of a class.
class CrossEntropy final : public Loss {
 public:
  explicit CrossEntropy(layers::Properties& /*none*/) {}

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_inputs(inputs, 2);
    const Shape labels{inputs[0][0], inputs[0][1], inputs[0][2], 1};
    require(inputs[1] == labels, "the labels are ", inputs[1], ", not ", labels);
    return one_output({labels[0], 1, 1, 1});
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    const auto classes = classes_of(in);
    fuse_reduce_into(
        outputs[0], Reduction::mean, by_sample(), [](auto chosen) { return -chosen; },
        take_along_axis(log_softmax(in.inputs[0]), classes));
  }

  void differentiate(const Operands& in, const Tensors& of_outputs, const Tensors& of_inputs,
                     const Tensors& /*of_weights*/) const override {
    const auto classes = classes_of(in);
    softmax_into(of_inputs[0], in.inputs[0]);
    scatter_into(of_inputs[0], classes, full<float>({}, -1, backend()), {.add = true});
    of_inputs[0] *= of_outputs[0] / sample_size(in.inputs[1]);
    of_inputs[1].copy_from(zeros<float>(of_inputs[1].shape(), backend()));
  }

  Tensor<Index, AnyBackend> classes_of(const Operands& in) const {
    return as_indices("label", in.inputs[1], in.inputs[0].shape()[3]);
  }
};

class SquaredError final : public Loss {
 public:
  explicit SquaredError(layers::Properties& /*none*/) {}

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_inputs(inputs, 2);
    require_alike(inputs);
    return one_output({inputs[0][0], 1, 1, 1});
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    fuse_reduce_into(
        outputs[0], Reduction::mean, by_sample(), [](auto a, auto b) { return (a - b) * (a - b); },
        in.inputs[0], in.inputs[1]);
  }

  void differentiate(const Operands& in, const Tensors& of_outputs, const Tensors& of_inputs,
                     const Tensors& /*of_weights*/) const override {
    for (const std::size_t i : {0U, 1U}) {
      fuse_into(
          of_inputs[i],
          [](auto own, auto other, auto by, auto count) { return 2 * (own - other) * by / count; },
          in.inputs[i], in.inputs[1 - i], of_outputs[0], sample_size(in.inputs[0]));
    }
  }
};

}  // namespace quoin::detail

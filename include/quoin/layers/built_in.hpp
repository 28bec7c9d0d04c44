// What quoin's own layers share.
#pragma once

#include "quoin/layers/layer.hpp"

namespace quoin::detail {

class BuiltInLayer : public layers::LayerOn<AnyBackend> {
 protected:
  void require_inputs(const std::vector<Shape>& inputs, std::size_t count) const {
    require(inputs.size() == count, "it takes ", count, count == 1 ? " input" : " inputs", ", not ",
            inputs.size());
  }

  void require_alike(const std::vector<Shape>& inputs) const {
    for (const Shape& shape : inputs)
      require(shape == inputs[0], "the inputs ", inputs[0], " and ", shape, " differ");
  }

  template <class Value>
  Value required(const std::optional<Value>& property, const char* key) const {
    require(property.has_value(), "it needs the property ", key);
    return *property;
  }

  static layers::Specs one_output(const Shape& shape) { return {{{"output", shape}}}; }

  static Floats as_rows(const Floats& x) { return x.reshape({-1, x.shape()[-1]}); }

  void add_rows_into(const Floats& out, const Floats& x) const {
    gemm_into(out, full<float>({as_rows(x).shape()[0]}, 1, backend()), as_rows(x));
  }

  /// out = gradient * the activation's derivative at x.
  static void through_activation(const Floats& out, Activation activation, const Floats& x,
                                 const Floats& gradient) {
    map_into({"backward", MapOperation::slope, activation}, out, x, gradient);
  }
};

}  // namespace quoin::detail

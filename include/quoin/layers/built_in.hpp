// What quoin's own layers share.
#pragma once

#include <iomanip>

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

  /// Checks them on the host. A kernel would know a bad one only as an integer, and would report it
  /// only once its result had gone into the weights.
  Tensor<Index, AnyBackend> as_indices(const char* role, const Floats& x, Index count) const {
    for (const double value : x.to_vector()) {
      require(is_finite(value) && value >= 0 && value < static_cast<double>(count) &&
                  value == std::floor(value),
              "the ", role, " ", std::setprecision(8), value,
              " is out of range; it must be a whole number from 0 to ", count - 1);
    }
    return x.as<Index>();
  }

  static layers::Specs one_output(const Shape& shape) { return {{{"output", shape}}}; }

  static Floats as_rows(const Floats& x) { return x.reshape({-1, x.shape()[-1]}); }

  static Activation activation_of(layers::Properties& properties) {
    return properties
        .choice<Activation>("activation", {{"none", Activation::none},
                                           {"relu", Activation::relu},
                                           {"gelu", Activation::gelu},
                                           {"tanh_gelu", Activation::gelu_tanh},
                                           {"swish", Activation::silu}})
        .value_or(Activation::none);
  }

  static void add_rows_into(const Floats& out, const Floats& x) {
    sum_into(out, as_rows(x), {.axes = {0}});
  }

  /// out = gradient * the activation's derivative at x.
  static void through_activation(const Floats& out, Activation activation, const Floats& x,
                                 const Floats& gradient) {
    const auto slope = [activation](auto at) {
      const auto bounded = clip(at, -1000, 1000);
      const auto square = bounded * bounded;
      if (activation == Activation::gelu)
        return 0.5 + 0.5 * erf(bounded * 0.7071067811865476) +
               bounded * 0.3989422804014327 * exp(-0.5 * square);
      const double rate = activation == Activation::silu ? 1 : 1.5957691216057308;
      const double cubic = activation == Activation::silu ? 0 : 0.044715;
      const auto gate = sigmoid(rate * bounded * (1 + cubic * square));
      return gate + bounded * gate * (1 - gate) * rate * (1 + 3 * cubic * square);
    };
    if (activation == Activation::none) return out.copy_from(gradient);
    // A choice and not a product, since 0 times an infinite gradient is NaN.
    if (activation == Activation::relu)
      return fuse_into(
          out, [](auto at, auto by) { return where(at <= 0, 0, by); }, x, gradient);
    fuse_into(
        out, [&](auto at, auto by) { return slope(at) * by; }, x, gradient);
  }
};

}  // namespace quoin::detail

// Sgd and AdamW, as PyTorch has them. Each updates a weight and its state in one pass.
#pragma once

#include "quoin/layers/any_tensor.hpp"

namespace quoin {
namespace detail {

/// Keeps some tensors of zeros beside each weight, which it knows by its place in the list.
class OptimizerState {
 public:
  using Floats = Tensor<float, AnyBackend>;

  /// Checks everything before it calls `update(weight, gradient, state)` for each. A step of no
  /// `slots` neither makes a state nor touches one.
  void step(const char* name, const layers::AnyTensors& weights,
            const layers::AnyTensors& gradients, Index slots,
            FunctionRef<void(const Floats&, const Floats&, const Floats&)> update) {
    if (gradients.size() != weights.size())
      refuse(name, "there are ", weights.size(), " weights, but ", gradients.size(), " gradients");
    if (!shapes_.empty() && shapes_.size() != weights.size())
      refuse(name, "there are ", weights.size(), " weights, but the first step had ",
             shapes_.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (gradients[i].shape() != weights[i].shape())
        refuse(name, "weight ", i, " is ", weights[i].shape(), ", but its gradient is ",
               gradients[i].shape());
      if (!shapes_.empty() && shapes_[i] != weights[i].shape())
        refuse(name, "weight ", i, " is ", weights[i].shape(), ", but was ", shapes_[i],
               " at the first step");
    }
    while (shapes_.size() < weights.size()) shapes_.push_back(weights[shapes_.size()].shape());
    states_.resize(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const AnyBackend& backend = weights[i].backend();
      if (slots > 0 && states_[i].size() == 0) {
        Shape shape{slots};
        for (const Index extent : weights[i].shape()) shape.push_back(extent);
        states_[i] = zeros<float>(shape, backend);
      }
      update(weights[i].to(backend), gradients[i].to(backend), states_[i]);
    }
  }

 private:
  std::vector<Shape> shapes_;
  std::vector<Floats> states_;
};

inline void check_setting(const char* name, const char* setting, double value,
                          double limit = infinite<double>()) {
  if (!(value >= 0 && value < limit))
    refuse(name, setting, " is ", value, ", but must be from 0 to under ", limit);
}

}  // namespace detail

namespace layers {

struct SgdOptions {
  double learning_rate = 0.01;
  double momentum = 0;
  double weight_decay = 0;
};

struct AdamWOptions {
  double learning_rate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
};

class Sgd {
 public:
  explicit Sgd(const SgdOptions& settings = {}) : options(settings) {}

  /// Give it the same weights, in the same order, at every step.
  void step(const AnyTensors& weights, const AnyTensors& gradients) {
    detail::check_setting("Sgd", "learning_rate", options.learning_rate);
    detail::check_setting("Sgd", "momentum", options.momentum, 1);
    detail::check_setting("Sgd", "weight_decay", options.weight_decay);
    // A term whose setting is 0 is left out, since 0 times infinity is NaN.
    const bool has_velocity = options.momentum != 0;
    const auto decayed = [&](auto weight, auto gradient) {
      return options.weight_decay == 0 ? gradient : gradient + options.weight_decay * weight;
    };
    const auto descend = [&](auto weight, auto gradient) {
      return std::array{weight - options.learning_rate * decayed(weight, gradient)};
    };
    const auto coast = [&](auto weight, auto velocity, auto gradient) {
      velocity = options.momentum * velocity + decayed(weight, gradient);
      return std::array{weight - options.learning_rate * velocity, velocity};
    };
    state_.step("Sgd", weights, gradients, has_velocity ? 1 : 0,
                [&](const auto& weight, const auto& gradient, const auto& state) {
                  has_velocity ? detail::update_together<2>("Sgd", coast, weight,
                                                            state.select(0, 0), gradient)
                               : detail::update_together<1>("Sgd", descend, weight, gradient);
                });
  }

  SgdOptions options;  ///< They may change between steps.

 private:
  detail::OptimizerState state_;
};

class AdamW {
 public:
  explicit AdamW(const AdamWOptions& settings = {}) : options(settings) {}

  /// Give it the same weights, in the same order, at every step.
  void step(const AnyTensors& weights, const AnyTensors& gradients) {
    const AdamWOptions& o = options;
    detail::check_setting("AdamW", "learning_rate", o.learning_rate);
    detail::check_setting("AdamW", "beta1", o.beta1, 1);
    detail::check_setting("AdamW", "beta2", o.beta2, 1);
    detail::check_setting("AdamW", "epsilon", o.epsilon);
    detail::check_setting("AdamW", "weight_decay", o.weight_decay);
    const double rate = o.learning_rate / (1 - std::pow(o.beta1, steps_ + 1));
    const double unbiased = 1 / (1 - std::pow(o.beta2, steps_ + 1));
    const auto update = [&](auto weight, auto mean, auto square, auto gradient) {
      mean = o.beta1 * mean + (1 - o.beta1) * gradient;
      square = o.beta2 * square + (1 - o.beta2) * gradient * gradient;
      // The decay is a factor, so that an infinite weight stays infinite.
      weight = (1 - o.learning_rate * o.weight_decay) * weight -
               rate * mean / (quoin::sqrt(unbiased * square) + o.epsilon);
      return std::array{weight, mean, square};
    };
    state_.step("AdamW", weights, gradients, 2,
                [&](const auto& weight, const auto& gradient, const auto& state) {
                  detail::update_together<3>("AdamW", update, weight, state.select(0, 0),
                                             state.select(0, 1), gradient);
                });
    ++steps_;
  }

  AdamWOptions options;  ///< They may change between steps.

 private:
  detail::OptimizerState state_;
  double steps_ = 0;
};

}  // namespace layers
}  // namespace quoin

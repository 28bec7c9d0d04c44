// Sgd and AdamW, as PyTorch has them. Each updates a weight and its state in one pass.
#pragma once

#include "quoin/layers/any_tensor.hpp"

namespace quoin {
namespace detail {

/// Keeps some tensors of zeros beside each weight, which it knows by its place in the list.
class OptimizerState {
 public:
  using Floats = Tensor<float, AnyBackend>;

  /// Checks everything before it calls `update(weight, gradient, state)` for each.
  void step(const char* name, const layers::AnyTensors& weights,
            const layers::AnyTensors& gradients, Index slots,
            FunctionRef<void(const Floats&, const Floats&, const Floats&)> update) {
    if (gradients.size() != weights.size())
      refuse(name, "there are ", weights.size(), " weights, but ", gradients.size(), " gradients");
    if (!states_.empty() && states_.size() != weights.size())
      refuse(name, "there are ", weights.size(), " weights, but the first step had ",
             states_.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (gradients[i].shape() != weights[i].shape())
        refuse(name, "weight ", i, " is ", weights[i].shape(), ", but its gradient is ",
               gradients[i].shape());
      if (!states_.empty() && states_[i].select(0, 0).shape() != weights[i].shape())
        refuse(name, "weight ", i, " is ", weights[i].shape(), ", but was ",
               states_[i].select(0, 0).shape(), " at the first step");
    }
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const AnyBackend& backend = weights[i].backend();
      if (i == states_.size()) {
        Shape shape{slots};
        for (const Index extent : weights[i].shape()) shape.push_back(extent);
        states_.push_back(zeros<float>(shape, backend));
      }
      update(weights[i].to(backend), gradients[i].to(backend), states_[i]);
    }
  }

 private:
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
    const auto update = [&](auto weight, auto velocity, auto gradient) {
      velocity = options.momentum * velocity + (gradient + options.weight_decay * weight);
      return std::array{weight - options.learning_rate * velocity, velocity};
    };
    state_.step("Sgd", weights, gradients, 1,
                [&](const auto& weight, const auto& gradient, const auto& state) {
                  detail::update_together<2>("Sgd", update, weight, state.select(0, 0), gradient);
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
      weight -= o.learning_rate * o.weight_decay * weight +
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

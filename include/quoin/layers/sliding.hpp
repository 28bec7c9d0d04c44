// The layers that slide a window over the height and the width: conv2d and pooling2d.
#pragma once

#include "quoin/layers/built_in.hpp"

namespace quoin::detail {

class SlidingLayer : public BuiltInLayer {
 public:
  bool supports_backward() const override { return true; }

 protected:
  /// One number for both axes, or one for each; empty if the key is absent.
  static Shape pair_of(layers::Properties& properties, const char* key, Index least) {
    Shape pair;
    for (const std::string& part : properties.list(key)) {
      const Index value = parse_integer(part).value_or(-1);
      if (value < least || pair.rank() == 2)
        properties.refuse(key, message("one or two whole numbers from ", least));
      pair.push_back(value);
    }
    if (pair.rank() == 1) pair.push_back(pair[0]);
    return pair;
  }

  Window window_for(const Shape& input) const {
    try {
      return window_over(type().c_str(), input, lists_);
    } catch (const InvalidArgument& error) {
      throw layers::NotSupported(message(name(), ": ", error.what()));
    }
  }

  WindowLists lists_;
};

/// The weight is [height, width, in, filters].
class Conv2d final : public SlidingLayer {
 public:
  explicit Conv2d(layers::Properties& properties)
      : filters_(properties.integer("filters", 1)),
        has_bias_(!properties.flag("disable_bias").value_or(false)),
        activation_(activation_of(properties)),
        weight_start_(
            initializer_of(properties, "weight_initializer", layers::Initializer::xavier_uniform)),
        bias_start_(initializer_of(properties, "bias_initializer", layers::Initializer::zeros)) {
    lists_ = {pair_of(properties, "kernel_size", 1), pair_of(properties, "stride", 1),
              pair_of(properties, "padding", 0), pair_of(properties, "dilation", 1)};
  }

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_inputs(inputs, 1);
    require(!lists_.taps.empty(), "it needs the property kernel_size");
    const Shape shape =
        windowed_shape(inputs[0], required(filters_, "filters"), window_for(inputs[0]));
    layers::Specs specs = one_output(shape);
    specs.weights.push_back(
        {"weight", {lists_.taps[0], lists_.taps[1], inputs[0][1], shape[1]}, weight_start_});
    if (has_bias_) specs.weights.push_back({"bias", {shape[1]}, bias_start_});
    specs.scratch.push_back({"before_activation", shape});
    return specs;
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    convolve(outputs[0], in, activation_);
  }

  /// Both gradients are convolutions. For the weight's, the batch and the channels change places,
  /// as do the stride and the dilation. For the input's, the filters are turned round.
  void differentiate(const Operands& in, const Tensors& of_outputs, const Tensors& of_inputs,
                     const Tensors& of_weights) const override {
    const Floats& gradient = in.scratch[0];
    if (activation_ != Activation::none) convolve(gradient, in, Activation::none);
    through_activation(gradient, activation_, gradient, of_outputs[0]);
    if (has_bias_) sum_into(of_weights[1], gradient, {.axes = {0, 2, 3}});

    const Window window = window_for(in.inputs[0].shape());
    const auto& [depth, down, across] = window;
    const Floats by_tap =
        conv(in.inputs[0].transpose(0, 1), gradient.transpose(0, 1),
             {.stride = lists_.dilation, .padding = lists_.padding, .dilation = lists_.stride});
    of_weights[0].copy_from(
        by_tap.slice(2, 0, down.taps).slice(3, 0, across.taps).permute({2, 3, 0, 1}));

    const Shape reach{(down.taps - 1) * down.dilation, (across.taps - 1) * across.dilation};
    const Shape starts{down.input + 2 * down.before - reach[0],
                       across.input + 2 * across.before - reach[1]};
    const Floats spread =
        zeros<float>({gradient.shape()[0], starts[0], starts[1], gradient.shape()[1]}, backend())
            .permute({0, 3, 1, 2});
    spread.slice(2, 0, starts[0], down.stride)
        .slice(3, 0, starts[1], across.stride)
        .copy_from(gradient);
    const Floats turned = flip(flip(in.weights[0], 0), 1).permute({2, 3, 0, 1});
    of_inputs[0].copy_from(
        middle_of(conv(spread, turned, {.padding = reach, .dilation = lists_.dilation}), window));
  }

  /// Of an image that has the padding.
  static Floats middle_of(const Floats& padded, const Window& window) {
    const auto& [depth, down, across] = window;
    return padded.slice(2, down.before, down.before + down.input)
        .slice(3, across.before, across.before + across.input);
  }

  void convolve(const Floats& out, const Operands& in, Activation activation) const {
    const ConvOptions options{.stride = lists_.stride,
                              .padding = lists_.padding,
                              .dilation = lists_.dilation,
                              .activation = activation};
    const Floats weight = in.weights[0].permute({3, 2, 0, 1});
    has_bias_ ? conv_into(out, in.inputs[0], weight, in.weights[1], options)
              : conv_into(out, in.inputs[0], weight, options);
  }

  std::optional<Index> filters_;
  bool has_bias_;
  Activation activation_;
  layers::Initializer weight_start_;
  layers::Initializer bias_start_;
};

class Pooling2d final : public SlidingLayer {
 public:
  explicit Pooling2d(layers::Properties& properties)
      : averages_(properties.choice<bool>("pooling", {{"max", false}, {"average", true}})
                      .value_or(false)) {
    lists_ = {pair_of(properties, "pool_size", 1),
              pair_of(properties, "stride", 1),
              pair_of(properties, "padding", 0),
              {}};
    if (lists_.stride.empty()) lists_.stride = lists_.taps;
  }

 private:
  layers::Specs specify(const std::vector<Shape>& inputs) const override {
    require_inputs(inputs, 1);
    require(!lists_.taps.empty(), "it needs the property pool_size");
    const Window window = window_for(inputs[0]);
    require(window[1].before < window[1].taps && window[2].before < window[2].taps,
            "its padding must be less than pool_size");
    return one_output(windowed_shape(inputs[0], inputs[0][1], window));
  }

  void compute(const Operands& in, const Tensors& outputs) const override {
    averages_ ? average_pool_into(
                    outputs[0], in.inputs[0],
                    {.window = lists_.taps, .stride = lists_.stride, .padding = lists_.padding})
              : max_pool_into(
                    outputs[0], in.inputs[0],
                    {.window = lists_.taps, .stride = lists_.stride, .padding = lists_.padding});
  }

  /// One place in the window. No two windows have the same element there.
  struct Tap {
    struct Along {
      Index begin;  ///< The first window whose tap is not in the padding.
      Index end;
      Index element;  ///< Under that window's tap.
      Index stride;
    };

    static Along along(const WindowAxis& axis, Index tap) {
      const auto windows_before = [&](Index element) {
        const Index distance = std::max<Index>(element - axis.place(0, tap), 0);
        return std::min((distance + axis.stride - 1) / axis.stride, axis.output);
      };
      const Index begin = windows_before(0);
      return {begin, windows_before(axis.input), axis.place(begin, tap), axis.stride};
    }

    Floats of_windows(const Floats& pooled) const {
      return pooled.slice(2, down.begin, down.end).slice(3, across.begin, across.end);
    }

    Floats of_image(const Floats& image) const {
      const auto cut = [](const Floats& x, Index axis, const Along& at) {
        const Index last = at.element + (at.end - at.begin - 1) * at.stride;
        return x.slice(axis, at.element, last + 1, at.stride);
      };
      return cut(cut(image, 2, down), 3, across);
    }

    Along down;
    Along across;
  };

  /// In row-major order, without those that only ever meet the padding.
  static std::vector<Tap> taps_of(const Window& window) {
    std::vector<Tap> taps;
    for (Index row = 0; row < window[1].taps; ++row) {
      for (Index column = 0; column < window[2].taps; ++column) {
        const Tap tap{Tap::along(window[1], row), Tap::along(window[2], column)};
        if (tap.down.begin < tap.down.end && tap.across.begin < tap.across.end) taps.push_back(tap);
      }
    }
    return taps;
  }

  void differentiate(const Operands& in, const Tensors& of_outputs, const Tensors& of_inputs,
                     const Tensors& /*of_weights*/) const override {
    const Window window = window_for(in.inputs[0].shape());
    of_inputs[0].copy_from(zeros<float>({}, backend()).broadcast_to(of_inputs[0].shape()));
    averages_ ? share_out(of_inputs[0], of_outputs[0], window)
              : give_to_largest(of_inputs[0], of_outputs[0], in.inputs[0], window);
  }

  void share_out(const Floats& of_image, const Floats& of_pooled, const Window& window) const {
    const auto ones = full<float>({1, 1, window[1].input, window[2].input}, 1, backend());
    const Floats inside = average_pool(ones, {.window = lists_.taps,
                                              .stride = lists_.stride,
                                              .padding = lists_.padding,
                                              .count_padding = true});
    const Floats share = of_pooled / (inside * (window[1].taps * window[2].taps));
    for (const Tap& tap : taps_of(window)) tap.of_image(of_image) += tap.of_windows(share);
  }

  /// As in PyTorch, a window's gradient all goes to its last NaN, or else to the first of its
  /// largest elements.
  void give_to_largest(const Floats& of_image, const Floats& of_pooled, const Floats& image,
                       const Window& window) const {
    const std::vector<Tap> taps = taps_of(window);
    const Floats winners = full<float>(of_pooled.shape(), -1, backend());
    const Floats largest = zeros<float>(of_pooled.shape(), backend());  // once there is a winner
    for (std::size_t i = 0; i < taps.size(); ++i) {
      update_together<2>(
          "pooling2d",
          [](auto winner, auto best, auto value, auto number) {
            const auto wins = (winner < 0) | (value > best) | quoin::isnan(value);
            return std::array{where(wins, number, winner), where(wins, value, best)};
          },
          taps[i].of_windows(winners), taps[i].of_windows(largest), taps[i].of_image(image), i);
    }
    for (std::size_t i = 0; i < taps.size(); ++i) {
      const Floats taken = taps[i].of_image(of_image);
      fuse_into(
          taken,
          [](auto so_far, auto winner, auto owed, auto number) {
            return so_far + where(winner == number, owed, 0);
          },
          taken, taps[i].of_windows(winners), taps[i].of_windows(of_pooled), i);
    }
  }

  bool averages_;
};

}  // namespace quoin::detail

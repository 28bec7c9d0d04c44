// A ResNet of bottleneck blocks, such as microsoft/resnet-50, under the names that transformers
// uses.
#pragma once

#include <quoin/opencl.hpp>
#include <quoin/safetensors.hpp>

#include "../command.hpp"

namespace example {

template <class T>
class ResNet {
 public:
  using Tensor = quoin::Tensor<T, quoin::AnyBackend>;

  ResNet(const std::filesystem::path& folder, const quoin::AnyBackend& backend)
      : config_(read_config(folder, {{"model_type", "resnet"},
                                     {"layer_type", "bottleneck"},
                                     {"hidden_act", "relu"},
                                     {"downsample_in_first_stage", false},
                                     {"downsample_in_bottleneck", false}})) {
    using enum quoin::Activation;
    const quoin::SafeTensors file(folder);
    // A batch norm is a scale and a shift for each channel, so it folds into the convolution before
    // it.
    const auto folded = [&](const std::string& name, int stride, quoin::Activation activation) {
      const auto load = [&](const char* part) {
        return file.load<float>("resnet." + name + part, backend);
      };
      const auto scale =
          load(".normalization.weight") * rsqrt(load(".normalization.running_var") + 1e-5);
      const auto bias = load(".normalization.bias") - load(".normalization.running_mean") * scale;
      // The fastest order in memory is [height, width, in, out].
      const auto weight = load(".convolution.weight").permute({2, 3, 1, 0}) * scale;
      return Conv{
          weight.template as<T>().permute({3, 2, 0, 1}),
          bias.template as<T>(),
          {.stride = {stride}, .padding = {weight.shape()[0] / 2}, .activation = activation}};
    };
    stem_ = folded("embedder.embedder", 2, relu);
    for (std::size_t stage = 0; stage < config_.at("depths").size(); ++stage) {
      for (int i = 0; i < config_.at("depths").at(stage); ++i) {
        const std::string at =
            "encoder.stages." + std::to_string(stage) + ".layers." + std::to_string(i);
        const int stride = stage > 0 && i == 0 ? 2 : 1;
        blocks_.push_back(
            {folded(at + ".layer.0", 1, relu), folded(at + ".layer.1", stride, relu),
             folded(at + ".layer.2", 1, none),
             i == 0 ? std::optional(folded(at + ".shortcut", stride, none)) : std::nullopt});
      }
    }
    weight_ = file.load<T>("classifier.1.weight", backend);
    bias_ = file.load<T>("classifier.1.bias", backend);
  }

  /// From [batch, 3, height, width], best with the channels last in memory, to [batch, classes].
  Tensor logits(const Tensor& images) const {
    Tensor x = max_pool(stem_(images), {.window = {3}, .stride = {2}, .padding = {1}});
    for (const Block& block : blocks_) {
      const Tensor y = block.widen(block.mix(block.narrow(x)));
      fuse_into(
          y, [](auto a, auto b) { return relu(a + b); }, y,
          block.shortcut ? (*block.shortcut)(x) : x);
      x = y;
    }
    return linear(mean(x, {.axes = {2, 3}}), weight_, bias_);
  }

  std::string label(std::int64_t number) const {
    return config_.value(nlohmann::json::json_pointer("/id2label/" + std::to_string(number)), "");
  }

 private:
  struct Conv {
    Tensor weight;
    Tensor bias;
    quoin::ConvOptions options;

    Tensor operator()(const Tensor& x) const { return conv(x, weight, bias, options); }
  };

  struct Block {
    Conv narrow, mix, widen;
    std::optional<Conv> shortcut;
  };

  nlohmann::json config_;
  Conv stem_;
  std::vector<Block> blocks_;
  Tensor weight_;
  Tensor bias_;
};

}  // namespace example

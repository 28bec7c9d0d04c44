// A BERT encoder with mean pooling, as all-MiniLM-L6-v2 and its kin are.
#pragma once

#include <quoin/opencl.hpp>
#include <quoin/safetensors.hpp>

#include "../command.hpp"

namespace example {

template <class T>
class Bert {
 public:
  using Tensor = quoin::Tensor<T, quoin::AnyBackend>;

  Bert(const std::filesystem::path& folder, const quoin::AnyBackend& backend) : backend_(backend) {
    const auto config = read_config(
        folder,
        {{"model_type", "bert"}, {"hidden_act", "gelu"}, {"position_embedding_type", "absolute"}});
    heads_ = config.at("num_attention_heads");
    epsilon_ = config.at("layer_norm_eps");
    const quoin::SafeTensors file(folder);
    const auto load = [&](const std::string& name) { return file.load<T>(name, backend); };
    const auto norm = [&](const std::string& name) {
      return Norm{load(name + ".LayerNorm.weight"), load(name + ".LayerNorm.bias")};
    };
    // Projections of one input become one product.
    const auto dense = [&](const std::vector<std::string>& names) {
      std::vector<Tensor> weights, biases;
      for (const std::string& name : names) {
        weights.push_back(load(name + ".weight"));
        biases.push_back(load(name + ".bias"));
      }
      return Dense{pack_rhs(concat(weights, 0).transpose(0, 1)), concat(biases, 0)};
    };
    words_ = load("embeddings.word_embeddings.weight");
    places_ = load("embeddings.position_embeddings.weight") +
              load("embeddings.token_type_embeddings.weight").select(0, 0);
    first_norm_ = norm("embeddings");
    for (int i = 0; i < config.at("num_hidden_layers"); ++i) {
      const std::string at = "encoder.layer." + std::to_string(i) + ".";
      const std::string self = at + "attention.self.";
      layers_.push_back({dense({self + "query", self + "key", self + "value"}),
                         dense({at + "attention.output.dense"}), norm(at + "attention.output"),
                         dense({at + "intermediate.dense"}), dense({at + "output.dense"}),
                         norm(at + "output")});
    }
  }

  /// From [texts, length] ids, padded with -1, to a vector of length 1 for each text.
  quoin::Tensor<float, quoin::AnyBackend> embed(
      const quoin::Tensor<std::int64_t, quoin::AnyBackend>& ids) const {
    const std::int64_t texts = ids.shape()[0], length = ids.shape()[1];
    if (length > places_.shape()[0])
      throw std::runtime_error("the model takes at most " + std::to_string(places_.shape()[0]) +
                               " tokens, not " + std::to_string(length));
    const auto is_token = ids >= 0;
    const auto by_head = [&](const Tensor& x) {
      return x.reshape({texts, length, heads_, -1}).transpose(1, 2);
    };

    const Tensor x = gather(words_, ids);
    add_and_normalize(x, places_.slice(0, 0, length), first_norm_);
    const Tensor mixed = quoin::empty<T>(x.shape(), backend_);
    const std::int64_t width = x.shape()[2];
    for (const Layer& layer : layers_) {
      const auto parts = split(layer.to_heads(x), {width, width, width}, -1);
      attention_into(by_head(mixed), by_head(parts[0]), by_head(parts[1]), by_head(parts[2]),
                     is_token.reshape({texts, 1, 1, length}));
      add_and_normalize(x, layer.from_heads(mixed), layer.attention_norm);
      add_and_normalize(x, layer.from_hidden(layer.to_hidden(x, quoin::Activation::gelu)),
                        layer.output_norm);
    }
    const auto tokens_only = [](auto value, auto counts) { return where(counts, value, 0); };
    return l2_normalize(
        fuse_reduce(quoin::Reduction::mean, {.axes = {1}}, tokens_only, x, is_token.unsqueeze(2))
            .template as<float>());
  }

 private:
  struct Dense {
    quoin::PackedMatrix<T, quoin::AnyBackend> weight;
    Tensor bias;

    Tensor operator()(const Tensor& x,
                      quoin::Activation activation = quoin::Activation::none) const {
      return gemm(x, weight, bias, {.activation = activation});
    }
  };

  struct Norm {
    Tensor weight;
    Tensor bias;
  };

  struct Layer {
    Dense to_heads, from_heads;
    Norm attention_norm;
    Dense to_hidden, from_hidden;
    Norm output_norm;
  };

  void add_and_normalize(const Tensor& x, const Tensor& change, const Norm& norm) const {
    layer_norm_into(x, x += change, norm.weight, norm.bias, {.epsilon = epsilon_});
  }

  quoin::AnyBackend backend_;
  std::int64_t heads_ = 0;
  double epsilon_ = 0;
  Tensor words_;
  Tensor places_;
  Norm first_norm_;
  std::vector<Layer> layers_;
};

}  // namespace example

// A Llama-family language model, on quoin's public API.
#pragma once

#include <functional>
#include <quoin/opencl.hpp>
#include <span>
#include <string>
#include <vector>

namespace llama {

using quoin::Shape;
using std::int64_t;

struct Config {
  int64_t vocabulary = 0;
  int64_t width = 0;         ///< Of the vector that stands for a token.
  int64_t hidden_width = 0;  ///< Inside the feed-forward network.
  int64_t layers = 0;
  int64_t heads = 0;
  int64_t shared_heads = 0;  ///< Of keys, and of values.
  int64_t head_size = 0;
  double epsilon = 0;
  double rope_base = 0;
  quoin::RopeScaling rope_scaling = {};
  bool ties_embeddings = false;
  int64_t window = 0;  ///< A token sees itself and so many less one before it; 0 for all.
};

inline std::string name_in_layer(int64_t layer, const char* name) {
  return "model.layers." + std::to_string(layer) + "." + name + ".weight";
}

template <class T>
class Model {
 public:
  using Backend = quoin::AnyBackend;
  using Tensor = quoin::Tensor<T, Backend>;
  /// Gives the weight that Hugging Face stores under a name. A matrix is [outputs, inputs].
  using Load = std::function<Tensor(const std::string& name, const Shape& shape)>;

  /// Has room for `capacity` tokens.
  Model(const Config& config, const Load& load, int64_t capacity, const Backend& backend)
      : config_(config),
        backend_(backend),
        embeddings_(load("model.embed_tokens.weight", {config.vocabulary, config.width})),
        final_norm_(load("model.norm.weight", {config.width})),
        unembeddings_(config.ties_embeddings ? embeddings_
                                             : load("lm_head.weight", embeddings_.shape())) {
    const int64_t width = config.width;
    const int64_t queries = config.heads * config.head_size;
    const int64_t keys = config.shared_heads * config.head_size;
    for (int64_t i = 0; i < config.layers; ++i) {
      const auto weight = [&](const char* name, const Shape& shape) {
        return load(name_in_layer(i, name), shape);
      };
      layers_.push_back({
          .attention_norm = weight("input_layernorm", {width}),
          .to_heads = joined({weight("self_attn.q_proj", {queries, width}),
                              weight("self_attn.k_proj", {keys, width}),
                              weight("self_attn.v_proj", {keys, width})}),
          .from_heads = joined({weight("self_attn.o_proj", {width, queries})}),
          .feed_forward_norm = weight("post_attention_layernorm", {width}),
          .to_hidden = joined({weight("mlp.gate_proj", {config.hidden_width, width}),
                               weight("mlp.up_proj", {config.hidden_width, width})}),
          .from_hidden = joined({weight("mlp.down_proj", {width, config.hidden_width})}),
          .cache = quoin::empty<T>({2 * config.shared_heads, capacity, config.head_size}, backend),
      });
    }
  }

  /// Reads more tokens, and gives the logits of the one that follows them.
  quoin::Tensor<float, Backend> read(std::span<const int64_t> ids) {
    constexpr std::size_t most_at_once = 512;  // which bounds the memory between operations
    for (; ids.size() > most_at_once; ids = ids.subspan(most_at_once))
      transform(ids.first(most_at_once));
    const Tensor x = transform(ids);
    const Tensor last = x.slice(0, x.shape()[0] - 1, x.shape()[0]).reshape({-1});
    auto logits = quoin::empty<float>({config_.vocabulary}, backend_);
    gemm_into(logits, normalized(last, final_norm_), unembeddings_.transpose(0, 1));
    return logits;
  }

  void forget() { length_ = 0; }

 private:
  using Weights = quoin::PackedMatrix<T, Backend>;

  struct Layer {
    Tensor attention_norm;
    Weights to_heads;  ///< Queries, keys and values.
    Weights from_heads;
    Tensor feed_forward_norm;
    Weights to_hidden;  ///< The gate, and what it lets through.
    Weights from_hidden;
    Tensor cache;  ///< [heads of keys and then of values, token, head size]
  };

  /// Projections of one input become one product.
  static Weights joined(const std::vector<Tensor>& matrices) {
    return pack_rhs(concat(matrices, 0).transpose(0, 1));
  }

  Tensor normalized(const Tensor& x, const Tensor& weight) const {
    return rms_norm(x, weight, {.epsilon = config_.epsilon});
  }

  /// Gives [token, width]. Each step adds its result to x.
  Tensor transform(std::span<const int64_t> ids) {
    Tensor x = gather(embeddings_, quoin::tensor<int64_t>({ids.size()}, ids, backend_));
    for (const Layer& layer : layers_) {
      gemm_into(x, attend(layer, normalized(x, layer.attention_norm)), layer.from_heads, x);
      gemm_into(x, expand(layer, normalized(x, layer.feed_forward_norm)), layer.from_hidden, x);
    }
    length_ += x.shape()[0];
    return x;
  }

  Tensor attend(const Layer& layer, const Tensor& x) const {
    const int64_t count = x.shape()[0];
    const int64_t heads = config_.heads;
    const int64_t shared = config_.shared_heads;
    const auto by_head = [&](const Tensor& by_token) {
      return by_token.reshape({count, -1, config_.head_size}).transpose(0, 1);
    };
    const auto batch_of_one = [](const Tensor& of_heads) {
      return of_heads.reshape({1, of_heads.shape()[0], of_heads.shape()[1], -1});
    };

    const Tensor projected = by_head(gemm(x, layer.to_heads));
    const Tensor queries_and_keys = projected.slice(0, 0, heads + shared);
    rotary_embedding_into(
        queries_and_keys, queries_and_keys,
        {.offset = length_, .base = config_.rope_base, .scaling = config_.rope_scaling});
    const Tensor known = layer.cache.slice(1, 0, length_ + count);
    layer.cache.slice(1, length_, length_ + count)
        .copy_from(projected.slice(0, heads, heads + 2 * shared));

    Tensor result = quoin::empty<T>({count, heads * config_.head_size}, backend_);
    attention_into(batch_of_one(by_head(result)), batch_of_one(projected.slice(0, 0, heads)),
                   batch_of_one(known.slice(0, 0, shared)),
                   batch_of_one(known.slice(0, shared, 2 * shared)),
                   {.causal = true, .window = config_.window});
    return result;
  }

  Tensor expand(const Layer& layer, const Tensor& x) const {
    const Tensor both = gemm(x, layer.to_hidden);
    const int64_t width = config_.hidden_width;
    return swiglu(both.slice(1, 0, width), both.slice(1, width, 2 * width));
  }

  Config config_;
  Backend backend_;
  Tensor embeddings_;
  Tensor final_norm_;
  Tensor unembeddings_;
  std::vector<Layer> layers_;
  int64_t length_ = 0;  ///< The tokens in the caches.
};

}  // namespace llama

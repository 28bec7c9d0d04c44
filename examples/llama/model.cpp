// The transformer, on quoin's public API. On a GPU, a layer takes five launches for one token.
#include "projection.hpp"

namespace llama {
namespace {

/// [2, position, pair]: the cosines, and then the sines.
quoin::Tensor<float> rotary_tables(const Config& config, int64_t positions) {
  const int64_t pairs = config.head_size / 2;
  const auto turned = quoin::zeros<float>({positions, 2 * pairs});
  turned.slice(1, 0, pairs) += 1;
  quoin::RotaryOptions options = config.rotary;
  options.interleaved = false;
  rotary_embedding_into(turned, turned, options);
  for (int64_t pair = 0; pair < std::ssize(config.slowdowns); ++pair) {
    const double frequency =
        std::pow(options.base, -static_cast<double>(pair) / static_cast<double>(pairs)) /
        config.slowdowns[static_cast<std::size_t>(pair)];
    for (int64_t position = 0; position < positions; ++position) {
      const auto turn = std::polar(1.0, static_cast<double>(position) * frequency);
      turned(position, pair) = static_cast<float>(turn.real());
      turned(position, pairs + pair) = static_cast<float>(turn.imag());
    }
  }
  return turned.reshape({positions, 2, pairs}).transpose(0, 1).clone();
}

template <class T>
class Transformer final : public Model {
 public:
  Transformer(const Checkpoint& checkpoint, const ModelOptions& options)
      : config_(checkpoint.config),
        backend_(options.backend),
        tables_(rotary_tables(config_, options.capacity).to(backend_)) {
    const int64_t width = config_.width;
    const int64_t queries = config_.heads * config_.head_size;
    const int64_t keys = config_.shared_heads * config_.head_size;
    const int64_t hidden = config_.hidden_width;
    std::string prefix;
    const auto matrix = [&](const char* name, const Shape& shape) {
      return checkpoint.load(prefix + name + ".weight", shape, options.type, backend_);
    };
    const auto vector = [&](const char* name, int64_t length) {
      return std::get<Tensor>(checkpoint.load(prefix + name, {length}, options.type, backend_));
    };
    embeddings_ = matrix("token_embd", {config_.vocabulary, width});
    unembeddings_ =
        config_.ties_embeddings ? embeddings_ : matrix("output", {config_.vocabulary, width});
    final_norm_ = vector("output_norm.weight", width);
    for (int64_t i = 0; i < config_.layers; ++i) {
      options.on_progress(i);
      prefix = "blk." + std::to_string(i) + ".";
      Layer& layer = layers_.emplace_back();
      layer.attention_norm = vector("attn_norm.weight", width);
      layer.to_heads =
          Projection<T>({matrix("attn_q", {queries, width}), matrix("attn_k", {keys, width}),
                         matrix("attn_v", {keys, width})});
      if (config_.has_biases)
        layer.biases = quoin::concat({vector("attn_q.bias", queries), vector("attn_k.bias", keys),
                                      vector("attn_v.bias", keys)},
                                     0);
      if (config_.norms_heads) {
        layer.query_norm = vector("attn_q_norm.weight", config_.head_size);
        layer.key_norm = vector("attn_k_norm.weight", config_.head_size);
      }
      layer.from_heads = Projection<T>({matrix("attn_output", {width, queries})});
      layer.feed_forward_norm = vector("ffn_norm.weight", width);
      if (const int64_t experts = config_.experts; experts > 0) {
        layer.router = matrix("ffn_gate_inp", {experts, width});
        layer.to_hidden = Projection<T>({matrix("ffn_gate_exps", {experts, hidden, width}),
                                         matrix("ffn_up_exps", {experts, hidden, width})});
        layer.from_hidden = Projection<T>({matrix("ffn_down_exps", {experts, width, hidden})});
      } else {
        layer.to_hidden =
            Projection<T>({matrix("ffn_gate", {hidden, width}), matrix("ffn_up", {hidden, width})});
        layer.from_hidden = Projection<T>({matrix("ffn_down", {width, hidden})});
      }
      for (Tensor* cache : {&layer.keys, &layer.values})
        *cache = quoin::empty<T>({1, config_.shared_heads, options.capacity, config_.head_size},
                                 backend_);
    }
    options.on_progress(config_.layers);
  }

  TensorOf<float> read(std::span<const int64_t> ids, int64_t scored) override {
    constexpr int64_t most_at_once = 512;  // which bounds the memory between operations
    for (int64_t count = 0; std::ssize(ids) > std::max(most_at_once, scored);
         ids = ids.subspan(static_cast<std::size_t>(count))) {
      count = std::min(most_at_once, std::ssize(ids) - scored);
      transform(ids.first(static_cast<std::size_t>(count)), 0);
    }
    return scores_of(transform(ids, scored), final_norm_, unembeddings_);
  }

 private:
  using Tensor = TensorOf<T>;

  struct Layer {
    Tensor attention_norm;
    Projection<T> to_heads;  ///< Queries, keys and values.
    Tensor biases;
    Tensor query_norm;
    Tensor key_norm;
    Projection<T> from_heads;
    Tensor feed_forward_norm;
    Weight router;
    Projection<T> to_hidden;  ///< The gate, and what it lets through.
    Projection<T> from_hidden;
    Tensor keys;  ///< [1, head, token, head size]
    Tensor values;
  };

  template <class Use>
  static auto with_matrix(const Weight& weight, const Use& use) {
    const Quantized* const quantized = std::get_if<Quantized>(&weight);
    return quantized != nullptr ? use(*quantized) : use(std::get<Tensor>(weight));
  }

  TensorOf<float> scores_of(const Tensor& x, const Tensor& norm, const Weight& weight) const {
    return with_matrix(weight, [&](const auto& matrix) {
      auto scores = quoin::empty<float>({x.shape()[0], matrix.shape()[0]}, backend_);
      linear_into(scores, with_rms_norm(x, norm, config_.epsilon), matrix,
                  {.quantize_input = true});
      return scores;
    });
  }

  /// Gives [token, width] for the last `wanted`. Each step adds its result to x.
  Tensor transform(std::span<const int64_t> ids, int64_t wanted) {
    const int64_t count = std::ssize(ids);
    const auto start = static_cast<int64_t>(known.size());
    const auto turns = tables_.slice(1, start, start + count);
    const TensorOf<float> cosines = turns.select(0, 0), sines = turns.select(0, 1);
    Tensor x = quoin::empty<T>({count, config_.width}, backend_);
    with_matrix(embeddings_, [&](const auto& table) {
      gather_into(x, table, quoin::tensor<int64_t>({count}, ids, backend_));
    });
    for (const Layer& layer : layers_) {
      Tensor attended = attend(layer, x, cosines, sines);
      if (&layer == &layers_.back()) {  // after which only the cache needs the other tokens
        x = x.slice(0, count - wanted, count);
        attended = attended.slice(0, count - wanted, count);
      }
      layer.from_heads.multiply(x, attended, &x);
      config_.experts > 0 ? add_experts(layer, x) : add_feed_forward(layer, x);
    }
    known.insert(known.end(), ids.begin(), ids.end());
    return x;
  }

  Tensor attend(const Layer& layer, const Tensor& x, const TensorOf<float>& cosines,
                const TensorOf<float>& sines) const {
    const int64_t count = x.shape()[0];
    const int64_t heads = config_.heads;
    const int64_t shared = config_.shared_heads;
    const auto by_head = [&](const Tensor& by_token) {
      return by_token.reshape({1, count, -1, config_.head_size}).transpose(1, 2);
    };
    const Tensor projected = quoin::empty<T>({count, layer.to_heads.rows()}, backend_);
    layer.to_heads.multiply(projected, with_rms_norm(x, layer.attention_norm, config_.epsilon),
                            config_.has_biases ? &layer.biases : nullptr);
    const Tensor all = by_head(projected);
    const Tensor q = all.slice(1, 0, heads), k = all.slice(1, heads, heads + shared);
    if (config_.norms_heads) {
      rms_norm_into(q, q, layer.query_norm, {.epsilon = config_.epsilon});
      rms_norm_into(k, k, layer.key_norm, {.epsilon = config_.epsilon});
    }
    const int64_t end = std::ssize(known) + count;
    Tensor result = quoin::empty<T>({count, heads * config_.head_size}, backend_);
    cached_attention_into(
        by_head(result), q, k, all.slice(1, heads + shared, heads + 2 * shared),
        quoin::KvCache{layer.keys.slice(2, 0, end), layer.values.slice(2, 0, end)}, cosines, sines,
        {.interleaved = config_.rotary.interleaved, .window = config_.window});
    return result;
  }

  void add_feed_forward(const Layer& layer, const Tensor& x) const {
    const Tensor hidden = quoin::empty<T>({x.shape()[0], config_.hidden_width}, backend_);
    layer.to_hidden.multiply(hidden, with_rms_norm(x, layer.feed_forward_norm, config_.epsilon),
                             nullptr, true);
    layer.from_hidden.multiply(x, hidden, &x);
  }

  void add_experts(const Layer& layer, const Tensor& x) const {
    const int64_t active = config_.active_experts;
    const TensorOf<float> scores = scores_of(x, layer.feed_forward_norm, layer.router);
    const auto best = top_k(config_.normalizes_choices ? scores : softmax(scores), active);
    const TensorOf<float> shares = config_.normalizes_choices ? softmax(best.values) : best.values;
    const Tensor hidden = quoin::empty<T>({x.shape()[0], active, config_.hidden_width}, backend_);
    const Tensor results = quoin::empty<T>({x.shape()[0], active, config_.width}, backend_);
    layer.to_hidden.route(hidden,
                          rms_norm(x, layer.feed_forward_norm, {.epsilon = config_.epsilon}),
                          best.indices, true);
    layer.from_hidden.route(results, hidden, best.indices, false);
    gemm_into(x.unsqueeze(1), shares.as<T>().unsqueeze(1), results, x.unsqueeze(1));
  }

  Config config_;
  AnyBackend backend_;
  TensorOf<float> tables_;
  Weight embeddings_;
  Weight unembeddings_;
  Tensor final_norm_;
  std::vector<Layer> layers_;
};

}  // namespace

std::unique_ptr<Model> load_model(const Checkpoint& checkpoint, const ModelOptions& options) {
  return for_type<std::unique_ptr<Model>>(options.type, [&]<class T>(T /*type*/) {
    return std::make_unique<Transformer<T>>(checkpoint, options);
  });
}

}  // namespace llama

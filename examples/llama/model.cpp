// The transformer, on quoin's public API. On a GPU, a layer takes five launches for one token.
//
// Split over ranks, each has some of the heads and hidden units, and so a term of what each half of
// a layer adds to x. The first rank adds its term to x, and the sum over the ranks is the new x.
#include "projection.hpp"
#include "share.hpp"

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
        peers_(options.peers),
        share_(config_, peers_ != nullptr ? peers_->rank : 0,
               peers_ != nullptr ? peers_->count : 1),
        tables_(rotary_tables(config_, options.capacity).to(backend_)) {
    const int64_t width = config_.width;
    const int64_t queries = config_.heads * config_.head_size;
    const int64_t keys = config_.shared_heads * config_.head_size;
    const int64_t hidden = config_.hidden_width;
    std::string prefix;
    const auto vector = [&](const char* name, int64_t length) {
      return std::get<Tensor>(checkpoint.load(prefix + name, {length}, options.type, backend_));
    };
    const auto piece = [&](const std::string& name, const Shape& shape, int axis, Range own) {
      return own.size() == shape[axis]
                 ? Piece{checkpoint.load(prefix + name, shape, options.type, backend_), own}
                 : checkpoint.load_piece(prefix + name, shape, axis, own, options.type, backend_);
    };
    const auto rows = [&](const std::string& name, const Shape& shape, Range own) {
      return piece(name + ".weight", shape, -2, own).weight;
    };
    const auto columns = [&](const std::string& name, const Shape& shape, Range own) {
      const Piece loaded = piece(name + ".weight", shape, -1, own);
      return Output{Projection<T>({loaded.weight}), own.begin - loaded.range.begin,
                    loaded.range.size()};
    };
    const auto bias = [&](const std::string& name, int64_t length, Range own) {
      return std::get<Tensor>(piece(name + ".bias", {length}, -1, own).weight);
    };
    const Range own_queries = share_.heads.times(config_.head_size);
    const Range own_keys = share_.shared_heads.times(config_.head_size);
    const Shape table{config_.vocabulary, width};
    embeddings_ = rows("token_embd", table, share_.vocabulary);
    unembeddings_ =
        config_.ties_embeddings ? embeddings_ : rows("output", table, share_.vocabulary);
    final_norm_ = vector("output_norm.weight", width);
    for (int64_t i = 0; i < config_.layers; ++i) {
      options.on_progress(i);
      prefix = "blk." + std::to_string(i) + ".";
      Layer& layer = layers_.emplace_back();
      if (!config_.windows.empty()) layer.window = config_.windows[static_cast<std::size_t>(i)];
      layer.attention_norm = vector("attn_norm.weight", width);
      layer.to_heads = Projection<T>({rows("attn_q", {queries, width}, own_queries),
                                      rows("attn_k", {keys, width}, own_keys),
                                      rows("attn_v", {keys, width}, own_keys)});
      if (config_.has_biases)
        layer.biases =
            quoin::concat({bias("attn_q", queries, own_queries), bias("attn_k", keys, own_keys),
                           bias("attn_v", keys, own_keys)},
                          0);
      if (config_.norms_heads) {
        layer.query_norm = vector("attn_q_norm.weight", config_.head_size);
        layer.key_norm = vector("attn_k_norm.weight", config_.head_size);
      }
      layer.from_heads = columns("attn_output", {width, queries}, own_queries);
      layer.feed_forward_norm = vector("ffn_norm.weight", width);
      if (const int64_t experts = config_.experts; experts > 0) {
        layer.router = rows("ffn_gate_inp", {experts, width}, {0, experts});
        layer.to_hidden =
            Projection<T>({rows("ffn_gate_exps", {experts, hidden, width}, share_.hidden),
                           rows("ffn_up_exps", {experts, hidden, width}, share_.hidden)});
        layer.from_hidden = columns("ffn_down_exps", {experts, width, hidden}, share_.hidden);
      } else {
        layer.to_hidden = Projection<T>({rows("ffn_gate", {hidden, width}, share_.hidden),
                                         rows("ffn_up", {hidden, width}, share_.hidden)});
        layer.from_hidden = columns("ffn_down", {width, hidden}, share_.hidden);
      }
      for (Tensor* cache : {&layer.keys, &layer.values})
        *cache = quoin::empty<T>(
            {1, share_.shared_heads.size(), options.capacity, config_.head_size}, backend_);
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
    const TensorOf<float> scores = scores_of(transform(ids, scored), final_norm_, unembeddings_);
    return peers_ != nullptr ? peers_->join(scores) : scores;
  }

 private:
  using Tensor = TensorOf<T>;

  /// Takes this rank's heads, or hidden units, back to the width of x.
  struct Output {
    Projection<T> weight;
    int64_t margin = 0;  ///< Its columns before this rank's, where a quantised block is shared.
    int64_t columns = 0;

    /// With zeros for the columns that are other ranks'.
    Tensor widened(const Tensor& input) const {
      Shape shape = input.shape();
      if (std::exchange(shape[-1], columns) == columns) return input;
      Tensor wide = quoin::zeros<T>(shape, input.backend());
      wide.slice(-1, margin, margin + input.shape()[-1]).copy_from(input);
      return wide;
    }
  };

  struct Layer {
    int64_t window = 0;
    Tensor attention_norm;
    Projection<T> to_heads;  ///< Queries, keys and values.
    Tensor biases;
    Tensor query_norm;
    Tensor key_norm;
    Output from_heads;
    Tensor feed_forward_norm;
    Weight router;
    Projection<T> to_hidden;  ///< The gate, and what it lets through.
    Output from_hidden;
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

  bool keeps_x() const { return peers_ == nullptr || peers_->rank == 0; }

  void add_up(const Tensor& x) const {
    if (peers_ != nullptr) peers_->add_up(x);
  }

  void add_output(const Tensor& x, const Output& output, const Tensor& input) const {
    output.weight.multiply(x, output.widened(input), keeps_x() ? &x : nullptr);
    add_up(x);
  }

  /// Each rank looks up the tokens that it has, and gives zeros for the rest.
  Tensor embed(std::span<const int64_t> ids) const {
    const int64_t count = std::ssize(ids);
    Tensor x = quoin::empty<T>({count, config_.width}, backend_);
    const auto look_up = [&](const TensorOf<int64_t>& rows) {
      with_matrix(embeddings_, [&](const auto& table) { gather_into(x, table, rows); });
    };
    const auto given = quoin::tensor<int64_t>({count}, ids, backend_);
    if (peers_ == nullptr) {
      look_up(given);
      return x;
    }
    for (const int64_t id : ids) {
      if (id < 0 || id >= config_.vocabulary)
        throw std::runtime_error("the model has no token " + std::to_string(id));
    }
    const Range own = share_.vocabulary;
    const auto rows = given - own.begin, nearest = clip(rows, 0, own.size() - 1);
    look_up(nearest);
    where_into(x, (rows == nearest).unsqueeze(1), x, 0);
    add_up(x);
    return x;
  }

  /// Gives [token, width] for the last `wanted`. Each step adds its result to x.
  Tensor transform(std::span<const int64_t> ids, int64_t wanted) {
    const int64_t count = std::ssize(ids);
    const auto start = static_cast<int64_t>(known.size());
    const auto turns = tables_.slice(1, start, start + count);
    const TensorOf<float> cosines = turns.select(0, 0), sines = turns.select(0, 1);
    Tensor x = embed(ids);
    for (const Layer& layer : layers_) {
      Tensor attended = attend(layer, x, cosines, sines);
      if (&layer == &layers_.back()) {  // after which only the cache needs the other tokens
        x = x.slice(0, count - wanted, count);
        attended = attended.slice(0, count - wanted, count);
      }
      add_output(x, layer.from_heads, attended);
      config_.experts > 0 ? add_experts(layer, x) : add_feed_forward(layer, x);
    }
    known.insert(known.end(), ids.begin(), ids.end());
    return x;
  }

  Tensor attend(const Layer& layer, const Tensor& x, const TensorOf<float>& cosines,
                const TensorOf<float>& sines) const {
    const int64_t count = x.shape()[0];
    const int64_t heads = share_.heads.size();
    const int64_t shared = share_.shared_heads.size();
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
        {.interleaved = config_.rotary.interleaved, .window = layer.window});
    return result;
  }

  void add_feed_forward(const Layer& layer, const Tensor& x) const {
    const Tensor hidden = quoin::empty<T>({x.shape()[0], share_.hidden.size()}, backend_);
    layer.to_hidden.multiply(hidden, with_rms_norm(x, layer.feed_forward_norm, config_.epsilon),
                             nullptr, true);
    add_output(x, layer.from_hidden, hidden);
  }

  void add_experts(const Layer& layer, const Tensor& x) const {
    const int64_t active = config_.active_experts;
    const TensorOf<float> scores = scores_of(x, layer.feed_forward_norm, layer.router);
    const auto best = top_k(config_.normalizes_choices ? scores : softmax(scores), active);
    const TensorOf<float> shares = config_.normalizes_choices ? softmax(best.values) : best.values;
    const Tensor hidden = quoin::empty<T>({x.shape()[0], active, share_.hidden.size()}, backend_);
    const Tensor results = quoin::empty<T>({x.shape()[0], active, config_.width}, backend_);
    layer.to_hidden.route(hidden,
                          rms_norm(x, layer.feed_forward_norm, {.epsilon = config_.epsilon}),
                          best.indices, true);
    layer.from_hidden.weight.route(results, layer.from_hidden.widened(hidden), best.indices, false);
    gemm_into(x.unsqueeze(1), shares.as<T>().unsqueeze(1), results, x.unsqueeze(1),
              {.beta = keeps_x() ? 1 : 0});
    add_up(x);
  }

  Config config_;
  AnyBackend backend_;
  const Peers* peers_;
  Share share_;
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

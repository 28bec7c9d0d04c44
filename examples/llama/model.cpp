// The transformer, as its papers have it. For one token on a GPU, `lazily` makes a layer five
// launches.
//
// Split over ranks, each has some of the heads and hidden units, and so a term of what each half of
// a layer adds to x. The first rank adds its term to x, and the sum over the ranks is the new x.
#include <quoin/lazy.hpp>

#include "weights.hpp"

namespace llama {
namespace {

using quoin::DType;

constexpr quoin::LinearOptions fastest{.quantize_input = true};

Array project(const Array& x, const Projection& by) {
  const Array product = linear(x, by.weight, fastest);
  return by.bias ? product + *by.bias : product;
}

/// The tokens that are being read.
struct Positions {
  int64_t begin;
  int64_t end;
  Array cosines;
  Array sines;
};

class Transformer final : public Model {
 public:
  Transformer(const Checkpoint& checkpoint, const ModelOptions& options)
      : config_(checkpoint.config),
        backend_(options.backend),
        peers_(options.peers),
        share_(config_, peers_ != nullptr ? peers_->rank : 0,
               peers_ != nullptr ? peers_->count : 1),
        weights_(checkpoint, options, share_) {}

  TensorOf<float> read(std::span<const int64_t> ids, int64_t scored) override {
    constexpr int64_t most_at_once = 512;  // which bounds the memory between operations
    for (int64_t count = 0; std::ssize(ids) > std::max(most_at_once, scored);
         ids = ids.subspan(static_cast<std::size_t>(count))) {
      count = std::min(most_at_once, std::ssize(ids) - scored);
      transform(ids.first(static_cast<std::size_t>(count)), 0);
    }
    const Array x = transform(ids, scored);
    const TensorOf<float> scores = quoin::lazily([&] {
      return linear(norm(x, weights_.final_norm), weights_.unembeddings, fastest)
          .to<float>(backend_);
    });
    return peers_ != nullptr ? peers_->join(scores) : scores;
  }

 private:
  /// Gives [token, width] for the last `wanted`.
  Array transform(std::span<const int64_t> ids, int64_t wanted) {
    const int64_t count = std::ssize(ids), begin = std::ssize(known);
    const auto turns = weights_.turns.slice(1, begin, begin + count);
    const Positions positions{begin, begin + count, turns.select(0, 0), turns.select(0, 1)};
    Array x = quoin::lazily([&] { return embed(ids); });
    for (const Layer& layer : weights_.layers) {
      // A layer at a time, so that the device works on one while the next is recorded.
      x = quoin::lazily([&] {
        Array h = x, attended = attend(layer, norm(x, layer.attention_norm), positions);
        if (&layer ==
            &weights_.layers.back()) {  // after which only the cache needs the other tokens
          h = h.slice(0, count - wanted, count);
          attended = attended.slice(0, count - wanted, count);
        }
        h = plus(h, linear(layer.from_heads.widened(attended), layer.from_heads.weight, fastest));
        const Array normed = norm(h, layer.feed_forward_norm);
        return plus(h,
                    config_.experts > 0 ? mix_experts(layer, normed) : feed_forward(layer, normed));
      });
    }
    known.insert(known.end(), ids.begin(), ids.end());
    return x;
  }

  Array norm(const Array& x, const Array& weight) const {
    return rms_norm(x, weight, {.epsilon = config_.epsilon});
  }

  Array attend(const Layer& layer, const Array& x, const Positions& at) const {
    const int64_t count = x.shape()[0];
    const auto by_head = [&](const Array& y) {
      return y.reshape({1, count, -1, config_.head_size}).transpose(1, 2);
    };
    const auto rotated = [&](const Array& y) {
      return rotary_embedding(y, at.cosines, at.sines, {.interleaved = config_.rotary.interleaved});
    };
    Array q = by_head(project(x, layer.query));
    Array k = by_head(project(x, layer.key));
    const Array v = by_head(project(x, layer.value));
    if (config_.norms_heads) {
      q = norm(q, layer.query_norm);
      k = norm(k, layer.key_norm);
    }
    layer.keys.slice(2, at.begin, at.end).copy_from(rotated(k));
    layer.values.slice(2, at.begin, at.end).copy_from(v);
    const Array heads =
        attention(rotated(q), layer.keys.slice(2, 0, at.end), layer.values.slice(2, 0, at.end),
                  {.causal = true, .window = layer.window});
    return heads.transpose(1, 2).contiguous().reshape({count, -1});
  }

  static Array feed_forward(const Layer& layer, const Array& x) {
    const Array hidden = swiglu(linear(x, layer.gate, fastest), linear(x, layer.up, fastest));
    return linear(layer.down.widened(hidden), layer.down.weight, fastest);
  }

  Array mix_experts(const Layer& layer, const Array& x) const {
    const Array scores = linear(x, layer.router, fastest).as(DType::float32);
    const auto [best, choices] =
        top_k(config_.normalizes_choices ? scores : softmax(scores), config_.active_experts);
    const Array shares = config_.normalizes_choices ? softmax(best) : best;
    const Array hidden = swiglu(routed_linear(x, layer.gate, choices, fastest),
                                routed_linear(x, layer.up, choices, fastest));
    const Array results =
        routed_linear(layer.down.widened(hidden), layer.down.weight, choices, fastest);
    return gemm(shares.as(x.dtype()).unsqueeze(1), results).squeeze(1);
  }

  /// x, plus every rank's term.
  Array plus(const Array& x, const Array& term) const {
    return added_up(peers_ == nullptr || peers_->rank == 0 ? x + term : term);
  }

  Array added_up(const Array& x) const {
    if (peers_ != nullptr) peers_->add_up(x);
    return x;
  }

  /// Each rank looks up the tokens that it has, and gives zeros for the rest.
  Array embed(std::span<const int64_t> ids) const {
    for (const int64_t id : ids) {
      if (id < 0 || id >= config_.vocabulary)
        throw std::runtime_error("the model has no token " + std::to_string(id));
    }
    const auto look_up = [&](const Array& rows) {
      return gather(weights_.embeddings, rows).as(weights_.final_norm.dtype());
    };
    const Array given = quoin::tensor<int64_t>({ids.size()}, ids, backend_);
    if (peers_ == nullptr) return look_up(given);
    const Array rows = given - share_.vocabulary.begin,
                nearest = clip(rows, 0, share_.vocabulary.size() - 1);
    return added_up(where((rows == nearest).unsqueeze(1), look_up(nearest), 0));
  }

  Config config_;
  AnyBackend backend_;
  const Peers* peers_;
  Share share_;
  Weights weights_;
};

}  // namespace

std::unique_ptr<Model> load_model(const Checkpoint& checkpoint, const ModelOptions& options) {
  return std::make_unique<Transformer>(checkpoint, options);
}

}  // namespace llama

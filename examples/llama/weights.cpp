#include "weights.hpp"

namespace llama {
namespace {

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

/// In the form that its device multiplies fastest.
Array prepared(const Array& weight) {
  return weight.rank() == 2 && !weight.is_quantized() ? pack_rhs(weight.transpose(0, 1)) : weight;
}

/// For those that multiply one input.
void keep_together(std::initializer_list<Array*> weights) {
  std::vector<Array> given;
  for (const Array* weight : weights) given.push_back(*weight);
  const std::vector<Array> placed = side_by_side(given);
  for (std::size_t i = 0; Array * weight : weights) *weight = placed[i++];
}

}  // namespace

Weights::Weights(const Checkpoint& checkpoint, const ModelOptions& options, const Share& share)
    : turns(rotary_tables(checkpoint.config, options.capacity).to(options.backend)) {
  const Config& config = checkpoint.config;
  const AnyBackend& backend = options.backend;
  const int64_t width = config.width;
  const int64_t queries = config.heads * config.head_size;
  const int64_t keys = config.shared_heads * config.head_size;
  std::string prefix;
  const auto piece = [&](const std::string& name, const Shape& shape, int axis, Range own) {
    return own.size() == shape[axis]
               ? Piece{checkpoint.load(prefix + name, shape, options.type, backend), own}
               : checkpoint.load_piece(prefix + name, shape, axis, own, options.type, backend);
  };
  const auto vector = [&](const std::string& name, int64_t length) {
    return piece(name + ".weight", {length}, -1, {0, length}).weight;
  };
  const auto rows = [&](const std::string& name, const Shape& shape, Range own) {
    return piece(name + ".weight", shape, -2, own).weight;
  };
  const auto columns = [&](const std::string& name, const Shape& shape, Range own) {
    const Piece loaded = piece(name + ".weight", shape, -1, own);
    return Output{prepared(loaded.weight), own.begin - loaded.range.begin, loaded.range.size()};
  };
  const auto to_heads = [&](const std::string& name, int64_t length, Range heads) {
    const Range own = heads.times(config.head_size);
    Projection projection{prepared(rows(name, {length, width}, own))};
    if (config.has_biases) projection.bias = piece(name + ".bias", {length}, -1, own).weight;
    return projection;
  };
  const auto with_experts = [&](int64_t outputs, int64_t inputs) {
    return config.experts > 0 ? Shape{config.experts, outputs, inputs} : Shape{outputs, inputs};
  };
  const std::string suffix = config.experts > 0 ? "_exps" : "";

  embeddings = rows("token_embd", {config.vocabulary, width}, share.vocabulary);
  unembeddings = config.ties_embeddings
                     ? embeddings
                     : rows("output", {config.vocabulary, width}, share.vocabulary);
  final_norm = vector("output_norm", width);
  for (int64_t i = 0; i < config.layers; ++i) {
    options.on_progress(i);
    prefix = "blk." + std::to_string(i) + ".";
    Layer& layer = layers.emplace_back();
    if (!config.windows.empty()) layer.window = config.windows[static_cast<std::size_t>(i)];
    layer.attention_norm = vector("attn_norm", width);
    layer.query = to_heads("attn_q", queries, share.heads);
    layer.key = to_heads("attn_k", keys, share.shared_heads);
    layer.value = to_heads("attn_v", keys, share.shared_heads);
    keep_together({&layer.query.weight, &layer.key.weight, &layer.value.weight});
    if (config.has_biases)
      keep_together({&*layer.query.bias, &*layer.key.bias, &*layer.value.bias});
    if (config.norms_heads) {
      layer.query_norm = vector("attn_q_norm", config.head_size);
      layer.key_norm = vector("attn_k_norm", config.head_size);
    }
    layer.from_heads =
        columns("attn_output", {width, queries}, share.heads.times(config.head_size));
    layer.feed_forward_norm = vector("ffn_norm", width);
    if (config.experts > 0)
      layer.router = rows("ffn_gate_inp", {config.experts, width}, {0, config.experts});
    layer.gate =
        prepared(rows("ffn_gate" + suffix, with_experts(config.hidden_width, width), share.hidden));
    layer.up =
        prepared(rows("ffn_up" + suffix, with_experts(config.hidden_width, width), share.hidden));
    if (config.experts == 0) keep_together({&layer.gate, &layer.up});
    layer.down =
        columns("ffn_down" + suffix, with_experts(width, config.hidden_width), share.hidden);
    for (Array* cache : {&layer.keys, &layer.values}) {
      *cache = for_type<Array>(options.type, [&]<class T>(T /*type*/) {
        return quoin::empty<T>({1, share.shared_heads.size(), options.capacity, config.head_size},
                               backend);
      });
    }
  }
  options.on_progress(config.layers);
}

}  // namespace llama

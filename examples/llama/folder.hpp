// A Hugging Face folder, as transformers 4 and 5 each write it.
#pragma once

#include <quoin/safetensors.hpp>

#include "files.hpp"
#include "model.hpp"

namespace llama {

inline quoin::RopeScaling read_scaling(const Fields& rope, const Fields& fields) {
  using quoin::RopeType;
  const char* const key = rope.has("type") && !rope.has("rope_type") ? "type" : "rope_type";
  const auto type = rope.get<std::string>(key, "default");
  if (type == "default") return {};
  if (type != "linear" && type != "llama3" && type != "yarn")
    rope.refuse(key, "default, linear, llama3 or yarn, since no other is supported");
  if (!(rope.get("factor", 0.0) > 0)) rope.refuse("factor", "positive");
  const quoin::RopeScaling usual;
  const char* const original = "original_max_position_embeddings";
  return {type == "linear"   ? RopeType::linear
          : type == "llama3" ? RopeType::llama3
                             : RopeType::yarn,
          rope.get("factor", 0.0),
          fields.size(original, rope.size(original, fields.size("max_position_embeddings", 2048))),
          rope.get("low_freq_factor", usual.low_freq_factor),
          rope.get("high_freq_factor", usual.high_freq_factor),
          rope.get("beta_fast", usual.beta_fast),
          rope.get("beta_slow", usual.beta_slow),
          rope.get("attention_factor", usual.attention_factor),
          rope.get("mscale", usual.mscale),
          rope.get("mscale_all_dim", usual.mscale_all_dim),
          rope.get("truncate", usual.truncate)};
}

/// Mistral's. With no layer_types, every layer has the window, if there is one.
inline std::vector<int64_t> read_windows(const Fields& fields, int64_t layers) {
  const int64_t window = fields.is_null("sliding_window") ? 0 : fields.size("sliding_window", 4096);
  const std::vector<std::string> usual(static_cast<std::size_t>(layers),
                                       window > 0 ? "sliding_attention" : "full_attention");
  std::vector<int64_t> windows;
  for (const std::string& type : fields.get("layer_types", usual)) {
    if (type != "full_attention" && type != "sliding_attention")
      fields.refuse("layer_types", "of full_attention and sliding_attention");
    if (type == "sliding_attention" && window == 0)
      fields.refuse("sliding_window", "a number, since layer_types has sliding_attention");
    windows.push_back(type == "sliding_attention" ? window : 0);
  }
  if (windows.size() != usual.size()) fields.refuse("layer_types", "as long as num_hidden_layers");
  return windows;
}

inline Config read_config(const Path& path, const Fields& fields) {
  const auto type = fields.get<std::string>("model_type", "");
  const bool is_qwen = type == "qwen2" || type == "qwen3" || type == "qwen3_moe";
  const bool is_mistral = type == "mistral" || type == "ministral";
  if (type != "llama" && type != "mixtral" && !is_mistral && !is_qwen)
    fields.refuse("model_type",
                  "llama, mistral, ministral, mixtral, qwen2, qwen3 or qwen3_moe, since no other "
                  "is supported");
  fields.require("is_causal", true);
  fields.require<std::string>("hidden_act", "silu");
  if (type != "qwen2") fields.require("attention_bias", false);
  fields.require("mlp_bias", false);
  fields.require("use_sliding_window", false);
  fields.require("mlp_only_layers", Json::array());
  fields.require("decoder_sparse_step", 1);
  fields.require("quantization_config", Json());

  Config config;
  config.vocabulary = fields.size("vocab_size");
  config.width = fields.size("hidden_size");
  config.hidden_width =
      fields.size(type == "qwen3_moe" ? "moe_intermediate_size" : "intermediate_size");
  config.layers = fields.size("num_hidden_layers");
  config.heads = fields.size("num_attention_heads");
  config.shared_heads = fields.size("num_key_value_heads", config.heads);
  config.head_size = fields.size("head_dim", type == "qwen3" ? 128 : config.width / config.heads);
  if (config.heads % config.shared_heads != 0)
    fields.refuse("num_key_value_heads", "a divisor of num_attention_heads");
  config.epsilon = fields.get("rms_norm_eps", type == "mixtral" ? 1e-5 : 1e-6);
  if (is_mistral) config.windows = read_windows(fields, config.layers);
  if (type == "mixtral" && fields.has("sliding_window"))
    config.windows.assign(static_cast<std::size_t>(config.layers), fields.size("sliding_window"));
  config.context = fields.size("max_position_embeddings", 2048);
  config.ties_embeddings = fields.get("tie_word_embeddings", false);
  config.has_biases = type == "qwen2";
  config.norms_heads = type.starts_with("qwen3");
  if (type == "mixtral" || type == "qwen3_moe") {
    config.experts = fields.size(fields.has("num_experts") ? "num_experts" : "num_local_experts");
    config.active_experts = fields.size("num_experts_per_tok");
    config.normalizes_choices = fields.get("norm_topk_prob", type == "mixtral");
  }

  // Version 5 gathers in rope_parameters what version 4 has in rope_scaling and beside it.
  const char* const rope_key =
      fields.get("rope_scaling", Json()).empty() ? "rope_parameters" : "rope_scaling";
  const Fields rope(path, fields.get(rope_key, Json::object()));
  if (rope.has("full_attention") || rope.has("sliding_attention"))
    fields.refuse(rope_key, "the same for every type of layer");
  fields.require("partial_rotary_factor", 1.0);
  rope.require("partial_rotary_factor", 1.0);
  config.rotary.base =
      rope.get("rope_theta", fields.get("rope_theta", type == "mixtral" ? 1e6 : 1e4));
  config.rotary.scaling = read_scaling(rope, fields);
  return config;
}

class Folder final : public Checkpoint {
 public:
  explicit Folder(const Path& path) : path_(path), tensors_(open_after_config()) {
    // As in transformers: tied weights may be stored under either name, and two that are stored are
    // both used.
    if (tensors_.contains(embeddings_) && tensors_.contains("lm_head.weight"))
      config.ties_embeddings = false;
    if (config.ties_embeddings && tensors_.contains("lm_head.weight"))
      embeddings_ = "lm_head.weight";
  }

  Array load(const std::string& name, const Shape& shape, Type type,
             const AnyBackend& backend) const override {
    const int outer = shape.rank() == 1 ? -1 : -2;
    return load_piece(name, shape, outer, {0, shape[outer]}, type, backend).weight;
  }

  Piece load_piece(const std::string& name, const Shape& shape, int axis, Range range, Type type,
                   const AnyBackend& backend) const override {
    const auto weight = for_type<Array>(type, [&]<class T>(T /*type*/) {
      const auto one = [&](const std::string& stored, const Shape& wanted) {
        check_shape(path_, stored, tensors_.shape(stored), "config.json", wanted);
        return tensors_.load_slice<T>(stored, axis, range.begin, range.end, backend);
      };
      if (shape.rank() < 3) return one(stored_name(name), shape);
      Shape own = shape;
      own[axis] = range.size();
      auto experts = quoin::empty<T>(own, backend);
      for (int64_t i = 0; i < shape[0]; ++i)
        experts.select(0, i).copy_from(one(stored_name(name, i), {shape[1], shape[2]}));
      return experts;
    });
    return {weight, range};
  }

  std::string tokenizer() const override {
    return Json{{"folder", Json::binary({path_.native().begin(), path_.native().end()})}}.dump();
  }

 private:
  quoin::SafeTensors open_after_config() {
    const Path path = path_ / "config.json";
    const Fields fields(path, naming(path, [&] { return Json::parse(open(path)); }));
    config = read_config(path, fields);
    is_mixtral_ = fields.get<std::string>("model_type", "") == "mixtral";
    const auto stored = fields.get("dtype", fields.get<std::string>("torch_dtype", ""));
    natural_type = stored == "float16"    ? Type::half
                   : stored == "bfloat16" ? Type::bfloat16
                                          : Type::float32;
    return quoin::SafeTensors(path_);
  }

  std::string stored_name(const std::string& name, int64_t expert = 0) const {
    if (name == "token_embd.weight") return embeddings_;
    if (name == "output.weight") return "lm_head.weight";
    if (name == "output_norm.weight") return "model.norm.weight";
    const std::string mixture = is_mixtral_ ? "block_sparse_moe." : "mlp.";
    const std::string own = mixture + "experts." + std::to_string(expert);
    const std::map<std::string, std::string> parts{
        {"attn_norm", "input_layernorm"},
        {"attn_q", "self_attn.q_proj"},
        {"attn_k", "self_attn.k_proj"},
        {"attn_v", "self_attn.v_proj"},
        {"attn_q_norm", "self_attn.q_norm"},
        {"attn_k_norm", "self_attn.k_norm"},
        {"attn_output", "self_attn.o_proj"},
        {"ffn_norm", "post_attention_layernorm"},
        {"ffn_gate", "mlp.gate_proj"},
        {"ffn_up", "mlp.up_proj"},
        {"ffn_down", "mlp.down_proj"},
        {"ffn_gate_inp", mixture + "gate"},
        {"ffn_gate_exps", own + (is_mixtral_ ? ".w1" : ".gate_proj")},
        {"ffn_up_exps", own + (is_mixtral_ ? ".w3" : ".up_proj")},
        {"ffn_down_exps", own + (is_mixtral_ ? ".w2" : ".down_proj")}};
    // blk.LAYER.PART.weight
    const std::size_t part = name.find('.', 4) + 1, end = name.rfind('.');
    return "model.layers." + name.substr(4, part - 4) + parts.at(name.substr(part, end - part)) +
           name.substr(end);
  }

  Path path_;
  std::string embeddings_ = "model.embed_tokens.weight";
  bool is_mixtral_ = false;
  quoin::SafeTensors tensors_;
};

}  // namespace llama

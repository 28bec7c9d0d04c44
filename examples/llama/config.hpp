// Reads config.json, as transformers 4 and 5 each write it.
#pragma once

#include "files.hpp"
#include "model.hpp"

namespace llama {

/// One object of the file. A null counts as absent.
class Fields {
 public:
  Fields(Path path, Json object) : path_(std::move(path)), object_(std::move(object)) {}

  bool is_null(const char* key) const { return object_.contains(key) && object_.at(key).is_null(); }
  bool has(const char* key) const { return object_.contains(key) && !is_null(key); }

  template <class Value>
  Value get(const char* key, Value otherwise) const {
    try {
      return has(key) ? object_.at(key).get<Value>() : otherwise;
    } catch (const Json::type_error&) {
      refuse(key, "of another type");
    }
  }

  int64_t size(const char* key, int64_t otherwise = 0) const {
    const double value = get(key, static_cast<double>(otherwise));
    if (value < 1 || value > 1 << 24 || value != std::floor(value))
      refuse(key, "a whole number from 1 to 2^24");
    return static_cast<int64_t>(value);
  }

  template <class Value>
  void require(const char* key, const Value& only) const {
    if (get(key, only) != only) refuse(key, Json(only).dump() + ", since no other is supported");
  }

  [[noreturn]] void refuse(const char* key, const std::string& what_it_must_be) const {
    throw ModelError(path_, std::string(key) + " is " +
                                (has(key) ? object_.at(key).dump() : "missing") + ", but must be " +
                                what_it_must_be);
  }

 private:
  Path path_;
  Json object_;
};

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

inline Config read_config(const Path& folder) {
  const Path path = folder / "config.json";
  const Fields fields(path, naming(path, [&] { return Json::parse(open(path)); }));
  const auto type = fields.get<std::string>("model_type", "");
  if (type != "llama" && type != "mistral")
    fields.refuse("model_type", "llama or mistral, since no other is supported");
  fields.require<std::string>("hidden_act", "silu");
  fields.require("attention_bias", false);
  fields.require("mlp_bias", false);

  fields.require("quantization_config", Json());

  Config config;
  config.vocabulary = fields.size("vocab_size");
  config.width = fields.size("hidden_size");
  config.hidden_width = fields.size("intermediate_size");
  config.layers = fields.size("num_hidden_layers");
  config.heads = fields.size("num_attention_heads");
  config.shared_heads = fields.size("num_key_value_heads", config.heads);
  config.head_size = fields.size("head_dim", config.width / config.heads);
  if (config.heads % config.shared_heads != 0)
    fields.refuse("num_key_value_heads", "a divisor of num_attention_heads");
  config.epsilon = fields.get("rms_norm_eps", 1e-6);
  if (type == "mistral" && !fields.is_null("sliding_window"))
    config.window = fields.size("sliding_window", 4096);
  config.ties_embeddings = fields.get("tie_word_embeddings", false);

  // Version 5 gathers in rope_parameters what version 4 has in rope_scaling and beside it.
  const Fields rope(path,
                    fields.get("rope_scaling", fields.get("rope_parameters", Json::object())));
  fields.require("partial_rotary_factor", 1.0);
  rope.require("partial_rotary_factor", 1.0);
  config.rope_base = rope.get("rope_theta", fields.get("rope_theta", 10000.0));
  config.rope_scaling = read_scaling(rope, fields);
  return config;
}

}  // namespace llama

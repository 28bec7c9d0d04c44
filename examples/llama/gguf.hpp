// A GGUF file, as llama.cpp reads it. For these families, that is with no regard to a sliding
// window, or to YaRN's own gain and betas.
#pragma once

#include <quoin/gguf.hpp>
#include <set>

#include "files.hpp"
#include "model.hpp"

namespace llama {

class Gguf final : public Checkpoint {
 public:
  explicit Gguf(const Path& path) : path_(path), file_(path) {
    const Fields fields(path, metadata(false));
    const auto family = fields.get<std::string>("general.architecture", "");
    if (family != "llama" && family != "qwen2" && family != "qwen3" && family != "qwen3moe")
      fields.refuse("general.architecture",
                    "llama, qwen2, qwen3 or qwen3moe, since no other is supported");
    const auto key = [&](const char* name) { return family + "." + name; };
    const Shape table = file_.shape("token_embd.weight");
    config.vocabulary = table.empty() ? 0 : table[0];
    config.width = fields.size(key("embedding_length"));
    config.hidden_width =
        fields.size(key(fields.has(key("expert_feed_forward_length")) ? "expert_feed_forward_length"
                                                                      : "feed_forward_length"));
    config.layers = fields.size(key("block_count"));
    config.heads = fields.size(key("attention.head_count"));
    config.shared_heads = fields.size(key("attention.head_count_kv"), config.heads);
    config.head_size = fields.size(key("attention.key_length"), config.width / config.heads);
    if (config.heads % config.shared_heads != 0)
      fields.refuse(key("attention.head_count_kv"), "a divisor of the heads");
    fields.require(key("attention.causal"), true);
    fields.require(key("attention.value_length"), config.head_size);
    fields.require(key("rope.dimension_count"), config.head_size);
    config.epsilon = fields.get(key("attention.layer_norm_rms_epsilon"), 1e-5);
    config.context = fields.size(key("context_length"), 2048);
    config.ties_embeddings = !file_.contains("output.weight");
    config.has_biases = file_.contains("blk.0.attn_q.bias");
    config.norms_heads = family.starts_with("qwen3");
    if (fields.get(key("expert_count"), 0) != 0) {
      config.experts = fields.size(key("expert_count"));
      config.active_experts = fields.size(key("expert_used_count"));
    }
    read_rotary(fields, family);
    refuse_other_tensors();
    if (!file_.format("token_embd.weight") && fields.get("general.file_type", 1) != 1)
      natural_type = fields.get("general.file_type", 1) == 0 ? Type::float32 : Type::bfloat16;
  }

  Array load(const std::string& name, const Shape& shape, Type type,
             const AnyBackend& backend) const override {
    check_shape(path_, name, file_.shape(name), "the metadata", shape);
    if (shape.rank() > 1 && file_.format(name)) return file_.load_quantized(name, backend);
    return for_type<Array>(type, [&]<class T>(T /*type*/) { return file_.load<T>(name, backend); });
  }

  Piece load_piece(const std::string& name, const Shape& shape, int axis, Range range, Type type,
                   const AnyBackend& backend) const override {
    using Format = quoin::Quantization;
    check_shape(path_, name, file_.shape(name), "the metadata", shape);
    const std::optional<Format> format = file_.format(name);
    if (shape.rank() == 1 || !format)
      return {for_type<Array>(type,
                              [&]<class T>(T /*type*/) {
                                return file_.load_slice<T>(name, axis, range.begin, range.end,
                                                           backend);
                              }),
              range};
    const bool has_long_blocks =
        (format >= Format::q2_k && format <= Format::q6_k) || format == Format::iq4_xs;
    const int64_t unit = axis == -2 ? 1 : has_long_blocks ? 256 : 32;
    range = Range{range.begin / unit, (range.end + unit - 1) / unit}.times(unit);
    return {file_.load_quantized_slice(name, axis, range.begin, range.end, backend), range};
  }

  std::string tokenizer() const override {
    return Json{{"gguf", metadata(true)}}.dump(-1, ' ', false, Json::error_handler_t::replace);
  }

 private:
  Json metadata(bool of_tokenizer) const {
    Json some = Json::object();
    for (const auto& [key, value] : file_.metadata()) {
      if (key.starts_with("tokenizer.") == of_tokenizer)
        some[key] = std::visit([](const auto& held) { return Json(held); }, value);
    }
    return some;
  }

  void read_rotary(const Fields& fields, const std::string& family) {
    const std::string rope = family + ".rope.";
    config.rotary.interleaved = family == "llama";  // whose rows the converter has reordered
    config.rotary.base = fields.get(rope + "freq_base", 1e4);
    const double stored =
        fields.get(rope + "scaling.factor", fields.get(rope + "scale_linear", 0.0));
    const double factor = stored == 0 ? 1 : stored;
    const auto type =
        fields.get<std::string>(rope + "scaling.type", factor == 1 ? "none" : "linear");
    if (type != "none" && type != "linear" && type != "yarn")
      fields.refuse(rope + "scaling.type", "none, linear or yarn");
    fields.require(rope + "scaling.attn_factor", 1.0);
    if (type != "none")
      config.rotary.scaling = {
          .type = type == "yarn" ? quoin::RopeType::yarn : quoin::RopeType::linear,
          .factor = factor,
          .original_max_position_embeddings =
              fields.size(rope + "scaling.original_context_length", config.context)};
    if (!file_.contains("rope_freqs.weight")) return;
    if (type != "none") fields.refuse(rope + "scaling.type", "none, beside rope_freqs.weight");
    check_shape(path_, "rope_freqs.weight", file_.shape("rope_freqs.weight"), "the metadata",
                {config.head_size / 2});
    config.slowdowns = file_.load<float>("rope_freqs.weight").to_vector();
  }

  /// One that is left out would change the answers unseen.
  void refuse_other_tensors() const {
    std::set<std::string> used{"token_embd.weight", "output.weight", "output_norm.weight",
                               "rope_freqs.weight"};
    const auto add = [&](bool is_used, std::initializer_list<const char*> parts,
                         const char* ending = ".weight") {
      for (int64_t i = 0; is_used && i < config.layers &&
                          file_.contains("blk." + std::to_string(i) + ".attn_norm.weight");
           ++i) {
        for (const char* part : parts)
          used.insert("blk." + std::to_string(i) + "." + part + ending);
      }
    };
    add(true, {"attn_norm", "attn_q", "attn_k", "attn_v", "attn_output", "ffn_norm"});
    add(config.has_biases, {"attn_q", "attn_k", "attn_v"}, ".bias");
    add(config.norms_heads, {"attn_q_norm", "attn_k_norm"});
    add(config.experts == 0, {"ffn_gate", "ffn_up", "ffn_down"});
    add(config.experts > 0, {"ffn_gate_inp", "ffn_gate_exps", "ffn_up_exps", "ffn_down_exps"});
    for (const std::string& name : file_.names()) {
      if (!used.contains(name))
        throw ModelError(path_, "it has the tensor " + name + ", which is not supported");
    }
  }

  Path path_;
  quoin::GgufFile file_;
};

}  // namespace llama

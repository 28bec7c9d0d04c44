// A Llama-family language model, and the checkpoint that it is loaded from.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <quoin/array.hpp>
#include <quoin/opencl.hpp>
#include <span>
#include <string>
#include <vector>

namespace llama {

using quoin::AnyBackend;
using quoin::Array;
using quoin::Shape;
using std::int64_t;
template <class T>
using TensorOf = quoin::Tensor<T, AnyBackend>;
using Quantized = quoin::QuantizedMatrix<AnyBackend>;

struct Config {
  int64_t vocabulary = 0;
  int64_t width = 0;         ///< Of the vector that stands for a token.
  int64_t hidden_width = 0;  ///< Inside the feed-forward network, or each expert.
  int64_t layers = 0;
  int64_t heads = 0;
  int64_t shared_heads = 0;  ///< Of keys, and of values.
  int64_t head_size = 0;
  double epsilon = 1e-5;
  quoin::RotaryOptions rotary = {};
  std::vector<float> slowdowns = {};  ///< If given, each pair's frequency is divided by its own.
  /// If given, one for each layer: a token sees itself and so many less one before it; 0 for all.
  std::vector<int64_t> windows = {};
  int64_t context = 0;  ///< The tokens that it was trained to see.
  bool ties_embeddings = false;
  bool has_biases = false;   ///< On the queries, keys and values.
  bool norms_heads = false;  ///< Of the queries and keys.
  int64_t experts = 0;
  int64_t active_experts = 0;
  bool normalizes_choices = true;  ///< Whether the active experts' shares add up to 1.
};

/// What the values between operations are, and the weights that are not quantised.
enum class Type { float32, half, bfloat16 };

/// Gives `make(T())` for the type that `type` names.
template <class Result, class Make>
Result for_type(Type type, const Make& make) {
  if (type == Type::float32) return make(0.0F);
  if (type == Type::half) return make(quoin::half());
  return make(quoin::bfloat16());
}

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  Range times(int64_t unit) const { return {begin * unit, end * unit}; }
};

/// Some of a weight's rows or columns.
struct Piece {
  Array weight;
  Range range;
};

class Checkpoint {
 public:
  virtual ~Checkpoint() = default;

  /// By its name in GGUF. A matrix is [outputs, inputs].
  virtual Array load(const std::string& name, const Shape& shape, Type type,
                     const AnyBackend& backend) const = 0;

  /// `axis` is -1 or -2. The columns of a quantised matrix are widened to whole blocks.
  virtual Piece load_piece(const std::string& name, const Shape& /*shape*/, int /*axis*/,
                           Range /*range*/, Type /*type*/, const AnyBackend& /*backend*/) const {
    throw std::runtime_error(name + " cannot be split over ranks");
  }

  /// JSON that tells tokenizer.py where the vocabulary and the chat template are.
  virtual std::string tokenizer() const = 0;

  Config config;
  Type natural_type = Type::half;
};

/// A Hugging Face folder, or a GGUF file.
std::unique_ptr<Checkpoint> open_checkpoint(const std::filesystem::path& path);

/// The processes that a model is split over. All of them make the same calls.
class Peers {
 public:
  virtual ~Peers() = default;

  /// In place.
  virtual void add_up(const Array& x) const = 0;
  /// Along the last axis.
  virtual TensorOf<float> join(const TensorOf<float>& x) const = 0;

  int rank = 0;
  int count = 1;
};

struct ModelOptions {
  Type type;
  int64_t capacity;  ///< In tokens.
  AnyBackend backend;
  std::function<void(int64_t layers_done)> on_progress = [](int64_t /*layers_done*/) {};
  const Peers* peers = nullptr;  ///< If given, only this rank's share is loaded.
};

class Model {
 public:
  virtual ~Model() = default;

  /// Reads more tokens, and gives [scored, vocabulary]: the logits of what follows each of the
  /// last.
  virtual TensorOf<float> read(std::span<const int64_t> ids, int64_t scored) = 0;

  /// The tokens in its cache. Shorten it to forget the later ones.
  std::vector<int64_t> known;
};

std::unique_ptr<Model> load_model(const Checkpoint& checkpoint, const ModelOptions& options);

inline constexpr const char* not_finite =
    "its logits are not finite: a weight is damaged, or --type is too narrow for it";

}  // namespace llama

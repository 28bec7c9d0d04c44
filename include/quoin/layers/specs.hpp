// What a layer says that it needs, and the first values of its weights.
#pragma once

#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "quoin/layers/properties.hpp"
#include "quoin/quoin.hpp"

namespace quoin {
namespace layers {

/// A layer cannot take the inputs that it is given, or lacks a property or a backward pass.
class NotSupported : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

enum class Initializer {
  zeros,
  ones,
  lecun_normal,
  lecun_uniform,
  xavier_normal,
  xavier_uniform,
  he_normal,
  he_uniform
};

struct TensorSpec {
  std::string name;
  Shape shape;
  Initializer initializer = Initializer::zeros;  ///< For a weight.
};

struct Specs {
  std::vector<TensorSpec> outputs = {};
  std::vector<TensorSpec> weights = {};
  std::vector<TensorSpec> scratch = {};
};

}  // namespace layers

namespace detail {

inline layers::Initializer initializer_of(layers::Properties& properties, const char* key,
                                          layers::Initializer otherwise) {
  using enum layers::Initializer;
  return properties
      .choice<layers::Initializer>(key, {{"zeros", zeros},
                                         {"none", zeros},
                                         {"ones", ones},
                                         {"lecun_normal", lecun_normal},
                                         {"lecun_uniform", lecun_uniform},
                                         {"xavier_normal", xavier_normal},
                                         {"xavier_uniform", xavier_uniform},
                                         {"he_normal", he_normal},
                                         {"he_uniform", he_uniform}})
      .value_or(otherwise);
}

/// The same for a layer's name on either engine. A weight's last two axes are its inputs and its
/// outputs, and any before them are a window, which counts in both fans.
inline Tensor<float> initial_weight(const layers::TensorSpec& spec, const std::string& layer_name) {
  using layers::Initializer;
  const Initializer kind = spec.initializer;
  auto weight = full<float>(spec.shape, kind == Initializer::ones ? 1 : 0);
  if (kind <= Initializer::ones || weight.size() == 0) return weight;
  const auto size = static_cast<double>(weight.size());
  const double fan_in = size / static_cast<double>(view_of(weight).layout.extent_from_end(0));
  const double fan_out = size / static_cast<double>(view_of(weight).layout.extent_from_end(1));
  const double variance = kind >= Initializer::he_normal       ? 2 / fan_in
                          : kind >= Initializer::xavier_normal ? 2 / (fan_in + fan_out)
                                                               : 1 / fan_in;
  const bool is_normal = kind == Initializer::lecun_normal || kind == Initializer::xavier_normal ||
                         kind == Initializer::he_normal;
  std::uint64_t seed = 0;
  for (const char letter : layer_name + ":" + spec.name)
    seed = seed * 131 + static_cast<unsigned char>(letter);
  RandomStream random(seed);
  for (Index i = 0; i < weight.size(); ++i) {
    const double first = random.next();
    const double unit = is_normal ? std::sqrt(-2 * std::log1p(-first)) *
                                        std::cos(2 * std::numbers::pi * random.next())
                                  : std::numbers::sqrt3 * (2 * first - 1);
    weight.data()[i] = static_cast<float>(unit * std::sqrt(variance));
  }
  return weight;
}

}  // namespace detail
}  // namespace quoin

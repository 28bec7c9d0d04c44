// Each engine's types of layer, by name.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "quoin/layers/elementwise.hpp"
#include "quoin/layers/forward_only.hpp"
#include "quoin/layers/rearranging.hpp"
#include "quoin/layers/weighted.hpp"

namespace quoin::layers {

/// Starts with quoin's own types. Names ignore case and the spaces around them. Any thread may
/// call.
template <class Backend>
class Registry {
 public:
  using Factory = std::function<std::unique_ptr<LayerOn<Backend>>(Properties&)>;

  Registry() {
    add<detail::FullyConnected<Backend>>("fully_connected");
    add<detail::Addition<Backend>>("addition");
    add<detail::Swiglu<Backend>>("swiglu");
    add<detail::RmsNorm<Backend>>("rmsnorm");
    add<detail::Reshape<Backend>>("reshape");
    add<detail::Transpose<Backend>>("transpose");
    add<detail::Concat<Backend>>("concat");
    add<detail::L2Norm<Backend>>("l2norm");
    add<detail::RotaryEmbedding<Backend>>("rotary_embedding");
    add<detail::Embedding<Backend>>("embedding");
    add<detail::Attention<Backend>>("attention");
  }

  void add(const std::string& type, Factory factory) {
    if (key_of(type).empty() || !factory)
      detail::refuse("layers", "the type \"", type, "\" needs a name and a factory");
    const std::lock_guard lock(mutex_);
    if (!factories_.emplace(key_of(type), std::move(factory)).second)
      detail::refuse("layers", "the type ", type, " is registered already");
  }

  /// For a class that is constructed from its Properties.
  template <class Type>
  void add(const std::string& type) {
    add(type, [](Properties& properties) { return std::make_unique<Type>(properties); });
  }

  std::vector<std::string> types() const {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> names;
    for (const auto& entry : factories_) names.push_back(entry.first);
    return names;
  }

  std::unique_ptr<Layer> create(const std::string& type,
                                const std::vector<std::string>& properties = {},
                                const Backend& backend = Backend()) const {
    const Factory factory = factory_of(type);
    Properties parsed(key_of(type), properties);
    std::unique_ptr<LayerOn<Backend>> layer = factory(parsed);
    if (!layer) detail::refuse("layers", "the factory of ", type, " made no layer");
    detail::LayerAccess::set_up(*layer, key_of(type), parsed, backend);
    return layer;
  }

 private:
  static std::string key_of(const std::string& type) {
    return detail::lower_case(detail::trimmed(type));
  }

  Factory factory_of(const std::string& type) const {
    const std::lock_guard lock(mutex_);
    if (const auto found = factories_.find(key_of(type)); found != factories_.end())
      return found->second;
    std::string names;
    for (const auto& entry : factories_) names += " " + entry.first;
    detail::refuse("layers", "there is no type \"", type, "\"; there are:", names);
  }

  mutable std::mutex mutex_;
  std::map<std::string, Factory> factories_;
};

/// The engine's own, which create_layer uses.
template <class Backend>
Registry<Backend>& registry() {
  static auto* const instance =
      new Registry<Backend>();  // never destroyed, so calls at exit are safe
  return *instance;
}

/// On the default backend of the engine "cpu" or "opencl".
inline std::unique_ptr<Layer> create_layer(const std::string& type,
                                           const std::vector<std::string>& properties = {},
                                           const std::string& engine = "cpu") {
  const std::string name = detail::lower_case(detail::trimmed(engine));
  if (name == "cpu") return registry<Cpu>().create(type, properties);
  if (name == "opencl") return registry<OpenCL>().create(type, properties);
  detail::refuse("layers", "there is no engine \"", engine, "\"; there are: cpu opencl");
}

}  // namespace quoin::layers

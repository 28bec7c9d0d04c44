// Each engine's types of layer, by name.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "quoin/layers/elementwise.hpp"
#include "quoin/layers/forward_only.hpp"
#include "quoin/layers/losses.hpp"
#include "quoin/layers/rearranging.hpp"
#include "quoin/layers/sliding.hpp"
#include "quoin/layers/weighted.hpp"

namespace quoin {
namespace detail {

/// All of a Registry that is the same for every backend. quoin's own types are on AnyBackend.
class LayerTypes {
 public:
  std::vector<std::string> types() const {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> names;
    for (const auto& entry : makers_) names.push_back(entry.first);
    return names;
  }

 protected:
  using Maker = std::function<std::unique_ptr<layers::Layer>(
      const std::string& type, layers::Properties&, const AnyBackend&)>;

  LayerTypes()
      : makers_{{"fully_connected", built_in<FullyConnected>},
                {"addition", built_in<Addition>},
                {"swiglu", built_in<Swiglu>},
                {"rmsnorm", built_in<Normalization<false>>},
                {"reshape", built_in<Reshape>},
                {"transpose", built_in<Transpose>},
                {"concat", built_in<ConcatLayer>},
                {"l2norm", built_in<L2NormLayer>},
                {"rotary_embedding", built_in<RotaryEmbedding>},
                {"embedding", built_in<Embedding>},
                {"attention", built_in<AttentionLayer>},
                {"layer_normalization", built_in<Normalization<true>>},
                {"conv2d", built_in<Conv2d>},
                {"pooling2d", built_in<Pooling2d>},
                {"cross_entropy", built_in<CrossEntropy>},
                {"mse", built_in<SquaredError>}} {}

  static std::string key_of(const std::string& type) { return lower_case(trimmed(type)); }

  void add_maker(const std::string& type, const Maker& maker) {
    const std::lock_guard lock(mutex_);
    if (!added_.insert(key_of(type)).second)
      refuse("layers", "the type ", type, " is registered already");
    makers_[key_of(type)] = maker;
  }

  std::unique_ptr<layers::Layer> make(const std::string& type,
                                      const std::vector<std::string>& properties,
                                      const AnyBackend& backend) const {
    const Maker maker = maker_of(type);
    layers::Properties parsed(key_of(type), properties);
    return maker(key_of(type), parsed, backend);
  }

 private:
  friend struct LayerLookup;

  template <class Type>
  static std::unique_ptr<layers::Layer> built_in(const std::string& type,
                                                 layers::Properties& properties,
                                                 const AnyBackend& backend) {
    auto layer = std::make_unique<Type>(properties);
    LayerAccess::set_up(*layer, type, properties, backend);
    return layer;
  }

  Maker maker_of(const std::string& type) const {
    const std::lock_guard lock(mutex_);
    if (const auto found = makers_.find(key_of(type)); found != makers_.end()) return found->second;
    std::string names;
    for (const auto& entry : makers_) names += " " + entry.first;
    refuse("layers", "there is no type \"", type, "\"; there are:", names);
  }

  mutable std::mutex mutex_;
  std::map<std::string, Maker> makers_;
  std::set<std::string> added_;  ///< The program's own types.
};

struct LayerLookup {
  static bool was_added(const LayerTypes& types, const std::string& type) {
    const std::lock_guard lock(types.mutex_);
    return types.added_.contains(LayerTypes::key_of(type));
  }
};

}  // namespace detail

namespace layers {

/// Starts with quoin's own types, any of which add() replaces. Names ignore case and the spaces
/// around them. Any thread may call.
template <class Backend>
class Registry : public detail::LayerTypes {
 public:
  using Factory = std::function<std::unique_ptr<LayerOn<Backend>>(Properties&)>;

  Registry() = default;

  void add(const std::string& type, Factory factory) {
    if (key_of(type).empty() || !factory)
      detail::refuse("layers", "the type \"", type, "\" needs a name and a factory");
    add_maker(type, [factory = std::move(factory)](const std::string& key, Properties& properties,
                                                   const AnyBackend& backend) {
      std::unique_ptr<LayerOn<Backend>> layer = factory(properties);
      if (!layer) detail::refuse("layers", "the factory of ", key, " made no layer");
      detail::LayerAccess::set_up(*layer, key, properties,
                                  detail::Memory<AnyBackend>::held<Backend>(backend));
      return layer;
    });
  }

  /// For a class that is constructed from its Properties.
  template <class Type>
  void add(const std::string& type) {
    add(type, [](Properties& properties) { return std::make_unique<Type>(properties); });
  }

  std::unique_ptr<Layer> create(const std::string& type,
                                const std::vector<std::string>& properties = {},
                                const Backend& backend = Backend()) const {
    return make(type, properties, backend);
  }
};

/// The one that create_layer uses. A type that is added for AnyBackend serves every engine.
template <class Backend>
Registry<Backend>& registry() {
  // Never destroyed, so calls at exit are safe.
  static auto* const instance = new Registry<Backend>();
  return *instance;
}

inline std::unique_ptr<Layer> create_layer(const std::string& type,
                                           const std::vector<std::string>& properties,
                                           const AnyBackend& backend) {
  if (detail::LayerLookup::was_added(registry<AnyBackend>(), type))
    return registry<AnyBackend>().create(type, properties, backend);
  return detail::Memory<AnyBackend>::visit(backend, [&]<class Held>(const Held& held) {
    return registry<Held>().create(type, properties, held);
  });
}

/// On the default backend of the engine "cpu", "opencl" or "auto".
inline std::unique_ptr<Layer> create_layer(const std::string& type,
                                           const std::vector<std::string>& properties = {},
                                           const std::string& engine = "cpu") {
  return create_layer(type, properties, AnyBackend(engine));
}

}  // namespace layers
}  // namespace quoin

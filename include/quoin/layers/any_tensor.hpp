// AnyTensor, which is how tensors go into layers and come out.
#pragma once

#include <cstring>
#include <memory>
#include <vector>

#include "quoin/opencl.hpp"

namespace quoin {
namespace detail {

/// The copies of a weight that were handed out on other devices. What is written to one reaches
/// the weight, just as it would if the two shared their elements.
class WeightCopies : public std::enable_shared_from_this<WeightCopies> {
 public:
  using Floats = Tensor<float, AnyBackend>;

  explicit WeightCopies(Floats weight) : weight_(std::move(weight)) {}

  /// The weight or a copy, as it is handed out.
  Floats watched(const Floats& x) {
    return Access::watched(x, std::make_shared<Relay>(weak_from_this()));
  }

  Floats add(const Floats& copy) {
    copies_.push_back({copy, copy.to_vector()});
    return watched(copy);
  }

  /// A copy catches up with the weight just before it is written. Otherwise a write of what it held
  /// already, as when older values are put back, would be no change, and be lost. A copy that is
  /// only read keeps its values.
  void before_write(const void* memory) {
    if (copies_.empty() || memory == last_written_) return;
    write_back();
    for (Copy& copy : copies_) {
      if (view_of(copy.tensor).memory != memory) continue;
      copy.before = weight_.to_vector();
      copy.tensor.copy_from(borrow(copy.before.data(), weight_.shape()));
    }
    last_written_ = memory;
  }

  /// Only elements that changed go back, so a copy that was just read undoes no later update.
  void write_back() {
    if (copies_.empty()) return;
    last_written_ = nullptr;
    for (Copy& copy : copies_) {
      const std::vector<float> now = copy.tensor.to_vector();
      if (std::memcmp(now.data(), copy.before.data(), now.size() * sizeof(float)) == 0) continue;
      std::vector<float> merged = weight_.to_vector();
      for (std::size_t i = 0; i < now.size(); ++i) {
        if (std::bit_cast<std::uint32_t>(now[i]) != std::bit_cast<std::uint32_t>(copy.before[i]))
          merged[i] = now[i];
      }
      weight_.copy_from(borrow(merged.data(), weight_.shape()));
      copy.before = now;
    }
    std::erase_if(copies_, [](const Copy& copy) { return !Access::is_shared(copy.tensor); });
  }

 private:
  /// Its hold is weak, so that a copy on the host does not keep a device's memory in use.
  struct Relay final : Watcher {
    explicit Relay(std::weak_ptr<WeightCopies> given) : copies(std::move(given)) {}
    void before_write(const void* memory) override {
      if (const auto alive = copies.lock()) alive->before_write(memory);
    }

    std::weak_ptr<WeightCopies> copies;
  };

  struct Copy {
    Floats tensor;
    std::vector<float> before;
  };

  Floats weight_;
  std::vector<Copy> copies_;
  const void* last_written_ =
      nullptr;  ///< It is up to date, so a run of writes to it moves nothing.
};

}  // namespace detail

namespace layers {

/// A handle on a float tensor of any backend.
class AnyTensor {
 public:
  template <class Backend>
  AnyTensor(const Tensor<float, Backend>& x) : tensor_(x.to(AnyBackend(x.backend()))) {}

  Shape shape() const { return tensor_.shape(); }

  /// Where the elements are.
  const AnyBackend& backend() const { return tensor_.backend(); }

  /// Shares the elements if they are there already, and else copies them. A write to the copy of a
  /// layer's weight reaches the weight before that is next used.
  template <class Backend>
  Tensor<float, Backend> to(const Backend& target) const {
    const Tensor<float, AnyBackend> moved = current().to(AnyBackend(target));
    if (copies_ && moved.size() > 0 && view_of(moved).device != view_of(tensor_).device)
      return copies_->add(moved).to(target);
    return moved.to(target);
  }

  void copy_from(const AnyTensor& source) const { current().copy_from(source.current()); }

 private:
  template <class>
  friend class LayerOn;

  const Tensor<float, AnyBackend>& current() const {
    if (copies_) copies_->write_back();
    return tensor_;
  }

  Tensor<float, AnyBackend> tensor_;
  std::shared_ptr<detail::WeightCopies> copies_;  ///< Set for a layer's weight.
};

using AnyTensors = std::vector<AnyTensor>;

}  // namespace layers
}  // namespace quoin

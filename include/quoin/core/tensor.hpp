// Tensor: a shared handle on storage, with an offset and strides.
#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "quoin/core/copy.hpp"
#include "quoin/core/options.hpp"
#include "quoin/core/overlap.hpp"

namespace quoin {

class Cpu;

template <class T, class Backend = Cpu>
class Tensor;

template <class T, class Backend = Cpu>
class PackedMatrix;

namespace detail {

struct Access;

/// All of a tensor but the type of its elements. Its functions are not inlined, since a program has
/// hundreds of copies of tensors, and would take twice as long to compile.
template <class Backend>
class Storage {
 public:
  const Shape& shape() const { return layout_.shape; }
  /// In elements.
  const Shape& strides() const { return layout_.strides; }
  /// Of the element at index (0, ..., 0) in the storage, in elements.
  std::int64_t offset() const { return layout_.offset; }
  int rank() const { return layout_.rank(); }
  std::int64_t size() const { return layout_.size(); }
  const Backend& backend() const { return backend_; }

  QUOIN_NOINLINE Storage() : backend_(Memory<Backend>::unopened()) {}
  QUOIN_NOINLINE Storage(const Backend& owner, const std::shared_ptr<void>& memory,
                         const Layout& layout, Watcher* watcher)
      : backend_(owner), memory_(memory), watcher_(watcher), layout_(layout) {}
  QUOIN_NOINLINE Storage(const Storage&) = default;
  QUOIN_NOINLINE Storage& operator=(const Storage&) = default;
  QUOIN_NOINLINE ~Storage() = default;

  // A move leaves an empty tensor on the same backend behind.
  QUOIN_NOINLINE Storage(Storage&& other) noexcept
      : backend_(other.backend_),  // NOLINT(performance-move-constructor-init)
        memory_(std::move(other.memory_)),
        watcher_(std::exchange(other.watcher_, nullptr)),
        layout_(std::exchange(other.layout_, empty_layout())) {}
  QUOIN_NOINLINE Storage& operator=(Storage&& other) noexcept {
    backend_ = other.backend_;
    memory_ = std::move(other.memory_);
    watcher_ = std::exchange(other.watcher_, nullptr);
    layout_ = std::exchange(other.layout_, empty_layout());
    return *this;
  }

 private:
  friend struct Access;
  template <class, class>
  friend class quoin::Tensor;

  Backend backend_;
  std::shared_ptr<void> memory_;
  Watcher* watcher_ = nullptr;  ///< `memory_` keeps it alive.
  Layout layout_ = empty_layout();
};

/// What Tensor<T> and Tensor<const T> share, so that one braced list can hold both.
template <class T, class Backend>
struct TensorBase : Storage<Backend> {
  using Storage<Backend>::Storage;
};

struct Access {
  template <class T, class Backend>
  static Tensor<T, Backend> make(const Backend& backend, const std::shared_ptr<void>& memory,
                                 const Layout& layout) {
    return Tensor<T, Backend>(backend, memory, layout, nullptr);
  }

  /// The same elements. Writes to it and to its views are announced, but not those to x.
  template <class T, class Backend>
  static Tensor<T, Backend> watched(const Tensor<T, Backend>& x,
                                    const std::shared_ptr<Watcher>& watcher) {
    const auto both = std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<Watcher>>>(
        x.memory_, watcher);
    return {x.backend_, {both, x.memory_.get()}, x.layout_, watcher.get()};
  }

  template <class Backend>
  static bool is_shared(const Storage<Backend>& x) {
    return x.memory_.use_count() > 1;
  }

  template <class T, class Backend>
  static Tensor<T, Backend> with_layout(const Tensor<T, Backend>& x, const Layout& layout) {
    return x.with(layout);
  }

  template <class T, class Backend>
  static const auto& packing(const PackedMatrix<T, Backend>& x) {
    return x.packing_;
  }

  template <class Matrix>
  static auto weight(const Matrix& x) {
    return x.as_weight();
  }

  template <class Made, class... Arguments>
  static Made construct(const Arguments&... arguments) {
    return Made(arguments...);
  }

  template <class T, class Backend>
  static View view(const TensorBase<T, Backend>& x) {
    return {x.memory_.get(), x.layout_, element_type_of<T>(), Memory<Backend>::device(x.backend_),
            nullptr,         x.watcher_};
  }
};

template <class T, class Backend>
View view_of(const TensorBase<T, Backend>& x) {
  return Access::view(x);
}

template <class T, class Backend>
QUOIN_NOINLINE Tensor<T, Backend> allocate(const char* operation, const Shape& shape,
                                           const Backend& backend) {
  const Layout layout = dense_layout(operation, shape);
  const Index bytes = layout.size() * Index{sizeof(T)};
  return Access::make<T>(backend, Memory<Backend>::allocate(backend, bytes), layout);
}

}  // namespace detail

/// Copying a Tensor shares its elements. `Tensor<const T>` is read-only.
template <class T, class Backend>
class Tensor : public detail::TensorBase<std::remove_const_t<T>, Backend> {
  static_assert(detail::Element<T>,
                "quoin: elements are float, double, half, bfloat16, complex, integers or bool");
  using Value = std::remove_const_t<T>;
  using Base = detail::TensorBase<Value, Backend>;
  using Memory = detail::Memory<Backend>;

 public:
  using value_type = Value;
  using backend_type = Backend;

  /// Has shape [0], on the default backend, which this does not open.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  ~Tensor() = default;

  // Only a named tensor can be assigned: `x.slice(...) = y` would copy no elements.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;

  template <class Writable>
  requires(std::is_const_v<T>&& std::is_same_v<Writable, Value>)
      Tensor(const Tensor<Writable, Backend>& other)
      : Base(other) {}

  /// One extent may be -1. Throws where the elements would have to be copied.
  Tensor reshape(const Shape& extents) const {
    return with(detail::reshaped(this->layout_, extents));
  }
  Tensor transpose(std::int64_t first, std::int64_t second) const {
    return with(detail::transposed(this->layout_, first, second));
  }
  Tensor permute(const Shape& axes) const { return with(detail::permuted(this->layout_, axes)); }
  Tensor slice(std::int64_t axis, std::int64_t begin, std::int64_t end,
               std::int64_t step = 1) const {
    return with(detail::sliced(this->layout_, axis, begin, end, step));
  }
  /// Drops the axis. A negative index counts from the end.
  Tensor select(std::int64_t axis, std::int64_t index) const {
    return with(detail::selected("select", this->layout_, axis, index));
  }
  /// Drops an axis of extent 1.
  Tensor squeeze(std::int64_t axis) const { return with(detail::squeezed(this->layout_, axis)); }
  /// Adds an axis of extent 1, which is the result's `axis`.
  Tensor unsqueeze(std::int64_t axis) const {
    return with(detail::unsqueezed(this->layout_, axis));
  }
  Tensor broadcast_to(const Shape& extents) const {
    return with(detail::broadcast("broadcast_to", this->layout_, extents));
  }

  /// A contiguous, writable copy.
  Tensor<Value, Backend> clone() const { return converted<Value>("clone"); }

  QUOIN_NOINLINE Tensor contiguous() const {
    return this->layout_.is_contiguous() ? *this : Tensor(clone());
  }

  /// Rounds to nearest; to an integer, rounds toward zero and clamps.
  template <class U>
  Tensor<std::conditional_t<std::is_same_v<U, Value>, T, U>, Backend> as() const {
    if constexpr (std::is_same_v<std::remove_const_t<U>, Value>) {
      return *this;
    } else if constexpr (detail::Complex<T> && !detail::Complex<U>) {
      static_assert(detail::Complex<U>, "quoin: as() would drop the imaginary part");
    } else {
      return converted<std::remove_const_t<U>>("as");
    }
  }

  /// Shares the elements if they are on that device already.
  template <class Target>
  QUOIN_NOINLINE Tensor<T, Target> to(const Target& target) const {
    if (detail::Memory<Target>::device(target) == Memory::device(this->backend_))
      return {target, this->memory_, this->layout_, this->watcher_};
    auto result = detail::allocate<Value>("to", this->shape(), target);
    if (this->size() > 0) result.transfer_from(*this);
    return result;
  }

  /// Takes the elements of a tensor of the same shape and type, on any backend.
  template <class U, class Source>
  QUOIN_NOINLINE void copy_from(const Tensor<U, Source>& source) const {
    static_assert(!std::is_const_v<T>, "quoin: copy_from cannot write to a Tensor<const T>");
    static_assert(std::is_same_v<std::remove_const_t<U>, Value>,
                  "quoin: copy_from needs the same element type; convert with as<T>()");
    const detail::View target = detail::view_of(*this);
    const detail::View from = detail::view_of(source);
    if (source.shape() != this->shape()) {
      detail::refuse("copy_from", "the source is ", source.shape(), ", but the target is ",
                     this->shape());
    }
    detail::check_output("copy_from", target);
    if (this->size() == 0 || detail::same_elements(target, from)) return;
    if (detail::share_elements(target, from)) return copy_from(source.clone());
    if (target.device == from.device)
      return detail::copy_elements<Value, Value>("copy_from", this->backend_, target, from);
    this->layout_.is_contiguous() ? transfer_from(source) : copy_from(source.to(this->backend_));
  }

  /// The elements in row-major order.
  std::vector<Value> to_vector() const {
    if constexpr (std::is_same_v<Value, bool>) {
      const std::vector<std::uint8_t> bytes = as<std::uint8_t>().to_vector();
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<Value> values(detail::to_size(this->size()));
      read_into(values.data());
      return values;
    }
  }

  /// The only element.
  QUOIN_NOINLINE Value item() const {
    if (this->size() != 1) detail::refuse("item", "needs one element, not ", this->shape());
    Value value{};
    read_into(&value);
    return value;
  }

  /// The address of the element at index (0, ..., 0).
  T* data() const {
    static_assert(Memory::is_host, "quoin: only a Cpu tensor has addresses; call to(Cpu{}) first");
    return static_cast<T*>(this->memory_.get()) + this->layout_.offset;
  }

  template <class... Integers>
  requires(std::is_integral_v<Integers>&&...) T& operator()(Integers... indices) const {
    const Shape index{indices...};
    bool inside = index.rank() == this->rank();
    std::int64_t offset = 0;
    for (int axis = 0; inside && axis < index.rank(); ++axis) {
      inside = index[axis] >= 0 && index[axis] < this->layout_.extent(axis);
      if (inside) offset += index[axis] * this->layout_.stride(axis);
    }
    if (!inside) detail::refuse("operator()", "index ", index, " is outside ", this->shape());
    return data()[offset];
  }

  // The operations of the same names, defined beside them in ops/.
  template <class B>
  Tensor<Value, Backend> gemm(const B& b, const GemmOptions& options = {}) const;
  template <class B, class C, class BackendC>
  Tensor<Value, Backend> gemm(const B& b, const Tensor<C, BackendC>& c,
                              const GemmOptions& options = {}) const;
  template <class U, class BackendU>
  Tensor<Value, Backend> concat(const Tensor<U, BackendU>& other, std::int64_t axis) const;
  Tensor<detail::RealPart<T>, Backend> l2norm(const NormOptions& options = {}) const;
  template <detail::BareInteger Axis>
  Tensor<detail::RealPart<T>, Backend> l2norm(Axis axis) const {
    return l2norm(NormOptions{.axes = axis});
  }
  Tensor<detail::RealPart<T>, Backend> l2norm(const detail::BareIntegers<2>& axes) const {
    return l2norm(NormOptions{.axes = axes.values});
  }
  Tensor<Value, Backend> rotary_embedding(const RotaryOptions& options = {}) const;
  void rotary_embedding(const detail::BareIntegers<2>&) const = delete;  // positions are a tensor
  template <class P, class BackendP>
  Tensor<Value, Backend> rotary_embedding(const Tensor<P, BackendP>& positions,
                                          const RotaryOptions& options = {}) const;
  template <class C, class BackendC, class S, class BackendS>
  Tensor<Value, Backend> rotary_embedding(const Tensor<C, BackendC>& cos,
                                          const Tensor<S, BackendS>& sin,
                                          const RotaryOptions& options = {}) const;
  template <class C, class BackendC, class S, class BackendS, class P, class BackendP>
  Tensor<Value, Backend> rotary_embedding(const Tensor<C, BackendC>& cos,
                                          const Tensor<S, BackendS>& sin,
                                          const Tensor<P, BackendP>& positions,
                                          const RotaryOptions& options = {}) const;

 private:
  friend struct detail::Access;
  template <class, class>
  friend class Tensor;

  Tensor(const Backend& owner, const std::shared_ptr<void>& memory, const detail::Layout& layout,
         detail::Watcher* watcher)
      : Base(owner, memory, layout, watcher) {}

  Tensor with(const detail::Layout& layout) const {
    return {this->backend_, this->memory_, layout, this->watcher_};
  }

  template <class U>
  QUOIN_NOINLINE Tensor<U, Backend> converted(const char* operation) const {
    auto result = detail::allocate<U>(operation, this->shape(), this->backend_);
    detail::copy_elements<U, Value>(operation, this->backend_, detail::view_of(result),
                                    detail::view_of(*this));
    return result;
  }

  /// Only contiguous bytes leave a device, so a strided tensor goes through a dense copy.
  QUOIN_NOINLINE void read_into(void* host) const {
    const detail::View from = detail::view_of(*this);
    if (from.device == nullptr) {
      const detail::Layout dense = detail::dense_layout("to_vector", this->shape());
      detail::copy_elements<Value, Value>("to_vector", this->backend_,
                                          {host, dense, from.type, nullptr}, from);
    } else if (this->size() > 0) {
      from.device->read(detail::view_of(contiguous()), host);
    }
  }

  /// This tensor is contiguous, and on another device than the source.
  template <class U, class Source>
  QUOIN_NOINLINE void transfer_from(const Tensor<U, Source>& source) const {
    const detail::View target = detail::view_of(*this);
    if (target.device == nullptr)
      return source.read_into(target.origin().template address<Value>());
    const Tensor<U, Source> dense = source.contiguous();
    const detail::View from = detail::view_of(dense);
    from.device == nullptr ? target.device->write(target, from.origin().template address<Value>())
                           : target.device->receive(target, from);
  }
};

}  // namespace quoin

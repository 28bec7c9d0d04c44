// Tensor: a shared handle on storage, with an offset and strides.
#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "quoin/core/copy.hpp"
#include "quoin/core/options.hpp"
#include "quoin/core/views.hpp"

namespace quoin {

class Cpu;

template <class T, class Backend = Cpu>
class Tensor;

template <class T, class Backend = Cpu>
class PackedMatrix;

namespace detail {

struct Access;

/// A tensor without its type and its backend. Its functions are not inlined, since a program has
/// hundreds of copies of tensors, and would take twice as long to compile.
class Elements {
 public:
  const Shape& shape() const { return layout_.shape; }
  /// In elements.
  const Shape& strides() const { return layout_.strides; }
  /// Of the element at index (0, ..., 0) in the storage, in elements.
  std::int64_t offset() const { return layout_.offset; }
  int rank() const { return layout_.rank(); }
  std::int64_t size() const { return layout_.size(); }

  QUOIN_NOINLINE Elements() = default;
  QUOIN_NOINLINE Elements(Holding holding, const Layout& layout)
      : holding_(std::move(holding)), layout_(layout) {}
  QUOIN_NOINLINE Elements(const Elements&) = default;
  QUOIN_NOINLINE Elements& operator=(const Elements&) = default;
  QUOIN_NOINLINE ~Elements() = default;

  // A move leaves an empty tensor behind.
  QUOIN_NOINLINE Elements(Elements&& other) noexcept
      : holding_(std::exchange(other.holding_, {})),
        layout_(std::exchange(other.layout_, empty_layout())) {}
  QUOIN_NOINLINE Elements& operator=(Elements&& other) noexcept {
    holding_ = std::exchange(other.holding_, {});
    layout_ = std::exchange(other.layout_, empty_layout());
    return *this;
  }

 protected:
  friend struct Access;

  Holding holding_;
  Layout layout_ = empty_layout();
};

/// All of a tensor but the type of its elements.
template <class Backend>
class Storage : public Elements {
 public:
  const Backend& backend() const { return backend_; }

  QUOIN_NOINLINE Storage() : backend_(Memory<Backend>::unopened()) {}
  QUOIN_NOINLINE Storage(const Backend& owner, Holding holding, const Layout& layout)
      : Elements(std::move(holding), layout), backend_(owner) {}
  QUOIN_NOINLINE Storage(const Storage&) = default;
  QUOIN_NOINLINE Storage(Storage&&) noexcept = default;
  QUOIN_NOINLINE Storage& operator=(const Storage&) = default;
  QUOIN_NOINLINE Storage& operator=(Storage&&) noexcept = default;
  QUOIN_NOINLINE ~Storage() = default;

 private:
  Backend backend_;  ///< A move copies it.
};

/// What Tensor<T> and Tensor<const T> share, so that one braced list can hold both.
template <class T, class Backend>
struct TensorBase : Storage<Backend> {
  using Storage<Backend>::Storage;
};

struct Access {
  /// On memory that is the caller's.
  template <class T, class Backend>
  static Tensor<T, Backend> borrowed(const Backend& backend, const std::shared_ptr<void>& memory,
                                     const Layout& layout) {
    return {backend, {.owner = memory, .is_borrowed = true}, layout};
  }

  template <class T, class Backend>
  static Tensor<T, Backend> make(const Backend& backend, Holding holding, const Layout& layout) {
    return {backend, std::move(holding), layout};
  }

  /// The same elements. Writes to it and to its views are announced, but not those to x.
  template <class T, class Backend>
  static Tensor<T, Backend> watched(const Tensor<T, Backend>& x,
                                    const std::shared_ptr<Watcher>& watcher) {
    Holding holding = x.holding_;
    const auto both = std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<Watcher>>>(
        holding.owner, watcher);
    holding.owner = {both, holding.owner.get()};
    holding.watcher = watcher.get();
    return {x.backend(), holding, x.layout_};
  }

  static bool is_shared(const Elements& x) { return x.holding_.owner.use_count() > 1; }
  static const Holding& holding(const Elements& x) { return x.holding_; }
  static const Layout& layout(const Elements& x) { return x.layout_; }

  template <class X>
  static X with_layout(const X& x, const Layout& layout) {
    return x.with(layout);
  }

  /// Of a packed or a quantised matrix.
  template <class Matrix>
  static const Packing& packing(const Matrix& x) {
    return x.packing_;
  }
  template <class Matrix>
  static const auto& storage(const Matrix& x) {
    return x.storage_;
  }

  template <class Made, class... Arguments>
  static Made construct(const Arguments&... arguments) {
    return Made(arguments...);
  }

  QUOIN_INLINE static View view(const Elements& x, ElementType type, DeviceMemory* device) {
    check_usable(x.holding_);
    return {x.holding_.address(),  x.layout_, type, device, nullptr, &x.holding_, nullptr,
            x.holding_.is_borrowed};
  }
};

/// To be given to an operation, which may be recorded: the elements may not be there yet.
template <class T, class Backend>
View operand_of(const TensorBase<T, Backend>& x) {
  return Access::view(x, element_type_of<T>(), Memory<Backend>::device(x.backend()));
}

/// To be read or written now.
template <class T, class Backend>
View view_of(const TensorBase<T, Backend>& x) {
  run_pending();
  return operand_of(x);
}

template <class T, class Backend>
QUOIN_NOINLINE Tensor<T, Backend> allocate(const char* operation, const Shape& shape,
                                           const Backend& backend) {
  const Layout layout = dense_layout(operation, shape);
  const Index bytes = layout.size() * Index{sizeof(T)};
  return Access::make<T>(backend, {Memory<Backend>::allocate(backend, bytes)}, layout);
}

/// For an operation that will write all of it.
template <class T, class Backend>
QUOIN_NOINLINE Tensor<T, Backend> new_result(const Backend& backend, const Engine& engine,
                                             const Layout& layout) {
  return Access::make<T>(backend, new_storage(engine, layout.size() * Index{sizeof(T)}), layout);
}

/// The type that stands for T in a list of needs: `long long` shares the kernels of int64.
template <class T>
using Listed = TypeOf<element_type_of<T>()>;

}  // namespace detail

/// Copying a Tensor shares its elements. `Tensor<const T>` is read-only.
template <class T, class Backend>
class Tensor : public detail::TensorBase<std::remove_const_t<T>, Backend>,
               public detail::Views<Tensor<T, Backend>> {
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
    if (detail::Memory<Target>::device(target) == Memory::device(this->backend()))
      return {target, this->holding_, this->layout_};
    auto result = detail::allocate<Value>("to", this->shape(), target);
    if (this->size() > 0)
      detail::transfer_densely(detail::view_of(result), mover(), detail::view_of(*this));
    return result;
  }

  /// Takes the elements of a tensor of the same shape and type, on any backend.
  template <class U, class Source>
  QUOIN_NOINLINE void copy_from(const Tensor<U, Source>& source) const {
    static_assert(!std::is_const_v<T>, "quoin: copy_from cannot write to a Tensor<const T>");
    static_assert(std::is_same_v<std::remove_const_t<U>, Value>,
                  "quoin: copy_from needs the same element type; convert with as<T>()");
    const detail::View operands[] = {detail::operand_of(*this), detail::operand_of(source)};
    if (operands[0].device == operands[1].device)
      return detail::perform<detail::Copy>({{"copy_from", operands}, mover()}, {});
    const detail::Eagerly eagerly;
    detail::transfer("copy_from", mover(), detail::view_of(*this), source.mover(),
                     detail::view_of(source));
  }

  /// The elements in row-major order.
  std::vector<Value> to_vector() const {
    if constexpr (std::is_same_v<Value, bool>) {
      const std::vector<std::uint8_t> bytes = as<std::uint8_t>().to_vector();
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<Value> values(detail::to_size(this->size()));
      detail::read_elements(mover(), detail::view_of(*this), values.data());
      return values;
    }
  }

  /// The only element.
  QUOIN_NOINLINE Value item() const {
    if (this->size() != 1) detail::refuse("item", "needs one element, not ", this->shape());
    Value value{};
    detail::read_elements(mover(), detail::view_of(*this), &value);
    return value;
  }

  /// The address of the element at index (0, ..., 0).
  T* data() const {
    static_assert(Memory::is_host, "quoin: only a Cpu tensor has addresses; call to(Cpu{}) first");
    return detail::view_of(*this).origin().template address<T>();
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

  friend class detail::Views<Tensor>;

  Tensor(const Backend& owner, detail::Holding holding, const detail::Layout& layout)
      : Base(owner, std::move(holding), layout) {}

  const detail::Layout& strided() const { return this->layout_; }
  Tensor with(const detail::Layout& other) const {
    return {this->backend(), this->holding_, other};
  }

  /// An engine that copies its elements to ones of type U.
  template <class U = Value>
  detail::Engine mover() const {
    return engine_of(this->backend(), detail::Copy::Needs<detail::Listed<U>, detail::Listed<T>>{});
  }

  template <class U>
  QUOIN_NOINLINE Tensor<U, Backend> converted(const char* operation) const {
    const detail::Engine engine = mover<U>();
    auto result = detail::new_result<U>(this->backend(), engine,
                                        detail::dense_layout(operation, this->shape()));
    const detail::View operands[] = {detail::operand_of(result), detail::operand_of(*this)};
    detail::perform<detail::Copy>({{operation, operands}, engine}, {});
    return result;
  }
};

}  // namespace quoin

// Array: a tensor whose element type and backend are values.
#pragma once

#include "quoin/array/kernels.hpp"

namespace quoin {

using DType = detail::ElementType;

namespace detail {
struct ArrayCalls;

std::shared_ptr<const Packing> shared_packing(const Packing& packing);

inline std::ostream& operator<<(std::ostream& stream, ElementType type) {
  return stream << (type == ElementType::bool8 ? "bool8" : format_of(type).id);
}
}  // namespace detail

/// Copying an Array shares its elements, as does making one from a Tensor.
class Array : public detail::Elements, public detail::Views<Array> {
 public:
  using Calls = detail::ArrayCalls;

  /// Has shape [0], of floats on the CPU.
  Array() : Array(Tensor<float>()) {}

  template <class T, class Backend>
  Array(const Tensor<T, Backend>& x) : Array(x, detail::element_type_of<T>(), x.backend()) {
    is_read_only_ = std::is_const_v<T>;
  }

  /// These two are read-only and have no views. They go where the matrices themselves do.
  template <class T, class Backend>
  Array(const PackedMatrix<T, Backend>& x) : Array(x.storage()) {
    packing_ = detail::shared_packing(detail::Access::packing(x));
  }
  template <class Backend>
  Array(const QuantizedMatrix<Backend>& x) : Array(detail::Access::storage(x)) {
    packing_ = detail::shared_packing(detail::Access::packing(x));
  }

  QUOIN_NOINLINE Array(const Array&) = default;
  QUOIN_NOINLINE ~Array() = default;

  // Only a named Array can be assigned: `x.slice(...) = y` would copy no elements.
  QUOIN_NOINLINE Array& operator=(const Array&) & = default;

  /// Quantised weights are floats.
  DType dtype() const { return is_quantized() ? DType::float32 : type_; }
  const Shape& shape() const { return packing_ ? packing_->layout.shape : layout_.shape; }
  int rank() const { return shape().rank(); }
  std::int64_t size() const { return packing_ ? packing_->layout.size() : layout_.size(); }
  bool is_read_only() const { return is_read_only_; }
  bool is_quantized() const { return packing_ && packing_->is_quantized(); }

  /// As Tensor's. Quantised weights are decoded, and a packed matrix is unpacked.
  Array as(DType type) const;
  Array clone() const;
  Array contiguous() const { return !packing_ && layout_.is_contiguous() ? *this : clone(); }
  void copy_from(const Array& source) const;

  /// Shares the elements if they are on that device already.
  template <detail::IsBackend Backend>
  Array to(const Backend& target) const {
    return moved(Array({}, type_, target));
  }

  /// Shares the elements if they have that type and are on that device, and a read-only Array's
  /// only if T is const.
  template <class T, detail::IsBackend Backend>
  Tensor<T, Backend> to(const Backend& target) const {
    Array there = as(detail::element_type_of<T>()).to(target);
    if (there.is_read_only_ && !std::is_const_v<T>) there = there.clone();
    return detail::Access::make<T>(target, there.holding_, there.strided());
  }

 private:
  friend struct detail::ArrayCalls;
  friend class detail::Views<Array>;

  template <class Backend>
  Array(const Elements& elements, DType type, const Backend& backend)
      : Array(elements, type, engine_of(backend, detail::AllKernels{})) {}

  Array(const Elements& elements, DType type, const detail::Engine& engine)
      : Elements(elements),
        backend_(engine.calls->keep(engine.backend)),
        engine_(engine),
        type_(type) {
    engine_.backend = backend_.get();
  }

  /// Other elements, on the backend of `beside`.
  Array(const Array& beside, detail::Holding holding, const detail::Layout& layout, DType type,
        bool is_read_only = false)
      : Elements(std::move(holding), layout),
        backend_(beside.backend_),
        engine_(beside.engine_),
        type_(type),
        is_read_only_(is_read_only) {}

  const detail::Layout& strided() const {
    if (packing_) detail::refuse("Array", "a packed or a quantised matrix has no views");
    return layout_;
  }

  Array with(const detail::Layout& other) const {
    return {*this, holding_, other, type_, is_read_only_};
  }

  detail::View operand() const {
    detail::View view = detail::Access::view(*this, type_, engine_.device);
    view.packing = packing_.get();
    return view;
  }

  /// A result that is yet to be written, on the same backend.
  Array new_beside(DType type, const detail::Layout& layout) const;
  Array converted(const char* operation, DType type) const;
  /// To the backend of `there`.
  Array moved(Array there) const;

  std::shared_ptr<const void> backend_;
  detail::Engine engine_;
  std::shared_ptr<const detail::Packing> packing_;
  DType type_;  ///< Of the storage.
  bool is_read_only_ = false;
};

}  // namespace quoin

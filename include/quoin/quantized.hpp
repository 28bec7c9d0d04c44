// Weights in GGUF's quantised formats, on any backend. linear and routed_linear take them.
#pragma once

#include "quoin/core/hide_macros.inl"

#include "quoin/quoin.hpp"

#if !defined(QUOIN_COMPILED)
#include "quoin/cpu/quantized/product.hpp"
#include "quoin/cpu/quantized/repack.hpp"
#endif

namespace quoin {

/// A shared, read-only handle on [out, in], or on several such matrices.
template <class Backend>
class QuantizedMatrix {
 public:
  using backend_type = Backend;

  /// Has shape [0, 0].
  QuantizedMatrix() : QuantizedMatrix(Storage().reshape({0, 0}), {0, 0}, Quantization::q8_0) {}

  const Shape& shape() const { return shape_; }
  Quantization format() const { return format_; }
  const Backend& backend() const { return storage_.backend(); }

  template <class Target>
  QuantizedMatrix<Target> to(const Target& target) const {
    return {storage_.to(target), shape_, format_};
  }

  /// Shares one of several matrices. The axis is not one of the last two.
  QuantizedMatrix select(std::int64_t axis, std::int64_t index) const {
    if (detail::resolve_axis("select", axis, shape_.rank()) >= shape_.rank() - 2)
      detail::refuse("select", "axis ", axis, " of ", shape_, " is part of a quantised matrix");
    return {storage_.select(axis, index).contiguous(),
            detail::selected("select", detail::dense_layout("select", shape_), axis, index).shape,
            format_};
  }

  /// The blocks, as a file has them.
  std::vector<std::uint8_t> to_bytes() const {
    const detail::QuantizedFormat& own = *panels().format;
    std::vector<std::uint8_t> bytes(
        detail::to_size(detail::Layout{shape_, {}}.size() / own.values * own.bytes));
    repack(detail::RepackProblem::Step::to_blocks, bytes.data(), storage_.to(Cpu()).data());
    return bytes;
  }

 private:
  friend struct detail::Access;
  template <class>
  friend class QuantizedMatrix;
  template <class Own>
  friend QuantizedMatrix<Own> concat_rows(const std::vector<QuantizedMatrix<Own>>&);
  using Storage = Tensor<const std::uint8_t, Backend>;

  QuantizedMatrix(Storage storage, const Shape& shape, Quantization format)
      : storage_(std::move(storage)), shape_(shape), format_(format), packing_(packing()) {}

  /// From dense blocks or floats on the host.
  QuantizedMatrix(const char* operation, detail::RepackProblem::Step step, const void* from,
                  const Shape& shape, Quantization format, const Backend& target)
      : shape_(shape), format_(format) {
    Shape in_panels = shape;
    in_panels[-2] = detail::ceil_div(shape[-2], detail::PanelLayout::rows);
    in_panels[-1] = panels().bytes;
    const auto host = detail::allocate<std::uint8_t>(operation, in_panels, Cpu());
    repack(step, host.data(), from);
    storage_ = host.to(target);
    packing_ = packing();
  }

  detail::PanelLayout panels() const { return {detail::format_of("", format_), shape_[-1]}; }

  void repack(detail::RepackProblem::Step step, void* to, const void* from) const {
    const std::int64_t size = detail::Layout{shape_, {}}.size();
    if (size > 0)
      detail::cpu::run(
          detail::cpu::context_of(Cpu()),
          {step, to, from, panels(), size / shape_[-2] / shape_[-1], shape_[-2], shape_[-1]});
  }

  detail::Packing packing() const {
    detail::Packing own;
    own.layout = {shape_, storage_.strides()};
    own.layout.strides[-1] = own.layout.strides[-2] = 0;
    own.panels = panels();
    return own;
  }

  static QuantizedMatrix joined(const std::vector<QuantizedMatrix>& parts) {
    constexpr const char* operation = "concat_rows";
    if (parts.empty()) detail::refuse(operation, "there are no parts");
    const QuantizedMatrix& first = parts.front();
    Shape shape = first.shape_;
    shape[-2] = 0;
    bool are_whole_panels = true;
    std::vector<Storage> pieces;
    for (const QuantizedMatrix& part : parts) {
      Shape others = part.shape_;
      others[-2] = shape[-2];
      if (others != shape || part.format_ != first.format_)
        detail::refuse(operation, "the parts are ", first.panels().format->name, " ", first.shape_,
                       " and ", part.panels().format->name, " ", part.shape_);
      are_whole_panels = are_whole_panels && shape[-2] % detail::PanelLayout::rows == 0;
      shape[-2] += part.shape_[-2];
      pieces.push_back(part.storage_);
    }
    if (are_whole_panels) return {concat(pieces, -2), shape, first.format_};
    std::vector<Tensor<std::uint8_t>> blocks;
    for (const QuantizedMatrix& part : parts) {
      Shape in_bytes = part.shape_;
      in_bytes[-1] = in_bytes[-1] / part.panels().format->values * part.panels().format->bytes;
      blocks.push_back(tensor<std::uint8_t>(in_bytes, part.to_bytes()));
    }
    return {operation,
            detail::RepackProblem::Step::from_blocks,
            concat(blocks, -2).data(),
            shape,
            first.format_,
            first.backend()};
  }

  Storage storage_;  ///< Contiguous: [..., panel, byte].
  Shape shape_;
  Quantization format_;
  detail::Packing packing_;
};

namespace detail {

/// Returns the bytes that it takes in a file.
inline Index check_quantized_shape(const char* operation, const QuantizedFormat& format,
                                   const Shape& shape) {
  check_extents(operation, shape);
  if (shape.rank() < 2 || shape[-1] % format.values != 0)
    refuse(operation, "the shape is ", shape, ", but ", format.name,
           " needs [out, in], where `in` is a multiple of ", format.values);
  return Layout{shape, {}}.size() / format.values * format.bytes;
}

template <class Backend>
View operand_of(const QuantizedMatrix<Backend>& x) {
  View view = operand_of(Access::storage(x));
  view.packing = &Access::packing(x);
  return view;
}

template <class Backend>
struct Appearance<QuantizedMatrix<Backend>> {
  using type = Quantized;
};

template <class Out, class Backend, class... Indices>
QUOIN_NOINLINE void decode_into(const char* called, const Out& out,
                                const QuantizedMatrix<Backend>& weights,
                                const Indices&... indices) {
  if constexpr (one_backend<BackendOf<Out>, Backend, BackendOf<Indices>...>() &&
                real_elements<ValueOf<Out>>() && writable<ElementOf<Out>>() &&
                (compiles_with<fault_of(Role::index, element_type_of<ValueOf<Indices>>(), {},
                                        {})>() &&
                 ...)) {
    const View operands[] = {operand_of(out), operand_of(weights), operand_of(indices)...};
    perform<Decode>({{called, operands}, engine_of(out.backend(), Decode::Needs<ValueOf<Out>>{})},
                    {});
  }
}

template <class T, class Backend, class... Indices>
Tensor<T, Backend> new_decoded(const char* called, const QuantizedMatrix<Backend>& weights,
                               const Indices&... indices) {
  const View inputs[] = {operand_of(weights), operand_of(indices)...};
  auto out = new_result<T>(weights.backend(), engine_of(weights.backend(), Types<>{}),
                           Decode::result(called, {}, inputs));
  decode_into(called, out, weights, indices...);
  return out;
}

}  // namespace detail

/// `bytes` is a range of std::uint8_t: the blocks of each row in turn, as in a GGUF file.
template <class Bytes, class Backend = Cpu>
requires detail::OneOf<detail::RangeValue<Bytes>, std::uint8_t> QuantizedMatrix<Backend>
quantized_from_bytes(Quantization format, const Shape& shape, const Bytes& bytes,
                     const Backend& backend = Backend()) {
  using namespace detail;
  constexpr const char* operation = "quantized_from_bytes";
  if constexpr (std::contiguous_iterator<decltype(std::begin(bytes))>) {
    const QuantizedFormat& own = format_of(operation, format);
    if (const Index size = check_quantized_shape(operation, own, shape); size != std::ssize(bytes))
      refuse(operation, own.name, " ", shape, " takes ", size, " bytes, not ", std::ssize(bytes));
    return Access::construct<QuantizedMatrix<Backend>>(operation, RepackProblem::Step::from_blocks,
                                                       std::data(bytes), shape, format, backend);
  } else {
    return quantized_from_bytes(
        format, shape, std::vector<std::uint8_t>(std::begin(bytes), std::end(bytes)), backend);
  }
}

/// Joins the rows of matrices that are otherwise alike.
template <class Backend>
QuantizedMatrix<Backend> concat_rows(const std::vector<QuantizedMatrix<Backend>>& parts) {
  return QuantizedMatrix<Backend>::joined(parts);
}

template <class Backend>
QuantizedMatrix<Backend> concat_rows(std::initializer_list<QuantizedMatrix<Backend>> parts) {
  return concat_rows(std::vector(parts));
}

/// Searches for the least squared error, on the host. The result is on the backend of `weights`.
template <class T, class Backend>
QuantizedMatrix<Backend> quantize(const Tensor<T, Backend>& weights, Quantization format) {
  using namespace detail;
  constexpr const char* operation = "quantize";
  const QuantizedFormat& own = format_of(operation, format);
  check_quantized_shape(operation, own, weights.shape());
  if (own.has_table()) refuse(operation, own.name, " can be read, but not made");
  if constexpr (real_elements<T>()) {
    const auto values = weights.to(Cpu()).template as<float>().contiguous();
    return Access::construct<QuantizedMatrix<Backend>>(operation, RepackProblem::Step::from_floats,
                                                       values.data(), weights.shape(), format,
                                                       weights.backend());
  }
}

template <class T, class Backend, class BackendW>
void dequantize_into(const Tensor<T, Backend>& out, const QuantizedMatrix<BackendW>& weights) {
  detail::decode_into("dequantize_into", out, weights);
}

/// The values are floats; a narrower T rounds each once.
template <class T, class Backend>
Tensor<T, Backend> dequantize(const QuantizedMatrix<Backend>& weights) {
  return detail::new_decoded<T>("dequantize", weights);
}

template <class T, class Backend, class BackendW, class Id, class BackendId>
void gather_into(const Tensor<T, Backend>& out, const QuantizedMatrix<BackendW>& table,
                 const Tensor<Id, BackendId>& indices) {
  detail::decode_into("gather_into", out, table, indices);
}

/// Decodes a row for each index. A negative one counts from the end.
template <class T, class Backend, class Id, class BackendId>
Tensor<T, Backend> gather(const QuantizedMatrix<Backend>& table,
                          const Tensor<Id, BackendId>& indices) {
  return detail::new_decoded<T>("gather", table, indices);
}

}  // namespace quoin

#include "quoin/core/restore_macros.inl"

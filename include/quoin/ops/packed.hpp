// PackedMatrix: an operand of gemm that is rearranged once, to be multiplied many times.
#pragma once

#include <optional>

#include "quoin/ops/requirements.hpp"
#include "quoin/problems/packing.hpp"

namespace quoin {

/// Arm Compute Library's reshaped left operand: blocks of m0 by k0, v0 of them side by side.
struct LhsLayout {
  std::int64_t m0 = 4;
  std::int64_t k0 = 4;
  std::int64_t v0 = 1;
  bool transpose = false;
  bool interleave = false;
};

/// Its reshaped right operand: blocks of k0 by n0, h0 of them side by side.
struct RhsLayout {
  std::int64_t n0 = 4;
  std::int64_t k0 = 4;
  std::int64_t h0 = 1;
  bool transpose = true;
  bool interleave = false;
};

namespace detail {

QUOIN_PREBUILT Packing packing_of(const char* operation, const Shape& shape, Side side,
                                  const PackedForm& form, bool has_layout) {
  if (shape.rank() < 2) refuse(operation, "a matrix has rank 2 or more, but the shape is ", shape);
  Packing packing{side, has_layout, form, {}, dense_layout(operation, shape), false, shape};
  Index units = ceil_div(packing.steps(), form.steps_unit);
  if (form.odd_units) units |= 1;
  const Index steps = units * form.steps_unit;
  const Index group_lines = form.group * form.lines;
  check_extents(operation, {steps, group_lines});
  packing.storage_shape[-2] = ceil_div(packing.lines(), group_lines);
  packing.storage_shape[-1] = steps * group_lines;

  const Index run = form.steps_are_nearer ? form.depth : form.lines;
  const Index between_runs = form.interleaves ? run * form.group : run;
  const Blocking blocks{form.lines,
                        form.depth,
                        form.group,
                        form.steps_are_nearer ? between_runs : 1,
                        form.steps_are_nearer ? 1 : between_runs,
                        form.interleaves ? run : form.lines * form.depth,
                        group_lines * form.depth,
                        steps * group_lines};
  packing.blocking = blocks;
  packing.is_blocked = form.depth > 1 || (form.lines > 1 && packing.storage_shape[-2] > 1);
  Shape& strides = packing.layout.strides = dense_layout(operation, packing.storage_shape).strides;
  strides[packing.line_axis()] = packing.is_blocked ? 0 : form.lines == 1 ? blocks.group_stride : 1;
  strides[-3 - packing.line_axis()] = packing.is_blocked ? 0 : blocks.depth_stride;
  return packing;
}

/// Where the storage of `next` follows that of `first`, both together may be one weight of linear.
QUOIN_PREBUILT std::optional<Packing> joined_packing(Packing first, const Packing& next) {
  if (first.layout.rank() != 2 || next.layout.rank() != 2 ||
      first.panels.format != next.panels.format)
    return std::nullopt;
  Shape& shape = first.layout.shape;
  if (first.is_quantized()) {
    if (shape[0] % PanelLayout::rows != 0 || shape[1] != next.layout.extent(1)) return std::nullopt;
    shape[0] += next.layout.extent(0);
    return first;
  }
  if (first.side != Side::right || next.side != Side::right || first.form != next.form ||
      first.steps() != next.steps() || first.lines() != first.padded_lines())
    return std::nullopt;
  shape[1] += next.lines();
  Packing both = packing_of("linear", shape, Side::right, first.form, first.has_layout);
  both.layout.offset = first.layout.offset;
  return both;
}

inline void check_block_side(const char* operation, const char* name, Index side) {
  if (side != 2 && side != 3 && side != 4 && side != 8 && side != 16) {
    refuse(operation, name, " is ", side, ", but must be 2, 3, 4, 8 or 16");
  }
}

inline void check_group(const char* operation, const char* name, Index blocks) {
  constexpr Index most = Index{1} << 20;
  if (blocks < 1 || blocks > most)
    refuse(operation, name, " is ", blocks, ", but must be 1 to ", most);
}

QUOIN_PREBUILT Packing packing_of(const char* operation, const Shape& shape,
                                  const LhsLayout& layout) {
  if (layout.m0 < 2 || layout.m0 > 8)
    refuse(operation, "m0 is ", layout.m0, ", but must be 2 to 8");
  check_block_side(operation, "k0", layout.k0);
  check_group(operation, "v0", layout.v0);
  return packing_of(
      operation, shape, Side::left,
      {layout.m0, layout.k0, layout.v0, !layout.transpose, layout.interleave, layout.k0}, true);
}

QUOIN_PREBUILT Packing packing_of(const char* operation, const Shape& shape,
                                  const RhsLayout& layout) {
  check_block_side(operation, "n0", layout.n0);
  check_block_side(operation, "k0", layout.k0);
  check_group(operation, "h0", layout.h0);
  return packing_of(
      operation, shape, Side::right,
      {layout.n0, layout.k0, layout.h0, layout.transpose, layout.interleave, layout.k0}, true);
}

/// A stack of matrices as [matrix, line, step].
inline Operand by_lines(const Operand& x, const Packing& packing) {
  const Operand stack = (x.rank() > 3 ? x.contiguous() : x)
                            .reshape({packing.matrices(), x.shape()[-2], x.shape()[-1]});
  return packing.side == Side::left ? stack : stack.transpose(1, 2);
}

/// From matrices to their storage, or back. Its result is contiguous.
struct Pack {
  static constexpr NameId id = id_of("pack");
  static constexpr Signature signature{Domain::real_or_complex};
  template <class Out, class T>
  using Needs = Moves<T>;

  struct Options {
    Packing packing;
    bool unpacks = false;

    bool operator==(const Options&) const = default;
  };

  static Layout result(const char* called, const Options& options, std::span<const View> /*in*/) {
    return dense_layout(
        called, options.unpacks ? options.packing.layout.shape : options.packing.storage_shape);
  }
  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void Pack::run(const Step& step, const Options& options) {
  if (step.is_idle()) return;
  const Packing& packing = options.packing;
  const Operand out(step, step.out()), x(step, step.input(0));
  const Shape padded_shape{packing.matrices(), packing.padded_lines(), packing.padded_steps()};
  const auto unpadded = [&](const Operand& padded) {
    return padded.slice(1, 0, packing.lines()).slice(2, 0, packing.steps());
  };
  Layout blocks = packing.blocks();
  blocks.offset = (options.unpacks ? x : out).strided().offset;
  if (options.unpacks) {
    return by_lines(out, packing)
        .copy_from(unpadded(x.with(blocks).contiguous().reshape(padded_shape)));
  }
  Operand source = by_lines(x, packing);
  if (source.shape() != padded_shape) {
    const Operand padded(step, x.type(), padded_shape);
    padded.fill(ElementBytes(0));
    unpadded(padded).copy_from(source);
    source = padded;
  }
  out.with(blocks).copy_from(source.reshape(blocks.shape));
}

/// Asks a backend how it would have a matrix packed. Types: <T>.
struct FormQuestion {
  static constexpr NameId id = id_of("packed_form");
  Side side;
  Index lines;
  PackedForm* answer;
};

template <class T>
struct AsksForm {
  static constexpr KernelKey key = key_of<FormQuestion>(Duty::runs, element_type_of<T>());

  template <class Backend>
  static bool run(const void* backend, const void* problem, const Call& /*call*/) {
    const auto& question = *static_cast<const FormQuestion*>(problem);
    *question.answer = packed_form(*static_cast<const Backend*>(backend), question.side,
                                   question.lines, Types<T>{});
    return true;
  }
};

inline Packing packing_for(const char* operation, const Engine& engine, const View& x, Side side) {
  PackedForm form;
  engine.submit(FormQuestion{side, x.layout.extent_from_end(side == Side::left ? 1 : 0), &form},
                {operation, {}, 0}, x.type);
  return packing_of(operation, x.shape(), side, form, false);
}

template <class T, class Backend>
PackedMatrix<Plain<T>, Backend> pack(const char* operation, const Tensor<T, Backend>& x,
                                     const Packing& packing) {
  return Access::construct<PackedMatrix<Plain<T>, Backend>>(apply<Pack>(operation, {packing}, x),
                                                            packing);
}

template <class T, class Backend>
QUOIN_NOINLINE PackedMatrix<Plain<T>, Backend> pack_for_backend(const char* operation,
                                                                const Tensor<T, Backend>& x,
                                                                Side side) {
  if constexpr (real_or_complex_elements<T>()) {
    return pack(
        operation, x,
        packing_for(operation, engine_of(x.backend(), AsksForm<Plain<T>>{}), operand_of(x), side));
  } else {
    return {};
  }
}

}  // namespace detail

/// A shared handle, as a Tensor is. It holds a copy, which later changes to the original leave
/// alone.
template <class T, class Backend>
class PackedMatrix {
 public:
  using value_type = T;
  using backend_type = Backend;

  /// Has shape [0], which gemm refuses.
  PackedMatrix() { packing_.layout = detail::empty_layout(); }

  /// Adopts elements that are already in `layout`, with no copy. `shape` is that of the original.
  static PackedMatrix from_storage(const Tensor<const T, Backend>& storage, const Shape& shape,
                                   const LhsLayout& layout) {
    return adopt(storage, detail::packing_of("from_storage", shape, layout));
  }
  static PackedMatrix from_storage(const Tensor<const T, Backend>& storage, const Shape& shape,
                                   const RhsLayout& layout) {
    return adopt(storage, detail::packing_of("from_storage", shape, layout));
  }

  /// Of the original.
  const Shape& shape() const { return packing_.layout.shape; }
  const Backend& backend() const { return storage_.backend(); }

  /// Their order is fixed only if the matrix was packed with a layout.
  const Tensor<const T, Backend>& storage() const { return storage_; }

  /// The original, as a new contiguous tensor.
  Tensor<T, Backend> unpack() const {
    return detail::apply<detail::Pack>("unpack", {packing_, true}, storage_);
  }

 private:
  friend struct detail::Access;

  PackedMatrix(Tensor<const T, Backend> storage, const detail::Packing& packing)
      : storage_(std::move(storage)), packing_(packing) {
    packing_.layout.offset = storage_.offset();
  }

  static PackedMatrix adopt(const Tensor<const T, Backend>& storage,
                            const detail::Packing& packing) {
    static_assert(detail::Real<T>, "quoin: a layout takes float, double, half or bfloat16");
    const bool is_flat =
        storage.rank() == 1 &&
        storage.size() == detail::dense_layout("from_storage", packing.storage_shape).size();
    if (storage.shape() != packing.storage_shape && !is_flat) {
      detail::refuse("from_storage", packing.layout.shape, " in this layout is stored as ",
                     packing.storage_shape, ", but the storage is ", storage.shape());
    }
    if (!detail::Access::layout(storage).is_contiguous()) {
      detail::refuse("from_storage", "the storage has strides ", storage.strides(),
                     "; call contiguous() first");
    }
    return PackedMatrix(storage.reshape(packing.storage_shape), packing);
  }

  Tensor<const T, Backend> storage_;
  detail::Packing packing_;
};

/// Packs the left operand of gemm, [..., M, K], in the form that its device multiplies fastest.
template <class T, class Backend>
PackedMatrix<detail::Plain<T>, Backend> pack_lhs(const Tensor<T, Backend>& a) {
  return detail::pack_for_backend("pack_lhs", a, detail::Side::left);
}

/// Likewise the right operand, [..., K, N].
template <class T, class Backend>
PackedMatrix<detail::Plain<T>, Backend> pack_rhs(const Tensor<T, Backend>& b) {
  return detail::pack_for_backend("pack_rhs", b, detail::Side::right);
}

template <class T, class Backend>
PackedMatrix<detail::Plain<T>, Backend> pack_lhs(const Tensor<T, Backend>& a,
                                                 const LhsLayout& layout) {
  detail::real_elements<T>();
  return detail::pack("pack_lhs", a, detail::packing_of("pack_lhs", a.shape(), layout));
}

template <class T, class Backend>
PackedMatrix<detail::Plain<T>, Backend> pack_rhs(const Tensor<T, Backend>& b,
                                                 const RhsLayout& layout) {
  detail::real_elements<T>();
  return detail::pack("pack_rhs", b, detail::packing_of("pack_rhs", b.shape(), layout));
}

namespace detail {

template <class T, class Backend>
View operand_of(const PackedMatrix<T, Backend>& x) {
  View view = operand_of(x.storage());
  view.packing = &Access::packing(x);
  return view;
}

template <class T, class Backend>
struct Appearance<PackedMatrix<T, Backend>> {
  using type = Packed;
};

}  // namespace detail

template <class T, class Backend>
Tensor<T, Backend> unpack(const PackedMatrix<T, Backend>& packed) {
  return packed.unpack();
}

}  // namespace quoin

// gemm: activation(alpha * a @ b + beta * c), with NumPy's matmul shapes.
#pragma once

#include "quoin/ops/gemm_problem.hpp"
#include "quoin/ops/packed.hpp"

namespace quoin {
namespace detail {

template <class X>
concept PackedOperand =
    std::is_base_of_v<PackedMatrix<typename X::value_type, typename X::backend_type>, X>;

/// A Tensor or a PackedMatrix.
template <class X>
concept GemmOperand = PackedOperand<X> ||
    std::is_base_of_v<TensorBase<typename X::value_type, typename X::backend_type>, X>;

template <class X>
using ValueOf = typename X::value_type;
template <class X>
using BackendOf = typename X::backend_type;
template <class X>
using TensorLike = Tensor<ValueOf<X>, BackendOf<X>>;

template <class T, class Backend>
View view_of(const PackedMatrix<T, Backend>& x) {
  const Packing& packing = Access::packing(x);
  const View storage = view_of(x.storage());
  return {storage.memory, packing.layout, storage.type, storage.device,
          packing.is_blocked ? &packing.blocking : nullptr};
}

template <class Out, class A, class B, class C>
constexpr bool gemm_elements() {
  // Not one condition, which would report a wrong `a` a second time as a mismatch.
  if constexpr (real_or_complex_elements<A>()) {
    return one_element_type<A, B>() && writable<Out>() && same_or_wide<A, Out>() &&
           same_or_wide<A, C>();
  }
  return false;
}

template <class Out, class Backend, class A, class B, class C = A>
constexpr bool gemm_operands() {
  return one_backend<Backend, BackendOf<A>, BackendOf<B>, BackendOf<C>>() &&
         gemm_elements<Out, ValueOf<A>, ValueOf<B>, ValueOf<C>>();
}

template <class A, class B>
using GemmTypes = std::conditional_t<PackedOperand<A> || PackedOperand<B>,
                                     Types<ValueOf<A>, Packed>, Types<ValueOf<A>>>;

/// The elements that an operand lies in.
template <class X>
View storage_of(const X& x) {
  if constexpr (PackedOperand<X>) {
    return view_of(x.storage());
  } else {
    return view_of(x);
  }
}

template <class X>
void check_packed_operand(const char* operation, const View& out, const X& x, Side side) {
  if constexpr (PackedOperand<X>) {
    const char* const name = side == Side::left ? "a" : "b";
    if (x.shape().rank() < 2) refuse(operation, name, " is a PackedMatrix that holds nothing");
    if (Access::packing(x).side != side) {
      refuse(operation, name, " was packed for the other side; use ",
             side == Side::left ? "pack_lhs" : "pack_rhs");
    }
    check_input(operation, out, name, storage_of(x));
  }
}

template <class A, class B>
void check_packed_operands(const char* operation, const View& out, const A& a, const B& b) {
  check_packed_operand(operation, out, a, Side::left);
  check_packed_operand(operation, out, b, Side::right);
  if constexpr (PackedOperand<A> && PackedOperand<B>) {
    const Packing& left = Access::packing(a);
    const Packing& right = Access::packing(b);
    if (!left.has_layout || !right.has_layout) return;
    if (left.form.depth != right.form.depth) {
      refuse(operation, "the layouts must have the same k0, but a has ", left.form.depth,
             " and b has ", right.form.depth);
    }
    if (left.is_transposed() == right.is_transposed()) {
      refuse(operation, "exactly one layout must be transposed, but ",
             left.is_transposed() ? "both are" : "neither is");
    }
  }
}

template <class A, class B>
QUOIN_INLINE void submit_product(const char* operation, const BackendOf<A>& backend,
                                 const GemmProblem& problem, const View& out, const A& a,
                                 const B& b, const View* c) {
  submit_call(operation, backend, problem, GemmTypes<A, B>{}, out, storage_of(a), storage_of(b),
              c != nullptr && problem.has_c() ? *c : storage_of(a));
}

template <class Out, class Backend, class A, class B>
QUOIN_NOINLINE void run_any_gemm(const char* operation, const Tensor<Out, Backend>& out, const A& a,
                                 const B& b, const View* c, const GemmOptions& options) {
  check_packed_operands(operation, view_of(out), a, b);
  const GemmProblem problem =
      gemm_problem(operation, view_of(out), view_of(a), view_of(b), c, options);
  submit_product(operation, out.backend(), problem, view_of(out), a, b, c);
}

/// The general checks are out of line, so that a plain product's stay in registers.
template <class Out, class Backend, class A, class B>
QUOIN_NOINLINE void run_gemm(const char* operation, const Tensor<Out, Backend>& out, const A& a,
                             const B& b, const View* c, const GemmOptions& options) {
  if (c != nullptr || PackedOperand<A> || PackedOperand<B> ||
      !is_plainest_product(view_of(out), view_of(a), view_of(b)))
    return run_any_gemm(operation, out, a, b, c, options);
  const GemmProblem problem =
      plainest_product(operation, view_of(out), view_of(a), view_of(b), options);
  submit_product(operation, out.backend(), problem, view_of(out), a, b, nullptr);
}

template <class A, class B>
QUOIN_NOINLINE TensorLike<A> new_product(const A& a, const B& b, const View* c,
                                         const GemmOptions& options) {
  const Shape shape = product_shape("gemm", view_of(a).layout, view_of(b).layout);
  auto out = allocate<ValueOf<A>>("gemm", shape, a.backend());
  run_gemm("gemm", out, a, b, c, options);
  return out;
}

}  // namespace detail

/// out = activation(alpha * a @ b). `a` and `b` are each a Tensor or a PackedMatrix. For 16-bit
/// operands, `out` may be float.
template <class Out, class Backend, detail::GemmOperand A, detail::GemmOperand B>
void gemm_into(const Tensor<Out, Backend>& out, const A& a, const B& b,
               const GemmOptions& options = {}) {
  if constexpr (detail::gemm_operands<Out, Backend, A, B>())
    detail::run_gemm("gemm_into", out, a, b, nullptr, options);
}

/// out = activation(alpha * a @ b + beta * c). `c` broadcasts to `out`, and may be `out`.
template <class Out, class Backend, detail::GemmOperand A, detail::GemmOperand B, class C,
          class BackendC>
void gemm_into(const Tensor<Out, Backend>& out, const A& a, const B& b,
               const Tensor<C, BackendC>& c, const GemmOptions& options = {}) {
  using namespace detail;
  if constexpr (gemm_operands<Out, Backend, A, B, Tensor<C, BackendC>>()) {
    const View addend = view_of(c);
    run_gemm("gemm_into", out, a, b, &addend, options);
  }
}

template <detail::GemmOperand A, detail::GemmOperand B>
detail::TensorLike<A> gemm(const A& a, const B& b, const GemmOptions& options = {}) {
  using namespace detail;
  if constexpr (gemm_operands<ValueOf<A>, BackendOf<A>, A, B>()) {
    return new_product(a, b, nullptr, options);
  } else {
    return {};
  }
}

template <detail::GemmOperand A, detail::GemmOperand B, class C, class BackendC>
detail::TensorLike<A> gemm(const A& a, const B& b, const Tensor<C, BackendC>& c,
                           const GemmOptions& options = {}) {
  using namespace detail;
  if constexpr (gemm_operands<ValueOf<A>, BackendOf<A>, A, B, Tensor<C, BackendC>>()) {
    const View addend = view_of(c);
    return new_product(a, b, &addend, options);
  } else {
    return {};
  }
}

template <class T, class Backend>
template <class B>
auto Tensor<T, Backend>::gemm(const B& b, const GemmOptions& options) const
    -> Tensor<Value, Backend> {
  return quoin::gemm(*this, b, options);
}

template <class T, class Backend>
template <class B, class C, class BackendC>
auto Tensor<T, Backend>::gemm(const B& b, const Tensor<C, BackendC>& c,
                              const GemmOptions& options) const -> Tensor<Value, Backend> {
  return quoin::gemm(*this, b, c, options);
}

}  // namespace quoin

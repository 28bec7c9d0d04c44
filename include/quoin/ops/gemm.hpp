// gemm: activation(alpha * a @ b + beta * c), with NumPy's matmul shapes.
#pragma once

#include "quoin/ops/gemm_problem.hpp"
#include "quoin/ops/packed.hpp"

namespace quoin {
namespace detail {

template <class X>
concept PackedOperand = std::is_base_of_v<PackedMatrix<ValueOf<X>, BackendOf<X>>, X>;

/// A Tensor, a PackedMatrix or an Array.
template <class X>
concept GemmOperand = Strided<X> || PackedOperand<X>;

QUOIN_PREBUILT void check_packed_operands(const char* operation, const View& out, const View& a,
                                          const View& b) {
  for (const Side side : {Side::left, Side::right}) {
    const View& x = side == Side::left ? a : b;
    const char* const name = side == Side::left ? "a" : "b";
    if (x.packing == nullptr) continue;
    if (x.packing->layout.rank() < 2)
      refuse(operation, name, " is a PackedMatrix that holds nothing");
    if (x.packing->side != side) {
      refuse(operation, name, " was packed for the other side; use ",
             side == Side::left ? "pack_lhs" : "pack_rhs");
    }
    check_input(operation, out, name, x);
  }
  if (a.packing == nullptr || b.packing == nullptr) return;
  const Packing &left = *a.packing, &right = *b.packing;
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

template <class T, class... X>
using Products =
    std::conditional_t<OneOf<Packed, X...>, Runs<GemmProblem, T, Packed>, Runs<GemmProblem, T>>;

/// A c that beta cancels is not read, so it is no operand of the call.
QUOIN_INLINE void submit_product(const Step& step, const GemmProblem& problem) {
  const View &a = step.input(0), &b = step.input(1);
  const TypeCode tag = a.packing != nullptr || b.packing != nullptr ? Packed{} : TypeCode{};
  step.engine.submit(problem, {step.operation, step.operands.first(problem.has_c() ? 4 : 3)},
                     a.type, tag);
}

/// Inputs: a, b, and maybe c.
struct Gemm {
  static constexpr NameId id = id_of("gemm");
  using Options = GemmOptions;
  static constexpr Signature signature{
      Domain::real_or_complex, {Gives::wide}, {Role::matrix, Role::matrix, Role::wide}};

  static Layout result(const char* called, const Options& /*options*/, std::span<const View> in) {
    return dense_layout(
        called, product_shape(called, as_matrices(in[0]).layout, as_matrices(in[1]).layout));
  }
  static void run(const Step& step, const Options& options);
};

/// A packed operand does not show its element type to Needs.
template <class A>
struct GemmOf : Gemm {
  template <class... X>
  using Needs = Products<Listed<ValueOf<A>>, X...>;
};
template <IsArray A>
struct GemmOf<A> : Gemm {};

QUOIN_PREBUILT void run_any_gemm(const Step& step, const GemmOptions& options) {
  const View &a = step.input(0), &b = step.input(1);
  check_packed_operands(step.operation, step.out(), a, b);
  const GemmProblem problem = gemm_problem(step.operation, step.out(), as_matrices(a),
                                           as_matrices(b), step.optional_input(2), options);
  if (!step.is_idle()) submit_product(step, problem);
}

/// The general checks are out of line, so that a plain product's stay in registers.
QUOIN_PREBUILT void Gemm::run(const Step& step, const Options& options) {
  const View &out = step.out(), &a = step.operands[1], &b = step.operands[2];
  if (step.operands.size() > 3 || a.packing != nullptr || b.packing != nullptr || step.is_dry ||
      !is_plainest_product(out, a, b))
    return run_any_gemm(step, options);
  out.announce_write();
  step.engine.submit(plainest_product(step.operation, out, a, b, options), step, a.type);
}

}  // namespace detail

/// out = activation(alpha * a @ b). `a` and `b` may be packed. For 16-bit operands, `out` may be
/// float.
template <detail::Strided Out, detail::GemmOperand A, detail::GemmOperand B>
void gemm_into(const Out& out, const A& a, const B& b, const GemmOptions& options = {}) {
  detail::apply_into<detail::GemmOf<A>>("gemm_into", options, out, a, b);
}

/// out = activation(alpha * a @ b + beta * c). `c` broadcasts to `out`, and may be `out`.
template <detail::Strided Out, detail::GemmOperand A, detail::GemmOperand B, detail::Strided C>
void gemm_into(const Out& out, const A& a, const B& b, const C& c,
               const GemmOptions& options = {}) {
  detail::apply_into<detail::GemmOf<A>>("gemm_into", options, out, a, b, c);
}

template <detail::GemmOperand A, detail::GemmOperand B>
auto gemm(const A& a, const B& b, const GemmOptions& options = {}) {
  return detail::apply<detail::GemmOf<A>>("gemm", options, a, b);
}

template <detail::GemmOperand A, detail::GemmOperand B, detail::Strided C>
auto gemm(const A& a, const B& b, const C& c, const GemmOptions& options = {}) {
  return detail::apply<detail::GemmOf<A>>("gemm", options, a, b, c);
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

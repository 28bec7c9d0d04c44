// GemmPlan: a product that is checked, and has its kernel built, before there is data for it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "quoin/ops/gemm.hpp"

namespace quoin {
namespace detail {

/// All of an operand that a choice of kernel may rest on.
struct OperandForm {
  explicit OperandForm(const View& view) : layout(view.layout), type(view.type) {
    if (view.blocking != nullptr) blocking = *view.blocking;
  }

  Layout layout;
  ElementType type;
  std::optional<Blocking> blocking;

  /// Returns the operand's origin, once it has proved to be of this form.
  Origin admit(const char* name, const View& view) const {
    constexpr const char* operation = "GemmPlan::run";
    constexpr Index widest_load = 4;
    if (view.type != type)
      refuse(operation, name, " is ", name_of(view.type), ", but the plan is for ", name_of(type));
    if (blocking != (view.blocking != nullptr ? std::optional(*view.blocking) : std::nullopt)) {
      refuse(operation, name, " is not packed as it was for the plan");
    }
    if (view.shape() != layout.shape || view.layout.strides != layout.strides) {
      refuse(operation, name, " is ", view.shape(), " with strides ", view.layout.strides,
             ", but the plan is for ", layout.shape, " with strides ", layout.strides);
    }
    const Index unit = std::max<Index>(widest_load, 16 / bytes_of(type));
    if (view.device != nullptr && (view.layout.offset - layout.offset) % unit != 0) {
      refuse(operation, name, " is at offset ", view.layout.offset, ", but the plan is for ",
             layout.offset, ", or that plus a multiple of ", unit);
    }
    return view.origin();
  }
};

template <class X>
concept TypedMatrix = IsTensor<X> || PackedOperand<X>;

template <class Out, class... X>
constexpr bool gemm_operands() {
  return compiles_with<typed_fault<Gemm, 1, Out, X...>()>();
}

template <class A>
using TensorLike = Tensor<ValueOf<A>, BackendOf<A>>;

template <class Backend>
struct PlannedGemm {
  Backend backend;
  OperandForm out;
  OperandForm a;
  OperandForm b;
  std::optional<OperandForm> c;
  GemmProblem problem;
  PreparedGemm prepared;
};

}  // namespace detail

/// Made by plan_gemm. A cheap handle, which keeps its working memory but none of its operands.
template <class T, class Backend = Cpu>
class GemmPlan {
 public:
  /// Of the result.
  const Shape& shape() const { return planned_->out.layout.shape; }

  /// For people to read.
  std::string kernel() const { return planned_->prepared.kernel; }

  /// As gemm_into, for operands with the shapes and strides that were planned for.
  template <class Out, detail::TypedMatrix A, detail::TypedMatrix B>
  void run(const Tensor<Out, Backend>& out, const A& a, const B& b) const {
    if constexpr (detail::gemm_operands<Tensor<Out, Backend>, A, B>()) run_with(out, a, b, nullptr);
  }

  template <class Out, detail::TypedMatrix A, detail::TypedMatrix B, class C>
  void run(const Tensor<Out, Backend>& out, const A& a, const B& b,
           const Tensor<C, Backend>& c) const {
    const detail::View addend = detail::view_of(c);
    if constexpr (detail::gemm_operands<Tensor<Out, Backend>, A, B, Tensor<C, Backend>>())
      run_with(out, a, b, &addend);
  }

 private:
  friend struct detail::Access;

  explicit GemmPlan(std::shared_ptr<const detail::PlannedGemm<Backend>> planned)
      : planned_(std::move(planned)) {}

  template <class Out, class A, class B>
  void run_with(const Tensor<Out, Backend>& out, const A& a, const B& b,
                const detail::View* c) const {
    using namespace detail;
    static_assert(std::is_same_v<ValueOf<A>, T>, "quoin: the plan is for another element type");
    constexpr const char* operation = "GemmPlan::run";
    const PlannedGemm<Backend>& plan = *planned_;
    if ((c != nullptr) != plan.c.has_value())
      refuse(operation, "the plan was made ", c != nullptr ? "without" : "with", " a c");
    run_pending();
    const View views[] = {operand_of(out), operand_of(a), operand_of(b),
                          c != nullptr ? *c : operand_of(a)};
    const View left = as_matrices(views[1]), right = as_matrices(views[2]);
    if (views[0].device != Memory<Backend>::device(plan.backend))
      refuse(operation, "out and the plan belong to different device contexts");
    GemmProblem problem = plan.problem;
    problem.out.origin = plan.out.admit("out", views[0]);
    problem.a.origin = plan.a.admit("a", left);
    problem.b.origin = plan.b.admit("b", right);
    const Origin addend = c != nullptr ? plan.c->admit("c", *c) : Origin{};
    if (problem.has_c()) problem.c.origin = addend;
    check_packed_operands(operation, views[0], views[1], views[2]);
    check_gemm_memory(operation, views[0], left, right, c);
    views[0].announce_write();
    using Needs = Products<T, typename Appearance<A>::type, typename Appearance<B>::type>;
    if (out.size() > 0)
      submit_product({{operation, views}, engine_of(plan.backend, Needs{})}, problem);
  }

  std::shared_ptr<const detail::PlannedGemm<Backend>> planned_;
};

namespace detail {

template <class Backend, class A, class B>
GemmPlan<ValueOf<A>, Backend> make_plan(const char* operation, const Backend& backend,
                                        const View& out, const A& a, const B& b, const View* c,
                                        const GemmOptions& options) {
  run_pending();
  check_packed_operands(operation, out, operand_of(a), operand_of(b));
  const auto plan = std::make_shared<PlannedGemm<Backend>>(
      PlannedGemm<Backend>{backend,
                           OperandForm(out),
                           OperandForm(as_matrices(operand_of(a))),
                           OperandForm(as_matrices(operand_of(b))),
                           c != nullptr ? std::optional(OperandForm(*c)) : std::nullopt,
                           gemm_problem(operation, out, as_matrices(operand_of(a)),
                                        as_matrices(operand_of(b)), c, options),
                           {}});
  if (plan->a.blocking) plan->problem.a.blocking = &*plan->a.blocking;
  if (plan->b.blocking) plan->problem.b.blocking = &*plan->b.blocking;
  if (out.layout.size() > 0) plan->prepared = prepare(backend, plan->problem, Types<ValueOf<A>>{});
  plan->problem.prepared = plan->prepared.state.get();
  return Access::construct<GemmPlan<ValueOf<A>, Backend>>(plan);
}

template <class A, class B>
GemmPlan<ValueOf<A>, BackendOf<A>> plan_dense_result(const A& a, const B& b, const View* c,
                                                     const GemmOptions& options) {
  // No tensor lies at a negative address, so this result overlaps none.
  Layout layout =
      dense_layout("plan_gemm", product_shape("plan_gemm", as_matrices(operand_of(a)).layout,
                                              as_matrices(operand_of(b)).layout));
  layout.offset = -2 * max_elements;
  const View out{nullptr, layout, operand_of(a).type, operand_of(a).device};
  return make_plan("plan_gemm", a.backend(), out, a, b, c, options);
}

}  // namespace detail

/// Plans gemm(a, b) for a contiguous result. No element is read or written.
template <detail::TypedMatrix A, detail::TypedMatrix B>
auto plan_gemm(const A& a, const B& b, const GemmOptions& options = {}) {
  using namespace detail;
  if constexpr (gemm_operands<TensorLike<A>, A, B>())
    return plan_dense_result(a, b, nullptr, options);
}

template <detail::TypedMatrix A, detail::TypedMatrix B, class C, class BackendC>
auto plan_gemm(const A& a, const B& b, const Tensor<C, BackendC>& c,
               const GemmOptions& options = {}) {
  using namespace detail;
  const View addend = view_of(c);
  if constexpr (gemm_operands<TensorLike<A>, A, B, Tensor<C, BackendC>>())
    return plan_dense_result(a, b, &addend, options);
}

/// Plans gemm_into, for a result with the type and strides of `out`.
template <class Out, class Backend, detail::TypedMatrix A, detail::TypedMatrix B>
auto plan_gemm_into(const Tensor<Out, Backend>& out, const A& a, const B& b,
                    const GemmOptions& options = {}) {
  using namespace detail;
  if constexpr (gemm_operands<Tensor<Out, Backend>, A, B>())
    return make_plan("plan_gemm_into", out.backend(), view_of(out), a, b, nullptr, options);
}

template <class Out, class Backend, detail::TypedMatrix A, detail::TypedMatrix B, class C,
          class BackendC>
auto plan_gemm_into(const Tensor<Out, Backend>& out, const A& a, const B& b,
                    const Tensor<C, BackendC>& c, const GemmOptions& options = {}) {
  using namespace detail;
  const View addend = view_of(c);
  if constexpr (gemm_operands<Tensor<Out, Backend>, A, B, Tensor<C, BackendC>>())
    return make_plan("plan_gemm_into", out.backend(), view_of(out), a, b, &addend, options);
}

}  // namespace quoin

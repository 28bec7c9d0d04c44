// Arithmetic and activations, element by element. Operands broadcast as NumPy's do.
#pragma once

#include "quoin/ops/requirements.hpp"
#include "quoin/problems/elementwise.hpp"

namespace quoin {
namespace detail {

struct Mapping {
  const char* name;
  MapOperation operation;
  Activation activation = Activation::none;
};

QUOIN_PREBUILT Shape common_shape(const char* operation, const Layout& a, const Layout& b) {
  Shape shape;
  for (int back = std::max(a.rank(), b.rank()) - 1; back >= 0; --back) {
    const Index of_a = a.extent_from_end(back);
    const Index of_b = b.extent_from_end(back);
    if (of_a != of_b && of_a != 1 && of_b != 1)
      refuse(operation, a.shape, " and ", b.shape, " do not broadcast");
    shape.push_back(of_a == 1 ? of_b : of_a);
  }
  return shape;
}

QUOIN_PREBUILT MapProblem map_problem(const Mapping& how, const View& out, const View& a,
                                      const View& b) {
  check_result_shape(how.name, out, common_shape(how.name, a.layout, b.layout));
  check_output(how.name, out);
  check_input(how.name, out, "the first operand", a, InPlace::allowed);
  check_input(how.name, out, "the second operand", b, InPlace::allowed);
  Loop<3> loop;
  for (int back = out.layout.rank() - 1; back >= 0; --back) {
    loop.add(out.layout.extent_from_end(back),
             {out.layout.stride_from_end(back), a.layout.stride_from_end(back),
              b.layout.stride_from_end(back)});
  }
  return {how.operation, how.activation, out.origin(),
          a.origin(),    b.origin(),     loop.in_memory_order_of(MapProblem::of_out)};
}

template <class Out, class Backend, class A, class BackendA, class B, class BackendB>
QUOIN_NOINLINE void map_into(const Mapping& how, const Tensor<Out, Backend>& out,
                             const Tensor<A, BackendA>& a, const Tensor<B, BackendB>& b) {
  if constexpr (real_operands<Out, Backend, Tensor<A, BackendA>, Tensor<B, BackendB>>()) {
    const MapProblem problem = map_problem(how, view_of(out), view_of(a), view_of(b));
    submit_call(how.name, out.backend(), problem, Types<Out>{}, view_of(out), view_of(a),
                view_of(b));
  }
}

template <class A, class Backend, class B, class BackendB>
QUOIN_NOINLINE Tensor<Plain<A>, Backend> mapped(const Mapping& how, const Tensor<A, Backend>& a,
                                                const Tensor<B, BackendB>& b) {
  auto out = allocate<Plain<A>>(
      how.name, common_shape(how.name, view_of(a).layout, view_of(b).layout), a.backend());
  map_into(how, out, a, b);
  return out;
}

}  // namespace detail

// Each of these defines `name(operands)` and `name_into(out, operands)`. `out` may be an operand.

#define QUOIN_BINARY_OPERATION(name, ...)                                               \
  template <class A, class Backend, class B, class BackendB>                            \
  Tensor<detail::Plain<A>, Backend> name(const Tensor<A, Backend>& a,                   \
                                         const Tensor<B, BackendB>& b) {                \
    return detail::mapped({#name, __VA_ARGS__}, a, b);                                  \
  }                                                                                     \
  template <class Out, class Backend, class A, class BackendA, class B, class BackendB> \
  void name##_into(const Tensor<Out, Backend>& out, const Tensor<A, BackendA>& a,       \
                   const Tensor<B, BackendB>& b) {                                      \
    detail::map_into({#name "_into", __VA_ARGS__}, out, a, b);                          \
  }

#define QUOIN_ACTIVATION(name)                                                                  \
  template <class T, class Backend>                                                             \
  Tensor<detail::Plain<T>, Backend> name(const Tensor<T, Backend>& x) {                         \
    return detail::mapped({#name, detail::MapOperation::activate, Activation::name}, x, x);     \
  }                                                                                             \
  template <class Out, class Backend, class T, class BackendX>                                  \
  void name##_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x) {             \
    detail::map_into({#name "_into", detail::MapOperation::activate, Activation::name}, out, x, \
                     x);                                                                        \
  }

QUOIN_BINARY_OPERATION(add, detail::MapOperation::add)
QUOIN_BINARY_OPERATION(subtract, detail::MapOperation::subtract)
QUOIN_BINARY_OPERATION(multiply, detail::MapOperation::multiply)
QUOIN_BINARY_OPERATION(divide, detail::MapOperation::divide)
/// silu(a) * b
QUOIN_BINARY_OPERATION(swiglu, detail::MapOperation::gate, Activation::silu)

QUOIN_ACTIVATION(relu)
QUOIN_ACTIVATION(gelu)
QUOIN_ACTIVATION(gelu_tanh)
QUOIN_ACTIVATION(silu)

#undef QUOIN_BINARY_OPERATION
#undef QUOIN_ACTIVATION

}  // namespace quoin

// routed_linear: each token's product with each of the experts that were chosen for it.
#pragma once

#include <numeric>

#include "quoin/core/factories.hpp"
#include "quoin/ops/gather.hpp"
#include "quoin/ops/linear.hpp"

namespace quoin {
namespace detail {

/// The rows of a result, in the order of their experts.
struct Routes {
  std::vector<Index> starts;   ///< Of each expert's, and then their end.
  std::vector<Index> sources;  ///< The row of x for each.
  std::vector<Index> places;   ///< Where each row of the result is among them.
};

QUOIN_PREBUILT Routes routes_of(const char* operation, const std::vector<Index>& choices,
                                Index experts, Index repeats) {
  Routes routes{std::vector<Index>(to_size(experts + 1)), choices, choices};
  const auto start_of = [&](Index choice) -> Index& {
    return routes.starts[to_size(choice < 0 ? choice + experts : choice)];
  };
  for (const Index choice : choices) {
    if (choice < -experts || choice >= experts) refuse(operation, bad_index(choice, experts));
    ++start_of(choice);
  }
  std::partial_sum(routes.starts.begin(), routes.starts.end(), routes.starts.begin());
  for (Index row = std::ssize(choices) - 1; row >= 0; --row) {
    routes.places[to_size(row)] = --start_of(choices[to_size(row)]);
    routes.sources[to_size(routes.places[to_size(row)])] = row / repeats;
  }
  return routes;
}

/// On the host, where the choices can be read: one product for each expert that has rows.
template <class Out, class T, class Backend, class W>
void route_on_host(const LinearOperands& given, const Tensor<Out, Backend>& out,
                   const Tensor<const T, Backend>& x, const W& experts,
                   const std::vector<Index>& choices) {
  const Shape& shape = out.shape();
  const Index rows = shape[0] * shape[1];
  const Routes routes =
      routes_of(given.operation, choices, experts.shape()[0], x.rank() == 2 ? shape[1] : 1);
  const auto inputs =
      gather(x.contiguous().reshape({x.rank() == 2 ? shape[0] : rows, x.shape()[-1]}),
             tensor<Index>({rows}, routes.sources, x.backend()));
  const auto results = allocate<Out>(given.operation, {rows, shape[2]}, x.backend());
  for (Index expert = 0; expert < experts.shape()[0]; ++expert) {
    const Index begin = routes.starts[to_size(expert)];
    const Index end = routes.starts[to_size(expert + 1)];
    if (begin < end)
      run_linear(given.operation, results.slice(0, begin, end), inputs.slice(0, begin, end),
                 experts.select(0, expert), given.options);
  }
  gather_into(out, results, tensor<Index>({shape[0], shape[1]}, routes.places, x.backend()));
}

template <class Out, class Backend, class X, class W, class Choices>
void run_routed(const char* operation, const Tensor<Out, Backend>& out, const X& x,
                const W& experts, const Choices& given_choices, const LinearOptions& options) {
  using T = ValueOf<X>;
  static_assert(!PackedOperand<W>, "quoin: the experts are a Tensor or a QuantizedMatrix");
  if constexpr (IsQuantized<W> && OneOf<T, double>) {
    run_routed(operation, out, x, dequantize<T>(experts), given_choices, options);
  } else if constexpr (real_elements<T>() && linear_operands<Out, Backend, X, W>() &&
                       one_backend<Backend, BackendOf<Choices>>() &&
                       index_elements<ValueOf<Choices>>()) {
    const auto choices = given_choices.template as<Index>().contiguous();
    const View picks = view_of(choices);
    run_around({operation, weight_of(experts), options, nullptr, &picks}, out, x,
               [&](const LinearOperands& given, const Tensor<Out, Backend>& to,
                   const Tensor<const T, Backend>& from) {
                 if (picks.device == nullptr)
                   return route_on_host(given, to, from, experts, choices.to_vector());
                 if (try_linear(given, to.backend(), view_of(to), view_of(from))) return;
                 const auto dense = allocate<Out>(operation, to.shape(), to.backend());
                 try_linear(given, to.backend(), view_of(dense),
                            view_of(with_aligned_rows(operation, from)));
                 to.copy_from(dense);
               });
  }
}

}  // namespace detail

template <detail::IsTensor Out, detail::LinearInput X, detail::AnyWeight W,
          detail::IsTensor Choices>
void routed_linear_into(const Out& out, const X& x, const W& experts, const Choices& choices,
                        const LinearOptions& options = {}) {
  detail::run_routed("routed_linear_into", out, x, experts, choices, options);
}

/// x is [tokens, in] or [tokens, k, in], the experts [experts, out, in], and the choices
/// [tokens, k]. The result is [tokens, k, out].
template <detail::LinearInput X, detail::AnyWeight W, detail::IsTensor Choices>
detail::TensorLike<X> routed_linear(const X& x, const W& experts, const Choices& choices,
                                    const LinearOptions& options = {}) {
  const detail::View picks = detail::view_of(choices);
  auto out = detail::new_linear(
      {"routed_linear", detail::weight_of(experts), options, nullptr, &picks}, x);
  detail::run_routed("routed_linear", out, x, experts, choices, options);
  return out;
}

}  // namespace quoin

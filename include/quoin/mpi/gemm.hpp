// gemm of distributed matrices, by SUMMA: for each panel of k, the part of `a` goes along the rows
// of the grid and that of b down its columns, and each rank adds their product to its own blocks.
#pragma once

#include <iomanip>

#include "quoin/mpi/matrix.hpp"
#include "quoin/mpi/panels.hpp"

namespace quoin {
namespace detail::ranks {

/// Calls `multiply(panel of a, panel of b, whether first, whether last)` for each panel.
template <class T, class Backend, class Multiply>
void for_each_panel(const GridState& grid, const Tensor<const T, Backend>& a,
                    const Tensor<const T, Backend>& b, Index k, Index block,
                    const Multiply& multiply) {
  using Ring = PanelRing<T, Backend>;
  const std::vector<Runs> panels = plan_panels(k, block, grid.column.size(), grid.row.size());
  Ring left(*grid.team, grid.row, a, 1, block, panels);
  Ring right(*grid.team, grid.column, b, 0, block, panels);
  std::size_t packed = 0;
  std::size_t sent = 0;
  for (std::size_t step = 0; step < panels.size(); ++step) {
    for (; packed < std::min(step + Ring::length, panels.size()); ++packed) {
      left.pack(packed);
      right.pack(packed);
    }
    // On a device the newest panel waits for the last product, and the host must not wait with it.
    while (sent < packed) {
      if (left.can_send(sent) && right.can_send(sent)) {
        left.send(sent);
        right.send(sent++);
      } else if (sent == step + Ring::length - 1) {
        break;
      } else {
        left.poll();
        right.poll();
        std::this_thread::yield();
      }
    }
    left.poll();
    right.poll();
    const auto from_a = left.receive(step);
    multiply(from_a, right.receive(step), step == 0, step + 1 == panels.size());
  }
}

template <class Out, class A, class B, class C, class Backend>
QUOIN_NOINLINE void summa(const Tensor<Out, Backend>& out, const mpi::Matrix<A, Backend>& a,
                          const mpi::Matrix<B, Backend>& b, const mpi::Matrix<C, Backend>* c,
                          const GemmOptions& options) {
  const auto begin = [&](const auto& to, const auto& left, const auto& right,
                         const GemmOptions& how) {
    c != nullptr ? gemm_into(to, left, right, c->local(), how) : gemm_into(to, left, right, how);
  };
  const GridState& grid = state_of(a.grid());
  const Index k = a.shape()[1];
  if (k == 0 || grid.team->size() == 1) return begin(out, a.local(), b.local(), options);
  // A 16-bit result is rounded once, by the last product.
  Tensor<Wide<A>, Backend> sums;
  if constexpr (Narrow<Out>) {
    sums = allocate<Wide<A>>("gemm", out.shape(), out.backend());
  } else {
    sums = out;
  }
  for_each_panel<Plain<A>, Backend>(
      grid, a.local(), b.local(), k, a.block(),
      [&](const auto& left, const auto& right, bool is_first, bool is_last) {
        GemmOptions how = options;
        if (!is_last) how.activation = Activation::none;
        if (is_first) return is_last ? begin(out, left, right, how) : begin(sums, left, right, how);
        how.beta = 1;
        is_last ? gemm_into(out, left, right, sums, how) : gemm_into(sums, left, right, sums, how);
      });
}

/// Checks an operand, or the result, against `a`. Returns the words for it.
template <class T, class A, class Backend>
std::string check_beside(const char* operation, const mpi::Matrix<A, Backend>& a, const char* name,
                         const mpi::Matrix<T, Backend>& x) {
  std::string words = check_matrix(operation, name, x);
  if (state_of(x.grid()).team != state_of(a.grid()).team)
    refuse(operation, "a and ", name, " are on grids of different communicators");
  if (x.block() != a.block() || x.grid().rows() != a.grid().rows())
    refuse(operation, "a is", described(a.grid(), a.block()), ", but ", name, " is",
           described(x.grid(), x.block()));
  if (view_of(x.local()).device != view_of(a.local()).device)
    refuse(operation, "a and ", name, " belong to different device contexts; move one with to()");
  return words;
}

template <class Out, class A, class B, class C, class Backend>
QUOIN_NOINLINE void agree_on_product(const char* operation, const mpi::Matrix<Out, Backend>* out,
                                     const mpi::Matrix<A, Backend>& a,
                                     const mpi::Matrix<B, Backend>& b,
                                     const mpi::Matrix<C, Backend>* c, const GemmOptions& options) {
  state_of(a.grid()).team->agree(operation, [&] {
    std::string words = check_matrix(operation, "a", a);
    words += " times " + check_beside(operation, a, "b", b);
    if (a.shape()[1] != b.shape()[0])
      refuse(operation, "a is ", a.shape(), " and b is ", b.shape(), ", so their k differs");
    const auto check_result = [&](const char* name, const auto& x) {
      words += message(", ", name, " ", check_beside(operation, a, name, x));
      if (const Shape due{a.shape()[0], b.shape()[1]}; x.shape() != due)
        refuse(operation, a.shape(), " times ", b.shape(), " gives ", due, ", but ", name, " is ",
               x.shape());
    };
    if (c != nullptr) {
      check_result("c", *c);
      if (options.beta != 0) check_sendable(view_of(c->local()));
    }
    if (out != nullptr) {
      check_result("out", *out);
      const View result = view_of(out->local());
      check_output(operation, result);
      check_input(operation, result, "a", view_of(a.local()));
      check_input(operation, result, "b", view_of(b.local()));
      if (c != nullptr) check_input(operation, result, "c", view_of(c->local()), InPlace::allowed);
    }
    check_sendable(view_of(a.local()));
    check_sendable(view_of(b.local()));
    // An empty product has the options checked, by the rules of any other.
    const auto none = allocate<Plain<A>>(operation, {0, 0}, a.local().backend());
    c != nullptr ? gemm(none, none, none, options) : gemm(none, none, options);
    const auto number = [](Scalar x) { return std::complex(x.real(), x.imag()); };
    return message(words, std::setprecision(17), ", alpha ", number(options.alpha), ", beta ",
                   number(options.beta), ", activation ", static_cast<int>(options.activation),
                   options.conjugate_a ? ", conjugate_a" : "",
                   options.conjugate_b ? ", conjugate_b" : "");
  });
}

template <class A, class B, class C, class Backend>
mpi::Matrix<Plain<A>, Backend> new_product(const mpi::Matrix<A, Backend>& a,
                                           const mpi::Matrix<B, Backend>& b,
                                           const mpi::Matrix<C, Backend>* c,
                                           const GemmOptions& options) {
  agree_on_product<Plain<A>, A, B, C, Backend>("gemm", nullptr, a, b, c, options);
  return or_end_job("gemm", [&] {
    const auto out = allocate<Plain<A>>("gemm", {a.local().shape()[0], b.local().shape()[1]},
                                        a.local().backend());
    summa(out, a, b, c, options);
    return mpi::Matrix<Plain<A>, Backend>(out, {a.shape()[0], b.shape()[1]}, a.grid(), a.block());
  });
}

template <class Out, class A, class B, class C, class Backend>
void product_into(const mpi::Matrix<Out, Backend>& out, const mpi::Matrix<A, Backend>& a,
                  const mpi::Matrix<B, Backend>& b, const mpi::Matrix<C, Backend>* c,
                  const GemmOptions& options) {
  agree_on_product("gemm_into", &out, a, b, c, options);
  or_end_job("gemm_into", [&] { summa(out.local(), a, b, c, options); });
}

template <class Out, class A, class B, class C>
constexpr bool gemm_elements() {
  return compiles_with<typed_fault<Gemm, 1, Tensor<Out>, Tensor<A>, Tensor<B>, Tensor<C>>()>();
}

}  // namespace detail::ranks

namespace mpi {

/// activation(alpha * a @ b). All the matrices of a product have one grid and one block.
template <class A, class B, class Backend>
Matrix<detail::Plain<A>, Backend> gemm(const Matrix<A, Backend>& a, const Matrix<B, Backend>& b,
                                       const GemmOptions& options = {}) {
  if constexpr (detail::ranks::gemm_elements<detail::Plain<A>, A, B, A>())
    return detail::ranks::new_product<A, B, A, Backend>(a, b, nullptr, options);
}

/// activation(alpha * a @ b + beta * c)
template <class A, class B, class C, class Backend>
Matrix<detail::Plain<A>, Backend> gemm(const Matrix<A, Backend>& a, const Matrix<B, Backend>& b,
                                       const Matrix<C, Backend>& c,
                                       const GemmOptions& options = {}) {
  if constexpr (detail::ranks::gemm_elements<detail::Plain<A>, A, B, C>())
    return detail::ranks::new_product(a, b, &c, options);
}

/// For 16-bit operands, `out` may be float.
template <class Out, class A, class B, class Backend>
void gemm_into(const Matrix<Out, Backend>& out, const Matrix<A, Backend>& a,
               const Matrix<B, Backend>& b, const GemmOptions& options = {}) {
  if constexpr (detail::ranks::gemm_elements<Out, A, B, A>())
    detail::ranks::product_into<Out, A, B, A, Backend>(out, a, b, nullptr, options);
}

/// `c` may be `out`.
template <class Out, class A, class B, class C, class Backend>
void gemm_into(const Matrix<Out, Backend>& out, const Matrix<A, Backend>& a,
               const Matrix<B, Backend>& b, const Matrix<C, Backend>& c,
               const GemmOptions& options = {}) {
  if constexpr (detail::ranks::gemm_elements<Out, A, B, C>())
    detail::ranks::product_into(out, a, b, &c, options);
}

}  // namespace mpi
}  // namespace quoin

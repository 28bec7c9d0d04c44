// rotary_embedding: turns pairs of values in each head by an angle that follows the position.
#pragma once

#include "quoin/ops/rotary_problem.hpp"

namespace quoin {
namespace detail {

/// The operands that give the angles, with the types that the compile-time checks need.
template <class Table, class... Backends>
struct Angles {
  RotarySources sources;
};

template <class P>
constexpr void require_int64_positions() {
  static_assert(element_type_of<P>() == ElementType::int64,
                "quoin: positions must be int64; convert with as<std::int64_t>()");
}

template <class P, class BackendP>
Angles<void, BackendP> angles_from(const Tensor<P, BackendP>& positions) {
  require_int64_positions<P>();
  return {{view_of(positions), {}, {}}};
}

template <class C, class BackendC, class S, class BackendS>
Angles<C, BackendC, BackendS> angles_from(const Tensor<C, BackendC>& cos,
                                          const Tensor<S, BackendS>& sin) {
  one_element_type<C, S>();
  return {{{}, view_of(cos), view_of(sin)}};
}

template <class C, class BackendC, class S, class BackendS, class P, class BackendP>
Angles<C, BackendC, BackendS, BackendP> angles_from(const Tensor<C, BackendC>& cos,
                                                    const Tensor<S, BackendS>& sin,
                                                    const Tensor<P, BackendP>& positions) {
  one_element_type<C, S>();
  require_int64_positions<P>();
  return {{view_of(positions), view_of(cos), view_of(sin)}};
}

template <class Out, class Backend, class T, class BackendX, class Given, class... Backends>
QUOIN_NOINLINE void run_rotary(const char* operation, const Tensor<Out, Backend>& out,
                               const Tensor<T, BackendX>& x,
                               const Angles<Given, Backends...>& angles,
                               const RotaryOptions& options) {
  using Table = std::conditional_t<std::is_void_v<Given>, Wide<T>, Plain<Given>>;
  if constexpr (one_backend<Backend, BackendX, Backends...>() && real_elements<T>() &&
                writable<Out>() && one_element_type<T, Out>() && same_or_wide<T, Table>()) {
    const RotaryProblem problem =
        rotary_problem(operation, view_of(out), view_of(x), angles.sources, options);
    const auto& [positions, cos, sin] = angles.sources;
    submit_call(operation, out.backend(), problem, Types<Out>{}, view_of(out), view_of(x),
                positions.value_or(view_of(x)), cos.value_or(view_of(x)), sin.value_or(view_of(x)));
  }
}

template <class T, class Backend, class Source>
QUOIN_NOINLINE Tensor<Plain<T>, Backend> new_rotary(const Tensor<T, Backend>& x,
                                                    const Source& angles,
                                                    const RotaryOptions& options) {
  auto out = allocate<Plain<T>>("rotary_embedding", x.shape(), x.backend());
  run_rotary("rotary_embedding", out, x, angles, options);
  return out;
}

}  // namespace detail

/// Positions are `options.offset` plus the index along the sequence axis.
template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> rotary_embedding(const Tensor<T, Backend>& x,
                                                   const RotaryOptions& options = {}) {
  return detail::new_rotary(x, detail::Angles<void>{}, options);
}

/// `positions` is int64, [S] or [B, S].
template <class T, class Backend, class P, class BackendP>
Tensor<detail::Plain<T>, Backend> rotary_embedding(const Tensor<T, Backend>& x,
                                                   const Tensor<P, BackendP>& positions,
                                                   const RotaryOptions& options = {}) {
  return detail::new_rotary(x, detail::angles_from(positions), options);
}

/// The tables are [S, dims / 2] or [B, S, dims / 2], and may be float for a 16-bit `x`.
template <class T, class Backend, class C, class BackendC, class S, class BackendS>
Tensor<detail::Plain<T>, Backend> rotary_embedding(const Tensor<T, Backend>& x,
                                                   const Tensor<C, BackendC>& cos,
                                                   const Tensor<S, BackendS>& sin,
                                                   const RotaryOptions& options = {}) {
  return detail::new_rotary(x, detail::angles_from(cos, sin), options);
}

/// The tables are [P, dims / 2], looked up by position. A position outside them throws: on a
/// device, at the next wait or read.
template <class T, class Backend, class C, class BackendC, class S, class BackendS, class P,
          class BackendP>
Tensor<detail::Plain<T>, Backend> rotary_embedding(const Tensor<T, Backend>& x,
                                                   const Tensor<C, BackendC>& cos,
                                                   const Tensor<S, BackendS>& sin,
                                                   const Tensor<P, BackendP>& positions,
                                                   const RotaryOptions& options = {}) {
  return detail::new_rotary(x, detail::angles_from(cos, sin, positions), options);
}

/// In each of these four, `out` may be `x`.
template <class Out, class Backend, class T, class BackendX>
void rotary_embedding_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                           const RotaryOptions& options = {}) {
  detail::run_rotary("rotary_embedding_into", out, x, detail::Angles<void>{}, options);
}

template <class Out, class Backend, class T, class BackendX, class P, class BackendP>
void rotary_embedding_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                           const Tensor<P, BackendP>& positions,
                           const RotaryOptions& options = {}) {
  detail::run_rotary("rotary_embedding_into", out, x, detail::angles_from(positions), options);
}

template <class Out, class Backend, class T, class BackendX, class C, class BackendC, class S,
          class BackendS>
void rotary_embedding_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                           const Tensor<C, BackendC>& cos, const Tensor<S, BackendS>& sin,
                           const RotaryOptions& options = {}) {
  detail::run_rotary("rotary_embedding_into", out, x, detail::angles_from(cos, sin), options);
}

template <class Out, class Backend, class T, class BackendX, class C, class BackendC, class S,
          class BackendS, class P, class BackendP>
void rotary_embedding_into(const Tensor<Out, Backend>& out, const Tensor<T, BackendX>& x,
                           const Tensor<C, BackendC>& cos, const Tensor<S, BackendS>& sin,
                           const Tensor<P, BackendP>& positions,
                           const RotaryOptions& options = {}) {
  detail::run_rotary("rotary_embedding_into", out, x, detail::angles_from(cos, sin, positions),
                     options);
}

template <class T, class Backend>
auto Tensor<T, Backend>::rotary_embedding(const RotaryOptions& options) const
    -> Tensor<Value, Backend> {
  return quoin::rotary_embedding(*this, options);
}

template <class T, class Backend>
template <class P, class BackendP>
auto Tensor<T, Backend>::rotary_embedding(const Tensor<P, BackendP>& positions,
                                          const RotaryOptions& options) const
    -> Tensor<Value, Backend> {
  return quoin::rotary_embedding(*this, positions, options);
}

template <class T, class Backend>
template <class C, class BackendC, class S, class BackendS>
auto Tensor<T, Backend>::rotary_embedding(const Tensor<C, BackendC>& cos,
                                          const Tensor<S, BackendS>& sin,
                                          const RotaryOptions& options) const
    -> Tensor<Value, Backend> {
  return quoin::rotary_embedding(*this, cos, sin, options);
}

template <class T, class Backend>
template <class C, class BackendC, class S, class BackendS, class P, class BackendP>
auto Tensor<T, Backend>::rotary_embedding(const Tensor<C, BackendC>& cos,
                                          const Tensor<S, BackendS>& sin,
                                          const Tensor<P, BackendP>& positions,
                                          const RotaryOptions& options) const
    -> Tensor<Value, Backend> {
  return quoin::rotary_embedding(*this, cos, sin, positions, options);
}

}  // namespace quoin

// rotary_embedding: turns pairs of values in each head by an angle that follows the position.
#pragma once

#include "quoin/ops/rotary_problem.hpp"

namespace quoin {
namespace detail {

/// Inputs: x, then maybe cos and sin, and then maybe positions.
struct Rotary : LikeInput {
  static constexpr NameId id = id_of("rotary_embedding");
  using Options = RotaryOptions;
  static constexpr Signature signature{
      Domain::real, {Gives::main}, {Role::main, Role::wide, Role::twin, Role::position}};
  template <class T, class...>
  using Needs = Runs<RotaryProblem, T>;

  static void run(const Step& step, const Options& options);
};

struct RotaryByPositions : Rotary {
  static constexpr Signature signature{Domain::real, {Gives::main}, {Role::main, Role::position}};
};

QUOIN_PREBUILT void Rotary::run(const Step& step, const Options& options) {
  const std::span<const View> in = step.inputs();
  RotarySources sources;
  if (in.size() % 2 == 0) sources.positions.emplace(in.back());
  if (in.size() > 2) {
    sources.cos.emplace(in[1]);
    sources.sin.emplace(in[2]);
  }
  const RotaryProblem problem = rotary_problem(step.operation, step.out(), in[0], sources, options);
  if (!step.is_idle()) step.engine.submit(problem, step, in[0].type);
}

}  // namespace detail

// In each `_into` form, `out` may be `x`.

/// Positions are `options.offset` plus the index along the sequence axis.
QUOIN_UNARY_OPERATION(rotary_embedding, Rotary, RotaryOptions)

/// `positions` is int64, [S] or [B, S].
QUOIN_BINARY_OPERATION(rotary_embedding, RotaryByPositions, RotaryOptions, x, positions)

/// The tables are [S, dims / 2] or [B, S, dims / 2], and may be float for a 16-bit `x`.
QUOIN_TERNARY_OPERATION(rotary_embedding, Rotary, RotaryOptions, x, cos, sin)

/// The tables are [P, dims / 2], looked up by position. A position outside them throws: on a
/// device, at the next wait or read.
template <detail::Strided X, detail::Strided C, detail::Strided S, detail::Strided P>
auto rotary_embedding(const X& x, const C& cos, const S& sin, const P& positions,
                      const RotaryOptions& options = {}) {
  return detail::apply<detail::Rotary>("rotary_embedding", options, x, cos, sin, positions);
}

template <detail::Strided Out, detail::Strided X, detail::Strided C, detail::Strided S,
          detail::Strided P>
void rotary_embedding_into(const Out& out, const X& x, const C& cos, const S& sin,
                           const P& positions, const RotaryOptions& options = {}) {
  detail::apply_into<detail::Rotary>("rotary_embedding_into", options, out, x, cos, sin, positions);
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

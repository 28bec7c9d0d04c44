// attention: softmax(scale * q @ k' + mask) @ v for each head, without storing the scores.
#pragma once

#include <cmath>

#include "quoin/ops/requirements.hpp"
#include "quoin/problems/attention.hpp"

namespace quoin {
namespace detail {

QUOIN_PREBUILT Shape attention_shape(const char* operation, const Shape& q, const Shape& k,
                                     const Shape& v) {
  const auto fail = [&](const char* cause) {
    refuse(operation, "q is ", q, ", k is ", k, " and v is ", v, ", but ", cause);
  };
  if (q.rank() != 4 || k.rank() != 4 || v.rank() != 4)
    fail("each must be [batch, heads, sequence, head size]");
  if (k[0] != q[0] || v[0] != q[0]) fail("their batches must be equal");
  if (k[1] != v[1] || k[2] != v[2]) fail("k and v must have the same heads and sequence");
  if (k[1] == 0 ? q[1] != 0 : q[1] % k[1] != 0)
    fail("the heads of q must be a multiple of those of k");
  if (q[3] != k[3]) fail("q and k must have the same head size");
  return {q[0], q[1], q[2], v[3]};
}

inline HeadOperand head_operand(const View& view) {
  const Layout& x = view.layout;
  return {view.memory,
          {x.offset, x.stride_from_end(3), x.stride_from_end(2), x.stride_from_end(1),
           x.stride_from_end(0)}};
}

QUOIN_PREBUILT AttentionProblem attention_problem(const char* operation, const View& out,
                                                  const View& q, const View& k, const View& v,
                                                  const View* mask,
                                                  const AttentionOptions& options) {
  const Shape shape = attention_shape(operation, q.shape(), k.shape(), v.shape());
  const Index queries = shape[2];
  const Index keys = k.shape()[2];
  const Index depth = q.shape()[3];
  const double scale =
      options.scale.value_or(1 / std::sqrt(static_cast<double>(std::max<Index>(depth, 1))));
  if (!is_finite(scale)) refuse(operation, "scale ", scale, " must be finite");
  if (!(options.softcap >= 0) || !is_finite(options.softcap))
    refuse(operation, "softcap ", options.softcap, " must be finite and not negative");
  if (options.query_offset && !options.causal)
    refuse(operation, "query_offset was given, but causal is false");
  if (options.window < 0) refuse(operation, "window ", options.window, " must not be negative");
  if (options.window > 0 && !options.causal)
    refuse(operation, "window was given, but causal is false");
  // In this order, nothing overflows.
  const Index offset = std::max(options.query_offset.value_or(keys - queries), -queries);
  const Index window_offset = options.window == 0 ? -queries
                              : offset < 0 ? offset - std::min(options.window, offset + queries)
                                           : std::clamp(offset - options.window, -queries, keys);
  check_result_shape(operation, out, shape);
  check_output(operation, out);
  check_input(operation, out, "q", q);
  check_input(operation, out, "k", k);
  check_input(operation, out, "v", v);
  if (mask != nullptr) {
    const Shape scores{shape[0], shape[1], queries, keys};
    if (!broadcasts_to(mask->layout, scores))
      refuse(operation, "the mask, ", mask->shape(), ", does not broadcast to the scores, ",
             scores);
    check_input(operation, out, "the mask", *mask);
  }
  return {q.type,
          shape[0],
          shape[1],
          shape[1] / std::max<Index>(k.shape()[1], 1),
          queries,
          keys,
          depth,
          shape[3],
          options.causal ? std::min(offset, keys) : keys,
          scale,
          options.softcap,
          mask == nullptr                      ? MaskKind::none
          : mask->type == ElementType::boolean ? MaskKind::boolean
                                               : MaskKind::additive,
          head_operand(out),
          head_operand(q),
          head_operand(k),
          head_operand(v),
          mask != nullptr ? head_operand(*mask) : HeadOperand{},
          window_offset};
}

/// Inputs: q, k, v, and maybe a mask.
struct Attention {
  static constexpr NameId id = id_of("attention");
  using Options = AttentionOptions;
  static constexpr Signature signature{
      Domain::real, {Gives::main}, {Role::main, Role::main, Role::main, Role::mask}};
  template <class T, class...>
  using Needs = Runs<AttentionProblem, T>;

  static Layout result(const char* called, const Options& /*options*/, std::span<const View> in) {
    return dense_layout(called,
                        attention_shape(called, in[0].shape(), in[1].shape(), in[2].shape()));
  }
  static void run(const Step& step, const Options& options) {
    const AttentionProblem problem =
        attention_problem(step.operation, step.out(), step.input(0), step.input(1), step.input(2),
                          step.optional_input(3), options);
    if (!step.is_idle()) step.engine.submit(problem, step, problem.type);
  }
};

}  // namespace detail

/// The axes are [batch, heads, sequence, head size]. Neighbouring heads of q may share one of k and
/// v.
QUOIN_TERNARY_OPERATION(attention, Attention, AttentionOptions, q, k, v)

/// The mask broadcasts to [batch, heads, queries, keys]. A bool one says which keys are seen; any
/// other is added to the scores. A query that sees no key gives zeros.
template <detail::Strided Q, detail::Strided K, detail::Strided V, detail::Strided Mask>
auto attention(const Q& q, const K& k, const V& v, const Mask& mask,
               const AttentionOptions& options = {}) {
  return detail::apply<detail::Attention>("attention", options, q, k, v, mask);
}

template <detail::Strided Out, detail::Strided Q, detail::Strided K, detail::Strided V,
          detail::Strided Mask>
void attention_into(const Out& out, const Q& q, const K& k, const V& v, const Mask& mask,
                    const AttentionOptions& options = {}) {
  detail::apply_into<detail::Attention>("attention_into", options, out, q, k, v, mask);
}

}  // namespace quoin

// What bare numbers mean in the place of an operation's options: what they do in NumPy, or else an
// error. Left to C++, those of a braced list would fill one option each.
#pragma once

#include "quoin/ops/attention.hpp"
#include "quoin/ops/conv.hpp"
#include "quoin/ops/layer_norm.hpp"
#include "quoin/ops/pad.hpp"
#include "quoin/ops/pool.hpp"
#include "quoin/ops/rearrange.hpp"
#include "quoin/ops/rotary.hpp"
#include "quoin/ops/rows.hpp"
#include "quoin/ops/scatter.hpp"
#include "quoin/ops/sort.hpp"

namespace quoin {
namespace detail {

template <class... X>
using Last = typename decltype((std::type_identity<X>{}, ...))::type;

template <class... X>
concept TensorsThenInteger = sizeof...(X) > 1 && BareInteger<Last<X...>> &&
                             (int{!Strided<X>} + ...) == 1;

template <class Options, Strided X>
const X& in_full(const X& x) {
  return x;
}

template <class Options, BareInteger X>
Options in_full(X first_option) {
  return {Shape(first_option)[0]};
}

/// NumPy reads one number as every width, and {{1, 1}, {2, 2}} as the two widths of each axis.
struct BareWidths {
  BareWidths(const BareIntegers<1>& all);
  BareWidths(const BareIntegers<1>& first, const BareIntegers<1>& second);
};

/// PyTorch has the scale after is_causal, where AttentionOptions has query_offset.
struct BareFlagAndScale {
  template <Real Scale>
  BareFlagAndScale(Flag causal, Scale scale);
};

}  // namespace detail

/// An integer is the first option: sum(x, 1), softmax(x, -1), max_pool(x, 2).
#define QUOIN_TAKES_INTEGER(name, Options)  \
  template <class... X>                     \
  requires detail::TensorsThenInteger<X...> \
  auto name(const X&... x) { return quoin::name(detail::in_full<Options>(x)...); }

#define QUOIN_BOTH_TAKE_INTEGER(name, Options) \
  QUOIN_TAKES_INTEGER(name, Options)           \
  QUOIN_TAKES_INTEGER(name##_into, Options)

/// So is a list of them: sum(x, {0, 1}). The options cannot take it, since their second is a Flag.
#define QUOIN_BOTH_TAKE_AXES(name, Options)                                           \
  QUOIN_BOTH_TAKE_INTEGER(name, Options)                                              \
  template <detail::Strided X>                                                        \
  auto name(const X& x, const detail::BareIntegers<2>& axes) {                        \
    return quoin::name(x, Options{axes.values});                                      \
  }                                                                                   \
  template <detail::Strided Out, detail::Strided X>                                   \
  void name##_into(const Out& out, const X& x, const detail::BareIntegers<2>& axes) { \
    quoin::name##_into(out, x, Options{axes.values});                                 \
  }

QUOIN_BOTH_TAKE_AXES(sum, ReduceOptions)
QUOIN_BOTH_TAKE_AXES(mean, ReduceOptions)
QUOIN_BOTH_TAKE_AXES(prod, ReduceOptions)
QUOIN_BOTH_TAKE_AXES(amax, ReduceOptions)
QUOIN_BOTH_TAKE_AXES(amin, ReduceOptions)
QUOIN_BOTH_TAKE_AXES(any_of, ReduceOptions)
QUOIN_BOTH_TAKE_AXES(all_of, ReduceOptions)
QUOIN_BOTH_TAKE_AXES(logsumexp, ReduceOptions)
QUOIN_BOTH_TAKE_AXES(variance, VarianceOptions)
QUOIN_BOTH_TAKE_AXES(l2norm, NormOptions)
QUOIN_BOTH_TAKE_INTEGER(l2_normalize, NormalizeOptions)
QUOIN_BOTH_TAKE_INTEGER(softmax, SoftmaxOptions)
QUOIN_BOTH_TAKE_INTEGER(log_softmax, SoftmaxOptions)
QUOIN_BOTH_TAKE_INTEGER(argmax, ArgmaxOptions)
QUOIN_BOTH_TAKE_INTEGER(argmin, ArgmaxOptions)
QUOIN_BOTH_TAKE_INTEGER(cumsum, CumsumOptions)
QUOIN_BOTH_TAKE_INTEGER(sort, SortOptions)
QUOIN_BOTH_TAKE_INTEGER(gather, GatherOptions)
QUOIN_BOTH_TAKE_INTEGER(take_along_axis, TakeOptions)
QUOIN_BOTH_TAKE_INTEGER(max_pool, MaxPoolOptions)
QUOIN_BOTH_TAKE_INTEGER(average_pool, AveragePoolOptions)
QUOIN_TAKES_INTEGER(scatter_into, ScatterOptions)

#undef QUOIN_BOTH_TAKE_AXES
#undef QUOIN_BOTH_TAKE_INTEGER
#undef QUOIN_TAKES_INTEGER

template <detail::Strided X, detail::BareInteger Axis>
auto top_k(const X& x, std::int64_t k, Axis axis) {
  return quoin::top_k(x, k, detail::in_full<TopKOptions>(axis));
}

template <detail::Strided Values, detail::Strided Indices, detail::Strided X,
          detail::BareInteger Axis>
void top_k_into(const Values& values, const Indices& indices, const X& x, std::int64_t k,
                Axis axis) {
  quoin::top_k_into(values, indices, x, k, detail::in_full<TopKOptions>(axis));
}

// A call that is ambiguous with one of these needs its options named, as in
// max_pool(x, {.window = {2, 3}}). They are constrained just as the true functions are, so that
// neither wins the tie.

// clang-format off
#define QUOIN_REFUSES(name, Bare)                                                                  \
  template <detail::Strided A>                                                                     \
  void name(const A&, const Bare&) = delete;                                                       \
  template <detail::Strided A, detail::Strided B>                                                  \
  void name(const A&, const B&, const Bare&) = delete;                                             \
  template <detail::Strided A, detail::Strided B, detail::Strided C>                               \
  void name(const A&, const B&, const C&, const Bare&) = delete;                                   \
  template <detail::Strided A, detail::Strided B, detail::Strided C, detail::Strided D>            \
  void name(const A&, const B&, const C&, const D&, const Bare&) = delete;                         \
  template <detail::Strided A, detail::Strided B, detail::Strided C, detail::Strided D,            \
            detail::Strided E>                                                                     \
  void name(const A&, const B&, const C&, const D&, const E&, const Bare&) = delete;
// clang-format on

#define QUOIN_NEEDS_NAMED_OPTIONS(name, Bare) \
  QUOIN_REFUSES(name, detail::Bare)           \
  QUOIN_REFUSES(name##_into, detail::Bare)

QUOIN_NEEDS_NAMED_OPTIONS(conv, BareIntegers<2>)
QUOIN_NEEDS_NAMED_OPTIONS(max_pool, BareIntegers<2>)
QUOIN_NEEDS_NAMED_OPTIONS(average_pool, BareIntegers<2>)
QUOIN_NEEDS_NAMED_OPTIONS(l2_normalize, BareIntegers<2>)
QUOIN_NEEDS_NAMED_OPTIONS(rotary_embedding, BareIntegers<2>)
QUOIN_NEEDS_NAMED_OPTIONS(layer_norm, BareIntegers<1>)
QUOIN_NEEDS_NAMED_OPTIONS(rms_norm, BareIntegers<1>)
QUOIN_NEEDS_NAMED_OPTIONS(pad, BareWidths)
QUOIN_NEEDS_NAMED_OPTIONS(attention, BareFlagAndScale)

#undef QUOIN_NEEDS_NAMED_OPTIONS
#undef QUOIN_REFUSES

}  // namespace quoin

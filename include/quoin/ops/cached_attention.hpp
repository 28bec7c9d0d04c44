// cached_attention: one step of a decoder's attention, with its cache of keys and values.
#pragma once

#include "quoin/ops/attention.hpp"
#include "quoin/ops/gemm.hpp"
#include "quoin/ops/rotary.hpp"

namespace quoin {
namespace detail {

/// `views` are out, q, k, v, the keys, the values, and then any tables.
QUOIN_PREBUILT void check_cached_attention(const char* operation, std::span<const View> views) {
  constexpr const char* names[] = {"out", "q", "k", "v", "the keys", "the values", "cos", "sin"};
  const Shape result =
      attention_shape(operation, views[1].shape(), views[4].shape(), views[5].shape());
  for (const std::size_t cache : {4U, 5U}) {
    Shape shape = views[cache].shape();
    if (std::exchange(shape[2], result[2]) < result[2] || views[cache - 2].shape() != shape)
      refuse(operation, names[cache - 2], " is ", views[cache - 2].shape(), " and q is ",
             views[1].shape(), ", but they must be the last tokens of ", names[cache], ", ",
             views[cache].shape());
    check_output(operation, views[cache]);
  }
  for (const std::size_t written : {0U, 4U, 5U}) {
    for (std::size_t other = 1; other < views.size(); ++other) {
      if (other != written &&
          (views[other].device != views[0].device || share_elements(views[written], views[other])))
        refuse(operation, names[written], " and ", names[other],
               " overlap, or belong to different device contexts");
    }
  }
  const Index depth = views[1].shape()[3];
  if (views.size() > 6 && (depth % 2 != 0 || views[6].shape() != Shape{result[2], depth / 2} ||
                           views[7].shape() != views[6].shape()))
    refuse(operation, "the tables are ", views[6].shape(), " and ", views[7].shape(), " for q, ",
           views[1].shape(), ", but must be [tokens, head size / 2]");
}

template <class T, class Backend, class... Tables>
QUOIN_NOINLINE void run_cached_attention(
    const char* operation, const Tensor<T, Backend>& out, const Tensor<const T, Backend>& q,
    const Tensor<const T, Backend>& k, const Tensor<const T, Backend>& v,
    const Tensor<T, Backend>& keys, const Tensor<T, Backend>& values,
    const CachedAttentionOptions& given, const Tables&... tables) {
  const AttentionOptions options{true, {}, given.scale, given.softcap, given.window};
  const View views[] = {view_of(out),  view_of(q),      view_of(k),        view_of(v),
                        view_of(keys), view_of(values), view_of(tables)...};
  check_cached_attention(operation, views);
  CachedAttentionProblem problem{
      attention_problem(operation, views[0], views[1], views[4], views[5], nullptr, options),
      head_operand(views[2]),
      head_operand(views[3]),
      {},
      {},
      given.interleaved};
  if constexpr (sizeof...(Tables) > 0) {
    problem.cos = views[6].origin();
    problem.sin = views[7].origin();
  }
  const Index end = keys.shape()[2];
  const auto last_keys = keys.slice(2, end - q.shape()[2], end);
  const auto last_values = values.slice(2, end - q.shape()[2], end);
  const View operands[] = {views[0], view_of(last_keys), view_of(last_values),
                           views[1], views[2],           views[3],
                           views[4], views[5],           view_of(tables)...};
  if (out.size() > 0 && ((OneOf<ValueOf<Tables>, float> && tables.strides()[1] == 1) && ...) &&
      try_submit(out.backend(), problem, Call{operation, operands, 3}))
    return;
  last_values.copy_from(v);
  if constexpr (sizeof...(Tables) > 0) {
    const RotaryOptions turning{.interleaved = given.interleaved};
    rotary_embedding_into(last_keys, k, tables..., turning);
    run_attention(operation, out, rotary_embedding(q, tables..., turning), keys, values, options);
  } else {
    last_keys.copy_from(k);
    run_attention(operation, out, q, keys, values, options);
  }
}

}  // namespace detail

/// The keys and the values that attention has seen, as views that end with room for the new ones.
template <class T, class Backend>
struct KvCache {
  Tensor<T, Backend> keys;
  Tensor<T, Backend> values;
};

template <class T, class Backend>
KvCache(Tensor<T, Backend>, Tensor<T, Backend>) -> KvCache<T, Backend>;

template <class T, class Backend, detail::IsTensor Q, detail::IsTensor K, detail::IsTensor V>
void cached_attention_into(const Tensor<T, Backend>& out, const Q& q, const K& k, const V& v,
                           const KvCache<T, Backend>& cache,
                           const CachedAttentionOptions& options = {}) {
  if constexpr (detail::real_operands<T, Backend, Q, K, V>())
    detail::run_cached_attention<T, Backend>("cached_attention_into", out, q, k, v, cache.keys,
                                             cache.values, options);
}

template <class T, class Backend, detail::IsTensor Q, detail::IsTensor K, detail::IsTensor V,
          detail::IsTensor Table>
void cached_attention_into(const Tensor<T, Backend>& out, const Q& q, const K& k, const V& v,
                           const KvCache<T, Backend>& cache, const Table& cos, const Table& sin,
                           const CachedAttentionOptions& options = {}) {
  if constexpr (detail::real_operands<T, Backend, Q, K, V>())
    detail::run_cached_attention<T, Backend>("cached_attention_into", out, q, k, v, cache.keys,
                                             cache.values, options, cos, sin);
}

/// Writes k and v to the end of the cache, and then attends causally.
template <class T, class Backend, detail::IsTensor Q, detail::IsTensor K, detail::IsTensor V>
Tensor<T, Backend> cached_attention(const Q& q, const K& k, const V& v,
                                    const KvCache<T, Backend>& cache,
                                    const CachedAttentionOptions& options = {}) {
  auto out = detail::new_attention(q, k.shape(), v.shape());
  cached_attention_into(out, q, k, v, cache, options);
  return out;
}

/// First turns q and k, as rotary_embedding does with these tables of [tokens, head size / 2].
template <class T, class Backend, detail::IsTensor Q, detail::IsTensor K, detail::IsTensor V,
          detail::IsTensor Table>
Tensor<T, Backend> cached_attention(const Q& q, const K& k, const V& v,
                                    const KvCache<T, Backend>& cache, const Table& cos,
                                    const Table& sin, const CachedAttentionOptions& options = {}) {
  auto out = detail::new_attention(q, k.shape(), v.shape());
  cached_attention_into(out, q, k, v, cache, cos, sin, options);
  return out;
}

}  // namespace quoin

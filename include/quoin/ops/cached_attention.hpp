// cached_attention: one step of a decoder's attention, with its cache of keys and values.
#pragma once

#include "quoin/ops/attention.hpp"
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

/// Outputs: the result, and the cache's keys and values. Inputs: q, k, v, and maybe cos and sin.
struct CachedAttention {
  static constexpr NameId id = id_of("cached_attention");
  using Options = CachedAttentionOptions;
  static constexpr Signature signature{
      Domain::real,
      {Gives::main, Gives::main, Gives::main},
      {Role::main, Role::main, Role::main, Role::wide, Role::twin}};
  template <class T, class... X>
  using Needs = Types<Offers<CachedAttentionProblem, T>, Runs<AttentionProblem, T>, Moves<T>,
                      NeedsIf<(sizeof...(X) > 5), Runs<RotaryProblem, T>>>;

  static Layout result(const char* called, const Options& /*options*/, std::span<const View> in) {
    return Attention::result(called, {}, in);
  }
  static void run(const Step& step, const Options& given);
};

QUOIN_PREBUILT void CachedAttention::run(const Step& step, const Options& given) {
  const View &out = step.out(), &keys = step.operands[1], &values = step.operands[2];
  const View &q = step.input(0), &k = step.input(1), &v = step.input(2);
  const bool turns = step.inputs().size() > 3;
  const View &cos = turns ? step.input(3) : q, &sin = turns ? step.input(4) : q;
  const View views[] = {out, q, k, v, keys, values, cos, sin};
  check_cached_attention(step.operation, std::span(views, turns ? 8 : 6));
  const AttentionOptions options{true, {}, given.scale, given.softcap, given.window};
  const CachedAttentionProblem problem{
      attention_problem(step.operation, out, q, keys, values, nullptr, options),
      head_operand(k),
      head_operand(v),
      turns ? cos.origin() : Origin{},
      turns ? sin.origin() : Origin{},
      given.interleaved};
  if (step.is_dry) return;

  const Index end = keys.shape()[2], begin = end - q.shape()[2];
  const Layout last[] = {sliced(keys.layout, 2, begin, end, 1),
                         sliced(values.layout, 2, begin, end, 1)};
  const View last_keys = keys.with(last[0]), last_values = values.with(last[1]);
  const View operands[] = {out, last_keys, last_values, q, k, v, keys, values, cos, sin};
  const bool has_plain_tables = !turns || (cos.type == ElementType::float32 &&
                                           cos.layout.stride(1) == 1 && sin.layout.stride(1) == 1);
  if (out.layout.size() > 0 && has_plain_tables &&
      step.engine.try_submit(problem, {step.operation, operands, 3}, q.type))
    return;
  copy_elements(step.operation, step.engine, last_values, v);
  if (!turns) {
    copy_elements(step.operation, step.engine, last_keys, k);
    return step.run<Attention>(options, out, q, keys, values);
  }
  const RotaryOptions turning{.interleaved = given.interleaved};
  const Operand turned(step, q.type, q.shape());
  step.run<Rotary>(turning, last_keys, k, cos, sin);
  step.run<Rotary>(turning, turned, q, cos, sin);
  step.run<Attention>(options, out, turned, keys, values);
}

}  // namespace detail

/// The keys and the values that attention has seen, as views that end with room for the new ones.
/// KvCache<Array> holds two Arrays.
template <class T, class Backend = Cpu>
struct KvCache {
  detail::Handle<T, Backend> keys;
  detail::Handle<T, Backend> values;
};

template <class T, class Backend>
KvCache(Tensor<T, Backend>, Tensor<T, Backend>) -> KvCache<T, Backend>;
template <detail::IsArray A>
KvCache(A, A) -> KvCache<A>;

template <detail::Strided Out, detail::Strided Q, detail::Strided K, detail::Strided V, class T,
          class Backend>
void cached_attention_into(const Out& out, const Q& q, const K& k, const V& v,
                           const KvCache<T, Backend>& cache,
                           const CachedAttentionOptions& options = {}) {
  detail::apply_into<detail::CachedAttention, 3>("cached_attention_into", options, out, cache.keys,
                                                 cache.values, q, k, v);
}

template <detail::Strided Out, detail::Strided Q, detail::Strided K, detail::Strided V, class T,
          class Backend, detail::Strided C, detail::Strided S>
void cached_attention_into(const Out& out, const Q& q, const K& k, const V& v,
                           const KvCache<T, Backend>& cache, const C& cos, const S& sin,
                           const CachedAttentionOptions& options = {}) {
  detail::apply_into<detail::CachedAttention, 3>("cached_attention_into", options, out, cache.keys,
                                                 cache.values, q, k, v, cos, sin);
}

/// Writes k and v to the end of the cache, and then attends causally.
template <detail::Strided Q, detail::Strided K, detail::Strided V, class T, class Backend>
auto cached_attention(const Q& q, const K& k, const V& v, const KvCache<T, Backend>& cache,
                      const CachedAttentionOptions& options = {}) {
  auto out = detail::result_for<detail::CachedAttention>("cached_attention", options, q, k, v);
  cached_attention_into(out, q, k, v, cache, options);
  return out;
}

/// First turns q and k, as rotary_embedding does with these tables of [tokens, head size / 2].
template <detail::Strided Q, detail::Strided K, detail::Strided V, class T, class Backend,
          detail::Strided C, detail::Strided S>
auto cached_attention(const Q& q, const K& k, const V& v, const KvCache<T, Backend>& cache,
                      const C& cos, const S& sin, const CachedAttentionOptions& options = {}) {
  auto out = detail::result_for<detail::CachedAttention>("cached_attention", options, q, k, v);
  cached_attention_into(out, q, k, v, cache, cos, sin, options);
  return out;
}

}  // namespace quoin

#include "support/backends.hpp"
#include "support/padded.hpp"

#if defined(QUOIN_TEST_OPENCL)
#include "support/opencl_variant.hpp"
#endif

using namespace quoin;
using namespace test;
using detail::MaskKind;
using testing::compare;

namespace {

struct AttentionCase {
  int64_t batch;
  int64_t shared_heads;
  int64_t group;
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t value_depth;
  AttentionOptions options = {};
  MaskKind mask = MaskKind::none;
  Placement placement = {Spacing::pitched};
};

template <class T, class Backend>
void check_attention(const Backend& backend, const AttentionCase& c) {
  CAPTURE(c.batch, c.shared_heads, c.group, c.queries, c.keys, c.depth, c.value_depth, c.mask,
          c.options.causal, c.options.softcap, c.placement.spacing);
  const auto operand = [&](const Shape& shape, double size, std::uint64_t seed) {
    return Padded<T, Backend>(values_of(uniform<T>(shape, -size, size, seed)), c.placement, backend)
        .view();
  };
  const auto q = operand({c.batch, c.shared_heads * c.group, c.queries, c.depth}, 5, 1);
  const auto k = operand({c.batch, c.shared_heads, c.keys, c.depth}, 1, 2);
  const auto v = operand({c.batch, c.shared_heads, c.keys, c.value_depth}, 1, 3);
  const Padded<T, Backend> out({{c.batch, q.shape()[1], c.queries, c.value_depth}, {}}, c.placement,
                               backend);
  const auto check = [&](const auto&... mask) {
    attention_into(out.view(), q, k, v, mask..., c.options);
    const auto want = testing::reference_attention(q, k, v, mask..., c.options);
    CHECK_MATCH(out.mismatch({values_of(want.values), want.bounds.to_vector()}));
  };
  // The last query of each mask sees nothing.
  const auto masked = [&](const auto& mask, auto hidden) {
    if (c.queries > 1)
      mask.slice(-2, c.queries - 1, c.queries)
          .copy_from(full({}, hidden).broadcast_to({mask.shape()[0], mask.shape()[1], 1, c.keys}));
    return mask.to(backend);
  };
  if (c.mask == MaskKind::boolean)
    return check(
        masked(uniform<std::uint8_t>({c.batch, 1, c.queries, c.keys}, 0, 3, 4).template as<bool>(),
               false));
  if (c.mask == MaskKind::additive)
    return check(masked(uniform<T>({1, q.shape()[1], c.queries, c.keys}, -3, 3, 4), T(-INFINITY)));
  check();
}

}  // namespace

TEST_ON_TYPES_AND_BACKENDS(attention_is_right_for_prompts_and_for_single_tokens, "[attention]") {
  check_attention<T>(backend, {2, 2, 3, 141, 270, 64, 40, {.causal = true}});
  check_attention<T>(backend, {1, 1, 1, 1, 1500, 128, 128, {.causal = true}});
}

TEST_ON_BACKENDS(attention_takes_masks_caps_and_offsets, "[attention]") {
  for (const int64_t queries : {3, 70}) {
    check_attention<float>(backend,
                           {2,
                            1,
                            2,
                            queries,
                            131,
                            19,
                            133,
                            {.causal = true, .query_offset = -2, .scale = -0.3, .softcap = 2},
                            MaskKind::boolean,
                            {Spacing::odd}});
    check_attention<half>(backend, {1, 2, 1, queries, 200, 128, 72, {}, MaskKind::additive});
  }
  check_attention<float>(backend, {1, 1, 1, 9, 0, 8, 8});
  check_attention<float>(backend, {1, 1, 1, 9, 5, 0, 8});
}

TEST_ON_BACKENDS(attention_reads_a_cache_through_views, "[attention]") {
  const auto cache = full<bfloat16>({1, 300, 4, 64}, NAN, backend).transpose(1, 2);
  testing::fill_uniform(cache.slice(2, 0, 200), -1, 1, 1);
  const auto q = uniform<bfloat16>({1, 4, 20, 64}, -3, 3, 2, backend);
  const auto k = cache.slice(1, 0, 2);
  const auto v = cache.slice(1, 2, 4);
  const auto want =
      testing::reference_attention(q, k.slice(2, 0, 200), v.slice(2, 0, 200), {.causal = true});
  CHECK_PASSES(compare(attention(q, k, v, {.causal = true, .query_offset = 180}), want));
}

#if defined(QUOIN_TEST_OPENCL)
TEST_CASE("attention is right on each path that the device has", "[attention-paths]") {
  using namespace detail::opencl;
  for (const GemmPath path : {GemmPath::portable, GemmPath::mma, GemmPath::wgmma}) {
    if (!has_path(context_of(OpenCL()).facts(), path)) continue;
    const OpenCL backend = opencl_variant(
        [&](DeviceFacts& /*facts*/, Settings& settings) { settings.gemm_path = name_of(path); });
    check_attention<half>(backend, {1, 2, 2, 300, 410, 128, 128, {.causal = true}});
    check_attention<bfloat16>(backend,
                              {2, 1, 1, 130, 200, 56, 64, {.softcap = 3}, MaskKind::boolean});
    for (const auto& [name, reason] : context_of(backend).state<GemmSelector>().failures())
      FAIL_CHECK(name << ": " << reason);
  }
}
#endif

TEST_ON_BACKENDS(attention_refuses_bad_arguments, "[attention]") {
  const auto of = [&](const Shape& shape) { return zeros<float>(shape, backend); };
  const auto x = of({1, 4, 3, 8});
  CHECK_REFUSED(attention(of({3, 8}), x, x), "[3, 8]", "[batch, heads, sequence, head size]");
  CHECK_REFUSED(attention(of({1, 6, 3, 8}), x, x), "multiple");
  CHECK_REFUSED(attention(of({1, 4, 3, 7}), x, x), "same head size");
  CHECK_REFUSED(attention(x, x, of({1, 4, 2, 8})), "same heads and sequence");
  CHECK_REFUSED(attention(x, x, x, of({2, 3})), "the mask, [2, 3]", "[1, 4, 3, 3]");
  CHECK_REFUSED(attention(x, x, x, {.query_offset = 1}), "causal is false");
  CHECK_REFUSED(attention(x, x, x, {.softcap = -1}), "softcap");
  CHECK_REFUSED(attention_into(x, x, x, x), "overlaps q");
}

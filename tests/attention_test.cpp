#include "support/attention_case.hpp"
#include "support/backends.hpp"

using namespace quoin;
using namespace test;
using testing::compare;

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

TEST_CASE("threads share the keys of a few queries", "[cpu][attention]") {
  for (const int threads : {2, 7}) {
    const Cpu cpu({.threads = threads});
    CAPTURE(threads);
    check_attention<half>(cpu, {1, 3, 3, 1, 577, 64, 64, {.causal = true}});
    check_attention<double>(cpu, {1, 1, 2, 2, 1700, 80, 37, {.causal = true, .window = 900}});
    check_attention<float>(cpu, {3, 1, 1, 3, 900, 64, 64, {.scale = 300}, MaskKind::boolean});
    check_attention<bfloat16>(cpu,
                              {1, 1, 4, 1, 1100, 64, 64, {}, MaskKind::additive, {Spacing::odd}});
    check_hidden_keys<float>(cpu, 2, 256);
  }
}

TEST_ON_BACKENDS(attention_skips_what_padding_hides, "[attention]") {
  check_padding<float>(backend, 35, 16);
}

#ifdef QUOIN_TEST_OPENCL
TEST_CASE("attention is right on drawn cases", "[attention-drawn]") {
  for (std::uint32_t seed = 0; seed < 10; ++seed)
    check_drawn_attention<bfloat16>(OpenCL(), seed, 1500);
}

TEST_CASE("attention in half is right on drawn cases", "[attention-drawn]") {
  for (std::uint32_t seed = 10; seed < 20; ++seed)
    check_drawn_attention<half>(OpenCL(), seed, 1500);
}

TEST_CASE("attention in float is right on drawn cases", "[attention-drawn]") {
  for (std::uint32_t seed = 20; seed < 30; ++seed)
    check_drawn_attention<float>(OpenCL(), seed, 1500);
}

TEST_CASE("a work-group takes many tiles of attention in turn", "[attention-drawn]") {
  check_padding<bfloat16>(OpenCL(), 150, 64);
  check_attention<half>(OpenCL(), {29, 7, 3, 100, 140, 32, 32, {.causal = true}});
  check_attention<bfloat16>(OpenCL(), {150, 5, 1, 3, 20, 256, 256, {}, MaskKind::boolean});
}
#endif

TEST_ON_BACKENDS(attention_sees_only_its_window, "[attention]") {
  for (const int64_t queries : {2, 200}) check_window<float>(backend, queries, 16);
  const auto x = zeros<float>({1, 1, 2, 4}, backend);
  CHECK_REFUSED(attention(x, x, x, {.window = 2}), "causal is false");
  CHECK_REFUSED(attention(x, x, x, {.causal = true, .window = -1}), "window -1");
  CHECK(amin(attention(x, x, x + 1, {.causal = true, .window = INT64_MAX})).item() == 1);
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

TEST_ON_BACKENDS(a_hidden_key_may_hold_anything, "[attention]") {
  for (const int64_t queries : {2, 70}) check_hidden_keys<float>(backend, queries, 16);
  if (std::is_same_v<Backend, Cpu>) check_hidden_keys<half>(backend, 70, 16);
}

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

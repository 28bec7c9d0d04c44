// Sums so long that adding them one by one in float would stall or drift.
#include <quoin/blas.hpp>

#include "support/attention_case.hpp"
#include "support/backends.hpp"
#include "support/blas_memory.hpp"
#include "support/gemm_case.hpp"

using namespace quoin;
using namespace test;

TEST_ON_BACKENDS(a_sum_of_ones_counts_past_2_to_the_24, "[sums]") {
  constexpr int64_t count = 20'000'000;
  const auto ones = full<float>({count, 4}, 1, backend);
  CHECK(gemm(ones.reshape({4, count}).slice(0, 0, 1), ones).to_vector() ==
        std::vector<float>(4, count));
  // Each range's sum is exact, so any drift is from joining them.
  constexpr float term = 1 + 0x1p-9F;
  CHECK_PASSES(testing::compare(
      gemm(ones.reshape({-1}).slice(0, 0, count), full<float>({count}, term, backend)),
      full<double>({}, double{term} * count), {.ulps = 1}));
}

TEST_ON_BACKENDS(a_gram_matrix_of_many_rows_does_not_drift, "[sums]") {
  const auto tile = uniform<float>({1000, 8}, 0, 1, 1);
  const auto x = tile.to(backend).broadcast_to({3000, 1000, 8}).contiguous().reshape({-1, 8});
  const auto want = testing::reference_gemm(tile.transpose(0, 1), tile, {.alpha = 3000}).values;
  // Twice the root of the 4096 roundings of one range.
  CHECK_PASSES(testing::compare(gemm(x.transpose(0, 1), x), want, {.relative = 128 * 0x1p-24}));
}

TEST_ON_BACKENDS(a_long_k_takes_every_form_of_product, "[sums]") {
  constexpr int64_t k = 17001;
  GemmCase test = sized(19, 37, k, Spacing::odd);
  test.c = Shape{37};
  test.options = {.alpha = -0.75, .beta = 1.5, .activation = Activation::relu};
  check_gemm<float>(backend, test);
  for (const bool has_layout : {false, true}) {
    check_gemm<float>(backend, sized(3, 70, k),
                      [&](const auto& out, const auto& a, const auto& b, const auto* /*c*/,
                          const GemmOptions& /*options*/) {
                        gemm_into(out, a,
                                  has_layout ? pack_rhs(b, {.n0 = 4, .k0 = 3}) : pack_rhs(b));
                      });
  }
  check_gemm<std::complex<float>>(backend, sized(3, 5, k, Spacing::odd, 2));
  check_gemm<bfloat16, float>(backend, sized(9, 40, k, Spacing::pitched));
  if (std::is_same_v<Backend, Cpu>) check_gemm<float>(Cpu({.threads = 1}), sized(390, 2, k));

  const auto x = full<float>({k}, 1, backend);
  const auto out = zeros<float>({3}, backend);
  const float alphas[] = {1, 2, 3};
  const int starts[] = {0, 0, 0};
  const int places[] = {2, 0, 1};
  blas::gemm_batched(backend, blas::Order::row_major, blas::Op::none, blas::Op::none, 1, 1, k,
                     alphas, memory_of(x), starts, k, memory_of(x), starts, 1, alphas,
                     memory_of(out), places, 1, 3);
  CHECK(out.to_vector() == std::vector<float>{2 * k, 3 * k, k});
  x.slice(0, 5, 6).copy_from(full<float>({1}, INFINITY));
  CHECK(gemm(x, x).item() == INFINITY);
}

TEST_CASE("threads share the k of a small result", "[cpu][sums]") {
  for (const int layout : {0, 1, 2}) {
    for (const int64_t m : {1, 5}) {
      GemmCase test = sized(m, 7, 16001, Spacing::odd, layout);
      test.c = Shape{7};
      test.options = {.alpha = 2, .beta = -1};
      check_gemm<float>(cpu(), test);
      check_gemm<bfloat16>(cpu(), test);
      check_gemm<std::complex<double>>(cpu(), test);
    }
  }
  const auto x = testing::small_integers<float>({1, 1100, 4, 4}, 1, cpu());
  const auto weight = testing::small_integers<float>({9, 1100, 3, 3}, 2, cpu());
  const Cpu alone({.threads = 1});
  CHECK_PASSES(testing::compare(conv(x, weight), conv(x.to(alone), weight.to(alone)), {.ulps = 0}));
  const auto rows = uniform<float>({5, 8704}, -1, 1, 3, cpu());
  const auto weights = quantize(uniform<float>({8, 8704}, -1, 1, 4, cpu()), Quantization::q4_k);
  CHECK_PASSES(testing::compare(linear(rows, weights), linear(rows.to(alone), weights.to(alone)),
                                {.absolute = 0x1p-12}));
}

TEST_ON_BACKENDS(attention_over_many_keys_does_not_drift, "[sums]") {
  for (const int64_t queries : {1, 5}) check_many_keys<float>(backend, queries, 8);
  check_attention<float>(backend, {1, 1, 2, 3, 4500, 8, 8, {.causal = true}});
}

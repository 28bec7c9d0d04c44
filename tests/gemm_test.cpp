#include "support/backends.hpp"
#include "support/gemm_case.hpp"

using namespace quoin;
using namespace test;

TEST_CASE("many tiny products are shared among threads", "[gemm][cpu]") {
  for (const auto& [a_shape, b_shape] : {std::pair<Shape, Shape>{{9001, 3, 4}, {9001, 4, 1}},
                                         {{9001, 1, 37}, {9001, 37, 1}},
                                         {{20'011, 16}, {16, 1}},
                                         {{3, 1001, 5, 4}, {1001, 4, 3}}}) {
    CAPTURE(a_shape, b_shape);
    const auto a = quoin::testing::small_integers<float>(a_shape, 1).to(test::cpu());
    const auto b = quoin::testing::small_integers<float>(b_shape, 2).to(test::cpu());
    CHECK_PASSES(quoin::testing::compare(
        gemm(a, b, {.alpha = 2}), 2 * sum(a.unsqueeze(-1) * b.unsqueeze(-3), {.axes = {-2}})));
  }
}

TEST_ON_TYPES_AND_BACKENDS(gemm_takes_sizes_that_fit_no_tile, "[gemm]") {
  for (const Shape& size : {Shape{1, 1, 1}, Shape{67, 131, 33}, Shape{3, 301, 517},
                            Shape{301, 1, 517}, Shape{5, 7, 2051}, Shape{133, 37, 613}}) {
    check_gemm<T>(backend, sized(size[0], size[1], size[2], Spacing::odd));
  }
  for (const int64_t rows : {1, 4, 13, 40}) {
    for (const int layout : {0, 1})
      check_gemm<T>(backend, sized(rows, 520, 648, Spacing::pitched, layout));
  }
}

TEST_ON_TYPES_AND_BACKENDS(gemm_takes_transposed_and_strided_views, "[gemm]") {
  check_gemm<T>(backend, sized(72, 88, 136, Spacing::dense, 2));
  check_gemm<T>(backend, sized(71, 89, 45, Spacing::stepped, 3));
  check_gemm<T>(backend,
                {{71, 45}, {45, 89}, {Spacing::odd}, {Spacing::odd}, {Spacing::odd, true}});
}

TEST_ON_TYPES_AND_BACKENDS(gemm_broadcasts_leading_axes, "[gemm]") {
  const Placement odd{Spacing::odd};
  check_gemm<T>(backend, {{2, 1, 3, 35, 9}, {3, 1, 9, 37}, odd, odd, odd});
  check_gemm<T>(backend, {{5, 17, 9}, {9, 37}, {}, odd, {}});
  check_gemm<T>(backend, {{0, 3, 4}, {4, 5}});
  check_gemm<T>(backend, {{2, 0, 4}, {4, 5}});
}

TEST_ON_TYPES_AND_BACKENDS(gemm_fuses_bias_and_activation, "[gemm]") {
  GemmCase test = sized(67, 45, 301, Spacing::odd);
  test.options = {.alpha = -0.75, .beta = 1.5, .activation = Activation::silu};
  for (const Shape& c : {Shape{45}, Shape{67, 1}, Shape{67, 45}, Shape{}}) {
    test.c = c;
    check_gemm<T>(backend, test);
  }
  if constexpr (sizeof(T) == 2) check_gemm<T, float>(backend, test);
}

TEST_ON_TYPES_AND_BACKENDS(gemm_is_right_past_every_block_size, "[gemm][large]") {
  // A small call first leaves small buffers behind.
  check_gemm<T>(backend, sized(5, 3, 2, Spacing::odd));
  check_gemm<T>(backend, sized(1153, 1217, 1171, Spacing::odd));
}

TEST_ON_TYPES_AND_BACKENDS(gemm_of_one_row_shares_k_among_threads, "[gemm][large]") {
  const Cpu four{{.threads = 4}};
  GemmCase test = sized(2, 333, 4099, Spacing::odd);
  test.c = Shape{333};
  if constexpr (std::is_same_v<Backend, Cpu>) check_gemm<T>(four, test);
  check_gemm<T>(backend, sized(1, 333, 4099, Spacing::odd));
}

TEST_ON_COMPLEX_TYPES_AND_BACKENDS(gemm_takes_complex_elements, "[complex]") {
  const Placement odd{Spacing::odd};
  for (int variant = 0; variant < 4; ++variant) {
    GemmCase test = sized(37, 71, 301, Spacing::odd, variant);
    test.options = {.alpha = variant < 2 ? T(0.5, -2) : T(-3),
                    .conjugate_a = variant % 3 == 0,
                    .conjugate_b = variant % 2 == 0};
    check_gemm<T>(backend, test);
    test.c = variant % 2 == 0 ? Shape{37, 71} : Shape{37, 1};
    test.options.beta = variant < 2 ? T(1.5) : T(-1, 0.25);
    test.out_placement.transposed = variant == 2;
    check_gemm<T>(backend, test);
  }
  check_gemm<T>(backend, {{2, 1, 9, 5},
                          {3, 5, 7},
                          {Spacing::stepped},
                          {Spacing::stepped},
                          {Spacing::stepped},
                          Shape{7},
                          {.beta = T(0, 1)}});
  check_gemm<T>(backend, {{9, 0}, {0, 7}, odd, odd, odd, Shape{9, 7}, {.beta = T(0, 1)}});
  const auto i = full<T>({1}, T(0, 1), backend);
  CHECK(gemm(i, i).item() == T(-1));
  CHECK(gemm(i, i, {.conjugate_a = true}).item() == T(1));
  CHECK_REFUSED(gemm(i, i, {.activation = Activation::relu}), "complex", "activation");
}

TEST_ON_BACKENDS(activations_are_right_over_their_whole_range, "[gemm]") {
  Values x{{1, 404}, {infinity, -infinity, not_a_number, 1e30}};
  for (int i = -200; i < 200; ++i) x.at.push_back(i * std::abs(i) / 400.0);
  x = rounded<float>(x);
  const auto check = [&]<class T>(T /*type*/) {
    for (const Activation activation :
         {Activation::relu, Activation::gelu, Activation::gelu_tanh, Activation::silu}) {
      const auto got = gemm(tensor<T>({1, 1}, {1}, backend), tensor<T>(x.shape, x.at, backend),
                            {.activation = activation});
      CHECK_MATCH(mismatch(
          values_of(got),
          reference_gemm({{1, 1}, {1}}, x, nullptr, {.activation = activation}, rounding_of<T>())));
    }
  };
  check(0.0F);
  check(0.0);
}

TEST_ON_BACKENDS(gemm_follows_numpy_for_vectors, "[gemm]") {
  const auto matrix = tensor<float>({2, 3}, {1, 2, 3, 4, 5, 6}, backend);
  const auto three = tensor<float>({3}, {1, 0, -1}, backend);
  const auto two = tensor<float>({2}, {1, 2}, backend);
  CHECK_MATCH(mismatch(values_of(gemm(matrix, three)), exactly({{2}, {-2, -2}})));
  CHECK_MATCH(mismatch(values_of(two.gemm(matrix)), exactly({{3}, {9, 12, 15}})));
  CHECK_MATCH(mismatch(values_of(gemm(three, three)), exactly({{}, {2}})));
  CHECK_MATCH(mismatch(values_of(gemm(two, matrix.broadcast_to({2, 2, 3}))),
                       exactly({{2, 3}, {9, 12, 15, 9, 12, 15}})));
  CHECK_MATCH(mismatch(values_of(matrix.gemm(three, two, {.beta = 2})), exactly({{2}, {0, 2}})));
}

TEST_ON_BACKENDS(gemm_reads_only_what_its_scalars_need, "[gemm]") {
  const auto ones = full<float>({3, 3}, 1, backend);
  const auto nans = full<float>({3, 3}, NAN, backend);
  const auto all = [](float value) { return std::vector<float>(9, value); };
  CHECK(gemm(ones, ones, nans, {.beta = 0}).to_vector() == all(3));
  CHECK(gemm(nans, nans, ones, {.alpha = 0, .beta = 2}).to_vector() == all(2));
  CHECK(gemm(nans, nans, {.alpha = 0}).to_vector() == all(0));
  CHECK(gemm(empty<float>({3, 0}, backend), empty<float>({0, 3}, backend), ones,
             {.alpha = infinity, .beta = -2})
            .to_vector() == all(-2));
  const auto out = ones.clone();
  gemm_into(out, ones, ones, out, {.alpha = 2});
  CHECK(out.to_vector() == all(7));
}

TEST_ON_BACKENDS(gemm_sums_16_bit_types_in_float, "[gemm]") {
  // A running half would stop at 2048, and a running bfloat16 at 256.
  CHECK(gemm(full<half>({6000}, 1, backend), full<half>({6000}, 1, backend)).item() == 6000);
  CHECK(gemm(full<bfloat16>({6144}, 1, backend), full<bfloat16>({6144}, 1, backend)).item() ==
        6144);
}

TEST_ON_BACKENDS(gemm_rounds_16_bit_results_to_nearest_even, "[gemm]") {
  const auto check = [&]<class T>(T /*type*/) {
    // Each result is a value from 1 to 2, plus a number of quarters of its last place.
    constexpr double place = rounding_of<T>().epsilon;
    Values b{{2, 512}, std::vector<double>(1024)};
    Values sums{{512}, {}};
    for (std::size_t j = 0; j < 512; ++j) {
      b.at[j] = j == 500 ? not_a_number : 1 + std::floor(static_cast<double>(j) / 4) * place;
      b.at[512 + j] = static_cast<double>(j % 4) * place / 4;
      sums.at.push_back(b.at[j] + b.at[512 + j]);
    }
    const auto got = gemm(full<T>({2}, 1, backend), tensor<T>(b.shape, b.at, backend));
    CHECK_MATCH(mismatch(values_of(got), exactly(rounded<T>(sums))));
  };
  check(half());
  check(bfloat16());
}

TEST_ON_BACKENDS(gemm_repeats_its_bits, "[gemm]") {
  const auto a = uniform<float>({40, 3000}, -1, 1, 1, backend);
  const std::vector<float> first = gemm(a, a.transpose(0, 1)).to_vector();
  for (int i = 0; i < 5; ++i) CHECK(gemm(a, a.transpose(0, 1)).to_vector() == first);
}

TEST_ON_BACKENDS(gemm_refuses_bad_arguments, "[gemm]") {
  const auto of = [&](const Shape& shape) { return zeros<float>(shape, backend); };
  const auto a = of({2, 3});
  const auto b = of({3, 4});
  const auto square = of({4, 4});
  CHECK_REFUSED(gemm(a, a), "gemm", "[2, 3]", "3 and 2");
  CHECK_REFUSED(gemm(of({}), a), "rank 0");
  CHECK_REFUSED(gemm(of({2, 2, 3}), of({5, 3, 4})), "2 and 5", "broadcast");
  CHECK_REFUSED(gemm_into(of({4, 2}), a, b),
                "gemm_into: [2, 3] times [3, 4] gives [2, 4], but out is [4, 2]");
  CHECK_REFUSED(gemm(a, b, of({3})), "[3]", "[2, 4]");
  CHECK_REFUSED(gemm(a, b, {.beta = 1}), "beta", "no c");
  CHECK_REFUSED(gemm(a, b, {.alpha = std::complex<float>(1, 2)}), "real");
  CHECK_REFUSED(gemm_into(square, square, of({4, 4})), "overlaps a");
  CHECK_REFUSED(gemm_into(square.slice(0, 2, 4), of({2, 3}), square.slice(0, 0, 3)), "overlaps b");
  CHECK_REFUSED(gemm_into(square.slice(0, 0, 2), of({2, 3}), square.slice(0, 1, 4)), "overlaps b");
  CHECK_REFUSED(gemm_into(square, of({4, 4}), of({4, 4}), square.transpose(0, 1)), "overlaps c");
  CHECK_REFUSED(gemm_into(of({4}).broadcast_to({2, 4}), a, b), "repeats elements");
  CHECK_NOTHROW(gemm_into(square.slice(1, 0, 4, 2), square.slice(1, 1, 4, 2), of({2, 2})));
}

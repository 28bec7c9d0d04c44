#include "support/backends.hpp"
#include "support/reference.hpp"

using namespace quoin;
using namespace quoin::testing;

namespace {

template <class T>
bool matches(T got, T wanted, const Tolerance& tolerance = {}) {
  return compare(full<T>({1}, got), full<T>({1}, wanted), tolerance).passed;
}

}  // namespace

TEST_CASE("each tolerance passes up to its edge and fails past it", "[host]") {
  using Z = std::complex<float>;
  CHECK(matches(0.0F, -0.0F));
  CHECK_FALSE(matches(1 + 0x1p-23F, 1.0F));
  CHECK_FALSE(matches((std::int64_t{1} << 60) + 1, std::int64_t{1} << 60));
  CHECK(matches(4 + 0x2p-21F, 4.0F, {.ulps = 2}));
  CHECK_FALSE(matches(4 + 0x3p-21F, 4.0F, {.ulps = 2}));
  CHECK(matches<half>(1 + 0x1p-10, 1, {.ulps = 1}));
  CHECK_FALSE(matches<half>(1 + 0x2p-10, 1, {.ulps = 1}));
  CHECK(matches(10.5, 10.0, {.absolute = 0.5}));
  CHECK_FALSE(matches(10.6, 10.0, {.absolute = 0.5}));
  CHECK(matches(-12.5, -10.0, {.relative = 0.25}));
  CHECK_FALSE(matches(-12.6, -10.0, {.relative = 0.25}));
  CHECK(matches(8 + 0x20p-23F, 8.0F, {.norm_length = 4}));
  CHECK_FALSE(matches(8 + 0x28p-23F, 8.0F, {.norm_length = 4}));
  CHECK(matches(Z(0, 0x4p-23F), Z(0), {.norm_length = 4}));
  CHECK_FALSE(matches(Z(0, 0x5p-23F), Z(0), {.norm_length = 4}));
  CHECK(matches(Z(3, 4), Z(0), {.absolute = 5}));
  CHECK_FALSE(matches(Z(3, 4), Z(0), {.absolute = 4.5}));
  CHECK_REFUSED(matches(1, 1, {.relative = -1}), "not negative");
}

TEST_CASE("a NaN matches only a NaN, and an infinity only itself", "[host]") {
  const Tolerance loose{.absolute = 1e300, .relative = 1e300};
  CHECK(matches(NAN, NAN));
  CHECK(matches(INFINITY, INFINITY));
  CHECK_FALSE(matches(NAN, 1.0F, loose));
  CHECK_FALSE(matches(1.0F, NAN, loose));
  CHECK_FALSE(matches(INFINITY, 1e30F, loose));
  CHECK_FALSE(matches(-INFINITY, INFINITY, loose));
  CHECK_FALSE(matches(std::complex(1.0F, NAN), std::complex(1.0F, 1.0F), loose));
}

TEST_CASE("a failure reports the count and the worst element", "[host]") {
  const auto wanted = zeros<double>({2, 4});
  const auto got = tensor<float>({2, 4}, {0, 1, 0, 0, 0, 0, -7, 0});
  const Comparison result = compare(got, wanted, {.mismatch_share = 0.2});
  CHECK_FALSE(result.passed);
  CHECK(result.mismatches == 2);
  CHECK(result.worst_index == Shape{1, 2});
  CHECK(result.worst_got == -7.0);
  CHECK(result.report ==
        "2 of 8 elements mismatch; the worst, at [1, 2], is -7 where 0 is wanted, within 0");
  CHECK(compare(got, wanted, {.mismatch_share = 0.25}).passed);
  CHECK_FALSE(compare(wanted, wanted.reshape({4, 2}), {.mismatch_share = 1}).passed);
}

TEST_CASE("raw matrices are filled and compared without their padding", "[host]") {
  using Z = std::complex<double>;
  std::vector<Z> strided(20, Z(9));
  std::vector<Z> first(6);
  std::vector<Z> second(6);
  Z* const pointers[] = {first.data(), second.data()};
  const Matrices<Z> by_stride(blas::Order::column_major, 2, 3, strided.data(), 3, 10, 2);
  const Matrices<Z> by_pointer(blas::Order::row_major, 2, 3, pointers, 3, 2);
  fill_uniform(by_stride, -1, 1, 5);
  CHECK(std::count(strided.begin(), strided.end(), Z(9)) == 8);
  CHECK(compare(by_stride, by_pointer).mismatches == 12);
  fill_uniform(by_pointer, -1, 1, 5);
  CHECK(compare(by_stride, by_pointer).passed);
  second[2] += Z(0, 1e-9);
  CHECK(compare(by_stride, by_pointer).worst_index == Shape{1, 0, 2});
  const Matrices<Z> one(blas::Order::row_major, 2, 3, second.data(), 3);
  CHECK_FALSE(compare(one, Matrices<Z>(blas::Order::column_major, 2, 3, &strided[10], 3)).passed);
  CHECK_REFUSED(Matrices<Z>(blas::Order::row_major, 2, 3, second.data(), 2), "at least 3");
}

TEST_CASE("each reference passes its operation, and fails a wrong result", "[host]") {
  const auto x = uniform<float>({4, 6}, -1, 1, 1);
  const auto vector = uniform<float>({6}, -1, 1, 2);
  const auto check = [](const Tensor<float>& got, const Reference<double>& wanted) {
    CHECK_PASSES(compare(got, wanted));
    got.data()[0] += 1e-4F;
    CHECK(compare(got, wanted).mismatches == 1);
  };
  const auto bias = uniform<float>({4}, -1, 1, 3);
  check(gemm(x, vector, bias), reference_gemm(x, vector, bias));
  check(concat({x, x}, -1), reference_concat(std::vector{x, x}, -1));
  check(l2norm(x, {.axes = {1}}), reference_l2norm(x, {.axes = {1}}));
  check(l2_normalize(x), reference_l2_normalize(x));
  check(softmax(x), reference_softmax(x));
  check(rms_norm(x), reference_rms_norm(x));
  const auto head = x.reshape({1, 1, 4, 6});
  check(attention(head, head, head), reference_attention(head, head, head));
  check(rotary_embedding(x, {.offset = 7}), reference_rotary_embedding(x, {.offset = 7}));
}

TEST_CASE("the tight checks fail products that the worst-case bound lets through", "[host]") {
  constexpr std::int64_t k = 4099;
  const auto a = uniform<float>({9, k}, -1, 1, 1);
  const auto b = uniform<float>({k, 11}, -1, 1, 2);
  CHECK_PASSES(compare_gemm(gemm(a, b), a, b));
  const auto rounded = gemm(a.as<half>().as<float>(), b);
  CHECK_PASSES(compare(rounded, reference_gemm(a, b)));
  CHECK(compare_gemm(rounded, a, b).report.find("root mean square") != std::string::npos);

  const auto x = testing::small_integers<bfloat16>({9, k}, 1);
  const auto y = testing::small_integers<bfloat16>({k, 11}, 2);
  CHECK_PASSES(compare(gemm(x, y), reference_gemm(x, y)));
  CHECK_FALSE(compare(gemm(x.slice(1, 1, k), y.slice(0, 1, k)), reference_gemm(x, y)).passed);
  const auto one_off = gemm(x.as<float>(), y.as<float>());
  one_off(0, 0) = std::nextafter(one_off(0, 0), INFINITY);
  CHECK(compare(one_off, reference_gemm(x.as<float>(), y.as<float>())).mismatches == 1);
}

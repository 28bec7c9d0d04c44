// Operators, functions and fuse.
#include <cmath>
#include <numeric>

#include "support/backends.hpp"

using namespace quoin;
using testing::compare;

namespace arrays {

/// Every binade from the subnormals up, with both signs, and the values that functions single out.
template <class T>
std::vector<T> samples() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = uniform<T>({3000}, -6, 6, 1).to_vector();
  for (const double place : uniform<double>({6000}, -1, 1, 2).to_vector()) {
    const double power = Limits::min_exponent - Limits::digits +
                         std::abs(place) * (2 * Limits::max_exponent + Limits::digits - 3);
    values.push_back(static_cast<T>(std::copysign(std::exp2(power), place)));
  }
  for (const T size : {T(0), T(0.5), T(1), T(1.5), T(2.5), T(88.7), T(103), Limits::max(),
                       Limits::infinity(), Limits::quiet_NaN()})
    values.insert(values.end(), {size, -size});
  return values;
}

bool may_flush_subnormals(const Cpu& /*backend*/) { return false; }

#if defined(QUOIN_TEST_OPENCL)
bool may_flush_subnormals(const OpenCL& backend) {
  cl_device_fp_config config = CL_FP_DENORM;
  clGetDeviceInfo(backend.device(), CL_DEVICE_SINGLE_FP_CONFIG, sizeof config, &config, nullptr);
  return (config & CL_FP_DENORM) == 0;
}
#endif

template <class T, class Backend, class Function, class Exact>
void check_function(const char* name, const Backend& backend, double ulps, const Function& function,
                    const Exact& exact) {
  CAPTURE(name);
  const std::vector<T> values = samples<T>();
  const std::vector<T> got = function(tensor<T>({values.size()}, values, backend)).to_vector();
  std::vector<T> wanted;
  const bool may_flush = may_flush_subnormals(backend);
  int wrong_zeros = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    wanted.push_back(static_cast<T>(exact(static_cast<long double>(values[i]))));
    if (may_flush && got[i] == 0 && std::fpclassify(wanted[i]) == FP_SUBNORMAL) wanted[i] = got[i];
    wrong_zeros += got[i] == 0 && wanted[i] == 0 && std::signbit(got[i]) != std::signbit(wanted[i]);
  }
  CHECK_PASSES(
      compare(tensor<T>({got.size()}, got), tensor<T>({got.size()}, wanted), {.ulps = ulps}));
  CHECK(wrong_zeros == 0);
}

template <class T, class Backend>
void check_functions(const Backend& backend) {
#define FUNCTION(ulps, ours, exact)                             \
  check_function<T>(                                            \
      #ours, backend, ulps, [](const auto& x) { return ours; }, \
      [](long double x) { return exact; })
  FUNCTION(0, -x, -x);
  FUNCTION(0, abs(x), std::abs(x));
  FUNCTION(0, sign(x), x < 0 ? -1 : x > 0 ? 1 : x);
  FUNCTION(0, floor(x), std::floor(x));
  FUNCTION(0, ceil(x), std::ceil(x));
  FUNCTION(0, round(x), std::nearbyint(x));
  FUNCTION(3, sqrt(x), std::sqrt(x));
  FUNCTION(2, rsqrt(x), 1 / std::sqrt(x));
  FUNCTION(3, exp(x), std::exp(x));
  FUNCTION(3, expm1(x), std::expm1(x));
  FUNCTION(3, log(x), std::log(x));
  FUNCTION(2, log1p(x), std::log1p(x));
  FUNCTION(4, sin(x), std::sin(x));
  FUNCTION(4, cos(x), std::cos(x));
  FUNCTION(5, tanh(x), std::tanh(x));
  FUNCTION(16, erf(x), std::erf(x));
  FUNCTION(16, pow(x, 1.75), std::pow(x, 1.75L));
  FUNCTION(8, sigmoid(x), 1 / (1 + std::exp(-x)));
#undef FUNCTION
}

TEST_ON_BACKENDS(functions_of_floats_keep_their_stated_errors, "[array]") {
  check_functions<float>(backend);
}

// OpenCL's are the driver's, under the same names as for float.
TEST_CASE("functions of doubles keep their stated errors", "[cpu][array]") {
  check_functions<double>(test::cpu());
}

TEST_ON_BACKENDS(operators_take_tensors_and_numbers, "[array]") {
  const auto a = tensor<float>({2, 2}, {1, 2, 3, NAN}, backend);
  const auto b = tensor<float>({2}, {3, 2}, backend);
  CHECK_PASSES(compare(2 * a - 1 / (b - 1), tensor<float>({2, 2}, {1.5, 3, 5.5, NAN})));
  const auto truths = [](auto x, auto y) {
    return where(x < y, 1, 0) + where(x <= y, 2, 0) + where(x == y, 4, 0) + where(x != y, 8, 0) +
           where(x >= y, 16, 0) + where(x > y, 32, 0);
  };
  CHECK(fuse(truths, b, a).to_vector() == std::vector<float>{56, 22, 22, 8});
  CHECK(fuse(truths, a, b).to_vector() == std::vector<float>{11, 22, 22, 8});
  const auto big = a > 1.5;
  CHECK(((big & (a < 3)) | isnan(a)).to_vector() == std::vector{false, true, false, true});
  CHECK((!big ^ isinf(1 / (a - 1))).to_vector() == std::vector{false, false, false, true});
  CHECK(where(big, 7, -1).to_vector() == std::vector{-1, 7, 7, -1});
  CHECK_PASSES(compare(clip(a, 1.5, b), tensor<float>({2, 2}, {1.5, 2, 3, NAN})));
  CHECK_PASSES(compare(minimum(2, a), tensor<float>({2, 2}, {1, 2, 2, NAN})));
  a.slice(0, 0, 1) += b;
  CHECK(a.slice(0, 0, 1).to_vector() == std::vector<float>{4, 4});
  static_assert(!std::is_constructible_v<bool, decltype(big)>);
}

TEST_ON_BACKENDS(a_number_is_not_first_rounded_to_16_bits, "[array]") {
  CHECK(float((full<half>({8}, 0.5, backend) * 100000).to_vector()[7]) == 49984);
}

TEST_ON_TYPES_AND_BACKENDS(a_comparison_rounds_its_number, "[array]") {
  // The 16-bit types round one of the first two up, and one down; half makes the last infinite.
  for (const double number : {0.1, -0.1, 70001.0}) {
    CAPTURE(number);
    const auto x = full<T>({}, static_cast<T>(number), backend);
    CHECK((x == number).item());
    CHECK(!(number != x).item());
    CHECK(((x <= number) & (x >= number)).item());
    CHECK(!((x < number) | (x > number)).item());
    const auto is_same = [&](auto y, auto given) {
      return (y == given) & (where(y > 0, abs(y), minimum(y, 0)) == number);
    };
    CHECK(fuse(is_same, x, number).item());
  }
}

TEST_ON_BACKENDS(a_comparison_rounds_nothing_else, "[array]") {
  const auto x = full<half>({}, 1000, backend);
  CHECK(!fuse([](auto y) { return y * y < 100000; }, x).item());
  const auto excess = [](auto y, auto given) { return where(y == given, given - y, 0); };
  CHECK(float(fuse(excess, x, 1000.125).item()) == 0.125);
}

TEST_ON_BACKENDS(a_mask_takes_no_number_but_0_and_1, "[array]") {
  const auto mask = tensor<bool>({2}, {true, false}, backend);
  CHECK(((mask ^ true) | 0).to_vector() == std::vector{false, true});
  CHECK((mask < 2).to_vector() == std::vector{true, true});
  CHECK_REFUSED(mask | -1, "operator|", "bool cannot hold the number -1");
  CHECK_REFUSED(where(mask, mask, 2), "where", "bool cannot hold the number 2");
}

TEST_ON_BACKENDS(integers_wrap_and_divide_toward_zero, "[array]") {
  const auto x = tensor<std::int8_t>({4}, {-128, -7, 100, 5}, backend);
  const auto by = tensor<std::int8_t>({4}, {-1, 2, 3, 0}, backend);
  CHECK((x / by).to_vector() == std::vector<std::int8_t>{-128, -3, 33, 0});
  CHECK(fuse([](auto y) { return abs(y * 2) / 2; }, x).to_vector() ==
        std::vector<std::int8_t>{0, 7, 28, 5});
  const auto top = tensor<std::uint64_t>({2}, {~std::uint64_t{0}, 4}, backend);
  CHECK(maximum(top / 2, top - 5).to_vector() == std::vector{~std::uint64_t{5}, ~std::uint64_t{0}});
  CHECK(amax(top).item() == ~std::uint64_t{0});
  CHECK(sum(full<std::int64_t>({3}, 9007199254740993, backend)).item() == 27021597764222979);
  CHECK(amin(full<std::int32_t>({5, 4}, 16777217, backend), {.axes = {1}}).to_vector()[4] ==
        16777217);
  CHECK((full<std::int64_t>({}, 0, backend) + 9007199254740993).item() == 9007199254740993);
  CHECK_REFUSED(x * 0.5, "operator*", "int8 cannot hold the number 0.5");
  CHECK_REFUSED(x + 128, "128");
  CHECK_REFUSED(top + -1, "uint64 cannot hold the number -1");
}

TEST_ON_BACKENDS(complex_numbers_have_arithmetic, "[array]") {
  using C = std::complex<float>;
  const auto z = tensor<C>({2}, {{3, 4}, {0x1p100F, -0x1p101F}}, backend);
  const auto w = tensor<C>({2}, {{2, 0}, {0, 0x1p100F}}, backend);
  CHECK(fuse([](auto a, auto b) { return -(a / b) * C(0, 2) + 1; }, z, w).to_vector() ==
        std::vector<C>{{5, -3}, {-1, 4}});
  CHECK_PASSES(compare(abs(z), tensor<float>({2}, {5, 0x1p100F * std::sqrt(5.0F)}), {.ulps = 4}));
  CHECK(sum(z.slice(0, 0, 1).broadcast_to({5})).item() == C(15, 20));
}

TEST_ON_BACKENDS(formulas_refuse_bad_arguments, "[array]") {
  const auto x = zeros<float>({2, 2}, backend);
  CHECK_REFUSED(x + zeros<float>({3}, backend), "operator+", "[2, 2] and [3] do not broadcast");
  CHECK_REFUSED(x += x.transpose(0, 1), "operator+=", "overlaps the second operand");
  CHECK_REFUSED(exp_into(x.slice(0, 0, 1), x), "exp_into", "the result is [2, 2]");
  CHECK_REFUSED(fuse([](auto... y) { return (y + ...); }, x, x, x, x, x, x, x, x),
                "at most 8 tensors");
  const auto repeated = [](auto y) {
    for (int i = 0; i < 201; ++i) y *= y;
    return y;
  };
  CHECK_REFUSED(fuse(repeated, x), "at most 200 steps");
}

}  // namespace arrays

// Large enough for several tiles each way, with inputs of two widths that lie down the result.
TEST_ON_BACKENDS(formulas_read_large_transposed_inputs, "[array]") {
  for (const auto& [rows, columns] :
       {std::pair<int, int>{301, 523}, {9, 5000}, {3, 999}, {70, 36}, {5000, 9}}) {
    const int size = 2 * rows * columns;
    std::vector<float> counting(static_cast<std::size_t>(size)), want;
    std::iota(counting.begin(), counting.end(), 0.0F);
    const auto plain = tensor<float>({2, rows, columns}, counting, backend);
    const auto turned = plain.reshape({2, columns, rows}).transpose(1, 2);
    const auto is_late = (turned > 1000).transpose(1, 2).clone().transpose(1, 2);
    for (int i = 0; i < size; ++i) {
      const int from = i - i % (size / 2) + i % columns * rows + i / columns % rows;
      want.push_back(static_cast<float>(from > 1000 ? from + 2 * i : -from));
    }
    const auto out = empty<float>(plain.shape(), backend);
    fuse_into(
        out, [](auto a, auto b, auto late) { return where(late, a + 2 * b, -a); }, turned, plain,
        is_late);
    CHECK_PASSES(compare(out, tensor<float>(out.shape(), want)));
  }
}

TEST_ON_BACKENDS(a_pointwise_conv_takes_its_channels_first_or_last, "[array]") {
  const auto x = testing::small_integers<float>({3, 6, 23, 25}, 1, backend);
  const auto weight = testing::small_integers<float>({10, 3, 1, 1}, 2, backend);
  const auto bias = testing::small_integers<float>({10}, 3, backend);
  const auto last = x.permute({0, 2, 3, 1}).clone().permute({0, 3, 1, 2});
  CHECK_PASSES(testing::compare(conv(x, weight, bias, {.groups = 2}),
                                conv(last, weight, bias, {.groups = 2}), {.ulps = 0}));
}

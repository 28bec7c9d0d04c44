// Sums and their kin.
#include "support/backends.hpp"
#include "support/range.hpp"

#if defined(QUOIN_TEST_OPENCL)
#include "support/opencl_variant.hpp"
#endif

using namespace quoin;
using testing::compare;

TEST_ON_BACKENDS(reductions_give_the_textbook_values, "[reduce]") {
  const auto x = tensor<float>({2, 4}, {1, 2, 3, 4, -5, 6, 7, 8}, backend);
  CHECK(sum(x).item() == 26);
  CHECK(mean(x, {.axes = {0}}).to_vector() == std::vector<float>{-2, 4, 5, 6});
  CHECK(prod(x, {.axes = {-1}}).to_vector() == std::vector<float>{24, -1680});
  CHECK(amin(x, {.axes = {1}, .keep_dims = true}).shape() == Shape{2, 1});
  CHECK(amin(x).item() == -5);
  CHECK(std::isnan(amax(sqrt(x)).item()));
  CHECK(sum(x > 2).item() == 5);
  CHECK((any_of(x < 0).item() && !all_of(x < 0).item()));
  CHECK(sum(full<std::int8_t>({8}, 100, backend)).item() == 800);
  CHECK(sum(tensor<float>({2, 4}, {1, INFINITY, 3, 4, 5, 6, 7, 8}, backend)).item() == INFINITY);
  CHECK(fuse_reduce(
            Reduction::sum, {.axes = {1}}, [](auto a, auto b) { return (a - b) * (a - b); }, x, 2)
            .to_vector() == std::vector<float>{6, 126});
}

TEST_ON_BACKENDS(reductions_of_nothing, "[reduce]") {
  const auto x = zeros<float>({2, 0}, backend);
  CHECK(sum(x, {.axes = {1}}).to_vector() == std::vector<float>{0, 0});
  CHECK(prod(x).item() == 1);
  CHECK(std::isnan(mean(x).item()));
  CHECK(logsumexp(x).item() == -INFINITY);
  CHECK((all_of(x > 0).item() && !any_of(x > 0).item()));
  CHECK(amax(x, {.axes = {0}}).shape() == Shape{0});
  CHECK_REFUSED(amax(x), "amax", "[2, 0]", "empty");
  CHECK_REFUSED(sum(x, {.axes = {1, -1}}), "twice");
}

// Equal terms all round the same way, which is the worst case for a running sum.
TEST_ON_TYPES_AND_BACKENDS(a_long_mean_does_not_drift, "[reduce]") {
  const auto x = full<T>({1 << 21, 4}, T(0.7), backend);
  CHECK_PASSES(compare(mean(x), full<T>({}, T(0.7)), {.ulps = sizeof(T) == 2 ? 0 : 4}));
  CHECK_PASSES(
      compare(mean(x, {.axes = {0}}), full<T>({4}, T(0.7)), {.ulps = sizeof(T) == 2 ? 0 : 4}));
}

TEST_ON_BACKENDS(wide_and_deep_sums_take_every_term_once, "[reduce]") {
  for (const Shape& shape : {Shape{3, 70, 2500}, Shape{2, 40001, 3}, Shape{300, 33, 100}}) {
    const auto x = testing::small_integers<float>(shape, 1);
    auto wanted = zeros<float>({shape[0], shape[2]});
    for (std::int64_t i = 0; i < x.size(); ++i)
      wanted.data()[i / shape[2] / shape[1] * shape[2] + i % shape[2]] += x.data()[i];
    CHECK_PASSES(compare(sum(x.to(backend), {.axes = {1}}), wanted));
    CHECK_PASSES(compare(sum(x.transpose(1, 2).contiguous().to(backend), {.axes = {2}}), wanted));
  }
}

TEST_ON_BACKENDS(a_variance_does_not_cancel, "[reduce]") {
  const auto x = uniform<float>({4000}, 1e6 - 2, 1e6 + 2, 1);
  double total = 0;
  double squares = 0;
  for (const double value : x.to_vector()) {
    total += value - 1e6;
    squares += (value - 1e6) * (value - 1e6);
  }
  CHECK_PASSES(compare(variance(x.to(backend), {.correction = 1}),
                       full<double>({}, (squares - total * total / 4000) / 3999), {.ulps = 16}));
}

TEST_ON_BACKENDS(a_variance_takes_any_axis, "[reduce]") {
  const auto x = uniform<float>({40'000, 8}, 99, 101, 1);
  const auto centred = x.as<double>() - mean(x.as<double>(), {.axes = {0}});
  CHECK_PASSES(compare(variance(x.to(backend), {.axes = {0}}),
                       mean(centred * centred, {.axes = {0}}), {.relative = 0x1p-20}));
}

TEST_ON_BACKENDS(logarithms_of_exponentials_do_not_overflow, "[reduce]") {
  const auto x = tensor<half>({3, 2}, {1000, 1000, -INFINITY, -INFINITY, INFINITY, 0}, backend);
  CHECK_PASSES(
      compare(logsumexp(x, {.axes = {1}}), tensor<half>({3}, {1000.6931, -INFINITY, INFINITY})));
  CHECK_PASSES(compare(log_softmax(x.slice(0, 0, 1)), full<half>({1, 2}, -0.693147)));
}

namespace reduce_test {

using test::raised;
using test::top_exponent;

/// Lines short enough for one vector, for one group, and long enough to be split.
inline const Shape line_shapes[] = {{20, 4}, {20, 100}, {4, 70'000}};

/// Calls `check` on x as it lies, and with its axes swapped in memory.
template <class X, class Check>
void in_both_orders(const X& x, const Check& check) {
  CAPTURE(x.shape());
  check(x.transpose(0, 1).contiguous().transpose(0, 1));
  check(x);
}

TEST_ON_TYPES_AND_BACKENDS(a_product_may_leave_the_range_on_the_way, "[reduce]") {
  for (const int count : {100, 1000})
    CHECK(float(prod(arange<T>(0, count, 1, backend)).item()) == 0);
  const double huge = std::ldexp(1.0, top_exponent<T> - 1);
  for (const Shape& shape : line_shapes) {
    const auto x = full<double>(shape, huge), wanted = arange<double>(1, double(shape[0] + 1));
    x.slice(1, shape[1] / 2, shape[1]) *= -1 / huge;
    x.slice(1, shape[1] / 2, shape[1]) /= huge;
    x.select(1, -1) *= wanted;
    in_both_orders(raised<T>(x, 0, backend), [&](const auto& own) {
      CHECK_PASSES(compare(prod(own, {.axes = {1}}), wanted));
    });
  }
  // Subnormal factors count in full.
  const double least = sizeof(T) == 8          ? 0x1p-1074
                       : top_exponent<T> == 15 ? 0x1p-24
                       : sizeof(T) == 4        ? 0x1p-149
                                               : 0x1p-133;
  const auto y = full<double>({8, 96}, std::ldexp(1.0, top_exponent<T> * 3 / 4));
  y.slice(1, 0, 32).copy_from(full<double>({8, 32}, least));
  y.slice(1, 32, 64).copy_from(full<double>({8, 32}, 1 / (least * y(0, 95))));
  in_both_orders(raised<T>(y, 0, backend), [&](const auto& own) {
    CHECK_PASSES(compare(prod(own, {.axes = {1}}), full<double>({8}, 1)));
  });
  const auto x = tensor<double>({4, 3}, {huge, huge, -1, 1 / huge, 1 / huge, 1 / huge, INFINITY, 0,
                                         1, 1 / huge, 1 / huge, INFINITY});
  CHECK_PASSES(compare(prod(raised<T>(x, 0, backend), {.axes = {1}}),
                       tensor<double>({4}, {-INFINITY, 0, NAN, INFINITY})));
}

// The first lines are tiny, infinite and NaN, and the rescue of the others must leave them so.
TEST_ON_TYPES_AND_BACKENDS(a_sum_may_leave_the_range_on_the_way, "[reduce]") {
  const double huge = std::ldexp(1.5, top_exponent<T>), tiny = std::ldexp(1.0, 2 - top_exponent<T>);
  for (const Shape& shape : line_shapes) {
    const auto means = full<double>({shape[0], 1}, huge);
    means.slice(0, 0, 3).copy_from(tensor<double>({3, 1}, {tiny, -INFINITY, NAN}));
    const auto x = means.broadcast_to(shape).clone();
    in_both_orders(raised<T>(x, 0, backend), [&](const auto& own) {
      CHECK_PASSES(
          compare(mean(own, {.axes = {1}}), means.select(1, 0), {.ulps = sizeof(T) == 2 ? 0 : 3}));
    });
    const auto y = full<double>(shape, huge);
    y.slice(1, shape[1] / 2, shape[1]) *= -1;
    y.select(1, 0) *= 0.5;
    in_both_orders(raised<T>(y, 0, backend), [&](const auto& own) {
      CHECK_PASSES(compare(sum(own, {.axes = {1}}), full<double>({shape[0]}, -huge / 2)));
      CHECK_PASSES(compare(sum(abs(own), {.axes = {1}}), full<double>({shape[0]}, INFINITY)));
    });
  }
}

#if defined(QUOIN_TEST_OPENCL)
TEST_CASE("the many splits of a large GPU are joined", "[reduce][opencl]") {
  const OpenCL backend = test::opencl_variant(
      [](test::DeviceFacts& facts, test::Settings&) { facts.compute_units = 132; });
  const auto x = full<double>({3, 1'000'002}, 0x1p100);
  x.slice(1, 0, 500'001) *= -0x1p-200;
  x.select(1, 7) *= arange<double>(1, 4);
  const auto y = testing::small_integers<double>({3, 1'000'002}, 1) * 0.75;
  in_both_orders(raised<float>(x, 0, backend), [&](const auto& own) {
    CHECK_PASSES(compare(prod(own, {.axes = {1}}), -arange<double>(1, 4)));
  });
  in_both_orders(raised<float>(y, 127, backend), [&](const auto& own) {
    CHECK_PASSES(compare(mean(own, {.axes = {1}}), mean(y, {.axes = {1}}) * 0x1p127, {.ulps = 3}));
  });
}
#endif

TEST_ON_COMPLEX_TYPES_AND_BACKENDS(a_complex_mean_does_not_overflow, "[reduce]") {
  using R = typename T::value_type;
  const T value(std::ldexp(R{1}, top_exponent<R>), std::numeric_limits<R>::min());
  CHECK(mean(full<T>({64}, value, backend)).item() == value);
}

TEST_ON_FLOAT_DOUBLE_AND_BACKENDS(a_running_sum_comes_back_into_range, "[reduce]") {
  for (const Shape& shape : line_shapes) {
    const auto x = zeros<double>(shape), sums = zeros<double>(shape);
    for (std::int64_t i = 0; i < x.size(); ++i) {
      const std::int64_t step = i % shape[1];
      x.data()[i] = step < shape[1] / 2 ? 1 : -1;
      sums.data()[i] = x.data()[i] + (step == 0 ? 0 : sums.data()[i - 1]);
    }
    in_both_orders(raised<T>(x, top_exponent<T>, backend), [&](const auto& own) {
      cumsum_into(own, own);
      CHECK_PASSES(compare(own, raised<T>(sums, top_exponent<T>, Cpu())));
    });
  }
  const double tiny = std::ldexp(1.0, 2 - top_exponent<T>);
  const auto x = tensor<double>({4}, {tiny, INFINITY, 1, -INFINITY});
  CHECK_PASSES(compare(cumsum(raised<T>(x, 0, backend)),
                       tensor<double>({4}, {tiny, INFINITY, INFINITY, NAN})));
}

TEST_ON_FLOAT_DOUBLE_AND_BACKENDS(a_variance_does_not_overflow_on_the_way, "[reduce]") {
  const int exponent = top_exponent<T> / 2;
  for (const Shape& shape : line_shapes) {
    // Only the sum of the squares overflows in the first line, and one square in the second.
    const auto x = full<double>(shape, 1);
    x.slice(1, 0, shape[1] / 2) *= -1;
    x.select(0, 1) *= 0;
    x(1, shape[1] - 1) = 3;
    x.select(0, 2) *= std::ldexp(1.0, exponent + 1);
    x.select(0, 3) *= std::ldexp(1.0, -exponent);
    const auto wanted = raised<T>(variance(x, {.axes = {1}}), 2 * exponent, Cpu());
    in_both_orders(raised<T>(x, exponent, backend), [&](const auto& own) {
      CHECK_PASSES(compare(variance(own, {.axes = {1}}), wanted, {.ulps = 16}));
      // Axes that do not join take another way on a device.
      const auto twice = own.broadcast_to({2, shape[0], shape[1]});
      CHECK_PASSES(compare(variance(twice, {.axes = {0, 2}}), wanted, {.ulps = 16}));
    });
  }
}

TEST_ON_BACKENDS(fuse_reduce_has_room_for_its_results, "[reduce]") {
  const auto x = full<bfloat16>({257}, 1, backend);
  const auto is_positive = [](auto value) { return value > 0; };
  CHECK(double{fuse_reduce(Reduction::sum, {}, is_positive, x).item()} == 257);
  const auto y = tensor<std::uint64_t>({2}, {3, UINT64_MAX}, backend);
  const auto same = [](auto value) { return value; };
  CHECK(std::cmp_equal(fuse_reduce(Reduction::max, {}, same, y).item(), UINT64_MAX));
  CHECK(fuse_reduce(Reduction::min, {}, same, y).item() == 3);
}

TEST_ON_COMPLEX_TYPES_AND_BACKENDS(a_complex_quotient_takes_the_whole_range, "[reduce]") {
  using R = typename T::value_type;
  const R huge = std::ldexp(R{1.5}, top_exponent<R>), tiny = std::numeric_limits<R>::denorm_min();
  const R infinity = INFINITY;
  const auto quotient = [&](T a, T b) { return full<T>({}, a, backend) / full<T>({}, b, backend); };
  CHECK(quotient({1, -1}, 0).item() == T(infinity, -infinity));
  CHECK(quotient({infinity, 1}, 2).item() == T(infinity, 0.5));
  CHECK(std::isnan(quotient(0, 0).item().real()));
  const auto check = [&](T a, T b, T wanted) {
    CHECK_PASSES(compare(quotient(a, b), full<T>({}, wanted),
                         {.relative = 8 * std::numeric_limits<R>::epsilon()}));
  };
  check({1, 2}, {3, 4}, T(11, 2) / R{25});
  check({huge, huge}, {huge, huge}, 1);
  check({huge, huge}, {2, 2}, huge / 2);
  check({huge / 2, 0}, {huge, -huge}, {0.25, 0.25});
  check({tiny, 2 * tiny}, {3 * tiny, 4 * tiny}, T(11, 2) / R{25});
}

}  // namespace reduce_test

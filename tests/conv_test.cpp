// conv, the pools, linear and the norms with a mean. tests/properties has their random cases.
#include "support/backends.hpp"
#include "support/range.hpp"
#include "support/window_case.hpp"

using namespace quoin;
using namespace test;
using testing::compare;

TEST_ON_BACKENDS(conv_keeps_the_order_of_its_input, "[conv]") {
  const auto x =
      testing::small_integers<bfloat16>({2, 13, 12, 3}, 1, backend).permute({0, 3, 1, 2});
  const auto weight = testing::small_integers<bfloat16>({40, 3, 7, 7}, 2, backend);
  const auto bias = testing::small_integers<bfloat16>({40}, 3, backend);
  const Expected want =
      reference_conv(values_of(x), values_of(weight), values_of(bias),
                     {{7, 7}, {2, 2}, {3, 3, 3, 3}, {1, 1}}, false, rounding_of<bfloat16>());
  const auto last = conv(x, weight, bias, {.stride = {2}, .padding = {3}});
  const auto first = conv(x.contiguous(), weight, bias, {.stride = {2, 2}, .padding = {3, 3}});
  CHECK(last.strides() == Shape{7 * 6 * 40, 1, 6 * 40, 40});
  CHECK(first.strides() == Shape{40 * 7 * 6, 7 * 6, 6, 1});
  CHECK_MATCH(mismatch(values_of(last), want));
  CHECK_MATCH(mismatch(values_of(first), want));
  CHECK(max_pool(last, {.window = {2}}).strides() == Shape{3 * 3 * 40, 1, 3 * 40, 40});
}

TEST_CASE("windows cross the edges of grids, in either order", "[cpu][conv]") {
  for (const auto& [shape, taps, stride] :
       {std::tuple<Shape, int64_t, int64_t>{{1, 35, 19, 21}, 3, 2},
        {{1, 5, 20, 60}, 3, 1},
        {{1, 2, 3, 300}, 2, 1},
        {{1, 17, 11, 10}, 9, 1}}) {
    const auto x = testing::small_integers<half>(shape, 1, cpu());
    const auto weight = testing::small_integers<half>({shape[1], 1, taps, taps}, 2, cpu());
    const auto bias = testing::small_integers<half>({shape[1]}, 3, cpu());
    const Slide s{{taps, taps}, {stride, stride}, {1, 1, 1, 1}, {1, 1}};
    const Expected filtered = reference_conv(values_of(x), values_of(weight), values_of(bias), s,
                                             false, rounding_of<half>());
    const Expected means = reference_pool(values_of(x), s, true, false, rounding_of<half>());
    const Expected largest = reference_pool(values_of(x), s, false, false, rounding_of<half>());
    for (const auto& given : {x, x.permute({0, 2, 3, 1}).contiguous().permute({0, 3, 1, 2})}) {
      CAPTURE(given.shape(), given.strides());
      CHECK_MATCH(mismatch(
          values_of(conv(given, weight, bias, {s.stride, s.padding, {}, shape[1]})), filtered));
      CHECK_MATCH(mismatch(
          values_of(average_pool(given, {s.taps, s.stride, s.padding, {}, false, false})), means));
      CHECK_MATCH(mismatch(values_of(max_pool(given, {s.taps, s.stride, s.padding})), largest));
    }
  }
}

TEST_ON_BACKENDS(a_long_window_does_not_drift, "[conv]") {
  const auto x = full<float>({1, 2, 100001}, 0.7F, backend);
  const auto ones = full<float>({2, 2, 100000}, 1, backend);
  CHECK_PASSES(
      compare(average_pool(x, {.window = {100001}}), full<float>({1, 2, 1}, 0.7F), {.ulps = 16}));
  CHECK_PASSES(compare(conv(x, ones.slice(1, 0, 1), {.groups = 2}), full<float>({1, 2, 2}, 70000),
                       {.ulps = 16}));
  const auto whole = testing::small_integers<float>({1, 2, 100001}, 1, backend);
  CHECK(conv(whole, ones).to_vector().back() == sum(whole.slice(2, 1, 100001)).item());
}

TEST_ON_BACKENDS(windows_take_empty_and_unusual_input, "[conv]") {
  const auto bias = tensor<float>({2}, {5, 6}, backend);
  CHECK(conv(zeros<float>({0, 3, 4}, backend), zeros<float>({2, 3, 2}, backend)).shape() ==
        Shape{0, 2, 3});
  CHECK(
      conv(zeros<float>({1, 0, 3}, backend), zeros<float>({2, 0, 2}, backend), bias).to_vector() ==
      std::vector<float>{5, 5, 6, 6});
  CHECK_PASSES(compare(max_pool(tensor<float>({1, 1, 4}, {-1, NAN, 2, -3}, backend),
                                {.window = {2}, .padding = {1}}),
                       tensor<float>({1, 1, 3}, {-1, NAN, -3})));
}

TEST_CASE("windows refuse bad arguments", "[host]") {
  const auto x = zeros<float>({1, 4, 5, 5});
  const auto weight = zeros<float>({6, 4, 3, 3});
  CHECK_REFUSED(conv(x, weight.select(3, 0)), "[6, 4, 3]");
  CHECK_REFUSED(conv(x, weight, {.groups = 2}), "takes 4 channels", "has 2");
  CHECK_REFUSED(conv(x, weight, {.groups = 4}), "6 out", "4 groups");
  CHECK_REFUSED(conv(x, weight, zeros<float>({4})), "bias is [4]", "6 filters");
  CHECK_REFUSED(conv(x, weight, {.stride = {0}}), "stride is [0]");
  CHECK_REFUSED(conv(x, weight, {.padding = {1, 1, 1}}), "padding is [1, 1, 1]");
  CHECK_REFUSED(conv(x, weight, {.dilation = {3}}), "spans 7", "only 5");
  CHECK_REFUSED(conv(x, weight, {.padding = {1 << 20}}), "2^31 pixels");
  CHECK_REFUSED(conv_into(x, x, zeros<float>({4, 4, 1, 1})), "overlaps x");
  CHECK_REFUSED(max_pool(x, {}), "window");
  CHECK_REFUSED(average_pool(x.select(0, 0).select(0, 0), {.window = {2}}), "[5, 5]");
}

TEST_ON_BACKENDS(linear_takes_a_weight_of_out_by_in, "[conv]") {
  const auto x = tensor<float>({1, 1, 3}, {1, 2, 3}, backend);
  const auto weight = tensor<float>({2, 3}, {1, 0, 1, 0, -1, 0}, backend);
  CHECK(linear(x, weight).to_vector() == std::vector<float>{4, -2});
  CHECK(linear(x, weight, full<float>({2}, 1, backend), {.activation = Activation::relu})
            .to_vector() == std::vector<float>{5, 0});
  CHECK_REFUSED(linear(x, weight.transpose(0, 1)), "linear", "[3, 2]", "[out, in]");
  CHECK_REFUSED(linear(x, weight, x), "bias, [1, 1, 3]");
}

// An outlier comes first, where the rough mean is taken.
TEST_ON_BACKENDS(layer_norm_is_right_for_rows_of_any_length, "[conv]") {
  for (const int64_t length : {5001, 40000}) {
    const auto x = uniform<float>({2, length}, 999, 1001, 1);
    x(0, 0) = -3e4;
    const auto exact = x.as<double>();
    const auto want =
        (exact - mean(exact, {{1}, true})) / sqrt(variance(exact, {{1}, true}) + 1e-5);
    CHECK_PASSES(
        compare(layer_norm(x.to(backend)), want, {.absolute = 0x1p-19, .relative = 0x1p-19}));
    CHECK_PASSES(compare(group_norm(x.to(backend).unsqueeze(0), 2).select(0, 0), want,
                         {.absolute = 0x1p-19, .relative = 0x1p-19}));
  }
  const auto x = zeros<float>({2, 6}, backend);
  CHECK_REFUSED(layer_norm(x, x), "weight, [2, 6]", "[6]");
  CHECK_REFUSED(group_norm(x, 4), "4 groups");
  CHECK_REFUSED(group_norm(x, 2, x.select(0, 0), x.select(1, 0)), "bias, [2]");
}

// One image has ordinary values, and the rescue of the others must leave it so.
TEST_ON_FLOAT_DOUBLE_AND_BACKENDS(norms_with_a_mean_take_the_whole_range, "[conv]") {
  const testing::Tolerance tolerance{.absolute = sizeof(T) == 8 ? 0x1p-46 : 0x1p-19, .ulps = 16};
  for (const int64_t pixels : {4, 50, 20'000}) {
    CAPTURE(pixels);
    const Shape shape{pixels > 50 ? 5 : 20, 4, pixels};
    const auto plain =
        (uniform<double>(shape, -1, 1, 1) * 1.9).template as<T>().template as<double>();
    plain.select(0, 3).copy_from(full<double>({4, pixels}, 1.5));
    plain.select(0, 4).copy_from(full<double>({4, pixels}, -1.5));
    plain(4, 3, pixels - 1) = 1.5;
    const auto sizes = full<double>({shape[0], 1, 1}, std::ldexp(1.0, top_exponent<T>));
    sizes(0, 0, 0) = 1;
    sizes(1, 0, 0) = std::ldexp(1.0, top_exponent<T> / 2 + 3);
    sizes(2, 0, 0) = std::ldexp(1.0, top_exponent<T> / 2);
    const auto centred = plain - mean(plain, {.axes = {1, 2}, .keep_dims = true});
    const auto spread = mean(centred * centred, {.axes = {1, 2}, .keep_dims = true});
    const auto wanted = centred / sqrt(maximum(spread + 1e-5 / sizes / sizes, 1e-300));

    const auto x = raised<T>(plain * sizes, 0, backend);
    const auto ones = full<T>({4}, 1, backend), zeros = full<T>({4}, 0, backend);
    for (const Shape& order : {Shape{0, 1, 2}, Shape{0, 2, 1}, Shape{2, 1, 0}}) {
      CAPTURE(order);
      const auto own = x.permute(order).contiguous().permute(order);
      CHECK_PASSES(compare(layer_norm(own, {.axis = 1}), wanted, tolerance));
      // A result that is not dense keeps the CPU from starting with a copy.
      const auto out = own.permute(order).clone().permute(order);
      group_norm_into(out, own, 1, ones, zeros);
      CHECK_PASSES(compare(out, wanted, tolerance));
    }
    const auto columns = x.reshape({shape[0], -1}).transpose(0, 1).contiguous().transpose(0, 1);
    CHECK_PASSES(compare(layer_norm(columns), wanted.reshape({shape[0], -1}), tolerance));
  }
}

TEST_ON_TYPES_AND_BACKENDS(an_average_pool_neither_overflows_nor_drifts, "[conv]") {
  const testing::Tolerance tolerance{.ulps = sizeof(T) == 2 ? 0 : 3};
  const auto x = (testing::small_integers<double>({2, 8, 12, 12}, 1) + 16) / 16;
  x.select(1, 0) *= std::ldexp(1.0, -top_exponent<T>);
  x(0, 1, 0, 0) = INFINITY;
  x(0, 2, 0, 0) = NAN;
  const auto huge = raised<T>(x, top_exponent<T>, backend);
  for (const int64_t side : {3, 10}) {
    const AveragePoolOptions options{.window = {side}, .stride = {2}, .padding = {1}};
    const auto wanted = raised<T>(average_pool(x * 0x1p20, options), top_exponent<T> - 20, Cpu());
    CHECK_PASSES(compare(average_pool(huge, options), wanted, tolerance));
    const auto last = huge.permute({0, 2, 3, 1}).contiguous().permute({0, 3, 1, 2});
    CHECK_PASSES(compare(average_pool(last, options), wanted, tolerance));
  }
  // Each 64 of these have an exact sum, so any drift is from adding up those.
  const T value = static_cast<T>(sizeof(T) == 8 ? 0x1.666666666680p-1 : 0x1.66668p-1);
  CHECK_PASSES(
      compare(average_pool(full<T>({1, 1, 1024, 1024}, value, backend), {.window = {1024}}),
              full<T>({1, 1, 1, 1}, value), tolerance));
}

// The element-wise operations, rms_norm, softmax, argmax and gather.
#include "support/backends.hpp"
#include "support/padded.hpp"

using namespace quoin;
using namespace test;
using testing::compare;

namespace {

/// A result may be off by `roundings` of its own size and of that of `a`.
template <class T, class Backend, class Into, class Function>
void check_map(const Backend& backend, const Shape& a_shape, const Shape& b_shape,
               const Shape& shape, Placement placement, const Into& into, const Function& function,
               double roundings) {
  INFO(a_shape << " and " << b_shape << ", spacing " << static_cast<int>(placement.spacing));
  const Values a = values_of(uniform<T>(a_shape, -6, 6, 1));
  const Values b = values_of(uniform<T>(b_shape, 0.5, 2, 2));
  Expected want{{shape, {}}, {}};
  for (int64_t i = 0; i < count_of(shape); ++i) {
    const double x = a.at[detail::to_size(broadcast_place(i, shape, a_shape))];
    const double value = function(x, b.at[detail::to_size(broadcast_place(i, shape, b_shape))]);
    append(want, value, roundings * rounding_of<T>().work_epsilon * (std::abs(value) + std::abs(x)),
           rounding_of<T>());
  }
  const Padded<T, Backend> out({shape, {}}, {placement.spacing}, backend);
  into(out.view(), Padded<T, Backend>(a, placement, backend).view(),
       Padded<T, Backend>(b, {placement.spacing}, backend).view());
  CHECK_MATCH(out.mismatch(want));
}

#define INTO(operation) [](const auto&... operands) { operation##_into(operands...); }
#define UNARY_INTO(operation) \
  [](const auto& out, const auto& x, const auto& /*other*/) { operation##_into(out, x); }

}  // namespace

TEST_ON_TYPES_AND_BACKENDS(elementwise_operations_take_views_and_broadcast, "[network]") {
  const auto gated = [](double a, double b) { return activated(a, Activation::silu) * b; };
  check_map<T>(backend, {300, 264}, {300, 264}, {300, 264}, {Spacing::pitched}, INTO(swiglu), gated,
               8);
  check_map<T>(backend, {2, 1, 5, 37}, {3, 1, 37}, {2, 3, 5, 37}, {Spacing::odd}, INTO(subtract),
               std::minus(), 0.5);
  check_map<T>(backend, {9, 21}, {}, {9, 21}, {Spacing::stepped, true}, INTO(subtract),
               std::minus(), 0.5);
}

TEST_ON_BACKENDS(each_elementwise_operation_is_right, "[network]") {
  const Shape shape{7, 40};
  check_map<float>(backend, shape, {40}, shape, {}, INTO(add), std::plus(), 0.5);
  check_map<float>(backend, {7, 1}, shape, shape, {}, INTO(multiply), std::multiplies(), 0.5);
  check_map<float>(backend, shape, {7, 1}, shape, {}, INTO(divide), std::divides(), 2.5);
  const auto check = [&](const auto& into, Activation activation) {
    check_map<float>(
        backend, shape, {}, shape, {}, into,
        [=](double x, double /*other*/) { return activated(x, activation); }, 8);
  };
  check(UNARY_INTO(relu), Activation::relu);
  check(UNARY_INTO(gelu), Activation::gelu);
  check(UNARY_INTO(gelu_tanh), Activation::gelu_tanh);
  check(UNARY_INTO(silu), Activation::silu);

  const auto large = tensor<float>({4}, {-3e38F, -200, 200, 1e38F}, backend);
  CHECK_PASSES(compare(swiglu(large, full<float>({4}, 2, backend)),
                       tensor<float>({4}, {0, 0, 400, 2e38F}), {.ulps = 4}));
  const auto x = full<float>({2, 4}, 3, backend);
  add_into(x, x, x);
  CHECK(x.to_vector() == std::vector<float>(8, 6));
  CHECK(relu(empty<float>({0, 3}, backend)).shape() == Shape{0, 3});
  CHECK_REFUSED(add(x, x.transpose(0, 1)), "add", "[2, 4] and [4, 2]");
  CHECK_REFUSED(add_into(x, x, x.slice(0, 0, 1)), "overlaps the second operand");
  CHECK_REFUSED(relu_into(x, large), "relu_into", "[4]", "[2, 4]");
}

TEST_ON_TYPES_AND_BACKENDS(rms_norm_and_softmax_take_views, "[network]") {
  const auto check = [&](const Shape& shape, Placement placement, int axis) {
    CAPTURE(shape, axis);
    const Values x = values_of(uniform<T>(shape, -9, 9, 1));
    const Values weight = random_values<T>({shape[-1]}, 2);
    const auto input = Padded<T, Backend>(x, placement, backend).view();
    const Padded<T, Backend> out({shape, {}}, {placement.spacing}, backend);
    rms_norm_into(out.view(), input, tensor<T>(weight.shape, weight.at, backend), {axis, 0.5});
    CHECK_MATCH(out.mismatch(reference_rms_norm(x, weight, {axis, 0.5}, rounding_of<T>())));
    softmax_into(out.view(), input, {axis});
    CHECK_MATCH(out.mismatch(reference_softmax(x, {axis}, rounding_of<T>())));
  };
  check({67, 4104}, {Spacing::pitched}, -1);
  if (std::is_same_v<T, float> || std::is_same_v<Backend, Cpu>) {
    check({3, 70, 37}, {Spacing::odd}, 1);
    check({2, 5, 1}, {Spacing::stepped, true}, 2);
  }
}

// A work-item takes several such rows, in a loop that a GPU's compiler unrolls.
TEST_ON_TYPES_AND_BACKENDS(softmax_takes_short_rows, "[network]") {
  for (const int64_t length : {2, 8}) {
    const auto x = uniform<T>({9, length}, -1, 1, 1, backend);
    CHECK_PASSES(compare(softmax(x), testing::reference_softmax(x)));
  }
}

TEST_ON_BACKENDS(rms_norm_and_softmax_take_extreme_values, "[network]") {
  const auto x = tensor<float>(
      {4, 4}, {3e30F, 4e30F, -1e30F, 0, 3e-30F, 4e-30F, 0, 0, 0, 0, 0, 0, 1, NAN, 2, 3}, backend);
  for (const double epsilon : {0.0, 1e-5}) {
    CHECK_PASSES(compare(rms_norm(x, {.epsilon = epsilon}),
                         testing::reference_rms_norm(x, {.epsilon = epsilon})));
  }
  const auto scores =
      tensor<float>({4, 4},
                    std::vector{1e4, 10001.0, -infinity, -3e38, -infinity, -infinity, -infinity,
                                -infinity, 0.0, infinity, 0.0, 0.0, 0.0, std::nan(""), 0.0, 0.0},
                    backend);
  const auto want = testing::reference_softmax(scores);
  softmax_into(scores, scores);
  CHECK_PASSES(compare(scores, want));
  CHECK_PASSES(compare(softmax(zeros<float>({1 << 20}, backend)), full<float>({1 << 20}, 0x1p-20F),
                       {.ulps = 3}));
  CHECK(softmax(empty<float>({3, 0}, backend)).size() == 0);
  CHECK_REFUSED(rms_norm(x, zeros<float>({3}, backend)), "weight, [3]", "[4]");
  CHECK_REFUSED(rms_norm(x, {.epsilon = -1}), "epsilon");
  CHECK_REFUSED(softmax(x, {.axis = 2}), "axis 2");
}

TEST_ON_TYPES_AND_BACKENDS(argmax_gives_the_first_largest, "[network]") {
  const auto x = uniform<T>({5, 3000}, -2, -1, 1);
  x(0, 2999) = 0;
  x(1, 700) = x(1, 2100) = 7;
  x(2, 9) = static_cast<T>(infinity);
  x(2, 1500) = x(2, 2500) = NAN;
  x.slice(0, 3, 5).copy_from(full<T>({2, 3000}, static_cast<T>(-infinity)));
  x(4, 600) = x(4, 601) = static_cast<T>(infinity);
  const std::vector<int64_t> want{2999, 700, 1500, 0, 600};
  CHECK(argmax(x.to(backend)).to_vector() == want);
  if (sizeof(T) != 4) return;
  const auto down =
      argmax(x.transpose(0, 1).contiguous().to(backend), {.axis = 0, .keep_dims = true});
  CHECK(down.shape() == Shape{1, 5});
  CHECK(down.to_vector() == want);
  CHECK_REFUSED(argmax(empty<T>({2, 0}, backend)), "argmax", "empty");
}

// Rows that are short, odd, side by side, turned on the way out, and too few for the device.
TEST_ON_BACKENDS(rows_lie_and_split_in_any_way, "[network]") {
  struct Case {
    Shape shape;
    int axis;
    bool is_transposed = false;
  };
  for (const auto& each : {Case{{700, 3}, 1}, Case{{3, 100'003}, 1}, Case{{30'000, 12}, 0},
                           Case{{9001, 35}, 0, true}}) {
    const int axis = each.axis;
    CAPTURE(each.shape, axis);
    const auto x = uniform<float>(each.shape, -9, 9, 1);
    const auto rows = x.transpose(0, 1 - axis);
    const int64_t length = rows.shape()[1];
    std::vector<int64_t> places(detail::to_size(rows.shape()[0]));
    for (int64_t i = 0; i < rows.shape()[0]; ++i) {
      const int64_t place = places[detail::to_size(i)] =
          i % 2 == 0 ? i / 2 % length : length - 1 - i * 7919 % length * (i > 1);
      rows(i, place) = rows(i, (place + length) / 2) = 10;
    }
    const auto there = each.is_transposed
                           ? x.transpose(0, 1).contiguous().to(backend).transpose(0, 1)
                           : x.to(backend);
    // Each operation is a new program for each layout, so OpenCL takes all only where rows are cut.
    const bool is_whole = std::is_same_v<Backend, Cpu> || length > 100'000;
    CHECK(argmax(there, {axis}).to_vector() == places);
    CHECK_PASSES(compare(softmax(there, {axis}), testing::reference_softmax(x, {axis})));
    if (is_whole)
      CHECK_PASSES(
          compare(l2_normalize(there, {axis}), testing::reference_l2_normalize(x, {axis})));

    if (is_whole) {
      const auto wide = rows.template as<double>();
      const auto logs = wide - logsumexp(wide, {.axes = {1}, .keep_dims = true});
      CHECK_PASSES(compare(log_softmax(there, {axis}).transpose(0, 1 - axis), logs,
                           {.absolute = 0x1p-21, .relative = 0x1p-22}));
      const auto weight = uniform<float>({length}, 1, 2, 2);
      const auto centred = wide - mean(wide, {.axes = {1}, .keep_dims = true});
      const auto unit =
          centred * rsqrt(mean(centred * centred, {.axes = {1}, .keep_dims = true}) + 1e-5);
      CHECK_PASSES(compare(layer_norm(there.transpose(0, 1 - axis), weight.to(backend)),
                           unit * weight.template as<double>(),
                           {.absolute = 0x1p-19, .relative = 0x1p-20}));
    }

    rows(1, length - 1) = rows(1, length / 2) = NAN;
    there.copy_from(x.to(backend));
    CHECK(argmax(there, {axis}).to_vector().at(1) == length / 2);
    CHECK_PASSES(compare(softmax(there, {axis}), testing::reference_softmax(x, {axis})));
  }
}

TEST_ON_BACKENDS(group_norm_takes_channels_first_or_last, "[network]") {
  const auto x = uniform<float>({2, 12, 5, 7}, 999, 1001, 1) + uniform<float>({12, 1, 1}, 0, 3, 2);
  const auto weight = uniform<float>({12}, 1, 2, 3), bias = uniform<float>({12}, -1, 1, 4);
  const auto wanted = layer_norm(x.as<double>().reshape({6, 140})).reshape(x.shape()) *
                          weight.as<double>().reshape({12, 1, 1}) +
                      bias.as<double>().reshape({12, 1, 1});
  for (const auto& given :
       {x.to(backend).clone(),
        x.permute({0, 2, 3, 1}).contiguous().to(backend).permute({0, 3, 1, 2})}) {
    const testing::Tolerance tolerance{.absolute = 0x1p-19, .relative = 0x1p-20};
    CHECK_PASSES(
        compare(group_norm(given, 3, weight.to(backend), bias.to(backend)), wanted, tolerance));
    group_norm_into(given, given, 3, weight.to(backend), bias.to(backend));
    CHECK_PASSES(compare(given, wanted, tolerance));
  }
}

TEST_CASE("gelu of doubles keeps its precision far into the tail", "[cpu][network]") {
  const auto x = arange<double>(-37, 9, 0x1p-4, cpu());
  const std::vector<double> got = gelu(x).to_vector();
  double worst = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double at = x.data()[i], wanted = at / 2 * std::erfc(-at / std::sqrt(2.0));
    // The reference rounds its argument, which the slope then magnifies.
    if (at != 0) worst = std::max(worst, std::abs(got[i] / wanted - 1) / (8 + 2 * at * at));
  }
  CHECK(worst < 0x1p-53);
}

TEST_ON_BACKENDS(gather_picks_slices, "[network]") {
  const auto table = tensor<std::int16_t>({2, 3}, {1, 2, 3, 4, 5, 6}, backend);
  const auto picks = tensor<int64_t>({2, 2}, {2, 0, -1, 1}, backend);
  CHECK_PASSES(
      compare(gather(table, picks, {.axis = 1}), tensor<int>({2, 2, 2}, {3, 1, 3, 2, 6, 4, 6, 5})));
  CHECK_PASSES(compare(gather(table, full<int64_t>({}, 1, backend)), tensor<int>({3}, {4, 5, 6})));
  const auto rows = uniform<half>({3, 520}, -1, 1, 1, backend);
  CHECK_PASSES(compare(gather(rows, picks.transpose(0, 1).slice(0, 1, 2)),
                       rows.slice(0, 0, 2).reshape({1, 2, 520})));
  CHECK(gather(table, empty<int64_t>({0}, backend)).shape() == Shape{0, 3});
  CHECK_REFUSED(gather(table, picks).to_vector(), "gather", "index 2", "axis of 2");
  CHECK_REFUSED(gather(table, full<int64_t>({1}, -3, backend)).to_vector(), "index -3");
  CHECK_REFUSED(gather_into(table, table, picks), "the result is [2, 2, 3]");
}

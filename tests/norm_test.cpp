#include <cmath>

#include "support/backends.hpp"
#include "support/padded.hpp"

using namespace quoin;
using namespace test;

namespace {

template <class T, class Out = T, class Backend>
void check_l2norm(const Backend& backend, const Values& x, const NormOptions& options,
                  Placement placement = {}) {
  CAPTURE(x.shape, options.axes, placement.spacing, placement.transposed);
  const Expected want = reference_l2norm(x, options, rounding_of<Out>());
  const Padded<Out, Backend> out({want.values.shape, {}}, placement, backend);
  l2norm_into(out.view(), Padded<T, Backend>(x, placement, backend).view(), options);
  CHECK_MATCH(out.mismatch(want));
}

template <class T, class Backend>
void check_normalize(const Backend& backend, const Values& x, const NormalizeOptions& options,
                     Placement placement = {}) {
  CAPTURE(x.shape, options.axis, options.epsilon, placement.spacing, placement.transposed);
  const Expected want = reference_l2_normalize(x, options, rounding_of<T>());
  const Padded<T, Backend> in(x, placement, backend);
  const Padded<T, Backend> out({x.shape, {}}, placement, backend);
  l2_normalize_into(out.view(), in.view(), options);
  CHECK_MATCH(out.mismatch(want));
  l2_normalize_into(in.view(), in.view(), options);
  CHECK_MATCH(in.mismatch(want));
}

/// Rows of 40 that are huge, tiny, subnormal, mixed, zero, infinite and NaN.
template <class T>
Values extreme_rows() {
  constexpr Rounding range = rounding_of<T>();
  const double inf = std::numeric_limits<double>::infinity();
  const double nan = std::nan("");
  const double tiny = range.smallest / range.epsilon;
  const std::vector<std::vector<double>> rows = {{range.largest / 8},
                                                 {tiny},
                                                 {range.smallest * 3},
                                                 {range.smallest, tiny * 64},
                                                 {tiny, 1, range.largest / 64},
                                                 {std::sqrt(range.largest)},
                                                 {std::sqrt(tiny)},
                                                 {0},
                                                 {1, -inf, tiny},
                                                 {inf, 1, nan},
                                                 {range.largest},
                                                 {nan, range.largest}};
  Values x{{rows.size(), 40}, {}};
  for (const std::vector<double>& row : rows) {
    for (std::size_t i = 0; i < 40; ++i)
      x.at.push_back(row[i * row.size() / 40] * (i % 3 == 0 ? -0.7 : 1));
  }
  return rounded<T>(x);
}

}  // namespace

TEST_ON_TYPES_AND_BACKENDS(l2norm_runs_over_any_axes_of_any_view, "[norm]") {
  const Values x = random_values<T>({3, 37, 45}, 1);
  for (const Shape& axes : {Shape{}, Shape{-1}, Shape{1}, Shape{0, 2}}) {
    check_l2norm<T>(backend, x, {.axes = axes, .keep_dims = axes.rank() == 1}, {Spacing::odd});
  }
  check_l2norm<T>(backend, x, {.axes = {1}}, {Spacing::stepped, true});
  for (const Shape& axes : {Shape{}, Shape{0}, Shape{1}}) {
    check_l2norm<T>(backend, random_values<T>({523, 1096}, 2), {.axes = axes});
    check_l2norm<T>(backend, {{0, 8}, {}}, {.axes = axes});
  }
  check_l2norm<T>(backend, random_values<T>({100003}, 3), {});
  check_l2norm<T>(backend, random_values<T>({}, 4), {});
  if constexpr (sizeof(T) == 2) {
    for (const int64_t axis : {0, 2}) check_l2norm<T, float>(backend, x, {.axes = {axis}});
  }
  if constexpr (sizeof(T) == 2) check_l2norm<T, float>(backend, random_values<T>({100003}, 3), {});
}

TEST_ON_TYPES_AND_BACKENDS(l2_normalize_runs_along_any_axis, "[norm]") {
  for (const int64_t axis : {0, -1}) {
    check_normalize<T>(backend, random_values<T>({523, 1096}, 1), {.axis = axis});
    check_normalize<T>(backend, random_values<T>({37, 45}, 2), {.axis = axis, .epsilon = 3.6},
                       {Spacing::stepped});
  }
  check_normalize<T>(backend, random_values<T>({200003}, 3), {});
  check_normalize<T>(backend, random_values<T>({301, 70}, 4), {}, {Spacing::odd});
}

TEST_CASE("a few long rows may lie side by side, in many groups", "[cpu][norm]") {
  const Values x = random_values<float>({5, 700, 3}, 5);
  check_l2norm<float>(cpu(), x, {.axes = {1}});
  check_normalize<float>(cpu(), x, {.axis = 1});
}

TEST_ON_TYPES_AND_BACKENDS(norms_are_right_for_huge_tiny_infinite_and_nan_values, "[norm]") {
  const Values x = extreme_rows<T>();
  for (const bool transposed : {false, true}) {
    check_l2norm<T>(backend, x, {.axes = {1}}, {Spacing::dense, transposed});
    for (const double epsilon : {1e-12, 0.0, 1e-300})
      check_normalize<T>(backend, x, {.epsilon = epsilon}, {Spacing::dense, transposed});
  }
  // Far apart, so that different threads or work-groups meet them.
  for (std::size_t row = 0; row < x.at.size() / 40; ++row) {
    Values spread{{200000}, std::vector<double>(200000)};
    for (std::size_t i = 0; i < 40; ++i) spread.at[i * 5000] = x.at[row * 40 + i];
    check_l2norm<T>(backend, spread, {});
  }
}

TEST_ON_TYPES_AND_BACKENDS(l2norm_does_not_drift_over_2_to_the_25_elements, "[norm][large]") {
  const auto x = uniform<T>({1 << 25}, 0.5, 1, 1);
  const Expected want = reference_l2norm(values_of(x), {}, rounding_of<T>());
  CHECK_MATCH(mismatch(values_of(l2norm(x.to(backend))), want));
  // Equal terms all round the same way, which is the worst case for a running sum.
  const T value = static_cast<T>(0.7);
  const Expected even =
      reference_l2norm({{1}, {static_cast<double>(value) * 2048}}, {}, rounding_of<T>());
  const auto columns = l2norm(full<T>({1 << 22, 8}, value, backend), {.axes = {0}});
  CHECK_MATCH(mismatch(values_of(columns.slice(0, 7, 8).reshape({})), even));
}

TEST_ON_BACKENDS(norms_give_the_textbook_values, "[norm]") {
  CHECK(tensor<float>({2}, {3, 4}, backend).l2norm().item() == 5);
  CHECK(l2norm(tensor<float>({2}, {0x3p100F, 0x4p100F}, backend)).item() == 0x5p100F);
  CHECK(l2_normalize(tensor<float>({2}, {3, 4}, backend)).to_vector() == std::vector{0.6F, 0.8F});
  const auto z = tensor<std::complex<float>>({2, 2}, {{3, 4}, {0, 0}, {0, 12}, {0, -2}}, backend);
  CHECK(l2norm(z, {.axes = {0}}).to_vector() == std::vector{13.0F, 2.0F});
  CHECK(l2_normalize(z).to_vector()[0] == std::complex(0.6F, 0.8F));
}

TEST_ON_BACKENDS(norms_refuse_bad_arguments, "[norm]") {
  const auto x = zeros<float>({2, 3}, backend);
  CHECK_REFUSED(l2norm(x, {.axes = {2}}), "l2norm", "axis 2");
  CHECK_REFUSED(l2norm(x, {.axes = {1, -1}}), "[1, -1]", "twice");
  CHECK_REFUSED(l2norm_into(zeros<float>({3}, backend), x, {.axes = {1}}), "l2norm_into", "[2]",
                "[3]");
  CHECK_REFUSED(l2norm_into(x.slice(1, 0, 1), x, {.axes = {1}, .keep_dims = true}), "overlaps");
  CHECK_REFUSED(l2_normalize(x, {.axis = -3}), "l2_normalize", "axis -3");
  CHECK_REFUSED(l2_normalize(x, {.epsilon = -1}), "epsilon -1");
  CHECK_REFUSED(l2_normalize_into(x.slice(1, 0, 2), x.slice(1, 1, 3)), "overlaps");
}

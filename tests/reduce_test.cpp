// Sums and their kin.
#include "support/backends.hpp"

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

// sort, top_k, argmin, cumsum, and picking by index. tests/properties has their random cases.
#include <numeric>

#include "support/backends.hpp"

using namespace quoin;
using Indices = std::vector<std::int64_t>;

TEST_ON_BACKENDS(sorting_puts_nan_last_and_keeps_ties_in_order, "[sort]") {
  const auto x = tensor<float>({7}, {0.0, -NAN, -INFINITY, -0.0, 1e-45F, NAN, INFINITY}, backend);
  const auto [values, order] = sort(x);
  CHECK(order.to_vector() == Indices{2, 0, 3, 4, 6, 1, 5});
  CHECK((std::signbit(values.to_vector()[2]) && std::signbit(values.to_vector()[5])));
  CHECK(sort(x, {.descending = true}).indices.to_vector() == Indices{1, 5, 6, 4, 0, 3, 2});
  CHECK(top_k(x, 2, {.largest = false}).indices.to_vector() == Indices{2, 0});
  CHECK(top_k(x, 0).values.shape() == Shape{0});
  CHECK(argmin(x).item() == 1);
  CHECK(argmin(tensor<float>({4}, {3, -1, 5, -1}, backend)).item() == 1);
  CHECK(sort(tensor<std::int8_t>({3}, {127, -128, -1}, backend)).values.to_vector() ==
        std::vector<std::int8_t>{-128, -1, 127});
  CHECK(top_k(tensor<std::uint64_t>({3}, {1, UINT64_MAX, 2}, backend), 1).values.item() ==
        UINT64_MAX);
  CHECK_REFUSED(top_k(x, 8), "k is 8", "has 7");
  CHECK_REFUSED(sort_into(x, sort(x).indices, x), "overlaps x");
}

template <class T, class Backend>
void check_long_rows(const Backend& backend, double reach) {
  constexpr std::int64_t length = 70001;
  const auto x = uniform<T>({2, length}, -reach, reach, 1);
  Indices want(length);
  std::iota(want.begin(), want.end(), 0);
  const T* const row = &x(1, 0);
  std::stable_sort(want.begin(), want.end(),
                   [&](std::int64_t a, std::int64_t b) { return row[a] > row[b]; });
  for (const std::int64_t k : {length, std::int64_t{5000}, std::int64_t{50}}) {
    CAPTURE(k);
    const auto [values, indices] = top_k(x.to(backend), k);
    want.resize(static_cast<std::size_t>(k));
    CHECK((indices.select(0, 1).to_vector() == want));
    CHECK(all_of(values.to(Cpu()) == take_along_axis(x, indices.to(Cpu()))).item());
  }
}

TEST_ON_BACKENDS(long_rows_are_sorted_stably, "[sort]") {
  check_long_rows<float>(backend, 1e3);
  check_long_rows<std::int64_t>(backend, 300);
}

TEST_ON_BACKENDS(a_long_running_sum_does_not_drift, "[sort]") {
  constexpr std::int64_t length = 1 << 20;
  const auto x = full<float>({length, 2}, 0.7F, backend);
  const auto want = arange<double>(1, length + 1, 1) * 0.7F;
  CHECK_PASSES(testing::compare(cumsum(x, {.axis = 0}).select(1, 1), want, {.ulps = 8}));
  CHECK_PASSES(testing::compare(cumsum(x.reshape({2, length})).select(0, 1), want, {.ulps = 8}));
  CHECK(cumsum(full<std::int8_t>({3}, 100, backend)).to_vector() == Indices{100, 200, 300});
  CHECK(cumsum(tensor<float>({3}, {1, INFINITY, 1}, backend)).to_vector() ==
        std::vector<float>{1, INFINITY, INFINITY});
}

TEST_ON_BACKENDS(scatter_counts_and_refuses_bad_indices, "[sort]") {
  const auto counts = zeros<int>({3}, backend);
  const auto one = full<int>({}, 1, backend);
  scatter_into(counts, tensor<std::int64_t>({5}, {2, 0, -1, 2, 0}, backend), one, {.add = true});
  CHECK(counts.to_vector() == std::vector<int>{2, 0, 3});
  CHECK_REFUSED(scatter_into(counts, zeros<std::int64_t>({2}, backend), counts.clone()),
                "values, [3]", "[2]");
  CHECK_REFUSED(take_along_axis(counts, zeros<std::int64_t>({1, 1}, backend)), "rank");
  CHECK_REFUSED(take_along_axis(counts, full<std::int64_t>({1}, 3, backend)).item(),
                "take_along_axis", "index 3");
  CHECK_REFUSED(
      (scatter_into(counts, full<std::int64_t>({1}, -4, backend), one), counts.to_vector()),
      "scatter_into", "index -4");
}

// Many lines, on either axis, with repeats among few choices and among many.
TEST_ON_BACKENDS(scatter_and_gather_agree_with_plain_loops, "[sort]") {
  for (const Shape& sizes : {Shape{150, 40, 7}, Shape{150, 40, 1000}, Shape{3, 3000, 5000}}) {
    const std::int64_t lines = sizes[0], picks = sizes[1], choices = sizes[2];
    Indices indices;
    std::vector<float> values, taken;
    std::vector<float> sums(static_cast<std::size_t>(lines * choices), 1), lasts = sums;
    for (std::int64_t i = 0; i < lines * picks; ++i) {
      const std::int64_t choice = (i * i % 23 * (choices / 19 + 1) + i / picks) % choices;
      const auto place = static_cast<std::size_t>(i / picks * choices + choice);
      indices.push_back(i % 3 == 0 ? choice - choices : choice);
      values.push_back(static_cast<float>(i));
      sums[place] += lasts[place] = values.back();
    }
    for (std::int64_t i = 0; i < lines * picks; ++i)
      taken.push_back(sums.data()[i / picks * choices + (indices.data()[i] + choices) % choices]);
    for (const std::int64_t axis : {0, 1}) {
      CAPTURE(choices, axis);
      const auto turn = [&](const auto& x) { return x.transpose(axis, 1).clone(); };
      const auto at = turn(tensor<std::int64_t>({lines, picks}, indices, backend));
      const auto x = turn(tensor<float>({lines, picks}, values, backend));
      const auto out = turn(full<float>({lines, choices}, 1, backend)), last = out.clone();
      scatter_into(out, at, x, {.axis = axis, .add = true});
      scatter_into(last, at, x, {.axis = axis});
      CHECK(turn(out).to_vector() == sums);
      CHECK(turn(last).to_vector() == lasts);
      CHECK(turn(take_along_axis(out, at, {axis})).to_vector() == taken);
    }
  }
}

TEST_ON_BACKENDS(scatter_rounds_a_long_sum_once, "[sort]") {
  for (const std::int64_t choices : {1, 100000}) {
    const auto out = full<float>({choices}, 0x1p24F, backend);
    scatter_into(out, zeros<std::int64_t>({50000}, backend), full<float>({}, 1, backend),
                 {.add = true});
    CHECK(out.select(0, 0).item() == 0x1p24F + 50000);
  }
}

TEST_ON_TYPES_AND_BACKENDS(scatter_adds_values_of_any_size, "[sort]") {
  const double huge = std::numeric_limits<double>::infinity();
  const double least = sizeof(T) == 8 ? 0x1p-1074 : std::is_same_v<T, half> ? 0x1p-24 : 0x1p-126;
  const std::vector<std::vector<double>> sums{{0x1p15, 0x1p-14, -0x1p15},
                                              {-1, -0x1p-6, 0.5},
                                              {least, least, -3 * least},
                                              {huge, -2, huge},
                                              {1, -huge, 0x1p15},
                                              {huge, 1, -huge},
                                              {1, NAN, huge},
                                              {0, 0, 0},
                                              {-255, -255, -2}};
  std::vector<double> terms, wanted;
  for (const std::vector<double>& own : sums) {
    terms.insert(terms.end(), own.begin(), own.end());
    wanted.push_back(std::accumulate(own.begin(), own.end(), 0.0));
  }
  const auto out = zeros<T>({sums.size(), 1}, backend);
  scatter_into(out, zeros<std::int64_t>({1, 3}, backend),
               tensor<double>({sums.size(), 3}, terms).as<T>().to(backend),
               {.axis = 1, .add = true});
  CHECK_PASSES(
      testing::compare(out, tensor<double>({sums.size(), 1}, wanted).as<T>(), {.ulps = 0}));
}

#include <list>

#include "support/backends.hpp"
#include "support/padded.hpp"

using namespace quoin;
using namespace test;

namespace {

template <class T, class Backend>
void check_concat(const Backend& backend, Shape shape, int axis, int count, int64_t unit) {
  CAPTURE(shape, axis, count);
  std::vector<Values> values;
  std::vector<Tensor<T, Backend>> parts;
  for (int i = 0; i < count; ++i) {
    shape[axis] = (i * 7 + 3) % 5 * unit;  // unequal, and sometimes empty
    values.push_back(random_values<T>(shape, static_cast<std::uint64_t>(i)));
    parts.push_back(
        Padded<T, Backend>(values.back(), {static_cast<Spacing>(i % 4), i % 3 == 2}, backend)
            .view());
  }
  const Values want = reference_concat(values, axis);
  const Padded<T, Backend> out({want.shape, {}}, {unit == 1 ? Spacing::odd : Spacing::pitched},
                               backend);
  concat_into(out.view(), parts, axis - shape.rank());
  CHECK_MATCH(out.mismatch(exactly(want)));
}

}  // namespace

TEST_ON_TYPES_AND_BACKENDS(concat_joins_1_to_100_parts_on_every_axis, "[concat]") {
  for (int axis = 0; axis < 3; ++axis) {
    for (const int count : {1, 2, 3, 17, 100}) check_concat<T>(backend, {3, 5, 7}, axis, count, 1);
    check_concat<T>(backend, {8, 72, 136}, axis, 6, 24);
  }
}

TEST_ON_BACKENDS(concat_streams_results_larger_than_the_cache, "[concat][large]") {
  check_concat<float>(backend, {2100, 0}, 1, 2, 1400);
}

TEST_ON_BACKENDS(concat_takes_lists_ranges_and_every_element_type, "[concat]") {
  const auto x = tensor<int>({2}, {1, 2}, backend);
  const Tensor<const int, Backend> y = tensor<int>({1}, {3}, backend);
  CHECK(concat({x, y, x}, 0).to_vector() == std::vector{1, 2, 3, 1, 2});
  CHECK(concat(std::list{y, y}, -1).to_vector() == std::vector{3, 3});
  CHECK(x.concat(y, 0).to_vector() == std::vector{1, 2, 3});
  CHECK(concat({x.slice(0, 0, 0), x.slice(0, 2, 2)}, 0).shape() == Shape{0});
  const auto flags = tensor<bool>({2}, {true, false}, backend);
  CHECK(concat({flags, flags}, 0).to_vector() == std::vector{true, false, true, false});
  const auto z = tensor<std::complex<double>>({1}, {{1, 2}}, backend);
  CHECK(concat({z, z}, 0).to_vector() == std::vector<std::complex<double>>(2, {1, 2}));

  const auto cache = tensor<int>({3}, {7, 8, 0}, backend);
  concat_into(cache, {cache.slice(0, 0, 2), y}, 0);
  CHECK(cache.to_vector() == std::vector{7, 8, 3});
}

TEST_ON_BACKENDS(concat_refuses_bad_arguments, "[concat]") {
  const auto x = zeros<float>({2, 3}, backend);
  const auto out = zeros<float>({4, 3}, backend);
  CHECK_REFUSED(concat(std::vector<Tensor<float, Backend>>(), 0), "concat", "no parts");
  CHECK_REFUSED(concat({x, x}, 2), "axis 2", "rank 2");
  CHECK_REFUSED(concat({x, out}, 1), "part 1 is [4, 3]", "[2, 3]");
  CHECK_REFUSED(concat({x, x.reshape({6})}, 0), "part 1 is [6]");
  CHECK_REFUSED(concat_into(out, {x, x}, 1), "concat_into", "[2, 6]", "[4, 3]");
  CHECK_REFUSED(concat_into(out, {x, out.slice(0, 0, 2)}, 0), "overlaps");
}

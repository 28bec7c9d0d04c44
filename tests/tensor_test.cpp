#include <numeric>
#include <random>
#include <set>

#include "support/backends.hpp"
#include "support/padded.hpp"

using namespace quoin;
using namespace test;

namespace {

template <class Backend>
Tensor<int, Backend> counting(const Shape& shape, const Backend& backend) {
  std::vector<int> values(detail::to_size(count_of(shape)));
  std::iota(values.begin(), values.end(), 0);
  return tensor<int>(shape, values, backend);
}

Tensor<int> random_view(const Tensor<int>& x, std::mt19937& random) {
  const auto below = [&](int64_t limit) {
    return static_cast<int64_t>(random() % static_cast<unsigned>(limit));
  };
  Shape shape;
  Shape strides;
  for (int64_t axis = below(4); axis > 0; --axis) {
    shape.push_back(1 + below(4));
    strides.push_back(below(25) - 12);
  }
  return borrow(x.data() + x.size() / 2 + below(9), shape, strides);
}

}  // namespace

TEST_ON_BACKENDS(views_rearrange_without_copying, "[tensor]") {
  const auto x = counting({2, 3, 4}, backend);
  CHECK(x.strides() == Shape{12, 4, 1});
  CHECK(x.reshape({-1, 8}).shape() == Shape{3, 8});
  CHECK(x.slice(-1, 1, 4, 2).slice(0, 1, 2).to_vector() == std::vector{13, 15, 17, 19, 21, 23});
  CHECK(x.permute({2, 0, 1}).slice(0, 3, 4).to_vector() == std::vector{3, 7, 11, 15, 19, 23});
  CHECK(x.transpose(0, -1).strides() == Shape{1, 4, 12});
  CHECK(x.slice(2, 0, 2).reshape({3, 2, 1, 2}).to_vector() == x.slice(2, 0, 2).to_vector());
  CHECK(counting({2, 1}, backend).broadcast_to({2, 2, 2}).to_vector() ==
        std::vector{0, 0, 1, 1, 0, 0, 1, 1});
  x.slice(1, 2, 3).copy_from(zeros<int>({2, 1, 4}));
  CHECK(x.slice(0, 1, 2).slice(2, 3, 4).to_vector() == std::vector{15, 19, 0});
  CHECK(x.slice(1, 3, 3).size() == 0);
}

TEST_ON_BACKENDS(only_a_change_makes_new_storage, "[tensor]") {
  const auto x = zeros<int>({2}, backend);
  const auto copy = x.clone();
  const auto same = x.to(backend).template as<int>().contiguous();
  x.copy_from(full<int>({2}, 5, backend));
  CHECK(same.to_vector() == std::vector{5, 5});
  CHECK(copy.to_vector() == std::vector{0, 0});
}

TEST_ON_BACKENDS(copy_from_handles_overlap_and_strides_across_backends, "[tensor]") {
  const auto x = counting({6}, backend);
  x.slice(0, 1, 6).copy_from(x.slice(0, 0, 5));
  CHECK(x.to_vector() == std::vector{0, 0, 1, 2, 3, 4});
  const auto host = zeros<int>({6});
  host.slice(0, 0, 6, 2).copy_from(x.slice(0, 1, 6, 2));
  CHECK(host.to_vector() == std::vector{0, 0, 2, 0, 4, 0});
  const auto deep = counting({2, 2, 2, 2, 2, 2, 2, 2}, backend).permute({7, 6, 5, 4, 3, 2, 1, 0});
  CHECK(deep.to_vector()[3] == 192);
}

TEST_ON_TYPES_AND_BACKENDS(transposes_are_copied_exactly, "[tensor]") {
  for (const Shape& shape :
       {Shape{2, 301, 275}, Shape{2, 8, 700}, Shape{2, 700, 8}, Shape{2, 300, 19}}) {
    CAPTURE(shape);
    const Values x = random_values<T>(shape, 1);
    const Padded<T, Backend> in(x, {Spacing::odd, true}, backend);
    const Padded<T, Backend> out({x.shape, {}}, {Spacing::odd}, backend);
    out.view().copy_from(in.view());
    CHECK_MATCH(out.mismatch(exactly(x)));
  }
}

TEST_ON_BACKENDS(casts_between_16_bits_and_float_round_to_nearest_even, "[tensor]") {
  const auto check = [&]<class T>(T /*type*/) {
    std::vector<T> every;
    std::vector<float> between;
    for (int bits = 0; bits < 1 << 16; ++bits) {
      every.push_back(std::bit_cast<T>(static_cast<std::uint16_t>(bits)));
      const float middle =
          every.back() / 2 + std::bit_cast<T>(static_cast<std::uint16_t>(bits + 1)) / 2;
      between.insert(between.end(), {std::nextafter(middle, 0.0F), middle,
                                     std::nextafter(middle, 2 * middle), every.back() * 2.0F});
    }
    const auto stored = tensor<T>({every.size()}, every, backend);
    CHECK_MATCH(mismatch(values_of(stored.template as<float>()), exactly(values_of(stored))));
    const Values want = rounded<T>({{between.size()}, {between.begin(), between.end()}});
    CHECK_MATCH(mismatch(values_of(tensor<float>(want.shape, between, backend).template as<T>()),
                         exactly(want)));
  };
  check(half());
  check(bfloat16());
}

TEST_ON_BACKENDS(casts_round_once_and_clamp_to_integers, "[tensor]") {
  const auto of = [&]<class T>(std::initializer_list<T> values) {
    return tensor<T>({values.size()}, values, backend);
  };
  // Through float, this would be a tie, and round down.
  CHECK(of({1 + 0x1p-11 + 0x1p-40}).template as<half>().item() == 1 + 0x1p-10F);
  CHECK(of({-1.9F, 300.0F, -1e30F, NAN}).template as<std::int8_t>().to_vector() ==
        std::vector<std::int8_t>{-1, 127, -128, 0});
  CHECK(of({-1.0, 1e30}).template as<std::uint64_t>().to_vector() ==
        std::vector<std::uint64_t>{0, ~std::uint64_t{0}});
  CHECK(of({-3, 256}).template as<std::int64_t>().template as<float>().to_vector() ==
        std::vector{-3.0F, 256.0F});
  CHECK(of({0, 256}).template as<bool>().to_vector() == std::vector{false, true});
  CHECK(of({0.5F}).template as<std::complex<float>>().template as<std::complex<double>>().item() ==
        std::complex(0.5, 0.0));
}

TEST_ON_BACKENDS(uniform_gives_the_same_values_in_every_release, "[tensor]") {
  // The first two outputs of SplitMix64 from seed 0.
  const std::vector<double> values = uniform<double>({2}, 0, 1, 0, backend).to_vector();
  CHECK(values[0] == static_cast<double>(0xE220A8397B1DCDAFU >> 11) * 0x1p-53);
  CHECK(values[1] == static_cast<double>(0x6E789E6AA1B965F4U >> 11) * 0x1p-53);
  const std::vector<double> coarse = values_of(uniform<bfloat16>({9999}, -1, 1, 1, backend)).at;
  CHECK(*std::max_element(coarse.begin(), coarse.end()) == 1 - 0x1p-8);
}

TEST_CASE("a Cpu tensor gives addresses, and can borrow them", "[host]") {
  const std::vector<int> values{0, 1, 2, 3, 4, 5};
  const Tensor<const int> x = borrow(values.data(), {values.size() / 3, 3});
  CHECK(x.data() == values.data());
  CHECK(x(1, 2) == 5);
  CHECK(borrow(&values[5], {3}, {-2}).to_vector() == std::vector{5, 3, 1});
  CHECK(tensor<half>({2}, {0.5F, 2.0F})(1) == 2);
  CHECK(Tensor<float>().shape() == Shape{0});
}

TEST_CASE("tensors refuse bad shapes, axes and bounds", "[host]") {
  const auto x = zeros<int>({2, 3});
  CHECK_REFUSED(zeros<int>({2, -3}), "zeros", "[2, -3]");
  CHECK_REFUSED(empty<int>({int64_t{1} << 40, int64_t{1} << 40}), "too large");
  CHECK_REFUSED(Shape(std::vector<int>(9, 1)), "limited to 8");
  CHECK_REFUSED(Shape{~std::size_t{0}}, "63 bits");
  CHECK_REFUSED(tensor<int>({2, 2}, {1, 2, 3}), "4 elements", "3 values");
  CHECK_REFUSED(uniform<float>({1}, 1, 0, 0), "[1, 0)");
  CHECK_REFUSED(borrow(x.data(), {2, 3}, {1}), "differ in rank");
  CHECK_REFUSED(x.reshape({4, -1}), "reshape", "[4, -1]");
  CHECK_REFUSED(x.reshape({-1, -1}), "more than one");
  CHECK_REFUSED(x.transpose(0, 1).reshape({6}), "contiguous()");
  CHECK_REFUSED(x.permute({0, 0}), "permute", "[0, 0]");
  CHECK_REFUSED(x.slice(1, 2, 4), "slice", "[2, 4)", "[2, 3]");
  CHECK_REFUSED(x.slice(1, 0, 2, 0), "step 0");
  CHECK_REFUSED(x.broadcast_to({2, 4}), "broadcast_to", "[2, 4]");
  CHECK_REFUSED(x.item(), "[2, 3]");
  CHECK_REFUSED(x(2, 0), "[2, 0]");
  CHECK_REFUSED(x.copy_from(x.reshape({3, 2})), "copy_from", "[3, 2]");
  CHECK_FAILS(OutOfMemory, empty<char>({int64_t{1} << 55}), "36028797018963968 bytes");
}

TEST_CASE("overlap and repetition are decided exactly", "[host]") {
  const auto x = counting({400}, Cpu());
  std::mt19937 random(1);
  int wrong = 0;
  for (int i = 0; i < 20000; ++i) {
    const auto a = random_view(x, random);
    const auto b = random_view(x, random);
    const std::vector<int> of_a = a.to_vector();
    const std::vector<int> of_b = b.to_vector();
    const std::set<int> distinct(of_a.begin(), of_a.end());
    const bool meet =
        std::any_of(of_b.begin(), of_b.end(), [&](int place) { return distinct.contains(place); });
    wrong += detail::share_elements(detail::view_of(a), detail::view_of(b)) == meet ? 0 : 1;
    wrong += detail::repeats_elements(detail::view_of(a).layout) == (distinct.size() < of_a.size())
                 ? 0
                 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("column slices of a long tensor overlap only where they share an element", "[host]") {
  constexpr int64_t rows = int64_t{6} << 36;
  const auto x = borrow(empty<float>({1}).data(), {rows, 8});  // never read
  const auto meet = [&](int64_t step, int64_t other_step, int64_t first_row, int64_t column) {
    return detail::share_elements(
        detail::view_of(x.slice(0, 0, rows, step).slice(1, 0, 4)),
        detail::view_of(x.slice(0, first_row, rows, other_step).slice(1, column, column + 4)));
  };
  for (const int64_t step : {1, 2, 3, 1000}) {
    CHECK_FALSE(meet(step, 2, 0, 4));
    CHECK_FALSE(meet(step, 7, 1, 4));
    CHECK(meet(step, 7, 1, 3));
  }
  CHECK_FALSE(meet(4, 6, 1, 0));
}

TEST_ON_BACKENDS(integers_round_once_to_16_bits, "[tensor]") {
  const auto words = tensor<std::int32_t>({3}, {33685505, -33685505, 33685504}, backend);
  CHECK(words.template as<bfloat16>().to_vector() ==
        std::vector<bfloat16>{33816576, -33816576, 33554432});
  CHECK(full({}, (std::uint64_t{257} << 55) + 1, backend).template as<bfloat16>().item() ==
        0x102p55);
}

TEST_ON_BACKENDS(tensors_print_readably, "[tensor]") {
  using detail::message;
  CHECK(message(full<half>({}, 1.5, backend)) == "1.5");
  CHECK(message(empty<float>({2, 0}, backend)) == "[] of shape [2, 0]");
  CHECK(message(tensor<std::int8_t>({2, 2, 1}, {65, 66, 67, 68}, backend)) ==
        "[[[65],\n  [66]],\n\n [[67],\n  [68]]]");
  const auto row = tensor<float>({7}, {1, 2, 3, 4, 5, 6, 7}, backend);
  CHECK(message(row) == "[1, 2, 3, 4, 5, 6, 7]");
  const std::string line = "[1, 2, 3, ..., 5, 6, 7]";
  const std::string three = line + ",\n " + line + ",\n " + line;
  CHECK(message(row.broadcast_to({int64_t{1} << 40, 7})) ==
        "[" + three + ",\n ...,\n " + three + "] of shape [1099511627776, 7]");
}

TEST_CASE("a span is borrowed, flat or with a shape that holds it", "[host]") {
  std::vector<float> values{1, 2, 3, 4, 5, 6};
  const Tensor<const float> flat = borrow(std::span<const float>(values));
  borrow(std::span(values), {2, 3})(1, 0) = 9;
  CHECK(flat.to_vector() == std::vector<float>{1, 2, 3, 9, 5, 6});
  CHECK(borrow(std::span(values), 6, test::cpu()).data() == values.data());
  CHECK_REFUSED(borrow(std::span(values), {2, 4}), "[2, 4]", "span has 6");
}

TEST_ON_BACKENDS(full_sets_every_element_of_a_large_tensor, "[tensor][large]") {
  constexpr int64_t count = (int64_t{1} << 26) + 77;
  const std::vector<float> values = full<float>({count}, 3, backend).to_vector();
  CHECK(std::count(values.begin(), values.end(), 3.0F) == count);
}

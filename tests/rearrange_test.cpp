// Views, factories and rearranging copies.
#include "support/backends.hpp"

using namespace quoin;
using Ints = std::vector<int>;

TEST_ON_BACKENDS(views_drop_and_add_axes, "[rearrange]") {
  const auto x = arange<int>(0, 6, 1, backend).reshape({2, 3});
  CHECK(x.select(1, -1).to_vector() == Ints{2, 5});
  CHECK(x.unsqueeze(-1).shape() == Shape{2, 3, 1});
  CHECK(x.unsqueeze(1).squeeze(-2).strides() == x.strides());
  const auto parts = split(x, {1, 0, 2}, 1);
  parts[2].copy_from(eye<int>(2, backend));
  CHECK(x.to_vector() == Ints{0, 1, 0, 3, 0, 1});
  CHECK_REFUSED(x.select(0, 2), "select", "index 2", "[2, 3]");
  CHECK_REFUSED(x.squeeze(0), "squeeze", "extent 1");
  CHECK_REFUSED(split(x, {1, 1}, 1), "add up to 2");
  CHECK_REFUSED(split(x, {2, 2}, 1), "does not fit");
}

TEST_ON_BACKENDS(copies_stack_flip_and_cut, "[rearrange]") {
  const auto x = arange<int>(1, 7, 1, backend).reshape({2, 3});
  CHECK(stack_along({x.select(0, 1), x.select(0, 0)}, -1).to_vector() == Ints{4, 1, 5, 2, 6, 3});
  CHECK(triu(x, 1).to_vector() == Ints{0, 2, 3, 0, 0, 6});
  CHECK(tril(x).to_vector() == Ints{1, 0, 0, 4, 5, 0});
  CHECK(flip(x, 0).to_vector() == Ints{4, 5, 6, 1, 2, 3});
  const auto out = zeros<int>({2, 3}, backend);
  stack_along_into(out, {x.select(0, 1), x.select(0, 1)}, 0);
  flip_into(out, out, 1);
  tril_into(out, out, 1);
  triu_into(out, out);
  CHECK(out.to_vector() == Ints{6, 5, 0, 0, 5, 4});
  CHECK_REFUSED(stack_along({x, x.transpose(0, 1)}, 0), "stack_along", "[2, 3] and [3, 2]");
  CHECK_REFUSED(triu(x.select(0, 0)), "triu", "rank 2");
}

TEST_ON_BACKENDS(padding_may_be_wider_than_the_tensor, "[rearrange]") {
  const auto x = tensor<int>({1, 3}, {1, 2, 3}, backend);
  const auto padded = [&](PadMode mode) {
    return pad(x, {.before = {1, 4}, .after = {0, 1}, .mode = mode, .value = 9})
        .select(0, 0)
        .to_vector();
  };
  CHECK(padded(PadMode::constant) == Ints(8, 9));
  CHECK(padded(PadMode::edge) == Ints{1, 1, 1, 1, 1, 2, 3, 3});
  CHECK(padded(PadMode::reflect) == Ints{1, 2, 3, 2, 1, 2, 3, 2});
  CHECK(padded(PadMode::wrap) == Ints{3, 1, 2, 3, 1, 2, 3, 1});
  CHECK(pad(x.slice(1, 0, 0), {.before = {1, 1}, .value = 7}).to_vector() == Ints{7, 7});
  CHECK_REFUSED(pad(x, {.before = {1}}), "one for each axis");
  CHECK_REFUSED(pad(x, {.after = {0, -1}}), "[0, -1]");
  CHECK_REFUSED(pad(x.slice(1, 0, 0), {.after = {0, 1}, .mode = PadMode::edge}), "no element");
}

TEST_ON_BACKENDS(padding_keeps_its_value_or_refuses_it, "[rearrange]") {
  const auto padded = [&](auto element, auto value) {
    const auto x = zeros<decltype(element)>({0}, backend);
    return pad(x, {.before = {1}, .value = value}).item();
  };
  constexpr std::int64_t large = (std::int64_t{1} << 60) + 7;
  CHECK(padded(large, large) == large);
  CHECK(padded(large, -large) == -large);
  CHECK(padded(std::uint64_t{}, ~std::uint64_t{1}) == ~std::uint64_t{1});
  CHECK(padded(std::int8_t{}, -128.5) == -128);
  CHECK(padded(0.0F, -3) == -3);
  CHECK_REFUSED(padded(std::uint8_t{}, -1), "pad", "uint8 cannot hold the number -1");
  CHECK_REFUSED(padded(large, std::uint64_t{1} << 63), "int64 cannot hold", "9223372036854775808");
  CHECK_REFUSED(padded(0, -INFINITY), "int32 cannot hold");

  const auto out = zeros<std::uint8_t>({2}, backend);
  CHECK_REFUSED(pad_into(out, full<std::uint8_t>({1}, 5, backend), {.after = {1}, .value = 256}),
                "pad_into", "256");
  CHECK(out.to_vector() == std::vector<std::uint8_t>{0, 0});
}

TEST_CASE("factories keep their numbers or refuse them", "[host]") {
  using Bytes = std::vector<std::uint8_t>;
  CHECK(arange<std::int8_t>(126, 128).to_vector() == std::vector<std::int8_t>{126, 127});
  CHECK(arange<std::uint8_t>(200, -100, -200).to_vector() == Bytes{200, 0});
  CHECK(arange<std::uint8_t>(300, 0).size() == 0);
  CHECK_REFUSED(arange<std::int8_t>(125, 131), "arange", "int8 cannot hold the number 130");
  CHECK_REFUSED(arange<std::uint8_t>(-1, 2), "uint8 cannot hold the number -1");
  CHECK_REFUSED(arange<std::int64_t>(0x1p53 - 1, 0x1p53 + 1), "under 2^53");

  CHECK(full<std::uint8_t>({}, 255.9).item() == 255);
  CHECK(full<std::int64_t>({}, (1ULL << 63) - 1).item() == INT64_MAX);
  CHECK(full<std::int64_t>({}, -0x1p63).item() == INT64_MIN);
  CHECK_REFUSED(full<std::int8_t>({}, 300), "full", "int8 cannot hold the number 300");
  CHECK_REFUSED(full<std::uint64_t>({}, -1), "uint64 cannot hold the number -1");
  CHECK_REFUSED(full<std::int64_t>({}, 0x1p63), "int64 cannot hold");
  CHECK_REFUSED(full<int>({}, NAN), "int32 cannot hold");

  CHECK(tensor<std::uint8_t>({2}, std::string("\xFF!")).to_vector() == Bytes{255, 33});
  CHECK_REFUSED(tensor<std::uint8_t>({2}, Ints{1, -1}), "tensor", "cannot hold the number -1");
  CHECK_REFUSED(tensor<int>({1}, std::vector{3e9}), "int32 cannot hold the number 3e+09");

  CHECK(amax(uniform<std::int8_t>({4000}, -128, 128, 1)).item() == 127);
  CHECK(amax(uniform<std::uint64_t>({64}, 0, 0x1p64, 1)).item() > std::uint64_t{1} << 63);
  CHECK_REFUSED(uniform<std::int8_t>({1}, 0, 129, 1), "int8 cannot hold all of [0, 129)");
  CHECK_REFUSED(uniform<std::uint8_t>({1}, -1, 5, 1), "uint8 cannot hold all of [-1, 5)");
  CHECK_REFUSED(uniform<half>({1}, 1e5, 1e6, 1), "half cannot hold");
  CHECK_REFUSED(uniform<std::int64_t>({1}, 0x1p60, 0x1p60 + 1024, 1), "too narrow");
}

TEST_ON_BACKENDS(bare_numbers_are_axes_as_in_numpy, "[rearrange]") {
  using Floats = std::vector<float>;
  using Places = std::vector<std::int64_t>;
  const auto x = tensor<float>({2, 3}, {1, 6, 2, 5, 4, 3}, backend);
  const auto cube = x.broadcast_to({4, 2, 3});
  const std::size_t last = 2;
  CHECK(sum(x, 0).to_vector() == Floats{6, 10, 5});
  CHECK(sum(cube, {0, 1}).to_vector() == Floats{24, 40, 20});
  CHECK(sum(cube, {0, last}).to_vector() == Floats{36, 48});
  CHECK(sum(cube, {-1, 0, 1}).item() == 84);
  CHECK_REFUSED(sum(x, {0, 0}), "twice");
  CHECK_REFUSED(sum(x, ~std::size_t{0}), "63 bits");

#define CHECK_AXES(name, input)                     \
  CHECK(name(input, 1).shape() == Shape{4, 3});     \
  CHECK(name(input, {1}).shape() == Shape{4, 3});   \
  CHECK(name(input, {0, 1}).shape() == Shape{3});   \
  CHECK(name(input, {{0, 1}}).shape() == Shape{3}); \
  CHECK(name(input, {}).shape() == Shape{});        \
  CHECK(name(input, {.axes = 1, .keep_dims = true}).shape() == Shape{4, 1, 3})
  CHECK_AXES(sum, cube);
  CHECK_AXES(mean, cube);
  CHECK_AXES(prod, cube);
  CHECK_AXES(amax, cube);
  CHECK_AXES(amin, cube);
  CHECK_AXES(logsumexp, cube);
  CHECK_AXES(variance, cube);
  CHECK_AXES(l2norm, cube);
  CHECK_AXES(any_of, cube > 2);
  CHECK_AXES(all_of, cube > 2);
#undef CHECK_AXES
  CHECK(cube.l2norm(1).shape() == Shape{4, 3});
  CHECK(cube.l2norm({0, 1}).shape() == Shape{3});
  CHECK(variance(x, {.axes = 0, .correction = 1}).to_vector() == Floats{8, 2, 0.5});
  const auto out = empty<float>({3}, backend);
  amax_into(out, cube, {0, 1});
  CHECK(out.to_vector() == Floats{5, 6, 3});
  amin_into(out, x, 0);
  CHECK(out.to_vector() == Floats{1, 4, 2});

  CHECK(softmax(x, 0).to_vector() == softmax(x, {.axis = 0}).to_vector());
  CHECK(log_softmax(x, 0).to_vector() == log_softmax(x, {.axis = 0}).to_vector());
  CHECK(l2_normalize(x, 0).to_vector() == l2_normalize(x, {.axis = 0}).to_vector());
  CHECK(cumsum(x, 0).to_vector() == Floats{1, 6, 2, 6, 10, 5});
  CHECK(argmax(x, 0).to_vector() == Places{1, 0, 1});
  CHECK(argmin(x, 0).to_vector() == Places{0, 1, 0});
  CHECK(sort(x, 0).values.to_vector() == Floats{1, 4, 2, 5, 6, 3});
  const auto [best, places] = top_k(x, 1, 0);
  CHECK(best.to_vector() == Floats{5, 6, 3});
  top_k_into(best, places, -x, 1, 0);
  CHECK(take_along_axis(x, places, 0).to_vector() == Floats{1, 4, 2});
  CHECK(gather(x, places.select(0, 0), 1).to_vector() == Floats{1, 6, 1, 5, 4, 5});
  CHECK(max_pool(x.reshape({1, 1, 6}), 3).to_vector() == Floats{6, 5});
  CHECK(average_pool(x.reshape({1, 1, 6}), 3).to_vector() == Floats{3, 4});
  scatter_into(x, places, best, 0);
  CHECK(x.to_vector() == Floats{-1, 6, -2, 5, -4, 3});
}

TEST_CASE("ranges and normal values", "[host]") {
  CHECK(arange<float>(1, -0.1, -0.5).to_vector() == std::vector<float>{1, 0.5, 0});
  CHECK(arange<int>(3, 1).size() == 0);
  CHECK_REFUSED(arange<int>(0, 1, 0), "arange", "steps of 0");
  // Each within four standard errors.
  const auto x = normal<double>({40000}, 3, 2, 1);
  CHECK(std::abs(mean(x).item() - 3) < 0.04);
  CHECK(std::abs(variance(x).item() - 4) < 0.12);
  CHECK(std::abs(mean((abs(x - 3) < 2).as<double>()).item() - 0.6827) < 0.01);
}

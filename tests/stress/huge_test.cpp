// Every operation on more than 2^31 elements. Most operands repeat one small tile, so every tile of
// the result must match the first, and that one the reference.
#include <cstring>
#include <numeric>
#include <quoin/quantized.hpp>
#include <quoin/testing.hpp>

#include "../support/backends.hpp"

using namespace quoin;
using namespace quoin::testing;

namespace {

// No power of two is a multiple of a tile, so an offset that wraps lands on other values.
constexpr std::int64_t rows = 1021;
constexpr std::int64_t columns = 128;
constexpr std::int64_t tiles = 16500;
constexpr std::int64_t size = tiles * rows * columns;
static_assert(size > (std::int64_t{1} << 31) + 5000000);

template <class T, class Backend>
Tensor<T, Backend> repeated(const Tensor<T, Backend>& tile) {
  return tile.broadcast_to({tiles, tile.shape()[0], tile.shape()[1]}).contiguous();
}

template <class T, class Backend, class Want>
void check_tiles(const char* name, const Tensor<T, Backend>& result, const Want& want) {
  INFO(name);
  const auto all = result.reshape({tiles, -1});
  const std::vector<T> first = all.slice(0, 0, 1).to_vector();
  std::int64_t others = 0;
  for (std::int64_t i = 1; i < tiles; ++i)
    others += std::memcmp(all.slice(0, i, i + 1).to_vector().data(), first.data(),
                          first.size() * sizeof(T)) != 0
                  ? 1
                  : 0;
  CHECK(others == 0);
  if constexpr (requires { want.bounds; }) {
    CHECK_PASSES(compare(tensor<T>(want.values.shape(), first), want));
  } else {
    CHECK_PASSES(compare(tensor<T>(want.shape(), first), want));
  }
}

/// -1, 0 and 1, whose products are exact in any order.
template <class T, class Backend>
Tensor<T, Backend> whole_numbers(const Shape& shape, std::uint64_t seed, const Backend& backend) {
  return uniform<std::int8_t>(shape, -1, 2, seed).as<T>().to(backend);
}

template <class T, class Backend>
void check_products(const Backend& backend) {
  const auto tile = whole_numbers<T>({rows, columns}, 1, backend);
  const auto square = whole_numbers<T>({columns, columns}, 2, backend);
  const auto x = repeated(tile);
  const auto tall = x.reshape({-1, columns});
  const auto want = reference_gemm(tile, square).values;
  const auto out = gemm(tall, square);
  check_tiles("a tall a", out, want);
  gemm_into(out.transpose(0, 1), square.transpose(0, 1), tall.transpose(0, 1), out.transpose(0, 1),
            {.alpha = 2, .beta = -3});
  // Each result differs from the one that it replaces, so a missed write shows.
  check_tiles("a wide b, with c", out, reference_gemm(tile, square, {.alpha = -1}).values);
  gemm_into(out.reshape(x.shape()), x, square.broadcast_to({tiles, columns, columns}).contiguous());
  check_tiles("a batch", out, want);
  const auto vector = square.slice(0, 0, 1).transpose(0, 1);
  check_tiles("one column", gemm(tall, vector), reference_gemm(tile, vector).values);
}

}  // namespace

TEST_ON_BACKENDS(half_products_are_right_past_2_to_the_31, "") { check_products<half>(backend); }

TEST_ON_BACKENDS(float_products_are_right_past_2_to_the_31, "") { check_products<float>(backend); }

TEST_ON_BACKENDS(complex_products_are_right_past_2_to_the_31, "") {
  using T = std::complex<float>;
  const auto tile = whole_numbers<T>({rows, 2}, 1, backend);
  const auto b = whole_numbers<T>({2, columns}, 2, backend);
  const GemmOptions options{.alpha = T(1, 2)};
  check_tiles("a tall result", gemm(repeated(tile).reshape({-1, 2}), b, options),
              reference_gemm(tile, b, options).values);
}

TEST_ON_BACKENDS(fills_are_right_past_2_to_the_31, "") {
  const auto check = [&](auto value) {
    check_tiles("full", full({size}, value, backend), full({rows, columns}, value));
  };
  check(std::int8_t{3});
  check(half(5));
  check(7.0F);
}

TEST_ON_BACKENDS(copies_are_right_past_2_to_the_31, "") {
  const auto tile = uniform<half>({rows, columns}, -1, 1, 1, backend);
  const auto x = repeated(tile);
  check_tiles("broadcast", x, tile);
  check_tiles("as", x.template as<bfloat16>(), tile.template as<bfloat16>());
  check_tiles("transpose",
              x.reshape({-1, columns}).transpose(0, 1).contiguous().transpose(0, 1).contiguous(),
              tile);
  check_tiles("transfer", x.to(Cpu()).to(backend), tile);
  check_tiles("concat", concat({x.slice(2, 40, columns), x.slice(2, 0, 40)}, 2),
              concat({tile.slice(1, 40, columns), tile.slice(1, 0, 40)}, 1));
  check_tiles("pack", unpack(pack_rhs(x)), tile);
  std::vector<std::int64_t> backwards(tiles);
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  check_tiles("gather", gather(x, tensor<std::int64_t>({tiles}, backwards, backend)), tile);
}

TEST_ON_BACKENDS(row_operations_are_right_past_2_to_the_31, "") {
  const auto tile = uniform<half>({rows, columns}, -1, 1, 1, backend);
  const auto x = repeated(tile);
  check_tiles("add", add(x, x), add(tile, tile));
  check_tiles("swiglu", swiglu(x, x), swiglu(tile, tile));
  check_tiles("l2norm", l2norm(x, {.axes = {1}}), reference_l2norm(tile, {.axes = {0}}));
  check_tiles("l2_normalize", l2_normalize(x), reference_l2_normalize(tile));
  check_tiles("rms_norm", rms_norm(x), reference_rms_norm(tile));
  check_tiles("softmax", softmax(x), reference_softmax(tile));
  check_tiles("argmax", argmax(x), argmax(tile));
  check_tiles("rotary_embedding", rotary_embedding(x), reference_rotary_embedding(tile));

  const auto heads = x.reshape({tiles, 1, rows, columns});
  const auto one = tile.reshape({1, 1, rows, columns});
  const auto few = one.slice(2, 0, 1).broadcast_to({tiles, 1, 1, columns});
  const auto keys = one.slice(2, 0, 9);
  const auto all_keys = keys.broadcast_to({tiles, 1, 9, columns});
  check_tiles("attention of many queries", attention(heads, all_keys, all_keys),
              reference_attention(one, keys, keys));
  check_tiles("attention on many keys", attention(few, heads, heads),
              reference_attention(few.slice(0, 0, 1), one, one));
}

TEST_ON_BACKENDS(array_operations_are_right_past_2_to_the_31, "") {
  const auto tile = whole_numbers<half>({rows, columns}, 1, backend);
  const auto x = repeated(tile);
  const auto check = [&](const char* name, const auto& call) {
    check_tiles(name, call(x), call(tile.unsqueeze(0)));
  };
  const auto weight = whole_numbers<half>({columns, columns, 3}, 2, backend);
  check("sum", [](const auto& y) { return sum(y, {.axes = {1}}); });
  check("cumsum", [](const auto& y) { return cumsum(y); });
  check("layer_norm", [](const auto& y) { return layer_norm(y); });
  check("top_k", [](const auto& y) { return top_k(y, 2).indices; });
  check("max_pool", [](const auto& y) { return max_pool(y, {.window = {2}}); });
  check("conv", [&](const auto& y) {
    return conv(y.transpose(1, 2), weight, {.padding = {1}}).transpose(1, 2);
  });
}

TEST_ON_BACKENDS(quantised_weights_may_pass_2_to_the_31, "") {
  const auto tile = whole_numbers<float>({rows, columns}, 1, Cpu());
  std::vector<std::uint8_t> blocks, all;
  for (const std::int8_t level : tile.as<std::int8_t>().to_vector()) {
    if (blocks.size() % 34 == 0) blocks.insert(blocks.end(), {0, 0x3C});  // a scale of 1
    blocks.push_back(static_cast<std::uint8_t>(level));
  }
  for (std::int64_t i = 0; i < tiles; ++i) all.insert(all.end(), blocks.begin(), blocks.end());
  const auto weights =
      quantized_from_bytes(Quantization::q8_0, {tiles * rows, columns}, all, backend);
  check_tiles("dequantize", dequantize<half>(weights), tile);
  for (const std::int64_t m : {1, 9}) {
    const auto x = whole_numbers<half>({m, columns}, 2, backend);
    check_tiles("linear", linear(x, weights).transpose(0, 1).contiguous(),
                gemm(tile, x.to(Cpu()).template as<float>().transpose(0, 1)));
  }
}

TEST_ON_BACKENDS(one_axis_may_be_longer_than_2_to_the_31, "") {
  const auto x = zeros<half>({size}, backend);
  const auto at = [](const auto& values, std::int64_t i) { return values.slice(0, i, i + 1); };
  constexpr std::int64_t far = size - 77;
  at(x, 5).copy_from(full<half>({1}, 30));
  at(x, far).copy_from(full<half>({1}, 40));
  CHECK(l2norm(x).item() == 50);
  CHECK(gemm(x, x).item() == 2500);
  CHECK(sum(x).item() == 70);
  CHECK(argmax(x).item() == far);
  CHECK(gather(x, full<std::int64_t>({}, far, backend)).item() == 40);
  CHECK(at(l2_normalize(x), far).item() == half(0.8));
  CHECK(at(softmax(x), far).item() ==
        half(1 / (1 + std::exp(-10.0) + (size - 2) * std::exp(-40.0))));
  CHECK(at(rms_norm(x, {.epsilon = 0}), far).item() == half(0.8 * std::sqrt(size)));
}

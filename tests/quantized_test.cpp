// Quantised weights: their decoding, their making, and the edges of their products.
#include <quoin/gguf.hpp>

#include "support/backends.hpp"
#include "support/linear_case.hpp"

using namespace quoin;
using namespace test;

namespace quantized {

template <class Backend>
QuantizedMatrix<Backend> random_matrix(Quantization format, const Shape& shape,
                                       const Backend& backend) {
  return quantized_from_bytes(format, shape, random_blocks(format, shape, 1), backend);
}

TEST_ON_BACKENDS(every_format_decodes_to_the_bits_of_the_gguf_package, "[quantized]") {
  const GgufFile file(QUOIN_TESTS "/gguf/formats.gguf");
  for (const detail::QuantizedFormat& format : detail::quantized_formats) {
    CAPTURE(format.name);
    const auto got = file.load<float>(format.name, backend).to_vector();
    const auto wanted = file.load<float>(std::string(format.name) + ".decoded").to_vector();
    REQUIRE(got.size() == 3 * 512);
    CHECK(std::memcmp(got.data(), wanted.data(), 4 * got.size()) == 0);
  }
}

TEST_ON_BACKENDS(bytes_come_back_whatever_the_layout, "[quantized]") {
  for (int64_t number = 0; number < format_count; ++number) {
    const auto format = static_cast<Quantization>(number);
    const Shape shape{2, 19, 3 * block_of(format)};
    const auto bytes =
        uniform<std::uint8_t>({random_blocks(format, shape, 1).size()}, 0, 256, 2).to_vector();
    const auto weights = quantized_from_bytes(format, shape, bytes, backend);
    CHECK((weights.shape() == shape && weights.format() == format));
    CHECK(weights.to_bytes() == bytes);
    CHECK(weights.to(Cpu()).select(0, -1).to_bytes() ==
          std::vector(bytes.begin() + std::ssize(bytes) / 2, bytes.end()));
  }
}

TEST_ON_BACKENDS(rows_are_joined_and_gathered, "[quantized]") {
  for (const int64_t rows : {32, 5}) {
    const auto first = random_matrix(Quantization::q4_k, {2, rows, 256}, backend);
    const auto second = random_matrix(Quantization::q4_k, {2, 7, 256}, backend);
    const auto all = quoin::concat({dequantize<half>(first), dequantize<half>(second)}, 1);
    const auto joined = concat_rows({first, second});
    CHECK_PASSES(testing::compare(dequantize<half>(joined), all));
    const auto indices = tensor<int64_t>({2, 2}, {4, -1, 0, 4}, backend).transpose(0, 1);
    CHECK_PASSES(testing::compare(gather<half>(joined.select(0, 1), indices),
                                  gather(all.select(0, 1), indices)));
  }
}

// The limits are llama-quantize's errors, with no importance matrix, on these same values.
TEST_CASE("quantize errs no more than llama.cpp does", "[host]") {
  const auto weights = normal<float>({64, 1024}, 0, 1, 1);
  const std::pair<Quantization, double> limits[] = {
      {Quantization::q8_0, 0.0053485}, {Quantization::q4_0, 0.085919},
      {Quantization::q4_1, 0.078284},  {Quantization::q5_0, 0.042691},
      {Quantization::q5_1, 0.037769},  {Quantization::q2_k, 0.29612},
      {Quantization::q3_k, 0.15089},   {Quantization::q4_k, 0.071204},
      {Quantization::q5_k, 0.036189},  {Quantization::q6_k, 0.017802}};
  for (const auto& [format, limit] : limits) {
    CAPTURE(static_cast<int>(format));
    CHECK(l2norm(dequantize<float>(quantize(weights, format)) - weights).item() / 256 <= limit);
    for (const float constant : {0.0F, 0.37F, -3.0F}) {
      const auto flat = full<float>({1, 256}, constant);
      CHECK_PASSES(
          testing::compare(dequantize<float>(quantize(flat, format)), flat, {.relative = 0.002}));
    }
  }
}

TEST_ON_BACKENDS(values_that_are_not_finite_show_in_a_quantised_product, "[quantized]") {
  const auto weights = random_matrix(Quantization::q4_0, {16, 64}, backend);
  for (const float odd_one : {NAN, INFINITY}) {
    const auto x = full<float>({2, 64}, 1);
    x(0, 37) = odd_one;
    const auto y = linear(x.to(backend), weights, {.quantize_input = true}).to_vector();
    CHECK(std::count_if(y.begin(), y.end(), [](float value) { return std::isfinite(value); }) ==
          16);
  }
}

TEST_ON_BACKENDS(a_fused_norm_does_not_overflow, "[quantized]") {
  const auto x = full<float>({64}, -0x1p100F, backend), ones = full<float>({64}, 1, backend);
  CHECK_PASSES(testing::compare(linear(with_rms_norm(x, ones), ones.reshape({1, 64})),
                                full<float>({1}, -64), {.ulps = 4}));
}

TEST_ON_BACKENDS(a_long_quantised_product_adds_to_its_own_result, "[quantized]") {
  const auto weights = random_matrix(Quantization::q6_k, {20, 66048}, backend);
  for (const int64_t m : {1, 9}) {
    const auto x = uniform<half>({m, 66048}, -1, 1, 1, backend);
    const auto out = uniform<float>({m, 20}, -1, 1, 2, backend);
    const LinearReference reference{
        values_of(x), values_of(dequantize<float>(weights.to(Cpu()))), {}, values_of(out)};
    linear_into(out, x, weights, out);
    CHECK_MATCH(mismatch(values_of(out), reference.expected(out.shape(), rounding_of<half>(),
                                                            rounding_of<float>())));
  }
}

TEST_ON_BACKENDS(quantised_operations_refuse_bad_arguments, "[quantized]") {
  const std::vector<std::uint8_t> bytes(36);
  const auto w = quantized_from_bytes(Quantization::q4_0, {2, 32}, bytes, backend);
  const auto experts = quantized_from_bytes(Quantization::q4_0, {2, 1, 32}, bytes, backend);
  const auto x = zeros<float>({1, 32}, backend);
  CHECK_REFUSED(quantized_from_bytes(Quantization::q4_0, {3, 32}, bytes), "takes 54 bytes, not 36");
  CHECK_REFUSED(quantized_from_bytes(Quantization::q4_k, {2, 32}, bytes), "q4_k",
                "multiple of 256");
  CHECK_REFUSED(quantized_from_bytes(static_cast<Quantization>(99), {2, 32}, bytes),
                "no format 99");
  CHECK_REFUSED(quantize(x, Quantization::mxfp4), "mxfp4 can be read, but not made");
  CHECK_REFUSED(quantize(full<float>({1, 32}, NAN), Quantization::q8_0), "a weight is nan");
  CHECK_REFUSED(quantize(full<float>({1, 32}, 1e8F), Quantization::q8_0), "too large for q8_0");
  CHECK_REFUSED(concat_rows({w, quantize(x, Quantization::q8_0)}), "q4_0 [2, 32] and q8_0 [1, 32]");
  CHECK_REFUSED(linear(x.slice(1, 0, 16), w), "x is [1, 16] and weight is [2, 32]");
  CHECK_REFUSED(linear(x, experts.select(0, 0), {.gated = true}), "even count of rows");
  CHECK_REFUSED(with_rms_norm(x, x), "[..., in] and [in]");
  CHECK_REFUSED(linear_into(x.slice(1, 0, 2), x, w), "overlaps x");
  CHECK_REFUSED(gather<float>(w, full<int64_t>({1}, 2, backend)).to_vector(),
                "index 2 is out of range");
  for (const int64_t count : {1, 20})
    CHECK_REFUSED(routed_linear(x, experts, full<int64_t>({1, count}, -3, backend)).to_vector(),
                  "routed_linear", "index -3 is out of range");
  const auto head = x.reshape({1, 1, 1, 32});
  const KvCache cache{zeros<float>({1, 1, 4, 32}, backend), zeros<float>({1, 1, 4, 32}, backend)};
  CHECK_REFUSED(cached_attention(head, cache.keys, cache.values, cache),
                "must be the last tokens of the keys");
  CHECK_REFUSED(cached_attention(head, head, head, KvCache{cache.keys, cache.keys}),
                "the keys and the values overlap");
  CHECK_REFUSED(cached_attention(head, head, head, cache, x, x), "[tokens, head size / 2]");
}

}  // namespace quantized

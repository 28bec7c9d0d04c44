// Array: its types, its promotions, and that each operation gives it what a Tensor gets.
#include <quoin/array.hpp>
#include <sstream>

#include "support/backends.hpp"

namespace dtypes {

using namespace quoin;

std::vector<double> numbers(const Array& x) { return x.to<double>(Cpu()).to_vector(); }

template <class T, class Backend>
bool agree(const Array& got, const Tensor<T, Backend>& want) {
  return got.dtype() == Array(want).dtype() && got.shape() == want.shape() &&
         numbers(got) == numbers(want);
}

TEST_ON_BACKENDS(an_array_shares_its_tensors_elements, "[dtype]") {
  const auto x = tensor<float>({2, 3}, {1, 2, 3, 4, 5, 6}, backend);
  const Array a = x;
  CHECK((a.dtype() == DType::float32 && a.shape() == x.shape()));
  a.select(0, 1) += 10;
  a.to<float>(backend).slice(0, 0, 1) *= 2;
  CHECK(x.to_vector() == std::vector<float>{2, 4, 6, 14, 15, 16});
  a.clone().copy_from(zeros<float>({2, 3}));
  a.transpose(0, 1).slice(0, 0, 1).copy_from(zeros<float>({1, 2}));
  CHECK(a.as(DType::int8).to<std::int8_t>(Cpu()).to_vector() ==
        std::vector<std::int8_t>{0, 4, 6, 0, 15, 16});
  std::ostringstream text;
  text << a.select(0, 0) << ' ' << (a > 0).dtype();
  CHECK(text.str() == "[0, 4, 6] bool8");
  CHECK_REFUSED(a.copy_from(a.as(DType::float16)), "float16", "float32");
  CHECK_REFUSED(a.as(DType::complex64).as(DType::float32), "imaginary");
}

TEST_ON_BACKENDS(an_array_of_a_const_tensor_takes_no_write, "[dtype]") {
  const Tensor<const float, Backend> x = full<float>({2, 2}, 1, backend);
  const Array a = x;
  CHECK_REFUSED(a += 1, "read-only");
  CHECK_REFUSED(a.slice(0, 0, 1).copy_from(a.slice(0, 1, 2)), "read-only");
  CHECK_REFUSED(softmax_into(a, a), "read-only");
  a.to<float>(backend) += 1;
  CHECK(numbers(a + 1) == std::vector<double>(4, 2));
}

TEST_ON_BACKENDS(arrays_promote, "[dtype]") {
  using enum detail::ElementType;
  const auto of = [&](DType type) { return Array(full<float>({2, 2}, 1, backend)).as(type); };
  for (const auto& [a, b, want] :
       std::initializer_list<std::array<DType, 3>>{{int8, uint8, int16},
                                                   {int64, uint32, int64},
                                                   {uint8, uint16, uint16},
                                                   {bool8, int8, int8},
                                                   {int64, float16, float16},
                                                   {float16, bfloat16, float32},
                                                   {float32, float64, float64},
                                                   {float64, complex64, complex128},
                                                   {float16, complex64, complex64}}) {
    CHECK((of(a) + of(b)).dtype() == want);
    CHECK((of(b) * of(a)).dtype() == want);
    CHECK(concat({of(a), of(b)}, 0).dtype() == want);
    CHECK(numbers(abs(of(a) + of(b))) == std::vector<double>(4, 2));
  }
  CHECK(gemm(of(float16), of(float32)).dtype() == float32);
  CHECK(numbers(of(int8) * 0.5) == std::vector<double>(4, 0.5));
  CHECK(((of(int8) + 1).dtype() == int8 && (of(float16) + 0.5).dtype() == float16));
  CHECK((of(bool8) + 1).dtype() == int64);
  CHECK(where(of(bool8), of(int8), of(float16)).dtype() == float16);
  CHECK(fuse([](auto x, auto y) { return x * y + 1; }, of(int32), of(float64)).dtype() == float64);
  CHECK_REFUSED(of(uint64) + of(int8), "no type holds");
  CHECK_REFUSED(of(float16) += of(float32), "float32", "float16");
  CHECK_REFUSED(gemm(of(int32), of(int32)), "takes float", "int32");
  CHECK_REFUSED(gather(of(float32), of(float32)), "indices are int64");
  CHECK_REFUSED(fuse([](auto x) { return sqrt(x); }, of(int32)), "takes float");
}

TEST_ON_BACKENDS(a_mask_multiplies_any_tensor, "[dtype]") {
  const auto mask = tensor<bool>({2}, {true, false}, backend);
  CHECK((mask * tensor<float>({2}, {1.5, 2}, backend)).to_vector() == std::vector<float>{1.5, 0});
  CHECK((tensor<int>({2}, {-3, 4}, backend) * mask).to_vector() == std::vector<int>{-3, 0});
  using Z = std::complex<float>;
  CHECK((mask * full<Z>({2}, {1, 2}, backend)).to_vector() == std::vector<Z>{{1, 2}, 0});
}

TEST_ON_BACKENDS(each_operation_takes_arrays, "[dtype]") {
  const auto x = uniform<float>({1, 2, 4, 4}, -1, 1, 1, backend);
  const auto w = uniform<float>({4}, -1, 1, 2, backend);
  const auto places = tensor<std::int64_t>({2}, {3, 0}, backend);
  const auto matrix = x.select(0, 0).select(0, 0), table = matrix.slice(1, 0, 2);
  const auto filters = x.reshape({4, 2, 2, 2});
  const auto same = [&](const auto& call) { return agree(call(Array(x)), call(x)); };
#define CHECK_SAME(...) CHECK(same([&](const auto& a) { return __VA_ARGS__; }))
  CHECK_SAME(gemm(a, x, w, {.activation = Activation::relu}) + 1);
  CHECK_SAME(gemm(a, pack_rhs(a)));
  CHECK_SAME(linear(with_rms_norm(a, w), matrix, w));
  CHECK_SAME(
      routed_linear(a.reshape({8, 4}).slice(0, 0, 2), x.select(0, 0), (places / 3).unsqueeze(1)));
  CHECK_SAME(conv(a, filters, w));
  CHECK_SAME(max_pool(a, 2) + average_pool(a, 2));
  CHECK_SAME(attention(a, x, a, a > 0));
  CHECK_SAME(cached_attention(a, a, x, KvCache{a.clone(), a.clone()}, table, table));
  CHECK_SAME(rotary_embedding(a) + rotary_embedding(a, table, table));
  CHECK_SAME(rms_norm(a, w) + layer_norm(a, w, w) + group_norm(a, 2) + l2_normalize(a));
  CHECK_SAME(softmax(a, 1) + log_softmax(a) + cumsum(a, -1));
  CHECK_SAME(sum(a, {1, 2}) + mean(a) + prod(a) + amax(a) + variance(a) + logsumexp(a) + l2norm(a));
  CHECK_SAME(argmax(a) + argmin(a) + sum(a > 0) + top_k(a, 1).indices.squeeze(-1));
  CHECK_SAME(any_of(a > 0, 1) & !all_of(a > 0, 1));
  CHECK_SAME(gather(a, places, 2));
  CHECK_SAME(take_along_axis(a, sort(a).indices));
  CHECK_SAME(concat({a, x}, 1));
  CHECK_SAME(stack_along({a, a}, 0));
  CHECK_SAME(pad(flip(triu(a) + tril(a), 1), {.before = {0, 0, 1, 1}, .mode = PadMode::edge}));
  CHECK_SAME(split(a, {1, 3}, 2)[1]);
  CHECK_SAME(
      fuse([](auto u, auto v, auto s) { return where(u < v, u * s, (u > 0) * v); }, a, w, 0.5));
  CHECK_SAME(fuse_reduce(
      Reduction::sum, {}, [](auto u) { return u > 0; }, a));
#undef CHECK_SAME
  const Array target = zeros<float>({4}, backend);
  scatter_into(target, places, Array(w).slice(0, 0, 2));
  CHECK(numbers(target) == std::vector<double>{w.to_vector()[1], 0, 0, w.to_vector()[0]});
}

TEST_ON_BACKENDS(an_array_holds_quantised_weights, "[dtype]") {
  const auto weights = quantize(uniform<float>({20, 64}, -1, 1, 1, backend), Quantization::q8_0);
  const auto x = uniform<half>({3, 64}, -1, 1, 2, backend);
  const auto rows = tensor<std::int64_t>({2}, {19, 0}, backend);
  const Array held = weights;
  CHECK(agree(linear(x, held), linear(x, weights)));
  CHECK(agree(gather(held, rows), gather<float>(weights, rows)));
  CHECK(agree(held.to(Cpu()).as(DType::float16), dequantize<half>(weights)));
  CHECK_REFUSED(held.transpose(0, 1), "no views");
  CHECK_REFUSED(softmax(held), "quantised");
}

}  // namespace dtypes

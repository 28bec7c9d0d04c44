// Holds one call of each kind to a reference on the host.
#include <quoin/quantized.hpp>
#include <quoin/testing.hpp>

#include "report.hpp"

namespace report {
namespace {

using namespace quoin;
using namespace quoin::testing;

void check(Report& report, const std::string& name, FunctionRef<Comparison()> run) {
  report.attempt(name, [&] {
    const Comparison result = run();
    result ? report.add(name + ": right") : report.add_failure(name, message(result));
  });
}

/// Large enough for matrix units, and with edges.
template <class T>
void check_products(Report& report, const OpenCL& gpu, const std::string& type) {
  for (const std::int64_t rows : {264, 1}) {
    check(report, message("gemm, ", type, ", ", rows, "x392x328"), [&] {
      const auto a = uniform<T>({rows, 328}, -1, 1, 1, gpu);
      const auto b = uniform<T>({392, 328}, -1, 1, 2, gpu).transpose(0, 1);
      return compare_gemm(gemm(a, b), a, b);
    });
  }
}

}  // namespace

void add_checks(Report& report, const OpenCL& gpu) {
  check_products<float>(report, gpu, "float");
  check_products<half>(report, gpu, "half");
  check_products<bfloat16>(report, gpu, "bfloat16");
  if (gpu.has_fp64()) check_products<double>(report, gpu, "double");
  for (const std::int64_t rows : {136, 1}) {
    check(report, message("attention, half, ", rows, " by 200"), [&] {
      const auto q = uniform<half>({1, 2, rows, 128}, -1, 1, 1, gpu);
      const auto k = uniform<half>({1, 2, 200, 128}, -1, 1, 2, gpu);
      const auto v = uniform<half>({1, 2, 200, 128}, -1, 1, 3, gpu);
      return compare(attention(q, k, v), reference_attention(q, k, v));
    });
    check(report, message("linear, q4_0, ", rows, "x264x512"), [&] {
      const auto x = uniform<float>({rows, 512}, -1, 1, 1);
      const auto weights = quantize(uniform<float>({264, 512}, -1, 1, 2), Quantization::q4_0);
      return compare(linear(x.to(gpu), weights.to(gpu)),
                     reference_gemm(x, dequantize<float>(weights).transpose(0, 1)));
    });
  }
  const auto x = uniform<float>({70, 3000}, -4, 4, 1);
  const auto whole = small_integers<float>(x.shape(), 2);
  check(report, "softmax", [&] { return compare(softmax(x.to(gpu)), reference_softmax(x)); });
  check(report, "l2norm", [&] { return compare(l2norm(x.to(gpu)), reference_l2norm(x)); });
  check(report, "sum",
        [&] { return compare(sum(whole.to(gpu), {.axes = {1}}), sum(whole, {.axes = {1}})); });
  check(report, "sort", [&] { return compare(sort(x.to(gpu)).values, sort(x).values); });
  check(report, "conv", [&] {
    const auto image = small_integers<float>({2, 8, 19, 21}, 1);
    const auto weight = small_integers<float>({24, 8, 3, 3}, 2);
    return compare(conv(image.to(gpu), weight.to(gpu)), conv(image, weight));
  });
}

}  // namespace report

// A few operations, on the CPU and then on OpenCL.
#include <quoin/opencl.hpp>

#include <iostream>

using namespace quoin;

void tour(const AnyBackend& backend) {
  std::cout << "On " << backend.name() << (backend.is_gpu() ? "" : ", which is not a GPU") << ":\n";
  const auto a = tensor<float>({2, 2}, {1, 2, 3, 4}, backend);
  const auto b = tensor<float>({2, 2}, {0, 1, 1, 0}, backend);
  std::cout << "gemm:\n" << gemm(a, b) << '\n';
  std::cout << "2 * a - b:\n" << 2 * a - b << '\n';
  std::cout << "fuse:\n"
            << fuse([](auto x, auto y) { return where(y > 0, x * x, -x); }, a, b) << '\n';
  std::cout << "sum:\n" << sum(a, {.axes = {0}}) << '\n';
  std::cout << "top_k:\n" << top_k(a.reshape({4}), 2).values << '\n';
  std::cout << "conv:\n" << conv(a.reshape({1, 1, 4}), b.reshape({2, 1, 2})) << '\n';
  std::cout << "concat:\n" << concat({a, b}, 1) << '\n';
  std::cout << "l2norm:\n" << l2norm(a, {.axes = {1}}) << '\n';
  std::cout << "rotary_embedding:\n" << rotary_embedding(a) << '\n';
}

int main() try {
  for (const char* backend : {"cpu", "opencl"}) tour(AnyBackend(backend));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

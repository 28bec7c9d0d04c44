// Four operations, on the CPU and then on OpenCL.
#include <quoin/opencl.hpp>

#include "print.hpp"

using namespace quoin;

template <class Backend>
void tour(const Backend& backend) {
  const auto a = tensor<float>({2, 2}, {1, 2, 3, 4}, backend);
  const auto b = tensor<float>({2, 2}, {0, 1, 1, 0}, backend);
  print("gemm", gemm(a, b));
  print("concat", concat({a, b}, 1));
  print("l2norm", l2norm(a, {.axes = {1}}));
  print("rotary_embedding", rotary_embedding(a));
}

int main() try {
  std::cout << "On " << Cpu().name() << ":\n";
  tour(Cpu());
  const OpenCL device;
  std::cout << "On OpenCL, with " << device.name()
            << (device.is_gpu() ? "" : ", which is not a GPU") << ":\n";
  tour(device);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

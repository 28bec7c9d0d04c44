// Another project's program. With ON_OPENCL it runs a kernel, or takes the CPU if there is no
// device.
#include <iostream>

#if defined(ON_OPENCL)
#include <quoin/opencl.hpp>
#else
#include <quoin/quoin.hpp>
#endif

template <class Backend>
int run_on(const char* name, const Backend& backend) {
  std::cout << name << '\n';
  return l2norm(quoin::tensor<float>({2}, {3, 4}, backend)).item() == 5 ? 0 : 1;
}

int main() {
#if defined(ON_OPENCL)
  if (!quoin::opencl_devices().empty()) return run_on("opencl", quoin::OpenCL());
#endif
  return run_on("cpu", quoin::Cpu());
}

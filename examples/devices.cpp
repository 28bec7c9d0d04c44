// Lists the devices, and the paths that quoin takes on each.
#include <iostream>
#include <quoin/opencl.hpp>

int main() try {
  std::cout << quoin::Cpu().name() << '\n';
  const std::size_t count = quoin::opencl_devices().size();
  if (count == 0) std::cout << "There is no OpenCL device.\n";
  for (std::size_t index = 0; index < count; ++index) {
    std::cout << "OpenCL device " << index << ": " << describe(quoin::OpenCL{{.device = index}});
  }
  if (count > 0) std::cout << "The default is " << quoin::OpenCL().name() << ".\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

// Puts a kernel of your own between two of quoin's calls, on the same queue and with no copy.
#include <iostream>
#include <quoin/opencl.hpp>

using namespace quoin;

namespace {

void check(cl_int code) {
  if (code != CL_SUCCESS) throw std::runtime_error("OpenCL gave error " + std::to_string(code));
}

}  // namespace

int main() {
  const OpenCL gpu;
  const char* source =
      "kernel void clip(global float* x) { x[get_global_id(0)] = fmin(x[get_global_id(0)], 4); }";
  cl_int code = CL_SUCCESS;
  const cl::Program program(clCreateProgramWithSource(gpu.context(), 1, &source, nullptr, &code));
  check(code);
  check(clBuildProgram(program(), 0, nullptr, "", nullptr, nullptr));
  const cl::Kernel clip(clCreateKernel(program(), "clip", &code));
  check(code);

  // A new result is contiguous, and starts at offset 0 of its buffer.
  const auto y = gemm(tensor<float>({2, 2}, {1, 2, 30, 40}, gpu), full<float>({2}, 1, gpu));
  cl_mem memory = buffer_of(y);
  const auto items = static_cast<std::size_t>(y.size());
  check(clSetKernelArg(clip(), 0, sizeof(cl_mem), &memory));
  check(clEnqueueNDRangeKernel(gpu.queue(), clip(), 1, nullptr, &items, nullptr, 0, nullptr,
                               nullptr));
  const float norm = l2norm(y).item();
  std::cout << y << " has norm " << norm << '\n';
  return norm == 5 ? 0 : 1;
}

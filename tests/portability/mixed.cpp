// Compiled twice, with different flags, into one program whose halves share tensors and backends.
#include <quoin/opencl.hpp>

using namespace quoin;

float norm_elsewhere(const Tensor<float>& x, const OpenCL& gpu);

#if defined(WITH_MAIN)
int main() {
  const auto x = full<float>({64, 64}, 1);
  const bool is_right_here = l2norm(x).item() == 64 && l2norm(x.to(OpenCL())).item() == 64;
  return is_right_here && norm_elsewhere(x, OpenCL()) == 64 ? 0 : 1;
}
#else
float norm_elsewhere(const Tensor<float>& x, const OpenCL& gpu) {
  const bool shares_the_default = OpenCL().queue() == gpu.queue();
  return shares_the_default ? l2norm(l2norm(x, {.axes = {1}}).to(gpu)).item() : 0;
}
#endif

// A shared library that uses quoin, for host.cpp. With ON_OPENCL, it works on another's tensor.
#if defined(ON_OPENCL)
#include <quoin/opencl.hpp>
#else
#include <quoin/quoin.hpp>
#endif

using namespace quoin;

#pragma GCC visibility push(default)
#if defined(ON_OPENCL)
extern "C" void* make_twos() { return new Tensor<float, OpenCL>(full<float>({4}, 2, OpenCL())); }

extern "C" float norm_plus_ones(void* twos) {
  const std::unique_ptr<Tensor<float, OpenCL>> theirs(static_cast<Tensor<float, OpenCL>*>(twos));
  return l2norm(add(*theirs, full<float>({4}, 1, OpenCL()))).item();
}
#else
/// Large enough to wake the default backend's threads.
extern "C" float norm_of_many_ones() { return l2norm(full<float>({1 << 22}, 1)).item(); }
#endif
#pragma GCC visibility pop

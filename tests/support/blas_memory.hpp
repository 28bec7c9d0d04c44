// The memory of a tensor, as the BLAS routines take it on each backend.
#pragma once

#include <quoin/blas.hpp>
#if defined(QUOIN_TEST_OPENCL)
#include <quoin/opencl.hpp>
#endif

namespace test {

template <class T>
T* memory_of(const quoin::Tensor<T>& x, std::int64_t skip = 0) {
  return x.data() + skip;
}

#if defined(QUOIN_TEST_OPENCL)
template <class T>
quoin::blas::Buffer<T> memory_of(const quoin::Tensor<T, quoin::OpenCL>& x, std::int64_t skip = 0) {
  return {buffer_of(x), x.offset() + skip};
}
#endif

}  // namespace test

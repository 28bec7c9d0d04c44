// What check.py calls. Each function returns null where quoin throws, and prints why.
#include <iostream>
#include <quoin/dlpack.hpp>
#include <quoin/opencl.hpp>

using namespace quoin;

namespace {

template <class Call>
std::invoke_result_t<Call> reporting(const Call& call) {
  try {
    return call();
  } catch (const InvalidArgument& error) {
    std::cout << error.what() << '\n';
    return nullptr;
  }
}

}  // namespace

/// A view of the same elements.
extern "C" DLManagedTensor* transposed(DLManagedTensor* x) {
  return reporting([&] { return to_dlpack(from_dlpack<float>(x).transpose(0, 1)); });
}

/// A copy of all rows but the first, which went out and in again as a view on OpenCL.
extern "C" DLManagedTensor* tail_through_opencl(DLManagedTensor* x) {
  return reporting([&] {
    const auto there = from_dlpack<const float>(x).to(OpenCL());
    const auto tail =
        borrow<float>(buffer_of(there), there.shape(), OpenCL()).slice(0, 1, there.shape()[0]);
    return to_dlpack(from_dlpack<float>(to_dlpack(tail), OpenCL()).to(Cpu()));
  });
}

/// Views of the same elements, which the first asks to write and the second only to read.
extern "C" DLManagedTensorVersioned* versioned_to_write(DLManagedTensorVersioned* x) {
  return reporting([&] { return to_dlpack_versioned(from_dlpack<float>(x)); });
}

extern "C" DLManagedTensorVersioned* versioned_to_read(DLManagedTensorVersioned* x) {
  return reporting([&] { return to_dlpack_versioned(from_dlpack<const float>(x)); });
}

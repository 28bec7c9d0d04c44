// Sets every element of a new tensor on OpenCL.
#pragma once

#include "quoin/opencl/copy.hpp"

namespace quoin::detail {

/// NVIDIA's driver faults when it fills a buffer of over 2 GB, even in parts. So it fills only a
/// small one, which a kernel then repeats.
template <class T>
void Memory<OpenCL>::fill(const OpenCL& backend, const Origin& to, T value, Index count) {
  using namespace opencl;
  constexpr Index size = sizeof(T);
  Context& context = context_of(backend);
  if (count * size <= Index{256} << 20)
    return context.fill(handle_of(to.memory), to.offset * size, &value, size, count * size);

  constexpr Index block = 4096;
  const Buffer pattern = context.allocate(block * size);
  context.fill(handle_of(pattern.get()), 0, &value, size, block * size);
  const auto lock = context.lock("full");
  const auto repeat = [&](Index first, Index times, Index length) {
    CopyProblem copy{{to.memory, to.offset + first, to.type}, {pattern.get(), 0, to.type}, {}};
    copy.loop.add(times, {length, 0});
    copy.loop.add(length, {1, 1});
    copy_elements(context, copy);
  };
  repeat(0, count / block, block);
  if (count % block != 0) repeat(count - count % block, 1, count % block);
}

}  // namespace quoin::detail

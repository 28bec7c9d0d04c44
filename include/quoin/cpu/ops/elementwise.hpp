// Element-wise operations on the CPU.
#pragma once

#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

template <class T>
void run(Context& context, const MapProblem& p, Types<T> /*types*/) {
  const Index bytes = p.loop.size() * Index{sizeof(T)};
  const int threads =
      context.threads_for_bytes(p.activation == Activation::none ? bytes : 4 * bytes);
  const T* const a = p.a.address<T>();
  const T* const b = p.b.address<T>();
  T* const out = p.out.address<T>();
  const bool streams = context.streams(bytes) && out != a && out != b;
  const Loop<3>::Offsets strides = p.loop.innermost().strides;
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(p.loop.size(), threads, task, cache_line);
    p.loop.for_each_run(share.begin, share.end, [&](Loop<3>::Offsets at, Index count) {
      QUOIN_CPU_KERNEL(context.path, map_run<T>)
      ({out + at[0], strides[0]}, {a + at[1], strides[1]}, {b + at[2], strides[2]}, count,
       p.operation, p.activation, streams);
    });
    if (streams) QUOIN_CPU_KERNEL(context.path, end_streaming)();
  });
}

}  // namespace quoin::detail::cpu

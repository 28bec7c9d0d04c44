// The operations that reduce each row, on the CPU.
#pragma once

#include "quoin/cpu/simd/sets.hpp"

namespace quoin::detail::cpu {

template <class T>
void run(Context& context, const RowProblem& p, Types<T> /*types*/) {
  const Index length = p.along.extent;
  const Index bytes = p.rows.size() * length * Index{sizeof(T)};
  const int threads = context.threads_for_bytes(2 * bytes);
  const bool streams =
      p.writes_rows() && context.streams(bytes) && p.out.address<T>() != p.x.address<T>();
  const Run<const T> weight{p.weight.address<T>(), p.along.strides[RowProblem::of_weight]};
  const Run<const T> bias{p.bias.address<T>(), p.along.strides[RowProblem::of_bias]};
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(p.rows.size(), threads, task);
    for (Index row = share.begin; row < share.end; ++row) {
      const auto [out_at, x_at] = p.rows.offsets(row);
      const Run<const T> x{p.x.address<T>() + x_at, p.along.strides[RowProblem::of_x]};
      if (!p.writes_rows()) {
        store_bits(p.out.address<Index>() + out_at,
                   QUOIN_CPU_KERNEL(context.path, place_of_largest<T>)(
                       x, length, p.operation == RowOperation::argmax ? 1 : -1));
        continue;
      }
      const Run<T> out{p.out.address<T>() + out_at, p.along.strides[RowProblem::of_out]};
      if (p.operation == RowOperation::softmax) {
        QUOIN_CPU_KERNEL(context.path, softmax_row<T>)(out, x, length, streams);
      } else if (p.operation == RowOperation::layer_norm) {
        QUOIN_CPU_KERNEL(context.path, layer_norm_row<T>)
        (out, x, weight, bias, length, p.epsilon, streams);
      } else {
        QUOIN_CPU_KERNEL(context.path, rms_norm_row<T>)(out, x, weight, length, p.epsilon, streams);
      }
    }
    if (streams) QUOIN_CPU_KERNEL(context.path, end_streaming)();
  });
}

}  // namespace quoin::detail::cpu

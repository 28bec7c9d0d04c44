// The operations that reduce each row, on the CPU.
#pragma once

#include "quoin/cpu/rows/tiled.hpp"

namespace quoin::detail::cpu {

/// Whether a thread does best to take one whole row at a time, where it lies.
inline bool goes_by_rows(const RowProblem& p, int threads) {
  const auto [out_stride, x_stride, weight_stride, bias_stride] = p.along.strides;
  const Index rows = p.rows.size();
  const bool is_contiguous = x_stride == 1 && (!p.writes_rows() || out_stride == 1);
  const bool is_short = p.along.extent < (p.along.extent % 16 == 0 ? 64 : 128) && rows >= 16;
  // Tiles would keep every thread busy, but take about three times as long over an element.
  return (is_contiguous && !is_short && (3 * rows >= threads || p.along.extent < 65536)) ||
         rows * p.along.extent < 256;
}

/// Where a row of a contiguous x is made of channels, each with one weight and one bias.
struct Channels {
  Index size = 0;   ///< In elements. 0 means that each element of a row has its own.
  Index count = 0;  ///< In all the rows of an image.
};

template <class T>
void run_row(Path path, const RowProblem& p, Channels channels, Index out_at, Index x_at,
             bool streams) {
  const Index length = p.along.extent;
  const Run<const T> x{p.x.address<T>() + x_at, p.along.strides[RowProblem::of_x]};
  if (p.finds_places()) {
    return store_bits(p.out.address<Index>() + out_at,
                      QUOIN_CPU_KERNEL(path, place_of_largest<T>)(
                          x, length, p.operation == RowOperation::argmax ? 1 : -1));
  }
  const Run<T> out{p.out.address<T>() + out_at, p.along.strides[RowProblem::of_out]};
  const Run<const T> weight{p.weight.address<T>(), p.along.strides[RowProblem::of_weight]};
  const Run<const T> bias{p.bias.address<T>(), p.along.strides[RowProblem::of_bias]};
  if (p.operation == RowOperation::rms_norm) {
    QUOIN_CPU_KERNEL(path, rms_norm_row<T>)(out, x, weight, length, p.epsilon, streams);
  } else if (p.operation == RowOperation::layer_norm) {
    const Index channel = channels.size > 0 ? x_at / channels.size % channels.count : 0;
    QUOIN_CPU_KERNEL(path, layer_norm_row<T>)
    (out, x, weight.from(channel), bias.from(channel), length, channels.size, p.epsilon, streams);
  } else {
    QUOIN_CPU_KERNEL(path, softmax_row<T>)
    (out, x, length, p.operation == RowOperation::log_softmax, streams);
  }
}

template <class T>
void run_rows(Context& context, const RowProblem& p, Channels channels) {
  const Index bytes = p.rows.size() * p.along.extent * Index{sizeof(T)};
  const int threads = context.threads_for_bytes(2 * bytes);
  if (channels.size == 0 && !goes_by_rows(p, threads)) return run_in_tiles<T>(context, p, threads);
  const bool streams =
      p.writes_rows() && context.streams(bytes) && p.out.address<T>() != p.x.address<T>();
  const Loop<2>::Offsets strides = p.rows.innermost().strides;
  context.pool.run(threads, threads, [&](Index task) {
    const Share share(p.rows.size(), threads, task);
    p.rows.for_each_run(share.begin, share.end, [&](Loop<2>::Offsets at, Index count) {
      for (Index i = 0; i < count; ++i)
        run_row<T>(context.path, p, channels, at[0] + i * strides[0], at[1] + i * strides[1],
                   streams);
    });
    if (streams) QUOIN_CPU_KERNEL(context.path, end_streaming)();
  });
}

template <class T>
void run(Context& context, const RowProblem& p, Types<T> /*types*/) {
  run_rows<T>(context, p, {});
}

/// For x of [batch, groups, channels, ...], whose factors follow only the groups and the channels.
inline Channels channels_of(const StandardizeProblem& p) {
  if (p.first != 2 || p.x.layout.rank() < 4 || p.weight == nullptr || p.bias == nullptr) return {};
  const Shape& shape = p.x.shape();
  const int back = shape.rank() - 3;  // of the channels
  for (const View* factor : {p.weight, p.bias}) {
    const Layout& own = factor->layout;
    if (own.rank() != back + 2 || own.extent(0) != shape[1] || own.extent(1) != shape[2] ||
        own.size() != shape[1] * shape[2] || own.stride(0) != shape[2] * own.stride(1))
      return {};
  }
  return {p.x.layout.size() / (shape[0] * shape[1] * shape[2]), shape[1] * shape[2]};
}

/// Scattered rows are best copied to a dense result, and standardised there.
template <class T>
bool try_run(Context& context, const StandardizeProblem& p, Types<T> /*types*/) {
  if (!p.out.layout.is_contiguous()) return false;
  const View& x = p.x.layout.is_contiguous() ? p.x : p.out;
  const auto rows_with = [&](const View* weight, const View* bias) {
    return row_problem(RowOperation::layer_norm, p.out, x, p.first, x.layout.rank(), weight, bias);
  };
  std::optional<RowProblem> rows = rows_with(p.weight, p.bias);
  const Channels channels = rows ? Channels{} : channels_of(p);
  if (!rows) {
    if (channels.size < 16) return false;
    rows = rows_with(nullptr, nullptr);
    rows->weight = p.weight->origin();
    rows->bias = p.bias->origin();
    rows->along.strides[RowProblem::of_weight] = p.weight->layout.stride(1);
    rows->along.strides[RowProblem::of_bias] = p.bias->layout.stride(1);
  }
  if (&x == &p.out) {
    const CopyProblem gathering = copy_problem(p.out, p.x);
    run(context, Copies(&gathering, 1), Types<T, T>{});
  }
  rows->epsilon = p.epsilon;
  run_rows<T>(context, *rows, channels);
  return true;
}

}  // namespace quoin::detail::cpu

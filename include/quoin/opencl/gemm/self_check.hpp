// Proves a fast path on a small product. No specification promises that inline PTX works at all.
#pragma once

#include <cstring>
#include <vector>

#include "quoin/opencl/gemm/launch.hpp"

namespace quoin::detail::opencl {

/// Small whole numbers, which every type holds and sums exactly.
template <class T>
bool multiplies_exactly(Context& context, const GemmCase& like, const Candidate& way) {
  constexpr Index m = 136;
  constexpr Index n = 264;
  constexpr Index k = 200;
  const auto a_at = [](Index i, Index step) {
    return (i * 7 + step * step + i * step / 5) % 3 - 1;
  };
  const auto b_at = [](Index j, Index step) {
    return (j * j / 3 + step * 5 + j * step / 7) % 3 - 1;
  };
  std::vector<Buffer> buffers;
  const auto operand = [&](Index rows, Index columns, bool along_rows, const auto& value_at) {
    std::vector<T> values(to_size(rows * columns));
    const MatrixArguments at{0, along_rows ? columns : 1, along_rows ? 1 : rows, 0, 0, 0};
    for (Index i = 0; i < rows * columns; ++i) {
      values[to_size(i / columns * at.row_stride + i % columns * at.column_stride)] =
          static_cast<T>(value_at(i / columns, i % columns));
    }
    buffers.push_back(context.allocate(rows * columns * Index{sizeof(T)}));
    context.write(handle_of(buffers.back().get()), 0, values.data(),
                  rows * columns * Index{sizeof(T)});
    return Operand{buffers.back().get(), element_type_of<T>(), rows, columns, at};
  };
  const Operand out = operand(m, n, true, [](Index /*i*/, Index /*j*/) { return 2 * k; });
  const Product product{out,
                        operand(m, k, like.a_along_k, a_at),
                        operand(n, k, like.b_along_k, b_at),
                        {},
                        1,
                        1,
                        1,
                        0,
                        Activation::none,
                        like.precision};
  launch_product(context, product, product.as_case(), {{way.choice.config, 1}, way.resident, 0});
  std::vector<T> results(to_size(m * n));
  context.read(handle_of(out.memory), 0, results.data(), m * n * Index{sizeof(T)});

  // Freivalds' check: a weighted sum of each row of the result needs no product on the host.
  const auto weight = [](Index j) { return 1 + j * j % 1009; };
  Index weighted_b[k] = {};
  for (Index i = 0; i < n * k; ++i) weighted_b[i % k] += b_at(i / k, i % k) * weight(i / k);
  for (Index i = 0; i < m; ++i) {
    double difference = 0;
    for (Index step = 0; step < k; ++step)
      difference += static_cast<double>(a_at(i, step) * weighted_b[step]);
    for (Index j = 0; j < n; ++j)
      difference -= convert<double>(results[to_size(i * n + j)]) * static_cast<double>(weight(j));
    if (is_nan(difference) || difference != 0) return false;
  }
  return true;
}

/// Throws unless the setting gives right results for the case's type and layout.
inline void self_check(Context& context, const GemmCase& like, const Candidate& way) {
  const auto check = like.type == ElementType::float64   ? multiplies_exactly<double>
                     : like.type == ElementType::float32 ? multiplies_exactly<float>
                     : like.type == ElementType::float16 ? multiplies_exactly<half>
                                                         : multiplies_exactly<bfloat16>;
  if (check(context, like, way)) return;
  throw DeviceError(Activity{"gemm", context.facts().name}.says(way.choice.config.name(),
                                                                " failed its self-check"));
}

}  // namespace quoin::detail::opencl

// Sets up one product for quoin and its peers, on either backend.
#pragma once

#include <cmath>
#include <limits>
#include <quoin/quoin.hpp>
#include <random>

#include "product.hpp"

namespace bench {

template <class T>
constexpr Type type_of() {
  if (quoin::detail::Complex<T>) return sizeof(T) == 8 ? Type::c32 : Type::c64;
  if (std::is_same_v<T, quoin::half>) return Type::f16;
  return sizeof(T) == 2 ? Type::bf16 : sizeof(T) == 4 ? Type::f32 : Type::f64;
}

template <class T>
const char* name_of() {
  return quoin::detail::name_of(quoin::detail::element_type_of<T>());
}

/// Random values in [-1, 1), as a view of one block that all contests share. Zeros would run
/// faster.
template <class T>
quoin::Tensor<T> random_values(const quoin::Shape& shape, std::int64_t skip = 0) {
  constexpr std::int64_t period = 4194301;
  static const auto pattern = quoin::uniform<T>({period}, -1, 1, 1);
  static quoin::Tensor<T> block;
  std::int64_t end = 1;
  for (const std::int64_t extent : shape) end *= extent;
  end += skip;
  if (block.size() < end)
    block = pattern.broadcast_to({end / period + 1, period}).contiguous().reshape({-1});
  return block.slice(0, skip, end).reshape(shape);
}

/// A batch of random matrices, each stored as it is or as its transpose, that starts past `skip`.
template <class T>
quoin::Tensor<T> stored_as(const quoin::Shape& shape, bool transposed, std::int64_t skip = 0) {
  const auto values = random_values<T>(shape, quoin::detail::round_up(skip, 1024));
  return transposed ? values.reshape({shape[0], shape[2], shape[1]}).transpose(1, 2) : values;
}

/// Over 256 results chosen at random, and the last, against sums in long double.
template <class T>
double sampled_error(const quoin::Tensor<T>& a, const quoin::Tensor<T>& b, const T* result) {
  const std::int64_t m = a.shape()[1];
  const std::int64_t n = b.shape()[2];
  const std::int64_t last = a.shape()[0] * m * n - 1;
  const auto widened = [](T value) {
    return std::complex<long double>(quoin::detail::convert<std::complex<double>>(value));
  };
  std::mt19937_64 random(1);
  long double wrong = 0;
  long double right = 0;
  for (int sample = 0; sample <= 256; ++sample) {
    const std::int64_t at =
        sample == 0 ? last : std::uniform_int_distribution<std::int64_t>(0, last)(random);
    const T* const row = &a(at / (m * n), at / n % m, 0);
    const T* const column = &b(at / (m * n), 0, at % n);
    std::complex<long double> sum = 0;
    for (std::int64_t i = 0; i < a.shape()[2]; ++i) {
      sum += widened(row[i * a.strides()[2]]) * widened(column[i * b.strides()[1]]);
    }
    wrong += std::norm(widened(result[at]) - sum);
    right += std::norm(sum);
  }
  return static_cast<double>(std::sqrt(wrong / right));
}

template <class T, class Backend>
void gemm_contest(const Plan& plan, const std::string& group, Product p, const Backend& backend,
                  const std::vector<Peer>& peers,
                  quoin::Precision precision = quoin::Precision::full) {
  using quoin::detail::message;
  const std::string name =
      message(group, "/", p.batch == 1 ? "" : message(p.batch, "*"), p.m, "x", p.n, "x", p.k, "/",
              p.a_transposed ? "t" : "n", p.b_transposed ? "t" : "n");
  if (!plan.includes(name)) return;
  const auto host_b = stored_as<T>({p.batch, p.k, p.n}, p.b_transposed, p.batch * p.m * p.k);
  const auto host_a = stored_as<T>({p.batch, p.m, p.k}, p.a_transposed);
  p.type = type_of<T>();
  p.allows_tf32 = precision == quoin::Precision::tf32;
  p.a = host_a.data();
  p.b = host_b.data();
  p.error_of = [&](const void* result) {
    return sampled_error(host_a, host_b, static_cast<const T*>(result));
  };

  const auto placed = [&](const quoin::Tensor<T>& host, bool transposed, bool copies) {
    auto dense = (transposed ? host.transpose(1, 2) : host).to(backend);
    if (copies) dense = dense.clone();
    if (transposed) dense = dense.transpose(1, 2);
    return p.batch == 1 ? dense.reshape({dense.shape()[1], dense.shape()[2]}) : dense;
  };
  const auto a = placed(host_a, p.a_transposed, false);
  std::vector<quoin::Tensor<T, Backend>> b;
  for (int copy = 0; copy < p.b_copies; ++copy)
    b.push_back(placed(host_b, p.b_transposed, copy > 0));
  const auto out = quoin::full<T>(
      p.batch == 1 ? quoin::Shape{p.m, p.n} : quoin::Shape{p.batch, p.m, p.n}, T(NAN), backend);
  std::vector<Contestant> contestants;
  const auto enter = [&](const char* label, const auto& copies) {
    contestants.push_back({label,
                           [&, turn = std::size_t{0}]() mutable {
                             quoin::gemm_into(out, a, copies[turn], {.precision = precision});
                             if (++turn == copies.size()) turn = 0;
                           },
                           [&] { backend.synchronize(); },
                           [&] { return p.error_of(out.to(quoin::Cpu()).data()); }});
  };
  std::vector<quoin::PackedMatrix<T, Backend>> packed;
  if (p.packs_b) {
    for (const auto& copy : b) packed.push_back(pack_rhs(copy));
    enter("quoin", packed);
  }
  enter(p.packs_b ? "quoin plain" : "quoin", b);
  for (const Peer& peer : peers) {
    if (const auto contestant = peer.enter(p)) contestants.push_back(*contestant);
  }
  // The rounding of the result, and of a sum of k terms.
  const double sum_error =
      std::numeric_limits<quoin::detail::Wide<quoin::detail::RealPart<T>>>::epsilon() *
      (4 + std::sqrt(static_cast<double>(p.k)));
  const double max_error = sum_error + (p.type == Type::bf16                   ? 0x1p-8
                                        : p.type == Type::f16 || p.allows_tf32 ? 0x1p-10
                                                                               : 0);
  const double operations =
      (quoin::detail::Complex<T> ? 8e-9 : 2e-9) * static_cast<double>(p.batch * p.m * p.n * p.k);
  hold(plan,
       {name, "GFLOP/s", operations, max_error, std::chrono::milliseconds(p.threads > 1 ? 15 : 0)},
       contestants);
}

}  // namespace bench

// Eigen, built with -march=native and OpenMP.
#include <Eigen/Core>
#include <memory>

#include "../host_buffer.hpp"
#include "../product.hpp"

namespace bench {
namespace {

template <class T, int OrderA, int OrderB>
void multiply(const Product& p, T* out) {
  using Eigen::Dynamic;
  for (std::int64_t i = 0; i < p.batch; ++i) {
    const Eigen::Map<const Eigen::Matrix<T, Dynamic, Dynamic, OrderA>> a(
        static_cast<const T*>(p.a) + i * p.m * p.k, p.m, p.k);
    const Eigen::Map<const Eigen::Matrix<T, Dynamic, Dynamic, OrderB>> b(
        static_cast<const T*>(p.b) + i * p.k * p.n, p.k, p.n);
    Eigen::Map<Eigen::Matrix<T, Dynamic, Dynamic, Eigen::RowMajor>>(out + i * p.m * p.n, p.m, p.n)
        .noalias() = a * b;
  }
}

template <class T>
Contestant enter_as(const Product& p) {
  using Eigen::ColMajor;
  using Eigen::RowMajor;
  const std::shared_ptr<T> out = host_buffer<T>(p.out_bytes());
  const auto run =
      p.a_transposed
          ? (p.b_transposed ? multiply<T, ColMajor, ColMajor> : multiply<T, ColMajor, RowMajor>)
          : (p.b_transposed ? multiply<T, RowMajor, ColMajor> : multiply<T, RowMajor, RowMajor>);
  Eigen::setNbThreads(p.threads);
  return {"Eigen", [=] { run(p, out.get()); }, [] {}, [=] { return p.error_of(out.get()); }};
}

std::optional<Contestant> enter(const Product& p) {
  if (p.type == Type::f32) return enter_as<float>(p);
  if (p.type == Type::f64) return enter_as<double>(p);
  return std::nullopt;
}

std::string description() {
  return "Eigen 3." + std::to_string(EIGEN_MAJOR_VERSION) + " with " +
         Eigen::SimdInstructionSetsInUse();
}

const Peer& registered = cpu_peers().emplace_back(Peer{description, enter});

}  // namespace
}  // namespace bench

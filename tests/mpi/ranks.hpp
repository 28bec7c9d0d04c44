// MPI runs for as long as the test program does.
#pragma once

#include <quoin/mpi.hpp>

#include "../support/backends.hpp"

namespace test {

struct World {
  World() {
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }
  ~World() { MPI_Finalize(); }

  int last() const { return size - 1; }

  /// Of every shape.
  std::vector<quoin::mpi::Grid> grids() const {
    std::vector<quoin::mpi::Grid> all;
    for (int rows = 1; rows <= size; ++rows) {
      if (size % rows == 0) all.emplace_back(MPI_COMM_WORLD, rows, size / rows);
    }
    return all;
  }

  int threading = 0;
  int rank = 0;
  int size = 0;
};

inline const World world;

/// Small whole numbers, so that sums are exact. Every rank can make every other's.
template <class T>
quoin::Tensor<T> integers(const quoin::Shape& shape, int seed) {
  return quoin::testing::small_integers<float>(shape, static_cast<std::uint64_t>(seed)).as<T>();
}

template <class T, class Backend, class U>
bool is_same(const quoin::Tensor<T, Backend>& got, const quoin::Tensor<U>& wanted) {
  const auto a = got.to(quoin::Cpu()).contiguous();
  const auto b = wanted.contiguous();
  const auto bytes = [](const auto& x) {
    return std::string_view(reinterpret_cast<const char*>(x.data()),
                            static_cast<std::size_t>(x.size()) * sizeof(T));
  };
  return a.shape() == b.shape() && bytes(a) == bytes(b);
}

}  // namespace test

// The block-cyclic layout and its product, on every grid that the ranks make.
#include <sys/resource.h>

#include <random>

#include "ranks.hpp"

#if defined(QUOIN_TEST_SCALAPACK)
#include "../../benchmarks/mpi/scalapack.hpp"
#endif

namespace {

using namespace quoin;
using std::int64_t;
using test::integers;
using test::is_same;
using test::world;

template <class T, class Backend>
mpi::Matrix<T, Backend> spread(const Tensor<T>& whole, const mpi::Grid& grid, int64_t block,
                               const Backend& backend) {
  const auto given = world.rank == world.last() ? whole : Tensor<T>();
  return distribute(given.to(backend), grid, {.block = block, .root = world.last()});
}

/// The places along an axis that an owner has, by the definition.
Tensor<int64_t> places_of(int64_t extent, int64_t block, int owners, int owner) {
  std::vector<int64_t> places;
  for (int64_t i = 0; i < extent; ++i) {
    if (i / block % owners == owner) places.push_back(i);
  }
  return tensor<int64_t>({places.size()}, places);
}

TEST_ON_BACKENDS(blocks_are_dealt_in_turn, "[mpi]") {
  for (const mpi::Grid& grid : world.grids()) {
    CHECK(grid.row() * grid.columns() + grid.column() == world.rank);
    for (const Shape& sizes : {Shape{23, 31, 4}, {0, 5, 2}, {3, 2, 256}, {1500, 1501, 100}}) {
      CAPTURE(grid.rows(), sizes);
      const int64_t block = sizes[2];
      const auto whole =
          arange<float>(0, static_cast<double>(sizes[0] * sizes[1])).reshape({sizes[0], sizes[1]});
      const auto x = spread(whole, grid, block, backend);
      const auto rows = gather(whole, places_of(sizes[0], block, grid.rows(), grid.row()));
      const auto own =
          gather(rows, places_of(sizes[1], block, grid.columns(), grid.column()), {.axis = 1});
      CHECK(is_same(x.local(), own));
      CHECK(grid.local_shape(whole.shape(), block) == own.shape());
      CHECK(is_same(collect(x), whole));
    }
  }
}

TEST_CASE("panels cover k once, are bounded, and have one owner each way", "[mpi][cpu]") {
  for (const int64_t block : {1, 7, 256, 300, 5000}) {
    CAPTURE(block);
    constexpr int64_t k = 12345;
    std::vector<int> uses(k);
    int strays = 0;
    const auto panels = detail::ranks::plan_panels(k, block, 4, 6);
    for (const detail::ranks::Runs& panel : panels) {
      CHECK(panel.size() <= 1024);
      for (int64_t i = 0; i < panel.size(); ++i) {
        const int64_t place = panel.first + i / panel.width * panel.pitch + i % panel.width;
        ++uses.at(detail::to_size(place));
        strays += place / block % 12 != panel.first / block % 12 ? 1 : 0;
      }
    }
    CHECK(strays == 0);
    CHECK(std::count(uses.begin(), uses.end(), 1) == k);
    CHECK(panels.size() < k / 256 + 16);
  }
}

TEST_ON_BACKENDS(gemm_is_exact_on_integers, "[mpi]") {
  std::vector<Shape> cases{{37, 41, 1900, 8}, {5, 3, 0, 2}, {0, 4, 9, 2}, {3, 2, 2300, 1100}};
  std::mt19937 random(1);
  // A device builds kernels for each new kind of shape.
  for (int i = 0; std::is_same_v<Backend, Cpu> && i < 20; ++i)
    cases.emplace_back(random() % 70, random() % 70, random() % 1500,
                       1 + random() % (i < 10 ? 9 : 400));
  for (const mpi::Grid& grid : world.grids()) {
    for (const Shape& sizes : cases) {
      CAPTURE(grid.rows(), sizes);
      const auto a = integers<float>({sizes[0], sizes[2]}, 1);
      const auto b = integers<float>({sizes[2], sizes[1]}, 2);
      const auto c = integers<float>({sizes[0], sizes[1]}, 3);
      const auto of = [&](const Tensor<float>& x) { return spread(x, grid, sizes[3], backend); };
      const auto left = of(a), right = of(b), out = of(c);
      CHECK(is_same(collect(gemm(left, right)), gemm(a, b)));
      const GemmOptions options{.alpha = 2, .beta = -3, .activation = Activation::relu};
      gemm_into(out, left, right, out, options);
      CHECK(collect(out).to_vector() == gemm(a, b, c, options).to_vector());
    }
  }
}

TEST_ON_BACKENDS(a_sixteen_bit_product_is_rounded_once, "[mpi]") {
  const auto a = (integers<float>({16, 1280}, 1) + 1).as<bfloat16>();
  const auto b = (integers<float>({1280, 16}, 2) + 1).as<bfloat16>();
  const mpi::Grid grid = world.grids().back();
  const auto c = gemm(spread(a, grid, 4, backend), spread(b, grid, 4, backend));
  CHECK(is_same(collect(c), gemm(a.as<float>(), b.as<float>()).as<bfloat16>()));
}

TEST_CASE("gemm takes complex matrices, and local parts that are views", "[mpi][cpu]") {
  using Number = std::complex<float>;
  const auto random = [](const Shape& shape, int seed) {
    return integers<Number>(shape, seed) + integers<Number>(shape, seed + 1) * Number(0, 1);
  };
  const auto a = random({9, 700}, 1), b = random({700, 11}, 3), c = random({9, 11}, 5);
  const GemmOptions options{.alpha = Number(0, 2), .beta = Number(1, 1), .conjugate_a = true};
  for (const mpi::Grid& grid : world.grids()) {
    const auto strided = [&](const Tensor<Number>& whole) {
      const auto own = spread(whole, grid, 3, Cpu()).local();
      const auto view =
          zeros<Number>({own.shape()[1], own.shape()[0], 2}).select(2, 1).transpose(0, 1);
      view.copy_from(own);
      return mpi::Matrix<const Number>(view, whole.shape(), grid, 3);
    };
    const auto out = empty<Number>({11, 9}).transpose(0, 1);
    collect_into(out, gemm(strided(a), strided(b), strided(c), options));
    CHECK(out.to_vector() == gemm(a, b, c, options).to_vector());
  }
}

// It needs a process of its own, whose peak no other test has raised.
TEST_CASE("gemm needs memory for only a few panels", "[.][memory]") {
  const auto peak_kilobytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const mpi::Grid grid = world.grids().back();
  const auto ones = [&](const Shape& shape) {  // which take no memory
    return mpi::Matrix(full<float>({}, 1).broadcast_to(grid.local_shape(shape)), shape, grid);
  };
  constexpr int64_t k = 1 << 16;  // so that a rank's part of b is 32 MB, and a panel 256 KB
  const auto before = peak_kilobytes();
  CHECK(is_same(collect(gemm(ones({300, k}), ones({k, 256}))), full<float>({300, 256}, k)));
  CHECK(peak_kilobytes() - before < 16 << 10);
}

#if defined(QUOIN_TEST_SCALAPACK)
TEST_CASE("gemm agrees with pdgemm on the same local arrays", "[mpi][cpu][scalapack]") {
  for (const mpi::Grid& grid : world.grids()) {
    const Scalapack scalapack(MPI_COMM_WORLD, grid);
    for (const Shape& sizes : {Shape{67, 53, 611, 7}, {300, 290, 280, 64}, {2, 3, 5, 256}}) {
      CAPTURE(grid.rows(), sizes);
      const auto random = [&](const Shape& shape, int seed) {
        const auto own = integers<double>(grid.local_shape(shape, sizes[3]), 3 * world.rank + seed);
        return Scalapack::by_columns(mpi::Matrix(own, shape, grid, sizes[3]));
      };
      const auto a = random({sizes[0], sizes[2]}, 0), b = random({sizes[2], sizes[1]}, 1);
      const auto ours = random({sizes[0], sizes[1]}, 2), theirs = random({sizes[0], sizes[1]}, 2);
      gemm_into(ours, a, b, ours, {.alpha = 2, .beta = 3});
      scalapack.gemm(2.0, a, b, 3.0, theirs);
      CHECK(ours.local().to_vector() == theirs.local().to_vector());
    }
  }
}
#endif

TEST_CASE("every rank is told of a bad grid or matrix", "[mpi][cpu]") {
  CHECK_REFUSED(mpi::Grid(MPI_COMM_WORLD, 2, world.size), "Grid: 2 by", "is no grid of");
  CHECK_REFUSED(mpi::Grid(MPI_COMM_WORLD, 0, 0), "is no grid");
  const mpi::Grid grid(MPI_COMM_WORLD, 1, world.size);
  const auto whole = zeros<float>({8, 8});
  const auto a = distribute(whole, grid, {.block = 2});
  CHECK_REFUSED(distribute(whole, grid, {.block = 0}), "the block is 0");
  CHECK_REFUSED(distribute(whole, grid, {.root = -1}), "the root is -1");
  CHECK_REFUSED(distribute(whole.reshape({64}), grid), "two axes", "[64]");
  CHECK_REFUSED(gemm(a, distribute(whole, grid, {.block = 4})), "blocks of 2", "blocks of 4");
  const auto wide = distribute(whole.reshape({4, 16}), grid, {.block = 2});
  CHECK_REFUSED(gemm(a, wide), "[8, 8]", "[4, 16]");
  CHECK_REFUSED(gemm_into(wide, a, a), "gives [8, 8], but out is [4, 16]");
  CHECK_REFUSED(gemm_into(a, a, a), "overlaps");
  CHECK_REFUSED(gemm(a, a, {.alpha = std::complex(0.0, 1.0)}), "alpha");
  const bool is_odd = world.rank == world.last();
  const mpi::Matrix cut(is_odd ? a.local().slice(0, 0, 7) : a.local(), a.shape(), grid, 2);
  CHECK_REFUSED(collect(cut), "its local part must be [8, ", "but is [7, ");
  if (world.size == 1) return;
  CHECK_REFUSED(mpi::Grid(MPI_COMM_WORLD, is_odd ? world.size : 1, is_odd ? 1 : world.size),
                "disagree");
  CHECK_REFUSED(gemm(a, distribute(whole, world.grids().back(), {.block = 2})), "on 1 by", "by 1");
  CHECK_REFUSED(distribute(whole, grid, {.block = is_odd ? 2 : 3}), "blocks of 2", "blocks of 3");
  CHECK_REFUSED(collect(is_odd ? wide : a), "disagree", "[8, 8]", "[4, 16]");
  CHECK_REFUSED(gemm(a, a, {.alpha = is_odd ? 2 : 1}), "disagree", "alpha (2,0)");
}

}  // namespace

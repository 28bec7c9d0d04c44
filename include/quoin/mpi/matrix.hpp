// Matrix: a matrix in ScaLAPACK's block-cyclic layout, and the ways in and out of it.
#pragma once

#include "quoin/mpi/grid.hpp"
#include "quoin/mpi/stream.hpp"

namespace quoin {
namespace mpi {

/// Square block (i, j) is on the rank in row i % rows and column j % columns of the grid. A copy
/// shares the elements.
template <class T, class Backend = Cpu>
class Matrix {
 public:
  using value_type = std::remove_const_t<T>;
  using backend_type = Backend;

  /// Wraps this rank's blocks: any view of `grid.local_shape(shape, block)`. It sends nothing. The
  /// calls that take the matrix check it, so that a mistake on one rank is reported on all.
  Matrix(const Tensor<T, Backend>& local, const Shape& shape, const Grid& grid,
         std::int64_t block = 256)
      : local_(local), shape_(shape), grid_(grid), block_(block) {}

  const Tensor<T, Backend>& local() const { return local_; }
  /// Of the whole matrix.
  const Shape& shape() const { return shape_; }
  const Grid& grid() const { return grid_; }
  std::int64_t block() const { return block_; }

 private:
  Tensor<T, Backend> local_;
  Shape shape_;
  Grid grid_;
  std::int64_t block_;
};

struct DistributeOptions {
  std::int64_t block = 256;
  int root = 0;
};

}  // namespace mpi

namespace detail::ranks {

inline std::string described(const mpi::Grid& grid, Index block) {
  return message(" in blocks of ", block, " on ", grid.rows(), " by ", grid.columns());
}

/// Returns the words for it.
template <class T, class Backend>
std::string check_matrix(const char* operation, const char* name,
                         const mpi::Matrix<T, Backend>& x) {
  check_matrix_shape(operation, x.shape());
  check_block(operation, x.block());
  std::string words = described(element_type_of<T>(), x.shape()) + described(x.grid(), x.block());
  if (const Shape due = x.grid().local_shape(x.shape(), x.block()); x.local().shape() != due)
    refuse(operation, name, " is ", words, ", so its local part must be ", due, ", but is ",
           x.local().shape());
  return words;
}

/// Calls `copy(in the whole, in the part)` on at most four pairs of views, which cover a rank's
/// part.
template <class Whole, class Part, class Copy>
void for_each_tiling(const mpi::Grid& grid, Index block, int rank, const Whole& whole,
                     const Part& part, const Copy& copy) {
  const Dealt down{whole.shape()[0], block, grid.rows()};
  const Dealt across{whole.shape()[1], block, grid.columns()};
  for (const Runs& rows : down.runs_of(rank / grid.columns())) {
    for (const Runs& columns : across.runs_of(rank % grid.columns()))
      copy(runs_of(runs_of(whole, 1, columns), 0, rows),
           runs_of(runs_of(part, 1, across.local(columns)), 0, down.local(rows)));
  }
}

template <class T, class Backend, class Part>
void collect_parts(const char* operation, const Tensor<T, Backend>& out,
                   const mpi::Matrix<Part, Backend>& x) {
  const GridState& grid = state_of(x.grid());
  for (int rank = 0; rank < grid.team->size(); ++rank) {
    const Tensor<Part, Backend> part =
        rank == grid.team->rank()
            ? x.local().contiguous()
            : allocate<T>(operation, grid.shape_at(rank, x.shape(), x.block()), out.backend());
    share_from(rank, *grid.team, part);
    for_each_tiling(x.grid(), x.block(), rank, out, part,
                    [](const auto& to, const auto& from) { to.copy_from(from); });
  }
}

}  // namespace detail::ranks

namespace mpi {

/// Only the root's `whole` is read. Another rank's may be empty, and gives the backend of its part.
template <class T, class Backend>
Matrix<detail::Plain<T>, Backend> distribute(const Tensor<T, Backend>& whole, const Grid& grid,
                                             const DistributeOptions& options = {}) {
  using namespace detail;
  using namespace ranks;
  constexpr const char* operation = "distribute";
  const GridState& state = state_of(grid);
  Team& team = *state.team;
  const bool is_root = team.rank() == options.root;
  team.agree(operation, [&] {
    team.check_root(operation, options.root);
    check_block(operation, options.block);
    if (is_root) {
      check_matrix_shape(operation, whole.shape());
      check_sendable(view_of(whole));
    }
    return message(name_of(element_type_of<T>()), described(grid, options.block), " from rank ",
                   options.root);
  });
  return or_end_job(operation, [&] {
    const Shape shape = team.gather(whole.shape())[to_size(options.root)];
    const auto part_of = [&](int rank) {
      auto part = allocate<Plain<T>>(operation, state.shape_at(rank, shape, options.block),
                                     whole.backend());
      if (is_root)
        for_each_tiling(grid, options.block, rank, whole, part,
                        [](const auto& from, const auto& to) { to.copy_from(from); });
      return part;
    };
    for (int rank = 0; is_root && rank < team.size(); ++rank) {
      if (rank == options.root) continue;
      const auto part = part_of(rank);
      stream(team, part, bytes_in(view_of(part)), false, [&](std::byte* data, Range chunk) {
        MPI_Send(data, static_cast<int>(chunk.size()), MPI_BYTE, rank, 0, team.handle());
      });
    }
    const auto own = part_of(team.rank());
    if (!is_root)
      stream(team, own, {}, true, [&](std::byte* data, Range chunk) {
        MPI_Recv(data, static_cast<int>(chunk.size()), MPI_BYTE, options.root, 0, team.handle(),
                 MPI_STATUS_IGNORE);
      });
    return Matrix<Plain<T>, Backend>(own, shape, grid, options.block);
  });
}

/// Gives the whole matrix to every rank.
template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> collect(const Matrix<T, Backend>& x) {
  using namespace detail;
  constexpr const char* operation = "collect";
  state_of(x.grid()).team->agree(operation, [&] {
    ranks::check_sendable(view_of(x.local()));
    return ranks::check_matrix(operation, "the matrix", x);
  });
  return ranks::or_end_job(operation, [&] {
    auto out = allocate<Plain<T>>(operation, x.shape(), x.local().backend());
    ranks::collect_parts(operation, out, x);
    return out;
  });
}

template <class Out, class T, class Backend>
void collect_into(const Tensor<Out, Backend>& out, const Matrix<T, Backend>& x) {
  using namespace detail;
  constexpr const char* operation = "collect_into";
  if constexpr (writable<Out>() && one_element_type<Out, T>()) {
    state_of(x.grid()).team->agree(operation, [&] {
      check_result_shape(operation, view_of(out), x.shape());
      check_output(operation, view_of(out));
      check_input(operation, view_of(out), "the local part", view_of(x.local()));
      ranks::check_sendable(view_of(x.local()));
      return ranks::check_matrix(operation, "the matrix", x);
    });
    ranks::or_end_job(operation, [&] { ranks::collect_parts(operation, out, x); });
  }
}

}  // namespace mpi
}  // namespace quoin

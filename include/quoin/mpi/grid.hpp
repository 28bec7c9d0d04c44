// Grid: the ranks of a communicator, in rows and columns, and the blocks that each one holds.
#pragma once

#include "quoin/mpi/team.hpp"

namespace quoin {
namespace detail::ranks {

/// `count` runs of `width` places along an axis, `pitch` apart.
struct Runs {
  Index first;
  Index count;
  Index width;
  Index pitch;

  Index size() const { return count * width; }
};

/// A view in which `axis` has become two: the run, and the place in it. There is at least one run.
template <class T, class Backend>
Tensor<T, Backend> runs_of(const Tensor<T, Backend>& x, int axis, const Runs& runs) {
  Layout layout{{}, {}, x.offset() + runs.first * x.strides()[axis]};
  for (int i = 0; i < x.rank(); ++i) {
    const Index stride = x.strides()[i];
    if (i == axis) layout.add_axis(runs.count, runs.count > 1 ? runs.pitch * stride : stride);
    layout.add_axis(i == axis ? runs.width : x.shape()[i], stride);
  }
  return Access::with_layout(x, layout);
}

/// An axis whose blocks are dealt to `owners` in turn, from owner 0.
struct Dealt {
  Index extent;
  Index block;
  Index owners;

  /// An owner's whole blocks, and then the short last one if it has that.
  std::vector<Runs> runs_of(Index owner) const {
    const Index whole = extent / block;
    std::vector<Runs> runs;
    if (whole > owner)
      runs.push_back({owner * block, ceil_div(whole - owner, owners), block, owners * block});
    if (whole % owners == owner && extent % block != 0)
      runs.push_back({whole * block, 1, extent % block, block});
    return runs;
  }

  Index extent_of(Index owner) const {
    Index total = 0;
    for (const Runs& runs : runs_of(owner)) total += runs.size();
    return total;
  }

  int owner_of(Index place) const { return static_cast<int>(place / block % owners); }

  /// Where runs that have one owner lie in its part.
  Runs local(const Runs& runs) const {
    return {runs.first / block / owners * block + runs.first % block, runs.count, runs.width,
            runs.pitch / owners};
  }
};

inline void check_block(const char* operation, Index block) {
  if (block < 1 || block > std::numeric_limits<int>::max())
    refuse(operation, "the block is ", block, ", but must be from 1 to 2^31 - 1");
}

inline void check_matrix_shape(const char* operation, const Shape& shape) {
  check_extents(operation, shape);
  if (shape.rank() != 2) refuse(operation, "a matrix has two axes, but the shape is ", shape);
}

struct GridState {
  std::shared_ptr<Team> team;
  Communicator row;  ///< The ranks of this rank's row, by column.
  Communicator column;

  /// Of any rank's part.
  Shape shape_at(int rank, const Shape& whole, Index block) const {
    return {Dealt{whole[0], block, column.size()}.extent_of(rank / row.size()),
            Dealt{whole[1], block, row.size()}.extent_of(rank % row.size())};
  }
};

}  // namespace detail::ranks

namespace mpi {

/// A cheap handle. Rank r is in row r / columns and column r % columns, as in BLACS's "Row" order.
class Grid {
 public:
  /// Collective. Every rank has a place, so rows * columns is the size of `comm`.
  Grid(MPI_Comm comm, std::int64_t rows, std::int64_t columns) {
    using namespace detail;
    const auto team = ranks::Team::of("Grid", comm);
    team->agree("Grid", [&] {
      if (rows < 1 || team->size() % rows != 0 || columns != team->size() / rows)
        refuse("Grid", rows, " by ", columns, " is no grid of ", team->size(), " ranks");
      return message(rows, " by ", columns);
    });
    const int width = static_cast<int>(columns);
    state_.reset(new ranks::GridState{team, team->split(team->rank() / width),
                                      team->split(team->rank() % width)});
  }

  // Declared so that a move copies, and no handle is ever empty.
  Grid(const Grid&) = default;
  Grid& operator=(const Grid&) = default;
  ~Grid() = default;

  int rows() const { return state_->column.size(); }
  int columns() const { return state_->row.size(); }
  /// This rank's.
  int row() const { return state_->column.rank(); }
  int column() const { return state_->row.rank(); }

  /// Of this rank's part of a matrix: ScaLAPACK's numroc, for each axis.
  Shape local_shape(const Shape& whole, std::int64_t block = 256) const {
    detail::ranks::check_matrix_shape("local_shape", whole);
    detail::ranks::check_block("local_shape", block);
    return state_->shape_at(state_->team->rank(), whole, block);
  }

 private:
  friend const detail::ranks::GridState& state_of(const Grid& grid) { return *grid.state_; }

  std::shared_ptr<const detail::ranks::GridState> state_;
};

}  // namespace mpi
}  // namespace quoin

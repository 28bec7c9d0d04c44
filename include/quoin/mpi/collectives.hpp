// all_reduce, broadcast and all_gather, of any view on any backend.
#pragma once

#include "quoin/mpi/stream.hpp"

namespace quoin {
namespace detail::ranks {

/// Returns its name.
inline const char* check_reduction(const char* operation, Reduction reduction, ElementType type) {
  constexpr const char* names[] = {"sum", "mean", "prod", "max", "min"};
  if (reduction < Reduction::sum || reduction > Reduction::min)
    refuse(operation, "there is no Reduction ", static_cast<int>(reduction));
  const char* const name = names[static_cast<int>(reduction)];
  const bool orders = reduction >= Reduction::max;
  if (type == ElementType::boolean ? !orders
      : is_complex(type)           ? orders
                                   : !is_real(type) && reduction == Reduction::mean)
    refuse(operation, name_of(type), " elements have no ", name, " of their own type");
  return name;
}

/// Folds the rows of `terms` in order, and may overwrite the first. MPI's own operations would
/// leave the order, and a NaN in a maximum, to the library, and would need 16-bit types sent as
/// float.
template <class T>
QUOIN_NOINLINE void fold_rows(const Tensor<T>& out, const Tensor<T>& terms, Reduction reduction) {
  using Sum = std::conditional_t<Narrow<T>, float, T>;
  const Index rows = terms.shape()[0];
  const Tensor<Sum> total = terms.select(0, 0).template as<Sum>();
  for (Index row = 1; row < rows; ++row) {
    const Tensor<Sum> term = terms.select(0, row).template as<Sum>();
    if constexpr (OneOf<T, bool>) {
      reduction == Reduction::max ? total |= term : total &= term;
    } else if (reduction < Reduction::max) {
      reduction == Reduction::prod ? total *= term : total += term;
    } else if constexpr (!Complex<T>) {
      reduction == Reduction::max ? maximum_into(total, total, term)
                                  : minimum_into(total, total, term);
    }
  }
  if constexpr (Real<T> || Complex<T>) {
    if (reduction == Reduction::mean) total /= static_cast<double>(rows);
  }
  apply_into<Copy>("all_reduce", {}, out, total);
}

/// Each rank folds a part and passes it on, so it sends under twice the chunk however many there
/// are. For a short chunk a round costs more than the bytes, and each rank folds all of it.
template <class T>
void reduce_chunk(const Team& team, std::byte* data, Index bytes, Reduction reduction) {
  constexpr Index item = sizeof(T);
  constexpr Index most_gathered = Index{64} << 10;
  const Index count = bytes / item;
  const Index ranks = team.size();
  const Tensor<T> chunk = borrow(reinterpret_cast<T*>(data), {count}, team.host);
  if (bytes * ranks <= most_gathered) {
    const Tensor<T> terms = allocate<T>("all_reduce", {ranks, count}, team.host);
    MPI_Allgather(data, static_cast<int>(bytes), MPI_BYTE, terms.data(), static_cast<int>(bytes),
                  MPI_BYTE, team.handle());
    return fold_rows(chunk, terms, reduction);
  }
  const auto part_of = [&](Index rank) {
    return Range{count * rank / ranks, count * (rank + 1) / ranks};
  };
  const Range own = part_of(team.rank());
  Parts parts;
  Parts rows;
  for (Index rank = 0; rank < ranks; ++rank) {
    parts.add(part_of(rank).begin * item, part_of(rank).size() * item);
    rows.add(rank * own.size() * item, own.size() * item);
  }
  const Tensor<T> terms = allocate<T>("all_reduce", {ranks, own.size()}, team.host);
  MPI_Alltoallv(data, parts.counts.data(), parts.places.data(), MPI_BYTE, terms.data(),
                rows.counts.data(), rows.places.data(), MPI_BYTE, team.handle());
  fold_rows(chunk.slice(0, own.begin, own.end), terms, reduction);
  parts.gather_in_place(team, data);
}

}  // namespace detail::ranks

namespace mpi {

/// In place. The terms are taken in the order of the ranks, and every rank gets the same bits.
template <class T, class Backend>
void all_reduce(const Tensor<T, Backend>& x, MPI_Comm comm, Reduction reduction = Reduction::sum) {
  using namespace detail;
  using namespace ranks;
  constexpr const char* operation = "all_reduce";
  if constexpr (writable<T>()) {
    const auto team = Team::of(operation, comm);
    const View view = view_of(x);
    team->agree(operation, [&] {
      const char* const name = check_reduction(operation, reduction, view.type);
      check_output(operation, view);
      check_sendable(view);
      return message(described(view.type, x.shape()), " to its ", name);
    });
    or_end_job(operation, [&] {
      const auto dense = x.contiguous();
      stream(*team, dense, bytes_in(view), true, [&](std::byte* data, Range chunk) {
        reduce_chunk<T>(*team, data, chunk.size(), reduction);
      });
      x.copy_from(dense);
    });
  }
}

template <class T, class Backend>
void all_reduce(const Tensor<T, Backend>& x, Reduction reduction, MPI_Comm comm) {
  all_reduce(x, comm, reduction);
}

/// In place: every rank's `x`, which has the root's shape, takes the root's elements.
template <class T, class Backend>
void broadcast(const Tensor<T, Backend>& x, int root, MPI_Comm comm) {
  using namespace detail;
  using namespace ranks;
  constexpr const char* operation = "broadcast";
  if constexpr (writable<T>()) {
    const auto team = Team::of(operation, comm);
    const View view = view_of(x);
    const bool is_root = team->rank() == root;
    team->agree(operation, [&] {
      team->check_root(operation, root);
      is_root ? check_sendable(view) : check_output(operation, view);
      return message(described(view.type, x.shape()), " from rank ", root);
    });
    or_end_job(operation, [&] {
      if (is_root || view.layout.is_contiguous()) return share_from(root, *team, x.contiguous());
      const auto dense = allocate<T>(operation, x.shape(), x.backend());
      share_from(root, *team, dense);
      x.copy_from(dense);
    });
  }
}

}  // namespace mpi

namespace detail::ranks {

/// One call's parts of an all_gather.
template <class T, class Backend>
class Gathering {
 public:
  Gathering(const char* operation, const Tensor<const T, Backend>& own, Index axis, MPI_Comm comm)
      : operation_(operation), team_(Team::of(operation, comm)), own_(own), shape_(own.shape()) {
    team_->agree(operation, [&] {
      axis_ = resolve_axis(operation, axis, own.rank());
      check_sendable(view_of(own));
      std::string words = message(name_of(element_type_of<T>()), " [");
      for (int i = 0; i < own.rank(); ++i)
        words += message(i == 0 ? "" : ", ", i == axis_ ? "any" : std::to_string(shape_[i]));
      return words + "]";
    });
    extents_ = team_->gather(shape_[axis_]);
    shape_[axis_] = 0;
    for (const Index extent : extents_) {
      shape_[axis_] += extent;
      check_extents(operation, shape_);
    }
  }

  const Shape& shape() const { return shape_; }
  const Team& team() const { return *team_; }

  /// The parts travel end to end. Along the first axis, that is how they lie in the result.
  void run(const Tensor<T, Backend>& out) const {
    const Index size = out.size();
    if (size == 0) return;
    const bool is_direct =
        view_of(out).layout.is_contiguous() &&
        std::all_of(shape_.begin(), shape_.begin() + axis_, [](Index each) { return each == 1; });
    const auto flat =
        is_direct ? out.reshape({size}) : allocate<T>(operation_, {size}, out.backend());
    std::vector<Tensor<T, Backend>> parts;
    std::vector<Range> owned;
    Index end = 0;
    for (const Index extent : extents_) {
      Shape shape = shape_;
      shape[axis_] = extent;
      const Index begin = std::exchange(end, end + size / shape_[axis_] * extent);
      parts.push_back(flat.slice(0, begin, end).reshape(shape));
      owned.push_back({begin * Index{sizeof(T)}, end * Index{sizeof(T)}});
    }
    parts[to_size(team_->rank())].copy_from(own_);
    share(*team_, flat, owned);
    if (!is_direct) concat_into(out, parts, axis_);
  }

 private:
  const char* operation_;
  std::shared_ptr<Team> team_;
  Tensor<const T, Backend> own_;
  Shape shape_;
  int axis_ = 0;
  std::vector<Index> extents_;
};

}  // namespace detail::ranks

namespace mpi {

/// The concat of every rank's `x`, in the order of the ranks. Their extents on `axis` may differ.
template <class T, class Backend>
Tensor<detail::Plain<T>, Backend> all_gather(const Tensor<T, Backend>& x, std::int64_t axis,
                                             MPI_Comm comm) {
  using namespace detail;
  constexpr const char* operation = "all_gather";
  const ranks::Gathering<Plain<T>, Backend> gathering(operation, x, axis, comm);
  return ranks::or_end_job(operation, [&] {
    auto out = allocate<Plain<T>>(operation, gathering.shape(), x.backend());
    gathering.run(out);
    return out;
  });
}

/// `x` may lie in `out`.
template <class Out, class T, class Backend>
void all_gather_into(const Tensor<Out, Backend>& out, const Tensor<T, Backend>& x,
                     std::int64_t axis, MPI_Comm comm) {
  using namespace detail;
  constexpr const char* operation = "all_gather_into";
  if constexpr (writable<Out>() && one_element_type<Out, T>()) {
    const ranks::Gathering<Out, Backend> gathering(operation, x, axis, comm);
    gathering.team().agree(operation, [&] {
      check_result_shape(operation, view_of(out), gathering.shape());
      check_output(operation, view_of(out));
      return message(out.shape());
    });
    ranks::or_end_job(operation, [&] { gathering.run(out); });
  }
}

}  // namespace mpi
}  // namespace quoin

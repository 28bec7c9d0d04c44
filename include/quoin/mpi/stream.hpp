// Passes a contiguous tensor to MPI in chunks, whose sizes fit an int. On a device, the next chunk
// is being fetched and the last one delivered while this one's message travels.
#pragma once

#include "quoin/mpi/team.hpp"

namespace quoin::detail::ranks {

/// A multiple of every element's size.
inline constexpr Index chunk_bytes = Index{2} << 20;

inline Range bytes_in(const View& dense) { return {0, dense.layout.size() * bytes_of(dense.type)}; }

/// Sends from, or receives into, the host's copy of a chunk.
using Exchange = FunctionRef<void(std::byte* data, Range chunk)>;

/// One each to fetch into, to exchange, and to deliver from. All are null on the host.
using Stages = std::array<Stage*, 3>;

QUOIN_NOINLINE inline void stream(const Stages& stages, const View& dense, Range sent,
                                  bool receives, Exchange exchange) {
  const Range all = bytes_in(dense);
  const Index count = ceil_div(all.end, chunk_bytes);
  const auto chunk = [&](Index i) {
    return Range{i * chunk_bytes, (i + 1) * chunk_bytes}.within(all);
  };
  if (dense.device == nullptr) {
    for (Index i = 0; i < count; ++i) exchange(host_bytes(dense) + chunk(i).begin, chunk(i));
    return;
  }
  const auto stage = [&](Index i) -> Stage& { return *stages[to_size(i) % stages.size()]; };
  const auto fetch = [&](Index i) {
    if (const Range own = sent.within(chunk(i)); own.size() > 0)
      stage(i).fetch(dense, own, own.begin - chunk(i).begin);
  };
  fetch(0);
  for (Index i = 0; i < count; ++i) {
    fetch(i + 1);
    stage(i).wait();
    exchange(stage(i).data(), chunk(i));
    if (receives) stage(i).deliver(dense, chunk(i));
  }
}

/// `exchange` finds the bytes `sent` in place. If this rank `receives`, the tensor then takes what
/// it leaves in each chunk.
template <class T, class Backend>
void stream(Team& team, const Tensor<T, Backend>& dense, Range sent, bool receives,
            Exchange exchange) {
  if (dense.size() == 0 || team.size() == 1) return;
  Stages stages{};
  for (std::size_t i = 0; i < stages.size(); ++i)
    stages[i] = team.stage(dense.backend(), i, chunk_bytes);
  stream(stages, view_of(dense), sent, receives, exchange);
}

/// Each rank's part of a chunk, as MPI's vector collectives take them.
struct Parts {
  std::vector<int> counts = {};
  std::vector<int> places = {};

  void add(Index place, Index count) {
    places.push_back(static_cast<int>(place));
    counts.push_back(static_cast<int>(count));
  }

  /// Every rank gets the others' parts.
  void gather_in_place(const Team& team, std::byte* data) const {
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, data, counts.data(), places.data(), MPI_BYTE,
                   team.handle());
  }
};

/// Gives every rank the whole of `dense`, of which rank r has the bytes `owned[r]`.
template <class T, class Backend>
void share(Team& team, const Tensor<T, Backend>& dense, const std::vector<Range>& owned) {
  const Range own = owned[to_size(team.rank())];
  stream(team, dense, own, own.size() < bytes_in(view_of(dense)).size(),
         [&](std::byte* data, Range chunk) {
           Parts parts;
           for (int rank = 0; rank < team.size(); ++rank) {
             const Range part = owned[to_size(rank)].within(chunk);
             if (part.size() == chunk.size()) {
               MPI_Bcast(data, static_cast<int>(part.size()), MPI_BYTE, rank, team.handle());
               return;
             }
             parts.add(part.begin - chunk.begin, part.size());
           }
           parts.gather_in_place(team, data);
         });
}

template <class T, class Backend>
void share_from(int root, Team& team, const Tensor<T, Backend>& dense) {
  std::vector<Range> owned(to_size(team.size()));
  owned[to_size(root)] = bytes_in(view_of(dense));
  share(team, dense, owned);
}

}  // namespace quoin::detail::ranks

// The panels of SUMMA: which part of k each one covers, and how it travels.
#pragma once

#include <numeric>

#include "quoin/mpi/grid.hpp"

namespace quoin::detail::ranks {

/// Cuts k into panels, each of which lies in one column of the grid for `a`, and one row for b. A
/// product may take k in any order, so a panel joins small blocks that have the same two owners.
inline std::vector<Runs> plan_panels(Index k, Index block, Index rows, Index columns) {
  const Index depth = std::clamp<Index>(block, 256, 1024);
  const Index cycle = std::lcm(rows, columns);
  const Index joined = std::max<Index>(depth / block, 1);
  const Index whole = k / block;
  std::vector<Runs> panels;
  const auto add = [&](Index first_block, Index count, Index width) {
    for (Index at = 0; at < width; at += depth)
      panels.push_back(
          {first_block * block + at, count, std::min(depth, width - at), cycle * block});
  };
  for (Index start = 0; start < whole; start += joined * cycle) {
    for (Index first = start; first < std::min(start + cycle, whole); ++first)
      add(first, std::min(joined, ceil_div(whole - first, cycle)), block);
  }
  add(whole, 1, k % block);
  return panels;
}

/// Broadcasts one operand's panels along a row or a column of the grid, through a ring of buffers.
/// Each panel is packed, sent and received, in that order.
template <class T, class Backend>
class PanelRing {
 public:
  /// The one being multiplied, and two on their way. MPI may move a message only while it is being
  /// called, so a broadcast that is passed on needs more than one step.
  static constexpr std::size_t length = 3;

  /// `axis` is that of k in `local`, and `line` has the ranks that k is dealt to.
  PanelRing(Team& team, const Communicator& line, const Tensor<const T, Backend>& local, int axis,
            Index block, const std::vector<Runs>& panels)
      : line_(line), local_(local), axis_(axis), k_{0, block, line.size()}, panels_(panels) {
    Index depth = 0;
    for (const Runs& panel : panels) depth = std::max(depth, panel.size());
    const Index size = depth * local.shape()[1 - axis];
    travels_ = line.size() > 1 && size > 0;
    // On the host one block holds them all, so that it gets huge pages. On a device, two queues may
    // not work on one buffer at once.
    const std::size_t count = std::min(length, panels.size());
    const bool is_on_host = view_of(local).device == nullptr;
    const auto all =
        allocate<T>("gemm", {is_on_host ? count : 0, round_up(size, 64)}, local.backend());
    for (std::size_t i = 0; i < count; ++i) {
      slots_[i].buffer = is_on_host ? all.select(0, static_cast<Index>(i))
                                    : allocate<T>("gemm", {size}, local.backend());
      if (travels_)
        slots_[i].stage =
            team.stage(local.backend(), to_size(axis) * length + i, size * Index{sizeof(T)});
    }
  }

  /// Claims the panel's buffer, once the product that last used it has been queued.
  void pack(std::size_t step) {
    Stage* const stage = slot(step).stage;
    const Runs& runs = panels_[step];
    const auto own = panel(step);
    if (owns(step) && own.size() > 0)
      runs_of(own, axis_, {0, runs.count, runs.width, runs.width})
          .copy_from(runs_of(local_, axis_, k_.local(runs)));
    if (stage == nullptr) return;
    stage->branch();
    if (owns(step)) stage->fetch(view_of(own), bytes_of_panel(step), 0);
  }

  /// Whether the host's side of the buffer is ready for `send`.
  bool can_send(std::size_t step) {
    return slot(step).stage == nullptr || slot(step).stage->is_idle();
  }

  void send(std::size_t step) {
    if (!travels_) return;
    constexpr Index longest_message = Index{1} << 30;
    Slot& own = slot(step);
    std::byte* const data =
        own.stage != nullptr ? own.stage->data() : host_bytes(view_of(own.buffer));
    const Index bytes = bytes_of_panel(step).size();
    for (Index at = 0; at < bytes; at += longest_message)
      MPI_Ibcast(data + at, static_cast<int>(std::min(longest_message, bytes - at)), MPI_BYTE,
                 owner(step), line_.handle(), &own.messages.emplace_back());
  }

  /// Lets MPI move the messages that are under way.
  void poll() {
    for (Slot& each : slots_) {
      int are_done = 0;
      MPI_Testall(static_cast<int>(each.messages.size()), each.messages.data(), &are_done,
                  MPI_STATUSES_IGNORE);
    }
  }

  /// The panel, ready for a product. Its owner waits too: some transports move bytes only while
  /// both ends are in MPI, and the others would then wait for as long as its product takes.
  Tensor<T, Backend> receive(std::size_t step) {
    Slot& own = slot(step);
    MPI_Waitall(static_cast<int>(own.messages.size()), own.messages.data(), MPI_STATUSES_IGNORE);
    own.messages.clear();
    auto whole = panel(step);
    if (own.stage != nullptr && !owns(step))
      own.stage->deliver(view_of(whole), bytes_of_panel(step));
    return whole;
  }

 private:
  struct Slot {
    Tensor<T, Backend> buffer;
    Stage* stage = nullptr;
    std::vector<MPI_Request> messages;
  };

  Slot& slot(std::size_t step) { return slots_[step % length]; }
  int owner(std::size_t step) const { return k_.owner_of(panels_[step].first); }
  bool owns(std::size_t step) const { return owner(step) == line_.rank(); }

  Range bytes_of_panel(std::size_t step) const {
    return {0, panels_[step].size() * local_.shape()[1 - axis_] * Index{sizeof(T)}};
  }

  Tensor<T, Backend> panel(std::size_t step) {
    Shape shape = local_.shape();
    shape[axis_] = panels_[step].size();
    return slot(step).buffer.slice(0, 0, shape[0] * shape[1]).reshape(shape);
  }

  const Communicator& line_;
  Tensor<const T, Backend> local_;
  int axis_;
  Dealt k_;
  const std::vector<Runs>& panels_;
  bool travels_ = false;
  std::array<Slot, length> slots_;
};

}  // namespace quoin::detail::ranks

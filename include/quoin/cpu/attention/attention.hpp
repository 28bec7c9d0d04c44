// attention on the CPU: how its rows, or its keys, are shared among threads.
#pragma once

#include "quoin/cpu/attention/task.hpp"

namespace quoin::detail::cpu {

/// Into how many parts to cut the keys of a few rows, so that every thread has as much to read.
inline Index key_parts_for(const AttentionProblem& p, Index sets, Index threads) {
  constexpr Index least_keys = 128, most_parts = 256;
  const Index keys = p.visible_keys(p.queries - 1) - p.first_key(0);
  if (sets >= 4 * threads) return 1;
  return std::min(
      {threads / gcd(sets, threads), ceil_div(4 * threads, sets), keys / least_keys, most_parts});
}

/// The task that is last to finish a set's part of the keys merges them all.
template <class T>
void run_by_keys(Context& context, const AttentionProblem& p, int threads, Index parts) {
  const Index shared_heads = p.heads / p.group, sets = p.batch * shared_heads;
  const Share rows(p.queries * p.group);
  const Index size = AttentionTask<T>::state_size(p, rows.size());
  const std::unique_ptr<Wide<T>[]> states(new Wide<T>[to_size(sets * parts * size)]);
  std::vector<std::atomic<Index>> finished(to_size(sets));
  context.pool.run(threads, sets * parts, [&](Index task) {
    const Index set = task / parts;
    AttentionTask<T> own(context.path, p, set / shared_heads, set % shared_heads, rows, parts,
                         task % parts);
    own.sum();
    own.save(states.get() + task * size);
    if (++finished[to_size(set)] < parts) return;
    own.merge(states.get() + set * parts * size, parts);
    own.store();
  });
}

template <class T>
void run(Context& context, const AttentionProblem& p, Types<T> /*types*/) {
  using Task = AttentionTask<T>;
  const Index shared_heads = p.heads / p.group;
  const Index sets = p.batch * shared_heads;
  const Index rows = p.queries * p.group;
  const double work = static_cast<double>(sets * (rows + 8)) *
                      static_cast<double>(p.keys * (p.depth + p.value_depth));
  const int threads =
      static_cast<int>(std::clamp<double>(work / min_work_per_thread, 1, context.pool.size()));
  const Index key_parts = rows <= Task::max_thin_rows ? key_parts_for(p, sets, threads) : 1;
  if (key_parts > 1) return run_by_keys<T>(context, p, threads, key_parts);
  // Long runs of rows get spare tasks, since a causal mask makes the later ones cost more.
  const Index wanted = ceil_div((rows >= 128 && threads > 1 ? 3 : 1) * threads, sets);
  const Index parts = std::max(ceil_div(rows, Task::max_rows), std::min(wanted, rows));
  context.pool.run(threads, sets * parts, [&](Index task) {
    const Index set = task / parts;
    const Index order = task % parts;
    const Index part = order % 2 == 0 ? parts - 1 - order / 2 : order / 2;
    Task own(context.path, p, set / shared_heads, set % shared_heads, {rows, parts, part}, 1, 0);
    own.sum();
    own.store();
  });
}

}  // namespace quoin::detail::cpu

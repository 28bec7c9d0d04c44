// One task of attention, on the GEMM kernels. Scores exist for one block of keys at a time.
#pragma once

#include "quoin/cpu/gemm/amx.hpp"

namespace quoin::detail::cpu {

/// Some rows that share their keys and values. Rows count through a group's heads for each query.
template <class T>
class AttentionTask {
 public:
  static constexpr Index max_rows = 192;
  static constexpr Index max_thin_rows = 4;

  /// Of the keys that its rows can see, it takes one of `key_parts`.
  AttentionTask(Path path, const AttentionProblem& problem, Index batch, Index shared_head,
                Share rows, Index key_parts, Index key_part)
      : path_(path),
        p_(problem),
        batch_(batch),
        shared_head_(shared_head),
        first_(rows.begin),
        rows_(rows.size()),
        columns_(tile_shape<R>(path).columns),
        is_thin_(rows_ <= max_thin_rows && p_.k.at.column == 1 && p_.v.at.column == 1),
        is_paired_(OneOf<T, bfloat16> && rows_ >= 16 && multiplies_pairs(path)),
        block_(is_thin_ || is_paired_ ? 512 : 256),
        first_key_(p_.first_key(first_ / p_.group)),
        keys_(p_.visible_keys((rows.end - 1) / p_.group)),
        q_{nullptr, padded_row<R>(p_.depth), 1},
        sums_{nullptr, padded_row<R>(p_.value_depth), 1},
        scores_{nullptr, padded_row<R>(block_), 1} {
    if (key_parts > 1) {
      const Share keys(keys_ - first_key_, key_parts, key_part, 16);
      keys_ = first_key_ + keys.end;
      first_key_ += keys.begin;
    }
    const Index panels = is_paired_ ? rows_ * scores_.row_stride
                         : is_thin_
                             ? 0
                             : block_ * round_up(std::max(p_.depth, p_.value_depth), columns_);
    q_.data = scratch<R>(rows_ * (q_.row_stride + sums_.row_stride + scores_.row_stride) + panels,
                         Scope::call);
    for (Index r = 0; r < rows_; ++r) queries_[r] = (first_ + r) / p_.group;
    sums_.data = q_.row(rows_).data;
    scores_.data = sums_.row(rows_).data;
    panels_ = scores_.row(rows_).data;
  }

  /// A hidden key has a weight of 0, which still passes on a NaN. That is rare, so only a task that
  /// ends with one is done again, and carefully.
  void sum() {
    for (Index r = 0; r < rows_; ++r) {
      const Grid<const T> query = row_of<const T>(p_.q, r);
      if (!is_paired_)
        QUOIN_CPU_KERNEL(path_, copy_grid<R, T>)(q_.row(r).data, 0, query, 1, p_.depth);
      for (Index j = 0; is_paired_ && j < p_.depth; ++j)
        store_bits(&narrow(q_).row(r)[j], query.row(0)[j]);
    }
    if (!is_paired_)
      finish(q_, rows_, p_.depth, {.wide_out = q_, .alpha = static_cast<R>(p_.scale)});
    sum_values(false);
    const bool may_hide =
        p_.mask_kind != MaskKind::none || p_.has_window() || p_.visible_keys(query_of(0)) < keys_;
    if (may_hide && !is_finite(QUOIN_CPU_KERNEL(path_, largest_of<R>)({sums_.data, 1},
                                                                      rows_ * sums_.row_stride, 1)))
      sum_values(true);
  }

  /// For each row: its sums, the total of its weights, and its largest score.
  static Index state_size(const AttentionProblem& p, Index rows) {
    return rows * (p.value_depth + 2);
  }

  void save(Wide<T>* state) const {
    for (Index r = 0; r < rows_; ++r) {
      state = std::copy_n(sums_.row(r).data, p_.value_depth, state);
      *state++ = running_[r].total;
      *state++ = running_[r].largest;
    }
  }

  /// Takes on what was saved for each part of the keys, in their order.
  void merge(const Wide<T>* states, Index parts) {
    const Index depth = p_.value_depth;
    for (Index r = 0; r < rows_; ++r) {
      const Grid<const R> saved{states + state_size(p_, r), state_size(p_, rows_), 1};
      RunningSoftmax<R>& all = running_[r] = {};
      for (Index i = 0; i < parts; ++i)
        all.largest = std::max(all.largest, saved.row(i)[depth + 1]);
      R* const factors = scores_.data;
      for (Index i = 0; i < parts; ++i) {
        const R total = saved.row(i)[depth];
        factors[i] = total == 0 ? 0 : std::exp(saved.row(i)[depth + 1] - all.largest);
        all.total += factors[i] * total;
      }
      std::fill_n(sums_.row(r).data, depth, R{0});
      QUOIN_CPU_KERNEL(path_, add_product_by_rows<R>)
      (sums_.from(r, 0), scores_, saved, 1, depth, parts);
    }
  }

  void store() {
    for (Index r = 0; r < rows_; ++r) {
      const R total = running_[r].total;
      if (total == 0) std::fill_n(sums_.row(r).data, p_.value_depth, R{0});
      Epilogue<T> result{.alpha = total == 0 ? 0 : 1 / total};
      if constexpr (Narrow<T>) {
        result.out = row_of<T>(p_.out, r);
      } else {
        result.wide_out = row_of<T>(p_.out, r);
      }
      finish(sums_.from(r, 0), 1, p_.value_depth, result);
    }
  }

 private:
  using R = Wide<T>;

  Index query_of(Index r) const { return queries_[r]; }

  template <class U>
  Grid<U> head_of(const HeadOperand& x, Index head) const {
    return {static_cast<U*>(x.memory) + x.at.offset + batch_ * x.at.batch + head * x.at.head,
            x.at.row, x.at.column};
  }

  Grid<const T> shared(const HeadOperand& x) const { return head_of<const T>(x, shared_head_); }

  template <class U>
  Grid<U> row_of(const HeadOperand& x, Index r) const {
    return head_of<U>(x, shared_head_ * p_.group + first_ + r - query_of(r) * p_.group)
        .from(query_of(r), 0);
  }

  /// The same memory, for elements that are not widened.
  static Grid<T> narrow(Grid<R> wide) {
    return {reinterpret_cast<T*>(wide.data), wide.row_stride * Index{sizeof(R)} / Index{sizeof(T)},
            1};
  }

  void finish(Grid<const R> sums, Index m, Index n, const Epilogue<T>& epilogue) const {
    QUOIN_CPU_KERNEL(path_, finish_rows<T>)(sums, m, n, epilogue);
  }

  /// So that a long sum does not drift, each segment's is moved to totals in double.
  QUOIN_NOINLINE void sum_values(bool is_careful) {
    const Index segment = is_thin_ ? 512 : 2048;
    const Index pitch = state_size(p_, 1);
    const Index totals_size = keys_ - first_key_ > segment ? rows_ * pitch : 0;
    double* const totals =
        scratch<double>(totals_size + (is_careful ? block_ * p_.value_depth : 0), Scope::totals);
    std::fill_n(totals, totals_size, 0.0);
    std::fill_n(sums_.data, rows_ * sums_.row_stride, R{0});
    std::fill_n(running_, rows_, RunningSoftmax<R>{});
    for (Index at = first_key_; at < keys_; at += block_) {
      const Index count = std::min(block_, keys_ - at);
      const bool is_last = at + count == keys_;
      add_block(at, at + count, is_careful ? reinterpret_cast<T*>(totals + totals_size) : nullptr);
      const bool ends_segment = is_last || (at + count - first_key_) % segment == 0;
      for (Index r = 0; totals_size > 0 && ends_segment && r < rows_; ++r)
        add_segment(r, totals + r * pitch, is_last);
    }
  }

  /// Leaves out the rows, and the keys at either end, that add nothing. `copy` is room for values,
  /// if the task is being careful.
  void add_block(Index begin, Index end, T* copy) {
    Share rows(rows_);
    while (rows.size() > 0 && p_.visible_keys(query_of(rows.begin)) <= begin) ++rows.begin;
    while (rows.size() > 0 && p_.first_key(query_of(rows.end - 1)) >= end) --rows.end;
    if (p_.mask_kind != MaskKind::none) {
      const auto is_unseen = [&](Index key) {
        // Rows that share one row of the mask need only one look.
        const bool is_shared = p_.mask.at.row == 0 && (p_.mask.at.head == 0 || p_.group == 1);
        for (Index r = rows.end - 1; r >= (is_shared ? rows.end - 1 : rows.begin); --r) {
          if (!is_masked(r, key)) return false;
        }
        return true;
      };
      while (rows.size() > 0 && begin < end && is_unseen(end - 1)) --end;
      while (rows.size() > 0 && begin < end && is_unseen(begin)) ++begin;
    }
    const Index count = end - begin;
    if (rows.size() == 0 || count == 0) return;
    multiply(scores_, q_, shared(p_.k).from(begin, 0).transposed(), rows, count, p_.depth, false);
    for (Index r = rows.begin; r < rows.end; ++r) weigh(r, begin, count, copy != nullptr);
    const Grid<const T> values =
        copy != nullptr ? finite_values(copy, begin, count) : shared(p_.v).from(begin, 0);
    multiply(sums_, scores_, values, rows, p_.value_depth, count, true);
  }

  void add_segment(Index r, double* totals, bool is_last) {
    const Index depth = p_.value_depth;
    RunningSoftmax<R>& running = running_[r];
    const double fade = totals[depth] == 0 ? 0 : std::exp(totals[depth + 1] - running.largest);
    for (Index j = 0; j <= depth; ++j) {
      R& sum = j < depth ? sums_.row(r).data[j] : running.total;
      totals[j] = totals[j] * fade + sum;
      sum = is_last ? static_cast<R>(totals[j]) : 0;
    }
    totals[depth + 1] = running.largest;
  }

  bool is_hidden(Index r, Index key) const {
    return key < p_.first_key(query_of(r)) || key >= p_.visible_keys(query_of(r)) ||
           is_masked(r, key);
  }

  bool is_masked(Index r, Index key) const {
    if (p_.mask_kind == MaskKind::boolean) return !row_of<const bool>(p_.mask, r).row(0)[key];
    return p_.mask_kind == MaskKind::additive &&
           R{row_of<const T>(p_.mask, r).row(0)[key]} == -infinite<R>();
  }

  /// Copies a block's values. Any that is not finite becomes 0, and goes straight to the rows that
  /// see it.
  QUOIN_COLD Grid<const T> finite_values(T* copy, Index at, Index count) {
    for (Index key = 0; key < count; ++key) {
      const Run<const T> from = shared(p_.v).row(at + key);
      T* const to = copy + key * p_.value_depth;
      bool is_whole = true;
      for (Index j = 0; j < p_.value_depth; ++j) {
        is_whole = is_whole && is_finite(from[j]);
        to[j] = is_finite(from[j]) ? from[j] : T{};
      }
      for (Index r = 0; !is_whole && r < rows_; ++r) {
        for (Index j = is_hidden(r, at + key) ? p_.value_depth : 0; j < p_.value_depth; ++j)
          sums_.row(r).data[j] += is_finite(from[j]) ? 0 : R{from[j]};
      }
    }
    return {copy, p_.value_depth, 1};
  }

  /// out = a @ b, or += if `adds`, which is so of the weights and the values.
  QUOIN_NOINLINE void multiply(Grid<R> out, Grid<R> a, Grid<const T> b, Share rows, Index n,
                               Index k, bool adds) const {
    const Index m = rows.size();
    out = out.from(rows.begin, 0);
    a = a.from(rows.begin, 0);
#if defined(QUOIN_AMX)
    if constexpr (OneOf<T, bfloat16>) {
      if (is_paired_ && k > 0) {
        const Grid<T> factors =
            adds ? Grid<T>{reinterpret_cast<T*>(panels_), padded_row<T>(k), 1} : narrow(a);
        if (adds) finish(a, m, k, {.out = factors});
        Epilogue<T> epilogue{
            .wide_out = out, .alpha = adds ? 1 : static_cast<R>(p_.scale), .beta = 1};
        if (adds) epilogue.wide_c = out;
        return amx::multiply<T>(path_, {m, n, k, factors, b, epilogue}, false, nullptr);
      }
    }
#endif
    if (is_thin_) {
      if (adds) return QUOIN_CPU_KERNEL(path_, add_product_by_rows<T>)(out, a, b, m, n, k);
      for (Index r = 0; r < m; ++r) std::fill_n(out.row(r).data, n, R{0});
      return QUOIN_CPU_KERNEL(path_, add_product_by_columns<T>)(out, a, b, m, n, k);
    }
    // A part of b at a time, which stays in the nearest cache while every row passes it.
    const Index part =
        std::max(small_operand_bytes * 3 / 4 / Index{sizeof(R)} / std::max<Index>(k, 1) / columns_,
                 Index{1}) *
        columns_;
    for (Index j = 0; j < n; j += part) {
      const Index width = std::min(part, n - j);
      QUOIN_CPU_KERNEL(path_, pack_panels<T>)(panels_, b.from(0, j), k, width);
      QUOIN_CPU_KERNEL(path_, multiply_tiles<R>)
      ({m, width, k, a, panels_, columns_, columns_ * k, out.data + j, out.row_stride,
        adds ? out.data + j : nullptr, out.row_stride, 1, 1, nullptr});
    }
  }

  void weigh(Index r, Index at, Index count, bool is_careful) {
    const R hidden = -infinite<R>();
    R* const scores = scores_.row(r).data;
    const Index seen = std::clamp<Index>(p_.visible_keys(query_of(r)) - at, 0, count);
    const Index padded = round_up(count, per_line<R>);
    if (p_.softcap != 0)
      QUOIN_CPU_KERNEL(path_, cap_scores<R>)(scores, seen, static_cast<R>(p_.softcap));
    if (p_.mask_kind == MaskKind::boolean) {
      const Run<const bool> mask = row_of<const bool>(p_.mask, r).row(0).from(at);
      const bool hides = mask.stride != 1 || std::memchr(mask.data, 0, to_size(seen)) != nullptr;
      for (Index j = 0; hides && j < seen; ++j) {
        const R choices[] = {hidden, scores[j]};  // a branch could not be foreseen
        scores[j] = choices[mask[j]];
      }
    } else if (p_.mask_kind == MaskKind::additive) {
      Epilogue<T> plus_mask{.wide_out = scores_.from(r, 0), .beta = 1};
      if constexpr (Narrow<T>) {
        plus_mask.c = row_of<const T>(p_.mask, r).from(0, at);
      } else {
        plus_mask.wide_c = row_of<const T>(p_.mask, r).from(0, at);
      }
      finish(scores_.from(r, 0), 1, seen, plus_mask);
      for (Index j = 0; is_careful && j < seen; ++j)
        scores[j] = is_hidden(r, at + j) ? hidden : scores[j];
    }
    std::fill_n(scores, std::clamp<Index>(p_.first_key(query_of(r)) - at, 0, seen), hidden);
    std::fill(scores + seen, scores + padded, hidden);
    QUOIN_CPU_KERNEL(path_, weigh_scores<R>)
    (scores, padded, running_[r], sums_.row(r).data, p_.value_depth);
  }

  Path path_;
  const AttentionProblem& p_;
  Index batch_;
  Index shared_head_;
  Index first_;
  Index rows_;
  Index columns_;
  bool is_thin_;
  bool is_paired_;  ///< Whether the products take bfloat16 as it is, and so the weights rounded to
                    ///< that.
  Index block_;
  Index first_key_;
  Index keys_;
  Grid<R> q_;
  Grid<R> sums_;
  Grid<R> scores_;
  R* panels_ = nullptr;
  Index queries_[max_rows];
  RunningSoftmax<R> running_[max_rows];
};

}  // namespace quoin::detail::cpu

// The operations on rows that are short, strided, or too few for the threads.
//
// A band of neighbouring rows is copied, some steps at a time, into a panel that has the same step
// of each row side by side. So a vector's lanes never need joining, whatever the layout. A narrow
// band's rows each take several of the panel's columns.
#pragma once

#include <numeric>

#include "quoin/cpu/ops/buffer_mover.hpp"

namespace quoin::detail::cpu {

/// How a problem is cut. Step s of a band's row j is at s * pitch + j in a panel.
struct Banding {
  Index width;
  Index pitch;
  Index period;  ///< The panel's columns: a multiple of the pitch, and whole vectors.
  Index steps;   ///< That a panel holds.
  Index parts;   ///< Of a band's steps, each for one thread.

  QUOIN_NOINLINE Banding(const RowProblem& p, int threads) {
    constexpr Index in_first_cache = 4096;
    constexpr Index in_second_cache = Index{1} << 18;
    const Index length = p.along.extent;
    const Index rows = p.rows.size();
    const Loop<2>::Offsets across = p.rows.innermost().strides;
    const auto lies_along = [&](std::size_t operand) {
      return magnitude(p.along.strides[operand]) <= magnitude(across[operand]);
    };
    const bool stays = p.writes_rows() && length * std::min<Index>(rows, 64) <= in_second_cache;
    width = std::min(rows, stays || lies_along(RowProblem::of_x)
                               ? std::clamp<Index>(in_first_cache / length / 16 * 16, 64, max_band)
                               : max_band);
    if (length >= 512 && lies_along(RowProblem::of_x) &&
        (!p.writes_rows() || lies_along(RowProblem::of_out)))
      width = 1;
    // A wider band would take a few elements from each of many places.
    if (const Index side_by_side = p.rows.innermost().extent;
        side_by_side < 32 && length * side_by_side >= in_first_cache / 2 &&
        !lies_along(RowProblem::of_x))
      width = side_by_side;
    const bool is_narrow = width < 32 && length >= 64;
    pitch = is_narrow ? width : (ceil_div(width, 16) | 1) * 16;
    period = std::lcm(pitch, Index{16});
    while (is_narrow && period < 64) period *= 2;
    const Index bands = ceil_div(rows, width);
    parts =
        threads == 1 || bands >= 2 * threads
            ? 1
            : std::min(ceil_div(2 * threads, bands), ceil_div(length * width, 4 * in_first_cache));
    // A part's passes are apart in time, so nothing would come of holding all its steps.
    const Index held = stays && parts == 1 ? length : ceil_div(4 * in_first_cache, pitch);
    steps = round_up(std::min(length, held), std::lcm(period / pitch, Index{16}));
  }
};

enum class Pass { pivot, total, write };

/// All that depends on the stored type, so that the rest is compiled only for float and double.
template <class R>
struct BandElements {
  Mover read;
  Mover write;
  void (*add_squares)(Path, SquareSum&, const void* row, Index stride, Index count);
  Standardizing<R> (*standardizing)(Path, const void* row, Index stride, Index count,
                                    double epsilon);
};

/// One thread's means of doing a pass over some steps of a band.
template <class R>
class BandWork {
 public:
  QUOIN_NOINLINE BandWork(const Context& context, const RowProblem& p, const Banding& banding,
                          const BandElements<R>& elements)
      : context_(context),
        p_(p),
        elements_(elements),
        cut_(banding),
        copies_(cut_.period / cut_.pitch) {
    const Index size = cut_.steps * (cut_.pitch + (cut_.pitch % 16 == 0 ? 16 : 0)) + 48;
    const Index panels = p.bias.memory != nullptr ? 4 : p.weight.memory != nullptr ? 3 : 2;
    values_ = scratch<R>(panels * size);
    turned_ = values_ + size;
    factors_[0] = panels > 2 ? values_ + 2 * size : nullptr;
    factors_[1] = panels > 3 ? values_ + 3 * size : nullptr;
    // Spare lanes are worked on too, and whatever lay there might be slow to work on.
    std::fill_n(values_, turns(RowProblem::of_x) ? 2 * size : size, R{0});
    x_.set(elements.read, p.x, p.rows, RowProblem::of_x, false);
    const Elements result =
        p.finds_places() ? Elements{sizeof(Index), nullptr} : elements.write.source;
    out_.set(p.out.type == p.x.type ? elements.write : Mover{&context, result, result, nullptr},
             p.out, p.rows, RowProblem::of_out, true);
  }

  void choose(Index band) {
    first_ = band * cut_.width;
    width_ = std::min(cut_.width, p_.rows.size() - first_);
    held_ = -1;
  }

  QUOIN_NOINLINE void start(Pass pass, Columns<R>& c) {
    if (pass == Pass::write) return;
    const auto fill = [&]<class Value>(Value* values, Value value) {
      QUOIN_CPU_KERNEL(context_.path, fill_vectors<Value>)(values, value, cut_.period);
    };
    const bool sums = pass == Pass::total || sampled_steps() > 0 || cut_.parts * copies_ > 1;
    for (int which = 0; sums && which < kinds_of_total(); ++which) {
      fill(c.totals[which], 0.0);
      if constexpr (OneOf<R, double>) fill(c.errors[which], 0.0);
    }
    if (pass == Pass::total) return;
    if (p_.finds_places()) std::fill_n(c.places, cut_.period, -1);
    fill(c.pivots, exponentiates() ? -infinite<R>() : 0);
    if (!is(RowOperation::layer_norm)) return;
    x_.move(c.pivots, first_, width_);
    repeat(c.pivots);
  }

  QUOIN_NOINLINE void run(Pass pass, Columns<R>& c, Share share) {
    const Path path = context_.path;
    if (pass == Pass::pivot && !exponentiates()) share.end = std::min(share.end, sampled_steps());
    if (pass == Pass::write && !p_.writes_rows()) return;
    const bool keeps = is(RowOperation::softmax);
    for (Index step = share.begin; step < share.end; step += cut_.steps) {
      const Index steps = std::min(cut_.steps, share.end - step);
      const bool is_fresh = hold(step, steps);
      const Panel<R> panel{values_, steps * cut_.pitch, cut_.period, &next_};
      if (pass == Pass::write) {
        if (keeps && is_fresh) QUOIN_CPU_KERNEL(path, add_exponentials<R>)(panel, c, true);
        hold_factors(step, steps);
        QUOIN_CPU_KERNEL(path, scale_columns<R>)(panel, c, factors_[0], factors_[1]);
        write(step, steps);
      } else if (p_.finds_places()) {
        QUOIN_CPU_KERNEL(path, find_largest<R>)(panel, c, is(RowOperation::argmax) ? 1 : -1);
        note_places(c, step, std::min(panel.count, panel.period));
      } else if (!exponentiates()) {
        QUOIN_CPU_KERNEL(path, add_deviations<R>)(panel, c, is(RowOperation::layer_norm));
      } else if (pass == Pass::pivot) {
        QUOIN_CPU_KERNEL(path, raise_pivots<R>)(panel, c);
      } else {
        QUOIN_CPU_KERNEL(path, add_exponentials<R>)(panel, c, keeps);
      }
    }
  }

  /// Joins what a pass left in each part's columns, and leaves in all what the next pass needs.
  QUOIN_NOINLINE void conclude(Pass pass, Columns<R>* parts) const {
    Columns<R>& c = *parts;
    if (pass == Pass::pivot && !exponentiates() && sampled_steps() == 0) return;
    for (Index other = 1; other < cut_.parts * copies_; ++other)
      join(c, parts[other / copies_], other % copies_ * cut_.pitch);
    for (Index j = 0; OneOf<R, double> && !p_.finds_places() && j < width_; ++j) {
      for (int which = 0; which < kinds_of_total(); ++which)
        c.totals[which][j] += is_finite(c.totals[which][j]) ? c.errors[which][j] : 0;
    }
    if (pass == Pass::total) {
      p_.finds_places() ? write_places(c) : set_scales(c);
    } else if (sampled_steps() > 0) {
      const double share = 1 / static_cast<double>(sampled_steps());
      for (Index j = 0; j < width_; ++j) c.pivots[j] += static_cast<R>(c.totals[1][j] * share);
    }
    if (!p_.writes_rows()) return;
    for (R* const each : {c.pivots, c.prescales, c.shifts, c.offsets, c.factors}) {
      repeat(each);
      for (Index part = 1; part < cut_.parts; ++part)
        std::memcpy(reinterpret_cast<char*>(each) + part * Index{sizeof c}, each,
                    to_size(cut_.period) * sizeof(R));
    }
  }

 private:
  bool is(RowOperation operation) const { return p_.operation == operation; }
  bool exponentiates() const { return is(RowOperation::softmax) || is(RowOperation::log_softmax); }

  int kinds_of_total() const { return is(RowOperation::layer_norm) ? 2 : 1; }

  /// The mean of an eighth is near enough for a variance about it to lose three bits at most.
  Index sampled_steps() const {
    return is(RowOperation::layer_norm) && p_.along.extent > 8 ? p_.along.extent / 8 + 1 : 0;
  }

  /// A turned panel has each row's steps together.
  BufferMover::Steps steps_of(std::size_t operand, Index step, Index steps) const {
    const bool is_turned = turns(operand);
    return {step, steps, p_.along.strides[operand], is_turned ? 1 : cut_.pitch,
            is_turned ? steps : 1};
  }

  /// Whether an operand's rows are best moved whole, and then transposed.
  bool turns(std::size_t operand) const {
    return cut_.pitch % 16 == 0 &&
           magnitude(p_.along.strides[operand]) < magnitude(p_.rows.innermost().strides[operand]);
  }

  /// Returns false if the panel has those steps already.
  bool hold(Index step, Index steps) {
    if (held_ == step && held_steps_ >= steps) return false;
    held_ = step;
    held_steps_ = steps = std::min(cut_.parts == 1 ? cut_.steps : steps, p_.along.extent - step);
    const bool is_turned = turns(RowProblem::of_x);
    x_.move(is_turned ? turned_ : values_, first_, width_, steps_of(RowProblem::of_x, step, steps));
    if (is_turned) QUOIN_CPU_KERNEL(context_.path, transpose_loosely<R>)
    (values_, cut_.pitch, turned_, steps, steps, width_);
    look_ahead(step + steps, steps);
    return true;
  }

  /// The next steps, or else the next band, are fetched while the panel is worked on.
  void look_ahead(Index step, Index steps) {
    const bool stays = step < p_.along.extent;
    next_ = {};
    if (!stays && first_ + width_ == p_.rows.size()) return;
    const Index size = elements_.read.source.bytes;
    Index stride = p_.along.strides[RowProblem::of_x];
    Index spacing = p_.rows.innermost().strides[RowProblem::of_x];
    const Index row = p_.rows.offsets(stays ? first_ : first_ + width_)[RowProblem::of_x];
    const char* const first = address_of(p_.x, row + (stays ? step * stride : 0));
    Index lines = steps, length = width_;
    if (spacing != 1) {
      std::swap(stride, spacing);
      std::swap(lines, length);
    }
    if (stride == length) length *= std::exchange(lines, 1);
    if (spacing == 1 && lines * length * size <= context_.caches.level2 / 4)
      next_ =
          Lookahead::over<char>({first, stride * size, 1}, lines, length * size,
                                ceil_div(steps * cut_.pitch, 8 * cut_.period) * cut_.period / 8);
  }

  void hold_factors(Index step, Index steps) {
    if (std::exchange(factors_held_, step) == step) return;
    for (std::size_t i = 0; i < 2 && factors_[i] != nullptr; ++i) {
      const Index stride = p_.along.strides[RowProblem::of_weight + i];
      R* const line = cut_.pitch == 1 ? factors_[i] : turned_;
      Loop<2> box;
      box.add(steps, {1, stride});
      elements_.read.move(reinterpret_cast<char*>(line),
                          address_of(i == 0 ? p_.weight : p_.bias, step * stride), box);
      for (Index s = 0; cut_.pitch > 1 && s < steps; ++s)
        QUOIN_CPU_KERNEL(context_.path, fill_vectors<R>)
      (factors_[i] + s * cut_.pitch, line[s], cut_.pitch);
    }
  }

  void write(Index step, Index steps) {
    held_ = -1;
    const bool is_turned = turns(RowProblem::of_out);
    const bool streams = p_.out.memory != p_.x.memory &&
                         context_.streams(p_.rows.size() * p_.along.extent * bytes_of(p_.x.type));
    if (is_turned) QUOIN_CPU_KERNEL(context_.path, transpose_loosely<R>)
    (turned_, steps, values_, cut_.pitch, width_, steps);
    out_.move(is_turned ? turned_ : values_, first_, width_,
              steps_of(RowProblem::of_out, step, steps), streams);
  }

  /// Gives a row's other columns, and the spare ones, the values of the first.
  QUOIN_NOINLINE void repeat(R* values) const {
    std::fill(values + width_, values + cut_.pitch, R{1});
    for (Index j = cut_.pitch; j < cut_.period; ++j) values[j] = values[j - cut_.pitch];
  }

  /// The first total has the value at each place. A place counts as in a panel of all the steps.
  void note_places(Columns<R>& c, Index step, Index columns) const {
    const R nowhere = infinite<R>();
    for (Index j = 0; j < columns; ++j) {
      const bool has_nan = c.shifts[j] < nowhere;
      const bool is_better =
          c.places[j] < 0 || (has_nan ? !is_nan(c.totals[0][j])
                                      : c.pivots[j] > c.totals[0][j] && !is_nan(c.totals[0][j]));
      if (!is_better) continue;
      c.totals[0][j] = has_nan ? not_a_number : c.pivots[j];
      c.places[j] = step * cut_.pitch + static_cast<Index>(has_nan ? c.shifts[j] : c.offsets[j]);
    }
  }

  void join(Columns<R>& c, const Columns<R>& other, Index first) const {
    for (Index j = 0, k = first; j < width_; ++j, ++k) {
      if (p_.finds_places()) {
        const double own = c.totals[0][j], theirs = other.totals[0][k];
        const bool is_earlier = other.places[k] < c.places[j];
        const bool is_better =
            is_nan(own) ? is_nan(theirs) && is_earlier
                        : is_nan(theirs) || theirs > own || (theirs == own && is_earlier);
        if (other.places[k] < 0 || !is_better) continue;
        c.totals[0][j] = theirs;
        c.places[j] = other.places[k];
        continue;
      }
      if (exponentiates()) c.pivots[j] = std::max(c.pivots[j], other.pivots[k]);
      for (int which = 0; which < kinds_of_total(); ++which) {
        if constexpr (OneOf<R, double>) {
          add_compensated(c.totals[which][j], c.errors[which][j], other.totals[which][k]);
          c.errors[which][j] += other.errors[which][k];
        } else {
          c.totals[which][j] += other.totals[which][k];
        }
      }
    }
  }

  void write_places(Columns<R>& c) const {
    const double per_pitch = 1 / static_cast<double>(cut_.pitch);  // a division would cost the most
    for (Index j = 0; j < width_; ++j) {
      const auto whole_steps = static_cast<double>(c.places[j] - j);
      c.places[j] = static_cast<Index>(std::fabs(whole_steps * per_pitch) + 0.25);
    }
    out_.move(c.places, first_, width_);
  }

  void set_scales(Columns<R>& c) const {
    const auto length = static_cast<double>(p_.along.extent);
    const bool is_trusted =
        QUOIN_CPU_KERNEL(context_.path, set_scales<R>)(p_.operation, c, width_, length, p_.epsilon);
    if (exponentiates()) return;
    // A sum of squares that may have overflowed or underflowed is worked out again, with care.
    if (is(RowOperation::layer_norm)) {
      for (Index j = 0; !is_trusted && j < width_; ++j) {
        if (!is_finite(c.totals[0][j])) redo_standardizing(c, j);
      }
      return;
    }
    const double extra = is(RowOperation::rms_norm) ? length * p_.epsilon : 0;
    const bool is_usual = p_.epsilon < 1;
    for (Index j = 0; !(is_usual && is_trusted) && j < width_; ++j) {
      const double total = c.totals[0][j] + extra;
      if (!is_usual || !(total > SquareLimits<R>::low && total < SquareLimits<R>::high))
        redo_norm(c, j, extra);
    }
    if (is(RowOperation::l2norm)) out_.move(c.factors, first_, width_);
  }

  const void* row_at(Index j) const {
    return address_of(p_.x, p_.rows.offsets(first_ + j)[RowProblem::of_x]);
  }

  QUOIN_NOINLINE void redo_standardizing(Columns<R>& c, Index j) const {
    const Standardizing<R> how = elements_.standardizing(
        context_.path, row_at(j), p_.along.strides[RowProblem::of_x], p_.along.extent, p_.epsilon);
    c.prescales[j] = how.unit;
    c.shifts[j] = how.pivot;
    c.offsets[j] = how.offset;
    c.factors[j] = how.factor;
  }

  QUOIN_NOINLINE void redo_norm(Columns<R>& c, Index j, double extra) const {
    SquareSum sum;
    elements_.add_squares(context_.path, sum, row_at(j), p_.along.strides[RowProblem::of_x],
                          p_.along.extent);
    sum.add(SquareSum{extra});
    if (is(RowOperation::l2norm)) return void(c.factors[j] = convert<R>(sum.root()));
    const bool averages = is(RowOperation::rms_norm);
    const Divisor<R> by = sum.divisor<R>(averages ? 0 : p_.epsilon);
    c.prescales[j] = by.prescale;
    c.factors[j] =
        static_cast<R>((averages ? std::sqrt(static_cast<double>(p_.along.extent)) : 1) / by.value);
  }

  const Context& context_;
  const RowProblem& p_;
  BandElements<R> elements_;
  Banding cut_;
  Index copies_;
  BufferMover x_;
  BufferMover out_;
  R* turned_;  ///< Room for the panel's transpose.
  R* values_;
  R* factors_[2];  ///< Panels of the weight and the bias, or null.
  Lookahead next_;
  Index first_ = 0;
  Index width_ = 0;
  Index held_ = -1;  ///< The panel's first step.
  Index held_steps_ = 0;
  Index factors_held_ = -1;
};

template <class R>
QUOIN_NOINLINE void run_passes(Context& context, const RowProblem& p, int threads,
                               const BandElements<R>& elements) {
  constexpr Pass passes[] = {Pass::pivot, Pass::total, Pass::write};
  const Banding banding(p, threads);
  const Index bands = ceil_div(p.rows.size(), banding.width);
  const Index parts = banding.parts;
  Columns<R>* const shared = parts > 1 ? scratch<Columns<R>>(bands * parts, Scope::call) : nullptr;
  // Whole bands are each taken through every pass. Parts must all end a pass before the next.
  for (std::size_t round = 0; round < (parts > 1 ? 3 : 1); ++round) {
    context.pool.run(threads, threads, [&](Index thread) {
      const Share tasks(bands * parts, threads, thread);
      if (tasks.size() == 0) return;
      BandWork<R> work(context, p, banding, elements);
      Columns<R>* const own = parts > 1 ? nullptr : scratch<Columns<R>>(1, Scope::totals);
      for (Index task = tasks.begin; task < tasks.end; ++task) {
        Columns<R>& columns = parts > 1 ? shared[task] : *own;
        const Share steps(p.along.extent, parts, task % parts, 16);
        work.choose(task / parts);
        for (const Pass pass : std::span(passes).subspan(round, parts > 1 ? 1 : 3)) {
          work.start(pass, columns);
          work.run(pass, columns, steps);
          if (parts == 1 && pass != Pass::write) work.conclude(pass, own);
        }
      }
      QUOIN_CPU_KERNEL(context.path, end_streaming)();
    });
    if (parts == 1 || passes[round] == Pass::write) return;
    BandWork<R> work(context, p, banding, elements);
    for (Index band = 0; band < bands; ++band) {
      work.choose(band);
      work.conclude(passes[round], shared + band * parts);
    }
  }
}

template <class T>
void run_in_bands(Context& context, const RowProblem& p, int threads) {
  using R = Wide<T>;
  const auto add_squares = [](Path path, SquareSum& sum, const void* row, Index stride,
                              Index count) {
    QUOIN_CPU_KERNEL(path, add_squares<T>)(sum, {static_cast<const T*>(row), stride}, count);
  };
  const auto standardizing = [](Path path, const void* row, Index stride, Index count,
                                double epsilon) {
    return QUOIN_CPU_KERNEL(path, standardizing_of<T>)({static_cast<const T*>(row), stride}, count,
                                                       epsilon);
  };
  Mover read = mover_of<R, T>(context);
  if constexpr (Narrow<T>) {
    // Unlike a plain conversion, it fetches nothing past the run, where another band lies.
    read.convert = [](const Context& own, const CopyRun& run) {
      if (run.count > max_band) return cast_run<R, T>(own, run);
      QUOIN_CPU_KERNEL(own.path, copy_grid<R, T>)
      (static_cast<R*>(run.to), 0, {static_cast<const T*>(run.from), 0, 1}, 1, run.count);
    };
  }
  run_passes<R>(context, p, threads, {read, mover_of<T, R>(context), add_squares, standardizing});
}

}  // namespace quoin::detail::cpu

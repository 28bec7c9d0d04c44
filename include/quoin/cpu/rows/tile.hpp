// Moves a tile of rows into a panel, and results out of it.
#pragma once

#include "quoin/cpu/ops/buffer_mover.hpp"
#include "quoin/cpu/rows/tiling.hpp"

namespace quoin::detail::cpu {

/// All that depends on the stored type, so that the rest is compiled only for float and double.
template <class R>
struct RowElements {
  Mover read;
  Mover write;
  void (*add_squares)(Path, SquareSum&, const void* row, Index stride, Index count);
  Standardizing<R> (*standardizing)(Path, const void* row, Index stride, Index count,
                                    double epsilon);
};

/// One thread's means of reading and writing the tile that it has chosen.
template <class R>
class RowTile {
 public:
  /// Some steps of every row, which are in the panel.
  struct Chunk {
    Panel<R> panel;
    Index first;
    Index steps;
    bool is_fresh;  ///< If not, the panel is as the last pass left it.
  };

  QUOIN_NOINLINE RowTile(const Context& context, const RowProblem& p, const RowTiling& tiling,
                         const RowElements<R>& elements)
      : context_(context), p_(p), elements_(elements), cut_(tiling) {
    const Index size = cut_.steps * (cut_.pitch + (cut_.pitch % 16 == 0 ? 16 : 0)) + 48;
    const Index panels = p.bias.memory != nullptr ? 4 : p.weight.memory != nullptr ? 3 : 2;
    values_ = scratch<R>(panels * size);
    staging_ = values_ + size;
    weights_ = panels > 2 ? values_ + 2 * size : nullptr;
    biases_ = panels > 3 ? values_ + 3 * size : nullptr;
    // Spare lanes are worked on too, and whatever lay there might be slow to work on.
    std::fill_n(values_, transposes(RowProblem::of_x) ? 2 * size : size, R{0});
    x_.set(elements.read, p.x, p.rows, RowProblem::of_x, false);
    const Elements result =
        p.finds_places() ? Elements{sizeof(Index), nullptr} : elements.write.source;
    out_.set(p.out.type == p.x.type ? elements.write : Mover{&context, result, result, nullptr},
             p.out, p.rows, RowProblem::of_out, true);
  }

  void choose(Index tile) {
    first_ = tile * cut_.width;
    width_ = std::min(cut_.width, p_.rows.size() - first_);
    held_ = -1;
  }

  Path path() const { return context_.path; }
  const RowProblem& problem() const { return p_; }
  Index rows() const { return width_; }
  Index length() const { return p_.along.extent; }
  Index pitch() const { return cut_.pitch; }

  template <class Work>
  void for_each_chunk(Share share, const Work& work) {
    for (Index first = share.begin; first < share.end; first += cut_.steps) {
      const Index steps = std::min(cut_.steps, share.end - first);
      const bool is_fresh = hold(first, steps);
      work(Chunk{{values_, steps * cut_.pitch, cut_.period, &next_}, first, steps, is_fresh});
    }
  }

  /// The first part's first columns, one for each row, take in all the others. This calls
  /// `join(part, column)` for each other set of columns.
  template <class Join>
  void for_each_other_set(const Join& join) const {
    for (Index part = 0; part < cut_.parts; ++part) {
      for (Index column = part == 0 ? cut_.pitch : 0; column < cut_.period; column += cut_.pitch)
        join(part, column);
    }
  }

  template <class Value>
  void fill(PerColumn<Value>& values, Value value) const {
    if constexpr (std::is_floating_point_v<Value>) {
      QUOIN_CPU_KERNEL(path(), fill_vectors<Value>)(values, value, cut_.period);
    } else {
      std::fill_n(values, cut_.period, value);
    }
  }

  /// Gives a row's other columns the value of its first, and the spare ones a harmless one.
  QUOIN_NOINLINE void repeat(PerColumn<R>& values) const {
    std::fill(values + width_, values + cut_.pitch, R{1});
    for (Index j = cut_.pitch; j < cut_.period; ++j) values[j] = values[j - cut_.pitch];
  }

  void repeat(ColumnScales<R>& scales) const {
    repeat(scales.prescales);
    repeat(scales.shifts);
    repeat(scales.offsets);
    repeat(scales.factors);
  }

  void read_first_step(PerColumn<R>& values) const { x_.move(values, first_, width_); }

  /// For an operation that has one result for each row.
  void write_results(void* results) const { out_.move(results, first_, width_); }

  /// Scales the panel, applies the weight and the bias, and writes it.
  QUOIN_NOINLINE void write(const Chunk& chunk, const ColumnScales<R>& scales) {
    if (std::exchange(weights_held_, chunk.first) != chunk.first) {
      if (weights_ != nullptr) spread(weights_, p_.weight, RowProblem::of_weight, chunk);
      if (biases_ != nullptr) spread(biases_, p_.bias, RowProblem::of_bias, chunk);
    }
    QUOIN_CPU_KERNEL(path(), scale_columns<R>)(chunk.panel, scales, weights_, biases_);
    held_ = -1;
    const bool is_transposed = transposes(RowProblem::of_out);
    const bool streams = p_.out.memory != p_.x.memory &&
                         context_.streams(p_.rows.size() * length() * bytes_of(p_.x.type));
    if (is_transposed) transpose(staging_, chunk.steps, values_, cut_.pitch, width_, chunk.steps);
    out_.move(is_transposed ? staging_ : values_, first_, width_,
              steps_of(RowProblem::of_out, chunk.first, chunk.steps), streams);
  }

  /// These read one row where it lies, and neither overflow nor underflow.
  SquareSum careful_squares(Index row) const {
    SquareSum sum;
    elements_.add_squares(path(), sum, row_at(row), p_.along.strides[RowProblem::of_x], length());
    return sum;
  }
  Standardizing<R> careful_standardizing(Index row) const {
    return elements_.standardizing(path(), row_at(row), p_.along.strides[RowProblem::of_x],
                                   length(), p_.epsilon);
  }

 private:
  /// Whether an operand's rows are best moved whole, and transposed apart from that.
  bool transposes(std::size_t operand) const {
    return cut_.pitch % 16 == 0 &&
           magnitude(p_.along.strides[operand]) < magnitude(p_.rows.innermost().strides[operand]);
  }

  void transpose(R* to, Index to_stride, const R* from, Index from_stride, Index to_rows,
                 Index to_columns) const {
    const auto kernel = QUOIN_CPU_KERNEL(path(), transpose_loosely<R>);
    kernel(to, to_stride, from, from_stride, to_rows, to_columns);
  }

  BufferMover::Steps steps_of(std::size_t operand, Index step, Index steps) const {
    const Index stride = p_.along.strides[operand];
    if (transposes(operand)) return {step, steps, stride, 1, steps};
    return {step, steps, stride, cut_.pitch, 1};
  }

  /// Returns false if the panel has those steps already.
  QUOIN_NOINLINE bool hold(Index step, Index wanted) {
    if (held_ == step && held_steps_ >= wanted) return false;
    const Index steps = std::min(cut_.parts == 1 ? cut_.steps : wanted, length() - step);
    held_ = step;
    held_steps_ = steps;
    const bool is_transposed = transposes(RowProblem::of_x);
    x_.move(is_transposed ? staging_ : values_, first_, width_,
            steps_of(RowProblem::of_x, step, steps));
    if (is_transposed) transpose(values_, cut_.pitch, staging_, steps, steps, width_);
    look_ahead(step + steps, steps);
    return true;
  }

  /// The next steps, or else the next tile, are fetched while the panel is worked on.
  void look_ahead(Index step, Index steps) {
    const bool is_same_tile = step < p_.along.extent;
    next_ = {};
    if (!is_same_tile && first_ + width_ == p_.rows.size()) return;
    const Index size = elements_.read.source.bytes;
    Index stride = p_.along.strides[RowProblem::of_x];
    Index spacing = p_.rows.innermost().strides[RowProblem::of_x];
    const Index row = p_.rows.offsets(is_same_tile ? first_ : first_ + width_)[RowProblem::of_x];
    const char* const first = address_of(p_.x, row + (is_same_tile ? step * stride : 0));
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

  /// Fills a panel with a chunk of the weight or the bias, the same for every row.
  void spread(R* panel, const Origin& origin, std::size_t operand, const Chunk& chunk) {
    const Index stride = p_.along.strides[operand];
    R* const line = cut_.pitch == 1 ? panel : staging_;
    Loop<2> box;
    box.add(chunk.steps, {1, stride});
    elements_.read.move(reinterpret_cast<char*>(line), address_of(origin, chunk.first * stride),
                        box);
    if (cut_.pitch == 1) return;
    for (Index s = 0; s < chunk.steps; ++s)
      QUOIN_CPU_KERNEL(path(), fill_vectors<R>)(panel + s * cut_.pitch, line[s], cut_.pitch);
  }

  const void* row_at(Index row) const {
    return address_of(p_.x, p_.rows.offsets(first_ + row)[RowProblem::of_x]);
  }

  const Context& context_;
  const RowProblem& p_;
  RowElements<R> elements_;
  RowTiling cut_;
  BufferMover x_;
  BufferMover out_;
  R* values_;
  R* staging_;  ///< Room for a panel, on its way in or out.
  R* weights_;  ///< A panel, or null; likewise the biases.
  R* biases_;
  Lookahead next_;
  Index first_ = 0;
  Index width_ = 0;
  Index held_ = -1;  ///< The panel's first step.
  Index held_steps_ = 0;
  Index weights_held_ = -1;
};

}  // namespace quoin::detail::cpu

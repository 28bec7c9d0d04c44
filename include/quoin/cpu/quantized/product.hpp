// linear with quantised weights on the CPU.
#pragma once

#include "quoin/cpu/gemm/batch.hpp"
#include "quoin/cpu/quantized/neon.hpp"
#include "quoin/cpu/quantized/portable.hpp"
#include "quoin/cpu/quantized/x86.hpp"

namespace quoin::detail::cpu {

/// The weights, with the kernels for their format.
class Panels {
 public:
  static constexpr Index rows = PanelLayout::rows;

  Panels(const Context& context, const LinearProblem& p)
      : layout_(p.panels), start_(p.weight.origin.address<const std::uint8_t>()), depth_(p.k) {
    const bool lacks_vnni = context.path > Path::avx2 && !context.multiplies_bytes;
    rounds = p.options.quantize_input && (context.multiplies_bytes || lacks_vnni);
    const Path path = rounds && lacks_vnni ? Path::avx2 : context.path;
    kernels = QUOIN_CPU_KERNEL(path, kernels_for<>)(*layout_.format);
  }

  /// Calls `use(run)` for the steps [at, end) of a panel, with their scales found. Meanwhile what
  /// follows in memory is fetched, far enough ahead to have the next panel's scales in time.
  void for_each_run(Index panel, Index at, Index end, bool as_integers,
                    FunctionRef<void(PanelRun&)> use) const {
    GroupScales groups[PanelRun::longest / 16 + 1];
    const std::uint8_t* const own = start_ + panel * layout_.bytes;
    const Index pace = ceil_div(layout_.bytes, std::max<Index>(depth_ / 32, 1));
    for (; at < end; at += PanelRun::longest) {
      PanelRun run{layout_, own,
                   at,      std::min(end - at, Index{PanelRun::longest}),
                   groups,  beyond(own, layout_.codes_at + 4096 + at / 32 * pace),
                   pace};
      kernels.find_scales(run, as_integers ? kernels.added_to_codes : 0);
      use(run);
    }
  }

  /// Sets to(step, row) for the rows of one panel.
  void decode(float* to, Index step_stride, Index panel, Index at, Index steps) const {
    for_each_run(panel, at, at + steps, false, [&](PanelRun& run) {
      run.ahead = beyond(run.panel, layout_.bytes + layout_.codes_at +
                                        run.first * layout_.format->codes.bits() * 2);
      kernels.decode(run, to + (run.first - at) * step_stride, step_stride);
    });
  }

  PanelKernels kernels;
  bool rounds;

 private:
  const PanelLayout& layout_;
  const std::uint8_t* start_;
  Index depth_;
};

/// Gives GEMM's kernels their panels of b.
template <class T>
class PanelReader final : public Reader<T> {
 public:
  explicit PanelReader(const Panels& panels) : panels_(panels) {}

  void read(Grid<float> to, const T* /*operand*/, Index line, Index lines, Index at,
            Index depth) const override {
    constexpr Index rows = Panels::rows;
    for (Index i = 0; i < lines && to.column_stride % rows == 0; i += rows)
      panels_.decode(to.data + i, to.column_stride, (line + i) / rows, at, depth);
    for (Index step = 0; step < depth && to.column_stride % rows != 0; step += rows) {
      float square[rows][rows];
      panels_.decode(square[0], rows, line / rows, at + step, rows);
      for (Index s = 0; s < rows; ++s)
        std::copy_n(square[s] + line % rows, lines, to.from(0, step + s).data);
    }
  }

 private:
  const Panels& panels_;
};

/// The ways that need all of some rows of x made ready first, and then share the panels out.
template <class T>
class QuantizedProduct {
 public:
  QuantizedProduct(Context& context, const Panels& panels, const Product<T>& whole)
      : context_(context), panels_(panels), p_(whole) {}

  /// Each row goes through the panel as it is decoded.
  void by_floats() const {
    const Grid<float> x{scratch<float>(p_.m * p_.k, Scope::call), p_.k, 1};
    for (Index i = 0; i < p_.m; ++i)
      to_floats(context_, x.row(i).data, p_.a.row(i).data, p_.k, false);
    share_panels(256, 4, [&](Grid<float> sums, Index first, Index count) {
      for (Index panel = 0; panel < count; ++panel) {
        panels_.for_each_run(first + panel, 0, p_.k, false, [&](PanelRun& run) {
          for (Index i = 0; i < p_.m; ++i)
            panels_.kernels.add_product(run, sums.from(i, panel * Panels::rows).data,
                                        x.from(i, run.first).data);
        });
      }
    });
  }

  void by_integers() const {
    const PanelKernels& kernels = panels_.kernels;
    const Index tile = std::min(p_.m, kernels.tile_rows);
    const Index runs = p_.k / 32;
    RoundedRun* const x = scratch<RoundedRun>(round_up(p_.m, tile) * runs, Scope::call);
    const auto row_of = [&](Index i) { return x + i / tile * tile * runs + i % tile; };
    for_each_row(tile, [&](Index i, const float* values) {
      kernels.round_row(row_of(i), tile, values, p_.k);
    });
    // These rows of x stay in the second-level cache while the panels go by.
    const Index block_rows =
        std::max<Index>(context_.caches.level2 / 2 / (tile * runs * Index{sizeof(RoundedRun)} + 1),
                        1) *
        tile;
    share_panels(p_.m == 1 ? 1024 : 128, 1, [&](Grid<float> sums, Index first, Index count) {
      for (Index top = 0; top < p_.m; top += block_rows) {
        const Index end = std::min(top + block_rows, p_.m);
        for (Index panel = 0; panel < count; ++panel) {
          panels_.for_each_run(first + panel, 0, p_.k, true, [&](PanelRun& run) {
            for (Index i = top; i < end; run.pace = 0) {
              const bool is_whole = i + kernels.tile_rows <= end;
              (is_whole ? kernels.add_rounded_tile : kernels.add_rounded_row)(
                  run, sums.from(i, panel * Panels::rows), row_of(i) + run.first / 32 * tile, tile);
              i += is_whole ? tile : 1;
            }
          });
        }
      }
    });
  }

#if defined(QUOIN_AMX)
  /// Both operands are rounded to bfloat16.
  void by_amx() const {
    const Index pitch = padded_row<bfloat16>(p_.k);
    const Grid<bfloat16> x{scratch<bfloat16>(p_.m * pitch, Scope::call), pitch, 1};
    for_each_row(1, [&](Index i, const float* values) {
      from_floats(context_, x.row(i).data, values, p_.k, false);
    });
    share_panels(
        amx::block_side, 1,
        [&](Grid<float> sums, Index first, Index count) {
          const auto read = [&](bfloat16* to, Index column, Index n, Index at, Index k) {
            constexpr Index steps = 128;
            alignas(64) float decoded[steps * Panels::rows];
            for (Index j = 0; j < n; j += Panels::rows) {
              for (Index done = 0; done < k; done += steps) {
                panels_.decode(decoded, Panels::rows, first + (column + j) / Panels::rows,
                               at + done, std::min(k - done, Index{steps}));
                avx512::store_pairs(
                    to + j / amx::side * amx::side * k + done * amx::side + j % amx::side * 2,
                    2 * amx::side, decoded, std::min(k - done, Index{steps}) / 2);
              }
            }
          };
          const amx::PairReader reader(read);
          amx::multiply<bfloat16>(Path::amx,
                                  {p_.m, count * Panels::rows, p_.k, x, {}, {.wide_out = sums}},
                                  false, nullptr, &reader);
        },
        2);
  }
#endif

 private:
  /// Rows that `use` writes side by side go to one thread.
  void for_each_row(Index together, FunctionRef<void(Index, const float*)> use) const {
    context_.pool.run(
        context_.threads_for_bytes(p_.m * p_.k * 8), ceil_div(p_.m, together), [&](Index task) {
          float* const values = scratch<float>(p_.k);
          for (Index i = task * together; i < std::min((task + 1) * together, p_.m); ++i) {
            to_floats(context_, values, p_.a.row(i).data, p_.k, false);
            use(i, values);
          }
        });
  }

  /// `add(sums, first, count)` is for so many panels, of at most `columns` in all, and a multiple
  /// of `unit` of them. A weight costs about `cost` multiply-adds for each row.
  void share_panels(Index columns, Index cost, FunctionRef<void(Grid<float>, Index, Index)> add,
                    Index unit = 1) const {
    const Index panels = ceil_div(p_.n, Panels::rows);
    const int threads =
        context_.pool.threads_for(p_.n * p_.k * (p_.m + 3) * cost, min_work_per_thread);
    // Spare tasks make up for a thread that is held up.
    const Index tasks = std::min(
        round_up(std::max(ceil_div(p_.n, columns), Index{unit == 1 ? 4 : 1} * (threads - 1)),
                 threads),
        ceil_div(panels, unit));
    context_.pool.run(threads, tasks, [&](Index task) {
      const Share own(panels, tasks, task, unit);
      const Index pitch = padded_row<float>(own.size() * Panels::rows);
      const Grid<float> sums{scratch<float>(p_.m * pitch, Scope::totals), pitch, 1};
      std::fill_n(sums.data, p_.m * pitch, 0.0F);
      add(sums, own.begin, own.size());
      const Index left = own.begin * Panels::rows;
      QUOIN_CPU_KERNEL(context_.path, finish_rows<T>)
      (sums, p_.m, std::min(own.end * Panels::rows, p_.n) - left, p_.epilogue.from(0, left));
    });
  }

  Context& context_;
  const Panels& panels_;
  Product<T> p_;
};

template <class T>
void run(Context& context, const LinearProblem& p, Types<T, Quantized> /*types*/) {
  constexpr Index most_rows = 512;  // which bounds the memory for x and for the sums
  const Panels panels(context, p);
  const GemmProblem gemm = p.as_gemm();
  const bool uses_amx = p.k > 0 && (panels.rounds ? p.m >= 32 : OneOf<T, bfloat16> && p.m > 4) &&
                        may_use_amx(context.path);
  if (!uses_amx && !panels.rounds && p.m > 3) {
    const PanelReader<T> reader(panels);
    return multiply_batch<T>(context, gemm, GemmMethod::tiles, {.b = &reader});
  }
  const Product<T> whole = batch_member<T>(gemm, 0);
  const Index rows = even_block(p.m, most_rows, 32);
  for (Index top = 0; top < p.m; top += rows) {
    const QuantizedProduct<T> product(context, panels,
                                      whole.part(top, std::min(rows, p.m - top), 0, p.n));
#if defined(QUOIN_AMX)
    if (uses_amx) {
      product.by_amx();
      continue;
    }
#endif
    panels.rounds ? product.by_integers() : product.by_floats();
  }
}

}  // namespace quoin::detail::cpu

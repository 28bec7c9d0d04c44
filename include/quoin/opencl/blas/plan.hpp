// Plans the problems of the BLAS.
#pragma once

#include "quoin/opencl/kernels/blas/blas_expand.hpp"
#include "quoin/opencl/kernels/blas/blas_extreme.hpp"
#include "quoin/opencl/kernels/blas/blas_join.hpp"
#include "quoin/opencl/kernels/blas/blas_merge.hpp"
#include "quoin/opencl/kernels/blas/blas_rank_update.hpp"
#include "quoin/opencl/kernels/blas/blas_solve.hpp"
#include "quoin/opencl/kernels/blas/blas_tile_sums.hpp"
#include "quoin/opencl/runtime/plan.hpp"
#include "quoin/problems/blas.hpp"
#include "quoin/problems/complex_gemm.hpp"

namespace quoin::detail::opencl {

inline BlasPlace blas_place(const BlasMatrix& matrix) {
  return {matrix.origin.offset,
          matrix.rows,
          matrix.columns,
          matrix.row_stride,
          matrix.column_stride,
          matrix.is_conjugated ? 1 : 0,
          static_cast<Index>(matrix.region),
          static_cast<Index>(matrix.structure)};
}

/// What kernels/blas/blas_matrix.cl makes of an element type.
struct BlasNumbers {
  BlasNumbers(const Plan& plan, ElementType element, const DeviceFacts& facts)
      : type(element),
        is_double(facts.uses_double(plan.operation, element)),
        bytes(bytes_of(format_of(element).sums_in)) {}

  KernelSpec spec(const SourceFile& file, Index group) const {
    return {file,
            static_cast<int>(group),
            {{"USES_DOUBLE", is_double},
             {"TYPE", is_complex(type) ? part_type_of(type) : type},
             {"IS_COMPLEX", is_complex(type)}}};
  }

  void pass(Launch& launch, std::complex<double> scalar) const {
    launch.with(RealArgument{scalar.real(), is_double}, RealArgument{scalar.imag(), is_double});
  }

  ElementType type;
  bool is_double;
  Index bytes;  ///< Of a Number.
};

/// The tiles of kernels/blas/blas_tiles.cl.
struct BlasTiles {
  BlasTiles(const DeviceFacts& facts, Index rows_of_each)
      : side(Index{1} << std::countr_zero(to_size(facts.usual_group())) / 2), part(rows_of_each) {}

  Index along(Index extent) const { return ceil_div(extent, side * part); }

  Index covering(Region region, Index rows, Index columns) const {
    return region == Region::whole ? along(rows) * along(columns)
                                   : along(rows) * (along(rows) + 1) / 2;
  }

  KernelSpec spec(const SourceFile& file, const BlasNumbers& numbers) const {
    return numbers.spec(file, side * side).add({{"SIDE", side}, {"PART", part}});
  }

  Index side;
  Index part;
};

inline Plan plan_of(const MatrixVectorProblem& p, const DeviceFacts& facts) {
  Plan plan{"matrix times vector"};
  const BlasNumbers numbers(plan, p.a.origin.type, facts);
  BlasTiles tiles(facts, numbers.bytes <= 8 ? 8 : 4);
  while (tiles.part > 1 &&
         tiles.side * tiles.part * (tiles.side + 1) * numbers.bytes > facts.local_bytes)
    tiles.part /= 2;
  const BlasMatrix a = p.a.by_rows();
  const bool is_whole = a.region == Region::whole;
  const bool is_lower = a.region == Region::lower;
  const Index lines = tiles.along(p.x.rows) + (is_whole ? 0 : 1);
  void* const sums = plan.temporary(lines * p.y.rows * numbers.bytes);
  plan.launch(tiles.spec(kernels::blas_tile_sums, numbers),
              tiles.covering(a.region, a.rows, a.columns))
      .with(sums, a.origin.memory, p.x.origin.memory, blas_place(a), blas_place(p.x),
            TileSumsArguments{p.y.rows, p.sums_rows(), p.sums_columns(), p.conjugates_rows(),
                              p.conjugates_columns()});
  Launch& join =
      plan.launch(tiles.spec(kernels::blas_join, numbers), ceil_div(p.y.rows, tiles.side))
          .with(p.y.origin.memory, sums, a.origin.memory, p.x.origin.memory, blas_place(p.y),
                blas_place(a), blas_place(p.x),
                JoinArguments{lines, is_whole || (is_lower ? p.sums_rows() : p.sums_columns()),
                              is_whole || (is_lower ? p.sums_columns() : p.sums_rows())});
  numbers.pass(join, p.alpha);
  numbers.pass(join, p.beta);
  return plan;
}

inline Plan plan_of(const RankUpdateProblem& p, const DeviceFacts& facts) {
  Plan plan{"rank update"};
  const BlasNumbers numbers(plan, p.a.origin.type, facts);
  BlasTiles tiles(facts, numbers.bytes <= 8 ? 4 : 2);
  tiles.part = std::min(tiles.part, tiles.side);
  numbers.pass(
      plan.launch(
              tiles.spec(kernels::blas_rank_update, numbers).add({{"ADDS_MIRROR", p.adds_mirror}}),
              tiles.covering(p.a.region, p.a.rows, p.a.columns))
          .with(p.a.origin.memory, p.x.origin.memory, p.y.origin.memory, blas_place(p.a),
                blas_place(p.x), blas_place(p.y)),
      p.alpha);
  return plan;
}

inline Plan plan_of(const ExpandProblem& p, const DeviceFacts& facts) {
  Plan plan{"expand triangle"};
  const BlasTiles tiles(facts, 2);
  plan.launch(tiles.spec(kernels::blas_expand, {plan, p.a.origin.type, facts}),
              tiles.covering(Region::whole, p.out.rows, p.out.columns))
      .with(p.out.origin.memory, p.a.origin.memory, blas_place(p.out), blas_place(p.a), p.top,
            p.left);
  return plan;
}

inline Plan plan_of(const MergeProblem& p, const DeviceFacts& facts) {
  Plan plan{"merge triangle"};
  const BlasNumbers numbers(plan, p.c.origin.type, facts);
  const BlasTiles tiles(facts, 2);
  const Index in_square = tiles.covering(p.c.region, p.sums.columns, p.sums.columns);
  numbers.pass(plan.launch(tiles.spec(kernels::blas_merge, numbers),
                           in_square * ceil_div(p.c.rows, p.sums.columns))
                   .with(p.c.origin.memory, p.sums.origin.memory, blas_place(p.c),
                         blas_place(p.sums), in_square, std::int32_t{p.adds_mirror}),
               p.beta);
  return plan;
}

inline Plan plan_of(const SolveProblem& p, const DeviceFacts& facts) {
  Plan plan{"solve triangle"};
  const BlasNumbers numbers(plan, p.a.origin.type, facts);
  const Index rows = p.a.rows > SolveProblem::most_rows ? SolveProblem::most_rows_of_vector
                                                        : SolveProblem::most_rows;
  // A work-group takes about as long whatever its columns, so it gets as many as leave no unit
  // idle.
  Index columns = p.b.columns == 1 ? 1 : p.b.columns > 8 * facts.compute_units ? 16 : 8;
  Index step = numbers.bytes == 4 ? 16 : 8;
  while (step > 1 && rows * ((columns | 1) + (step | 1) + 2) * numbers.bytes > facts.local_bytes)
    (columns >= step ? columns : step) /= 2;
  const BlasMatrix b = p.a.region == Region::lower ? p.b : p.b.upside_down();
  numbers.pass(
      plan.launch(numbers.spec(kernels::blas_solve, facts.usual_group())
                      .add({{"ROWS", rows}, {"COLUMNS", columns}, {"STEP", step}}),
                  ceil_div(b.columns, columns))
          .with(b.origin.memory, p.a.origin.memory, blas_place(b), blas_place(p.a.as_lower())),
      p.alpha);
  return plan;
}

inline Plan plan_of(const ExtremeProblem& p, const DeviceFacts& facts) {
  constexpr Index iterations = 8;
  constexpr Index candidate_bytes = 16;
  Plan plan{"extreme"};
  const KernelSpec spec = BlasNumbers(plan, p.x.origin.type, facts)
                              .spec(kernels::blas_extreme, facts.usual_group())
                              .add({{"ITERATIONS", iterations}});
  const Index groups =
      std::clamp<Index>(ceil_div(p.x.rows, spec.group * iterations), 1, 32 * facts.compute_units);
  void* const candidates = groups > 1 ? plan.temporary(groups * candidate_bytes) : nullptr;
  ExtremeArguments how{0, p.wants_smallest, p.takes_magnitude, p.index.offset,
                       bytes_of(p.index.type)};
  void* const none = nullptr;
  plan.launch(spec, groups)
      .with(groups > 1 ? candidates : p.index.memory, p.x.origin.memory, none, blas_place(p.x),
            how);
  how.candidates = groups;
  if (groups > 1) plan.launch(spec, 1).with(p.index.memory, none, candidates, BlasPlace{}, how);
  return plan;
}

}  // namespace quoin::detail::opencl

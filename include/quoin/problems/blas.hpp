// What the BLAS needs beyond products, formulas and copies. Each problem's Types are <T>.
#pragma once

#include <complex>

#include "quoin/core/backend.hpp"

namespace quoin::detail {

/// The part of a matrix that is stored. kernels/blas/blas_matrix.cl has the same numbers.
enum class Region { whole, lower, upper };

/// What stands outside that part, and on the diagonal. Likewise.
enum class Structure { general, triangular, unit_triangular, symmetric, hermitian };

/// A vector is one column. The origin of a wider matrix has a stride of 1 along one of its axes.
struct BlasMatrix {
  Origin origin = {};
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index column_stride = 0;
  bool is_conjugated = false;
  Region region = Region::whole;
  Structure structure = Structure::general;

  bool is_mirrored() const { return structure >= Structure::symmetric; }
  bool is_hermitian() const { return structure == Structure::hermitian; }
  bool lies_by_rows() const { return column_stride == 1; }

  BlasMatrix transposed(bool conjugates = false) const {
    const Region opposite = region == Region::whole   ? region
                            : region == Region::lower ? Region::upper
                                                      : Region::lower;
    return {origin,   columns,  rows, column_stride, row_stride, is_conjugated != conjugates,
            opposite, structure};
  }

  BlasMatrix by_rows() const { return lies_by_rows() ? *this : transposed(); }

  BlasMatrix conjugated(bool conjugates) const { return transposed(conjugates).transposed(); }

  /// As a general matrix.
  BlasMatrix block(Index top, Index height, Index left, Index width) const {
    return {{origin.memory, origin.offset + top * row_stride + left * column_stride, origin.type},
            height,
            width,
            row_stride,
            column_stride,
            is_conjugated};
  }

  BlasMatrix row_block(Index top, Index height) const { return block(top, height, 0, columns); }

  BlasMatrix diagonal_block(Index first, Index side) const {
    BlasMatrix part = block(first, side, first, side);
    part.region = region;
    part.structure = structure;
    return part;
  }

  BlasMatrix upside_down() const {
    BlasMatrix reversed = row_block(rows - 1, rows);
    reversed.row_stride = -row_stride;
    return reversed;
  }

  /// The lower triangle that an upper one is when both of its axes are walked backwards.
  BlasMatrix as_lower() const {
    if (region == Region::lower) return *this;
    BlasMatrix reversed = upside_down().transposed().upside_down().transposed();
    reversed.region = Region::lower;
    reversed.structure = structure;
    return reversed;
  }
};

/// y = alpha * a @ x + beta * y, reading each stored element of `a` once. `y` may be x.
struct MatrixVectorProblem {
  static constexpr NameId id = id_of("matrix_vector");
  BlasMatrix y;
  BlasMatrix a;
  BlasMatrix x;
  std::complex<double> alpha;
  std::complex<double> beta;

  /// Which sums of `a.by_rows()` make up the result, and whether they take its conjugate.
  bool sums_rows() const { return a.is_mirrored() || a.lies_by_rows(); }
  bool sums_columns() const { return a.is_mirrored() || !a.lies_by_rows(); }
  bool conjugates_rows() const {
    return a.is_conjugated != (a.is_hermitian() && !a.lies_by_rows());
  }
  bool conjugates_columns() const { return conjugates_rows() != a.is_hermitian(); }
};

/// Adds alpha * x @ y' to the stored part of `a`, which lies by rows; and if `adds_mirror`, the
/// transpose of that too, conjugated for a Hermitian `a`.
struct RankUpdateProblem {
  static constexpr NameId id = id_of("rank_update");
  BlasMatrix a;
  BlasMatrix x;
  BlasMatrix y;
  std::complex<double> alpha;
  bool adds_mirror;
};

/// Writes out in full the block of `a` that starts at (top, left). Both lie by rows.
struct ExpandProblem {
  static constexpr NameId id = id_of("expand");
  BlasMatrix out;
  BlasMatrix a;
  Index top;
  Index left;
};

/// c = beta * c + sums, within the stored part of each square on the diagonal of c. The squares of
/// `sums` lie one below another, and are of the type that T sums in. Both lie by rows.
struct MergeProblem {
  static constexpr NameId id = id_of("merge");
  BlasMatrix c;
  BlasMatrix sums;
  std::complex<double> beta;
  bool adds_mirror;  ///< As for a RankUpdateProblem.
};

/// Solves a @ x = alpha * b by substitution, and leaves x in b. T is not a 16-bit type.
struct SolveProblem {
  static constexpr NameId id = id_of("solve");
  static constexpr Index most_rows = 128;
  static constexpr Index most_rows_of_vector = 256;  ///< Of elements up to 8 bytes.

  BlasMatrix b;
  BlasMatrix a;
  std::complex<double> alpha;
};

/// Finds the first of the largest or smallest elements of a vector, or 0 if it has none. A NaN wins
/// only from the first place. `index` has 64 bits, or is a uint32.
struct ExtremeProblem {
  static constexpr NameId id = id_of("extreme");
  Origin index;
  BlasMatrix x;
  bool wants_smallest;
  bool takes_magnitude;  ///< Which is |re| + |im|. Otherwise x is real.
};

}  // namespace quoin::detail

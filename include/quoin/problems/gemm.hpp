// The problems of a product, and of a list of them.
#pragma once

#include <memory>
#include <string>

#include "quoin/core/backend.hpp"
#include "quoin/core/loop.hpp"
#include "quoin/core/options.hpp"

namespace quoin::detail {

struct Matrix {
  Origin origin;
  Index row_stride = 0;  ///< 0 where there is one row; likewise for columns.
  Index column_stride = 0;
  const Blocking* blocking = nullptr;  ///< If set, it takes the place of the strides.

  Matrix transposed() const { return {origin, column_stride, row_stride, blocking}; }
};

/// A longer k is summed in ranges, whose sums are then added without loss, so that none drifts.
inline constexpr Index longest_plain_sum = 16384;

/// out = activation(alpha * a @ b + beta * c) for each member of the batch. Types: <In>; `out` has
/// that type, or the one that it sums in.
struct GemmProblem {
  static constexpr NameId id = id_of("gemm");
  enum : std::size_t { of_out, of_a, of_b, of_c };
  Index m = 0;
  Index n = 0;
  Index k = 0;  ///< 0 also where alpha is 0, so that a and b are not read.
  Matrix out;
  Matrix a;
  Matrix b;
  Matrix c;  ///< Has the type of `a`, or float beside 16 bits. Unset where beta is 0.
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  Activation activation = Activation::none;
  Precision precision = Precision::full;
  bool conjugate_a = false;
  bool conjugate_b = false;
  Loop<4> batch{Loop<4>::Uncleared{}};
  void* prepared = nullptr;  ///< The state of a PreparedGemm, if the product has one.

  bool has_c() const { return beta != 0.0; }
  bool has_blocks() const { return a.blocking != nullptr || b.blocking != nullptr; }

  /// The same work, stated as out' = b' @ a'.
  QUOIN_NOINLINE GemmProblem transposed() const {
    GemmProblem result = *this;
    std::swap(result.m, result.n);
    std::swap(result.conjugate_a, result.conjugate_b);
    result.out = out.transposed();
    result.a = b.transposed();
    result.b = a.transposed();
    result.c = c.transposed();
    for (int axis = 0; axis < batch.rank(); ++axis) {
      std::swap(result.batch[axis].strides[of_a], result.batch[axis].strides[of_b]);
    }
    return result;
  }
};

/// One of a list of products that differ only in this. Its `out` is also its c.
struct GemmMember {
  Origin out;
  Origin a;
  Origin b;
  std::complex<double> alpha;
  std::complex<double> beta;
};

/// Types: <T>.
struct GemmList {
  static constexpr NameId id = id_of("gemm_list");
  GemmProblem
      shared;  ///< Has no batch. Its origins give only their types, and its scalars nothing.
  std::span<const GemmMember> members;

  GemmProblem problem_of(const GemmMember& member) const {
    GemmProblem problem = shared;
    problem.out.origin = member.out;
    problem.a.origin = member.a;
    problem.b.origin = member.b;
    problem.c = member.beta == 0.0 ? Matrix{} : problem.out;
    if (member.alpha == 0.0) problem.k = 0;
    problem.alpha = problem.k == 0 ? 0.0 : member.alpha;
    problem.beta = member.beta;
    return problem;
  }
};

/// A backend's `prepare(backend, problem, types)` readies all that it needs for that product, or
/// for one that differs only in its memory.
struct PreparedGemm {
  std::string kernel = "none";
  std::shared_ptr<void> state = {};
};

enum class Side { left, right };

/// How a backend would have a matrix packed: its `packed_form(backend, side, lines, types)` says.
struct PackedForm {
  Index lines = 1;  ///< These three are a Blocking's.
  Index depth = 1;
  Index group = 1;
  bool steps_are_nearer = true;  ///< Than lines, within a block.
  bool interleaves = false;      ///< The blocks of a group, run by run.
  Index steps_unit = 1;          ///< k is padded to a multiple of this,
  bool odd_units = false;  ///< which must be odd, to keep lines out of each other's cache sets.

  friend bool operator==(const PackedForm&, const PackedForm&) = default;
};

}  // namespace quoin::detail

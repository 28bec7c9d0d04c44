// What a backend must provide, and the checked problems that it is handed.
//
// A backend B specialises Memory<B>, and overloads `run(const B&, const Problem&, Types<...>)` in
// this namespace for each problem below. A problem that reaches it has at least one output element.
#pragma once

#include <cstdint>
#include <span>

#include "quoin/core/loop.hpp"
#include "quoin/core/options.hpp"
#include "quoin/core/view.hpp"

namespace quoin::detail {

/// Provides `is_host`, `device(backend)`, `allocate(backend, bytes)`, `borrow`, `drain` and `fill`;
/// a device also provides `write` and `read`.
template <class Backend>
struct Memory;

/// The C++ element types of a problem, for a backend that compiles its kernels with the program.
template <class... T>
struct Types {};

/// Takes the place of Types<...> in a backend that reads the types from the problem.
struct AnyTypes {
  template <class... T>
  AnyTypes(Types<T...> /*types*/) {}
};

struct CopyProblem {
  enum : std::size_t { of_to, of_from };
  Origin to;
  Origin from;
  Loop<2> loop;  ///< In the memory order of `to`.
};

/// Copies into disjoint parts of one tensor. Types: <To, From>.
using Copies = std::span<const CopyProblem>;

struct Matrix {
  Origin origin;
  Index row_stride = 0;  ///< 0 where there is one row; likewise for columns.
  Index column_stride = 0;
  const Blocking* blocking = nullptr;  ///< If set, it takes the place of the strides.

  Matrix transposed() const { return {origin, column_stride, row_stride, blocking}; }
};

/// Ends the Types of a product that may have a packed operand.
struct Packed {};

/// out = activation(alpha * a @ b + beta * c) for each member of the batch. Types: <Out, In>.
struct GemmProblem {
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

  bool has_c() const { return beta != 0.0; }

  /// The same work, stated as out' = b' @ a'.
  GemmProblem transposed() const {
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

/// Types: <T, T>.
struct GemmList {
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

/// Made from a backend and a product with its Types, it readies all that `run(backend, problem,
/// types)` needs for that product or one that differs only in its memory. `kernel()` names the way.
template <class Backend>
class PreparedGemm;

enum class Side { left, right };

/// How a backend would have a matrix packed: its `packed_form(backend, side, type, lines)` says.
struct PackedForm {
  Index lines = 1;  ///< These three are a Blocking's.
  Index depth = 1;
  Index group = 1;
  bool steps_are_nearer = true;  ///< Than lines, within a block.
  bool interleaves = false;      ///< The blocks of a group, run by run.
  Index steps_unit = 1;          ///< k is padded to a multiple of this,
  bool odd_units = false;  ///< which must be odd, to keep lines out of each other's cache sets.
};

/// One L2 norm for each visit of `kept`, over the visits of `reduced`. Types: <Out, In>.
struct NormProblem {
  enum : std::size_t { of_out, of_x };
  Origin out;
  Origin x;
  Loop<2> kept;  ///< Both loops are in the memory order of x.
  Loop<2> reduced;
  /// Whether `out` takes x / max(norm, epsilon) and not the norm. `out` may then be `x`.
  bool normalizes = false;
  double epsilon = 0;
};

/// What fixes the angle by which each pair turns from one position to the next.
struct RotaryFrequencies {
  Index pairs = 0;
  double base = 0;
  RopeScaling scaling;

  friend bool operator==(const RotaryFrequencies&, const RotaryFrequencies&) = default;
};

/// Turns the pairs of each head. `out` may be `x`. Types: <T, Table>.
struct RotaryProblem {
  enum : std::size_t { of_out, of_x, of_position, of_cos, of_sin };
  Origin out;
  Origin x;
  /// Visits that differ in their angles. Without `positions`, the offset `of_position` is the
  /// position itself, less `first_position`.
  Loop<5> tokens;
  Loop<2> heads;  ///< Visits that share a token's angles.
  Index head_size = 0;
  Index out_stride = 0;  ///< Within a head.
  Index x_stride = 0;
  bool interleaved = false;
  RotaryFrequencies frequencies;
  Index first_position = 0;
  bool has_positions = false;
  Origin positions;
  bool has_tables = false;
  Matrix cos;  ///< Rows are looked up by position if there are `positions`, else by `tokens`.
  Matrix sin;
  Index table_rows = 0;
};

}  // namespace quoin::detail

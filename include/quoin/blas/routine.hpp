// One call of a BLAS routine, with its element type and its backend erased, so that the checks and
// the algorithms are compiled once.
#pragma once

#include "quoin/blas/arguments.hpp"

namespace quoin::detail {

/// A matrix as the caller gave it.
struct MatrixArgument {
  const char* name;
  const char* leading_name;
  BlasPointer data;
  Index leading;
};

/// Likewise. With a negative increment, the first element is the last in memory.
struct VectorArgument {
  const char* name;
  const char* increment_name;
  BlasPointer data;
  Index increment;
};

inline MatrixArgument matrix_a(BlasPointer a, Index lda) { return {"a", "lda", a, lda}; }
inline MatrixArgument matrix_b(BlasPointer b, Index ldb) { return {"b", "ldb", b, ldb}; }
inline MatrixArgument matrix_c(BlasPointer c, Index ldc) { return {"c", "ldc", c, ldc}; }
inline VectorArgument vector_x(BlasPointer x, Index incx) { return {"x", "incx", x, incx}; }
inline VectorArgument vector_y(BlasPointer y, Index incy) { return {"y", "incy", y, incy}; }

/// What a routine does with an operand. One that it skips may be a null pointer.
enum class Use { skips, reads, writes, updates };

inline Use read_if(bool is_read) { return is_read ? Use::reads : Use::skips; }
inline Use scaled_by_beta(const Scalar& beta) { return beta == 0 ? Use::writes : Use::updates; }

constexpr Structure triangular_with(blas::Diag diag) {
  return diag == blas::Diag::unit ? Structure::unit_triangular : Structure::triangular;
}

/// A temporary matrix, and the storage that it lies in.
struct BlasTemporary {
  std::shared_ptr<void> storage;
  BlasMatrix matrix;
};

class BlasRoutine {
  template <class T, class Problem>
  using Need =
      std::conditional_t<OneOf<Problem, FormulaProblem>, Formulas<T>,
                         std::conditional_t<OneOf<Problem, Copies>, Moves<T>, Runs<Problem, T>>>;

 public:
  /// `Array` gives the element type. Only the problems that are listed are compiled.
  template <class Array, class Backend, class... Problems>
  BlasRoutine(const char* called, const Backend& backend, Types<Array> /*memory*/,
              Types<Problems...> /*problems*/)
      : operation(called),
        type(element_type_of<BlasValue<Array>>()),
        engine_(engine_of(backend, NeedsIf<real_or_complex_elements<BlasValue<Array>>(),
                                           Need<BlasValue<Array>, Problems>...>{})) {
    check_blas_memory<Array>(called, backend);
    run_pending();
  }

  BlasRoutine(const BlasRoutine&) = delete;
  BlasRoutine& operator=(const BlasRoutine&) = delete;

  bool is_on_host() const { return engine_.device == nullptr; }

  template <class... Choices>
  void check_choices(Choices... choices) const {
    (check_choice(operation, choices), ...);
  }

  void check_size(const char* name, Index size) const { check_not_negative(operation, name, size); }

  void check_factors(const Scalar& alpha, const Scalar& beta = 0) const {
    check_scalars(operation, type, value_of(alpha), value_of(beta));
  }

  /// Checks an operand against its memory and against the earlier ones, and keeps it alive.
  QUOIN_NOINLINE View bind(const char* name, BlasPointer data, const Layout& layout, Use use,
                           ElementType element, InPlace in_place = InPlace::refused) {
    Bound& own = bound_[count_++];
    own = {name, use, element, layout, nullptr};
    data.place(operation, name, own.layout);
    if (use == Use::skips && is_on_host()) return view_of_bound(own);
    own.storage = engine_.calls->borrow(operation, name, engine_.backend, data.memory, own.layout,
                                        element, own.is_written());
    for (const Bound& other : std::span(bound_, count_ - 1)) {
      if (!(own.is_written() && other.use != Use::skips) &&
          !(other.is_written() && use != Use::skips))
        continue;
      const View one = view_of_bound(own), two = view_of_bound(other);
      if (!(in_place == InPlace::allowed && same_elements(one, two)) && share_elements(one, two))
        refuse(operation, name, " overlaps ", other.name);
    }
    return view_of_bound(own);
  }

  /// op(matrix), which is `rows` by `columns`.
  QUOIN_NOINLINE BlasMatrix matrix(const MatrixArgument& given, blas::Order order, Index rows,
                                   Index columns, Use use, blas::Op op = blas::Op::none) {
    const bool by_rows = (order == blas::Order::row_major) == (op == blas::Op::none);
    check_leading(operation, given.leading_name, given.leading, by_rows ? columns : rows);
    const Layout layout = strided_layout(
        operation, {rows, columns}, {by_rows ? given.leading : 1, by_rows ? 1 : given.leading});
    return {bind(given.name, given.data, layout, use, type).origin(),
            rows,
            columns,
            layout.stride(0),
            layout.stride(1),
            op == blas::Op::conjugate_transpose && is_complex(type)};
  }

  /// A square matrix of which one triangle is stored.
  BlasMatrix triangle(const MatrixArgument& given, blas::Order order, blas::Uplo uplo,
                      Structure structure, Index side, Use use, blas::Op op = blas::Op::none) {
    BlasMatrix square = matrix(given, order, side, side, use, op);
    square.region =
        (uplo == blas::Uplo::lower) == (op == blas::Op::none) ? Region::lower : Region::upper;
    square.structure = structure;
    return square;
  }

  /// Only an input may repeat its element. Two vectors may be one if `in_place` allows it.
  QUOIN_NOINLINE View any_vector(const VectorArgument& given, Index length, Use use,
                                 InPlace in_place = InPlace::refused) {
    length = std::max<Index>(length, 0);
    if (length > 1 && use >= Use::writes) check_increment(given);
    Layout layout = strided_layout(operation, {length}, {given.increment});
    if (given.increment < 0 && length > 0) layout.offset = (1 - length) * given.increment;
    return bind(given.name, given.data, layout, use, type, in_place);
  }

  /// As level 2 takes one.
  BlasMatrix vector(const VectorArgument& given, Index length, Use use) {
    check_increment(given);
    return {any_vector(given, length, use).origin(), length, 1, given.increment, 0};
  }

  /// Its lines are aligned, and an odd number of cache lines apart.
  QUOIN_NOINLINE BlasTemporary temporary(Index rows, Index columns, bool by_rows,
                                         ElementType element) const {
    const Index unit = 128 / bytes_of(element);
    const Index pitch = (ceil_div(by_rows ? columns : rows, unit) | 1) * unit;
    auto storage = engine_.allocate((by_rows ? rows : columns) * pitch * bytes_of(element));
    const BlasMatrix matrix{
        {storage.get(), 0, element}, rows, columns, by_rows ? pitch : 1, by_rows ? 1 : pitch};
    return {std::move(storage), matrix};
  }

  template <class Problem>
  void run(const Problem& problem) const {
    with_call([&](const Call& call) {
      engine_.submit(problem, call, OneOf<Problem, FormulaProblem> ? working_of(type) : type,
                     OneOf<Problem, Copies> ? type : TypeCode{});
    });
  }

  const char* const operation;
  const ElementType type;

 private:
  struct Bound {
    const char* name = nullptr;
    Use use = Use::skips;
    ElementType type = {};
    Layout layout = {};
    std::shared_ptr<void> storage = {};

    bool is_written() const { return use >= Use::writes; }
  };

  static constexpr std::size_t most_operands = 3;

  View view_of_bound(const Bound& bound) const {
    return {bound.storage.get(), bound.layout, bound.type, engine_.device};
  }

  void check_increment(const VectorArgument& given) const {
    if (given.increment == 0) refuse(operation, given.increment_name, " is 0, but must not be");
  }

  /// Every step of a routine counts as reading all its inputs and writing all its results.
  QUOIN_NOINLINE void with_call(FunctionRef<void(const Call&)> use) const {
    if (is_on_host()) return use({operation, {}, 0});
    std::vector<View> views;
    views.reserve(2 * most_operands);
    for (const Bound& bound : std::span(bound_, count_)) {
      if (bound.is_written()) views.push_back(view_of_bound(bound));
    }
    const std::size_t outputs = views.size();
    for (const Bound& bound : std::span(bound_, count_)) {
      if (bound.use == Use::reads || bound.use == Use::updates)
        views.push_back(view_of_bound(bound));
    }
    use({operation, views, outputs});
  }

  Engine engine_;
  Bound bound_[most_operands];
  std::size_t count_ = 0;
};

/// For a routine that writes to an Array.
template <class Array, class... Problems, class Backend>
BlasRoutine writing_routine(const char* operation, const Backend& backend) {
  static_assert(!std::is_const_v<std::remove_pointer_t<Array>>,
                "quoin: a BLAS routine cannot write through a pointer to const");
  static_assert(!(OneOf<SolveProblem, Problems...> && Narrow<BlasValue<Array>>),
                "quoin: trsv and trsm take float, double or complex");
  return {operation, backend, Types<Array>{}, Types<Problems...>{}};
}

}  // namespace quoin::detail

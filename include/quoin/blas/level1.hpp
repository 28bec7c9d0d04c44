// Level 1 of the BLAS, as formulas for the element-wise engine.
//
// As in reference BLAS, n <= 0 is an empty vector, and so for scal, asum and iamax is an increment
// that is not positive.
#pragma once

#include "quoin/blas/routine.hpp"

namespace quoin {
namespace detail {

/// A formula on a routine's vectors.
class VectorFormula {
 public:
  /// If the formula does the same to both parts of a complex number, they are taken as real
  /// elements, which then lie side by side.
  VectorFormula(const BlasRoutine& routine, bool treats_parts_alike, int results = 1)
      : routine_(routine),
        splits_(treats_parts_alike && is_complex(routine.type)),
        trace_(routine.operation, routine.operation, routine.type, results) {}

  Term input(const View& vector) { return trace_input(trace_, as_taken(vector)); }

  Term number(const Scalar& value) {
    const Term real = trace_number(trace_, value.real());
    if (splits_ || !is_complex(routine_.type)) return real;
    return {real.real, trace_number(trace_, value.imag()).real};
  }

  Term step(Op op, Term a, Term b = {}) { return trace_op(trace_, op, a, b); }
  Term times(const Scalar& factor, Term x) { return step(Op::multiply, number(factor), x); }

  /// A result that is no step would be read only as it is written, after the other has replaced it.
  Term copy_of(Term x) { return trace_op(trace_, Op::where, x, x, x); }

  Term conjugate(Term x) {
    return x.imag == Term::absent ? x : Term{x.real, step(Op::negate, {x.imag}).real};
  }

  /// Its results replace the last of its inputs.
  void update(std::initializer_list<Term> results) {
    for (int i = 0; i < trace_.results; ++i)
      trace_.set_output(i, trace_.views[trace_.view_count - trace_.results + i],
                        results.begin()[i]);
    run();
  }

  void sum_into(const View& result, Term term) {
    trace_.set_output(0, result, term);
    trace_.recipe.how = {Fold::sum};
    run();
  }

 private:
  View as_taken(const View& vector) {
    if (!splits_) return vector;
    Layout& parts = layouts_[trace_.recipe.formula.inputs];
    parts = {
        {vector.layout.extent(0), 2}, {2 * vector.layout.stride(0), 1}, 2 * vector.layout.offset};
    return {vector.memory, parts, part_of(vector.type), vector.device};
  }

  QUOIN_NOINLINE void run() {
    const Call call = trace_.call();
    FormulaProblem problem;
    state_formula(problem, call, check_formula(call, trace_.recipe), trace_.recipe);
    if (trace_.views[0].layout.size() > 0) routine_.run(problem);
  }

  const BlasRoutine& routine_;
  bool splits_;
  Layout layouts_[2];
  Trace trace_;
};

QUOIN_NOINLINE inline void run_swap(BlasRoutine&& routine, Index n, const VectorArgument& given_x,
                                    const VectorArgument& given_y) {
  VectorFormula formula(routine, true, 2);
  const Term x = formula.input(routine.any_vector(given_x, n, Use::updates));
  const Term y = formula.input(routine.any_vector(given_y, n, Use::updates, InPlace::allowed));
  formula.update({formula.copy_of(y), formula.copy_of(x)});
}

QUOIN_NOINLINE inline void run_scal(BlasRoutine&& routine, Index n, const Scalar& alpha,
                                    const VectorArgument& given_x) {
  routine.check_factors(alpha);
  VectorFormula formula(routine, alpha.imag() == 0);
  const Term x =
      formula.input(routine.any_vector(given_x, given_x.increment > 0 ? n : 0, Use::updates));
  formula.update({formula.times(alpha, x)});
}

QUOIN_NOINLINE inline void run_copy(BlasRoutine&& routine, Index n, const VectorArgument& given_x,
                                    const VectorArgument& given_y) {
  const View x = routine.any_vector(given_x, n, Use::reads);
  // With an increment of 0, only the last element stays.
  const Index kept = given_y.increment == 0 ? std::min<Index>(n, 1) : n;
  const View y = routine.any_vector(given_y, kept, Use::writes, InPlace::allowed);
  if (n <= 0) return;
  const Layout last = sliced(x.layout, 0, n - kept, n, 1);
  if (same_elements(x.with(last), y)) return;
  const CopyProblem problem = copy_problem(y, x.with(last));
  routine.run(Copies(&problem, 1));
}

QUOIN_NOINLINE inline void run_axpy(BlasRoutine&& routine, Index n, const Scalar& alpha,
                                    const VectorArgument& given_x, const VectorArgument& given_y) {
  routine.check_factors(alpha);
  VectorFormula formula(routine, alpha.imag() == 0);
  const Term x = formula.input(routine.any_vector(given_x, n, read_if(alpha != 0)));
  const Term y = formula.input(routine.any_vector(given_y, n, Use::updates, InPlace::allowed));
  if (alpha != 0) formula.update({formula.step(Op::add, formula.times(alpha, x), y)});
}

/// Where a routine puts its one number.
struct ResultArgument {
  template <class Array>
  ResultArgument(Array array) : data(array), type(element_type_of<BlasValue<Array>>()) {
    static_assert(!std::is_const_v<std::remove_pointer_t<Array>>,
                  "quoin: a BLAS routine cannot write through a pointer to const");
  }

  View bound_by(BlasRoutine& routine) const {
    return routine.bind("result", data, {}, Use::writes, type);
  }

  BlasPointer data;
  ElementType type;
};

QUOIN_NOINLINE inline void run_dot(BlasRoutine&& routine, bool conjugates, Index n,
                                   const VectorArgument& given_x, const VectorArgument& given_y,
                                   const ResultArgument& result) {
  VectorFormula formula(routine, false);
  const Term x = formula.input(routine.any_vector(given_x, n, Use::reads));
  const Term y = formula.input(routine.any_vector(given_y, n, Use::reads));
  formula.sum_into(result.bound_by(routine),
                   formula.step(Op::multiply, conjugates ? formula.conjugate(x) : x, y));
}

/// Of the magnitudes of all the parts, or of the elements as they are.
QUOIN_NOINLINE inline void run_asum(BlasRoutine&& routine, bool takes_magnitude, Index n,
                                    const VectorArgument& given_x, const ResultArgument& result) {
  VectorFormula formula(routine, takes_magnitude);
  const Term x =
      formula.input(routine.any_vector(given_x, given_x.increment > 0 ? n : 0, Use::reads));
  formula.sum_into(result.bound_by(routine), takes_magnitude ? formula.step(Op::abs, x) : x);
}

QUOIN_NOINLINE inline void run_iamax(BlasRoutine&& routine, bool wants_smallest,
                                     bool takes_magnitude, Index n, const VectorArgument& given_x,
                                     const ResultArgument& result) {
  const View x = routine.any_vector(given_x, given_x.increment > 0 ? n : 0, Use::reads);
  const View index = result.bound_by(routine);
  if (index.type == ElementType::uint32 && n > Index{1} << 32)
    refuse(routine.operation, "n is ", n, ", but the result has only 32 bits");
  routine.run(ExtremeProblem{index.origin(),
                             {x.origin(), x.layout.size(), 1, given_x.increment, 0},
                             wants_smallest,
                             takes_magnitude});
}

/// For a routine that reads an X, and writes one number to a Result.
template <class X, class Result, class Problem, class Backend>
BlasRoutine reducing_routine(const char* operation, const Backend& backend) {
  static_assert(BlasMemory<X>::is_host == BlasMemory<Result>::is_host,
                "quoin: a Cpu takes pointers, and an OpenCL takes blas::Buffer");
  if constexpr (OneOf<Problem, ExtremeProblem>) {
    using Place = BlasValue<Result>;
    static_assert(std::is_integral_v<Place> && (sizeof(Place) == 8 || OneOf<Place, std::uint32_t>),
                  "quoin: an index is written as 64 bits, or as std::uint32_t");
  }
  return {operation, backend, Types<X>{}, Types<Problem>{}};
}

/// Waits for the number that `write(memory)` writes.
template <class Number, class X, class Backend, class Write>
Number returned(const Backend& backend, const Write& write) {
  if constexpr (BlasMemory<X>::is_host) {
    Number result{};
    write(&result);
    return result;
  } else {
    const auto result = empty<Number>({}, backend);
    write(blas::Buffer<Number>{static_cast<_cl_mem*>(view_of(result).memory)});
    return result.item();
  }
}

}  // namespace detail

namespace blas {

template <class Backend, class X>
void swap(const Backend& backend, std::int64_t n, X x, std::int64_t incx, X y, std::int64_t incy) {
  using namespace detail;
  run_swap(writing_routine<X, FormulaProblem>("blas::swap", backend), n, vector_x(x, incx),
           vector_y(y, incy));
}

/// x *= alpha
template <class Backend, class X>
void scal(const Backend& backend, std::int64_t n, Scalar alpha, X x, std::int64_t incx) {
  using namespace detail;
  run_scal(writing_routine<X, FormulaProblem>("blas::scal", backend), n, alpha, vector_x(x, incx));
}

/// y = x
template <class Backend, class Y>
void copy(const Backend& backend, std::int64_t n, detail::BlasInput<Y> x, std::int64_t incx, Y y,
          std::int64_t incy) {
  using namespace detail;
  run_copy(writing_routine<Y, Copies>("blas::copy", backend), n, vector_x(x, incx),
           vector_y(y, incy));
}

/// y += alpha * x
template <class Backend, class Y>
void axpy(const Backend& backend, std::int64_t n, Scalar alpha, detail::BlasInput<Y> x,
          std::int64_t incx, Y y, std::int64_t incy) {
  using namespace detail;
  run_axpy(writing_routine<Y, FormulaProblem>("blas::axpy", backend), n, alpha, vector_x(x, incx),
           vector_y(y, incy));
}

// As nrm2 does, each of the rest either writes to `result` without waiting for a device, or waits
// and returns its number. For 16-bit elements, `result` may be float, and what is returned is.

/// The sum of x * y, for real elements.
template <class Backend, class X, class Result>
void dot(const Backend& backend, std::int64_t n, X x, std::int64_t incx, detail::BlasInput<X> y,
         std::int64_t incy, Result result) {
  using namespace detail;
  real_elements<BlasValue<X>>();
  same_or_wide<BlasValue<X>, BlasValue<Result>>();
  run_dot(reducing_routine<X, Result, FormulaProblem>("blas::dot", backend), false, n,
          vector_x(x, incx), vector_y(y, incy), result);
}

template <class Backend, class X>
detail::Wide<detail::BlasValue<X>> dot(const Backend& backend, std::int64_t n, X x,
                                       std::int64_t incx, detail::BlasInput<X> y,
                                       std::int64_t incy) {
  return detail::returned<detail::Wide<detail::BlasValue<X>>, X>(
      backend, [&](auto result) { blas::dot(backend, n, x, incx, y, incy, result); });
}

/// As dot, for any elements.
template <class Backend, class X, class Result>
void dotu(const Backend& backend, std::int64_t n, X x, std::int64_t incx, detail::BlasInput<X> y,
          std::int64_t incy, Result result) {
  using namespace detail;
  same_or_wide<BlasValue<X>, BlasValue<Result>>();
  run_dot(reducing_routine<X, Result, FormulaProblem>("blas::dotu", backend), false, n,
          vector_x(x, incx), vector_y(y, incy), result);
}

template <class Backend, class X>
detail::Wide<detail::BlasValue<X>> dotu(const Backend& backend, std::int64_t n, X x,
                                        std::int64_t incx, detail::BlasInput<X> y,
                                        std::int64_t incy) {
  return detail::returned<detail::Wide<detail::BlasValue<X>>, X>(
      backend, [&](auto result) { blas::dotu(backend, n, x, incx, y, incy, result); });
}

/// As dotu, with the conjugate of x.
template <class Backend, class X, class Result>
void dotc(const Backend& backend, std::int64_t n, X x, std::int64_t incx, detail::BlasInput<X> y,
          std::int64_t incy, Result result) {
  using namespace detail;
  same_or_wide<BlasValue<X>, BlasValue<Result>>();
  run_dot(reducing_routine<X, Result, FormulaProblem>("blas::dotc", backend), true, n,
          vector_x(x, incx), vector_y(y, incy), result);
}

template <class Backend, class X>
detail::Wide<detail::BlasValue<X>> dotc(const Backend& backend, std::int64_t n, X x,
                                        std::int64_t incx, detail::BlasInput<X> y,
                                        std::int64_t incy) {
  return detail::returned<detail::Wide<detail::BlasValue<X>>, X>(
      backend, [&](auto result) { blas::dotc(backend, n, x, incx, y, incy, result); });
}

/// The sum of |re| + |im|.
template <class Backend, class X, class Result>
void asum(const Backend& backend, std::int64_t n, X x, std::int64_t incx, Result result) {
  using namespace detail;
  same_or_wide<RealPart<BlasValue<X>>, BlasValue<Result>>();
  run_asum(reducing_routine<X, Result, FormulaProblem>("blas::asum", backend), true, n,
           vector_x(x, incx), result);
}

template <class Backend, class X>
detail::Wide<detail::RealPart<detail::BlasValue<X>>> asum(const Backend& backend, std::int64_t n,
                                                          X x, std::int64_t incx) {
  return detail::returned<detail::Wide<detail::RealPart<detail::BlasValue<X>>>, X>(
      backend, [&](auto result) { blas::asum(backend, n, x, incx, result); });
}

/// The first place, counting from 0, with the largest |re| + |im|; 0 for an empty vector. A NaN is
/// passed over unless it comes first.
template <class Backend, class X, class Result>
void iamax(const Backend& backend, std::int64_t n, X x, std::int64_t incx, Result result) {
  using namespace detail;
  run_iamax(reducing_routine<X, Result, ExtremeProblem>("blas::iamax", backend), false, true, n,
            vector_x(x, incx), result);
}

template <class Backend, class X>
std::int64_t iamax(const Backend& backend, std::int64_t n, X x, std::int64_t incx) {
  return detail::returned<std::int64_t, X>(
      backend, [&](auto result) { blas::iamax(backend, n, x, incx, result); });
}

/// As iamax, for the smallest.
template <class Backend, class X, class Result>
void iamin(const Backend& backend, std::int64_t n, X x, std::int64_t incx, Result result) {
  using namespace detail;
  run_iamax(reducing_routine<X, Result, ExtremeProblem>("blas::iamin", backend), true, true, n,
            vector_x(x, incx), result);
}

template <class Backend, class X>
std::int64_t iamin(const Backend& backend, std::int64_t n, X x, std::int64_t incx) {
  return detail::returned<std::int64_t, X>(
      backend, [&](auto result) { blas::iamin(backend, n, x, incx, result); });
}

}  // namespace blas
}  // namespace quoin

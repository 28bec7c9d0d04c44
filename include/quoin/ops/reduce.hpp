// Reductions over any axes, of a tensor or of a formula.
#pragma once

#include "quoin/core/factories.hpp"
#include "quoin/ops/elementwise.hpp"

namespace quoin {

enum class Reduction { sum, mean, prod, max, min };

namespace detail {

/// Truths are counted as integers.
template <class T>
using NumericBase = std::conditional_t<OneOf<T, bool>, std::int64_t, T>;

inline Folding folding_of(Reduction reduction, const NormOptions& over) {
  constexpr Fold folds[] = {Fold::sum, Fold::sum, Fold::product, Fold::largest, Fold::smallest};
  return {folds[static_cast<int>(reduction)], &over, reduction == Reduction::mean};
}

/// Of x itself.
template <class Result, class Base, class Out, class T, class Backend>
QUOIN_NOINLINE auto reduce(const char* operation, const char* name, Reduction reduction,
                           const Out& out, const Tensor<T, Backend>& x,
                           const ReduceOptions& options) {
  const NormOptions over{options.axes, options.keep_dims};
  Trace trace(operation, name, element_type_of<Base>());
  return complete<Result, Base>(trace, trace_input(trace, view_of(x)), x.backend(), out,
                                folding_of(reduction, over));
}

template <class T>
constexpr bool ordered_elements() {
  static_assert(!Complex<T>, "quoin: this operation does not take complex elements");
  return !Complex<T>;
}

template <class T>
constexpr bool truth_elements() {
  static_assert(OneOf<T, bool>, "quoin: any_of and all_of take bool tensors; compare first");
  return OneOf<T, bool>;
}

/// A reduction's result as a real formula goes on with it: unrounded, and with the rank of x.
template <class T, class Backend>
using Statistic = Tensor<Wide<T>, Backend>;

/// Runs a formula on tensors of T, and of the type that T works in.
template <class Result, class T, class Out, class Function, class X, class... More>
auto run_mixed(const char* operation, const Folding& how, const Out& out, const Function& function,
               const X& x, const More&... more) {
  Trace trace(operation, operation, element_type_of<T>());
  const Term terms[] = {traced<Wide<T>, Wide<T>>(trace, x),
                        traced<Wide<T>, Wide<T>>(trace, more)...};
  const Term result = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return function(Symbol<Wide<T>, Wide<T>>{&trace, terms[I]}...).term;
  }
  (std::index_sequence_for<X, More...>{});
  return complete<Result, T>(trace, result, x.backend(), out, how);
}

/// Runs `function(unit, x...)`, which gives an array of terms, into their means in `means`.
/// FormulaProblem::sums_squares says what the unit is.
template <class T, std::size_t Count, class Backend, class Function, class... X>
void average_squares(const char* operation, const Shape& axes,
                     const std::array<Statistic<T, Backend>, Count>& means,
                     const Function& function, const X&... x) {
  using R = Wide<T>;
  const NormOptions over{axes, true};
  Trace trace(operation, operation, element_type_of<T>(), Count);
  trace.problem.sums_squares = true;
  const Symbol<R, R> unit{&trace, trace_number(trace, 1)};
  const Term inputs[] = {trace_input(trace, view_of(x))...};
  const auto symbols = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return function(unit, Symbol<R, R>{&trace, inputs[I]}...);
  }
  (std::index_sequence_for<X...>{});
  Term results[Count];
  for (std::size_t i = 0; i < Count; ++i) {
    results[i] = symbols[i].term;
    std::construct_at(trace.views + i, view_of(means[i]));
  }
  run_trace<R>(trace, means[0].backend(), results, folding_of(Reduction::mean, over));
}

/// What undoes the shrinking of the values behind a mean of squares.
template <class R>
Symbol<R, R> growth_of(const Symbol<R, R>& squares) {
  return where(squares < 0, 1 / shrink<R>(), 1);
}

/// The mean is `rough + mean(x - rough)`, which keeps the bits that one float has no room for.
/// Where `squares` is negative, it and `offset` are of shrunk deviations.
template <class T, class Backend>
struct Moments {
  Statistic<T, Backend> rough;
  Statistic<T, Backend> offset;   ///< mean(x - rough)
  Statistic<T, Backend> squares;  ///< mean((x - rough)^2)
};

/// The rough mean is that of `sample`, which is x or a part of it.
template <class T, class Backend>
QUOIN_NOINLINE Moments<Plain<T>, Backend> moments_of(const char* operation,
                                                     const Tensor<T, Backend>& x,
                                                     const Tensor<T, Backend>& sample,
                                                     const Shape& axes) {
  const auto rough =
      reduce<Wide<T>, T>(operation, operation, Reduction::mean, NoOut{}, sample, {axes, true});
  const std::array means{allocate<Wide<T>>(operation, rough.shape(), x.backend()),
                         allocate<Wide<T>>(operation, rough.shape(), x.backend())};
  average_squares<T>(
      operation, axes, means,
      [](auto unit, auto value, auto by) {
        const auto scaled = value * unit;
        const auto deviation = scaled - by * unit;
        return std::array{deviation, deviation * deviation};
      },
      x, rough);
  return {rough, means[0], means[1]};
}

template <class Out, class T, class Backend>
QUOIN_NOINLINE auto run_variance(const char* operation, const Out& out, const Tensor<T, Backend>& x,
                                 const VarianceOptions& options) {
  if (!is_finite(options.correction))
    refuse(operation, "correction is ", options.correction, ", but must be finite");
  const Shape shape = norm_shape(operation, x.shape(), {options.axes, options.keep_dims});
  const auto spread = allocate<Wide<T>>(operation, shape, x.backend());
  const NormProblem lines =
      norm_problem(view_of(spread), view_of(x), reduced_axes(operation, x.shape(), options.axes),
                   element_type_of<T>());
  // A device is bound by its memory, and the kernel for rows reads x once.
  if (lines.is_of_rows() && view_of(x).device != nullptr) {
    RowProblem rows = lines.as_rows();
    rows.operation = RowOperation::variance;
    submit_call(operation, x.backend(), rows, Types<Plain<T>>{}, view_of(spread), view_of(x));
  } else {
    const auto moments = moments_of(operation, x, x, options.axes);
    fuse_into(
        spread,
        [](auto offset, auto squares) {
          const auto growth = growth_of(squares);
          return (abs(squares) - offset * offset) * growth * growth;
        },
        moments.offset.reshape(shape), moments.squares.reshape(shape));
  }
  const Index terms = x.size() / std::max<Index>(spread.size(), 1);
  const auto count = static_cast<double>(terms), freedom = count - options.correction;
  return run_mixed<Plain<T>, T>(
      operation, {}, out,
      [&](auto plain) {
        return maximum(plain, 0) * (freedom > 0 ? count / freedom : infinite<double>());
      },
      spread);
}

/// The largest element where that is finite and else 0, and the sum of exp(x - that).
template <class T, class Backend>
QUOIN_NOINLINE std::array<Statistic<T, Backend>, 2> shifted_exponentials(
    const char* operation, const Tensor<T, Backend>& x, const Shape& axes) {
  const NormOptions over{axes, true};
  const Shape shape = norm_shape(operation, x.shape(), over);
  const auto shift = x.size() == 0 ? zeros<Wide<T>>(shape, x.backend())
                                   : reduce<Wide<T>, T>(operation, operation, Reduction::max,
                                                        NoOut{}, x, {axes, true});
  fuse_into(
      shift, [](auto largest) { return where(isinf(largest), 0, largest); }, shift);
  return {shift, run_mixed<Wide<T>, T>(
                     operation, folding_of(Reduction::sum, over), NoOut{},
                     [](auto value, auto by) { return exp(value - by); }, x, shift)};
}

template <class Out, class T, class Backend>
QUOIN_NOINLINE auto run_logsumexp(const char* operation, const Out& out,
                                  const Tensor<T, Backend>& x, const ReduceOptions& options) {
  const Shape shape = norm_shape(operation, x.shape(), {options.axes, options.keep_dims});
  const auto [shift, total] = shifted_exponentials(operation, x, options.axes);
  return run_mixed<Plain<T>, T>(
      operation, {}, out, [](auto by, auto all) { return by + log(all); }, shift.reshape(shape),
      total.reshape(shape));
}

template <class Out, class T, class Backend>
QUOIN_NOINLINE auto run_cumsum(const char* operation, const Out& out, const Tensor<T, Backend>& x,
                               const CumsumOptions& options) {
  using Sum = SumOf<Plain<T>>;
  const NormOptions over{{options.axis}};
  Trace trace(operation, "cumsum", element_type_of<Sum>());
  return complete<Sum, Sum>(trace, trace_input(trace, view_of(x)), x.backend(), out,
                            {Fold::running_sum, &over});
}

template <class Out, class Function, class... X>
auto run_fuse_reduce(const char* operation, const Out& out, Reduction reduction,
                     const ReduceOptions& options, const Function& function, const X&... x) {
  using Base = BaseOf<std::int64_t, X...>;
  if (std::is_integral_v<Base> && reduction == Reduction::mean)
    refuse(operation, "a mean needs real elements; convert with as<T>()");
  if (Complex<Base> && reduction > Reduction::mean)
    refuse(operation, "complex elements take only a sum or a mean");
  const NormOptions over{options.axes, options.keep_dims};
  return run_fused<true>(operation, "fuse_reduce", folding_of(reduction, over), out, function,
                         x...);
}

}  // namespace detail

// Each of these defines `name(x, options)` and `name_into(out, x, options)`.

#define QUOIN_REDUCTION(name, Options, holds, ...)                                  \
  template <class T, class Backend>                                                 \
  auto name(const Tensor<T, Backend>& x, const Options& options = {}) {             \
    using namespace detail;                                                         \
    [[maybe_unused]] constexpr const char* operation = #name;                       \
    [[maybe_unused]] const NoOut out;                                               \
    if constexpr (holds) return __VA_ARGS__;                                        \
  }                                                                                 \
  template <class Out, class BackendOut, class T, class Backend>                    \
  void name##_into(const Tensor<Out, BackendOut>& out, const Tensor<T, Backend>& x, \
                   const Options& options = {}) {                                   \
    using namespace detail;                                                         \
    [[maybe_unused]] constexpr const char* operation = #name "_into";               \
    if constexpr (holds) __VA_ARGS__;                                               \
  }

#define QUOIN_FOLD(name, reduction, holds, Result, Base) \
  QUOIN_REDUCTION(name, ReduceOptions, holds,            \
                  reduce<Result, Base>(operation, #name, Reduction::reduction, out, x, options))

QUOIN_FOLD(sum, sum, true, SumOf<Plain<T>>, NumericBase<Plain<T>>)
QUOIN_FOLD(mean, mean, real_or_complex_elements<T>(), Plain<T>, Plain<T>)
QUOIN_FOLD(prod, prod, ordered_elements<T>(), SumOf<Plain<T>>, NumericBase<Plain<T>>)
QUOIN_FOLD(amax, max, ordered_elements<T>(), Plain<T>, NumericBase<Plain<T>>)
QUOIN_FOLD(amin, min, ordered_elements<T>(), Plain<T>, NumericBase<Plain<T>>)
QUOIN_FOLD(any_of, max, truth_elements<T>(), bool, float)
QUOIN_FOLD(all_of, min, truth_elements<T>(), bool, float)
QUOIN_REDUCTION(logsumexp, ReduceOptions, real_elements<T>(),
                run_logsumexp(operation, out, x, options))
QUOIN_REDUCTION(variance, VarianceOptions, real_elements<T>(),
                run_variance(operation, out, x, options))
QUOIN_REDUCTION(cumsum, CumsumOptions, ordered_elements<T>(),
                run_cumsum(operation, out, x, options))

#undef QUOIN_FOLD
#undef QUOIN_REDUCTION

template <class Out, class Backend, class Function, class... X>
requires detail::Operands<X...>
void fuse_reduce_into(const Tensor<Out, Backend>& out, Reduction reduction,
                      const ReduceOptions& options, const Function& function, const X&... x) {
  detail::run_fuse_reduce("fuse_reduce_into", out, reduction, options, function, x...);
}

/// As fuse, and reduced in the same pass. Integers reduce to int64, but uint64 to itself. Truths
/// reduce to the type that the formula works in.
template <class Function, class... X>
requires detail::Operands<X...>
auto fuse_reduce(Reduction reduction, const ReduceOptions& options, const Function& function,
                 const X&... x) {
  return detail::run_fuse_reduce("fuse_reduce", detail::NoOut{}, reduction, options, function,
                                 x...);
}

}  // namespace quoin

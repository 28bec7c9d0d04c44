// Reductions over any axes, of a tensor or of a formula.
#pragma once

#include "quoin/ops/elementwise.hpp"
#include "quoin/ops/quantity.hpp"

namespace quoin {

enum class Reduction { sum, mean, prod, max, min };

namespace detail {

inline Folding folding_of(Reduction reduction, const ReduceOptions& options) {
  constexpr Fold folds[] = {Fold::sum, Fold::sum, Fold::product, Fold::largest, Fold::smallest};
  return {folds[static_cast<int>(reduction)],
          {options.axes, options.keep_dims},
          reduction == Reduction::mean};
}

/// The formula that is just its input, folded.
struct Reduce {
  static constexpr NameId id = id_of("reduce");

  struct Options {
    const char* name;
    Folding how;
    bool tests_truths = false;

    /// The type of the formula. Truths are counted as integers, and tested as floats.
    ElementType type_for(ElementType input) const {
      if (tests_truths) return ElementType::float32;
      if (how.fold == Fold::running_sum || input == ElementType::boolean) return sum_of(input);
      return input;
    }

    bool operator==(const Options&) const = default;
  };

  static Layout result(const char* called, const Options& options, std::span<const View> in) {
    return dense_layout(called, folded_shape(called, in[0].shape(), options.how));
  }
  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void Reduce::run(const Step& step, const Options& options) {
  Trace trace(step.operation, options.name, options.type_for(step.input(0).type));
  trace.recipe.results[0] = trace_input(trace, step.input(0));
  trace.recipe.how = options.how;
  Evaluate::run(step, trace.recipe);
}

template <Domain Takes, Gives Result>
struct ReduceOf : Reduce {
  static constexpr Signature signature{Takes, {Result}};
  template <class Out, class T>
  using Needs = Formulas<std::conditional_t<Takes == Domain::truth, float, T>>;
};

inline double shrink_of(ElementType type) {
  return wide_of(type) == ElementType::float32 ? shrink<float>() : shrink<double>();
}

/// What undoes the shrinking of the values behind a mean of squares.
inline Quantity growth_of(Quantity squares, ElementType type) {
  return where(squares < 0, 1 / shrink_of(type), 1);
}

/// A reduction's result as a real formula goes on with it: unrounded, and with the rank of x.
inline Operand new_statistic(const Step& step, const View& x, const Shape& axes) {
  return {step, wide_of(x.type), norm_shape(step.operation, x.shape(), {axes, true})};
}

inline Operand statistic(const Step& step, Reduction reduction, const View& x, const Shape& axes) {
  const Operand result = new_statistic(step, x, axes);
  step.run<Reduce>({step.operation, folding_of(reduction, {axes, true})}, result, x);
  return result;
}

/// FormulaProblem::sums_squares says how such means stay in range.
inline Folding mean_of_squares(const Shape& axes) { return {Fold::sum, {axes, true}, true, true}; }

/// The mean is `rough + mean(x - rough)`, which keeps the bits that one float has no room for.
/// Where `squares` is negative, it and `offset` are of shrunk deviations.
struct Moments {
  Operand rough;
  Operand offset;   ///< mean(x - rough)
  Operand squares;  ///< mean((x - rough)^2)
};

/// The rough mean is that of `sample`, which is x or a part of it.
QUOIN_PREBUILT Moments moments_of(const Step& step, const View& x, const View& sample,
                                  const Shape& axes) {
  Moments moments{statistic(step, Reduction::mean, sample, axes), new_statistic(step, x, axes),
                  new_statistic(step, x, axes)};
  evaluate(
      step, x.type, {moments.offset, moments.squares}, {x, moments.rough},
      [](const Quantities& in) -> Quantities {
        const Quantity value = in[0], rough = in[1], unit = in[2];
        const Quantity scaled = value * unit;
        const Quantity deviation = scaled - rough * unit;
        return {deviation, deviation * deviation};
      },
      mean_of_squares(axes));
  return moments;
}

/// For a reduction that has read all of x before it writes, so that only their devices must agree.
QUOIN_PREBUILT void check_reduction(const Step& step, const NormOptions& over) {
  check_result_shape(step.operation, step.out(),
                     norm_shape(step.operation, step.input(0).shape(), over));
  check_output(step.operation, step.out());
  check_input(step.operation, step.out(), "x", step.input(0).with(empty_layout()));
}

struct Variance {
  static constexpr NameId id = id_of("variance");
  using Options = VarianceOptions;
  static constexpr Signature signature{Domain::real};
  template <class Out, class T>
  using Needs = Types<Offers<RowProblem, T>, Formulas<T>>;

  static Layout result(const char* called, const Options& options, std::span<const View> in) {
    return L2Norm::result(called, {options.axes, options.keep_dims}, in);
  }
  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void Variance::run(const Step& step, const Options& options) {
  const View &out = step.out(), &x = step.input(0);
  if (!is_finite(options.correction))
    refuse(step.operation, "correction is ", options.correction, ", but must be finite");
  check_reduction(step, {options.axes, options.keep_dims});
  if (step.is_idle()) return;
  const Operand spread(step, wide_of(x.type), out.shape());
  const NormProblem lines =
      norm_problem(spread, x, reduced_axes(step.operation, x.shape(), options.axes), x.type);
  const auto runs_by_rows = [&] {
    RowProblem rows = lines.as_rows();
    rows.operation = RowOperation::variance;
    const View operands[] = {spread, x};
    return step.engine.try_submit(rows, {step.operation, operands}, x.type);
  };
  if (!lines.is_of_rows() || !runs_by_rows()) {
    const Moments moments = moments_of(step, x, x, options.axes);
    evaluate(step, spread.type(), {spread},
             {moments.offset.reshape(out.shape()), moments.squares.reshape(out.shape())},
             [&](const Quantities& in) -> Quantities {
               const Quantity offset = in[0], squares = in[1];
               const Quantity growth = growth_of(squares, x.type);
               const Quantity size = squares.then(Op::abs);
               return {(size - offset * offset) * growth * growth};
             });
  }
  const Index terms = x.layout.size() / spread.size();
  const auto count = static_cast<double>(terms), freedom = count - options.correction;
  evaluate(step, x.type, {out}, {spread}, [&](const Quantities& in) -> Quantities {
    return {maximum(in[0], 0) * (freedom > 0 ? count / freedom : infinite<double>())};
  });
}

struct Logsumexp {
  static constexpr NameId id = id_of("logsumexp");
  using Options = ReduceOptions;
  static constexpr Signature signature{Domain::real};
  template <class Out, class T>
  using Needs = Formulas<T>;

  static Layout result(const char* called, const Options& options, std::span<const View> in) {
    return L2Norm::result(called, {options.axes, options.keep_dims}, in);
  }
  static void run(const Step& step, const Options& options);
};

QUOIN_PREBUILT void Logsumexp::run(const Step& step, const Options& options) {
  const View &out = step.out(), &x = step.input(0);
  check_reduction(step, {options.axes, options.keep_dims});
  if (step.is_idle()) return;
  // The largest element where that is finite, and else 0. A sum of nothing is that 0.
  const Operand shift =
      statistic(step, x.layout.size() == 0 ? Reduction::sum : Reduction::max, x, options.axes);
  evaluate(step, shift.type(), {shift}, {shift}, [](const Quantities& in) -> Quantities {
    return {where(in[0].then(Op::isinf), 0, in[0])};
  });
  const Operand total = new_statistic(step, x, options.axes);
  evaluate(
      step, x.type, {total}, {x, shift},
      [](const Quantities& in) -> Quantities { return {(in[0] - in[1]).then(Op::exp)}; },
      folding_of(Reduction::sum, {options.axes, true}));
  evaluate(step, x.type, {out}, {shift.reshape(out.shape()), total.reshape(out.shape())},
           [](const Quantities& in) -> Quantities { return {in[0] + in[1].then(Op::log)}; });
}

}  // namespace detail

// Each of these defines `name(x, options)` and `name_into(out, x, options)`.

#define QUOIN_FOLD(name, Given, domain, gives, ...)                                              \
  template <detail::Strided X>                                                                   \
  auto name(const X& x, const Given& options = {}) {                                             \
    using namespace detail;                                                                      \
    return apply<ReduceOf<Domain::domain, Gives::gives>>(#name, {#name, __VA_ARGS__}, x);        \
  }                                                                                              \
  template <detail::Strided Out, detail::Strided X>                                              \
  void name##_into(const Out& out, const X& x, const Given& options = {}) {                      \
    using namespace detail;                                                                      \
    apply_into<ReduceOf<Domain::domain, Gives::gives>>(#name "_into", {#name, __VA_ARGS__}, out, \
                                                       x);                                       \
  }

QUOIN_FOLD(sum, ReduceOptions, any, sum, folding_of(Reduction::sum, options))
QUOIN_FOLD(mean, ReduceOptions, real_or_complex, main, folding_of(Reduction::mean, options))
QUOIN_FOLD(prod, ReduceOptions, ordered, sum, folding_of(Reduction::prod, options))
QUOIN_FOLD(amax, ReduceOptions, ordered, main, folding_of(Reduction::max, options))
QUOIN_FOLD(amin, ReduceOptions, ordered, main, folding_of(Reduction::min, options))
QUOIN_FOLD(any_of, ReduceOptions, truth, main, folding_of(Reduction::max, options), true)
QUOIN_FOLD(all_of, ReduceOptions, truth, main, folding_of(Reduction::min, options), true)
QUOIN_FOLD(cumsum, CumsumOptions, ordered, sum, {Fold::running_sum, {{options.axis}}})
QUOIN_UNARY_OPERATION(logsumexp, Logsumexp, ReduceOptions)
QUOIN_UNARY_OPERATION(variance, Variance, VarianceOptions)

#undef QUOIN_FOLD

template <detail::Strided Out, class Function, class... X>
requires detail::Operands<X...>
void fuse_reduce_into(const Out& out, Reduction reduction, const ReduceOptions& options,
                      const Function& function, const X&... x) {
  detail::run_fused<true>("fuse_reduce_into", "fuse_reduce", detail::folding_of(reduction, options),
                          out, function, x...);
}

/// As fuse, and reduced in the same pass. Integers reduce to int64, but uint64 to itself. Truths
/// reduce to the type that the formula works in.
template <class Function, class... X>
requires detail::Operands<X...>
auto fuse_reduce(Reduction reduction, const ReduceOptions& options, const Function& function,
                 const X&... x) {
  return detail::run_fused<true>("fuse_reduce", "fuse_reduce",
                                 detail::folding_of(reduction, options), detail::NoOut{}, function,
                                 x...);
}

}  // namespace quoin

// How the operations take Arrays: what core/apply.hpp and ops/fuse.hpp do for Tensors.
#pragma once

#include "quoin/array/handle.hpp"
#include "quoin/core/short_list.hpp"

namespace quoin::detail {

struct ArrayCalls {
  /// Operands are pointed to, since a copy of each would double the cost of a call.
  using Arrays = std::span<const Array* const>;
  using Views = ShortList<View, 12>;

  template <class Op, std::size_t Outputs, class... X>
  static void apply_into(const char* called, const typename Op::Options& options, const X&... x) {
    with_arrays(
        [&](Arrays operands) {
          if constexpr (std::is_same_v<Op, Gather>) {
            if (operands[1]->is_quantized()) return decode(called, operands, options.axis);
          }
          run(called, operation_of<Op>(), Op::signature, &options, operands, Outputs);
        },
        x...);
  }

  template <class Op, std::size_t Which, class... X>
  static Array result_for(const char* called, const typename Op::Options& options, const X&... x) {
    return with_arrays(
        [&](Arrays inputs) {
          const ElementType type =
              result_type(Op::signature.gives[Which], main_type(called, Op::signature, inputs));
          Views views = views_of(inputs);
          if constexpr (std::is_same_v<Op, Gather>)
            std::construct_at(views.begin(), as_matrices(views[0]));
          return inputs[0]->new_beside(type, Op::result(called, options, views));
        },
        x...);
  }

  static Array concat(const std::vector<Array>& parts, Index axis);
  static void concat_into(const char* called, const Array& out, const std::vector<Array>& parts,
                          Index axis);
  static std::vector<Array> side_by_side(std::vector<Array> weights);

  /// An operand of an element-wise function, or of fuse.
  struct Given {
    template <Strided X>
    Given(const X& x) : array(x), argument(Term{.type = array->dtype()}) {}
    template <Number X>
    Given(X number) : argument(number) {}

    std::optional<Array> array;
    FormulaArgument argument;
  };

  template <class Out, class... X>
  static auto operate(const Function& function, const Out& out, const X&... x) {
    Given operands[] = {x...};
    const ElementType type = promote(function, operands);
    Trace trace(function.called, function.name,
                type == ElementType::boolean ? ElementType::float32 : type);
    const Term result = only_step(trace, function, type, operands);
    return complete(trace, result, operands, out);
  }

  template <class Out, class Callable, class... X>
  static auto fuse(const char* called, const char* name, const Folding& how, const Out& out,
                   const Callable& function, const X&... x) {
    Given operands[] = {x...};
    const ElementType base = promote(called, how, operands);
    Trace trace(called, name, base);
    trace.recipe.how = how;
    Term terms[sizeof...(X)];
    for (std::size_t i = 0; i < sizeof...(X); ++i) terms[i] = term_of(trace, operands[i], base);
    Term result = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return function(Symbol<Array, Array>{&trace, terms[I]}...).term;
    }
    (std::index_sequence_for<X...>{});
    if (how.fold != Fold::none) result.type = reduction_of(result.type, base);
    return complete(trace, result, operands, out);
  }

  /// A function of the symbols that `fuse` gave.
  template <class... X>
  static Symbol<Array, Array> step(Trace& trace, const Function& function, const X&... x) {
    const FormulaArgument arguments[] = {argument_of<std::complex<double>>(trace, x)...};
    return {&trace, checked_step(trace, function, arguments)};
  }

  static Array pack(const char* called, const Array& x, Side side);
  static void print(std::ostream& stream, const Array& x);

 private:
  friend class quoin::Array;

  template <class Use, class... X>
  static auto with_arrays(const Use& use, const X&... x) {
    // An Array that is made of a Tensor lasts until the call returns.
    const auto address = [](const Array& array) { return &array; };
    return use(std::initializer_list<const Array*>{address(x)...});
  }

  static Views views_of(Arrays arrays);
  /// What the inputs that share a type promote to.
  static ElementType main_type(const char* called, const Signature& signature, Arrays inputs);
  static void check_writable(const char* called, const Array& out);
  static void run(const char* called, const Operation& operation, const Signature& signature,
                  const void* options, Arrays operands, std::size_t outputs);
  static void decode(const char* called, Arrays operands, Index axis);

  static ElementType promote(const Function& function, std::span<Given> operands);
  static ElementType promote(const char* called, const Folding& how, std::span<Given> operands);
  static Term term_of(Trace& trace, const Given& given, ElementType type);
  static Term only_step(Trace& trace, const Function& function, ElementType type,
                        std::span<const Given> operands);
  static Term checked_step(Trace& trace, const Function& function,
                           std::span<const FormulaArgument> arguments);
  static Array complete(Trace& trace, Term result, std::span<const Given> operands, NoOut none);
  static void complete(Trace& trace, Term result, std::span<const Given> operands,
                       const Array& out);
};

}  // namespace quoin::detail

// Plans an element-wise formula, or a reduction of one.
#pragma once

#include <optional>

#include "quoin/opencl/kernels/ops/map.hpp"
#include "quoin/opencl/kernels/ops/reduce.hpp"
#include "quoin/opencl/kernels/ops/scan.hpp"
#include "quoin/opencl/ops/nest.hpp"
#include "quoin/problems/formula.hpp"

namespace quoin::detail::opencl {

/// kernels/ops/formula.cl explains them, and uses the same numbers.
enum class OperandAccess : char { contiguous, in_vectors, repeated, strided, scattered };

inline OperandAccess access_of(const Origin& origin, const OperandLoop& nest, int operand,
                               Index vector) {
  Loop<1> own{Loop<1>::Uncleared{}};
  add_operand_axes(own, nest, operand);
  const Index stride = own.innermost().strides[0];
  const bool is_aligned =
      Alignment().with(origin.offset).with_strides(own, 0, own.rank() - 1).allows(vector);
  if (own.rank() == 1 && stride == 1 && is_aligned) return OperandAccess::contiguous;
  if (own.innermost().extent % vector != 0) return OperandAccess::scattered;
  return stride == 0                 ? OperandAccess::repeated
         : stride == 1 && is_aligned ? OperandAccess::in_vectors
                                     : OperandAccess::strided;
}

/// The lists of formula.cl, from a spec's code: three bytes for each operand, and five for each
/// step.
QUOIN_COLD inline std::string formula_lists(const KernelSpec& spec) {
#define QUOIN_OP(name) #name,
  constexpr const char* names[] = { QUOIN_OPS(QUOIN_OP) };
#undef QUOIN_OP
  std::size_t at = 0;
  const auto next = [&] { return int{static_cast<std::uint8_t>(spec.code()[at++])}; };
  std::string text = "#define INPUTS(EACH)";
  for (int i = 0; i < spec.value_of("OPERANDS"); ++i) {
    if (i == spec.value_of("OPERANDS") - spec.value_of("RESULTS"))
      text += "\n#define OUTPUTS(EACH)";
    const int bytes[] = {next(), next(), next()};
    text += message(" EACH(", i, ", ", bytes[0], ", ", bytes[1], ", v", bytes[2], ")");
  }
  text += "\n#define NUMBER_VALUES(EACH)";
  for (int i = 0; i < spec.value_of("NUMBERS"); ++i)
    text += message(" EACH(", i, ", v", Formula::first_number + i, ")");
  text += "\n#define STEPS";
  for (int value = Formula::first_step; at < spec.code().size(); ++value) {
    const int bytes[] = {next(), next(), next(), next(), next()};
    const bool takes_four = static_cast<Op>(bytes[0]) == Op::quotient;
    text += message(" const Value v", value, " = op_", names[bytes[0]], "(v", bytes[1], ", v",
                    bytes[2], ", v", bytes[3], takes_four ? message(", v", bytes[4]) : "", ");");
  }
  return text + "\n";
}

inline constexpr BuildSteps formula_steps{formula_lists, nullptr};

/// The iterations that a work-item takes at once, out of a run of so many.
inline Index formula_vector(const FormulaProblem& p, Index run, int operands) {
  int widest = 2;
  for (int i = 0; i < operands; ++i) widest = std::max(widest, bytes_of(p.operands[i].type));
  const Index limit = vector_bytes / widest;
  return run % limit == 0 ? limit : run % 4 == 0 ? 4 : 1;
}

/// Whether the count of iterations, and every distance within an operand, fit 32 bits.
inline bool is_small(const OperandLoop& nest, int operands) {
  bool fits = nest.size() <= small_count;
  for (int i = 0; i < operands; ++i) {
    Index reach = 0;
    for (int axis = 0; axis < nest.rank(); ++axis)
      reach += (nest[axis].extent - 1) * magnitude(nest[axis].strides[to_size(i)]);
    fits = fits && reach <= small_count;
  }
  return fits;
}

/// With its FORMULA_PARAMETERS. `spec` has what only its kernel needs.
QUOIN_NOINLINE inline Launch& add_formula_launch(Plan& plan, KernelSpec& spec, Index groups,
                                                 const FormulaProblem& p, const OperandLoop& nest,
                                                 Index vector, const DeviceFacts& facts) {
  const Formula& formula = p.formula;
  const bool is_double = facts.uses_double(plan.operation, formula.type);
  char code[3 * Formula::max_operands + sizeof formula.steps];
  char* next = code;
  const bool reduces = p.fold != Fold::none && p.fold != Fold::running_sum;
  bool divides = reduces;
  for (int i = 0; i < formula.operands(); ++i) {
    const bool is_input = i < formula.inputs;
    const OperandAccess access =
        !is_input && reduces ? OperandAccess::scattered : access_of(p.operands[i], nest, i, vector);
    *next++ = static_cast<char>(p.operands[i].type);
    *next++ = static_cast<char>(
        !is_input && access == OperandAccess::repeated ? OperandAccess::strided : access);
    *next++ = static_cast<char>(is_input ? i : formula.results[i - formula.inputs]);
    divides = divides || access != OperandAccess::contiguous;
  }
  next = std::copy_n(reinterpret_cast<const char*>(formula.steps),
                     sizeof(Formula::Step) * to_size(formula.step_count), next);
  // Only a few depths are built, so that a new shape rarely needs a new program.
  const int depth = !divides ? 1 : nest.rank() <= 4 ? std::max(nest.rank(), 1) : max_rank;
  const bool has_dividers = is_small(nest, formula.operands());
  spec.add({{"USES_DOUBLE", is_double},
            {"TYPE", formula.type},
            {"OPERANDS", formula.operands()},
            {"RESULTS", formula.outputs},
            {"NUMBERS", formula.number_count},
            {"VECTOR", vector},
            {"DEPTH", depth},
            {"IS_SMALL", has_dividers}});
  spec.set_code({code, next});
  spec.steps = &formula_steps;

  Index walk[max_rank + Formula::max_operands * (1 + max_rank) + Formula::max_numbers + 1];
  Index* word = walk;
  for (int back = 1; back <= depth; ++back) {
    const Index extent = back <= nest.rank() ? nest[nest.rank() - back].extent : 1;
    *word++ = has_dividers ? divider_of(extent) : extent;
  }
  for (int i = 0; i < formula.operands(); ++i) {
    *word++ = p.operands[i].offset;
    for (int back = 1; back <= depth; ++back)
      *word++ = back <= nest.rank() ? nest[nest.rank() - back].strides[to_size(i)] : 0;
  }
  for (int i = 0; i < formula.number_count; ++i) {
    *word++ = is_double || !is_real(formula.type) ? formula.numbers[i]
                                                  : std::bit_cast<std::uint32_t>(static_cast<float>(
                                                        std::bit_cast<double>(formula.numbers[i])));
  }
  *word++ = 0;  // since no array may be empty

  Launch& launch = plan.launch(spec, groups);
  for (int i = 0; i < formula.operands(); ++i)
    launch.with(p.operands[(formula.inputs + i) % formula.operands()].memory);
  return launch.with(std::span<const Index>(walk, word));
}

/// The most lanes that one of so many slots may have. Slots that lie side by side in memory leave
/// room for enough neighbours to read whole lines of the cache.
inline Index widest_slot(bool along, Index slots, int group) {
  return along ? group : std::max<Index>(group / std::min<Index>(power_of_two_from(slots), 32), 1);
}

/// The most that a Total of kernels/ops/totals.cl takes.
inline constexpr Index total_bytes = 16;

/// How many splits a lane joins, in kernels/ops/reduce.cl.
inline constexpr Index splits_per_lane = 8;

/// Sends the results of p to temporaries, and returns the problem that has those as its inputs.
inline FormulaProblem leave_splits(Plan& plan, FormulaProblem& p, Index splits) {
  FormulaProblem join = p;
  Formula& second = join.formula;
  second.inputs = second.outputs;
  second.step_count = second.number_count = 0;
  for (int i = 0; i < second.outputs; ++i) {
    const auto out = to_size(p.formula.inputs + i);
    second.results[i] = static_cast<std::uint8_t>(i);
    join.operands[second.inputs + i] = p.operands[out];
    join.operands[i] = p.operands[out] = {plan.temporary(splits * p.kept.size() * total_bytes), 0,
                                          format_of(p.formula.type).sums_in};
    Index stride = 1;
    for (int axis = p.kept.rank() - 1; axis >= 0; stride *= p.kept[axis--].extent) {
      join.kept[axis].strides[to_size(second.inputs + i)] = p.kept[axis].strides[out];
      join.kept[axis].strides[to_size(i)] = p.kept[axis].strides[out] = stride;
    }
  }
  p.divisor = 1;
  return join;
}

/// With few results, the terms are split, and a second launch joins the partial results.
QUOIN_NOINLINE inline void add_reduction(Plan& plan, FormulaProblem p, const DeviceFacts& facts) {
  const bool along = p.walks_along();
  const int group = facts.usual_group();
  const Index results = p.kept.size();
  const Index terms = p.reduced.size();
  const Index vector = formula_vector(p, along ? terms : results, p.formula.inputs);
  const Index loads = along ? terms / vector : terms;  // of each slot
  const Index slots = along ? results : results / vector;
  const bool whole_rows = along && loads == 1;
  const Index iterations = loads < 4 && !whole_rows ? 1
                           : facts.is_gpu && vector == 1 && loads >= 64 && p.formula.inputs <= 2
                               ? 16
                               : 4;
  // Slots enough to fill the device give each lane more, so that joining the lanes costs less.
  const Index each =
      slots > 8 * facts.compute_units ? std::max<Index>(16, 2 * iterations) : iterations;
  const Index widest = widest_slot(along, slots, group);
  const Index lanes =
      std::min(power_of_two_from(std::max(ceil_div(loads, each),
                                          along ? std::min<Index>(loads / iterations, 8) : 1)),
               widest);
  const Index blocks = ceil_div(slots, whole_rows ? group * iterations : group / lanes);
  // Even a compensated sum drifts, once a lane has very many terms.
  const Index steady =
      p.fold == Fold::sum && is_real(p.formula.type) ? ceil_div(loads, 8192 * lanes) : 1;
  const Index splits = std::min({std::max(8 * facts.compute_units / blocks, steady),
                                 ceil_div(loads, 16 * lanes), splits_per_lane * group});

  const auto add_launch = [&](const FormulaProblem& own, KernelSpec spec, Index groups,
                              const OperandLoop& loop, Index own_vector,
                              const ReduceArguments& arguments) {
    spec.add({{"FOLD", own.fold},
              {"SUMS_SQUARES", own.sums_squares},
              {"LEAVES", arguments.splits > 1},
              {"AVERAGES", own.divisor != 1}});
    add_formula_launch(plan, spec, groups, own, loop, own_vector, facts)
        .with(arguments, RealArgument{own.divisor, own.formula.type == ElementType::float64});
  };
  const std::optional<FormulaProblem> join =
      splits > 1 ? std::optional(leave_splits(plan, p, splits)) : std::nullopt;
  add_launch(p,
             {kernels::reduce,
              group,
              {{"JOINS", false},
               {"WHOLE_ROWS", whole_rows},
               {"ALONG", along},
               {"ITERATIONS", iterations}}},
             blocks * splits, p.whole_nest(along), vector, {results, terms, lanes, splits});
  if (!join) return;
  const Index joining = power_of_two_from(ceil_div(splits, splits_per_lane));
  add_launch(*join,
             {kernels::reduce, group, {{"JOINS", true}, {"WHOLE_ROWS", false}, {"ALONG", false}}},
             ceil_div(results, group / joining), join->kept, 1, {results, splits, joining, 1});
}

inline void add_scan(Plan& plan, const FormulaProblem& p, const DeviceFacts& facts) {
  const bool along = p.walks_along();
  const int group = facts.usual_group();
  const Index lines = p.kept.size();
  const Index terms = p.reduced.size();
  const Index vector = along ? formula_vector(p, terms, p.formula.operands()) : 1;
  const Index loads = terms / vector;
  const Index iterations = loads < 4 ? 1 : vector == 1 ? 8 : vector == 8 ? 2 : 4;
  const Index lanes =
      std::min(power_of_two_from(ceil_div(loads, iterations)), widest_slot(along, lines, group));
  const Index blocks = ceil_div(lines, group / lanes);
  const Index split_length = round_up(
      ceil_div(loads, std::max<Index>(8 * facts.compute_units / blocks, 1)), lanes * iterations);
  const Index splits = ceil_div(loads, split_length);
  void* const totals = splits > 1 ? plan.temporary(splits * lines * total_bytes) : nullptr;
  for (const bool only_totals : {true, false}) {
    if (only_totals && splits == 1) continue;
    KernelSpec spec(kernels::scan, group,
                    {{"FOLD", Fold::sum},
                     {"ALONG", along},
                     {"ITERATIONS", iterations},
                     {"TOTALS", only_totals},
                     {"RESUMES", !only_totals && splits > 1}});
    add_formula_launch(plan, spec, blocks * splits, p, p.whole_nest(along), vector, facts)
        .with(totals, ScanArguments{lines, terms, lanes, splits, split_length});
  }
}

/// The axis that an input lies along, if the result lies along another; otherwise -1.
inline int transposed_axis(const FormulaProblem& p) {
  const OperandLoop::Axis across = p.kept.innermost();
  for (std::size_t input = 0; input < to_size(p.formula.inputs) && across.extent >= 32; ++input) {
    for (int axis = 0; magnitude(across.strides[input]) > 1 && axis + 1 < p.kept.rank(); ++axis) {
      if (magnitude(p.kept[axis].strides[input]) == 1) return axis;
    }
  }
  return -1;
}

QUOIN_NOINLINE inline void add_tiled_map(Plan& plan, const FormulaProblem& p, int axis,
                                         const DeviceFacts& facts) {
  const int group = facts.usual_group();
  OperandLoop loop = p.kept;
  std::swap(loop[axis], loop[loop.rank() - 2]);
  const Index columns = loop.innermost().extent;
  const Index rows = loop.size() / columns;
  const Index vector = formula_vector(p, columns, p.formula.operands());
  const Index iterations =
      std::min<Index>(vector == 1 && facts.is_gpu ? 8 : 4, power_of_two_from(rows));
  const Index down = std::min<Index>(
      std::max(power_of_two_from(std::min<Index>(ceil_div(p.kept[axis].extent, iterations), 16)),
               group / power_of_two_from(columns / vector)),
      group);
  KernelSpec spec(kernels::map, group, {{"ITERATIONS", iterations}, {"DOWN", down}});
  add_formula_launch(plan, spec,
                     ceil_div(columns / vector, group / down) * ceil_div(rows, down * iterations),
                     p, loop, vector, facts)
      .with(loop.size());
}

inline void add_map(Plan& plan, const FormulaProblem& p, const DeviceFacts& facts) {
  if (const int axis = transposed_axis(p); axis >= 0) return add_tiled_map(plan, p, axis, facts);
  const int group = facts.usual_group();
  const Index size = p.kept.size();
  if (const Index whole = before_tail(p.kept);
      whole < size && formula_vector(p, size, p.formula.operands()) == 1) {
    FormulaProblem part = p;
    part.kept[0].extent = whole;
    add_map(plan, part, facts);
    part.kept[0].extent = size - whole;
    for (int i = 0; i < p.formula.operands(); ++i)
      part.operands[i].offset += whole * p.kept[0].strides[to_size(i)];
    return add_map(plan, part, facts);
  }
  const Index vector = formula_vector(p, size, p.formula.operands());
  const Index iterations = vector > 1 ? 2 : facts.is_gpu && p.formula.step_count <= 8 ? 8 : 4;
  KernelSpec spec(kernels::map, group, {{"ITERATIONS", iterations}, {"DOWN", 0}});
  add_formula_launch(plan, spec, ceil_div(size / vector, group * iterations), p, p.kept, vector,
                     facts)
      .with(size);
}

inline Plan plan_of(const FormulaProblem& p, const DeviceFacts& facts) {
  Plan plan{p.name};
  p.fold == Fold::none          ? add_map(plan, p, facts)
  : p.fold == Fold::running_sum ? add_scan(plan, p, facts)
                                : add_reduction(plan, p, facts);
  return plan;
}

}  // namespace quoin::detail::opencl

// Defines what handle.hpp and calls.hpp declare.
#pragma once

#include <forward_list>

#include "quoin/array/calls.hpp"
#include "quoin/array/promotion.hpp"
#include "quoin/core/per_thread.hpp"
#include "quoin/core/recent.hpp"

namespace quoin {
namespace detail {

[[noreturn]] QUOIN_COLD inline void refuse_types(const char* called, TypeFault fault,
                                                 std::span<const ElementType> types) {
  std::string names;
  for (const ElementType type : types) names += message(names.empty() ? "" : ", ", type);
  refuse(called, text_of(fault), " (they are: ", names, ")");
}

inline void check_types(const char* called, TypeFault fault, std::span<const ElementType> types) {
  if (fault != TypeFault::none) refuse_types(called, fault, types);
}

/// The layers of a model so share a few packings, which stay in the processor's cache.
QUOIN_DEFINITION std::shared_ptr<const Packing> shared_packing(const Packing& packing) {
  using Recent = RecentValues<Packing, std::shared_ptr<const Packing>, 32>;
  return of_this_thread<Recent>().get(packing, [&] { return std::make_shared<Packing>(packing); });
}

QUOIN_DEFINITION ArrayCalls::Views ArrayCalls::views_of(Arrays arrays) {
  Views views(arrays.size());
  for (const Array* array : arrays) views.push_back(array->operand());
  return views;
}

QUOIN_DEFINITION ElementType ArrayCalls::main_type(const char* called, const Signature& signature,
                                                   Arrays inputs) {
  if (inputs.empty()) refuse(called, "there are no parts");
  ElementType main = inputs[0]->dtype();
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const Role role = signature.role_of(i);
    const ElementType own = inputs[i]->dtype();
    const bool stays =
        role == Role::index || role == Role::position || inputs[i]->is_quantized() ||
        (role == Role::mask && own == ElementType::boolean) ||
        ((role == Role::wide || role == Role::twin) && is_narrow(main) && own == wide_of(main));
    if (!stays) main = promoted(called, main, own);
  }
  return main;
}

QUOIN_DEFINITION void ArrayCalls::check_writable(const char* called, const Array& out) {
  if (out.is_read_only_) refuse(called, "out is a read-only Array");
}

/// The type that an input is converted to.
inline ElementType type_in_role(Role role, ElementType own, ElementType main, ElementType before) {
  if (role == Role::index || role == Role::position)
    return category_of(own) == 1 && own != ElementType::uint64 ? ElementType::int64 : own;
  if (role == Role::twin) return before;
  return fault_of(role, own, main, before) == TypeFault::none ? own : main;
}

QUOIN_DEFINITION void ArrayCalls::run(const char* called, const Operation& operation,
                                      const Signature& signature, const void* options,
                                      Arrays operands, std::size_t outputs) {
  const Arrays inputs = operands.subspan(outputs);
  const ElementType main = main_type(called, signature, inputs);
  check_types(called, fault_of(signature.domain, main), {&main, 1});
  ShortList<ElementType, 12> types(operands.size());
  ShortList<const Array*, 12> taken(operands);
  std::forward_list<Array> converted;
  for (const Array* out : operands.first(outputs)) {
    check_writable(called, *out);
    types.push_back(out->type_);
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Role role = signature.role_of(i);
    const Array*& input = taken[outputs + i];
    if (!input->packing_) {
      const ElementType type = type_in_role(role, input->type_, main, types.end()[-1]);
      if (type != input->type_) input = &converted.emplace_front(input->as(type));
    } else if (role != Role::weight && (role != Role::matrix || input->is_quantized())) {
      refuse(called, "it cannot take a packed or a quantised matrix there");
    } else if (input->is_quantized()) {
      check_types(called, fault_of(Domain::real, main), {&main, 1});
    }
    types.push_back(input->is_quantized() ? main : input->type_);
  }
  const std::span<const ElementType> all = types;
  check_types(called, fault_of(signature, all.first(outputs), all.subspan(outputs)), all);
  const Views views = views_of(taken);
  perform(operation, {{called, views, outputs}, operands[0]->engine_}, options);
}

QUOIN_DEFINITION void ArrayCalls::decode(const char* called, Arrays operands, Index axis) {
  const Array& out = *operands[0];
  if (axis != 0) refuse(called, "a quantised table gives only rows, on axis 0");
  check_writable(called, out);
  check_types(called, fault_of(Domain::real, out.type_), {&out.type_, 1});
  std::optional<Array> indices;
  if (operands.size() > 2) {
    indices = operands[2]->as(type_in_role(Role::index, operands[2]->dtype(), {}, {}));
    check_types(called, fault_of(Role::index, indices->type_, {}, {}), {&indices->type_, 1});
  }
  Views views{out.operand(), operands[1]->operand()};
  if (indices) views.push_back(indices->operand());
  perform<Decode>({{called, views}, out.engine_}, {});
}

inline std::vector<const Array*> addresses_of(const std::vector<Array>& arrays) {
  std::vector<const Array*> addresses;
  addresses.reserve(arrays.size() + 1);
  for (const Array& array : arrays) addresses.push_back(&array);
  return addresses;
}

QUOIN_DEFINITION Array ArrayCalls::concat(const std::vector<Array>& parts, Index axis) {
  const std::vector<const Array*> inputs = addresses_of(parts);
  const Views views = views_of(inputs);
  const Layout layout = Concat::result("concat", axis, views);
  const Array out = parts[0].new_beside(main_type("concat", Concat::signature, inputs), layout);
  concat_into("concat", out, parts, axis);
  return out;
}

QUOIN_DEFINITION void ArrayCalls::concat_into(const char* called, const Array& out,
                                              const std::vector<Array>& parts, Index axis) {
  std::vector<const Array*> operands = addresses_of(parts);
  operands.insert(operands.begin(), &out);
  run(called, operation_of<Concat>(), Concat::signature, &axis, operands, 1);
}

QUOIN_DEFINITION std::vector<Array> ArrayCalls::side_by_side(std::vector<Array> weights) {
  const auto can_follow = [](const Array& a, const Array& b) {
    if (a.type_ != b.type_ || a.engine_.device != b.engine_.device || a.rank() != b.rank() ||
        a.rank() == 0 || !a.packing_ != !b.packing_)
      return false;
    if (!a.packing_)
      return std::equal(a.shape().begin() + 1, a.shape().end(), b.shape().begin() + 1);
    const std::optional<Packing> both = joined_packing(*a.packing_, *b.packing_);
    // A backend may want a wider matrix in another form.
    return both && (both->is_quantized() ||
                    packing_for("side_by_side", a.engine_,
                                {nullptr, both->layout, a.type_, nullptr}, Side::right)
                            .form == both->form);
  };
  for (auto first = weights.begin(), end = first; first != weights.end(); first = end) {
    while (++end != weights.end() && can_follow(end[-1], *end)) {
    }
    if (end - first == 1) continue;
    std::vector<Array> storages(first, end);
    for (Array& storage : storages) storage.packing_ = nullptr;
    const Array whole = concat(storages, 0);
    for (Index row = 0; Array & weight : std::span(first, end)) {
      const Index top = std::exchange(row, row + weight.layout_.extent(0));
      static_cast<Elements&>(weight) = whole.slice(0, top, row);
      if (!weight.packing_ || weight.is_quantized()) continue;
      Packing moved = *weight.packing_;
      moved.layout.offset = weight.offset();
      weight.packing_ = shared_packing(moved);
    }
  }
  return weights;
}

/// The mask of a choice keeps its type, and has no say in that of the other operands.
inline std::size_t first_peer(const Function& function) {
  return function.rule == Rule::choice ? 1 : 0;
}

QUOIN_DEFINITION ElementType ArrayCalls::promote(const Function& function,
                                                 std::span<Given> operands) {
  const std::span<Given> peers = operands.subspan(first_peer(function));
  ElementType type = ElementType::boolean;
  for (const Given& peer : peers) {
    if (peer.array) type = promoted(function.called, type, peer.argument.term.type);
  }
  // Beside truths, `&` and its kin read 0 and 1 as truths.
  for (const Given& peer : peers) {
    if (!peer.array && function.rule != Rule::logic)
      type = promoted_by_number(function.called, type, peer.argument.term.type);
  }
  check_types(function.called, fault_of(domain_of(function.rule, false), type), {&type, 1});
  for (Given& peer : peers) {
    const bool stays =
        function.rule == Rule::product && peer.argument.term.type == ElementType::boolean;
    if (peer.array && !stays) peer.array = peer.array->as(type);
  }
  if (const ElementType mask = operands[0].argument.term.type; function.rule == Rule::choice)
    check_types(function.called, unless(mask == ElementType::boolean, TypeFault::not_choice),
                {&mask, 1});
  return type;
}

/// Truths stay as they are, and numbers take the type that the rest promote to.
QUOIN_DEFINITION ElementType ArrayCalls::promote(const char* called, const Folding& how,
                                                 std::span<Given> operands) {
  ElementType base = ElementType::boolean;
  for (const Given& given : operands) {
    if (given.array) base = promoted(called, base, given.array->dtype());
  }
  if (base == ElementType::boolean)
    base = how.fold == Fold::none ? ElementType::float32 : ElementType::int64;
  for (const Given& given : operands) {
    if (!given.array) base = promoted_by_number(called, base, given.argument.term.type);
  }
  check_folding(called, how, base);
  for (Given& given : operands) {
    if (given.array && given.array->dtype() != ElementType::boolean)
      given.array = given.array->as(base);
  }
  return base;
}

QUOIN_DEFINITION Term ArrayCalls::term_of(Trace& trace, const Given& given, ElementType type) {
  if (!given.array) return detail::term_of(trace, given.argument, type);
  if (given.array->packing_) refuse(trace.operation, "it cannot take a packed matrix");
  return trace_input(trace, given.array->operand());
}

QUOIN_DEFINITION Term ArrayCalls::only_step(Trace& trace, const Function& function,
                                            ElementType type, std::span<const Given> operands) {
  FormulaArgument arguments[] = {Term{}, Term{}, Term{}};
  for (std::size_t i = 0; i < operands.size(); ++i)
    arguments[i] = operands[i].array ? FormulaArgument(term_of(trace, operands[i], type))
                                     : operands[i].argument;
  return trace_function(trace, function, type, {arguments, operands.size()});
}

/// A formula has one type, so its symbols cannot promote.
QUOIN_DEFINITION Term ArrayCalls::checked_step(Trace& trace, const Function& function,
                                               std::span<const FormulaArgument> arguments) {
  const std::span<const FormulaArgument> peers = arguments.subspan(first_peer(function));
  std::vector<ElementType> types;
  for (const FormulaArgument& peer : peers) {
    if (!peer.is_number) types.push_back(peer.term.type);
  }
  const bool has_number = types.size() < peers.size();
  if (function.rule == Rule::product && types.size() == 2 && types[0] != types[1])
    std::erase(types, ElementType::boolean);
  const ElementType type = types.empty() ? trace.recipe.formula.type : types[0];
  const auto check = [&](TypeFault fault) { check_types(function.called, fault, types); };
  check(unless(std::count(types.begin(), types.end(), type) == std::ssize(types),
               TypeFault::not_same));
  check(fault_of(domain_of(function.rule, has_number), type));
  check(unless(function.rule != Rule::choice || arguments[0].term.type == ElementType::boolean,
               TypeFault::not_choice));
  for (const FormulaArgument& peer : peers) {
    if (peer.is_number && is_complex(peer.term.type) && !is_complex(type))
      refuse(function.called, "a complex number needs a complex Array");
  }
  return trace_function(trace, function, type, arguments);
}

QUOIN_DEFINITION Array ArrayCalls::complete(Trace& trace, Term result,
                                            std::span<const Given> operands, NoOut /*none*/) {
  const auto is_array = [](const Given& given) { return given.array.has_value(); };
  const Array out =
      std::find_if(operands.begin(), operands.end(), is_array)
          ->array->new_beside(result.type,
                              Evaluate::result(trace.operation, trace.recipe, trace.inputs()));
  complete(trace, result, operands, out);
  return out;
}

QUOIN_DEFINITION void ArrayCalls::complete(Trace& trace, Term result,
                                           std::span<const Given> /*operands*/, const Array& out) {
  check_writable(trace.operation, out);
  if (out.type_ != result.type)
    refuse(trace.operation, "the result is ", result.type, ", but out is ", out.type_);
  trace.set_output(0, out.operand(), result);
  perform<Evaluate>({trace.call(), out.engine_}, trace.recipe);
}

QUOIN_DEFINITION Array ArrayCalls::pack(const char* called, const Array& x, Side side) {
  if (x.packing_) refuse(called, "the matrix is packed or quantised already");
  check_types(called, fault_of(Pack::signature.domain, x.type_), {&x.type_, 1});
  const Packing packing = packing_for(called, x.engine_, x.operand(), side);
  Array packed = apply<Pack>(called, {packing}, x);
  packed.packing_ = shared_packing(packing);
  packed.is_read_only_ = true;
  return packed;
}

QUOIN_DEFINITION void ArrayCalls::print(std::ostream& stream, const Array& x) {
#define QUOIN_ROW(id, Block, ...) \
  if (x.dtype() == ElementType::id) stream << x.to<const Block>(Cpu());
  QUOIN_FORMATS(QUOIN_ROW)
#undef QUOIN_ROW
}

}  // namespace detail

QUOIN_DEFINITION Array Array::new_beside(DType type, const detail::Layout& layout) const {
  return {*this, detail::new_storage(engine_, layout.size() * detail::bytes_of(type)), layout,
          type};
}

QUOIN_DEFINITION Array Array::converted(const char* operation, DType type) const {
  using namespace detail;
  if (is_complex(type_) && !is_complex(type)) refuse(operation, "it would drop the imaginary part");
  if (packing_ && !is_quantized()) {
    Array storage = *this;
    storage.packing_ = nullptr;
    return apply<Pack>(operation, {*packing_, true}, storage).as(type);
  }
  if (is_quantized() && !is_real(type)) return as(DType::float32).as(type);
  Array out = new_beside(type, dense_layout(operation, shape()));
  const Array* const both[] = {&out, this};
  const View operands[] = {out.operand(), operand()};
  is_quantized() ? Calls::decode(operation, both, 0)
                 : perform<Copy>({{operation, operands}, engine_}, {});
  return out;
}

QUOIN_DEFINITION Array Array::as(DType type) const {
  return type == type_ && !packing_ ? *this : converted("as", type);
}

QUOIN_DEFINITION Array Array::clone() const { return converted("clone", dtype()); }

QUOIN_DEFINITION void Array::copy_from(const Array& source) const {
  using namespace detail;
  Calls::check_writable("copy_from", *this);
  if (source.dtype() != type_)
    refuse("copy_from", "the source is ", source.dtype(), ", but the target is ", type_,
           "; convert with as()");
  if (source.packing_) return copy_from(source.clone());
  const View operands[] = {operand(), source.operand()};
  if (engine_.device == source.engine_.device)
    return perform<Copy>({{"copy_from", operands}, engine_}, {});
  const Eagerly eagerly;
  transfer("copy_from", engine_, operand(), source.engine_, source.operand());
}

QUOIN_DEFINITION Array Array::moved(Array there) const {
  using namespace detail;
  if (there.engine_.device == engine_.device) {
    static_cast<Elements&>(there) = *this;
    there.packing_ = packing_;
    there.is_read_only_ = is_read_only_;
    return there;
  }
  if (packing_ && !is_quantized()) return clone().moved(there);
  const Eagerly eagerly;
  Array result = there.new_beside(type_, dense_layout("to", layout_.shape));
  transfer("to", result.engine_, result.operand(), engine_, operand());
  result.packing_ = packing_;
  result.is_read_only_ = is_quantized();
  return result;
}

}  // namespace quoin

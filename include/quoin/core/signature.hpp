// The element types that an operation takes and gives. One rule serves the compiler, for Tensors,
// and the running program, for Arrays.
#pragma once

#include <span>

#include "quoin/core/element.hpp"

namespace quoin::detail {

/// What an operation's main type may be. That is the type of its first input.
enum class Domain { any, ordered, number, real, real_or_complex, truth, logic, compared };

/// An input's type, beside the main one.
enum class Role {
  main,
  matrix,  ///< The main type, and it may be packed.
  weight,  ///< The main type, and it may be packed or quantised.
  wide,    ///< The main type, or the one that it sums in.
  twin,    ///< That of the input before.
  index,
  position,
  mask,  ///< bool, or the main type.
  any,
};

/// The type of a new result. With `wide`, an `out` may instead have the type that this sums in.
enum class Gives { nothing, main, wide, wide_part, sum, index, any };

struct Signature {
  Domain domain = Domain::any;
  Gives gives[3] = {Gives::main};
  Role roles[8] = {};  ///< The last stands for all later inputs.

  constexpr Role role_of(std::size_t input) const { return roles[input < 7 ? input : 7]; }
};

// clang-format off
#define QUOIN_TYPE_FAULTS(FAULT)                                                                    \
  FAULT(not_real, "this operation takes float, double, half or bfloat16")                           \
  FAULT(not_real_or_complex, "this operation takes float, double, half, bfloat16 or complex")       \
  FAULT(not_ordered, "this operation does not take complex elements")                               \
  FAULT(not_compared, "complex numbers cannot be compared")                                         \
  FAULT(not_number, "bool has no arithmetic; convert with as<T>(), or use where")                   \
  FAULT(not_truth, "any_of and all_of take bool tensors; compare first")                            \
  FAULT(not_logic, "& | ^ and ! take bool tensors")                                                 \
  FAULT(not_index, "indices are int64; convert with as<std::int64_t>()")                            \
  FAULT(not_position, "positions must be int64; convert with as<std::int64_t>()")                   \
  FAULT(not_mask, "a mask is bool, or has the type of q")                                           \
  FAULT(not_choice, "the mask of where is bool")                                                    \
  FAULT(not_same, "the operands have different element types; convert with as<T>()")                \
  FAULT(not_same_or_wide, "the operands have different element types (only float may stand in for " \
                          "a 16-bit type); convert with as<T>()")                                   \
  FAULT(read_only, "out is a Tensor<const T>, which is read-only")                                  \
  FAULT(two_backends, "the operands are on different backends; move one with to()")
// clang-format on

#define QUOIN_FAULT(name, text) name,
enum class TypeFault { none, QUOIN_TYPE_FAULTS(QUOIN_FAULT) };
#undef QUOIN_FAULT

constexpr const char* text_of(TypeFault fault) {
#define QUOIN_FAULT(name, text) \
  if (fault == TypeFault::name) return text;
  QUOIN_TYPE_FAULTS(QUOIN_FAULT)
#undef QUOIN_FAULT
  return "";
}

/// Returns whether there is no fault, so that the caller can skip its body with `if constexpr`, and
/// the user reads one line and not a cascade.
template <TypeFault Fault>
constexpr bool compiles_with() {
#define QUOIN_FAULT(name, text) static_assert(Fault != TypeFault::name, "quoin: " text);
  QUOIN_TYPE_FAULTS(QUOIN_FAULT)
#undef QUOIN_FAULT
  return Fault == TypeFault::none;
}

constexpr TypeFault unless(bool holds, TypeFault fault) { return holds ? TypeFault::none : fault; }

constexpr TypeFault fault_of(Domain domain, ElementType type) {
  const bool is_truth = type == ElementType::boolean;
  switch (domain) {
    case Domain::ordered:
      return unless(!is_complex(type), TypeFault::not_ordered);
    case Domain::compared:
      return unless(!is_complex(type), TypeFault::not_compared);
    case Domain::number:
      return unless(!is_truth, TypeFault::not_number);
    case Domain::real:
      return unless(is_real(type), TypeFault::not_real);
    case Domain::real_or_complex:
      return unless(!is_integral(type), TypeFault::not_real_or_complex);
    case Domain::truth:
      return unless(is_truth, TypeFault::not_truth);
    case Domain::logic:
      return unless(is_truth, TypeFault::not_logic);
    default:
      return TypeFault::none;
  }
}

constexpr TypeFault fault_of(Role role, ElementType type, ElementType main, ElementType before) {
  switch (role) {
    case Role::wide:
      return unless(type == main || type == wide_of(main), TypeFault::not_same_or_wide);
    case Role::twin:
      return unless(type == before, TypeFault::not_same);
    case Role::index:
      return unless(type == ElementType::int64, TypeFault::not_index);
    case Role::position:
      return unless(type == ElementType::int64, TypeFault::not_position);
    case Role::mask:
      return unless(type == main || type == ElementType::boolean, TypeFault::not_mask);
    case Role::any:
      return TypeFault::none;
    default:
      return unless(type == main, TypeFault::not_same);
  }
}

constexpr ElementType result_type(Gives gives, ElementType main) {
  return gives == Gives::wide_part ? part_of(main)
         : gives == Gives::sum     ? sum_of(main)
         : gives == Gives::index   ? ElementType::int64
                                   : main;
}

constexpr TypeFault fault_of(Gives gives, ElementType type, ElementType main) {
  const Role role = gives == Gives::wide || gives == Gives::wide_part ? Role::wide
                    : gives == Gives::index                           ? Role::index
                    : gives == Gives::any                             ? Role::any
                                                                      : Role::main;
  return fault_of(role, type, result_type(gives, main), main);
}

/// The first that there is.
constexpr TypeFault fault_of(const Signature& signature, std::span<const ElementType> outputs,
                             std::span<const ElementType> inputs) {
  TypeFault fault = fault_of(signature.domain, inputs[0]);
  for (std::size_t i = 1; i < inputs.size() && fault == TypeFault::none; ++i)
    fault = fault_of(signature.role_of(i), inputs[i], inputs[0], inputs[i - 1]);
  for (std::size_t i = 0; i < outputs.size() && fault == TypeFault::none; ++i)
    fault = fault_of(signature.gives[i], outputs[i], inputs[0]);
  return fault;
}

}  // namespace quoin::detail

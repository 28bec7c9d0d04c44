// The steps of a formula that have no vector form: those on integers, and the rarer functions.
#pragma once

#include "quoin/cpu/simd/kernels/arguments.hpp"

namespace quoin::detail::cpu {

#define QUOIN_STEP(name, ...)                                                  \
  case Op::name:                                                               \
    for (Index i = 0; i < count; ++i) {                                        \
      [[maybe_unused]] const auto a = step.a[i], b = step.b[i], c = step.c[i]; \
      step.to[i] = __VA_ARGS__;                                                \
    }                                                                          \
    return;

template <class R>
void step_on_scalars(Op op, BlockStep<R> step, Index count, ElementType /*type*/) {
  switch (op) {
    QUOIN_STEP(sin, std::sin(a))
    QUOIN_STEP(cos, std::cos(a))
    QUOIN_STEP(pow, std::pow(a, b))
    QUOIN_STEP(hypot, std::hypot(a, b))
    default:
      break;
  }
  if constexpr (std::is_same_v<R, double>) {
    switch (op) {
      QUOIN_STEP(expm1, std::expm1(a))
      QUOIN_STEP(log, std::log(a))
      QUOIN_STEP(log1p, std::log1p(a))
      QUOIN_STEP(erf, std::erf(a))
      QUOIN_STEP(round, std::nearbyint(a))
      QUOIN_STEP(floor, std::floor(a))
      QUOIN_STEP(ceil, std::ceil(a))
      default:
        break;
    }
  }
}

/// The arithmetic of an integer type, on its values extended to 64 bits.
class IntegerType {
 public:
  explicit IntegerType(ElementType type)
      : unused_bits_(64 - 8 * bytes_of(type)), is_signed_(format_of(type).kind == Kind::integer) {}

  static std::uint64_t bits(Index x) { return static_cast<std::uint64_t>(x); }

  Index wrapped(std::uint64_t x) const {
    return is_signed_ ? static_cast<Index>(x << unused_bits_) >> unused_bits_
                      : static_cast<Index>(x << unused_bits_ >> unused_bits_);
  }
  bool less(Index a, Index b) const { return is_signed_ ? a < b : bits(a) < bits(b); }
  Index quotient(Index a, Index b) const {
    if (b == 0 || !is_signed_) return b == 0 ? 0 : static_cast<Index>(bits(a) / bits(b));
    return b == -1 ? wrapped(0 - bits(a)) : a / b;
  }

 private:
  int unused_bits_;
  bool is_signed_;
};

template <OneOf<Index> R>
void step_on_scalars(Op op, BlockStep<R> step, Index count, ElementType element_type) {
  const IntegerType type(element_type);
  constexpr auto bits = IntegerType::bits;
  switch (op) {
    QUOIN_STEP(add, type.wrapped(bits(a) + bits(b)))
    QUOIN_STEP(subtract, type.wrapped(bits(a) - bits(b)))
    QUOIN_STEP(multiply, type.wrapped(bits(a) * bits(b)))
    QUOIN_STEP(divide, type.quotient(a, b))
    QUOIN_STEP(negate, type.wrapped(0 - bits(a)))
    QUOIN_STEP(abs, type.less(a, 0) ? type.wrapped(0 - bits(a)) : a)
    QUOIN_STEP(maximum, type.less(a, b) ? b : a)
    QUOIN_STEP(minimum, type.less(a, b) ? a : b)
    QUOIN_STEP(less, type.less(a, b))
    QUOIN_STEP(less_equal, !type.less(b, a))
    QUOIN_STEP(equal, a == b)
    QUOIN_STEP(not_equal, a != b)
    QUOIN_STEP(where, a != 0 ? b : c)
    default:
      break;
  }
}

#undef QUOIN_STEP

}  // namespace quoin::detail::cpu

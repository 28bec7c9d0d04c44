// Whole numbers in any real format, for the operands and results of self-checks.
#pragma once

#include "quoin/core/element.hpp"
#include "quoin/core/function_ref.hpp"
#include "quoin/opencl/runtime/plan.hpp"

namespace quoin::detail::opencl {

/// The bytes of `count` elements, of which number i is `value_at(i)`.
QUOIN_COLD inline std::string encoded(ElementType type, Index count,
                                      FunctionRef<Index(Index)> value_at) {
  std::string bytes;
  const auto append = [&]<class T>(std::type_identity<T> /*type*/) {
    if constexpr (Real<T>) {
      for (Index i = 0; type == element_type_of<T>() && i < count; ++i) {
        const auto value = static_cast<T>(static_cast<float>(value_at(i)));
        bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
      }
    }
  };
#define QUOIN_APPEND(id, Block, ...) append(std::type_identity<Block>());
  QUOIN_FORMATS(QUOIN_APPEND)
#undef QUOIN_APPEND
  return bytes;
}

inline void* encoded_constant(Plan& plan, ElementType type, Index count,
                              FunctionRef<Index(Index)> value_at) {
  const std::string bytes = encoded(type, count, value_at);
  return plan.constant(bytes.data(), bytes.size());
}

/// The least whole number that a test of exact products may use. RDNA 3's matrix units leave a
/// small error where terms cancel, which a sum near zero would show.
inline Index least_exact_operand(const DeviceFacts& facts) { return facts.rdna() == 3 ? 0 : -1; }

/// Bits in no pattern.
inline std::uint64_t scattered(Index place) { return mixed(mixed(1, to_size(place)), 2); }

/// -1, 0 or 1.
inline Index scattered_sign(Index place) { return static_cast<Index>(scattered(place) % 3) - 1; }

}  // namespace quoin::detail::opencl

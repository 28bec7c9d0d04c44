// What takes most of the tests' time is compiled once, and optimised, in references.cpp.
#pragma once

#include <quoin/testing.hpp>

#if !defined(INSTANCE)
#define INSTANCE extern template
#endif

#define INSTANCES_IN(W)                                                                    \
  INSTANCE ExpectedOf<W> reference_gemm(const ValuesOf<W>&, const ValuesOf<W>&,            \
                                        const ValuesOf<W>*, const GemmOptions&, Rounding); \
  INSTANCE testing::Comparison compare_within(const ValuesOf<W>&, const ExpectedOf<W>&, double);

#define INSTANCES_OF(T)                                                                   \
  INSTANCE Tensor<T> uniform<T>(const Shape&, double, double, std::uint64_t, const Cpu&); \
  INSTANCE Tensor<T> testing::small_integers<T>(const Shape&, std::uint64_t, const Cpu&); \
  INSTANCE detail::reference::ValuesOf<double> detail::reference::values_of(const Tensor<T>&);

namespace quoin {
INSTANCES_OF(float)
INSTANCES_OF(double)
INSTANCES_OF(half)
INSTANCES_OF(bfloat16)

namespace detail::reference {
INSTANCES_IN(double)
INSTANCES_IN(std::complex<double>)
}  // namespace detail::reference
}  // namespace quoin

// One product with its operands, placed in NaN, checked against the reference.
#pragma once

#include <optional>

#include "catch.hpp"
#include "padded.hpp"
#include "references.hpp"

namespace test {

struct GemmCase {
  Shape a;
  Shape b;
  Placement a_placement = {};
  Placement b_placement = {};
  Placement out_placement = {};
  std::optional<Shape> c = {};
  quoin::GemmOptions options = {};
};

/// The shape that a case's `m`, `n` and `k` give with one spacing throughout.
inline GemmCase sized(int64_t m, int64_t n, int64_t k, Spacing spacing = Spacing::dense,
                      int layout = 0) {
  return {{m, k}, {k, n}, {spacing, layout / 2 == 1}, {spacing, layout % 2 == 1}, {spacing}};
}

/// `multiply(out, a, b, c or null, options)` does the product: of small integers, which must be
/// exact, and of random values.
template <class T, class Out = T, class Backend, class Multiply>
void check_gemm(const Backend& backend, const GemmCase& test, const Multiply& multiply) {
  INFO(test.a << " times " << test.b << ", spacings " << static_cast<int>(test.a_placement.spacing)
              << static_cast<int>(test.b_placement.spacing)
              << static_cast<int>(test.out_placement.spacing) << ", transposes "
              << test.a_placement.transposed << test.b_placement.transposed
              << test.out_placement.transposed << ", c " << test.c.value_or(Shape{-1})
              << ", activation " << static_cast<int>(test.options.activation) << ", precision "
              << static_cast<int>(test.options.precision));
  for (const bool is_exact : {true, false}) {
    CAPTURE(is_exact);
    const auto a = is_exact ? small_integers<T>(test.a, 1) : random_values<T>(test.a, 1);
    const auto b = is_exact ? small_integers<T>(test.b, 2) : random_values<T>(test.b, 2);
    const auto c =
        (is_exact ? small_integers<Out> : random_values<Out>)(test.c.value_or(Shape{}), 3);
    const auto want = reference_gemm(a, b, test.c ? &c : nullptr, test.options, rounding_of<Out>());
    const Padded<Out, Backend> out({want.values.shape, {}}, test.out_placement, backend);
    const auto addend = Padded<Out, Backend>(c, test.out_placement, backend).view();
    multiply(out.view(), Padded<T, Backend>(a, test.a_placement, backend).view(),
             Padded<T, Backend>(b, test.b_placement, backend).view(), test.c ? &addend : nullptr,
             test.options);
    CHECK_MATCH(out.mismatch(want));
  }
}

template <class T, class Out = T, class Backend>
void check_gemm(const Backend& backend, const GemmCase& test) {
  check_gemm<T, Out>(backend, test,
                     [](const auto& out, const auto& a, const auto& b, const auto* c,
                        const quoin::GemmOptions& options) {
                       c == nullptr ? gemm_into(out, a, b, options)
                                    : gemm_into(out, a, b, *c, options);
                     });
}

}  // namespace test

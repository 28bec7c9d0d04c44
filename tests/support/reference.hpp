// The library's references, in the form that lets a test set their inputs' values one by one.
#pragma once

#include <quoin/testing.hpp>
#include <string>

namespace test {

using quoin::Shape;
using std::int64_t;
using namespace quoin::detail::reference;

inline constexpr double infinity = std::bit_cast<double>(0x7FF0000000000000U);
inline constexpr double not_a_number = std::bit_cast<double>(0x7FF8000000000000U);

/// Empty if all is within bounds.
template <class W = double>
std::string mismatch(const ValuesOf<W>& got, const ExpectedOf<W>& want) {
  const quoin::testing::Comparison comparison = compare_within(got, want);
  return comparison ? "" : comparison.report;
}

inline Expected exactly(const Values& values) {
  return {values, std::vector<double>(values.at.size())};
}

}  // namespace test

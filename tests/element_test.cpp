#include <cmath>

#include "support/catch.hpp"
#include "support/padded.hpp"

using namespace quoin;
using namespace test;

TEST_CASE("half and bfloat16 have the standard bit patterns", "[host]") {
  CHECK(half(1).bits == 0x3C00);
  CHECK(half(-65504).bits == 0xFBFF);
  CHECK(half(65519.9).bits == 0x7BFF);
  CHECK(half(65520).bits == 0x7C00);
  CHECK(half(0x1p-24).bits == 1);
  CHECK(half(0x1p-25).bits == 0);
  CHECK(half(0x1.000001p-25).bits == 1);
  CHECK(bfloat16(1).bits == 0x3F80);
  CHECK(bfloat16(1e300).bits == 0x7F80);
  CHECK(std::isnan(static_cast<float>(half(NAN))));
  CHECK(std::isnan(static_cast<float>(bfloat16(std::bit_cast<float>(0x7F800001U)))));
}

TEST_CASE("every 16-bit value survives a round trip, and ties go to even", "[host]") {
  const auto count_wrong = []<class T>(T top) {
    int wrong = 0;
    for (std::uint16_t bits = 0; bits + 1 < top.bits; ++bits) {
      const double low = std::bit_cast<T>(bits);
      const double middle = (low + std::bit_cast<T>(static_cast<std::uint16_t>(bits + 1))) / 2;
      const bool is_right = T(low).bits == bits && T(middle).bits == bits + bits % 2 &&
                            T(std::nextafter(middle, 0)).bits == bits &&
                            T(std::nextafter(middle, 1e300)).bits == bits + 1;
      wrong += is_right ? 0 : 1;
    }
    return wrong;
  };
  CHECK(count_wrong(half(INFINITY)) == 0);
  CHECK(count_wrong(bfloat16(INFINITY)) == 0);
}

TEST_CASE("integers and long doubles round once", "[host]") {
  CHECK(bfloat16(33685505) == 33816576);
  CHECK(bfloat16(33685504) == 33554432);
  CHECK(bfloat16(-(std::int64_t{257} << 50) - 1) == -0x102p50);
  CHECK(bfloat16(std::numeric_limits<std::int64_t>::min()) == -0x1p63);
  CHECK(bfloat16(~std::uint64_t{0}) == 0x1p64);
  CHECK(half(true) == 1);
  CHECK(half(std::nextafter(2049.0L, 3000.0L)) == 2050);
}

TEST_CASE("numeric_limits describes half and bfloat16", "[host]") {
  using H = std::numeric_limits<half>;
  static_assert(H::is_specialized && H::digits == 11 && H::digits10 == 3 && H::max_digits10 == 5);
  static_assert(H::min_exponent == -13 && H::max_exponent == 16);
  static_assert(H::min_exponent10 == -4 && H::max_exponent10 == 4);
  CHECK((H::max() == 65504 && H::lowest() == -65504 && H::min() == 0x1p-14));
  CHECK((H::epsilon() == 0x1p-10 && H::denorm_min() == 0x1p-24 && H::round_error() == 0.5));
  CHECK((H::infinity() == infinity && std::isnan(float{H::quiet_NaN()})));

  using B = std::numeric_limits<const bfloat16>;
  static_assert(B::is_specialized && B::digits == 8 && B::digits10 == 2 && B::max_digits10 == 4);
  static_assert(B::min_exponent == -125 && B::max_exponent == 128);
  static_assert(B::min_exponent10 == -37 && B::max_exponent10 == 38);
  CHECK((B::max() == 0x1.FEp127 && B::lowest() == -0x1.FEp127 && B::min() == 0x1p-126));
  CHECK((B::epsilon() == 0x1p-7 && B::denorm_min() == 0x1p-133 && B::round_error() == 0.5));
  CHECK((B::infinity() == infinity && std::isnan(float{B::signaling_NaN()})));
}

TEST_CASE("the tests' own comparison can fail", "[host]") {
  const Values one{{1}, {1}};
  CHECK_FALSE(mismatch({{1}, {1.5}}, {one, {0.25}}).empty());
  CHECK_FALSE(mismatch({{1}, {std::nan("")}}, {one, {0.25}}).empty());
  CHECK_FALSE(mismatch(one, exactly({{1}, {std::nan("")}})).empty());
  CHECK_FALSE(mismatch({{}, {1}}, exactly(one)).empty());
  const Padded<float, Cpu> padded(one, {}, Cpu());
  CHECK_MATCH(padded.mismatch(exactly(one)));
  padded.view().data()[1] = NAN;
  CHECK_FALSE(padded.mismatch(exactly(one)).empty());
}

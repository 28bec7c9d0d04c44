// Vectors for any processor and any compiler, and the kernels compiled over them.
//
// This file also defines what each function means; the other sets do the same with intrinsics.
#pragma once

#include "quoin/cpu/simd/kernels/arguments.hpp"

namespace quoin::detail::cpu::portable {

inline constexpr int registers = 16;
inline constexpr int tile_rows = 4;
inline constexpr int tile_vectors = 2;
// Whether a multiply can take one lane of a vector as its factor.
inline constexpr bool multiplies_by_lane = false;

template <class R, int Width>
struct Lanes {
  // All lanes are set at once: g++ 14 takes a write to one lane for a read of unset others.
  template <class Make>
  static QUOIN_INLINE Lanes from(const Make& make) {
    static_assert(Width == 2 || Width == 4);
    if constexpr (Width == 2) {
      const Values values = {make(0), make(1)};
      return std::bit_cast<Lanes>(values);
    } else {
      const Values values = {make(0), make(1), make(2), make(3)};
      return std::bit_cast<Lanes>(values);
    }
  }

  // Where the compiler has generic vectors, they build faster than loops and become SIMD anywhere.
#if defined(__GNUC__)
  typedef R Values __attribute__((vector_size(Width * sizeof(R))));
#define QUOIN_EACH_LANE(op) \
  Lanes { a.at op b.at }
#else
  using Values = R[Width];
#define QUOIN_EACH_LANE(op) from([&](int i) { return a.at[i] op b.at[i]; })
#endif
  friend Lanes operator+(Lanes a, Lanes b) { return QUOIN_EACH_LANE(+); }
  friend Lanes operator-(Lanes a, Lanes b) { return QUOIN_EACH_LANE(-); }
  friend Lanes operator*(Lanes a, Lanes b) { return QUOIN_EACH_LANE(*); }
  friend Lanes operator/(Lanes a, Lanes b) { return QUOIN_EACH_LANE(/); }
#undef QUOIN_EACH_LANE

  Values at;
};

struct Floats {
  static constexpr int width = 4;
  using Array = Lanes<float, width>;
  Array lanes;
};

struct Doubles {
  static constexpr int width = 2;
  using Array = Lanes<double, width>;
  Array lanes;
};

inline Floats pinned(Floats x) {
  QUOIN_PIN(x.lanes.at);
  return x;
}
inline Doubles pinned(Doubles x) {
  QUOIN_PIN(x.lanes.at);
  return x;
}

inline Floats splat(float value) {
  return {Floats::Array::from([&](int /*i*/) { return value; })};
}
inline Doubles splat(double value) {
  return {Doubles::Array::from([&](int /*i*/) { return value; })};
}

/// Loads and stores take any alignment, and move bits whatever type the memory has.
inline Floats load(const float* from) { return load_bits<Floats>(from); }
inline Doubles load(const double* from) { return load_bits<Doubles>(from); }
inline Floats load(const UpperHalf* from) {
#if defined(__GNUC__)
  typedef std::uint16_t Halves __attribute__((vector_size(8)));
  typedef std::uint32_t Words __attribute__((vector_size(16)));
  return std::bit_cast<Floats>(__builtin_convertvector(load_bits<Halves>(from), Words) << 16);
#else
  return {Floats::Array::from(
      [&](int i) { return static_cast<float>(load_bits<bfloat16>(from + i)); })};
#endif
}

/// `streams` asks to write around the caches. It needs an aligned address, and a call to
/// finish_streaming() before another thread reads.
inline void store(float* to, Floats x, bool /*streams*/ = false) { store_bits(to, x); }
inline void store(double* to, Doubles x, bool /*streams*/ = false) { store_bits(to, x); }
QUOIN_NOINLINE inline void store(UpperHalf* to, Floats x, bool /*streams*/ = false) {
  for (int i = 0; i < Floats::width; ++i) {
    store_bits(to + i, static_cast<std::uint16_t>(
                           std::bit_cast<std::uint32_t>(float{x.lanes.at[i]}) >> 16));
  }
}
inline void finish_streaming() {}

template <class V>
V multiply_add(V a, V b, V c) {
  return {a.lanes * b.lanes + c.lanes};
}

inline float sum_lanes(Floats x) {
  return (x.lanes.at[0] + x.lanes.at[2]) + (x.lanes.at[1] + x.lanes.at[3]);
}
inline double sum_lanes(Doubles x) { return x.lanes.at[0] + x.lanes.at[1]; }

inline Doubles widen_low(Floats x) {
  return {Doubles::Array::from([&](int i) { return x.lanes.at[i]; })};
}
inline Doubles widen_high(Floats x) {
  return {Doubles::Array::from([&](int i) { return x.lanes.at[i + 2]; })};
}
inline Floats narrow(Doubles low, Doubles high) {
  return {Floats::Array::from(
      [&](int i) { return static_cast<float>((i < 2 ? low : high).lanes.at[i % 2]); })};
}

template <class V>
V swap_neighbours(V x) {
  return {V::Array::from([&](int i) { return x.lanes.at[i ^ 1]; })};
}

/// A NaN is not less than anything, nor anything less than it.
template <class V>
V if_less(V a, V b, V then, V otherwise) {
#if defined(__GNUC__)
  return {{a.lanes.at < b.lanes.at ? then.lanes.at : otherwise.lanes.at}};
#else
  return {V::Array::from(
      [&](int i) { return (a.lanes.at[i] < b.lanes.at[i] ? then : otherwise).lanes.at[i]; })};
#endif
}
template <class V>
QUOIN_NOINLINE V if_equal(V a, V b, V then, V otherwise) {
  return {V::Array::from(
      [&](int i) { return (a.lanes.at[i] == b.lanes.at[i] ? then : otherwise).lanes.at[i]; })};
}
template <class V>
QUOIN_NOINLINE V square_root(V x) {
  return {V::Array::from([&](int i) { return std::sqrt(x.lanes.at[i]); })};
}
template <class V>
QUOIN_NOINLINE V with_sign(V size, V sign) {
  return {V::Array::from([&](int i) { return std::copysign(size.lanes.at[i], sign.lanes.at[i]); })};
}
/// floor(log2(x)), for a positive and normal x.
QUOIN_NOINLINE inline Floats exponent_of(Floats x) {
  return {Floats::Array::from([&](int i) { return std::logb(x.lanes.at[i]); })};
}
QUOIN_NOINLINE inline Floats nearest_integer(Floats x) {
  return {Floats::Array::from([&](int i) { return std::nearbyint(x.lanes.at[i]); })};
}
/// Right for whole exponents from -126 to 127.
QUOIN_NOINLINE inline Floats power_of_two(Floats exponent) {
  return {Floats::Array::from([&](int i) { return std::exp2(exponent.lanes.at[i]); })};
}

/// Leaves the nearest bfloat16 in each lane's upper half; the lower half may hold anything.
QUOIN_NOINLINE inline Floats round_to_upper_half(Floats x) {
  return {Floats::Array::from([&](int i) { return static_cast<float>(bfloat16(x.lanes.at[i])); })};
}

/// Interleaves the lanes of the vectors' low halves, or of their high halves.
template <class V>
V zip(V a, V b, int high) {
  return {V::Array::from(
      [&](int i) { return (i % 2 == 0 ? a : b).lanes.at[(high * V::width + i) / 2]; })};
}

#include "quoin/cpu/simd/kernels/all.inl"

}  // namespace quoin::detail::cpu::portable

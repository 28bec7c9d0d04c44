// The functions that make tensors. Each takes a backend last, by default the CPU.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>

#include "quoin/core/number.hpp"
#include "quoin/core/tensor.hpp"

namespace quoin {
namespace detail {

/// A new tensor whose elements `produce(T* host, count)` writes in row-major order.
template <class T, class Backend, class Produce>
QUOIN_NOINLINE Tensor<T, Backend> from_host(const char* operation, const Shape& shape,
                                            const Backend& backend, const Produce& produce) {
  auto result = allocate<T>(operation, shape, backend);
  const Index count = result.size();
  const View view = operand_of(result);  // nothing that is pending touches new storage
  if (view.device == nullptr) {
    produce(view.origin().address<T>(), count);
  } else if (count > 0) {
    const auto host = std::make_unique<T[]>(to_size(count));
    produce(host.get(), count);
    view.device->write(view, host.get());
  }
  return result;
}

/// The SplitMix64 generator. `uniform` promises the same values in every release, so neither this
/// nor its use below may change.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed) : state_(seed) {}

  /// In [0, 1), in steps of 2^-53.
  double next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return static_cast<double>(static_cast<Index>((bits ^ (bits >> 31)) >> 11)) * 0x1p-53;
  }

  template <class T>
  T next_between(double low, double high) {
    if constexpr (Complex<T>) {
      const auto real = next_between<RealPart<T>>(low, high);
      return T(real, next_between<RealPart<T>>(low, high));
    } else {
      // Rounding can leave the interval; only one that holds no T at all runs out of attempts.
      for (int attempt = 0; attempt < 64 && low < high; ++attempt) {
        // An explicit fma rounds alike whether or not the compiler contracts expressions.
        const double drawn = std::fma(high - low, next(), low);
        const T value = convert<T>(std::is_integral_v<T> ? std::floor(drawn) : drawn);
        if (convert<double>(value) >= low && convert<double>(value) < high) return value;
      }
      return convert<T>(low);
    }
  }

 private:
  std::uint64_t state_;
};

/// Refuses an interval from which `uniform` could not draw values of T evenly.
template <class T>
void check_interval(double low, double high) {
  const double reach = std::max(std::abs(low), std::abs(high));
  bool fits = false;
  if constexpr (std::is_integral_v<T>) {
    fits = is_in_range<T>(low) && high <= end_of_range<T>();
    // The bounds and the draws are doubles, which skip integers from 2^53.
    if (fits && reach >= 0x1p53 && high - low < 0x1p52)
      refuse("uniform", "[", low, ", ", high, ") is too narrow for integers past 2^53");
  } else {
    fits = reach <= convert<double>(std::numeric_limits<T>::max());
  }
  if (!fits)
    refuse("uniform", name_of(element_type_of<T>()), " cannot hold all of [", low, ", ", high, ")");
}

}  // namespace detail

/// A tensor whose elements are not set.
template <class T, detail::IsBackend Backend = Cpu>
Tensor<T, Backend> empty(const Shape& shape, const Backend& backend = Backend()) {
  return detail::allocate<T>("empty", shape, backend);
}

#if defined(__SIZEOF_INT128__)
// Beside `using namespace std`, a braced list of extents would go to std::empty but for these two.
// The first is more specialised than that, and the second more constrained.
template <class T>
Tensor<T> empty(std::initializer_list<__int128_t> extents) {
  Shape shape;
  for (const __int128_t extent : extents)
    extent < 0 ? shape.push_back(static_cast<std::int64_t>(extent))
               : shape.push_back(static_cast<std::uint64_t>(extent));
  return empty<T>(shape);
}

template <class T>
requires std::is_integral_v<T> Tensor<T> empty(std::initializer_list<T> extents) {
  return empty<T>(Shape(extents));
}
#endif

template <class T, detail::IsBackend Backend = Cpu>
QUOIN_NOINLINE Tensor<T, Backend> full(const Shape& shape, T value,
                                       const Backend& backend = Backend()) {
  using namespace detail;
  const Engine engine = engine_of(backend, Types<>{});
  auto result = new_result<T>(backend, engine, dense_layout("full", shape));
  const View out = operand_of(result);
  perform<Fill>({{"full", {&out, 1}}, engine}, ElementBytes(value));
  return result;
}

/// Sees the number before C++ would wrap it.
template <detail::BareInteger T, detail::IsBackend Backend = Cpu, detail::RealNumber Number>
requires(!std::is_same_v<Number, T>) Tensor<T, Backend> full(const Shape& shape, Number value,
                                                             const Backend& backend = Backend()) {
  return full<T>(shape, detail::element_from<T>("full", value), backend);
}

template <class T, detail::IsBackend Backend = Cpu>
Tensor<T, Backend> zeros(const Shape& shape, const Backend& backend = Backend()) {
  detail::check_extents("zeros", shape);
  return full<T>(shape, T{}, backend);
}

/// Copies `values`, in row-major order, converting each to T.
template <class T, class Range, detail::IsBackend Backend = Cpu>
requires detail::Element<detail::RangeValue<Range>> Tensor<T, Backend> tensor(
    const Shape& shape, const Range& values, const Backend& backend = Backend()) {
  const std::int64_t count = detail::dense_layout("tensor", shape).size();
  if (static_cast<std::int64_t>(std::size(values)) != count) {
    detail::refuse("tensor", "shape ", shape, " has ", count, " elements, but ", std::size(values),
                   " values were given");
  }
  return detail::from_host<T>("tensor", shape, backend, [&](T* host, std::int64_t /*count*/) {
    using Value = detail::RangeValue<Range>;
    // The sign of a char is the platform's choice, so text is read as bytes.
    constexpr bool are_bytes = std::is_same_v<Value, char> && sizeof(T) == 1;
    for (const auto value : values)
      *host++ = are_bytes ? detail::convert<T, Value>(value)
                          : detail::element_from<T, Value>("tensor", value);
  });
}

template <class T, detail::IsBackend Backend = Cpu>
Tensor<T, Backend> tensor(const Shape& shape, std::initializer_list<T> values,
                          const Backend& backend = Backend()) {
  return tensor<T, std::initializer_list<T>, Backend>(shape, values, backend);
}

/// begin, begin + step, and so on, short of `end`.
template <class T, detail::IsBackend Backend = Cpu>
Tensor<T, Backend> arange(double begin, double end, double step = 1,
                          const Backend& backend = Backend()) {
  const double count = std::ceil((end - begin) / step);
  if (!detail::is_finite(count) || count > 0x1p56)
    detail::refuse("arange", "the steps of ", step, " from ", begin, " to ", end,
                   " cannot be counted");
  if (std::is_integral_v<T> && std::max(std::abs(begin), std::abs(end)) >= 0x1p53)
    detail::refuse("arange", "integers must be under 2^53, but the range is ", begin, " to ", end);
  if (count > 0) {
    // Every value lies between these two.
    detail::element_from<T>("arange", begin);
    detail::element_from<T>("arange", std::fma(count - 1, step, begin));
  }
  const Shape shape{static_cast<std::int64_t>(std::max(count, 0.0))};
  return detail::from_host<T>("arange", shape, backend, [&](T* host, std::int64_t size) {
    for (std::int64_t i = 0; i < size; ++i)
      host[i] = detail::convert<T>(std::fma(static_cast<double>(i), step, begin));
  });
}

template <class T, detail::IsBackend Backend = Cpu>
Tensor<T, Backend> eye(std::int64_t side, const Backend& backend = Backend()) {
  return detail::from_host<T>("eye", {side, side}, backend, [&](T* host, std::int64_t count) {
    std::fill_n(host, count, T{});
    for (std::int64_t i = 0; i < count; i += side + 1) host[i] = detail::convert<T>(1);
  });
}

/// By the Box-Muller transform, the same for a seed on every backend.
template <detail::Real T, detail::IsBackend Backend = Cpu>
Tensor<T, Backend> normal(const Shape& shape, double mean, double deviation, std::uint64_t seed,
                          const Backend& backend = Backend()) {
  if (!(deviation >= 0) || !detail::is_finite(mean) || !detail::is_finite(deviation))
    detail::refuse("normal", "the mean is ", mean, " and the deviation ", deviation,
                   ", but both must be finite, and the second not negative");
  return detail::from_host<T>("normal", shape, backend, [&](T* host, std::int64_t count) {
    detail::RandomStream stream(seed);
    for (std::int64_t i = 0; i < count; ++i) {
      const double radius = deviation * std::sqrt(-2 * std::log(1 - stream.next()));
      host[i] = detail::convert<T>(mean + radius * std::cos(6.283185307179586 * stream.next()));
    }
  });
}

/// Values in [low, high), the same for a seed on every backend and in every release.
template <class T, detail::IsBackend Backend = Cpu>
Tensor<T, Backend> uniform(const Shape& shape, double low, double high, std::uint64_t seed,
                           const Backend& backend = Backend()) {
  if (!(low <= high) || !detail::is_finite(high - low)) {
    detail::refuse("uniform", "[", low, ", ", high, ") is not a finite interval");
  }
  detail::check_interval<detail::RealPart<T>>(low, high);
  return detail::from_host<T>("uniform", shape, backend, [&](T* host, std::int64_t count) {
    detail::RandomStream stream(seed);
    for (std::int64_t i = 0; i < count; ++i) host[i] = stream.next_between<T>(low, high);
  });
}

}  // namespace quoin

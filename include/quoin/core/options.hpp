// The options of each operation: aggregates, which only ever grow at the end.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "quoin/core/number.hpp"
#include "quoin/core/shape.hpp"

namespace quoin {
namespace detail {

/// Takes only a bool, so that the second number of a braced list cannot become one.
class Flag {
 public:
  constexpr Flag() = default;
  template <OneOf<bool> Truth>
  constexpr Flag(Truth truth) : truth_(truth) {}

  constexpr operator bool() const { return truth_; }

 private:
  bool truth_ = false;
};

/// A braced list of so many integers or more, in the place of options. It takes neither `{}` nor a
/// list with names or inner braces, as a std::initializer_list would.
template <std::size_t Least>
struct BareIntegers {
  template <BareInteger... Integers>
  requires(sizeof...(Integers) >= Least) BareIntegers(Integers... given) : values(given...) {}

  Shape values;
};

}  // namespace detail

/// Any real or complex number. One that is not given is 1.
class Scalar {
 public:
  constexpr Scalar() = default;

  template <detail::RealNumber Number>
  constexpr Scalar(Number value) : real_(static_cast<double>(value)), given_(true) {}

  template <class Part>
  constexpr Scalar(std::complex<Part> value)
      : real_(static_cast<double>(value.real())),
        imag_(static_cast<double>(value.imag())),
        given_(true) {}

  constexpr double real() const { return real_; }
  constexpr double imag() const { return imag_; }
  constexpr bool is_given() const { return given_; }

  friend constexpr bool operator==(const Scalar& left, const Scalar& right) {
    return left.real_ == right.real_ && left.imag_ == right.imag_;
  }

 private:
  double real_ = 1;
  double imag_ = 0;
  bool given_ = false;
};

enum class Activation { none, relu, gelu, gelu_tanh, silu };

/// How a float product may be worked out. Without matrix units, all three mean `full`.
enum class Precision {
  full,   ///< True float arithmetic.
  split,  ///< Matrix units, at no worse an error for ordinary finite values.
  tf32,   ///< Matrix units, on operands cut to 10 bits of fraction.
};

struct GemmOptions {
  Scalar alpha = 1;
  Scalar beta = {};  ///< Scales `c`; 1 unless given.
  Activation activation = Activation::none;
  Precision precision = Precision::full;
  detail::Flag conjugate_a = false;
  detail::Flag conjugate_b = false;

  /// Equal numbers may still mean different things: by a zero's sign, or if one is not given.
  bool operator==(const GemmOptions& other) const {
    const auto same = [](const Scalar& a, const Scalar& b) {
      return detail::same_bits(a.real(), b.real()) && detail::same_bits(a.imag(), b.imag()) &&
             a.is_given() == b.is_given();
    };
    return same(alpha, other.alpha) && same(beta, other.beta) && activation == other.activation &&
           precision == other.precision && conjugate_a == other.conjugate_a &&
           conjugate_b == other.conjugate_b;
  }
};

struct NormOptions {
  Shape axes = {};  ///< Empty means all.
  detail::Flag keep_dims = false;

  bool operator==(const NormOptions&) const = default;
};

struct ReduceOptions {
  Shape axes = {};  ///< Empty means all.
  detail::Flag keep_dims = false;

  bool operator==(const ReduceOptions&) const = default;
};

struct VarianceOptions {
  Shape axes = {};  ///< Empty means all.
  detail::Flag keep_dims = false;
  double correction = 0;  ///< Taken from the count that the squares are divided by.

  bool operator==(const VarianceOptions&) const = default;
};

struct NormalizeOptions {
  std::int64_t axis = -1;
  double epsilon = 1e-12;

  bool operator==(const NormalizeOptions&) const = default;
};

struct RmsNormOptions {
  /// The first of the axes that a mean is taken over; all later ones are too.
  std::int64_t axis = -1;
  double epsilon = 1e-5;

  bool operator==(const RmsNormOptions&) const = default;
};

struct LayerNormOptions {
  /// The first of the axes that a mean is taken over; all later ones are too.
  std::int64_t axis = -1;
  double epsilon = 1e-5;

  bool operator==(const LayerNormOptions&) const = default;
};

struct GroupNormOptions {
  double epsilon = 1e-5;
};

struct SoftmaxOptions {
  std::int64_t axis = -1;

  bool operator==(const SoftmaxOptions&) const = default;
};

struct ArgmaxOptions {
  std::int64_t axis = -1;
  detail::Flag keep_dims = false;

  bool operator==(const ArgmaxOptions&) const = default;
};

struct GatherOptions {
  std::int64_t axis = 0;

  bool operator==(const GatherOptions&) const = default;
};

struct CumsumOptions {
  std::int64_t axis = -1;
};

struct TakeOptions {
  std::int64_t axis = -1;

  bool operator==(const TakeOptions&) const = default;
};

struct ScatterOptions {
  std::int64_t axis = -1;
  detail::Flag add =
      false;  ///< Whether values are added to what is there. If not, the last one wins.

  bool operator==(const ScatterOptions&) const = default;
};

struct TopKOptions {
  std::int64_t axis = -1;
  detail::Flag largest = true;
};

struct SortOptions {
  std::int64_t axis = -1;
  detail::Flag descending = false;
};

struct LinearOptions {
  Activation activation = Activation::none;
  Precision precision = Precision::full;
  /// With a quantised weight, permits rounding x to 8 bits in blocks, for integer dot products.
  detail::Flag quantize_input = false;
  /// The first half of the weight's rows are gates, and the result is activation(gates) * the rest.
  detail::Flag gated = false;

  bool operator==(const LinearOptions&) const = default;
};

/// Each list has one value for all the axes of an image, or one for each. `padding` may also have
/// all the starts and then all the ends.
struct ConvOptions {
  Shape stride = {};    ///< Empty means 1.
  Shape padding = {};   ///< Empty means 0.
  Shape dilation = {};  ///< Empty means 1.
  std::int64_t groups = 1;
  Activation activation = Activation::none;
  Precision precision = Precision::full;

  bool operator==(const ConvOptions&) const = default;
};

/// The lists are as those of ConvOptions.
struct MaxPoolOptions {
  Shape window = {};
  Shape stride = {};  ///< Empty means the window.
  Shape padding = {};
  Shape dilation = {};
  detail::Flag ceil_mode = false;  ///< Whether a last window may reach past the padding.

  bool operator==(const MaxPoolOptions&) const = default;
};

struct AveragePoolOptions {
  Shape window = {};
  Shape stride = {};
  Shape padding = {};
  Shape dilation = {};
  detail::Flag ceil_mode = false;
  detail::Flag count_padding = false;  ///< Whether the padding counts as zeros.

  bool operator==(const AveragePoolOptions&) const = default;
};

enum class PadMode { constant, edge, reflect, wrap };

struct PadOptions {
  Shape before = {};  ///< A width for each axis; empty means none.
  Shape after = {};
  PadMode mode = PadMode::constant;
  detail::ExactNumber value = 0;

  bool operator==(const PadOptions&) const = default;
};

struct AttentionOptions {
  detail::Flag causal = false;
  /// If causal, query i sees keys up to i + this. By default it is keys - queries.
  std::optional<std::int64_t> query_offset = {};
  std::optional<double> scale = {};  ///< By default 1 / sqrt(head size).
  double softcap = 0;                ///< Unless 0, a score s becomes softcap * tanh(s / softcap).
  /// If causal, a query sees its own key and the `window - 1` before it. 0 means all.
  std::int64_t window = 0;

  bool operator==(const AttentionOptions&) const = default;
};

/// The attention is causal, and the last three are as in AttentionOptions.
struct CachedAttentionOptions {
  detail::Flag interleaved = false;  ///< As in RotaryOptions.
  std::optional<double> scale = {};
  double softcap = 0;
  std::int64_t window = 0;

  bool operator==(const CachedAttentionOptions&) const = default;
};

enum class RopeType { none, linear, llama3, yarn };

/// The fields of `rope_scaling` in a Hugging Face config, under the same names.
struct RopeScaling {
  RopeType type = RopeType::none;
  double factor = 1;
  std::int64_t original_max_position_embeddings = 0;  ///< llama3 and yarn
  double low_freq_factor = 1;                         ///< llama3
  double high_freq_factor = 4;                        ///< llama3
  double beta_fast = 32;                              ///< yarn, as are the rest
  double beta_slow = 1;
  double attention_factor = 0;  ///< 0 derives it from `factor`.
  double mscale = 0;
  double mscale_all_dim = 0;
  bool truncate = true;

  friend bool operator==(const RopeScaling&, const RopeScaling&) = default;
};

struct RotaryOptions {
  std::int64_t offset = 0;
  double base = 10000;
  std::int64_t dims = 0;  ///< 0 means the whole head.
  detail::Flag interleaved = false;
  std::int64_t sequence_axis = -2;
  RopeScaling scaling = {};

  bool operator==(const RotaryOptions&) const = default;
};

}  // namespace quoin

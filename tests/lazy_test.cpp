// lazily: what it fuses, and that nothing else about the calls changes.
#include <functional>
#include <quoin/array.hpp>
#include <quoin/lazy.hpp>
#include <random>
#include <thread>

#include "support/backends.hpp"

namespace laziness {

using namespace quoin;

/// The first element that differs, by more than `share` of the largest or in being a NaN; or -1.
std::int64_t first_difference(const Array& got, const Array& want, double share) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) return 0;
  const auto a = got.to<double>(Cpu()).to_vector(), b = want.to<double>(Cpu()).to_vector();
  double largest = 1;
  for (const double each : b)
    largest = std::isfinite(each) ? std::max(largest, std::abs(each)) : largest;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i] && !(std::isnan(a[i]) && std::isnan(b[i])) &&
        !(std::abs(a[i] - b[i]) <= share * largest))
      return static_cast<std::int64_t>(i);
  }
  return -1;
}

using detail::graph::Recording;

/// Checks that both ways agree, and returns how the lazy one went.
template <class Function>
Recording::Outcome outcome_of(const Function& function, double share = 2e-5) {
  Recording::Outcome outcome;
  const Array got = lazily([&] {
    Array result = function();
    outcome = static_cast<Recording*>(detail::current_recorder)->run_counting();
    return result;
  });
  CHECK(first_difference(got, function(), share) == -1);
  return outcome;
}

template <class Function>
std::size_t fused_count(const Function& function, double share = 2e-5) {
  return outcome_of(function, share).operations;
}

#define FUSED(...) fused_count([&]() -> Array { return __VA_ARGS__; })

TEST_ON_BACKENDS(formulas_join, "[lazy]") {
  const auto x = uniform<float>({5, 33}, -2, 2, 1, backend),
             y = uniform<float>({33}, 1, 2, 2, backend);
  CHECK(FUSED(exp(x * y) / (1 + abs(x))) == 1);
  CHECK(FUSED(sum(where(x > 0, x * x, y), 1)) == 1);
  CHECK(FUSED(any_of((x > 1) & (x < y), 0)) == 1);
  CHECK(FUSED((x * 2).transpose(0, 1).slice(0, 1, 9) + 1) == 1);
  CHECK(FUSED((x * y).template as<half>()) == 1);
  CHECK(FUSED(abs(x.template as<std::complex<float>>() * std::complex(1.0, 2.0) + 1)) == 2);

  // Neither an explicit cast nor the operand of a comparison loses its rounding.
  const auto one = full<half>({4}, 1, backend);
  CHECK(lazily([&] { return all_of(one + 1e-4 == one); }).item());
  CHECK(lazily([&] { return all_of((one + 1e-4).template as<float>() == 1); }).item());
  CHECK(lazily([&] {
          return sum((x * 0 + 1.0001).template as<half>().template as<float>() - 1);
        }).item() == 0);
}

TEST_ON_BACKENDS(products_take_what_is_around_them, "[lazy]") {
  const auto norm = uniform<float>({64}, 0.5, 2, 1, backend),
             b = uniform<float>({48}, -1, 1, 2, backend);
  const auto weight = [&](std::int64_t rows, std::uint64_t seed) {
    return uniform<float>({rows, 64}, -0.2, 0.2, seed, backend);
  };
  const auto w = weight(48, 3), v = weight(48, 4), narrow = weight(7, 5), square = weight(64, 6);
  const auto qw = quantize(w, Quantization::q8_0), qv = quantize(v, Quantization::q8_0),
             qn = quantize(narrow, Quantization::q8_0), other = quantize(v, Quantization::q4_0);
  for (const std::int64_t rows : {1, 3, 20}) {
    const auto x = uniform<float>({rows, 64}, -1, 1, 7, backend);
    const auto three = [&](const auto& first, const auto& second, const auto& third) {
      const auto h = rms_norm(x, norm);
      return concat(
          {linear(h, first) + b, linear(h, second) + b.slice(0, 9, 16), linear(h, third) + b}, 1);
    };
    CHECK(FUSED(gelu(linear(x, w) + b)) == 1);
    CHECK(FUSED(relu(b + gemm(x, w.transpose(0, 1)))) == 1);
    CHECK(FUSED(x + linear(rms_norm(x, norm), square)) == 1);
    CHECK(FUSED(gemm(rms_norm(x, norm), square)) == 1);
    CHECK(FUSED(silu(linear(x, w)) * linear(x, v)) == 1);
    CHECK(FUSED(swiglu(linear(x, qw), linear(x, qv))) == 1);
    CHECK(FUSED(swiglu(linear(x, qw), linear(x, other))) == 1);
    CHECK(FUSED(three(w, narrow, v)) == 2);
    CHECK(FUSED(three(qw, qn, qv)) == 2);
    CHECK(FUSED(three(qw, narrow, other)) == 2);
    CHECK(fused_count([&]() -> Array {
            const auto both = linear(x, w);
            return both.slice(1, 24, 48) * gelu(both.slice(1, 0, 24));
          }) == 1);
    const auto choices = uniform<std::int64_t>({rows, 2}, 0, 3, 8, backend);
    CHECK(FUSED(silu(routed_linear(x, w.reshape({3, 16, 64}), choices)) *
                routed_linear(x, v.reshape({3, 16, 64}), choices)) == 1);
  }
  const auto image = uniform<float>({2, 4, 6, 6}, -1, 1, 9, backend),
             filters = uniform<float>({6, 4, 3, 3}, -1, 1, 10, backend);
  CHECK(FUSED(relu(conv(image, filters) + b.slice(0, 0, 6).reshape({6, 1, 1}))) == 1);
  CHECK(FUSED(conv(image, filters, {.padding = {1}}) + b.slice(0, 0, 6)) == 2);
}

TEST_ON_BACKENDS(convolutions_take_a_residual, "[lazy]") {
  for (const DType type : {DType::float32, DType::float16}) {
    const auto draw = [&](const Shape& shape, std::uint64_t seed, bool has_channels_last) {
      const Array values = Array(uniform<float>(shape, -1, 1, seed, backend)).as(type);
      return has_channels_last ? values.transpose(1, 3).contiguous().transpose(1, 3).transpose(2, 3)
                               : values;
    };
    const double share = type == DType::float32 ? 2e-5 : 0x1p-9;
    for (const int order : {0, 1, 2, 3}) {
      const Array x = draw({2, 16, 24, 24}, 1, order / 2 == 1),
                  residual = draw({2, 16, 24, 24}, 2, order % 2 == 1);
      for (const auto& [taps, groups] : {std::pair{1, 1}, {3, 1}, {3, 2}, {3, 16}}) {
        CAPTURE(order, taps, groups);
        const Array filters = draw({16, 16 / groups, taps, taps}, 3, false);
        const ConvOptions same{.padding = {taps / 2}, .groups = groups};
        const auto block = [&] { return relu(residual + conv(x, filters, same)); };
        CHECK(fused_count(block, share) == (groups == 16 ? 2 : 1));
        CHECK(first_difference(relu(conv(x, filters, residual, same)), block(), share) == -1);
      }
    }
  }
}

TEST_ON_BACKENDS(weights_side_by_side_make_one_product, "[lazy]") {
  const auto draw = [&](const Shape& shape, std::uint64_t seed) {
    return uniform<float>(shape, -0.2, 0.2, seed, backend);
  };
  using Prepare = std::function<Array(const Tensor<float, Backend>&)>;
  const Prepare plain = [](const auto&w) { return w; },
                packed =
                    [](const auto&w) {
                      return pack_rhs(Array(w).as(DType::float16).transpose(0, 1));
                    },
                quantized = [](const auto&w) { return quantize(w, Quantization::q8_0); };
  for (const Prepare& prepare : {plain, packed, quantized}) {
    std::vector<Array> apart, biases;
    // Every backend's panels divide 192.
    for (const std::int64_t n : {192, 192, 384, 20}) {
      apart.push_back(prepare(draw({n, 64}, apart.size())));
      biases.push_back(Array(draw({n}, 9 + apart.size())).as(apart[0].dtype()));
    }
    const std::vector<Array> w = side_by_side(apart), b = side_by_side(biases);
    for (std::size_t i = 0; i < w.size(); ++i) CHECK(first_difference(w[i], apart[i], 0) == -1);
    const double share = apart[0].dtype() == DType::float16 ? 2e-3 : 2e-5;
    for (const std::int64_t rows : {2, 20}) {
      const Array x = Array(draw({rows, 64}, 7)).as(w[0].dtype());
      const auto all = [&](const std::vector<Array>& weights, const std::vector<Array>& addends) {
        return fused_count(
            [&] {
              std::vector<Array> parts;
              for (std::size_t i = 0; i < 4; ++i)
                parts.push_back(linear(x, weights[i]) + addends[i]);
              parts[1] = parts[1].reshape({rows, -1, 4}).select(2, 3);
              return concat(parts, 1);
            },
            share);
      };
      CHECK(all(w, b) == 2);
      CHECK(all(w, biases) == 3);
      CHECK(fused_count([&] { return swiglu(linear(x, w[0]), linear(x, w[1])); }, share) == 1);
      // A view across rows cannot be moved among the columns of a wider result.
      fused_count(
          [&] {
            return concat({linear(x, w[0]).reshape({-1}), linear(x, w[1]).reshape({-1})}, 0);
          },
          share);
    }
  }
}

TEST_ON_BACKENDS(attention_takes_its_rotations_and_its_caches_write, "[lazy]") {
  for (const std::int64_t tokens : {1, 3}) {
    const auto draw = [&](const Shape& shape, std::uint64_t seed) {
      return uniform<float>(shape, -1, 1, seed, backend);
    };
    const auto q = draw({1, 4, tokens, 16}, 1), k = draw({1, 2, tokens, 16}, 2),
               v = draw({1, 2, tokens, 16}, 3);
    const auto cos = draw({tokens, 8}, 4), sin = draw({tokens, 8}, 5);
    CHECK(fused_count([&]() -> Array {
            const auto cache = draw({2, 1, 2, 9, 16}, 6);
            const auto keys = cache.select(0, 0).slice(2, 0, 7),
                       values = cache.select(0, 1).slice(2, 0, 7);
            keys.slice(2, 7 - tokens, 7).copy_from(rotary_embedding(k, cos, sin));
            values.slice(2, 7 - tokens, 7).copy_from(v);
            const auto result =
                attention(rotary_embedding(q, cos, sin), keys, values, {.causal = true});
            return concat({result.transpose(1, 2).contiguous().reshape({-1}), cache.reshape({-1})},
                          0);
          }) == 2);
  }
}

TEST_ON_BACKENDS(spelled_out_operations_are_found_and_keep_their_nans, "[lazy]") {
  const auto w = uniform<float>({8}, 0.5, 2, 1, backend);
  const ReduceOptions last{{-1}, true};
  const auto soft = [&](const auto& s) {
    const auto e = exp(s - amax(s, last));
    return e / sum(e, last);
  };
  const auto mask =
      where(tril(full<bool>({8, 8}, true, backend), -1), zeros<float>({}, backend), -INFINITY);
  for (const float odd : {0.5F, INFINITY, -INFINITY, NAN}) {
    const auto plain = uniform<float>({2, 8, 8}, -2, 2, 2, backend), x = plain.clone();
    x.select(0, 1).select(0, 5).slice(0, 3, 4).copy_from(full<float>({1}, odd, backend));
    CAPTURE(odd);
    CHECK(FUSED(soft(x)) == 1);
    CHECK(FUSED(x * rsqrt(mean(x * x, last) + 1e-5) * w) == 1);
    CHECK(FUSED(w * (x / sqrt(1e-6 + mean(pow(x, 2), last)))) == 1);
    CHECK(FUSED((x - mean(x, last)) / sqrt(variance(x, {{-1}, true}) + 1e-5) * w + w) == 1);
    CHECK(fused_count([&]() -> Array {
            const auto centred = x - mean(x, last);
            return centred * rsqrt(mean(centred * centred, last) + 1e-5);
          }) == 1);
    CHECK(FUSED(gemm(soft(gemm(x, plain.transpose(1, 2)) / 3), plain)) == 1);
    CHECK(FUSED(gemm(softmax(gemm(plain, x.transpose(1, 2)) * 0.25 + mask), plain)) == 1);
    if (!std::isinf(odd)) CHECK(FUSED(gemm(softmax(mask + gemm(plain, plain)), x)) == 1);
    CHECK(FUSED(x * rsqrt(mean(x * x, {{1}, true}) + 1e-5)) > 1);
  }
}

TEST_ON_BACKENDS(a_plan_serves_other_tensors_that_lie_alike, "[lazy]") {
  const auto draw = [&](std::uint64_t seed) {
    return uniform<float>({32, 32}, -1, 1, seed, backend);
  };
  const auto reuses = [](const Array& x, const Array& w, const Array& addend) {
    return outcome_of([&] { return relu(linear(x, w) + addend); }).reused_plan;
  };
  const auto a = draw(1), b = draw(2), c = draw(3);
  CHECK(!reuses(a, b, c));
  CHECK(reuses(draw(4), draw(5), a));
  CHECK(!reuses(a, b, a));
  CHECK(!reuses(a, b, c.transpose(0, 1)));
  CHECK(!reuses(a, quantize(b, Quantization::q8_0), c));
  CHECK(reuses(b, quantize(c, Quantization::q8_0), a));
  CHECK(reuses(c, a, b));

  // The calls of a plan, but a value that it fused away is wanted.
  std::optional<Array> product;
  CHECK(!outcome_of([&] {
           const Array own = linear(Array(a), Array(b));
           if (!product) product = own;
           return relu(own + Array(c));
         }).reused_plan);
  CHECK(first_difference(*product, linear(a, b), 2e-5) == -1);
}

TEST_ON_BACKENDS(a_growing_cache_takes_one_plan, "[lazy]") {
  const auto draw = [&](const Shape& shape, std::int64_t seed) -> Array {
    return uniform<float>(shape, -1, 1, static_cast<std::uint64_t>(seed), backend);
  };
  const Array turns = draw({2, 6, 8}, 1), mask = draw({4, 1, 6}, 2);
  for (const auto& [way, operations] :
       {std::pair{0, 1U}, {1, 4U}, {2, 1U}, {3, 3U}, {4, 1U}, {5, 3U}}) {
    const Array cache = draw({2, 1, 2, 6, 16}, 3), plain_cache = cache.clone();
    for (std::int64_t at = 0; at < 6; ++at) {
      const Array q = draw({1, 4, 1, 16}, at), k = draw({1, 2, 1, 16}, 10 + at),
                  v = draw({1, 2, 1, 16}, 20 + at);
      const auto attend = [&, own = way](const Array& whole) {
        const Array keys = whole.select(0, 0).slice(2, 0, at + 1),
                    values = whole.select(0, 1).slice(2, 0, at + 1);
        const Array cos = turns.select(0, 0).slice(0, at, at + 1),
                    sin = turns.select(0, 1).slice(0, at, at + 1);
        if (own == 2) return cached_attention(q, k, v, KvCache{keys, values}, cos, sin);
        const auto turned = [&](const Array& x) {
          return own == 0   ? rotary_embedding(x, cos, sin)
                 : own == 1 ? rotary_embedding(x, {.offset = at})
                            : x;
        };
        keys.slice(2, at, at + 1).copy_from(turned(k));
        values.slice(2, at, at + 1).copy_from(v);
        const AttentionOptions so_far{.causal = true, .query_offset = at, .window = 4};
        if (own == 4) return attention(q, whole.select(0, 0), whole.select(0, 1), so_far);
        if (own == 5) return attention(q, whole.select(0, 0), whole.select(0, 1), mask, so_far);
        return own == 3 ? attention(q, keys, values, mask.slice(2, 0, at + 1))
                        : attention(turned(q), keys, values, {.causal = true});
      };
      CAPTURE(way, at);
      const Recording::Outcome outcome = outcome_of(
          [&] { return attend(detail::current_recorder != nullptr ? cache : plain_cache); });
      if (at > 0) CHECK(outcome.reused_plan);
      CHECK(outcome.operations == operations);
    }
    CHECK(first_difference(cache, plain_cache, 2e-5) == -1);
  }
}

TEST_CASE("what a plan leaves open is still checked", "[lazy][cpu]") {
  const auto q = uniform<float>({1, 1, 1, 4}, -1, 1, 1), v = uniform<float>({1, 1, 9, 4}, -1, 1, 2);
  const auto k = v.clone();
  const auto attend_into_keys = [&](std::int64_t first) {
    attention_into(k.slice(2, 0, 1), q, k.slice(2, first, 9), v.slice(2, first, 9));
  };
  lazily([&] { attend_into_keys(1); });
  lazily([&] { CHECK_REFUSED(attend_into_keys(0), "overlaps"); });
  lazily([&] { return attention(q, k, v); });
  lazily([&] { CHECK_REFUSED(attention(q, k, v, {.query_offset = 8}), "causal is false"); });
  for (const std::int64_t offset : {-2, 0, 5, 8, 9})
    CHECK(FUSED(attention(q, k * 2, v, {.causal = true, .query_offset = offset})) == 2);
  lazily([&] { return rotary_embedding(q, {.base = 10}); });
  lazily([&] { CHECK_REFUSED(rotary_embedding(q, {.base = -10}), "base"); });

  // Only their earlier tokens overlap, which cached_attention would refuse.
  const auto fresh = q.clone(), keys = k.slice(2, 0, 5), values = k.slice(2, 1, 6);
  CHECK(fused_count([&] {
          keys.slice(2, 4, 5).copy_from(fresh);
          values.slice(2, 4, 5).copy_from(fresh);
          return attention(q, keys, values, {.causal = true});
        }) == 3);
}

TEST_CASE("a plan is not reused for calls that only look the same", "[lazy][cpu]") {
  const auto x = full<float>({1, 1}, 1), other = x.clone(), row = full<float>({2}, 1);
  for (const double zero : {0.0, -0.0}) {
    const auto is_negative = [](const Tensor<float>& y) { return std::signbit(y.data()[0]); };
    CHECK(is_negative(lazily([&] { return x * zero; })) == std::signbit(zero));
    CHECK(is_negative(lazily([&] {
            return pad(row, {.before = {1}, .after = {0}, .value = zero});
          })) == std::signbit(zero));
  }
  const auto integers = zeros<std::int64_t>({1});
  for (const std::int64_t value : {std::int64_t{1} << 60, (std::int64_t{1} << 60) + 1})
    CHECK(lazily([&] {
            return pad(integers, {.before = {1}, .after = {0}, .value = value});
          }).data()[0] == value);

  lazily([&] { return gemm(x, x); });
  lazily([&] { CHECK_REFUSED(gemm(x, x, {.beta = 1}), "beta"); });
  lazily([&] { gemm_into(other, x, x); });
  lazily([&] { CHECK_REFUSED(gemm_into(x, x, x), "overlaps"); });
}

#if defined(QUOIN_TEST_OPENCL)
TEST_CASE("a plan does not hide an operand on another device", "[lazy][opencl]") {
  const Array here = full<float>({2}, 1), also_here = here.clone(),
              there = full<float>({2}, 1, OpenCL());
  lazily([&] { return here + also_here; });
  lazily([&] { CHECK_REFUSED(here + there, "different device"); });
}
#endif

TEST_ON_BACKENDS(handing_out_runs_what_is_pending, "[lazy]") {
  const auto x = full<float>({3}, 1, backend);
  Tensor<float, Backend> kept;
  lazily([&] {
    x += 1;
    kept = x * 2;
    CHECK(sum(kept + x).item() == 18);
    kept = lazily([&] { return kept + x; });
    x *= 0;
    CHECK_REFUSED(x + zeros<float>({2}, backend), "do not broadcast");
    std::thread([&] { CHECK_REFUSED(kept.to_vector(), "another thread"); }).join();
  });
  CHECK(
      (kept.to_vector() == std::vector<float>(3, 6) && x.to_vector() == std::vector<float>(3, 0)));
  CHECK_THROWS_AS(lazily([&] {
                    kept = x + 7;
                    throw std::range_error("the caller's own");
                  }),
                  std::range_error);
  CHECK(kept.to_vector() == std::vector<float>(3, 7));
  lazily([&] {
    for (int i = 0; i < 3000; ++i) kept = kept + 1;
  });
  CHECK(kept.to_vector() == std::vector<float>(3, 3007));
}

TEST_CASE("lazily reads borrowed memory at once, and loses only what follows a failure",
          "[lazy][cpu]") {
  const Tensor<float> doubled = lazily([] {
    std::vector<float> own{1, 2};
    auto result = borrow(std::span(own)) * 2;
    own.assign(2, 9);
    return result + 1;
  });
  CHECK(doubled.to_vector() == std::vector<float>{3, 5});
  Tensor<float> before, after;
  const auto fails = [&] {
    before = doubled + 1;
    after = gather(doubled, full<std::int64_t>({1}, 2)) + 1;
    doubled *= 0;
  };
  CHECK_REFUSED(lazily(fails), "index 2");
  CHECK((before.to_vector() == std::vector<float>{4, 6} && doubled.data()[0] == 3));
  CHECK_REFUSED(after.to_vector(), "failed");
}

/// A program on matrices of 8 by 8, which is the same for a seed. It forgets some of what it makes,
/// so that there are temporaries to fuse, and gives the rest.
class RandomProgram {
 public:
  /// It differs from the seed's own program at the choice numbered `changed`, from 1.
  RandomProgram(unsigned seed, unsigned changed, std::vector<Array> inputs)
      : random_(seed), changed_(changed), held_(std::move(inputs)) {}

  std::vector<Array> run() {
    const std::size_t inputs = held_.size();
    for (std::size_t steps = 2 + below(10); steps > 0; --steps) {
      if (below(5) == 0) write();
      Array made = make(2);
      below(3) == 0 && held_.size() > inputs ? held_.back() = made : held_.emplace_back(made);
    }
    return held_;
  }

 private:
  std::size_t below(std::size_t count) {
    return (random_() + (++choices_ == changed_ ? 1 : 0)) % count;
  }
  std::int64_t place() { return static_cast<std::int64_t>(below(8)); }

  Array viewed(const Array& x) {
    const std::size_t which = below(8);
    return which == 0   ? x.transpose(0, 1)
           : which == 1 ? x.select(0, place()).broadcast_to({8, 8})
                        : x;
  }

  Array operand(int depth) {
    return viewed(depth > 0 && below(3) > 0 ? make(depth - 1) : held_[below(held_.size())]);
  }

  /// Each keeps its values near 1, so that errors stay in step with them.
  Array make(int depth) {
    const Array a = operand(depth), b = operand(depth);
    const Array row = b.select(0, 0), weight = held_[1], other = held_[2];
    const ReduceOptions over{{static_cast<std::int64_t>(below(2))}, true};
    switch (below(17)) {
      case 0:
        return (a + b) * 0.5;
      case 1:
        return tanh(a * b);
      case 2:
        return maximum(a, b) - 0.25;
      case 3:
        return where(held_[0] > 0.1, a, b);
      case 4:
        return a - mean(b, over);
      case 5:
        return tanh(gemm(a, b) + operand(depth));
      case 6:
        return tanh(relu(linear(a, b) + row));
      case 7:
        return tanh(linear(rms_norm(a, row, {.epsilon = 0.1}), weight));
      case 8:
        return tanh(silu(linear(a, weight)) * linear(a, other));
      case 9:
        return tanh(linear(a, weight) - linear(a, other) + linear(a, b));
      case 10:
        return a.clone();
      case 11:
        return tanh(a * rsqrt(mean(a * a, over) + 0.1) * row);
      case 12:
        return gemm(softmax(gemm(a, b.transpose(0, 1)) * 0.25 + row), operand(depth));
      case 13:
        return concat({a.slice(0, 0, 3), (b * 0.5).slice(0, 3, 8)}, 0);
      case 14:
        return cumsum(a * 0.125, 0);
      case 15: {
        const Array top = linear(a, b.slice(0, 0, 3)), rest = linear(a, b.slice(0, 3, 8));
        if (below(3) == 0) write();
        return below(2) == 0 ? tanh(concat({rest, top}, 1))
                             : tanh(gemm(top, rest.transpose(0, 1).slice(0, 1, 4)));
      }
      default: {
        const Array powers = exp(a - amax(a, over));
        if (below(3) == 0) write();
        return powers / sum(powers, over);
      }
    }
  }

  /// The first input stays as it is, since a comparison reads it.
  void write() {
    const Array source = operand(1);
    const Array target = held_[1 + below(held_.size() - 1)];
    const std::int64_t at = place();
    switch (below(4)) {
      case 0:
        return target.copy_from(source);
      case 1:
        return target.select(1, at).copy_from(source.select(0, 0));
      case 2:
        return tanh_into(target, target + source);
      default:
        target.transpose(0, 1) *= tanh(source);
    }
  }

  std::mt19937 random_;
  unsigned choices_ = 0;
  unsigned changed_;
  std::vector<Array> held_;
};

TEST_ON_BACKENDS(random_programs_agree_both_ways, "[lazy]") {
  const char* const given = std::getenv("QUOIN_LAZY_PROGRAMS");
  const unsigned count = given != nullptr               ? static_cast<unsigned>(std::stoi(given))
                         : std::is_same_v<Backend, Cpu> ? 1500
                                                        : 4;
  // The second round finds the plan of the first at other offsets, and the third one that begins
  // like its own.
  const unsigned rounds = std::is_same_v<Backend, Cpu> ? 3 : 2;
  for (unsigned draw = 0; draw < count * rounds; ++draw) {
    const unsigned seed = draw / rounds, changed = draw % rounds == 2 ? 2 + seed % 61 : 0;
    const bool is_double = seed % 4 != 0;
    const auto run = [&] {
      std::vector<Array> inputs;
      for (unsigned i = 0; i < 3; ++i)
        inputs.push_back(
            Array(uniform<float>({8 + (draw + i) % 3, 8}, -1, 1, 3 * draw + i, backend))
                .as(is_double ? DType::float64 : DType::float32)
                .slice(0, (draw + i) % 3, 8 + (draw + i) % 3));
      return RandomProgram(seed, changed, inputs).run();
    };
    const std::vector<Array> got = lazily(run), want = run();
    CAPTURE(draw);
    for (std::size_t i = 0; i < want.size(); ++i)
      REQUIRE(first_difference(got[i], want[i], is_double ? 1e-11 : 1e-3) == -1);
  }
}

#undef FUSED

}  // namespace laziness

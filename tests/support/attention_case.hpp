// Cases of attention, each checked against the reference.
#pragma once

#include <random>

#include "catch.hpp"
#include "padded.hpp"

namespace test {

using quoin::detail::MaskKind;

struct AttentionCase {
  int64_t batch;
  int64_t shared_heads;
  int64_t group;
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t value_depth;
  quoin::AttentionOptions options = {};
  MaskKind mask = MaskKind::none;
  Placement placement = {Spacing::pitched};
};

template <class T, class Backend>
void check_attention(const Backend& backend, const AttentionCase& c) {
  CAPTURE(c.batch, c.shared_heads, c.group, c.queries, c.keys, c.depth, c.value_depth, c.mask,
          c.options.causal, c.options.softcap, c.placement.spacing);
  const auto operand = [&](const Shape& shape, double size, std::uint64_t seed) {
    return Padded<T, Backend>(values_of(quoin::uniform<T>(shape, -size, size, seed)), c.placement,
                              backend)
        .view();
  };
  const auto q = operand({c.batch, c.shared_heads * c.group, c.queries, c.depth}, 5, 1);
  const auto k = operand({c.batch, c.shared_heads, c.keys, c.depth}, 1, 2);
  const auto v = operand({c.batch, c.shared_heads, c.keys, c.value_depth}, 1, 3);
  const Padded<T, Backend> out({{c.batch, q.shape()[1], c.queries, c.value_depth}, {}}, c.placement,
                               backend);
  const auto check = [&](const auto&... mask) {
    attention_into(out.view(), q, k, v, mask..., c.options);
    const auto want = quoin::testing::reference_attention(q, k, v, mask..., c.options);
    CHECK_MATCH(out.mismatch({values_of(want.values), want.bounds.to_vector()}));
  };
  // The last query of each mask sees nothing.
  const auto masked = [&](const auto& mask, auto hidden) {
    if (c.queries > 1)
      mask.slice(-2, c.queries - 1, c.queries)
          .copy_from(
              quoin::full({}, hidden).broadcast_to({mask.shape()[0], mask.shape()[1], 1, c.keys}));
    return mask.to(backend);
  };
  if (c.mask == MaskKind::boolean)
    return check(masked(
        quoin::uniform<std::uint8_t>({c.batch, 1, c.queries, c.keys}, 0, 3, 4).template as<bool>(),
        false));
  if (c.mask == MaskKind::additive)
    return check(
        masked(quoin::uniform<T>({1, q.shape()[1], c.queries, c.keys}, -3, 3, 4), T(-INFINITY)));
  check();
}

/// A mask of padding at both ends, which hides whole blocks, and every key of the last member.
template <class T, class Backend>
void check_padding(const Backend& backend, int64_t queries, int64_t depth) {
  using namespace quoin;
  CAPTURE(queries, depth);
  constexpr int64_t keys = 700;
  constexpr int64_t ranges[][2] = {{0, keys}, {0, 131}, {300, 555}, {699, keys}, {0, 0}};
  const auto q = uniform<T>({5, 2, queries, depth}, -3, 3, 1, backend);
  const auto kv = full<T>({2, 5, 1, keys, depth}, NAN);
  const auto seen = full<bool>({5, 1, 1, keys}, false);
  for (int64_t member = 0; member < 5; ++member) {
    const auto [from, to] = ranges[member];
    testing::fill_uniform(kv.select(1, member).slice(2, from, to), -1, 1, 2);
    for (int64_t key = from; key < to; ++key) seen(member, 0, 0, key) = true;
  }
  const auto k = kv.select(0, 0).to(backend);
  const auto v = kv.select(0, 1).to(backend);
  CHECK_PASSES(testing::compare(attention(q, k, v, seen.to(backend)),
                                testing::reference_attention(q, k, v, seen.to(backend))));
}

/// Any head, grouping, mask and layout, with up to `most_rows` rows in all.
template <class T, class Backend>
void check_drawn_attention(const Backend& backend, std::uint32_t seed, int64_t most_rows) {
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto below = [&](int64_t end) { return static_cast<int64_t>(random()) % end; };
  constexpr int64_t depths[] = {8, 33, 64, 80, 100, 128, 160, 192, 256, 576};
  const int64_t depth = depths[seed % std::size(depths)];
  AttentionCase c{1 + below(3),
                  1 + below(3),
                  1 + below(5),
                  1,
                  1 + below(below(2) == 0 ? 200 : 900),
                  depth,
                  below(3) == 0 ? 1 + below(depth) : depth};
  c.queries += below(below(3) == 0 ? 9 : 1 + most_rows / (c.batch * c.shared_heads * c.group));
  c.options.causal = below(2) == 0;
  if (c.options.causal && below(2) == 0) c.options.window = 1 + below(300);
  if (below(5) == 0) c.options.scale = below(2) == 0 ? 300 : -0.1;
  c.mask = static_cast<MaskKind>(below(4) % 3);
  c.placement = {below(3) == 0 ? Spacing::odd : Spacing::pitched};
  check_attention<T>(backend, c);
}

/// Keys from 100 on are padding, of NaN and infinity. Key 70 has an infinity and a NaN among its
/// values, which only some queries see.
template <class T, class Backend>
void check_hidden_keys(const Backend& backend, int64_t queries, int64_t depth) {
  using namespace quoin;
  CAPTURE(queries, depth);
  constexpr int64_t keys = 300;
  const auto q = uniform<T>({1, 2, queries, depth}, -1, 1, 1, backend);
  const auto k = uniform<T>({1, 1, keys, depth}, -1, 1, 2);
  const auto v = uniform<T>({1, 1, keys, depth}, -1, 1, 3);
  const auto seen = full<bool>({queries, keys}, false);
  const auto added = full<T>({queries, keys}, -INFINITY);
  for (int64_t key = 100; key < keys; ++key)
    (key % 2 == 0 ? k : v)(0, 0, key, key % depth) = key % 3 == 0 ? NAN : INFINITY;
  v(0, 0, 70, 1) = -INFINITY;
  v(0, 0, 70, 2) = NAN;
  for (int64_t query = 0; query < queries; ++query) {
    for (int64_t key = 0; key < 100; ++key) {
      seen(query, key) = key != 70 || query % 2 == 1;
      if (seen(query, key)) added(query, key) = 0.5;
    }
  }
  const auto check = [&](const AttentionOptions& options, const auto&... mask) {
    const auto want =
        testing::reference_attention(q, k.to(backend), v.to(backend), mask.to(backend)..., options);
    CHECK(std::isfinite(l2norm(want.values.slice(2, 0, 1)).item()));
    CHECK(want.values(0, 0, 1, 1) == -infinity);
    CHECK_PASSES(testing::compare(
        attention(q, k.to(backend), v.to(backend), mask.to(backend)..., options), want));
  };
  check({}, seen);
  check({}, added);
  check({.causal = true, .query_offset = 69});
}

/// Key 301 holds NaNs, and only the first query's window reaches it. Nor may earlier ones be read.
template <class T, class Backend>
void check_window(const Backend& backend, int64_t queries, int64_t depth) {
  using namespace quoin;
  CAPTURE(queries, depth);
  const AttentionOptions options{.causal = true, .window = 150};
  const auto q = uniform<T>({1, 2, queries, depth}, -3, 3, 1, backend);
  const auto k = uniform<T>({1, 1, 450 + queries, depth}, -1, 1, 2, backend);
  const auto v = uniform<T>(k.shape(), -1, 1, 3, backend);
  v.slice(2, 0, 302).copy_from(full<T>({1, 1, 302, depth}, NAN));
  const auto want = testing::reference_attention(q, k, v, options);
  CHECK(sum(isnan(want.values)).item() == 2 * depth);
  CHECK_PASSES(testing::compare(attention(q, k, v, options), want));
}

/// Every value is the same, so the result must be that, whatever the weights.
template <class T, class Backend>
void check_many_keys(const Backend& backend, int64_t queries, int64_t depth) {
  using namespace quoin;
  constexpr int64_t keys = 131072;
  const auto q = uniform<T>({1, 1, queries, depth}, 0, 1, 1, backend);
  const auto v = full<T>({1, 1, 1, depth}, T(1.7), backend).broadcast_to({1, 1, keys, depth});
  const auto rising = empty<T>({1, 1, keys, 1});
  for (int64_t key = 0; key < keys; ++key)
    rising.data()[key] = static_cast<T>(static_cast<double>(key) / keys);
  for (const double scale : {0.0, 4.0 / static_cast<double>(depth)}) {
    CAPTURE(queries, scale);
    const auto k = rising.to(backend).broadcast_to(v.shape()).contiguous();
    // No plain sum has over 512 terms, and each may lose half a unit; in 16 bits, none of that
    // shows.
    CHECK_PASSES(testing::compare(attention(q, k, v, {.scale = scale}), full<T>(q.shape(), T(1.7)),
                                  {.ulps = sizeof(T) == 2 ? 0 : 256}));
  }
}

}  // namespace test

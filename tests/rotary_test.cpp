#include <cmath>

#include "support/backends.hpp"
#include "support/padded.hpp"

using namespace quoin;
using namespace test;

namespace {

Values counting_from(int64_t first, int64_t count) {
  Values positions{{count}, {}};
  for (int64_t i = 0; i < count; ++i) positions.at.push_back(static_cast<double>(first + i));
  return positions;
}

/// Out of place, and then in place.
template <class T, class Backend, class... Angles>
void check_rotary(const Backend& backend, const Shape& shape, Placement placement,
                  const Tables& tables, const RotaryOptions& options, const Angles&... angles) {
  CAPTURE(shape, placement.spacing, options.offset, options.dims, options.interleaved,
          options.sequence_axis);
  const Values x = random_values<T>(shape, 1);
  const Expected want = reference_rotary(x, tables, options, rounding_of<T>());
  const Padded<T, Backend> in(x, placement, backend);
  const Padded<T, Backend> out({shape, {}}, placement, backend);
  rotary_embedding_into(out.view(), in.view(), angles..., options);
  CHECK_MATCH(out.mismatch(want));
  rotary_embedding_into(in.view(), in.view(), angles..., options);
  CHECK_MATCH(in.mismatch(want));
}

template <class T, class Backend>
void check_by_offset(const Backend& backend, const Shape& shape, Placement placement,
                     const RotaryOptions& options) {
  const auto frequencies =
      plain_frequencies((options.dims == 0 ? shape[-1] : options.dims) / 2, options.base);
  check_rotary<T>(
      backend, shape, placement,
      reference_tables(counting_from(options.offset, shape[options.sequence_axis]), frequencies),
      options);
}

/// The turn of each pair from one position to the next, and the factor on its length.
template <class Backend>
std::vector<std::complex<double>> turns_of(const Backend& backend, double base,
                                           const RopeScaling& scaling) {
  const auto x =
      tensor<double>({1, 2}, {1, 0}, backend).broadcast_to({8, 2}).contiguous().reshape({1, 16});
  const std::vector<double> turned =
      rotary_embedding(x, {.offset = 1, .base = base, .interleaved = true, .scaling = scaling})
          .to_vector();
  std::vector<std::complex<double>> turns;
  for (std::size_t i = 0; i < 16; i += 2) turns.emplace_back(turned[i], turned[i + 1]);
  return turns;
}

}  // namespace

TEST_ON_TYPES_AND_BACKENDS(rotary_turns_by_the_offset_and_the_index, "[rotary]") {
  for (const bool interleaved : {false, true}) {
    for (const int64_t offset : {0, 131071, 1000000}) {
      check_by_offset<T>(backend, {2, 5, 9, 64}, {},
                         {.offset = offset, .interleaved = interleaved});
      check_by_offset<T>(backend, {7, 11}, {Spacing::odd},
                         {.offset = offset, .base = 500000, .dims = 6, .interleaved = interleaved});
    }
    check_by_offset<T>(backend, {1, 300, 6, 160}, {Spacing::pitched},
                       {.offset = -5, .dims = 128, .interleaved = interleaved, .sequence_axis = 1});
    check_by_offset<T>(backend, {3, 7, 38}, {Spacing::stepped, true},
                       {.interleaved = interleaved, .sequence_axis = 0});
    check_by_offset<T>(backend, {2, 0, 8}, {}, {.interleaved = interleaved});
  }
}

TEST_ON_BACKENDS(rotary_streams_results_larger_than_the_cache, "[rotary][large]") {
  check_by_offset<float>(backend, {33, 2100, 128}, {}, {.offset = 7, .dims = 96});
}

TEST_ON_TYPES_AND_BACKENDS(rotary_takes_positions_and_tables, "[rotary]") {
  using Table = std::conditional_t<std::is_same_v<T, bfloat16>, float, T>;
  const auto on_backend = [&](const Values& values) {
    return tensor<Table>(values.shape, values.at, backend);
  };
  for (const Values& positions : {Values{{3}, {4, 0, 2}}, Values{{2, 3}, {4, 0, 2, 1, 1, 3}}}) {
    const auto ids = tensor<int64_t>(positions.shape, positions.at, backend);
    check_rotary<T>(backend, {2, 5, 3, 32}, {},
                    reference_tables(positions, plain_frequencies(16, 10000)), {}, ids);

    const Tables all{random_values<Table>({5, 16}, 2), random_values<Table>({5, 16}, 3)};
    Tables chosen{{positions.shape, {}}, {positions.shape, {}}};
    for (const auto which : {&Tables::cos, &Tables::sin}) {
      (chosen.*which).shape.push_back(16);
      for (const double position : positions.at) {
        const auto row = (all.*which).at.begin() + 16 * static_cast<int64_t>(position);
        (chosen.*which).at.insert((chosen.*which).at.end(), row, row + 16);
      }
    }
    check_rotary<T>(backend, {2, 5, 3, 32}, {}, chosen, {}, on_backend(all.cos),
                    on_backend(all.sin), ids);
    check_rotary<T>(backend, {2, 3, 5, 33}, {Spacing::odd}, chosen,
                    {.dims = 32, .interleaved = true, .sequence_axis = 1}, on_backend(chosen.cos),
                    Padded<Table, Backend>(chosen.sin, {Spacing::stepped}, backend).view());
  }
}

TEST_ON_BACKENDS(rotary_scales_frequencies_as_hugging_face_configs_define, "[rotary]") {
  // The expected values are transformers' own, which it works out in float.
  const auto check = [&](double base, const RopeScaling& scaling, double gain,
                         const std::vector<double>& frequencies) {
    const auto turns = turns_of(backend, base, scaling);
    for (std::size_t i = 0; i < turns.size(); ++i) {
      CAPTURE(scaling.type, i);
      CHECK(std::abs(std::arg(turns[i]) / frequencies.at(i) - 1) < 0x1p-21);
      CHECK(std::abs(std::abs(turns[i]) - gain) < 1e-12);
    }
  };
  check(1e4, {.type = RopeType::linear, .factor = 4}, 1,
        {0.25, 0.079056941, 0.025, 0.00790569466, 0.00249999994, 0.000790569466, 0.000250000012,
         7.90569466e-05});
  check(5e5, {.type = RopeType::llama3, .factor = 8, .original_max_position_embeddings = 8192}, 1,
        {1, 0.193922758, 0.0376060307, 0.00729266508, 0.000524846022, 3.42810235e-05,
         6.64786967e-06, 1.28917316e-06});
  RopeScaling yarn{.type = RopeType::yarn, .factor = 4, .original_max_position_embeddings = 4096};
  check(1e4, yarn, 1.138629436111989,
        {1, 0.316227764, 0.1, 0.025693506, 0.00624999963, 0.00138349656, 0.000250000012,
         7.90569466e-05});
  yarn.beta_fast = 16;
  yarn.beta_slow = 2;
  yarn.mscale = 1;
  yarn.mscale_all_dim = 0.5;
  yarn.truncate = false;
  check(1e4, yarn, 1.0648216253695715,
        {1, 0.316227764, 0.1, 0.0316227786, 0.00676161889, 0.000825104478, 0.000250000012,
         7.90569466e-05});
}

TEST_ON_BACKENDS(rotary_throws_for_a_position_outside_the_tables, "[rotary]") {
  const auto x = zeros<float>({2, 32}, backend);
  const auto table = zeros<float>({5, 16}, backend);
  const auto at = [&](int64_t position) {
    return x.rotary_embedding(table, table, tensor<int64_t>({2}, {0, position}, backend));
  };
  CHECK_REFUSED(at(5).to_vector(), "rotary_embedding", "position 5", "5 rows");
  CHECK_REFUSED((at(-(int64_t{1} << 40)), backend.synchronize()), "position -1099511627776");
  CHECK(at(4).to_vector() == std::vector<float>(64));
}

TEST_ON_BACKENDS(rotary_refuses_bad_arguments, "[rotary]") {
  const auto x = zeros<float>({2, 3, 8}, backend);
  const auto table = zeros<float>({3, 4}, backend);
  const auto ids = [&](const Shape& shape) { return zeros<int64_t>(shape, backend); };
  CHECK_REFUSED(x.reshape({-1}).rotary_embedding(), "rotary_embedding", "[48]");
  CHECK_REFUSED(rotary_embedding(x, {.dims = 3}), "3 values", "even");
  CHECK_REFUSED(rotary_embedding(x, {.dims = 10}), "10 values");
  CHECK_REFUSED(rotary_embedding(x, {.base = 0}), "base is 0");
  CHECK_REFUSED(rotary_embedding(x, {.sequence_axis = -1}), "head axis");
  CHECK_REFUSED(rotary_embedding(x, {.scaling = {.type = RopeType::yarn, .factor = 4}}),
                "original_max_position_embeddings");
  CHECK_REFUSED(rotary_embedding(x, {.scaling = {.factor = 4}}), "type is none");
  CHECK_REFUSED(x.rotary_embedding(ids({4})), "positions, [4]");
  CHECK_REFUSED(rotary_embedding(x, ids({3, 3})), "positions, [3, 3]");
  CHECK_REFUSED(rotary_embedding(x, ids({3}), {.offset = 1}), "offset 1");
  CHECK_REFUSED(x.rotary_embedding(table, table, {.dims = 4}), "[3, 4]", "= 2");
  CHECK_REFUSED(rotary_embedding(x, table, table.slice(0, 0, 2)), "sin is [2, 4]");
  CHECK_REFUSED(rotary_embedding_into(x.slice(1, 0, 2), x.slice(1, 1, 3)), "overlaps");
}

TEST_ON_BACKENDS(llama3_scaling_with_equal_factors_slows_only_the_long_waves, "[rotary]") {
  const auto x = full<float>({1, 4}, 1, backend);
  const RopeScaling scaling{RopeType::llama3, 8, 64, 1, 1};
  const std::vector<float> got =
      rotary_embedding(x, {.offset = 80, .scaling = scaling}).to_vector();
  CHECK(got[0] == rotary_embedding(x, {.offset = 80}).to_vector()[0]);
  CHECK(std::abs(got[1] - (std::cos(0.1) - std::sin(0.1))) < 1e-6);
}

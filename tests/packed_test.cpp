#include "support/backends.hpp"
#include "support/gemm_case.hpp"

using namespace quoin;
using namespace test;
using testing::compare;

namespace {

struct Blocks {
  int64_t lines;
  int64_t depth;
  int64_t group;
  bool lines_are_rows;  ///< Of a block as it is stored.
  bool interleave;
};

/// Writes the format out in its own order: for each band of lines and each stretch of k, a group's
/// blocks one after another, or their rows in turn. `x` is [line, step].
std::vector<float> written_out(const Tensor<float>& x, const Blocks& b) {
  const int64_t rows = b.lines_are_rows ? b.lines : b.depth;
  const int64_t columns = b.lines_are_rows ? b.depth : b.lines;
  std::vector<float> out;
  for (int64_t band = 0; band < x.shape()[0]; band += b.lines * b.group) {
    for (int64_t stretch = 0; stretch < x.shape()[1]; stretch += b.depth) {
      for (int64_t run = 0; run < rows * b.group; ++run) {
        const int64_t block = b.interleave ? run % b.group : run / rows;
        const int64_t row = b.interleave ? run / b.group : run % rows;
        for (int64_t column = 0; column < columns; ++column) {
          const int64_t line = band + block * b.lines + (b.lines_are_rows ? row : column);
          const int64_t step = stretch + (b.lines_are_rows ? column : row);
          out.push_back(line < x.shape()[0] && step < x.shape()[1] ? x(line, step) : 0);
        }
      }
    }
  }
  return out;
}

struct Sweep {
  std::vector<int64_t> m0;
  std::vector<int64_t> n0;
  std::vector<int64_t> k0;
  int64_t most_side_by_side;
};

template <class Visit>
void for_each_layout(const std::vector<int64_t>& sides, int64_t most_side_by_side,
                     const Visit& visit) {
  for (const int64_t side : sides) {
    for (int64_t group = 1; group <= most_side_by_side; ++group) {
      for (const bool interleave : {false, true}) visit(side, group, interleave);
    }
  }
}

/// One product, for every pair of layouts. With 35 rows, the result is read as 5 by 7 of them.
template <class T, class Backend>
void check_layouts(const Backend& backend, const Sweep& sweep, int64_t batch, int64_t m,
                   const Shape& bias_shape, const GemmOptions& options) {
  const auto a = uniform<T>({batch, m, 23}, -1, 1, 1, backend);
  const auto b = uniform<T>({batch, 23, 51}, -1, 1, 2, backend);
  const auto bias = uniform<T>(bias_shape, -1, 1, 3, backend);
  const auto want = testing::reference_gemm(a, b, bias, options);
  const Shape shape = m == 35 ? Shape{batch, 5, 7, 51} : Shape{batch, m, 51};
  const testing::Reference<double> shaped{want.values.reshape(shape), want.bounds.reshape(shape)};
  for (const int64_t k0 : sweep.k0) {
    std::vector<PackedMatrix<T, Backend>> rights;
    for_each_layout(sweep.n0, sweep.most_side_by_side,
                    [&](int64_t n0, int64_t h0, bool interleave) {
                      rights.push_back(pack_rhs(b, {n0, k0, h0, true, interleave}));
                    });
    for_each_layout(sweep.m0, sweep.most_side_by_side,
                    [&](int64_t m0, int64_t v0, bool interleave) {
                      const auto left = pack_lhs(a, {m0, k0, v0, false, interleave});
                      for (std::size_t i = 0; i < rights.size(); ++i) {
                        CAPTURE(batch, m, m0, k0, v0, interleave, i);
                        const auto out = full<T>(shape, NAN, backend);
                        gemm_into(out.reshape({batch, m, 51}), left, rights[i], bias, options);
                        CHECK_PASSES(compare(out, shaped));
                      }
                    });
  }
}

template <class T, class Backend>
void check_sweep(const Backend& backend, const Sweep& sweep) {
  for (const int64_t batch : {1, 2}) {
    for (const double alpha : {1.0, -0.75}) {
      check_layouts<T>(backend, sweep, batch, 37, {batch, 37, 51}, {.alpha = alpha, .beta = 0});
      check_layouts<T>(backend, sweep, batch, 37, {batch, 37, 51}, {.alpha = alpha, .beta = -0.75});
      check_layouts<T>(backend, sweep, batch, 37, {51}, {.alpha = alpha, .beta = -0.75});
    }
    check_layouts<T>(backend, sweep, batch, 35, {51}, {.alpha = -0.75, .beta = -0.75});
  }
}

}  // namespace

TEST_ON_BACKENDS(a_layout_is_the_reshaped_format, "[packed]") {
  const auto small = tensor<float>({3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9}, backend);
  const auto left = pack_lhs(small, {.m0 = 2, .k0 = 2, .v0 = 2, .interleave = true});
  CHECK(left.storage().shape() == Shape{1, 16});
  CHECK(left.storage().to_vector() ==
        std::vector<float>{1, 2, 7, 8, 4, 5, 0, 0, 3, 0, 9, 0, 6, 0, 0, 0});
  const auto right = pack_rhs(small, {.n0 = 2, .k0 = 2, .transpose = true});
  CHECK(right.storage().shape() == Shape{2, 8});
  CHECK(right.storage().to_vector() ==
        std::vector<float>{1, 4, 2, 5, 7, 0, 8, 0, 3, 6, 0, 0, 9, 0, 0, 0});

  const auto x = uniform<float>({37, 23}, -1, 1, 1);
  const auto a = x.to(backend);
  const auto b = x.transpose(0, 1).to(backend);
  for (const int64_t k0 : {3, 16}) {
    for (const bool transpose : {false, true}) {
      for_each_layout({2, 3, 8}, 3, [&](int64_t side, int64_t group, bool interleave) {
        CAPTURE(k0, transpose, side, group, interleave);
        const LhsLayout layout{side, k0, group, transpose, interleave};
        const auto of_a = pack_lhs(a, layout);
        const auto of_b = pack_rhs(b, {side, k0, group, transpose, interleave});
        CHECK(of_a.storage().to_vector() ==
              written_out(x, {side, k0, group, !transpose, interleave}));
        CHECK(of_b.storage().to_vector() ==
              written_out(x, {side, k0, group, transpose, interleave}));
        CHECK_PASSES(compare(unpack(of_b), b));
        CHECK_PASSES(compare(PackedMatrix<float, Backend>::from_storage(
                                 of_a.storage().reshape({-1}), x.shape(), layout)
                                 .unpack(),
                             a));
      });
    }
  }
}

TEST_ON_BACKENDS(gemm_multiplies_some_layouts, "[packed]") {
  const Sweep sweep{{4, 6}, {2, 4}, {4}, 2};
  check_sweep<float>(backend, sweep);
  check_sweep<half>(backend, sweep);
}

TEST_ON_BACKENDS(gemm_multiplies_all_layouts, "[.][layouts]") {
  const Sweep sweep{{2, 3, 4, 5, 6}, {2, 3, 4, 8}, {2, 3, 4, 8}, 3};
  check_sweep<float>(backend, sweep);
  check_sweep<half>(backend, sweep);
}

TEST_ON_BACKENDS(gemm_mixes_layouts_with_other_operands, "[packed]") {
  for (const int64_t m : {1, 72}) {
    const auto a = uniform<float>({m, 648}, -1, 1, 1, backend);
    const auto b = uniform<float>({648, 136}, -1, 1, 2, backend);
    const auto want = testing::reference_gemm(a, b);
    CHECK_PASSES(compare(
        gemm(pack_lhs(a, {8, 3, 2, true, true}), pack_rhs(b, {16, 3, 5, false, true})), want));
    CHECK_PASSES(compare(a.gemm(pack_rhs(b, {4, 16, 2})), want));
    CHECK_PASSES(compare(gemm(pack_lhs(a, {5, 8}), pack_rhs(b)), want));
  }
}

TEST_ON_TYPES_AND_BACKENDS(gemm_takes_operands_packed_for_the_device, "[packed]") {
  const auto b = uniform<T>({2, 301, 533}, -1, 1, 2, backend).transpose(1, 2);
  const auto packed = pack_rhs(b);
  CHECK_PASSES(compare(unpack(packed), b));
  const auto rows =
      std::is_same_v<Backend, Cpu> ? std::vector{1, 2, 3, 8, 13, 47, 131} : std::vector{47};
  for (const int m : rows) {
    const auto a = uniform<T>({m, 533}, -1, 1, 1, backend);
    const auto bias = uniform<T>({301}, -1, 1, 3, backend);
    const GemmOptions options{.alpha = 0.5, .activation = Activation::relu};
    const auto want = testing::reference_gemm(a, b, bias, options);
    CHECK_PASSES(compare(gemm(a, packed, bias, options), want));
    if (m != 47) continue;
    CHECK_PASSES(compare(gemm(pack_lhs(a), packed, bias, options), want));
    CHECK_PASSES(compare(gemm(a, packed, bias, {.alpha = 0, .activation = Activation::relu}),
                         relu(bias.to(Cpu())).broadcast_to({2, m, 301})));
  }
}

TEST_ON_BACKENDS(packing_takes_empty_and_complex_matrices, "[packed]") {
  const auto none =
      gemm(pack_lhs(zeros<float>({3, 0}, backend), {}), pack_rhs(zeros<float>({0, 200}, backend)));
  CHECK_PASSES(compare(none, zeros<float>({3, 200})));
  CHECK(unpack(pack_rhs(zeros<float>({4, 0}, backend))).shape() == Shape{4, 0});
  const auto z = uniform<std::complex<float>>({9, 9}, -1, 1, 1, backend);
  CHECK_PASSES(compare(gemm(pack_lhs(z), pack_rhs(z)), testing::reference_gemm(z, z)));
}

TEST_ON_BACKENDS(packing_refuses_bad_arguments, "[packed]") {
  using Packed = PackedMatrix<float, Backend>;
  const auto x = zeros<float>({8, 8}, backend);
  CHECK_REFUSED(pack_lhs(x, {.m0 = 9}), "pack_lhs", "m0 is 9", "2 to 8");
  CHECK_REFUSED(pack_lhs(x, {.k0 = 5}), "k0 is 5");
  CHECK_REFUSED(pack_rhs(x, {.n0 = 6}), "n0 is 6");
  CHECK_REFUSED(pack_rhs(x, {.h0 = 0}), "h0 is 0");
  CHECK_REFUSED(pack_rhs(x.reshape({64})), "rank 2", "[64]");
  CHECK_REFUSED(gemm(pack_lhs(x, {.k0 = 2}), pack_rhs(x, {.k0 = 8})), "same k0", "2", "8");
  CHECK_REFUSED(gemm(pack_lhs(x, {.transpose = true}), pack_rhs(x, {})), "exactly one", "both");
  CHECK_REFUSED(gemm(pack_lhs(x, {}), pack_rhs(x, {.transpose = false})), "neither");
  CHECK_REFUSED(gemm(pack_rhs(x), x), "other side", "pack_lhs");
  CHECK_REFUSED(gemm(Packed(), Packed()), "holds nothing");
  CHECK_REFUSED(Packed::from_storage(x, {8, 9}, LhsLayout{}), "[2, 48]", "[8, 8]");
  CHECK_REFUSED(Packed::from_storage(x.reshape({32, 2}).transpose(0, 1), {8, 8}, LhsLayout{}),
                "contiguous");
  const auto adopted = Packed::from_storage(x.reshape({2, 32}), {8, 8}, RhsLayout{});
  CHECK_REFUSED(gemm_into(x.slice(0, 6, 8), zeros<float>({2, 8}, backend), adopted), "overlaps b");
}

#include "support/backends.hpp"
#include "support/blas_memory.hpp"
#include "support/padded.hpp"

using namespace quoin;
using namespace test;
using blas::Op;
using blas::Order;
using testing::compare;

namespace blas_test {

enum class Form { single, strided, pointers, offsets };

constexpr int64_t count = 3;
constexpr int64_t m = 19;
constexpr int64_t n = 35;
constexpr int64_t k = 21;

/// Three matrices at odd places in NaN, in an order that only a list can give if `shuffles`.
template <class T>
struct Stored {
  Stored(Order order, Op op, int64_t rows, int64_t columns, bool shuffles, std::uint64_t seed) {
    const bool by_rows = (order == Order::row_major) == (op == Op::none);
    leading = (by_rows ? columns : rows) + 3;
    stride = leading * (by_rows ? rows : columns) + 5;
    host = full<T>({1 + count * stride}, nan_with_payload<T>(next_payload()));
    for (int64_t i = 0; i < count; ++i) {
      offsets.push_back(1 + (shuffles ? (i + 1) % count : i) * stride);
      views.push_back(borrow(host.data() + offsets.back(), {rows, columns},
                             by_rows ? Shape{leading, 1} : Shape{1, leading}));
      testing::fill_uniform(views.back(), -1, 1, seed++);
    }
  }

  int64_t leading;
  int64_t stride;
  Tensor<T> host;
  std::vector<int64_t> offsets;
  std::vector<Tensor<T>> views;
};

template <class T>
T scalar(double real, double imag) {
  if constexpr (detail::Complex<T>) {
    return detail::convert<T>(std::complex(real, imag));
  } else {
    return static_cast<T>(real);
  }
}

template <class T, class Backend>
void check_form(const Backend& backend, Form form, Order order, Op op_a, Op op_b) {
  CAPTURE(form, order, op_a, op_b);
  const bool is_listed = form >= Form::pointers;
  const Stored<T> a(order, op_a, m, k, is_listed, 10);
  const Stored<T> b(order, op_b, k, n, false, 20);
  const Stored<T> c(order, Op::none, m, n, is_listed, 30);
  std::vector<T> alphas(count, scalar<T>(-0.75, 0.5));
  std::vector<T> betas(count, scalar<T>(1.5, -1));
  if (form == Form::offsets) {  // what a zero leaves unread may hold anything
    alphas[1] = betas[2] = T(0);
    a.views[1].copy_from(full<T>({m, k}, nan_with_payload<T>(0)));
    c.views[2].copy_from(full<T>({m, n}, nan_with_payload<T>(0)));
  }
  const auto on_a = a.host.to(backend);
  const auto on_b = b.host.to(backend);
  const auto on_c = c.host.clone().to(backend);
  if (form == Form::single) {
    for (std::size_t i = 0; i < count; ++i) {
      blas::gemm(backend, order, op_a, op_b, m, n, k, alphas[0], memory_of(on_a, a.offsets[i]),
                 a.leading, memory_of(on_b, b.offsets[i]), b.leading, betas[0],
                 memory_of(on_c, c.offsets[i]), c.leading);
    }
  } else if (form == Form::strided) {
    blas::gemm_strided_batched(backend, order, op_a, op_b, m, n, k, alphas[0], memory_of(on_a, 1),
                               a.leading, a.stride, memory_of(on_b, 1), b.leading, b.stride,
                               betas[0], memory_of(on_c, 1), c.leading, c.stride, count);
  } else if (form == Form::pointers) {
    const auto other_b = on_b.clone();
    const auto list = [](const auto& first, const auto& rest, const Stored<T>& x) {
      return std::array{memory_of(first, x.offsets[0]), memory_of(rest, x.offsets[1]),
                        memory_of(rest, x.offsets[2])};
    };
    blas::gemm_batched(backend, order, op_a, op_b, m, n, k, alphas[0], list(on_a, on_a, a).data(),
                       a.leading, list(other_b, on_b, b).data(), b.leading, betas[0],
                       list(on_c, on_c, c).data(), c.leading, count);
  } else {
    blas::gemm_batched(backend, order, op_a, op_b, m, n, k, alphas.data(), memory_of(on_a),
                       a.offsets.data(), a.leading, memory_of(on_b), b.offsets.data(), b.leading,
                       betas.data(), memory_of(on_c), c.offsets.data(), c.leading, count);
  }
  const auto got = on_c.to(Cpu());
  for (std::size_t i = 0; i < count; ++i) {
    const auto own = borrow(got.data() + c.offsets[i], {m, n}, c.views[i].strides());
    const GemmOptions options{.alpha = alphas[i],
                              .beta = betas[i],
                              .conjugate_a = op_a == Op::conjugate_transpose,
                              .conjugate_b = op_b == Op::conjugate_transpose};
    CHECK_PASSES(
        compare(own, testing::reference_gemm(a.views[i], b.views[i], c.views[i], options)));
    own.copy_from(c.views[i]);
  }
  CHECK(std::memcmp(got.data(), c.host.data(), sizeof(T) * detail::to_size(got.size())) == 0);
}

template <class T, class Backend>
void check_forms(const Backend& backend, bool every_op) {
  for (const Form form : {Form::single, Form::strided, Form::pointers, Form::offsets}) {
    check_form<T>(backend, form, Order::column_major, Op::conjugate_transpose, Op::none);
    check_form<T>(backend, form, Order::row_major, Op::none, Op::conjugate_transpose);
    for (int ops = 0; every_op && ops < 18; ++ops)
      check_form<T>(backend, form, static_cast<Order>(ops / 9), static_cast<Op>(ops / 3 % 3),
                    static_cast<Op>(ops % 3));
  }
}

TEST_ON_TYPES_AND_BACKENDS(blas_gemm_takes_every_form, "[blas]") {
  check_forms<T>(backend, std::is_same_v<Backend, Cpu>);
}

TEST_ON_COMPLEX_TYPES_AND_BACKENDS(blas_complex_gemm_takes_every_form, "[blas]") {
  check_forms<T>(backend, sizeof(T) == 8 || std::is_same_v<Backend, Cpu>);
}

TEST_ON_BACKENDS(blas_lists_of_aligned_matrices_are_right, "[blas][large]") {
  constexpr int64_t side = 136;
  constexpr int64_t area = side * side;
  const auto x = uniform<half>({count, side, side}, -1, 1, 1, backend);
  const auto out = full<half>(x.shape(), NAN, backend);
  const std::size_t offsets[] = {2 * area, 0, area};
  const half alphas[] = {2, 2, 2};
  const half betas[] = {0, 0, 0};
  blas::gemm_batched(backend, Order::row_major, Op::none, Op::none, side, side, side, alphas,
                     memory_of(x), offsets, side, memory_of(x), offsets, side, betas,
                     memory_of(out), offsets, side, count);
  CHECK_PASSES(compare(out, testing::reference_gemm(x, x, {.alpha = 2})));
}

TEST_ON_BACKENDS(blas_gemm_checks_before_it_returns_early, "[blas]") {
  const auto x = zeros<float>({16}, backend);
  const auto y = full<float>({16}, 1, backend);
  const auto call = [&](const Shape& sizes, const Shape& leading, Op op = Op::none) {
    blas::gemm(backend, Order::column_major, op, Op::none, sizes[0], sizes[1], sizes[2], 0,
               memory_of(x), leading[0], memory_of(x), leading[1], 1, memory_of(y), leading[2]);
  };
  CHECK_NOTHROW(call({0, 0, 0}, {1, 1, 1}));
  CHECK_REFUSED(call({0, 0, 0}, {1, 1, 1}, static_cast<Op>(7)), "blas::gemm", "op_a is 7");
  CHECK_REFUSED(call({0, -1, 0}, {1, 1, 1}), "n is -1");
  CHECK_REFUSED(call({2, 0, 0}, {1, 1, 2}), "lda is 1", "at least 2");
  CHECK_REFUSED(call({0, 0, 3}, {2, 3, 1}, Op::transpose), "lda is 2", "at least 3");
  CHECK_REFUSED(call({0, 0, 2}, {1, 1, 1}), "ldb is 1");
  CHECK_REFUSED(call({0, 0, 0}, {1, 1, 0}), "ldc is 0");
  CHECK_REFUSED(
      call({int64_t{1} << 40, int64_t{1} << 40, 1}, {int64_t{1} << 40, 1, int64_t{1} << 40}),
      "too large");
  const auto strided = [&](int64_t stride_c, int64_t members) {
    blas::gemm_strided_batched(backend, Order::row_major, Op::none, Op::none, 2, 2, 2, 1,
                               memory_of(x), 2, 0, memory_of(x), 2, 0, 0, memory_of(y), 2, stride_c,
                               members);
  };
  CHECK_REFUSED(strided(3, 2), "repeats elements");
  CHECK_REFUSED(strided(4, -1), "count is -1");
  const auto listed = [&](int second) {
    const float ones[] = {1, 1};
    const int offsets[] = {0, second};
    blas::gemm_batched(backend, Order::row_major, Op::none, Op::none, 2, 2, 2, ones, memory_of(x),
                       offsets, 2, memory_of(x), offsets, 2, ones, memory_of(y), offsets, 2, 2);
  };
  CHECK_REFUSED(listed(3), "members 0 and 1 overlap");
  CHECK_REFUSED(listed(-4), "offset of -4");
  if constexpr (std::is_same_v<Backend, Cpu>) {
    blas::gemm(backend, Order::column_major, Op::none, Op::none, 2, 3, 4, 0, nullptr, 2, nullptr, 4,
               1, y.data(), 2);
    CHECK_REFUSED(blas::gemm(backend, Order::row_major, Op::none, Op::none, 2, 2, 2, 1, nullptr, 2,
                             x.data(), 2, 1, y.data(), 2),
                  "a is null");
  } else {
    CHECK_REFUSED(listed(126), "a needs bytes 504 to 520", "has 512");
  }
  CHECK(y.to_vector() == std::vector<float>(16, 1));
}

template <class T, class Backend>
void check_extreme_diagonals(const Backend& backend) {
  using R = detail::RealPart<T>;
  const R tiny = std::numeric_limits<R>::min() / 64, huge = std::numeric_limits<R>::max();
  const T turn = scalar<T>(1, -1);
  const auto a = tensor<T>({3, 3}, {turn * tiny, 0, 0, 0, turn * huge, 0, 1, 2, 4}, backend);
  const auto b = tensor<T>({3, 1}, {turn * (3 * tiny), turn * (huge / 2), 8}, backend);
  const auto wanted = tensor<T>({3, 1}, {3, 0.5, 1});
  const testing::Tolerance tolerance{.relative = 8 * std::numeric_limits<R>::epsilon()};
  const auto wide = b.broadcast_to({3, 40}).clone();
  blas::trsm(backend, Order::row_major, blas::Side::left, blas::Uplo::lower, Op::none,
             blas::Diag::non_unit, 3, 40, 1, memory_of(a), 3, memory_of(wide), 40);
  CHECK_PASSES(compare(wide, wanted.broadcast_to({3, 40}), tolerance));
  blas::trsv(backend, Order::row_major, blas::Uplo::lower, Op::none, blas::Diag::non_unit, 3,
             memory_of(a), 3, memory_of(b), 1);
  CHECK_PASSES(compare(b, wanted, tolerance));
}

TEST_ON_BACKENDS(a_solve_takes_a_diagonal_whose_reciprocal_is_out_of_range, "[blas]") {
  check_extreme_diagonals<float>(backend);
  check_extreme_diagonals<double>(backend);
  check_extreme_diagonals<std::complex<float>>(backend);
  check_extreme_diagonals<std::complex<double>>(backend);
}

TEST_ON_BACKENDS(nrm2_follows_reference_blas, "[blas]") {
  const auto x = tensor<float>({8}, {3e30F, NAN, 4e30F, NAN, 5, NAN, 12, NAN}, backend);
  CHECK(blas::nrm2(backend, 2, memory_of(x, 4), 2) == 13);
  CHECK(blas::nrm2(backend, 2, memory_of(x, 4), -2) == 13);
  CHECK(blas::nrm2(backend, 4, memory_of(x, 4), 0) == 10);
  CHECK(blas::nrm2(backend, 0, memory_of(x), 1) == 0);
  CHECK(blas::nrm2(backend, -3, memory_of(x), 1) == 0);
  const auto results = zeros<float>({3}, backend);
  blas::nrm2_strided_batched(backend, 2, memory_of(x), 2, 4, memory_of(results, 1), 2);
  CHECK_PASSES(compare(results, tensor<float>({3}, {0, 5e30F, 13}), {.ulps = 4}));
  blas::nrm2_batched(backend, 2, std::array{memory_of(x, 4), memory_of(x)}.data(), 2,
                     memory_of(results), 2);
  blas::nrm2(backend, 1, memory_of(x, 6), 1, memory_of(results, 2));
  CHECK_PASSES(compare(results, tensor<float>({3}, {13, 5e30F, 12}), {.ulps = 4}));
  CHECK_REFUSED(blas::nrm2_strided_batched(backend, 0, memory_of(x), 1, 1, memory_of(results), -1),
                "count is -1");

  const auto z = uniform<std::complex<double>>({100, 3}, -1, 1, 1, backend);
  const auto norms = zeros<double>({3}, backend);
  blas::nrm2_strided_batched(backend, 100, memory_of(z), -3, 1, memory_of(norms), 3);
  CHECK_PASSES(compare(norms, testing::reference_l2norm(z, {.axes = {0}})));
  CHECK(blas::nrm2(backend, 4, memory_of(full<half>({4}, 60000, backend)), 1) == 120000);
}

}  // namespace blas_test

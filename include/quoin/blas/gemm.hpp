// c = alpha * op(a) @ op(b) + beta * c, alone and in batches.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "quoin/blas/arguments.hpp"

namespace quoin {
namespace detail {

/// The arguments that all members of a batch share, checked in the order of reference BLAS. It is
/// always stated by rows: a column-major product is the row-major c' = op(b)' @ op(a)'.
class BlasProduct {
 public:
  BlasProduct(const char* operation, blas::Order order, blas::Op op_a, blas::Op op_b, Index m,
              Index n, Index k, Index lda, Index ldb, Index ldc, Index count)
      : operation_(operation), swaps_(order == blas::Order::column_major), count_(count) {
    check_choice(operation, order);
    check_choice(operation, op_a, "op_a");
    check_choice(operation, op_b, "op_b");
    check_not_negative(operation, "m", m);
    check_not_negative(operation, "n", n);
    check_not_negative(operation, "k", k);
    a_ = layout_of("lda", op_a, m, k, lda);
    b_ = layout_of("ldb", op_b, k, n, ldb);
    c_ = layout_of("ldc", blas::Op::none, m, n, ldc);
    check_not_negative(operation, "count", count);
    options_.conjugate_a = (swaps_ ? op_b : op_a) == blas::Op::conjugate_transpose;
    options_.conjugate_b = (swaps_ ? op_a : op_b) == blas::Op::conjugate_transpose;
  }

  /// Members that are `strides` apart in a, b and c.
  template <class Backend, class C>
  void multiply(const Backend& backend, Scalar alpha, BlasInput<C> a, BlasInput<C> b, Scalar beta,
                C c, const Shape& strides) const {
    const auto stacked = [&](const Layout& matrix, Index stride) {
      return strided_layout(operation_, {count_, matrix.extent(0), matrix.extent(1)},
                            {stride, matrix.stride(0), matrix.stride(1)});
    };
    const auto operands = place(backend, alpha, a, stacked(a_, strides[0]), b,
                                stacked(b_, strides[1]), c, stacked(c_, strides[2]));
    apply_into<GemmOf<decltype(operands.c)>>(operation_, options_with(alpha, beta), operands.c,
                                             operands.left, operands.right, operands.c);
  }

  template <class C>
  struct Member {
    Scalar alpha;
    BlasInput<C> a;
    BlasInput<C> b;
    Scalar beta;
    C c;
    Shape offsets = {0, 0, 0};
  };

  /// Checks every member that `member_at(i)` gives before any is multiplied.
  template <class C, class Backend, class MemberAt>
  void multiply_each(const Backend& backend, const MemberAt& member_at) const {
    using T = BlasValue<C>;
    std::vector<Operands<T, Backend>> held;
    std::vector<GemmMember> members;
    GemmList list;
    for (Index i = 0; i < count_; ++i) {
      const Member<C> member = member_at(i);
      const auto at = [&](const Layout& layout, int which) {
        return Layout{layout.shape, layout.strides, member.offsets[which]};
      };
      const auto& own = held.emplace_back(
          place(backend, 1, member.a, at(a_, 0), member.b, at(b_, 1), member.c, at(c_, 2)));
      const View out = view_of(own.c);
      if (i == 0)
        list.shared = gemm_problem(operation_, out, view_of(own.left), view_of(own.right), &out,
                                   options_with(1, 1));
      check_scalars(operation_, out.type, value_of(member.alpha), value_of(member.beta));
      check_gemm_memory(operation_, out, view_of(own.left), view_of(own.right), nullptr);
      members.push_back({out.origin(), view_of(own.left).origin(), view_of(own.right).origin(),
                         value_of(member.alpha), value_of(member.beta)});
    }
    if (count_ == 0 || c_.size() == 0) return;
    check_results_apart(held);
    list.members = members;
    std::vector<View> operands;
    for (const auto& own : held) operands.push_back(view_of(own.c));
    for (std::size_t i = 0; i < held.size(); ++i) {
      for (const auto* input :
           {&held[i].left, &held[i].right, members[i].beta != 0.0 ? &held[i].c : &held[i].left})
        operands.push_back(view_of(*input));
    }
    submit(backend, list, Types<T>{}, Call{operation_, operands, held.size()});
  }

 private:
  template <class T, class Backend>
  struct Operands {
    Tensor<T, Backend> left;
    Tensor<T, Backend> right;
    Tensor<T, Backend> c;
  };

  /// Of op(x), which is `rows` by `columns`; or of its transpose if the product is column-major.
  Layout layout_of(const char* name, blas::Op op, Index rows, Index columns, Index leading) const {
    if (swaps_) std::swap(rows, columns);
    const bool is_plain = op == blas::Op::none;
    check_leading(operation_, name, leading, is_plain ? columns : rows);
    return strided_layout(operation_, {rows, columns},
                          {is_plain ? leading : 1, is_plain ? 1 : leading});
  }

  GemmOptions options_with(Scalar alpha, Scalar beta) const {
    GemmOptions options = options_;
    options.alpha = alpha;
    options.beta = beta;
    return options;
  }

  /// As in reference BLAS, pointers that are not read may be null.
  template <class Backend, class C>
  Operands<BlasValue<C>, Backend> place(const Backend& backend, Scalar alpha, BlasInput<C> a,
                                        Layout of_a, BlasInput<C> b, Layout of_b, C c,
                                        const Layout& of_c) const {
    real_or_complex_elements<BlasValue<C>>();
    if (BlasMemory<C>::is_host && (alpha == 0 || of_c.size() == 0))
      of_a.shape[swaps_ ? -2 : -1] = of_b.shape[swaps_ ? -1 : -2] = 0;
    const auto first = blas_tensor(operation_, "a", backend, a, of_a, false);
    const auto second = blas_tensor(operation_, "b", backend, b, of_b, false);
    return {swaps_ ? second : first, swaps_ ? first : second,
            blas_tensor(operation_, "c", backend, c, of_c, true)};
  }

  /// Compares each result with the next in memory, which finds any two that start alike, and any
  /// overlap of results that are not interleaved.
  template <class T, class Backend>
  void check_results_apart(const std::vector<Operands<T, Backend>>& held) const {
    std::vector<std::tuple<std::uintptr_t, Index, std::size_t>> places;
    for (const auto& operands : held) {
      const View c = view_of(operands.c);
      places.emplace_back(c.device != nullptr ? reinterpret_cast<std::uintptr_t>(c.memory) : 0,
                          first_byte(c), places.size());
    }
    std::sort(places.begin(), places.end());
    for (std::size_t i = 1; i < places.size(); ++i) {
      const std::size_t one = std::get<2>(places[i - 1]);
      const std::size_t other = std::get<2>(places[i]);
      if (share_elements(view_of(held[one].c), view_of(held[other].c)))
        refuse(operation_, "the c of members ", one, " and ", other, " overlap");
    }
  }

  const char* operation_;
  bool swaps_;
  Index count_;
  Layout a_;
  Layout b_;
  Layout c_;
  GemmOptions options_;
};

}  // namespace detail

namespace blas {

/// op(a) is m by k, op(b) is k by n, and c is m by n. With beta == 0, c is not read.
template <class Backend, class C>
void gemm(const Backend& backend, Order order, Op op_a, Op op_b, std::int64_t m, std::int64_t n,
          std::int64_t k, Scalar alpha, detail::BlasInput<C> a, std::int64_t lda,
          detail::BlasInput<C> b, std::int64_t ldb, Scalar beta, C c, std::int64_t ldc) {
  detail::BlasProduct("blas::gemm", order, op_a, op_b, m, n, k, lda, ldb, ldc, 1)
      .multiply(backend, alpha, a, b, beta, c, {0, 0, 0});
}

/// `count` products, whose matrices are a stride apart. A stride of 0 shares an input.
template <class Backend, class C>
void gemm_strided_batched(const Backend& backend, Order order, Op op_a, Op op_b, std::int64_t m,
                          std::int64_t n, std::int64_t k, Scalar alpha, detail::BlasInput<C> a,
                          std::int64_t lda, std::int64_t stride_a, detail::BlasInput<C> b,
                          std::int64_t ldb, std::int64_t stride_b, Scalar beta, C c,
                          std::int64_t ldc, std::int64_t stride_c, std::int64_t count) {
  detail::BlasProduct("blas::gemm_strided_batched", order, op_a, op_b, m, n, k, lda, ldb, ldc,
                      count)
      .multiply(backend, alpha, a, b, beta, c, {stride_a, stride_b, stride_c});
}

/// `a`, `b` and `c` are arrays on the host, of `count` pointers or Buffers.
template <class Backend, class C>
void gemm_batched(const Backend& backend, Order order, Op op_a, Op op_b, std::int64_t m,
                  std::int64_t n, std::int64_t k, Scalar alpha, const detail::BlasInput<C>* a,
                  std::int64_t lda, const detail::BlasInput<C>* b, std::int64_t ldb, Scalar beta,
                  const C* c, std::int64_t ldc, std::int64_t count) {
  using namespace detail;
  constexpr const char* operation = "blas::gemm_batched";
  const BlasProduct product(operation, order, op_a, op_b, m, n, k, lda, ldb, ldc, count);
  check_array(operation, "a", a, count);
  check_array(operation, "b", b, count);
  check_array(operation, "c", c, count);
  product.multiply_each<C>(backend, [&](Index i) {
    return BlasProduct::Member<C>{alpha, a[i], b[i], beta, c[i]};
  });
}

/// One pointer or Buffer an operand, and arrays on the host of each member's offsets and scalars.
template <class Backend, class C, class Offset>
requires std::is_integral_v<Offset>
void gemm_batched(const Backend& backend, Order order, Op op_a, Op op_b, std::int64_t m,
                  std::int64_t n, std::int64_t k, const detail::BlasValue<C>* alphas,
                  detail::BlasInput<C> a, const Offset* a_offsets, std::int64_t lda,
                  detail::BlasInput<C> b, const Offset* b_offsets, std::int64_t ldb,
                  const detail::BlasValue<C>* betas, C c, const Offset* c_offsets, std::int64_t ldc,
                  std::int64_t count) {
  using namespace detail;
  constexpr const char* operation = "blas::gemm_batched";
  const BlasProduct product(operation, order, op_a, op_b, m, n, k, lda, ldb, ldc, count);
  check_array(operation, "alphas", alphas, count);
  check_array(operation, "a_offsets", a_offsets, count);
  check_array(operation, "b_offsets", b_offsets, count);
  check_array(operation, "betas", betas, count);
  check_array(operation, "c_offsets", c_offsets, count);
  product.multiply_each<C>(backend, [&](Index i) {
    return BlasProduct::Member<C>{alphas[i], a, b,
                                  betas[i],  c, {a_offsets[i], b_offsets[i], c_offsets[i]}};
  });
}

}  // namespace blas
}  // namespace quoin

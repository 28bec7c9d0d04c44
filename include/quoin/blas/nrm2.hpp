// The L2 norm of a vector, alone and in batches.
//
// As in reference BLAS 3.10, n <= 0 gives 0, an increment of 0 repeats the first element, and a
// negative one takes the same elements as its magnitude does.
#pragma once

#include <vector>

#include "quoin/blas/arguments.hpp"

namespace quoin {
namespace detail {

template <class Backend, class X>
auto blas_vectors(const char* operation, const Backend& backend, Index n, X x, Index increment,
                  Index stride, Index count) {
  check_not_negative(operation, "count", count);
  Layout layout = strided_layout(operation, {count, std::max<Index>(n, 0)}, {stride, increment});
  layout.strides[1] = magnitude(layout.stride(1));
  return blas_tensor(operation, "x", backend, x, layout, false);
}

template <class X, class Backend, class Results>
auto blas_results(const char* operation, const Backend& backend, Results results, Index count) {
  real_or_complex_elements<BlasValue<X>>();
  same_or_wide<RealPart<BlasValue<X>>, BlasValue<Results>>();
  return blas_tensor(operation, "result", backend, results, dense_layout(operation, {count}), true);
}

}  // namespace detail

namespace blas {

/// `count` vectors that start `stride` apart. `results` is real, and may be float for 16 bits.
template <class Backend, class X, class Results>
void nrm2_strided_batched(const Backend& backend, std::int64_t n, X x, std::int64_t incx,
                          std::int64_t stride, Results results, std::int64_t count) {
  using namespace detail;
  constexpr const char* operation = "blas::nrm2_strided_batched";
  const auto vectors = blas_vectors(operation, backend, n, x, incx, stride, count);
  apply_into<L2Norm>(operation, {.axes = {1}}, blas_results<X>(operation, backend, results, count),
                     vectors);
}

/// `x` is an array on the host, of `count` pointers or Buffers.
template <class Backend, class X, class Results>
void nrm2_batched(const Backend& backend, std::int64_t n, const X* x, std::int64_t incx,
                  Results results, std::int64_t count) {
  using namespace detail;
  constexpr const char* operation = "blas::nrm2_batched";
  check_not_negative(operation, "count", count);
  check_array(operation, "x", x, count);
  const auto norms = blas_results<X>(operation, backend, results, count);
  std::vector<Tensor<BlasValue<X>, Backend>> vectors;
  for (Index i = 0; i < count; ++i) {
    vectors.push_back(blas_vectors(operation, backend, n, x[i], incx, 0, 1));
    check_input(operation, view_of(norms), "x", view_of(vectors.back()));
  }
  for (Index i = 0; i < count; ++i)
    apply_into<L2Norm>(operation, {.axes = {1}}, norms.slice(0, i, i + 1), vectors[to_size(i)]);
}

/// Writes the norm to a pointer or Buffer, without waiting for a device.
template <class Backend, class X, class Result>
void nrm2(const Backend& backend, std::int64_t n, X x, std::int64_t incx, Result result) {
  using namespace detail;
  constexpr const char* operation = "blas::nrm2";
  apply_into<L2Norm>(operation, {.axes = {1}}, blas_results<X>(operation, backend, result, 1),
                     blas_vectors(operation, backend, n, x, incx, 0, 1));
}

/// Waits for the norm, and returns it: as float, for 16-bit elements.
template <class Backend, class X>
detail::Wide<detail::RealPart<detail::BlasValue<X>>> nrm2(const Backend& backend, std::int64_t n,
                                                          X x, std::int64_t incx) {
  using namespace detail;
  const auto norm = empty<Wide<RealPart<BlasValue<X>>>>({}, backend);
  l2norm_into(norm, blas_vectors("blas::nrm2", backend, n, x, incx, 0, 1));
  return norm.item();
}

}  // namespace blas
}  // namespace quoin

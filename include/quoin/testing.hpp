// Checks results: references in fp64, seeded fills, and comparisons. Needs no test framework.
#pragma once

#include "quoin/core/hide_macros.inl"

#include "quoin/testing/matrices.hpp"
#include "quoin/testing/reference_concat.hpp"
#include "quoin/testing/reference_gemm.hpp"
#include "quoin/testing/reference_network.hpp"
#include "quoin/testing/reference_rotary.hpp"

namespace quoin {
namespace testing {

/// W is double or std::complex<double>.
template <class W>
struct Reference {
  Tensor<W> values;
  /// The error that the operation's own arithmetic and rounding may leave in each value.
  Tensor<double> bounds;
};

/// Within the reference's own bounds. For another tolerance, compare with `wanted.values`.
template <class T, class Backend>
Comparison compare(const Tensor<T, Backend>& got,
                   const Reference<detail::reference::Exact<T>>& wanted) {
  using namespace detail::reference;
  return compare_within(values_of(got), {values_of(wanted.values), wanted.bounds.to_vector()});
}

}  // namespace testing

namespace detail::reference {

template <class W>
testing::Reference<W> published(const ExpectedOf<W>& want, const Shape& shape) {
  return {tensor<W>(shape, want.values.at), tensor<double>(shape, want.bounds)};
}

template <class W>
testing::Reference<W> published(const ExpectedOf<W>& want) {
  return published(want, want.values.shape);
}

template <class A, class B, class Backend>
ExpectedOf<Exact<A>> checked_gemm(const Tensor<A, Backend>& a, const Tensor<B, Backend>& b,
                                  const ValuesOf<Exact<A>>* c, const GemmOptions& options,
                                  Rounding rounding = rounding_of<A>()) {
  constexpr const char* operation = "reference_gemm";
  const Shape shape = product_shape(operation, view_of(a).layout, view_of(b).layout);
  check_gemm_options(operation, view_of(a).type, options, c != nullptr);
  auto left = values_of(a);
  auto right = values_of(b);
  if (a.rank() == 1) left.shape = {1, a.size()};
  if (b.rank() == 1) right.shape = {b.size(), 1};
  ValuesOf<Exact<A>> addend;
  if (c != nullptr) {
    addend = values_of(tensor<Exact<A>>(c->shape, c->at).broadcast_to(shape));
    addend.shape = product_shape(operation, dense_layout(operation, left.shape),
                                 dense_layout(operation, right.shape));
  }
  auto want = reference_gemm(left, right, c != nullptr ? &addend : nullptr, options, rounding);
  want.values.shape = shape;
  return want;
}

}  // namespace detail::reference

namespace testing {

// Each takes the arguments of its operation, on any backend, and works on the host.

template <class A, class B, class Backend>
auto reference_gemm(const Tensor<A, Backend>& a, const Tensor<B, Backend>& b,
                    const GemmOptions& options = {}) {
  return published(detail::reference::checked_gemm(a, b, nullptr, options));
}

template <class A, class B, class C, class Backend>
auto reference_gemm(const Tensor<A, Backend>& a, const Tensor<B, Backend>& b,
                    const Tensor<C, Backend>& c, const GemmOptions& options = {}) {
  const auto addend = detail::reference::values_of(c);
  return published(detail::reference::checked_gemm(a, b, &addend, options));
}

/// Holds a product of random operands to the reference's bounds, and the root mean square of its
/// errors to a far tighter one.
template <class T, class BackendT, class A, class B, class Backend>
Comparison compare_gemm(const Tensor<T, BackendT>& got, const Tensor<A, Backend>& a,
                        const Tensor<B, Backend>& b, const GemmOptions& options = {}) {
  using namespace detail::reference;
  return compare_within(values_of(got), checked_gemm(a, b, nullptr, options, rounding_of<T>()));
}

template <class T, class BackendT, class A, class B, class C, class Backend>
Comparison compare_gemm(const Tensor<T, BackendT>& got, const Tensor<A, Backend>& a,
                        const Tensor<B, Backend>& b, const Tensor<C, Backend>& c,
                        const GemmOptions& options = {}) {
  using namespace detail::reference;
  const auto addend = values_of(c);
  return compare_within(values_of(got), checked_gemm(a, b, &addend, options, rounding_of<T>()));
}

/// From -2 to 2, in both parts if T is complex. Their products' sums are exact, and reference_gemm
/// then allows no error but the result's own rounding.
template <class T, class Backend = Cpu>
Tensor<T, Backend> small_integers(const Shape& shape, std::uint64_t seed,
                                  const Backend& backend = Backend()) {
  const auto result = empty<T>(shape);
  detail::RandomStream stream(seed);
  for (std::int64_t i = 0; i < result.size() * (detail::Complex<T> ? 2 : 1); ++i)
    reinterpret_cast<detail::RealPart<T>*>(result.data())[i] =
        static_cast<detail::RealPart<T>>(std::floor(5 * stream.next()) - 2);
  return result.to(backend);
}

template <class T, class Backend>
auto reference_concat(const std::vector<Tensor<T, Backend>>& parts, std::int64_t axis) {
  using namespace detail::reference;
  const Shape shape = concat(parts, axis).shape();  // which checks the arguments
  std::vector<ValuesOf<Exact<T>>> values;
  for (const auto& part : parts) values.push_back(values_of(part));
  const auto joined =
      reference_concat(values, detail::resolve_axis("reference_concat", axis, shape.rank()));
  return Reference<Exact<T>>{tensor<Exact<T>>(joined.shape, joined.at),
                             zeros<double>(joined.shape)};
}

template <class T, class Backend>
Reference<double> reference_l2norm(const Tensor<T, Backend>& x, const NormOptions& options = {}) {
  using namespace detail::reference;
  const Shape shape = detail::norm_shape("reference_l2norm", x.shape(), options);
  Values sizes{x.shape(), {}};
  for (const auto value : values_of(x).at) sizes.at.push_back(std::abs(value));
  return published(reference_l2norm(sizes, options, rounding_of<T>()), shape);
}

template <detail::Real T, class Backend>
Reference<double> reference_l2_normalize(const Tensor<T, Backend>& x,
                                         const NormalizeOptions& options = {}) {
  using namespace detail::reference;
  return published(reference_l2_normalize(values_of(x), options, rounding_of<T>()), x.shape());
}

/// With no `scaling`.
template <detail::Real T, class Backend>
Reference<double> reference_rotary_embedding(const Tensor<T, Backend>& x,
                                             const RotaryOptions& options = {}) {
  using namespace detail::reference;
  if (options.scaling.type != RopeType::none)
    detail::refuse("reference_rotary_embedding", "scaling is not covered");
  const Shape shape = rotary_embedding(x, options).shape();  // which checks the arguments
  Values positions{{shape[options.sequence_axis]}, {}};
  for (std::int64_t i = 0; i < positions.shape[0]; ++i)
    positions.at.push_back(static_cast<double>(options.offset + i));
  const Tables tables = reference_tables(
      positions,
      plain_frequencies((options.dims == 0 ? shape[-1] : options.dims) / 2, options.base));
  return published(reference_rotary(values_of(x), tables, options, rounding_of<T>()), shape);
}

template <detail::Real T, class Backend>
Reference<double> reference_softmax(const Tensor<T, Backend>& x,
                                    const SoftmaxOptions& options = {}) {
  using namespace detail::reference;
  return published(reference_softmax(values_of(x), options, rounding_of<T>()), x.shape());
}

template <detail::Real T, class W, class Backend>
Reference<double> reference_rms_norm(const Tensor<T, Backend>& x, const Tensor<W, Backend>& weight,
                                     const RmsNormOptions& options = {}) {
  using namespace detail::reference;
  return published(reference_rms_norm(values_of(x), values_of(weight.broadcast_to(x.shape())),
                                      options, rounding_of<T>()),
                   x.shape());
}

template <detail::Real T, class Backend>
Reference<double> reference_rms_norm(const Tensor<T, Backend>& x,
                                     const RmsNormOptions& options = {}) {
  return reference_rms_norm(x, full<float>({}, 1, x.backend()), options);
}

template <detail::Real Q, class K, class V, class M, class Backend>
Reference<double> reference_attention(const Tensor<Q, Backend>& q, const Tensor<K, Backend>& k,
                                      const Tensor<V, Backend>& v, const Tensor<M, Backend>& mask,
                                      const AttentionOptions& options = {}) {
  using namespace detail::reference;
  const Shape shape =
      detail::attention_shape("reference_attention", q.shape(), k.shape(), v.shape());
  Values added =
      values_of(mask.to(Cpu()).broadcast_to({shape[0], shape[1], shape[2], k.shape()[2]}));
  if constexpr (detail::OneOf<M, bool>) {
    for (double& value : added.at) value = value != 0 ? 0 : -detail::infinite<double>();
  }
  return published(reference_attention(values_of(q), values_of(k), values_of(v), added, options,
                                       rounding_of<Q>()),
                   shape);
}

template <detail::Real Q, class K, class V, class Backend>
Reference<double> reference_attention(const Tensor<Q, Backend>& q, const Tensor<K, Backend>& k,
                                      const Tensor<V, Backend>& v,
                                      const AttentionOptions& options = {}) {
  return reference_attention(q, k, v, zeros<float>({}, q.backend()), options);
}

}  // namespace testing
}  // namespace quoin

#include "quoin/core/restore_macros.inl"

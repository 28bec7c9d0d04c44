// sort and top_k. Both are stable, and a NaN is the largest.
#pragma once

#include "quoin/ops/requirements.hpp"
#include "quoin/problems/sort.hpp"

namespace quoin {

/// Sorted<Array> holds two Arrays.
template <class T, class Backend = Cpu>
struct Sorted {
  detail::Handle<T, Backend> values;
  detail::Handle<std::conditional_t<detail::IsArray<T>, T, std::int64_t>, Backend>
      indices;  ///< Where each came from, along the axis.
};

namespace detail {

struct Sorting {
  Index axis;
  bool descends;
  std::optional<Index> keep = {};

  bool operator==(const Sorting&) const = default;
};

QUOIN_PREBUILT Shape sorted_shape(const char* operation, Shape shape, const Sorting& how) {
  Index& extent = shape[resolve_axis(operation, how.axis, shape.rank())];
  if (how.keep && (*how.keep < 0 || *how.keep > extent))
    refuse(operation, "k is ", *how.keep, ", but axis ", how.axis, " of ", shape, " has ", extent);
  extent = how.keep.value_or(extent);
  return shape;
}

QUOIN_PREBUILT SortProblem sort_problem(const char* operation, const View& values,
                                        const View& indices, const View& x, const Sorting& how) {
  for (const View* out : {&values, &indices}) {
    check_result_shape(operation, *out, sorted_shape(operation, x.shape(), how));
    check_output(operation, *out);
    check_input(operation, *out, "x", x);
  }
  check_input(operation, values, "the indices", indices);
  const int axis = resolve_axis(operation, how.axis, x.layout.rank());
  const auto strides = [&](int i) {
    return Loop<3>::Offsets{values.layout.stride(i), indices.layout.stride(i), x.layout.stride(i)};
  };
  SortProblem problem{
      how.keep ? "top_k" : "sort",      values.origin(),      indices.origin(), x.origin(), {},
      {x.shape()[axis], strides(axis)}, values.shape()[axis], how.descends,     0};
  for (int i = 0; i < x.layout.rank(); ++i) {
    if (i != axis) problem.rows.add(x.layout.extent(i), strides(i));
  }
  return problem;
}

/// Elements are compared as words of this type.
constexpr ElementType word_for(ElementType type) {
  return bytes_of(type) == 8 ? ElementType::uint64 : ElementType::uint32;
}

constexpr std::uint64_t infinity_of(ElementType type) {
  switch (type) {
    case ElementType::float16:
      return 0x7C00;
    case ElementType::bfloat16:
      return 0x7F80;
    case ElementType::float32:
      return 0x7F800000;
    case ElementType::float64:
      return 0x7FF0000000000000;
    default:
      return 0;
  }
}

/// Outputs: the values and the indices.
struct Sort {
  static constexpr NameId id = id_of("sort");
  using Options = Sorting;
  static constexpr Signature signature{Domain::ordered, {Gives::main, Gives::index}};
  template <class T, class...>
  using Needs = Runs<SortProblem, TypeOf<word_for(element_type_of<T>())>>;

  static Layout result(const char* called, const Options& how, std::span<const View> in) {
    return dense_layout(called, sorted_shape(called, in[0].shape(), how));
  }
  static void run(const Step& step, const Options& how) {
    const View& x = step.input(0);
    SortProblem problem = sort_problem(step.operation, step.out(), step.operands[1], x, how);
    problem.infinity = infinity_of(x.type);
    if (!step.is_idle()) step.engine.submit(problem, step, word_for(x.type));
  }
};

template <class X>
auto new_sorted(const char* operation, const X& x, const Sorting& how) {
  auto values = result_for<Sort, 0>(operation, how, x);
  auto indices = result_for<Sort, 1>(operation, how, x);
  apply_into<Sort, 2>(operation, how, values, indices, x);
  if constexpr (IsArray<X>) {
    return Sorted<X>{std::move(values), std::move(indices)};
  } else {
    return Sorted<ValueOf<X>, BackendOf<X>>{std::move(values), std::move(indices)};
  }
}

}  // namespace detail

template <detail::Strided Values, detail::Strided Indices, detail::Strided X>
void sort_into(const Values& values, const Indices& indices, const X& x,
               const SortOptions& options = {}) {
  detail::apply_into<detail::Sort, 2>("sort_into", {options.axis, options.descending}, values,
                                      indices, x);
}

template <detail::Strided X>
auto sort(const X& x, const SortOptions& options = {}) {
  return detail::new_sorted("sort", x, {options.axis, options.descending});
}

template <detail::Strided Values, detail::Strided Indices, detail::Strided X>
void top_k_into(const Values& values, const Indices& indices, const X& x, std::int64_t k,
                const TopKOptions& options = {}) {
  detail::apply_into<detail::Sort, 2>("top_k_into", {options.axis, options.largest, k}, values,
                                      indices, x);
}

/// The k largest or smallest elements along the axis, in order.
template <detail::Strided X>
auto top_k(const X& x, std::int64_t k, const TopKOptions& options = {}) {
  return detail::new_sorted("top_k", x, {options.axis, options.largest, k});
}

}  // namespace quoin

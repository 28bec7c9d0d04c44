// sort and top_k. Both are stable, and a NaN is the largest.
#pragma once

#include "quoin/ops/reduce.hpp"
#include "quoin/problems/sort.hpp"

namespace quoin {

template <class T, class Backend = Cpu>
struct Sorted {
  Tensor<T, Backend> values;
  Tensor<std::int64_t, Backend> indices;  ///< Where each came from, along the axis.
};

namespace detail {

struct Sorting {
  Index axis;
  bool descends;
  std::optional<Index> keep = {};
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

template <class Values, class Indices, class T, class Backend>
QUOIN_NOINLINE void run_sort(const char* operation, const Values& values, const Indices& indices,
                             const Tensor<T, Backend>& x, const Sorting& how) {
  if constexpr (ordered_elements<T>() &&
                one_backend<Backend, typename Values::backend_type,
                            typename Indices::backend_type>() &&
                writable<ElementOf<Values>>() && writable<ElementOf<Indices>>() &&
                one_element_type<T, ElementOf<Values>>() && index_elements<ElementOf<Indices>>()) {
    using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
    SortProblem problem =
        sort_problem(operation, view_of(values), view_of(indices), view_of(x), how);
    if constexpr (Real<T>) {
      const auto infinity = static_cast<Plain<T>>(infinite<float>());
      problem.infinity =
          std::bit_cast<std::conditional_t<sizeof(T) == 2, std::uint16_t, Word>>(infinity);
    }
    const View operands[] = {view_of(values), view_of(indices), view_of(x)};
    if (values.size() > 0)
      submit(x.backend(), problem, Types<Word>{}, Call{operation, operands, 2});
  }
}

template <class T, class Backend>
Sorted<Plain<T>, Backend> new_sorted(const char* operation, const Tensor<T, Backend>& x,
                                     const Sorting& how) {
  const Shape shape = sorted_shape(operation, x.shape(), how);
  Sorted<Plain<T>, Backend> sorted{allocate<Plain<T>>(operation, shape, x.backend()),
                                   allocate<Index>(operation, shape, x.backend())};
  run_sort(operation, sorted.values, sorted.indices, x, how);
  return sorted;
}

}  // namespace detail

template <detail::IsTensor Values, detail::IsTensor Indices, class T, class Backend>
void sort_into(const Values& values, const Indices& indices, const Tensor<T, Backend>& x,
               const SortOptions& options = {}) {
  detail::run_sort("sort_into", values, indices, x, {options.axis, options.descending});
}

template <class T, class Backend>
Sorted<detail::Plain<T>, Backend> sort(const Tensor<T, Backend>& x,
                                       const SortOptions& options = {}) {
  return detail::new_sorted("sort", x, {options.axis, options.descending});
}

template <detail::IsTensor Values, detail::IsTensor Indices, class T, class Backend>
void top_k_into(const Values& values, const Indices& indices, const Tensor<T, Backend>& x,
                std::int64_t k, const TopKOptions& options = {}) {
  detail::run_sort("top_k_into", values, indices, x, {options.axis, options.largest, k});
}

/// The k largest or smallest elements along the axis, in order.
template <class T, class Backend>
Sorted<detail::Plain<T>, Backend> top_k(const Tensor<T, Backend>& x, std::int64_t k,
                                        const TopKOptions& options = {}) {
  return detail::new_sorted("top_k", x, {options.axis, options.largest, k});
}

}  // namespace quoin

// Every kernel that an operation may ask for, with every type.
#pragma once

#include "quoin/quantized.hpp"

namespace quoin {

class OpenCL;

namespace detail {

struct AllKernels {};

template <class T>
using KernelsOfReal =
    Types<Runs<GemmProblem, T>, Runs<GemmProblem, T, Packed>, Runs<RowProblem, T>,
          Offers<LinearProblem, T>, NeedsIf<!OneOf<T, double>, Runs<LinearProblem, T, Quantized>>,
          Runs<AttentionProblem, T>, Offers<CachedAttentionProblem, T>, Runs<RotaryProblem, T>,
          Runs<NormProblem, T>, Runs<ConvProblem, T>, Runs<WindowProblem, T>,
          Runs<DecodeProblem, T>, Offers<RowProblem, T>, Offers<StandardizeProblem, T>,
          AsksForm<T>>;

template <class From, class... To>
using CastsFrom = Types<NeedsIf<Complex<To> || !Complex<From>, Runs<Copies, To, From>>...>;

template <class... T>
using KernelsOfAny = Types<Moves<T...>, CastsFrom<T, T...>..., Runs<ScatterProblem, T>...>;

template <std::size_t... Row>
auto kernels_of_rows(std::index_sequence<Row...>)
    -> KernelsOfAny<TypeOf<static_cast<ElementType>(Row)>...>;

/// A key is compared with each in turn, so the commonest come first.
template <class Backend>
RunKernel kernel_among(AllKernels /*all*/, KernelKey key) {
  using std::complex;
  using List = Types<Formulas<float>, Formulas<double>, Formulas<Index>, Runs<GatherProblem>,
                     KernelsOfReal<float>, KernelsOfReal<half>, KernelsOfReal<bfloat16>,
                     KernelsOfReal<double>, Runs<GemmProblem, complex<float>>,
                     Runs<GemmProblem, complex<float>, Packed>, Runs<GemmProblem, complex<double>>,
                     Runs<GemmProblem, complex<double>, Packed>, AsksForm<complex<float>>,
                     AsksForm<complex<double>>, Runs<SortProblem, std::uint32_t>,
                     Runs<SortProblem, std::uint64_t>,
                     decltype(kernels_of_rows(std::make_index_sequence<std::size(formats)>{}))>;
  return kernel_among<Backend>(List{}, key);
}

#if defined(QUOIN_COMPILED)
extern template RunKernel find_kernel<Cpu, AllKernels>(KernelKey key);
extern template RunKernel find_kernel<OpenCL, AllKernels>(KernelKey key);
#endif

}  // namespace detail
}  // namespace quoin

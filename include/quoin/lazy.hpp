// lazily: runs a function's operations fused.
#pragma once

#include "quoin/core/hide_macros.inl"

#include "quoin/array/kernels.hpp"
#include "quoin/graph/recording.hpp"

#if !defined(QUOIN_COMPILED)
#include "quoin/graph/definitions.hpp"
#endif

#define QUOIN_INCLUDES_LAZY
#if defined(QUOIN_INCLUDES_OPENCL)
#include "quoin/graph/opencl.hpp"
#endif

namespace quoin {
namespace detail {

QUOIN_PER_LIBRARY inline const FindKernel all_cpu_kernels = CallsOf<Cpu>::all_kernels =
    &find_kernel<Cpu, AllKernels>;

/// If the function throws, what it did before is still done, as it would be with plain calls.
template <class Function>
decltype(auto) call_recorded(graph::Recording& recording, Function& function) {
  try {
    return function();
  } catch (...) {
    recording.run_pending();
    throw;
  }
}

}  // namespace detail

/// Calls the function, records its operations on this thread, and then runs them in as few launches
/// as it can. Gives what the function gives. Inside another `lazily`, it only calls the function.
template <class Function>
decltype(auto) lazily(Function&& function) {
  if (detail::current_recorder != nullptr) return function();
  detail::graph::Recording recording;
  using Result = std::invoke_result_t<Function&>;
  if constexpr (std::is_void_v<Result>) {
    detail::call_recorded(recording, function);
    recording.run_pending();
  } else {
    std::conditional_t<std::is_reference_v<Result>, Result, std::remove_const_t<Result>> result =
        detail::call_recorded(recording, function);
    recording.run_pending();
    return static_cast<Result>(std::forward<decltype(result)>(result));
  }
}

}  // namespace quoin

#include "quoin/core/restore_macros.inl"

// Keeps PoCL's compiler from building wrong kernels.
#pragma once

#include <cstdlib>

#include "quoin/opencl/runtime/device_facts.hpp"
#include "quoin/opencl/runtime/settings.hpp"

namespace quoin::detail::opencl {

/// From version 5, PoCL keeps its notes on which values all work-items share by their addresses,
/// and does not drop a note when it deletes the value. A new value at that address is then kept
/// once for the work-group, across a barrier. Its default way of looping over work-items rewrites
/// enough of a kernel for that to happen every few dozen builds. Only a variable chooses another.
///
/// The method joins the driver's name, so that no program or verdict of another is reused.
QUOIN_COLD inline void choose_pocl_method(DeviceFacts& facts) {
  constexpr const char* variable = "POCL_WORK_GROUP_METHOD";
  if (!facts.is_pocl() || facts.is_gpu || facts.driver_major < 5) return;
  if (environment(variable).empty()) {
#if defined(_WIN32)
    _putenv_s(variable, "cbs");
#else
    setenv(variable, "cbs", 1);
#endif
  }
  facts.driver += ", " + environment(variable);
}

/// Keeps a program clear of the two faults of `cbs`, which cuts a kernel into stretches at its
/// barriers.
///
/// Where a loop starts right after a barrier, it can drop the code from there on. An empty
/// statement that cannot be optimised away keeps the two apart.
///
/// All work-items get the same copy of a private array or struct that only one stretch names, even
/// if a loop comes back to it, or a later stretch has a pointer into it. So each variable is named
/// again where its scope ends, by an assumption, which does not keep it out of a register. Clang
/// takes the name of that function for a pointer, and `begin` makes their extension known.
QUOIN_COLD inline std::string guarded_for_cbs(const std::string& program) {
  return R"(#define barrier(flags) do { barrier(flags); __asm__ volatile(""); } while (0)
static inline __attribute__((always_inline)) void name_again(const volatile void* variable) {
  (void)__builtin_assume_aligned((const void*)variable, 1);
}
#pragma OPENCL EXTENSION __cl_clang_function_pointers : begin
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
#pragma clang attribute push(__attribute__((cleanup(name_again))), apply_to = variable(is_local))
)" + program +
         "\n#pragma clang attribute pop\n";
}

}  // namespace quoin::detail::opencl

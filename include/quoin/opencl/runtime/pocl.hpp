// Keeps PoCL's compiler off a method that builds wrong kernels.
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

}  // namespace quoin::detail::opencl

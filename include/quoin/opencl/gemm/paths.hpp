// The list of GEMM kernels, and the paths that a device may take.
#pragma once

#include "quoin/opencl/gemm/mfma/mfma.hpp"
#include "quoin/opencl/gemm/mma/mma.hpp"
#include "quoin/opencl/gemm/portable/direct.hpp"
#include "quoin/opencl/gemm/portable/each.hpp"
#include "quoin/opencl/gemm/portable/thin.hpp"
#include "quoin/opencl/gemm/portable/tiled.hpp"
#include "quoin/opencl/gemm/turing/turing.hpp"
#include "quoin/opencl/gemm/wgmma/wgmma.hpp"
#include "quoin/opencl/gemm/wmma/wmma.hpp"
#include "quoin/opencl/gemm/xmx/xmx.hpp"

namespace quoin::detail::opencl {

/// From the slowest path, which every device has, to the fastest.
inline constexpr const GemmKernel* gemm_kernels[] = {
    &tiled::kernel, &thin::kernel, &each::kernel,   &direct::kernel, &xmx::kernel,
    &wmma::kernel,  &mfma::kernel, &turing::kernel, &mma::kernel,    &wgmma::kernel,
};

/// The kernels of the paths that the device has, up to one that is forced, and but for any given
/// up.
QUOIN_NOINLINE inline std::vector<const GemmKernel*> usable_kernels(const DeviceFacts& facts) {
  std::vector<const GemmKernel*> usable;
  std::string_view latest;
  std::string names;
  for (const GemmKernel* kernel : gemm_kernels) {
    if (kernel->tunings(facts).empty() ||
        (kernel->path != latest && !latest.empty() && latest == facts.forced_path))
      continue;
    if (kernel->path != latest) names.append(" ").append(latest = kernel->path);
    if (!facts.unusable.contains(std::string(kernel->path))) usable.push_back(kernel);
  }
  if (!facts.forced_path.empty() && latest != facts.forced_path)
    refuse("gemm", "QUOIN_GEMM_PATH is \"", facts.forced_path, "\", but ", facts.name,
           " has only:", names);
  return usable;
}

}  // namespace quoin::detail::opencl

// Lets `lazily` fuse on devices. Whichever of lazy.hpp and opencl.hpp comes second includes this.
#pragma once

#include "quoin/array/kernels.hpp"
#include "quoin/opencl/backend.hpp"

namespace quoin::detail {

QUOIN_PER_LIBRARY inline const FindKernel all_opencl_kernels = CallsOf<OpenCL>::all_kernels =
    &find_kernel<OpenCL, AllKernels>;

}  // namespace quoin::detail

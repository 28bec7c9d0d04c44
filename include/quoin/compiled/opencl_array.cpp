// The kernels of an Array on a device, for quoin::compiled.
#include "quoin/array/kernels.hpp"
#include "quoin/opencl/backend.hpp"

template quoin::detail::RunKernel
    quoin::detail::find_kernel<quoin::OpenCL, quoin::detail::AllKernels>(KernelKey);

// The kernels of an Array on a device, for quoin::compiled.
#include "quoin/array/kernels.hpp"
#include "quoin/opencl/backend.hpp"

template quoin::detail::Kernel quoin::detail::find_kernel<quoin::OpenCL, quoin::detail::AllKernels>(
    KernelKey);

// Array, for quoin::compiled.
#include "quoin/array/definitions.hpp"

template quoin::detail::RunKernel quoin::detail::find_kernel<quoin::Cpu, quoin::detail::AllKernels>(
    KernelKey);

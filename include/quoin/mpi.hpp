// Collectives and a distributed product, on the system's MPI. The caller starts and ends MPI.
// Tensors on a device need opencl.hpp as well, in either order.
#pragma once

#include "quoin/core/hide_macros.inl"

#include "quoin/mpi/collectives.hpp"
#include "quoin/mpi/gemm.hpp"
#include "quoin/mpi/local_backend.hpp"
#include "quoin/mpi/matrix.hpp"

#include "quoin/core/restore_macros.inl"

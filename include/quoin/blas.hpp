// The dense BLAS, for code that has pointers or cl_mem and no tensors.
//
// The first argument is a backend. A Cpu takes pointers; an OpenCL, for which opencl.hpp must be
// included too, takes Buffers. Sizes, offsets, leading dimensions and strides count elements.
#pragma once

#include "quoin/core/hide_macros.inl"

#include "quoin/blas/gemm.hpp"
#include "quoin/blas/level1.hpp"
#include "quoin/blas/level2.hpp"
#include "quoin/blas/level3.hpp"
#include "quoin/blas/nrm2.hpp"
#include "quoin/blas/rotations.hpp"

#if !defined(QUOIN_COMPILED)
#include "quoin/cpu/blas/triangles.hpp"
#include "quoin/cpu/blas/vectors.hpp"
#endif

#include "quoin/core/restore_macros.inl"

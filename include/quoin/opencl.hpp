// quoin.hpp, the OpenCL backend, and AnyBackend. Link with -lOpenCL.
#pragma once

#include "quoin/core/hide_macros.inl"

#include "quoin/opencl/any_backend.hpp"
#include "quoin/opencl/interop.hpp"
#include "quoin/quoin.hpp"

#if !defined(QUOIN_COMPILED)
#include "quoin/opencl/definitions.hpp"
#endif

#define QUOIN_INCLUDES_OPENCL
#if defined(QUOIN_INCLUDES_LAZY)
#include "quoin/graph/opencl.hpp"
#endif

#include "quoin/core/restore_macros.inl"

// quoin.hpp and the OpenCL backend. Link with -lOpenCL.
#pragma once

#include "quoin/opencl/attention.hpp"
#include "quoin/opencl/backend.hpp"
#include "quoin/opencl/concat.hpp"
#include "quoin/opencl/elementwise.hpp"
#include "quoin/opencl/fill.hpp"
#include "quoin/opencl/gather.hpp"
#include "quoin/opencl/gemm.hpp"
#include "quoin/opencl/interop.hpp"
#include "quoin/opencl/norm.hpp"
#include "quoin/opencl/rotary.hpp"
#include "quoin/opencl/rows.hpp"
#include "quoin/quoin.hpp"

// Tensors, their operations, and the CPU backend. Needs nothing to link but threads.
#pragma once

#include "quoin/core/factories.hpp"
#include "quoin/core/tensor.hpp"
#include "quoin/cpu/backend.hpp"
#include "quoin/cpu/copy.hpp"
#include "quoin/cpu/gemm.hpp"
#include "quoin/cpu/norm.hpp"
#include "quoin/cpu/rotary.hpp"
#include "quoin/ops/concat.hpp"
#include "quoin/ops/gemm.hpp"
#include "quoin/ops/gemm_plan.hpp"
#include "quoin/ops/norm.hpp"
#include "quoin/ops/rotary.hpp"

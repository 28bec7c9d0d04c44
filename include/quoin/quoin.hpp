// Tensors, their operations, and the CPU backend. Needs nothing to link but threads.
#pragma once

#include "quoin/core/hide_macros.inl"

#include "quoin/core/borrow.hpp"
#include "quoin/core/factories.hpp"
#include "quoin/core/print.hpp"
#include "quoin/core/tensor.hpp"
#include "quoin/cpu/backend.hpp"
#include "quoin/ops/attention.hpp"
#include "quoin/ops/cached_attention.hpp"
#include "quoin/ops/concat.hpp"
#include "quoin/ops/conv.hpp"
#include "quoin/ops/elementwise.hpp"
#include "quoin/ops/gather.hpp"
#include "quoin/ops/gemm.hpp"
#include "quoin/ops/gemm_plan.hpp"
#include "quoin/ops/layer_norm.hpp"
#include "quoin/ops/linear.hpp"
#include "quoin/ops/norm.hpp"
#include "quoin/ops/pad.hpp"
#include "quoin/ops/pool.hpp"
#include "quoin/ops/rearrange.hpp"
#include "quoin/ops/reduce.hpp"
#include "quoin/ops/rotary.hpp"
#include "quoin/ops/rows.hpp"
#include "quoin/ops/scatter.hpp"
#include "quoin/ops/short_forms.hpp"
#include "quoin/ops/sort.hpp"

#if !defined(QUOIN_COMPILED)
#include "quoin/cpu/definitions.hpp"
#endif

#include "quoin/core/restore_macros.inl"

// Each header in simd/ includes this inside its namespace, after defining its vectors.
//
// The kernels use no lambdas, because compilers disagree on whether a lambda in a template keeps
// the instruction set of the code around it.

// clang-format off
#include "quoin/cpu/kernels/vectors.inl"
#include "quoin/cpu/kernels/activation.inl"
#include "quoin/cpu/kernels/copy.inl"
#include "quoin/cpu/kernels/gemm_tile.inl"
#include "quoin/cpu/kernels/gemm_thin.inl"
#include "quoin/cpu/kernels/norm.inl"
#include "quoin/cpu/kernels/rotary.inl"
#include "quoin/cpu/kernels/map.inl"
#include "quoin/cpu/kernels/rows.inl"
// clang-format on

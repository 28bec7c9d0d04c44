// Each header in simd/ includes this inside its namespace, after defining its vectors.
//
// The kernels use no lambdas, because compilers disagree on whether a lambda in a template keeps
// the instruction set of the code around it.

// clang-format off
#include "quoin/cpu/simd/kernels/vectors.inl"
#include "quoin/cpu/simd/kernels/functions.inl"
#include "quoin/cpu/simd/kernels/activation.inl"
#include "quoin/cpu/simd/kernels/copy.inl"
#include "quoin/cpu/simd/kernels/gemm_tile.inl"
#include "quoin/cpu/simd/kernels/gemm_thin.inl"
#include "quoin/cpu/simd/kernels/norm.inl"
#include "quoin/cpu/simd/kernels/rotary.inl"
#include "quoin/cpu/simd/kernels/formula.inl"
#include "quoin/cpu/simd/kernels/rows.inl"
#include "quoin/cpu/simd/kernels/fold.inl"
#include "quoin/cpu/simd/kernels/product.inl"
#include "quoin/cpu/simd/kernels/columns.inl"
#include "quoin/cpu/simd/kernels/window.inl"
// clang-format on

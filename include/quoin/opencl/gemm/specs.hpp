// The program that does a given product with a given setting.
#pragma once

#include "quoin/opencl/gemm/product.hpp"
#include "quoin/opencl/kernels/gemm_join.hpp"
#include "quoin/opencl/kernels/gemm_mma.hpp"
#include "quoin/opencl/kernels/gemm_thin.hpp"
#include "quoin/opencl/kernels/gemm_tiled.hpp"
#include "quoin/opencl/kernels/gemm_wgmma.hpp"
#include "quoin/opencl/kernels/tensor_maps.hpp"

namespace quoin::detail::opencl {

inline Index out_vector(const Product& p, Index wanted) {
  return p.out.along_rows() && p.out.is_whole_vectors(wanted) ? wanted : 1;
}

inline KernelSpec common_spec(const SourceFile& file, int group, const GemmConfig& config,
                              const Product& p, Index stored_at_once) {
  KernelSpec spec(file, group,
                  {{"USES_DOUBLE", p.a.type == ElementType::float64},
                   {"IN", p.a.type},
                   {"OUT", p.out.type},
                   {"ADDEND", p.c.memory == nullptr ? -1 : static_cast<int>(p.c.type)},
                   {"ACTIVATION", p.activation},
                   {"LISTED", p.members != nullptr},
                   {"TILE_M", config.tile_m},
                   {"TILE_N", config.tile_n},
                   {"OUT_VECTOR", out_vector(p, stored_at_once)}});
  spec.registers = config.registers;
  return spec;
}

inline KernelSpec tiled_spec(const GemmConfig& config, const Product& p) {
  const auto reaches_far = [&](const Operand& operand, Index lines) {
    constexpr Index limit = Index{1} << 23;  // in units of 16 elements: 1 GB within a slab
    return operand.is_blocked() ||
           lines * (magnitude(operand.at.row_stride) >> 4) +
                   config.depth * (magnitude(operand.at.column_stride) >> 4) >=
               limit;
  };
  KernelSpec spec = common_spec(kernels::gemm_tiled, config.group(), config, p, 4);
  spec.add({{"TILE_K", config.depth},
            {"ITEM_M", config.part_m},
            {"ITEM_N", config.part_n},
            {"A_ALONG_K", p.a.along_rows()},
            {"B_ALONG_K", p.b.along_rows()},
            {"A_VECTOR", p.a.is_whole_vectors(4) ? 4 : 1},
            {"B_VECTOR", p.b.is_whole_vectors(4) ? 4 : 1},
            {"A_BLOCK_DEPTH", p.a.blocks.depth},
            {"B_BLOCK_DEPTH", p.b.blocks.depth},
            {"LONG_STRIDES", reaches_far(p.a, config.tile_m) || reaches_far(p.b, config.tile_n)}});
  return spec;
}

inline KernelSpec thin_spec(const GemmConfig& config, const Product& p) {
  const Index vector = vector_bytes / bytes_of(p.b.type);
  const bool b_along_k = p.b.along_rows();
  const bool is_whole = p.b.is_whole_vectors(vector) &&
                        (!b_along_k || (p.a.along_rows() && p.a.is_whole_vectors(vector)));
  KernelSpec spec = common_spec(kernels::gemm_thin, config.group(), config, p, 1);
  spec.add({{"B_ALONG_K", b_along_k}, {"VECTOR", is_whole ? vector : 1}});
  return spec;
}

/// The operands must already suit the matrix units.
inline KernelSpec matrix_unit_spec(const GemmConfig& config, const Product& p, int capability) {
  const bool is_wgmma = config.kernel == GemmKernel::wgmma;
  KernelSpec spec = common_spec(is_wgmma ? kernels::gemm_wgmma : kernels::gemm_mma, config.group(),
                                config, p, bytes_of(p.out.type) == 2 ? 8 : 2);
  spec.add({{"STAGES", config.depth},
            {"PLANES", config.planes()},
            {"A_ALONG_K", p.a.along_rows()},
            {"B_ALONG_K", p.b.along_rows()},
            {"FRAGMENTS", (is_wgmma ? config.tile_n : config.part_n) / 8},
            {"WARP_M", config.part_m},
            {"WARP_N", config.part_n},
            {"CAPABILITY", capability}});
  if (is_wgmma) spec.listed_sums = config.tile_n / 2;
  return spec;
}

inline KernelSpec gemm_spec(const GemmConfig& config, const Product& p, int capability) {
  if (config.kernel == GemmKernel::tiled) return tiled_spec(config, p);
  return config.kernel == GemmKernel::thin ? thin_spec(config, p)
                                           : matrix_unit_spec(config, p, capability);
}

/// `p.a` holds the partial products.
inline KernelSpec join_spec(const Product& p, int group) {
  return common_spec(kernels::gemm_join, group, {.tile_m = 1, .tile_n = 1}, p, 4);
}

inline KernelSpec tensor_maps_spec(ElementType type) {
  const ElementType kind = type == ElementType::float32 ? type : ElementType::float16;
  return {kernels::tensor_maps, 32, {{"USES_DOUBLE", 0}, {"IN", kind}}};
}

}  // namespace quoin::detail::opencl

// The descriptions from which Hopper's copy engine loads operands. A kernel has to write them, so
// they are kept, and a product that comes again needs no second launch.
#pragma once

#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "quoin/opencl/context.hpp"
#include "quoin/opencl/gemm/specs.hpp"

namespace quoin::detail::opencl {

class TensorMaps {
 public:
  explicit TensorMaps(Context& context)
      : context_(context),
        buffer_(context.lasting_buffer(std::vector<char>(buffer_bytes).data(), buffer_bytes)) {}

  /// Points both operands at their maps, as kernels/gemm_wgmma.cl takes them.
  void describe(Product& p, const GemmConfig& config) {
    const Kernel& kernel = context_.programs().get(tensor_maps_spec(p.a.type));
    if (context_.only_rehearses()) return;
    const Index planes = config.planes();
    const Key key{p.a.memory, p.b.memory, bytes_of(p.a.type),
                  description(p, p.a, std::min<Index>(config.tile_m, p.m()), planes),
                  description(p, p.b, config.tile_n, planes)};
    // A map holds an address, and a handle that was released may now stand for another.
    if (const Index releases = context_.pool().releases(); releases != releases_) {
      releases_ = releases;
      places_.clear();
    }
    auto found = places_.find(key);
    if (found == places_.end()) {
      if (static_cast<Index>(places_.size()) == capacity) places_.clear();
      const Index first_map = 2 * static_cast<Index>(places_.size());
      context_.launch(kernel, 2, buffer_(), first_map, p.a.memory, p.b.memory, std::get<3>(key),
                      std::get<4>(key));
      found = places_.emplace(key, first_map).first;
    }
    p.a.memory = p.b.memory = buffer_();
    p.a.at.offset = found->second * map_bytes;
    p.b.at.offset = (found->second + 1) * map_bytes;
  }

 private:
  /// Matches Description in kernels/tensor_maps.cl.
  using Description = std::array<Index, 9>;
  using Key = std::tuple<void*, void*, int, Description, Description>;

  static constexpr Index map_bytes = 128;
  static constexpr Index capacity = 4096;
  static constexpr Index buffer_bytes = 2 * capacity * map_bytes;

  static Description description(const Product& p, const Operand& operand, Index tile_side,
                                 Index planes) {
    const MatrixArguments& at = operand.at;
    const Index size = bytes_of(operand.type);
    const auto in_bytes = [&](Index stride) { return std::max(stride * size, vector_bytes); };
    return {at.offset * size,
            operand.inner_extent(),
            operand.outer_extent(),
            at.inner_batch_stride == 0 ? 1 : p.inner_batch,
            (at.outer_batch_stride == 0 ? 1 : p.outer_batch) * planes,
            in_bytes(operand.outer_stride()),
            in_bytes(at.inner_batch_stride),
            in_bytes(planes == 1 ? at.outer_batch_stride : at.plane_stride),
            operand.along_rows() ? tile_side : 128 / size};
  }

  Context& context_;
  cl::Buffer buffer_;
  std::map<Key, Index> places_;
  Index releases_ = 0;
};

}  // namespace quoin::detail::opencl
